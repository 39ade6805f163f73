"""The discrepancy function of all groups at one parameter vector, and its derivatives."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.sem.implied_moments import MomentDerivatives, RamMatrices
from surveyfa.numerics.sem.objective import GroupObjective
from surveyfa.numerics.sem.parameter_table import ParameterTable


class ObjectiveEvaluation:
    """The discrepancy `value` at `parameters`, with lazily computed gradient, Hessian and information.

    All are averages per respondent. Raises LinAlgError if the implied moments have no likelihood.
    """

    def __init__(self, table: ParameterTable, groups: Sequence[GroupObjective], parameters: Floats) -> None:
        self.table, self.groups, self.parameters = table, groups, parameters
        self.entry_values = table.to_entry_values(parameters)
        self.ram_matrices = [RamMatrices(table.entries, values) for values in self.entry_values]
        self.discrepancies = [
            group.evaluate_discrepancy(ram.moments)
            for group, ram in zip(groups, self.ram_matrices, strict=True)
        ]
        self.group_weights = np.array([group.effective_n for group in groups]) / sum(
            group.effective_n for group in groups
        )
        self.value = float(self.group_weights @ [discrepancy.value for discrepancy in self.discrepancies])
        self.is_complete = all(group.is_complete for group in groups)

    def apply_step(self, step: Floats) -> ObjectiveEvaluation:
        """Return the evaluation at `parameters` + `step`."""
        return ObjectiveEvaluation(self.table, self.groups, self.parameters + step)

    @cached_property
    def moment_derivatives(self) -> list[MomentDerivatives]:
        """For each group, the derivatives of the implied moments in its free entries."""
        return [
            ram.differentiate_moments(self.table.selections[g]) for g, ram in enumerate(self.ram_matrices)
        ]

    @cached_property
    def gradient(self) -> Floats:
        """The (parameters,) gradient of the discrepancy."""
        total = np.zeros(self.table.parameter_count)
        for g, parameter_indices in enumerate(self.table.group_parameter_indices):
            total[parameter_indices] += self.group_weights[g] * self.moment_derivatives[g].compute_traces(
                self.discrepancies[g].moment_gradient
            )
        return total

    @cached_property
    def information(self) -> Floats:
        """The (parameters, parameters) expected (Fisher) information."""
        if self.is_complete:
            return self.approximate_information
        return self._pool_blocks(
            discrepancy.compute_expected_information(self.moment_derivatives[g])
            for g, discrepancy in enumerate(self.discrepancies)
        )

    @cached_property
    def hessian(self) -> Floats:
        """The exact (parameters, parameters) Hessian, which is the observed information."""
        if self.is_complete:
            return self.approximate_hessian
        return self._assemble_hessian(
            discrepancy.compute_observed_information(self.moment_derivatives[g])
            for g, discrepancy in enumerate(self.discrepancies)
        )

    @cached_property
    def approximate_information(self) -> Floats:
        """The complete-data information, which is exact without missing values.

        With them it is far cheaper than `information`, and close enough to choose a step.
        """
        return self._pool_blocks(self._approximate_information_blocks)

    @cached_property
    def approximate_hessian(self) -> Floats:
        """The complete-data Hessian, which is exact without missing values."""
        if self.discrepancies[0].has_linear_gradient:
            return self._assemble_hessian(self._approximate_information_blocks)
        return self._assemble_hessian(
            discrepancy.approximation.compute_observed_information(self.moment_derivatives[g])
            for g, discrepancy in enumerate(self.discrepancies)
        )

    @cached_property
    def score_moments(self) -> list[Floats]:
        """The groups' `compute_score_moments`, pooled into (parameters, parameters) matrices."""
        by_group = [
            discrepancy.compute_score_moments(self.moment_derivatives[g])
            for g, discrepancy in enumerate(self.discrepancies)
        ]
        return [self._pool_blocks(blocks) for blocks in zip(*by_group, strict=True)]

    @cached_property
    def _approximate_information_blocks(self) -> list[Floats]:
        return [
            discrepancy.approximation.compute_expected_information(self.moment_derivatives[g])
            for g, discrepancy in enumerate(self.discrepancies)
        ]

    def _assemble_hessian(self, blocks: Iterable[Floats]) -> Floats:
        """Add the second-order term to each group's block, and pool the blocks."""
        return self._pool_blocks(
            block
            + self.ram_matrices[g].compute_second_order_term(
                self.table.selections[g], self.moment_derivatives[g], self.discrepancies[g].moment_gradient
            )
            for g, block in enumerate(blocks)
        )

    def _pool_blocks(self, blocks: Iterable[Floats]) -> Floats:
        """Return the groups' blocks, weighted and summed into one (parameters, parameters) matrix."""
        return self.table.sum_group_blocks(
            [weight * block for weight, block in zip(self.group_weights, blocks, strict=True)]
        )
