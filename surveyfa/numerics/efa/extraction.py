"""Factor extraction: unrotated loadings A (B, p, k) from a stack of correlation matrices R (B, p, p)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import (
    Bools,
    Floats,
    compute_column_signs,
    compute_descending_eigen,
    compute_outer,
    get_diagonal,
)
from surveyfa.numerics.efa.conventions import Conventions, PafStoppingRule
from surveyfa.numerics.progress import report_progress

MIN_UNIQUENESS = 0.005
"""The lower bound on a uniqueness. An item at this bound is a Heywood case."""
MAX_ITERATIONS = 200
GRADIENT_TOLERANCE = 1e-7


class ExtractionResult(NamedTuple):
    """Unrotated (B, p, k) loadings, and a (B,) convergence flag."""

    loadings: Floats
    converged: Bools


@dataclass(frozen=True)
class _EigenvalueDiscrepancy:
    """A discrepancy function of the p - k eigenvalues that k factors discard (Jöreskog, 1977).

    It is minimised in x, which is the uniquenesses (least squares) or their logarithms (ML).
    """

    to_parameters: Callable[[Floats], Floats]
    make_reduced_matrix: Callable[[Floats, Floats], Floats]
    """From R and x, the matrix whose eigenvalues are taken."""
    compute_row_scales: Callable[[Floats], Floats]
    """From x, the factors that convert that matrix's loadings to the metric of R."""
    perfect_fit_eigenvalue: float
    """The value of every discarded eigenvalue under perfect fit."""
    compute_cost: Callable[[Floats], Floats]
    """Each discarded eigenvalue's term in the discrepancy."""
    compute_curvature: Callable[[Floats], Floats]
    """Each discarded eigenvalue's weight in the leading term of the Hessian."""
    compute_coupling: Callable[[Floats, Floats], Floats]
    """The numerator of the Hessian's perturbation term for a discarded and a retained eigenvalue."""
    max_step: float


_LEAST_SQUARES = _EigenvalueDiscrepancy(
    to_parameters=np.copy,
    make_reduced_matrix=lambda r, x: r - x[..., None] * np.eye(x.shape[-1]),
    compute_row_scales=np.ones_like,
    perfect_fit_eigenvalue=0,
    compute_cost=lambda values: values**2 / 2,
    compute_curvature=np.ones_like,
    compute_coupling=lambda discarded, retained: 2 * discarded,
    max_step=0.25,
)
_MAXIMUM_LIKELIHOOD = _EigenvalueDiscrepancy(
    to_parameters=np.log,
    make_reduced_matrix=lambda r, x: r * compute_outer(np.exp(-x / 2)),
    compute_row_scales=lambda x: np.exp(x / 2),
    perfect_fit_eigenvalue=1,
    compute_cost=lambda values: values - np.log(values.clip(1e-300)) - 1,
    compute_curvature=np.copy,
    compute_coupling=lambda discarded, retained: (discarded - 1) * (discarded + retained),
    max_step=1.0,
)


def extract_factors(
    correlations: Floats, k: int, method: str, conventions: Conventions, start: Floats | None = None
) -> ExtractionResult:
    """Return the unrotated loadings of `k` factors for each of the (B, p, p) `correlations`.

    `method` is "principal", "paf", "ml" or "minres". `start` holds start values for the uniquenesses, such as
    the full sample's for a resample. Each column is reflected to have a positive sum. The loadings are
    (B, p, k), and `start` is (p,) or (B, p). See Harman and Jones (1966) for minres, and Jöreskog (1967) for
    ML.
    """
    if method == "principal":
        loadings = compute_principal_loadings(correlations, k)
        return ExtractionResult(loadings * compute_column_signs(loadings), np.ones(len(correlations), bool))
    if method == "paf" and conventions.paf_stopping:
        loadings, converged = _fit_principal_axes(correlations, k, conventions.paf_stopping)
    else:
        # Converged principal axis factoring is the minres solution, which Newton's method finds faster.
        start = (
            _compute_initial_uniquenesses(correlations)
            if start is None
            else np.broadcast_to(start, correlations.shape[:-1])
        )
        loadings, converged = _minimise_discrepancy(
            correlations, k, _MAXIMUM_LIKELIHOOD if method == "ml" else _LEAST_SQUARES, start
        )
    communalities = (loadings**2).sum(axis=-1, keepdims=True)
    loadings *= np.sqrt((1 - MIN_UNIQUENESS) / communalities.clip(1 - MIN_UNIQUENESS))
    return ExtractionResult(loadings * compute_column_signs(loadings), converged)


