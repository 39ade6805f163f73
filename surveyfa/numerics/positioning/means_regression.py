"""Regression with one observation per brand, whose standard errors reflect the number of brands."""

from typing import NamedTuple

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.positioning.regression import RegressionSlopes
from surveyfa.numerics.positioning.slope_tests import FTestTuple


class BrandMeansRegression(NamedTuple):
    """A regression on brand positions: its slopes, overall F test and cross-validated R²."""

    slopes: RegressionSlopes
    test: FTestTuple
    held_out_r_squared: float
    """One minus the ratio of leave-one-brand-out squared errors: the regression's over the mean's."""


def fit_means_regression(positions: Floats, preference: Floats) -> BrandMeansRegression | None:
    """Regress `preference` on (brands, k) `positions` by ordinary least squares.

    Return None if `positions` is collinear or `preference` is constant. `preference` is (brands,). The
    leave-one-out errors are Allen's (1974) PRESS residuals.
    """
    brand_count, k = positions.shape
    x = positions - positions.mean(axis=0)
    y = preference - preference.mean()
    if np.linalg.eigvalsh(x.T @ x)[0] < 1e-10 or np.ptp(y) <= 1e-10 * abs(preference).max():
        return None
    inverse_gram, df = np.linalg.inv(x.T @ x), brand_count - k - 1
    estimates = inverse_gram @ x.T @ y
    residuals = y - x @ estimates
    total_squares = float(y @ y)
    residual_squares = max(float(residuals @ residuals), 1e-24 * total_squares)
    f = (total_squares - residual_squares) / k / (residual_squares / df)
    held_out_residuals = residuals / (1 - 1 / brand_count - (x @ inverse_gram * x).sum(axis=1)).clip(1e-12)
    covariance = inverse_gram * residual_squares / df
    held_out_total_squares = total_squares * (brand_count / (brand_count - 1)) ** 2
    return BrandMeansRegression(
        RegressionSlopes(estimates, covariance, 1 - residual_squares / total_squares, brand_count),
        (f, k, df, float(special.fdtrc(k, df, max(f, 0)))),
        1 - float(held_out_residuals @ held_out_residuals) / held_out_total_squares,
    )
