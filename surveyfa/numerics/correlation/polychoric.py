"""Two-step polychoric correlations (Olsson, 1979), vectorised over all pairs of items.

Internally, pairs run along the last axis: tables are (c, c, pairs), and the row and column thresholds h and k
are (c - 1, pairs).
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Bools, Floats
from surveyfa.numerics.correlation.categories import (
    INFINITE_THRESHOLD,
    compute_category_means,
    compute_thresholds,
)
from surveyfa.numerics.threads import make_slices, map_parallel

CELLS_PER_BLOCK = 2**15
MAX_CORRELATION = 0.9999
HIGH_CORRELATION = 0.6
"""Beyond this magnitude, cell probabilities are integrated from a correlation of ±1."""
UNDERFLOW_PROBABILITY = 1e-280


def _make_quadrature_rule(node_count: int) -> tuple[Floats, Floats]:
    """Return the Gauss-Legendre nodes and weights on (0, 1)."""
    nodes, weights = np.polynomial.legendre.leggauss(node_count)
    return (nodes + 1) / 2, weights / 2


_COARSE_QUADRATURE, _FINE_QUADRATURE = _make_quadrature_rule(6), _make_quadrature_rule(32)


def estimate_polychoric(tables: Floats) -> Floats:
    """Return the (B, p, p) polychoric correlations of (B, p, p, c, c) contingency tables.

    The weights in `tables` must have a mean of one per respondent. This is Olsson's (1979) two-step
    estimator.
    """
    matrix_count, p, _, c, _ = tables.shape
    margins = np.einsum("biicc->bic", tables)
    thresholds, means = compute_thresholds(margins), compute_category_means(margins)
    variances = (means**2 * margins).sum(axis=-1) / np.maximum(margins.sum(axis=-1), 1e-300)
    scores = means / np.maximum(variances, 1e-12)[..., None]
    is_binary = ((margins > 0).sum(axis=-1) == 2) & (margins[..., :2] > 0).all(axis=-1)
    matrix_indices, row_items, column_items = np.nonzero(np.triu(np.ones((matrix_count, p, p), bool), 1))

    def estimate_block(block: slice) -> Floats:
        b, i, j = matrix_indices[block], row_items[block], column_items[block]
        counts = np.ascontiguousarray(tables[b, i, j].transpose(1, 2, 0))
        _correct_empty_cell(counts, is_binary[b, i] & is_binary[b, j])
        counts /= np.maximum(counts.sum(axis=(0, 1)), 1e-300)
        # The first term of the tetrachoric series.
        start = np.einsum("abn,na,nb->n", counts, scores[b, i], scores[b, j]).clip(-0.9, 0.9)
        return _maximise_likelihood(counts, thresholds[b, i].T.copy(), thresholds[b, j].T.copy(), start)

    blocks = make_slices(len(row_items), CELLS_PER_BLOCK // c**2)
    estimates = np.concatenate(list(map_parallel(estimate_block, blocks, "Polychoric correlations")))
    correlations = np.ones((matrix_count, p, p))
    correlations[matrix_indices, row_items, column_items] = estimates
    correlations[matrix_indices, column_items, row_items] = estimates
    return correlations


def _correct_empty_cell(counts: Floats, is_binary: Bools) -> None:
    """Add up to 0.5 to the single empty cell of a 2 x 2 table, in place, preserving the margins.

    Without this continuity correction, the correlation would be ±1.
    """
    corner = counts[:2, :2]
    is_empty = corner == 0
    signs = np.array([[1.0, -1.0], [-1.0, 1.0]])[..., None]
    change = signs * (signs * is_empty).sum(axis=(0, 1)) * (is_binary & (is_empty.sum(axis=(0, 1)) == 1))
    corner += change * np.minimum(0.5, np.where(change < 0, corner / 2, np.inf).min(axis=(0, 1)))


def _maximise_likelihood(counts: Floats, h: Floats, k: Floats, rho: Floats) -> Floats:
    """Return each table's ML correlation from the start `rho`, by Newton's method with bisection."""
    estimates, pairs = rho.copy(), np.arange(len(rho))
    low = np.full_like(rho, -MAX_CORRELATION)
    high = np.full_like(rho, MAX_CORRELATION)
    previous_step = np.full_like(rho, 4)
    for _ in range(100):
        score, information = _compute_score_and_information(counts, h, k, rho)
        low, high = np.where(score > 0, rho, low), np.where(score < 0, rho, high)
        # Where the score underflows to 0, the likelihood still increases towards the nearer bound.
        low = np.where((score == 0) & (rho > HIGH_CORRELATION), rho, low)
        high = np.where((score == 0) & (rho < -HIGH_CORRELATION), rho, high)
        step = score / np.maximum(information, 1e-100)
        is_newton_step = (
            (information > 1e-100)
            & (low <= rho + step)
            & (rho + step <= high)
            & (abs(step) < 0.6 * previous_step)
        )
        step = np.where(is_newton_step, step, (low + high) / 2 - rho)
        estimates[pairs] = rho = rho + step
        previous_step = abs(step)
        # A Newton step leaves an error of about its own square.
        is_active = previous_step > np.where(is_newton_step, 2e-4 * (1 - rho**2), 1e-8)
        if not is_active.any():
            break
        counts, h, k, rho, low, high, previous_step = (
            array[..., is_active] for array in (counts, h, k, rho, low, high, previous_step)
        )
        pairs = pairs[is_active]
    return estimates


def _compute_score_and_information(
    counts: Floats, h: Floats, k: Floats, rho: Floats
) -> tuple[Floats, Floats]:
    """Return the log-likelihood's first derivative in `rho` and its negative second derivative."""
    squares, product = (h[:, None] ** 2 + k[None] ** 2) / 2, h[:, None] * k[None]
    is_observed = counts > 0
    cells = _integrate_cells(is_observed, h, k, squares, product, rho)
    residual_variance = 1 - rho**2
    exponent = (rho * product - squares) / residual_variance
    density = np.exp(exponent) / (2 * np.pi * np.sqrt(residual_variance))
    inverse = is_observed / np.maximum(cells, UNDERFLOW_PROBABILITY)
    first_derivatives = _sum_signed_corners(density) * inverse
    second_derivatives = (
        _sum_signed_corners(density * (rho + product + 2 * rho * exponent) / residual_variance) * inverse
        - first_derivatives**2
    )
    if (is_underflow := is_observed & (cells < UNDERFLOW_PROBABILITY)).any():
        # At distance d from the line of perfect correlation, log P ≈ -d² / (4 (1 - |rho|)).
        decay = _compute_line_distances(h, k, rho) ** 2 / (4 * (1 - abs(rho)) ** 2)
        first_derivatives = np.where(is_underflow, -np.sign(rho) * decay, first_derivatives)
        second_derivatives = np.where(is_underflow, -2 * decay / (1 - abs(rho)), second_derivatives)
    score = np.einsum("abn,abn->n", counts, first_derivatives)
    return score, -np.einsum("abn,abn->n", counts, second_derivatives)


