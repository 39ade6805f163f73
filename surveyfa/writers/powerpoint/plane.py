"""A map as a native scatter chart. Arrows, ellipses and axes are line series."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from surveyfa.core.messages import make_message
from surveyfa.document.palette import DARK_GREY, GREY, LIGHT_GREY, ORANGE, PALE_BLUE, PALE_ORANGE
from surveyfa.document.scatter import Arrows, BackgroundShape, Dots, PointLabel, Scatter, Trajectory
from surveyfa.document.text import Text, measure_max_width, wrap_label
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.figures import label_placement
from surveyfa.writers.powerpoint.drawing_builder import LINE_SPACING, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.plot import ChartSeries, DataLabel, LabelPosition, NativePlot, ValueAxis

POLE_FONT_SIZE = 11
CLOUD_CELL_SIZE = 5
"""In points. A cloud's points are respondents, so the data sheet holds only the occupied grid cells."""
LABEL_POSITIONS: frozendict[tuple[float, ...], LabelPosition] = frozendict(
    {
        (-1, 0): "l",
        (1, 0): "r",
        (0, -1): "b",
        (0, 1): "t",
    }
)
_LINE_BREAK = np.full((1, 2), np.nan)


class MapViewport:
    """The map's axis limits, extended to fill the plot area with equal scale on both axes."""

    def __init__(self, plane: Scatter, plot_area: Box) -> None:
        plot_size = np.array(plot_area[2:])
        self.units_per_point = float((np.ptp(plane.limits, axis=0) / plot_size).max())
        self.limits = plane.limits.mean(axis=0) + np.outer([-0.5, 0.5], plot_size * self.units_per_point)

    def clip_line(self, point: Floats, direction: Floats) -> Floats:
        """Return the (2, 2) end points of a line within the limits, or an empty array if it is outside."""
        with np.errstate(divide="ignore", invalid="ignore"):
            steps = np.sort((self.limits - point) / direction, axis=0)
        first, last = np.nanmax(steps[0]), np.nanmin(steps[1])
        return point + np.outer([first, last] if first < last else [], direction)


def build_scatter_plots(plane: Scatter, builder: DrawingBuilder, box: Box) -> list[tuple[NativePlot, Box]]:
    """Return the native scatter plot of `plane`, with its box."""
    available_lengths = [box.height * 0.75, box.width * 0.75]
    pole_labels = [
        [wrap_label(name, available_lengths[n], 2, POLE_FONT_SIZE) for name in axis[1:]]
        for n, axis in enumerate(plane.axes)
    ]
    (left, right), (bottom, top) = [
        [_measure_pole_height(name) + 12 for name in ends] for ends in pole_labels
    ]
    plot_area = Box(left, top, box.width - left - right, box.height - top - bottom)
    viewport = MapViewport(plane, plot_area)
    series = [
        *_make_axis_series(plane, viewport, pole_labels),
        *_make_background_series(plane, viewport, builder),
    ]
    marks = [
        SERIES_BUILDERS[type(mark)](mark, viewport, builder)
        for mark in plane.marks
        if not isinstance(mark, BackgroundShape)
    ]
    series += sorted(
        (chart_series for chart_series in marks if len(chart_series.values)),
        key=lambda chart_series: bool(chart_series.marker),
    )
    x_axis, y_axis = (ValueAxis(*limits) for limits in viewport.limits.T)
    plot = NativePlot(
        box[2:], plot_area, series, x_axis, y_axis, POLE_FONT_SIZE, has_frame=True, has_leader_lines=True
    )
    obstacles = [viewport.clip_line(np.zeros(2), np.array(axis.direction)) for axis in plane.axes]
    obstacles += [
        shaft
        for mark in plane.marks
        if isinstance(mark, Arrows)
        for shaft in label_placement.make_arrow_obstacles(mark)
    ]
    font_scale = float(np.clip(1.1 * plane.units_per_point / viewport.units_per_point, 1.07, 1.4))
    add_labels(plot, plane.labels, plane.points, np.array(obstacles), font_scale)
    meanings = {label: meaning for label, meaning, _ in plane.legend_entries}
    for chart_series in series:
        chart_series.point_names = {
            n: meanings.get(name, name) for n, name in chart_series.point_names.items()
        }
    return [(plot, box)]


