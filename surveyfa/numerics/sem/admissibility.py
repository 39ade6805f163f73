"""Detect improper solutions: Heywood cases, and correlations that are not positive definite."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, get_diagonal, to_correlations
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.implied_moments import RamMatrices
from surveyfa.numerics.sem.model import ParameterKind
from surveyfa.numerics.sem.ram_entries import RamEntries


class AdmissibilityViolation(NamedTuple):
    """One reason why a solution is improper, with the items or factors (`members`) and the group."""

    kind: ParameterKind
    """UNIQUENESS or FACTOR_VARIANCE: the members' variances (or second-order disturbances) are negative.
    FACTOR_COVARIANCE or CORRELATED_ERROR: their correlation matrix is not positive definite.
    """
    members: tuple[int, ...]
    group: int


def find_violations(evaluation: ObjectiveEvaluation) -> tuple[AdmissibilityViolation, ...]:
    """Return the admissibility violations in all groups. A proper solution has none."""
    entries, violations = evaluation.table.entries, []
    for group_index, (entry_values, ram) in enumerate(
        zip(evaluation.entry_values, evaluation.ram_matrices, strict=True)
    ):
        residual_covariances = compute_error_covariances(entries, entry_values, ram)
        factor_covariances = ram.psi[np.ix_(entries.factor_nodes, entries.factor_nodes)]
        for kind, member_mask in [
            (ParameterKind.UNIQUENESS, get_diagonal(residual_covariances) < 0),
            (ParameterKind.FACTOR_VARIANCE, get_diagonal(factor_covariances) < 0),
            (ParameterKind.FACTOR_COVARIANCE, _find_indefinite_members(factor_covariances)),
            (ParameterKind.CORRELATED_ERROR, _find_indefinite_members(residual_covariances)),
        ]:
            if member_mask.any():
                violations.append(
                    AdmissibilityViolation(kind, tuple(np.flatnonzero(member_mask).tolist()), group_index)
                )
    return tuple(violations)


def compute_error_covariances(entries: RamEntries, entry_values: Floats, ram: RamMatrices) -> Floats:
    """Return the (p, p) covariance matrix of the items' errors.

    An ordinal item's uniqueness is not a parameter: it is the latent response's variance minus the common
    variance.
    """
    covariances: Floats = ram.psi[np.ix_(entries.response_nodes, entries.response_nodes)]
    if not entries.make_mask(ParameterKind.UNIQUENESS).any():
        scales = entry_values[entries.make_mask(ParameterKind.SCALE)]
        common_variances = get_diagonal(ram.node_moments)[entries.response_nodes]
        get_diagonal(covariances)[:] = (scales**-2 if len(scales) else 1) - common_variances
    return covariances


def _find_indefinite_members(covariances: Floats) -> Bools:
    """Return the mask of the variables that dominate the eigenvector of a negative eigenvalue.

    Only variables with a positive variance are considered.
    """
    member_mask: Bools = (get_diagonal(covariances) > 0) & (np.count_nonzero(covariances, axis=0) > 1)
    if member_mask.any():
        eigenvalues, eigenvectors = np.linalg.eigh(
            to_correlations(covariances[np.ix_(member_mask, member_mask)])
        )
        member_mask[member_mask] = (eigenvalues[0] < 0) & (
            abs(eigenvectors[:, 0]) > 0.3 * abs(eigenvectors[:, 0]).max()
        )
    return member_mask
