"""Result type for the group comparison of one `compare` column."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """Welch's tests of the scale scores between the groups of one `compare` column."""

    test: Literal["t", "F"]
    table: pd.DataFrame
    """For each scale: Welch's `statistic`, `df_between`, `df`, `p_value`, `p_holm` (across the scales),
    `effect_size` (Hedges's g, or omega squared) and `significant`. The last uses Holm's adjustment of
    `calibrated_p_value`: the same test with small variances moderated. A t or g is positive if the first
    group has the higher mean. F excludes a group whose scores are constant.
    """
    means: pd.DataFrame
    """(groups, scales), as are `deviations` and `sizes`. NaN for fewer than five respondents."""
    deviations: pd.DataFrame
    sizes: pd.DataFrame
    pairs: pd.DataFrame
    """The Games–Howell test for each `scale` and its groups `first` and `second`: `difference`, `lower`,
    `upper`, `statistic` (t), `df`, `p_value`, `effect_size` (g), and `significant`, which also requires the
    scale's omnibus test to be significant.
    """
    hidden: int
    """The number of groups excluded for having fewer than five respondents."""
    withheld: int
    """The number of respondents withheld from the other groups, to prevent disclosure by subtraction."""
