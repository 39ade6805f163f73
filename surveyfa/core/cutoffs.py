"""Cutoffs that several analyses share."""

SALIENT_LOADING = 0.30
"""The minimum absolute loading that assigns an item to a factor."""
SIGNIFICANCE_LEVEL = 0.05
MIN_MARKER_COUNT = 3
"""The minimum number of items with their primary loading on a factor for it to be well defined."""
MIN_CELL_SIZE = 5
"""Statistics for fewer respondents are suppressed, since they could disclose individual responses."""
MIN_END_STRENGTH = 2 / 3
"""A pole's items describe a factor only if their largest loading is at least this fraction of the factor's
largest.
"""
MIN_ALPHA_GAIN = 0.005
"""Deleting an item counts as raising its scale's alpha if the increase is larger than this."""