def add_labels(
    plot: NativePlot, labels: Sequence[PointLabel], dots: Floats, lines: Floats, font_scale: float
) -> None:
    """Attach each label to the point of `plot` at its anchor, avoiding the `dots` and `lines`."""
    if not labels:
        return
    assert isinstance(plot.y_axis, ValueAxis)
    origin, upper_limits = np.array([plot.x_axis[:2], plot.y_axis[:2]], float).T
    units_per_point = (upper_limits - origin) / plot.plot_area[2:]
    anchors = np.array([label.anchor for label in labels])
    sizes = np.array([label_placement.measure_label(label) for label in labels]) * font_scale
    anchor_points, dots, lines = (
        (positions - origin) / units_per_point for positions in (anchors, dots, lines)
    )
    centres, leader_ends = label_placement.find_label_positions(
        anchor_points, sizes, dots, lines, np.array(plot.plot_area[2:])
    )
    for label, (x_offset, y_offset), leader_offset in zip(
        labels, centres - anchor_points, leader_ends - anchor_points, strict=True
    ):
        series, index = _find_unlabelled_point(plot, label.anchor)
        paragraph = SlideParagraph(label.text, label.size * font_scale, label.colour, label.weight == "bold")
        position = LABEL_POSITIONS.get(tuple(np.round(leader_offset / label_placement.ADJACENT_DISTANCE, 2)))
        data_label = (
            DataLabel(paragraph, position) if position else DataLabel(paragraph, offset=(x_offset, -y_offset))
        )
        series.data_labels[index], series.point_names[index] = data_label, label.text.replace("\n", " ")


def make_line_series(
    name: str, paths: Iterable[Floats], colour: str, width: float, dash: str = "solid"
) -> ChartSeries:
    """Return `paths` as one series, with a NaN gap between consecutive paths."""
    x, y = np.vstack([_LINE_BREAK, *(part for path in paths for part in (path, _LINE_BREAK))])[1:-1].T
    return ChartSeries(name, y, colour, x, line_width=width, dash=dash)


def _find_unlabelled_point(plot: NativePlot, position: Floats) -> tuple[ChartSeries, int]:
    """Return the series and index of an unlabelled point at `position`.

    If there is none, an invisible point is added to `plot`.
    """
    for series in reversed(plot.series):
        for index in np.flatnonzero((series.x == position[0]) & (series.values == position[1])):
            if index not in series.data_labels:
                return series, int(index)
    plot.series.append(ChartSeries("", position[1:], None, position[:1]))
    return plot.series[-1], 0


def _measure_pole_height(text: str) -> float:
    return len(text.splitlines()) * POLE_FONT_SIZE * LINE_SPACING


def _make_axis_series(
    plane: Scatter, viewport: MapViewport, pole_labels: list[list[str]]
) -> Iterator[ChartSeries]:
    """Yield the axis lines, and invisible points at the limits that carry the pole labels."""
    segments = [viewport.clip_line(np.zeros(2), np.array(axis.direction)) for axis in plane.axes]
    yield make_line_series("0", segments, GREY, 0.75)
    for index, (ends, names) in enumerate(zip(segments, pole_labels, strict=True)):
        positions, other_index, data_labels = viewport.limits * (1 - 1e-6), 1 - index, {}
        for end, (side, name) in enumerate(zip((-1, 1), names, strict=True)):
            half_width = measure_max_width([name], POLE_FONT_SIZE) * viewport.units_per_point * 0.55
            low, high = viewport.limits[:, other_index] + (half_width, -half_width)
            positions[end, other_index] = np.clip(ends[end, other_index], low, high)
            paragraph = SlideParagraph(name, POLE_FONT_SIZE, DARK_GREY, True)
            if name:
                data_labels[end] = (
                    DataLabel(paragraph, LABEL_POSITIONS[0, side])
                    if index
                    else DataLabel(paragraph, LABEL_POSITIONS[side, 0], rotation_degrees=90 * side)
                )
        yield ChartSeries("", positions[:, 1], None, positions[:, 0], data_labels=data_labels)


