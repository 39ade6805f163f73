"""Label placement on a crowded scatter plot. All coordinates are in points.

Avoiding overlap is not sufficient, because a label beside the wrong dot misleads. Each candidate position has
a cost, and each label in turn takes its minimum-cost position given the other labels.
"""

import numpy as np

from surveyfa.document.palette import Size
from surveyfa.document.scatter import Arrows, PointLabel
from surveyfa.document.text import measure_max_width
from surveyfa.numerics.arrays import Floats

ADJACENT_DISTANCE = 5
"""A label at this distance from its dot needs no leader line."""
CANDIDATE_DISTANCES = (ADJACENT_DISTANCE, 11, 18, 27, 40, 58, 82, 115)
PASS_COUNT = 3
# The penalty for each defect, expressed as the length of a leader line that has the same cost.
OVERLAP_COST, COVERED_DOT_COST, CROSSED_LABEL_COST, WRONG_DOT_COST, COVERED_LINE_COST = 2000, 300, 70, 45, 16

_ANGLES = np.radians(np.arange(0, 360, 22.5))
_DIRECTIONS = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(CANDIDATE_DISTANCES), 1))
_DISTANCES = np.repeat(CANDIDATE_DISTANCES, len(_ANGLES))
_LEADER_FRACTIONS = np.linspace(0.15, 1, 12)[:, None]


def find_label_positions(
    anchors: Floats, sizes: Floats, dots: Floats, lines: Floats, plot_size: Floats
) -> tuple[Floats, Floats]:
    """Return the (n, 2) label centres and the (n, 2) ends of their leader lines.

    `anchors` and `sizes` are (n, 2). The (m, 2) `dots` and (k, 2, 2) `lines` are obstacles. Earlier labels
    have priority.
    """
    half_sizes = sizes / 2 + 1
    leader_ends = anchors[:, None] + _DIRECTIONS * _DISTANCES[:, None]
    centres = leader_ends + half_sizes[:, None] * _DIRECTIONS / abs(_DIRECTIONS).max(axis=1, keepdims=True)
    leader_samples = anchors[:, None, None] + (leader_ends - anchors[:, None])[:, :, None] * _LEADER_FRACTIONS
    line_samples = _sample_lines(lines)
    static_costs = [
        _compute_static_costs(*label, dots, line_samples, plot_size)
        for label in zip(anchors, centres, half_sizes, strict=True)
    ]
    candidate_indices: dict[int, int] = {}
    for label in list(range(len(anchors))) * PASS_COUNT:
        candidate_indices.pop(label, None)
        other_indices = (
            np.array(list(candidate_indices), int),
            np.array(list(candidate_indices.values()), int),
        )
        other_boxes = centres[other_indices], half_sizes[other_indices[0]]
        candidate_boxes = centres[label], half_sizes[label]
        centre_offsets = abs(candidate_boxes[0][:, None] - other_boxes[0])
        overlap_counts = (centre_offsets < candidate_boxes[1] + other_boxes[1]).all(axis=2).sum(axis=1)
        leader_crosses_label = (
            (_compute_box_distances(*other_boxes, leader_samples[label].reshape(-1, 2)) == 0)
            .any(axis=0)
            .reshape(len(_DISTANCES), -1)
        )
        covers_leader = (
            _compute_box_distances(*candidate_boxes, leader_samples[other_indices].reshape(-1, 2)) == 0
        )
        crossing_counts = leader_crosses_label.any(axis=1) * 1 + covers_leader.any(axis=1)
        interaction_costs = OVERLAP_COST * overlap_counts + CROSSED_LABEL_COST * crossing_counts
        candidate_indices[label] = int((static_costs[label] + interaction_costs).argmin())
    best_indices = (
        np.arange(len(anchors)),
        np.array([candidate_indices[label] for label in range(len(anchors))]),
    )
    return centres[best_indices], leader_ends[best_indices]


def measure_label(label: PointLabel) -> Size:
    """Return the estimated width and height of `label`."""
    width = measure_max_width([label.text], label.size) * (1.1 if label.weight == "bold" else 1.02)
    return max(width, 1), label.size * 1.15 * len(label.text.split("\n"))


def make_arrow_obstacles(arrows: Arrows) -> list[Floats]:
    """Return the arrows' shafts as segments, repeated to raise the cost of covering them.

    Thick arrows are repeated more often.
    """
    return list(np.stack([0 * arrows.tips, arrows.tips], axis=1)) * (40 if arrows.width > 1 else 12)


def _sample_lines(lines: Floats) -> Floats:
    """Return points along `lines` as rows of x, y and the line's multiplicity."""
    unique_lines, counts = np.unique(lines, axis=0, return_counts=True)
    return np.concatenate(
        [
            np.linspace([*a, count], [*b, count], int(np.hypot(*(b - a)) / 4) + 2)
            for (a, b), count in zip(unique_lines, counts, strict=True)
        ]
    )


def align_labels(centres: Floats, leader_ends: Floats, sizes: Floats) -> list[str]:
    """Return each label's horizontal alignment, and shift `centres` in place to the aligned edge.

    A label is aligned towards its mark, because the viewer's font may be narrower than estimated.
    """
    sides = np.trunc((centres - leader_ends)[:, 0] / (sizes[:, 0] / 2)).clip(-1, 1).astype(int)
    centres[:, 0] -= sides * sizes[:, 0] / 2
    return [("center", "left", "right")[side] for side in sides]


def _compute_static_costs(
    anchor: Floats, centres: Floats, half_size: Floats, dots: Floats, line_samples: Floats, plot_size: Floats
) -> Floats:
    """Return the cost of each candidate position of one label, ignoring the other labels.

    Positions level with the anchor are preferred, as the most legible.
    """
    other_dots = dots[(dots != anchor).any(axis=1)]
    nearest_distance = _compute_box_distances(centres, half_size, other_dots).min(axis=1, initial=np.inf)
    axial = _DIRECTIONS @ (other_dots - anchor).T
    lateral = abs(_DIRECTIONS[:, ::-1] * [1, -1] @ (other_dots - anchor).T)
    is_on_leader = (axial > ADJACENT_DISTANCE) & (axial < _DISTANCES[:, None]) & (lateral < 4)
    is_near_other_dot = nearest_distance < ADJACENT_DISTANCE + 2
    proximity_weights = np.where(_DISTANCES == ADJACENT_DISTANCE, 1, 0.6)
    ambiguity = is_on_leader.any(axis=1) + is_near_other_dot * proximity_weights
    covers_line_sample = _compute_box_distances(centres, half_size, line_samples[:, :2]) == 0
    is_outside = ((centres - half_size < 0) | (centres + half_size > plot_size)).any(axis=1)
    return (
        _DISTANCES
        + 3 * abs(_DIRECTIONS[:, 1])
        + OVERLAP_COST * is_outside
        + COVERED_DOT_COST * (nearest_distance < 3)
        + WRONG_DOT_COST * ambiguity
        + COVERED_LINE_COST * np.sqrt(covers_line_sample @ line_samples[:, 2] / 2)
    )


def _compute_box_distances(centres: Floats, half_sizes: Floats, points: Floats) -> Floats:
    """Return the (boxes, points) distances from each box to each point, which are 0 inside the box."""
    excess = (abs(centres[:, None] - points) - half_sizes[..., None, :]).clip(min=0)
    return np.hypot(excess[..., 0], excess[..., 1])