def compute_cell_probabilities(is_observed: Bools, h: Floats, k: Floats, rho: Floats) -> Floats:
    """Return the (c, c, pairs) bivariate normal cell probabilities at the correlations `rho`.

    The cells in `is_observed` keep their relative precision, however small they are. The thresholds `h` and
    `k` are (c - 1, pairs), and `rho` is (pairs,). See Drezner and Wesolowsky (1990).
    """
    return _integrate_cells(
        is_observed, h, k, (h[:, None] ** 2 + k[None] ** 2) / 2, h[:, None] * k[None], rho
    )


def _integrate_cells(
    is_observed: Bools, h: Floats, k: Floats, squares: Floats, product: Floats, rho: Floats
) -> Floats:
    """Return the cell probabilities, given `squares` = (h² + k²) / 2 and `product` = hk."""
    cells = _integrate_from_zero(h, k, squares, product, rho)
    needs_precision = (abs(rho) > HIGH_CORRELATION) | (is_observed & (cells < 1e-6)).any(axis=(0, 1))
    if needs_precision.any():
        cells[..., needs_precision] = _integrate_from_unity(
            h[:, needs_precision], k[:, needs_precision], rho[needs_precision]
        )
    return cells


def _integrate_from_zero(h: Floats, k: Floats, squares: Floats, product: Floats, rho: Floats) -> Floats:
    """Return the cell probabilities by integration from rho = 0 (Drezner and Wesolowsky, 1990)."""
    angle = np.arcsin(rho)

    def evaluate_integrand(nodes: Floats) -> Floats:
        sine = np.sin(nodes * angle)
        exponent = sine * product
        exponent -= squares
        exponent *= 1 / (1 - sine**2)
        return np.exp(exponent, out=exponent)

    integral = _apply_quadrature(evaluate_integrand, _COARSE_QUADRATURE, product.size)
    rows, columns = (np.diff(special.ndtr(t), axis=0, prepend=0, append=1) for t in (h, k))
    return rows[:, None] * columns[None] + _sum_signed_corners(integral * (angle / (2 * np.pi)))


