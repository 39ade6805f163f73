"""The assignment of rows to the groups of the `group` column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.numerics.arrays import Ints
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import assign_respondent_groups, encode_in_natural_order, recode_retained_groups
from surveyfa.sample.withholding import WithheldMasks, make_withholding_finding

MAX_GROUP_COUNT = 60


@dataclass(frozen=True, eq=False)
class GroupMembership:
    """The groups that are large enough to report, and their rows."""

    labels: pd.Index
    codes: Ints
    """Each row's index into `labels`, or -1."""
    sizes: Ints
    """The number of respondents in each group."""
    withheld_count: int
    """The number of respondents removed from these groups by complementary suppression."""


def find_groups(
    cases: Cases, withheld_masks: WithheldMasks, findings: list[Finding]
) -> GroupMembership | None:
    """Return the groups with at least `MIN_CELL_SIZE` respondents, or None if there are not two."""
    if (column := cases.responses.group) is None:
        return None
    if cases.is_brand_means:
        raise SurveyError(
            "`group` compares respondents, and brand means have none. Give a `preference` column for each "
            "segment."
        )
    codes, labels = encode_in_natural_order(column.where(cases.is_analysed))
    if not 2 <= len(labels) <= MAX_GROUP_COUNT:
        raise SurveyError(
            f"`group` needs a column with 2 to {MAX_GROUP_COUNT} different values, and '{column.name}' has "
            f"{len(labels)} in the analysed rows."
        )
    respondent_groups, conflicting_rows = assign_respondent_groups(cases, codes)
    if len(conflicting_rows):
        raise SurveyError(
            f"The `group` column '{column.name}' must be the same in all of a respondent's rows, but one "
            f"respondent is both '{labels[codes[conflicting_rows[0]]]}' and "
            f"'{labels[respondent_groups[cases.respondent_index[conflicting_rows[0]]]]}'."
            + ("" if cases.responses.wave is None else " In a tracker, an ID is one respondent in all waves.")
        )
    if ungrouped_count := int((respondent_groups[cases.respondents] < 0).sum()):
        message = make_plural_message(
            "{count} respondent is in no group, and counts only in the overall results.",
            "{count} respondents are in no group, and count only in the overall results.",
            ungrouped_count,
        )
        findings.append(Finding("no-group", message, level="note"))
    sizes = np.bincount(respondent_groups[cases.respondents] + 1, minlength=len(labels) + 1)[1:]
    small_count = int((sizes < MIN_CELL_SIZE).sum())
    is_withheld = withheld_masks.get(str(column.name), np.False_)
    respondent_groups = np.where(is_withheld, -1, respondent_groups)
    sizes = np.bincount(respondent_groups[cases.respondents] + 1, minlength=len(labels) + 1)[1:]
    is_reported = sizes >= MIN_CELL_SIZE
    _report_small_groups(small_count, int(is_reported.sum()), findings)
    if is_reported.sum() < 2:
        return None
    if withheld_count := int(is_withheld.sum()):
        findings.append(make_withholding_finding(str(column.name), withheld_count))
    codes = np.where(
        cases.is_analysed, recode_retained_groups(respondent_groups[cases.respondent_index], is_reported), -1
    )
    return GroupMembership(labels[is_reported], codes, sizes[is_reported], withheld_count)


def _report_small_groups(small_count: int, reported_count: int, findings: list[Finding]) -> None:
    """Add a finding on suppressed groups, without their labels, which may be a respondent's free text."""
    if reported_count < 2:
        message = make_message(
            "No groups are compared, because fewer than two have {least} respondents.", least=MIN_CELL_SIZE
        )
        findings.append(Finding("small-groups", message))
    elif small_count:
        message = make_plural_message(
            "{count} group has fewer than {least} respondents, so it is not shown. It counts in the overall "
            "results.",
            "{count} groups have fewer than {least} respondents, so they are not shown. They count in the "
            "overall results.",
            small_count,
            least=MIN_CELL_SIZE,
        )
        findings.append(Finding("small-groups", message, level="note"))
