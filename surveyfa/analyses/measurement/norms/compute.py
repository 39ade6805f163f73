"""Each scale's sum scores, with their percentile ranks and T scores in this sample."""

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.scales.means import ScaleScores
from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.correlation.descriptives import compute_means_and_sds, compute_weighted_quantiles
from surveyfa.sample.cases import Cases

MAX_SUM_RANGE = 1000
QUANTILE_GRID = tuple(np.arange(5, 100, 5) / 100)
"""The quantiles that are tabulated when the possible sums cannot all be listed."""


def tabulate_norms(cases: Cases, scale_scores: ScaleScores, sample: SampleDescription) -> pd.DataFrame | None:
    """Return the percentile rank and T score of each sum score of each scale; None if none varies.

    A sum is the scale mean times the item count, which prorates it for missing values.
    """
    item_mask = scale_scores.key.weights.to_numpy() != 0
    sums = scale_scores.scores.to_numpy() * item_mask.sum(axis=0)
    means, deviations = compute_means_and_sds(sums, cases.weights, MIN_CELL_SIZE)
    is_integer_item = np.array([item is not None and item.has_integer_levels for item in cases.categories])
    min_sums, max_sums = (sample.items[endpoint].to_numpy() @ item_mask for endpoint in ("low", "high"))
    tables = []
    for j in np.flatnonzero(deviations > 0).tolist():
        row_mask = cases.is_analysed & ~np.isnan(sums[:, j])
        observed_sums, weights = sums[row_mask, j].round(9), cases.weights[row_mask]
        if (
            is_integer_item[item_mask[:, j]].all()
            and not scale_scores.key.is_rescaled[:, j].any()
            and max_sums[j] - min_sums[j] <= MAX_SUM_RANGE
        ):
            observed_sums = np.floor(observed_sums + 0.5)
            tabulated_sums = np.arange(min_sums[j], max_sums[j] + 1)
        else:
            tabulated_sums = np.unique(compute_weighted_quantiles(observed_sums, weights, QUANTILE_GRID))
        columns = {
            "scale": scale_scores.scores.columns[j],
            "sum": tabulated_sums,
            "percentile": _compute_percentile_ranks(tabulated_sums, observed_sums, weights),
            "t_score": 50 + 10 * (tabulated_sums - means[j]) / deviations[j],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True) if tables else None


def _compute_percentile_ranks(tabulated_sums: Floats, observed_sums: Floats, weights: Floats) -> Floats:
    """Return the weighted percentage of `observed_sums` below each sum, plus half of those equal."""
    levels, codes = np.unique(observed_sums, return_inverse=True)
    cumulative_shares = np.append(0, np.bincount(codes, weights).cumsum()) / weights.sum()
    return 50 * (
        cumulative_shares[levels.searchsorted(tabulated_sums)]
        + cumulative_shares[levels.searchsorted(tabulated_sums, "right")]
    )
