"""Every potential parameter of one group, as an entry of the two RAM matrices.

The reticular action model (RAM; McArdle and McDonald, 1984) has directed paths B and covariances Psi. The
observed nodes come first, items and then constants, so that means and thresholds are ordinary moments.

Continuous items have one constant node, and a mean is a directed path from it.

Ordinal items in several groups have one constant node per threshold, and a latent response each, whose path
to the item is its scale parameter. The negated threshold is the latent response's covariance with a constant.
A mean shifts all thresholds equally, so it is a covariance with an auxiliary node that has a unit path to
every constant.
"""

from dataclasses import dataclass

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.sem.model import CfaModel, Parameter, ParameterKind


@dataclass(frozen=True, eq=False)
class RamEntries:
    """Parallel arrays that describe each RAM entry that can hold a parameter.

    `kind`, `first` and `second` are as in `Parameter`. `row` and `column` locate the entry in B where
    `is_directed`, and in Psi otherwise.
    """

    kind: Ints
    first: Ints
    second: Ints
    row: Ints
    column: Ints
    is_directed: Bools
    template: Floats
    """(2, nodes, nodes): X (where Psi = X + X') and B, holding only their structural constants."""
    observed_count: int
    response_nodes: Ints
    """The nodes that load on the factors: the items, or their latent responses."""
    factor_nodes: Ints

    def make_mask(self, *kinds: ParameterKind) -> Bools:
        """Return the mask of the entries that have one of `kinds`."""
        is_requested = np.zeros(len(ParameterKind), bool)
        is_requested[list(kinds)] = True
        return is_requested[self.kind]

    def get_parameter(self, entry_index: int, group_index: int) -> Parameter:
        """Return the `Parameter` that identifies one entry in one group."""
        return Parameter(
            ParameterKind(int(self.kind[entry_index])),
            int(self.first[entry_index]),
            int(self.second[entry_index]),
            group_index,
        )


def build_ram_entries(model: CfaModel, threshold_counts: Ints | None) -> RamEntries:
    """Enumerate the RAM entries of `model`.

    `threshold_counts` has the number of each ordinal item's thresholds among the moments, and is None for
    continuous items.
    """
    p = len(model.pattern)
    observed_count = p + (1 if threshold_counts is None else int(threshold_counts.max()))
    has_latent_responses = threshold_counts is not None and observed_count > p
    response_nodes = np.arange(p) + observed_count * has_latent_responses
    factor_nodes = observed_count + p * has_latent_responses + np.arange(model.factor_count)
    template = np.zeros(
        (2, factor_nodes[-1] + 1 + has_latent_responses, factor_nodes[-1] + 1 + has_latent_responses)
    )
    blocks = _make_factor_blocks(model, response_nodes, factor_nodes)
    loaded_factor_nodes = factor_nodes[: model.loading_mask.shape[1]]
    if threshold_counts is None:
        template[0, p, p] = 0.5
        blocks += _make_continuous_blocks(response_nodes, loaded_factor_nodes)
    elif has_latent_responses:
        template[1, p:observed_count, -1] = 1
        blocks += _make_ordinal_blocks(response_nodes, loaded_factor_nodes, threshold_counts)
    kind, first, second, row, column, is_directed = np.hstack(blocks)
    return RamEntries(
        kind,
        first,
        second,
        row,
        column,
        is_directed > 0,
        template,
        observed_count,
        response_nodes,
        factor_nodes,
    )


def _make_entry_block(
    kind: ParameterKind, mask: Bools, row_nodes: Ints, column_nodes: Ints, is_directed: bool = False
) -> Ints:
    """Return (6, entries): kind, first, second, row, column and is_directed where `mask` is true."""
    first, second = np.nonzero(mask)
    ones = np.ones_like(first)
    return np.array(
        [ones * int(kind), first, second, row_nodes[first], column_nodes[second], ones * is_directed]
    )


def _make_factor_blocks(model: CfaModel, response_nodes: Ints, factor_nodes: Ints) -> list[Ints]:
    """Return the entry blocks of loadings, factor variances and covariances, and correlated errors."""
    is_diagonal = np.eye(len(factor_nodes), dtype=bool)
    covariance_mask = np.triu(~is_diagonal) & (model.structure == "correlated")
    general_loading_mask = np.outer(~is_diagonal[-1], is_diagonal[-1]) & (model.structure == "second-order")
    correlated_error_mask = np.zeros((len(response_nodes), len(response_nodes)), bool)
    for pair in model.correlated_errors:
        correlated_error_mask[min(pair), max(pair)] = pair[0] != pair[1]
    return [
        _make_entry_block(
            ParameterKind.LOADING, model.loading_mask, response_nodes, factor_nodes, is_directed=True
        ),
        _make_entry_block(
            ParameterKind.GENERAL_LOADING, general_loading_mask, factor_nodes, factor_nodes, is_directed=True
        ),
        _make_entry_block(ParameterKind.FACTOR_VARIANCE, is_diagonal, factor_nodes, factor_nodes),
        _make_entry_block(ParameterKind.FACTOR_COVARIANCE, covariance_mask, factor_nodes, factor_nodes),
        _make_entry_block(
            ParameterKind.CORRELATED_ERROR, correlated_error_mask, response_nodes, response_nodes
        ),
    ]


def _make_continuous_blocks(item_nodes: Ints, factor_nodes: Ints) -> list[Ints]:
    """Return the entry blocks of uniquenesses, intercepts and factor means."""
    constant_node = np.array([len(item_nodes)])
    return [
        _make_entry_block(
            ParameterKind.UNIQUENESS, np.eye(len(item_nodes), dtype=bool), item_nodes, item_nodes
        ),
        *_make_mean_blocks(item_nodes, factor_nodes, constant_node, is_directed=True),
    ]


def _make_ordinal_blocks(response_nodes: Ints, factor_nodes: Ints, threshold_counts: Ints) -> list[Ints]:
    """Return the entry blocks of scale parameters, thresholds, intercepts and factor means."""
    p = len(response_nodes)
    threshold_indices = np.arange(threshold_counts.max())
    auxiliary_node = np.array([-1])
    return [
        _make_entry_block(
            ParameterKind.SCALE, np.eye(p, dtype=bool), np.arange(p), response_nodes, is_directed=True
        ),
        _make_entry_block(
            ParameterKind.THRESHOLD,
            threshold_indices < threshold_counts[:, None],
            response_nodes,
            p + threshold_indices,
        ),
        *_make_mean_blocks(response_nodes, factor_nodes, auxiliary_node, is_directed=False),
    ]


def _make_mean_blocks(
    response_nodes: Ints, factor_nodes: Ints, source_node: Ints, is_directed: bool
) -> list[Ints]:
    """Return the entry blocks of intercepts and factor means: paths or covariances with `source_node`."""
    return [
        _make_entry_block(kind, np.ones((len(nodes), 1), bool), nodes, source_node, is_directed)
        for kind, nodes in [
            (ParameterKind.INTERCEPT, response_nodes),
            (ParameterKind.FACTOR_MEAN, factor_nodes),
        ]
    ]
