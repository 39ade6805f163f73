"""Reduce responses to the sample statistics that any number of CFA models can be fitted to."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from surveyfa.numerics.arrays import Floats, Ints, compute_outer, group_rows_by_code, to_correlations
from surveyfa.numerics.correlation.categories import make_item_categories
from surveyfa.numerics.correlation.smoothing import (
    MIN_EIGENVALUE,
    MIN_POSITIVE_EIGENVALUE,
    are_eigenvalues_above,
)
from surveyfa.numerics.sem.category_merging import MergedCategories, merge_empty_categories
from surveyfa.numerics.sem.exceptions import UnusableSampleError
from surveyfa.numerics.sem.full_information import FimlGroup
from surveyfa.numerics.sem.normal import NormalGroup
from surveyfa.numerics.sem.objective import GroupObjective
from surveyfa.numerics.sem.ordinal import OrdinalGroup

Estimator = Literal["ml", "mlr", "wlsmv"]


@dataclass(frozen=True, eq=False)
class SampleStatistics:
    """The estimator, and each group's sample moments and objective function."""

    estimator: Estimator
    item_count: int
    groups: tuple[GroupObjective, ...]
    has_means: bool
    """Whether models have a mean structure. One group's complete data need none: it would fit exactly."""
    saturated_log_likelihood: float | None = None
    threshold_counts: Ints | None = None
    """The number of each ordinal item's thresholds among the moments. None for continuous items."""
    merged_categories: tuple[MergedCategories, ...] = ()
    effective_group_size: float = np.inf
    """The harmonic mean of the groups' Kish sizes, times the proportion who answer a pair of items."""
    variance_df: float = np.inf
    """Satterthwaite's degrees of freedom of one robust variance: (Σw²)² / 4Σw⁴, summed over the groups.

    The 4 is (κ - 1) / 2, for the kurtosis κ = 9 of a product of normal variables."""

    @property
    def n(self) -> int:
        """The number of respondents in all groups."""
        return sum(group.n for group in self.groups)

    @property
    def effective_n(self) -> int:
        """The N in χ² = 2NF, summed over the groups."""
        return sum(group.effective_n for group in self.groups)

    @property
    def uses_fiml(self) -> bool:
        """Whether any group is fitted by full-information maximum likelihood."""
        return not all(group.is_complete for group in self.groups)

    @property
    def pair_count(self) -> int:
        """The number of item pairs with joint responses, summed over the groups."""
        return sum(
            int(np.triu(group.moment_mask[: self.item_count, : self.item_count], 1).sum())
            for group in self.groups
        )

    @property
    def moment_count(self) -> int:
        """The number of distinct sample moments. A model's df is this minus its parameter count."""
        univariate_count = (
            self.item_count * (1 + self.has_means)
            if self.threshold_counts is None
            else int(self.threshold_counts.sum())
        )
        return self.pair_count + univariate_count * len(self.groups)

    def split_moments(self, moments: Floats) -> tuple[Floats, Floats]:
        """Return the items' means and covariances from one group's sample or implied moment matrix."""
        p = self.item_count
        if self.threshold_counts is None:
            return moments[p, :p], moments[:p, :p] - compute_outer(moments[p, :p])
        return np.zeros(p), np.where(np.eye(p), 1, moments[:p, :p])


def make_sample_from_correlations(correlations: Floats, n: int) -> SampleStatistics:
    """Return the statistics for `ml` from the (p, p) `correlations` of `n` respondents.

    The log-likelihood is that of responses whose unbiased variances are 1.
    """
    p = len(correlations)
    if n <= p:
        raise UnusableSampleError("too-few-rows", 0)
    moments = np.eye(p + 1)
    moments[:p, :p] = correlations
    group = NormalGroup(moments, n, np.empty((0, p + 1)), np.empty(0), has_means=False)
    return replace(_make_normal_sample("ml", [group], np.full(p, np.sqrt(1 - 1 / n))), effective_group_size=n)


def make_sample_from_rows(
    values: Floats, estimator: Estimator, weights: Floats | None = None, group_codes: Ints | None = None
) -> SampleStatistics:
    """Return the statistics of (rows, items) `values`, or raise UnusableSampleError.

    `group_codes` numbers the groups from 0. Rows with no response, zero weight or a negative code are
    excluded. `weights` and `group_codes` are (rows,).
    """
    if estimator == "ml" and weights is not None and np.ptp(weights[weights > 0]) > 0:
        raise ValueError(
            "`estimator='ml'` gives invalid standard errors with unequal `weights`. Use `'mlr'`."
        )
    weights = np.ones(len(values)) if weights is None else weights
    group_codes = np.zeros(len(values), int) if group_codes is None else group_codes
    is_included = (weights > 0) & (group_codes >= 0) & ~np.isnan(values).all(axis=1)
    group_rows = group_rows_by_code(group_codes[is_included], group_codes.max(initial=0) + 1)
    values = np.asarray(values if is_included.all() else values[is_included], float)
    weights = weights[is_included]
    for group_index, rows in enumerate(group_rows):
        _check_responses(values if len(group_rows) == 1 else values[rows], group_index)
    # Weights are normalised within groups, so that each group counts by its number of rows.
    group_weights = [weights[rows] / weights[rows].mean() for rows in group_rows]
    is_ordinal = estimator == "wlsmv"
    sample = (
        _make_ordinal_sample(values, group_rows, group_weights)
        if is_ordinal
        else _make_continuous_sample(estimator, values, group_rows, group_weights)
    )
    squared_weights, pair_share = [w**2 for w in group_weights], (1 - np.isnan(values).mean()) ** 2
    return replace(
        sample,
        effective_group_size=pair_share / np.mean([w2.mean() / len(w2) for w2 in squared_weights]),
        variance_df=sum(w2.sum() ** 2 / (4 * w2 @ w2) for w2 in squared_weights),
    )


