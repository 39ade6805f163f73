"""Charts with a row for each factor, brand or group: estimates with intervals, and bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from surveyfa.core import notation
from surveyfa.core.series import FloatSeries
from surveyfa.document.charts import CoefficientChart, IntervalChart, ShareChart, StackedBarChart
from surveyfa.document.palette import (
    DARK_GREY,
    FILL_COLOURS,
    GREY,
    LARGE_FONT_SIZE,
    LIGHT_GREY,
    ORANGE,
    PALE_BLUE,
    PALE_ORANGE,
    SMALL_FONT_SIZE,
    TEXT_COLOUR,
    Size,
    get_series_style,
)
from surveyfa.document.text import Text, TextFormatter, measure_max_width, truncate_labels, wrap_label
from surveyfa.writers.figures import canvas

AXIS_HEIGHT = 42
LEGEND_LINE_HEIGHT = 13


def draw_interval_chart(chart: IntervalChart, formatter: TextFormatter) -> Figure:
    """Return a figure of each series' estimates and confidence intervals, by row."""
    labels, series_count = chart.labels, len(chart.tables)
    legend = _Legend(list(chart.tables) if series_count > 1 else [], chart.size[0])
    figure, ax = _make_row_figure(
        formatter, labels, chart.size, chart.max_row_height, top=legend.height, focus_index=chart.focus_index
    )
    for index, table in enumerate(chart.tables.values()):
        y_offset = (index - (series_count - 1) / 2) * min(0.7 / series_count, 0.22)
        draw_estimates(ax, table, *get_series_style(index), y_offset, chart.focus_index)
    legend.draw_on(figure, ax.lines)
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    separators = [[(0, y + 0.5), (1, y + 0.5)] for y in range(len(labels) - 1)]
    canvas.draw_segments(ax, separators, LIGHT_GREY, 0.4, transform=ax.get_yaxis_transform())
    canvas.configure_x_axis(ax, formatter(chart.axis_title))
    return figure


def draw_coefficient_chart(chart: CoefficientChart, formatter: TextFormatter) -> Figure:
    """Return a figure of signed estimates with their intervals, beside a panel of shares."""
    table, size, share_panel_width = chart.table, chart.size, chart.size[0] * 0.24
    figure, ax = _make_row_figure(
        formatter, chart.labels, size, chart.max_row_height, right=share_panel_width + 24
    )
    estimates = table["estimate"]
    ax.barh(range(len(table)), estimates, 0.42, color=np.where(estimates > 0, PALE_BLUE, PALE_ORANGE))
    draw_estimates(ax, table, TEXT_COLOUR, "o")
    ax.axvline(0, color=GREY, linewidth=0.6)
    ax.use_sticky_edges = False
    ax.margins(x=0.3)
    for row, (estimate, low, high) in enumerate(table[["estimate", "lower", "upper"]].to_numpy()):
        end = np.nanmax([estimate, high]) if estimate > 0 else np.nanmin([estimate, low])
        _draw_value_label(ax, notation.format_number(estimate, "+.2f"), end, row, estimate > 0)
    canvas.configure_x_axis(ax, formatter(chart.axis_title))
    height = ax.get_position().height * figure.get_figheight() * 72
    share_axes = canvas.add_axes(
        figure, size[0] - share_panel_width, AXIS_HEIGHT, share_panel_width - 8, height
    )
    canvas.draw_row_labels(share_axes, [""] * len(table))
    _draw_importance_bars(share_axes, chart.shares.fillna(0))
    canvas.configure_x_axis(share_axes, formatter(chart.share_axis_title), ".0%", 2)
    return figure


def draw_share_chart(chart: ShareChart, formatter: TextFormatter) -> Figure:
    """Return a figure with the first column of shares as bars, and the second as markers."""
    table, rows = chart.table, range(len(chart.table))
    legend = _Legend(list(table.columns), chart.size[0])
    figure, ax = _make_row_figure(
        formatter, list(table.index), chart.size, 36, top=legend.height, focus_index=chart.focus_index
    )
    colours = [PALE_ORANGE if row == chart.focus_index else PALE_BLUE for row in rows]
    ax.barh(rows, table.iloc[:, 0], 0.6, color=colours)
    marks = ax.plot(table.iloc[:, 1], rows, "D", color=TEXT_COLOUR, markersize=3.5, clip_on=False)
    canvas.configure_x_axis(ax, formatter(chart.axis_title), ".0%", 4)
    legend.draw_on(figure, [Patch(color=PALE_BLUE), *marks])
    return figure


