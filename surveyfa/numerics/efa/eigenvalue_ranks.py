"""A percentile of each ordered eigenvalue over many tridiagonal matrices, without eigendecomposition.

A Sturm sequence counts the eigenvalues below a value. Bisection on that count converges to the percentile,
and each iteration evaluates only the matrices whose eigenvalue is still inside the bracket.
"""

import numpy as np
lazy from scipy.linalg import eigvalsh_tridiagonal

from surveyfa.numerics.arrays import Floats, Ints, SingleFloats
from surveyfa.numerics.efa.tridiagonal import MIN_LAPACK_ORDER
from surveyfa.numerics.threads import make_slices, map_parallel

TOLERANCE = 2e-4
"""The bracket width at which bisection stops. A percentile of 1,000 draws has several times that error."""
PILOT_MATRIX_COUNT = 12
"""The number of matrices that are decomposed exactly, to give start values."""
PAIRS_PER_BLOCK, PIVOTS_PER_BLOCK = 2**16, 2**16


def compute_eigenvalue_percentiles(tridiagonals: SingleFloats, percentile: float) -> Floats:
    """Return the (p,) nearest-rank `percentile` of each ordered eigenvalue, in ascending order.

    `tridiagonals` is (2, p, matrices): the diagonals, and the squared subdiagonal entry before each diagonal
    one. The bisection follows Barth, Martin and Wilkinson (1967).
    """
    tridiagonals, (_, p, matrix_count) = np.ascontiguousarray(tridiagonals), tridiagonals.shape
    pilot_eigenvalues = _compute_exact_eigenvalues(tridiagonals[..., :PILOT_MATRIX_COUNT])
    steps = pilot_eigenvalues.std(axis=0) + TOLERANCE
    starts = pilot_eigenvalues.mean(axis=0) + steps
    max_exceedances = matrix_count - 1 - round((matrix_count - 1) * percentile / 100)

    def bisect_block(block: slice) -> Floats:
        return _find_percentiles(
            tridiagonals, np.arange(p)[block], starts[block], steps[block], max_exceedances
        )

    return np.concatenate(
        list(map_parallel(bisect_block, make_slices(p, PAIRS_PER_BLOCK // matrix_count), is_serial=True))
    )


def _compute_exact_eigenvalues(tridiagonals: SingleFloats) -> Floats:
    """Return the (matrices, p) eigenvalues of `tridiagonals`, ascending."""
    diagonals = tridiagonals[0].T.astype(float)
    subdiagonals = np.sqrt(tridiagonals[1].T, dtype=float)
    p = tridiagonals.shape[1]
    if p < MIN_LAPACK_ORDER:  # avoids importing scipy.linalg
        return np.linalg.eigvalsh(
            diagonals[..., None] * np.eye(p) + subdiagonals[..., None] * np.eye(p, k=-1)
        )
    pairs = zip(diagonals, subdiagonals[:, 1:], strict=True)
    return np.array([eigvalsh_tridiagonal(*pair, lapack_driver="sterf") for pair in pairs])


def _find_percentiles(
    tridiagonals: SingleFloats, ranks: Ints, trial_values: Floats, steps: Floats, max_exceedances: int
) -> Floats:
    """Return for each eigenvalue rank the value that only `max_exceedances` matrices exceed.

    Bisection starts at `trial_values`, with `steps` that double until the result is bracketed.
    """
    low = np.full(len(ranks), -np.inf)
    high = np.full(len(ranks), np.inf)
    counts_above_bracket = np.zeros(len(ranks))
    pairs = np.indices((len(ranks), tridiagonals.shape[-1]))
    is_above = (
        _count_eigenvalues_below(tridiagonals, pairs[1, :1], trial_values[:, None]) <= ranks[:, None]
    ).ravel()
    rank_indices, matrix_indices = pairs.reshape(2, -1)
    while True:
        exceedances = counts_above_bracket + np.bincount(rank_indices, is_above, len(ranks))
        is_too_low = exceedances > max_exceedances
        low, high = np.where(is_too_low, trial_values, low), np.where(is_too_low, high, trial_values)
        if not (high - low >= TOLERANCE).any():
            return (low + high) / 2
        counts_above_bracket = np.where(is_too_low, counts_above_bracket, exceedances)
        is_in_bracket = is_above == is_too_low[rank_indices]
        rank_indices, matrix_indices = rank_indices[is_in_bracket], matrix_indices[is_in_bracket]
        trial_values = np.where(
            np.isinf(high), low + steps, np.where(np.isinf(low), high - steps, (low + high) / 2)
        )
        steps = 2 * steps
        is_above = (
            _count_eigenvalues_below(tridiagonals, matrix_indices, trial_values[rank_indices])
            <= ranks[rank_indices]
        )


def _count_eigenvalues_below(tridiagonals: SingleFloats, matrix_indices: Ints, thresholds: Floats) -> Ints:
    """Return the Sturm counts: the number of negative pivots of each matrix minus its threshold."""
    thresholds = thresholds.astype(tridiagonals.dtype)
    previous_pivot = np.ones(np.broadcast_shapes(thresholds.shape, matrix_indices.shape), tridiagonals.dtype)
    count = np.zeros(previous_pivot.shape, np.int16)
    with np.errstate(divide="ignore", over="ignore"):  # an infinite pivot has the right sign
        for rows in make_slices(tridiagonals.shape[1], PIVOTS_PER_BLOCK // max(previous_pivot.size, 1024)):
            diagonals, squares = (part[rows].take(matrix_indices, axis=-1) for part in tridiagonals)
            pivots = diagonals - thresholds
            for pivot, square in zip(pivots, squares, strict=True):
                previous_pivot = np.subtract(pivot, square / previous_pivot, out=pivot)
            count += np.add.reduce((pivots < 0).view(np.uint8), dtype=np.uint8)
    return count
