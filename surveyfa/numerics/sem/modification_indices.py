"""Modification indices (Sörbom, 1989): score tests of each cross-loading and correlated error."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.normal import invert_positive_definite
from surveyfa.numerics.sem.standardised import Standardiser

MIN_RESIDUAL_INFORMATION = 1e-6
"""A new parameter is identified if this share of its information remains, given the free ones."""


class ModificationIndices(NamedTuple):
    """Parallel arrays with one element for each candidate parameter, largest `chi_square` first."""

    is_loading: Bools
    left: Ints
    """The factor of a cross-loading, or the earlier item of a pair."""
    right: Ints
    """The item of a cross-loading, or the later item of a pair."""
    chi_square: Floats
    """The modification index: the expected decrease in the unscaled χ²."""
    expected_change: Floats
    """The expected parameter change (EPC), fully standardised."""

    @staticmethod
    def make_empty() -> ModificationIndices:
        """Return an instance with no candidates."""
        return ModificationIndices(
            np.zeros(0, bool), np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0)
        )


def compute_modification_indices(
    model: CfaModel, evaluation: ObjectiveEvaluation, standardiser: Standardiser
) -> ModificationIndices:
    """Return the modification indices of a single-group model.

    Each candidate is an item and a partner: index j < p is another item's error, and p + j is factor j. Each
    result is (candidates,). See Sörbom (1989).
    """
    p, factor_count = model.loading_mask.shape
    gradients, information = _compute_candidate_scores(evaluation, factor_count)
    candidate_pairs = np.tri(p, k=-1, dtype=bool)
    for pair in model.correlated_errors:
        candidate_pairs[max(pair), min(pair)] = False
    item, partner = np.nonzero(np.hstack([candidate_pairs, ~model.loading_mask]) & (information > 0))
    group = evaluation.groups[0]
    gradients *= group.effective_n / group.n  # as lavaan does where chi-square is (n - 1) F
    expected_changes = -gradients[item, partner] / information[item, partner]
    statistics = -group.n * expected_changes * gradients[item, partner]
    expected_changes *= _compute_standardising_factors(standardiser, factor_count)[item, partner]
    order = np.argsort(-statistics, kind="stable")
    left = np.where(partner < p, partner, partner - p)
    return ModificationIndices(
        partner[order] >= p, left[order], item[order], statistics[order], expected_changes[order]
    )


def _compute_candidate_scores(evaluation: ObjectiveEvaluation, factor_count: int) -> tuple[Floats, Floats]:
    """Return each candidate's gradient, and its information given the free parameters.

    Both are (items, items + factors). The information is 0 for a candidate that would not be identified.
    """
    entries = evaluation.table.entries
    discrepancy = evaluation.discrepancies[0]
    derivatives = evaluation.moment_derivatives[0]
    p = len(entries.response_nodes)
    item_factor_covariances = evaluation.ram_matrices[0].node_moments[
        : entries.observed_count, entries.factor_nodes[:factor_count]
    ]
    partners = np.hstack([np.eye(entries.observed_count, p), item_factor_covariances])
    weighted_derivatives = discrepancy.weight_derivatives(derivatives)
    inverse_information = invert_positive_definite(
        evaluation.information
        if evaluation.is_complete
        else derivatives.compute_inner_products(weighted_derivatives)
    )[0]
    marginal_information = discrepancy.compute_candidate_information(partners)[:p]
    residual_information = marginal_information.copy()
    for item in range(p):
        cross_information = 2 * np.hstack(
            [weighted_derivatives[:, item, :item], weighted_derivatives[:, item] @ item_factor_covariances]
        )
        residual_information[item, np.r_[:item, p : p + factor_count]] -= np.einsum(
            "ac,ac->c", inverse_information @ cross_information, cross_information
        )
    is_identified = residual_information > MIN_RESIDUAL_INFORMATION * marginal_information + 1e-12
    return 2 * discrepancy.moment_gradient[:p] @ partners, np.where(is_identified, residual_information, 0)


def _compute_standardising_factors(standardiser: Standardiser, factor_count: int) -> Floats:
    """Return (items, items + factors) multipliers that standardise each candidate's change.

    They are NaN where an item's or an error's variance is negative.
    """
    inverse_item_sds, inverse_error_sds = (
        np.sqrt(divide_safely(np.ones(1), variances.values))
        for variances in (standardiser.item_variances, standardiser.error_variances)
    )
    factor_sds = np.sqrt(standardiser.factor_variances.values[:factor_count].clip(0)) * standardiser.signs
    return np.hstack([np.outer(inverse_error_sds, inverse_error_sds), np.outer(inverse_item_sds, factor_sds)])
