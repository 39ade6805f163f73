"""Point labels, with a leader line to each label that is not adjacent to its mark."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from surveyfa.document.palette import DARK_GREY
from surveyfa.document.scatter import PointLabel
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.figures import canvas, label_placement


class PlotTransform(NamedTuple):
    """The mapping from data units to points: the lower left corner, the scale and the plot's size."""

    origin: Floats
    units_per_point: Floats | float
    size: Floats


def draw_labels(
    ax: Axes, labels: Sequence[PointLabel], marks: Floats, lines: Floats, transform: PlotTransform
) -> None:
    """Place and draw `labels` so that they avoid each other, the `marks` and the `lines`."""
    origin, units_per_point, size = transform
    anchors = np.array([label.anchor for label in labels])
    sizes = np.array([*map(label_placement.measure_label, labels)])
    anchor_points, marks, lines = (
        (positions - origin) / units_per_point for positions in (anchors, marks, lines)
    )
    centres, leader_ends = label_placement.find_label_positions(anchor_points, sizes, marks, lines, size)
    alignments = label_placement.align_labels(centres, leader_ends, sizes)
    for label, (x, y), alignment in zip(labels, centres * units_per_point + origin, alignments, strict=True):
        style = {"color": label.colour, "weight": label.weight, "size": label.size, "linespacing": 1.1}
        ax.text(x, y, label.text, style, ha=alignment, va="center", zorder=6)
    leaders = np.stack([anchors, leader_ends * units_per_point + origin], axis=1)
    has_leader = np.hypot(*(leader_ends - anchor_points).T) > label_placement.ADJACENT_DISTANCE + 1
    canvas.draw_segments(ax, leaders[has_leader], DARK_GREY, 0.35, zorder=4)
