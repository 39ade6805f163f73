"""Spearman's correlations. As in R and SPSS, each pair is re-ranked among the rows that answer both."""

import numpy as np

from surveyfa.numerics.arrays import Floats, Ints, divide_safely, get_diagonal
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.threads import map_parallel


def compute_spearman_from_tables(tables: Floats) -> Floats:
    """Return the (B, p, p) Spearman correlations of (B, p, p, c, c) tables; fast for small c.

    They are Pearson correlations of the categories' mid-ranks (Spearman, 1904).
    """
    margins = tables.sum(axis=-1)
    ranks = _rank_categories(margins)
    norms = np.sqrt((margins * ranks**2).sum(axis=-1))
    cross = np.einsum("bijxy,bijx,bjiy->bij", tables, ranks, ranks)
    correlations = divide_safely(cross, norms * norms.mT)
    get_diagonal(correlations)[:] = 1
    return correlations


def compute_spearman(values: Floats, weights: Floats) -> Floats:
    """Return the (p, p) weighted Spearman correlations of (n, p) `values`, by pairwise deletion.

    `weights` is (n,). Ties take mid-ranks. See Spearman (1904).
    """
    is_answered = ~np.isnan(values.T) & (weights > 0)
    codes = list(map_parallel(lambda column: np.unique(column, return_inverse=True)[1], values.T))
    ranks = np.array(
        [
            _rank_rows(item_codes, weights * row_mask)
            for item_codes, row_mask in zip(codes, is_answered, strict=True)
        ]
    )
    correlations: Floats = compute_pairwise_moments(
        np.where(is_answered, ranks, np.nan).T, weights
    ).correlations[0]

    def update_incomplete_pairs(i: int) -> None:
        """Recompute item `i`'s correlations with the earlier items that have other missing rows."""
        for j in np.flatnonzero((is_answered[:i] != is_answered[i]).any(axis=1)):
            pair_weights = weights * (is_answered[i] & is_answered[j])
            x, y = _rank_rows(codes[i], pair_weights), _rank_rows(codes[j], pair_weights)
            norm_product = np.sqrt((pair_weights @ x**2) * (pair_weights @ y**2))
            correlations[i, j] = correlations[j, i] = divide_safely(pair_weights @ (x * y), norm_product)

    list(map_parallel(update_incomplete_pairs, range(len(codes)), "Spearman correlations"))
    return correlations


def _rank_rows(codes: Ints, weights: Floats) -> Floats:
    """Return each row's weighted mid-rank minus the mean rank."""
    return _rank_categories(np.bincount(codes, weights))[codes]


def _rank_categories(totals: Floats | Ints) -> Floats:
    """Return each category's mid-rank minus the mean rank, from the (..., c) frequencies."""
    cumulative = totals.cumsum(axis=-1)
    return cumulative - (totals + cumulative[..., -1:]) / 2
