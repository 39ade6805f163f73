"""A quadrant chart as a native scatter chart."""

import numpy as np

from surveyfa.core.messages import make_message
from surveyfa.document.charts import QuadrantChart
from surveyfa.document.palette import BLUE, DARK_GREY, GREY, ORANGE, SMALL_FONT_SIZE, TEXT_COLOUR
from surveyfa.document.scatter import PointLabel
from surveyfa.document.text import wrap_label
from surveyfa.writers.powerpoint.drawing_builder import Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.plane import POLE_FONT_SIZE, add_labels, make_line_series
from surveyfa.writers.powerpoint.plot import ChartSeries, DataLabel, NativePlot, ValueAxis, make_value_axis

LEFT_MARGIN, BOTTOM_MARGIN, DATA_MARGIN = 58, 48, 0.14
"""`DATA_MARGIN` is a proportion of the points' range. It leaves space for the captions."""


def build_quadrant_plots(
    chart: QuadrantChart, builder: DrawingBuilder, box: Box
) -> list[tuple[NativePlot, Box]]:
    """Return the native scatter plot of `chart`, with its box."""
    included_points = np.vstack([chart.points, chart.intersection])
    padding = DATA_MARGIN * np.where(np.ptp(included_points, axis=0) > 0, np.ptp(included_points, axis=0), 1)
    limits = np.array([included_points.min(axis=0) - padding, included_points.max(axis=0) + padding])
    x_axis, y_axis = (
        make_value_axis(axis_limits, builder.formatter(title))
        for axis_limits, title in zip(limits.T, (chart.x_title, chart.y_title), strict=True)
    )
    (x, y), is_top_left = chart.intersection, chart.top_left_mask
    dividers = np.array([[(x, y_axis.low), (x, y_axis.high)], [(x_axis.low, y), (x_axis.high, y)]])
    series = [
        make_line_series(builder.formatter(make_message("Lines")), dividers, GREY, 0.75),
        _make_caption_series(chart, builder, x_axis, y_axis),
    ]
    for name, points, colour, marker in (
        (chart.quadrant_captions[0], chart.points[is_top_left], ORANGE, "D"),
        (make_message("Points"), chart.points[~is_top_left], BLUE, "o"),
    ):
        if len(points):
            series.append(ChartSeries(builder.formatter(name), points[:, 1], colour, points[:, 0], marker, 8))
    plot_area = Box(LEFT_MARGIN, 6, box.width - LEFT_MARGIN - 12, box.height - BOTTOM_MARGIN - 6)
    plot = NativePlot(
        box[2:], plot_area, series, x_axis, y_axis, POLE_FONT_SIZE, has_frame=True, has_leader_lines=True
    )
    texts = [wrap_label(builder.formatter(label), box.width * 0.18) for label in chart.labels]
    labels = [
        PointLabel(anchor, name, TEXT_COLOUR, "normal", SMALL_FONT_SIZE)
        for anchor, name in zip(chart.points, texts, strict=True)
    ]
    add_labels(plot, labels, chart.points, dividers, 1.25)
    return [(plot, box)]


def _make_caption_series(
    chart: QuadrantChart, builder: DrawingBuilder, x_axis: ValueAxis, y_axis: ValueAxis
) -> ChartSeries:
    """Return invisible points just inside the corners, labelled with the quadrant captions."""
    x = x_axis.low + np.array([0.001, 0.999, 0.001, 0.999]) * (x_axis.high - x_axis.low)
    y = y_axis.low + np.array([0.965, 0.965, 0.035, 0.035]) * (y_axis.high - y_axis.low)
    data_labels = {
        n: DataLabel(
            SlideParagraph(builder.formatter(caption), POLE_FONT_SIZE, DARK_GREY if n else ORANGE, True),
            "l" if n % 2 else "r",
        )
        for n, caption in enumerate(chart.quadrant_captions)
    }
    return ChartSeries("", y, None, x, data_labels=data_labels)
