"""Slides on external preferences. They come first in the deck."""

from collections.abc import Iterator

from surveyfa.analyses.market.brands.pages import maps, sentences
from surveyfa.analyses.market.brands.pages.dimensions import describe_direction
from surveyfa.analyses.market.external.result import ExternalPreference
from surveyfa.analyses.market.ranking import describe_brand_rank
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import (
    base_notes,
    factor_labels,
    statistic_notes,
    study_labels,
    variable_labels,
)
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Points, Section
from surveyfa.document.palette import GREEN
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    PERCENT_FORMAT,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text, wrap_label

MAX_BRAND_COUNT = 15


def make_slides(results: Results) -> Iterator[Section]:
    """Yield a scorecard slide for each external preference, and a map slide if it has a regression."""
    for number, (preference_name, result) in enumerate(results.external.items(), 1):
        points = Points(
            make_message("What it means"),
            [
                describe_external_drivers(results, preference_name),
                *_describe_limitations(results, preference_name),
            ],
        )
        table = _make_scorecard_table(results, preference_name, f"external-{number}", MAX_BRAND_COUNT)
        blocks: list[Block] = [Beside([table], [points], 0.52)]
        yield Section(
            f"external-{number}",
            make_message("Preference"),
            "",
            blocks,
            (
                describe_leading_brand(results, preference_name),
                _describe_focus_rank(results, preference_name),
            ),
            wordy=True,
        )
        if result.coefficients is not None:
            yield _make_map_slide(results, preference_name, f"external-map-{number}")


def make_appendix(results: Results) -> Iterator[Section]:
    """Yield the complete scorecards of the preferences that have over `MAX_BRAND_COUNT` brands."""
    truncated_names = [
        preference_name
        for preference_name, result in results.external.items()
        if len(result.scorecard) > MAX_BRAND_COUNT
    ]
    if tables := [
        _make_scorecard_table(results, preference_name, f"external-all-{n}", None)
        for n, preference_name in enumerate(truncated_names, 1)
    ]:
        yield Section(
            "external-tables",
            make_message("Appendix: preference"),
            make_message("The numbers behind the figures."),
            tables,
        )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentence on external preference mapping, if a regression was fitted."""
    if any(result.test for result in results.external.values()):
        yield make_message(
            "Preference came from other people than the ratings. The brands' mean preferences, net of who "
            "tried which, were regressed on their positions, with the brands as the cases."
        )


def describe_leading_brand(results: Results, preference_name: str) -> Text:
    """Return a sentence on the brand with the best mean preference."""
    return _describe_brand_rank(
        results, preference_name, results.external[preference_name].scorecard.index[0]
    )


def _describe_focus_rank(results: Results, preference_name: str) -> Text:
    """Return a sentence on the focus brand's rank, or an empty string if it leads or is absent."""
    focus = results.settings.focus
    return (
        _describe_brand_rank(results, preference_name, focus)
        if focus and focus in results.external[preference_name].scorecard.index[1:]
        else ""
    )


def _describe_brand_rank(results: Results, preference_name: str, brand: str) -> Text:
    result = results.external[preference_name]
    return describe_brand_rank(
        brand,
        result.scorecard["mean"],
        variable_labels.get_preference_label(results, preference_name),
        result.leader_is_clear,
    )


def describe_external_drivers(results: Results, preference_name: str) -> Text:
    """Return the directions in which the preference rises significantly, or the reason why there are none."""
    result = results.external[preference_name]
    preference_label = variable_labels.get_preference_label(results, preference_name)
    if results.solution is None:
        return make_message("Without a dimension to place the brands on, there is no map.")
    if result.coefficients is None:
        return make_message(
            "The brands are too few, or too alike, to relate “{preference}” to the map.",
            preference=preference_label,
        )
    if not result.linked:
        return make_message(
            "Among these {n} brands, no dimension is clearly linked to “{preference}”.",
            n=len(result.scorecard),
            preference=preference_label,
        )
    directions = [
        describe_direction(results, factor, result.coefficients["estimate"][factor])
        for factor in result.drivers
    ]
    if len(directions) > 1:
        return make_message("Preference rises {one} and {other}.", one=directions[0], other=directions[1])
    if directions:
        return make_message("Preference rises {one}.", one=directions[0])
    return make_message(
        "The dimensions are linked to “{preference}” together, but none clearly by itself.",
        preference=preference_label,
    )


