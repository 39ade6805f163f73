"""The manuscript's Method section: participants, measures and data analysis."""

from collections.abc import Iterator

import pandas as pd

from surveyfa.analyses.measurement.confirmation.pages import (
    describe_estimation,
    describe_holdout_split,
    describe_invariance_criteria,
)
from surveyfa.analyses.measurement.item_analysis import pages as item_analysis
from surveyfa.analyses.measurement.items.pages import (
    MISSING_DATA_SENTENCES,
    describe_missing_codes,
    describe_reversed_items,
)
from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.scales.pages import describe_scale_scoring
from surveyfa.analyses.measurement.screening.pages import describe_exclusions
from surveyfa.analyses.measurement.shortening.pages import describe_drop_rule
from surveyfa.analyses.relations.comparisons import pages as comparisons
from surveyfa.analyses.relations.criteria import pages as criteria
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import (
    base_notes,
    item_labels,
    method_labels,
    statistic_notes,
    study_labels,
    variable_labels,
)
from surveyfa.core import notation
from surveyfa.core.messages import Message, make_message, make_plural_message
from surveyfa.document.references import Citations
from surveyfa.document.tables import COUNT_FORMAT, NumberFormat, Table, make_column
from surveyfa.document.text import Text
from surveyfa.reading.words.vocabulary import is_in_category
from surveyfa.reports.manuscript import relations
from surveyfa.reports.manuscript.caveats import describe_caveats
from surveyfa.reports.manuscript.manuscript_builder import ManuscriptBuilder
from surveyfa.reports.methods import describe_software


