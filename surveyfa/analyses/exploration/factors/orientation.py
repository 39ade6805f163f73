"""Ordering, reflecting and naming the factors. This is done once, and all later results derive from it."""

from collections.abc import Mapping
from itertools import count

import numpy as np

from surveyfa.core.cutoffs import MIN_END_STRENGTH, SALIENT_LOADING
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings.field_types import FactorName
from surveyfa.numerics.arrays import Floats, compute_column_signs, get_diagonal
from surveyfa.numerics.efa.retention import make_scoring_keys
from surveyfa.sample.cases import Cases
from surveyfa.sample.scales import Scales


def compute_orientation(
    pattern: Floats, phi: Floats, cases: Cases, names: Mapping[str, FactorName], findings: list[Finding]
) -> tuple[Floats, list[str]]:
    """Return the (factors, factors) signed permutation that orients the factors, and their labels.

    Named factors come first, with the sign that their markers give. The rest follow by descending variance,
    labelled F1, F2 and so on by position.
    """
    signs = compute_column_signs(pattern)[0]
    if cases.responses.is_brand_study:
        # Slides label an unnamed factor by the items at its positive pole, so that pole must not be weak.
        original_pattern = pattern * cases.keying_signs[:, None] * signs
        signs = np.where(
            original_pattern.max(axis=0) < MIN_END_STRENGTH * -original_pattern.min(axis=0), -signs, signs
        )
    names = _remove_dropped_markers(names, cases) if cases.parent_cases else names
    assignments = _assign_names(pattern * cases.keying_signs[:, None], list(cases.items), names, findings)
    for factor, sign in assignments.values():
        signs[factor] = sign
    named_indices = [factor for factor, _ in assignments.values()]
    by_variance = np.argsort(-get_diagonal(phi @ pattern.T @ pattern).round(12), kind="stable")
    order = named_indices + [int(factor) for factor in by_variance if factor not in named_indices]
    default_labels = (f"F{number}" for number in count(len(named_indices) + 1) if f"F{number}" not in names)
    labels = [*assignments, *(next(default_labels) for _ in order[len(named_indices) :])]
    return np.diag(signs)[:, order], labels


def derive_names_from_scales(pattern: Floats, scales: Scales, cases: Cases) -> dict[str, FactorName]:
    """Return a name, with its markers, for each declared scale that matches one factor.

    A scale and a factor match if more than half of the items of each belong to the other. A factor that also
    has most of another scale's items merges the two, and takes neither name.
    """
    scale_mask, factor_mask = scales.keys != 0, make_scoring_keys(pattern, SALIENT_LOADING) != 0
    overlap_counts = scale_mask.T @ factor_mask.astype(int)
    larger_sizes = np.maximum.outer(scale_mask.sum(axis=0), factor_mask.sum(axis=0))
    is_merged = (2 * overlap_counts > scale_mask.sum(axis=0)[:, None]).sum(axis=0) > 1
    is_match = (2 * overlap_counts > larger_sizes) & ~is_merged
    signs = np.where(scales.keys * cases.keying_signs[:, None] < 0, "-", "+")
    return {
        scales.names[scale_index]: FactorName(
            markers=tuple(signs[i, scale_index] + cases.items[i] for i in scales.members[scale_index])
        )
        for scale_index in np.flatnonzero(is_match[:, is_match.sum(axis=0) == 1].any(axis=1)).tolist()
    }


def parse_marker(marker: str, items: list[str]) -> tuple[str, int]:
    """Return a marker's item and sign, which is -1 if it marks the factor's negative pole.

    An exact item name takes precedence over a leading sign.
    """
    if marker in items or not marker.startswith(("-", "\N{MINUS SIGN}", "+")):
        return marker, 1
    return marker[1:].strip(), 1 if marker[0] == "+" else -1


def _remove_dropped_markers(names: Mapping[str, FactorName], cases: Cases) -> dict[str, FactorName]:
    """Return `names` without the markers that were dropped, unless a name would have none left."""
    items = list(cases.before_dropping.items)
    dropped = cases.before_dropping.items.difference(cases.items)
    filtered_names = {}
    for name, factor_name in names.items():
        markers = tuple(
            marker for marker in factor_name.markers if parse_marker(marker, items)[0] not in dropped
        )
        filtered_names[name] = factor_name.model_copy(update={"markers": markers or factor_name.markers})
    return filtered_names


def _assign_names(
    original_pattern: Floats, items: list[str], names: Mapping[str, FactorName], findings: list[Finding]
) -> dict[str, tuple[int, int]]:
    """Return the (factor index, sign) of each name that matches a factor no other name matches."""
    matches = {
        name: match
        for name in names
        if (match := _match_markers(name, names[name], original_pattern, items, findings))
    }
    names_by_factor: dict[int, list[str]] = {}
    for name, (factor, _) in matches.items():
        names_by_factor.setdefault(factor, []).append(name)
    for competing_names in names_by_factor.values():
        if len(competing_names) > 1:
            message = make_message(
                "The markers of {names} load on one and the same $factor, so it takes none of those names. "
                "Try more $factors, or give the merged $factor one name.",
                names=competing_names,
            )
            findings.append(Finding("name-unmatched", message, tuple(competing_names)))
    return {name: match for name, match in matches.items() if len(names_by_factor[match[0]]) == 1}


def _match_markers(
    name: str, factor_name: FactorName, original_pattern: Floats, items: list[str], findings: list[Finding]
) -> tuple[int, int] | None:
    """Return the (index, sign) of the primary factor of more than half of the name's markers.

    If there is none, add a finding and return None.
    """
    markers = dict(parse_marker(marker, items) for marker in factor_name.markers)
    sign_by_index = {items.index(item): sign for item, sign in markers.items() if item in items}
    absent_items = tuple(item for item in markers if item not in items)
    if not sign_by_index:
        message = make_message(
            "The name {name} is not used, because none of its markers ({items}) is an item.",
            name=name,
            items=absent_items,
        )
        findings.append(Finding("name-unmatched", message, absent_items))
        return None
    if absent_items:
        message = make_message(
            "Markers of {name} that are not among the items: {items}. It follows the others.",
            name=name,
            items=absent_items,
        )
        findings.append(Finding("markers-absent", message, absent_items, level="note"))
    loadings = original_pattern[list(sign_by_index)] * np.array(list(sign_by_index.values()))[:, None]
    primary_factors = abs(loadings).argmax(axis=1)
    factor = int(np.bincount(primary_factors).argmax())
    if 2 * (primary_factors == factor).sum() > len(primary_factors):
        return factor, -1 if loadings[primary_factors == factor, factor].sum() < 0 else 1
    marker_items = tuple(items[item_index] for item_index in sign_by_index)
    message = make_message(
        "The name {name} is not used, because its markers ({items}) are spread over several $factors. Choose "
        "markers from one $factor's naming card, or try fewer $factors.",
        name=name,
        items=marker_items,
    )
    findings.append(Finding("name-unmatched", message, marker_items))
    return None
