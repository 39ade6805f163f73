"""Detect items whose direction in a later wave is opposite to that in the first study."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.correlation.dependence import choose_items_to_drop
from surveyfa.numerics.correlation.moments import centre_within_respondent, compute_pairwise_moments
from surveyfa.reading.selection import format_name_range
from surveyfa.reading.thresholds import MIN_EVIDENCE_COUNT, STRICT_ALPHA
from surveyfa.reading.waves.mismatches import make_mismatch_finding
from surveyfa.reading.waves.scale import MAX_PLAUSIBLE_SHIFT, group_items_by_scale
from surveyfa.reading.waves.scorer import Scorer

MIN_STABLE_CORRELATION = 0.3
"""A weaker correlation may change sign between samples without any recoding."""


def detect_reflected_means(data: pd.DataFrame, respondent_counts: IntSeries, scorer: Scorer) -> list[Finding]:
    """Return a mismatch for each response range whose item means mirror those of the first study.

    Reflecting every item leaves the correlations unchanged, so only the means reveal it.
    """
    findings = []
    for scale, items in group_items_by_scale(scorer).items():
        if scale is None or (respondent_count := respondent_counts[items].median()) < MIN_EVIDENCE_COUNT:
            continue
        baseline, means = scorer.answers.loc[items], data[items].mean()
        rms_shift, reflected_rms_shift = (
            np.sqrt((((candidate_means - baseline["mean"]) / baseline["sd"]) ** 2).mean())
            for candidate_means in (means, sum(scale) - means)
        )
        if rms_shift > max(MAX_PLAUSIBLE_SHIFT + 2 / np.sqrt(respondent_count), 2 * reflected_rms_shift):
            message = make_message(
                "The means of {columns} mirror the first study's, so the scale seems to run in the other "
                "direction.",
                columns=format_name_range(items),
            )
            findings.append(make_mismatch_finding(message, items))
    return findings


def detect_reflected_items(data: pd.DataFrame, respondent_index: Ints, scorer: Scorer) -> list[Finding]:
    """Return a mismatch that names the items whose correlations with the others have changed sign."""
    values = (
        centre_within_respondent(respondent_index, data.to_numpy()) if scorer.centred else data.to_numpy()
    )
    moments = compute_pairwise_moments(values, np.ones(len(values)))
    baseline_correlations = scorer.correlations.to_numpy()
    respondent_counts = np.minimum(moments.totals[0], len(np.unique(respondent_index)))
    opposing_correlations = -np.sign(baseline_correlations) * np.nan_to_num(moments.correlations[0])
    baseline_threshold = max(MIN_STABLE_CORRELATION, float(_compute_critical_correlation(scorer.effective_n)))
    is_informative = (abs(baseline_correlations) >= baseline_threshold) & (
        respondent_counts >= 2 * MIN_EVIDENCE_COUNT
    )
    has_changed_sign = is_informative & (
        opposing_correlations
        > np.maximum(_compute_critical_correlation(respondent_counts), abs(baseline_correlations) / 2)
    )
    if not has_changed_sign.any():
        return []
    # If two items explain the sign changes equally well, report the one with the larger mean shift.
    mean_shifts = ((data.mean() - scorer.answers["mean"]).abs() / scorer.answers["sd"]).to_numpy()
    order = np.argsort(mean_shifts)
    items = list(data.columns[np.sort(order[choose_items_to_drop(has_changed_sign[np.ix_(order, order)])])])
    message = make_message(
        "The correlations of {columns} with other items have changed sign, so those answers seem to run in "
        "the other direction. They may have been reversed already.",
        columns=items,
    )
    return [make_mismatch_finding(message, items)]


def _compute_critical_correlation(sample_size: ArrayLike) -> Floats:
    """Return the one-sided critical correlation at `STRICT_ALPHA`, by Fisher's z transformation."""
    return np.asarray(np.tanh(-ndtri(STRICT_ALPHA) / np.sqrt((np.asarray(sample_size) - 3).clip(1))))
