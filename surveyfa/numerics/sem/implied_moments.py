"""The moments that a RAM model implies, and their derivatives.

With F = inv(I - B), all nodes have the moments V = F Psi F', and M is the observed block of V. Psi is X + X'
for the matrix X that the entries fill, so a variance's entry holds half the variance. Every entry's
derivative is then dM = u v' + v u', where u is a column of F and v is a column of F or V, so no larger array
is needed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.sem.ram_entries import RamEntries


@dataclass(frozen=True, eq=False)
class EntrySelection:
    """A subset of RAM entries: the `columns` of [F V] that they use, and `u` and `v` indices into those."""

    columns: Ints
    u: Ints
    v: Ints


def select_entries(entries: RamEntries, entry_mask: Bools) -> EntrySelection:
    """Return the `EntrySelection` of the entries in `entry_mask`."""
    node_count = len(entries.template[0])
    required_columns = np.concatenate(
        [
            entries.row[entry_mask],
            entries.column[entry_mask] % node_count + node_count * entries.is_directed[entry_mask],
        ]
    )
    columns, indices = np.unique(required_columns, return_inverse=True)
    return EntrySelection(columns, *indices.reshape(2, -1))


@dataclass(frozen=True, eq=False)
class MomentDerivatives:
    """The derivatives dM = u v' + v u' of selected entries. `u` and `v` index columns of `basis`."""

    basis: Floats
    u: Ints
    v: Ints

    @cached_property
    def vectors(self) -> tuple[Floats, Floats]:
        """The vectors u and v of all entries, as two (nodes, entries) arrays."""
        return self.basis.take(self.u, axis=1), self.basis.take(self.v, axis=1)

    def compute_gram(self, matrix: Floats) -> Floats:
        """Return basis' @ `matrix` @ basis."""
        return self.basis.T @ matrix @ self.basis

    def compute_traces(self, matrix: Floats) -> Floats:
        """Return tr(`matrix` dM) for each entry."""
        return 2 * self.compute_gram(matrix)[self.u, self.v]

    def compute_pair_traces(self, left_gram: Floats, right_gram: Floats) -> Floats:
        """Return (entries, entries) tr(dM_i A dM_j B), from `compute_gram` of A and of B."""
        u, v = self.u, self.v
        left_u, left_v, right_u, right_v = left_gram[u], left_gram[v], right_gram[u], right_gram[v]
        cross_term = left_u.take(v, axis=1) * right_v.take(u, axis=1)
        result = left_u.take(u, axis=1) * right_v.take(v, axis=1)
        result += left_v.take(v, axis=1) * right_u.take(u, axis=1)
        result += cross_term
        result += cross_term.T
        return result

    def compute_inner_products(self, weighted_derivatives: Floats) -> Floats:
        """Return (entries, entries) tr(Y_i dM_j), from a symmetric matrix Y_i for each entry."""
        u, v = self.vectors
        half = weighted_derivatives.reshape(len(weighted_derivatives), -1) @ (u[:, None] * v[None]).reshape(
            -1, len(self.u)
        )
        return half + half.T

    def compute_jacobian(
        self, rows: Ints, columns: Ints, scales: Floats | float = 1.0
    ) -> scipy.sparse.csr_array:
        """Return the (moments, entries) Jacobian of M[`rows`, `columns`], each row times its scale.

        It is sparse, since nearly every u is.
        """
        u, v = self.vectors
        moment_index = np.full((len(u), len(u)), -1)
        moment_index[rows, columns] = moment_index[columns, rows] = np.arange(len(rows))
        node, entry = np.nonzero(u)
        nonzero_index, other_node = np.nonzero((v.T != 0)[entry] & (moment_index >= 0)[node])
        node, entry = node[nonzero_index], entry[nonzero_index]
        moment = moment_index[node, other_node]
        values = u[node, entry] * v[other_node, entry] * (scales * (1 + (rows == columns)))[moment]
        return scipy.sparse.csr_array((values, (moment, entry)), shape=(len(rows), len(self.u)))

    def to_dense_matrices(self) -> Floats:
        """Return each entry's dM, as an (entries, nodes, nodes) array."""
        u, v = self.vectors
        matrices: Floats = np.stack([u.T, v.T], axis=2) @ np.stack([v.T, u.T], axis=1)
        return matrices


def compute_cross_product(left: scipy.sparse.csr_array, right: scipy.sparse.csr_array) -> Floats:
    """Return `left`' @ `right` of two sparse Jacobians, as a dense array."""
    product: Floats = (left.T @ right).toarray()
    return product


class RamMatrices:
    """One group's RAM matrices at given entry values, and the implied `moments` M."""

    def __init__(self, entries: RamEntries, values: Floats) -> None:
        filled = entries.template.copy()
        filled[entries.is_directed.astype(int), entries.row, entries.column] = values
        half_psi, b = filled
        self.total_effects = np.linalg.inv(np.eye(len(b)) - b)
        self.psi = half_psi + half_psi.T
        self.node_moments = self.total_effects @ self.psi @ self.total_effects.T
        self.moments = self.node_moments[: entries.observed_count, : entries.observed_count]

    def differentiate_moments(self, selection: EntrySelection, all_nodes: bool = False) -> MomentDerivatives:
        """Return the derivatives of M, or of V with `all_nodes`, in the selected entries."""
        rows = slice(None if all_nodes else len(self.moments))
        return MomentDerivatives(
            np.hstack([self.total_effects[rows], self.node_moments[rows]])[:, selection.columns],
            selection.u,
            selection.v,
        )

    def compute_second_order_term(
        self, selection: EntrySelection, derivatives: MomentDerivatives, moment_gradient: Floats
    ) -> Floats:
        """Return (entries, entries) tr(`moment_gradient` d²M), the Hessian's second-order term."""
        node_count = len(self.total_effects)
        path_gram = np.zeros((2 * node_count, 2 * node_count))
        path_gram[node_count:, :node_count] = self.total_effects
        path_gram[:node_count, node_count:] = self.total_effects.T
        path_gram[node_count:, node_count:] = self.node_moments
        return derivatives.compute_pair_traces(
            2 * derivatives.compute_gram(moment_gradient), path_gram[selection.columns][:, selection.columns]
        )
