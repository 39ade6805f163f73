"""Lexicons of response labels and column names, and the functions that match text against them."""
