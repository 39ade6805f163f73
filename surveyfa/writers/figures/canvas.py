"""The matplotlib style and the drawing primitives that all figures share. Sizes are in points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from surveyfa.core import notation
from surveyfa.document.palette import DARK_GREY, GREY, ORANGE, SMALL_FONT_SIZE, TEXT_COLOUR
from surveyfa.document.text import wrap_label

DIVERGING_COLORMAP = LinearSegmentedColormap.from_list(
    "diverging", [ORANGE, "#f0b98f", "#ffffff", "#8fc1e0", "#005c91"]
)

RC_PARAMS = frozendict(
    {
        "font.size": SMALL_FONT_SIZE,
        "text.color": TEXT_COLOUR,
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "surveyfa",
        "axes.edgecolor": GREY,
        "axes.labelcolor": DARK_GREY,
        "axes.linewidth": 0.6,
        "axes.titley": 1.0,  # a fixed position disables the slow automatic title placement
        "axes.spines.top": False,
        "axes.spines.right": False,
        "lines.linewidth": 1.2,
        "lines.markersize": 4.5,
        "legend.frameon": False,
        **{
            f"{axis}tick.{key}": value
            for axis in "xy"
            for key, value in {
                "color": GREY,
                "labelcolor": DARK_GREY,
                "major.size": 2.5,
                "major.width": 0.6,
            }.items()
        },
    }
)


def make_figure(width: float, height: float) -> Figure:
    """Return an empty figure of `width` × `height` points."""
    return Figure(figsize=(width / 72, height / 72))


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Add and return axes at a rectangle measured in points from the figure's bottom left."""
    figure_width, figure_height = figure.get_size_inches() * 72
    return figure.add_axes(
        (left / figure_width, bottom / figure_height, width / figure_width, height / figure_height)
    )


def draw_annotation(
    ax: Axes,
    text: str,
    position: Any,
    offset: tuple[float, float] = (0, 0),
    coords: Any = "data",
    **style: Any,
) -> None:
    """Draw `text` at `offset` points from `position`, without clipping it to the axes."""
    style = {"ha": "center", "va": "center", "rotation_mode": "anchor", **style}
    ax.annotate(
        text, position, offset, xycoords=coords, textcoords="offset points", annotation_clip=False, **style
    )


def draw_segments(ax: Axes, segments: ArrayLike, colour: Any, width: float = 0.6, **style: Any) -> None:
    """Draw `segments` as one line collection, without changing the axis limits."""
    segment_list = list(np.asarray(segments, float))
    ax.add_collection(LineCollection(segment_list, colors=colour, linewidths=width, **style), autolim=False)


def draw_row_labels(
    ax: Axes, labels: Sequence[str], focus_index: int | None = None, font_size: float = SMALL_FONT_SIZE
) -> None:
    """Label the rows of `ax` from top to bottom, highlighting the one at `focus_index`.

    Annotations are several times faster to draw than tick labels.
    """
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.yaxis.set_visible(False)
    ax.spines["left"].set_visible(False)
    for row, label in enumerate(labels):
        style = {"color": ORANGE, "weight": "bold"} if row == focus_index else {}
        if label:
            draw_annotation(
                ax, label, (0, row), (-6, 0), ("axes fraction", "data"), ha="right", size=font_size, **style
            )


def configure_x_axis(ax: Axes, label: str, format_spec: str = "g", max_ticks: int = 5) -> None:
    """Set the x axis's ticks, number format and wrapped title."""
    ax.xaxis.set_major_locator(MaxNLocator(max_ticks, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(
        FuncFormatter(lambda value, _: notation.format_number(round(value, 9), format_spec))
    )
    width, height = ax.get_position().size * ax.get_figure(root=True).get_size_inches() * 72  # type: ignore[union-attr]
    ax.set_xlabel(wrap_label(label, width + 20))
    ax.xaxis.set_label_coords(0.5, -18 / height)
