"""Page templates, styles and message catalogues."""
