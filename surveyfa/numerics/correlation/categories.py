"""Items as ordered categories: their frequencies, thresholds and contingency tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.correlation.moments import Repeats, compute_weighted_products, sum_over_row_blocks
from surveyfa.numerics.threads import MIN_PARALLEL_ROWS

MAX_CATEGORY_COUNT = 11
INFINITE_THRESHOLD = 10.0
"""The finite substitute for an infinite threshold, in standard deviations."""


@dataclass(frozen=True, eq=False)
class ItemCategories:
    """One item's responses as ordered categories."""

    levels: Floats
    """(c,): the distinct response values, ascending."""
    codes: NDArray[np.int8]
    """(n,): each row's index into `levels`, or -1 for a missing value or a weight of zero."""
    totals: Floats
    """(c,): the weighted frequency of each level."""

    @property
    def has_integer_levels(self) -> bool:
        return all(level.is_integer() for level in self.levels.tolist())

    @property
    def skew(self) -> float:
        """The weighted skewness of the responses, without a small-sample correction."""
        shares = self.totals / self.totals.sum()
        deviations = self.levels - shares @ self.levels
        return float(shares @ deviations**3 / (shares @ deviations**2) ** 1.5)

    @property
    def max_latent_correlation(self) -> float:
        """The highest correlation that any scoring of the categories has with the latent normal variable."""
        return float(np.sqrt(self.totals @ compute_category_means(self.totals) ** 2 / self.totals.sum()))

    @property
    def latent_covariance(self) -> float:
        """The covariance of the coded responses with the latent standard normal variable."""
        return float(np.diff(self.levels) @ compute_normal_density(compute_thresholds(self.totals)))


def make_item_categories(column: Floats, weights: Floats) -> ItemCategories | None:
    """Return the categories in the rows of positive weight, or None if over `MAX_CATEGORY_COUNT`.

    `column` (NaN for missing values) and `weights` are (n,).
    """
    column = column if weights.all() else np.where(weights > 0, column, np.nan)
    if len(column) > MIN_PARALLEL_ROWS and len(np.unique(column[:1000])) > MAX_CATEGORY_COUNT + 1:
        return None
    levels = np.unique(column)
    levels = levels[~np.isnan(levels)]
    if len(levels) > MAX_CATEGORY_COUNT:
        return None
    level_numbers = np.add.reduce(column >= levels[:, None], dtype=np.int8)
    return ItemCategories(
        levels, level_numbers - 1, np.bincount(level_numbers, weights, len(levels) + 1)[1:].astype(float)
    )


def compute_skew_contrast(items: Sequence[ItemCategories], correlations: Floats) -> float:
    """Return the spread of the items' skews, as an SD over pairs weighted by their squared correlation.

    One skew of a negatively correlated pair is negated, so reflecting an item changes nothing. `correlations`
    is (p, p).
    """
    skews = np.array([item.skew for item in items])
    weights = correlations**2 - np.eye(len(items))
    contrasts = skews[:, None] - np.sign(correlations) * skews
    return float(np.sqrt(np.vdot(weights, contrasts**2) / max(2 * weights.sum(), 1e-300)))


def compute_cross_tables(items: Sequence[ItemCategories], weights: Floats, repeats: Repeats = None) -> Floats:
    """Return the (B, p, p, c, c) weighted contingency tables of all pairs of `items`.

    c is the largest number of categories, and B the number of rows of `repeats`, or 1. All the tables come
    from one product of indicator matrices. `weights` is (n,) and `repeats` (B, n).
    """
    level_counts = np.array([len(item.levels) for item in items])
    p, c = len(items), int(level_counts.max())
    category_indices = np.flatnonzero(np.arange(c) < level_counts[:, None])
    item_indices, level_indices = category_indices // c, (category_indices % c).astype(np.int8)
    # Single precision counts exactly within a block, and is twice as fast.
    dtype = np.float32 if (weights == np.rint(weights)).all() else np.float64

    def count_block(rows: slice, w: Floats) -> Floats:
        codes = np.array([item.codes[rows] for item in items])
        indicators = (codes[item_indices] == level_indices[:, None]).astype(dtype)
        return compute_weighted_products(w, indicators, indicators)

    counts = sum_over_row_blocks(count_block, weights, repeats, p)
    if len(category_indices) < p * c:
        padded = np.zeros((len(counts), p * c, p * c))
        padded[:, category_indices[:, None], category_indices] = counts
        counts = padded
    return counts.reshape(-1, p, c, p, c).swapaxes(2, 3)


def compute_thresholds(totals: Floats) -> Floats:
    """Return the (..., c - 1) standard normal thresholds for the (..., c) category frequencies.

    They are the normal quantiles of the cumulative proportions (Olsson, 1979).
    """
    cumulative = totals.cumsum(axis=-1)
    quantiles: Floats = special.ndtri(cumulative[..., :-1] / np.maximum(cumulative[..., -1:], 1e-300))
    return quantiles.clip(-INFINITE_THRESHOLD, INFINITE_THRESHOLD)


def compute_category_means(totals: Floats) -> Floats:
    """Return the (..., c) means of the latent normal variable in categories with frequencies `totals`."""
    density_differences = -np.diff(compute_normal_density(compute_thresholds(totals)), prepend=0, append=0)
    return density_differences * totals.sum(axis=-1, keepdims=True) / np.where(totals > 0, totals, np.inf)


def compute_normal_density(z: Floats) -> Floats:
    """Return the standard normal density at `z`."""
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