def write_participants(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the Participants subsection: sample size, exclusions, demographics and weighting."""
    manuscript.add_heading(make_message("Participants"))
    if (sample := results.sample) is None:
        manuscript.add_paragraph(
            make_message(
                "We analysed a correlation matrix from {n} respondents.", n=results.settings.sample_size
            )
        )
        return
    size_sentence: Text = make_message("The sample consisted of {n} respondents.", n=sample.respondents)
    if excluded_count := sample.rows_read - sample.rows_analysed:
        exclusion_sentence = make_plural_message(
            "Of {read} responses, {count} was excluded, leaving {n} ({share}).",
            "Of {read} responses, {count} were excluded, leaving {n} ({share}).",
            excluded_count,
            read=sample.rows_read,
            n=sample.rows_analysed,
            share=notation.format_partial_share(sample.rows_analysed / sample.rows_read),
        )
        size_sentence = exclusion_sentence, describe_exclusions(results)
    clustering_sentence = make_message(
        "They came from {n} respondents, and the tests accounted for that clustering.", n=sample.respondents
    )
    manuscript.add_paragraph(
        size_sentence,
        clustering_sentence if sample.respondents < sample.rows_analysed else "",
        base_notes.describe_smaller_scales(results),
        describe_caveats(results, "straight-liners"),
        *_describe_ages(results),
        make_message(
            "{table} describes the sample.",
            table=manuscript.register_block(_make_demographics_table(results, sample)),
        )
        if sample.backgrounds
        else "",
        make_message("All estimates were weighted by “{column}”.", column=results.settings.weight)
        if results.settings.weight
        else "",
    )


def _describe_ages(results: Results) -> Iterator[Text]:
    """Yield the mean and SD of each age criterion, under its column name since its unit is unknown."""
    if results.scale_statistics is None or results.responses.criteria is None:
        return
    for name in results.responses.criteria.columns:
        if is_in_category("age", name) or is_in_category("age", results.responses.wordings[name]):
            statistics = results.scale_statistics.loc[name]
            yield make_message(
                "The mean of “{column}” was {mean:.2f} (SD = {sd:.2f}).",
                column=variable_labels.get_column_label(results, name),
                mean=statistics["mean"],
                sd=statistics["sd"],
            )


def _make_demographics_table(results: Results, sample: SampleDescription) -> Table:
    """Return a table of the unweighted count and percentage in each background category."""
    counts = pd.concat(sample.backgrounds)
    names = list(counts.index.get_level_values(0))
    columns = [
        make_column(
            make_message("Characteristic"),
            [label or make_message("Other or not stated") for _, label in counts.index],
        ),
        make_column(make_message("n"), counts, COUNT_FORMAT),
        make_column(
            "%",
            counts / sample.respondents,
            NumberFormat(lambda share: notation.format_number(100 * share, ".1f"), "0.0%"),
        ),
    ]
    note = make_message("N = {n}. The counts are unweighted.", n=sample.respondents)
    return Table(
        "participants",
        make_message("Characteristics of the participants"),
        columns,
        note,
        {names.index(name): variable_labels.get_column_label(results, name) for name in sample.backgrounds},
    )


def write_measures(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the Measures subsection: items, response ranges, scales and reverse scoring."""
    manuscript.add_heading(make_message("Measures"))
    items = [*results.correlation.matrix.index, *(() if results.dropped is None else results.dropped.index)]
    scales_sentence = (
        make_message("They formed these scales: {scales:all}.", scales=describe_scale_sizes(results))
        if len(items) == len(results.correlation.matrix)
        else make_message(
            "After items were dropped, the scales were {scales:all}.", scales=describe_scale_sizes(results)
        )
    )
    manuscript.add_paragraph(
        make_message("The questionnaire had {n} items.", n=len(items)),
        tuple(_describe_response_ranges(results, items)),
        scales_sentence if results.settings.scales else "",
        item_labels.describe_reflected_codes(results),
        describe_reversed_items(results),
    )


def describe_scale_sizes(results: Results) -> list[Message]:
    """Return a phrase such as "Trust (4 items)" for each scale."""
    sizes = {} if results.reliability is None else results.reliability["items"].to_dict()
    return [
        make_message(
            "{name} ({items})",
            name=scale,
            items=make_plural_message("{count} item", "{count} items", int(item_count)),
        )
        for scale, item_count in sizes.items()
    ]


def _describe_response_ranges(results: Results, items: list[str]) -> Iterator[Text]:
    """Yield a sentence for each distinct response range among `items`, with its endpoint labels."""
    items_by_range: dict[tuple[str, str], list[str]] = {}
    for item in items:
        if (coding := results.responses.codings[item]).scale:
            text_labels = {code: text for text, code in coding.labels.items() if any(map(str.isalpha, text))}
            source_endpoints = coding.scale[::-1] if coding.turned else coding.scale
            low, high = (
                study_labels.make_formatter(results)(
                    make_message("{name} ({items})", name=endpoint, items=text_labels[source_endpoint])
                    if source_endpoint in text_labels
                    else make_message("{list}", list=endpoint)
                )
                for endpoint, source_endpoint in zip(coding.scale, source_endpoints, strict=True)
            )
            items_by_range.setdefault((low, high), []).append(item)
    unbounded_items = [item for item in items if not results.responses.codings[item].scale]
    if results.sample and unbounded_items:
        yield make_message(
            "The answers to {items} were numbers without a stated range.",
            items=_replace_complete_scales(results, unbounded_items),
        )
    for (low, high), range_items in items_by_range.items():
        if len(range_items) == len(items):
            yield make_message("Each was answered on a scale from {low} to {high}.", low=low, high=high)
        else:
            yield make_message(
                "The answers to {items} were on a scale from {low} to {high}.",
                items=_replace_complete_scales(results, range_items),
                low=low,
                high=high,
            )


def _replace_complete_scales(results: Results, items: list[str]) -> list[str]:
    """Return `items`, with a declared scale's name in place of its items where all of them are there."""
    if not results.settings.scales or results.scoring_key is None:
        return items
    members = results.scoring_key.groupby("factor", sort=False).groups
    scales = {
        str(scale): scale_items for scale, scale_items in members.items() if scale_items.isin(items).all()
    }
    return [
        *scales,
        *(item for item in items if not any(item in scale_items for scale_items in scales.values())),
    ]


def write_data_analysis(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the Data Analysis subsection, with the methods of every analysis that was run."""
    manuscript.add_heading(make_message("Data analysis"))
    cite, confirmation = manuscript.cite, results.confirmation
    manuscript.add_paragraph(*_describe_missing_data(results))
    manuscript.add_paragraph(
        *_describe_holdout_split(results),
        *(() if results.settings.lang == "en" else item_analysis.describe_methods(results, cite)),
        *_describe_efa_methods(results, cite),
    )
    if confirmation:
        validity_rule = make_message(
            "Convergent validity was judged by composite reliability and {ave}, and discriminant validity "
            "also by {htmt}.",
            ave=cite(make_message("the average variance extracted"), "ave"),
            htmt=cite(make_message("the heterotrait–monotrait ratio of Pearson correlations"), "htmt"),
        )
        manuscript.add_paragraph(
            *describe_estimation(results, confirmation, cite),
            validity_rule if len(confirmation.validity) > 1 else "",
            *(describe_invariance_criteria(confirmation, cite) if confirmation.invariance else ()),
        )
    manuscript.add_paragraph(
        *_describe_scale_methods(results, cite),
        *criteria.describe_methods(results, cite),
        *comparisons.describe_methods(results, cite),
        *relations.describe_methods(results, cite),
        describe_software(results),
    )


def _describe_holdout_split(results: Results) -> Iterator[Text]:
    if results.holdout is not None:
        yield describe_holdout_split(results)
        yield make_message(
            "The exploratory analysis used only the exploratory sample. Reliability and scale scores used "
            "both samples."
        )


def _count_holdout_rows(results: Results) -> int:
    return 0 if results.holdout is None else int(results.holdout.sum())


def _describe_missing_data(results: Results) -> Iterator[Text]:
    """Yield sentences on the missing codes, the amount of missing data and its treatment."""
    if (sample := results.sample) is None:
        return
    yield describe_missing_codes(results)
    if not sample.has_missing_values:
        yield (
            MISSING_DATA_SENTENCES["listwise"]
            if sample.accounting.get("listwise")
            else make_message("There were no missing values.")
        )
        return
    missing_rates = sample.items["missing"]
    yield make_message(
        "In all, {share:.1%} of the answers were missing, and at most {most:.1%} of any one item's; "
        "{complete} respondents answered every item.",
        share=missing_rates.mean(),
        most=missing_rates.max(),
        complete=sample.complete_rows,
    )
    if results.settings.missing == "em":
        yield make_message(
            "For the exploratory analysis and reliability, the correlations were estimated by the EM "
            "algorithm."
        )
    else:
        yield make_message(
            "For the exploratory analysis and reliability, each correlation was based on the respondents who "
            "answered both items (pairwise deletion)."
        )


def _describe_efa_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield sentences on the correlations, factor retention, extraction, rotation and item dropping."""
    method, settings = results.correlation.method, results.settings
    yield make_message(
        "The exploratory analysis was based on {correlations}.",
        correlations=cite(method_labels.CORRELATION_LABELS[method], method),
    )
    effective_n = results.correlation.effective_n
    if results.sample and round(effective_n) != results.sample.rows_analysed - _count_holdout_rows(results):
        yield make_message("Its tests used an effective sample size of {n:,.0f}.", n=effective_n)
    if results.correlation.smoothing is not None:
        yield make_message("Their matrix was not positive definite, and was smoothed.")
    yield make_message(
        "To choose the number of $factors, we ran {parallel} with {draws} random matrices and their "
        "{percentile}% quantile.",
        parallel=cite(method_labels.RULE_LABELS["parallel"], "parallel"),
        draws=settings.draws,
        percentile=settings.percentile,
    )
    if solution := results.solution:
        yield make_message(
            "We used {extraction} and {rotation}.",
            extraction=cite(method_labels.EXTRACTION_LABELS[solution.extraction], solution.extraction),
            rotation=cite(method_labels.ROTATION_LABELS[solution.rotation], solution.rotation),
        )
        yield make_message("Kaiser normalisation was applied.") if solution.normalised else ""
    yield describe_drop_rule(results)


def _describe_scale_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield sentences on the reliability coefficients and the scale scores."""
    if results.reliability is None or not statistic_notes.get_scale_alphas(results):
        return
    yield make_message(
        "Reliability was estimated by {alpha} and {omega}, from the Pearson covariances and correlations.",
        alpha=cite(make_message("coefficient alpha"), "alpha"),
        omega=cite(make_message("coefficient omega"), "omega"),
    )
    yield make_message("Alpha is standardised.") if results.sample is None else ""
    if results.reliability["ordinal_alpha"].notna().any():
        yield make_message(
            "From the polychoric correlations we also computed {alpha}.",
            alpha=cite(make_message("ordinal alpha"), "ordinal-alpha"),
        )
    yield describe_scale_scoring(results) if results.scale_scores is not None else ""
