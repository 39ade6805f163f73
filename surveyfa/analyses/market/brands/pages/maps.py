"""Perceptual maps: the brands on a plane of two factors, or on a single factor."""

import numpy as np
import pandas as pd

from surveyfa.analyses.market.brands.pages import sentences
from surveyfa.analyses.market.brands.pages.dimensions import describe_pole
from surveyfa.analyses.market.brands.result import Plane
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import study_labels, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.charts import IntervalChart
from surveyfa.document.palette import (
    BLUE,
    DARK_GREY,
    GREEN,
    GREY,
    ORANGE,
    SERIES_COLOURS,
    SMALL_FONT_SIZE,
    TEXT_COLOUR,
    Size,
)
from surveyfa.document.scatter import Axis, BackgroundShape, Scatter
from surveyfa.document.text import TextFormatter, measure_ems, measure_max_width, truncate_labels, wrap_label

MAX_ARROW_COUNT = 8
MAX_LABEL_COUNT = 30
MAX_LABEL_AREA_SHARE = 0.1
"""The share of a map's area that brand names may cover before a numbered legend replaces them."""
VECTOR_COLOURS = (GREEN, *SERIES_COLOURS[3:])


def make_brand_map(
    results: Results, factor_pair: tuple[str, str], size: Size, *, is_detailed: bool
) -> Scatter:
    """Return a map of the brands and the preferences' ideal vectors.

    `is_detailed` adds confidence ellipses, ideal points, attribute arrows and iso-preference contours.
    """
    plane = sentences.get_positioning(results).plane(*factor_pair)
    formatter = study_labels.make_formatter(results)
    vector_names = [name for name in plane.vectors if name in plane.wedges or results.is_brand_means]
    vector_names = [name for name in vector_names if any(plane.vectors[name])][: len(VECTOR_COLOURS)]
    radius = (
        plane.ellipses["width"].fillna(0).median() / 2 if is_detailed and plane.ellipses is not None else 0
    )
    scatter, brand_labels = _make_empty_map(results, plane, size, radius)
    _draw_brands(
        results,
        plane,
        scatter,
        brand_labels,
        marker_colour=BLUE,
        text_colour=TEXT_COLOUR,
        focus_colour=ORANGE,
    )
    for name, colour in zip(vector_names, VECTOR_COLOURS, strict=False):
        label = formatter(variable_labels.describe_preferred_outcome(results, name))
        scatter.add_ideal_vector(plane.vectors[name], plane.wedges.get(name), wrap_label(label, 110), colour)
    if is_detailed:
        _draw_ellipses(results, plane, scatter)
        _draw_ideal_points(results, plane, scatter, formatter)
        _draw_attribute_arrows(results, plane, scatter, formatter)
        if vector_names:
            scatter.marks.append(BackgroundShape("contours", plane.vectors[vector_names[0]], GREEN))
    return scatter


def make_segment_map(
    results: Results, factor_pair: tuple[str, str], preference_name: str, size: Size
) -> Scatter:
    """Return a map of the brands with each group's preference vector, all on a common scale."""
    plane = sentences.get_positioning(results).plane(*factor_pair)
    formatter = study_labels.make_formatter(results)
    vectors = plane.segments[preference_name].dropna().head(len(SERIES_COLOURS))
    scatter, brand_labels = _make_empty_map(results, plane, size)
    scale_factor = 0.85 * min(
        (scatter.compute_boundary_scale(vector) for vector in vectors.to_numpy() if vector.any()), default=1
    )
    for (group, vector), colour in zip(vectors.iterrows(), SERIES_COLOURS, strict=False):
        scatter.add_arrows(vector * scale_factor, colour, 2)
        scatter.add_labels([wrap_label(formatter(str(group)), 100)], vector * scale_factor, colour, "bold")
    _draw_brands(
        results,
        plane,
        scatter,
        brand_labels,
        marker_colour=GREY,
        text_colour=DARK_GREY,
        focus_colour=TEXT_COLOUR,
    )
    return scatter


def make_single_factor_map(results: Results, size: Size) -> IntervalChart:
    """Return the brands' positions on the only factor, with 95% intervals, highest first."""
    positioning = sentences.get_positioning(results)
    factor = str(positioning.brands.columns[0])
    tables = {"estimate": positioning.brands, "lower": positioning.lower, "upper": positioning.upper}
    table = pd.DataFrame(
        {key: np.nan if values is None else values[factor] for key, values in tables.items()}
    )
    table = table.sort_values("estimate", ascending=False)
    axis_title = make_message(
        "From “{low}” to “{high}” (SD)",
        low=describe_pole(results, factor, -1),
        high=describe_pole(results, factor, 1),
    )
    return IntervalChart(
        list(table.index),
        {factor: table},
        axis_title,
        size,
        38,
        sentences.find_focus_index(results, table.index),
    )


