"""Measurement invariance across groups, and the groups' latent means where it holds."""

from dataclasses import asdict
from itertools import dropwhile
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from surveyfa.analyses.measurement.confirmation.design import CfaDesign
from surveyfa.analyses.measurement.confirmation.failure_messages import (
    describe_improper_solution,
    describe_unusable_sample,
)
from surveyfa.analyses.measurement.confirmation.model import make_model_fit
from surveyfa.analyses.measurement.confirmation.result import COMPARABLE_LEVELS, Invariance
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message
from surveyfa.core.series import IntSeries
from surveyfa.numerics.arrays import Ints
from surveyfa.numerics.inference.wald import adjust_holm
from surveyfa.numerics.sem.exceptions import NotIdentifiedError, UnusableSampleError
from surveyfa.numerics.sem.fitting import FittedModel
from surveyfa.numerics.sem.invariance import InvarianceSequence, InvarianceTest, fit_invariance_models
from surveyfa.numerics.sem.latent_means import LatentMeans
from surveyfa.numerics.sem.sample import SampleStatistics, make_sample_from_rows
from surveyfa.sample.membership import GroupMembership

MIN_GROUP_SIZE = 50
"""In simulated groups of 30, two invariance sequences in five had an improper solution."""
MAX_ITEMS_TIMES_GROUPS = 600
"""The running time grows with the cube of this product."""


def analyse_invariance(
    membership: GroupMembership, design: CfaDesign, pooled_fit: FittedModel, findings: list[Finding]
) -> Invariance | None:
    """Fit the invariance sequence across the groups, and add its findings.

    Return None, with a finding, if invariance cannot be tested.
    """
    group_codes = membership.codes[design.cases.is_analysed]
    group_sizes = pd.Series(
        np.bincount(group_codes + 1, minlength=len(membership.labels) + 1)[1:], membership.labels
    )
    if not (grouped_sample := _make_grouped_sample(design, group_codes, group_sizes, findings)):
        return None
    sample, groups = grouped_sample
    try:
        sequence = fit_invariance_models(design.model, sample)
    except NotIdentifiedError:
        findings.append(_make_untested_finding(make_message("the model is not identified within groups")))
        return None
    invariance = _build_invariance_result(sequence, design, group_sizes[groups])
    _add_invariance_findings(invariance, sequence, sample, design, findings)
    return invariance


def _make_grouped_sample(
    design: CfaDesign, group_codes: Ints, group_sizes: IntSeries, findings: list[Finding]
) -> tuple[SampleStatistics, list[str]] | None:
    """Return the sample statistics and labels of the groups that can be fitted.

    Add a finding for each excluded group. Return None if fewer than two remain, or the model is too large.
    """
    min_size = max(MIN_GROUP_SIZE, len(design.items) + 1)
    groups = list(group_sizes.index[group_sizes >= min_size])
    if small_groups := list(group_sizes.index.drop(groups)):
        reason = make_message("there are fewer than {least} respondents", least=min_size)
        findings.append(_make_excluded_groups_finding(small_groups, reason))
    if len(groups) > 2 and len(groups) * len(design.items) > MAX_ITEMS_TIMES_GROUPS:
        reason = make_message("items times groups would be over {most}", most=MAX_ITEMS_TIMES_GROUPS)
        findings.append(_make_untested_finding(reason))
        return None
    reason = make_message("fewer than two groups can be fitted")
    while len(groups) > 1:
        renumbered_codes = np.append(pd.Index(groups).get_indexer(group_sizes.index), -1)[group_codes]
        try:
            sample = make_sample_from_rows(
                design.keyed_responses, design.estimator, design.weights, renumbered_codes
            )
        except UnusableSampleError as error:
            cause = describe_unusable_sample(error, design)
            if error.group is None:
                reason = cause
                break
            findings.append(_make_excluded_groups_finding([groups.pop(error.group)], cause))
        else:
            return sample, groups
    findings.append(_make_untested_finding(reason))
    return None


