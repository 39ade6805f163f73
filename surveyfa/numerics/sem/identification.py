"""Local identification: the rank of the moments' Jacobian at random parameter values."""

from dataclasses import replace

import numpy as np
import scipy

from surveyfa.numerics.arrays import Bools, Floats, compute_outer, get_diagonal
from surveyfa.numerics.sem.exceptions import NotIdentifiedError
from surveyfa.numerics.sem.implied_moments import MomentDerivatives, RamMatrices, compute_cross_product
from surveyfa.numerics.sem.model import ParameterKind
from surveyfa.numerics.sem.parameter_table import ParameterTable
from surveyfa.numerics.sem.sample import SampleStatistics

RANK_TOLERANCE = 1e-10
"""An eigenvalue of the information, scaled to a unit diagonal, counts as zero up to this value."""


def ensure_identified(table: ParameterTable, sample: SampleStatistics) -> ParameterTable:
    """Return an identified version of `table`, or raise NotIdentifiedError.

    Where binary items cannot identify a factor's variance in the later groups, that variance is fixed.
    """
    while (
        is_unidentified := find_unidentified_parameters(_compute_generic_information(table, sample))
    ).any():
        unidentified_entries = is_unidentified[table.parameter_index] & (table.parameter_index >= 0)
        variance_entries = np.flatnonzero(
            unidentified_entries[1:].any(axis=0) & table.entries.make_mask(ParameterKind.FACTOR_VARIANCE)
        )
        if unidentified_entries[0].any() or not len(variance_entries):
            locations = np.argwhere(
                unidentified_entries[:1] if unidentified_entries[0].any() else unidentified_entries
            ).tolist()
            parameters = tuple(
                table.entries.get_parameter(entry_index, group_index)
                for group_index, entry_index in locations
            )
            raise NotIdentifiedError(parameters, sample.moment_count - table.parameter_count)
        is_free = table.is_free.copy()
        is_free[1:, variance_entries[-1]] = False
        table = replace(table, is_free=is_free)
    return table


def find_unidentified_parameters(information: Floats) -> Bools:
    """Return the mask of the parameters that are involved in the null space of `information`.

    `information` is (parameters, parameters). A model is locally identified where it is non-singular
    (Rothenberg, 1971).
    """
    diagonal_values, shifted = get_diagonal(information).clip(1e-20), information.copy()
    get_diagonal(shifted)[:] -= RANK_TOLERANCE * diagonal_values
    if not scipy.linalg.lapack.dpotrf(shifted.T, lower=1, clean=0, overwrite_a=1)[1]:
        return np.zeros(len(diagonal_values), bool)
    eigenvalues, eigenvectors = np.linalg.eigh(information / compute_outer(np.sqrt(diagonal_values)))
    is_unidentified: Bools = (eigenvectors[:, eigenvalues <= RANK_TOLERANCE] ** 2).sum(axis=1) > 1e-8
    return is_unidentified


def _compute_generic_information(table: ParameterTable, sample: SampleStatistics) -> Floats:
    """Return J'J for the moments' Jacobian J at seeded random parameter values."""
    values = table.to_entry_values(np.random.default_rng(0).uniform(0.2, 0.9, table.parameter_count))
    return table.sum_group_blocks(
        [
            _compute_unweighted_information(
                RamMatrices(table.entries, group_values).differentiate_moments(selection), group.moment_mask
            )
            for group_values, selection, group in zip(values, table.selections, sample.groups, strict=True)
        ]
    )


def _compute_unweighted_information(derivatives: MomentDerivatives, moment_mask: Bools) -> Floats:
    """Return one group's information under identity weights, over the moments in `moment_mask`."""
    if moment_mask.all():
        gram = derivatives.basis.T @ derivatives.basis
        return derivatives.compute_pair_traces(gram, gram)
    rows, columns = np.nonzero(np.triu(moment_mask))
    jacobian = derivatives.compute_jacobian(rows, columns)
    return compute_cross_product(jacobian, jacobian)
