"""Estimation and smoothing of the correlation matrix to factor, and its re-estimation on resamples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message
from surveyfa.core.settings import CorrelationMethod, Settings
from surveyfa.numerics.arrays import (
    Floats,
    Ints,
    compute_descending_eigen,
    compute_outer,
    get_off_diagonal,
    to_correlations,
)
from surveyfa.numerics.correlation.categories import ItemCategories, compute_cross_tables
from surveyfa.numerics.correlation.missing_data import estimate_em_moments
from surveyfa.numerics.correlation.moments import Repeats, compute_pairwise_moments
from surveyfa.numerics.correlation.polychoric import estimate_polychoric
from surveyfa.numerics.correlation.smoothing import (
    MIN_POSITIVE_EIGENVALUE,
    ensure_well_conditioned,
    smooth_correlations,
)
from surveyfa.numerics.correlation.spearman import compute_spearman, compute_spearman_from_tables
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation_method import (
    choose_correlation_method,
    get_all_categories,
    report_pearson_fallback,
)
from surveyfa.sample.pearson import PearsonMoments, compute_pearson_correlations


@dataclass(frozen=True, eq=False)
class Correlation:
    """The correlation matrix that was factored, with its method and effective sample size."""

    matrix: pd.DataFrame
    method: CorrelationMethod
    effective_n: float
    reason: Message
    """Why this kind of correlation was used, as a sentence."""
    smoothing: float | None = None
    """The largest change that smoothing made to a correlation."""


SEMIDEFINITE_TOLERANCE = -1e-10
EM_VARIANCE_COEFFICIENT = 2.5
"""Scales the null variance that EM adds by imputing from sample correlations. Fitted by simulation."""


@dataclass(frozen=True, eq=False)
class CorrelationEstimate:
    """The `matrix` to factor, and the Pearson moments (smoothed, or by EM) for scores and tests."""

    cases: Cases
    pearson: PearsonMoments
    method: CorrelationMethod
    em_start: Floats | None
    """With EM, the pairwise correlations. Bartlett's test uses them, as their null distribution is known."""
    matrix: Floats
    reason: Message
    """Why `method` was chosen, as a sentence."""
    max_smoothing_change: float | None
    """The largest change that smoothing made to `matrix`, or None if it was not smoothed."""
    is_pearson_smoothed: bool

    @cached_property
    def categories(self) -> list[ItemCategories]:
        """The items' categories if the correlations are polychoric, and otherwise an empty list."""
        return get_all_categories(self.cases) if self.method == "polychoric" else []

    @cached_property
    def eigendecomposition(self) -> tuple[Floats, Floats]:
        """The eigenvalues of `matrix`, descending and floored at zero, and its eigenvectors."""
        eigenvalues, eigenvectors = compute_descending_eigen(self.matrix)
        return eigenvalues.clip(0), eigenvectors

    @property
    def test_matrix(self) -> Floats:
        """The matrix for KMO and χ² tests: Pearson correlations replace the noisier polychoric ones."""
        return self.pearson.correlations if self.method == "polychoric" else self.matrix

    @property
    def overlap(self) -> Floats | None:
        """`PearsonMoments.overlap` under pairwise deletion, and otherwise None."""
        return self.pearson.overlap if self.em_start is None else None

    @property
    def is_test_matrix_smoothed(self) -> bool:
        return (
            self.is_pearson_smoothed if self.method == "polychoric" else self.max_smoothing_change is not None
        )

    @cached_property
    def scoring_matrix(self) -> Floats:
        """The Pearson correlations for factor scores, regularised if incomplete or smoothed."""
        correlations = self.pearson.correlations
        is_pairwise = self.cases.complete_row_count < self.cases.row_count and not self.pearson.is_singular
        return (
            ensure_well_conditioned(correlations) if is_pairwise or self.is_pearson_smoothed else correlations
        )

    @cached_property
    def null_variances(self) -> Floats:
        """(p, p): each correlation's sampling variance if all the population correlations are zero."""
        variances: Floats = 1 / (self.pearson.effective_counts - 1)
        if self.em_start is not None:
            missing_share = 1 - self.cases.is_answered[self.cases.is_analysed].mean()
            variances *= (
                1
                + EM_VARIANCE_COEFFICIENT
                * len(variances)
                * missing_share
                * (1 - missing_share)
                / self.pearson.effective_n
            )
        if self.categories:
            variances /= (
                compute_outer(np.array([item.max_latent_correlation for item in self.categories])) ** 2
            )
        return variances

    @property
    def component_loadings(self) -> Floats:
        """(p, p): the loadings of all the principal components of `matrix`."""
        eigenvalues, eigenvectors = self.eigendecomposition
        return eigenvectors * np.sqrt(eigenvalues)

    @property
    def cells_per_resample(self) -> int:
        """The approximate number of array elements that `refit_matrices` holds for each resample."""
        categories = [] if self.method == "pearson" else get_all_categories(self.cases)
        return self.matrix.size * max((len(item.levels) ** 2 // 8 + 1 for item in categories), default=1)

    def estimate_for_rows(self, rows: Ints) -> Floats:
        """Return the (p, p) matrix of `rows` only, at a cost that does not depend on the other rows."""
        subset = replace(self, cases=self.cases.select_rows(rows))
        return subset.refit_matrices(np.ones((1, len(rows)), np.uint8))[0]

    def refit_matrices(self, repeats: np.ndarray) -> Floats:
        """Return the (B, p, p) correlations for (B, n) row frequencies, by the same method and smoothing.

        A matrix contains NaN where a pair has no correlation.
        """
        cases = self.cases
        matrices = compute_pairwise_moments(cases.values, cases.weights, repeats).correlations
        is_defined = ~np.isnan(matrices).any(axis=(1, 2))
        if is_defined.any() and self.em_start is not None:
            weightings = cases.weights * repeats[is_defined]
            matrices[is_defined] = [
                _estimate_em_pearson(cases, self.pearson, weights)[0].correlations for weights in weightings
            ]
        elif is_defined.any() and self.method != "pearson":
            matrices[is_defined] = _estimate_ordinal_correlations(cases, self.method, repeats[is_defined])
        matrices[is_defined], _ = smooth_correlations(
            matrices[is_defined], _choose_smoothing_threshold(cases, self.pearson, self.method)
        )
        return matrices


def estimate_correlations(
    cases: Cases, pearson: PearsonMoments, settings: Settings, findings: list[Finding]
) -> CorrelationEstimate:
    """Return the Pearson, Spearman or polychoric correlations, after any EM step and smoothing.

    With `correlation='auto'`, polychoric correlations that need smoothing are replaced by Pearson's.
    """
    em_start = None
    if settings.missing == "em" and cases.complete_row_count < cases.row_count:
        em_start = ensure_well_conditioned(pearson.correlations)
        pearson, converged = _estimate_em_pearson(cases, pearson, cases.weights)
        _add_em_finding(converged, findings)
    method, reason = choose_correlation_method(cases, pearson, settings, findings)
    smoothed_pearson, is_pearson_smoothed = smooth_correlations(
        pearson.correlations, _choose_smoothing_threshold(cases, pearson, "pearson")
    )
    unsmoothed, matrix, is_smoothed = pearson.correlations, smoothed_pearson, is_pearson_smoothed
    if method != "pearson" and cases.row_count:
        unsmoothed = _estimate_ordinal_correlations(cases, method, None)[0]
        matrix, is_smoothed = smooth_correlations(
            unsmoothed, _choose_smoothing_threshold(cases, pearson, method)
        )
    if is_smoothed and method == "polychoric" and settings.correlation == "auto":
        method, reason = "pearson", report_pearson_fallback(findings)
        unsmoothed, matrix, is_smoothed = pearson.correlations, smoothed_pearson, is_pearson_smoothed
    max_change = _report_smoothing(cases, unsmoothed, matrix, findings) if is_smoothed else None
    pearson = replace(pearson, correlations=smoothed_pearson)
    return CorrelationEstimate(
        cases, pearson, method, em_start, matrix, reason, max_change, is_pearson_smoothed
    )


def estimate_full_sample_correlations(
    exploratory_correlation: CorrelationEstimate, cases: Cases, settings: Settings
) -> CorrelationEstimate:
    """Return the correlations including the holdout rows, by the same method, for scales and scores."""
    if exploratory_correlation.cases is cases:
        return exploratory_correlation
    settings = settings.model_copy(update={"correlation": exploratory_correlation.method})
    return estimate_correlations(cases, compute_pearson_correlations(cases, settings), settings, [])


def label_correlations(correlation: CorrelationEstimate) -> Correlation:
    """Return the public result, with the matrix labelled by item."""
    matrix = pd.DataFrame(correlation.matrix, correlation.cases.items, correlation.cases.items)
    return Correlation(
        matrix,
        correlation.method,
        correlation.pearson.effective_n,
        correlation.reason,
        correlation.max_smoothing_change,
    )


def _estimate_ordinal_correlations(cases: Cases, method: CorrelationMethod, repeats: Repeats) -> Floats:
    """Return the (B, p, p) polychoric or Spearman correlations, unsmoothed."""
    if items := get_all_categories(cases):
        tables = compute_cross_tables(items, cases.weights, repeats)
        return estimate_polychoric(tables) if method == "polychoric" else compute_spearman_from_tables(tables)
    weightings = [cases.weights] if repeats is None else cases.weights * repeats
    return np.array([compute_spearman(cases.values, weights) for weights in weightings])


def _estimate_em_pearson(cases: Cases, start: PearsonMoments, weights: Floats) -> tuple[PearsonMoments, bool]:
    """Return `start` with EM estimates of its means, covariances and correlations, and convergence."""
    start_covariances = ensure_well_conditioned(start.correlations) * compute_outer(start.standard_deviations)
    means, covariances, converged = estimate_em_moments(cases.values, weights, start.means, start_covariances)
    covariances *= cases.row_count / (cases.row_count - 1)
    moments = replace(start, correlations=to_correlations(covariances), means=means, covariances=covariances)
    return moments, converged


def _add_em_finding(converged: bool, findings: list[Finding]) -> None:
    """Add a "not-converged" finding if the EM algorithm did not converge."""
    if not converged:
        message = make_message(
            "The EM algorithm did not converge: too many values are missing for this many items. Try "
            "`missing` = pairwise."
        )
        findings.append(Finding("not-converged", message))


def _choose_smoothing_threshold(cases: Cases, pearson: PearsonMoments, method: CorrelationMethod) -> float:
    """Return the eigenvalue below which the matrix is smoothed.

    Complete or linearly dependent data can give a singular matrix, which is not smoothed. Any other pairwise
    or polychoric matrix must be positive definite.
    """
    is_pairwise = cases.complete_row_count < cases.row_count or method == "polychoric"
    return MIN_POSITIVE_EIGENVALUE if is_pairwise and not pearson.is_singular else SEMIDEFINITE_TOLERANCE


def _report_smoothing(cases: Cases, unsmoothed: Floats, matrix: Floats, findings: list[Finding]) -> float:
    """Add a "smoothed" finding, and return the largest absolute change in a correlation."""
    changes = abs(matrix - unsmoothed)
    items = cases.get_item_names(np.argwhere(changes == changes.max())[0])
    message = make_message(
        "The correlation matrix is not positive definite, so it was smoothed. The correlations changed by "
        "{mean:.3f} on average and by {largest:.3f} at most ({items}). More respondents or fewer items would "
        "avoid this.",
        mean=get_off_diagonal(changes).mean(),
        largest=changes.max(),
        items=items,
    )
    findings.append(Finding("smoothed", message, items))
    return float(changes.max())
