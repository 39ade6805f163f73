"""Factor solutions of item subsets, fitted to submatrices of the full correlation matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveyfa.analyses.exploration.adequacy.compute import explain_invalid_test
from surveyfa.analyses.exploration.retention.candidates import (
    CandidateSolutions,
    ExtractionMethod,
    has_variance,
)
from surveyfa.analyses.measurement.shortening.result import MIN_LOADING_DIFFERENCE, MIN_PRIMARY_LOADING
from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.efa import fit
from surveyfa.sample.correlation import CorrelationEstimate


@dataclass(frozen=True, eq=False)
class SubsetSolution:
    """The rotated solution of the items at the sorted `item_indices` of `correlation`."""

    correlation: CorrelationEstimate
    item_indices: Ints
    unrotated: Floats
    absolute_loadings: Floats
    """(items, factors) absolute pattern coefficients."""
    is_common_factor_model: bool

    @cached_property
    def top_loadings(self) -> Floats:
        """(2, items) largest and second largest absolute loadings; the second is NaN for one factor."""
        padded = np.column_stack([self.absolute_loadings, np.full(len(self.item_indices), np.nan)])
        return -np.sort(-padded, axis=1)[:, :2].T

    @cached_property
    def violations(self) -> dict[int, str]:
        """The reason for removal ("weak" or "cross-loading") by item index, worst first.

        Weak items come first, by primary loading; then cross-loading items, by the difference between their
        two largest loadings.
        """
        primary, secondary = self.top_loadings
        is_weak = primary < MIN_PRIMARY_LOADING
        is_cross_loading = (secondary >= SALIENT_LOADING) & (primary - secondary < MIN_LOADING_DIFFERENCE)
        order = np.lexsort((np.where(is_weak, primary, primary - secondary), ~is_weak))
        return {
            int(self.item_indices[j]): "weak" if is_weak[j] else "cross-loading"
            for j in order
            if (is_weak | is_cross_loading)[j]
        }

    @cached_property
    def primary_item_counts(self) -> Ints:
        """(factors,) number of items with their largest loading on each factor."""
        return np.bincount(self.absolute_loadings.argmax(axis=1), minlength=self.absolute_loadings.shape[1])

    def find_item_row(self, item_index: int) -> int:
        """Return the row in this solution of `item_index`, an index into the full item set."""
        return int(self.item_indices.searchsorted(item_index))

    @cached_property
    def summary(self) -> dict[str, float]:
        """The `share` of variance explained, `rmsr` and `rmsea` (NaN without a valid χ² test)."""
        correlation = self.correlation
        block = np.ix_(self.item_indices, self.item_indices)
        (p, k) = self.unrotated.shape
        matrix, rmsea = correlation.matrix[block], np.nan
        is_testable = (
            self.is_common_factor_model
            and correlation.method != "polychoric"
            and not explain_invalid_test(correlation, k)
        )
        if is_testable and fit.compute_model_df(p, k) > 0:
            n = 1 / np.mean(1 / correlation.pearson.effective_counts[block][np.triu_indices(p, 1)])
            overlap = None if correlation.overlap is None else correlation.overlap[block]
            rmsea = fit.compute_efa_fit_indices(matrix, self.unrotated, float(n), overlap).rmsea
        rmsr = fit.compute_rmsr(fit.compute_residuals(matrix, self.unrotated))
        return {"share": float((self.unrotated**2).sum() / p), "rmsr": rmsr, "rmsea": rmsea}


def fit_item_subset(
    correlation: CorrelationEstimate, item_indices: Ints, factor_count: int, settings: Settings
) -> SubsetSolution | None:
    """Return the solution of `item_indices`, or None if they cannot have `factor_count` factors."""
    is_common_factor_model = settings.extraction != "principal"
    if len(item_indices) < max(factor_count, 3) or (
        is_common_factor_model and factor_count > fit.compute_ledermann_bound(len(item_indices))
    ):
        return None
    candidates = CandidateSolutions(correlation.matrix[np.ix_(item_indices, item_indices)], settings.seed)
    method = ExtractionMethod(settings.extraction, settings.conventions)
    if not has_variance(unrotated := candidates.extract_loadings(factor_count, method)).all():
        return None
    pattern = unrotated @ candidates.rotate_solution(factor_count, method, settings.rotation).rotation_matrix
    return SubsetSolution(correlation, item_indices, unrotated, abs(pattern), is_common_factor_model)
