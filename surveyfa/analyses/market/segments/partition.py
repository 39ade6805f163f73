"""Partition respondents into a given number of segments, or choose the number by BIC."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surveyfa.analyses.market.segments.features import SegmentationData
from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.mixture.fitting import compute_jaccard_stability, fit_segments
from surveyfa.numerics.mixture.models import SegmentationMethod, SegmentationModel
from surveyfa.numerics.mixture.separation import are_segments_distinct

MAX_SEGMENT_COUNT, MAX_AUTO_SEGMENT_COUNT = 12, 8
MIN_RESPONDENTS_PER_SEGMENT = 10
MAX_FITTED_RESPONDENTS = 10_000
"""Above this, the model is fitted to a random subsample, and then all respondents are assigned."""


class SegmentPartition(NamedTuple):
    """A fitted segmentation: labels, (segments, factors) centres and each segment's Jaccard stability."""

    method: SegmentationMethod
    labels: Ints
    """Each respondent's segment, numbered from 0 by descending weighted size."""
    centres: Floats
    stability: Floats
    is_distinct: bool


def partition_respondents(
    data: SegmentationData, segment_count: int | None, seed: int
) -> SegmentPartition | None:
    """Return a partition into `segment_count` segments, or raise `SurveyError` if that is too many.

    If `segment_count` is None, return the partition with the best BIC among those whose segments are
    distinct, or None if there is no such partition.
    """
    shuffled_indices = np.random.default_rng(seed).permutation(np.flatnonzero(~data.is_straightliner))
    fitted_indices = np.sort(shuffled_indices[:MAX_FITTED_RESPONDENTS])
    max_count = min(len(fitted_indices) // MIN_RESPONDENTS_PER_SEGMENT, MAX_SEGMENT_COUNT)
    if segment_count and segment_count > max_count:
        raise SurveyError(
            f"`segments={segment_count}` exceeds the maximum of {max_count} for these data. Each segment "
            f"needs {MIN_RESPONDENTS_PER_SEGMENT} respondents whose responses vary (there are "
            f"{len(fitted_indices)}), and the overall limit is {MAX_SEGMENT_COUNT}. Use a smaller number, or "
            "'auto'."
        )
    if max_count < 2:
        return None
    weights = data.weights[fitted_indices]
    weights = weights * weights.sum() / (weights @ weights)  # rescaled to sum to Kish's effective n
    models = list(zip(data.make_models(fitted_indices), data.make_models(slice(None)), strict=True))
    for model, full_sample_model in models if segment_count else models[:1]:
        candidate_counts = (
            [segment_count] if segment_count else range(2, min(max_count, MAX_AUTO_SEGMENT_COUNT) + 1)
        )
        for sufficient_statistics, beats_one_segment in _fit_candidates(
            model, weights, candidate_counts, seed
        ):
            labels = full_sample_model.assign_segments(sufficient_statistics)
            if np.bincount(labels, minlength=len(sufficient_statistics)).min() < MIN_CELL_SIZE:
                continue
            is_distinct = beats_one_segment and are_segments_distinct(
                model, weights, sufficient_statistics, data.null_model
            )
            if is_distinct or segment_count:
                order = np.argsort(-np.bincount(labels, data.weights), kind="stable")
                jaccard_means = compute_jaccard_stability(
                    model, weights, sufficient_statistics, np.random.default_rng([seed, 0])
                )[order]
                return SegmentPartition(
                    model.method,
                    order.argsort()[labels],
                    model.compute_centres(sufficient_statistics)[order],
                    jaccard_means,
                    is_distinct,
                )
    if segment_count:
        raise SurveyError(
            f"`segments={segment_count}` gives a segment with fewer than {MIN_CELL_SIZE} respondents. Use a "
            "smaller number, or 'auto'."
        )
    return None


def _fit_candidates(
    model: SegmentationModel, weights: Floats, candidate_counts: Sequence[int], seed: int
) -> list[tuple[Floats, bool]]:
    """Return the fit for each count, best BIC first, each with whether it beats the one-segment BIC."""
    fits = {
        k: fit_segments(model, weights, k, np.random.default_rng([seed, k])) for k in (1, *candidate_counts)
    }
    bics = {k: model.compute_bic(sufficient_statistics, weights) for k, sufficient_statistics in fits.items()}
    return [(fits[k], bics[k] < bics[1]) for k in sorted(candidate_counts, key=bics.__getitem__)]
