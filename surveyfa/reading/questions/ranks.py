"""Detecting whether a brand study's preference is a ranking, in which 1 may be the best."""

import numpy as np
import pandas as pd
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.reading.questions.scales import MAX_RATING, MIN_RESPONSE_COUNT
from surveyfa.reading.thresholds import EXTREME_RATIO, MIN_CONSISTENT_SHARE, ONE_SIDED_ALPHA, SAMPLE_ROW_COUNT

PERMUTATION_COUNT = 5
"""With this many permutations, the mean count varies far less than the observed count."""
MAX_RANK = 40
"""No survey ranks more brands. The next common scale after 11 points runs to 100."""


def is_ranking(values: Floats, brand_index: Ints, respondent_index: Ints | None) -> bool:
    """Return whether `values`, one for each respondent and brand, appear to be ranks.

    Without `respondent_index`, the rows are tested both as sorted by respondent and as sorted by brand.
    """
    if (
        not (observed_values := values[~np.isnan(values)]).size
        or observed_values.min() < 0
        or (2 * observed_values % 1).any()
    ):
        return False
    values = np.where(values > 0, values, np.nan)  # 0 is a common code for "not ranked"
    if _has_rank_range(observed_values):
        return True
    if respondent_index is None and _has_uniform_ranks(observed_values, len(np.unique(brand_index))):
        return True
    candidate_indices = (
        [respondent_index]
        if respondent_index is not None
        else [_index_respondents_by_repeat(brand_index), _index_respondents_within_brand(brand_index)]
    )
    for candidate_index in candidate_indices:
        rows = pd.DataFrame({"value": values, "brand": brand_index, "respondent": candidate_index}).dropna()
        rows = rows[rows.duplicated("respondent", keep=False)]
        rows = rows.sort_values("respondent", kind="stable").head(SAMPLE_ROW_COUNT)
        if len(rows) and (
            (observed_values.min() > 0 and _are_self_consistent_ranks(rows)) or _has_too_few_ties(rows)
        ):
            return True
    return False


def _are_self_consistent_ranks(rows: pd.DataFrame) -> bool:
    """Return whether nearly all values equal their within-respondent rank under some tie method."""
    by_respondent = rows.groupby("respondent")["value"]
    return any(
        (by_respondent.rank(tie_method) == rows["value"]).mean() >= MIN_CONSISTENT_SHARE
        for tie_method in ("min", "average", "dense")
    )


def _has_too_few_ties(rows: pd.DataFrame) -> bool:
    """Return whether respondents have significantly fewer ties than under within-brand permutation.

    This detects ranks even when missing values or omitted brands leave them non-consecutive.
    """
    rng = np.random.default_rng(0)
    respondent_index, values, brand_index = (
        rows[name].to_numpy() for name in ("respondent", "value", "brand")
    )
    permuted_values, expected_count = np.empty_like(values), 0.0
    for _ in range(PERMUTATION_COUNT):
        permutation = np.lexsort((rng.random(len(rows)), brand_index))
        permuted_values[np.argsort(brand_index, kind="stable")] = values[permutation]
        expected_count += _count_invalid_rankings(permuted_values, respondent_index) / PERMUTATION_COUNT
    observed_count = _count_invalid_rankings(values, respondent_index)
    return observed_count <= expected_count / 2 and bool(
        special.pdtr(observed_count, expected_count) < ONE_SIDED_ALPHA
    )


def _has_rank_range(values: Floats) -> bool:
    """Return whether the range is too long for ratings and, unlike a count's, has no long tail.

    Ranks among more brands than the file contains have such a range.
    """
    has_no_long_tail = values.max() < EXTREME_RATIO * np.median(values)
    return bool(1 <= values.min() <= 2 and MAX_RATING < values.max() <= MAX_RANK and has_no_long_tail)


def _count_invalid_rankings(values: Floats, respondent_index: Ints) -> int:
    """Return the number of respondents whose values cannot be ranks.

    k tied brands occupy k ranks, whether they share the minimum or the average rank. The method with fewer
    violations is used.
    """
    (respondent, value), tie_counts = np.unique([respondent_index, values], axis=1, return_counts=True)
    is_same_respondent, distance = respondent[1:] == respondent[:-1], np.diff(value)
    all_tied_respondents = np.setdiff1d(respondent[tie_counts > 1], respondent[1:][is_same_respondent])
    violators_by_method = [
        respondent[1:][is_same_respondent & (distance < min_distance)]
        for min_distance in (tie_counts[:-1], (tie_counts[:-1] + tie_counts[1:]) / 2)
    ]
    return min(len(np.union1d(violators, all_tied_respondents)) for violators in violators_by_method)


def _has_uniform_ranks(values: Floats, brand_count: int) -> bool:
    """Return whether the values 1..k are too uniform for ratings, by a chi-square test.

    They must be significantly more uniform than random or, if k equals `brand_count`, not significantly
    non-uniform.
    """
    ranks, counts = np.unique(values[values > 0], return_counts=True)
    if len(ranks) <= 2 or (ranks != np.arange(1, len(ranks) + 1)).any():
        return False
    lower_tail_probability = special.chdtr(
        len(ranks) - 1, ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    )
    is_uniform = (
        lower_tail_probability < 1 - ONE_SIDED_ALPHA
        and len(ranks) == brand_count
        and counts.sum() >= MIN_RESPONSE_COUNT * brand_count
    )
    return bool(is_uniform or (lower_tail_probability < ONE_SIDED_ALPHA and len(ranks) <= brand_count + 2))


def _index_respondents_by_repeat(brand_index: Ints) -> Ints:
    """Return respondent indices for rows sorted by respondent: a repeated brand starts the next."""
    respondent_index, seen_brands, current_index = np.full(len(brand_index), -1), set[int](), 0
    for row, current_brand in enumerate(brand_index[:SAMPLE_ROW_COUNT].tolist()):
        if current_brand in seen_brands:
            seen_brands, current_index = set(), current_index + 1
        seen_brands.add(current_brand)
        respondent_index[row] = current_index
    return np.where(respondent_index < 0, len(brand_index) + np.arange(len(brand_index)), respondent_index)


def _index_respondents_within_brand(brand_index: Ints) -> Ints:
    """Return respondent indices for rows sorted by brand: each row's index within its brand."""
    return pd.Series(brand_index).groupby(brand_index).cumcount().to_numpy()
