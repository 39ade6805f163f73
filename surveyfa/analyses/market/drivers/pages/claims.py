"""Sentences that report the key drivers."""

from collections.abc import Iterable

import pandas as pd

from surveyfa.analyses.market.drivers.result import KeyDrivers
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import Text, truncate_labels

MAX_NAMED_ITEMS = 3
MAX_WORDING_EMS = 22


def list_analysed_preferences(results: Results) -> list[str]:
    """Return the names of the preferences that have key drivers."""
    return [preference_name for preference_name, result in results.preferences.items() if result.key_drivers]


def get_key_drivers(results: Results, preference_name: str) -> tuple[pd.DataFrame, KeyDrivers]:
    """Return a preference's table of item drivers and its `KeyDrivers` summary, which must exist."""
    result = results.preferences[preference_name]
    assert result.item_drivers is not None
    assert result.key_drivers is not None
    return result.item_drivers, result.key_drivers


def quote_items(results: Results, items: Iterable[str]) -> list[Message]:
    """Return the wordings of `items`, shortened and in quotation marks."""
    all_items = results.responses.data.columns
    wordings = truncate_labels(
        [results.responses.wordings[item].rstrip(".。") for item in all_items], MAX_WORDING_EMS
    )
    return [
        make_message("“{name}”", name=wordings[all_items.get_indexer(pd.Index([item]))[0]]) for item in items
    ]


def format_item_list(results: Results, items: Iterable[str]) -> Message:
    """Return the quoted wordings of `items` as one phrase joined by "and". `items` must not be empty."""
    *preceding, last = quote_items(results, items)
    return make_message("{others} and {last}", others=preceding, last=last) if preceding else last


def summarise_key_drivers(results: Results) -> list[Text]:
    """Return the first preference's leading items, R² and fixes, then the others' leading items."""
    lines = [
        (
            describe_leading_items(results, preference_name),
            describe_item_r_squared(results, preference_name),
            describe_first_fix(results, preference_name),
        )
        for preference_name in list_analysed_preferences(results)
    ]
    return [line for line in (*lines[0], *(sentences[0] for sentences in lines[1:])) if line]


def describe_leading_items(results: Results, preference_name: str) -> Text:
    """Return a sentence on the most important item, or on the items that are statistically tied."""
    table, summary = get_key_drivers(results, preference_name)
    preference_label = variable_labels.get_preference_label(results, preference_name)
    if not summary.linked:
        return make_message("No item is clearly linked to “{preference}”.", preference=preference_label)
    if len(summary.leaders) == 1:
        sentence = make_message(
            "{item} matters most to “{preference}”.",
            item=quote_items(results, summary.leaders),
            preference=preference_label,
        )
        return sentence, _describe_negative_items(results, preference_name, summary.leaders)
    if len(summary.leaders) <= MAX_NAMED_ITEMS:
        sentence = make_message(
            "{items} matter most to “{preference}”, in no clear order.",
            items=format_item_list(results, summary.leaders),
            preference=preference_label,
        )
        return sentence, _describe_negative_items(results, preference_name, summary.leaders)
    return make_message(
        "No one item is shown to matter most to “{preference}”: {item} comes first, but is not clearly ahead "
        "of {count} others.",
        preference=preference_label,
        item=quote_items(results, table.index[:1]),
        count=len(summary.leaders) - 1,
    )


def _describe_negative_items(results: Results, preference_name: str, items: Iterable[str]) -> Text:
    negative_items = [
        item for item in items if get_key_drivers(results, preference_name)[0]["less_is_better"][item]
    ]
    return (
        make_message("Less is better for {items}.", items=format_item_list(results, negative_items))
        if negative_items
        else ""
    )


def describe_item_r_squared(results: Results, preference_name: str) -> Message:
    """Return a sentence on the share of the preference's variance that the items explain."""
    preference_label = variable_labels.get_preference_label(results, preference_name)
    outcome_phrase = make_message("the variation in “{preference}”", preference=preference_label)
    if get_key_drivers(results, preference_name)[1].centred:
        outcome_phrase = make_message(
            "how a person's “{preference}” varies between brands", preference=preference_label
        )
    share = results.preferences[preference_name].item_r_squared
    return make_message("Together the items explain {share:.0%} of {what}.", share=share, what=outcome_phrase)


def describe_top_importance(results: Results, preference_name: str) -> Text:
    """Return a sentence on the summed importance of the top `MAX_NAMED_ITEMS` items."""
    table, summary = get_key_drivers(results, preference_name)
    if not summary.linked:
        return describe_leading_items(results, preference_name)
    top_shares = table["importance"].head(min(MAX_NAMED_ITEMS, len(table) - 1))
    return make_message(
        "The top {count} of the {items} items carry {share:.0%} of the importance for “{preference}”.",
        count=len(top_shares),
        items=len(table),
        share=top_shares.sum(),
        preference=variable_labels.get_preference_label(results, preference_name),
    )


