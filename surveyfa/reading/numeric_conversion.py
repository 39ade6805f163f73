"""Convert raw columns to numbers by their codings, and report each invalid cell."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveyfa.core.messages import format_list
from surveyfa.reading.ambiguities import make_ambiguity_error
from surveyfa.reading.cells import Cell, format_raw_cell, is_number
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.result import Coding
from surveyfa.reading.selection import NameResolver, truncate_middle
from surveyfa.reading.words import labels
from surveyfa.reading.words.labels import MAX_LABEL_COUNT

MAX_ABSOLUTE_VALUE = 1e100
"""Sums of squares overflow for larger values."""


def convert_to_numbers(
    table: DataTable, columns: Mapping[str, RawColumn], codings: Mapping[str, Coding]
) -> pd.DataFrame:
    """Return a DataFrame with one float column per coding, reverse-keyed where the coding says so.

    Raises `AmbiguityError` if any cell is invalid under its coding. The columns share one array.
    """
    numbers = np.empty((len(codings), len(table.index)))
    ambiguities = []
    for out, (name, coding) in zip(numbers, codings.items(), strict=True):
        replacements, invalid_cells = _compute_replacements(columns[name], coding)
        ambiguities += _make_cell_ambiguities(table, name, columns[name], invalid_cells, coding)
        columns[name].write_numbers(replacements, out)
        if coding.is_reflected and coding.scale:
            np.subtract(sum(coding.scale), out, out=out)
    if ambiguities:
        raise make_ambiguity_error(table.name, ambiguities, NameResolver(table.names), {})
    return pd.DataFrame(numbers.T, table.index, list(codings), copy=False)


def find_invalid_cells(table: DataTable, name: str, column: RawColumn, coding: Coding) -> list[Ambiguity]:
    """Return the ambiguities about the cells of `column` that `coding` cannot convert."""
    return _make_cell_ambiguities(table, name, column, _compute_replacements(column, coding)[1], coding)


def _compute_replacements(column: RawColumn, coding: Coding) -> tuple[dict[Cell | None, float], list[Cell]]:
    """Return the number (NaN if missing) for each cell that needs recoding, and the invalid cells."""
    replacements: dict[Cell | None, float] = {None: coding.labels[""]} if "" in coding.labels else {}
    code_by_label = {labels.normalise_label(text): number for text, number in coding.labels.items() if text}
    missing_keys = {
        labels.normalise_label(cell) if isinstance(cell, str) else cell for cell in coding.missing
    }
    if column.levels is None and column.is_high_cardinality:
        replacements |= {cell: math.nan for cell in coding.missing if not isinstance(cell, str)}
    # If the coding recodes any number, a number that it does not list is invalid.
    has_recoded_numbers = any(map(is_number, coding.labels))
    low, high = coding.scale or (-MAX_ABSOLUTE_VALUE, MAX_ABSOLUTE_VALUE)
    invalid_cells = []
    for cell in column.value_counts:
        if (labels.normalise_label(cell) if isinstance(cell, str) else cell) in missing_keys:
            replacements[cell] = math.nan
            continue
        number = cell
        if isinstance(cell, str) or has_recoded_numbers:
            number = replacements[cell] = code_by_label.get(
                labels.normalise_label(format_raw_cell(cell)), math.nan
            )
        if isinstance(number, str) or not low <= number <= high:
            invalid_cells.append(cell)
    return replacements, invalid_cells


def _make_cell_ambiguities(
    table: DataTable, name: str, column: RawColumn, invalid_cells: list[Cell], coding: Coding
) -> list[Ambiguity]:
    """Return one ambiguity per invalid cell value, or one for the column if there are many."""
    if len(invalid_cells) > MAX_LABEL_COUNT:
        examples = format_list([_format_cell(cell) for cell in invalid_cells], max_count=3)
        return [
            Ambiguity(
                f"Column '{name}' holds {examples}, which are not valid responses. Select other `items`, or "
                "set `scale`."
            )
        ]
    return [_make_cell_ambiguity(table, name, column, cell, coding) for cell in invalid_cells]


def _format_cell(cell: Cell) -> str:
    return repr(truncate_middle(cell)) if isinstance(cell, str) else f"{cell:g}"


def _make_cell_ambiguity(
    table: DataTable, name: str, column: RawColumn, cell: Cell, coding: Coding
) -> Ambiguity:
    """Return the ambiguity for one invalid cell value, with its location and any proposed setting."""
    rows = np.flatnonzero(column.match_rows(cell))
    more_rows_text = f" (as do {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
    location_text = f"{table.describe_cell(name, int(rows[0]))}, holds {_format_cell(cell)}{more_rows_text}"
    missing_value_changes = (SettingChange("missing_values", (name,), (cell,)),)
    advice = "Correct it, or add it to `missing_values` as proposed"
    if isinstance(cell, str) and is_number(cell):
        return Ambiguity(
            f"{location_text}, where the comma may mark decimals, thousands or multiple selections. Save "
            "numbers "
            "without a thousands separator, or with a decimal point."
        )
    if isinstance(cell, str) or any(map(is_number, coding.labels)):
        return Ambiguity(
            f"{location_text}, which is not one of the `answers`. {advice}.", missing_value_changes
        )
    if coding.scale is None or math.isinf(cell):
        return Ambiguity(
            f"{location_text}, which is too large to be a response. Correct it, or clear the cell."
        )
    low, high = coding.scale
    return Ambiguity(
        f"{location_text}, which is outside the `scale` of {low:g} to {high:g}. {advice}.",
        missing_value_changes,
    )
