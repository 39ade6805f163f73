"""The parameters of a study that are needed to score a later wave identically."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveyfa.core.series import FloatSeries
from surveyfa.core.settings import ScoringMethod
from surveyfa.numerics.arrays import Bools
from surveyfa.reading.result import Coding

ITEM_STATISTIC_COLUMNS = ["mean", "sd"]


@dataclass(frozen=True, eq=False)
class ScaleKey:
    """The `KeyedTerms` of the scale scores, each as a DataFrame of shape (items, scales)."""

    weights: pd.DataFrame
    offsets: pd.DataFrame
    deviations: pd.DataFrame

    @property
    def is_rescaled(self) -> Bools:
        """An (items, scales) mask of the items that were rescaled to the unit of the rest of their scale."""
        return ~np.isin(self.weights.to_numpy(), (-1, 0, 1))


@dataclass(frozen=True, eq=False)
class Scorer:
    """The first study's codings, layout, moments and score weights, for scoring later waves."""

    method: ScoringMethod
    codings: Mapping[str, Coding]
    means: FloatSeries
    deviations: FloatSeries
    weights: pd.DataFrame
    """The (items, factors) score weights. A complete row's scores are its z-scores times these."""
    correlations: pd.DataFrame
    """The correlations of the coded items. With `pattern`, they are used to score an incomplete row."""
    pattern: pd.DataFrame
    factor_correlations: pd.DataFrame
    complete_rows_only: bool
    centred: bool
    respondent: str | None
    brand: str | None
    wide: str | None
    keep_brands: tuple[str, ...]
    brand_names: Mapping[str, str]
    scales: Mapping[str, tuple[str, ...]]
    """Each factor's primary-loading items. A row must answer the share `min_answered` to get a score."""
    min_answered: float
    wordings: Mapping[str, str]
    """Each item's wording in the first study, or its name."""
    effective_n: float
    """The effective sample size of `correlations`."""
    answers: pd.DataFrame
    """Each item's `ITEM_STATISTIC_COLUMNS` before centring, used to detect a change of scale."""
    distribution: pd.DataFrame
    """The proportion of each response category, for the items that have few categories."""
    brand_positions: pd.DataFrame | None = None
    """For centred ratings: the positions of the reference brands, which determine each respondent's mean."""
    scale_key: ScaleKey | None = None
    screened_by: tuple[str, ...] = ()
    """Which of `where` and `exclude` excluded rows of the first study."""
    wave: str | None = None
    """A tracking study's wave column. Respondents are centred within each wave."""
