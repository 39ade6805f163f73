"""Complementary suppression: what else to withhold, so that no difference isolates a few respondents."""

from collections.abc import Callable

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.moments import sum_by_group


def pad_remainder(codes: Ints, is_measured: Bools, get_order: Callable[[], Ints], min_count: int) -> Ints:
    """Return `codes` with enough further respondents at -1 that no remainder is under `min_count`.

    `codes` (n,) are the respondents' groups, or -1. `is_measured` (n, m) marks the members of each published
    total. A measure's remainder is the respondents in its total but in no group of `min_count` measured
    respondents; it may be empty. Respondents are moved from the largest group, in the order from `get_order`,
    which is called only if needed.
    """
    codes, order = codes.copy(), None
    counts = sum_by_group(codes + 1, is_measured)
    while True:
        published_counts = np.where(counts[1:] >= min_count, counts[1:], 0)
        remainders = counts.sum(axis=0) - published_counts.sum(axis=0)
        exposed = np.flatnonzero((remainders > 0) & (remainders < min_count) & published_counts.any(axis=0))
        if not len(exposed):
            return codes
        order, group = get_order() if order is None else order, published_counts[:, exposed[0]].argmax()
        respondent = order[((codes == group) & is_measured[:, exposed[0]])[order].argmax()]
        codes[respondent] = -1
        counts[group + 1] -= is_measured[respondent]
        counts[0] += is_measured[respondent]


def find_exposed_respondents(first: Ints, second: Ints, min_count: int) -> Bools:
    """Return the respondents that a sum of one partition's groups, less a sum of the other's, isolates.

    The groups, with -1 as one more, are the nodes of a graph in which each respondent is an edge. Nodes that
    `min_count` respondents join are merged, and a merged node with fewer outside edges exposes those. The
    group codes `first` and `second`, and the resulting mask, are (respondents,).
    """
    left, right = first + 1, second + first.max() + 3
    component = np.arange(right.max() + 1)
    while (is_outside := component[left] != component[right]).any():
        endpoints = np.sort([component[left[is_outside]], component[right[is_outside]]], axis=0)
        edges, weights = np.unique(endpoints[0] * len(component) + endpoints[1], return_counts=True)
        if weights.max() < min_count:
            has_few_edges = np.bincount(endpoints.ravel(), minlength=len(component)) < min_count
            return is_outside & (has_few_edges[component[left]] | has_few_edges[component[right]])
        merged = np.arange(len(component))
        for low, high in zip(*np.divmod(edges[weights >= min_count], len(component)), strict=True):
            merged[merged == merged[high]] = merged[low]
        component = merged[component]
    return is_outside


def suppress_cells(counts: Floats, min_count: int) -> Bools:
    """Return the cells to hide in a table of counts whose row and column totals are known.

    They are those under `min_count`, and enough others that the totals determine none of those, and that the
    hidden cells of any row or column hold `min_count` in all. `counts` and the resulting mask are
    (rows, columns). This is a greedy heuristic for complementary cell suppression (Cox, 1980).
    """
    is_small = counts < min_count
    is_hidden = is_small.copy()
    while is_small.any():
        rows, columns = np.nonzero(is_hidden)
        margins = np.vstack([np.eye(len(counts))[:, rows], np.eye(counts.shape[1])[:, columns]])
        is_determined = np.zeros_like(is_hidden)
        is_determined[is_hidden] = np.vecdot(np.linalg.pinv(margins), margins.T) > 1 - 1e-9
        is_candidate = np.zeros_like(is_hidden)
        for axis in (0, 1):
            is_sum_small = is_hidden.any(axis, keepdims=True) & (
                (counts * is_hidden).sum(axis, keepdims=True) < min_count
            )
            is_single_cell = is_hidden.sum(axis, keepdims=True) == 1
            is_candidate |= (is_sum_small | is_single_cell) & ~is_hidden
        if not is_candidate.any() and (is_exposed := is_determined & is_small).any():
            is_candidate = (is_exposed.any(axis=0) | is_exposed.any(axis=1, keepdims=True)) & ~is_hidden
        if not is_candidate.any():
            break
        # A cell that closes a cycle with other hidden cells protects them, and needs no more itself.
        closes_cycle = is_hidden.any(axis=0) & is_hidden.any(axis=1, keepdims=True)
        costs = np.where(is_candidate, counts + ~closes_cycle * counts.sum(), np.inf)
        is_hidden[np.unravel_index(costs.argmin(), costs.shape)] = True
    return is_hidden
