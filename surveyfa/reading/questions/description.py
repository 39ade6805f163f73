"""Descriptions of a plan: candidate batteries, the items' scales, and the excluded columns."""

from collections.abc import Mapping, Sequence

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.reading.plan import Question
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.batteries import Battery, is_padding_column
from surveyfa.reading.questions.profiles import (
    ColumnProfile,
    drop_empty_columns,
    pool_number_counts,
    pool_text_counts,
)
from surveyfa.reading.questions.series import find_header_series
from surveyfa.reading.selection import MAX_NAME_LENGTH, format_name_range, truncate_middle
from surveyfa.reading.words import labels


def make_scale_findings(questions: Sequence[Question]) -> list[Finding]:
    """Return one note for each run of consecutive questions on the same scale.

    Labels and missing-value codes are reported in separate findings.
    """
    runs: list[tuple[tuple[float, float] | None, list[str]]] = []
    for question in questions:
        if not runs or runs[-1][0] != question.scale:
            runs.append((question.scale, []))
        runs[-1][1].extend(question.columns)
    return [_make_scale_finding(scale, names) for scale, names in runs]


def _make_scale_finding(scale: tuple[float, float] | None, names: list[str]) -> Finding:
    if scale is None:
        message = make_plural_message(
            "{count} column was read as a count or a measure, without a scale: {columns}.",
            "{count} columns were read as counts or measures, without a scale: {columns}.",
            len(names),
            columns=format_name_range(names),
        )
    else:
        message = make_plural_message(
            "{count} column was read on a scale from {low:g} to {high:g}: {columns}.",
            "{count} columns were read on a scale from {low:g} to {high:g}: {columns}.",
            len(names),
            low=scale[0],
            high=scale[1],
            columns=format_name_range(names),
        )
    return Finding("scale", message, tuple(names), "note")


def describe_battery(battery: Battery, wordings: Mapping[str, str]) -> str:
    """Return the battery's first wording, followed by its column count and response scale."""
    columns, first_name = drop_empty_columns(battery.columns), battery.columns[0].name
    if battery.groups[0].kind == "words":
        text_counts = pool_text_counts(columns)
        response_labels = [text for text, _ in text_counts.most_common() if not labels.is_missing_label(text)]
        scale_text = (
            f"labels such as '{truncate_middle(response_labels[0])}'" if response_labels else "text responses"
        )
    else:
        tally = pool_number_counts(columns)
        low, high = (min(tally), max(tally)) if battery.is_measure else scales.find_observed_range(tally)
        scale_text = "checkboxes" if high == 1 and low in (0, 1) else f"{low:g} to {high:g}"
    count_text = f"{len(battery.columns)} columns" if len(battery.columns) > 1 else "1 column"
    return (
        f"{truncate_middle(wordings.get(first_name, first_name), 2 * MAX_NAME_LENGTH)} ({count_text}, "
        f"{scale_text})"
    )


def make_exclusion_findings(
    names: Sequence[str],
    profiles: Sequence[ColumnProfile],
    items: Sequence[str],
    constant_columns: Sequence[str],
) -> list[Finding]:
    """Return findings on the columns in `names` that are not items.

    Constant columns, and columns in the same header series as an item, get separate warnings.
    """
    ignored_names = {*items} | {profile.name for profile in profiles if is_padding_column(profile)}
    excluded_names = [name for name in names if name not in ignored_names]
    if not excluded_names:
        return []
    unselected_questions = dict.fromkeys(
        profile.name for profile in profiles if profile.name not in ignored_names
    )
    series = find_header_series([profile.name for profile in profiles], {})
    item_series = {series[item] for item in items if item in series}
    similarly_named = [
        name
        for name in unselected_questions
        if series.get(name) in item_series and name not in constant_columns
    ]
    message = make_plural_message(
        "{count} column was not taken as an item: {columns}. Set `items` to choose otherwise.",
        "{count} columns were not taken as items: {columns}. Set `items` to choose otherwise.",
        len(excluded_names),
        # Questions precede metadata, since a long list is truncated.
        columns=sorted(excluded_names, key=lambda name: name not in unselected_questions),
    )
    findings = [Finding("columns-left-out", message, tuple(excluded_names), "note")]
    if constant_columns:
        message = make_plural_message(
            "{count} column among the items has no answers, or only one answer, and was left out: {columns}.",
            "{count} columns among the items have no answers, or only one answer, and were left out: "
            "{columns}.",
            len(constant_columns),
            columns=constant_columns,
        )
        findings.append(Finding("columns-left-out", message, tuple(constant_columns)))
    if similarly_named:
        message = make_plural_message(
            "{count} column is named like the items, but was left out because its answers are not on their "
            "scale: {columns}. If it is an item, set `items`.",
            "{count} columns are named like the items, but were left out because their answers are not on "
            "the items' scale: {columns}. If they are items, set `items`.",
            len(similarly_named),
            columns=similarly_named,
        )
        findings.append(Finding("columns-left-out", message, tuple(similarly_named)))
    return findings
