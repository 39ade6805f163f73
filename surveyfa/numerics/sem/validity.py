"""Reliability, and convergent and discriminant validity, from a standardised solution."""

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, compute_outer, divide_safely, get_diagonal
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.standardised import StandardisedSolution


def compute_composite_reliability(model: CfaModel, solution: StandardisedSolution, keys: Floats) -> Floats:
    """Return the composite reliability of each sum score in (items, scales) `keys`.

    In a bifactor model, the general factor also counts as true score. The result is (scales,). See Raykov
    (1997).
    """
    loading_sums = (keys * solution.loadings[:, : keys.shape[1]]).sum(axis=0)
    true_variances = loading_sums**2 + (keys.T @ _get_general_loadings(model, solution)) ** 2
    return divide_safely(
        true_variances,
        true_variances + get_diagonal(keys.T @ _compute_error_covariances(model, solution) @ keys),
    )


def compute_average_variance_extracted(model: CfaModel, solution: StandardisedSolution) -> Floats:
    """Return each scale's AVE (Fornell and Larcker, 1981), with a bifactor model's general factor.

    The result is (scales,).
    """
    pattern = model.pattern
    squares = (
        solution.loadings[:, : pattern.shape[1]] ** 2 + _get_general_loadings(model, solution)[:, None] ** 2
    )
    return divide_safely((squares * pattern).sum(axis=0), pattern.sum(axis=0))


def compute_htmt(pattern: Bools, correlations: Floats) -> Floats:
    """Return the (scales, scales) heterotrait-monotrait ratios (Henseler, Ringle and Sarstedt, 2015).

    They use absolute correlations. NaNs are excluded, and so is the self-correlation of an item in both
    scales. `pattern` is (p, scales) and `correlations` (p, p).
    """
    is_included = ~np.isnan(correlations) & ~np.eye(len(correlations), dtype=bool)
    membership = pattern.astype(float)
    means = divide_safely(
        membership.T @ np.where(is_included, abs(correlations), 0) @ membership,
        membership.T @ is_included @ membership,
    )
    return divide_safely(means, compute_outer(np.sqrt(get_diagonal(means))))


def compute_omega_hierarchical(model: CfaModel, solution: StandardisedSolution) -> float:
    """Return the general factor's proportion of the total score's variance, in a bifactor model.

    This is McDonald's (1999) omega hierarchical. The general factor is the last column of the loadings.
    """
    squared_sums = solution.loadings.sum(axis=0) ** 2
    return float(squared_sums[-1] / (squared_sums.sum() + _compute_error_covariances(model, solution).sum()))


def compute_explained_common_variance(solution: StandardisedSolution) -> float:
    """Return the ECV: the general factor's proportion of the common variance, in a bifactor model.

    The general factor is the last column of the loadings. See Rodriguez, Reise and Haviland (2016).
    """
    squares = (solution.loadings**2).sum(axis=0)
    return float(squares[-1] / squares.sum())


def _get_general_loadings(model: CfaModel, solution: StandardisedSolution) -> Floats:
    """Return the items' loadings on a bifactor model's general factor, or zeros in other models."""
    return solution.loadings[:, -1] * (model.structure == "bifactor")


def _compute_error_covariances(model: CfaModel, solution: StandardisedSolution) -> Floats:
    """Return the (p, p) error covariances, for items of unit variance."""
    covariances = np.diag(solution.uniquenesses)
    for (i, j), correlation in zip(model.correlated_errors, solution.correlated_errors, strict=True):
        covariances[i, j] = covariances[j, i] = correlation * np.sqrt(
            abs(covariances[i, i] * covariances[j, j])
        )
    return covariances
