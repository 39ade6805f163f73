"""Notes on the sample sizes (bases) behind a slide."""

from typing import Any

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.document.text import Text

SMALL_BASE_THRESHOLD = 50
"""A headline about fewer respondents than this states their number."""


def describe_ratings_base(results: Results) -> Text:
    """Return the sample size and, if some brand has fewer raters, the range of raters per brand."""
    rater_counts = _get_rater_counts(results)
    if rater_counts is None or results.sample is None or rater_counts.min() == results.sample.respondents:
        return base_notes.describe_base(results)
    rater_note = make_message("Raters per brand: {counts}.", counts=_format_count_range(rater_counts))
    return base_notes.describe_base(results), rater_note


def describe_preference_base(results: Results, preference_name: str) -> Text:
    """Return the ratings' base and, if they differ, the numbers of preference responses per brand."""
    response_counts, rater_counts = _get_rater_counts(results, preference_name), _get_rater_counts(results)
    if (
        response_counts is None
        or rater_counts is None
        or response_counts.reindex(rater_counts.index).eq(rater_counts).all()
    ):
        return describe_ratings_base(results)
    response_note = make_message(
        "Answers on “{preference}” per brand: {counts}.",
        preference=variable_labels.get_preference_label(results, preference_name),
        counts=_format_count_range(response_counts),
    )
    return describe_ratings_base(results), response_note


def describe_regression_base(results: Results, preference_name: str) -> Text:
    """Return the numbers of respondents and rows in the regression, or the usual base if it uses all rows."""
    result = results.preferences[preference_name]
    if results.sample is None or results.is_brand_means or result.rows == results.sample.rows_analysed:
        return base_notes.describe_base(results)
    size = make_message(
        "{people} respondents, {rows} sets of ratings", people=result.respondents, rows=result.rows
    )
    if results.waves:
        size = make_message("{size}, {waves}", size=size, waves=base_notes.describe_pooled_waves(results))
    return make_message("Base: {size}.", size=base_notes.append_weighted_label(results, size))


def describe_small_brand_bases(results: Results, *brands: Any, preference_name: str | None = None) -> Text:
    """Return a small-base note for those of `brands` that have few raters, or an empty string."""
    return format_small_bases(_get_rater_counts(results, preference_name), brands)


def describe_small_group_bases(results: Results, *groups: str) -> Text:
    """Return a small-base note for those of `groups` that have few members, or an empty string."""
    return format_small_bases(results.groups.sizes if results.groups else None, groups)


def format_small_bases(counts: IntSeries | None, names: tuple[Any, ...]) -> Text:
    """Return a note on the `names` whose count is under `SMALL_BASE_THRESHOLD`, or an empty string."""
    count_by_name = {} if counts is None else counts.dropna().to_dict()
    small_bases = [
        make_message("{name} (n = {n})", name=name, n=int(count_by_name[name]))
        for name in dict.fromkeys(names)
        if count_by_name.get(name, SMALL_BASE_THRESHOLD) < SMALL_BASE_THRESHOLD
    ]
    return make_message("Small base: {bases}.", bases=small_bases) if small_bases else ""


def _get_rater_counts(results: Results, preference_name: str | None = None) -> IntSeries | None:
    """Return each brand's number of raters, on the preference if one is named. None for brand means."""
    if results.positioning is None or results.is_brand_means:
        return None
    if preference_name is None:
        return results.positioning.raters
    scorecard = results.preferences[preference_name].scorecard
    return None if scorecard is None else scorecard["raters"]


def _format_count_range(counts: IntSeries) -> Text:
    min_count, max_count = int(counts.min()), int(counts.max())
    return (
        f"{max_count:,}"
        if min_count == max_count
        else make_message("{fewest} to {most}", fewest=min_count, most=max_count)
    )
