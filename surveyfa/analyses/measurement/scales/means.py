"""Scale scores: the mean of each scale's keyed items, and a total where the scales support one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.scales.result import (
    MIN_BETWEEN_SCALE_ALPHA,
    MIN_SUBSCALE_CORRELATION,
    TotalScore,
)
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, compute_outer, get_off_diagonal
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.scales import reliability
from surveyfa.numerics.scales.scale_scores import (
    ItemStatistics,
    KeyedTerms,
    compute_keyed_terms,
    compute_scale_scores,
)
from surveyfa.reading.waves.scorer import ScaleKey
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.scales import Scales


class ScaleScores(NamedTuple):
    """The (rows, scales) scale scores, with the key that produced them."""

    key: ScaleKey
    scores: pd.DataFrame


def select_validation_cases(cases: Cases, settings: Settings) -> Cases | None:
    """Return `cases` for a scale validation study whose rows are respondents; otherwise None."""
    return (
        cases if settings.is_validation and cases.row_count and not cases.responses.is_brand_study else None
    )


def compute_keyed_means(
    data: pd.DataFrame, key: ScaleKey, min_answered: float, complete_rows_only: bool
) -> pd.DataFrame:
    """Return the (rows, scales) means of the keyed items.

    A score is NaN if the row answers less than the proportion `min_answered` of the scale's items or, with
    `complete_rows_only`, has any missing value.
    """
    values = data.to_numpy()
    keyed_terms = KeyedTerms(key.weights.to_numpy(), key.offsets.to_numpy(), key.deviations.to_numpy())
    means = compute_scale_scores(values, keyed_terms, min_answered)
    if complete_rows_only:
        means[np.isnan(values).any(axis=1)] = np.nan
    return pd.DataFrame(means, data.index, key.weights.columns, copy=False)


def _build_scale_key(signs: Floats, names: pd.Index, cases: Cases, sample: SampleDescription) -> ScaleKey:
    """Return the weights, offsets and deviations that score the (items, scales) `signs`."""
    columns = (sample.items[name].to_numpy() for name in ("mean", "sd", "low", "high"))
    statistics = ItemStatistics._make([*columns, ~np.isnan(cases.response_ranges[:, 0])])
    return ScaleKey(
        *(pd.DataFrame(values, cases.items, names) for values in compute_keyed_terms(signs, statistics))
    )


def _apply_scale_key(cases: Cases, key: ScaleKey, settings: Settings) -> ScaleScores:
    complete_rows_only = settings.missing == "listwise"
    return ScaleScores(
        key, compute_keyed_means(cases.responses.data, key, settings.min_answered, complete_rows_only)
    )


def score_subscales(
    scales: Scales, cases: Cases, sample: SampleDescription, settings: Settings, findings: list[Finding]
) -> ScaleScores | None:
    """Return the scores of every scale that has items, without a total; None if no scale has any."""
    if not (scale_indices := np.flatnonzero(scales.keys.any(axis=0))).size:
        return None
    key = _build_scale_key(scales.keys[:, scale_indices], scales.names[scale_indices], cases, sample)
    if (rescaled_items := cases.get_item_names(key.is_rescaled.any(axis=1))) and not cases.is_brand_means:
        message = make_message(
            "For scale scores and alpha, {items} were rescaled to match the other items of their scale, "
            "whose response range differs.",
            items=rescaled_items,
        )
        findings.append(Finding("items-rescaled", message, rescaled_items, "note"))
    return _apply_scale_key(cases, key, settings)


def assess_total_score(
    cases: Cases,
    subscale_scores: ScaleScores,
    full_correlation: CorrelationEstimate,
    sample: SampleDescription,
    settings: Settings,
) -> TotalScore | None:
    """Return whether the subscales support a total score, with the evidence and the total's alpha.

    They must share no item, and reach `MIN_SUBSCALE_CORRELATION` and `MIN_BETWEEN_SCALE_ALPHA`. Return None
    for a single scale, and for declared scales without a general factor, which may be distinct constructs.
    """
    signs = np.sign(subscale_scores.key.weights.to_numpy())
    if signs.shape[1] < 2 or (settings.scales and settings.structure == "correlated"):
        return None
    moments = compute_pairwise_moments(subscale_scores.scores.to_numpy(), cases.weights)
    min_correlation = float(get_off_diagonal(moments.correlations[0]).min())
    between_scale_alpha = reliability.compute_alpha(moments.correlations[0])
    has_shared_items = bool((abs(signs).sum(axis=1) > 1).any())
    # Rounded as they are printed.
    is_supported = (
        not has_shared_items
        and round(min_correlation, 2) >= MIN_SUBSCALE_CORRELATION
        and round(between_scale_alpha, 2) >= MIN_BETWEEN_SCALE_ALPHA
    )
    total_key = _build_scale_key(
        np.sign(signs.sum(axis=1, keepdims=True)), pd.Index(["Total"]), cases, sample
    )
    keys, pearson = total_key.weights.to_numpy()[:, 0], full_correlation.pearson
    item_indices = np.flatnonzero(keys)
    alpha = reliability.compute_alpha(
        (pearson.covariances * compute_outer(keys))[np.ix_(item_indices, item_indices)]
    )
    lower, upper = reliability.compute_alpha_interval(
        np.array([alpha]), np.array([len(item_indices)]), pearson.effective_n
    )
    name, criteria = "Total", cases.responses.criteria
    while name in subscale_scores.scores or (criteria is not None and name in criteria):
        name += "_"
    return TotalScore(
        name if is_supported else None,
        has_shared_items,
        min_correlation,
        between_scale_alpha,
        len(item_indices),
        alpha,
        lower[0],
        upper[0],
    )


def add_total_score(
    subscale_scores: ScaleScores,
    cases: Cases,
    sample: SampleDescription,
    total: TotalScore | None,
    settings: Settings,
) -> ScaleScores:
    """Return the subscale scores, with a column for the total score if `total` supports one."""
    if total is None or total.name is None:
        return subscale_scores
    signs = np.sign(subscale_scores.key.weights.to_numpy())
    names = pd.Index([*subscale_scores.scores.columns, total.name])
    return _apply_scale_key(
        cases, _build_scale_key(np.column_stack([signs, signs.sum(axis=1)]), names, cases, sample), settings
    )


def get_scale_score_table(
    scale_scores: ScaleScores | None, cases: Cases | None, settings: Settings, findings: list[Finding]
) -> pd.DataFrame | None:
    """Return the scale scores; or None, with a finding if `criteria` or `compare` needs them."""
    if cases and not scale_scores and (settings.criteria or settings.compare):
        message = make_message("No scale was found, so there are no scores for `criteria` or `compare`.")
        findings.append(Finding("no-scales", message))
    return scale_scores.scores if scale_scores else None
