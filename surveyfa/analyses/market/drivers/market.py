"""A preference compared between brands: means, gaps, the ideal-point test and shares of preference."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.market.drivers.moves import MoveConstraints, add_moves
from surveyfa.analyses.market.drivers.outcome import PreferenceOutcome, tabulate_coefficients
from surveyfa.analyses.market.drivers.result import Curvature, Preference
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.inference.wald import adjust_holm, compute_margin
from surveyfa.numerics.positioning.effects import BrandMeans
from surveyfa.numerics.positioning.ideal_point import compare_preference_models
from surveyfa.numerics.positioning.shares import ChoiceSets, fit_choice_model
from surveyfa.sample.benchmark import adjust_brand_p_values, find_brands_with_base
from surveyfa.sample.panel import BrandPanel

MIN_IDEAL_POINT_BRANDS = 4


def add_brand_results(
    result: Preference,
    model: FactorModel,
    outcome: PreferenceOutcome,
    panel: BrandPanel,
    score_means: BrandMeans,
    raw_scores: Floats | None,
    constraints: MoveConstraints,
    findings: list[Finding],
) -> Preference:
    """Return `result` with the brands' scorecard and shares, and the focus brand's gaps and moves.

    `raw_scores` are the factor scores of the uncentred ratings, or None if the ratings were not centred.
    """
    slopes = result.coefficients["estimate"].to_numpy()
    preference_values = _select_preference_values(outcome, panel)
    unadjusted = panel.estimate_unadjusted_means(preference_values)
    adjusted = panel.estimate_adjusted_means(preference_values)
    uncentred = (
        None
        if raw_scores is None
        else replace(outcome, scores=raw_scores[outcome.row_indices], is_centred=False).fit_slopes()
    )
    result = replace(
        result,
        uncentred=tabulate_coefficients(uncentred, model.factors) if uncentred else None,
        curvature=_compare_ideal_point_model(model, outcome, panel, score_means),
    )
    if np.count_nonzero(unadjusted.rater_counts) < 2:
        return result
    is_focus = np.arange(len(panel.brands)) == panel.focus_index
    has_adequate_base = find_brands_with_base(unadjusted.rater_counts, is_focus) & (
        unadjusted.rater_counts > 0
    )
    leader_index = int(np.where(has_adequate_base, unadjusted.means[:, 0], -np.inf).argmax())
    differs_from_leader = find_significant_gaps(unadjusted, adjusted, leader_index, has_adequate_base)
    result = replace(
        result,
        scorecard=tabulate_means(unadjusted, panel, outcome.sign),
        leader_is_clear=bool(differs_from_leader[has_adequate_base].sum() == has_adequate_base.sum() - 1),
        brand_r_squared=_compute_brand_r_squared(score_means.means @ slopes, unadjusted.means[:, 0]),
    )
    reference_index = leader_index if panel.focus_index is None else panel.focus_index
    _report_confounding(outcome.name, panel, unadjusted, adjusted, reference_index, findings)
    result, chooser_indices = _add_shares(result, outcome, panel, unadjusted.rater_counts > 0)
    if panel.focus_index is None or not unadjusted.rater_counts[panel.focus_index]:
        return result
    contributions = (score_means.means[panel.focus_index] - score_means.means) * slopes
    differs_from_focus = find_significant_gaps(unadjusted, adjusted, panel.focus_index, has_adequate_base)
    result = _add_gaps(result, panel, panel.focus_index, unadjusted, differs_from_focus, contributions)
    if result.test is None:
        return result
    return add_moves(result, model, outcome, panel, score_means, chooser_indices, constraints)


def _select_preference_values(outcome: PreferenceOutcome, panel: BrandPanel) -> Floats:
    """Return the (rows, 1) preferences, with higher preferred, including rows without factor scores.

    They are NaN for a brand with too few raters to be shown.
    """
    preference_values = outcome.sign * panel.cases.responses.preferences[[outcome.name]].to_numpy()
    rater_counts = panel.count_raters(
        panel.rows.select_rows((panel.codes >= 0) & ~np.isnan(preference_values[:, 0]))
    )
    row_indices, rows, _ = panel.tabulated_rows
    preference_values[row_indices[rater_counts[rows.brand_index] < panel.min_cell_size]] = np.nan
    return preference_values


def tabulate_means(brand_means: BrandMeans, panel: BrandPanel, sign: int) -> pd.DataFrame:
    """Return each brand's mean preference, 95% interval and rater count, best first.

    `sign` is -1 if the preference was reflected, which restores its original direction.
    """
    means = sign * brand_means.means[:, 0]
    margins = compute_margin(brand_means.compute_standard_errors()[:, 0], brand_means.compute_df())
    columns = {
        "mean": means,
        "lower": means - margins,
        "upper": means + margins,
        "raters": brand_means.rater_counts,
    }
    table = pd.DataFrame(columns, panel.brands).dropna(subset="mean")
    return table.sort_values("mean", ascending=sign < 0, kind="stable")


def find_significant_gaps(
    unadjusted: BrandMeans, adjusted: BrandMeans, brand_index: int, has_adequate_base: Bools
) -> Bools:
    """Return a mask of the brands whose mean differs significantly from that of `brand_index`.

    A gap must be significant, with the same sign, in both the `unadjusted` and the within-respondent
    `adjusted` means, after Holm's correction. Otherwise it may only reflect who rated which brand.
    """
    gaps, p_values = unadjusted.compare_with_brands(brand_index)
    adjusted_gaps, adjusted_means_p_values = adjusted.compare_with_brands(brand_index)
    is_reversed = gaps * adjusted_gaps < 0
    combined_p_values = np.where(is_reversed, 1, np.maximum(p_values, adjusted_means_p_values))[:, 0]
    combined_p_values[brand_index] = np.nan
    return adjust_brand_p_values(combined_p_values, has_adequate_base) < SIGNIFICANCE_LEVEL


def _report_confounding(
    preference_name: str,
    panel: BrandPanel,
    unadjusted: BrandMeans,
    adjusted: BrandMeans,
    brand_index: int,
    findings: list[Finding],
) -> None:
    """Append a finding if a significant unadjusted gap of `brand_index` reverses within respondents."""
    gaps, p_values = unadjusted.compare_with_brands(brand_index)
    adjusted_gaps = adjusted.compare_with_brands(brand_index)[0]
    p_values[brand_index] = np.nan
    is_reversed = (adjust_holm(p_values[:, 0]) < SIGNIFICANCE_LEVEL) & (gaps * adjusted_gaps < 0)[:, 0]
    if not is_reversed.any():
        return
    message = make_message(
        "The means of {preference} depend on who rated which brand. Among the same respondents, the order of "
        "{brand} and {rivals} is reversed.",
        preference=preference_name,
        brand=panel.brands[brand_index],
        rivals=list(panel.brands[is_reversed]),
    )
    findings.append(
        Finding("raters-differ", message, (panel.brands[brand_index], *panel.brands[is_reversed]))
    )


def _compute_brand_r_squared(predicted: Floats, observed: Floats) -> float | None:
    """Return the share of variance in the brand means that is predicted, or None if it is undefined."""
    is_known = ~np.isnan(predicted + observed)
    if is_known.sum() < 3 or observed[is_known].var() < 1e-24:
        return None
    return max(1 - float((observed - predicted)[is_known].var() / observed[is_known].var()), 0)


def _add_gaps(
    result: Preference,
    panel: BrandPanel,
    focus_index: int,
    unadjusted: BrandMeans,
    is_significant: Bools,
    contributions: Floats,
) -> Preference:
    """Return `result` with the focus brand's gap to each rival, and its (brands, factors) decomposition."""
    gaps, p_values = (column[:, 0] for column in unadjusted.compare_with_brands(focus_index))
    margins = compute_margin(
        unadjusted.compute_standard_errors(reference_brand=focus_index)[:, 0],
        unadjusted.compute_df(reference_brand=focus_index),
    )
    columns = {
        "gap": gaps,
        "lower": gaps - margins,
        "upper": gaps + margins,
        "p_value": p_values,
        "unexplained": gaps - contributions.sum(axis=1),
        "clear": is_significant,
    }
    table = (
        pd.DataFrame(columns, panel.brands)
        .drop(panel.brands[focus_index])
        .dropna(subset="gap")
        .sort_values("gap", kind="stable")
    )
    return replace(
        result,
        gaps=table,
        gap_parts=pd.DataFrame(contributions, panel.brands, result.coefficients.index).loc[table.index],
    )


