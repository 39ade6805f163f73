"""The slide and table that compare the focus brand with its rivals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.brands.pages import sentences
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import factor_labels, study_labels, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Points, Section
from surveyfa.document.charts import StackedBarChart
from surveyfa.document.palette import FILL_COLOURS
from surveyfa.document.tables import (
    DECIMAL_FORMAT,
    PERCENTAGE_POINT_FORMAT,
    SIGNED_FORMAT,
    Column,
    Table,
    make_column,
    make_interval_column,
    make_matrix_columns,
)
from surveyfa.document.text import Text, measure_ems

MAX_LINE_COUNT, MAX_LINE_COUNT_WITH_POINTS = 13, 8
LINE_WIDTH_EMS = 15
"""The width of the column of rivals' names."""


def make_rivals_slide(results: Results) -> Iterator[Section]:
    """Yield the slide of the nearest rivals and the focus brand's preference gaps, if there is a focus."""
    positioning = sentences.get_positioning(results)
    preference_name = sentences.get_main_preference(results)
    if positioning.rivals is None or positioning.rivals.empty:
        return
    comparable_rivals = positioning.rivals[positioning.rivals.index.isin(positioning.comparable)]
    line_totals = np.cumsum(
        [1 + 0.6 * (measure_ems(brand) // LINE_WIDTH_EMS) for brand in comparable_rivals.index]
    )
    nearest_rivals = comparable_rivals[line_totals <= max(MAX_LINE_COUNT, line_totals[0])]
    blocks: list[Block] = [make_rivals_table(results, "rivals", nearest_rivals, preference_name)]
    guide: Text = make_message("Rivals are listed from the nearest, over all dimensions.")
    guide = (
        guide,
        make_message("The appendix has the other brands.")
        if len(nearest_rivals) < len(positioning.rivals) and preference_name
        else "",
    )
    if preference_name and (chart := _make_gap_chart(results, preference_name, nearest_rivals.index)):
        if line_totals[-1] <= MAX_LINE_COUNT_WITH_POINTS:
            blocks.append(
                Points(make_message("What it means"), _list_rival_comparisons(results, preference_name))
            )
        blocks = [Beside(blocks, [chart], 0.54)]
        guide = guide, make_message("A positive lead favours {brand}.", brand=positioning.focus)
    message = sentences.append_base_note(
        sentences.describe_nearest_rival(results),
        slide_bases.describe_small_brand_bases(
            results, positioning.focus, sentences.get_nearest_rival(results)
        ),
    )
    yield Section("rivals", make_message("Rivals"), guide, blocks, message)


def _list_rival_comparisons(results: Results, preference_name: str) -> list[Text]:
    """Return sentences on the rivals that are significantly ahead, not different, and behind.

    Brand means have no test, so the sign of the gap decides for them.
    """
    gaps, focus = results.preferences[preference_name].gaps, sentences.get_positioning(results).focus
    assert gaps is not None
    gaps = gaps[gaps.index.isin(sentences.get_positioning(results).comparable)]
    gap_signs = np.sign(gaps["gap"]) * (gaps["clear"] | results.is_brand_means)
    ahead, tied, behind = (list(gaps.index[gap_signs == sign]) for sign in (-1, 0, 1))
    tied_sentence = make_message("No clear difference in preference: {rivals}.", rivals=tied)
    if sentences.get_positioning(results).adjusted:
        tied_sentence = make_message("Not shown to differ, among the same people: {rivals}.", rivals=tied)
    return [
        make_message("Preferred to {brand}: {rivals}.", brand=focus, rivals=ahead) if ahead else "",
        tied_sentence if tied else "",
        make_message("Behind {brand}: {rivals}.", brand=focus, rivals=behind) if behind else "",
    ]


def _make_gap_chart(results: Results, preference_name: str, rival_order: pd.Index) -> Chart | None:
    """Return stacked bars that decompose each preference gap by factor, or None if there are no gaps."""
    result = results.preferences[preference_name]
    formatter = study_labels.make_formatter(results)
    if result.gaps is None or result.gap_parts is None:
        return None
    gaps = result.gaps.reindex(rival_order)
    contributions = result.gap_parts.reindex(rival_order)
    top_factors = list(result.importance.nlargest(len(FILL_COLOURS)).index)
    remainder_label = (
        make_message("Unexplained")
        if len(top_factors) == len(contributions.columns)
        else make_message("Other and unexplained")
    )
    contributions = contributions[top_factors].set_axis(
        [formatter(factor_labels.format_dimension_label(results, factor)) for factor in top_factors], axis=1
    )
    contributions[formatter(remainder_label)] = gaps["gap"] - contributions.sum(axis=1)
    axis_title = make_message(
        "Lead on “{preference}”", preference=variable_labels.get_preference_label(results, preference_name)
    )
    scale_factor = 100 if preference_name in results.responses.choices else 1  # percentage points
    drawing = StackedBarChart(
        scale_factor * contributions.fillna(0),
        scale_factor * gaps["gap"].rename(formatter(make_message("Lead"))),
        axis_title,
        compute_figure_size(results, 0.44, 1),
    )
    return Chart("gaps", make_message("Where the lead comes from"), drawing)


def make_rivals_table(
    results: Results,
    table_name: str,
    rivals: pd.DataFrame,
    preference_name: str | None,
    include_contributions: bool = False,
) -> Table:
    """Return the table of rivals' distances and, with a `preference_name`, the preference gaps.

    `include_contributions` adds each factor's part of the gap.
    """
    is_tested, is_distinct = rivals["p_value"].notna(), rivals["distinct"]
    columns = [
        make_column(make_message("Rival"), rivals.index),
        make_column(make_message("Distance"), rivals["distance"], DECIMAL_FORMAT),
    ]
    if is_tested.any():
        verdict_labels = {True: make_message("distinct"), False: make_message("unclear")}
        verdicts = [
            verdict_labels[verdict] if has_test else ""
            for verdict, has_test in zip(is_distinct, is_tested, strict=True)
        ]
        columns.append(make_column(make_message("Position"), verdicts, is_bold=is_tested & ~is_distinct))
    gap_columns = (
        list(_make_gap_columns(results, preference_name, rivals.index, include_contributions))
        if preference_name
        else []
    )
    note = (
        slide_bases.describe_preference_base(results, preference_name)
        if preference_name
        else slide_bases.describe_ratings_base(results),
        make_message("Distance is in standard deviations."),
        make_message("“Unclear” means that the two are not shown to differ.")
        if (is_tested & ~is_distinct).any()
        else "",
        _describe_gap_rounding(results, preference_name, rivals.index) if preference_name else "",
        make_message("A lead in bold is beyond chance.") if gap_columns and is_tested.any() else "",
        make_message(
            "Verdicts allow for the number of rivals and for who rated which brand; intervals do not."
        )
        if is_tested.any()
        else "",
    )
    return Table(
        table_name,
        make_message("{brand} against its rivals", brand=sentences.get_positioning(results).focus),
        [*columns, *gap_columns],
        note,
    )


def _describe_gap_rounding(results: Results, preference_name: str, rival_order: pd.Index) -> Text:
    """Return a note if a difference of the rounded means does not equal the rounded gap."""
    result = results.preferences[preference_name]
    focus = sentences.get_positioning(results).focus
    if result.gaps is None or result.scorecard is None or focus not in result.scorecard.index:
        return ""
    means = result.scorecard["mean"].round(2)
    rounded_gaps = result.gaps["gap"].round(2).abs()
    rounding_errors = ((means[str(focus)] - means).abs() - rounded_gaps).reindex(rival_order)
    return (
        make_message("Leads are taken before the means are rounded.")
        if (rounding_errors.abs() > 0.005).any()
        else ""
    )


def _make_gap_columns(
    results: Results, preference_name: str, rival_order: pd.Index, include_contributions: bool
) -> Iterator[Column]:
    result = results.preferences[preference_name]
    if result.gaps is None or result.gap_parts is None:
        return
    gaps = result.gaps.reindex(rival_order)
    spanner = make_message(
        "Lead on “{preference}”", preference=variable_labels.get_preference_label(results, preference_name)
    )
    gap_format, interval_format = (
        (PERCENTAGE_POINT_FORMAT, PERCENTAGE_POINT_FORMAT)
        if preference_name in results.responses.choices
        else (SIGNED_FORMAT, DECIMAL_FORMAT)
    )
    yield make_column(
        make_message("Lead"), gaps["gap"], gap_format, is_bold=gaps["clear"].eq(True), spanner=spanner
    )
    if gaps["lower"].notna().any():
        yield make_interval_column(gaps["lower"], gaps["upper"], interval_format, spanner=spanner)
    if include_contributions:
        spanner = make_message("Where the lead comes from")
        yield from make_matrix_columns(result.gap_parts.reindex(rival_order), gap_format, spanner)
        yield make_column(make_message("Unexplained"), gaps["unexplained"], gap_format, spanner=spanner)
