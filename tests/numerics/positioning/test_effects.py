"""Brand means from rows, against least squares with a dummy variable for each rating occasion."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support import MARKET_SETTINGS, assert_close

from surveyfa import Pipeline
from surveyfa.numerics.positioning import effects


def simulate_ratings(seed):
    """Return values, weights and row indices for 30 respondents in 2 waves, rating up to 5 brands."""
    rng = np.random.default_rng(seed)
    occasion, brand = np.nonzero(rng.random((60, 5)) < 0.6)
    values = rng.normal(size=(len(brand), 2)) + rng.normal(size=(30, 5, 2))[occasion % 30, brand]
    return (
        values,
        rng.uniform(0.5, 2, 60)[occasion],
        effects.RatingIndex(brand, 5, occasion % 30, 30, occasion),
    )


def estimate_dummy_variable_means(values, weights, rows):
    occasion_dummies = pd.get_dummies(rows.occasion_index).to_numpy(float)
    sqrt_weights = np.sqrt(weights)[:, None]
    coefficients = np.linalg.lstsq(
        np.hstack([np.eye(5)[rows.brand_index], occasion_dummies]) * sqrt_weights, values * sqrt_weights
    )[0]
    return coefficients[:5] + np.average(
        coefficients[5:], axis=0, weights=weights @ occasion_dummies / occasion_dummies.sum(axis=0)
    )


def compute_numerical_influence(values, weights, rows):
    perturbed_means = [
        estimate_dummy_variable_means(values, weights * (1 + 1e-6 * (rows.respondent_index == i)), rows)
        for i in range(30)
    ]
    return (np.array(perturbed_means) - estimate_dummy_variable_means(values, weights, rows)) / 1e-6


@pytest.mark.parametrize("is_sparse", [False, True])
def test_brand_means_and_covariances_match_dummy_variable_regression(is_sparse, monkeypatch):
    if is_sparse:
        monkeypatch.setattr(effects, "MAX_CELLS_PER_VALUE", 0)
        monkeypatch.setattr(effects, "SMALL_TABLE_CELLS", 0)
    first, second = (effects.BrandMeans(*simulate_ratings(seed), is_adjusted=True) for seed in range(2))
    first_influence = compute_numerical_influence(*simulate_ratings(0))
    second_influence = compute_numerical_influence(*simulate_ratings(1))
    assert_close(first.means, estimate_dummy_variable_means(*simulate_ratings(0)), 1e-10)
    bias_corrections = [(means.compute_df() + 1) / means.compute_df() for means in (first, second)]
    assert_close(
        first.compute_covariances(),
        np.einsum("ibm,ibn,b->bmn", first_influence, first_influence, bias_corrections[0]),
        1e-6,
    )
    contrast_influence, df = first_influence - first_influence[:, [2]], first.compute_df(reference_brand=2)
    assert_close(
        first.compute_covariances(reference_brand=2),
        np.einsum("ibm,ibn,b->bmn", contrast_influence, contrast_influence, (df + 1) / df),
        1e-6,
    )
    assert_close(
        first.compute_cross_covariances(second),
        np.einsum("ibm,ibm,b->bm", first_influence, second_influence, np.sqrt(np.prod(bias_corrections, 0))),
        1e-6,
    )


def test_peak_memory_is_proportional_to_the_row_count():
    """One dense (respondents, brands, factors) array would take 19 MB, and a run would need several."""
    rng, respondent_count = np.random.default_rng(0), 6000
    brand = (
        rng.integers(200, size=(respondent_count, 1))
        + rng.integers(1, 60, (respondent_count, 3)).cumsum(axis=1)
    ).ravel() % 200
    factors = rng.normal(0, 0.7, (200, 2))[brand] + rng.normal(0, 0.7, (len(brand), 2))
    frame = pd.DataFrame(factors.repeat(4, axis=1) + rng.normal(0, 0.6, (len(brand), 8))).add_prefix("a")
    frame = frame.assign(id=frame.index // 3, brand=brand, liking=factors[:, 0] + rng.normal(size=len(brand)))
    Pipeline(**MARKET_SETTINGS, focus="0").run(frame.head(6000))  # loads the libraries
    tracemalloc.start()
    moves = Pipeline(**MARKET_SETTINGS, focus="0").run(frame).preferences["liking"].moves
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(moves) == 2
    assert peak_bytes < 35e6