def _make_empty_map(
    results: Results, plane: Plane, size: Size, padding: float = 0
) -> tuple[Scatter, dict[str, str]]:
    """Return an empty scatter plot scaled to the brands, and the brands' labels, outermost first.

    If the labels would cover over `MAX_LABEL_AREA_SHARE` of the plot, width is reserved for a legend.
    """
    coordinates, formatter = plane.brands.dropna(), study_labels.make_formatter(results)
    squared_distances = (
        (coordinates**2)
        .sum(axis=1)
        .mask(coordinates.index == sentences.get_positioning(results).focus, np.inf)
    )
    labelled_brands = squared_distances.nlargest(MAX_LABEL_COUNT).index
    names = [formatter(brand) for brand in labelled_brands]
    has_legend = (
        sum(map(measure_ems, names)) * SMALL_FONT_SIZE**2 * 1.4 > MAX_LABEL_AREA_SHARE * size[0] * size[1]
    )
    names = truncate_labels(names, size[0] * 0.3 / SMALL_FONT_SIZE if has_legend else 30)
    xy = coordinates.to_numpy()
    arrow_radius = abs(xy).max() * 0.45  # reserves space for an arrow in any direction
    axes = [
        Axis(axis_vector, *(formatter(describe_pole(results, f, sign)) for sign in (-1, 1)))
        for f, axis_vector in plane.axes.items()
    ]
    points = [*(xy - padding), *(xy + padding), (-arrow_radius, -arrow_radius), (arrow_radius, arrow_radius)]
    scatter = Scatter(
        size,
        axes,
        points,
        1.12 if padding or has_legend else 1.3,
        measure_max_width(names) + 18 if has_legend else 0,
    )
    return scatter, dict(zip(labelled_brands, names, strict=True))


def _draw_brands(
    results: Results,
    plane: Plane,
    scatter: Scatter,
    brand_labels: dict[str, str],
    *,
    marker_colour: str,
    text_colour: str,
    focus_colour: str,
) -> None:
    """Draw all brands, and label those in `brand_labels`, which must be ordered outermost first.

    The focus brand is labelled first and the others from the centre outwards, which keeps the labels close to
    their points where the map is densest. If `scatter` has a legend, the labels are numbers keyed to it.
    """
    coordinates = plane.brands.dropna()
    focus = sentences.get_positioning(results).focus
    scatter.add_dots(coordinates[coordinates.index == focus], focus_colour, "D", 7.5)
    scatter.add_dots(coordinates[coordinates.index != focus], marker_colour, size=6)
    labels = {brand: wrap_label(name, 100, 3) for brand, name in brand_labels.items()}
    if scatter.legend_width:
        labels = {
            brand: str(n) for n, brand in enumerate((b for b in coordinates.index if b in brand_labels), 1)
        }
        scatter.legend_entries += [
            (n, brand_labels[brand], focus_colour if brand == focus else text_colour)
            for brand, n in labels.items()
        ]
    if focus in brand_labels:
        scatter.add_labels([labels[focus]], coordinates.loc[[focus]], focus_colour, "bold")
    rival_brands = [brand for brand in reversed(brand_labels) if brand != focus]
    scatter.add_labels([labels[brand] for brand in rival_brands], coordinates.loc[rival_brands], text_colour)


def _draw_ellipses(results: Results, plane: Plane, scatter: Scatter) -> None:
    if plane.ellipses is None:
        return
    for brand, (width, height, angle) in plane.ellipses.dropna().iterrows():
        colour = ORANGE if brand == sentences.get_positioning(results).focus else BLUE
        scatter.marks.append(
            BackgroundShape("ellipse", (tuple(plane.brands.T[brand]), width, height, angle), colour)
        )


def _draw_attribute_arrows(
    results: Results, plane: Plane, scatter: Scatter, formatter: TextFormatter
) -> None:
    """Draw the longest attribute arrows, alternating between the axes so that both are represented."""
    arrows = plane.attributes
    lengths = (arrows**2).sum(axis=1) ** 0.5
    ranks = lengths.groupby(arrows["x"].abs() > arrows["y"].abs()).rank(ascending=False, method="first")
    endpoints = arrows.loc[ranks[lengths >= 0.3].nsmallest(MAX_ARROW_COUNT).index]
    if not endpoints.empty:
        endpoints = endpoints * 0.8 * min(map(scatter.compute_boundary_scale, endpoints.to_numpy()))
        scatter.add_arrows(endpoints, GREY)
        wordings = truncate_labels(
            [formatter(results.responses.wordings[item]) for item in endpoints.index], 19
        )
        scatter.add_labels([wrap_label(wording, 90) for wording in wordings], endpoints, DARK_GREY, size=7)


def _draw_ideal_points(results: Results, plane: Plane, scatter: Scatter, formatter: TextFormatter) -> None:
    for name, point in plane.ideal_points.items():
        curvature = results.preferences[name].curvature
        is_ideal = curvature is not None and curvature.ideal
        scatter.add_dots(point, GREEN, "*" if is_ideal else "X", 12)
        scatter.add_labels(
            [formatter(make_message("Ideal point") if is_ideal else make_message("Anti-ideal point"))],
            point,
            GREEN,
            "bold",
        )
