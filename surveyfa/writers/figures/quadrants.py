"""Quadrant charts, such as importance against performance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from surveyfa.document.charts import QuadrantChart
from surveyfa.document.palette import BLUE, DARK_GREY, GREY, LIGHT_GREY, ORANGE, SMALL_FONT_SIZE, TEXT_COLOUR
from surveyfa.document.scatter import PointLabel
from surveyfa.document.text import TextFormatter, truncate_labels, wrap_label
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.figures import canvas
from surveyfa.writers.figures.labels import PlotTransform, draw_labels

LEFT_MARGIN, BOTTOM_MARGIN, CAPTION_HEIGHT = 42, 42, 15
DATA_MARGIN, MIN_QUADRANT_WIDTH = 0.1, 0.3
"""The margin beyond the outermost points and a quadrant's minimum width, as proportions of the range."""
MAX_WRAPPED_LABELS = 12


def draw_quadrant_chart(chart: QuadrantChart, formatter: TextFormatter) -> Figure:
    """Return a quadrant figure, with the captions in separate bands above and below the points."""
    figure = canvas.make_figure(*chart.size)
    plot_size = np.array(chart.size) - (LEFT_MARGIN + 8, BOTTOM_MARGIN + 4)
    ax = canvas.add_axes(figure, LEFT_MARGIN, BOTTOM_MARGIN, *plot_size)
    intersection = np.array(chart.intersection)
    included_points = np.vstack([chart.points, intersection])
    extent = np.where(np.ptp(included_points, axis=0) > 0, np.ptp(included_points, axis=0), 1)
    low = np.minimum(
        included_points.min(axis=0) - DATA_MARGIN * extent,
        intersection - [MIN_QUADRANT_WIDTH, DATA_MARGIN] * extent,
    )
    high = np.maximum(
        included_points.max(axis=0) + DATA_MARGIN * extent,
        intersection + [MIN_QUADRANT_WIDTH, DATA_MARGIN] * extent,
    )
    units_per_point = (high - low) / (plot_size - (0, 2 * CAPTION_HEIGHT))
    ax.set(
        xlim=(low[0], high[0]),
        ylim=(low[1] - CAPTION_HEIGHT * units_per_point[1], high[1] + CAPTION_HEIGHT * units_per_point[1]),
    )
    ax.spines[:].set(visible=True, color=LIGHT_GREY)
    ax.add_artist(
        Rectangle(
            chart.intersection, *(-2 * plot_size * units_per_point * (1, -1)), color=ORANGE, alpha=0.07, lw=0
        )
    )
    ax.axvline(intersection[0], color=GREY, linewidth=0.6)
    ax.axhline(intersection[1], color=GREY, linewidth=0.6)
    for caption, (x, y) in zip(chart.quadrant_captions, [(0, 1), (1, 1), (0, 0), (1, 0)], strict=True):
        style = {"ha": "right" if x else "left", "weight": "bold", "color": ORANGE if y > x else DARK_GREY}
        canvas.draw_annotation(
            ax, formatter(caption), (x, y), (5 - 10 * x, 8 - 16 * y), "axes fraction", **style
        )
    canvas.configure_x_axis(ax, formatter(chart.x_title))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set_yticks(
        [tick for tick in ax.get_yticks() if min(included_points[:, 1].min(), 0) <= tick <= high[1]]
    )
    ax.set_ylabel(formatter(chart.y_title))
    is_top_left = chart.top_left_mask
    for points, colour, marker in (
        (chart.points[is_top_left], ORANGE, "D"),
        (chart.points[~is_top_left], BLUE, "o"),
    ):
        ax.plot(*points.T, marker, color=colour, ms=5.5, mec="white", mew=0.5, zorder=5)
    _draw_point_labels(ax, chart, [formatter(label) for label in chart.labels], low, high, units_per_point)
    return figure


def _draw_point_labels(
    ax: Axes, chart: QuadrantChart, texts: list[str], low: Floats, high: Floats, units_per_point: Floats
) -> None:
    available_width = chart.size[0] * 0.24
    texts = (
        [wrap_label(text, available_width) for text in texts]
        if len(texts) <= MAX_WRAPPED_LABELS
        else truncate_labels(texts, available_width / SMALL_FONT_SIZE)
    )
    labels = [
        PointLabel(anchor, text, TEXT_COLOUR, "normal", SMALL_FONT_SIZE)
        for anchor, text in zip(chart.points, texts, strict=True)
    ]
    x, y = chart.intersection
    lines = np.array([[(x, low[1]), (x, high[1])], [(low[0], y), (high[0], y)]])
    draw_labels(
        ax, labels, chart.points, lines, PlotTransform(low, units_per_point, (high - low) / units_per_point)
    )
