"""Native bar, interval and line charts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.core import notation
from surveyfa.document import palette
from surveyfa.document.charts import CoefficientChart, CurveChart, IntervalChart, ShareChart, StackedBarChart
from surveyfa.document.palette import (
    BLUE,
    DARK_GREY,
    FILL_COLOURS,
    GREY,
    LIGHT_GREY,
    ORANGE,
    PALE_BLUE,
    PALE_ORANGE,
)
from surveyfa.document.text import Text, measure_max_width, truncate_labels, wrap_label
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.powerpoint.drawing_builder import LINE_SPACING, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.plot import ChartSeries, DataLabel, NativePlot, ValueAxis, make_value_axis

AXIS_HEIGHT = 46
FONT_SIZE = 12
type PositionedPlots = list[tuple[NativePlot, Box]]
CURVE_STYLES = frozendict({"dots": (BLUE, "o", 0), "line": (BLUE, "", 1.5), "dashed": (ORANGE, "", 1.5)})


def build_coefficient_plots(chart: CoefficientChart, builder: DrawingBuilder, box: Box) -> PositionedPlots:
    """Return a bar plot of the estimates with error bars, and a bar plot of the shares beside it."""
    left_box = box.get_column(0, box.width * 0.74)
    plot, labels = _make_empty_bar_plot(builder, chart.labels, chart.axis_title, left_box)
    estimates, errors = chart.table["estimate"].to_numpy(float), _compute_error_bars(chart.table)
    outer_errors = np.nan_to_num(np.where(estimates > 0, errors[1], -errors[0])) if errors else 0 * estimates
    ends = np.array([0, *(estimates + outer_errors)])
    label_padding = (
        np.sign(ends) * (np.nanmax(ends) - np.nanmin(ends)) * 4.5 * plot.font_size / plot.plot_area.width
    )
    x_axis = _make_x_axis(plot, [*(ends + label_padding), *_flatten_intervals(chart.table)])
    # Each value label is moved beyond the end of its error bar.
    label_offsets = outer_errors / (x_axis.high - x_axis.low) * plot.plot_area.width
    value_label = SlideParagraph("", plot.font_size, DARK_GREY)
    series = ChartSeries(
        x_axis.title, estimates, PALE_BLUE, error_bars=errors, format_code="+0.00;−0.00;0.00"
    )
    series.bar_colours = {row: PALE_ORANGE for row, estimate in enumerate(estimates) if estimate < 0}
    series.data_labels = {
        row: DataLabel(value_label, "outEnd", (label_offset, 0))
        for row, label_offset in enumerate(label_offsets)
    }
    # The format code would display these estimates as −0.00, so their labels get explicit text.
    for row in map(int, np.flatnonzero((estimates < 0) & (estimates > -0.005))):
        series.data_labels[row] = series.data_labels[row]._replace(
            paragraph=value_label._replace(text=notation.format_number(0, "+.2f"))
        )
    right_box = box.get_column(left_box.width, box.width - left_box.width)
    share_values = np.asarray(chart.shares.fillna(0), float)
    format_code = "0.0%" if notation.choose_percent_format(share_values) == ".1%" else "0%"
    share_series = ChartSeries(
        builder.formatter(chart.share_axis_title), share_values, GREY, format_code=format_code
    )
    share_series.data_labels = dict.fromkeys(range(len(share_values)), DataLabel(value_label, "outEnd"))
    share_axis = make_value_axis(
        [0, share_values.max()], share_series.name, "0%", 2 + (right_box.width > 130)
    )._replace(high=1.4 * share_values.max() or 1)
    plot_area = plot.plot_area._replace(left=14, width=right_box.width - 34)
    return [
        (replace(plot, series=[series], x_axis=x_axis, y_axis=labels), left_box),
        (NativePlot(right_box[2:], plot_area, [share_series], share_axis, labels, plot.font_size), right_box),
    ]


def build_share_plots(chart: ShareChart, builder: DrawingBuilder, box: Box) -> PositionedPlots:
    """Return a clustered bar plot of the first two columns of shares."""
    names = [builder.formatter(str(name)) for name in chart.table.columns]
    plot, labels = _make_empty_bar_plot(builder, list(chart.table.index), chart.axis_title, box, names)
    series = [
        ChartSeries(name, values, colour, format_code="0.0%", in_legend=True)
        for name, values, colour in zip(names, chart.table.to_numpy(float).T, (BLUE, GREY), strict=False)
    ]
    series[0].bar_colours = {} if chart.focus_index is None else {chart.focus_index: ORANGE}
    x_axis = _make_x_axis(plot, [0, *chart.table.to_numpy(float).flat])._replace(format_code="0%")
    return [(replace(plot, series=series, x_axis=x_axis, y_axis=labels), box)]


def build_stacked_bar_plots(chart: StackedBarChart, builder: DrawingBuilder, box: Box) -> PositionedPlots:
    """Return a stacked bar plot. Totals follow the row labels, as bar charts cannot show markers."""
    names, parts = [builder.formatter(str(name)) for name in chart.parts.columns], chart.parts.to_numpy(float)
    totals = [
        "" if np.isnan(total) else f" ({notation.format_number(total, '+.2f')})" for total in chart.totals
    ]
    plot, labels = _make_empty_bar_plot(
        builder, list(chart.parts.index), chart.axis_title, box, names, totals
    )
    colours = [*FILL_COLOURS[: len(names) - 1], LIGHT_GREY]
    series = [
        ChartSeries(*part, format_code="0.00", in_legend=True)
        for part in zip(names, parts.T, colours, strict=True)
    ]
    x_axis = _make_x_axis(plot, [*parts.clip(min=0).sum(axis=1), *parts.clip(max=0).sum(axis=1)])
    return [(replace(plot, series=series, x_axis=x_axis, y_axis=labels, is_stacked=True), box)]


def build_interval_plots(chart: IntervalChart, builder: DrawingBuilder, box: Box) -> PositionedPlots:
    """Return the estimates as bars with error bars, because a category chart cannot show dots."""
    names, has_multiple_series = [builder.formatter(name) for name in chart.tables], len(chart.tables) > 1
    plot, labels = _make_empty_bar_plot(
        builder, chart.labels, chart.axis_title, box, names if has_multiple_series else []
    )
    series = []
    for index, (name, table) in enumerate(zip(names, chart.tables.values(), strict=True)):
        colour = palette.get_series_style(index)[0] if has_multiple_series else PALE_BLUE
        base_series = ChartSeries(
            name,
            table.iloc[:, 0].to_numpy(float),
            colour,
            error_bars=_compute_error_bars(table),
            format_code="0.00",
        )
        focus_colours = (
            {} if has_multiple_series or chart.focus_index is None else {chart.focus_index: PALE_ORANGE}
        )
        series.append(replace(base_series, bar_colours=focus_colours, in_legend=True))
    ends = [0, *(end for table in chart.tables.values() for end in _flatten_intervals(table))]
    return [(replace(plot, series=series, x_axis=_make_x_axis(plot, ends), y_axis=labels), box)]


def build_curve_plots(chart: CurveChart, builder: DrawingBuilder, box: Box) -> PositionedPlots:
    """Return a scatter plot of the curves and the reference line."""
    series = []
    for label, values, style in chart.curves:
        colour, marker, width = CURVE_STYLES[style]
        base_series = ChartSeries(
            builder.formatter(label), np.asarray(values, float), colour, values.index.to_numpy(float), marker
        )
        series.append(replace(base_series, line_width=width, dash="dash" if style == "dashed" else "solid"))
    point_count = max(len(curve.values) for curve in chart.curves)
    x_axis = make_value_axis([0, max(point_count + 0.5, 8)], builder.formatter(chart.x_title), max_steps=14)
    reference_series = ChartSeries(
        builder.formatter(chart.reference_line[0]),
        np.full(2, chart.reference_line[1]),
        DARK_GREY,
        np.array(x_axis[:2], float),
    )
    series = [
        replace(chart_series, in_legend=True)
        for chart_series in (*series, replace(reference_series, line_width=1, dash="sysDot"))
    ]
    y_axis = make_value_axis(
        np.concatenate([[0], *(chart_series.values.clip(min=0) for chart_series in series)]),
        builder.formatter(chart.y_title),
    )
    legend_height = _compute_legend_height(
        [chart_series.name for chart_series in series], box.width, FONT_SIZE
    )
    plot_area = Box(56, legend_height + 6, box.width - 72, box.height - legend_height - 6 - AXIS_HEIGHT)
    return [
        (NativePlot(box[2:], plot_area, series, x_axis, y_axis, FONT_SIZE, legend_height=legend_height), box)
    ]


def _make_empty_bar_plot(
    builder: DrawingBuilder,
    labels: Sequence[Text],
    axis_title: Text,
    box: Box,
    legend_names: Sequence[str] = (),
    suffixes: Sequence[str] = (),
) -> tuple[NativePlot, list[str]]:
    """Return a plot with space for the row labels and a legend, and the labels truncated to fit."""
    font_size = float(
        np.clip((box.height - 2 * AXIS_HEIGHT) / len(labels) / 1.5, 8, FONT_SIZE - (box.width < 420))
    )
    legend_height = _compute_legend_height(legend_names, box.width, font_size)
    height = box.height - legend_height - 4 - AXIS_HEIGHT
    available_width = box.width * (0.38 if box.width > 420 else 0.48)
    max_lines = int(np.clip(height / len(labels) // (font_size * 1.5), 1, 3))
    texts = [builder.formatter(label) for label in labels]
    texts = truncate_labels(
        texts,
        (available_width - measure_max_width(suffixes, font_size)) / font_size * (0.9 * max_lines + 0.1),
    )
    texts = [label + suffix for label, suffix in zip(texts, suffixes or [""] * len(texts), strict=True)]
    wrapped_labels = [wrap_label(label, available_width, max_lines, font_size) for label in texts]
    left = measure_max_width(wrapped_labels, font_size) + 22
    title = builder.formatter(axis_title)
    if measure_max_width([title], font_size) > box.width - left:  # the axis title wraps to a second line
        height -= font_size * LINE_SPACING
    plot_area = Box(left, legend_height + 4, box.width - left - 18, height)
    x_axis = ValueAxis(0, 1, title=title)
    return NativePlot(box[2:], plot_area, [], x_axis, [], font_size, legend_height=legend_height), texts


def _make_x_axis(plot: NativePlot, values: Sequence[float]) -> ValueAxis:
    return make_value_axis(
        values, plot.x_axis.title, max_steps=int(np.clip(plot.plot_area.width // 42, 3, 7))
    )


def _compute_legend_height(names: Sequence[str], width: float, font_size: float) -> float:
    column_count = max(width // (measure_max_width(names, font_size) + 30), 1)
    return -(-len(names) // column_count) * (font_size * LINE_SPACING + 4) + 4 if names else 0


def _compute_error_bars(table: pd.DataFrame) -> tuple[Floats, Floats] | None:
    """Return the distances from each estimate to its two bounds, or None if there are no intervals."""
    estimates, lower, upper = table[[table.columns[0], "lower", "upper"]].to_numpy(float).T
    return None if np.isnan(lower).all() else (estimates - lower, upper - estimates)


def _flatten_intervals(table: pd.DataFrame) -> Floats:
    """Return all estimates and bounds in `table` as one array."""
    return table[[table.columns[0], "lower", "upper"]].to_numpy(float).ravel()
