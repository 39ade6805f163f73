"""The items' wordings, from a codebook or from the file itself."""

import html
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import clean_text, format_raw_cell, is_null, normalise_key, split_stem_and_row
from surveyfa.reading.formats.opening import open_sheet
from surveyfa.reading.selection import NameResolver

_WORDING_HEADERS = ("wording", "field label", "field_label", "variable label", "label", "text", "question")


def find_wordings(
    items: Sequence[str], other_columns: Sequence[str], file_wordings: Mapping[str, str], codebook: Any
) -> tuple[dict[str, str], list[Finding]]:
    """Return a wording for each item and other column, and a finding for items that have none.

    The codebook's wording takes precedence, then the file's, then the column name.
    """
    wordings = _strip_shared_stems({name: file_wordings.get(name, name) for name in items})
    wordings |= {name: file_wordings.get(name, name) for name in other_columns}
    if codebook is None:
        return wordings, []
    names = NameResolver(wordings)
    entries = _read_codebook(codebook, names)
    codebook_wordings = {
        name: wording for item, wording in entries.items() if (name := names.find_name(item)) is not None
    }
    if not codebook_wordings:
        raise SurveyError(
            f"`codebook` has none of the items. It lists {format_list(list(entries)) or 'no names'}, but the "
            f"items are {format_list(items)}."
        )
    unworded_items = [item for item in items if item not in codebook_wordings and item not in file_wordings]
    message = make_plural_message(
        "{count} item has no wording in the codebook: {items}.",
        "{count} items have no wording in the codebook: {items}.",
        len(unworded_items),
        items=unworded_items,
    )
    findings = [Finding("no-wording", message, tuple(unworded_items), "note")] if unworded_items else []
    return wordings | codebook_wordings, findings


def _strip_shared_stems(wordings: dict[str, str]) -> dict[str, str]:
    """Remove the question stem that a grid's rows share, where the row text alone is unique."""
    parts = {name: part for name, wording in wordings.items() if (part := split_stem_and_row(wording))}
    stem_counts, row_counts = (Counter(part[side] for part in parts.values()) for side in (0, 1))
    row_wordings = {
        name: row for name, (stem, row) in parts.items() if stem_counts[stem] > 1 and row_counts[row] == 1
    }
    return wordings | {name: row for name, row in row_wordings.items() if not re.fullmatch(r"[A-Z]*\d+", row)}


def _read_codebook(codebook: Any, names: NameResolver) -> dict[str, str]:
    """Return the item-to-wording mapping of a codebook given as a file, DataFrame, Series or mapping."""
    if isinstance(codebook, Mapping | pd.Series):
        pairs: list[tuple[Any, Any]] = list(codebook.items())
    elif isinstance(codebook, str | os.PathLike | pd.DataFrame):
        with open_sheet(codebook, Settings()) as sheet:
            pairs = _extract_wording_pairs(sheet.read_rows(), names)
    else:
        raise SurveyError(
            "`codebook` must be a file path, a DataFrame or a mapping from item to wording, but has type "
            f"{type(codebook).__name__}."
        )
    entries: dict[str, str] = {}
    for name, wording in pairs:
        item, text = format_raw_cell(name), "" if is_null(wording) else clean_text(format_raw_cell(wording))
        if item.strip() and text and entries.setdefault(item, text) != text:
            raise SurveyError(f"`codebook` has two different wordings for the item '{item}'. Delete one.")
    return entries


def _extract_wording_pairs(rows: list[list[Any]], names: NameResolver) -> list[tuple[str, str]]:
    """Return (item, wording) pairs from the rows of a codebook.

    The item column is the one that matches the most `names`. The wording column is the one with a known
    header, or else the one with the most text.
    """
    columns = [
        ["" if is_null(cell) else format_raw_cell(cell) for cell in column]
        for column in zip_longest(*rows, fillvalue="")
    ]
    if len(columns) < 2:
        raise SurveyError(
            "`codebook` must have at least two columns, such as `item` and `wording`, but has "
            f"{len(columns)}."
        )
    item_column = max(columns, key=lambda column: len({names.find_name(cell) for cell in column} - {None}))
    other_columns = [column for column in columns if column is not item_column]
    first_item_row = next((row for row, cell in enumerate(item_column) if names.find_name(cell)), 1)
    column_by_header = {
        normalise_key(cell): column for column in reversed(other_columns) for cell in column[:first_item_row]
    }
    header = next((header for header in _WORDING_HEADERS if header in column_by_header), "")
    wording_column = (
        column_by_header[header]
        if header
        else max(other_columns, key=lambda column: sum(map(len, set(column[first_item_row:]))))
    )
    if header.startswith("field"):  # REDCap's labels may be HTML
        wording_column = [html.unescape(re.sub(r"</?[a-z][^<>]*>", " ", text)) for text in wording_column]
    return list(zip(item_column[first_item_row:], wording_column[first_item_row:], strict=True))
