"""Comparisons of group means without assuming equal variances. Arrays are (groups, variables)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, divide_safely

PRIOR_DF = 4
"""Chosen by simulation, with groups of 5 to 20 and most responses at the ceiling."""


class GroupSummary(NamedTuple):
    """Weighted summary statistics, each of shape (groups, variables)."""

    respondent_count: Floats
    total_weight: Floats
    mean: Floats
    sd: Floats
    effective_n: Floats
    """Kish's effective number of respondents."""
    mean_variance: Floats
    """The sampling variance of the mean, by linearisation. Without weights it is the usual s² / n."""

    def suppress_small_groups(self, min_count: int) -> GroupSummary:
        """Return the summary with NaN statistics where `respondent_count` is under `min_count`."""
        is_large_enough = self.respondent_count >= min_count
        return GroupSummary(
            self.respondent_count, *(np.where(is_large_enough, statistic, np.nan) for statistic in self[1:])
        )

    def omit_constant_groups(self) -> GroupSummary:
        """Return the summary without the groups whose values are all equal, for which F is undefined."""
        return GroupSummary(
            self.respondent_count, *(np.where(self.sd > 0, statistic, np.nan) for statistic in self[1:])
        )

    def moderate_variances(self) -> GroupSummary:
        """Return the summary with each group's variance raised towards the pooled one, if that is larger.

        A small group of skewed scores that misses the tail has both an extreme mean and a small variance,
        which makes Welch's tests reject too often. The pooled variance counts as `PRIOR_DF` observations.
        """
        df = self.effective_n - 1
        pooled = divide_safely(np.nansum(df * self.sd**2, axis=0), np.nansum(df, axis=0))
        moderated = (PRIOR_DF * pooled + df * self.sd**2) / (PRIOR_DF + df)
        return self._replace(mean_variance=np.maximum(self.mean_variance, moderated / self.effective_n))


class WelchTest(NamedTuple):
    """A t or F statistic, its (denominator) degrees of freedom and its p-value."""

    statistic: Floats
    df: Floats
    p_value: Floats


def summarise_groups(
    values: Floats, weights: Floats, group_index: Ints, group_count: int, respondent_index: Ints | None = None
) -> GroupSummary:
    """Return each group's weighted statistics for every column of (n, variables) `values`.

    `group_index` is -1 for a row in no group. With `respondent_index`, the sampling variances are clustered
    by respondent, whose rows must all be in one group. `weights` and both indices are (n,).
    """
    rows = np.flatnonzero((group_index >= 0) & (weights > 0))
    group_index, weights = group_index[rows], weights[rows]
    cluster_index, cluster_groups = None, group_index
    if respondent_index is not None:
        _, first_rows, cluster_index = np.unique(
            respondent_index[rows], return_index=True, return_inverse=True
        )
        cluster_groups = group_index[first_rows]

    def summarise_column(x: Floats) -> tuple[Any, ...]:
        is_answered = ~np.isnan(x)
        w, x = weights * is_answered, np.where(is_answered, x, 0)
        total = np.bincount(group_index, w, group_count)
        mean = divide_safely(np.bincount(group_index, w * x, group_count), total)
        deviations = np.where(is_answered, x - mean[group_index], 0)
        deviations[abs(deviations) <= 1e-11 * abs(x)] = 0  # a constant must keep zero variance
        influence = w * deviations
        variance = divide_safely(np.bincount(group_index, influence * deviations, group_count), total)
        if cluster_index is not None:
            w, influence = (np.bincount(cluster_index, terms).astype(float) for terms in (w, influence))
        respondent_counts, squared_weight_sums, influence_squares = (
            np.bincount(cluster_groups, terms, group_count) for terms in (w > 0, w * w, influence * influence)
        )
        effective_n = divide_safely(total**2, squared_weight_sums)
        mean_variance = divide_safely(
            influence_squares * respondent_counts, total**2 * (respondent_counts - 1)
        )
        return (
            respondent_counts,
            total,
            mean,
            np.sqrt(divide_safely(variance * effective_n, effective_n - 1)),
            effective_n,
            mean_variance,
        )

    return GroupSummary(*np.array([summarise_column(column[rows]) for column in values.T]).transpose(1, 2, 0))


def compute_t_test(summary: GroupSummary, first: Ints | int, second: Ints | int) -> WelchTest:
    """Return Welch's (1947) t-test of group `first` minus group `second`; NaN if neither varies.

    With (pairs,) group indices the results are (pairs, variables), and with integers (variables,).
    """
    first_variance, second_variance = summary.mean_variance[first], summary.mean_variance[second]
    t = divide_safely(summary.mean[first] - summary.mean[second], np.sqrt(first_variance + second_variance))
    df = divide_safely(
        (first_variance + second_variance) ** 2,
        divide_safely(first_variance**2, summary.effective_n[first] - 1)
        + divide_safely(second_variance**2, summary.effective_n[second] - 1),
    )
    return WelchTest(t, df, 2 * special.stdtr(df, -abs(t)))


def compute_hedges_g(summary: GroupSummary, first: Ints | int, second: Ints | int) -> Floats:
    """Return the mean difference in pooled SDs, with Hedges's (1981) exact bias correction.

    With (pairs,) group indices the result is (pairs, variables), and with integers (variables,).
    """
    first_df, second_df = summary.effective_n[first] - 1, summary.effective_n[second] - 1
    pooled_sd = np.sqrt(
        divide_safely(
            first_df * summary.sd[first] ** 2 + second_df * summary.sd[second] ** 2, first_df + second_df
        )
    )
    half_df = np.where(first_df + second_df > 1, (first_df + second_df) / 2, np.nan)
    correction: Floats = special.poch(half_df - 0.5, 0.5) / np.sqrt(half_df)
    return correction * divide_safely(summary.mean[first] - summary.mean[second], pooled_sd)


def compute_anova(summary: GroupSummary) -> WelchTest:
    """Return Welch's (1951) F-test over the groups that have a mean; NaN if any is constant.

    Each result is (variables,).
    """
    has_mean = ~np.isnan(summary.mean)
    k = has_mean.sum(axis=0)
    precision = np.where(has_mean, divide_safely(np.ones(1), summary.mean_variance), 0)
    shares, means = divide_safely(precision, precision.sum(axis=0)), np.nan_to_num(summary.mean)
    between = divide_safely((precision * (means - (shares * means).sum(axis=0)) ** 2).sum(axis=0), k - 1)
    correction_term = divide_safely(
        np.where(has_mean, divide_safely((1 - shares) ** 2, summary.effective_n - 1), 0).sum(axis=0), k**2 - 1
    )
    f, df = between / (1 + 2 * (k - 2) * correction_term), divide_safely(np.ones(1), 3 * correction_term)
    return WelchTest(f, df, special.fdtrc(k - 1, df, f))


def compute_omega_squared(summary: GroupSummary) -> Floats:
    """Return Hays's (1963) effect size ω², as (variables,), from the sums of squares and floored at 0."""
    k = (summary.total_weight > 0).sum(axis=0)
    shares = divide_safely(summary.total_weight, np.nansum(summary.total_weight, axis=0))
    n = divide_safely(np.ones(1), np.nansum(shares**2 / summary.effective_n, axis=0))
    between = np.nansum(shares * (summary.mean - np.nansum(shares * summary.mean, axis=0)) ** 2, axis=0)
    within = np.nansum(shares * summary.sd**2 * (1 - 1 / summary.effective_n), axis=0)
    error_term = divide_safely(within, (n - k) * (k > 1))
    return divide_safely(between - (k - 1) * error_term, between + within + error_term).clip(0)
