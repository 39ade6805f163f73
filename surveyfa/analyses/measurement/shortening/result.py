"""The thresholds by which `drop="auto"` removes items."""

MIN_PRIMARY_LOADING = 0.40
"""An item whose largest absolute loading is below this is weak."""
MIN_LOADING_DIFFERENCE = 0.20
"""An item is cross-loading if a salient secondary loading is within this of its primary loading."""
