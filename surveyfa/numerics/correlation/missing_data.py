"""Multivariate normal data with missing values: conditional expectations and the EM algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints, compute_outer, get_diagonal
from surveyfa.numerics.correlation.moments import BLOCK_CELLS
from surveyfa.numerics.correlation.smoothing import are_eigenvalues_above
from surveyfa.numerics.progress import iter_with_progress
from surveyfa.numerics.threads import make_slices, map_parallel

MAX_ITERATIONS = 300
TOLERANCE = 1e-5
"""Convergence criterion on an iteration's largest change, in standard deviations."""
SINGULAR_EIGENVALUE = 1e-5
MAX_BLOCKWISE_PRECISION = 100
"""A larger diagonal precision marks a nearly collinear item, for which blockwise inversion is inaccurate."""
BLOCK_PAIRS = 2**20


@dataclass(frozen=True, eq=False)
class MissingPatterns:
    """Rows with the same number m of missing values, so that their conditional distributions stack."""

    rows: Ints
    missing_items: Ints
    """(patterns, m): the indices of the missing items in each distinct pattern."""
    pattern_index: Ints
    """Each row's index into `missing_items`. If no two rows share a pattern, it is 0, 1, 2..."""

    def compute_conditional_covariances(self, precision: Floats) -> Floats:
        """Return the (patterns, m, m) covariances of the missing values given the observed ones."""
        invert = (
            _invert_blockwise if get_diagonal(precision).max() < MAX_BLOCKWISE_PRECISION else np.linalg.inv
        )
        return invert(precision.take(self._compute_flat_indices(len(precision))))

    def add_weighted_covariances(self, covariances: Floats, weights: Floats, total: Floats) -> None:
        """Add each pattern's `covariances`, times its rows' `weights`, to (p, p) `total` in place."""
        weighted = covariances * np.bincount(self.pattern_index, weights[self.rows])[:, None, None]
        sums = np.bincount(self._compute_flat_indices(len(total)).ravel(), weighted.ravel(), total.size)
        total += sums.reshape(total.shape)

    def fill_expectations(self, values: Floats, projected: Floats, covariances: Floats) -> None:
        """Overwrite the missing cells of centred `values`, which hold 0, with conditional expectations.

        `projected` is `values` @ precision, and `covariances` are the conditional ones.
        """
        cells = self.rows[:, None], self.missing_items[self.pattern_index]
        row_covariances = (
            covariances if len(self.missing_items) == len(self.rows) else covariances[self.pattern_index]
        )
        values[cells] = -np.einsum("rij,rj->ri", row_covariances, projected[cells])

    def _compute_flat_indices(self, p: int) -> Ints:
        """Return the indices of each pattern's pairs of missing items in a flattened (p, p) matrix.

        Flat indexing is five times as fast as two-dimensional indexing in NumPy.
        """
        return p * self.missing_items[:, :, None] + self.missing_items[:, None, :]


def _invert_blockwise(matrices: Floats) -> Floats:
    """Return the inverses of symmetric (B, m, m) `matrices`, by recursive Schur complements.

    Products of small matrices are faster than LAPACK's LU decomposition.
    """
    half = matrices.shape[-1] // 2
    if half < 8:
        return np.linalg.inv(matrices)
    a, b, inverse = slice(half), slice(half, None), np.empty_like(matrices)
    leading_inverse = _invert_blockwise(matrices[:, a, a])
    slopes = leading_inverse @ matrices[:, a, b]
    inverse[:, b, b] = _invert_blockwise(matrices[:, b, b] - matrices[:, b, a] @ slopes)
    inverse[:, a, b] = -slopes @ inverse[:, b, b]
    inverse[:, b, a] = inverse[:, a, b].mT
    inverse[:, a, a] = leading_inverse - slopes @ inverse[:, b, a]
    return inverse