def _check_responses(values: Floats, group_index: int) -> None:
    """Raise UnusableSampleError for too few rows, a constant item, or no pair of responses."""
    if len(values) <= values.shape[1]:
        raise UnusableSampleError("too-few-rows", group_index)
    if not (varies := np.fmax.reduce(values) > np.fmin.reduce(values)).all():
        raise UnusableSampleError("constant", group_index, tuple(np.flatnonzero(~varies).tolist()))
    if np.isnan(values).sum(axis=1).min() > values.shape[1] - 2:
        raise UnusableSampleError("no-pairs", group_index)


def _make_ordinal_sample(values: Floats, group_rows: list[Ints], weights: list[Floats]) -> SampleStatistics:
    items, merged_categories, ones = [], [], np.ones(len(values))
    for item, column in enumerate(np.ascontiguousarray(values.T)):
        if (pooled := make_item_categories(column, ones)) is None:
            raise UnusableSampleError("too-many-categories", items=(item,))
        by_group, item_merges = merge_empty_categories(item, pooled, group_rows, weights)
        items.append(by_group)
        merged_categories += item_merges
    has_means = len(group_rows) > 1
    threshold_counts = np.array([len(by_group[0].levels) - 1 for by_group in items]) * has_means
    groups = tuple(
        OrdinalGroup([item[g] for item in items], w, threshold_counts) for g, w in enumerate(weights)
    )
    return SampleStatistics(
        "wlsmv",
        len(items),
        groups,
        has_means,
        threshold_counts=threshold_counts,
        merged_categories=tuple(merged_categories),
    )


def _make_continuous_sample(
    estimator: Estimator, values: Floats, group_rows: list[Ints], weights: list[Floats]
) -> SampleStatistics:
    """Return the statistics for ML or MLR, with the items standardised over all groups."""
    has_missing_values = bool(np.isnan(values).any())
    has_means = has_missing_values or len(group_rows) > 1
    # All groups share one origin and unit, which preserves the equality of parameters across groups.
    if has_missing_values:
        origin = np.nanmean(values, axis=0)
    else:
        origin = values.mean(axis=0) if has_means else weights[0] @ values / len(values)
    rows = np.ones((len(values), values.shape[1] + 1))
    centred = np.subtract(values, origin, out=rows[:, :-1])
    standard_deviations = (
        np.nanstd(centred, axis=0)
        if has_missing_values
        else np.sqrt(np.einsum("ri,ri->i", centred, centred) / len(rows))
    )
    centred /= standard_deviations
    group_values = [rows] if len(group_rows) == 1 else [rows[row_indices] for row_indices in group_rows]
    return _make_normal_sample(
        estimator,
        [_make_normal_group(z, w, has_means) for z, w in zip(group_values, weights, strict=True)],
        standard_deviations,
    )


def _make_normal_group(rows: Floats, weights: Floats, has_means: bool) -> NormalGroup:
    if np.isnan(rows).any():
        return FimlGroup(rows, weights)
    scaled = rows if (weights == 1).all() else rows * np.sqrt(weights)[:, None]
    return NormalGroup(scaled.T @ scaled / len(rows), len(rows), rows, weights, has_means)


def _make_normal_sample(
    estimator: Estimator, groups: list[NormalGroup], standard_deviations: Floats
) -> SampleStatistics:
    """Check each group's rank, and add the saturated log-likelihood in the items' original units."""
    for group_index, group in enumerate(groups):
        _check_rank(group, group_index)
    constants = np.log(2 * np.pi) / 2 + np.log(standard_deviations)
    log_likelihood = -sum(
        g.n * (g.saturated_value - 0.5 + float(g.response_rates @ constants)) for g in groups
    )
    return SampleStatistics(
        estimator, len(standard_deviations), tuple(groups), groups[0].has_means, log_likelihood
    )


def _check_rank(group: NormalGroup, group_index: int) -> None:
    """Raise UnusableSampleError if the group's covariance matrix is singular.

    Duplicate items, sums of items and very sparse responses leave the likelihood without a maximum.
    """
    covariances = group.moments[:-1, :-1] - compute_outer(group.moments[-1, :-1])
    correlations = to_correlations(covariances)
    # EM stops before it reaches a singular matrix, so incomplete data need a higher threshold.
    if not are_eigenvalues_above(
        correlations, MIN_POSITIVE_EIGENVALUE if group.is_complete else MIN_EIGENVALUE
    ):
        eigenvector_weights = abs(np.linalg.eigh(correlations)[1][:, 0])
        raise UnusableSampleError(
            "singular",
            group_index,
            tuple(np.flatnonzero(eigenvector_weights > 0.2 * eigenvector_weights.max()).tolist()),
        )
