"""Optimised kernels, against direct reference computations."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from surveyfa.numerics.arrays import group_rows_by_code
from surveyfa.numerics.correlation.missing_data import compute_precision_matrix, iter_missing_patterns
from surveyfa.numerics.efa.eigenvalue_ranks import compute_eigenvalue_percentiles
from surveyfa.numerics.efa.tridiagonal import MIN_LAPACK_ORDER, tridiagonalise_matrices
from surveyfa.numerics.positioning.regression import fit_preference_regression


@pytest.mark.parametrize(("draw_count", "percentile"), [(1, 95), (10, 50), (60, 95), (60, 99.9), (60, 0.1)])
@pytest.mark.parametrize("row_count", [10, 500, 100_000])
@pytest.mark.parametrize("p", [2, 3, MIN_LAPACK_ORDER - 1, MIN_LAPACK_ORDER, 135])
def test_eigenvalue_percentiles_match_numpy(p, row_count, draw_count, percentile):
    noise = np.random.default_rng(p).normal(size=(draw_count, p, min(row_count, 500)))
    matrices = np.array([np.corrcoef(table) - np.eye(p) for table in noise]) * min(500 / row_count, 1) ** 0.5
    expected = np.percentile(np.linalg.eigvalsh(matrices), percentile, axis=0, method="nearest")
    assert_allclose(
        compute_eigenvalue_percentiles(tridiagonalise_matrices([matrices]), percentile), expected, atol=1.5e-4
    )


@pytest.mark.parametrize("p", [4, MIN_LAPACK_ORDER])
def test_matrices_that_are_already_diagonal_keep_their_eigenvalues(p):
    values = np.arange(p) // 2 / p
    matrices = np.tile(np.diag(values), (20, 1, 1))
    assert_allclose(
        compute_eigenvalue_percentiles(tridiagonalise_matrices([matrices]), 95), values, atol=1.5e-4
    )


@pytest.mark.parametrize("copy_count", [1, 3])
def test_missing_values_get_their_conditional_mean_and_covariance(copy_count):
    rng = np.random.default_rng(0)
    sigma = np.corrcoef(rng.normal(size=(70, 200)) + rng.normal(size=200))
    is_missing = np.tile(rng.random((40, 70)) < 0.5, (copy_count, 1))
    observed = np.where(is_missing, 0, rng.normal(size=is_missing.shape))
    weights = rng.random(len(is_missing))
    imputed = observed.copy()
    conditional_covariance = np.zeros_like(sigma)
    precision = compute_precision_matrix(sigma)
    for patterns in iter_missing_patterns(is_missing):
        covariances = patterns.compute_conditional_covariances(precision)
        patterns.fill_expectations(imputed, observed @ precision, covariances)
        patterns.add_weighted_covariances(covariances, weights, conditional_covariance)
    expected = np.zeros_like(sigma)
    for row, missing_mask, weight in zip(imputed, is_missing, weights, strict=True):
        slopes = np.linalg.solve(
            sigma[~missing_mask][:, ~missing_mask], sigma[~missing_mask][:, missing_mask]
        )
        assert_allclose(row[missing_mask], row[~missing_mask] @ slopes, atol=1e-7)
        expected[np.ix_(missing_mask, missing_mask)] += weight * (
            sigma[missing_mask][:, missing_mask] - sigma[missing_mask][:, ~missing_mask] @ slopes
        )
    assert_allclose(conditional_covariance, expected, atol=1e-6)


def test_conditional_covariances_are_accurate_with_collinear_items():
    x = np.random.default_rng(0).normal(size=(60, 300))
    x[39] = x[:39].sum(axis=0)
    precision = compute_precision_matrix(np.corrcoef(x))
    (patterns,) = iter_missing_patterns(np.arange(60)[None] < 40)
    assert_allclose(
        patterns.compute_conditional_covariances(precision)[0], np.linalg.inv(precision[:40, :40]), atol=1e-8
    )


@pytest.mark.parametrize("rows_per_respondent", [1, 4])
def test_slopes_and_their_clustered_covariance_match_statsmodels(rows_per_respondent):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(120, 3))
    weights = rng.lognormal(size=120)
    respondent_index = np.arange(120) // rows_per_respondent
    preference = 5 + scores[:, 0] + rng.normal(size=120)
    fit = sm.WLS(preference, sm.add_constant(scores), weights).fit(
        cov_type="cluster", cov_kwds={"groups": respondent_index, "use_correction": False}
    )
    slopes = fit_preference_regression(scores, preference, weights, 7 * respondent_index)
    respondent_count = 120 // rows_per_respondent
    assert slopes.cluster_count == respondent_count
    assert_allclose(slopes.estimates, fit.params[1:])
    assert_allclose(slopes.covariance, fit.cov_params()[1:, 1:] * respondent_count / (respondent_count - 1))
    assert_allclose(slopes.r_squared, fit.rsquared)


@pytest.mark.parametrize("code_count", [1, 127, 128, 300])
def test_row_indices_are_grouped_by_code_in_ascending_order(code_count):
    codes = np.random.default_rng(0).integers(-1, code_count, 400)
    actual = [rows.tolist() for rows in group_rows_by_code(codes, code_count)]
    assert actual == [np.flatnonzero(codes == code).tolist() for code in range(code_count)]
