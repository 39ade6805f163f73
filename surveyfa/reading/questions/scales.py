"""Inferring from value frequencies whether a column holds ratings, its scale, and its missing codes."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from surveyfa.reading.thresholds import EXTREME_RATIO, MAX_TYPO_SHARE, MIN_EVIDENCE_COUNT

type ScaleRange = tuple[float, float]
type ValueCounts = Mapping[float, int]

MIN_RATING, MAX_RATING = -5, 11
"""The extremes of rating scales, which run at most from -5 to 5 or from 1 to 11."""
LONG_SCALE_MAXIMUM = 10
"""The maximum of the longest common scale, on which a step may well be unobserved."""
MIN_RESPONSE_COUNT = 30
"""A step with probability 0.1 is unobserved in only 4% of samples of this many responses."""
MAX_IMPUTED_RATIO = 1 / 3
"""The ratio of other values to integer ratings. Even a mean of two items has a ratio of about 1."""
MAX_AGE = 120
COMMON_SCALE_MAXIMA = (4, 5, 7)
"""The maxima of common scales. A number just above one is probably a missing-value code."""

_TWO_DIGIT_CODES = frozenset({66.0, 77.0, 88.0, 97.0, 98.0, 99.0})
_SMALL_NEGATIVE_CODES = frozenset({-1.0, -2.0, -3.0})
_LARGE_CODES = frozenset({666.0, 777.0, 888.0, 997.0, 998.0, 999.0, 9998.0, 9999.0, 99999.0})
_NEGATIVE_CODES = frozenset(-code for code in {7.0, 8.0, 9.0} | _TWO_DIGIT_CODES | _LARGE_CODES)
_MEASURE_CODES = _LARGE_CODES | _NEGATIVE_CODES | {99.0}
UNAMBIGUOUS_CODES = _LARGE_CODES | _TWO_DIGIT_CODES | {-code for code in _LARGE_CODES | _TWO_DIGIT_CODES}
"""The missing-value codes that are far from every rating scale."""
CONVENTIONAL_CODES = _LARGE_CODES | _NEGATIVE_CODES | _SMALL_NEGATIVE_CODES | _TWO_DIGIT_CODES | {8.0, 9.0}
"""All conventional missing-value codes, including those that can also be ratings."""


def are_ratings(tally: ValueCounts) -> bool:
    """Return whether the values are small integers, apart from codes, imputations and a few typos."""
    rating_count = sum(n for v, n in tally.items() if is_rating_value(v))
    other_counts = {v: n for v, n in tally.items() if not (is_rating_value(v) or v in CONVENTIONAL_CODES)}
    out_of_range_counts = [n for v, n in other_counts.items() if not MIN_RATING <= v <= MAX_RATING]
    return sum(other_counts.values()) < MAX_IMPUTED_RATIO * rating_count and (
        len(out_of_range_counts) <= 2 or sum(out_of_range_counts) <= MAX_TYPO_SHARE * rating_count
    )


def find_observed_range(tally: ValueCounts) -> ScaleRange:
    """Return the lowest and highest rating, excluding values that a gap separates from the rest."""
    values = sorted(filter(is_rating_value, tally))
    if len(values) == values[-1] - values[0] + 1 or _is_evenly_spaced(values):
        return values[0], values[-1]
    maximum, minimum = _find_scale_maximum(values, tally), 0.0
    while minimum - 1 in tally:
        minimum -= 1
    is_bipolar = minimum < 0 and (0 in tally or minimum == -maximum)
    return minimum if is_bipolar else min((v for v in values if v >= 0), default=values[0]), maximum


def _find_scale_maximum(values: list[float], tally: ValueCounts) -> float:
    """Return the last value from the mode upwards before a gap that sampling does not explain."""
    maximum = max([v for v in values if v not in CONVENTIONAL_CODES] or values, key=tally.__getitem__)
    for value in (v for v in values if v > maximum):
        cumulative_count = sum(tally[v] for v in values if v <= maximum)
        if value > maximum + 1 and not (
            cumulative_count < MIN_RESPONSE_COUNT or value <= 2 or _is_in_sparse_tail(value, maximum, tally)
        ):
            break
        maximum = value
    return maximum


def _is_in_sparse_tail(value: float, maximum: float, tally: ValueCounts) -> bool:
    """Return whether the tail is so sparse that steps between `maximum` and `value` may be unobserved."""
    if LONG_SCALE_MAXIMUM in tally and 2 * maximum > LONG_SCALE_MAXIMUM >= value == maximum + 2:
        return True
    is_code = value in CONVENTIONAL_CODES and maximum in COMMON_SCALE_MAXIMA and 0 not in tally
    return (
        not is_code
        and tally[value] - 1 <= tally[maximum] < MIN_EVIDENCE_COUNT
        and value <= min(2 * maximum, LONG_SCALE_MAXIMUM)
    )


def _is_evenly_spaced(values: list[float]) -> bool:
    return len(values) > 2 and len({b - a for a, b in pairwise(values)}) == 1


def find_scale_gaps(tally: ValueCounts, scale: ScaleRange) -> list[float]:
    """Return the steps that are almost unused, although values on both sides are frequent.

    Evenly spaced codes, such as 1, 3, 5, have no gaps.
    """
    observed_values = sorted(v for v in tally if scale[0] <= v <= scale[1] and v.is_integer())
    gap_values = []
    for value in range(int(scale[0]) + 1, int(scale[1])):
        side_counts = [
            [tally[v] for v in observed_values if v < value],
            [tally[v] for v in observed_values if v > value],
        ]
        flanking_count = min(max(side, default=0) for side in side_counts)
        if flanking_count >= MIN_RESPONSE_COUNT and tally.get(value, 0) < MAX_TYPO_SHARE * flanking_count:
            gap_values.append(float(value))
    return (
        []
        if gap_values and _is_evenly_spaced([v for v in observed_values if v not in gap_values])
        else gap_values
    )


def infer_rating_scale(tally: ValueCounts) -> ScaleRange | None:
    """Return the scale of pooled ratings, or `None` if they are counts or too few to classify."""
    low, high = find_observed_range(tally)
    outside_values = [v for v in tally if not (low <= v <= high or v in CONVENTIONAL_CODES)]
    response_count = sum(n for v, n in tally.items() if low <= v <= high)
    if high + 1 in tally or (outside_values and response_count < MIN_RESPONSE_COUNT):
        return None
    has_sparse_tail = (
        low == 0 and high > 2 and max(tally[high], tally.get(high - 1, 0)) < MAX_TYPO_SHARE * response_count
    )
    if has_sparse_tail and LONG_SCALE_MAXIMUM / 2 < max([high, *outside_values]) <= EXTREME_RATIO * high:
        return None
    return min(low, 1.0), high


def find_codes_outside_scale(scale: ScaleRange, numbers: Iterable[float]) -> set[float]:
    """Return the conventional missing-value codes in `numbers` more than one step outside `scale`."""
    return {v for v in numbers if v in CONVENTIONAL_CODES and not scale[0] - 1 <= v <= scale[1] + 1}


def find_isolated_codes(tally: ValueCounts, block_maximum: float) -> set[float]:
    """Return the missing-value codes of a count or measure, which lie far outside its range.

    `block_maximum`, the highest response in the same question, distinguishes a slider's 99 from a code.
    """
    codes = tally.keys() & _MEASURE_CODES
    other_values = [v for v in tally if v not in codes]
    response_values = [v for v in other_values if v not in _SMALL_NEGATIVE_CODES]
    if response_values and min(response_values) >= 0 and max(response_values) > MAX_RATING:
        codes |= _SMALL_NEGATIVE_CODES & tally.keys()  # a slider or a count is never negative
        other_values = [v for v in other_values if v not in codes]
    if not codes or not other_values:
        return set()
    low, high = min(other_values), max(other_values)
    half_range = (high - low) / 2
    low_codes = {v for v in codes if v < 0 and (low >= 0 or v < min(low - half_range, -LONG_SCALE_MAXIMUM))}
    high_codes = {v for v in codes & _LARGE_CODES if v > high + half_range}
    return low_codes | high_codes | {v for v in codes if v > EXTREME_RATIO * max(block_maximum, high, 0)}


def find_spike_codes(tally: ValueCounts, block_maximum: float) -> set[float]:
    """Return any 97, 98 or 99 at the top of a measure that is far more frequent than lower values."""
    codes = tally.keys() & {97.0, 98.0, 99.0}
    if not codes or block_maximum >= 100 or len(tally) - len(codes) < LONG_SCALE_MAXIMUM:
        return set()
    nearby_count = sum(
        count
        for value, count in tally.items()
        if min(codes) - 10 <= value and value not in CONVENTIONAL_CODES
    )
    is_spike = sum(tally[code] for code in codes) > 2 + 2 * nearby_count and block_maximum < min(codes) - 1
    return codes if is_spike else set()


def is_rating_value(value: float) -> bool:
    """Return whether `value` is an integer from `MIN_RATING` to `MAX_RATING`."""
    return MIN_RATING <= value <= MAX_RATING and value.is_integer()
