"""The data model of a native chart. Sizes are in points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from surveyfa.document.palette import Point, Size
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.powerpoint.drawing_builder import Box, SlideParagraph

type LabelPosition = Literal["ctr", "l", "r", "t", "b", "outEnd"]


class DataLabel(NamedTuple):
    """The label of a data point. If its text is empty, it shows the point's value."""

    paragraph: SlideParagraph
    position: LabelPosition = "ctr"
    offset: Point = (0, 0)
    """The displacement from `position`, rightwards and downwards."""
    rotation_degrees: int = 0


@dataclass
class ChartSeries:
    """One series of bars or scatter points, with its style and data labels."""

    name: str
    values: Floats
    """Bar lengths or y coordinates. NaN breaks a line."""
    colour: str | None
    x: Floats | None = None
    marker: str = ""
    """A marker code from `palette.MARKERS`, or "" for none."""
    marker_size: float = 7
    line_width: float = 0
    """The width of the line through the points, or 0 for none."""
    dash: str = "solid"
    error_bars: tuple[Floats, Floats] | None = None
    """The lengths of the error bars, to the left and to the right."""
    bar_colours: Mapping[int, str] = field(default_factory=dict)
    """The colours of the bars that differ from `colour`, by index."""
    data_labels: dict[int, DataLabel] = field(default_factory=dict)
    point_names: dict[int, str] = field(default_factory=dict)
    """The names of the points in the data sheet, by index."""
    format_code: str = "General"
    in_legend: bool = False


class ValueAxis(NamedTuple):
    """The limits, tick interval, title and number format of a numeric axis."""

    low: float
    high: float
    step: float | None = None
    """The tick interval. None hides the axis."""
    title: str = ""
    format_code: str = "General"


@dataclass
class NativePlot:
    """A scatter chart or horizontal bar chart, with its layout fixed."""

    size: Size
    plot_area: Box
    """The area within the axes."""
    series: list[ChartSeries]
    x_axis: ValueAxis
    y_axis: ValueAxis | Sequence[str]
    """A `ValueAxis` for a scatter chart, or category labels for a bar chart."""
    font_size: float
    is_stacked: bool = False
    has_frame: bool = False
    has_leader_lines: bool = False
    """Whether displaced labels are joined to their points by lines."""
    legend_height: float = 0
    """The height of the legend along the top, or 0 for none."""


def make_value_axis(
    values: ArrayLike, title: str = "", format_code: str = "General", max_steps: int = 6
) -> ValueAxis:
    """Return an axis that covers the finite `values`, with a step of 1, 2 or 5 times a power of ten."""
    finite_values = np.asarray(values, float)
    finite_values = finite_values[np.isfinite(finite_values)]
    low, high = (finite_values.min(), finite_values.max()) if finite_values.size else (0, 1)
    min_step = (high - low or 1) / max_steps
    magnitude = 10.0 ** np.floor(np.log10(min_step))
    step = next(magnitude * multiple for multiple in (1, 2, 5, 10) if magnitude * multiple >= min_step)
    first_tick_index = np.floor(low / step + 1e-9)
    return ValueAxis(
        first_tick_index * step,
        max(np.ceil(high / step - 1e-9), first_tick_index + 1) * step,
        step,
        title,
        format_code,
    )