def _build_invariance_result(
    sequence: InvarianceSequence, design: CfaDesign, group_sizes: IntSeries
) -> Invariance:
    """Return `sequence` as tables labelled with item, group and factor names."""
    partial_steps = list(dropwhile(lambda step: not step.freed_items, sequence.steps))
    level_tests = {str(level): level_test for level, level_test in sequence.full_invariance_tests.items()}
    level_tests |= {f"partial {step.level}": step.final for step in partial_steps}
    freed_at = {
        step.level: tuple(design.items[list(step.freed_items)]) for step in partial_steps if step.freed_items
    }
    freed_items = [
        item for step in partial_steps if step.final.holds for item in design.items[list(step.freed_items)]
    ]
    table = pd.DataFrame(map(_make_level_row, level_tests.values()), list(level_tests))
    full_levels = list(sequence.full_invariance_tests)
    table.loc[full_levels, "holds"] = table.loc[full_levels, "holds"].cummin()
    is_proper = all(step.final.fit.is_admissible for step in sequence.steps)
    return Invariance(
        table,
        is_proper,
        sequence.level,
        sequence.partial_level,
        tuple(dict.fromkeys(freed_items)),
        {str(level): items for level, items in freed_at.items()},
        tuple(design.items[[item for step in sequence.steps for item in step.biased_items]]),
        {str(level): merged for level, merged in sequence.merged_levels.items()},
        group_sizes,
        *_tabulate_latent_means(sequence.latent_means if is_proper else None, design, group_sizes.index),
    )


def _make_level_row(level_test: InvarianceTest) -> dict[str, Any]:
    """Return one row of `Invariance.table`."""
    chi_square, df, p_value, delta_cfi, difference_rmsea, calibrated_p_value = (
        level_test.difference or (np.nan,) * 6
    )
    delta_rmsea = (
        level_test.fit.fit_indices.rmsea - level_test.reference_fit.fit_indices.rmsea
        if level_test.reference_fit
        else np.nan
    )
    return asdict(make_model_fit(level_test.fit)) | {
        "delta_chi_square": chi_square,
        "delta_df": df,
        "delta_p_value": p_value,
        "delta_cfi": delta_cfi,
        "delta_calibrated_p_value": calibrated_p_value,
        "delta_rmsea": delta_rmsea,
        "rmsea_d": difference_rmsea,
        "holds": level_test.holds,
    }


def _tabulate_latent_means(
    latent: LatentMeans | None, design: CfaDesign, groups: pd.Index
) -> tuple[Any, Any, Any, Any]:
    """Return (groups, factors) latent means, 95% lower and upper limits, and Holm-adjusted flags.

    All four are None if `latent` is.
    """
    if latent is None:
        return None, None, None, None
    means, standard_errors = latent
    is_significant = np.zeros(means.shape, bool)
    p_values = 2 * special.ndtr(-abs(means[1:] / standard_errors[1:]))
    is_significant[1:] = adjust_holm(p_values.ravel()).reshape(p_values.shape) < SIGNIFICANCE_LEVEL
    margins = standard_errors * special.ndtri(1 - SIGNIFICANCE_LEVEL / 2)
    factors = design.get_factor_names(design.model)[: means.shape[1]]
    estimates, lower, upper, flags = (
        pd.DataFrame(values, groups, factors)
        for values in (means, means - margins, means + margins, is_significant)
    )
    return estimates, lower, upper, flags


def _make_excluded_groups_finding(groups: list[str], reason: Message) -> Finding:
    message = make_message(
        "The test of invariance excludes {groups}, where {why}.", groups=groups, why=reason
    )
    return Finding("group-unfitted", message, tuple(groups), level="note")


def _make_untested_finding(reason: Message) -> Finding:
    return Finding(
        "invariance-untested",
        make_message("Measurement invariance was not tested, because {why}.", why=reason),
    )


def _add_invariance_findings(
    invariance: Invariance,
    sequence: InvarianceSequence,
    sample: SampleStatistics,
    design: CfaDesign,
    findings: list[Finding],
) -> None:
    """Add findings for merged categories, an improper solution, or a lack of scalar invariance."""
    if merged_items := tuple(dict.fromkeys(design.items[merge.item] for merge in sample.merged_categories)):
        message = make_message(
            "At least one group never used one of the response categories of {items}. In the test of "
            "invariance, that category is merged with an adjacent one.",
            items=merged_items,
        )
        findings.append(Finding("categories-merged", message, merged_items, level="note"))
    if improper_fit := next(
        (step.final.fit for step in sequence.steps if not step.final.fit.is_admissible), None
    ):
        reason, names = describe_improper_solution(improper_fit, design)
        message = make_message(
            "A solution within the groups is improper, because {why}. The test of invariance is in doubt.",
            why=reason,
        )
        findings.append(Finding("improper-solution", message, names))
    elif invariance.partial_level not in COMPARABLE_LEVELS:
        message = make_message(
            "Scalar measurement invariance does not hold, even partially, so the groups' means cannot be "
            "compared."
        )
        findings.append(Finding("groups-differ", message))
    elif invariance.level not in COMPARABLE_LEVELS:
        items = tuple(
            item for level, freed in invariance.freed_at.items() if level != "strict" for item in freed
        )
        message = make_message(
            "The groups answer {items} differently at the same level of the factor. Compare their latent "
            "means, which allow for that, and not their scale scores.",
            items=items,
        )
        findings.append(Finding("groups-differ", message, items))
