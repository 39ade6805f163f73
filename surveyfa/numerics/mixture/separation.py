"""Test whether segments are separated by regions of low density.

A mixture fits any skewed or platykurtic distribution better than one normal component does, so fit alone
finds spurious segments. Distinct segments also have fewer respondents between them than at either centre, and
fewer than the response scales alone would leave there.
"""

import numpy as np
lazy from scipy.sparse.csgraph import minimum_spanning_tree

from surveyfa.numerics.arrays import Floats, Ints, divide_safely
from surveyfa.numerics.mixture.models import SegmentationModel

WINDOW_WIDTH = 1 / 3
"""As a proportion of the distance between two centres."""
WINDOW_POSITIONS = np.array([0, 1, 0.4, 0.5, 0.6])
"""Window midpoints: the two centres, then three between. Near a small segment the minimum is off centre."""
MAX_DENSITY_RATIO = 0.9
"""A middle window's count must be under this proportion of its expected count without segments."""
CRITICAL_Z = 1.28
"""One-sided 10%, which is strict enough since a middle window must pass against both centres."""
REGRESSION_CRITICAL_Z = 2.58
"""Stricter, because simulated preference coefficients match the real ones only approximately."""


def are_segments_distinct(
    model: SegmentationModel, weights: Floats, feature_sums: Floats, continuum: SegmentationModel
) -> bool:
    """Return whether the density drops significantly between all neighbouring segments.

    Neighbours are the edges of the centres' minimum spanning tree. `continuum` holds simulated respondents
    with no segments. `weights` is (respondents,) and `feature_sums` (segments, features).
    """
    centres = model.compute_centres(feature_sums)
    critical_z = CRITICAL_Z if model.method == "k-means" else REGRESSION_CRITICAL_Z
    distances = np.linalg.norm(centres[:, None] - centres, axis=2) + 1
    for pair in np.argwhere(minimum_spanning_tree(np.triu(distances, 1)).toarray()):
        windows = _make_window_indicators(model, feature_sums, pair)
        simulated_counts = _make_window_indicators(continuum, feature_sums, pair).sum(axis=1) + 1
        counts, variances = windows @ weights, windows @ weights**2
        is_below_centres = _compute_deficit_z(counts, variances, np.ones(1)) > CRITICAL_Z
        is_below_continuum = (
            _compute_deficit_z(counts, variances, simulated_counts[2:, None] / simulated_counts[:2])
            > critical_z
        )
        if not (is_below_centres & is_below_continuum).all(axis=1).any():
            return False
    return True


def _compute_deficit_z(counts: Floats, variances: Floats, expected_ratio: Floats) -> Floats:
    """Return (middle windows, centres) binomial z scores, positive where the middle count is low.

    The null ratio of a middle window's count to a centre's is MAX_DENSITY_RATIO * `expected_ratio`.
    """
    null_proportion = MAX_DENSITY_RATIO * expected_ratio / (1 + MAX_DENSITY_RATIO * expected_ratio)
    standard_errors = np.sqrt(null_proportion * (1 - null_proportion) * (variances[2:, None] + variances[:2]))
    return divide_safely(
        null_proportion * (counts[2:, None] + counts[:2]) - counts[2:, None], standard_errors
    )


def _make_window_indicators(model: SegmentationModel, feature_sums: Floats, pair: Ints) -> Floats:
    """Return (windows, respondents): 1 for members of the two segments in `pair` within a window."""
    positions = model.project_respondents(*model.compute_centres(feature_sums)[pair])
    return 1.0 * (
        np.isin(model.assign_segments(feature_sums), pair)
        & (abs(positions - WINDOW_POSITIONS[:, None]) < WINDOW_WIDTH / 2)
    )
