"""Simulate respondents who resemble the sample but come from one latent normal population.

The simulated responses have the observed marginal distributions, so they share any effect of a short response
scale or a ceiling. The latent parameters are adjusted iteratively until the statistics match (Ruscio and
Kaczetow, 2008).
"""

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, compute_matrix_power, to_correlations
from surveyfa.numerics.correlation.moments import centre_within_respondent, compute_pairwise_moments
from surveyfa.numerics.mixture.models import EPSILON, RegressionMixture

SIMULATED_RESPONDENT_COUNT, ITERATION_COUNT = 10_000, 5
SIMULATED_RATER_COUNT = 3000


def simulate_responses(responses: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """Return simulated (respondents, p) data with the marginals and correlations of `responses`.

    `responses` is (n, p) and `weights` (n,). See Ruscio and Kaczetow (2008).
    """
    p = responses.shape[1]
    sorted_values = np.array(
        [_compute_weighted_quantiles(column, weights, SIMULATED_RESPONDENT_COUNT) for column in responses.T]
    )
    target = np.nan_to_num(compute_pairwise_moments(responses, weights).correlations[0])
    noise, latent_correlations = rng.standard_normal((p, SIMULATED_RESPONDENT_COUNT)), target
    for _ in range(ITERATION_COUNT):
        covariance_root = compute_matrix_power(latent_correlations + 1e-6 * np.eye(p), 0.5)
        latent_responses = (
            covariance_root / np.linalg.norm(covariance_root, axis=1, keepdims=True).clip(EPSILON) @ noise
        )
        ranks = (
            (special.ndtr(latent_responses) * SIMULATED_RESPONDENT_COUNT)
            .astype(int)
            .clip(max=SIMULATED_RESPONDENT_COUNT - 1)
        )
        simulated = np.take_along_axis(sorted_values, ranks, axis=1)
        latent_correlations = (
            latent_correlations + target - to_correlations(np.cov(simulated) + EPSILON * np.eye(p))
        )
    return simulated.T


def simulate_preferences(
    scores: Floats, preference: Floats, respondent_index: Ints, rng: np.random.Generator
) -> RegressionMixture:
    """Return a regression mixture on simulated raters whose slopes are unimodal.

    They have the real raters' rows of `scores`, and match their mean slopes, covariance of slopes and SD of
    intercepts. `scores` must be centred within respondents, and `preference` must not be. `scores` is (n, k),
    and `preference` and `respondent_index` are (n,).
    """
    k, row_counts = scores.shape[1], np.bincount(respondent_index)
    source_respondents = np.resize(rng.permutation(len(row_counts)), SIMULATED_RATER_COUNT)
    simulated_index = np.arange(SIMULATED_RATER_COUNT).repeat(row_counts[source_respondents])
    row_offsets = row_counts.cumsum()[source_respondents] - row_counts[source_respondents].cumsum()
    rows = np.argsort(respondent_index, kind="stable")[
        np.arange(len(simulated_index)) + row_offsets[simulated_index]
    ]
    x, y, sorted_values = scores[rows], preference[rows], np.sort(preference[rows])
    target = _summarise_preferences(x, y, simulated_index)[1:]
    mean_slopes, covariance_root, intercept_sd = (statistic / y.std().clip(EPSILON) for statistic in target)
    random_effects = rng.standard_normal((SIMULATED_RATER_COUNT, k + 1))
    noise = rng.standard_normal(len(simulated_index))
    for _ in range(2 * ITERATION_COUNT):
        latent_preference = (
            ((mean_slopes + random_effects[:, 1:] @ covariance_root)[simulated_index] * x).sum(axis=1)
            + intercept_sd * random_effects[simulated_index, 0]
            + noise
        )
        y[latent_preference.argsort()] = sorted_values
        model, *achieved = _summarise_preferences(x, y, simulated_index)
        slope_change = (target[0] - achieved[0]) * latent_preference.std() / y.std().clip(EPSILON)
        mean_slopes = mean_slopes + slope_change
        covariance_root = covariance_root @ compute_matrix_power(achieved[1], -1) @ target[1]
        intercept_sd = intercept_sd * target[2] / achieved[2].clip(EPSILON)
    return RegressionMixture(model.features[model.features[:, 2] > 0], k)


def _summarise_preferences(
    scores: Floats, preference: Floats, respondent_index: Ints
) -> tuple[RegressionMixture, Floats, Floats, Floats]:
    """Return the mixture model, the slopes' mean and covariance root, and the intercepts' SD."""
    centred = centre_within_respondent(respondent_index, preference[:, None])[:, 0]
    model = RegressionMixture(
        RegressionMixture.compute_features(scores, centred, respondent_index), scores.shape[1]
    )
    covariance_root = compute_matrix_power(np.atleast_2d(np.cov(model.points.T)), 0.5)
    return model, model.points.mean(axis=0), covariance_root, np.asarray((preference - centred).std())


def _compute_weighted_quantiles(column: Floats, weights: Floats, quantile_count: int) -> Floats:
    """Return evenly spaced quantiles of the observed values, or zeros if there are none."""
    if not (is_observed := ~np.isnan(column)).any():
        return np.zeros(quantile_count)
    probabilities = (np.arange(quantile_count) + 0.5) / quantile_count
    return np.quantile(
        column[is_observed], probabilities, weights=weights[is_observed], method="inverted_cdf"
    )
