"""Welch's tests of group differences in scale scores, for each `compare` column."""

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.scales.means import ScaleScores
from surveyfa.analyses.relations.comparisons.result import GroupComparison
from surveyfa.core.cutoffs import MIN_CELL_SIZE, SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.inference import studentized_range, welch
from surveyfa.numerics.inference.wald import adjust_holm
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import (
    assign_respondent_groups,
    encode_in_natural_order,
    parse_continuous_labels,
    recode_retained_groups,
)
from surveyfa.sample.membership import MAX_GROUP_COUNT
from surveyfa.sample.withholding import WithheldMasks, make_withholding_finding, suppress_group_members


def compare_scores(
    cases: Cases,
    scale_scores: ScaleScores,
    withheld: WithheldMasks,
    settings: Settings,
    findings: list[Finding],
) -> dict[str, GroupComparison]:
    """Return the group comparison of the scale scores for each `compare` column.

    Groups below `MIN_CELL_SIZE` are excluded, and further respondents are withheld where a subtraction could
    identify them. With `segments`, a continuous column is skipped.
    """
    comparisons = {}
    for name, column in cases.responses.backgrounds.items():
        codes, labels = encode_in_natural_order(column.where(cases.is_analysed))
        if settings.segments and parse_continuous_labels(labels) is not None:
            continue  # the column only profiles the segments
        respondent_groups, hidden_group_count = _find_visible_groups(name, codes, labels, cases)
        scores, visible_respondent_count = scale_scores.scores.to_numpy(), int((respondent_groups >= 0).sum())
        respondent_groups = suppress_group_members(
            cases,
            name,
            np.where(withheld[name], -1, respondent_groups),
            ~np.isnan(scores) & cases.is_analysed[:, None],
        )
        is_visible = _require_two_groups(name, respondent_groups, labels)
        codes = recode_retained_groups(
            np.where(codes >= 0, respondent_groups[cases.respondent_index], -1), is_visible
        )
        summary = welch.summarise_groups(
            scores, cases.weights, codes, int(is_visible.sum()), cases.cluster_index
        )
        compared_count = int((recode_retained_groups(respondent_groups, is_visible) >= 0).sum())
        withheld_respondent_count = visible_respondent_count - compared_count
        comparisons[name] = _test_group_differences(
            summary.suppress_small_groups(MIN_CELL_SIZE),
            labels[is_visible],
            scale_scores.scores.columns,
            hidden_group_count,
            withheld_respondent_count,
        )
        if withheld_respondent_count and name != getattr(cases.responses.group, "name", None):
            findings.append(make_withholding_finding(name, withheld_respondent_count))
        if hidden_group_count:
            # The groups are counted and not named, because a rare label can be identifying free text.
            message = make_message(
                "In “{column}”, groups of fewer than {least} respondents are neither shown nor tested: "
                "{count}.",
                column=name,
                least=MIN_CELL_SIZE,
                count=hidden_group_count,
            )
            findings.append(Finding("small-groups", message, (name,), "note"))
    return comparisons


def _find_visible_groups(name: str, codes: Ints, labels: pd.Index, cases: Cases) -> tuple[Ints, int]:
    """Return each respondent's group code (-1 if too small to show) and the hidden group count."""
    if not 2 <= len(labels) <= MAX_GROUP_COUNT:
        advice = " For a measure such as age, use `criteria`." if len(labels) > MAX_GROUP_COUNT else ""
        raise SurveyError(
            f"`compare` needs a column with 2 to {MAX_GROUP_COUNT} different values, and '{name}' has "
            f"{len(labels):,} in the analysed rows.{advice}"
        )
    respondent_groups, ambiguous_respondents = assign_respondent_groups(cases, codes)
    if len(ambiguous_respondents):
        raise SurveyError(
            "`compare` tests independent groups, but some respondents have rows in several groups "
            f"of '{name}'. Keep one row for each respondent with `where`."
        )
    is_visible = _require_two_groups(name, respondent_groups, labels)
    return np.where(is_visible[respondent_groups], respondent_groups, -1), int((~is_visible).sum())


def _require_two_groups(name: str, respondent_groups: Ints, labels: pd.Index) -> Bools:
    """Return the mask of groups of at least `MIN_CELL_SIZE`; raise SurveyError if fewer than two."""
    is_visible = np.bincount(respondent_groups + 1, minlength=len(labels) + 1)[1:] >= MIN_CELL_SIZE
    if is_visible.sum() < 2:
        raise SurveyError(
            f"`compare` needs two groups of {MIN_CELL_SIZE} or more respondents, and '{name}' has "
            f"{is_visible.sum()}. Merge its groups with `group_names`, or remove it from `compare`."
        )
    return is_visible


