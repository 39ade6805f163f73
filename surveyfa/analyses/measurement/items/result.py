"""Result type for the sample and item descriptives."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from surveyfa.core.series import IntSeries


@dataclass(frozen=True, eq=False)
class SampleDescription:
    """Row counts, item statistics and response distributions of the analysed sample."""

    rows_read: int
    rows_analysed: int
    complete_rows: int
    respondents: int
    straight_liners: int
    """The number of analysed rows with the same response to every item, before reverse-keying."""
    centred: bool
    """Whether each respondent's mean was subtracted before correlating."""
    items: pd.DataFrame
    """`n`, `missing` (a proportion), `mean`, `sd`, `skew`, `kurtosis` (excess), the response range `low` and
    `high`, and the proportions at those endpoints, `floor` and `ceiling`. Weighted, after reverse-keying,
    before centring.
    """
    distribution: pd.DataFrame
    """The proportion of each item's responses in each category (columns); NaN outside the item's response
    range. Items with more than 11 categories have no row.
    """
    accounting: IntSeries
    """The rows excluded for each reason, in order, and last those `analysed`. They sum to `rows_read`."""

    backgrounds: Mapping[str, IntSeries]
    """For `group` and each `compare` column, the respondent count by value. Missing values, and values with
    fewer than five respondents, are pooled under the empty label if they total at least five.
    """

    @property
    def has_missing_values(self) -> bool:
        return self.complete_rows < self.rows_analysed
