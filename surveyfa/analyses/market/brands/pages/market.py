"""Slides on the groups' preference slopes, shares of preference and simulated moves."""

from collections.abc import Iterator
from itertools import accumulate

import pandas as pd

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.brands.pages import maps, moves, sentences
from surveyfa.analyses.market.brands.pages.dimensions import describe_direction
from surveyfa.analyses.market.drivers.pages import describe_equality_test, make_slopes_drawing
from surveyfa.analyses.market.drivers.result import Move, Preference
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import study_labels, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Section
from surveyfa.document.charts import ShareChart, split_intervals_by_row
from surveyfa.document.palette import SERIES_COLOURS, Size
from surveyfa.document.tables import (
    DECIMAL_FORMAT,
    PERCENTAGE_POINT_FORMAT,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text, measure_ems, truncate_text

MAX_MOVE_COUNT = 4
MAX_LINE_COUNT = 21
MAX_SHARE_COUNT = 16
VERDICT_QUALIFIERS = frozendict(
    {
        "small": make_message("small gain"),
        "no-room": make_message("little room left"),
        "unclear": make_message("uncertain"),
    }
)
LINE_WIDTH_EMS = 16
"""The width of the column that lists a move's attributes."""


def make_segment_slides(results: Results) -> Iterator[Section]:
    """Yield a slide of the groups' vectors and slopes for each preference that has slopes by group."""
    planes = sentences.get_positioning(results).planes
    guide = make_message(
        "All groups share one map. Each arrow shows where a group's preference rises, and a longer arrow "
        "means that it rises faster."
    )
    for preference_name, result in results.preferences.items():
        slopes_size = compute_figure_size(results, 0.42 if planes else 1, 0.85)
        blocks: list[Block] = list(_make_segment_slope_chart(results, preference_name, slopes_size))
        if blocks and planes:
            drawing = maps.make_segment_map(
                results, planes[0], preference_name, compute_figure_size(results, 0.56, 0.95)
            )
            chart = Chart(
                variable_labels.make_numbered_name(results, "segments", preference_name),
                make_message("What each segment wants"),
                drawing,
            )
            blocks = [Beside([chart], blocks, 0.56)]
        if blocks:
            yield Section(
                variable_labels.make_numbered_name(results, "segments", preference_name),
                make_message("Segments"),
                guide if planes else "",
                blocks,
                _describe_segment_differences(results, preference_name, result),
            )


def _make_segment_slope_chart(results: Results, preference_name: str, size: Size) -> Iterator[Chart]:
    result = results.preferences[preference_name]
    if result.segments is None or result.segments_lower is None or result.segments_upper is None:
        return
    tables_by_group = split_intervals_by_row(
        result.segments.head(len(SERIES_COLOURS)), result.segments_lower, result.segments_upper
    )
    overflow_note = (
        make_message("The appendix has the other segments.")
        if len(tables_by_group) < len(result.segments)
        else ""
    )
    note = (
        make_message("Lines are 95% intervals."),
        describe_equality_test(result),
        overflow_note,
        slide_bases.describe_regression_base(results, preference_name),
    )
    yield Chart(
        variable_labels.make_numbered_name(results, "segment-slopes", preference_name),
        make_message("Slopes by segment"),
        make_slopes_drawing(results, tables_by_group, size),
        note,
    )


def _describe_segment_differences(results: Results, preference_name: str, result: Preference) -> Text:
    """Return whether the groups' slopes differ significantly and, if so, the most significant contrast."""
    preference_label = variable_labels.get_preference_label(results, preference_name)
    slopes = result.segments
    if result.segment_test is None or slopes is None:
        return make_message(
            "The segments are too small to test whether they differ on “{preference}”.",
            preference=preference_label,
        )
    if not result.segments_differ:
        return make_message(
            "The segments do not clearly differ in what drives “{preference}”.", preference=preference_label
        )
    if (contrast := result.segment_contrast) is None:
        return make_message(
            "The segments differ in what drives “{preference}”, but no one pair stands out.",
            preference=preference_label,
        )
    groups = [contrast.higher, contrast.lower]
    # Describe the preferred pole: if both slopes are negative, neither group prefers the positive one.
    sign = 1 if slopes[contrast.factor][groups].sum() > 0 else -1
    if contrast.factor in result.conflicting:  # use the pole that its items' directions favour
        sign = -1 if result.coefficients["estimate"][contrast.factor] > 0 else 1
    stronger_group, weaker_group = groups[::sign]
    message = make_message(
        "The segments differ in what drives “{preference}”: a move {way} appeals more to “{high}” than to "
        "“{low}”.",
        preference=preference_label,
        way=describe_direction(results, contrast.factor, sign),
        high=stronger_group,
        low=weaker_group,
    )
    return sentences.append_base_note(
        message, slide_bases.describe_small_group_bases(results, stronger_group, weaker_group)
    )


def make_what_if_slides(results: Results) -> Iterator[Section]:
    """Yield a slide of each preference's modelled and observed shares, with the focus brand's moves."""
    formatter = study_labels.make_formatter(results)
    for preference_name, result in results.preferences.items():
        if result.shares is None or result.observed_shares is None:
            continue
        has_moves = any(move.verdict != "conflict" for move in result.options)
        size = compute_figure_size(results, 0.35 if has_moves else 1, 0.78)
        note = (
            make_message(
                "Shares are among the people who chose a brand that they rated. Modelled ones come from the "
                "dimensions alone."
            )
            if preference_name in results.responses.choices
            else make_message(
                "Each person chooses among the brands that they rated. Modelled shares come from their own "
                "slopes, and observed ones are first choices, with ties split."
            ),
            make_message("The appendix has the other brands.")
            if len(result.shares) > MAX_SHARE_COUNT
            else "",
            slide_bases.describe_preference_base(results, preference_name),
        )
        brand_order = result.shares.sort_values(ascending=False).index
        is_focus = brand_order == sentences.get_positioning(results).focus
        brand_order = brand_order[is_focus | ((~is_focus).cumsum() <= MAX_SHARE_COUNT - is_focus.sum())]
        share_series = {
            formatter(make_message("Modelled")): result.shares,
            formatter(make_message("Observed")): result.observed_shares,
        }
        drawing = ShareChart(
            pd.DataFrame(share_series, brand_order),
            make_message("Share of preference"),
            size,
            sentences.find_focus_index(results, brand_order),
        )
        chart = Chart(
            variable_labels.make_numbered_name(results, "shares", preference_name),
            make_message("Shares of preference today"),
            drawing,
            note,
        )
        section_name = variable_labels.make_numbered_name(results, "what-if", preference_name)
        if result.moves is None:
            message = make_message(
                "{brand} has the largest modelled share of “{preference}”, at {share:.0%}.",
                brand=result.shares.idxmax(),
                share=result.shares.max(),
                preference=variable_labels.get_preference_label(results, preference_name),
            )
            base_note = slide_bases.describe_small_brand_bases(
                results, brand_order[0], preference_name=preference_name
            )
            yield Section(
                section_name,
                make_message("Shares of preference"),
                make_message("Shares of preference are not market shares."),
                [chart],
                sentences.append_base_note(message, base_note),
            )
            continue
        base_note = slide_bases.describe_small_brand_bases(
            results, sentences.get_positioning(results).focus, preference_name=preference_name
        )
        guide = (
            moves.describe_share_gain(results, preference_name),
            make_message("Shares of preference are not market shares."),
            sentences.CAUSALITY_CAVEAT,
        )
        yield Section(
            section_name,
            make_message("What if"),
            guide,
            [
                Beside([_make_moves_table(results, preference_name, result.moves)], [chart], 0.63)
                if has_moves
                else chart
            ],
            sentences.append_base_note(moves.describe_recommendation(results, preference_name), base_note),
        )


def _make_moves_table(results: Results, preference_name: str, table: pd.DataFrame) -> Table:
    result = results.preferences[preference_name]
    options = tuple(move for move in result.options if move.verdict != "conflict")[:MAX_MOVE_COUNT]
    attributes = [
        moves.describe_move_attributes(results, move) if move.verdict in ("gain", "small") else ""
        for move in options
    ]
    line_totals = accumulate(
        2 + measure_ems(study_labels.make_formatter(results)(text)) // LINE_WIDTH_EMS for text in attributes
    )
    options = options[: max(sum(total <= MAX_LINE_COUNT for total in line_totals), 1)]
    overflow_note = make_message("The other moves are not shown.") if len(options) < len(table) else ""
    table = table.head(len(options))
    is_best = [move in result.best_moves for move in options]
    columns = [
        make_column(
            make_message("Move"), [_format_move_label(results, move) for move in options], is_bold=is_best
        ),
        make_column(make_message("Attributes behind it"), attributes[: len(options)]),
        make_column(make_message("Step (SD)"), table["change"].abs(), DECIMAL_FORMAT),
        make_column(make_message("Gain (points)"), table["gain"], PERCENTAGE_POINT_FORMAT, is_bold=is_best),
        make_interval_column(table["lower"], table["upper"], PERCENTAGE_POINT_FORMAT),
        make_column(
            make_message("Who loses most"),
            [_format_share_loss(*row) for row in table[["loser", "loss"]].to_numpy()],
        ),
    ]
    note = make_message(
        "Each move is on one dimension, in everyone's eyes, while the rivals stand still. It stops where the "
        "ratings give no more guidance. Gains are in points of share."
    )
    title = make_message(
        "Moves open to {brand} on “{preference}”",
        brand=sentences.get_positioning(results).focus,
        preference=variable_labels.get_preference_label(results, preference_name),
    )
    return Table(
        variable_labels.make_numbered_name(results, "moves", preference_name),
        title,
        columns,
        (note, overflow_note),
    )


def _format_move_label(results: Results, move: Move) -> Text:
    """Return the move's direction, with a qualifier from `VERDICT_QUALIFIERS` if it is not advised."""
    move_phrase = moves.describe_move_direction(results, move)
    return (
        make_message("{name} ({items})", name=move_phrase, items=VERDICT_QUALIFIERS[move.verdict])
        if move.verdict in VERDICT_QUALIFIERS
        else move_phrase
    )


def _format_share_loss(brand: str | None, loss: float) -> Text:
    return (
        make_message("{brand} (−{loss:.2f})", brand=truncate_text(brand, 14), loss=100 * loss)
        if isinstance(brand, str) and loss >= 0.00005
        else ""
    )
