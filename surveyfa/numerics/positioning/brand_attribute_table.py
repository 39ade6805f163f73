"""Analysis of a (brands, attributes) table of the proportions who select each attribute."""

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, compute_column_signs, divide_safely
from surveyfa.numerics.correlation.moments import sum_by_group
from surveyfa.numerics.inference.wald import compute_two_sided_p
from surveyfa.numerics.positioning.effects import RatingIndex


def find_complete_subtable(proportions: Floats) -> tuple[Bools, Bools]:
    """Return brand and attribute masks of a subtable with no NaN and no all-zero row or column.

    The row or column with the highest proportion of NaN is removed first. `proportions` is
    (brands, attributes).
    """
    brand_mask, item_mask = np.ones(len(proportions), bool), np.ones(proportions.shape[1], bool)
    while (is_missing := np.isnan(proportions) & np.outer(brand_mask, item_mask)).any():
        brand_missing_rates = is_missing.sum(axis=1) / item_mask.sum()
        item_missing_rates = is_missing.sum(axis=0) / brand_mask.sum()
        if brand_missing_rates.max() > item_missing_rates.max():
            brand_mask[brand_missing_rates.argmax()] = False
        else:
            item_mask[item_missing_rates.argmax()] = False
    is_positive = (proportions > 0) & np.outer(brand_mask, item_mask)
    return np.asarray(is_positive.any(axis=1)), np.asarray(is_positive.any(axis=0))


def compute_expected_proportions(proportions: Floats) -> Floats:
    """Return the proportions expected under independence, from the row and column totals.

    `proportions` and the result are (brands, attributes).
    """
    return np.outer(proportions.sum(axis=1), proportions.sum(axis=0)) / proportions.sum()


def compute_residual_p_values(
    proportions: Floats, binary_responses: Floats, weights: Floats, rows: RatingIndex
) -> Floats:
    """Return (brands, attributes) p-values of the hypothesis that a proportion is the expected one.

    The variances are by Taylor linearisation, clustered by respondent. `binary_responses` is (n, attributes)
    and `weights` (n,). See Binder (1983).
    """
    w: Floats = weights[:, None] * ~np.isnan(binary_responses)
    totals, expected = rows.sum_by_brand(w), compute_expected_proportions(proportions)
    influence: Floats = (
        w * np.nan_to_num(binary_responses - proportions[rows.brand_index]) / totals[rows.brand_index]
    )
    _, first_rows, pair_index = np.unique(
        rows.respondent_index * rows.brand_count + rows.brand_index, return_index=True, return_inverse=True
    )
    influence = sum_by_group(pair_index, influence)
    w = sum_by_group(pair_index, w)
    rows = rows.select_rows(first_rows)
    brand_masses = proportions.sum(axis=1, keepdims=True) / proportions.sum()
    item_masses = proportions.sum(axis=0) / proportions.sum()
    adjusted_influence = influence - influence.sum(axis=1, keepdims=True) * item_masses
    respondent_influence = sum_by_group(rows.respondent_index, adjusted_influence)
    variances = (
        rows.sum_by_brand(adjusted_influence**2)
        - 2
        * brand_masses
        * rows.sum_by_brand(adjusted_influence * respondent_influence[rows.respondent_index])
        + brand_masses**2 * (respondent_influence**2).sum(axis=0)
    )
    # A sample proportion near 0 or 1 underestimates its variance, so the null variance is the floor.
    effective_counts = totals**2 / rows.sum_by_brand(w**2)
    binomial_deficit = (expected * (1 - expected) - proportions * (1 - proportions)).clip(0)
    variance_deficit = binomial_deficit / effective_counts
    variances += variance_deficit * ((1 - brand_masses) * (1 - item_masses)) ** 2
    bessel_correction = divide_safely(effective_counts, effective_counts - 1)
    standard_errors = np.sqrt(abs(variances) * bessel_correction).clip(1e-12)
    return compute_two_sided_p(proportions - expected, standard_errors, effective_counts.round() - 1)


def fit_correspondence_analysis(proportions: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the brands' and the attributes' principal coordinates, and each dimension's inertia.

    For (brands, attributes) `proportions`, the results are (brands, d), (attributes, d) and (d,), where d
    counts the non-zero singular values. See Greenacre (1984).
    """
    table = proportions / proportions.sum()
    expected = compute_expected_proportions(table)
    left, singular_values, right = np.linalg.svd((table - expected) / np.sqrt(expected), full_matrices=False)
    dimension_count = int((singular_values > 1e-10).sum())
    brand_coordinates = (
        left[:, :dimension_count] * singular_values[:dimension_count] / np.sqrt(table.sum(axis=1))[:, None]
    )
    item_coordinates = (
        right[:dimension_count].T * singular_values[:dimension_count] / np.sqrt(table.sum(axis=0))[:, None]
    )
    signs = compute_column_signs(item_coordinates)
    return brand_coordinates * signs, item_coordinates * signs, singular_values[:dimension_count] ** 2
