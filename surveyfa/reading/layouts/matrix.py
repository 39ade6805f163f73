"""Parse a correlation matrix, as exported by software or printed in a paper."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.numerics.arrays import Floats
from surveyfa.reading.cells import clean_text, format_raw_cell, is_blank, normalise_key, normalise_text
from surveyfa.reading.formats.sheet import Sheet
from surveyfa.reading.words.vocabulary import is_in_category

ROUNDING_TOLERANCE = 0.0051
"""The largest rounding error of a correlation that was printed to two decimals."""

_PLACEHOLDER = re.compile(r"[-—―]{1,3}|[(\[][\d.,]+[)\]]")  # a dash, or a reliability in brackets
_SIGNIFICANCE_MARKS = re.compile(r"(?<=\d)\s*(?:[*†‡+]+|n\.?s\.?)$")
_NUMBERING = re.compile(r"\(?(\d+)(?:[.)]\s*|\s+)(.+)")


@dataclass
class _RawMatrix:
    """A matrix's unparsed cells and labels. Either list of labels may be empty."""

    column_labels: list[str]
    row_labels: list[str]
    cells: list[list[Any]]

    def drop_summary_statistics(self) -> _RawMatrix:
        """Return the matrix without rows and columns of means or standard deviations.

        A label on both axes, such as N for Neuroticism, is a variable.
        """
        single_axis_labels = set(self.column_labels) ^ set(self.row_labels)
        statistic_labels = {
            name
            for name in single_axis_labels
            if is_in_category("summary", normalise_key(name))
            or is_in_category("statistic", normalise_key(name))
        }
        column_indices = {i for i, name in enumerate(self.column_labels) if name in statistic_labels}
        row_indices = {i for i, name in enumerate(self.row_labels) if name in statistic_labels}
        cells = [_drop_positions(row, column_indices) for row in _drop_positions(self.cells, row_indices)]
        return _RawMatrix(
            _drop_positions(self.column_labels, column_indices),
            _drop_positions(self.row_labels, row_indices),
            cells,
        )


def read_correlation_matrix(sheet: Sheet) -> pd.DataFrame:
    """Return the full symmetric correlation matrix in `sheet`, labelled by item."""
    raw_matrix = _extract_raw_matrix(sheet)
    try:
        return _parse_matrix(raw_matrix, sheet.name)
    except SurveyError:
        return _parse_matrix(raw_matrix.drop_summary_statistics(), sheet.name)


def is_correlation_matrix(sheet: Sheet) -> bool:
    """Return whether `sheet` parses as a correlation matrix with at least one non-integer entry."""
    try:
        return bool((read_correlation_matrix(sheet).to_numpy() % 1).any())
    except SurveyError:
        return False


def _extract_raw_matrix(sheet: Sheet) -> _RawMatrix:
    """Separate the labels from the cells, and drop titles and notes."""
    rows = [row for row in map(_strip_trailing_blanks, sheet.read_rows()) if row]
    left_margin = min(
        (next(i for i, cell in enumerate(row) if not _is_empty_cell(cell)) for row in rows), default=0
    )
    rows = [row[left_margin:] for row in rows]
    # Drop title rows. A triangular matrix without header or diagonal also starts with a single text cell, but
    # its next row has a name and one number.
    while (
        len(rows) > 1
        and _is_single_text_cell(rows[0])
        and not (len(rows[1]) == 2 and not _is_single_text_cell(rows[1][1:]))
    ):
        rows.pop(0)
    while (
        rows
        and _is_single_text_cell(rows[-1])
        and is_in_category("note", normalise_key(format_raw_cell(rows[-1][0])))
    ):
        rows.pop()
    header = rows.pop(0) if rows and (sheet.has_column_names or _is_header_row(rows[0])) else []
    column_labels = [clean_text(format_raw_cell(cell)) for cell in header]
    first_cells = [clean_text(format_raw_cell(row[0])) for row in rows]
    is_named = sum(isinstance(_parse_matrix_cell(cell), str) for cell in first_cells) > len(rows) / 2
    is_numbered = [cell.rstrip(".") for cell in first_cells] == [str(n + 1) for n in range(len(rows))]
    if not (is_named or is_numbered or column_labels[:1] == [""]):
        return _RawMatrix(column_labels, [], rows)
    has_corner_cell = column_labels[:1] != first_cells[:1]  # R's `write.table` omits it
    return _RawMatrix(column_labels[has_corner_cell:], first_cells, [row[1:] for row in rows])


def _parse_matrix(raw_matrix: _RawMatrix, source_name: str) -> pd.DataFrame:
    """Validate `raw_matrix` and return it as a full symmetric DataFrame."""
    size = len(raw_matrix.cells)
    width = max(map(len, [raw_matrix.column_labels, *raw_matrix.cells]))
    # Papers often omit the last column, which holds only its diagonal entry.
    if size < 2 or width > size or len(raw_matrix.column_labels) not in (0, size - 1, size):
        raise SurveyError(
            f"With `sample_size`, the source must be a correlation matrix, but {source_name} is not square: "
            f"it has {size:,} rows and {width:,} columns. If it holds raw responses, remove `sample_size`."
        )
    names = _get_variable_names(raw_matrix, source_name)
    values = np.full((size, size), np.nan)
    for i, row in enumerate(raw_matrix.cells):
        values[i, : len(row)] = [_parse_correlation(cell, names[i], names[j]) for j, cell in enumerate(row)]
    column_labels, row_labels = raw_matrix.column_labels, raw_matrix.row_labels
    if column_labels != row_labels and sorted(column_labels) == sorted(row_labels):
        values = values[:, [column_labels.index(name) for name in row_labels]]
    _fill_diagonal(values, names)
    return pd.DataFrame(_make_symmetric(values, names), names, names)


