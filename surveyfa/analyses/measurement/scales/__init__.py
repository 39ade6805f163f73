"""Each factor's scale: its reliability, its key and its scores."""
