"""External preference mapping (Carroll, 1972): the brands' mean preference regressed on their positions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.scores.compute import BrandPositions
from surveyfa.analyses.market.drivers.market import find_significant_gaps, tabulate_means
from surveyfa.analyses.market.drivers.outcome import tabulate_coefficients
from surveyfa.analyses.market.drivers.result import FTest
from surveyfa.analyses.market.external.result import ExternalPreference
from surveyfa.core.cutoffs import MIN_CELL_SIZE, SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.inference.wald import adjust_holm
from surveyfa.numerics.positioning import geometry
from surveyfa.numerics.positioning.effects import BrandMeans, RatingIndex
from surveyfa.numerics.positioning.means_regression import fit_means_regression
from surveyfa.sample.panel import BrandPanel

MIN_BRANDS_PER_SLOPE = 3
MIN_BRAND_COUNT = 4


def map_external_preferences(
    panel: BrandPanel,
    brand_positions: BrandPositions | None,
    model: FactorModel | None,
    findings: list[Finding],
) -> dict[str, ExternalPreference]:
    """Return each external preference's brand means and, with a map, their regression on the positions."""
    responses, preferences = panel.cases.responses, {}
    for preference_name in () if responses.external is None else responses.external.columns:
        best = responses.best_ends.get(preference_name, "high")
        sign = -1 if best == "low" else 1
        unadjusted, adjusted = _compute_preference_means(panel, preference_name, sign, findings)
        is_rated = unadjusted.rater_counts > 0
        leader_index = int(np.nanargmax(unadjusted.means[:, 0]))
        differs_from_leader = find_significant_gaps(unadjusted, adjusted, leader_index, is_rated)
        result = ExternalPreference(
            best=best,
            respondents=len(np.unique(unadjusted.rows.respondent_index)),
            scorecard=tabulate_means(unadjusted, panel, sign),
            leader_is_clear=bool(differs_from_leader.sum() == is_rated.sum() - 1),
        )
        if brand_positions and model:
            result = _add_slopes(result, brand_positions.table[is_rated], adjusted.means[is_rated, 0], model)
        preferences[preference_name] = result
    return preferences


def _compute_preference_means(
    panel: BrandPanel, preference_name: str, sign: int, findings: list[Finding]
) -> tuple[BrandMeans, BrandMeans]:
    """Return the brands' unadjusted mean preferences, and the means adjusted for who rated which brand."""
    responses = panel.cases.responses
    assert responses.external is not None
    assert responses.brand is not None
    preference_values = sign * responses.external[preference_name].to_numpy()
    weights = responses.row_weights
    brand_codes = panel.brands.get_indexer(pd.Index(responses.brand, dtype=object))
    is_usable = ~np.isnan(preference_values) & (weights > 0)
    rows = panel.rows._replace(brand_index=brand_codes)
    if unmapped_brands := sorted(responses.brand[is_usable & (brand_codes < 0)].dropna().unique()):
        message = make_message(
            "These have a preference but no place on the map, and are left out: {brands}. If one is another "
            "spelling of a brand, join them in `brand_names`.",
            brands=unmapped_brands,
        )
        findings.append(Finding("brands-left-out", message, tuple(unmapped_brands)))
    is_usable &= brand_codes >= 0
    is_aggregated = responses.respondent is None and pd.Index(brand_codes[is_usable]).is_unique
    is_usable &= is_aggregated | (rows.select_rows(is_usable).count_raters()[brand_codes] >= MIN_CELL_SIZE)
    if len(np.unique(brand_codes[is_usable])) < 2:
        raise SurveyError(
            f"Fewer than two of the rated brands have the preference '{preference_name}' from at least "
            f"{MIN_CELL_SIZE} respondents. Check `preference`, and that the brand names are spelled "
            "identically in both samples."
        )
    unadjusted = BrandMeans(
        preference_values[is_usable, None], weights[is_usable], rows.select_rows(is_usable), is_adjusted=False
    )
    return unadjusted, _adjust_for_respondents(unadjusted, unadjusted.rows)


def _adjust_for_respondents(unadjusted: BrandMeans, rows: RatingIndex) -> BrandMeans:
    """Return within-respondent means if the design allows, and otherwise `unadjusted`.

    At least half of the respondents must have rated several brands, and the design must connect all brands.
    """
    row_counts = np.bincount(rows.occasion_index)
    if (
        2 * (row_counts > 1).sum() < (row_counts > 0).sum()
        or not rows.find_connected_brands()[unadjusted.rater_counts > 0].all()
    ):
        return unadjusted
    weights = np.bincount(rows.occasion_index, unadjusted.weights) / row_counts.clip(1)
    return replace(unadjusted, weights=weights[rows.occasion_index], is_adjusted=True)


def _add_slopes(
    result: ExternalPreference, positions: pd.DataFrame, mean_preferences: np.ndarray, model: FactorModel
) -> ExternalPreference:
    """Return `result` with the regression of `mean_preferences` on `positions`, if there are enough brands.

    The predictors are the factors with the most variance between brands, selected without using the
    preference.
    """
    selected_factors = positions.var().nlargest(len(positions) // MIN_BRANDS_PER_SLOPE).index
    positions = positions.loc[:, positions.columns.isin(selected_factors)]
    if (
        len(positions) < MIN_BRAND_COUNT
        or (fit := fit_means_regression(positions.to_numpy(), mean_preferences)) is None
    ):
        return result
    table, test = tabulate_coefficients(fit.slopes, positions.columns), FTest(*fit.test)
    is_driver = np.maximum(adjust_holm(table["p_value"].to_numpy()), test.p_value) < SIGNIFICANCE_LEVEL
    result = replace(
        result,
        coefficients=table,
        test=test,
        r_squared=fit.slopes.r_squared,
        held_out_r_squared=fit.held_out_r_squared,
        linked=test.p_value < SIGNIFICANCE_LEVEL,
        drivers=tuple(table["estimate"][is_driver].abs().sort_values(ascending=False).index),
    )
    if len(table) < 2:
        return result
    pair_indices = np.sort(np.argsort(-(table["estimate"] * positions.std()).abs().to_numpy())[:2])
    x, y = positions.columns[pair_indices]
    axes = geometry.compute_oblique_axes(model.make_factor_frame(model.phi)[x][y])
    vector = fit.slopes.estimates[pair_indices] @ axes
    covariance = axes.T @ fit.slopes.covariance[pair_indices][:, pair_indices] @ axes
    wedge = (
        geometry.compute_direction_interval(vector, covariance, test.residual_df) if result.linked else None
    )
    return replace(result, plane=(x, y), vector=(float(vector[0]), float(vector[1])), wedge=wedge)