def compute_principal_loadings(matrices: Floats, k: int) -> Floats:
    """Return the (..., p, k) loadings of the first `k` principal components of `matrices`.

    `matrices` is (..., p, p). See Hotelling (1933).
    """
    eigenvalues, eigenvectors = compute_descending_eigen(matrices)
    return eigenvectors[..., :k] * np.sqrt(eigenvalues[..., None, :k].clip(0))


def _compute_initial_uniquenesses(correlations: Floats) -> Floats:
    """Return one minus each item's squared multiple correlation."""
    return 1 / get_diagonal(np.linalg.inv(correlations))


def _fit_principal_axes(correlations: Floats, k: int, stopping: PafStoppingRule) -> ExtractionResult:
    """Return the loadings from iterated principal axis factoring, stopped by the rule `stopping`."""
    reduced, loadings = correlations.copy(), np.empty((*correlations.shape[:-1], k))
    get_diagonal(reduced)[:] = 1 - _compute_initial_uniquenesses(correlations)
    is_active = np.ones(len(correlations), bool)
    for _ in range(stopping.max_iterations):
        report_progress()
        loadings[is_active] = compute_principal_loadings(reduced[is_active], k)
        communalities = (loadings**2).sum(axis=-1).clip(max=1 - MIN_UNIQUENESS)
        is_active &= stopping.measure_change(communalities - get_diagonal(reduced)) >= stopping.tolerance
        get_diagonal(reduced)[:] = communalities
        if not is_active.any():
            break
    return ExtractionResult(loadings, ~is_active)


def _minimise_discrepancy(
    correlations: Floats, k: int, discrepancy: _EigenvalueDiscrepancy, start: Floats
) -> ExtractionResult:
    """Return the loadings that minimise `discrepancy`, by projected Newton steps with step halving."""
    lower_bound = float(discrepancy.to_parameters(np.array(MIN_UNIQUENESS)))
    x = discrepancy.to_parameters(start.clip(MIN_UNIQUENESS))
    best_costs, step = np.full(len(x), np.inf), np.zeros_like(x)
    loadings, active_indices = np.empty((*x.shape, k)), np.arange(len(x))
    for _ in range(MAX_ITERATIONS):
        report_progress()
        trial = (x[active_indices] + step[active_indices]).clip(lower_bound)
        eigenvalues, eigenvectors = compute_descending_eigen(
            discrepancy.make_reduced_matrix(correlations[active_indices], trial)
        )
        is_discarded = (np.arange(eigenvalues.shape[-1]) >= k) | (
            eigenvalues <= discrepancy.perfect_fit_eigenvalue
        )
        cost = (discrepancy.compute_cost(eigenvalues) * is_discarded).sum(axis=-1)
        is_accepted = cost <= best_costs[active_indices] + 1e-13
        step[active_indices[~is_accepted]] /= 2
        accepted_indices, is_discarded = active_indices[is_accepted], is_discarded[is_accepted]
        trial = trial[is_accepted]
        eigenvalues = eigenvalues[is_accepted]
        eigenvectors = eigenvectors[is_accepted]
        x[accepted_indices], best_costs[accepted_indices] = trial, cost[is_accepted]
        column_norms = np.sqrt((eigenvalues[:, None, :k] - discrepancy.perfect_fit_eigenvalue).clip(0))
        loadings[accepted_indices] = (
            discrepancy.compute_row_scales(trial)[..., None] * eigenvectors[..., :k] * column_norms
        )
        gradient = -np.einsum(
            "bim,bm->bi", eigenvectors**2, (eigenvalues - discrepancy.perfect_fit_eigenvalue) * is_discarded
        )
        is_free = (trial > lower_bound) | (gradient < 0)
        gradient *= is_free
        step[accepted_indices] = 0
        if (is_unconverged := abs(gradient).max(axis=-1, initial=0) > GRADIENT_TOLERANCE).any():
            hessian = _compute_hessian(
                eigenvalues[is_unconverged],
                eigenvectors[is_unconverged],
                is_discarded[is_unconverged],
                k,
                discrepancy,
            )
            step[accepted_indices[is_unconverged]] = _compute_newton_step(
                hessian, gradient[is_unconverged], is_free[is_unconverged], discrepancy.max_step
            )
        active_indices = active_indices[abs(step[active_indices]).max(axis=-1) > 1e-12]
        if not len(active_indices):
            break
    return ExtractionResult(loadings, ~np.isin(np.arange(len(x)), active_indices))


