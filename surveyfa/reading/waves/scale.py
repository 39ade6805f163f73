"""Detect a later wave whose response range or unit differs from that of the first study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.reading.questions.scales import ScaleRange
from surveyfa.reading.selection import format_name_range
from surveyfa.reading.thresholds import EXTREME_RATIO, MIN_EVIDENCE_COUNT, STRICT_ALPHA
from surveyfa.reading.waves.mismatches import make_mismatch_finding
from surveyfa.reading.waves.scorer import Scorer

MAX_PLAUSIBLE_SHIFT = 0.75
"""A mean shift, in SDs, that never counts as a mismatch. Tracking studies seldom shift by 0.5 SD."""


def group_items_by_scale(scorer: Scorer) -> dict[ScaleRange | None, list[str]]:
    """Map each response range, or None for unbounded measures, to the items that have it."""
    groups: dict[ScaleRange | None, list[str]] = {}
    for item, coding in scorer.codings.items():
        groups.setdefault(coding.scale, []).append(item)
    return groups


def detect_range_excess(
    scale: ScaleRange, value_counts_by_item: Mapping[str, Mapping[float, int]]
) -> tuple[float, list[Finding]]:
    """Return the largest distance of a response outside `scale`, and a mismatch finding.

    Returns (0, []) unless most items have such responses. In only a few items, they are typos.
    """
    low, high = scale
    out_of_range_items = [
        item
        for item, value_counts in value_counts_by_item.items()
        if any(not low <= value <= high for value in value_counts)
    ]
    if 2 * len(out_of_range_items) <= max(len(value_counts_by_item), 2):
        return 0, []
    observed_values = [value for value_counts in value_counts_by_item.values() for value in value_counts]
    message = make_message(
        "The answers in {columns} run from {low} to {high}, off the scale of {first} to {last}. If a value "
        "means no answer, add it to `missing_values`.",
        columns=format_name_range(list(value_counts_by_item)),
        low=min(observed_values),
        high=max(observed_values),
        first=scale[0],
        last=scale[1],
    )
    excess = max(low - min(observed_values), max(observed_values) - high)
    return excess, [make_mismatch_finding(message, out_of_range_items)]


def detect_scale_changes(data: pd.DataFrame, respondent_counts: IntSeries, scorer: Scorer) -> list[Finding]:
    """Return the mismatches for a changed unit or a shorter response range.

    `respondent_counts` is the number of respondents who answered each item.
    """
    findings = []
    for scale, items in group_items_by_scale(scorer).items():
        unit_findings = _detect_unit_change(data[items], respondent_counts[items], scorer)
        findings += unit_findings or (
            _detect_unused_categories(data[items], respondent_counts[items], scale, scorer) if scale else []
        )
    return findings


def _detect_unused_categories(
    data: pd.DataFrame, respondent_counts: IntSeries, scale: ScaleRange, scorer: Scorer
) -> list[Finding]:
    """Return a mismatch if response categories that were frequent in the first study are all unused.

    This detects a wave on 1 to 5, which fits inside a range of 1 to 7. The test is Poisson, after allowing
    for a shift of `MAX_PLAUSIBLE_SHIFT`.
    """
    items = [item for item in data.columns if item in scorer.distribution.index]
    if not items or respondent_counts.max() < MIN_EVIDENCE_COUNT:
        return []

    def restore_file_codes(item: str, values: np.ndarray | pd.Index) -> np.ndarray | pd.Index:
        return sum(scale) - values if scorer.codings[item].is_reflected else values

    observed_values = {value for item in items for value in restore_file_codes(item, data[item].unique())}
    levels = scorer.distribution.columns
    shares = pd.concat(
        [scorer.distribution.loc[item].set_axis(restore_file_codes(item, levels)) for item in items], axis=1
    )
    unused_shares = shares[~shares.index.isin(observed_values) & (shares.index % 1 == 0) & shares.any(axis=1)]
    shifted_shares = ndtr(ndtri(unused_shares.sum().clip(0, 1).to_numpy()) - MAX_PLAUSIBLE_SHIFT)
    # Correlated items provide fewer effectively independent responses.
    independence_ratio = len(items) / (scorer.correlations.loc[items, items].to_numpy() ** 2).sum()
    expected_count = independence_ratio * shifted_shares @ respondent_counts[items].to_numpy()
    if np.exp(-expected_count) > STRICT_ALPHA:
        return []
    message = make_message(
        "Nobody answered {values} in {columns}, against {share:.0%} of the answers in the first study. The "
        "scale seems to be shorter than its {first} to {last}.",
        values=sorted(unused_shares.index),
        columns=format_name_range(items),
        share=unused_shares.sum().mean(),
        first=scale[0],
        last=scale[1],
    )
    return [make_mismatch_finding(message, items)]


def _detect_unit_change(data: pd.DataFrame, respondent_counts: IntSeries, scorer: Scorer) -> list[Finding]:
    """Return a mismatch if most items' SDs and means have both changed by more than `EXTREME_RATIO`.

    Both are required, because the SD of a skewed measure varies widely between samples.
    """
    baseline, standard_deviations = scorer.answers.loc[data.columns], data.std()
    standardised_shift = (data.mean() - baseline["mean"]).abs() / np.minimum(
        standard_deviations, baseline["sd"]
    )
    sd_ratio = np.maximum(standard_deviations / baseline["sd"], baseline["sd"] / standard_deviations)
    is_changed = (
        (sd_ratio > EXTREME_RATIO)
        & (standardised_shift > EXTREME_RATIO)
        & (standard_deviations > 0)
        & (2 * respondent_counts >= MIN_EVIDENCE_COUNT)
    )
    if 2 * is_changed.sum() <= len(is_changed):
        return []
    items = list(data.columns[is_changed])
    message = make_message(
        "The answers in {columns} seem to be on another scale: their standard deviation is about {new:.2f}, "
        "and was {old:.2f}.",
        columns=format_name_range(items),
        new=standard_deviations[items].median(),
        old=baseline["sd"][items].median(),
    )
    return [make_mismatch_finding(message, items)]
