"""Measures of factorability: Kaiser-Meyer-Olkin (KMO) and Bartlett's test of sphericity."""

import numpy as np

from surveyfa.numerics.arrays import Floats, get_diagonal, to_correlations


def compute_kmo(correlations: Floats) -> tuple[float, Floats]:
    """Return Kaiser and Rice's (1974) KMO overall, and the (p,) sampling adequacy of the items.

    An item that correlates with no other has the limiting value .5. `correlations` is (p, p) and invertible.
    """
    squares, partial_squares = correlations**2, to_correlations(np.linalg.inv(correlations)) ** 2
    get_diagonal(squares)[:] = get_diagonal(partial_squares)[:] = 1e-24
    numerators, denominators = squares.sum(axis=0), (squares + partial_squares).sum(axis=0)
    return float(numerators.sum() / denominators.sum()), numerators / denominators


def compute_sphericity_statistic(correlations: Floats, n: float) -> tuple[float, int]:
    """Return Bartlett's (1950) χ² and its df for the hypothesis that all correlations are zero.

    `correlations` is (p, p), from a sample of effective size `n`.
    """
    p = len(correlations)
    discrepancy = abs(float(np.linalg.slogdet(correlations)[1]))
    return compute_bartlett_multiplier(n, p) * discrepancy, p * (p - 1) // 2


def compute_bartlett_multiplier(n: float, item_count: int, factor_count: int = 0) -> float:
    """Return Bartlett's (1950) corrected sample size, which multiplies the ML discrepancy to give χ²."""
    return n - 1 - (2 * item_count + 5) / 6 - 2 * factor_count / 3
