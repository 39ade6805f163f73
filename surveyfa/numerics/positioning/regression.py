"""Regression of preference on factor scores, and the factors' Shapley importance."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats, Ints, divide_safely
from surveyfa.numerics.correlation.moments import sum_by_group
from surveyfa.numerics.positioning.importance import MAX_SHAPLEY_PREDICTORS, compute_shapley_values

SHAPLEY_PERMUTATION_COUNT = 2000


class RegressionSlopes(NamedTuple):
    """Regression slopes without the intercept, their sampling covariance, and R²."""

    estimates: Floats
    covariance: Floats
    r_squared: float
    cluster_count: int
    """The number of independent units: respondents, or brands in a regression on brand means."""

    @property
    def residual_df(self) -> int:
        return self.cluster_count - 1 - len(self.estimates)


def fit_preference_regression(
    scores: Floats, preference: Floats, weights: Floats, respondent_index: Ints | None
) -> RegressionSlopes:
    """Fit weighted least squares with errors clustered by respondent, as R's survey::svyglm does.

    If `respondent_index` is None the rows are not a sample, and the covariance is NaN. `scores` is (n, k),
    and the other arrays are (n,). The covariance is Binder's (1983) sandwich estimator.
    """
    design = np.column_stack([np.ones(len(scores)), scores])
    projection = np.linalg.pinv(design * np.sqrt(weights)[:, None]) * np.sqrt(weights)
    estimates = projection @ preference
    residuals = preference - design @ estimates
    deviations = preference - np.average(preference, weights=weights)
    r_squared = float(1 - weights @ residuals**2 / (weights @ deviations**2))
    if respondent_index is None:
        return RegressionSlopes(
            estimates[1:], np.full((scores.shape[1],) * 2, np.nan), r_squared, len(scores)
        )
    influence = sum_by_group(
        np.unique(respondent_index, return_inverse=True)[1], (projection[1:] * residuals).T
    )
    respondent_count = len(influence)
    return RegressionSlopes(
        estimates[1:],
        influence.T @ influence * respondent_count / (respondent_count - 1),
        r_squared,
        respondent_count,
    )


def compute_shapley_importance(scores: Floats, preference: Floats, weights: Floats, seed: int) -> Floats:
    """Return each factor's Shapley share of R²: its increment, averaged over all orders of entry.

    With too many factors for the exact sum, the orders are sampled using `seed`. `scores` is (n, k),
    `preference` and `weights` are (n,), and the result is (k,). See Lindeman, Merenda and Gold (1980).
    """
    covariances = np.cov(scores.T, preference, aweights=weights, ddof=0)
    k = len(covariances) - 1
    predictor_covariances = covariances[:k, :k] + 1e-12 * np.eye(k)
    preference_covariances = covariances[:k, k]
    contributions = (
        compute_shapley_values(covariances[None])[0]
        if k <= MAX_SHAPLEY_PREDICTORS
        else _sample_shapley_values(predictor_covariances, preference_covariances, seed)
    )
    return np.nan_to_num(divide_safely(contributions, contributions.sum()), nan=1 / k)


def _sample_shapley_values(
    predictor_covariances: Floats, preference_covariances: Floats, seed: int
) -> Floats:
    """Return unnormalised Shapley values, summed over random orders of entry and their reverses.

    One Cholesky factor gives all the increments of an order.
    """
    contributions, rng = np.zeros(len(predictor_covariances)), np.random.default_rng(seed)
    for _ in range(SHAPLEY_PERMUTATION_COUNT // 2):
        order = rng.permutation(len(predictor_covariances))
        for entry_order in (order, order[::-1]):
            cholesky_factor = np.linalg.cholesky(predictor_covariances[entry_order][:, entry_order])
            contributions[entry_order] += (
                np.linalg.solve(cholesky_factor, preference_covariances[entry_order]) ** 2
            )
    return contributions
