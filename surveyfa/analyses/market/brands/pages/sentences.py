"""Client sentences for a brand study. They report computed results and run no tests."""

import pandas as pd

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.brands.pages import moves, standings
from surveyfa.analyses.market.brands.pages.dimensions import describe_direction
from surveyfa.analyses.market.brands.result import Positioning
from surveyfa.analyses.market.drivers.pages import describe_drivers
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import factor_labels, variable_labels
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.document.text import Text, measure_ems

MIN_GAP_SHARE = 0.15
"""The share of a preference gap that some factor must account for to be named as its source."""
MAX_HEADLINE_NAMES_EMS = 55
CAUSALITY_CAVEAT = make_message(
    "These are associations in people's ratings, not proof of cause: test a move before investing in it."
)


def get_positioning(results: Results) -> Positioning:
    """Return `results.positioning`, which must not be None."""
    assert results.positioning is not None
    return results.positioning


def find_focus_index(results: Results, brand_order: pd.Index) -> int | None:
    """Return the index of the focus brand in `brand_order`, or None if it is absent."""
    return next(
        (index for index, brand in enumerate(brand_order) if brand == get_positioning(results).focus), None
    )


def get_main_preference(results: Results) -> str | None:
    """Return the name of the first preference, or None if there is none."""
    return next(iter(results.preferences), None)


def describe_main_result(results: Results) -> Text:
    """Return the deck's headline: the rank and best move or, without a preference, the brand image."""
    preference_name, focus = get_main_preference(results), get_positioning(results).focus
    if preference_name is None:
        return (
            append_base_note(
                describe_brand_image(results, focus), slide_bases.describe_small_brand_bases(results, focus)
            )
            if focus
            else describe_separating_factors(results)
        )
    current_standings = standings.get_current_standings(results, preference_name)
    rank_sentence = append_base_note(
        standings.describe_rank(results, current_standings),
        standings.describe_small_bases(results, current_standings, 1),
    )
    if results.preferences[preference_name].options:
        return rank_sentence, moves.describe_best_moves(results, preference_name)
    return rank_sentence, describe_drivers(results, preference_name)


def append_base_note(sentence: Text, base_note: Text) -> Text:
    """Return `sentence`, followed by `base_note` if that is not empty."""
    return (sentence, base_note) if base_note else sentence


def describe_pooled_scores(results: Results, preference_name: str) -> Text:
    """Return the scorecard's headline: two brands' mean preference over all waves."""
    pooled_standings = standings.get_pooled_standings(results, preference_name)
    return append_base_note(
        standings.describe_scores(results, pooled_standings),
        standings.describe_small_bases(results, pooled_standings, 2),
    )


def list_key_findings(results: Results) -> list[Text]:
    """Return up to three key findings, chosen by whether there is a preference and a focus brand."""
    preference_name, focus = get_main_preference(results), get_positioning(results).focus
    if preference_name:
        current_standings = standings.get_current_standings(results, preference_name)
        scores_sentence = standings.describe_scores(results, current_standings)
        if focus:
            # The gap's test pools all waves, so it does not apply to one wave's means.
            gap_sentence = "" if current_standings.wave else describe_preference_gap(results, preference_name)
            return [
                (scores_sentence, gap_sentence),
                (describe_brand_image(results, focus), describe_nearest_rival(results)),
                describe_drivers(results, preference_name),
            ]
        return [
            scores_sentence,
            describe_drivers(results, preference_name),
            (
                describe_separating_factors(results),
                describe_widest_factor(results) if get_positioning(results).separating else "",
            ),
        ]
    if focus:
        return [
            describe_separating_factors(results),
            describe_brand_image(results, focus),
            describe_nearest_rival(results),
        ]
    return [
        describe_separating_factors(results),
        *(describe_factor_extremes(results, factor) for factor in get_positioning(results).separating[:2]),
    ]


def describe_preference_gap(results: Results, preference_name: str) -> Text:
    """Return whether the focus brand's gap to its best rival is significant, and which factor adds most."""
    result = results.preferences[preference_name]
    pair = standings.get_pooled_standings(results, preference_name).find_comparison_pair(results)
    if pair is None or result.gaps is None or result.gap_parts is None or results.is_brand_means:
        return ""
    if not result.gaps["clear"][pair[1]] and result.gaps["p_value"][pair[1]] < SIGNIFICANCE_LEVEL:
        if get_positioning(results).adjusted:
            return make_message("That gap could be chance, or come from who rated which brand.")
        return make_message("Among so many rivals, that gap could be chance.")
    if not result.gaps["clear"][pair[1]]:
        return make_message("That gap could be chance.")
    gap_shares = result.gap_parts.T[pair[1]] / result.gaps["gap"][pair[1]]
    if gap_shares.max() < MIN_GAP_SHARE:
        return make_message("The gap is clear, but no dimension accounts for much of it.")
    if gap_shares.idxmax() not in result.consistent_drivers or len(gap_shares) == 1:
        return make_message("The gap is clear.")
    return make_message(
        "The gap is clear, and of the dimensions, “{name}” adds most to it.",
        name=factor_labels.format_dimension_label(results, str(gap_shares.idxmax())),
    )


def describe_separating_factors(results: Results) -> Text:
    """Return a sentence on how many factors separate the brands, with their names if those fit."""
    separating = get_positioning(results).separating
    names = [
        factor_labels.format_dimension_label(results, factor)
        for factor in results.naming
        if factor in separating
    ]
    count_phrase = make_plural_message("{count} dimension", "{count} dimensions", len(results.naming))
    if not names:
        return make_message(
            "The ratings form {count}, but the brands do not clearly differ there.", count=count_phrase
        )
    if len(names) < len(results.naming):
        count_phrase = make_message("{n} of the {count}", n=len(names), count=count_phrase)
    if measure_ems("".join(names)) > MAX_HEADLINE_NAMES_EMS:
        return make_message("People tell the brands apart on {count}.", count=count_phrase)
    return make_message("People tell the brands apart on {count}: {names}.", count=count_phrase, names=names)


