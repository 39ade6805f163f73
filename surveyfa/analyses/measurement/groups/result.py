"""Result type for factor congruence and mean factor scores by group."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from surveyfa.core.series import IntSeries

MIN_CONGRUENCE = 0.95
"""At this congruence or above, a group's loadings are treated as equal to the pooled ones."""


@dataclass(frozen=True, eq=False)
class GroupSolutions:
    """Each group's loadings, their congruence with the pooled ones, and its mean factor scores."""

    sizes: IntSeries
    """The respondent count of each group. A group of fewer than five is excluded from every result."""
    congruence: pd.DataFrame
    """(groups, factors) Tucker's congruence; NaN for a group too small to fit separately."""
    differs: pd.DataFrame
    """Whether congruence is below .95, and significantly low for a group of that size."""
    loadings: Mapping[str, pd.DataFrame]
    """Each fitted group's pattern, rotated to the pooled one."""
    withheld: int
    """The number of respondents withheld from the groups, to prevent disclosure by subtraction."""
    means: pd.DataFrame | None = None
    """(groups, factors) mean scores, with their 95% intervals in `lower` and `upper`. `None` for centred
    ratings, where every respondent's mean is zero.
    """
    lower: pd.DataFrame | None = None
    upper: pd.DataFrame | None = None
