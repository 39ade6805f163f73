"""Generalised score tests of regression slopes (Boos, 1992), clustered by respondent.

Wald tests with robust standard errors reject far too often in small groups, because the variance estimate is
often too small. Here the residuals are computed under the null hypothesis, so a large deviation also
increases its variance estimate.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, compute_matrix_power, divide_safely
from surveyfa.numerics.correlation.moments import sum_by_group

type FTestTuple = tuple[float, int, int, float]
"""F, its numerator and denominator degrees of freedom, and the p-value."""


class ClusteredRegression(NamedTuple):
    """Predictors `x` and outcome `y`, centred at their weighted means and multiplied by √weight."""

    x: Floats
    y: Floats
    respondent_index: Ints
    """Each row's respondent, numbered consecutively from 0."""

    @property
    def respondent_count(self) -> int:
        return int(self.respondent_index.max()) + 1

    @property
    def slopes(self) -> Floats:
        """The weighted least squares slopes."""
        return compute_matrix_power(self.x.T @ self.x, -1) @ (self.x.T @ self.y)

    def compute_score_contributions(self, slopes: Floats) -> Floats:
        """Return the (respondents, predictors) terms x'(y - x b) of the score at b = `slopes`."""
        return sum_by_group(self.respondent_index, self.x * (self.y - self.x @ slopes)[:, None])

    def compute_influence(self) -> Floats:
        """Return the (respondents, predictors) contributions to the slopes' sampling error."""
        return self.compute_score_contributions(self.slopes) @ compute_matrix_power(self.x.T @ self.x, -1)


def prepare_regression(
    predictors: Floats, outcome: Floats, weights: Floats, respondent_index: Ints
) -> ClusteredRegression:
    """Centre and weight the data, and renumber the respondents consecutively.

    `predictors` is (n, k), and the other arguments are (n,).
    """
    columns = np.column_stack([predictors, outcome])
    columns = (columns - weights @ columns / weights.sum()) * np.sqrt(weights)[:, None]
    return ClusteredRegression(
        columns[:, :-1], columns[:, -1], np.unique(respondent_index, return_inverse=True)[1]
    )


def compute_omnibus_test(regression: ClusteredRegression) -> FTestTuple:
    """Return the generalised score test (Boos, 1992) of the hypothesis that all slopes are zero."""
    contributions = regression.compute_score_contributions(np.zeros(regression.x.shape[1]))
    total = contributions.sum(axis=0)
    return _convert_to_f_test(
        total @ compute_matrix_power(_estimate_score_covariance(contributions), -1) @ total,
        len(total),
        regression.respondent_count - 1,
    )


def compute_contrast_p_values(regression: ClusteredRegression, contrasts: Floats) -> Floats:
    """Return the score test's p-value of c'b = 0, for each row c of `contrasts`.

    `contrasts` is (tests, k), and the result is (tests,). See Boos (1992).
    """
    slopes = regression.slopes
    directions = compute_matrix_power(regression.x.T @ regression.x, -1) @ contrasts.T
    contrast_predictors, residuals = regression.x @ directions, regression.y - regression.x @ slopes
    null_residuals = residuals[:, None] + contrast_predictors * (
        contrasts @ slopes / (contrasts.T * directions).sum(axis=0)
    )
    contributions = sum_by_group(regression.respondent_index, contrast_predictors * null_residuals)
    statistics = np.nan_to_num(divide_safely(contributions.sum(axis=0) ** 2, (contributions**2).sum(axis=0)))
    return np.array(
        [_convert_to_f_test(statistic, 1, regression.respondent_count - 1)[-1] for statistic in statistics]
    )


def compare_group_slopes(groups: list[ClusteredRegression]) -> FTestTuple:
    """Return the score test of the hypothesis that independent groups have equal slopes.

    The groups' intercepts and residual variances may differ. See Boos (1992).
    """
    grams = np.array([group.x.T @ group.x for group in groups])
    common_slopes = np.linalg.solve(grams.sum(axis=0), sum(group.x.T @ group.y for group in groups))
    contributions = [group.compute_score_contributions(common_slopes) for group in groups]
    whitening = compute_matrix_power(np.array(list(map(_estimate_score_covariance, contributions))), -0.5)
    totals = (
        whitening
        @ np.array([group_contributions.sum(axis=0) for group_contributions in contributions])[..., None]
    ).ravel()
    # Project out the part of the scores that a change in the common slopes would explain.
    whitened_grams = np.concatenate(whitening @ grams)
    residual_scores = totals - whitened_grams @ np.linalg.lstsq(whitened_grams, totals)[0]
    respondent_count = sum(group.respondent_count for group in groups)
    return _convert_to_f_test(
        residual_scores @ residual_scores, len(totals) - len(common_slopes), respondent_count - len(groups)
    )


def _estimate_score_covariance(contributions: Floats) -> Floats:
    """Return the covariance of the summed `contributions`.

    The factor n / (n - 1) allows for the estimated mean, whose effect accumulates over many groups.
    """
    return contributions.T @ contributions * len(contributions) / (len(contributions) - 1)


def _convert_to_f_test(statistic: float | Floats, df: int, cluster_df: int) -> FTestTuple:
    """Return Hotelling's F test for a score `statistic`.

    The statistic is standardised by its uncentred squares, so it cannot exceed the number of clusters.
    """
    residual_df = max(cluster_df - df, 1)
    f = float(statistic) / df / (max(cluster_df + 1 - float(statistic), 1e-9) / residual_df)
    return f, df, residual_df, float(special.fdtrc(df, residual_df, f))
