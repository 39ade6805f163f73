"""The key drivers' charts and table."""

import pandas as pd

from surveyfa.analyses.market.drivers.pages import claims
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import study_labels, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Chart
from surveyfa.document.charts import IntervalChart, QuadrantChart
from surveyfa.document.palette import Size
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    DECIMAL_FORMAT,
    PERCENT_FORMAT,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text

MAX_ROW_COUNT, MAX_POINT_COUNT = 21, 14
IMPORTANCE_AXIS_TITLE = make_message("Importance (% of what the items explain)")
PRIORITY_LABELS = frozendict(
    {
        "fix": make_message("Fix first"),
        "keep": make_message("Keep up"),
        "watch": make_message("Lower priority"),
        "maintain": make_message("Good enough"),
        "move": make_message("Part of a move"),
    }
)
BRAND_QUADRANT_LABELS = (
    make_message("Less important alone, behind"),
    make_message("Less important alone, ahead"),
)
"""The low-importance quadrants in a brand study, where such items may still matter jointly in a move."""
OVERFLOW_NOTE = make_message("The appendix has the less important items.")


def _make_item_labels(results: Results, table: pd.DataFrame) -> list[Text]:
    """Return the items' wordings, with "(−)" as a prefix, which survives truncation, if lower is better."""
    return [
        ("(−) " if is_negative else "") + results.responses.wordings[str(item)]
        for item, is_negative in table["less_is_better"].items()
    ]


def _describe_minus_prefix(table: pd.DataFrame) -> Text:
    return make_message("(−) marks an item of which less is better.") if table["less_is_better"].any() else ""


def make_importance_chart(
    results: Results, preference_name: str, size: Size, chart_name_prefix: str, max_rows: int = MAX_ROW_COUNT
) -> Chart:
    """Return an interval plot of the importance of the top `max_rows` items."""
    full_table = claims.get_key_drivers(results, preference_name)[0]
    table = full_table.head(max_rows)
    shares = 100 * table[["importance", "lower", "upper"]].rename(columns={"importance": "estimate"})
    drawing = IntervalChart(
        _make_item_labels(results, table),
        {study_labels.make_formatter(results)(make_message("Importance")): shares},
        IMPORTANCE_AXIS_TITLE,
        size,
        40,
    )
    overflow_note = OVERFLOW_NOTE if len(table) < len(full_table) else ""
    note = (
        make_message("Lines are 95% intervals."),
        _describe_minus_prefix(table),
        overflow_note,
        claims.describe_base(results, preference_name),
    )
    return Chart(
        variable_labels.make_numbered_name(results, chart_name_prefix, preference_name), "", drawing, note
    )


def make_priorities_chart(results: Results, preference_name: str, size: Size) -> Chart | None:
    """Return the importance-performance chart, or None if no item can be given a priority."""
    full_table, summary = claims.get_key_drivers(results, preference_name)
    advised = full_table.dropna(subset="priority")
    if not summary.linked or summary.divide is None or advised.empty:
        return None
    table = advised.head(MAX_POINT_COUNT)
    axis_titles = {
        "mean": make_message("Performance (mean rating)"),
        "range": make_message("Performance (% of each item's scale)"),
        "lead": make_message(
            "{brand}'s lead over {benchmark}",
            brand=results.settings.focus,
            benchmark=claims.describe_benchmark(results, preference_name),
        ),
    }
    lower_quadrant_labels = (
        BRAND_QUADRANT_LABELS
        if results.positioning
        else (PRIORITY_LABELS["watch"], PRIORITY_LABELS["maintain"])
    )
    drawing = QuadrantChart(
        _make_item_labels(results, table),
        table[["standing", "importance"]].to_numpy(float) * [1, 100],
        axis_titles[summary.measure or "mean"],
        IMPORTANCE_AXIS_TITLE,
        (summary.divide, 100 / len(full_table)),
        (PRIORITY_LABELS["fix"], make_message("Strengths"), *lower_quadrant_labels),
        size,
    )
    omitted_items = claims.quote_items(results, full_table.index.drop(advised.index))
    note = (
        (
            make_message("The lines mark the average importance, and no lead."),
            claims.explain_benchmark(results),
        )
        if summary.measure == "lead"
        else make_message("The lines mark the average importance, and the drivers' average performance."),
        _describe_minus_prefix(table),
        make_message("Such an item is turned round, so that the right is always better.")
        if _describe_minus_prefix(table)
        else "",
        make_message("Not placed, for want of a clear direction or of ratings: {items}.", items=omitted_items)
        if omitted_items
        else "",
        OVERFLOW_NOTE if len(table) < len(advised) else "",
        claims.describe_base(results, preference_name),
    )
    return Chart(
        variable_labels.make_numbered_name(results, "priorities", preference_name), "", drawing, note
    )


def make_key_drivers_table(results: Results, preference_name: str) -> Table:
    """Return the table of each item's importance, correlation, slope, mean and priority."""
    table, summary = claims.get_key_drivers(results, preference_name)
    wordings = [results.responses.wordings[item] for item in table.index]
    focus = results.settings.focus
    has_priority_column = summary.linked and summary.measure and results.settings.style != "manuscript"
    priority_labels = [
        _format_priority(*row) for row in table[["priority", "borderline", "less_is_better"]].to_numpy()
    ]
    columns = [
        make_column(make_message("Item"), table.index),
        *([make_column(make_message("Wording"), wordings)] if wordings != list(table.index) else []),
        make_column(make_message("Importance"), table["importance"], PERCENT_FORMAT),
        make_interval_column(table["lower"], table["upper"], PERCENT_FORMAT),
        make_column(make_message("Correlation"), table["correlation"], COEFFICIENT_FORMAT),
        make_column(make_message("Slope"), table["slope"], DECIMAL_FORMAT, is_bold=table["against"]),
        make_column(
            make_message("Mean for {brand}", brand=focus) if focus else make_message("Mean"),
            table["performance"],
            DECIMAL_FORMAT,
        ),
        *([make_column(make_message("Priority"), priority_labels)] if has_priority_column else []),
    ]
    note = (
        claims.describe_base(results, preference_name),
        claims.describe_item_r_squared(results, preference_name),
        make_message("Means are those of {wave}.", wave=summary.wave) if summary.wave else "",
        make_message(
            "A slope is for one point more of the item as it was asked, with the others held still."
        ),
        make_message("One in bold clearly runs against the item's correlation.")
        if table["against"].any()
        else "",
        make_message("Low values of the preference are best, so it is turned round.")
        if results.preferences[preference_name].best == "low"
        else "",
    )
    title = make_message(
        "Key drivers of “{preference}”",
        preference=variable_labels.get_preference_label(results, preference_name),
    )
    return Table(
        variable_labels.make_numbered_name(results, "key-drivers", preference_name), title, columns, note
    )


def _format_priority(priority: str | None, is_borderline: bool, less_is_better: bool) -> Text:
    if priority not in PRIORITY_LABELS:
        return ""
    label = make_message("Keep low") if priority == "keep" and less_is_better else PRIORITY_LABELS[priority]
    return (
        make_message("{name} ({items})", name=label, items=make_message("borderline"))
        if is_borderline
        else label
    )
