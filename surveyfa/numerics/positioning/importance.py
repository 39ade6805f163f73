"""Relative importance of predictors: the decomposition of R² by Shapley values or relative weights.

The kernels take a (B, p + 1, p + 1) stack of covariance or correlation matrices with the outcome last.
"""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import (
    Floats,
    Ints,
    divide_safely,
    get_diagonal,
    group_rows_by_code,
    to_correlations,
)
from surveyfa.numerics.correlation.moments import Moments, compute_moments_from_sums
from surveyfa.numerics.efa.resampling import draw_resamples
from surveyfa.numerics.threads import make_slices, map_parallel

MAX_SHAPLEY_PREDICTORS = 14
"""Each further predictor doubles the cost of exact Shapley values."""
RESAMPLE_COUNT = 500
MAX_CLUSTER_COUNT, MIN_CLUSTER_COUNT, CLUSTER_SUM_CELLS = 1000, 200, 2**23
SINGULARITY_TOLERANCE = 1e-10
SMOOTHED_MIN_EIGENVALUE = 0.01
"""The floor on the eigenvalues of an indefinite matrix when it is smoothed."""


class ImportanceEstimates(NamedTuple):
    """Importance statistics. Along the first axis come the sample and then each resample."""

    shares: Floats
    """(B, p): each predictor's share of R²."""
    r_squared: Floats
    correlations: Floats
    """(B, p): each predictor's correlation with the outcome."""
    slopes: Floats
    """(B, p): unstandardised regression coefficients, NaN where the predictors are collinear."""


def compute_shapley_values(matrices: Floats) -> Floats:
    """Return each predictor's added explained variance, averaged over all orders of entry, (B, p).

    This is the LMG decomposition (Lindeman, Merenda and Gold, 1980). `matrices` is (B, p + 1, p + 1), with
    the outcome last.
    """
    residual_matrices = np.moveaxis(matrices, 0, -1)
    # Each step doubles the stack: the first predictor is omitted in one half, partialled out in the other.
    while len(residual_matrices) > 1:
        pivot = residual_matrices[0, 0]
        column = residual_matrices[1:, 0]
        submatrices = residual_matrices[1:, 1:]
        slopes = column / np.where(pivot > SINGULARITY_TOLERANCE, pivot, np.inf)
        residual_matrices = np.concatenate([submatrices, submatrices - slopes[:, None] * column], axis=-1)
    residual_variances = residual_matrices.reshape(-1, len(matrices))
    return (-residual_variances.T @ _compute_subset_weights(matrices.shape[-1] - 1)).clip(0)


@cache
def _compute_subset_weights(p: int) -> Floats:
    """Return the (2**p, p) coefficient of each subset's R² in each predictor's Shapley value."""
    is_member = np.arange(2**p)[:, None] >> np.arange(p) & 1
    probabilities = np.array([1 / (p * comb(p - 1, size)) for size in range(p)])
    return (2 * is_member - 1) * probabilities[is_member.sum(axis=1, keepdims=True) - is_member]


def compute_importance(moments: Moments) -> ImportanceEstimates:
    """Return the predictors' importance for the last variable of `moments`.

    It uses Shapley values, or beyond `MAX_SHAPLEY_PREDICTORS` Johnson's (2000) relative weights. The matrices
    in `moments` are (B, p + 1, p + 1).
    """
    matrices = _ensure_semidefinite(moments.correlations)
    eigenvalues, eigenvectors = np.linalg.eigh(matrices[:, :-1, :-1])
    outcome_coordinates = np.einsum("bij,bi->bj", eigenvectors, matrices[:, :-1, -1])
    roots = np.sqrt(eigenvalues.clip(0))
    inverse_roots = 1 / np.where(eigenvalues > SINGULARITY_TOLERANCE, roots, np.inf)
    if eigenvalues.shape[1] <= MAX_SHAPLEY_PREDICTORS:
        contributions = compute_shapley_values(matrices)
    else:
        orthogonal_betas = eigenvectors @ (outcome_coordinates * inverse_roots)[..., None]
        root_matrices = (eigenvectors * roots[:, None]) @ eigenvectors.mT
        contributions = (root_matrices**2 @ orthogonal_betas**2)[..., 0]
    sds = np.sqrt(get_diagonal(moments.covariances).clip(0))
    betas = np.einsum("bij,bj->bi", eigenvectors, outcome_coordinates * inverse_roots**2)
    slopes = np.where(eigenvalues[:, :1] > SINGULARITY_TOLERANCE, betas, np.nan)
    r_squared = contributions.sum(axis=1)
    shares = np.nan_to_num(divide_safely(contributions, r_squared[:, None]), nan=1 / contributions.shape[1])
    correlations = np.nan_to_num(moments.correlations[:, :-1, -1])
    return ImportanceEstimates(
        shares, r_squared, correlations, slopes * divide_safely(sds[:, -1:], sds[:, :-1])
    )


