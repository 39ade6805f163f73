"""Descriptive statistics of the items."""

from collections.abc import Callable, Sequence

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, divide_safely
from surveyfa.numerics.correlation.categories import ItemCategories
from surveyfa.numerics.correlation.moments import BLOCK_CELLS
from surveyfa.numerics.threads import MIN_PARALLEL_ROWS, make_slices, map_parallel


def compute_item_descriptives(
    values: Floats, weights: Floats, categories: Sequence[ItemCategories | None], response_ranges: Floats
) -> dict[str, Floats]:
    """Return each item's response count n, and weighted mean, sd, skew, kurtosis, floor and ceiling.

    `response_ranges` is (p, 2), with NaN where the observed range is to be used. "floor" and "ceiling" are
    the shares of responses at "low" and "high". `values` is (n, p), `weights` (n,), and each result (p,).
    Skewness and kurtosis are G1 and G2 (Joanes and Gill, 1998).
    """
    squared_weights = weights**2

    def summarise_item(j: int) -> tuple[float, ...]:
        if item := categories[j]:
            is_answered, levels, totals = item.codes >= 0, item.levels, item.totals
        else:
            is_answered = ~np.isnan(values[:, j]) & (weights > 0)
            levels, totals = values[is_answered, j], weights[is_answered]
        shares, n = totals / totals.sum(), totals.sum() ** 2 / (squared_weights @ is_answered)
        low, high = np.fmin(response_ranges[j, 0], levels.min()), np.fmax(response_ranges[j, 1], levels.max())
        range_statistics = low, high, shares @ (levels == low), shares @ (levels == high)
        return (
            int(np.count_nonzero(is_answered)),
            *_compute_moment_statistics(levels, shares, n),
            *range_statistics,
        )

    columns = np.array(
        list(map_parallel(summarise_item, range(values.shape[1]), is_serial=len(values) < MIN_PARALLEL_ROWS))
    ).T
    names = "n", "mean", "sd", "skew", "kurtosis", "low", "high", "floor", "ceiling"
    return dict(zip(names, columns, strict=True))


def _compute_moment_statistics(levels: Floats, shares: Floats, n: float) -> tuple[float, float, float, float]:
    """Return the mean, SD (on n - 1), skewness G1 and excess kurtosis G2, as in SPSS and Excel."""
    mean = float(shares @ levels)
    deviations = levels - mean
    weighted_squares = shares * deviations * deviations
    second_moment, third_moment = weighted_squares.sum(), weighted_squares @ deviations
    skew = (
        third_moment / second_moment**1.5 * (n * (n - 1)) ** 0.5 / (n - 2)
        if n > 2 and second_moment > 0
        else np.nan
    )
    kurtosis = np.nan
    if n > 3 and second_moment > 0:
        excess = (weighted_squares / second_moment) @ (deviations * deviations / second_moment) - 3
        kurtosis = ((n + 1) * excess + 6) * (n - 1) / ((n - 2) * (n - 3))
    return mean, (second_moment * n / (n - 1)) ** 0.5 if n > 1 else np.nan, skew, kurtosis


def flag_constant_rows(values: Floats, is_reversed: Bools, endpoint_sums: Floats) -> Bools:
    """Return the (n,) mask of rows that answer more than half of the items, all with the same value.

    A reverse-keyed response x is first restored to its item's `endpoint_sums` - x. `values` is (n, p), and
    the other arguments are (p,).
    """

    def flag_block(rows: slice) -> Bools:
        original_values = (
            np.where(is_reversed, endpoint_sums - values[rows], values[rows])
            if is_reversed.any()
            else values[rows]
        )
        lowest, highest = np.fmin.reduce(original_values, axis=1), np.fmax.reduce(original_values, axis=1)
        is_constant: Bools = lowest == highest
        is_constant[is_constant] = np.isnan(original_values[is_constant]).mean(axis=1) < 0.5
        return is_constant

    return np.concatenate(
        list(map_parallel(flag_block, make_slices(len(values), 4 * BLOCK_CELLS // values.shape[1])))
    )


def compute_means_and_sds(values: Floats, weights: Floats, min_count: int) -> tuple[Floats, Floats]:
    """Return each column's weighted mean and SD, or NaN if it has fewer than `min_count` values.

    `values` is (n, p) with NaN for missing values, `weights` is (n,), and both results are (p,).
    """
    weight_powers = np.array([weights > 0, weights, weights**2])
    blocks = make_slices(len(values), BLOCK_CELLS // 16)

    def sum_blocks(function: Callable[[Floats, Floats], Floats]) -> Floats:
        return np.sum(
            list(map_parallel(lambda rows: function(weight_powers[:, rows], values[rows]), blocks)), axis=0
        )

    counts, totals, squared_weight_sums = sum_blocks(lambda w, x: w @ ~np.isnan(x))
    means = divide_safely(
        sum_blocks(lambda w, x: w[1] @ np.where(np.isnan(x), 0, x)), totals * (counts >= min_count)
    )
    sums_of_squares = sum_blocks(lambda w, x: w[1] @ np.fmax((x - means) ** 2, 0))
    return means, np.sqrt(
        divide_safely(
            sums_of_squares, (totals - divide_safely(squared_weight_sums, totals)) * (counts >= min_count)
        )
    )


def compute_weighted_quantiles(values: Floats, weights: Floats, probabilities: Sequence[float]) -> Floats:
    """Return weighted quantiles by the inverted CDF, or R's default (type 7) if `weights` are equal.

    `values` and `weights` are (n,). The definitions are types 1 and 7 of Hyndman and Fan (1996).
    """
    if np.ptp(weights) == 0:
        return np.quantile(values, probabilities)
    return np.quantile(values, probabilities, weights=weights, method="inverted_cdf")
