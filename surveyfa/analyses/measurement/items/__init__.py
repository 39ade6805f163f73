"""Descriptive statistics of the sample and the items."""
