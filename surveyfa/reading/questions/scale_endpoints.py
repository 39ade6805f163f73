"""Testing whether the value at a scale endpoint is a response or a missing-value code.

Respondents who choose a true endpoint deviate in the same direction on related items, at least as far as
those who choose the adjacent value. Respondents with a missing-value code are average on them. A value whose
frequency is already suspicious needs evidence that it is a response. Any other needs evidence that it is a
code.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, pdtr

from surveyfa.numerics.arrays import Floats
from surveyfa.reading.cells import Cell
from surveyfa.reading.numeric_conversion import MAX_ABSOLUTE_VALUE
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.profiles import ColumnProfile, ProfileBlock
from surveyfa.reading.questions.scales import ScaleRange
from surveyfa.reading.thresholds import (
    MIN_BATTERY_SIZE,
    MIN_CONSISTENT_SHARE,
    ONE_SIDED_ALPHA,
    SAMPLE_COLUMN_COUNT,
    SAMPLE_ROW_COUNT,
    STRICT_ALPHA,
)

SCARCE_CODE_FREQUENCY, SCARCE_MAXIMUM_FREQUENCY = 1 / 3, 1 / 4
"""Relative frequencies (1 = uniform) below which a common code, or another maximum, is scarce. About one true
endpoint in ten is so scarce.
"""
MIN_DEVIATION_RATIO = 1 / 3
"""A true endpoint's mean predicted score as a fraction of the adjacent value's. Extreme response style
attenuates it, and 1/2 flagged true endpoints.
"""
COMMONEST_SCALE = (1, 5)
"""A 1 to 5 scale is far more common than a 1 to 4 scale with 5 as a missing-value code."""

COMMON_ENDPOINT_CODES = frozenset({-3.0, -2.0, -1.0, 0.0, 8.0, 9.0})


class SuspectEndpoint(NamedTuple):
    """Values at one end of a scale that may be missing-value codes."""

    values: tuple[float, ...]
    """Ordered from the innermost outwards."""
    scale: ScaleRange
    """The scale without `values`."""
    is_conclusive: bool
    """Whether they can be treated as missing without asking the user."""


class _EndpointEvidence(NamedTuple):
    """What the related items show about the respondents who chose an endpoint value."""

    is_deviation_significant: bool = False
    """Whether their predicted scores deviate significantly towards that endpoint."""
    log_likelihood_ratio: float = 0.0
    """Of a missing-value code (mean 0) against a response (deviating like the adjacent value)."""
    is_skip_code: bool = False
    """Whether it occurs almost only in entirely filled rows, as a code for "not asked" does."""


def iter_suspect_endpoints(
    block: ProfileBlock,
    scale: ScaleRange,
    tally: Counter[float],
    labelled_codes: Collection[float],
    other_items: ProfileBlock,
) -> Iterator[SuspectEndpoint]:
    """Yield the values at each end of `scale` that may be missing-value codes, low end first.

    `other_items` serve as the related items when `block` has too few columns.
    """
    for iter_candidates in (_iter_low_candidates, _iter_high_candidates):
        for values, reduced_scale in iter_candidates(scale, tally):
            if not tally[values[0]] or any(value in labelled_codes for value in values):
                continue
            evidence = _compute_endpoint_evidence(
                block, other_items, values[0], reduced_scale, tally[values[0]]
            )
            is_unproven = (
                _is_suspect_by_frequency(values[0], scale, tally, block)
                and not evidence.is_deviation_significant
            )
            if (
                is_unproven
                or evidence.is_skip_code
                or evidence.log_likelihood_ratio > -np.log(ONE_SIDED_ALPHA)
            ):
                is_conclusive = COMMON_ENDPOINT_CODES.issuperset(values) and _is_conclusive_code(
                    values[0], scale, tally, evidence
                )
                scale = reduced_scale
                yield SuspectEndpoint(values, scale, is_conclusive)
                break


def _iter_low_candidates(
    scale: ScaleRange, _: Counter[float]
) -> Iterator[tuple[tuple[float, ...], ScaleRange]]:
    """Yield each set of lowest values that could be codes, with the scale that would remain."""
    low, high = scale
    if low < 0 and -low < high - 1:  # a true bipolar scale is symmetric about 0
        yield tuple(-float(step) for step in range(1, 1 - int(low))), (0.0, high)
    elif low == 0 and high > 1:
        yield (0.0,), (1.0, high)


def _iter_high_candidates(
    scale: ScaleRange, tally: Counter[float]
) -> Iterator[tuple[tuple[float, ...], ScaleRange]]:
    """Yield each set of highest values that could be codes, with the scale that would remain."""
    low, high = scale
    if low < 0 or scale == (0, scales.LONG_SCALE_MAXIMUM) or high - low < 2:
        return
    highest_pair = high - 1, high  # "don't know", then "refused"
    if (
        high - 2 in scales.COMMON_SCALE_MAXIMA
        and sum(_compute_relative_frequency(value, scale, tally) for value in highest_pair) < 1
    ):
        yield highest_pair, (low, high - 2)
    if tally[high] < max(tally.values()):
        yield (high,), (low, high - 1)


def _compute_relative_frequency(value: float, scale: ScaleRange, tally: Counter[float]) -> float:
    """Return the value's frequency relative to a uniform distribution over the scale's steps."""
    return tally[value] / tally.total() * (scale[1] - scale[0] + 1)


def _is_suspect_by_frequency(
    value: float, scale: ScaleRange, tally: Counter[float], block: ProfileBlock
) -> bool:
    """Return whether the frequencies alone make `value` suspect.

    It is suspect if negative, or if scarce and either a common code or rarer than the tail of the
    distribution predicts.
    """
    if value < 0:
        return True
    scarcity_threshold = SCARCE_CODE_FREQUENCY if value in COMMON_ENDPOINT_CODES else SCARCE_MAXIMUM_FREQUENCY
    if (
        scale[1] == scales.LONG_SCALE_MAXIMUM
        or _compute_relative_frequency(value, scale, tally) >= scarcity_threshold
    ):
        return False
    if value == 0:  # in a single 0-10 question, the maximum may be unobserved
        return len(block) > 1 or scale[1] + 1 < scales.LONG_SCALE_MAXIMUM or tally[0] > tally[1]
    if tally[value] >= scales.MIN_RESPONSE_COUNT and not any(
        {value, value - 1} <= profile.number_counts.keys() for profile in block
    ):
        return False  # no column has both it and the preceding value, so these columns have another coding
    adjacent_count, next_inner_count = tally[value - 1], tally[value - 2]
    extrapolated_count = adjacent_count * min(1, adjacent_count / max(next_inner_count, 1))
    # Require stronger evidence for a single column, which has few related items to validate its maximum, and
    # for `COMMONEST_SCALE`, which has a high prior probability.
    if len(block) == 1 or scale == COMMONEST_SCALE:
        return bool(pdtr(tally[value], extrapolated_count * SCARCE_MAXIMUM_FREQUENCY) < STRICT_ALPHA)
    return value in COMMON_ENDPOINT_CODES or tally[value] < extrapolated_count / 2


def _is_conclusive_code(
    value: float, scale: ScaleRange, tally: Counter[float], evidence: _EndpointEvidence
) -> bool:
    """Return whether the evidence suffices to treat `value` as missing without asking.

    Codes seldom reach the uniform frequency, so a value that does is not dropped on the likelihood ratio.
    """
    if value < 0 and scale[1] > -scales.MIN_RATING:  # no bipolar scale has so high a maximum
        return True
    return (
        bool(evidence.log_likelihood_ratio > -np.log(STRICT_ALPHA))
        and not evidence.is_deviation_significant
        and _compute_relative_frequency(value, scale, tally) < 1
    )


def _compute_endpoint_evidence(
    block: ProfileBlock, other_items: ProfileBlock, value: float, reduced_scale: ScaleRange, value_count: int
) -> _EndpointEvidence:
    """Compare the predicted scores of respondents who chose `value` and the adjacent value.

    Only responses on `reduced_scale`, which excludes `value`, are used as predictors.
    """
    items = sorted(block, key=lambda profile: value not in profile.number_counts)[:SAMPLE_COLUMN_COUNT]
    is_battery = len(items) >= MIN_BATTERY_SIZE
    extra_items = (
        []
        if is_battery
        else [profile for profile in other_items if profile not in items][:SAMPLE_COLUMN_COUNT]
    )
    if len(items + extra_items) < 2:
        return _EndpointEvidence()
    case_count = min(value_count * len(items) // len(block), len(items[0].column))
    responses = np.array(
        [
            _sample_numeric_responses(profile, max(case_count // SAMPLE_ROW_COUNT, 1))
            for profile in items + extra_items
        ]
    )
    item_responses, adjacent_value = responses[: len(items)], np.clip(value, *reduced_scale)
    is_suspect, is_adjacent = item_responses == value, item_responses == adjacent_value
    filled_row_count = is_suspect.all(axis=0).sum()
    if (
        is_battery
        and filled_row_count > 2
        and filled_row_count * len(items) >= MIN_CONSISTENT_SHARE * is_suspect.sum()
    ):
        return _EndpointEvidence(is_skip_code=True)
    item_responses[(item_responses < reduced_scale[0]) | (item_responses > reduced_scale[1])] = np.nan
    predicted_scores = _predict_from_other_items(responses)[: len(items)] * np.sign(value - adjacent_value)
    has_prediction = ~np.isnan(predicted_scores)
    predicted_scores[~has_prediction] = 0
    is_suspect &= has_prediction
    is_adjacent &= has_prediction
    if not is_suspect.any():
        return _EndpointEvidence()
    observed_mean, variance = _compute_clustered_mean(predicted_scores, is_suspect)
    # Weight the adjacent responses so that each item has the same total weight as among the suspect ones.
    weights = is_adjacent * (is_suspect.sum(axis=1) / is_adjacent.sum(axis=1).clip(1))[:, None]
    expected_mean, expected_variance = (
        _compute_clustered_mean(predicted_scores, weights) if weights.any() else (0.0, 0.0)
    )
    expected_mean = max(expected_mean - expected_variance**0.5, 0)
    is_deviation_significant = observed_mean / variance**0.5 > -ndtri(ONE_SIDED_ALPHA)
    return _EndpointEvidence(
        is_deviation_significant,
        expected_mean * (expected_mean * MIN_DEVIATION_RATIO - observed_mean) / variance,
    )


def _compute_clustered_mean(predicted_scores: Floats, weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean of (items, rows) unit-variance scores, and its variance.

    Each respondent counts as one independent observation.
    """
    respondent_weights = weights.sum(axis=0)
    total_weight = respondent_weights.sum()
    mean = (predicted_scores * weights).sum() / total_weight
    variance = respondent_weights @ respondent_weights / total_weight**2
    return float(mean), float(variance)


