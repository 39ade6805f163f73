"""Choosing the number of factors to retain, and reporting on that choice."""

from surveyfa.analyses.exploration.retention.auto_count import has_items_per_factor
from surveyfa.analyses.exploration.retention.candidates import (
    CandidateSolutions,
    ExtractionMethod,
    has_variance,
)
from surveyfa.analyses.exploration.retention.model_fit import assess_fit, report_poor_fit
from surveyfa.analyses.exploration.retention.result import Retention
from surveyfa.analyses.exploration.retention.rules import RuleCounts
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.core.settings import RetentionRule, Settings
from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.efa.fit import compute_ledermann_bound
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.dropping import DroppedItems


def compute_max_factor_count(correlation: CorrelationEstimate, settings: Settings) -> int:
    """Return the largest number of factors that the items identify (for components, the rank).

    Raise SurveyError if `settings.factors` is larger, before any slow computation starts.
    """
    item_count, is_principal = len(correlation.matrix), settings.extraction == "principal"
    max_count = (
        int((correlation.eigendecomposition[0] > 1e-8).sum())
        if is_principal
        else compute_ledermann_bound(item_count)
    )
    if isinstance(settings.factors, int) and settings.factors > max_count:
        remedy = "Lower `factors`" + ("." if is_principal else ", or set `extraction='principal'`.")
        raise SurveyError(
            f"`factors={settings.factors}` is too many: these {item_count} items can identify at most "
            f"{max_count}. {remedy}"
        )
    return max_count


def retain_factors(
    max_count: int,
    rule_counts: RuleCounts,
    correlation: CorrelationEstimate,
    candidates: CandidateSolutions,
    drops: DroppedItems | None,
    settings: Settings,
    findings: list[Finding],
) -> Retention:
    """Return the number of factors to retain, with the fit of that and the adjacent counts.

    The count is `settings.factors` if that is a number, the count held fixed by automatic item removal, or
    else the rule's. It is reduced while any factor has no variance.
    """
    count_before_dropping = drops.factor_count if drops else None
    if (
        count_before_dropping
        and not isinstance(settings.factors, int)
        and count_before_dropping != rule_counts.by_rule[settings.factors]
    ):
        settings = settings.model_copy(update={"factors": count_before_dropping})
    if not correlation.cases.is_brand_means:
        _report_rule_disagreement(rule_counts.by_rule, rule_counts.is_borderline, settings, findings)
    if isinstance(settings.factors, int):
        rule, retained_count = None, settings.factors
    else:
        rule = settings.factors
        retained_count = _adjust_factor_count(
            rule_counts.by_rule[rule], max_count, correlation, candidates, findings
        )
        if not retained_count:
            _report_no_factors(rule_counts.by_rule, rule, findings)
            return Retention(0, rule, rule_counts.by_rule, rule_counts.table)
    method = ExtractionMethod(settings.extraction, settings.conventions)
    while True:
        solutions = _extract_adjacent_solutions(candidates, retained_count, max_count, method)
        effective_count = int(has_variance(solutions[retained_count]).sum())
        if effective_count >= retained_count:
            break
        _report_empty_factors(retained_count, effective_count, findings)
        retained_count = effective_count
    fits = {
        factor_count: assess_fit(correlation, loadings, settings, is_retained=factor_count == retained_count)
        for factor_count, loadings in solutions.items()
    }
    report_poor_fit(fits[retained_count], retained_count, findings)
    return Retention(retained_count, rule, rule_counts.by_rule, rule_counts.table, fits)


def _extract_adjacent_solutions(
    candidates: CandidateSolutions, retained_count: int, max_count: int, method: ExtractionMethod
) -> dict[int, Floats]:
    """Return unrotated loadings by factor count, for `retained_count` and its valid neighbours."""
    factor_counts = [
        count for count in (retained_count - 1, retained_count, retained_count + 1) if 0 < count <= max_count
    ]
    extractions = candidates.extract_solutions(factor_counts, method)
    return {
        count: extraction.loadings[0] for count, extraction in zip(factor_counts, extractions, strict=True)
    }