def _make_dot_series(mark: Dots, viewport: MapViewport, builder: DrawingBuilder) -> ChartSeries:
    x, y = mark.positions.T
    return ChartSeries(
        builder.formatter(make_message("Points")), y, mark.colour, x, mark.marker, mark.size * 1.3
    )


def _make_arrow_series(mark: Arrows, viewport: MapViewport, builder: DrawingBuilder) -> ChartSeries:
    """Return the arrows as one series. Heads are lines, as only PowerPoint draws native arrowheads."""
    paths = []
    for tip in mark.tips:
        axial = tip / np.hypot(*tip) * viewport.units_per_point * (4 + 3 * mark.width)
        lateral = axial[::-1] * [-0.4, 0.4]
        paths.append(np.array([0 * tip, tip, tip - axial + lateral, tip, tip - axial - lateral]))
    return make_line_series(builder.formatter(make_message("Arrows")), paths, mark.colour, mark.width * 1.2)


def _make_trajectory_series(mark: Trajectory, viewport: MapViewport, builder: DrawingBuilder) -> ChartSeries:
    x, y = mark.positions.T
    return ChartSeries(
        builder.formatter(make_message("Each brand's path")), y, mark.colour, x, "o", 4, mark.width * 1.2
    )


SERIES_BUILDERS: frozendict[type, Callable[[Any, MapViewport, DrawingBuilder], ChartSeries]] = frozendict(
    {
        Dots: _make_dot_series,
        Arrows: _make_arrow_series,
        Trajectory: _make_trajectory_series,
    }
)


def _make_background_series(
    plane: Scatter, viewport: MapViewport, builder: DrawingBuilder
) -> Iterator[ChartSeries]:
    """Yield one series for each combination of shape and colour, since a chart is limited to 255."""
    groups: dict[tuple[str, str], list[Any]] = {}
    for mark in plane.marks:
        if isinstance(mark, BackgroundShape):
            groups.setdefault((mark.shape, mark.colour), []).append(mark.geometry)
    for (shape, colour), members in groups.items():
        if shape != "cloud":
            paths = [path for geometry in members for path in _compute_outlines(shape, geometry, viewport)]
            pale_colours = {"ellipse": PALE_ORANGE if colour == ORANGE else PALE_BLUE, "contours": LIGHT_GREY}
            dash = {"ellipse": "solid", "contours": "dash"}.get(shape, "sysDot")
            name: Text = make_message("95% CI") if shape in ("ellipse", "wedge") else make_message("Lines")
            yield make_line_series(
                builder.formatter(name), paths, pale_colours.get(shape, colour), 0.75, dash
            )
        elif len(respondent_positions := np.vstack(members)):
            cell_size = CLOUD_CELL_SIZE * viewport.units_per_point
            cells = np.unique(np.round(respondent_positions / cell_size), axis=0) * cell_size
            x, y = cells[((cells > viewport.limits[0]) & (cells < viewport.limits[1])).all(axis=1)].T
            yield ChartSeries(builder.formatter(make_message("Respondents")), y, colour, x, "o", 3)


def _compute_outlines(shape: str, geometry: Any, viewport: MapViewport) -> list[Floats]:
    """Return the polylines of a circle, wedge, ellipse or set of contours."""
    if shape == "circle":
        return [geometry * _compute_unit_arc(0, 360)]
    if shape == "wedge":
        return [np.vstack([[0, 0], geometry[0] * _compute_unit_arc(*geometry[1:]), [0, 0]])]
    if shape == "ellipse":
        centre, width, height, angle = geometry
        cos, sin = _compute_unit_arc(angle, angle)[0]
        return [centre + _compute_unit_arc(0, 360) * [width / 2, height / 2] @ [[cos, sin], [-sin, cos]]]
    axial = np.array(geometry) / np.hypot(*geometry) * np.ptp(viewport.limits, axis=0).max()
    segments = [viewport.clip_line(axial * step, axial[::-1] * [-1, 1]) for step in np.arange(-9, 10) / 7]
    return [segment for segment in segments if len(segment)]


def _compute_unit_arc(start: float, end: float) -> Floats:
    """Return 37 points on the unit circle, anticlockwise from `start` to `end` degrees."""
    angles = np.radians(np.linspace(start, end + 360 * (end < start), 37))
    return np.column_stack([np.cos(angles), np.sin(angles)])