def _predict_from_other_items(responses: Floats) -> Floats:
    """Return (items, rows) standardised predictions of each response from the row's other items.

    The weights are signed squared correlations, cross-fitted on alternate rows. An entry is NaN where too few
    related items are answered.
    """
    is_answered = ~np.isnan(responses)
    counts = is_answered.sum(axis=1, keepdims=True).clip(1)
    z = np.where(is_answered, responses, 0)
    z = (z - z.sum(axis=1, keepdims=True) / counts) * is_answered
    z /= np.sqrt((z * z).sum(axis=1, keepdims=True) / counts).clip(np.finfo(float).eps)
    weighted_sums, weight_sums = np.empty_like(z), np.empty_like(z)
    # Cross-fitting: each half uses the other half's correlations, so that overfitting gives no spurious
    # effect.
    for half, other_half in ((np.s_[:, ::2], np.s_[:, 1::2]), (np.s_[:, 1::2], np.s_[:, ::2])):
        training_scores = np.ascontiguousarray(z[other_half])
        item_weights = training_scores @ training_scores.T / max(training_scores.shape[1], 1)
        np.fill_diagonal(item_weights, 0)
        item_weights *= np.abs(item_weights)
        weighted_sums[half] = item_weights @ z[half]
        weight_sums[half] = np.abs(item_weights) @ is_answered[half]
    # A prediction is unreliable if nearly all of the item's correlated items are missing in that row.
    is_informed = weight_sums > (1 - MIN_CONSISTENT_SHARE) * weight_sums.max(axis=1, keepdims=True)
    predicted_scores = weighted_sums / np.where(is_informed, weight_sums, np.nan)
    is_usable = is_answered & is_informed
    counts = is_usable.sum(axis=1, keepdims=True).clip(1)
    predicted_scores -= np.where(is_usable, predicted_scores, 0).sum(axis=1, keepdims=True) / counts
    standard_deviations = np.sqrt(
        np.where(is_usable, predicted_scores**2, 0).sum(axis=1, keepdims=True) / counts
    )
    standardised_scores: Floats = predicted_scores / np.where(
        standard_deviations > 1e-8, standard_deviations, np.nan
    )
    return standardised_scores


def _sample_numeric_responses(profile: ColumnProfile, stride: int) -> Floats:
    """Return every `stride`-th response as a number, with NaN for missing or out-of-range values."""
    column = (
        profile.column if stride == 1 else replace(profile.column, values=profile.column.values[::stride])
    )
    numbers = np.empty(len(column))
    low, high = (
        profile.observed_range if profile.kind == "rating" else (-MAX_ABSOLUTE_VALUE, MAX_ABSOLUTE_VALUE)
    )
    replacements: dict[Cell | None, float] = dict.fromkeys(profile.missing_counts, np.nan)
    column.write_numbers(dict(profile.labels.items()) | replacements, numbers)
    if profile.kind != "rating":
        numbers[np.isin(numbers, list(scales.find_isolated_codes(profile.number_counts, 0)))] = np.nan
    numbers[(numbers < low) | (numbers > high)] = np.nan
    return numbers
