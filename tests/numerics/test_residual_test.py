"""The calibrated test against a dense implementation of its definition, and its size and power."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from support import assert_close, simulate_factor_model

import surveyfa
from surveyfa.numerics.correlation.categories import make_item_categories
from surveyfa.numerics.inference.residual_test import (
    compute_calibrated_p_value,
    make_factor_structure,
    make_parametric_structure,
)
from surveyfa.numerics.sem.calibration import _compute_score_correlations, _expand_category_scores

LOADINGS = np.array([[0.7, 0], [0.6, 0.1], [0.8, 0], [0, 0.5], [0.2, 0.7], [0, 0.6], [0.3, 0.3]])
COVARIANCES = LOADINGS @ LOADINGS.T + np.diag(1 - (LOADINGS**2).sum(axis=1))
IDENTITY = np.eye(len(LOADINGS))
LEFT, RIGHT = np.hstack([IDENTITY] * 3), np.hstack([LOADINGS.repeat(len(LOADINGS), axis=1), IDENTITY])


def compute_reference_p_value(rows, weights, cluster):
    weights = weights / weights.sum()
    imputed = rows.copy()
    conditional_covariance = np.zeros_like(COVARIANCES)
    for row, weight in zip(imputed, weights, strict=True):
        is_missing = np.isnan(row)
        slopes = np.linalg.solve(
            COVARIANCES[~is_missing][:, ~is_missing], COVARIANCES[~is_missing][:, is_missing]
        )
        row[is_missing] = row[~is_missing] @ slopes
        residual_covariance = (
            COVARIANCES[is_missing][:, is_missing] - COVARIANCES[is_missing][:, ~is_missing] @ slopes
        )
        conditional_covariance[np.ix_(is_missing, is_missing)] += weight * residual_covariance
    eigenvalues, eigenvectors = np.linalg.eigh(COVARIANCES)
    whitening_matrix = eigenvectors / np.sqrt(eigenvalues)

    def vectorize_whitened(matrices):
        return np.array([(whitening_matrix.T @ matrix @ whitening_matrix).ravel() for matrix in matrices])

    jacobian = vectorize_whitened(
        np.outer(u, v) + np.outer(v, u) for u, v in zip(LEFT.T, RIGHT.T, strict=True)
    )
    terms = vectorize_whitened(np.outer(row, row) - COVARIANCES + conditional_covariance for row in imputed)
    terms -= terms @ np.linalg.pinv(jacobian, 1e-8) @ jacobian
    terms = pd.DataFrame(terms * weights[:, None]).groupby(cluster).sum().to_numpy()
    gram, is_pair = terms @ terms.T, ~np.eye(len(terms), dtype=bool)
    norms = gram.diagonal()
    df = np.outer(norms, norms)[is_pair].sum() / (gram[is_pair] ** 2).sum()
    norms = norms * (1 + 3 * norms**0.5 / (norms**0.5).sum())  # three parameters per item
    excess = (gram.sum() - norms.sum()) / np.sqrt(np.outer(norms, norms)[is_pair].sum())
    return stats.chi2.sf(df * (1 + excess), df)


@pytest.mark.parametrize("missing_share", [0, 0.2])
@pytest.mark.parametrize("max_cluster_size", [1, 4])
def test_the_p_value_matches_the_dense_reference_implementation(missing_share, max_cluster_size):
    rng = np.random.default_rng(0)
    cluster = rng.permutation(np.arange(60).repeat(rng.integers(1, max_cluster_size + 1, 60)))
    rows = rng.multivariate_normal(np.zeros(7), COVARIANCES, len(cluster))
    rows[rng.random(rows.shape) < missing_share] = np.nan
    weights = rng.lognormal(0, 0.5, len(cluster))
    expected = compute_reference_p_value(rows, weights, cluster)
    assert 0.01 < expected < 0.99
    for structure in (make_factor_structure(LOADINGS), make_parametric_structure(COVARIANCES, LEFT, RIGHT)):
        assert_close(compute_calibrated_p_value(structure, rows, weights, cluster), expected, 1e-7)


def test_the_score_correlation_is_that_of_the_bivariate_normal_table():
    columns = np.repeat([1.0, 2, 3], [10, 20, 70]), np.repeat([1.0, 2], [65, 35])
    coefficients = _expand_category_scores(
        [make_item_categories(column, np.ones(100)) for column in columns]
    )[1]
    actual = _compute_score_correlations(np.array([[1, 0.8], [0.8, 1]]), coefficients)[0, 1]
    second_threshold = stats.norm.ppf(0.65)
    covariance = sum(  # Plackett's identity, for each pair of thresholds
        integrate.quad(
            lambda r, t=t: stats.multivariate_normal.pdf([t, second_threshold], cov=[[1, r], [r, 1]]), 0, 0.8
        )[0]
        for t in stats.norm.ppf([0.1, 0.3])
    )
    assert_close(actual, covariance / (columns[0].std() * columns[1].std()), 1e-6)


def simulate_skewed_incomplete_sample(seed, row_count, cross_loading=0.0):
    """Return simulated responses with a ceiling effect, missing values and weights."""
    rng = np.random.default_rng(seed)
    factors = rng.multivariate_normal(np.zeros(2), [[1, 0.3], [0.3, 1]], row_count)
    latent = 1.3 + 0.7 * factors.repeat(4, axis=1) + rng.normal(0, 0.71, (row_count, 8))
    latent[:, 0] += cross_loading * factors[:, 1]
    responses = pd.DataFrame(np.digitize(latent, [-1.4, -0.47, 0.47, 1.4]) + 1.0).add_prefix("q")
    return responses.mask(rng.random(responses.shape) < 0.1).assign(w=rng.lognormal(0, 0.6, row_count))


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_the_confirmatory_test_controls_type_i_error_and_has_power(estimator):
    settings = {"scales": {"A": ["q0:q3"], "B": ["q4:q7"]}, "weight": "w", "scale": (1, 5)}

    def count_rejections(seeds, *design):
        fits = (
            surveyfa.confirm(
                simulate_skewed_incomplete_sample(seed, *design), estimator=estimator, **settings
            ).fit
            for seed in seeds
        )
        return sum(fit.calibrated_p_value < 0.05 for fit in fits)

    assert count_rejections(range(60), 130) <= 5
    assert count_rejections(range(10), 600, 0.6) >= 9


def test_the_exploratory_test_does_not_depend_on_the_order_of_rows_or_columns():
    frame = simulate_factor_model(0, 700, [4, 4])[0]
    expected, actual = (
        surveyfa.Pipeline(factors=2, draws=10).run(data).solution.fit.calibrated_p_value
        for data in (frame, frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    )
    assert 0.01 < expected < 0.99
    assert_close(actual, expected, 1e-6)
