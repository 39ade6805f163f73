"""Fit segments from k-means++ starts, and measure their bootstrap stability."""

import numpy as np

from surveyfa.numerics.arrays import Floats, divide_safely
from surveyfa.numerics.efa.resampling import draw_resamples
from surveyfa.numerics.mixture.models import SegmentationModel
from surveyfa.numerics.progress import report_progress
from surveyfa.numerics.threads import map_parallel

START_COUNT = 20
RESAMPLE_COUNT, RESAMPLE_START_COUNT = 100, 3
MAX_ITERATIONS = 300
COARSE_TOLERANCE, FINE_TOLERANCE = 1e-3, 1e-6
"""The gain in the mean objective per respondent at which every start, and then the best one, stops."""


def fit_segments(
    model: SegmentationModel, weights: Floats, segment_count: int, rng: np.random.Generator
) -> Floats:
    """Return the (segments, features) feature sums of the best solution from START_COUNT starts.

    `weights` is (respondents,). The starts are seeded by k-means++ (Arthur and Vassilvitskii, 2007).
    """
    return _fit_best_start(
        model, weights, _draw_starts(model, weights, segment_count, START_COUNT, rng), FINE_TOLERANCE
    )


def compute_jaccard_stability(
    model: SegmentationModel, weights: Floats, feature_sums: Floats, rng: np.random.Generator
) -> Floats:
    """Return each segment's mean Jaccard similarity to its best bootstrap match (Hennig, 2007).

    In each resample, the fitted segments are one start, and compete with new random starts. `weights` is
    (respondents,), `feature_sums` (segments, features), and the result (segments,).
    """
    respondent_indices = np.arange(len(weights))
    segment_count = len(feature_sums)
    labels = model.assign_segments(feature_sums)

    def compute_similarity(resample_rng: np.random.Generator) -> Floats:
        frequencies = draw_resamples(resample_rng, 1, respondent_indices, respondent_indices)[0]
        resample_weights = weights * frequencies
        new_starts = _draw_starts(model, resample_weights, segment_count, RESAMPLE_START_COUNT, resample_rng)
        starts = np.concatenate([feature_sums[None], new_starts])
        resample_labels = model.assign_segments(
            _fit_best_start(model, resample_weights, starts, COARSE_TOLERANCE / 10)
        )
        intersections = np.bincount(
            labels * segment_count + resample_labels, weights * (frequencies > 0), segment_count**2
        ).reshape(segment_count, segment_count)
        unions = intersections.sum(axis=1, keepdims=True) + intersections.sum(axis=0) - intersections
        return np.nan_to_num(divide_safely(intersections, unions)).max(axis=1)

    return np.mean(
        list(map_parallel(compute_similarity, rng.spawn(RESAMPLE_COUNT), "Segments", is_serial=True)), axis=0
    )


def _draw_starts(
    model: SegmentationModel, weights: Floats, segment_count: int, start_count: int, rng: np.random.Generator
) -> Floats:
    """Return (starts, segments, features) sums, with respondents at their nearest k-means++ seed."""
    points = model.points
    squared_norms, sampling_weights = (points**2).sum(axis=1), np.tile(weights, (start_count, 1))
    distances = np.empty((start_count, segment_count, len(points)))
    for seed_index in range(segment_count):
        cumulative_weights = sampling_weights.cumsum(axis=1)
        seed_respondents = (
            cumulative_weights < rng.random((start_count, 1)) * cumulative_weights[:, -1:]
        ).sum(axis=1)
        distances[:, seed_index] = (
            squared_norms - 2 * points[seed_respondents] @ points.T + squared_norms[seed_respondents, None]
        )
        min_distances = distances[:, : seed_index + 1].min(axis=1)
        sampling_weights = weights * min_distances.clip(0)
    return (distances == min_distances[:, None]) @ (model.features * weights[:, None])


def _fit_best_start(model: SegmentationModel, weights: Floats, starts: Floats, tolerance: float) -> Floats:
    """Iterate all `starts` coarsely, and return the best one's feature sums at `tolerance`.

    Single precision is enough to choose among the starts, and is twice as fast.
    """
    has_weight = weights > 0
    features, weights = model.features[has_weight], weights[has_weight]
    feature_sums, objectives = _iterate_starts(
        model, features.astype(np.float32), weights.astype(np.float32), starts, COARSE_TOLERANCE
    )
    return _iterate_starts(model, features, weights, feature_sums[[objectives.argmax()]], tolerance)[0][0]


def _iterate_starts(
    model: SegmentationModel, features: Floats, weights: Floats, feature_sums: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """Run Lloyd's algorithm or EM on each start until its gain is within `tolerance`.

    Return the (starts, segments, features) sums, and each start's mean objective.
    """
    report_progress()
    transposed_features, weighted_features = np.ascontiguousarray(features.T), features * weights[:, None]
    feature_sums = feature_sums.copy()
    objectives, active_starts = np.full(len(feature_sums), -np.inf), np.arange(len(feature_sums))
    normalised_weights = weights / weights.sum()
    for _ in range(MAX_ITERATIONS):
        responsibilities, respondent_objectives = model.compute_responsibilities(
            model.compute_coefficients(feature_sums[active_starts]).astype(transposed_features.dtype)
            @ transposed_features
        )
        feature_sums[active_starts] = responsibilities @ weighted_features
        gains = respondent_objectives @ normalised_weights - objectives[active_starts]
        objectives[active_starts] = respondent_objectives @ normalised_weights
        if not len(active_starts := active_starts[gains > tolerance]):
            break
    return feature_sums, objectives
