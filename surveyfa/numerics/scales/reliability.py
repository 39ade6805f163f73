"""Reliability of a sum of keyed items: Cronbach's alpha and McDonald's omega."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, compute_outer, divide_safely, get_diagonal
from surveyfa.numerics.efa.conventions import Conventions
from surveyfa.numerics.efa.extraction import extract_factors
from surveyfa.numerics.inference.wald import UPPER_QUANTILE


def compute_alpha(covariances: Floats) -> float:
    """Return Cronbach's (1951) alpha from the (p, p) keyed covariances, or NaN for one item."""
    return float(_compute_alpha_from_variances(len(covariances), np.trace(covariances), covariances.sum()))


def compute_alpha_interval(alphas: Floats, item_counts: Ints, n: Floats | float) -> tuple[Floats, Floats]:
    """Return the lower and upper limits of Feldt's (1965) 95% confidence intervals for `alphas`.

    `alphas`, `item_counts` and both results are (scales,). `n` is (scales,) or a scalar.
    """
    lower, upper = 1 - (1 - alphas) * special.fdtri(
        n - 1, (n - 1) * (item_counts - 1).clip(1), [[UPPER_QUANTILE], [1 - UPPER_QUANTILE]]
    )
    return lower, upper


def compute_item_total_statistics(covariances: Floats) -> tuple[Floats, Floats]:
    """Return each item's corrected item-total correlation and the alpha if it is deleted.

    `covariances` is (p, p) and keyed, and both results are (p,). Alpha is Cronbach's (1951).
    """
    variances, total_covariances = get_diagonal(covariances), covariances.sum(axis=0)
    rest_variances = covariances.sum() - 2 * total_covariances + variances
    item_total = divide_safely(
        total_covariances - variances, np.sqrt((variances * rest_variances).clip(0)) * (len(variances) > 1)
    )
    return item_total, _compute_alpha_from_variances(
        len(variances) - 1, variances.sum() - variances, rest_variances
    )


def estimate_omegas(
    correlation_matrices: Sequence[Floats], n: Floats | float
) -> tuple[Floats, Floats, Floats]:
    """Return McDonald's omega for each keyed correlation matrix, and its lower and upper 95% limits.

    Omega comes from a one-factor minres model, and is NaN for fewer than three items. Each matrix is (p, p)
    for its own scale's p, and each result is (scales,). See McDonald (1999).
    """
    item_counts = np.array([len(matrix) for matrix in correlation_matrices])
    # Padding with uncorrelated items does not change a least-squares fit.
    stack = np.tile(np.eye(max(int(item_counts.max()), 3)), (len(correlation_matrices), 1, 1))
    for padded, matrix in zip(stack, correlation_matrices, strict=True):
        if len(matrix) >= 3:
            padded[: len(matrix), : len(matrix)] = matrix
    start = 1 - abs(stack - np.eye(stack.shape[-1])).max(axis=-1)
    loadings = extract_factors(stack, 1, "minres", Conventions(), start).loadings[..., 0]
    common_variance = loadings.sum(axis=1) ** 2
    error_variance = item_counts - (loadings**2).sum(axis=1)
    omega = divide_safely(common_variance, (common_variance + error_variance) * (item_counts >= 3))
    # The interval is symmetric in log(1 - omega), like Bonett's (2002) interval for alpha.
    gradients = -2 * (
        loadings * divide_safely(common_variance, error_variance)[:, None]
        + loadings.sum(axis=1, keepdims=True)
    )
    gradients *= np.arange(stack.shape[-1]) < item_counts[:, None]  # padding has no sampling error
    asymptotic_sds = _compute_delta_method_sd(
        stack, loadings, np.nan_to_num(gradients / (common_variance + error_variance)[:, None])
    )
    interval_factor = np.exp((special.ndtri(UPPER_QUANTILE) * asymptotic_sds / (n - 1) ** 0.5).clip(max=50))
    return omega, (1 - (1 - omega) * interval_factor).clip(0), 1 - (1 - omega) / interval_factor


def _compute_delta_method_sd(correlations: Floats, loadings: Floats, gradients: Floats) -> Floats:
    """Return the asymptotic SD, under normality, of a function of one factor's minres loadings.

    `gradients` (B, p) are its derivatives in the loadings. The standard error is the result over sqrt(n - 1).
    """
    hessian = 2 * compute_outer(loadings) - correlations
    get_diagonal(hessian)[:] = (loadings**2).sum(axis=1, keepdims=True) - loadings**2 + 1e-9
    pair_gradients = np.linalg.solve(hessian, gradients[..., None]) * loadings[:, None, :]
    pair_gradients = (pair_gradients + pair_gradients.mT) / 2
    # Convert derivatives in the correlations to derivatives in the covariances.
    get_diagonal(pair_gradients)[:] -= (pair_gradients * correlations).sum(axis=-1)
    product = pair_gradients @ correlations
    return np.sqrt(2 * (product * product.mT).sum(axis=(1, 2)).clip(0))


def _compute_alpha_from_variances(
    item_count: int, item_variance_sum: Floats, total_variance: Floats | float
) -> Floats:
    return (
        item_count
        / max(item_count - 1, 1)
        * (1 - divide_safely(item_variance_sum, total_variance * (item_count > 1)))
    )
