"""Score (Lagrange multiplier) tests of freeing one item's equality constraints between groups."""

from collections.abc import Iterable

import numpy as np
import scipy

from surveyfa.numerics.arrays import Bools, Floats, compute_outer, get_diagonal
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.fitting import FittedModel
from surveyfa.numerics.sem.implied_moments import select_entries
from surveyfa.numerics.sem.model import ParameterKind
from surveyfa.numerics.sem.modification_indices import MIN_RESIDUAL_INFORMATION
from surveyfa.numerics.sem.normal import compute_cholesky_factor


def compute_score_tests(
    fit: FittedModel, kind: ParameterKind, items: Iterable[int]
) -> dict[int, tuple[float, int]]:
    """Return each item's unscaled statistic and df for freeing its parameters of `kind`.

    An item is omitted if freeing it would not change the fit. This is Rao's (1948) score test, with expected
    information.
    """
    entries = fit.evaluation.table.entries
    is_constrained = entries.make_mask(kind) & fit.evaluation.table.is_constrained
    gradient, marginal_information, residual_information = _compute_constraint_scores(
        fit.evaluation, is_constrained
    )
    entry_items, tests = np.tile(entries.first[is_constrained], len(fit.sample.groups) - 1), {}
    for item in items:
        indices = np.flatnonzero(entry_items == item)
        scales = np.sqrt(marginal_information[indices])
        eigenvalues, eigenvectors = np.linalg.eigh(
            residual_information[np.ix_(indices, indices)] / compute_outer(scales)
        )
        if (is_identified := eigenvalues > MIN_RESIDUAL_INFORMATION).any():
            statistic = (
                ((gradient[indices] / scales) @ eigenvectors[:, is_identified]) ** 2
                / eigenvalues[is_identified]
            ).sum()
            tests[item] = fit.sample.effective_n * float(statistic), int(is_identified.sum())
    return tests


def find_most_significant_item(tests: dict[int, tuple[float, int]]) -> int:
    """Return the item whose (statistic, df) in `tests` has the smallest p-value.

    Items are ranked by the Wilson-Hilferty normal score, because the p-values can underflow.
    """

    def compute_normal_score(item: int) -> float:
        statistic, df = tests[item]
        return float((np.cbrt(statistic / df) - 1 + 2 / (9 * df)) * np.sqrt(df))

    return max(tests, key=compute_normal_score)


def _compute_constraint_scores(
    evaluation: ObjectiveEvaluation, is_constrained: Bools
) -> tuple[Floats, Floats, Floats]:
    """Return the gradient and information of the constrained entries of each group after the first.

    The results are the gradient, the information's diagonal, and the information given the free parameters.
    """
    table, constraint_count = evaluation.table, int(is_constrained.sum())
    extended_count = table.parameter_count + constraint_count * (len(evaluation.groups) - 1)
    gradient, information = np.zeros(extended_count), np.zeros((extended_count, extended_count))
    for g, parameter_index in enumerate(table.parameter_index):
        entry_mask = (parameter_index >= 0) | is_constrained
        derivatives = evaluation.ram_matrices[g].differentiate_moments(
            select_entries(table.entries, entry_mask)
        )
        target_indices = table.group_parameter_indices[g]
        source_indices = np.flatnonzero(parameter_index[entry_mask] >= 0)
        if g:
            target_indices = np.append(
                target_indices,
                table.parameter_count + (g - 1) * constraint_count + np.arange(constraint_count),
            )
            source_indices = np.append(source_indices, np.flatnonzero(is_constrained[entry_mask]))
        gradient[target_indices] += (
            evaluation.group_weights[g]
            * derivatives.compute_traces(evaluation.discrepancies[g].moment_gradient)[source_indices]
        )
        block = evaluation.discrepancies[g].compute_expected_information(derivatives)[
            np.ix_(source_indices, source_indices)
        ]
        information[np.ix_(target_indices, target_indices)] += evaluation.group_weights[g] * block
    free_slice, released_slice = slice(table.parameter_count), slice(table.parameter_count, None)
    cholesky_factor = compute_cholesky_factor(information[free_slice, free_slice])
    whitened_cross_information = scipy.linalg.solve_triangular(
        cholesky_factor, information[free_slice, released_slice], lower=True, check_finite=False
    )
    return (
        gradient[released_slice],
        get_diagonal(information)[released_slice],
        information[released_slice, released_slice]
        - whitened_cross_information.T @ whitened_cross_information,
    )
