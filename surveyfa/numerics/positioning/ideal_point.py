"""Compare the ideal-vector and ideal-point models (Carroll, 1972) by leave-one-brand-out error."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.correlation.moments import centre_within_respondent
from surveyfa.numerics.positioning.slope_tests import compute_contrast_p_values, prepare_regression


class IdealPointComparison(NamedTuple):
    """The leave-one-brand-out RMSE of three preference models, and the ideal-point estimates."""

    intercept_rmse: float
    vector_rmse: float
    ideal_point_rmse: float
    quadratic_coefficient: float
    """Negative for an ideal point, and positive for an anti-ideal point."""
    ideal_point: Floats
    quadratic_p_value: float


def compare_preference_models(
    scores: Floats,
    factor_correlations: Floats,
    preference: Floats,
    weights: Floats,
    brand_index: Ints,
    respondent_index: Ints,
    intercept_index: Ints | None,
) -> IdealPointComparison:
    """Fit y = a + g'u + q u'u with and without q, and cross-validate over the brands.

    u is a row's position on orthogonal axes. If `intercept_index` is given, each of its values has a separate
    intercept a. `scores` is (n, k), `factor_correlations` (k, k), and the other arrays (n,). See Carroll
    (1972).
    """
    data = np.column_stack(
        [scores, (scores @ np.linalg.inv(factor_correlations) * scores).sum(axis=1), preference]
    )
    data = data if intercept_index is None else centre_within_respondent(intercept_index, data)
    quadratic_regression = prepare_regression(data[:, :-1], data[:, -1], weights, respondent_index)
    p_value = float(
        compute_contrast_p_values(quadratic_regression, np.eye(len(factor_correlations) + 1)[-1:])[0]
    )
    data = np.column_stack([np.ones(len(data)), data]) * np.sqrt(weights)[:, None]
    brand_moments = np.array([(rows := data[brand_index == b]).T @ rows for b in np.unique(brand_index)])
    total_moments, k = brand_moments.sum(axis=0), scores.shape[1]

    def compute_held_out_rmse(term_count: int) -> float:
        training_moments = total_moments - brand_moments
        residual_coefficients = np.zeros(brand_moments.shape[:2])
        residual_coefficients[:, :term_count] = -(
            np.linalg.pinv(training_moments[:, :term_count, :term_count])
            @ training_moments[:, :term_count, -1:]
        )[..., 0]
        residual_coefficients[:, -1] = 1
        squared_error = np.einsum("bi,bij,bj->", residual_coefficients, brand_moments, residual_coefficients)
        return float(np.sqrt(abs(squared_error) / weights.sum()))

    _, *slopes, quadratic_coefficient = np.linalg.pinv(total_moments[:-1, :-1]) @ total_moments[:-1, -1]
    ideal_point = -factor_correlations @ slopes / (2 * quadratic_coefficient or 1e-300)
    return IdealPointComparison(
        compute_held_out_rmse(1),
        compute_held_out_rmse(k + 1),
        compute_held_out_rmse(k + 2),
        float(quadratic_coefficient),
        ideal_point,
        p_value,
    )
