"""Table notes on sample sizes, weighting and suppressed cells."""

from surveyfa.analyses.results import Results
from surveyfa.core.messages import Message, make_message, make_plural_message
from surveyfa.document.text import Text

MIN_REPORTED_UNSCORED_SHARE = 0.05
SUPPRESSED_CELL_NOTE = make_message("A dash stands for fewer than five people.")


def describe_base(results: Results) -> Message:
    """Return the table note with the sample size of the full analysed sample."""
    return format_base_note(results, describe_sample_size(results))


def find_smaller_scales(results: Results) -> dict[str, int]:
    """Return the number of scored rows for each scale on which some analysed rows have no score."""
    if results.reliability is None or results.sample is None:
        return {}
    return {
        str(scale): n for scale, n in results.reliability["n"].items() if 0 < n < results.sample.rows_analysed
    }


def describe_smaller_scales(results: Results) -> Text:
    """Return a sentence with the n of each scale that at least 5% of the analysed rows lack."""
    min_count = (1 - MIN_REPORTED_UNSCORED_SHARE) * results.sample.rows_analysed if results.sample else 0
    scales = [
        make_message("{name} (n = {n})", name=scale, n=n)
        for scale, n in find_smaller_scales(results).items()
        if n <= min_count
    ]
    return make_message("Fewer answered these scales: {scales:all}.", scales=scales) if scales else ""


def describe_scale_bases(results: Results) -> Text:
    """Return the sample size note, followed by the n of scales with notably fewer scores."""
    return describe_base(results), describe_smaller_scales(results)


def format_base_note(results: Results, sample_size: Message) -> Message:
    """Return `sample_size` as a table note, with the label "Base:" except in a manuscript."""
    is_unlabelled = results.settings.style == "manuscript" and results.sample is not None
    return (
        make_message("{size}.", size=sample_size)
        if is_unlabelled
        else make_message("Base: {size}.", size=sample_size)
    )


def describe_exploratory_base(results: Results) -> Message:
    """Return the table note with the size of the exploratory sample, which excludes any holdout."""
    if results.holdout is None or results.sample is None:
        return describe_base(results)
    sample_size = make_message(
        "n = {n} (exploratory sample)", n=results.sample.rows_analysed - int(results.holdout.sum())
    )
    return format_base_note(results, append_weighted_label(results, sample_size))


def describe_sample_size(results: Results) -> Message:
    """Return the sample size as a phrase, such as "N = 500, weighted"."""
    if results.sample is None:
        return make_message("a correlation matrix, N = {n}", n=results.settings.sample_size)
    row_count, respondent_count = results.sample.rows_analysed, results.sample.respondents
    if results.is_brand_means:
        return make_message("the means of {n} brands", n=row_count)
    repeated_size = make_message(
        "{people} respondents, {rows} sets of ratings", people=respondent_count, rows=row_count
    )
    sample_size = make_message("N = {n}", n=row_count) if row_count == respondent_count else repeated_size
    sample_size = (
        make_message("{size}, {waves}", size=sample_size, waves=describe_pooled_waves(results))
        if results.waves
        else sample_size
    )
    return append_weighted_label(results, sample_size)


def append_weighted_label(results: Results, sample_size: Message) -> Message:
    """Return `sample_size`, followed by "weighted" if the `weight` setting is used."""
    return make_message("{size}, weighted", size=sample_size) if results.settings.weight else sample_size


def describe_weighting(results: Results) -> Text:
    """Return the note that estimates are weighted and sample sizes are not; "" without weights."""
    return make_message("Figures are weighted, and bases are not.") if results.settings.weight else ""


def describe_standard_errors(results: Results) -> Text:
    """Return a sentence on the weights and clustering that the standard errors allow for, or ""."""
    is_repeated = results.sample is not None and results.sample.respondents < results.sample.rows_analysed
    if not results.settings.weight:
        return (
            make_message("The standard errors account for respondents with several rows.")
            if is_repeated
            else ""
        )
    if is_repeated:
        return make_message(
            "The standard errors account for the weights and for respondents with several rows, and not for "
            "any strata or other clusters."
        )
    return make_message("The standard errors account for the weights, and not for any strata or clusters.")


def describe_withholding(withheld_count: int) -> Text:
    """Return a sentence on the respondents withheld for disclosure control, or "" if none was."""
    message = make_plural_message(
        "{count} respondent was withheld from the groups, so that the few outside them cannot be identified.",
        "{count} respondents were withheld from the groups, so that the few outside them cannot be "
        "identified.",
        withheld_count,
    )
    return message if withheld_count else ""


def describe_pooled_waves(results: Results) -> Message:
    """Return a phrase with the first and last of the pooled waves."""
    assert results.waves is not None
    first, last = results.waves.sizes.index[[0, -1]]
    return make_message("waves {first} to {last} together", first=first, last=last)


def describe_choice_base(results: Results, name: str) -> Text:
    """Return a note on the denominator of choice shares, or "" if `name` is not a choice question."""
    note = make_message("Each share is of the people who rated that brand.")
    return note if name in results.responses.choices else ""