def describe_brand_image(results: Results, brand: str) -> Text:
    """Return a sentence on the factor with the brand's largest significant departure from its benchmark."""
    departures = get_positioning(results).standing.T[brand]
    values = {"brand": brand, "benchmark": variable_labels.get_benchmark_label(results)}
    if not departures.any():
        return make_message("{brand} does not clearly stand out from {benchmark} on any dimension.", **values)
    factor = str(departures.abs().idxmax())
    values["name"] = factor_labels.format_dimension_label(results, factor)
    if departures[factor] > 0:
        return make_message(
            "Against {benchmark}, {brand} stands out most for being high on “{name}”.", **values
        )
    return make_message("Against {benchmark}, {brand} stands out most for being low on “{name}”.", **values)


def describe_map(results: Results) -> Text:
    """Return the direction in which preference rises on the first plane, or else its extreme brands."""
    positioning, preference_name = get_positioning(results), get_main_preference(results)
    if (
        preference_name
        and positioning.planes
        and preference_name in positioning.plane(*positioning.planes[0]).wedges
    ):
        result = results.preferences[preference_name]
        slopes, drivers = result.coefficients["estimate"], result.consistent_drivers
        directions = [
            describe_direction(results, factor, slopes[factor])
            for factor in positioning.planes[0]
            if factor in drivers
        ]
        if len(directions) == 2:
            return make_message("Preference rises {one} and {other}.", one=directions[0], other=directions[1])
        if directions:
            return make_message("Preference rises {one}.", one=directions[0])
    return describe_factor_extremes(
        results, positioning.planes[0][0] if positioning.planes else positioning.brands.columns[0]
    )


def get_nearest_rival(results: Results) -> str:
    """Return the nearest of the brands that the focus brand is compared with."""
    positioning = get_positioning(results)
    assert positioning.rivals is not None
    return next(brand for brand in positioning.rivals.index if brand in positioning.comparable)


def describe_nearest_rival(results: Results) -> Text:
    """Return a sentence on the focus brand's nearest rival, and whether the two differ significantly."""
    positioning = get_positioning(results)
    if positioning.rivals is None or positioning.rivals.empty:
        return ""
    rival = get_nearest_rival(results)
    values = {"brand": positioning.focus, "rival": rival}
    if positioning.rivals["distinct"][rival]:
        return make_message(
            "The nearest rival of {brand} is {rival}, though people do tell them apart.", **values
        )
    if positioning.rivals["p_value"].notna()[rival]:
        return make_message(
            "The nearest rival of {brand} is {rival}, and the two are not shown to differ.", **values
        )
    return make_message("The nearest rival of {brand} is {rival}.", **values)


def describe_factor_extremes(results: Results, factor: str) -> Text:
    """Return a sentence on the highest and lowest brands on `factor`, among those with an adequate base."""
    positioning = get_positioning(results)
    all_scores = positioning.brands[factor]
    scores = all_scores.drop(list(positioning.low_base))
    factor_label = factor_labels.format_dimension_label(results, factor)
    if factor not in positioning.separating:
        return make_message("On “{name}”, the brands do not clearly differ.", name=factor_label)
    highest_brand, lowest_brand = scores.idxmax(), scores.idxmin()
    sentence = make_message(
        "On “{name}”, {high} stands highest and {low} lowest.",
        name=factor_label,
        high=highest_brand,
        low=lowest_brand,
    )
    if {all_scores.idxmax(), all_scores.idxmin()} != {highest_brand, lowest_brand}:
        sentence = make_message("Of the brands with an adequate base: {sentence}", sentence=sentence)
    return append_base_note(
        sentence, slide_bases.describe_small_brand_bases(results, highest_brand, lowest_brand)
    )


def describe_widest_factor(results: Results) -> Text:
    """Return a sentence on the extreme brands of the separating factor with the widest range."""
    return (
        describe_factor_extremes(results, get_positioning(results).separating[0])
        if get_positioning(results).separating
        else describe_separating_factors(results)
    )


def describe_default_caveat(results: Results) -> Text:
    """Return the main caveat for the study's design, used where no finding supplies one."""
    if results.is_brand_means:
        return make_message(
            "The map rests on brand means alone, so it describes these brands and tests nothing."
        )
    if preference_name := get_main_preference(results):
        return describe_explained_variance(results, preference_name), CAUSALITY_CAVEAT
    if results.external:
        return make_message(
            "The map rests on the people who described the brands, and not on those who judged them."
        )
    return make_message(
        "No preference was measured, so the map shows how brands are seen, not what people want."
    )


def describe_explained_variance(results: Results, preference_name: str) -> Text:
    """Return a sentence on the R² of the preference's regression on the factors."""
    share = round(results.preferences[preference_name].r_squared, 2)
    preference_label = variable_labels.get_preference_label(results, preference_name)
    outcome_phrase = make_message("the variation in “{preference}”", preference=preference_label)
    if preference_name in results.responses.choices:
        outcome_phrase = make_message(
            "which brand a person chooses in “{preference}”", preference=preference_label
        )
    elif results.sample and results.sample.centred:
        outcome_phrase = make_message(
            "how a person's “{preference}” varies between brands", preference=preference_label
        )
    return make_message(
        "The dimensions explain {share:.0%} of {what}, and leave out {rest:.0%}.",
        share=share,
        rest=1 - share,
        what=outcome_phrase,
    )
