"""The effective sample size of each correlation, and the skewness of the null eigenvalue distribution."""

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints, compute_outer, divide_safely
from surveyfa.numerics.correlation.moments import compute_weighted_products, sum_by_group, sum_over_row_blocks


def compute_effective_counts(values: Floats, weights: Floats, totals: Floats) -> Floats:
    """Return Kish's (p, p) effective sample sizes, (Σw)² / Σw², over the rows that answer each pair.

    `values` is (n, p) with NaN for missing values, and `totals` is the (p, p) Σw. `weights` is (n,). See Kish
    (1965).
    """
    if ((weights == 0) | (weights == 1)).all():
        return totals

    def sum_block(rows: slice, w: Floats) -> Floats:
        is_answered = 1.0 - np.isnan(values[rows].T)
        return compute_weighted_products(w, is_answered, is_answered)

    return np.nan_to_num(
        divide_safely(totals**2, sum_over_row_blocks(sum_block, weights**2, None, values.shape[1])[0])
    )


def compute_centred_counts(
    centred: Floats, weights: Floats, respondent_index: Ints, totals: Floats
) -> Floats:
    """Return the (p, p) effective sample sizes of (n, p) ratings centred within respondent.

    Respondents with a large variance dominate the sums, so the result is below the number of rows minus the
    number of respondents. `totals` is the (p, p) weight of the rows that answer each pair.
    """
    squares = sum_by_group(respondent_index, np.nan_to_num(centred) ** 2 * weights[:, None])
    row_counts = np.bincount(respondent_index, weights > 0)
    df = divide_safely(
        compute_outer(squares.sum(axis=0)), (squares.T / np.maximum(row_counts - 1, 1)) @ squares
    )
    # A pair that varies within no respondent falls back to the unweighted degrees of freedom.
    df = np.nan_to_num(df, nan=np.maximum(row_counts - 1, 0).sum())
    return 1 + df * totals / weights.sum()


def compute_design_effects(standardised: Floats, weights: Floats, respondent_index: Ints) -> Floats:
    """Return the (p, p) factors by which clustered rows inflate each correlation's null variance.

    This is Kish's 1 + (m - 1) rho, with m rows per respondent and rho the product of the two items'
    intraclass correlations. `standardised` is (n, p), and the other arguments are (n,). See Kish (1965).
    """
    weighted, squared_weight_sum = np.nan_to_num(standardised) * weights[:, None], weights @ weights
    paired_weight_sum = (np.bincount(respondent_index, weights) ** 2).sum() - squared_weight_sum
    intraclass = (
        (sum_by_group(respondent_index, weighted) ** 2).sum(axis=0) - (weighted**2).sum(axis=0)
    ) / paired_weight_sum
    return 1 + paired_weight_sum / squared_weight_sum * compute_outer(intraclass.clip(0, 1))


def compute_noise_skew(is_answered: Bools, weights: Floats) -> float:
    """Return the skewness of the null eigenvalues, relative to that of complete, unweighted data.

    The reference data have the same effective N. Missing values lower the result, by the share of a pair's
    rows that answer a third item. Unequal weights raise it; their fourth moment is matched, as in Liu, Tang
    and Zhang (2009), since a few heavily weighted rows determine the largest eigenvalue. `is_answered` is
    (n, p) and `weights` (n,).
    """
    response_counts, squared_weights = is_answered.sum(axis=1), weights**2
    pair_weights = squared_weights * response_counts * (response_counts - 1)
    third_item_share = (
        pair_weights @ (response_counts - 2) / (pair_weights.sum() * max(is_answered.shape[1] - 2, 1))
    )
    weight_dispersion = np.sqrt((squared_weights @ squared_weights) / squared_weights.sum() ** 3)
    return max(float(third_item_share * weights.sum() * weight_dispersion), 0.05)


def compute_respondent_variances(centred: Floats, respondent_index: Ints) -> Floats:
    """Return for each row the relative variance of its respondent's centred ratings, (n,).

    It affects the correlations as a sampling weight does. `centred` is (n, p).
    """
    squares = np.nan_to_num(centred) ** 2
    row_squares = squares @ (1 / squares.sum(axis=0))
    respondent_df = np.maximum(np.bincount(respondent_index) - 1, 1)
    return (np.bincount(respondent_index, row_squares) / respondent_df)[respondent_index]
