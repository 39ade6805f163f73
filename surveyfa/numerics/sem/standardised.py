"""The first group's fully standardised solution, with standard errors by the delta method."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats, Ints, get_diagonal
from surveyfa.numerics.sem.admissibility import compute_error_covariances
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.implied_moments import RamMatrices
from surveyfa.numerics.sem.model import CfaModel, ParameterKind


class StandardisedSolution(NamedTuple):
    """Standardised estimates, or their standard errors. A fixed parameter's standard error is zero."""

    loadings: Floats
    """Items by factors. A bifactor model's general factor is last."""
    factor_correlations: Floats
    """(factors, factors), for the factors in `loadings`."""
    general_loadings: Floats
    """The loadings of those factors on the second-order factor; empty in other structures."""
    uniquenesses: Floats
    correlated_errors: Floats
    """Error correlations, in the order of `CfaModel.correlated_errors`."""


class DifferentiableValues(NamedTuple):
    """A vector of values, and its (values, free entries) Jacobian for the delta method."""

    values: Floats
    jacobian: Floats

    def select_rows(self, indices: Ints) -> DifferentiableValues:
        """Return the values at `indices`, with their rows of the Jacobian."""
        return DifferentiableValues(self.values[indices], self.jacobian[indices])

    def scale_by_power(self, variances: DifferentiableValues, power: float) -> DifferentiableValues:
        """Return these values times `variances` ** `power`. NaN where a variance is not positive."""
        base = np.where(variances.values > 0, variances.values, np.nan)
        jacobian = self.jacobian + (power * self.values / base)[:, None] * variances.jacobian
        return DifferentiableValues(self.values * base**power, jacobian * (base**power)[:, None])


