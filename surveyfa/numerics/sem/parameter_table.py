"""The parameter table: which RAM entries are free in each group, and which share a parameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.sem.implied_moments import EntrySelection, select_entries
from surveyfa.numerics.sem.model import CfaModel, EqualityConstraints, ParameterKind
from surveyfa.numerics.sem.ram_entries import RamEntries
from surveyfa.numerics.sem.sample import SampleStatistics


@dataclass(frozen=True, eq=False)
class ParameterTable:
    """The mapping between the parameter vector and the (groups, entries) RAM entry values."""

    entries: RamEntries
    start_values: Floats
    """(groups, entries). An entry that is not free is fixed at this value."""
    is_free: Bools
    is_constrained: Bools
    """(entries,): true where the later groups' entry is constrained equal to the first group's."""

    @cached_property
    def parameter_index(self) -> Ints:
        """(groups, entries): each entry's index in the parameter vector, or -1 if it is fixed."""
        is_distinct = self.is_free.copy()
        is_distinct[1:, self.is_constrained] = False
        index = np.where(is_distinct, is_distinct.cumsum().reshape(is_distinct.shape) - 1, -1)
        index[1:, self.is_constrained] = index[0, self.is_constrained]
        return index

    @cached_property
    def parameter_count(self) -> int:
        return int(self.parameter_index.max()) + 1

    @cached_property
    def group_parameter_indices(self) -> list[Ints]:
        """For each group, the parameter indices of its free entries."""
        return [index[index >= 0] for index in self.parameter_index]

    @cached_property
    def selections(self) -> list[EntrySelection]:
        """For each group, the selection of its free entries."""
        return [select_entries(self.entries, index >= 0) for index in self.parameter_index]

    def to_entry_values(self, parameters: Floats) -> Floats:
        """Return the (groups, entries) values that a parameter vector gives."""
        return np.where(self.parameter_index >= 0, parameters[self.parameter_index], self.start_values)

    def to_parameters(self, entry_values: Floats) -> Floats:
        """Return the parameter vector nearest to `entry_values`, averaging constrained entries."""
        is_free = self.parameter_index >= 0
        return np.bincount(self.parameter_index[is_free], entry_values[is_free]) / np.bincount(
            self.parameter_index[is_free]
        )

    def sum_group_blocks(self, blocks: Sequence[Floats]) -> Floats:
        """Sum each group's matrix over its free entries into one (parameters, parameters) matrix."""
        if len(blocks) == 1:
            return blocks[0]
        total = np.bincount(
            self._flat_pair_indices,
            np.concatenate([block.ravel() for block in blocks]),
            self.parameter_count**2,
        )
        return total.reshape(self.parameter_count, -1).astype(float, copy=False)

    @cached_property
    def _flat_pair_indices(self) -> Ints:
        """The flat index in the summed matrix of each element of the groups' blocks."""
        return np.concatenate(
            [
                (indices[:, None] * self.parameter_count + indices).ravel()
                for indices in self.group_parameter_indices
            ]
        )


def build_parameter_table(
    model: CfaModel,
    sample: SampleStatistics,
    entries: RamEntries,
    start_values: Floats,
    constraints: EqualityConstraints,
) -> ParameterTable:
    """Return the parameter table under `constraints`, without checking identification.

    The first group fixes the factors' means and variances. The later groups' are freed once constrained items
    identify them.
    """
    is_free_in_first = _find_free_entries(model, sample, entries, start_values[0])
    thresholds, loadings, intercepts, uniquenesses = (
        _make_item_mask(entries, items) for items in constraints
    )
    is_constrained = (
        entries.make_mask(ParameterKind.THRESHOLD) & thresholds
        | entries.make_mask(ParameterKind.LOADING) & loadings
        | entries.make_mask(ParameterKind.INTERCEPT) & intercepts
        | entries.make_mask(ParameterKind.UNIQUENESS) & uniquenesses
    )
    is_factor_mean = entries.make_mask(ParameterKind.FACTOR_MEAN)
    is_free_in_later = is_free_in_first | (is_factor_mean & bool(constraints.intercepts))
    if constraints.loadings:
        is_first_order = entries.first < model.loading_mask.shape[1]
        is_free_in_later |= entries.make_mask(ParameterKind.LOADING)
        is_free_in_later |= entries.make_mask(ParameterKind.FACTOR_VARIANCE) & is_first_order
    if sample.threshold_counts is not None:
        # Wu and Estabrook (2016): one equal threshold identifies the intercept, and two the scale too.
        has_identified_scale = (
            _make_item_mask(entries, frozenset(np.flatnonzero(sample.threshold_counts > 1).tolist()))
            | loadings
        )
        is_free_in_later |= thresholds & (
            entries.make_mask(ParameterKind.INTERCEPT)
            | entries.make_mask(ParameterKind.SCALE) & has_identified_scale
        )
    return ParameterTable(
        entries,
        start_values,
        np.array([is_free_in_first] + [is_free_in_later] * (len(start_values) - 1)),
        is_constrained,
    )


def _make_item_mask(entries: RamEntries, items: frozenset[int]) -> Bools:
    """Return the mask of the entries whose `first` index is in `items`."""
    is_selected = np.zeros(len(entries.template[0]), bool)
    is_selected[list(items)] = True
    return is_selected[entries.first]


def _find_free_entries(
    model: CfaModel, sample: SampleStatistics, entries: RamEntries, start_values: Floats
) -> Bools:
    """Return the mask of the entries that are free in a single group, or in the first of several."""
    is_free = ~entries.make_mask(
        ParameterKind.FACTOR_VARIANCE, ParameterKind.FACTOR_MEAN, ParameterKind.SCALE, ParameterKind.INTERCEPT
    )
    is_free |= entries.make_mask(ParameterKind.INTERCEPT) & (
        sample.has_means and sample.threshold_counts is None
    )
    if model.structure == "second-order":
        # With a fixed disturbance variance, a Heywood case would make the loadings diverge. So each
        # factor's scale is set by a marker item: the one with the largest absolute start loading.
        for factor in range(model.pattern.shape[1]):
            is_factor_entry = entries.second == factor
            absolute_loadings = abs(start_values) * (
                is_factor_entry & entries.make_mask(ParameterKind.LOADING)
            )
            is_free[is_factor_entry & entries.make_mask(ParameterKind.FACTOR_VARIANCE)] = True
            is_free[absolute_loadings.argmax()] &= not absolute_loadings.any()
    return is_free
