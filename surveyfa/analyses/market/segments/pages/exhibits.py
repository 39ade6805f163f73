"""The segments' tables and chart."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.market.segments.result import MIN_STABILITY, Segments
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, study_labels, variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Chart
from surveyfa.document.charts import IntervalChart
from surveyfa.document.palette import SERIES_COLOURS, Size
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    INTEGER_PERCENT_FORMAT,
    Column,
    NumberFormat,
    Table,
    make_column,
)
from surveyfa.document.text import Text, truncate_text


def _format_segment_name(segment: int) -> Message:
    return make_message("Segment {n}", n=segment)


def _describe_base(results: Results, segments: Segments) -> Message:
    count = make_message("N = {n}", n=int(segments.sizes.sum()))
    return make_message("Base: {size}.", size=base_notes.append_weighted_label(results, count))


def _describe_segment(results: Results, segments: Segments, segment: int) -> Text:
    """Return a phrase on the segment's marked factors: its extreme mean scores or its steepest slopes."""
    phrases: list[Text] = []
    for factor in segments.marked[segment]:
        factor_label = factor_labels.format_dimension_label(results, factor)
        is_positive = segments.centres[factor][segment] > 0
        if (
            segments.preference
            and factor in (result := results.preferences[segments.preference]).conflicting
            and is_positive == (result.coefficients["estimate"][factor] > 0)
        ):
            continue  # the slope opposes its items' directions, so it would misstate the preference
        if segments.preference:
            phrases.append(
                make_message("more “{name}”", name=factor_label)
                if is_positive
                else make_message("less “{name}”", name=factor_label)
            )
        else:
            phrases.append(
                make_message("high on “{name}”", name=factor_label)
                if is_positive
                else make_message("low on “{name}”", name=factor_label)
            )
    if not phrases:
        return make_message("No strong leaning")
    return (
        make_message("Wants {things}", things=phrases)
        if segments.preference
        else make_message("Scores {ways}", ways=phrases)
    )


def _list_top_brands(results: Results, segments: Segments, preference_name: str) -> list[str]:
    means = -segments.means if results.preferences[preference_name].best == "low" else segments.means
    return [
        truncate_text(str(brand_means.idxmax()), 14) if brand_means.notna().any() else ""
        for _, brand_means in means.items()
    ]


def make_sizes_table(results: Results, segments: Segments) -> Table:
    """Return the table of each segment's description, share, size and stability."""
    segment_numbers = segments.sizes.index
    columns = [
        make_column(make_message("Segment"), map(str, segment_numbers)),
        make_column(
            make_message("What marks it"),
            [_describe_segment(results, segments, segment) for segment in segment_numbers],
        ),
        *(
            [make_column(make_message("Top brand"), _list_top_brands(results, segments, segments.preference))]
            if segments.preference
            else []
        ),
        make_column(make_message("Share"), segments.shares, INTEGER_PERCENT_FORMAT),
        make_column(make_message("n"), segments.sizes, COUNT_FORMAT),
        make_column(
            make_message("Stability"),
            segments.stability,
            COEFFICIENT_FORMAT,
            is_bold=segment_numbers.isin(segments.unstable),
        ),
    ]
    note = (
        _describe_base(results, segments),
        make_message(
            "Stability is how much of a segment is recovered in resamples, and {least:r} is enough.",
            least=MIN_STABILITY,
        ),
        make_message("Those in bold fall short.") if segments.unstable else "",
    )
    return Table("segment-sizes", make_message("Sizes of the segments"), columns, note)


def _describe_centre_units(segments: Segments) -> Message:
    return (
        make_message("Change in preference for 1 SD more")
        if segments.preference
        else make_message("Mean $factor score")
    )


def make_centres_chart(results: Results, segments: Segments, size: Size) -> Iterator[Chart]:
    """Yield a plot of the segments' centres, unless there are more segments than series colours."""
    if len(segments.sizes) <= len(SERIES_COLOURS):
        centre_tables = {
            study_labels.make_formatter(results)(_format_segment_name(segment)): pd.DataFrame(
                {"estimate": centre, "lower": np.nan, "upper": np.nan}
            )
            for segment, centre in zip(segments.sizes.index, segments.centres.to_numpy(), strict=True)
        }
        labels = [
            factor_labels.format_dimension_label(results, factor) for factor in segments.centres.columns
        ]
        title = make_message("What sets the segments apart")
        yield Chart(
            "found-segments",
            title,
            IntervalChart(labels, centre_tables, _describe_centre_units(segments), size, 90),
            _describe_base(results, segments),
        )


def _make_segment_columns(table: pd.DataFrame, number_format: NumberFormat) -> list[Column]:
    return [
        make_column(str(segment), values, number_format, spanner=make_message("Segment"))
        for segment, values in table.items()
    ]


def make_centres_table(results: Results, segments: Segments) -> Table:
    """Return the table of each segment's mean score or preference slope on each factor."""
    factor_column = make_column(
        make_message("$Factor"),
        [factor_labels.format_dimension_label(results, factor) for factor in segments.centres.columns],
    )
    return Table(
        "segment-centres",
        _describe_centre_units(segments),
        [factor_column, *_make_segment_columns(segments.centres.T, DECIMAL_FORMAT)],
        _describe_base(results, segments),
    )


def make_means_table(results: Results, segments: Segments) -> Table:
    """Return the table of item means, or of the brands' mean preference, by segment."""
    title = make_message("Mean answers by segment")
    stub = make_column(make_message("Item"), segments.means.index.map(results.responses.wordings))
    if segments.preference:
        title = make_message(
            "Mean “{preference}” by segment",
            preference=variable_labels.get_preference_label(results, segments.preference),
        )
        stub = make_column(make_message("Brand"), segments.means.index)
    note = (
        _describe_base(results, segments),
        base_notes.SUPPRESSED_CELL_NOTE if segments.means.isna().any(axis=None) else "",
    )
    return Table("segment-means", title, [stub, *_make_segment_columns(segments.means, DECIMAL_FORMAT)], note)


def make_profiles_table(results: Results, segments: Segments) -> Iterator[Table]:
    """Yield the table of each background group's share of each segment, with the chi-square tests."""
    if segments.profiles.empty:
        return
    column_names, groups = (segments.profiles.index.get_level_values(level) for level in range(2))
    columns = [
        make_column(
            make_message("Background"),
            [variable_labels.get_column_label(results, name) for name in column_names],
        ),
        make_column(make_message("Group"), [truncate_text(group, 30) for group in groups]),
        *_make_segment_columns(segments.profiles, INTEGER_PERCENT_FORMAT),
    ]
    tests = [
        make_message(
            "{name}: Cramér's V = {v:r}, Holm-adjusted {p:p}.",
            name=variable_labels.get_column_label(results, name),
            v=v,
            p=p,
        )
        for name, v, p in segments.profile_tests[["cramers_v", "p_value"]].dropna().itertuples()
    ]
    note = (
        _describe_base(results, segments),
        make_message("Each cell is a share of the segment's members in the groups shown."),
        make_message(
            "A dash suppresses a cell of fewer than five respondents, or a cell that would disclose one."
        )
        if segments.profiles.isna().any(axis=None)
        else "",
        *tests,
    )
    rules = dict.fromkeys(np.flatnonzero(~column_names.duplicated())[1:].tolist(), "")
    yield Table("segment-profiles", make_message("Who is in each segment"), columns, note, rules)
