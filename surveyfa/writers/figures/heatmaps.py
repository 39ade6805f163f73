"""Heat maps and scorecards. Each matrix is one raster image, regardless of its cell count."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.document.charts import Heatmap, Scorecard
from surveyfa.document.palette import BLUE, DARK_GREY, LIGHT_GREY, PAGE_WIDTH, SMALL_FONT_SIZE, TEXT_COLOUR
from surveyfa.document.tables import BARE_PERCENT_FORMAT
from surveyfa.document.text import TextFormatter, measure_max_width, truncate_labels, wrap_label
from surveyfa.writers.figures import canvas
from surveyfa.writers.figures.canvas import DIVERGING_COLORMAP
from surveyfa.writers.figures.row_charts import AXIS_HEIGHT, draw_estimates

MAX_ANNOTATED_BRANDS = 25
MINUS_SIGN_THRESHOLD = 0.2
"""Negative correlations of this magnitude or more get a minus sign, for greyscale printing."""


def draw_heatmap(chart: Heatmap, formatter: TextFormatter) -> Figure:
    """Return a figure of the correlation matrix, with its diagonal blocks outlined and labelled."""
    item_count = len(chart.values)
    side_length = min(max(item_count * 8.4, 110), 290) if chart.labels else 260
    font_size = min(SMALL_FONT_SIZE, side_length / item_count * 0.86)
    box_labels = [
        _wrap_box_label(name, len(box) * side_length / item_count) for name, box in chart.boxes.items()
    ]
    right = measure_max_width(box_labels) + 8
    labels = truncate_labels(
        [formatter(label) for label in chart.labels], (PAGE_WIDTH - side_length - right - 10) / font_size
    )
    left = measure_max_width(labels, font_size) + 8
    figure = canvas.make_figure(left + side_length + right, side_length + 36)
    ax = canvas.add_axes(figure, left, 34, side_length, side_length)
    _draw_matrix_image(ax, np.where(np.eye(item_count), np.nan, chart.values), 1)
    if labels:
        canvas.draw_row_labels(ax, labels, font_size=font_size)
        negative_cells = np.argwhere(chart.values <= -MINUS_SIGN_THRESHOLD)
        minus_signs = negative_cells[:, None] + [(-0.2, 0), (0.2, 0), (np.nan, np.nan)]
        ax.plot(*minus_signs.reshape(-1, 2).T, color=TEXT_COLOUR, linewidth=0.5, scalex=False, scaley=False)
    for name, box in zip(box_labels, chart.boxes.values(), strict=True):
        corner, length = (box.start - 0.5, box.start - 0.5), len(box)
        ax.add_artist(Rectangle(corner, length, length, fill=False, color=TEXT_COLOUR, lw=0.7, clip_on=False))
        canvas.draw_annotation(ax, name, (item_count - 0.5, box.start + (length - 1) / 2), (5, 0), ha="left")
    _draw_colour_bar(figure, left + side_length / 2, 16, ("−1", "+1"), formatter(make_message("Correlation")))
    return figure


def _wrap_box_label(name: str, height: float) -> str:
    """Return `name` wrapped to the lines that fit in `height` points, or "" if none fits."""
    max_lines = min(max(int(height // (1.25 * SMALL_FONT_SIZE)), 1), 4)
    return wrap_label(name, 11 * SMALL_FONT_SIZE, max_lines) if height >= SMALL_FONT_SIZE else ""


def draw_scorecard(chart: Scorecard, formatter: TextFormatter) -> Figure:
    """Return a figure of the brands' ratings as a heat map, beside any means with their intervals."""
    ratings, means, size, focus_index = chart.ratings, chart.means, chart.size, chart.focus_index
    brands, width = list(ratings.index), size[0]
    names = truncate_labels([formatter(brand) for brand in brands], 20)
    left = measure_max_width(names) * 1.08 + 10
    headings = _format_slanted_headings(
        [formatter(wording) for wording in ratings.columns], width - left - 210
    )
    top = measure_max_width(headings) * 0.68 + 18
    height = len(brands) * max(min(34, (size[1] - top - AXIS_HEIGHT) / len(brands)), 10)
    figure = canvas.make_figure(width, height + top + AXIS_HEIGHT)
    grid_left = left if means is None else left + 150
    grid_width = min(width - grid_left - measure_max_width(headings[-2:]) * 0.7, 48 * len(headings))
    grid_axes = canvas.add_axes(figure, grid_left, AXIS_HEIGHT, grid_width, height)
    shows_values = grid_width / len(headings) >= 17 and len(brands) <= MAX_ANNOTATED_BRANDS
    _draw_ratings(grid_axes, ratings, headings, format_ratings(chart) if shows_values else [])
    end_labels = formatter(make_message("Below")), formatter(make_message("Above"))
    _draw_colour_bar(
        figure,
        grid_left + grid_width / 2,
        26,
        end_labels,
        formatter(make_message("Against the average brand")),
    )
    if means is None:
        canvas.draw_row_labels(grid_axes, names, focus_index)
        return figure
    ax = canvas.add_axes(figure, left, AXIS_HEIGHT, 135, height)
    draw_estimates(ax, means, BLUE, "o", focus_index=focus_index)
    canvas.draw_row_labels(ax, names, focus_index)
    ax.margins(x=0.08)
    ax.grid(axis="x", color=LIGHT_GREY, linewidth=0.5)
    canvas.configure_x_axis(ax, formatter(chart.axis_title), ".0%" if chart.means_are_shares else "g", 4)
    return figure