def iter_missing_patterns(is_missing: Bools) -> Iterator[MissingPatterns]:
    """Yield the partly missing rows of (n, p) `is_missing`, by missing count, in bounded blocks."""
    p = is_missing.shape[1]
    missing_counts = is_missing.sum(axis=1)
    for missing_count in np.flatnonzero(np.bincount(missing_counts)[1:p]) + 1:
        rows = np.flatnonzero(missing_counts == missing_count)
        packed = np.ascontiguousarray(np.packbits(is_missing[rows], axis=1))
        keys = packed.view(f"V{packed.shape[1]}")[:, 0]
        for block in make_slices(len(rows), 2 * BLOCK_CELLS // int(missing_count * p)):
            _, first_rows, pattern_index = np.unique(keys[block], return_index=True, return_inverse=True)
            if len(first_rows) == len(pattern_index):
                first_rows = pattern_index = np.arange(len(first_rows))
            yield MissingPatterns(
                rows[block],
                np.nonzero(is_missing[rows[block][first_rows]])[1].reshape(-1, missing_count),
                pattern_index,
            )


def compute_precision_matrix(covariances: Floats) -> Floats:
    """Return the inverse of (p, p) `covariances`, with a 1e-10 ridge in case it is singular."""
    return np.linalg.inv(covariances + 1e-10 * np.eye(len(covariances)))


def fill_missing_values(deviations: Floats, weights: Floats, covariances: Floats) -> tuple[Floats, Floats]:
    """Return one E-step for zero-mean (n, p) `deviations`, of which each row has an observed value.

    The results are the rows with their conditional expectations in place of NaN, and the (p, p) sum of the
    rows' conditional covariances, each times its weight. `weights` is (n,) and `covariances` (p, p). See
    Dempster, Laird and Rubin (1977).
    """
    is_missing, conditional = np.isnan(deviations), np.zeros(covariances.shape)
    if not is_missing.any():
        return deviations, conditional
    filled, precision = np.where(is_missing, 0, deviations), compute_precision_matrix(covariances)
    projected = filled @ precision
    for patterns in iter_missing_patterns(is_missing):
        pattern_covariances = patterns.compute_conditional_covariances(precision)
        patterns.fill_expectations(filled, projected, pattern_covariances)
        patterns.add_weighted_covariances(pattern_covariances, weights, conditional)
    return filled, conditional


def estimate_em_moments(
    values: Floats, weights: Floats, means: Floats, covariances: Floats, tolerance: float = TOLERANCE
) -> tuple[Floats, Floats, bool]:
    """Return the ML means (p,) and covariances (p, p) of incomplete `values`, and a convergence flag.

    `means` and `covariances` are start values. This is Dempster, Laird and Rubin's (1977) EM algorithm,
    accelerated by Varadhan and Roland's (2008) SQUAREM extrapolation. `values` is (n, p) and `weights` (n,).
    """
    sds = np.sqrt(get_diagonal(covariances))
    data = _EmData(values, weights, means, sds)
    estimate = np.vstack([np.zeros_like(means), covariances / compute_outer(sds)])
    converged, max_step_length = False, 1.0
    for _ in iter_with_progress(range(MAX_ITERATIONS), None, "EM"):
        first_update = data.update_estimate(estimate)
        if converged := bool(abs(first_update - estimate).max() < tolerance):
            break
        # With too few responses the likelihood is unbounded, and the covariances become singular.
        if not are_eigenvalues_above(first_update[1:], SINGULAR_EIGENVALUE):
            break
        second_update = data.update_estimate(first_update)
        step, second_difference = first_update - estimate, second_update - 2 * first_update + estimate
        step_length = min(
            max(np.linalg.norm(step) / (np.linalg.norm(second_difference) + 1e-300), 1), max_step_length
        )
        extrapolated = estimate + 2 * step_length * step + step_length**2 * second_difference
        is_admissible = np.linalg.eigvalsh(extrapolated[1:])[0] > max(
            0.5 * np.linalg.eigvalsh(second_update[1:])[0], SINGULAR_EIGENVALUE
        )
        estimate = extrapolated if is_admissible else second_update
        max_step_length = max(max_step_length, 2 * step_length) if is_admissible else 1.0
    return means + sds * first_update[0], first_update[1:] * compute_outer(sds), converged


class _EmData:
    """Standardised responses in blocks for EM. An estimate is (p + 1, p): means above covariances."""

    def __init__(self, values: Floats, weights: Floats, origin: Floats, sds: Floats) -> None:
        self.values, self.origin, self.sds = values, origin, sds
        is_missing = np.isnan(values)
        self.weights = weights * ~is_missing.all(axis=1)
        self.weights /= self.weights.sum()
        is_analysed, has_missing = self.weights > 0, is_missing.any(axis=1)
        block_size = max(BLOCK_CELLS // values.shape[1], 1024)
        complete_rows = np.flatnonzero(is_analysed & ~has_missing)
        incomplete_rows = np.flatnonzero(is_analysed & has_missing)
        missing_counts = is_missing.sum(axis=1)
        incomplete_rows = incomplete_rows[np.argsort(missing_counts[incomplete_rows], kind="stable")]
        # A row's cost is quadratic in its missing count. Blocks of equal cost balance the threads.
        block_indices = np.cumsum(
            np.maximum(missing_counts[incomplete_rows] ** 2 / BLOCK_PAIRS, 1 / block_size)
        ).astype(int)
        row_blocks = np.split(incomplete_rows, np.flatnonzero(np.diff(block_indices)) + 1)
        self.blocks = [(rows, list(iter_missing_patterns(is_missing[rows]))) for rows in row_blocks]
        self.complete_row_sums = sum(
            self._sum_moments(complete_rows[block], self._standardise_rows(complete_rows[block]))
            for block in make_slices(len(complete_rows), block_size)
        )

    def update_estimate(self, estimate: Floats) -> Floats:
        """Return `estimate` after one E-step and one M-step."""
        means, precision = estimate[0], compute_precision_matrix(estimate[1:])

        def compute_expected_sums(block: tuple[Ints, list[MissingPatterns]]) -> Floats:
            rows, block_patterns = block
            x = np.nan_to_num(self._standardise_rows(rows) - means, copy=False)
            projected, weights, conditional_sum = x @ precision, self.weights[rows], np.zeros_like(precision)
            for patterns in block_patterns:
                covariances = patterns.compute_conditional_covariances(precision)
                patterns.fill_expectations(x, projected, covariances)
                patterns.add_weighted_covariances(covariances, weights, conditional_sum)
            sums = self._sum_moments(rows, x + means)
            sums[1:] += conditional_sum
            return sums

        updated = (
            np.zeros_like(estimate)
            + self.complete_row_sums
            + sum(map_parallel(compute_expected_sums, self.blocks))
        )
        updated[1:] = (updated[1:] + updated[1:].T) / 2 - compute_outer(updated[0])
        return updated

    def _standardise_rows(self, rows: Ints) -> Floats:
        return (self.values[rows] - self.origin) / self.sds

    def _sum_moments(self, rows: Ints, x: Floats) -> Floats:
        """Return the (p + 1, p) weighted sums of `x`, stacked on its weighted cross-products."""
        scaled = x * np.sqrt(self.weights[rows])[:, None]
        return np.vstack([self.weights[rows] @ x, scaled.T @ scaled])
