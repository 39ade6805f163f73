"""Choosing the items to drop, and recording the effect of each removal."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.retention.candidates import make_candidate_solutions
from surveyfa.analyses.exploration.retention.compute import compute_max_factor_count, retain_factors
from surveyfa.analyses.exploration.retention.result import Retention
from surveyfa.analyses.exploration.retention.rules import apply_rules
from surveyfa.analyses.measurement.shortening.refits import SubsetSolution, fit_item_subset
from surveyfa.core.cutoffs import MIN_MARKER_COUNT
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools
from surveyfa.numerics.progress import report_progress
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate, estimate_correlations
from surveyfa.sample.dropping import DroppedItems
from surveyfa.sample.pearson import (
    compute_pearson_correlations,
    require_enough_rows,
    require_independent_items,
)
from surveyfa.sample.scales import Scales, resolve_declared_scales

SUMMARY_STATISTICS = ("share", "rmsr", "rmsea")
STEP_COLUMNS = [
    "reason",
    "loading",
    "second_loading",
    "items",
    *SUMMARY_STATISTICS,
    *(f"{name}_before" for name in SUMMARY_STATISTICS),
]
type RemovalStep = tuple[int, SubsetSolution | None, SubsetSolution | None]
"""The removed item's index, and the solutions before and after its removal."""


def choose_drops(
    cases: Cases, holdout_mask: Bools | None, settings: Settings, findings: list[Finding]
) -> DroppedItems | None:
    """Return the items that `drop="auto"` removes: weak or cross-loading ones, worst first.

    The solution is refitted after each removal, with the number of factors held at that of the full item set.
    """
    if settings.drop != "auto":
        return None
    correlation = _correlate_all_items(cases, holdout_mask, settings)
    factor_count = _determine_factor_count(correlation, settings)
    scales = resolve_declared_scales(cases, settings)
    steps: list[RemovalStep] = []
    current = (
        fit_item_subset(correlation, np.arange(len(cases.items)), factor_count, settings)
        if factor_count
        else None
    )
    while current and (step := _find_next_removal(current, scales, settings)):
        steps.append(step)
        current = step[2]
        report_progress("Selecting items to drop", len(steps), None)
    if current and (spared_items := cases.get_item_names(list(current.violations))):
        message = make_message(
            "`drop` kept {items}, although weak or cross-loading, so that no $factor or scale falls under "
            "three items.",
            items=spared_items,
        )
        findings.append(Finding("items-spared", message, spared_items))
    table = _tabulate_steps(steps, cases)
    return DroppedItems(tuple(table.index), factor_count, table)


def tabulate_drops(
    drops: DroppedItems,
    cases: Cases,
    retention: Retention,
    holdout_mask: Bools | None,
    settings: Settings,
    findings: list[Finding],
) -> pd.DataFrame:
    """Return a row per dropped item, with its loadings and the fit before and after its removal.

    Without a holdout sample, also add a finding on selection bias.
    """
    if drops.items and holdout_mask is None:
        findings.append(
            _make_selection_bias_finding(
                drops.steps is not None, can_use_holdout=len(cases.respondents) == cases.row_count
            )
        )
    if drops.steps is not None:
        return drops.steps
    order, factor_count = cases.items.get_indexer(pd.Index(drops.items)).tolist(), retention.factors
    try:
        correlation = _correlate_all_items(cases, holdout_mask, settings) if factor_count else None
    except SurveyError:  # a dropped item can be constant or a duplicate, so that the full set has no solution
        correlation = None
    remaining_sets = [
        np.delete(np.arange(len(cases.items)), order[:removed_count])
        for removed_count in range(len(order) + 1)
    ]
    fits = [
        fit_item_subset(correlation, item_indices, factor_count, settings) if correlation else None
        for item_indices in remaining_sets
    ]
    return _tabulate_steps(list(zip(order, fits, fits[1:], strict=False)), cases)


