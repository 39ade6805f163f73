"""The item analysis table (項目分析摘要表)."""

from collections.abc import Iterator

import pandas as pd

from surveyfa.analyses.measurement.item_analysis.result import (
    EXTREME_GROUP_SHARE,
    MIN_ITEM_STATISTICS,
    find_unmet_criteria,
)
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, significance
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    P_VALUE_FORMAT,
    Column,
    Table,
    make_column,
)
from surveyfa.document.text import Text

STATUS_LABELS = frozendict(
    {
        "kept": make_message("kept"),
        "dropped": make_message("dropped"),
        "unscaled": make_message("on no scale"),
    }
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the item analysis section."""
    if results.item_analysis is None:
        return
    guide = make_message(
        "The criteria are conventions. In a short scale, an adequate item can fail one or two of them."
    )
    blocks = (
        Paragraph(describe_item_analysis(results)),
        make_item_analysis_table(results),
        make_extreme_groups_table(results),
    )
    yield Section("item-analysis", make_message("Item analysis"), guide, blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentence on the critical ratio."""
    if results.item_analysis is not None:
        yield describe_critical_ratio(cite(make_message("Welch's t test"), "welch"))


def describe_critical_ratio(test_name: Text) -> Text:
    """Return a sentence that defines the critical ratio."""
    return make_message(
        "An item's critical ratio is {test} between the top and the bottom {share:.0%} on its scale's total.",
        test=test_name,
        share=EXTREME_GROUP_SHARE,
    )


def describe_item_analysis(results: Results) -> Text:
    """Return sentences with the range of critical ratios and the items that fail a criterion."""
    assert results.item_analysis is not None
    items = results.item_analysis
    ratios, failing_items = items["critical_ratio"].dropna(), list(items.index[items["unmet"] > 0])
    range_sentence = make_message(
        "Critical ratios ranged from {lowest:.2f} to {highest:.2f}.",
        lowest=ratios.min(),
        highest=ratios.max(),
    )
    criteria_sentence = (
        make_message("These items fail at least one criterion: {items}.", items=failing_items)
        if failing_items
        else make_message("No item fails a criterion.")
    )
    return range_sentence if len(ratios) > 1 else "", criteria_sentence


def make_item_analysis_table(results: Results) -> Table:
    """Return the item analysis table, with the values that fail their criterion in bold."""
    items, bands = _sort_by_scale(results)
    is_unmet = find_unmet_criteria(items)
    total_spanner = make_message("With the total")
    homogeneity_spanner = make_message("Homogeneity")
    column_specs = (
        (make_message("Critical ratio"), "critical_ratio", DECIMAL_FORMAT, ""),
        (make_message("r"), "with_total", COEFFICIENT_FORMAT, total_spanner),
        (make_message("Corrected r"), "item_total", COEFFICIENT_FORMAT, total_spanner),
        (make_message("α if deleted"), "alpha_if_deleted", COEFFICIENT_FORMAT, homogeneity_spanner),
        (make_message("Communality"), "communality", COEFFICIENT_FORMAT, homogeneity_spanner),
        (make_message("Loading"), "loading", COEFFICIENT_FORMAT, homogeneity_spanner),
    )
    are_all_kept = (items["status"] == "kept").all()
    ratio_column, *other_columns = (
        make_column(title, items[name], number_format, is_bold=is_unmet[name], spanner=spanner)
        for title, name, number_format, spanner in column_specs
    )
    is_manuscript = results.settings.style == "manuscript"
    columns = [
        _make_item_name_column(items),
        make_column(make_message("M"), items["mean"], DECIMAL_FORMAT),
        make_column(make_message("SD"), items["sd"], DECIMAL_FORMAT),
        significance.add_stars(ratio_column, items["p_value"]) if is_manuscript else ratio_column,
        *other_columns,
        make_column(make_message("Standards missed"), items["unmet"], COUNT_FORMAT),
        *(
            []
            if are_all_kept
            else [make_column(make_message("Outcome"), [STATUS_LABELS[status] for status in items["status"]])]
        ),
    ]
    criteria_note = make_message(
        "Bold marks a value that fails its criterion: {critical_ratio:.2f} for the critical ratio, "
        "{item_total:r} for either r, {communality:r} for the communality and {loading:r} for the loading on "
        "the scale's first principal component, or a removal that would raise alpha.",
        **{name: minimum for name, minimum in MIN_ITEM_STATISTICS.items() if name != "with_total"},
    )
    note = (
        _describe_base(results),
        describe_critical_ratio(make_message("Welch's t test")),
        criteria_note,
        _describe_reverse_marker(items),
        ""
        if are_all_kept
        else make_message("An item that is not on a scale is judged as if it alone were added to one."),
        make_message("A dash means not defined.")
        if items[[name for _, name, _, _ in column_specs]].isna().any(axis=None)
        else "",
        significance.STARS_NOTE if is_manuscript else "",
    )
    return Table(
        "item-analysis",
        make_message("Summary of the item analysis"),
        columns,
        note,
        bands,
        band_heading=make_message("Scale"),
    )


def make_extreme_groups_table(results: Results) -> Table:
    """Return the table of each item's high-group and low-group means, with Welch's t test."""
    items, bands = _sort_by_scale(results)
    columns = [
        _make_item_name_column(items),
        make_column(
            make_message("High group"), items["high_mean"], DECIMAL_FORMAT, spanner=make_message("M")
        ),
        make_column(make_message("Low group"), items["low_mean"], DECIMAL_FORMAT, spanner=make_message("M")),
        make_column(make_message("Critical ratio"), items["critical_ratio"], DECIMAL_FORMAT),
        make_column(make_message("df"), items["df"], DECIMAL_FORMAT),
        make_column(make_message("p"), items["p_value"], P_VALUE_FORMAT),
    ]
    note = (
        _describe_base(results),
        describe_critical_ratio(make_message("Welch's t test")),
        _describe_reverse_marker(items),
    )
    return Table(
        "extreme-groups",
        make_message("The high and low groups"),
        columns,
        note,
        bands,
        printed=False,
        band_heading=make_message("Scale"),
    )


def _describe_base(results: Results) -> Text:
    return (
        base_notes.describe_scale_bases(results)
        if results.holdout is None
        else base_notes.describe_exploratory_base(results)
    )


def _sort_by_scale(results: Results) -> tuple[pd.DataFrame, dict[int, Text]]:
    """Return the item analysis sorted by scale, and each scale's heading by its first row index."""
    assert results.item_analysis is not None
    assert results.reliability is not None
    items = results.item_analysis
    items = items.iloc[results.reliability.index.get_indexer(pd.Index(items["scale"])).argsort(kind="stable")]
    row_scales = list(items["scale"])
    return items, {
        row_scales.index(scale): factor_labels.format_scale_label(results, scale)
        for scale in dict.fromkeys(row_scales)
    }


def _make_item_name_column(items: pd.DataFrame) -> Column:
    names = [
        make_message("{wording} (R)", wording=item) if key < 0 else str(item)
        for item, key in items["key"].items()
    ]
    return make_column(make_message("Item"), names)


def _describe_reverse_marker(items: pd.DataFrame) -> Text:
    return make_message("(R) marks an item that is reverse-scored.") if (items["key"] < 0).any() else ""