def _compare_ideal_point_model(
    model: FactorModel, outcome: PreferenceOutcome, panel: BrandPanel, score_means: BrandMeans
) -> Curvature | None:
    """Compare the ideal-point and ideal-vector models by leave-one-brand-out cross-validation.

    Return None for brand means, or with fewer than `MIN_IDEAL_POINT_BRANDS` brands.
    """
    brand_codes = panel.codes[outcome.row_indices]
    if panel.cases.is_brand_means or np.count_nonzero(np.bincount(brand_codes)) < MIN_IDEAL_POINT_BRANDS:
        return None
    centring_groups = outcome.occasion if outcome.is_centred else None
    fit = compare_preference_models(
        outcome.scores,
        model.phi,
        outcome.preference,
        outcome.weights,
        brand_codes,
        outcome.respondent_index,
        centring_groups,
    )
    lowest = np.nanmin(score_means.means, axis=0)
    highest = np.nanmax(score_means.means, axis=0)
    is_within_range = (lowest <= fit.ideal_point) & (fit.ideal_point <= highest)
    is_better = (
        fit.ideal_point_rmse < min(fit.vector_rmse, fit.intercept_rmse)
        and fit.quadratic_p_value < SIGNIFICANCE_LEVEL
    )
    is_accepted = is_better and is_within_range.all()
    return Curvature(
        fit.vector_rmse,
        fit.ideal_point_rmse,
        fit.quadratic_coefficient < 0,
        pd.Series(fit.ideal_point, model.factors) if is_accepted else None,
    )


