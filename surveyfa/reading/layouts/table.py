"""The `DataTable` interface for loading columns by name, and its implementation for a sheet."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.reading.cells import clean_text, format_raw_cell, normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.formats.sheet import Sheet
from surveyfa.reading.layouts.headers import read_header
from surveyfa.reading.words.labels import is_known_label, is_rating_label


class DataTable(ABC):
    """A table of named columns.

    `load_columns` also sets `index` and `is_valid`, which is False for previews, spam and repeated headers.
    """

    name: str
    names: Sequence[str]
    wordings: Mapping[str, str]
    metadata: frozenset[str]
    unmatched_items: frozenset[str] = frozenset()
    """The questions about each brand that do not match `wide`. Only `items` makes them items."""
    findings: list[Finding]
    index: pd.Index
    is_valid: NDArray[np.bool_]
    invalid_counts: Mapping[str, int]
    """The number of rows for which `is_valid` is False, by reason."""

    @abstractmethod
    def load_columns(self, names: Sequence[str], text_columns: Collection[str] = ()) -> dict[str, RawColumn]:
        """Return the named columns, read in one pass. `text_columns` keep leading zeros and digits."""

    @abstractmethod
    def describe_row(self, row_index: int) -> str:
        """Return the location of a row in the source, such as "row 12", for an error message."""

    def describe_cell(self, name: str, row_index: int) -> str:
        """Return the location of a cell in the source, for an error message."""
        return f"Column '{name}', {self.describe_row(row_index)}"


class SheetTable(DataTable):
    """The rows of a `Sheet` below its header, as a `DataTable`."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self.header = sheet, read_header(sheet)
        self.name, self.names = sheet.name, self.header.names
        self.wordings, self.metadata = self.header.wordings, self.header.metadata
        self._positions = {name: position for position, name in enumerate(self.names)}

    def load_columns(self, names: Sequence[str], text_columns: Collection[str] = ()) -> dict[str, RawColumn]:
        status_columns = [self.header.status_column] if self.header.status_column else []
        names = list(dict.fromkeys([*names, *status_columns])) or self.names[:1]
        positions = [self._positions[name] for name in names]
        loaded = self.sheet.load_columns(
            self.header.start_row, positions, {self._positions[name] for name in text_columns}
        )
        if not loaded or not len(loaded[0]):
            raise SurveyError(f"{self.name} has no rows of data.")
        columns = {
            name: self._recode_checkbox(name, column) for name, column in zip(names, loaded, strict=True)
        }
        self.index = self.sheet.make_index(self.header.start_row, len(loaded[0]))
        self.findings = self.sheet.findings + self.header.findings
        self.is_valid = (
            self._find_valid_rows(columns[status_columns[0]])
            if status_columns
            else np.ones(len(self.index), bool)
        )
        response_count = int(self.is_valid.sum())
        self.is_valid &= ~self._find_repeated_headers(columns)
        self.invalid_counts = {
            "previews": len(self.is_valid) - response_count,
            "headers": response_count - int(self.is_valid.sum()),
        }
        return columns

    def describe_row(self, row_index: int) -> str:
        return self.sheet.describe_row(self.header.start_row, row_index)

    def _recode_checkbox(self, name: str, column: RawColumn) -> RawColumn:
        """Recode a checkbox column to 1 and blank. Return any other column unchanged.

        A selected checkbox is often exported as its option text, which is the end of its header.
        """
        if column.levels is None or len(column.levels) > 2:
            return column
        texts = [cell for cell in column.parsed_levels if cell is not None]
        if len(texts) != 1 or not isinstance(texts[0], str):
            return column
        if is_known_label(texts[0]) and not (is_rating_label(texts[0]) and column.match_rows(None).any()):
            return column  # an option such as "Safe" is also a rating label, but a rating has other values
        if not re.search(
            rf"(?<![a-z]){re.escape(normalise_key(texts[0]))}[\])]?$",
            normalise_key(self.wordings.get(name, name)),
        ):
            return column
        return replace(column, levels=["" if cell is None else 1.0 for cell in column.parsed_levels])

    def _find_repeated_headers(self, columns: Mapping[str, RawColumn]) -> NDArray[np.bool_]:
        """Return the mask of the rows that repeat a header row, as in concatenated exports."""
        # Skip checkbox columns, which have at most two levels and hold their header text where selected.
        string_columns = {name: column for name, column in columns.items() if len(column.levels or ()) > 2}
        is_header_row = np.zeros(len(self.index), bool)
        for row in (
            self.sheet.head_rows[: self.header.start_row] if 2 * len(string_columns) > len(columns) else ()
        ):
            cells = {
                name: clean_text(row[position])
                for name in string_columns
                if (position := self._positions[name]) < len(row)
            }
            match_masks = [
                string_columns[name].match_rows(cell)
                for name, cell in cells.items()
                if cell in string_columns[name].value_counts
            ]
            if len(match_masks) > 1 and 2 * len(match_masks) > len(string_columns):
                is_header_row |= 2 * np.sum(match_masks, axis=0) > len(string_columns)
        if is_header_row.any():
            message = make_plural_message(
                "{count} row that repeats the header was left out.",
                "{count} rows that repeat the header were left out.",
                int(is_header_row.sum()),
            )
            self.findings.append(Finding("rows-left-out", message, level="note"))
        return is_header_row

    def _find_valid_rows(self, status: RawColumn) -> NDArray[np.bool_]:
        """Return the mask of the rows not marked as a preview, test or spam. If all are, keep all."""
        invalid_statuses = (
            {normalise_key(text) for text in self.header.platform.invalid_statuses}
            if self.header.platform
            else set()
        )
        is_valid = np.ones(len(status), bool)
        for cell in status.value_counts:
            if normalise_key(format_raw_cell(cell)) in invalid_statuses:
                is_valid &= ~status.match_rows(cell)
        invalid_count = int((~is_valid).sum())
        if invalid_count == sum(status.value_counts.values()) > 0:
            message = make_message(
                "Every response is marked as a preview, a test or spam, so none was left out."
            )
            self.findings.append(Finding("only-previews", message))
            return np.ones_like(is_valid)
        if invalid_count:
            message = make_plural_message(
                "{count} response marked as a preview, a test or spam was left out.",
                "{count} responses marked as previews, tests or spam were left out.",
                invalid_count,
            )
            self.findings.append(Finding("rows-left-out", message, level="note"))
        return is_valid
