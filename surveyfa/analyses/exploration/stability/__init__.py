"""Bootstrap stability of the factor solution."""
