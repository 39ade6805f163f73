"""Newton's method, with Fisher scoring when the Hessian is not positive definite."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy

from surveyfa.numerics.arrays import Floats, get_diagonal
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation

MAX_ITERATIONS = 100
"""Proper solutions took under 20 on small real samples, and under 50 with 40% missing values."""
MAX_STEP_HALVINGS = 30
STEP_TOLERANCE = 1e-6
"""In standard deviations. The gradient is not tested, because it also vanishes as parameters diverge."""
DIVERGENCE_THRESHOLD = 50.0
"""A larger parameter means that the fit has diverged, since the items have unit variance."""
MAX_STEP_SIZE = 1.0
"""A step is also limited to four times the previous one, which avoids most step halvings."""
HESSIAN_REUSE_DISTANCE = 0.02
"""A positive definite Hessian is reused within this distance: factoring it dominates a step's cost."""
MAX_SECANT_PAIRS = 8
ROUNDING_TOLERANCE = 1e-12

type SecantHistory = list[tuple[Floats, Floats]]
"""The parameters and gradient of each recent iteration."""


def minimise_discrepancy(evaluation: ObjectiveEvaluation) -> tuple[ObjectiveEvaluation, bool]:
    """Iterate from `evaluation`. Return the last evaluation, and whether it is a local minimum.

    This is a line-search Newton method with a modified Hessian (Nocedal and Wright, 2006, chapter 3).
    """
    secant_history: SecantHistory = []
    max_step = MAX_STEP_SIZE
    distance_since_factoring = 0.0
    cholesky_factor, is_positive_definite = _decompose_hessian(evaluation)
    for _ in range(MAX_ITERATIONS):
        secant_history = (
            [*secant_history[-MAX_SECANT_PAIRS:], (evaluation.parameters, evaluation.gradient)]
            if is_positive_definite and (distance_since_factoring or not evaluation.is_complete)
            else []
        )
        step = -_solve_newton_system(cholesky_factor, evaluation.gradient, secant_history)
        if abs(step).max() < STEP_TOLERANCE:
            return evaluation, is_positive_definite
        next_evaluation = _run_line_search(evaluation, step * min(1, max_step / abs(step).max()))
        if next_evaluation is None or abs(next_evaluation.parameters).max() > DIVERGENCE_THRESHOLD:
            break
        step_size = abs(next_evaluation.parameters - evaluation.parameters).max()
        evaluation = next_evaluation
        max_step = min(MAX_STEP_SIZE, 4 * step_size)
        distance_since_factoring = distance_since_factoring + step_size
        if not is_positive_definite or distance_since_factoring > HESSIAN_REUSE_DISTANCE:
            distance_since_factoring = 0.0
            cholesky_factor, is_positive_definite = _decompose_hessian(evaluation)
    return evaluation, False


def _decompose_hessian(evaluation: ObjectiveEvaluation) -> tuple[Floats, bool]:
    """Return the Cholesky factor of the Hessian and True, or of a substitute and False.

    The substitute is the first positive definite one of `_iter_hessian_candidates`, or the identity.
    """
    for candidate_index, matrix in enumerate(_iter_hessian_candidates(evaluation)):
        cholesky_factor, lapack_status = scipy.linalg.lapack.dpotrf(matrix.T, lower=1, clean=0)
        if not lapack_status:
            return cholesky_factor, candidate_index == 0
    return np.eye(evaluation.table.parameter_count), False


def _iter_hessian_candidates(evaluation: ObjectiveEvaluation) -> Iterator[Floats]:
    """Yield the Hessian, its mean with the ridged Fisher information, and that information alone."""
    yield evaluation.approximate_hessian
    information = evaluation.approximate_information
    ridged_information = information + np.diag(1e-8 * get_diagonal(information) + 1e-12)
    yield (evaluation.approximate_hessian + ridged_information) / 2
    yield ridged_information


def _solve_newton_system(cholesky_factor: Floats, gradient: Floats, secant_history: SecantHistory) -> Floats:
    """Return inv(H) @ `gradient`, the negated Newton step.

    Where H is approximate, `secant_history` corrects it by the L-BFGS recursion (Nocedal, 1980).
    """
    secants = [
        (current[0] - previous[0], current[1] - previous[1]) for previous, current in pairwise(secant_history)
    ]
    secants = [(s, y) for s, y in secants if s @ y > 0]
    alphas = []
    for s, y in reversed(secants):
        alphas.append(s @ gradient / (s @ y))
        gradient = gradient - alphas[-1] * y
    step: Floats = scipy.linalg.lapack.dpotrs(cholesky_factor, gradient, lower=1)[0]
    for (s, y), alpha in zip(secants, reversed(alphas), strict=True):
        step = step + (alpha - y @ step / (s @ y)) * s
    return step


def _run_line_search(evaluation: ObjectiveEvaluation, step: Floats) -> ObjectiveEvaluation | None:
    """Halve `step` until the Armijo (1966) condition holds. Return that evaluation, or None."""
    for _ in range(MAX_STEP_HALVINGS):
        try:
            trial = evaluation.apply_step(step)
            if trial.value <= evaluation.value + 0.1 * (evaluation.gradient @ step) + ROUNDING_TOLERANCE:
                return trial
        except np.linalg.LinAlgError:
            pass
        step = step / 2
    return None
