"""Multivariate outliers by Mahalanobis distance."""

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, get_diagonal
from surveyfa.numerics.correlation.effective_counts import compute_effective_counts
from surveyfa.numerics.correlation.missing_data import compute_precision_matrix, iter_missing_patterns
from surveyfa.numerics.correlation.moments import BLOCK_CELLS, compute_pairwise_moments
from surveyfa.numerics.correlation.smoothing import ensure_well_conditioned
from surveyfa.numerics.threads import make_slices, map_parallel


def compute_mahalanobis_p_values(values: Floats, weights: Floats) -> Floats:
    """Return each row's χ² p-value of its squared Mahalanobis distance over the items it answers.

    `values` is (n, p) with NaN for missing values. `weights` and the result are (n,). See Mahalanobis (1936).
    """
    moments = compute_pairwise_moments(values, weights)
    counts = get_diagonal(compute_effective_counts(values, weights, moments.totals[0]))
    has_variance = ~np.isnan(get_diagonal(moments.correlations[0])) & (counts > 1)
    if not has_variance.any():
        return np.ones(len(values))
    sds = np.sqrt(get_diagonal(moments.covariances[0])[has_variance] / (1 - 1 / counts[has_variance]))
    correlations = np.nan_to_num(moments.correlations[0][np.ix_(has_variance, has_variance)])
    has_missing = (np.isnan(values).any(axis=1) & (weights > 0)).any()
    precision = compute_precision_matrix(
        ensure_well_conditioned(correlations) if has_missing else correlations
    )

    def compute_block(rows: slice) -> Floats:
        z = (values[rows][:, has_variance] - moments.means[0][has_variance]) / sds
        is_missing = np.isnan(z)
        z[is_missing] = 0
        # A missing value at its conditional expectation adds nothing to the distance.
        projected = z @ precision
        for patterns in iter_missing_patterns(is_missing):
            patterns.fill_expectations(z, projected, patterns.compute_conditional_covariances(precision))
        distances = ((z @ precision) * z).sum(axis=1)
        return special.chdtrc((~is_missing).sum(axis=1).clip(1), distances.clip(0))

    return np.concatenate(
        list(map_parallel(compute_block, make_slices(len(values), 4 * BLOCK_CELLS // values.shape[1])))
    )
