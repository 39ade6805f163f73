"""WLSMV: diagonally weighted least squares on thresholds and polychoric correlations.

See Muthén, du Toit and Spisic (1997).
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.correlation.categories import ItemCategories, compute_cross_tables, compute_thresholds
from surveyfa.numerics.correlation.polychoric import estimate_polychoric
from surveyfa.numerics.sem.implied_moments import MomentDerivatives, compute_cross_product
from surveyfa.numerics.sem.influence import compute_correlation_influences, compute_threshold_influences
from surveyfa.numerics.sem.objective import Discrepancy, GroupObjective, ScalingTraces
from surveyfa.numerics.sem.sampling_correlations import SamplingCorrelations


class OrdinalGroup(GroupObjective):
    """The diagonally weighted least squares objective of one group with ordinal items.

    `rows` and `columns` locate the fitted moments in `moments`: correlations first, then negated thresholds.
    `moments` is square, with p + max(`threshold_counts`) rows. See Muthén, du Toit and Spisic (1997).
    """

    def __init__(self, items: Sequence[ItemCategories], weights: Floats, threshold_counts: Ints) -> None:
        """`threshold_counts` has the number of each item's thresholds among the moments.

        A single group needs none, because they would fit exactly.
        """
        p, self.n, self.effective_n = len(items), len(weights), len(weights) - 1
        self.items, self.row_weights = items, weights
        tables = compute_cross_tables(items, weights)[0]
        pairs = np.argwhere(np.triu(tables.any(axis=(2, 3)), 1)).T
        threshold_indices = np.argwhere(np.arange(threshold_counts.max()) < threshold_counts[:, None]).T
        self.rows = np.r_[pairs[0], threshold_indices[0]]
        self.columns = np.r_[pairs[1], p + threshold_indices[1]]
        self.pair_count, self.matrix_size = len(pairs[0]), p + int(threshold_counts.max())
        estimates, influences = _estimate_moments(tables, pairs, threshold_indices)
        self.moments = self._to_symmetric_matrix(estimates) + np.eye(self.matrix_size)
        self.moment_mask = self._to_symmetric_matrix(np.ones(len(estimates))) > 0
        self._set_moment_weights(items, weights, tables, influences)

    def _set_moment_weights(
        self, items: Sequence[ItemCategories], weights: Floats, tables: Floats, influences: Floats
    ) -> None:
        """Weight each moment by its inverse sampling variance, and set `sampling_correlations`."""
        first_items = self.rows
        second_items = np.r_[self.columns[: self.pair_count], self.rows[self.pair_count :]]
        squared_weight_tables = tables if (weights == 1).all() else compute_cross_tables(items, weights**2)[0]
        standard_errors = np.sqrt(
            (_add_missing_category(squared_weight_tables, first_items, second_items) * influences**2).sum(
                axis=(1, 2)
            )
        ).clip(1e-100)
        # The influences of a correlation at its bound can underflow, which must not give a huge weight.
        self.root_weights = np.where(standard_errors > 1e-7, 1 / (standard_errors * np.sqrt(self.n)), 1e-3)
        self.moment_weights = self._to_symmetric_matrix(self.root_weights**2)
        codes = np.array([item.codes + 1 for item in items], np.uint8)
        self.sampling_correlations = SamplingCorrelations(
            influences / standard_errors[:, None, None], first_items, second_items, codes, weights
        )

    def _to_symmetric_matrix(self, values: Floats) -> Floats:
        """Return the symmetric matrix that has `values` at the fitted moments, and zero elsewhere."""
        matrix = np.zeros((self.matrix_size, self.matrix_size))
        matrix[self.rows, self.columns] = matrix[self.columns, self.rows] = values
        return matrix

    def evaluate_discrepancy(self, implied_moments: Floats) -> OrdinalDiscrepancy:
        return OrdinalDiscrepancy(self, implied_moments - self.moments)

    def compute_baseline_discrepancy(self) -> float:
        weighted_moments = self.moments[self.rows, self.columns] * self.root_weights
        return float(np.square(weighted_moments)[: self.pair_count].sum()) / 2

    def compute_scaling_traces(self) -> tuple[ScalingTraces, ScalingTraces]:
        return self._scaling_traces

    @cached_property
    def _scaling_traces(self) -> tuple[ScalingTraces, ScalingTraces]:
        moment_counts = len(self.rows), self.pair_count
        traces = {
            moment_count: ScalingTraces(moment_count, self.sampling_correlations.sum_squares(moment_count))
            for moment_count in set(moment_counts)
        }
        return traces[moment_counts[0]], traces[moment_counts[1]]


def _estimate_moments(tables: Floats, pairs: Ints, threshold_indices: Ints) -> tuple[Floats, Floats]:
    """Return the polychoric correlations and negated thresholds, and an influence table for each."""
    (i, j), (item, threshold_index), margins = pairs, threshold_indices, np.einsum("iicc->ic", tables)
    thresholds, rho = compute_thresholds(margins), estimate_polychoric(tables[None])[0, i, j]
    all_threshold_influences = compute_threshold_influences(margins, thresholds)
    counts = np.ascontiguousarray(tables[i, j].transpose(1, 2, 0))
    pair_influences = compute_correlation_influences(
        counts, rho, (i, j), thresholds, all_threshold_influences
    )
    selected_threshold_influences = all_threshold_influences[item, threshold_index, :, None].repeat(
        pair_influences.shape[1], axis=2
    )
    influences = np.concatenate([pair_influences, -selected_threshold_influences])
    return np.r_[rho, -thresholds[item, threshold_index]], influences


def _add_missing_category(tables: Floats, first_items: Ints, second_items: Ints) -> Floats:
    """Return the pairs' contingency tables, with a category 0 for a missing value on one item."""
    joint_tables, margins = tables[first_items, second_items], np.einsum("iicc->ic", tables)
    padded = np.pad(joint_tables, ((0, 0), (1, 0), (1, 0)))
    padded[:, 1:, 0] = (margins[first_items] - joint_tables.sum(axis=2)).clip(0)
    padded[:, 0, 1:] = (margins[second_items] - joint_tables.sum(axis=1)).clip(0)
    return padded


