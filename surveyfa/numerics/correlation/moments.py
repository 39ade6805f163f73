"""Weighted means, covariances and correlations under pairwise deletion, for a sample or its resamples.

`values` is (n, p) with NaN for missing values, and a row of weight zero is excluded. `repeats` is (B, n): the
frequency of each row in each of B resamples or groups. Results have a leading axis of length B, or 1 without
`repeats`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely, get_diagonal
from surveyfa.numerics.threads import MIN_PARALLEL_ROWS, make_slices, map_parallel

type Repeats = NDArray[np.uint8] | None
BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted pairwise moments: `means` is (B, p), and the other fields are (B, p, p)."""

    means: Floats
    covariances: Floats
    """Each from the rows that answer its pair, divided by their total weight."""
    correlations: Floats
    """NaN where a pair has no rows, or either item is constant in them."""
    totals: Floats
    """The total weight of the rows that answer each pair."""


def sum_over_row_blocks(
    function: Callable[[slice, Floats], Floats], weights: Floats, repeats: Repeats, column_count: int
) -> Floats:
    """Return the sum of `function(row slice, its (B, rows) weights)` over cache-sized blocks."""

    def evaluate_block(rows: slice) -> Floats:
        return function(rows, weights[None, rows] if repeats is None else repeats[:, rows] * weights[rows])

    blocks = make_slices(len(weights), max(BLOCK_CELLS // column_count, 1024))
    return reduce(np.add, map_parallel(evaluate_block, blocks, "Correlations"))


def compute_weighted_products(weights: Floats, left: NDArray[Any], right: NDArray[Any]) -> Floats:
    """Return `left` diag(w) `right`' for each row w of (B, n) `weights`; both are (variables, n)."""
    weights = weights.astype(left.dtype, copy=False)
    result = np.empty((len(weights), len(left), len(right)))
    if len(weights) < 12:
        for product, w in zip(result, weights, strict=True):
            # NumPy halves the work for a matrix times its own transpose.
            scaled = left if (w == 1).all() else left * (np.sqrt(w) if left is right else w)
            product[:] = scaled @ (scaled if left is right else right).T
        return result
    # With many weight vectors, it is faster to form each pair's products once.
    for i, item in enumerate(left):
        first = i if left is right else 0
        result[:, i, first:] = weights @ (right[first:] * item).T
        if left is right:
            result[:, i:, i] = result[:, i, i:]
    return result


def compute_pairwise_moments(values: Floats, weights: Floats, repeats: Repeats = None) -> Moments:
    """Return the weighted means, covariances and Pearson correlations under pairwise deletion.

    `values` is (n, p), `weights` (n,) and `repeats` (B, n). `Moments` gives the results' shapes.
    """
    p = values.shape[1]
    origin = np.nan_to_num(np.fmax.reduce(values, axis=0))  # keeps the sums of squares well conditioned

    def sum_block(rows: slice, w: Floats) -> Floats:
        x = np.ascontiguousarray(values[rows].T) - origin[:, None]
        is_missing = np.isnan(x)
        x[is_missing] = 0
        has_missing = is_missing.any(axis=0)
        complete_weights = w * ~has_missing
        result = np.empty((len(w), 4, p, p))
        result[:, 0] = complete_weights.sum(axis=1)[:, None, None]
        result[:, 1] = (complete_weights @ x.T)[..., None]
        result[:, 2] = (complete_weights @ (x * x).T)[..., None]
        result[:, 3] = compute_weighted_products(w, x, x)
        if has_missing.any():
            indicators, incomplete, w = 1.0 - is_missing[:, has_missing], x[:, has_missing], w[:, has_missing]
            result[:, 0] += compute_weighted_products(w, indicators, indicators)
            result[:, 1] += compute_weighted_products(w, incomplete, indicators)
            result[:, 2] += compute_weighted_products(w, incomplete * incomplete, indicators)
        return result

    return compute_moments_from_sums(sum_over_row_blocks(sum_block, weights, repeats, p), origin)


def compute_moments_from_sums(sums: Floats, origin: Floats | float = 0) -> Moments:
    """Return the moments from (B, 4, p, p) `sums`: each pair's weighted sums of 1, x, x² and xy.

    `origin` was subtracted from the values before summing, and is added back to the means.
    """
    totals, *powers = sums.swapaxes(0, 1)
    means, squares, cross = (divide_safely(power, totals) for power in powers)
    covariances, variances = cross - means * means.mT, squares - means**2
    sds = np.sqrt(np.where(variances > 1e-12 * squares, variances, np.nan))
    correlations = (covariances / (sds * sds.mT)).clip(-1, 1)
    get_diagonal(correlations)[:] = np.where(np.isnan(get_diagonal(correlations)), np.nan, 1)
    return Moments(get_diagonal(means) + origin, covariances, correlations, totals)


def sum_by_group(groups: Ints, values: Floats | Bools, min_group_count: int = 0) -> Floats:
    """Return the (groups, p) column sums of (n, p) `values` for each non-negative code in `groups`."""
    return np.column_stack([np.bincount(groups, column, min_group_count) for column in values.T]).astype(
        float, copy=False
    )


def centre_within_respondent(
    respondent_index: Ints, values: Floats, basis_mask: Bools | bool = True
) -> Floats:
    """Return (n, p) `values` minus each respondent's mean over the rows in `basis_mask`.

    The result is NaN where those rows hold no other value of that respondent.
    """
    centred = np.empty(values.shape, order="F")

    def centre_column(j: int) -> None:
        is_counted = ~np.isnan(values[:, j]) & basis_mask
        counts = np.bincount(respondent_index, is_counted)
        means = divide_safely(np.bincount(respondent_index, np.where(is_counted, values[:, j], 0)), counts)
        difference = np.where(
            counts[respondent_index] > is_counted, values[:, j] - means[respondent_index], np.nan
        )
        # Rounding error must not give a respondent's constant rating a non-zero variance.
        centred[:, j] = np.where(abs(difference) <= 1e-13 * abs(values[:, j]), 0, difference)

    list(map_parallel(centre_column, range(values.shape[1]), is_serial=len(values) < MIN_PARALLEL_ROWS))
    return centred
