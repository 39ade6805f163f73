"""Brand positions on the factors, the factors that separate brands, and distances from the focus brand."""

from collections.abc import Mapping
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.exploration.scores.compute import BrandPositions
from surveyfa.analyses.market.brands.result import Positioning
from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.analyses.market.grid.result import BrandGrid
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.inference.wald import compute_margin, compute_wald_test
from surveyfa.numerics.positioning.effects import BrandMeans
from surveyfa.sample.benchmark import Benchmark, adjust_brand_p_values
from surveyfa.sample.panel import BrandPanel

MIN_BENCHMARK_DEPARTURE = 0.2
"""The smallest difference from the benchmark, in SD, that `Positioning.standing` reports."""


def compute_positioning(
    brand_positions: BrandPositions,
    model: FactorModel,
    solution: FactorSolution,
    preferences: Mapping[str, Preference],
    grid: BrandGrid,
    benchmark: Benchmark,
) -> Positioning:
    """Return the brands' positions with 95% intervals, benchmark comparisons and rival distances."""
    panel, score_means, position_table = brand_positions
    cases, is_sampled = panel.cases, not panel.cases.is_brand_means
    margins = compute_margin(score_means.compute_standard_errors(), score_means.compute_df()[:, None])
    attributes, level_share, brand_share = panel.ratings
    focus = rivals = benchmark_weights = None
    if (focus_index := panel.focus_index) is not None:
        focus = panel.brands[focus_index]
        rivals = _compare_rivals(panel, focus_index, score_means, model.phi, benchmark)
        benchmark_weights = pd.Series(benchmark.weights[focus_index], panel.brands, name="weight").drop(focus)
    separating_indices = _find_separating_factors(score_means, is_sampled, benchmark.has_adequate_base)
    departures = _compute_significant_departures(score_means, is_sampled, benchmark)
    return Positioning(
        brands=position_table,
        adjusted=cases.is_centred and not score_means.is_complete,
        lower=position_table - margins if is_sampled else None,
        upper=position_table + margins if is_sampled else None,
        raters=pd.Series(score_means.rater_counts, panel.brands, name="raters") if is_sampled else None,
        attributes=attributes,
        means=grid.means,
        bases=grid.bases,
        correspondence=grid.correspondence,
        ideals=panel.ideals,
        separating=tuple(model.factors[separating_indices]),
        standing=pd.DataFrame(departures, panel.brands, model.factors),
        planes=_rank_factor_pairs(position_table, next(iter(preferences.values()), None)),
        focus=focus,
        rivals=rivals,
        benchmark=benchmark_weights,
        low_base=tuple(panel.brands[~benchmark.has_adequate_base]),
        comparable=tuple(panel.brands[benchmark.is_comparable]),
        level_share=level_share if len(cases.respondents) < cases.row_count else None,
        brand_share=brand_share if is_sampled else None,
        _covariances=score_means.compute_covariances() if is_sampled else None,
        _effective_rater_counts=score_means.compute_df() + 1,
        _solution=solution,
        _are_attributes_private=panel.has_rare_single_raters,
        _item_signs=cases.keying_signs,
        _preferences=preferences,
    )


def _find_separating_factors(score_means: BrandMeans, is_sampled: bool, has_adequate_base: Bools) -> Ints:
    """Return the indices of the factors whose highest and lowest brands differ significantly.

    The widest range comes first. Only brands in `has_adequate_base` count, and the Bonferroni correction
    covers every pair of brands on every factor. Unless `is_sampled`, there is no test and all factors are
    returned.
    """
    brand_indices, means = np.flatnonzero(has_adequate_base), score_means.means[has_adequate_base]
    brand_count, factor_count = means.shape
    factor_order = np.argsort(-np.ptp(means, axis=0), kind="stable")
    if not is_sampled:
        return factor_order
    highest, lowest = brand_indices[means.argmax(axis=0)], brand_indices[means.argmin(axis=0)]
    p_values_by_brand = {brand: score_means.compare_with_brands(brand)[1] for brand in set(highest)}
    p_values = np.array([p_values_by_brand[highest[f]][lowest[f], f] for f in factor_order])
    return factor_order[p_values * comb(brand_count, 2) * factor_count < SIGNIFICANCE_LEVEL]


def _compute_significant_departures(
    score_means: BrandMeans, is_sampled: bool, benchmark: Benchmark
) -> Floats:
    """Return the (brands, factors) departures from each brand's benchmark.

    A departure is set to 0 if it is under `MIN_BENCHMARK_DEPARTURE`, or not significant after Bonferroni
    correction over the factors.
    """
    departures, p_values = score_means.compare_with_benchmarks(benchmark.weights)
    is_significant = p_values * departures.shape[1] < SIGNIFICANCE_LEVEL if is_sampled else True
    return np.where(is_significant & (abs(departures) >= MIN_BENCHMARK_DEPARTURE), departures, 0)


def _rank_factor_pairs(
    position_table: pd.DataFrame, preference: Preference | None
) -> tuple[tuple[str, str], ...]:
    """Return all factor pairs by descending importance for `preference`, or else by brand variance."""
    relevance = position_table.var() if preference is None else preference.importance
    return tuple(
        sorted(
            combinations(position_table.columns, 2),
            key=lambda pair: -round(relevance[pair[0]] + relevance[pair[1]], 12),
        )
    )


def _compare_rivals(
    panel: BrandPanel, focus_index: int, score_means: BrandMeans, phi: Floats, benchmark: Benchmark
) -> pd.DataFrame:
    """Return each rival's Mahalanobis distance from the focus brand and Hotelling test, nearest first."""
    differences = score_means.means - score_means.means[focus_index]
    p_values = [
        compute_wald_test(difference, covariance, int(df))[-1]
        if df >= len(phi) and not np.isnan(covariance).any()
        else np.nan
        for difference, covariance, df in zip(
            differences,
            score_means.compute_covariances(reference_brand=focus_index),
            score_means.compute_df(reference_brand=focus_index),
            strict=True,
        )
    ]
    distances = np.sqrt((differences @ np.linalg.inv(phi) * differences).sum(axis=1).clip(0))
    table = pd.DataFrame({"distance": distances, "p_value": p_values}, panel.brands)
    table = table.drop(panel.brands[focus_index]).sort_values("distance", kind="stable")
    has_adequate_base = table.index.isin(panel.brands[benchmark.has_adequate_base])
    return table.assign(
        distinct=adjust_brand_p_values(table["p_value"].to_numpy(), has_adequate_base) < SIGNIFICANCE_LEVEL
    )
