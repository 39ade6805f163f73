"""Slides of the perceptual map on its first plane, and on up to two others."""

from collections.abc import Iterator

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.brands.pages import maps, sentences
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import factor_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Paragraph, Points, Section
from surveyfa.document.palette import Size
from surveyfa.document.text import Text

ADJUSTMENT_NOTE = make_message("Positions are adjusted for who rated which brand.")


def make_map_slides(results: Results) -> Iterator[Section]:
    """Yield the main map's slide and, with over two factors, a slide of two other planes."""
    positioning = sentences.get_positioning(results)
    chart = make_map_chart(results, "map", compute_figure_size(results, 0.75, 1.06), is_detailed=True)
    right: list[Block] = [
        Points(make_message("How to read it"), _list_map_notes(results)),
        Paragraph(slide_bases.describe_ratings_base(results), "small"),
    ]
    blocks = [Beside([chart], right, 0.75)]
    yield Section("map", make_message("Map"), "", blocks, sentences.describe_map(results))
    if pairs := _select_other_planes(results):
        other_charts = [_make_plane_chart(results, f"map-{n}", pair) for n, pair in enumerate(pairs, 2)]
        new_factors = [factor for factor in pairs[0] if factor not in positioning.planes[0]]
        guide = make_message(
            "The same brands from other sides. Two brands that are close on the first map can be far apart "
            "here."
        )
        yield Section(
            "planes",
            make_message("Other views of the map"),
            guide,
            [Beside(other_charts[:1], other_charts[1:])],
            sentences.describe_factor_extremes(results, new_factors[0]),
        )


def make_map_chart(results: Results, chart_name: str, size: Size, *, is_detailed: bool) -> Chart:
    """Return the map of the first plane, or an interval plot if there is only one factor."""
    pairs = sentences.get_positioning(results).planes
    drawing = (
        maps.make_brand_map(results, pairs[0], size, is_detailed=is_detailed)
        if pairs
        else maps.make_single_factor_map(results, size)
    )
    return Chart(chart_name, make_message("How people see the brands"), drawing)


def _make_plane_chart(results: Results, chart_name: str, pair: tuple[str, str]) -> Chart:
    drawing = maps.make_brand_map(results, pair, compute_figure_size(results, 0.485), is_detailed=False)
    first, second = (
        make_message("“{item}”", item=factor_labels.format_dimension_label(results, factor))
        for factor in pair
    )
    return Chart(chart_name, make_message("{first} and {second}", first=first, second=second), drawing)


def _select_other_planes(results: Results) -> list[tuple[str, str]]:
    """Return up to two further factor pairs, chosen greedily to cover the most factors."""
    pairs = sentences.get_positioning(results).planes
    selected_pairs = list(pairs[:1])
    for _ in pairs[1:3]:
        covered_factors = {factor for pair in selected_pairs for factor in pair}
        candidates = (pair for pair in pairs if pair not in selected_pairs)
        selected_pairs.append(max(candidates, key=lambda pair: len({*pair} - covered_factors)))
    return selected_pairs[1:]


def _list_map_notes(results: Results) -> list[Text]:
    """Return a sentence to explain each element that the main map contains."""
    positioning = sentences.get_positioning(results)
    preference_name = sentences.get_main_preference(results)
    notes: list[Text] = [
        make_message("Brands that lie close together are seen as alike in what the map shows.")
    ]
    if positioning.adjusted:
        notes.append(ADJUSTMENT_NOTE)
    if not positioning.planes:
        return [
            *notes,
            make_message("Zero is the average of all the ratings."),
            *([] if positioning.lower is None else [make_message("Lines are 95% intervals.")]),
        ]
    plane = positioning.plane(*positioning.planes[0])
    if plane.ellipses is not None:
        notes.append(make_message("An ellipse is the 95% region for a brand's position."))
    notes.append(make_message("Grey arrows show where an attribute is rated higher."))
    if preference_name and (preference_name in plane.wedges or results.is_brand_means):
        notes.append(
            make_message(
                "The bold arrow is the ideal vector: preference rises along it, and is equal along each "
                "dotted line."
            )
        )
    elif preference_name:
        notes.append(
            make_message("There is no ideal vector, because preference has no clear direction on this map.")
        )
    if plane.wedges:
        notes.append(make_message("The wedge is the 95% range of the vector's direction."))
    if len(positioning.brands) > maps.MAX_LABEL_COUNT:
        notes.append(make_message("Only the outermost brands are labelled. The appendix lists them all."))
    return notes
