"""A test of a covariance structure with nominal size in small, non-normal, incomplete, weighted samples.

The statistic is the squared norm of the whitened residual covariances, projected off the model's tangent
space: Browne's (1974) reweighted least-squares statistic. Its mean and variance under the null hypothesis
are estimated from each respondent's contribution, omitting the products within a respondent (Chen and Qin,
2010). Missing values enter through the E-step of the EM algorithm.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, compute_descending_eigen, compute_outer, get_diagonal
from surveyfa.numerics.correlation.missing_data import fill_missing_values
from surveyfa.numerics.correlation.moments import BLOCK_CELLS, sum_by_group
from surveyfa.numerics.threads import make_slices

MIN_WHITENING_UNIQUENESS = 0.05
"""A floor for the weights of a factor model's residuals, so that a Heywood case does not dominate."""
VARIANCE_SAMPLE_ROWS, MIN_VARIANCE_SAMPLE_CLUSTERS = 200, 20
"""The subsample whose pairs give the effective degrees of freedom."""
SCREENING_CLUSTERS, DECISIVE_P_VALUE = 2000, 1e-12
"""A larger sample is first tested on this many respondents. If that p-value is decisive, it is returned."""


class CovarianceStructure(NamedTuple):
    """A fitted model, in the coordinates in which it is tested."""

    covariances: Floats
    """(p, p), model-implied."""
    whitening: Floats
    """(p, d). Rows times this have the identity as their model-implied covariance matrix."""
    left: Floats
    right: Floats
    """(d, q). Parameter j changes the whitened covariances by left_j right_j' + right_j left_j'."""
    parameter_count: int


def make_factor_structure(loadings: Floats) -> CovarianceStructure:
    """Return the structure of an exploratory model with (p, k) `loadings`. With k = 0 it is sphericity.

    The whitening removes the common-factor space, which leaves only the uniquenesses as parameters.
    """
    uniquenesses = np.maximum(1 - (loadings**2).sum(axis=1), MIN_WHITENING_UNIQUENESS)
    scaled = loadings / np.sqrt(uniquenesses)[:, None]
    complement = np.linalg.qr(scaled, mode="complete")[0][:, loadings.shape[1] :]
    whitening = complement / np.sqrt(uniquenesses)[:, None]
    covariances = loadings @ loadings.T + np.diag(uniquenesses)
    parameter_count = loadings.size + len(loadings)
    return CovarianceStructure(covariances, whitening, whitening.T, whitening.T, parameter_count)


def make_parametric_structure(covariances: Floats, left: Floats, right: Floats) -> CovarianceStructure:
    """Return the structure whose parameter j changes `covariances` by left_j right_j' + right_j left_j'.

    `covariances` is (p, p). `left` and `right` are (p, parameters).
    """
    whitening = np.linalg.inv(np.linalg.cholesky(covariances)).T
    return CovarianceStructure(covariances, whitening, whitening.T @ left, whitening.T @ right, left.shape[1])


