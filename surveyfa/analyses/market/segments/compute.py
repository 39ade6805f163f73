"""The segmentation that `settings.segments` requests, with each respondent's membership."""

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.market.segments.features import (
    SegmentationData,
    prepare_preference_segmentation,
    prepare_score_segmentation,
)
from surveyfa.analyses.market.segments.partition import SegmentPartition, partition_respondents
from surveyfa.analyses.market.segments.profiles import (
    compute_brand_means,
    compute_item_means,
    compute_profiles,
)
from surveyfa.analyses.market.segments.result import MIN_STABILITY, Segments
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.sample.cases import Cases
from surveyfa.sample.panel import BrandPanel
from surveyfa.sample.withholding import WithheldMasks

MIN_MARKED_MAGNITUDE = 0.3


def find_segments(
    cases: Cases,
    withheld: WithheldMasks,
    panel: BrandPanel | None,
    model: FactorModel | None,
    formula: ScoreFormula | None,
    scores: Floats | None,
    settings: Settings,
    findings: list[Finding],
) -> Segments | None:
    """Segment respondents by preference coefficients in a brand study, and otherwise by factor scores.

    Return None if no segments were requested, no factor was retained, or "auto" finds no distinct segments.
    """
    if settings.segments is None:
        return None
    preference_name = None if panel is None else _require_preference(cases)
    if model is None or formula is None or scores is None:
        _report_no_segments(
            make_message("There are no segments, because there is no $factor to find them from."), findings
        )
        return None
    rng = np.random.default_rng([settings.seed, 17])
    data = (
        prepare_preference_segmentation(cases, scores, preference_name, rng)
        if preference_name
        else prepare_score_segmentation(cases, model, formula, scores, rng)
    )
    segment_count = None if settings.segments == "auto" else settings.segments
    if (partition := partition_respondents(data, segment_count, settings.seed)) is None:
        message = make_message(
            "No distinct segments were found: these {people} respondents do not form well-separated "
            "clusters. Overlapping segments may still exist. To divide them anyway, set `segments` to a "
            "number.",
            people=len(data.respondent_codes),
        )
        _report_no_segments(message, findings)
        return None
    segments = _build_segments(cases, panel, preference_name, model.factors, data, partition, withheld)
    unassigned_count = len(cases.respondents) - len(data.respondent_codes)
    is_choice = preference_name in cases.responses.choices
    _report_segment_findings(
        segments, unassigned_count, int(data.is_straightliner.sum()), is_choice, findings
    )
    return segments


def _require_preference(cases: Cases) -> str:
    """Return the first preference's name, or raise `SurveyError` without respondent-level preferences."""
    if cases.is_brand_means or cases.responses.preferences.columns.empty:
        raise SurveyError(
            "In a brand study, `segments` are estimated from individual preference coefficients, so they "
            "need `preference` and respondent-level ratings. Set `preference` and `respondent`, or remove "
            "`segments`."
        )
    return str(cases.responses.preferences.columns[0])


def _build_segments(
    cases: Cases,
    panel: BrandPanel | None,
    preference_name: str | None,
    factors: pd.Index,
    data: SegmentationData,
    partition: SegmentPartition,
    withheld: WithheldMasks,
) -> Segments:
    segment_numbers = pd.RangeIndex(1, len(partition.centres) + 1, name="segment")
    respondent_labels = np.full(cases.respondent_index.max() + 1, -1)
    respondent_labels[data.respondent_codes] = partition.labels
    row_labels = np.where(cases.is_analysed, respondent_labels[cases.respondent_index], -1)
    respondent_segment_numbers = np.where(respondent_labels < 0, np.nan, respondent_labels + 1)
    row_segment_numbers = respondent_segment_numbers[cases.respondent_index]
    first_rows = np.sort(np.unique(cases.respondent_index, return_index=True)[1])
    respondent = cases.responses.respondent
    index = cases.responses.data.index if respondent is None else pd.Index(respondent)
    profiles, tests = compute_profiles(cases, data, partition.labels, segment_numbers, withheld)
    means = (
        compute_brand_means(panel, preference_name, row_labels, len(segment_numbers))
        if panel and preference_name
        else compute_item_means(cases, row_labels, len(segment_numbers))
    )
    marked_indices = _find_marked_factors(partition.centres, preference_name)
    membership = pd.Series(row_segment_numbers[first_rows], index[first_rows], name="segment")
    return Segments(
        method=partition.method,
        preference=preference_name,
        sizes=pd.Series(np.bincount(partition.labels), segment_numbers, name="size"),
        shares=pd.Series(
            np.bincount(partition.labels, data.weights) / data.weights.sum(), segment_numbers, name="share"
        ),
        centres=pd.DataFrame(partition.centres, segment_numbers, factors),
        marked={
            segment: tuple(factors[factor_indices])
            for segment, factor_indices in zip(segment_numbers, marked_indices, strict=True)
        },
        means=means.set_axis(segment_numbers, axis=1),
        stability=pd.Series(partition.stability, segment_numbers, name="stability"),
        unstable=tuple(segment_numbers[partition.stability.round(2) < MIN_STABILITY].tolist()),
        distinct=partition.is_distinct,
        profiles=profiles,
        profile_tests=tests,
        _membership=membership.astype("Int64"),
        _by_row=pd.Series(row_segment_numbers, cases.responses.data.index, name="segment"),
    )


def _find_marked_factors(centres: Floats, preference_name: str | None) -> list[Ints]:
    """Return, for each segment, the indices of up to two factors on which its centre is far from zero.

    Scores are in SD units. Slopes are in the preference's units, so they are divided by the steepest.
    """
    magnitudes = abs(centres) / (abs(centres).max() if preference_name else 1)
    return [
        np.argsort(-row, kind="stable")[: min((row >= MIN_MARKED_MAGNITUDE).sum(), 2)] for row in magnitudes
    ]


def _report_no_segments(message: Message, findings: list[Finding]) -> None:
    findings.append(Finding("no-segments", message))


def _report_segment_findings(
    segments: Segments,
    unassigned_count: int,
    straightliner_count: int,
    is_choice: bool,
    findings: list[Finding],
) -> None:
    if segments.unstable:
        message = make_message(
            "Segments that may not replicate in another sample (stability under {least:r}): {segments}.",
            least=MIN_STABILITY,
            segments=segments.unstable,
        )
        findings.append(Finding("unstable-segments", message, tuple(map(str, segments.unstable))))
    if unassigned_count and is_choice:
        message = make_message(
            "Respondents who are in no segment, because they chose none of the brands that they rated or "
            "answer too little: {count}.",
            count=unassigned_count,
        )
        findings.append(Finding("not-segmented", message, level="note"))
    elif unassigned_count:
        message = make_plural_message(
            "{count} respondent answers too little to be placed in a segment.",
            "{count} respondents answer too little to be placed in a segment.",
            unassigned_count,
        )
        findings.append(Finding("not-segmented", message, level="note"))
    if straightliner_count:
        message = make_message(
            "Respondents whose answers hardly vary: {count}. The segments were found without them, and they "
            "were then placed in the nearest.",
            count=straightliner_count,
        )
        findings.append(Finding("not-segmented", message, level="note"))
