"""Sentences on the confirmatory model, shared by the report, the manuscript and the terminal."""

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.adequacy.pages import describe_chi_square
from surveyfa.analyses.exploration.adequacy.result import ChiSquareTest
from surveyfa.analyses.measurement.confirmation.result import Confirmation, ModelFit
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, statistic_notes
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import Text

VERDICT_PHRASES = frozendict(
    {
        "good": make_message("fitted well"),
        "fair": make_message("fitted acceptably, though short of the usual criteria for a good fit"),
        "poor": make_message("fitted poorly"),
        "unclear": make_message(
            "had poor fit indices, but its misfit was not statistically significant in a sample of this size"
        ),
    }
)
STRUCTURE_LABELS = frozendict(
    {
        "one factor": make_message("One factor"),
        "correlated": make_message("Correlated factors"),
        "second-order": make_message("Second-order"),
        "bifactor": make_message("Bifactor"),
    }
)
MODEL_PHRASES = frozendict(
    {
        "one factor": make_message("the one-factor model"),
        "correlated": make_message("the model with correlated factors"),
        "second-order": make_message("the second-order model"),
        "bifactor": make_message("the bifactor model"),
    }
)


def describe_model(results: Results, confirmation: Confirmation) -> Message:
    """Return the model's name as a sentence subject, such as "The declared 3-factor model"."""
    factor_count = len(confirmation.keys.columns)
    structure_phrase = {
        "correlated": make_message("{n}-factor model", n=factor_count),
        "second-order": make_message("second-order model of {n} factors", n=factor_count),
        "bifactor": make_message("bifactor model with {n} specific factors", n=factor_count),
    }[confirmation.structure]
    if results.settings.scales and results.settings.scales_from == "theory":
        return make_message("The declared {model}", model=structure_phrase)
    return make_message("The {model} from the exploratory analysis", model=structure_phrase)


def describe_model_fit(results: Results, confirmation: Confirmation, is_detailed: bool = False) -> Text:
    """Return the fit verdict with CFI, RMSEA and SRMR. `is_detailed` adds the tests, TLI and CI."""
    model, fit = describe_model(results, confirmation), confirmation.fit
    if fit.verdict == "improper":
        return make_message(
            "{model} had no proper solution, so its fit and estimates are hardly interpretable.", model=model
        )
    if fit.verdict == "saturated":
        return make_message("{model} had no degrees of freedom, so its fit could not be tested.", model=model)
    brief_indices = make_message(
        "CFI = {cfi:r3}, RMSEA = {rmsea:r3}, SRMR = {srmr:r3}", cfi=fit.cfi, rmsea=fit.rmsea, srmr=fit.srmr
    )
    verdict = make_message(
        "{model} {verdict}: {indices}.",
        model=model,
        verdict=VERDICT_PHRASES[fit.verdict],
        indices=format_fit_indices(fit) if is_detailed else brief_indices,
    )
    return (
        verdict,
        statistic_notes.describe_calibrated_test(fit) if is_detailed else "",
        describe_fitted_sample(results, confirmation),
    )


def format_fit_indices(fit: ModelFit) -> Message:
    """Return the χ² test, CFI, TLI, RMSEA with its 90% CI, and SRMR as one phrase."""
    return make_message(
        "{test}, CFI = {cfi:r3}, TLI = {tli:r3}, RMSEA = {rmsea:r3}, 90% CI [{lower:r3}, {upper:r3}], SRMR "
        "= {srmr:r3}",
        test=describe_chi_square(ChiSquareTest(fit.chi_square, fit.df, fit.p_value)),
        cfi=fit.cfi,
        tli=fit.tli,
        rmsea=fit.rmsea,
        lower=fit.rmsea_lower,
        upper=fit.rmsea_upper,
        srmr=fit.srmr,
    )


def describe_fitted_sample(results: Results, confirmation: Confirmation) -> Text:
    """Return the sentence on whether the model was fitted to a holdout or to the exploratory rows."""
    origin = results.settings.scales_from if results.settings.scales else "explored-rows"
    if results.holdout is not None and origin == "all-rows":
        return make_message(
            "It was fitted to {n} of the respondents from whom it was derived, so its fit is optimistically "
            "biased.",
            n=confirmation.n,
        )
    if results.holdout is not None:
        return make_message(
            "It was fitted to the {n} respondents of the confirmatory sample.", n=confirmation.n
        )
    same_sample_caveat = make_message(
        "It was fitted to the data from which it was derived, so its fit is optimistically biased."
    )
    return "" if origin == "theory" else same_sample_caveat


def describe_base(results: Results, confirmation: Confirmation) -> Text:
    """Return the table note with the sample size, weighting, and any improper-solution warning."""
    sample_size_text = (
        make_message("n = {n} (confirmatory sample)", n=confirmation.n)
        if results.holdout is not None
        else make_message("N = {n}", n=confirmation.n)
    )
    return (
        base_notes.format_base_note(results, base_notes.append_weighted_label(results, sample_size_text)),
        base_notes.describe_smaller_scales(results) if results.holdout is None else "",
        make_message("The solution is improper.") if confirmation.fit.verdict == "improper" else "",
    )


