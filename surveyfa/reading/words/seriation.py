"""Seriation: estimating the order of a grid's response labels from their co-occurrence.

The contingency table of two rated items departs from independence mainly by a product of linear scores, of
either sign, and next by a product of quadratic scores, owing to extreme response style (Lancaster, 1958). The
correct order fits both terms. An order with the two endpoints adjacent fits only one.
"""

from collections.abc import Callable
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from surveyfa.reading.thresholds import SAMPLE_COLUMN_COUNT

type LabelOrders = NDArray[np.intp]
"""(orders, labels): the step index of each label."""
type OrderObjective = Callable[[LabelOrders], NDArray[np.float64]]

MAX_EXHAUSTIVE_LABELS = 7
"""Up to this many labels, all permutations (5,040) are evaluated."""
QUADRATIC_WEIGHT = 0.8
"""The weight of the quadratic term. At 1, an order could exchange it with the linear term at no cost."""
ROUGHNESS_WEIGHT = 0.5
"""The weight of differences between adjacent frequencies, relative to departures from unimodality. A larger
value misorders long tails.
"""


def make_order_objective(label_indices: NDArray[np.intp], label_count: int) -> OrderObjective:
    """Return a function that gives each order's approximate log-likelihood.

    `label_indices` is (items, rows), with -1 for a missing response.
    """
    indicators = (label_indices[:SAMPLE_COLUMN_COUNT, :, None] == np.arange(label_count)).astype(float)
    counts = indicators.sum(axis=1)
    proportions = (counts.sum(axis=0) + 1) / (counts.sum() + label_count)
    residual_products = _sum_residual_products(indicators, counts)

    def evaluate_orders(orders: LabelOrders) -> NDArray[np.float64]:
        linear_scores = _standardise_scores(orders.astype(float), proportions)
        quadratic_scores = _standardise_scores(
            linear_scores**2 - (linear_scores**3 @ proportions)[:, None] * linear_scores, proportions
        )
        fit = np.zeros(len(orders))
        for scores, weight in ((linear_scores, 1.0), (quadratic_scores, QUADRATIC_WEIGHT)):
            outer_products = (scores[:, :, None] * scores[:, None, :]).reshape(len(orders), -1)
            fit += weight * ((outer_products @ residual_products) * outer_products).sum(axis=1)
        # Divide by the item count, since each response enters a pair with every other item.
        return np.asarray(fit / len(counts) - _compute_shape_penalty(counts, orders))

    return evaluate_orders


def find_best_order(objective: OrderObjective, label_count: int) -> NDArray[np.intp]:
    """Return each label's step index in the order that maximises `objective`.

    The search is exhaustive up to `MAX_EXHAUSTIVE_LABELS`, and otherwise multi-start hill climbing.
    """
    if label_count <= MAX_EXHAUSTIVE_LABELS:
        orders = np.array(list(permutations(range(label_count))))
        return np.asarray(orders[objective(orders).argmax()])
    starts = np.random.default_rng(0).permuted(np.tile(np.arange(label_count), (label_count, 1)), axis=1)
    neighbourhood = _enumerate_moves(label_count)
    local_optima = np.array([_find_local_optimum(objective, start, neighbourhood) for start in starts])
    return np.asarray(local_optima[objective(local_optima).argmax()])


def _sum_residual_products(
    indicators: NDArray[np.float64], counts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the sum over item pairs of the outer product of their contingency table's residuals.

    `indicators` is (items, rows, labels), and the result is (labels², labels²).
    """
    item_count, row_count, label_count = indicators.shape
    expected = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    residuals = indicators - indicators.sum(axis=2, keepdims=True) * expected[:, None, :]
    stacked_residuals = residuals.transpose(1, 0, 2).reshape(row_count, -1)
    tables = (
        (stacked_residuals.T @ stacked_residuals)
        .reshape(item_count, label_count, item_count, label_count)
        .transpose(0, 2, 1, 3)
    )
    is_answered = indicators.sum(axis=2)
    pairs = np.triu_indices(item_count, 1)
    scaled_tables = (
        tables[pairs].reshape(-1, label_count**2)
        / np.sqrt(np.maximum((is_answered @ is_answered.T)[pairs], 1))[:, None]
    )
    return np.asarray(scaled_tables.T @ scaled_tables)


def _standardise_scores(scores: NDArray[np.float64], proportions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return (orders, labels) scores with mean 0 and variance 1 under the label `proportions`."""
    centred = scores - (scores @ proportions)[:, None]
    return np.asarray(centred / np.sqrt(centred**2 @ proportions + np.finfo(float).eps)[:, None])


def _compute_shape_penalty(counts: NDArray[np.float64], orders: LabelOrders) -> NDArray[np.float64]:
    """Return each order's penalty for item frequencies that are not smooth and unimodal.

    This term moves a rare label to an endpoint.
    """
    root_counts = np.sqrt(counts)[:, orders.argsort(axis=1)]
    left_maxima = np.maximum.accumulate(root_counts, axis=2)
    right_maxima = np.maximum.accumulate(root_counts[:, :, ::-1], axis=2)[:, :, ::-1]
    unimodality_penalty = (np.minimum(left_maxima, right_maxima) - root_counts).sum(axis=(0, 2))
    roughness_penalty = (np.diff(root_counts, axis=2) ** 2).sum(axis=(0, 2)) / np.sqrt(
        max(counts.sum() / len(counts), 1)
    )
    # With three labels, the middle is often a sharp mode, which the roughness penalty would move to an end.
    return np.asarray(
        unimodality_penalty + ROUGHNESS_WEIGHT * roughness_penalty
        if orders.shape[1] > 3
        else unimodality_penalty
    )


def _enumerate_moves(label_count: int) -> LabelOrders:
    """Return the identity, and every permutation that relocates one step or reverses a run of steps."""
    identity = list(range(label_count))
    moves = [identity]
    for low in identity:
        for high in range(low + 2, label_count + 1):
            run = identity[low:high]
            runs = (run[::-1], run[1:] + run[:1], run[-1:] + run[:-1])
            moves += [identity[:low] + new_run + identity[high:] for new_run in runs]
    return np.array(moves)


def _find_local_optimum(
    objective: OrderObjective, order: NDArray[np.intp], moves: LabelOrders
) -> NDArray[np.intp]:
    """Return the order reached by steepest ascent of `objective` from `order` over `moves`."""
    for _ in range(order.size**2):
        if not (move := objective(moves[:, order]).argmax()):
            break
        order = moves[move, order]
    return order
