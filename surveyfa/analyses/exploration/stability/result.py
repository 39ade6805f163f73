"""Result type for the bootstrap."""

from dataclasses import dataclass

import pandas as pd

from surveyfa.core.series import FloatSeries


@dataclass(frozen=True, eq=False)
class Stability:
    """95% bootstrap intervals of the loadings (`lower`, `upper`) and the factor correlations."""

    resamples: int
    """The number of resamples that could be fitted."""
    lower: pd.DataFrame
    upper: pd.DataFrame
    same_factor: FloatSeries
    """The proportion of resamples in which each item keeps its primary factor."""
    correlations_lower: pd.DataFrame
    correlations_upper: pd.DataFrame