def _format_slanted_headings(wordings: list[str], available_width: float) -> list[str]:
    """Return the headings on two lines if the columns are wide enough, and otherwise on one."""
    if available_width / len(wordings) < 28:
        return truncate_labels(wordings, 23)
    return [wrap_label(wording, 13 * SMALL_FONT_SIZE) for wording in truncate_labels(wordings, 25)]


def _draw_ratings(ax: Axes, ratings: pd.DataFrame, headings: list[str], cell_texts: list[list[str]]) -> None:
    """Draw the ratings, coloured by their deviation from the column mean, with any `cell_texts`."""
    values = ratings.to_numpy(float)
    deviations = (ratings - ratings.mean()).to_numpy(float)
    max_magnitude = np.nanmax(abs(deviations)) or 1.0
    _draw_matrix_image(ax, deviations, max_magnitude)
    row_count, column_count = values.shape
    row_borders = [[(-0.5, y - 0.5), (column_count - 0.5, y - 0.5)] for y in range(1, row_count)]
    column_borders = [[(x - 0.5, -0.5), (x - 0.5, row_count - 0.5)] for x in range(1, column_count)]
    canvas.draw_segments(ax, row_borders + column_borders, "white", 1)
    for x, heading in enumerate(headings):
        canvas.draw_annotation(ax, heading, (x, -0.5), (0, 6), ha="left", rotation=42, linespacing=1)
    for y, x in np.argwhere(~np.isnan(values)).tolist() if cell_texts else ():
        text_colour = "white" if abs(deviations[y, x]) > 0.8 * max_magnitude else TEXT_COLOUR
        ax.text(x, y, cell_texts[y][x], ha="center", va="center_baseline", color=text_colour)


def format_ratings(chart: Scorecard) -> list[list[str]]:
    """Return each rating as text, in a format that suits their magnitude. NaN becomes ""."""
    values = chart.ratings.to_numpy(float)
    max_magnitude = np.nanmax(abs(values))
    format_spec = ".1f" if max_magnitude < 20 else ".0f"
    format_value: Callable[[float], str] = (
        notation.format_coefficient
        if max_magnitude <= 1
        else partial(notation.format_number, spec=format_spec)
    )
    format_value = BARE_PERCENT_FORMAT.format_value if chart.ratings_are_shares else format_value
    return [["" if np.isnan(value) else format_value(value) for value in row] for row in values]


def _draw_matrix_image(ax: Axes, values: np.ndarray, max_magnitude: float) -> None:
    """Draw `values` on the diverging colour map, which spans ±`max_magnitude`. NaN is grey."""
    colours = DIVERGING_COLORMAP.with_extremes(bad=LIGHT_GREY)(0.5 + values / max_magnitude / 2, bytes=True)
    ax.imshow(colours, aspect="auto", interpolation="nearest")
    ax.set_axis_off()


def _draw_colour_bar(
    figure: Figure, centre: float, bottom: float, end_labels: tuple[str, str], label: str
) -> None:
    ax = canvas.add_axes(figure, centre - 40, bottom, 80, 6)
    _draw_matrix_image(ax, np.linspace(-1, 1, 41)[None], 1)
    canvas.draw_annotation(ax, end_labels[0], (0, 0.5), (-4, 0), "axes fraction", ha="right", color=DARK_GREY)
    canvas.draw_annotation(ax, end_labels[1], (1, 0.5), (4, 0), "axes fraction", ha="left", color=DARK_GREY)
    canvas.draw_annotation(ax, label, (0.5, 0), (0, -4), "axes fraction", va="top", color=DARK_GREY)
