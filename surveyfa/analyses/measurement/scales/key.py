"""Each scale's items, declared or derived from the factors, and checks of the user's scoring key."""

import numpy as np

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.retention.auto_count import compute_default_pattern
from surveyfa.analyses.exploration.retention.candidates import CandidateSolutions
from surveyfa.analyses.exploration.retention.result import Retention
from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.arrays import compute_outer
from surveyfa.numerics.efa.fit import compute_ledermann_bound
from surveyfa.numerics.efa.retention import make_scoring_keys
from surveyfa.numerics.scales import reliability
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.scales import Scales

MIN_CONFLICT_CORRELATION = 0.1
"""A small correlation, by Cohen's convention."""


def find_scales(model: FactorModel) -> Scales:
    """Return one scale per factor: its items with a salient primary loading, keyed by its sign."""
    order = model.display_order
    members = [order[is_primary] for is_primary in model.primary_loading_mask[order].T]
    return Scales(
        model.factors, np.sign(model.pattern) * model.primary_loading_mask, members, is_declared=False
    )


def check_declared_key(
    scales: Scales, full_correlation: CorrelationEstimate, findings: list[Finding]
) -> bool:
    """Add a `key-conflict` finding for each declared scale whose key the data contradict.

    An item conflicts if its sign on the keyed items' first principal component opposes the majority, and its
    corrected item-total correlation after reflection exceeds both `MIN_CONFLICT_CORRELATION` and 2/√n. Always
    return True, so that `check_reverse_setting` is skipped.
    """
    threshold = max(MIN_CONFLICT_CORRELATION, 2 / full_correlation.pearson.effective_n**0.5)
    blocks = scales.extract_keyed_blocks(full_correlation.pearson.correlations)
    for name, item_indices, block in zip(scales.names, scales.members, blocks, strict=True):
        component_signs = np.where(np.linalg.eigh(block)[1][:, -1] < 0, -1.0, 1.0)
        component_signs *= np.sign(component_signs.sum()) or component_signs[0]
        is_conflicting = (component_signs < 0) & (
            reliability.compute_item_total_statistics(block * compute_outer(component_signs))[0] > threshold
        )
        if conflicting_items := full_correlation.cases.get_item_names(item_indices[is_conflicting]):
            message = make_message(
                "The answers contradict the key of {scale}: {items} would be keyed opposite to the rest. The "
                "scale is scored as it was declared. Check the wordings, and the minus signs in `scales`.",
                scale=name,
                items=conflicting_items,
            )
            findings.append(Finding("key-conflict", message, conflicting_items))
    return True


def check_reverse_setting(
    model: FactorModel, candidates: CandidateSolutions, retention: Retention, findings: list[Finding]
) -> None:
    """Add a `key-conflict` finding if the loadings contradict the `reverse` setting.

    After reverse-keying, a scale's items should all load with one sign. Those with the minority sign are the
    conflicts. Nothing is checked if no item is reverse-keyed.
    """
    cases, pattern, auto_count = model.cases, model.pattern, retention.counts["auto"]
    if not (is_reversed := cases.keying_signs < 0).any():
        return
    # Too few factors can merge correctly keyed scales that correlate negatively, so use the `auto` count.
    if (
        retention.factors < auto_count <= compute_ledermann_bound(len(pattern))
        and not model.correlation.pearson.is_singular
    ):
        pattern = compute_default_pattern(candidates, auto_count)
    keys = make_scoring_keys(pattern, SALIENT_LOADING)
    is_conflicting = keys @ np.where(keys.sum(axis=0) >= 0, 1, -1) < 0
    if not is_conflicting.any():
        return
    wrongly_reversed = cases.get_item_names(is_conflicting & is_reversed)
    not_reversed = cases.get_item_names(is_conflicting & ~is_reversed)
    changes = [
        *([make_message("remove {items:all}", items=wrongly_reversed)] if wrongly_reversed else []),
        *([make_message("add {items:all}", items=not_reversed)] if not_reversed else []),
    ]
    message = make_message(
        "The answers contradict `reverse`: keyed as it says, {items} would be scored in the opposite "
        "direction to the rest of the scale. Reliability and the scoring key follow the answers. Check the "
        "wordings, and then in `reverse`: {changes}.",
        items=cases.get_item_names(is_conflicting),
        changes=changes,
    )
    findings.append(Finding("key-conflict", message, cases.get_item_names(is_conflicting)))
