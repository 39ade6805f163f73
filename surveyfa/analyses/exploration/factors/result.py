"""The rotated factors, labelled by item and factor."""

from dataclasses import dataclass

import pandas as pd

from surveyfa.analyses.exploration.retention.result import ExploratoryFit
from surveyfa.core.series import FloatSeries
from surveyfa.core.settings import ExtractionMethod
from surveyfa.core.settings.field_types import Rotation


@dataclass(frozen=True, eq=False)
class FactorSolution:
    """The rotated exploratory solution: loadings, factor correlations, communalities, variance and fit."""

    extraction: ExtractionMethod
    rotation: Rotation
    """`none` for a single factor, whichever rotation was requested."""
    oblique: bool
    normalised: bool
    """Whether the rotation was Kaiser-normalised."""
    loadings: pd.DataFrame
    """The pattern matrix."""
    structure: pd.DataFrame
    factor_correlations: pd.DataFrame
    communalities: FloatSeries
    uniquenesses: FloatSeries
    variance: pd.DataFrame
    """For each factor: `variance` (pattern times structure, summed), `share` and `cumulative`."""
    residuals: pd.DataFrame
    """Observed minus model-implied correlations, with a zero diagonal."""
    fit: ExploratoryFit
    against_pca: pd.DataFrame
    """Rows `pca` and `solution`, with as many components as factors: `share` of variance, `rmsr` and
    `largest_residual` off the diagonal."""
    starts: int
    agreeing_starts: int
    """The number of rotation starts that reached the best criterion value."""