class Standardiser:
    """Computes the first group's standardised estimates and their Jacobians."""

    def __init__(self, model: CfaModel, evaluation: ObjectiveEvaluation) -> None:
        self.model, self.table, self.entries = model, evaluation.table, evaluation.table.entries
        # Without means, the moments are covariances.
        self.entry_values = np.where(
            self.entries.make_mask(ParameterKind.INTERCEPT), 0, evaluation.entry_values[0]
        )
        self.ram_matrices = RamMatrices(self.entries, self.entry_values)
        self.moment_derivatives = self.ram_matrices.differentiate_moments(
            self.table.selections[0], all_nodes=True
        )
        self.factor_variances = self._compute_node_moments(
            self.entries.factor_nodes, self.entries.factor_nodes
        )
        self.item_variances, self.error_variances = self._compute_item_variances()

    def compute_solution(self) -> StandardisedSolution:
        """Return the standardised estimates, with the factors reflected by `signs`."""
        unreflected = self._assemble_solution(
            [quantity.values for quantity in self._quantities], diagonal_value=1
        )
        signs = self.signs
        general_loadings = unreflected.general_loadings * signs[: len(unreflected.general_loadings)]
        return unreflected._replace(
            loadings=unreflected.loadings * signs + 0.0,
            factor_correlations=unreflected.factor_correlations * np.outer(signs, signs) + 0.0,
            general_loadings=general_loadings * (-1 if general_loadings.sum() < 0 else 1),
        )

    def compute_standard_errors(self, apply_delta_method: Callable[[Floats], Floats]) -> StandardisedSolution:
        """Return the solution's standard errors. `apply_delta_method` maps a Jacobian to them."""
        return self._assemble_solution(
            [apply_delta_method(self.expand_jacobian(quantity).jacobian) for quantity in self._quantities],
            diagonal_value=0,
        )

    def expand_jacobian(self, quantity: DifferentiableValues) -> DifferentiableValues:
        """Return `quantity` with a Jacobian column for every parameter of all groups."""
        jacobian = np.zeros((len(quantity.values), self.table.parameter_count))
        jacobian[:, self.table.group_parameter_indices[0]] = quantity.jacobian
        return DifferentiableValues(quantity.values, jacobian)

    @cached_property
    def signs(self) -> Floats:
        """For each factor, -1 if it must be reflected for its loadings to have a positive sum, or 1."""
        sums = np.bincount(np.nonzero(self.model.loading_mask)[1], self._quantities[0].values)
        return np.where(sums < 0, -1.0, 1.0)

    @cached_property
    def _quantities(self) -> list[DifferentiableValues]:
        """The standardised estimates with Jacobians, in the field order of `StandardisedSolution`."""
        item_variances = self.item_variances
        factor_variances = self.factor_variances
        error_variances = self.error_variances
        j, k = np.triu_indices(self.model.loading_mask.shape[1], 1)
        factor_covariances = self._compute_node_moments(
            self.entries.factor_nodes[j], self.entries.factor_nodes[k]
        )
        return [
            self._standardise_entries(ParameterKind.LOADING, item_variances, factor_variances, 0.5),
            factor_covariances.scale_by_power(factor_variances.select_rows(j), -0.5).scale_by_power(
                factor_variances.select_rows(k), -0.5
            ),
            self._standardise_entries(ParameterKind.GENERAL_LOADING, factor_variances, factor_variances, 0.5),
            error_variances.scale_by_power(item_variances, -1),
            self._standardise_entries(ParameterKind.CORRELATED_ERROR, error_variances, error_variances, -0.5),
        ]

    def _assemble_solution(self, vectors: list[Floats], diagonal_value: float) -> StandardisedSolution:
        """Reshape one vector per field into a solution. `diagonal_value` is that of the correlations."""
        loading_mask = self.model.loading_mask
        loadings = np.zeros(loading_mask.shape)
        correlations = np.zeros((loading_mask.shape[1], loading_mask.shape[1]))
        loadings[loading_mask], correlations[np.triu_indices(len(correlations), 1)] = vectors[:2]
        entry_mask = self.entries.make_mask(ParameterKind.CORRELATED_ERROR)
        error_correlations = np.zeros((len(loading_mask), len(loading_mask)))
        error_correlations[self.entries.first[entry_mask], self.entries.second[entry_mask]] = vectors[4]
        pair_values = np.array(
            [error_correlations[min(pair), max(pair)] for pair in self.model.correlated_errors]
        )
        return StandardisedSolution(
            loadings,
            correlations + correlations.T + diagonal_value * np.eye(len(correlations)),
            vectors[2],
            vectors[3],
            pair_values,
        )

    def _standardise_entries(
        self,
        kind: ParameterKind,
        first_variances: DifferentiableValues,
        second_variances: DifferentiableValues,
        power: float,
    ) -> DifferentiableValues:
        """Return the entries of `kind` times first_variances ** -0.5 * second_variances ** `power`."""
        entry_mask = self.entries.make_mask(kind)
        first = first_variances.select_rows(self.entries.first[entry_mask])
        second = second_variances.select_rows(self.entries.second[entry_mask])
        return self._get_entries(kind).scale_by_power(first, -0.5).scale_by_power(second, power)

    def _get_entries(self, kind: ParameterKind) -> DifferentiableValues:
        """Return the unstandardised entries of `kind`, with their Jacobian."""
        entry_indices = np.flatnonzero(self.entries.make_mask(kind))
        return DifferentiableValues(
            self.entry_values[entry_indices],
            1.0 * (entry_indices[:, None] == np.flatnonzero(self.table.parameter_index[0] >= 0)),
        )

    def _compute_node_moments(self, rows: Ints, columns: Ints) -> DifferentiableValues:
        """Return the implied moments V[`rows`, `columns`], with their Jacobian."""
        return DifferentiableValues(
            self.ram_matrices.node_moments[rows, columns],
            self.moment_derivatives.compute_jacobian(rows, columns).toarray(),
        )

    def _compute_item_variances(self) -> tuple[DifferentiableValues, DifferentiableValues]:
        """Return the items' total variances and their error variances."""
        implied = self._compute_node_moments(self.entries.response_nodes, self.entries.response_nodes)
        error_variances = get_diagonal(
            compute_error_covariances(self.entries, self.entry_values, self.ram_matrices)
        )
        if self.entries.make_mask(ParameterKind.UNIQUENESS).any():
            return implied, DifferentiableValues(
                error_variances, 2 * self._get_entries(ParameterKind.UNIQUENESS).jacobian
            )
        unit_variances = DifferentiableValues(np.ones(len(error_variances)), 0 * implied.jacobian)
        return unit_variances, DifferentiableValues(error_variances, -implied.jacobian)