def _integrate_from_unity(h: Floats, k: Floats, rho: Floats) -> Floats:
    """Return the cell probabilities by integration from rho = ±1.

    At that limit, a cell off the line of perfect correlation has a probability of exactly zero, so small
    probabilities keep their relative precision. With a^2 = (1 - r) / (1 + r), the nodes are placed on the
    scale of log a, over the range where the integrand is not negligible.
    """
    sign = np.where(rho < 0, -1.0, 1.0)
    difference_term, sum_term = (h[:, None] - sign * k[None]) ** 2 / 8, (h[:, None] + sign * k[None]) ** 2 / 8
    upper_limit = np.sqrt((1 - abs(rho)) / (1 + abs(rho)))
    log_range = np.log1p(25 * upper_limit**2 / (difference_term + 1e-20)) / 2

    def evaluate_integrand(nodes: Floats) -> Floats:
        a = upper_limit * np.exp(-nodes * log_range)
        one_plus_square = 1 + a * a
        return a / one_plus_square * np.exp(-one_plus_square * (difference_term / (a * a) + sum_term))

    integral = _apply_quadrature(evaluate_integrand, _FINE_QUADRATURE, difference_term.size)
    starts, ends = _compute_line_intersections(h, k, rho)
    limiting_probabilities = (special.ndtr(ends) - special.ndtr(starts)).clip(0)
    return limiting_probabilities - sign * _sum_signed_corners(integral * log_range / np.pi)


def _apply_quadrature(
    integrand: Callable[[Floats], Floats], rule: tuple[Floats, Floats], cell_count: int
) -> Floats:
    """Return the Gauss-Legendre integral of `integrand` over (0, 1), in cache-sized blocks."""
    nodes, weights = rule
    blocks = make_slices(len(nodes), CELLS_PER_BLOCK // cell_count)
    sums = (
        np.einsum("q,qabn->abn", weights[block], integrand(nodes[block, None, None, None]))
        for block in blocks
    )
    return reduce(np.add, sums)


def _compute_line_intersections(h: Floats, k: Floats, rho: Floats) -> tuple[Floats, Floats]:
    """Return where the line of perfect correlation enters and leaves each cell.

    The entry exceeds the exit if the line misses the cell.
    """
    infinity = np.full_like(h[:1], INFINITE_THRESHOLD)
    rows, columns = (np.concatenate([-infinity, t, infinity]) for t in (h, k))
    lower = np.where(rho < 0, -columns[1:], columns[:-1])
    upper = np.where(rho < 0, -columns[:-1], columns[1:])
    return np.maximum(rows[:-1, None], lower[None]), np.minimum(rows[1:, None], upper[None])


def _compute_line_distances(h: Floats, k: Floats, rho: Floats) -> Floats:
    """Return each cell's distance along an axis from the line of perfect correlation, or 0."""
    starts, ends = _compute_line_intersections(h, k, rho)
    return (starts - ends).clip(0)


def _sum_signed_corners(corners: Floats) -> Floats:
    """Return each cell's signed sum over its four `corners`, of a function that is 0 at the edges."""
    cells = np.zeros((len(corners) + 1, len(corners) + 1, corners.shape[-1]))
    cells[:-1, :-1] = corners
    cells[1:, 1:] += corners
    cells[1:, :-1] -= corners
    cells[:-1, 1:] -= corners
    return cells
