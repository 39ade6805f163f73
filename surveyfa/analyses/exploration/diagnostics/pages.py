"""Report content on model fit, flagged items and residual correlations."""

from collections.abc import Iterator

from surveyfa.analyses.exploration.diagnostics.result import Diagnostics
from surveyfa.analyses.exploration.retention.pages import describe_exploratory_fit
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.tables import COEFFICIENT_FORMAT, COUNT_FORMAT, Table, make_column
from surveyfa.document.text import Text

FLAG_LABELS = frozendict(
    {
        "weak": make_message("weak loading"),
        "cross_loading": make_message("cross-loading"),
        "low_msa": make_message("low KMO"),
        "heywood": make_message("Heywood case"),
    }
)
MAX_PRINTED_RESIDUALS = 5


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the diagnostics section, if there is a factor solution."""
    if results.solution is None or results.diagnostics is None:
        return
    guide = make_message(
        "An RMSEA under .06 and an RMSR under .05 suggest a close fit. An RMSEA over .08 or a CFI under .90 "
        "is poor, if the χ² is also statistically significant. A large residual often marks two nearly "
        "redundant items. Remove one item at a time with `drop`, and re-run."
    )
    diagnostics = results.diagnostics
    residual_sentence = make_message(
        "Of the residual correlations, {share:.0%} exceed .05 in absolute value.",
        share=diagnostics.large_residual_share,
    )
    thin_factor_sentence = make_message(
        "Each of these $factors has fewer than three items with their primary loading on it: {factors}.",
        factors=diagnostics.thin_factors,
    )
    blocks: list[Block] = [
        Paragraph(
            (
                describe_exploratory_fit(results.solution.fit),
                residual_sentence,
                thin_factor_sentence if diagnostics.thin_factors else "",
            )
        ),
        _make_flagged_items_block(results, diagnostics),
        _make_residuals_table(results, diagnostics),
    ]
    yield Section("diagnostics", make_message("Diagnostics"), guide, blocks)


def _make_flagged_items_block(results: Results, diagnostics: Diagnostics) -> Block:
    """Return the table of flagged items, or a paragraph saying that there are none."""
    items = diagnostics.items[diagnostics.items[list(FLAG_LABELS)].any(axis=1)]
    if items.empty:
        return Paragraph(make_message("No item is weak or cross-loading, so none is suggested for removal."))
    concerns = [[label for flag, label in FLAG_LABELS.items() if row[flag]] for _, row in items.iterrows()]
    columns = [
        *item_labels.make_item_columns(results, items.index),
        make_column(
            make_message("Concern"),
            [make_message("{list}", list=item_concerns) for item_concerns in concerns],
        ),
    ]
    loading_ranks = (("", make_message("Largest")), ("second_", make_message("Next largest")))
    for prefix, spanner in loading_ranks[: len(results.naming)]:
        columns.append(
            make_column(
                make_message("$Factor"),
                [factor_labels.get_factor_code(results, factor) for factor in items[f"{prefix}factor"]],
                COUNT_FORMAT,
                spanner=spanner,
            )
        )
        columns.append(
            make_column(
                make_message("Loading"), items[f"{prefix}loading"], COEFFICIENT_FORMAT, spanner=spanner
            )
        )
    columns.append(make_column(make_message("Communality"), items["communality"], COEFFICIENT_FORMAT))
    return Table(
        "flagged-items",
        make_message("Items to reword or consider removing"),
        columns,
        base_notes.describe_exploratory_base(results),
    )


def _make_residuals_table(results: Results, diagnostics: Diagnostics) -> Table:
    pairs = diagnostics.largest_residuals.head(MAX_PRINTED_RESIDUALS)
    columns = [
        make_column(
            make_message("Item"), [_format_item_with_wording(results, item) for item in pairs["first"]]
        ),
        make_column(
            make_message("Other item"), [_format_item_with_wording(results, item) for item in pairs["second"]]
        ),
        make_column(make_message("Residual"), pairs["residual"], COEFFICIENT_FORMAT),
    ]
    note = (
        base_notes.describe_exploratory_base(results),
        make_message("A residual is the observed correlation less the one that the $factors imply."),
    )
    return Table("residuals", make_message("The largest residual correlations"), columns, note)


def _format_item_with_wording(results: Results, item: str) -> Text:
    """Return "name: wording", or only one of them if they are identical."""
    wording = item_labels.format_item_wording(results, item)
    return (
        wording
        if results.responses.wordings[item] == item
        else make_message("{name}: {items}", name=item, items=wording)
    )
