"""Factor rotation by gradient projection (Jennrich, 2001, 2002), vectorised over starts or resamples.

With unrotated loadings A and rotation matrix T, the pattern is A (T')^-1 and Phi is T'T.
"""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats
from surveyfa.numerics.efa.rotation_criteria import Rotation, compute_row_norms
from surveyfa.numerics.progress import report_progress

MAX_ITERATIONS = 3000
TOLERANCE = 1e-7
SCREENING_TOLERANCE = 1e-3
LINE_SEARCH_MEMORY = 8
"""The non-monotone line search compares a step with the highest of this many recent criterion values."""


class RotationResults(NamedTuple):
    """The result of gradient projection from each of B starts."""

    rotation_matrices: Floats
    """(B, k, k): T, before any final transformation such as promax."""
    criterion_values: Floats
    converged: Bools

    @property
    def best_rotation_matrix(self) -> Floats:
        """The T with the lowest criterion value."""
        return self.rotation_matrices[int(self.criterion_values.argmin())]


class BestRotation(NamedTuple):
    """The converged rotation from the best start."""

    rotation_matrix: Floats
    converged: bool
    agreeing_start_count: int
    """The number of starts that reached the lowest criterion value."""


def screen_starts(unrotated: Floats, rotation: Rotation, seed: int) -> RotationResults:
    """Rotate (p, k) `unrotated` from the identity and from random starts, to `SCREENING_TOLERANCE`."""
    k = unrotated.shape[-1]
    starts = _make_orthonormal(np.random.default_rng(seed).standard_normal((rotation.start_count, k, k)))
    starts[0] = np.eye(k)
    return rotate_loadings(unrotated[None], rotation, starts, SCREENING_TOLERANCE)


def find_best_rotation(unrotated: Floats, rotation: Rotation, screened: RotationResults) -> BestRotation:
    """Return the best of the `screened` starts, iterated to full convergence.

    `unrotated` is (p, k), and the rotation matrix is (k, k).
    """
    best = rotate_loadings(unrotated[None], rotation, screened.best_rotation_matrix[None])
    excess = screened.criterion_values - screened.criterion_values.min()
    agreeing_count = int((excess < 1e-4 * (1 + best.criterion_values[0])).sum())
    return BestRotation(best.rotation_matrices[0], bool(best.converged[0]), agreeing_count)


def compute_transformation(unrotated: Floats, rotation_matrix: Floats, rotation: Rotation) -> Floats:
    """Return M such that the pattern is A M and Phi is (M'M)^-1, including any promax step.

    `unrotated` is (..., p, k). `rotation_matrix` and the result are (..., k, k).
    """
    transformation: Floats = np.linalg.inv(rotation_matrix).mT
    if rotation.compute_final_transformation is None:
        return transformation
    return transformation @ rotation.compute_final_transformation(unrotated @ transformation)


class _DescentState(NamedTuple):
    """The gradient projection state. Every array has a row for each start that has not converged."""

    rotation_matrix: Floats
    criterion_value: Floats
    gradient: Floats
    squared_gradient_norm: Floats
    step_size: Floats
    recent_values: Floats
    """The last `LINE_SEARCH_MEMORY` criterion values."""


def rotate_loadings(
    unrotated: Floats, rotation: Rotation, starts: Floats, tolerance: float = TOLERANCE
) -> RotationResults:
    """Minimise the criterion of `rotation` by gradient projection from each (B, k, k) start.

    `unrotated` is (1, p, k), or (B, p, k) with a matrix for each start. See Jennrich (2001, 2002). The step
    sizes are Barzilai and Borwein's (1988).
    """
    a = unrotated / compute_row_norms(unrotated) if rotation.is_normalised else unrotated
    result = RotationResults(starts.copy(), np.empty(len(starts)), np.zeros(len(starts), bool))
    active_indices, state = np.arange(len(starts)), _initialize_descent(a, starts, rotation)
    # The tolerance is relative: small loadings give a small criterion, and small gradients everywhere.
    squared_tolerance = (
        np.broadcast_to(tolerance * np.minimum(_compute_inner_products(a * a, a * a), 1), len(starts)) ** 2
    )
    for iteration in range(MAX_ITERATIONS + 1):
        report_progress()
        is_converged = (state.squared_gradient_norm < squared_tolerance) | (state.step_size < 1e-12)
        if np.count_nonzero(is_converged) or iteration == MAX_ITERATIONS:
            result.rotation_matrices[active_indices] = state.rotation_matrix
            result.criterion_values[active_indices] = state.criterion_value
            result.converged[active_indices] = is_converged
            if is_converged.all():
                break
            state = _DescentState(*(array[~is_converged] for array in state))
            active_indices = active_indices[~is_converged]
            squared_tolerance = squared_tolerance[~is_converged]
            a = a[~is_converged] if len(a) > 1 else a
        state = _update_descent(a, state, rotation, iteration)
    return result


