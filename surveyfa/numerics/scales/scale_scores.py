"""Scale scores: the mean of a scale's keyed items, on one response range, adjusted for missing items."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely
from surveyfa.numerics.correlation.moments import BLOCK_CELLS
from surveyfa.numerics.efa.factor_scores import has_enough_responses
from surveyfa.numerics.threads import make_slices, map_parallel

MAX_WIDTH_RATIO = 2
"""Response ranges up to this ratio, such as 1-5 beside 1-7, are averaged in their own units."""
MAX_SD_RATIO = 3
"""An item without a known range is rescaled if its SD and the scale's median differ by over this ratio."""


class ItemStatistics(NamedTuple):
    """Item statistics, each (p,). Without a known response range, `low` and `high` are observed."""

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    has_range: Bools

    def select_items(self, indices: Ints) -> ItemStatistics:
        return ItemStatistics._make(values[indices] for values in self)


class KeyedTerms(NamedTuple):
    """Scoring coefficients, each (p, scales) and 0 off the scale. A keyed x is `weights` x + `offsets`."""

    weights: Floats
    offsets: Floats
    deviations: Floats
    """The keyed item's mean minus the scale's mean."""


def compute_keyed_terms(signs: Floats, statistics: ItemStatistics) -> KeyedTerms:
    """Return the terms of the scales whose (p, scales) `signs` are 1, -1 for a reversed item, or 0."""
    terms = KeyedTerms(*np.zeros((3, *signs.shape)))
    for scale in np.flatnonzero(signs.any(axis=0)):
        members = np.flatnonzero(signs[:, scale])
        items, sign = statistics.select_items(members), signs[members, scale]
        endpoint_sums = (sign < 0) * (items.low + items.high)
        multipliers, intercepts = _rescale_items(items._replace(mean=sign * items.mean + endpoint_sums))
        terms.weights[members, scale] = multipliers * sign
        terms.offsets[members, scale] = multipliers * endpoint_sums + intercepts
        means = multipliers * (sign * items.mean + endpoint_sums) + intercepts
        terms.deviations[members, scale] = means - means.mean()
    return terms


def _rescale_items(items: ItemStatistics) -> tuple[Floats, Floats]:
    """Return each keyed item's multiplier and intercept to the scale's range, so that none dominates.

    Known ranges are mapped to the most frequent one. An item without a known range and with an outlying SD
    takes the other items' mean and SD.
    """
    multipliers, intercepts, has_range = np.ones(len(items.mean)), np.zeros(len(items.mean)), items.has_range
    widths = items.high - items.low
    if has_range.any() and widths[has_range].max() > MAX_WIDTH_RATIO * widths[has_range].min():
        ranges, counts = np.unique(
            np.column_stack([widths, items.low])[has_range], axis=0, return_counts=True
        )
        width, low = ranges[counts.argmax()]
        multipliers[has_range] = width / widths[has_range]
        intercepts[has_range] = low - multipliers[has_range] * items.low[has_range]
    is_reference = has_range if has_range.any() else np.ones_like(has_range)
    sd = np.quantile((multipliers * items.sd)[is_reference], 0.5, method="lower")
    is_outlying = (
        ~has_range & (items.sd > 0) & ((items.sd > MAX_SD_RATIO * sd) | (MAX_SD_RATIO * items.sd < sd))
    )
    if sd > 0 and is_outlying.any():
        mean = (multipliers * items.mean + intercepts)[is_reference & ~is_outlying].mean()
        multipliers[is_outlying] = sd / items.sd[is_outlying]
        intercepts[is_outlying] = mean - (multipliers * items.mean)[is_outlying]
    return multipliers, intercepts


def compute_scale_scores(values: Floats, terms: KeyedTerms, min_answered: float) -> Floats:
    """Return the (n, scales) scores of (n, p) `values`, or NaN under the share `min_answered` of a scale.

    A score is the mean of the item-centred responses plus the scale's mean. For a complete row that is
    exactly the mean of the keyed responses.
    """
    is_member = (terms.weights != 0).astype(float)

    def score_block(rows: slice) -> Floats:
        is_answered = ~np.isnan(values[rows])
        indicators = is_answered.astype(float)
        counts = indicators @ is_member
        sums = np.where(is_answered, values[rows], 0) @ terms.weights + indicators @ terms.offsets
        sums += (1 - indicators) @ terms.deviations
        return divide_safely(sums, counts * has_enough_responses(counts, is_member.sum(axis=0), min_answered))

    return np.concatenate(
        list(map_parallel(score_block, make_slices(len(values), 4 * BLOCK_CELLS // len(is_member))))
    )