def _describe_limitations(results: Results, preference_name: str) -> Iterator[Text]:
    result = results.external[preference_name]
    yield make_message("One set of people described the brands, and another gave their preferences.")
    if result.held_out_r_squared is None:
        return
    fit_sentence = make_message(
        "The brands' positions account for {share:.0%} of the differences in their mean preference.",
        share=result.r_squared,
    )
    held_out_sentence = make_message("They predict a brand that is left out no better than the average does.")
    if result.held_out_r_squared > 0:
        held_out_sentence = make_message(
            "For a brand that is left out of the fit, that falls to {share:.0%}.",
            share=result.held_out_r_squared,
        )
    yield fit_sentence, held_out_sentence
    yield (
        make_message(
            "The link rests on {n} brands, however many people rated them.", n=len(result.scorecard)
        ),
        sentences.CAUSALITY_CAVEAT,
    )


def _make_scorecard_table(
    results: Results, preference_name: str, table_name: str, max_brands: int | None
) -> Table:
    """Return the table of mean preference for the best `max_brands` (None for all) and the focus brand."""
    result = results.external[preference_name]
    number_format = PERCENT_FORMAT if preference_name in results.responses.choices else DECIMAL_FORMAT
    scorecard = result.scorecard
    scorecard = scorecard[scorecard.index.isin([*scorecard.index[:max_brands], results.settings.focus])]
    is_focus = scorecard.index == results.settings.focus
    columns = [
        make_column(make_message("Brand"), scorecard.index, is_bold=is_focus),
        make_column(make_message("M"), scorecard["mean"], number_format, is_bold=is_focus),
    ]
    if scorecard["lower"].notna().any():
        columns += [
            make_interval_column(scorecard["lower"], scorecard["upper"], number_format),
            make_column(make_message("n"), scorecard["raters"], COUNT_FORMAT),
        ]
    note = (
        make_message("Lower is better.") if result.best == "low" else make_message("Higher is better."),
        base_notes.describe_weighting(results),
        make_message("The appendix has the other brands.") if len(scorecard) < len(result.scorecard) else "",
    )
    return Table(
        table_name,
        make_message(
            "“{preference}” by brand",
            preference=variable_labels.get_preference_label(results, preference_name),
        ),
        columns,
        note,
    )


def _make_map_slide(results: Results, preference_name: str, slide_name: str) -> Section:
    result = results.external[preference_name]
    pair = result.plane or next(iter(sentences.get_positioning(results).planes), None)
    size = compute_figure_size(results, 0.58, 1.06)
    scatter = maps.make_brand_map(results, pair, size, is_detailed=False) if pair else None
    notes: list[Text] = [
        make_message("There is no ideal vector, because preference has no clear direction on this map.")
    ]
    if scatter and result.vector and result.wedge:
        vector_label = make_message(
            "Better “{preference}”", preference=variable_labels.get_preference_label(results, preference_name)
        )
        scatter.add_ideal_vector(
            result.vector,
            result.wedge,
            wrap_label(study_labels.make_formatter(results)(vector_label), 110),
            GREEN,
        )
        notes = [
            make_message("Preference rises along the bold arrow."),
            make_message("The wedge is the 95% range of the vector's direction."),
        ]
    chart = Chart(
        slide_name,
        make_message("How people see the brands"),
        scatter or maps.make_single_factor_map(results, size),
    )
    right: list[Block] = [_make_slopes_table(results, result, f"{slide_name}-slopes")]
    right += [Points(make_message("How to read it"), notes)] if result.plane else []
    return Section(
        slide_name,
        make_message("Preference map"),
        "",
        [Beside([chart], right, 0.58)],
        describe_external_drivers(results, preference_name),
    )


def _make_slopes_table(results: Results, result: ExternalPreference, table_name: str) -> Table:
    assert result.coefficients is not None
    assert result.test is not None
    table = result.coefficients
    columns = [
        make_column(
            make_message("Dimension"),
            [factor_labels.format_dimension_label(results, factor) for factor in table.index],
        ),
        make_column(
            make_message("Slope"), table["estimate"], DECIMAL_FORMAT, is_bold=table.index.isin(result.drivers)
        ),
        make_interval_column(table["lower"], table["upper"]),
    ]
    note = (
        make_message("Base: {size}.", size=make_message("the means of {n} brands", n=len(result.scorecard))),
        make_message("Model fit: {indices}.", indices=[statistic_notes.format_f_test(result.test)]),
        make_message("A slope in bold is beyond chance.") if result.drivers else "",
        make_message("So few brands can test only the dimensions that spread them most.")
        if len(table) < len(results.naming)
        else "",
    )
    return Table(table_name, make_message("Change in preference for 1 SD more"), columns, note)
