"""Report content on the excluded rows and the reasons for exclusion."""

from collections.abc import Mapping

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.tables import COUNT_FORMAT, Table, make_column
from surveyfa.document.text import Text
from surveyfa.reading.layouts.where import WHERE_REASON_PREFIX

EXCLUSION_LABELS = frozendict(
    {
        "previews": make_message("previews, tests or spam"),
        "headers": make_message("repeats of the header"),
        "other-brands": make_message("brands that were not chosen"),
        "copies": make_message("copies of earlier rows"),
        "blank-weights": make_message("no weight"),
        "external": make_message("preferences of other people, analysed apart"),
        "replicates": make_message("repeated ratings, averaged into one"),
        "blank": make_message("no item answered"),
        "listwise": make_message("a missing answer"),
        "straight-liners": make_message("the same answer to every item"),
        "outliers": make_message("multivariate outliers, by Mahalanobis distance at p < .001"),
        "rare-brands": make_message("brands with too few raters"),
        "one-brand": make_message("no other brand rated"),
        "zero-weights": make_message("a weight of zero"),
        "only-dropped": make_message("only dropped items answered"),
    }
)


def make_accounting_table(results: Results) -> Table:
    """Return the table of rows read, excluded for each reason, and analysed."""
    assert results.sample is not None
    source_row_count, excluded_counts = results.sample.rows_read, results.sample.accounting.drop("analysed")
    labels = [
        make_message("Left out: {reason}", reason=_describe_exclusion_reason(results, reason))
        for reason in excluded_counts.index
    ]
    columns = [
        make_column(
            make_message("Step"), [make_message("Rows read"), *labels, make_message("Rows analysed")]
        ),
        make_column(make_message("Left out"), ["", *excluded_counts, excluded_counts.sum()], COUNT_FORMAT),
        make_column(
            make_message("Remaining"),
            [source_row_count, *(source_row_count - excluded_counts.cumsum()), results.sample.rows_analysed],
            COUNT_FORMAT,
        ),
    ]
    note = (
        make_message("A row counts under the first reason that applies."),
        make_message("Each row is one respondent and one brand.") if results.settings.wide else "",
    )
    return Table(
        "accounting",
        make_message("The rows that were analysed"),
        columns,
        note,
        {len(excluded_counts) + 1: ""},
    )


def describe_exclusions(results: Results) -> Text:
    """Return a sentence with each exclusion reason that applied and its row count, or ""."""
    excluded_counts = {} if results.sample is None else results.sample.accounting.drop("analysed").to_dict()
    reasons = [
        make_message("{reason} (n = {n})", n=n, reason=_describe_exclusion_reason(results, str(key)))
        for key, n in excluded_counts.items()
        if n
    ]
    return make_message("The reasons were: {reasons:all}.", reasons=reasons) if reasons else ""


def _describe_exclusion_reason(results: Results, reason: str) -> Text:
    """Return the label of an accounting key. A `where` filter's label omits private values."""
    if reason in EXCLUSION_LABELS:
        return EXCLUSION_LABELS[reason]
    assert results.sample is not None
    # The `where` keys of `accounting` are in the same order as the conditions in `settings.where`.
    filter_keys = [key for key in results.sample.accounting.index if key.startswith(WHERE_REASON_PREFIX)]
    name = reason.removeprefix(WHERE_REASON_PREFIX)
    condition = list(results.settings.where.values())[filter_keys.index(reason)]
    name = variable_labels.get_column_label(results, name)
    if not isinstance(condition, Mapping):
        if any(map(results.responses.is_private, condition)):
            return make_message("“{column}” other than the listed values", column=name)
        return make_message(
            "“{column}” other than {values}",
            column=name,
            values=[make_message("“{item}”", item=value) for value in condition],
        )
    bounds = {bound_name: int(value) if value % 1 == 0 else value for bound_name, value in condition.items()}
    low, high = (str(bounds.get(bound_name, "")) for bound_name in ("min", "max"))
    if low and high:
        return make_message("“{column}” outside {low} to {high} or unknown", column=name, low=low, high=high)
    if low:
        return make_message("“{column}” under {low} or unknown", column=name, low=low)
    return make_message("“{column}” over {high} or unknown", column=name, high=high)
