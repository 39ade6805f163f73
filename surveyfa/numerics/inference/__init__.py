"""Confidence intervals, significance tests and disclosure control."""