def split_items_to_fix(results: Results, preference_name: str) -> tuple[list[str], list[str]]:
    """Return the items with priority `fix` as two lists: those not borderline, and those borderline."""
    table, summary = get_key_drivers(results, preference_name)
    borderline_items = [item for item in summary.fix_first if table["borderline"][item]]
    return [item for item in summary.fix_first if item not in borderline_items], borderline_items


def describe_benchmark(results: Results, preference_name: str) -> Message:
    """Return the benchmark's name, with the wave if the comparison uses only one."""
    benchmark = variable_labels.get_benchmark_label(results)
    wave = get_key_drivers(results, preference_name)[1].wave
    return make_message("{benchmark} in {wave}", benchmark=benchmark, wave=wave) if wave else benchmark


def explain_benchmark(results: Results) -> Text:
    """Return how the brands in the focus brand's benchmark are weighted."""
    if results.settings.competitors and results.positioning:
        competitors = [
            brand for brand in results.positioning.comparable if brand != results.positioning.focus
        ]
        return make_message("The benchmark is the plain mean of {brands}.", brands=competitors)
    return (
        ""
        if results.settings.competitors
        else make_message("In the rest of the market, each brand counts by its share of first choices.")
    )


def split_by_direction(
    results: Results, preference_name: str, items: Iterable[str]
) -> tuple[list[str], list[str]]:
    """Return the advised `items` as two lists: those where higher is better, and those where lower is."""
    directions = (
        results.preferences[preference_name].advice.set_index("item")["direction"].reindex(list(items))
    )
    return list(directions.index[directions > 0]), list(directions.index[directions < 0])


def describe_first_fix(results: Results, preference_name: str) -> Text:
    """Return a sentence on the important, low-performing items, or an empty string without advice."""
    summary = get_key_drivers(results, preference_name)[1]
    definite_items, borderline_items = split_items_to_fix(results, preference_name)
    if results.preferences[preference_name].advice.empty:
        return ""
    performance_phrase = make_message("rated worse than the other drivers on average")
    if summary.measure == "lead":
        performance_phrase = make_message(
            "rated worse for {brand} than for {benchmark}",
            brand=results.settings.focus,
            benchmark=describe_benchmark(results, preference_name),
        )
    best_moves = results.preferences[preference_name].best_moves
    if best_moves and summary.fix_first:  # include the best move's items, so that the slides agree
        move_items = [
            item for item in (*best_moves[0].more, *best_moves[0].less) if item in summary.fix_first
        ]
        if items := list(dict.fromkeys([*move_items, *definite_items[:MAX_NAMED_ITEMS]])):
            return make_message(
                "Fix {items}: important, and {low}.",
                items=format_item_list(results, items),
                low=performance_phrase,
            )
    if definite_items:
        return make_message(
            "Fix {items} first: important, and {low}.",
            items=format_item_list(results, definite_items[:MAX_NAMED_ITEMS]),
            low=performance_phrase,
        )
    if borderline_items:
        return make_message(
            "Nothing is clearly the first thing to fix. Look first at {items}.",
            items=format_item_list(results, borderline_items[:MAX_NAMED_ITEMS]),
        )
    return make_message("No clear driver is both important and {low}.", low=performance_phrase)


def format_item_importance(results: Results, preference_name: str, item: str) -> Text:
    """Return the item's wording with its importance and 95% interval."""
    row = get_key_drivers(results, preference_name)[0].loc[item]
    return make_message(
        "{item}: {share:.0%} ({lower:.0%} to {upper:.0%})",
        item=quote_items(results, [item]),
        share=row["importance"],
        lower=row["lower"],
        upper=row["upper"],
    )


def describe_sign_reversals(results: Results, preference_name: str) -> Text:
    """Return a sentence on the items whose slope significantly opposes their correlation, if any."""
    table = get_key_drivers(results, preference_name)[0]
    if not table["against"].any():
        return ""
    return make_message(
        "With the other items held still, the link reverses for {items}, so no advice rests on that.",
        items=format_item_list(results, table.index[table["against"]]),
    )


def describe_base(results: Results, preference_name: str) -> Message:
    """Return the note on the numbers of respondents and rows behind the key drivers."""
    summary = get_key_drivers(results, preference_name)[1]
    clustered_count = make_message(
        "{people} respondents, {rows} sets of ratings", people=summary.respondents, rows=summary.rows
    )
    count = (
        make_message("N = {n}", n=summary.rows) if summary.rows == summary.respondents else clustered_count
    )
    size = base_notes.append_weighted_label(results, count)
    return make_message(
        "Base, with an answer to “{preference}”: {size}.",
        preference=variable_labels.get_preference_label(results, preference_name),
        size=size,
    )
