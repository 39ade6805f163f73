"""Smoothing of indefinite correlation matrices, and regularisation of ill-conditioned ones."""

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, get_diagonal, to_correlations

MIN_POSITIVE_EIGENVALUE = 1e-6
"""An eigenvalue below this is zero, given the numerical precision of estimated correlations."""
MIN_EIGENVALUE = 0.001
"""The floor after smoothing: too small to change a printed correlation, and large enough to invert."""
MAX_PROJECTIONS = 20
ILL_CONDITIONED_EIGENVALUE, REGULARISED_EIGENVALUE = 0.01, 0.05
"""In a pairwise matrix, a smaller eigenvalue is sampling error that an inverse would magnify."""


def smooth_correlations(
    correlations: Floats, min_eigenvalue: float = MIN_POSITIVE_EIGENVALUE
) -> tuple[Floats, bool]:
    """Return positive definite versions of `correlations`, and whether any matrix was changed.

    Each matrix with an eigenvalue under `min_eigenvalue` is replaced by the nearest positive definite
    correlation matrix (Higham, 2002). `correlations` is (..., p, p).
    """
    needs_smoothing = ~are_eigenvalues_above(correlations, min_eigenvalue)
    if not needs_smoothing.any():
        return correlations, False
    nearest = correlations[needs_smoothing]
    for _ in range(MAX_PROJECTIONS):
        raised = _clip_eigenvalues(nearest, MIN_EIGENVALUE)
        excess = get_diagonal(raised) - 1
        if abs(excess).max() < MIN_EIGENVALUE:
            break
        get_diagonal(nearest)[:] -= excess
    smoothed = correlations.copy()
    smoothed[needs_smoothing] = to_correlations(raised)
    return smoothed, True


def ensure_well_conditioned(correlations: Floats) -> Floats:
    """Return `correlations` regularised for inversion, or the same array if it is well conditioned.

    If an eigenvalue is under `ILL_CONDITIONED_EIGENVALUE`, all are floored at `REGULARISED_EIGENVALUE` and
    the matrix is rescaled to a unit diagonal. `correlations` is (p, p).
    """
    if are_eigenvalues_above(correlations, ILL_CONDITIONED_EIGENVALUE):
        return correlations
    return to_correlations(_clip_eigenvalues(correlations, REGULARISED_EIGENVALUE))


def are_eigenvalues_above(matrices: Floats, threshold: float) -> Bools:
    """Return the (...,) mask of the (..., p, p) `matrices` whose eigenvalues all exceed `threshold`.

    A Cholesky factorisation decides the usual case, that all do, at a fraction of the cost.
    """
    try:
        np.linalg.cholesky(matrices - threshold * np.eye(matrices.shape[-1]))
    except np.linalg.LinAlgError:
        return np.asarray(np.linalg.eigvalsh(matrices)[..., 0] > threshold)
    return np.ones(matrices.shape[:-2], bool)


def _clip_eigenvalues(matrices: Floats, floor: float) -> Floats:
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    return (eigenvectors * eigenvalues.clip(floor)[..., None, :]) @ eigenvectors.mT
