"""Polychoric and pairwise Pearson correlation kernels."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special
from support import BFI_ITEMS, assert_close, load_bfi

import surveyfa
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.correlation.polychoric import estimate_polychoric


def compute_cell_log_probability(rho, x0, x1, y0, y1):
    """The log-probability of a rectangle, by integrating over x in log space."""

    def compute_log_integrand(x):
        low, high = (np.array([y0, y1]) - rho * x) / np.sqrt(1 - rho**2)
        low, high = (-high, -low) if low > 0 else (low, high)
        log_upper_cdf = special.log_ndtr(high)
        return -(x**2) / 2 + log_upper_cdf + np.log1p(-np.exp(special.log_ndtr(low) - log_upper_cdf))

    mode = max(np.linspace(x0, x1, 50), key=compute_log_integrand)
    integral = integrate.quad(
        lambda x: np.exp(compute_log_integrand(x) - compute_log_integrand(mode)),
        x0,
        x1,
        points=[mode],
        limit=200,
    )[0]
    return compute_log_integrand(mode) + np.log(integral)


def estimate_reference_polychoric(table):
    """Return the maximum-likelihood polychoric correlation of `table`, by numerical integration."""
    h, k = (
        np.r_[-8, special.ndtri(marginal.cumsum()[:-1] / marginal.sum()), 8]
        for marginal in (table.sum(axis=1), table.sum(axis=0))
    )

    def compute_negative_log_likelihood(z):
        return -sum(
            table[a, b] * compute_cell_log_probability(np.tanh(z), *h[a : a + 2], *k[b : b + 2])
            for a, b in np.argwhere(table)
        )

    return np.tanh(
        optimize.minimize_scalar(
            compute_negative_log_likelihood, bounds=(-4.5, 4.5), options={"xatol": 1e-7}
        ).x
    )


def estimate_from_table(table):
    category_count = max(table.shape)
    padded_table = np.zeros((category_count, category_count))
    padded_table[: len(table), : table.shape[1]] = table
    tables = np.array(
        [
            [np.diag(padded_table.sum(axis=1)), padded_table],
            [padded_table.T, np.diag(padded_table.sum(axis=0))],
        ]
    )
    return estimate_polychoric(tables[None])[0, 0, 1]


@pytest.mark.parametrize("rho", [-0.97, -0.62, 0.0, 0.35, 0.58, 0.8, 0.95, 0.995])
@pytest.mark.parametrize("outlier_count", [0, 1])
def test_polychoric_maximises_the_likelihood_in_sparse_and_extreme_tables(rho, outlier_count):
    rng = np.random.default_rng(abs(int(rho * 1000)))
    x, y = rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], 400).T
    table = pd.crosstab(np.digitize(x, [-1.8, -0.3, 0.4, 2]), np.digitize(y, [-1.5, 0.3, 1.9])).to_numpy(
        float, copy=True
    )
    table[0, -1 if rho > 0 else 0] += outlier_count
    assert_close(estimate_from_table(table), estimate_reference_polychoric(table), 2e-6)


def test_an_outlier_cell_enters_the_likelihood_when_its_probability_underflows():
    table = np.diag([2e4, 2e5, 5e5, 2e5, 2e4]) + 300 * (np.eye(5, k=1) + np.eye(5, k=-1))
    table[0, -1] = 30
    assert_close(estimate_from_table(table), estimate_reference_polychoric(table), 2e-5)


def test_polychoric_of_perfect_agreement_is_at_the_bound():
    assert estimate_from_table(np.diag([30.0, 50, 20])) > 0.999
    assert estimate_from_table(np.diag([30.0, 50, 20])[::-1]) < -0.999


def test_only_a_two_by_two_table_with_one_empty_cell_is_corrected():
    assert_close(
        estimate_from_table(np.array([[40.0, 0], [25, 35]])),
        estimate_reference_polychoric(np.array([[39.5, 0.5], [25.5, 34.5]])),
        2e-6,
    )


def test_pearson_correlations_are_accurate_with_a_large_offset():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(500, 4))).add_prefix("q")
    assert_close(surveyfa.correlate(frame + 1e8, items="q*").matrix, frame.corr(), 1e-7)


@pytest.mark.parametrize("resample_count", [3, 20])
def test_batched_resample_correlations_match_pandas(resample_count):
    frame = load_bfi()[BFI_ITEMS[:8]].head(400)
    frequencies = np.random.default_rng(4).poisson(1, (resample_count, 400)).astype(np.uint8)
    actual = compute_pairwise_moments(frame.to_numpy(), np.ones(400), frequencies).correlations
    assert_close(actual, [frame.loc[frame.index.repeat(row)].corr() for row in frequencies], 1e-12)
