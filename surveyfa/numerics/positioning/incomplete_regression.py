"""The moments of a regression whose predictors have missing values."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import (
    Floats,
    compute_matrix_power,
    compute_outer,
    get_diagonal,
    to_correlations,
)
from surveyfa.numerics.correlation.missing_data import estimate_em_moments, fill_missing_values
from surveyfa.numerics.correlation.moments import Moments
from surveyfa.numerics.correlation.smoothing import ensure_well_conditioned


class IncompleteRegression(NamedTuple):
    """The EM moments of a regression's variables, and the bias in R² that missing values add."""

    moments: Moments
    r_squared_excess: float
    """The upward bias of R² beyond its bias with complete predictors."""


def estimate_incomplete_regression(
    values: Floats, weights: Floats, pairwise: Moments, effective_n: float
) -> IncompleteRegression:
    """Return the EM moments of (n, p + 1) `values`, whose last column is the complete outcome.

    With S the predictors' covariances, C the mean covariance of their missing parts given the rest, b the
    slopes and s² the residual variance, ML underestimates s² by (s² + b'Cb) tr(S (S - C)⁻¹) / n to first
    order. With complete predictors that is s² p / n, and only the difference is returned.
    """
    sds = np.sqrt(get_diagonal(pairwise.covariances[0]))
    start = np.nan_to_num(pairwise.correlations[0])
    means, covariances, _ = estimate_em_moments(
        values, weights, pairwise.means[0], ensure_well_conditioned(start) * compute_outer(sds)
    )
    correlations = to_correlations(covariances)
    predictors = correlations[:-1, :-1]
    slopes = compute_matrix_power(predictors, -1) @ correlations[:-1, -1]
    residual_variance = 1 - slopes @ correlations[:-1, -1]
    standardised = ((values - means) / np.sqrt(get_diagonal(covariances)))[:, :-1]
    is_answered = ~np.isnan(standardised).all(axis=1)
    shares = weights[is_answered] / weights[is_answered].sum()
    conditional = fill_missing_values(standardised[is_answered], shares, predictors)[1]
    parameter_cost = np.vdot(predictors, compute_matrix_power(predictors - conditional, -1))
    bias = (residual_variance + slopes @ conditional @ slopes) * parameter_cost
    excess = (bias - residual_variance * np.linalg.matrix_rank(predictors, 1e-9)) / effective_n
    moments = Moments(means[None], covariances[None], correlations[None], pairwise.totals)
    return IncompleteRegression(moments, max(float(excess), 0))
