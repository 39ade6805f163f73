"""Confidence intervals, significance tests and multiple-comparison adjustments."""

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, compute_matrix_power, divide_safely
from surveyfa.numerics.correlation.moments import sum_by_group

CONFIDENCE_LEVEL = 0.95
"""Of every interval and ellipse, except the 90% interval of RMSEA."""
UPPER_QUANTILE = (1 + CONFIDENCE_LEVEL) / 2
MAX_LEVERAGE = 0.7


def compute_margin(standard_errors: Floats, df: Floats | Ints | int) -> Floats:
    """Return the half-width of a 95% t interval, or NaN where `df` is not positive.

    `standard_errors` and `df` are broadcast together.
    """
    return standard_errors * special.stdtrit(np.where(df > 0, df, np.nan), UPPER_QUANTILE)


def compute_two_sided_p(estimates: Floats, standard_errors: Floats, df: Floats | Ints | int) -> Floats:
    """Return the two-sided t-test p-values of `estimates` against zero; NaN where `df` <= 0.

    The three arguments are broadcast together.
    """
    return 2 * special.stdtr(np.where(df > 0, df, np.nan), -abs(estimates) / standard_errors.clip(1e-150))


def compute_wald_test(estimates: Floats, covariance: Floats, design_df: int) -> tuple[float, int, int, float]:
    """Return F, its numerator and denominator df, and p for the test that all `estimates` are zero.

    `covariance` has `design_df` degrees of freedom (independent respondents), for which Hotelling's
    adjustment is made. `estimates` is (q,) and `covariance` (q, q). See Korn and Graubard (1990).
    """
    df, residual_df = len(estimates), max(design_df - len(estimates) + 1, 1)
    wald = estimates @ compute_matrix_power(covariance + 1e-150 * np.eye(df), -1) @ estimates
    statistic = float(wald) * residual_df / (df * max(design_df, 1))
    return statistic, df, residual_df, float(special.fdtrc(df, residual_df, statistic))


def adjust_holm(p_values: Floats) -> Floats:
    """Return Holm's (1979) adjusted p-values. A NaN does not count as a test, and stays NaN.

    `p_values` and the result are (tests,).
    """
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def adjust_benjamini_hochberg(p_values: Floats) -> Floats:
    """Return Benjamini and Hochberg's (1995) false discovery rate adjustment over all the cells.

    A NaN does not count as a test, and stays NaN. The result has the shape of `p_values`.
    """
    flat = p_values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))][::-1]
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.minimum.accumulate(flat[order] * len(order) / np.arange(len(order), 0, -1))
    return adjusted.reshape(p_values.shape)


def estimate_means_with_margins(
    values: Floats, weights: Floats, respondent_index: Ints
) -> tuple[Floats, Floats, Ints]:
    """Return each column's weighted mean, 95% margin of error and number of respondents.

    The standard errors are linearised and clustered by `respondent_index`. `values` is (n, p), the other
    arguments are (n,), and each result is (p,). See Binder (1983).
    """
    # Renumbering keeps the sums as short as this subset's respondents, not the whole sample's.
    respondent_index = np.unique(respondent_index, return_inverse=True)[1]
    w = weights[:, None] * ~np.isnan(values)
    means = divide_safely((w * np.nan_to_num(values)).sum(axis=0), w.sum(axis=0))
    influence = divide_safely(
        sum_by_group(respondent_index, w * np.nan_to_num(values - means)), w.sum(axis=0)
    )
    respondent_counts = (sum_by_group(respondent_index, w) > 0).sum(axis=0)
    variances = divide_safely((influence**2).sum(axis=0) * respondent_counts, respondent_counts - 1)
    return means, compute_margin(np.sqrt(variances), respondent_counts - 1), respondent_counts


def compute_correlation_standard_errors(
    standardised: Floats, weights: Floats, respondent_index: Ints
) -> Floats:
    """Return the (p, p) linearised standard errors of weighted Pearson correlations, each from its own rows.

    `standardised` is (n, p) with NaN if missing. A respondent's rows are summed, and their influence is
    divided by 1 - leverage, which approximates the jackknife where a few weights dominate. That is MacKinnon
    and White's (1985) HC3 correction.
    """
    standard_errors = np.zeros((standardised.shape[1],) * 2)
    for first in range(1, len(standard_errors)):
        x, y = standardised[:, [first]], standardised[:, :first]
        shares = weights[:, None] * ~np.isnan(x * y)
        shares = np.nan_to_num(divide_safely(shares, shares.sum(axis=0)))
        products, squares = np.nan_to_num(x * y), np.nan_to_num(x * x + y * y) / 2
        influence = sum_by_group(
            respondent_index, shares * (products - (shares * products).sum(axis=0) * squares)
        )
        leverage = sum_by_group(respondent_index, shares * (1 + squares)).clip(max=MAX_LEVERAGE)
        standard_errors[first, :first] = np.linalg.norm(influence / (1 - leverage), axis=0)
    return standard_errors + standard_errors.T
