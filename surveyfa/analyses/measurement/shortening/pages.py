"""Report content on the dropped items and the effect of each removal."""

from collections.abc import Iterator

import pandas as pd

from surveyfa.analyses.measurement.shortening.result import MIN_LOADING_DIFFERENCE, MIN_PRIMARY_LOADING
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, item_labels, method_labels
from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    PERCENT_FORMAT,
    THREE_DECIMAL_FORMAT,
    Cell,
    Table,
    make_column,
)
from surveyfa.document.text import Text

DROP_REASON_LABELS = frozendict(
    {
        "weak": make_message("weak"),
        "cross-loading": make_message("cross-loading"),
        "listed": make_message("by choice"),
    }
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the section on dropped items, if `drop` is set."""
    if results.dropped is None:
        return
    guide = make_message("The $factors and scales in this report are those of the items that were kept.")
    blocks: list[Block] = [Paragraph((describe_drop_rule(results), describe_dropped_items(results)))]
    blocks += [make_dropped_items_table(results)] if len(results.dropped) else []
    yield Section("dropped", make_message("Dropped items"), guide, blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on item removal."""
    if results.dropped is not None:
        yield describe_drop_rule(results), describe_dropped_items(results), describe_selection_bias(results)


def describe_drop_rule(results: Results) -> Text:
    """Return sentences with the criteria of `drop="auto"`, or "" for a listed `drop`."""
    if results.settings.drop != "auto":
        return ""
    return make_message(
        "Items were removed one at a time, the worst first, if their primary loading was under {weak:r}, or "
        "a cross-loading of {salient:r} or more lay within {close:r} of it. The number of $factors was held "
        "constant, and none was reduced below three items.",
        weak=MIN_PRIMARY_LOADING,
        salient=SALIENT_LOADING,
        close=MIN_LOADING_DIFFERENCE,
    )


def describe_dropped_items(results: Results) -> Text:
    """Return sentences with the dropped items in order, and the number that remain."""
    if results.dropped is None or results.dropped.empty:
        return make_message("No item was dropped.")
    return make_message(
        "Of {total} items, these were dropped, in order: {items:all}. That left {kept}.",
        total=len(results.dropped) + len(results.correlation.matrix),
        items=list(results.dropped.index),
        kept=len(results.correlation.matrix),
    )


def describe_selection_bias(results: Results) -> Text:
    """Return a sentence on whether item selection biases the fit, for `drop="auto"` only.

    Only automatic selection is known to have used these responses.
    """
    if results.dropped is None or results.dropped.empty or results.settings.drop != "auto":
        return ""
    if results.holdout is not None:
        return make_message("The confirmatory sample was not used for that selection.")
    return make_message(
        "Since the items were selected on the same data, the fit and the reliability are optimistically "
        "biased."
    )


def make_dropped_items_table(results: Results) -> Table:
    """Return the table of removal steps, with a first row for the full item set."""
    assert results.dropped is not None
    steps = results.dropped
    loading_spanner = make_message("When dropped")
    fit_spanner = make_message("The solution after")
    item_columns = item_labels.make_item_columns(results, steps.index)
    columns = [
        *item_columns,
        make_column(make_message("Reason"), [DROP_REASON_LABELS[reason] for reason in steps["reason"]]),
    ]
    for heading, name in (
        (make_message("Largest loading"), "loading"),
        (make_message("Second loading"), "second_loading"),
    ):
        if _has_values(steps, name):
            columns.append(make_column(heading, steps[name], COEFFICIENT_FORMAT, spanner=loading_spanner))
    for table_column in columns:
        label = make_message("(none)") if table_column is item_columns[0] else ""
        table_column.cells.insert(0, Cell(label, table_column.cells[0].number_format))
    columns.append(
        make_column(
            make_message("Items"),
            [steps["items"].iloc[0] + 1, *steps["items"]],
            COUNT_FORMAT,
            spanner=fit_spanner,
        )
    )
    for title, name, number_format in (
        (make_message("Variance"), "share", PERCENT_FORMAT),
        ("RMSR", "rmsr", THREE_DECIMAL_FORMAT),
        ("RMSEA", "rmsea", THREE_DECIMAL_FORMAT),
    ):
        values = [steps[f"{name}_before"].iloc[0], *steps[name]]
        if _has_values(steps, name):
            columns.append(make_column(title, values, number_format, spanner=fit_spanner))
    loading_note = make_message(
        "Loadings are shown as absolute values. Every step has {count}.",
        count=method_labels.format_factor_count(results.retention.factors),
    )
    note = (
        base_notes.describe_exploratory_base(results),
        loading_note if _has_values(steps, "loading") else "",
    )
    return Table("dropped", make_message("The dropped items, in order"), columns, note)


def _has_values(steps: pd.DataFrame, column_name: str) -> bool:
    return bool(steps[column_name].notna().any())
