"""Minimise a model's discrepancy from one start, and from further starts if that fails."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.sem.admissibility import AdmissibilityViolation, find_violations
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.identification import find_unidentified_parameters
from surveyfa.numerics.sem.optimizer import minimise_discrepancy
from surveyfa.numerics.sem.parameter_table import ParameterTable
from surveyfa.numerics.sem.sample import SampleStatistics
from surveyfa.numerics.sem.start_values import perturb_start_values

MAX_RESTARTS = 4
RESTART_PARAMETER_BUDGET = 800
"""The limit on restarts times parameters, since runs that do not converge are the slowest."""


class OptimizationResult(NamedTuple):
    """The last evaluation of one run, whether it converged, and its admissibility violations."""

    evaluation: ObjectiveEvaluation
    converged: bool
    violations: tuple[AdmissibilityViolation, ...]


def minimise_with_restarts(
    table: ParameterTable, sample: SampleStatistics, warm_values: Floats | None, use_multistart: bool
) -> OptimizationResult:
    """Return the best result, trying starts until one converges to a proper solution.

    `warm_values` are a similar model's entry values, and are tried first. Without them, `use_multistart`
    tries every start, for models with local minima. With missing values the search uses the complete-data
    approximation, and FIML refines its result.
    """
    approximate_groups = [group.approximation for group in sample.groups]
    results = []
    for start in _iter_start_values(table, warm_values):
        try:
            results.append(
                _run_optimizer(ObjectiveEvaluation(table, approximate_groups, table.to_parameters(start)))
            )
        except np.linalg.LinAlgError:
            continue  # `warm_values` may imply moments that are not positive definite
        if (
            results[-1].converged
            and not results[-1].violations
            and not (use_multistart and warm_values is None)
        ):
            break
    best = _select_best_result(results)
    if not sample.uses_fiml:
        return best
    start = best.evaluation.parameters if best.converged else table.to_parameters(table.start_values)
    final = _run_optimizer(ObjectiveEvaluation(table, sample.groups, start))
    return final._replace(converged=final.converged and all(group.converged for group in sample.groups))


def _select_best_result(results: list[OptimizationResult]) -> OptimizationResult:
    """Return the lowest converged result, or else the first result.

    A minimum above the first run's final value is only a local one, and is ignored.
    """
    first = results[0]
    minima = [
        result
        for result in results
        if result.converged and result.evaluation.value <= first.evaluation.value + 1e-9
    ]
    return min(minima, key=lambda result: round(result.evaluation.value, 9), default=first)


def _iter_start_values(table: ParameterTable, warm_values: Floats | None) -> Iterator[Floats]:
    """Yield `warm_values` if given, the table's start values, and then perturbations of those."""
    if warm_values is not None:
        yield warm_values
    yield table.start_values
    for seed in range(min(MAX_RESTARTS, RESTART_PARAMETER_BUDGET // table.parameter_count)):
        yield perturb_start_values(table.entries, table.start_values, seed)


def _run_optimizer(start: ObjectiveEvaluation) -> OptimizationResult:
    """Minimise from `start`. A minimum with singular information does not count as converged."""
    evaluation, converged = minimise_discrepancy(start)
    # Singular information means that the minimum is not unique (empirical underidentification).
    return OptimizationResult(
        evaluation,
        converged and not find_unidentified_parameters(evaluation.approximate_information).any(),
        find_violations(evaluation),
    )
