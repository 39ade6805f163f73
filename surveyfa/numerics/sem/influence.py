"""Influence functions of thresholds and polychoric correlations (Muthén, 1984).

An estimate's sampling error is the sum of the rows' influences, so their cross-products give the sampling
covariance. A row's influence depends only on its one or two response categories, and is looked up in a small
table. As in `polychoric`, pairs run along the last axis. Category 0 of a table is a missing value.
"""

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.correlation.categories import compute_normal_density
from surveyfa.numerics.correlation.polychoric import UNDERFLOW_PROBABILITY, compute_cell_probabilities


def compute_threshold_influences(margins: Floats, thresholds: Floats) -> Floats:
    """Return (items, thresholds, 1 + categories) influences, from weighted category totals.

    `margins` is (items, categories) and `thresholds` (items, categories - 1). See Muthén (1984).
    """
    category_count = margins.shape[1]
    is_below = np.arange(category_count) <= np.arange(category_count - 1)[:, None]
    derivatives = compute_normal_density(thresholds) * margins.sum(axis=1, keepdims=True)
    influences = (is_below - special.ndtr(thresholds)[..., None]) / derivatives[..., None]
    threshold_mask = margins[:, 1:, None] > 0
    return np.pad(influences * threshold_mask, ((0, 0), (0, 0), (1, 0)))


def compute_correlation_influences(
    counts: Floats, rho: Floats, pairs: tuple[Ints, Ints], thresholds: Floats, threshold_influences: Floats
) -> Floats:
    """Return (pairs, 1 + categories, 1 + categories) influences on the polychoric correlations.

    `counts` is (categories, categories, pairs). The influences include those through the thresholds. `rho` is
    (pairs,). See Muthén (1984).
    """
    h, k = (np.ascontiguousarray(thresholds[items].T) for items in pairs)
    inverse_probabilities = (counts > 0) / np.maximum(
        compute_cell_probabilities(counts > 0, h, k, rho), np.sqrt(UNDERFLOW_PROBABILITY)
    )
    scores = _differentiate_in_rho(h, k, rho) * inverse_probabilities
    cell_weights = counts * scores * inverse_probabilities
    first_correction = np.einsum(
        "tn,nta->an", _sum_threshold_derivatives(cell_weights, h, k, rho), threshold_influences[pairs[0]]
    )
    second_correction = np.einsum(
        "tn,ntb->bn",
        _sum_threshold_derivatives(cell_weights.swapaxes(0, 1), k, h, rho),
        threshold_influences[pairs[1]],
    )
    influences = (
        np.pad(scores, ((1, 0), (1, 0), (0, 0))) - first_correction[:, None] - second_correction[None]
    )
    information = np.maximum((counts * scores**2).sum(axis=(0, 1)), 1e-100)
    return np.ascontiguousarray((influences / information).transpose(2, 0, 1))


def _differentiate_in_rho(h: Floats, k: Floats, rho: Floats) -> Floats:
    """Return each cell probability's derivative in `rho`, from its corner densities (Olsson, 1979)."""
    conditional_sd = np.sqrt(1 - rho**2)
    corner_densities = (
        compute_normal_density(h)[:, None]
        * compute_normal_density((k[None] - rho * h[:, None]) / conditional_sd)
        / conditional_sd
    )
    return np.diff(np.diff(corner_densities, axis=0, prepend=0, append=0), axis=1, prepend=0, append=0)


def _sum_threshold_derivatives(cell_weights: Floats, h: Floats, k: Floats, rho: Floats) -> Floats:
    """Return the sum of `cell_weights` times the cell probabilities' derivatives in each of `h`."""
    conditional_cdf = special.ndtr((k[None] - rho * h[:, None]) / np.sqrt(1 - rho**2))
    edge_derivatives = (
        np.diff(conditional_cdf, axis=1, prepend=0, append=1) * compute_normal_density(h)[:, None]
    )
    total: Floats = (edge_derivatives * (cell_weights[:-1] - cell_weights[1:])).sum(axis=1)
    return total