def _add_shares(
    result: Preference, outcome: PreferenceOutcome, panel: BrandPanel, is_rated: Bools
) -> tuple[Preference, Ints]:
    """Return `result` with logit shares among the `is_rated` brands, and each choice set's respondent.

    No shares are added if under half of the respondents chose between several brands.
    """
    brand_codes, occasion = panel.codes[outcome.row_indices], outcome.occasion
    is_offered = is_rated[brand_codes]
    choice_set_sizes = np.bincount(occasion[is_offered], minlength=len(panel.occasion_weights))
    has_choice = choice_set_sizes > 1
    if outcome.is_choice:  # exclude choice sets in which no rated brand was chosen
        has_choice &= np.bincount(occasion, is_offered * outcome.preference, len(choice_set_sizes)) > 0
    rows = np.flatnonzero(is_offered & has_choice[occasion])
    rows = rows[np.argsort(occasion[rows], kind="stable")]
    choice_sets = ChoiceSets(
        (is_rated.cumsum() - 1)[brand_codes[rows]], int(is_rated.sum()), choice_set_sizes[has_choice]
    )
    chooser_indices = outcome.respondent_index[rows][choice_sets.sizes.cumsum() - 1]
    if 2 * len(np.unique(chooser_indices)) < result.respondents:
        return result, chooser_indices
    slopes = result.coefficients["estimate"].to_numpy()
    weights = panel.occasion_weights[has_choice]
    # A choice uses the pooled slopes: individual slopes fitted to a single choice would only reproduce it.
    choice_model = fit_choice_model(
        choice_sets, outcome.scores[rows], outcome.preference[rows], weights, slopes, not outcome.is_choice
    )
    shares = pd.Series(choice_model.predict_shares(), panel.brands[is_rated], name="share")
    observed = pd.Series(choice_model.observed_shares, panel.brands[is_rated], name="observed")
    result = replace(result, shares=shares, observed_shares=observed, _choice_model=choice_model)
    return result, chooser_indices
