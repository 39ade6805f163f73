"""A scatter plot with equal scale on both axes. Positions are in data units, and sizes in points."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from surveyfa.document.palette import SMALL_FONT_SIZE, TEXT_COLOUR, Point, Size
from surveyfa.document.text import wrap_label
from surveyfa.numerics.arrays import Floats

POLE_LINE_HEIGHT = 11
LABEL_CLEARANCE = 24
"""The distance from other marks, in points, that is sufficient for an ideal vector's label."""


class Axis(NamedTuple):
    """A line through the origin along `direction`, with the labels of its two poles."""

    direction: Point
    low: str
    high: str


class Dots(NamedTuple):
    """Point markers in one style."""

    positions: Floats
    colour: str
    marker: str
    size: float


class Arrows(NamedTuple):
    """Arrows from the origin to each of `tips`."""

    tips: Floats
    colour: str
    width: float


class Trajectory(NamedTuple):
    """A polyline through `positions` in order, with a small dot at each."""

    positions: Floats
    colour: str
    width: float


class PointLabel(NamedTuple):
    """Text that is placed near its `anchor`."""

    anchor: Floats
    text: str
    colour: str
    weight: str
    size: float


class BackgroundShape(NamedTuple):
    """A shape that labels may overlap.

    `geometry` is a circle's radius; a wedge's radius and two angles; an ellipse's centre, width, height and
    angle; a cloud's points; or the direction perpendicular to contour lines.
    """

    shape: Literal["circle", "wedge", "ellipse", "cloud", "contours"]
    geometry: Any
    colour: str


Mark = Dots | Arrows | Trajectory | BackgroundShape


class Scatter:
    """A map of marks and labels. Labels that are added first have priority in label placement."""

    def __init__(
        self, size: Size, axes: Sequence[Axis], points: ArrayLike, margin: float, legend_width: float = 0
    ) -> None:
        """Set the axis limits to contain the origin and `points`, enlarged by the factor `margin`.

        `legend_width` is reserved at the right.
        """
        self.size, self.axes, self.legend_width = size, axes, legend_width
        self.pole_labels = [
            [wrap_label(name, size[1 - i] * 0.75) for name in axis[1:]] for i, axis in enumerate(axes)
        ]
        self.borders = np.array(
            [
                [POLE_LINE_HEIGHT * len(name.splitlines()) + 5 for name in pole_labels]
                for pole_labels in self.pole_labels
            ]
        )
        self.plot_size = np.array(size) - self.borders.sum(axis=1) - (legend_width, 0)
        included_points = np.vstack([np.asarray(points, float), [0, 0]])
        low, high = np.nanmin(included_points, axis=0), np.nanmax(included_points, axis=0)
        self.units_per_point = float(((high - low) * margin / self.plot_size).max()) or 0.01
        """The length of one typographic point, in data units."""
        self.limits = (low + high) / 2 + np.outer([-0.5, 0.5], self.plot_size * self.units_per_point)
        self.marks: list[Mark] = []
        self.labels: list[PointLabel] = []
        self.legend_entries: list[tuple[str, str, str]] = []
        """The label, full name and colour of each legend entry."""

    @property
    def points(self) -> Floats:
        """The (n, 2) positions of all dots, arrow tips and trajectory vertices."""
        return np.vstack(
            [np.empty((0, 2)), *(mark[0] for mark in self.marks if not isinstance(mark, BackgroundShape))]
        )

    def compute_boundary_scale(self, direction: ArrayLike) -> float:
        """Return the multiple of `direction` at which a ray from the origin reaches the axis limits."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.nanmin(abs((self.limits / np.asarray(direction)).max(axis=0))))

    def add_dots(self, positions: ArrayLike, colour: str, marker: str = "o", size: float = 5) -> None:
        """Add a marker at each of `positions`."""
        self.marks.append(Dots(_reshape_points(positions), colour, marker, size))

    def add_arrows(self, tips: ArrayLike, colour: str, width: float = 0.7) -> None:
        """Add an arrow from the origin to each of `tips`, omitting those shorter than one point."""
        tip_positions = _reshape_points(tips)
        self.marks.append(
            Arrows(tip_positions[np.hypot(*tip_positions.T) > self.units_per_point], colour, width)
        )

    def add_labels(
        self,
        names: Iterable[str],
        positions: ArrayLike,
        colour: str = TEXT_COLOUR,
        weight: str = "normal",
        size: float = SMALL_FONT_SIZE,
    ) -> None:
        """Add a label for each of `names`, anchored at the corresponding row of `positions`."""
        self.labels += [
            PointLabel(anchor, text, colour, weight, size)
            for text, anchor in zip(names, _reshape_points(positions), strict=True)
        ]

    def add_ideal_vector(self, vector: Point, wedge: Point | None, text: str, colour: str) -> None:
        """Add a labelled arrow along `vector`, with an optional `wedge` of two angles in degrees.

        Only the direction is meaningful, so the arrow is scaled to end near the axis limits.
        """
        tip = np.array(vector) * self.compute_boundary_scale(vector) * 0.84
        # Anchor the label at the candidate nearest the tip that has enough clearance, or else the most.
        candidate_anchors = np.outer([1, 0.8, 0.6, 0.4], tip)
        distances = np.linalg.norm(candidate_anchors[:, None] - self.points, axis=2)
        clearances = distances.min(axis=1, initial=np.inf).clip(max=LABEL_CLEARANCE * self.units_per_point)
        self.add_labels([text], candidate_anchors[clearances.argmax()], colour, "bold")
        if wedge:
            self.marks.append(BackgroundShape("wedge", (float(np.hypot(*tip)), *wedge), colour))
        self.add_arrows(tip, colour, 2)


def _reshape_points(positions: ArrayLike) -> Floats:
    """Return `positions` as an (n, 2) float array."""
    return np.asarray(positions, float).reshape(-1, 2)