def _get_variable_names(raw_matrix: _RawMatrix, source_name: str) -> list[str]:
    """Return the variable names. Papers number their columns, and both number and name their rows."""
    size, names = len(raw_matrix.cells), raw_matrix.row_labels
    numbering_matches = [_NUMBERING.fullmatch(name) for name in names]
    if all(match and int(match[1]) == number for number, match in enumerate(numbering_matches, 1)):
        names = [match[2] for match in numbering_matches if match]
    if len(raw_matrix.column_labels) == size and all(name.rstrip(".").isdigit() for name in names):
        names = raw_matrix.column_labels
    if len(set(names)) < len(names):
        duplicate_name = next(name for name in names if names.count(name) > 1)
        raise SurveyError(
            f"The matrix in {source_name} has two variables named '{duplicate_name}'. Rename one."
        )
    return names or [f"V{number}" for number in range(1, size + 1)]


def _parse_correlation(cell: Any, row_name: str, column_name: str) -> float:
    if isinstance(value := _parse_matrix_cell(cell), str) or abs(value) > 1 + ROUNDING_TOLERANCE:
        raise SurveyError(
            f"The matrix has '{format_raw_cell(cell)}' for {row_name} and {column_name}, which is not a "
            "correlation between -1 and 1. If the source holds raw responses, remove `sample_size`."
        )
    return value


def _fill_diagonal(values: Floats, names: list[str]) -> None:
    """Set the diagonal to 1 in place. Raise `SurveyError` if it holds any other number."""
    if (invalid_indices := np.flatnonzero(abs(values.diagonal() - 1) > ROUNDING_TOLERANCE)).size:
        index = invalid_indices[0]
        raise SurveyError(
            f"The matrix has {values[index, index]:g} on its diagonal for {names[index]}, but a correlation "
            "matrix has 1. Clear a diagonal of reliabilities, or convert covariances to correlations."
        )
    np.fill_diagonal(values, 1)


def _make_symmetric(values: Floats, names: list[str]) -> Floats:
    """Fill an empty triangle from the other. Raise `SurveyError` for missing or asymmetric entries."""
    upper_indices = np.triu_indices(len(values), 1)
    for triangle in (values, values.T):
        # An all-zero triangle is a placeholder for blanks.
        if not triangle[upper_indices].any() and np.nan_to_num(triangle.T[upper_indices]).any():
            triangle[upper_indices] = np.nan
    values = np.where(np.isnan(values), values.T, values)
    if (missing_pairs := np.argwhere(np.isnan(values))).size:
        i, j = missing_pairs[0]
        raise SurveyError(f"The matrix has no correlation for {names[i]} and {names[j]}.")
    if (asymmetric_pairs := np.argwhere(abs(values - values.T) > ROUNDING_TOLERANCE)).size:
        i, j = asymmetric_pairs[0]
        raise SurveyError(
            f"The matrix is not symmetric: {names[i]} and {names[j]} have {values[i, j]:g} above the "
            f"diagonal and {values[j, i]:g} below it. Correct one value, or clear one triangle."
        )
    return np.clip((values + values.T) / 2, -1, 1)


def _parse_matrix_cell(cell: Any) -> float | str:
    """Return a cell's number without significance marks, NaN for a placeholder, or else its text."""
    try:
        return float(cell)
    except TypeError, ValueError:
        text = _SIGNIFICANCE_MARKS.sub("", normalise_text(str(cell)))
    if is_blank(text) or _PLACEHOLDER.fullmatch(text):
        return math.nan
    number = text.replace(",", ".").replace("- ", "-").removeprefix("'")
    return float(number) if re.fullmatch(r"[-+]?\d*\.?\d+", number) else text


def _is_header_row(row: list[Any]) -> bool:
    values = [_parse_matrix_cell(cell) for cell in row[1:]]
    is_numbered = any(not isinstance(value, str) and value > 1 and value.is_integer() for value in values)
    return is_numbered or sum(isinstance(value, str) for value in values) > len(values) / 2


def _is_single_text_cell(row: list[Any]) -> bool:
    return len(row) == 1 and isinstance(_parse_matrix_cell(row[0]), str)


def _is_empty_cell(cell: Any) -> bool:
    return isinstance(cell, str) and not clean_text(cell)


def _strip_trailing_blanks(row: list[Any]) -> list[Any]:
    end = len(row)
    while end and _is_empty_cell(row[end - 1]):
        end -= 1
    return row[:end]


def _drop_positions(values: list[Any], positions: set[int]) -> list[Any]:
    return [value for position, value in enumerate(values) if position not in positions]