def _correlate_all_items(cases: Cases, holdout_mask: Bools | None, settings: Settings) -> CorrelationEstimate:
    """Return the correlations of all items, before any is dropped, in the exploratory sample.

    Findings are discarded: they are reported later, for the retained items.
    """
    exploratory_cases = cases if holdout_mask is None else cases.exclude_rows(holdout_mask)
    require_enough_rows(exploratory_cases, settings)
    pearson = compute_pearson_correlations(exploratory_cases, settings)
    require_independent_items(pearson, settings, [])
    return estimate_correlations(exploratory_cases, pearson, settings, [])


def _determine_factor_count(correlation: CorrelationEstimate, settings: Settings) -> int:
    """Return `settings.factors`, or the count that its rule retains, without reporting findings."""
    max_count = compute_max_factor_count(correlation, settings)
    if isinstance(settings.factors, int):
        return settings.factors
    candidates = make_candidate_solutions(correlation, settings)
    rule_counts = apply_rules(correlation, candidates, settings)
    return retain_factors(max_count, rule_counts, correlation, candidates, None, settings, []).factors


def _find_next_removal(
    current: SubsetSolution, scales: Scales | None, settings: Settings
) -> RemovalStep | None:
    """Return the removal of the worst flagged item that leaves every factor and scale large enough."""
    for item_index in current.violations:
        primary_factor = current.absolute_loadings[current.find_item_row(item_index)].argmax()
        item_counts = [current.primary_item_counts[primary_factor]]
        if scales:
            scale_sizes = abs(scales.keys[current.item_indices]).sum(axis=0)
            item_counts += list(scale_sizes[scales.keys[item_index] != 0])
        if min(item_counts) <= MIN_MARKER_COUNT:
            continue
        after = fit_item_subset(
            current.correlation,
            current.item_indices[current.item_indices != item_index],
            len(current.primary_item_counts),
            settings,
        )
        # The refit can change the other items' primary factors.
        if after and _count_marker_deficit(after) <= _count_marker_deficit(current):
            return item_index, current, after
    return None


def _count_marker_deficit(solution: SubsetSolution) -> int:
    """Return the total number of primary items by which factors fall short of `MIN_MARKER_COUNT`."""
    return int((MIN_MARKER_COUNT - solution.primary_item_counts).clip(0).sum())


def _tabulate_steps(steps: Sequence[RemovalStep], cases: Cases) -> pd.DataFrame:
    rows = []
    for removed_count, (item_index, before, after) in enumerate(steps, 1):
        row: dict[str, object] = {"reason": "listed", "items": len(cases.items) - removed_count}
        if before:
            primary_loading, secondary_loading = before.top_loadings[:, before.find_item_row(item_index)]
            row |= {
                "reason": before.violations.get(item_index, "listed"),
                "loading": primary_loading,
                "second_loading": secondary_loading,
            }
            row |= {f"{name}_before": value for name, value in before.summary.items()}
        rows.append(row | (after.summary if after else {}))
    return pd.DataFrame(rows, cases.items[[item_index for item_index, _, _ in steps]], STEP_COLUMNS)


def _make_selection_bias_finding(is_data_driven: bool, can_use_holdout: bool) -> Finding:
    """Return the finding that fit and reliability are optimistic after selecting items.

    `can_use_holdout` is False if respondents have several rows, where a holdout confirms nothing.
    """
    remedy = make_message("new answers, or set `holdout`") if can_use_holdout else make_message("new answers")
    definite_message = make_message(
        "The items were chosen on the same data that evaluate them, so the fit and the reliability are "
        "optimistically biased. Confirm the shorter questionnaire on {way}.",
        way=remedy,
    )
    conditional_message = make_message(
        "If the dropped items were chosen by looking at these answers, the fit and the reliability are "
        "optimistically biased. Confirm the shorter questionnaire on {way}.",
        way=remedy,
    )
    return Finding(
        "fit-flattered",
        definite_message if is_data_driven else conditional_message,
        level="warning" if is_data_driven else "note",
    )
