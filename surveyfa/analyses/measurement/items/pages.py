"""Report content on the sample and the item statistics."""

from collections.abc import Iterator
from math import ceil

from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.screening.pages import describe_exclusions, make_accounting_table
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, item_labels, method_labels
from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    BARE_PERCENT_FORMAT,
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    INTEGER_PERCENT_FORMAT,
    Cell,
    Column,
    Table,
    make_column,
)
from surveyfa.document.text import Text

MAX_CATEGORY_COLUMNS = 21


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the section on the sample and the item statistics."""
    if results.sample is None or results.is_brand_means:
        return
    guide = make_message(
        "Look for items that nearly everyone answers alike. A skew beyond ±2, or many answers at the floor "
        "or ceiling, weakens an item's correlations."
    )
    blocks: list[Block] = [Paragraph(_describe_row_counts(results, results.sample))]
    blocks += [make_accounting_table(results)] if _is_screened(results) else []
    yield Section(
        "sample",
        make_message("Sample and items"),
        guide,
        [*blocks, _make_item_statistics_table(results, results.sample)],
    )


def _is_screened(results: Results) -> bool:
    """Return whether rows were filtered by a setting, or excluded in a validation study."""
    settings, sample = results.settings, results.sample
    has_excluded_rows = sample is not None and sample.rows_analysed < sample.rows_read
    return bool(settings.where or settings.exclude or (settings.is_validation and has_excluded_rows))


def _describe_row_counts(results: Results, sample: SampleDescription) -> Text:
    row_sentence = make_message(
        "Rows read: {read}. Left out: {left}. Analysed: {analysed}, of which {complete} answer every item.",
        read=sample.rows_read,
        left=sample.rows_read - sample.rows_analysed,
        analysed=sample.rows_analysed,
        complete=sample.complete_rows,
    )
    straight_liner_sentence = make_message(
        "Rows that give every item the same answer (straight-liners): {count} ({share:.1%}). They were not "
        "removed.",
        count=sample.straight_liners,
        share=sample.straight_liners / sample.rows_analysed,
    )
    if sample.straight_liners:
        return row_sentence, straight_liner_sentence
    is_unfiltered = sample.rows_analysed == sample.rows_read or not _is_screened(results)
    return row_sentence, make_message("No row gives every item the same answer.") if is_unfiltered else ""


def _make_item_statistics_table(results: Results, sample: SampleDescription) -> Table:
    items, msa = sample.items, results.adequacy.msa
    columns = [
        *item_labels.make_item_columns(results, items.index),
        make_column(make_message("n"), items["n"], COUNT_FORMAT),
        make_column(make_message("M"), items["mean"], DECIMAL_FORMAT),
        make_column(make_message("SD"), items["sd"], DECIMAL_FORMAT),
        make_column(make_message("Skew"), items["skew"], DECIMAL_FORMAT),
        make_column(make_message("Kurtosis"), items["kurtosis"], DECIMAL_FORMAT),
        make_column(make_message("Floor"), items["floor"], INTEGER_PERCENT_FORMAT),
        make_column(make_message("Ceiling"), items["ceiling"], INTEGER_PERCENT_FORMAT),
        *([] if msa is None else [make_column("KMO", msa, COEFFICIENT_FORMAT)]),
        *_make_distribution_columns(sample),
    ]
    floor_ceiling_note = make_message(
        "Floor and ceiling are the shares of answers at the lowest and highest point of the scale."
    )
    return Table(
        "items",
        make_message("Item statistics"),
        columns,
        (base_notes.describe_base(results), floor_ceiling_note, item_labels.describe_reverse_keying(results)),
    )


def _make_distribution_columns(sample: SampleDescription) -> Iterator[Column]:
    """Yield a shaded percentage column per response category, unless there are too many."""
    shares = sample.distribution.reindex(sample.items.index)
    if len(shares.columns) > MAX_CATEGORY_COLUMNS:
        return
    max_share = shares.fillna(0).to_numpy().max(initial=0)
    for category, values in shares.items():
        cells = [
            Cell(share, BARE_PERCENT_FORMAT, shade=share / max_share)
            if share >= 0
            else Cell("", BARE_PERCENT_FORMAT)
            for share in values
        ]
        yield Column(notation.format_number(float(str(category)), "g"), cells, make_message("Answers (%)"))


MISSING_DATA_SENTENCES = frozendict(
    {
        "pairwise": make_message("Missing values were handled by pairwise deletion."),
        "listwise": make_message("Rows with a missing value were excluded (listwise deletion)."),
        "em": make_message("Missing values were handled by the EM algorithm."),
    }
)


def describe_reversed_items(results: Results) -> Text:
    """Return a sentence that lists the reverse-keyed items, or "" if there are none."""
    items = [item for item in results.correlation.matrix.index if results.responses.codings[item].reverse]
    return (
        make_message("These items were reverse-keyed before factoring: {items:all}.", items=items)
        if items
        else ""
    )


def describe_missing_codes(results: Results) -> Text:
    """Return a sentence that lists the codes treated as missing, or "" if there are none."""
    codes = dict.fromkeys(code for coding in results.responses.codings.values() for code in coding.missing)
    formatted_codes = [
        make_message("“{item}”", item=code) if isinstance(code, str) else code for code in codes
    ]
    return (
        make_message("These answers were treated as missing: {codes:all}.", codes=formatted_codes)
        if codes
        else ""
    )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on the sample, correlations, exclusions and missing data."""
    settings, method = results.settings, results.correlation.method
    yield make_message(
        "We analysed {items} items ({size}) using {correlations}.",
        items=len(results.correlation.matrix),
        size=base_notes.describe_sample_size(results),
        correlations=cite(method_labels.CORRELATION_LABELS[method], method),
    )
    yield describe_reversed_items(results)
    yield item_labels.describe_reflected_codes(results)
    if (
        results.sample
        and (excluded_count := results.sample.rows_read - results.sample.rows_analysed)
        and not settings.wide
    ):
        yield make_message(
            "Rows left out: {left} of {read}.", left=excluded_count, read=results.sample.rows_read
        )
        yield describe_exclusions(results) if _is_screened(results) else ""
    yield describe_missing_codes(results)
    if results.sample and (results.sample.has_missing_values or settings.missing == "listwise"):
        yield MISSING_DATA_SENTENCES[settings.missing]
    if results.sample and results.sample.centred:
        yield make_message("Ratings were centred within respondent.")
    if results.sample and round(results.correlation.effective_n) != results.sample.rows_analysed:
        yield make_message(
            "Tests used an effective sample size of {n:,.0f}.", n=results.correlation.effective_n
        )
    if (max_change := results.correlation.smoothing) is not None:
        yield make_message(
            "The matrix was smoothed, which changed no correlation by more than {change:.3f}.",
            change=ceil(1000 * max_change) / 1000,
        )
