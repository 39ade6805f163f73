"""Calibrated p-value of a fitted model, from a residual-based test.

That test keeps its nominal Type I error rate where the χ² test does not.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, compute_outer, get_diagonal
from surveyfa.numerics.correlation.categories import (
    ItemCategories,
    compute_normal_density,
    compute_thresholds,
)
from surveyfa.numerics.correlation.smoothing import ensure_well_conditioned
from surveyfa.numerics.inference.residual_test import compute_calibrated_p_value, make_parametric_structure
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.fit_indices import ChiSquareStatistic
from surveyfa.numerics.sem.model import CfaModel, ParameterKind
from surveyfa.numerics.sem.normal import NormalGroup
from surveyfa.numerics.sem.ordinal import OrdinalGroup
from surveyfa.numerics.sem.sample import SampleStatistics

MIN_MULTIPLIER = 0.5
"""Yuan's multiplier turns negative when the effective sample size is below the item count."""
HERMITE_TERM_COUNT = 60
"""The series' terms fall as ρ^k / k^1.5, so at ρ = .95 the remainder is under .001."""


def calibrate_fit(
    model: CfaModel, sample: SampleStatistics, evaluation: ObjectiveEvaluation, test: ChiSquareStatistic
) -> float:
    """Return the calibrated p-value at `evaluation`, or NaN with df = 0 or equality constraints.

    Groups' p-values are combined by Fisher's method. A correlation matrix has no rows to calibrate with, so
    its χ² gets Yuan's (2005) small-sample correction. `residual_test` has the test, which is based on
    Browne's (1974) statistic.
    """
    if not test.df or (len(sample.groups) > 1 and evaluation.table.is_constrained.any()):
        return np.nan
    if isinstance(first_group := sample.groups[0], NormalGroup) and not len(first_group.rows):
        return calibrate_chi_square(model, sample, test.value, test.df)
    p_values = np.array(
        [_compute_group_p_value(sample, evaluation, group_index) for group_index in range(len(sample.groups))]
    )
    return float(special.chdtrc(2 * len(p_values), -2 * np.log(p_values.clip(1e-300)).sum()))


def calibrate_chi_square(model: CfaModel, sample: SampleStatistics, chi_square: float, df: int) -> float:
    """Return the p-value of `chi_square` after Yuan's (2005) small-sample multiplier.

    Robust estimators use an F distribution, which allows for the estimated scaling factor.
    """
    multiplier = 1 - (2 * sample.item_count + 11 + 4 * model.factor_count) / (6 * sample.effective_group_size)
    statistic = chi_square * max(multiplier, MIN_MULTIPLIER)
    if sample.estimator == "ml":
        return float(special.chdtrc(df, statistic))
    return float(special.fdtrc(df, df * sample.variance_df, statistic / df))


def _compute_group_p_value(
    sample: SampleStatistics, evaluation: ObjectiveEvaluation, group_index: int
) -> float:
    """Return the p-value of the residual-based test in one group."""
    group, table, item_count = sample.groups[group_index], evaluation.table, sample.item_count
    means, covariances = sample.split_moments(evaluation.ram_matrices[group_index].moments)
    is_mean = table.entries.make_mask(
        ParameterKind.INTERCEPT, ParameterKind.THRESHOLD, ParameterKind.FACTOR_MEAN
    )[table.parameter_index[group_index] >= 0]
    left, right = (
        vectors[:item_count, ~is_mean] for vectors in evaluation.moment_derivatives[group_index].vectors
    )
    if isinstance(group, NormalGroup):
        structure = make_parametric_structure(covariances, left, right)
        return compute_calibrated_p_value(structure, group.rows[:, :-1] - means, group.weights)
    assert isinstance(group, OrdinalGroup)
    # Polychoric correlations of sparse tables are biased, so the test uses the category scores.
    scores, coefficients = _expand_category_scores(group.items)
    linear_coefficients, identity = coefficients[0, :, None], np.eye(item_count)
    structure = make_parametric_structure(
        _compute_score_correlations(covariances, coefficients),
        np.hstack([linear_coefficients * left, identity]),
        np.hstack([linear_coefficients * right, identity]),
    )
    return compute_calibrated_p_value(structure, scores, group.row_weights)


def _expand_category_scores(items: Sequence[ItemCategories]) -> tuple[Floats, Floats]:
    """Return the (n, p) standardised category numbers, and their (terms, p) Hermite coefficients.

    The coefficients expand each score in orthonormal Hermite polynomials of its latent response.
    """
    scores, thresholds = [], np.full((len(items), max(len(item.levels) for item in items) - 1), np.inf)
    standard_deviations = np.empty(len(items))
    for index, item in enumerate(items):
        proportions, category_indices = item.totals / item.totals.sum(), np.arange(len(item.levels))
        centred = category_indices - proportions @ category_indices
        standard_deviations[index] = np.sqrt(proportions @ centred**2)
        scores.append(np.append(centred / standard_deviations[index], np.nan)[item.codes])
        thresholds[index, : len(category_indices) - 1] = compute_thresholds(item.totals)
    previous, current = np.zeros(thresholds.shape), compute_normal_density(thresholds)
    thresholds, coefficients = np.nan_to_num(thresholds, posinf=0), []
    for degree in range(1, HERMITE_TERM_COUNT + 1):
        coefficients.append(current.sum(axis=1) / np.sqrt(degree))
        previous, current = current, (thresholds * current - np.sqrt(degree - 1) * previous) / np.sqrt(degree)
    return np.column_stack(scores), np.array(coefficients) / standard_deviations


def _compute_score_correlations(latent_correlations: Floats, coefficients: Floats) -> Floats:
    """Return the (p, p) category-score correlations implied by the latent ones (Mehler's formula)."""
    latent_correlations, correlations = latent_correlations.clip(-1, 1), np.zeros(latent_correlations.shape)
    for term in coefficients[::-1]:
        correlations = (correlations + compute_outer(term)) * latent_correlations
    get_diagonal(correlations)[:] = 1
    return ensure_well_conditioned(correlations)
