"""Scale reliability (alpha, omega and ordinal alpha) and the scoring key with its item statistics."""

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.scales.means import ScaleScores
from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.arrays import Floats, compute_outer
from surveyfa.numerics.correlation.categories import compute_cross_tables
from surveyfa.numerics.correlation.descriptives import compute_means_and_sds
from surveyfa.numerics.correlation.polychoric import estimate_polychoric
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.numerics.scales import reliability
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.correlation_method import MAX_TOTAL_CATEGORIES
from surveyfa.sample.scales import Scales

MIN_ACCEPTABLE_ALPHA = 0.70


def estimate_ordinal_alphas(cases: Cases, scales: Scales) -> Floats:
    """Return each scale's alpha on polychoric correlations (Zumbo, Gadermann and Zeisser, 2007).

    It is NaN unless the scale has at least two items, all with a few integer categories.
    """
    alphas = np.full(len(scales.names), np.nan)
    for j, members in enumerate(scales.members):
        items = [item for member in members if (item := cases.categories[member]) and item.has_integer_levels]
        if 1 < len(items) == len(members) and sum(len(item.levels) for item in items) <= MAX_TOTAL_CATEGORIES:
            polychoric_matrix = estimate_polychoric(compute_cross_tables(items, cases.weights))[0]
            alphas[j] = reliability.compute_alpha(polychoric_matrix * compute_outer(scales.keys[members, j]))
    return alphas


def assess_reliability(
    scales: Scales,
    full_correlation: CorrelationEstimate,
    formula: ScoreFormula | None,
    scale_scores: ScaleScores | None,
    ordinal_alphas: Floats | None,
    key_check: object,
    findings: list[Finding],
) -> pd.DataFrame:
    """Return a row per scale: alpha and omega with intervals, determinacy, and score mean, SD and n.

    `key_check` is not read: binding it makes the scoring key check run, and add its findings, first.
    """
    pearson, item_counts = full_correlation.pearson, np.array([len(scale) for scale in scales.members])
    keyed_covariances = _compute_keyed_covariances(scales, full_correlation, scale_scores)
    alphas = np.array([reliability.compute_alpha(block) for block in keyed_covariances])
    effective_counts = np.array([pearson.compute_effective_n(members) for members in scales.members])
    lower, upper = reliability.compute_alpha_interval(alphas, item_counts, effective_counts)
    omegas = reliability.estimate_omegas(scales.extract_keyed_blocks(pearson.correlations), effective_counts)
    means_and_sds = np.full((2, len(item_counts)), np.nan)
    row_counts = np.where(item_counts > 0, round(pearson.effective_n), 0)
    if scale_scores:
        row_counts[item_counts > 0] = (
            full_correlation.cases.is_analysed @ scale_scores.scores.notna().to_numpy(int)
        )
        means_and_sds[:, item_counts > 0] = compute_means_and_sds(
            scale_scores.scores.to_numpy(), full_correlation.cases.weights, MIN_CELL_SIZE
        )
    table = {
        "items": item_counts,
        "alpha": alphas,
        "alpha_lower": lower,
        "alpha_upper": upper,
        "omega": omegas[0],
        "determinacy": np.nan if scales.is_declared or formula is None else formula.determinacy,
        "omega_lower": omegas[1],
        "omega_upper": omegas[2],
        "ordinal_alpha": np.nan if ordinal_alphas is None else ordinal_alphas,
        "mean": means_and_sds[0],
        "sd": means_and_sds[1],
        "n": row_counts,
    }
    if not full_correlation.cases.is_brand_means:  # alpha across brand means does not estimate reliability
        _report_low_reliability(scales.names, alphas, findings)
    return pd.DataFrame(table, scales.names)


def _compute_keyed_covariances(
    scales: Scales, full_correlation: CorrelationEstimate, scale_scores: ScaleScores | None
) -> list[Floats]:
    """Return each scale's covariances of the keyed items, in the units in which they are scored."""
    weights = (
        None if scale_scores is None else scale_scores.key.weights.reindex(columns=scales.names).to_numpy()
    )
    return scales.extract_keyed_blocks(full_correlation.pearson.covariances, weights)


def tabulate_scoring_key(
    scales: Scales, full_correlation: CorrelationEstimate, scale_scores: ScaleScores | None
) -> pd.DataFrame:
    """Return each scale item's factor, key, corrected item-total correlation and alpha if deleted."""
    cases, item_indices = full_correlation.cases, np.concatenate(scales.members)
    scale_indices = np.arange(len(scales.names)).repeat(list(map(len, scales.members)))
    item_total, alpha_if_deleted = np.hstack(
        [
            reliability.compute_item_total_statistics(block)
            for block in _compute_keyed_covariances(scales, full_correlation, scale_scores)
        ]
    )
    key = {
        "factor": scales.names[scale_indices],
        "key": (scales.keys[item_indices, scale_indices] * cases.keying_signs[item_indices]).astype(int),
        "item_total": item_total,
        "alpha_if_deleted": alpha_if_deleted,
    }
    return pd.DataFrame(key, cases.items[item_indices])


def _report_low_reliability(factors: pd.Index, alphas: Floats, findings: list[Finding]) -> None:
    low_alphas = {
        str(factor): alpha
        for factor, alpha in zip(factors, alphas, strict=True)
        if round(alpha, 2) < MIN_ACCEPTABLE_ALPHA
    }
    if low_alphas:
        message = make_message(
            "Alpha is under {least:r} for {scales}. The sum of those items has low reliability: look for one "
            "whose removal raises alpha, or write more.",
            least=MIN_ACCEPTABLE_ALPHA,
            scales=[
                make_message("{name} ({items:r})", name=factor, items=alpha)
                for factor, alpha in low_alphas.items()
            ],
        )
        findings.append(Finding("low-reliability", message, tuple(low_alphas)))
