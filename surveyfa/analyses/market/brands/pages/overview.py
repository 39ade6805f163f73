"""The opening slides of a brand deck: summary, scorecard, dimensions and drivers."""

from collections.abc import Iterator

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.brands.pages import caveats, moves, sentences
from surveyfa.analyses.market.brands.pages.dimensions import describe_direction
from surveyfa.analyses.market.brands.pages.planes import make_map_chart
from surveyfa.analyses.market.brands.pages.tables import describe_share_rounding
from surveyfa.analyses.market.drivers.pages import describe_conflict, describe_drivers, make_drivers_chart
from surveyfa.analyses.market.slide_layout import choose_card_font_size, compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, study_labels, variable_labels
from surveyfa.analyses.wording.cautions import get_opening_messages
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import (
    MAX_CARDS_PER_ROW,
    Beside,
    Block,
    Cards,
    Chart,
    Paragraph,
    Points,
    Section,
)
from surveyfa.document.charts import Scorecard
from surveyfa.document.text import Text, measure_ems

MAX_SUMMARY_EMS = 450
"""The most text that the summary slide holds at its default font size."""
MAX_DRIVER_COUNT = 5
MAX_ATTRIBUTE_COUNT = 24


def make_summary_slide(results: Results) -> Iterator[Section]:
    """Yield the first slide: key findings, best move, main caveat and a small map."""
    opening_sentences = get_opening_messages(results)
    findings = sentences.list_key_findings(results)
    move_advice = moves.list_move_advice(results)
    caveat = caveats.describe_most_severe_finding(results) or sentences.describe_default_caveat(results)
    left: list[Block] = [
        *(Paragraph(text) for text in opening_sentences),
        Points(make_message("Key findings"), findings, "numbered"),
        *([Points(make_message("Best move"), move_advice, "advice")] if move_advice else []),
        Points(make_message("Main caveat"), [caveat], "small"),
    ]
    small_map = make_map_chart(
        results, "small-map", compute_figure_size(results, 0.46, 0.84), is_detailed=False
    )
    small_map.note = slide_bases.describe_ratings_base(results)
    is_wordy = (
        measure_ems(
            study_labels.make_formatter(results)((*opening_sentences, *findings, *move_advice, caveat))
        )
        > MAX_SUMMARY_EMS
    )
    yield Section(
        "answer",
        make_message("The answer"),
        "",
        [Beside(left, [small_map], 0.52)],
        sentences.describe_main_result(results),
        is_wordy,
    )


def make_scorecard_slide(results: Results) -> Iterator[Section]:
    """Yield the slide of the brands' mean preference and mean attribute ratings."""
    preference_name = sentences.get_main_preference(results)
    positioning = sentences.get_positioning(results)
    if preference_name and results.preferences[preference_name].scorecard is None:
        preference_name = None
    guide = make_message("Read along a row for a brand's image, and down a column for who is rated highest.")
    has_omitted_items = len(positioning.attributes.columns) > MAX_ATTRIBUTE_COUNT
    note = (
        slide_bases.describe_preference_base(results, preference_name)
        if preference_name
        else slide_bases.describe_ratings_base(results),
        _describe_preference_markers(results, preference_name) if preference_name else "",
        make_message("Lines are 95% intervals.")
        if preference_name and positioning.raters is not None
        else "",
        make_message("Cells are the percentages who tick, blue above the average brand and orange below it.")
        if results.grid and results.grid.ticks
        else make_message("Cells are mean ratings, blue above the average brand and orange below it."),
        item_labels.describe_reflected_codes(results),
        make_message("The appendix has the attributes that are not shown.") if has_omitted_items else "",
    )
    chart = Chart("scorecard", "", _make_scorecard_drawing(results, preference_name), note)
    message = (
        sentences.describe_pooled_scores(results, preference_name)
        if preference_name
        else sentences.describe_widest_factor(results)
    )
    yield Section("scorecard", make_message("Scorecard"), guide, [chart], message)


def _describe_preference_markers(results: Results, preference_name: str) -> Text:
    if preference_name in results.responses.choices:
        base_note = base_notes.describe_choice_base(results, preference_name)
        return make_message("Dots are the shares who chose each brand."), base_note
    direction_note = variable_labels.describe_preference_direction(results, preference_name)
    return make_message("Dots are mean preference, best first."), direction_note