def _ensure_semidefinite(correlations: Floats) -> Floats:
    """Return `correlations` with 0 for NaN, and with any indefinite matrix smoothed.

    Pairwise correlations can be indefinite, and a resample can leave an item constant.
    """
    matrices = np.nan_to_num(correlations)
    get_diagonal(matrices)[:] = 1
    try:
        np.linalg.cholesky(matrices + SINGULARITY_TOLERANCE * np.eye(matrices.shape[-1]))
    except np.linalg.LinAlgError:
        eigenvalues, eigenvectors = np.linalg.eigh(matrices)
        eigenvalues = np.where(
            eigenvalues[:, :1] < -SINGULARITY_TOLERANCE,
            eigenvalues.clip(SMOOTHED_MIN_EIGENVALUE),
            eigenvalues,
        )
        return to_correlations((eigenvectors * eigenvalues[:, None]) @ eigenvectors.mT)
    return matrices


def bootstrap_importance(
    values: Floats, weights: Floats, respondent_index: Ints, seed: int
) -> ImportanceEstimates:
    """Return the predictors' importance in the sample and in `RESAMPLE_COUNT` bootstrap resamples.

    `values` is (n, p + 1), with the outcome last and NaN for missing values. `respondent_index` is
    consecutive from 0. In a large sample, respondents are assigned at random to clusters, which are resampled
    as units, so that the rows are read once. Clusters are independent as respondents are, and so give the
    same sampling variance. See Field and Welsh (2007) on the cluster bootstrap.
    """
    rng = np.random.default_rng([seed, 16])
    respondent_count = int(respondent_index.max()) + 1
    column_count = values.shape[1]
    cluster_count = min(
        respondent_count,
        MAX_CLUSTER_COUNT,
        max(CLUSTER_SUM_CELLS // (4 * column_count**2), MIN_CLUSTER_COUNT),
    )
    sums = _sum_powers_by_cluster(
        values, weights, (rng.permutation(respondent_count) % cluster_count)[respondent_index]
    )
    repeats = np.vstack(
        [
            np.ones(cluster_count),
            draw_resamples(rng, RESAMPLE_COUNT, np.arange(cluster_count), np.arange(cluster_count)),
        ]
    )

    def compute_batch(batch: slice) -> ImportanceEstimates:
        return compute_importance(compute_moments_from_sums(np.tensordot(repeats[batch], sums, 1)))

    batch_size = 64 if column_count > MAX_SHAPLEY_PREDICTORS + 1 else min(2**18 >> column_count, 128)
    batches = map_parallel(compute_batch, make_slices(len(repeats), batch_size), "Key drivers")
    return ImportanceEstimates(*map(np.concatenate, zip(*batches, strict=True)))


def _sum_powers_by_cluster(values: Floats, weights: Floats, cluster_index: Ints) -> Floats:
    """Return each cluster's (4, p + 1, p + 1) weighted sums, as `compute_moments_from_sums` takes."""
    origin = np.nan_to_num(np.fmax.reduce(values, axis=0))
    cluster_rows = group_rows_by_code(cluster_index, int(cluster_index.max()) + 1)
    sums = np.empty((len(cluster_rows), 4, values.shape[1], values.shape[1]))
    for cluster_sums, rows in zip(sums, cluster_rows, strict=True):
        x = values[rows] - origin
        is_missing = np.isnan(x)
        x[is_missing] = 0
        w = weights[rows, None]
        cluster_sums[:3] = np.stack([~is_missing, x, x * x]).mT @ (w * ~is_missing)
        cluster_sums[3] = x.T @ (w * x)
    return sums
