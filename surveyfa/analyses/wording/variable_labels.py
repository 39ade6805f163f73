"""What a report calls its preferences, groups, other columns and benchmark."""

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording.short_names import MAX_NAME_WIDTH, make_short_name
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import truncate_labels


def describe_preference_direction(results: Results, name: str) -> Message:
    """Return "Lower is better." or "Higher is better." for the preference `name`."""
    return (
        make_message("Lower is better.")
        if results.preferences[name].best == "low"
        else make_message("Higher is better.")
    )


def get_preference_label(results: Results, name: str) -> str:
    """Return a short form of a preference's wording that is distinct from those of the others."""
    names = list(dict.fromkeys([*results.preferences, *results.external, name]))
    wordings = [results.responses.wordings[other] for other in names]
    short_names = list(map(make_short_name, wordings, names, strict=True))
    if len(set(short_names)) < len(names):
        short_names = truncate_labels(wordings if len(set(wordings)) == len(names) else names, MAX_NAME_WIDTH)
    return short_names[names.index(name)]


def get_benchmark_label(results: Results) -> Message:
    """Return a phrase for what a brand is compared with: competitors, the market or other brands."""
    if results.settings.competitors:
        return make_message("its competitors")
    return (
        make_message("the rest of the market")
        if results.preferences and not results.is_brand_means
        else make_message("the other brands")
    )


def get_column_label(results: Results, name: str) -> str:
    """Return the short display label of the source column `name`."""
    return make_short_name(results.responses.wordings.get(name, name), name)


def get_group_label(results: Results) -> str:
    """Return the short display label of the `group` column, or "" if there is none."""
    return (
        ""
        if results.responses.group is None
        else get_column_label(results, str(results.responses.group.name))
    )


def describe_preferred_outcome(results: Results, name: str) -> Message:
    """Return a phrase for the favourable direction of a preference, such as "Higher “Liking”"."""
    preference = get_preference_label(results, name)
    if name in results.responses.choices:
        return make_message("Being chosen in “{preference}”", preference=preference)
    if results.preferences[name].best == "low":
        return make_message("Better “{preference}”", preference=preference)
    return make_message("Higher “{preference}”", preference=preference)


def make_numbered_name(results: Results, stem: str, preference: str) -> str:
    """Return the name of a per-preference table or figure: `stem` for the first, then `stem-2`..."""
    index = list(results.preferences).index(preference)
    return f"{stem}-{index + 1}" if index else stem