def _initialize_descent(a: Floats, t: Floats, rotation: Rotation) -> _DescentState:
    value, gradient = _evaluate_criterion(a, t, rotation)
    squared_gradient_norm = _compute_inner_products(gradient, gradient)
    step_size = 0.1 / np.sqrt(squared_gradient_norm).clip(1e-3)
    return _DescentState(
        t, value, gradient, squared_gradient_norm, step_size, np.tile(value[:, None], LINE_SEARCH_MEMORY)
    )


def _update_descent(a: Floats, state: _DescentState, rotation: Rotation, iteration: int) -> _DescentState:
    """Return the state after one projected gradient step.

    A start whose criterion does not decrease sufficiently keeps its T, and its step size is divided by 4.
    """
    project = _normalise_columns if rotation.is_oblique else _make_orthonormal
    t = project(state.rotation_matrix - state.step_size[:, None, None] * state.gradient)
    value, gradient = _evaluate_criterion(a, t, rotation)
    step_size = _compute_step_size(
        t - state.rotation_matrix, gradient - state.gradient, state.step_size, is_long_step=iteration % 2 == 0
    )
    reference_value = np.maximum.reduce(state.recent_values, 1) * (1 + 1e-14)
    is_accepted = value <= reference_value - 1e-4 * state.step_size * state.squared_gradient_norm
    if np.count_nonzero(is_rejected := ~is_accepted):
        t[is_rejected] = state.rotation_matrix[is_rejected]
        value[is_rejected] = state.criterion_value[is_rejected]
        gradient[is_rejected] = state.gradient[is_rejected]
        step_size[is_rejected] = state.step_size[is_rejected] / 4
    squared_gradient_norm = _compute_inner_products(gradient, gradient)
    state.recent_values[:, iteration % LINE_SEARCH_MEMORY] = value
    return _DescentState(
        t,
        value,
        gradient,
        squared_gradient_norm,
        np.minimum(step_size, 0.5 / np.sqrt(squared_gradient_norm + 1e-300)),
        state.recent_values,
    )


def solve_procrustes(loadings: Floats, target: Floats) -> Floats:
    """Return the orthogonal Q that brings `loadings` @ Q closest to `target` (Schönemann, 1966).

    `loadings` and `target` are (..., p, k), and Q is (..., k, k).
    """
    left, _, right = np.linalg.svd(loadings.mT @ target)
    return left @ right


def _evaluate_criterion(a: Floats, t: Floats, rotation: Rotation) -> tuple[Floats, Floats]:
    """Return the criterion at `t`, and its gradient projected on the constraints' tangent space."""
    transformation_matrix = np.linalg.inv(t).mT if rotation.is_oblique else t
    pattern = a @ transformation_matrix
    value, pattern_gradient = rotation.criterion(pattern)
    moment = pattern_gradient.mT @ pattern
    if not rotation.is_oblique:
        return value, t @ (moment.mT - moment) / 2
    return value, t * moment.diagonal(0, 1, 2)[:, None, :] - transformation_matrix @ moment


def _compute_step_size(
    matrix_change: Floats, gradient_change: Floats, step_size: Floats, is_long_step: bool
) -> Floats:
    """Return the long or short Barzilai-Borwein step, or 2 `step_size` without positive curvature."""
    curvature = _compute_inner_products(matrix_change, gradient_change)
    numerator, denominator = (
        (_compute_inner_products(matrix_change, matrix_change), curvature)
        if is_long_step
        else (curvature, _compute_inner_products(gradient_change, gradient_change))
    )
    return np.divide(numerator, denominator, out=2 * step_size, where=curvature > 1e-200)


def _compute_inner_products(left: Floats, right: Floats) -> Floats:
    """Return the (B,) Frobenius inner products of two stacks of matrices."""
    return np.vecdot(left.reshape(len(left), -1), right.reshape(len(right), -1))


def _normalise_columns(matrices: Floats) -> Floats:
    return matrices / np.sqrt(np.ones((1, matrices.shape[1])) @ (matrices * matrices))


def _make_orthonormal(matrices: Floats) -> Floats:
    """Return the Gram-Schmidt orthonormalisation of the columns, through the Cholesky factor."""
    return matrices @ np.linalg.inv(np.linalg.cholesky(matrices.mT @ matrices)).mT