def _adjust_factor_count(
    rule_count: int,
    max_count: int,
    correlation: CorrelationEstimate,
    candidates: CandidateSolutions,
    findings: list[Finding],
) -> int:
    """Return `rule_count` capped at `max_count`, or raised to 2 where a brand map needs it."""
    if rule_count > max_count:
        message = make_message(
            "The rule asks for {count} $factors, but {items} items can identify only {most}, so that many "
            "are kept. To see them all, set `extraction` to principal.",
            count=rule_count,
            items=len(correlation.matrix),
            most=max_count,
        )
        findings.append(Finding("factors-capped", message))
        return max_count
    if (
        rule_count < 2 <= max_count
        and correlation.cases.responses.is_brand_study
        and _can_map_two_factors(rule_count, correlation, candidates)
    ):
        message = make_plural_message(
            "The rule keeps {count} $factor, but a map needs two. Read the second with care, or set "
            "`factors` to 1.",
            "The rule keeps {count} $factors, but a map needs two. Read the second with care, or set "
            "`factors` to 1.",
            rule_count,
        )
        findings.append(Finding("second-factor-added", message))
        return 2
    return rule_count


def _can_map_two_factors(
    rule_count: int, correlation: CorrelationEstimate, candidates: CandidateSolutions
) -> bool:
    """Return whether two factors may be retained for a brand map although the rule gives fewer.

    A map of brand means is descriptive and needs no test. Otherwise the rule must give one factor, and each
    of two factors must have primary items, if that model can be fitted.
    """
    if correlation.cases.is_brand_means:
        return True
    can_be_fitted = (
        not correlation.pearson.is_singular and compute_ledermann_bound(len(correlation.matrix)) >= 2
    )
    return rule_count == 1 and (not can_be_fitted or has_items_per_factor(candidates, 2))


def _report_no_factors(
    counts: dict[RetentionRule, int], rule: RetentionRule, findings: list[Finding]
) -> None:
    if not counts["parallel"]:
        reason = make_message("the items do not correlate more than in random data")
    elif rule == "auto":
        reason = make_message("the items correlate too weakly for two of them to load on one")
    else:
        reason = make_message("the chosen rule keeps none, although parallel analysis does")
    message = make_message(
        "No $factor is retained: {why}. Check that `items` names the right columns. To look anyway, set "
        "`factors` to a number.",
        why=reason,
    )
    findings.append(Finding("no-factors", message))


def _report_rule_disagreement(
    counts: dict[RetentionRule, int], is_borderline: bool, settings: Settings, findings: list[Finding]
) -> None:
    """Add a finding if the retention rules disagree: a warning if the count is uncertain.

    The rules differ on most real data, so disagreement alone is a note. Two are ignored: the variance rule
    answers a different question, and the Kaiser rule usually over-extracts.
    """
    retained_count = settings.factors if isinstance(settings.factors, int) else counts[settings.factors]
    eigenvalue_counts = counts["parallel"], counts["map"], counts["ekc"]
    if settings.factors == "auto":
        # MAP tends to under-extract and EKC rarely over-extracts, so a count below both is suspect.
        is_uncertain = (
            is_borderline
            or retained_count not in eigenvalue_counts
            or retained_count < min(counts["map"], counts["ekc"])
        )
    else:
        is_uncertain = retained_count not in (counts["auto"], *eigenvalue_counts)
    if not is_uncertain and {*eigenvalue_counts, counts["auto"]} == {retained_count}:
        return
    rule_summary = make_message(
        "the default rule {auto}, parallel analysis {parallel}, MAP {map}, empirical Kaiser {ekc}, Kaiser "
        "{kaiser}",
        **{str(rule): count for rule, count in counts.items() if rule != "variance"},
    )
    if not is_uncertain:
        message = make_message(
            "The rules give different numbers of $factors, as they often do: {listed}.", listed=rule_summary
        )
    elif is_borderline and settings.factors == "auto":
        message = make_message(
            "The number of $factors is in doubt: {more} would fit better than {kept}, but two of them would "
            "be hard to distinguish. Try both with `factors`, and keep the one whose $factors you can name.",
            more=retained_count + 1,
            kept=retained_count,
        )
    else:
        message = make_message(
            "The number of $factors is in doubt: {listed}. Try the neighbouring counts with `factors`, and "
            "keep the one whose $factors you can name.",
            listed=rule_summary,
        )
    findings.append(Finding("rules-disagree", message, level="warning" if is_uncertain else "note"))


def _report_empty_factors(requested_count: int, effective_count: int, findings: list[Finding]) -> None:
    """Add a finding that only `effective_count` factors have variance; raise SurveyError if 0."""
    if not effective_count:
        raise SurveyError(
            "The items are uncorrelated, so no factor can be extracted. Check `items` and `factors`."
        )
    message = make_message(
        "The correlations are reproduced in full by fewer $factors than the {count} asked for, so {real} are "
        "kept.",
        count=requested_count,
        real=effective_count,
    )
    findings.append(Finding("factors-capped", message))