def describe_scaling(confirmation: Confirmation) -> Text:
    """Return the note that χ² is scaled, or "" for `ml`."""
    return (
        ""
        if confirmation.estimator == "ml"
        else make_message("The χ² is scaled, and the indices are computed from it.")
    )


def describe_loading_range(confirmation: Confirmation) -> Text:
    """Return the range of the primary loadings, and a bifactor model's ECV and omega hierarchical."""
    loadings = confirmation.loadings[confirmation.keys.columns].where(confirmation.keys != 0)
    general_factor_text: Text = ""
    if confirmation.omega_hierarchical is not None:
        general_factor_text = make_message(
            "The general factor accounted for {ecv:.0%} of the common variance (ECV), and omega "
            "hierarchical was {omega:r}.",
            ecv=confirmation.ecv,
            omega=confirmation.omega_hierarchical,
        )
    primary_loadings = loadings.max(axis=1)  # for an item in two scales, the larger loading
    low, high = primary_loadings.min(), primary_loadings.max()
    range_text = make_message(
        "The items' standardised loadings on their assigned factors ranged from {low:r} to {high:r}.",
        low=low,
        high=high,
    )
    return range_text, general_factor_text


def describe_best_structure(confirmation: Confirmation, structures: pd.DataFrame) -> Text:
    """Return which structure has the lowest BIC or RMSEA, or "" with under two proper solutions."""
    best_models = [MODEL_PHRASES[name] for name in structures.index[structures["best"]]]
    if not best_models or (structures["verdict"] != "improper").sum() < 2:
        return ""
    criterion_name = "RMSEA" if confirmation.estimator == "wlsmv" else "BIC"
    is_poor = structures["verdict"] == "poor"
    return (
        make_message(
            "Of the structures with a proper solution, {index} was lowest for {best}.",
            index=criterion_name,
            best=best_models,
        ),
        make_message("Even that model fitted poorly.") if is_poor[structures["best"]].all() else "",
    )


def describe_convergent_validity(confirmation: Confirmation) -> Text:
    """Return sentences on composite reliability and the average variance extracted."""
    table = confirmation.validity
    low, high = table["composite_reliability"].min(), table["composite_reliability"].max()
    reliability_text = make_message(
        "Composite reliability ranged from {low:r} to {high:r}.", low=low, high=high
    )
    if len(table) == 1:
        reliability_text = make_message("Composite reliability was {value:r}.", value=low)
    if low_ave_scales := list(table.index[~table["converges"]]):
        return reliability_text, make_message(
            "The average variance extracted (AVE) was under .50 for {scales:all}.", scales=low_ave_scales
        )
    return reliability_text, make_message(
        "The average variance extracted (AVE) was at least .50 for every scale."
    )


def describe_discriminant_validity(confirmation: Confirmation) -> Text:
    """Return sentences on HTMT and the Fornell–Larcker criterion, or "" for a single scale."""
    if len(confirmation.validity) < 2:
        return ""
    pairs = [
        make_message("{first} and {second}", first=first, second=second)
        for first, second in confirmation.overlapping
    ]
    max_htmt = confirmation.htmt.where(~np.eye(len(confirmation.htmt), dtype=bool)).max(axis=None)
    htmt_text = (
        make_message(
            "HTMT was over .85 for {pairs:all}, so those scales have weak discriminant validity.", pairs=pairs
        )
        if pairs
        else make_message("No HTMT ratio was over .85 (the highest was {highest:r}).", highest=max_htmt)
    )
    if confirmation.structure == "bifactor":
        return htmt_text
    if failing_scales := list(confirmation.validity.index[~confirmation.validity["distinct"]]):
        return htmt_text, make_message(
            "The Fornell–Larcker criterion was not met for {scales:all}: the square root of the AVE did not "
            "exceed every correlation with another factor.",
            scales=failing_scales,
        )
    return htmt_text, make_message(
        "The square root of each AVE exceeded that factor's correlations with the others (the "
        "Fornell–Larcker criterion)."
    )


def describe_agreement(results: Results) -> Text:
    """Return sentences on how the exploratory factors differ from the declared scales, if any."""
    if not results.settings.scales:
        return ""
    if (agreement := results.agreement) is None:
        return make_message("The exploratory analysis retained no $factor, so it did not support the scales.")
    mismatched_items = [
        make_message("{item} (on {factor})", item=item, factor=factor)
        for item, factor in agreement.strays.items()
    ]
    differences = [
        make_message("The exploratory $factors did not separate {scales}.", scales=scales)
        for scales in agreement.merged
    ]
    if mismatched_items:
        differences.append(
            make_message(
                "In the exploratory analysis, these items had their primary loading outside their scale: "
                "{items}.",
                items=mismatched_items,
            )
        )
    if agreement.weak:
        differences.append(
            make_message(
                "In the exploratory analysis, {items} loaded under .30 on every $factor.",
                items=agreement.weak,
            )
        )
    return tuple(differences) or make_message("The exploratory $factors grouped the items as the scales do.")
