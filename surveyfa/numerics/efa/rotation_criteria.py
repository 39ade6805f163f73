"""Rotation criteria. Each returns its (B,) values, to be minimised, and gradients for (B, p, k) patterns.

To add a rotation, add an entry to `make_rotations`: the setting and the reports take the names from there.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.efa.conventions import Conventions

type RotationCriterion = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Rotation:
    """A rotation method: its criterion and the options for minimising it."""

    criterion: RotationCriterion
    is_oblique: bool = False
    is_normalised: bool = True
    """Whether rows are scaled to unit length first (Kaiser normalisation; Kaiser, 1958)."""
    start_count: int = 12
    compute_final_transformation: Callable[[Floats], Floats] | None = None
    """Returns a further, oblique (B, k, k) transformation of the rotated pattern, as in promax."""


def make_rotations(item_count: int, factor_count: int, conventions: Conventions) -> dict[str, Rotation]:
    """Return every rotation method by name, parameterised for a pattern of this shape."""
    varimax = partial(evaluate_crawford_ferguson, kappa=1 / item_count)
    quartimin = partial(evaluate_crawford_ferguson, kappa=0)
    is_normalised = conventions.quartimax_and_equamax_normalised
    return {
        "varimax": Rotation(varimax),
        "quartimax": Rotation(quartimin, is_normalised=is_normalised),
        "equamax": Rotation(
            partial(evaluate_crawford_ferguson, kappa=factor_count / (2 * item_count)),
            is_normalised=is_normalised,
        ),
        "promax": Rotation(
            varimax,
            compute_final_transformation=partial(compute_promax_transformation, conventions=conventions),
        ),
        "oblimin": Rotation(
            quartimin, is_oblique=True, is_normalised=conventions.oblimin_normalised, start_count=8
        ),
        "geomin": Rotation(
            partial(evaluate_geomin, epsilon=conventions.geomin_epsilon),
            is_oblique=True,
            is_normalised=False,
            start_count=60,
        ),
    }


def list_rotation_names() -> list[str]:
    return list(make_rotations(1, 1, Conventions()))


def evaluate_crawford_ferguson(pattern: Floats, kappa: float) -> tuple[Floats, Floats]:
    """Return the value and gradient of Crawford and Ferguson's (1970) criterion for each pattern.

    `kappa` = 0 gives quartimax or, when oblique, direct oblimin. `kappa` = 1/p gives varimax. `pattern` and
    the gradient are (B, p, k), and the value is (B,).
    """
    squares = pattern * pattern
    other_squares = squares @ _make_row_complexity_matrix(pattern.shape[-1], kappa)
    if kappa:
        other_squares += kappa * (squares.sum(axis=-2, keepdims=True) - squares)
    return np.einsum("...ij,...ij->...", squares, other_squares) / 4, pattern * other_squares


@lru_cache(maxsize=8)
def _make_row_complexity_matrix(factor_count: int, kappa: float) -> Floats:
    """Return the (k, k) matrix that sums a row's other columns, weighted by 1 - `kappa`."""
    return (1 - kappa) * (1 - np.eye(factor_count))


def evaluate_geomin(pattern: Floats, epsilon: float) -> tuple[Floats, Floats]:
    """Return the value and gradient of Yates's (1987) geomin, with Browne's (2001) `epsilon`.

    `pattern` and the gradient are (B, p, k), and the value is (B,).
    """
    squares, k = pattern * pattern + epsilon, pattern.shape[-1]
    geometric_means = np.exp(np.log(squares) @ np.full((k, 1), 1 / k))
    return geometric_means.sum(axis=(-2, -1)), pattern / squares * (2 / k * geometric_means)


def compute_promax_transformation(varimax_loadings: Floats, conventions: Conventions) -> Floats:
    """Return Hendrickson and White's (1964) (B, k, k) promax transformation, with power 4.

    `varimax_loadings` is (B, p, k).
    """
    normalised = varimax_loadings / compute_row_norms(varimax_loadings)
    predictor = normalised if conventions.promax_normalises_predictor else varimax_loadings
    target = normalised if conventions.promax_normalises_target else varimax_loadings
    coefficients = np.linalg.solve(predictor.mT @ predictor, predictor.mT @ (target * abs(target) ** 3))
    return coefficients * np.linalg.norm(np.linalg.inv(coefficients), axis=-1)[..., None, :]


def compute_row_norms(loadings: Floats) -> Floats:
    """Return the (..., p, 1) Euclidean norms of the rows of `loadings`, floored at 1e-8."""
    return np.linalg.norm(loadings, axis=-1, keepdims=True).clip(1e-8)
