"""Items' order, wordings and keying, as tables show them."""

from collections.abc import Iterable

from surveyfa.analyses.results import Results
from surveyfa.core.messages import make_message
from surveyfa.document.tables import Column, make_column
from surveyfa.document.text import Text


def get_item_order(results: Results) -> list[str]:
    """Return the item names in display order: by primary factor, or as read if there are no factors."""
    return list((results.diagnostics.items if results.diagnostics else results.correlation.matrix).index)


def get_factor_row_ranges(results: Results) -> dict[str | None, range]:
    """Return the index range in `get_item_order` of each factor's primary items.

    The key None holds the items without a salient loading.
    """
    if results.diagnostics is None:
        return {}
    row_factors = [
        None if is_weak else factor
        for factor, is_weak in results.diagnostics.items[["factor", "weak"]].to_numpy()
    ]
    return {
        row_factor: range(
            row_factors.index(row_factor), row_factors.index(row_factor) + row_factors.count(row_factor)
        )
        for row_factor in dict.fromkeys(row_factors)
    }


def format_item_wording(results: Results, item: str) -> Text:
    """Return an item's wording, followed by "(R)" if it is reverse-keyed."""
    wording = results.responses.wordings[item]
    return (
        make_message("{wording} (R)", wording=wording) if results.responses.codings[item].reverse else wording
    )


def describe_reverse_keying(results: Results) -> Text:
    """Return the table notes on reverse-keyed items and on reflected response codes."""
    has_reversed_items = any(coding.reverse for coding in results.responses.codings.values())
    reverse_note = (
        make_message("(R) marks an item that was reverse-keyed before the analysis.")
        if has_reversed_items
        else ""
    )
    return reverse_note, describe_reflected_codes(results)


def describe_reflected_codes(results: Results) -> Text:
    """Return a sentence listing the items whose codes were reflected so that higher means more, or ""."""
    reflected_items = [item for item, coding in results.responses.codings.items() if coding.turned]
    message = make_message(
        "The file's codes were reversed, so that a higher number means more, for {items}.",
        items=reflected_items,
    )
    return message if reflected_items else ""


def make_item_columns(results: Results, items: Iterable[str]) -> list[Column]:
    """Return the column of item names, and a column of wordings if any differs from its name."""
    names = list(items)
    wordings = [format_item_wording(results, item) for item in names]
    if all(results.responses.wordings[item] == item for item in names):
        return [make_column(make_message("Item"), wordings)]
    return [make_column(make_message("Item"), names), make_column(make_message("Wording"), wordings)]
