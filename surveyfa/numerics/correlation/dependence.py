"""Detection of linearly dependent items, and of items that leave correlations undefined."""

from collections.abc import Iterator

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints, get_diagonal
from surveyfa.numerics.correlation.smoothing import ensure_well_conditioned

MIN_EXCESS_ROWS = 10
"""Complete rows must outnumber the items by more than this, or dependence can arise by chance."""
SCREENING_ROW_COUNT = 5000
MAX_CANDIDATE_SETS = 10
ROUNDING_VARIANCE = 1e-4
"""An upper bound on the residual variance of a mean score that is rounded to two decimals."""


def find_dependent_items(values: Floats, is_answered: Bools, correlations: Floats) -> Ints:
    """Return the indices of items that are linearly dependent in every row that answers them all.

    `is_answered` is (n, p), and False throughout an excluded row. The result is empty if no such set is
    found. `values` is (n, p) and `correlations` (p, p).
    """
    is_analysed = is_answered.any(axis=1)
    if (is_answered.all(axis=1) == is_analysed).all():
        return find_null_space_items(
            correlations, _compute_null_tolerance(len(correlations), int(is_analysed.sum()))
        )
    for candidates in _iter_candidate_sets(is_answered, correlations):
        screened = _find_dependent_subset(values, is_answered, candidates, SCREENING_ROW_COUNT)
        if not len(screened):
            continue
        if len(confirmed := _find_dependent_subset(values, is_answered, screened, len(values))):
            return confirmed
    return np.empty(0, np.intp)


def find_null_space_items(correlations: Floats, tolerance: float = 1e-10) -> Ints:
    """Return the indices of the items that enter any linear combination with zero variance.

    An eigenvalue of (p, p) `correlations` counts as zero if its magnitude is under `tolerance`.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    null_space_norms = np.linalg.norm(eigenvectors[:, abs(eigenvalues) < tolerance], axis=1)
    return np.flatnonzero(null_space_norms > 0.01 * null_space_norms.max())


def choose_items_to_drop(is_undefined: Bools) -> list[int]:
    """Return a small, greedily chosen set of items that covers every pair in (p, p) `is_undefined`.

    Of two items in equally many undefined pairs, the later is chosen.
    """
    is_undefined, dropped = is_undefined.copy(), []
    while is_undefined.any():
        item = len(is_undefined) - 1 - int(is_undefined.sum(axis=0)[::-1].argmax())
        is_undefined[item] = is_undefined[:, item] = False
        dropped.append(item)
    return sorted(dropped)


def _iter_candidate_sets(is_answered: Bools, correlations: Floats) -> Iterator[Ints]:
    """Yield sets of item indices to test for linear dependence.

    They are all the items; each perfectly correlated pair; and, with few complete rows, each well-predicted
    item with its predictors.
    """
    yield np.arange(len(correlations))
    yield from np.argwhere(np.triu(abs(correlations) > 1 - 1e-9, 1))
    if is_answered.all(axis=1).sum() > len(correlations) + MIN_EXCESS_ROWS:
        return
    sample = is_answered[:: len(is_answered) // (10 * SCREENING_ROW_COUNT) + 1]
    precision = np.linalg.inv(ensure_well_conditioned(correlations))
    for predicted_item in np.argsort(-get_diagonal(precision))[:MAX_CANDIDATE_SETS]:
        order = np.argsort(-abs(precision[predicted_item]))
        complete_counts = np.logical_and.accumulate(sample[:, order], axis=1).sum(axis=0)
        yield np.sort(order[complete_counts > 2 * np.arange(1, len(order) + 1) + MIN_EXCESS_ROWS])


def _find_dependent_subset(values: Floats, is_answered: Bools, item_indices: Ints, max_rows: int) -> Ints:
    """Return those of `item_indices` that are dependent in about `max_rows` of their complete rows."""
    rows = np.flatnonzero(is_answered[:, item_indices].all(axis=1))
    if len(rows) <= len(item_indices) + MIN_EXCESS_ROWS:
        return item_indices[:0]
    table = values[rows[:: len(rows) // (max_rows + 2 * len(item_indices)) + 1]][:, item_indices]
    has_variance = (table != table[0]).any(axis=0)
    if has_variance.sum() < 2:
        return item_indices[:0]
    correlations = np.asarray(np.corrcoef(table[:, has_variance].T))
    return item_indices[has_variance][
        find_null_space_items(correlations, _compute_null_tolerance(len(item_indices), len(table)))
    ]


def _compute_null_tolerance(item_count: int, row_count: int) -> float:
    """Return a bound far below the smallest eigenvalue of random data of this shape."""
    return max(ROUNDING_VARIANCE * max(1 - (item_count / row_count) ** 0.5, 0) ** 4, 1e-10)
