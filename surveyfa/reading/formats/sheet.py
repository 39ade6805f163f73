"""The `Sheet` interface that every file format implements, and the detection of footer rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any

import pandas as pd

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.reading.cells import (
    clean_text,
    format_raw_cell,
    is_blank,
    is_number,
    normalise_key,
    parse_cells,
)
from surveyfa.reading.formats.columns import RawColumn, make_column_from_cells
from surveyfa.reading.words.vocabulary import is_in_category

HEAD_ROW_COUNT = 40
"""Rows inspected at each end of a sheet: enough to distinguish headers or footers from responses."""
MAX_SUMMARY_ROWS = 3
"""The maximum rows below a table: a mean, a standard deviation and a count, or as many lines of notes."""


class UnreadableError(Exception):
    """The library that reads a file format failed."""


class Sheet(ABC):
    """A tabular source: its first rows as text (`head_rows`), and columns that are loaded on demand.

    Rows are indexed from 0, and `start_row` is the first row below the header.
    """

    def __init__(self, name: str, head_rows: list[list[str]], *, has_column_names: bool = False) -> None:
        self.name = name
        self.head_rows = head_rows
        self.has_column_names = has_column_names
        """Whether the first row is known to hold the columns' names."""
        self.wordings: Sequence[str | None] = ()
        self.weight: str | None = None
        """The name of the weight variable stored in the file's metadata."""
        self.dialect: dict[str, str] = {}
        self.findings: list[Finding] = []

    @abstractmethod
    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        """Return the columns at `positions`. Those in `text_positions` keep leading zeros and digits."""

    def describe_row(self, start_row: int, row_index: int) -> str:
        """Return the location of a loaded row in the source, for an error message."""
        return f"row {row_index + 1}"

    def make_index(self, start_row: int, row_count: int) -> pd.Index:
        """Return the pandas index for the loaded rows."""
        return pd.RangeIndex(row_count)

    def read_rows(self) -> list[list[Any]]:
        """Return every row, including the header."""
        columns = [
            column.encode_levels() for column in self.load_columns(1, range(len(self.head_rows[0])), ())
        ]
        cells = [map([*(column.levels or ()), ""].__getitem__, column.values) for column in columns]
        return [self.head_rows[0], *map(list, zip(*cells, strict=True))]


class InMemorySheet(Sheet):
    """A sheet stored as a list of rows, with "" for a blank."""

    def __init__(self, name: str, rows: list[list[Any]]) -> None:
        super().__init__(name, [[format_raw_cell(cell) for cell in row] for row in rows[:HEAD_ROW_COUNT]])
        self._rows = rows

    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        body = self._rows[start_row : max(start_row, self._end_row)]
        columns = dict(enumerate(zip_longest(*body, fillvalue="")))
        return [make_column_from_cells(columns.get(position, [""] * len(body))) for position in positions]

    def describe_row(self, start_row: int, row_index: int) -> str:
        return f"row {start_row + row_index + 1}"

    def read_rows(self) -> list[list[Any]]:
        return self._rows

    @cached_property
    def _end_row(self) -> int:
        """The index after the last data row. Computing it records a finding about any footer."""
        end = len(self._rows)
        while end and not get_nonblank_cells(self._rows[end - 1]):
            end -= 1
        footer_row_count, findings = find_footer(
            self._rows[max(end - HEAD_ROW_COUNT, 0) : end], self.head_rows
        )
        self.findings += findings
        return end - footer_row_count


def get_nonblank_cells(row: Sequence[Any]) -> list[str]:
    """Return the cleaned text of each non-empty cell in `row`."""
    return [text for cell in row if (text := clean_text(format_raw_cell(cell)))]


def find_footer(last_rows: Sequence[Sequence[Any]], head_rows: list[list[str]]) -> tuple[int, list[Finding]]:
    """Return the number of trailing rows that are blank, totals or notes, and a finding about them."""
    rows = [get_nonblank_cells(row) for row in last_rows]
    end = len(rows)
    while end > 1 and _is_footer(rows[end - 1], rows[: end - 1], head_rows):
        end -= 1
    if not (nonblank_count := sum(map(bool, rows[end:]))):
        return len(rows) - end, []
    message = make_plural_message(
        "{count} row of totals or notes below the table was left out.",
        "{count} rows of totals or notes below the table were left out.",
        nonblank_count,
    )
    return len(rows) - end, [Finding("rows-left-out", message, level="note")]


def _is_footer(cells: list[str], rows_above: list[list[str]], head_rows: list[list[str]]) -> bool:
    """Return whether a row's non-blank `cells` are totals, a note or unlabelled summary statistics."""
    if not cells:
        return True
    data_rows, adjacent_rows = rows_above[:-MAX_SUMMARY_ROWS], rows_above[-MAX_SUMMARY_ROWS:]
    if (
        _is_summary_row(cells)
        and len(data_rows) > len(adjacent_rows)
        and not any(map(_is_summary_row, data_rows))
    ):
        return True
    first_cell = cells[0]
    is_total = is_in_category("summary", normalise_key(first_cell)) and all(
        is_number(cell) or is_blank(cell) for cell in cells[1:]
    )
    is_note = (
        len(cells) == 1
        and not is_number(first_cell)
        and (is_in_category("note", normalise_key(first_cell)) or [] in adjacent_rows)
    )
    # "Average" may be a response and "Total" a brand, but then they also occur in other rows.
    return (is_total or is_note) and not any(
        first_cell in row and row != cells for row in [*rows_above, *map(get_nonblank_cells, head_rows[1:])]
    )


def _is_summary_row(cells: list[str]) -> bool:
    """Return whether most cells are non-integers, as unlabelled means below integer responses are."""
    fractions = [
        cell for cell in parse_cells(cells, uses_decimal_comma=True) if isinstance(cell, float) and cell % 1
    ]
    return len(fractions) > max(len(cells) / 2, 2)
