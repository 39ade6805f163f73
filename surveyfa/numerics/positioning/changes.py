"""Tests of the change in brand means and positions between two waves."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats, divide_safely
from surveyfa.numerics.inference.wald import compute_margin, compute_two_sided_p
from surveyfa.numerics.positioning.effects import BrandMeans, RatingIndex


class WaveChange(NamedTuple):
    """(brands, measures) means in two waves, with the margin of error and p-value of their difference."""

    before: Floats
    after: Floats
    margin: Floats
    p_value: Floats


class WaveMeans(NamedTuple):
    """One wave's unadjusted (brands, measures) means, each from the rows that have that measure."""

    means: Floats
    rater_counts: Floats
    effective_counts: Floats
    """Kish's effective number of raters."""
    response_variance: Floats
    sampling_variance: Floats
    """The squared standard error of each mean."""
    influence: Floats
    """(rows, measures): each row's contribution to the sampling error of its brand's mean."""
    rows: RatingIndex


def compute_wave_means(values: Floats, weights: Floats, rows: RatingIndex, min_rater_count: int) -> WaveMeans:
    """Return the weighted brand means of (rows, measures) `values`, with their variances.

    A respondent has at most one row per brand. A mean of fewer than `min_rater_count` raters is NaN.
    """
    is_observed = ~np.isnan(values)
    w, rater_counts = weights[:, None] * is_observed, rows.sum_by_brand(is_observed)
    totals = rows.sum_by_brand(w) * (rater_counts >= min_rater_count)
    means = divide_safely(rows.sum_by_brand(w * np.nan_to_num(values)), totals)
    residuals = np.nan_to_num(values - means[rows.brand_index])
    influence = np.nan_to_num(divide_safely(w * residuals, totals[rows.brand_index]))
    effective_counts = divide_safely(totals**2, rows.sum_by_brand(w**2))
    bessel_correction = divide_safely(rater_counts, rater_counts - 1)
    response_variance, sampling_variance = (
        rows.sum_by_brand(influence * multiplier) * bessel_correction for multiplier in (residuals, influence)
    )
    return WaveMeans(
        means,
        rater_counts,
        effective_counts,
        response_variance,
        sampling_variance,
        influence * np.sqrt(np.nan_to_num(bessel_correction))[rows.brand_index],
        rows,
    )


def compare_wave_means(before: WaveMeans, after: WaveMeans, is_proportion: bool | list[bool]) -> WaveChange:
    """Return design-based t tests of the changes, paired for respondents who are in both waves.

    A small wave in which a rare response does not occur has too small a standard error. So the test, and a
    proportion's interval, use the two waves' pooled variance where that is larger. The results are
    (brands, measures).
    """
    before_keys, after_keys = (
        rows.respondent_index * rows.brand_count + rows.brand_index for rows in (before.rows, after.rows)
    )
    _, before_indices, after_indices = np.intersect1d(
        before_keys, after_keys, assume_unique=True, return_indices=True
    )
    covariance = after.rows.select_rows(after_indices).sum_by_brand(
        before.influence[before_indices] * after.influence[after_indices]
    )
    design_errors = np.sqrt(abs(before.sampling_variance + after.sampling_variance - 2 * covariance))
    before_counts, after_counts = before.effective_counts, after.effective_counts
    pooled_variance = divide_safely(
        before_counts * before.response_variance + after_counts * after.response_variance,
        before_counts * after_counts,
    )
    standard_errors = np.fmax(design_errors, np.sqrt((pooled_variance - 2 * covariance).clip(0)))
    df = np.minimum(before_counts, after_counts).round() - 1
    # The floor stops rounding error in a constant response from being statistically significant.
    p_values = compute_two_sided_p(
        after.means - before.means, standard_errors.clip(1e-12 * abs(before.means)), df
    )
    return WaveChange(
        before.means,
        after.means,
        compute_margin(np.where(is_proportion, standard_errors, design_errors), df),
        p_values,
    )


def compare_wave_positions(before: BrandMeans, after: BrandMeans, min_rater_count: int) -> WaveChange:
    """Return t tests of the changes in brand positions, allowing for respondents in both waves.

    A position with fewer than `min_rater_count` raters is NaN. The results are (brands, measures).
    """
    variances = (
        before.compute_standard_errors() ** 2
        + after.compute_standard_errors() ** 2
        - 2 * before.compute_cross_covariances(after)
    )
    standard_errors = np.sqrt(abs(variances)).clip(1e-12)
    df = np.minimum(before.compute_df(), after.compute_df())[:, None]
    before_means, after_means = (
        np.where(wave.rater_counts[:, None] < min_rater_count, np.nan, wave.means) for wave in (before, after)
    )
    return WaveChange(
        before_means,
        after_means,
        compute_margin(standard_errors, df),
        compute_two_sided_p(after_means - before_means, standard_errors, df),
    )