def draw_stacked_bar_chart(chart: StackedBarChart, formatter: TextFormatter) -> Figure:
    """Return a figure of each row's parts stacked on either side of zero, with its total marked."""
    parts, totals = chart.parts, chart.totals
    legend = _Legend([*parts.columns, str(totals.name)], chart.size[0])
    figure, ax = _make_row_figure(formatter, list(parts.index), chart.size, 50, top=legend.height)
    values, rows = parts.to_numpy(), range(len(parts))
    ends = np.where(values > 0, values.clip(min=0).cumsum(axis=1), values.clip(max=0).cumsum(axis=1))
    colours = [*FILL_COLOURS[: values.shape[1] - 1], LIGHT_GREY]
    bars = [
        ax.barh(rows, part, 0.62, left=end - part, color=colour, edgecolor="white", linewidth=0.5)
        for part, end, colour in zip(values.T, ends.T, colours, strict=True)
    ]
    marks = ax.plot(totals, rows, "D", color=TEXT_COLOUR, mec="white", mew=0.6, markersize=5.5)
    ax.axvline(0, color=DARK_GREY, linewidth=0.6)
    ax.use_sticky_edges = False
    canvas.configure_x_axis(ax, formatter(chart.axis_title))
    legend.draw_on(figure, [*bars, *marks])
    return figure


class _Legend:
    """A legend across the top of a figure, whose height is known before the figure is made."""

    def __init__(self, names: list[str], width: float) -> None:
        self.names = truncate_labels(names, width / 2 / SMALL_FONT_SIZE - 4)
        self.column_count = max(int(width // (measure_max_width(self.names) + 28)), 1)
        self.height = LEGEND_LINE_HEIGHT * -(-len(names) // self.column_count) + 6

    def draw_on(self, figure: Figure, handles: Sequence[Any]) -> None:
        """Add the legend to `figure`, unless it has no entries."""
        if self.names:
            spacing = {"borderaxespad": 0, "labelspacing": 0.3, "handlelength": 1.2, "columnspacing": 1.2}
            spacing |= {"handletextpad": 0.5, "ncols": self.column_count}
            figure.legend(handles[: len(self.names)], self.names, loc="upper center", **spacing)


def draw_estimates(
    ax: Axes,
    table: pd.DataFrame,
    colour: str,
    marker: str,
    y_offset: float = 0,
    focus_index: int | None = None,
) -> None:
    """Draw each row's estimate (the first column of `table`) and its `lower` to `upper` interval."""
    estimates, low, high = table[[table.columns[0], "lower", "upper"]].to_numpy(float).T
    y = np.arange(len(table)) + y_offset
    ax.plot(estimates, y, marker, color=colour, zorder=3)
    segments = np.stack([np.column_stack([low, y]), np.column_stack([high, y])], axis=1)
    colours = np.where(np.arange(len(table)) == focus_index, ORANGE, colour)
    has_interval = ~np.isnan(low + high)
    canvas.draw_segments(ax, segments[has_interval], colours[has_interval], 1.2, zorder=3)
    ax.update_datalim(segments[has_interval].reshape(-1, 2))
    if focus_index is not None:
        ax.plot(estimates[focus_index], y[focus_index], "D", color=ORANGE, markersize=5.5, zorder=4)


def _make_row_figure(
    formatter: TextFormatter,
    labels: Sequence[Text],
    size: Size,
    row_height: float,
    top: float = 4,
    right: float = 12,
    focus_index: int | None = None,
) -> tuple[Figure, Axes]:
    """Return a figure and axes with one labelled row for each of `labels`.

    `row_height` is a maximum, which is reduced to fit `size`.
    """
    width, max_height = size
    row_height = max(min(row_height, (max_height - AXIS_HEIGHT - top) / len(labels)), 10)
    font_size, available_width = LARGE_FONT_SIZE if row_height > 62 else SMALL_FONT_SIZE, width * 0.32
    texts = [formatter(label) for label in labels]
    max_lines = int(row_height // (font_size * 1.4))
    fitted_labels = (
        [wrap_label(text, available_width, min(max_lines, 3), font_size) for text in texts]
        if max_lines > 1
        else truncate_labels(texts, available_width / font_size)
    )
    left, height = measure_max_width(fitted_labels, font_size) * 1.08 + 10, row_height * len(labels)
    figure = canvas.make_figure(width, height + AXIS_HEIGHT + top)
    ax = canvas.add_axes(figure, left, AXIS_HEIGHT, width - left - right, height)
    canvas.draw_row_labels(ax, fitted_labels, focus_index, font_size)
    return figure, ax


def _draw_importance_bars(ax: Axes, shares: FloatSeries) -> None:
    ax.barh(range(len(shares)), shares, 0.42, color=GREY)
    format_spec = notation.choose_percent_format(shares)
    for row, share in enumerate(shares):
        _draw_value_label(ax, notation.format_number(share, format_spec), share, row, is_on_right=True)
    ax.set_xlim(0, 1.3 * shares.max() or 1)


def _draw_value_label(ax: Axes, text: str, x: float, row: int, is_on_right: bool) -> None:
    x_offset, alignment = (5, "left") if is_on_right else (-5, "right")
    canvas.draw_annotation(ax, text, (x, row), (x_offset, 0), ha=alignment, color=DARK_GREY)
