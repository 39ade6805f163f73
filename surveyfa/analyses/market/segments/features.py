"""Each respondent's features for segmentation: factor scores, or preference regression statistics."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.core.errors import SurveyError
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.moments import centre_within_respondent, sum_by_group
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.numerics.mixture.continuum import simulate_preferences, simulate_responses
from surveyfa.numerics.mixture.models import (
    ClusterwiseRegression,
    KMeans,
    RegressionMixture,
    SegmentationModel,
)
from surveyfa.sample.cases import Cases

STRAIGHTLINING_SD_RATIOS = 0.3, 1e-6
"""Limits on a row's SD, relative to the median item SD, for nearly and for exactly constant responses."""
MAX_STRAIGHTLINING_EXCESS = 1.5
"""Near-constant rows count as genuine up to this multiple of the rate that the item correlations imply."""


class SegmentationData(NamedTuple):
    """The respondents to segment, with their weights and the clustering models of their features."""

    respondent_codes: Ints
    """Their codes in `Cases.respondent_index`."""
    weights: Floats
    is_straightliner: Bools
    """True for near-constant responses. Such respondents are assigned to segments, but excluded from the fit.
    """
    make_models: Callable[[Ints | slice], list[SegmentationModel]]
    """Return the model for a subset of respondents, then any fallbacks for a requested number of segments."""
    null_model: SegmentationModel
    """The model of simulated data without segments, which is the reference for testing distinctness."""


def prepare_score_segmentation(
    cases: Cases, model: FactorModel, formula: ScoreFormula, scores: Floats, rng: np.random.Generator
) -> SegmentationData:
    """Return each respondent's mean factor scores for k-means, with straightliners flagged."""
    row_indices = np.flatnonzero(cases.is_analysed & ~np.isnan(scores).any(axis=1))
    if not len(row_indices):
        raise SurveyError(
            "`segments` needs respondents with a score on every factor, but there are none. "
            "Lower `min_answered`."
        )
    respondent_codes, respondent_index = cases.index_sorted_respondents(row_indices)
    responses = cases.values[row_indices]
    weights = cases.weights[row_indices]
    pearson = model.correlation.pearson
    simulated = simulate_responses(responses, weights, rng)
    is_straightliner = np.zeros(len(row_indices), bool)
    median_item_sd = np.median(pearson.standard_deviations)
    row_sd_ratios = _compute_row_sds(cases, responses) / median_item_sd
    simulated_sd_ratios = _compute_row_sds(cases, simulated) / median_item_sd
    for limit in STRAIGHTLINING_SD_RATIOS:
        observed_rate = (row_sd_ratios < limit).mean()
        expected_rate = (simulated_sd_ratios < limit).mean()
        if MAX_STRAIGHTLINING_EXCESS * expected_rate < observed_rate < 1:
            is_straightliner = row_sd_ratios < limit
            simulated = simulate_responses(responses[~is_straightliner], weights[~is_straightliner], rng)
            simulated = simulated[_compute_row_sds(cases, simulated) / median_item_sd >= limit]
            break
    null_model = KMeans(
        formula.compute_scores(simulated, pearson.means, pearson.standard_deviations, complete_only=False)
    )
    respondent_means = (
        sum_by_group(respondent_index, np.column_stack([weights, is_straightliner, scores[row_indices]]))
        / np.bincount(respondent_index)[:, None]
    )
    return SegmentationData(
        respondent_codes,
        respondent_means[:, 0],
        respondent_means[:, 1] == 1,
        lambda subset: [KMeans(respondent_means[subset, 2:])],
        null_model,
    )


def _compute_row_sds(cases: Cases, responses: Floats) -> Floats:
    """Return the SD of each row's responses, with reflected items restored to their original coding."""
    codings = [cases.responses.codings[item] for item in cases.items]
    endpoint_sums = np.array([sum(coding.scale or (0, 0)) for coding in codings])
    original_responses = np.where(
        [coding.is_reflected for coding in codings], endpoint_sums - responses, responses
    )
    return np.nanstd(original_responses, axis=1)


def prepare_preference_segmentation(
    cases: Cases, scores: Floats, preference_name: str, rng: np.random.Generator
) -> SegmentationData:
    """Return each respondent's preference regression statistics for a regression mixture.

    Values are always centred within respondents, since differences in response level would otherwise form a
    segment. Raise `SurveyError` if under half of the respondents rated two brands or more.
    """
    preference = cases.get_preference(preference_name)
    is_usable = cases.is_analysed & ~np.isnan(preference) & ~np.isnan(scores).any(axis=1)
    is_usable &= np.bincount(cases.respondent_index, is_usable)[cases.respondent_index] > 1
    respondent_codes, respondent_index = cases.index_sorted_respondents(is_usable)
    if 2 * len(respondent_codes) < len(cases.respondents):
        raise SurveyError(
            "`segments` estimates preference coefficients within respondents, but only "
            f"{len(respondent_codes)} of {len(cases.respondents)} respondents have ratings and "
            f"'{preference_name}' for two brands or more. Check `respondent`, or remove `segments`."
        )
    if preference_name in cases.responses.choices:
        # A respondent who chose no rated brand gives no information on the coefficients.
        choice_counts = np.bincount(cases.respondent_index, is_usable & (preference > 0))
        is_usable &= choice_counts[cases.respondent_index] > 0
        respondent_codes, respondent_index = cases.index_sorted_respondents(is_usable)
    centred = centre_within_respondent(
        respondent_index, np.column_stack([scores[is_usable], preference[is_usable]])
    )
    features = RegressionMixture.compute_features(centred[:, :-1], centred[:, -1], respondent_index)
    weights = np.bincount(respondent_index, cases.weights[is_usable]) / np.bincount(respondent_index)
    is_straightliner = np.bincount(respondent_index, abs(centred[:, -1])) == 0
    k = scores.shape[1]
    null_model = simulate_preferences(centred[:, :-1], preference[is_usable], respondent_index, rng)
    return SegmentationData(
        respondent_codes,
        weights,
        is_straightliner,
        lambda subset: [
            model_class(features[subset], k) for model_class in (RegressionMixture, ClusterwiseRegression)
        ],
        null_model,
    )