def _test_group_differences(
    summary: welch.GroupSummary,
    groups: pd.Index,
    scales: pd.Index,
    hidden_group_count: int,
    withheld_respondent_count: int,
) -> GroupComparison:
    """Return Welch's t test (two groups) or ANOVA on each scale, with effect sizes and pairs.

    Significance uses Holm's adjustment across the scales, applied to the larger of the p values with observed
    and with moderated variances.
    """
    is_pair = len(groups) == 2
    tested_summary = summary if is_pair else summary.omit_constant_groups()
    group_counts = (~np.isnan(tested_summary.mean)).sum(axis=0)
    test, calibrated_test = (
        welch.compute_t_test(variant, 0, 1) if is_pair else welch.compute_anova(variant)
        for variant in (tested_summary, tested_summary.moderate_variances())
    )
    holm_p_values = adjust_holm(test.p_value)
    calibrated_p_values = np.maximum(calibrated_test.p_value, test.p_value)
    is_significant = adjust_holm(calibrated_p_values) < SIGNIFICANCE_LEVEL
    columns = {
        "statistic": test.statistic,
        "df_between": (group_counts - 1).clip(0),
        "df": test.df,
        "p_value": test.p_value,
        "p_holm": holm_p_values,
        "effect_size": welch.compute_hedges_g(tested_summary, 0, 1)
        if is_pair
        else welch.compute_omega_squared(tested_summary),
        "significant": is_significant,
        "calibrated_p_value": calibrated_p_values,
    }
    return GroupComparison(
        "t" if is_pair else "F",
        pd.DataFrame(columns, scales),
        pd.DataFrame(summary.mean, groups, scales),
        pd.DataFrame(summary.sd, groups, scales),
        pd.DataFrame(summary.respondent_count.astype(int), groups, scales),
        _tabulate_pairs(tested_summary, groups, scales, group_counts, is_significant),
        hidden_group_count,
        withheld_respondent_count,
    )


def _test_pairs(
    summary: welch.GroupSummary, first: Ints, second: Ints, group_counts: Ints
) -> welch.WelchTest:
    """Return the (pairs, scales) Games–Howell tests. `group_counts` is the number tested per scale."""
    t, df, p_values = welch.compute_t_test(summary, first, second)
    for j in np.flatnonzero(group_counts > 2):
        p_values[:, j] = studentized_range.compute_upper_tail(
            abs(t[:, j]) * 2**0.5, int(group_counts[j]), df[:, j]
        )
    return welch.WelchTest(t, df, p_values)


def _tabulate_pairs(
    summary: welch.GroupSummary,
    groups: pd.Index,
    scales: pd.Index,
    group_counts: Ints,
    is_omnibus_significant: Bools,
) -> pd.DataFrame:
    """Return a row per scale and pair of groups, with its Games–Howell test, interval and Hedges's g."""
    first, second = np.triu_indices(len(groups), 1)
    t, df, p_values = _test_pairs(summary, first, second, group_counts)
    calibrated_p_values = _test_pairs(summary.moderate_variances(), first, second, group_counts).p_value
    margins = np.sqrt((summary.mean_variance[first] + summary.mean_variance[second]) / 2)
    for j, group_count in enumerate(group_counts.clip(2).tolist()):
        margins[:, j] *= studentized_range.compute_critical_value(group_count, df[:, j], SIGNIFICANCE_LEVEL)
    differences = summary.mean[first] - summary.mean[second]
    statistics: dict[str, Floats | Bools] = {
        "difference": differences,
        "lower": differences - margins,
        "upper": differences + margins,
        "statistic": t,
        "df": df,
        "p_value": p_values,
        "effect_size": welch.compute_hedges_g(summary, first, second),
        "significant": (np.maximum(p_values, calibrated_p_values) < SIGNIFICANCE_LEVEL)
        & is_omnibus_significant,
    }
    labels = {
        "scale": scales.repeat(len(first)),
        "first": groups[np.tile(first, len(scales))],
        "second": groups[np.tile(second, len(scales))],
    }
    return pd.DataFrame({**labels, **{name: values.T.ravel() for name, values in statistics.items()}})
