"""The rows that `exclude` removes, and the count of excluded rows by reason."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.numerics.arrays import Bools
from surveyfa.numerics.correlation.descriptives import flag_constant_rows
from surveyfa.numerics.correlation.outliers import compute_mahalanobis_p_values
from surveyfa.reading.layouts.where import WHERE_REASON_PREFIX
from surveyfa.reading.result import Responses

OUTLIER_P_VALUE = 0.001
EXCLUSION_WARNING_SHARE = 0.1
"""Beyond this share of the rows, a rule is likely to exclude valid responses too."""


class ExclusionLog:
    """The number of excluded rows by reason, in order. A row counts under its first reason only."""

    def __init__(self, responses: Responses) -> None:
        self.counts, self._remaining_mask = dict(responses.excluded_counts), responses.is_kept

    def retain_rows(self, row_mask: Bools, reason: str, *, record_zero: bool = False) -> int:
        """Exclude the remaining rows outside `row_mask` under `reason`, and return their number.

        With `record_zero`, `reason` is listed even if it excludes no row.
        """
        count = int(np.count_nonzero(self._remaining_mask & ~row_mask))
        self._remaining_mask = self._remaining_mask & row_mask
        self.counts |= {reason: self.counts.get(reason, 0) + count} if count or record_zero else {}
        return count


def list_screening_settings(exclusion_counts: Mapping[str, int]) -> tuple[str, ...]:
    """Return those of the setting names "where" and "exclude" that excluded any row."""
    reasons = [reason for reason, count in exclusion_counts.items() if count]
    is_filtered = any(reason.startswith(WHERE_REASON_PREFIX) for reason in reasons)
    return ("where",) * is_filtered + ("exclude",) * bool({"straight-liners", "outliers"} & {*reasons})


def format_screening_clause(exclusion_counts: Mapping[str, int]) -> str:
    """Return a clause such as " after `where`" for a too-few-rows error, or an empty string."""
    names = " and ".join(f"`{name}`" for name in list_screening_settings(exclusion_counts))
    return f" after {names}" if names else ""


def flag_straight_liners(responses: Responses) -> Bools:
    """Return the mask of rows that give the same response to every item, before reverse-keying."""
    codings = [responses.codings[item] for item in responses.data.columns]
    endpoint_sums = np.array([sum(coding.scale or (np.nan,)) for coding in codings])
    return flag_constant_rows(
        responses.data.to_numpy(), np.array([c.reverse for c in codings]), endpoint_sums
    )


def apply_exclusion_rules(
    responses: Responses,
    is_usable: Bools,
    rules: Collection[str],
    exclusion_log: ExclusionLog,
    findings: list[Finding],
) -> tuple[Responses, Bools]:
    """Return `responses` and `is_usable` without the straight-liners and outliers that `rules` name.

    Mahalanobis outliers are detected in one pass, after straight-liners are removed.
    """
    if responses.is_brand_means:
        raise SurveyError("`exclude` screens respondents, and brand means have none. Remove it.")
    weights = is_usable * responses.row_weights
    is_counted, is_excluded = weights > 0, np.zeros(len(is_usable), bool)
    if "straight-liners" in rules:
        is_excluded |= flag_straight_liners(responses) & is_counted
        message = make_plural_message(
            "{count} row gives every item the same answer, and is left out.",
            "{count} rows give every item the same answer, and are left out.",
            exclusion_log.retain_rows(~is_excluded, "straight-liners", record_zero=True),
        )
        findings += _make_exclusion_findings(Finding("rows-left-out", message), is_counted)
    if "outliers" in rules and (is_remaining := is_counted & ~is_excluded).any():
        is_excluded |= (
            compute_mahalanobis_p_values(responses.data.to_numpy(), weights * is_remaining / weights.max())
            < OUTLIER_P_VALUE
        ) & is_remaining
        message = make_plural_message(
            "{count} row is a multivariate outlier, and is left out.",
            "{count} rows are multivariate outliers, and are left out.",
            exclusion_log.retain_rows(~is_excluded, "outliers", record_zero=True),
        )
        findings += _make_exclusion_findings(Finding("rows-left-out", message), is_counted)
    data, preferences = responses.data.copy(), responses.preferences.copy()
    data.loc[is_excluded] = preferences.loc[is_excluded] = np.nan
    screened = replace(
        responses, data=data, preferences=preferences, is_kept=responses.is_kept & ~is_excluded
    )
    return screened, is_usable & ~is_excluded


def _make_exclusion_findings(finding: Finding, is_counted: Bools) -> list[Finding]:
    """Return `finding` as a warning or a note by the share excluded, or nothing if its count is 0."""
    count = finding.message.values["count"]
    level = "warning" if count > EXCLUSION_WARNING_SHARE * is_counted.sum() else "note"
    return [replace(finding, level=level)] if count else []  # type: ignore[arg-type]
