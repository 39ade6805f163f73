"""The factor model that scores, scales, groups and drivers use, independent of how it was fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.efa.retention import make_scoring_keys
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate


@dataclass(frozen=True, eq=False)
class FactorModel:
    """A standardised factor model, with the factors in their final order and sign.

    `pattern` is (items, factors), and `phi` holds the (factors, factors) factor correlations.
    """

    correlation: CorrelationEstimate
    factors: pd.Index
    pattern: Floats
    phi: Floats
    uniquenesses: Floats

    @property
    def cases(self) -> Cases:
        return self.correlation.cases

    @cached_property
    def primary_factors(self) -> Ints:
        """(items,) index of the factor on which each item has its largest absolute loading."""
        return abs(self.pattern).argmax(axis=1)

    @cached_property
    def primary_loading_mask(self) -> Bools:
        """(items, factors) mask of the salient primary loadings, which define each factor's scale."""
        return make_scoring_keys(self.pattern, SALIENT_LOADING) != 0

    @cached_property
    def original_keys(self) -> Floats:
        """(items, factors) sign of each salient primary loading before reverse-keying; else 0."""
        return make_scoring_keys(self.pattern, SALIENT_LOADING) * self.cases.keying_signs[:, None]

    @cached_property
    def display_order(self) -> Ints:
        """Item indices by primary factor, then by descending loading. Items on no scale come last."""
        primary_magnitudes = abs(self.pattern).max(axis=1)
        return np.lexsort((-primary_magnitudes, self.primary_factors, primary_magnitudes < SALIENT_LOADING))

    def make_item_frame(self, values: Floats) -> pd.DataFrame:
        """Return (items, factors) `values` as a labelled DataFrame."""
        return pd.DataFrame(values, self.cases.items, self.factors)

    def make_factor_frame(self, values: Floats) -> pd.DataFrame:
        """Return (factors, factors) `values` as a labelled DataFrame."""
        return pd.DataFrame(values, self.factors, self.factors)
