"""Filtering the exploratory analysis's findings by their relevance to the requested analyses."""

from collections.abc import Mapping
from dataclasses import replace

from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings

FACTORABILITY_CODES = ("no-factors", "no-correlation", "low-kmo", "low-msa", "rules-disagree", "small-sample")
EXPLORATORY_CODES = ("no-factors", "low-msa", "rules-disagree", "thin-factors", "heywood")


def select_relevant_findings(
    findings: tuple[Finding, ...],
    settings: Settings,
    preferences: Mapping[str, Preference],
    *,
    has_factors: bool,
    is_brand_study: bool,
) -> tuple[Finding, ...]:
    """Return `findings`, with warnings about factors downgraded if no conclusion depends on them."""
    if is_brand_study:
        return findings
    if settings.scales and settings.factors == "auto" and not settings.holdout and settings.drop != "auto":
        return tuple(replace(entry, level="note") if _is_exploratory(entry) else entry for entry in findings)
    if has_factors or not any(
        entry.key_drivers and entry.key_drivers.linked for entry in preferences.values()
    ):
        return findings
    message = make_message("The items form no $factor, and key drivers need none.")
    other_findings = (finding for finding in findings if finding.code not in FACTORABILITY_CODES)
    return *other_findings, Finding("no-factors", message, level="note")


def _is_exploratory(finding: Finding) -> bool:
    """Return whether `finding` concerns the exploratory model.

    A confirmatory model's `poor-fit` finding lists its scales in `items`; the exploratory one has none.
    """
    return finding.code in EXPLORATORY_CODES or (finding.code == "poor-fit" and not finding.items)