class OrdinalDiscrepancy(Discrepancy):
    """The weighted least squares discrepancy and its derivatives at one set of implied moments."""

    has_linear_gradient = True

    def __init__(self, group: OrdinalGroup, residuals: Floats) -> None:
        self.group, self.moment_gradient = group, group.moment_weights * residuals / 2
        self.value = float(np.vdot(self.moment_gradient, residuals)) / 2

    def compute_expected_information(self, derivatives: MomentDerivatives) -> Floats:
        jacobian = self._compute_weighted_jacobian(derivatives)
        return compute_cross_product(jacobian, jacobian)

    def compute_observed_information(self, derivatives: MomentDerivatives) -> Floats:
        return self.compute_expected_information(derivatives)

    def weight_derivatives(self, derivatives: MomentDerivatives) -> Floats:
        matrices = derivatives.to_dense_matrices()
        matrices *= self.group.moment_weights / 2
        return matrices

    def compute_candidate_information(self, vectors: Floats) -> Floats:
        return self.group.moment_weights @ vectors**2

    def compute_score_moments(self, derivatives: MomentDerivatives) -> list[Floats]:
        """Return J'GJ and J'GGJ, for the weighted Jacobian J and the sampling correlations G."""
        jacobian = self._compute_weighted_jacobian(derivatives)
        product = self.group.sampling_correlations.apply_to_jacobian(jacobian)
        return [jacobian.T @ product, product.T @ product]

    def _compute_weighted_jacobian(self, derivatives: MomentDerivatives) -> scipy.sparse.csr_array:
        return derivatives.compute_jacobian(self.group.rows, self.group.columns, self.group.root_weights)
