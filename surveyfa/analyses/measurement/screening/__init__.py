"""Accounting for the rows that were excluded from the analysis."""