def compute_calibrated_p_value(
    structure: CovarianceStructure, deviations: Floats, weights: Floats, cluster_index: Ints | None = None
) -> float:
    """Return the p-value of the hypothesis that `structure` holds.

    `deviations` (n, p) are the responses minus their means, in the model's units, with NaN for missing
    values. `weights` (n,) are positive. `cluster_index` (n,) numbers the rows' respondents consecutively from
    0. See Browne (1974), and Chen and Qin (2010).
    """
    cluster_index = np.arange(len(weights)) if cluster_index is None else cluster_index
    if (stride := (int(cluster_index.max()) + 1) // SCREENING_CLUSTERS) > 3:
        rows = np.flatnonzero(cluster_index % stride == 0)
        p_value = _test_residuals(structure, deviations[rows], weights[rows], cluster_index[rows] // stride)
        if p_value < DECISIVE_P_VALUE:
            return p_value
    return _test_residuals(structure, deviations, weights, cluster_index)


@dataclass(frozen=True, eq=False)
class _Contributions:
    """Row r contributes w_r (u_r u_r' - V) to the residual, less its projection on the tangent space."""

    whitened: Floats
    """(n, d): u."""
    weights: Floats
    expected: Floats
    """(d, d): V, the mean of u u' under the model."""
    left: Floats
    right: Floats
    orthonormaliser: Floats
    """(q, rank): turns the parameters' scores into coordinates of an orthonormal basis."""

    def compute_coordinates(self, moments: Floats) -> Floats:
        """Return the tangent-space coordinates of a (d, d) matrix."""
        return np.vecdot(self.left, moments @ self.right, axis=0) @ self.orthonormaliser

    def compute_inner_products(self, rows: Ints) -> Floats:
        """Return the (b, m, m) inner products of the contributions within each of (b, m) sets of `rows`."""
        flat, weights = self.whitened[rows.ravel()], self.weights[rows]
        coordinates = ((flat @ self.left) * (flat @ self.right)) @ self.orthonormaliser
        coordinates -= self.compute_coordinates(self.expected)
        offsets = np.vecdot(flat @ self.expected, flat) - np.vdot(self.expected, self.expected) / 2
        whitened, coordinates = flat.reshape(*rows.shape, -1), coordinates.reshape(*rows.shape, -1)
        offsets = offsets.reshape(*rows.shape, 1)
        products = (whitened @ whitened.mT) ** 2 - offsets - offsets.mT - coordinates @ coordinates.mT
        return products * compute_outer(weights)


def _test_residuals(
    structure: CovarianceStructure, deviations: Floats, weights: Floats, cluster_index: Ints
) -> float:
    """Return the p-value of `compute_calibrated_p_value` on all the given rows, without screening."""
    weights = weights / weights.sum()
    filled, conditional = fill_missing_values(deviations, weights, structure.covariances)
    whitened = filled @ structure.whitening
    expected = structure.whitening.T @ (structure.covariances - conditional) @ structure.whitening
    left, right = structure.left, structure.right
    cross = left.T @ right
    eigenvalues, eigenvectors = compute_descending_eigen(
        ((left.T @ left) * (right.T @ right) + cross * cross.T) / 2
    )
    is_independent = eigenvalues > 1e-10 * eigenvalues[0]
    orthonormaliser = eigenvectors[:, is_independent] / np.sqrt(eigenvalues[is_independent])
    contributions = _Contributions(whitened, weights, expected, left, right, orthonormaliser)

    residual = (whitened.T * weights) @ whitened - expected
    statistic = np.vdot(residual, residual) - (contributions.compute_coordinates(residual) ** 2).sum()
    norms = _compute_cluster_norms(contributions, cluster_index)
    df = _estimate_effective_df(contributions, cluster_index, norms)
    # Leverage correction: the fit depends on each respondent, which biases their contribution downwards.
    leverage = structure.parameter_count / len(structure.covariances) * np.sqrt(norms) / np.sqrt(norms).sum()
    norms *= 1 + leverage
    standardised = (statistic - norms.sum()) / np.sqrt(norms.sum() ** 2 - norms @ norms)
    return float(special.chdtrc(df, max(df * (1 + standardised), 0)))


def _compute_cluster_norms(contributions: _Contributions, cluster_index: Ints) -> Floats:
    """Return the squared norm of each cluster's summed contribution. Clusters of one size are stacked."""
    sizes, order = np.bincount(cluster_index), np.argsort(cluster_index, kind="stable")
    starts, norms = sizes.cumsum() - sizes, np.empty(len(sizes))
    for size in np.unique(sizes).tolist():
        members = np.flatnonzero(sizes == size)
        for block in make_slices(
            len(members), BLOCK_CELLS // (size * max(size, contributions.left.shape[1]))
        ):
            rows = order[starts[members[block], None] + np.arange(size)]
            norms[members[block]] = contributions.compute_inner_products(rows).sum(axis=(1, 2))
    return norms.clip(0)


def _estimate_effective_df(contributions: _Contributions, cluster_index: Ints, norms: Floats) -> float:
    """Return tr(G)² / tr(G²) for the contributions' covariance G, from pairs of different clusters.

    The subsample is spread evenly over the clusters' `norms`, so it does not depend on the row order.
    """
    cluster_count = max(VARIANCE_SAMPLE_ROWS * len(norms) // len(cluster_index), MIN_VARIANCE_SAMPLE_CLUSTERS)
    ranks = np.unique(((np.arange(cluster_count) + 0.5) * len(norms) / cluster_count).astype(int))
    rows = np.flatnonzero(np.isin(cluster_index, np.argsort(norms)[ranks]))
    products = contributions.compute_inner_products(rows[None])[0]
    if len(rows) > len(ranks):
        codes = np.unique(cluster_index[rows], return_inverse=True)[1]
        products = sum_by_group(codes, sum_by_group(codes, products).T)
    squares = get_diagonal(products)
    return float((squares.sum() ** 2 - squares @ squares) / (np.vdot(products, products) - squares @ squares))