def _compute_hessian(
    eigenvalues: Floats,
    eigenvectors: Floats,
    is_discarded: Bools,
    k: int,
    discrepancy: _EigenvalueDiscrepancy,
) -> Floats:
    """Return the (B, p, p) Hessian of `discrepancy` in x, by eigenvalue perturbation (Clarke, 1970).

    Each discarded eigenvector is coupled to each retained one. The couplings vary so smoothly that a rank-3
    approximation replaces all k products.
    """
    eigenvectors = np.ascontiguousarray(eigenvectors)
    retained_vectors = np.ascontiguousarray(eigenvectors[..., :k])

    def sum_outer_products(basis: Floats, weights: Floats) -> Floats:
        return (basis * weights[:, None, :]) @ basis.mT

    hessian = sum_outer_products(eigenvectors, discrepancy.compute_curvature(eigenvalues) * is_discarded)
    hessian *= np.eye(eigenvalues.shape[-1]) - sum_outer_products(retained_vectors, 1.0 - is_discarded[:, :k])
    row_eigenvalues, retained_eigenvalues = eigenvalues[:, :, None], eigenvalues[:, None, :k]
    couplings = discrepancy.compute_coupling(row_eigenvalues, retained_eigenvalues) / np.minimum(
        row_eigenvalues - retained_eigenvalues, -1e-6
    )
    couplings *= is_discarded[:, :, None] & ~is_discarded[:, None, :k]
    for direction in np.linalg.eigh(couplings.mT @ couplings)[1].transpose(2, 0, 1)[-3:]:
        discarded_term = sum_outer_products(eigenvectors, np.einsum("bmn,bn->bm", couplings, direction))
        hessian += discarded_term * sum_outer_products(retained_vectors, direction)
    return hessian


def _compute_newton_step(hessian: Floats, gradient: Floats, is_free: Bools, max_step: float) -> Floats:
    """Return the (B, p) Newton step in the free uniquenesses, limited to `max_step`.

    A Hessian that is not positive definite takes the absolute values of its eigenvalues, which gives a
    descent direction. `hessian` is overwritten.
    """
    hessian *= is_free[:, :, None] & is_free[:, None, :]
    get_diagonal(hessian)[:] += ~is_free + 1e-9
    try:
        np.linalg.cholesky(hessian)
        step = -np.linalg.solve(hessian, gradient[..., None])[..., 0]
    except np.linalg.LinAlgError:
        eigenvalues, eigenvectors = np.linalg.eigh(hessian)
        coordinates = np.einsum("bim,bi->bm", eigenvectors, gradient) / abs(eigenvalues).clip(1e-9)
        step = -np.einsum("bim,bm->bi", eigenvectors, coordinates)
    return step / (abs(step).max(axis=-1, keepdims=True) / max_step).clip(1)
