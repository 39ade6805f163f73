"""Each preference's regression and, in a brand study, its brand comparisons, shares and moves."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.scores.compute import BrandPositions
from surveyfa.analyses.market.drivers.advice import add_advice, find_conflicting_drivers
from surveyfa.analyses.market.drivers.key_drivers import ItemDrivers
from surveyfa.analyses.market.drivers.market import add_brand_results
from surveyfa.analyses.market.drivers.moves import MoveConstraints
from surveyfa.analyses.market.drivers.outcome import PreferenceOutcome, select_outcome
from surveyfa.analyses.market.drivers.result import PredictorKind, Preference
from surveyfa.analyses.market.drivers.segment_slopes import add_segment_slopes
from surveyfa.analyses.market.drivers.slopes import estimate_drivers, make_item_only_preference
from surveyfa.analyses.measurement.scales.means import ScaleScores
from surveyfa.core.findings import Finding
from surveyfa.core.series import IntSeries
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, divide_safely
from surveyfa.numerics.correlation.descriptives import compute_means_and_sds
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.sample.benchmark import Benchmark
from surveyfa.sample.cases import Cases
from surveyfa.sample.membership import GroupMembership
from surveyfa.sample.scales import Scales


class Predictors(NamedTuple):
    """The factor scores or standardised scale scores on which the preferences are regressed."""

    kind: PredictorKind
    names: pd.Index
    scores: Floats
    item_keys: Floats
    """(items, predictors): the sign with which each item enters before reverse coding, or 0."""


def _regress_outcomes(
    cases: Cases,
    predictors: Predictors,
    directions: IntSeries,
    membership: GroupMembership | None,
    seed: int,
    findings: list[Finding],
) -> Iterator[tuple[PreferenceOutcome, Preference]]:
    """Yield each preference's data and its regression on `predictors`, with slopes by group if any."""
    for preference_name in cases.responses.preferences.columns:
        outcome = select_outcome(cases, predictors.scores, preference_name)
        result = estimate_drivers(cases, predictors.names, predictors.kind, outcome, seed, findings)
        conflicting = find_conflicting_drivers(result, predictors.item_keys, directions.to_numpy())
        result = replace(result, conflicting=conflicting)
        yield outcome, add_segment_slopes(result, outcome, membership, findings) if membership else result


def regress_on_scales(
    scales: Scales,
    cases: Cases,
    scale_scores: ScaleScores,
    directions: IntSeries,
    membership: GroupMembership | None,
    settings: Settings,
    findings: list[Finding],
) -> dict[str, Preference] | None:
    """Return each preference's regression on the standardised scale scores.

    Return None without a preference, and for a brand study, whose slopes stay on the factors of its map (one
    for each scale).
    """
    if cases.responses.is_brand_study or cases.responses.preferences.columns.empty:
        return None
    means, standard_deviations = compute_means_and_sds(scale_scores.scores.to_numpy(), cases.weights, 2)
    scores = divide_safely(scale_scores.scores.to_numpy() - means, standard_deviations)
    predictors = Predictors("scales", scales.names, scores, scales.keys * cases.keying_signs[:, None])
    regressions = _regress_outcomes(cases, predictors, directions, membership, settings.seed, findings)
    return {outcome.name: result for outcome, result in regressions}


def regress_on_factors(
    model: FactorModel,
    scores: Floats,
    formula: ScoreFormula,
    directions: IntSeries,
    item_drivers: dict[str, ItemDrivers],
    membership: GroupMembership | None,
    brand_positions: BrandPositions | None,
    benchmark: Benchmark | None,
    settings: Settings,
    findings: list[Finding],
) -> dict[str, Preference]:
    """Return each preference's regression on the factor scores, with brand results in a brand study."""
    predictors = Predictors("factors", model.factors, scores, model.original_keys)
    regressions = list(
        _regress_outcomes(model.cases, predictors, directions, membership, settings.seed, findings)
    )
    if brand_positions is None or benchmark is None or not regressions:
        return {outcome.name: result for outcome, result in regressions}
    raw_scores = compute_uncentred_scores(model, formula) if model.cases.is_centred else None
    preferences = {}
    for outcome, result in regressions:
        driver_table = item_drivers[outcome.name].table if outcome.name in item_drivers else None
        constraints = MoveConstraints(benchmark, directions.to_numpy(), driver_table)
        preferences[outcome.name] = add_brand_results(
            result,
            model,
            outcome,
            brand_positions.panel,
            brand_positions.means,
            raw_scores,
            constraints,
            findings,
        )
    return preferences


def merge_driver_results(
    item_drivers: dict[str, ItemDrivers], regressions: dict[str, Preference] | None
) -> dict[str, Preference]:
    """Return each preference's regression, if there is one, merged with its key drivers and advice."""
    preferences = regressions or {
        preference_name: make_item_only_preference(drivers)
        for preference_name, drivers in item_drivers.items()
    }
    return {
        name: add_advice(result, item_drivers[name]) if name in item_drivers else result
        for name, result in preferences.items()
    }


def compute_uncentred_scores(model: FactorModel, formula: ScoreFormula) -> Floats:
    """Return the (rows, factors) scores of the raw ratings, without centring within respondents."""
    ratings, weights = model.cases.responses.data.to_numpy(), model.cases.weights
    means = weights @ np.nan_to_num(ratings) / (weights @ ~np.isnan(ratings))
    return formula.compute_scores(
        ratings, means, model.correlation.pearson.standard_deviations, complete_only=False
    )
