"""Result type for the item and factor diagnostics."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Item flags, poorly defined factors and the largest residual correlations."""

    items: pd.DataFrame
    """Sorted by primary factor, then by descending loading: `factor` and `loading` (the primary one),
    `second_factor` and `second_loading` (None and NaN with one factor), `communality`, `msa`, and the flags
    `weak`, `cross_loading`, `low_msa` and `heywood`.
    """
    thin_factors: tuple[str, ...]
    """Factors with fewer than three salient primary loadings."""
    largest_residuals: pd.DataFrame
    """Up to ten pairs: `first`, `second`, `residual`."""
    large_residual_share: float
    """The proportion of residual correlations above .05 in absolute value."""
