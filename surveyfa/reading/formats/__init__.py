"""File-format readers, which load a source as columns of raw cells."""
