"""The exploratory factor solution."""
