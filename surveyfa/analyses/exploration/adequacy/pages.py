"""Report content on sampling adequacy and the correlation matrix."""

from collections.abc import Callable, Iterator

from surveyfa.analyses.exploration.adequacy.result import ChiSquareTest
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, method_labels, statistic_notes
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Block, Chart, Paragraph, Section
from surveyfa.document.charts import Heatmap
from surveyfa.document.references import Citations
from surveyfa.document.tables import COEFFICIENT_FORMAT, Table, make_column, make_matrix_columns
from surveyfa.document.text import Text

MAX_LABELLED_ROWS = 40
VERDICT_MESSAGES = frozendict(
    {
        "unsuited": make_message("The items correlate too little for factor analysis"),
        "barely": make_message("The items correlate barely enough for factor analysis"),
        "suited": make_message("The items correlate enough for factor analysis"),
    }
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the adequacy section: KMO, Bartlett's test, and the correlation heatmap and table."""
    guide = make_message(
        "$Factors need items that correlate. KMO should be at least .60, and .80 is good. Bartlett's test "
        "should be significant."
    )
    is_labelled = len(results.correlation.matrix) <= MAX_LABELLED_ROWS
    note = (
        make_message("Blue is a positive correlation and orange a negative one."),
        make_message("A dash marks one of −.20 or less.") if is_labelled else "",
        make_message(
            "The columns are in the same order as the rows, so blocks of colour along the diagonal are items "
            "that correlate."
        ),
    )
    title = (
        make_message("Correlations between the items, ordered by $factor")
        if results.solution
        else make_message("Correlations between the items")
    )
    correlations = results.correlation.matrix
    blocks: list[Block] = [
        Paragraph(
            (results.correlation.reason, describe_adequacy_statistics(results), _describe_msa_range(results))
        ),
        Chart("correlations", title, _make_correlation_heatmap(results, is_labelled), note),
        Table(
            "correlations",
            make_message("Correlations between the items"),
            [
                make_column(make_message("Item"), correlations.index),
                *make_matrix_columns(correlations, COEFFICIENT_FORMAT),
            ],
            base_notes.describe_exploratory_base(results),
            printed=False,
        ),
    ]
    yield Section("adequacy", make_message("Adequacy"), guide, blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods text on KMO and Bartlett's test, with citations."""
    yield describe_adequacy_statistics(results, cite)


def _make_correlation_heatmap(results: Results, is_labelled: bool) -> Heatmap:
    """Return the heatmap of correlations ordered by factor, with a box around each factor's items."""
    order = item_labels.get_item_order(results)
    labels = [item_labels.format_item_wording(results, item) for item in order] if is_labelled else []
    boxes = {
        factor_labels.format_factor_label(results, factor): rows
        for factor, rows in item_labels.get_factor_row_ranges(results).items()
        if factor is not None
    }
    return Heatmap(results.correlation.matrix.loc[order, order].to_numpy(), labels, boxes)


def describe_adequacy_verdict(results: Results) -> Text:
    """Return the short verdict on factorability, with KMO and Bartlett's p-value."""
    kmo, test = results.adequacy.kmo, results.adequacy.bartlett
    if results.adequacy.verdict is None:
        return statistic_notes.describe_undefined("KMO", results.adequacy.undefined)
    verdict = VERDICT_MESSAGES[results.adequacy.verdict]
    if test is None or test.p_value is None:
        return make_message("{verdict} (KMO = {kmo:r}).", verdict=verdict, kmo=kmo)
    sentence = make_message(
        "{verdict} (KMO = {kmo:r}; Bartlett's test, {p:p}).", verdict=verdict, kmo=kmo, p=test.p_value
    )
    return sentence, statistic_notes.describe_calibrated_test(test)


def describe_adequacy_statistics(
    results: Results, cite: Callable[[Text, str], Text] = lambda text, _: text
) -> Text:
    """Return the sentences that report KMO and Bartlett's test, or why they are undefined."""
    kmo, test, undefined_reason = results.adequacy.kmo, results.adequacy.bartlett, results.adequacy.undefined
    kmo_label = make_message("The KMO measure of sampling adequacy")
    bartlett_label = make_message("Bartlett's test of sphericity")
    kmo_text = (
        statistic_notes.describe_undefined(kmo_label, undefined_reason)
        if kmo is None
        else make_message("{measure} was {kmo:r}.", measure=cite(kmo_label, "kmo"), kmo=kmo)
    )
    bartlett_text = (
        statistic_notes.describe_undefined(bartlett_label, undefined_reason)
        if test is None or test.p_value is None
        else make_message(
            "{test} gave {result}.", test=cite(bartlett_label, "bartlett"), result=describe_chi_square(test)
        )
    )
    needs_pearson_note = kmo is not None and method_labels.is_polychoric(results)
    pearson_note = make_message("Both were taken on the Pearson correlations.") if needs_pearson_note else ""
    return (
        kmo_text,
        bartlett_text,
        statistic_notes.describe_calibrated_test(test) if test else "",
        pearson_note,
    )


def describe_chi_square(test: ChiSquareTest) -> Message:
    """Return `test` in the form "χ²(df) = value, p"."""
    return make_message("χ²({df}) = {value:,.2f}, {p:p}", df=test.df, value=test.statistic, p=test.p_value)


def _describe_msa_range(results: Results) -> Text:
    """Return the sentence that names the items with the lowest and the highest MSA."""
    if (msa := results.adequacy.msa) is None:
        return ""
    return make_message(
        "By item, KMO runs from {low:r} ({worst}) to {high:r} ({best}).",
        low=msa.min(),
        worst=msa.idxmin(),
        high=msa.max(),
        best=msa.idxmax(),
    )