def _make_scorecard_drawing(results: Results, preference_name: str | None) -> Scorecard:
    """Return the scorecard for the `MAX_ATTRIBUTE_COUNT` items with the highest communalities."""
    assert results.solution is not None
    positioning = sentences.get_positioning(results)
    top_items = set(results.solution.communalities.nlargest(MAX_ATTRIBUTE_COUNT).index)
    ratings = positioning.means[[item for item in item_labels.get_item_order(results) if item in top_items]]
    means = results.preferences[preference_name].scorecard if preference_name else None
    if means is not None:
        means = means.reindex([*means.index, *ratings.index.drop(means.index)])
        ratings = ratings.reindex(means.index)
    axis_title = variable_labels.get_preference_label(results, preference_name) if preference_name else ""
    focus_index = sentences.find_focus_index(results, ratings.index)
    are_shares = results.grid is not None and results.grid.ticks, preference_name in results.responses.choices
    return Scorecard(
        ratings.rename(columns=results.responses.wordings),
        means,
        axis_title,
        compute_figure_size(results, 1),
        focus_index,
        *are_shares,
    )


def make_dimensions_slide(results: Results) -> Iterator[Section]:
    """Yield the slide that has a card of marker items for each factor."""
    guide = make_message(
        "Attributes that rise and fall together make a dimension. The numbers say how closely each "
        "attribute follows it."
    )
    headings = {factor: factor_labels.format_dimension_label(results, factor) for factor in results.naming}
    yield Section(
        "dimensions",
        make_message("Dimensions"),
        (
            guide,
            make_message("The appendix has every attribute.")
            if len(results.naming) > MAX_CARDS_PER_ROW
            else "",
        ),
        [Cards(list(results.naming.values()), choose_card_font_size(results), headings)],
        sentences.describe_separating_factors(results),
    )


def make_driver_slides(results: Results) -> Iterator[Section]:
    """Yield a slide of the factors' slopes and importances for each preference."""
    guide = (
        make_message("A bar to the right means that people prefer more of a dimension."),
        ""
        if results.is_brand_means
        else make_message("Where the line crosses zero, the effect is uncertain."),
    )
    for preference_name, result in results.preferences.items():
        top_factors = result.importance.sort_values(ascending=False).index[:MAX_DRIVER_COUNT]
        points = Points(
            make_message("What it means"),
            [_describe_slope(results, preference_name, factor) for factor in top_factors],
        )
        note = (
            sentences.describe_explained_variance(results, preference_name),
            slide_bases.describe_regression_base(results, preference_name),
        )
        right: list[Block] = [points, Paragraph(note, "small")]
        chart = make_drivers_chart(results, preference_name, compute_figure_size(results, 0.66, 0.95), 170)
        chart.note = chart.note, describe_share_rounding(result.importance)
        blocks = [Beside([chart], right, 0.66)]
        yield Section(
            variable_labels.make_numbered_name(results, "drivers", preference_name),
            make_message("Drivers"),
            guide,
            blocks,
            describe_drivers(results, preference_name),
        )


def _describe_slope(results: Results, preference_name: str, factor: str) -> Text:
    result = results.preferences[preference_name]
    slope, lower, upper = (float(result.coefficients[key][factor]) for key in ("estimate", "lower", "upper"))
    if factor in result.conflicting:
        return describe_conflict(results, factor)
    if factor in result.drivers and preference_name in results.responses.choices:
        return make_message(
            "One SD {way} goes with a chance of being chosen that is {points:.1f} points higher.",
            way=describe_direction(results, factor, slope),
            points=100 * abs(slope),
        )
    if factor in result.drivers:
        return make_message(
            "One SD {way} goes with {points:.2f} points more preference.",
            way=describe_direction(results, factor, slope),
            points=abs(slope),
        )
    if lower * upper > 0:
        return make_message(
            "“{name}” is too near to chance to call.",
            name=factor_labels.format_dimension_label(results, factor),
        )
    return make_message(
        "“{name}” has no clear effect.", name=factor_labels.format_dimension_label(results, factor)
    )
