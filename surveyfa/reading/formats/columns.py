"""`RawColumn`: a loaded column whose text is dictionary-encoded, so that each value is parsed once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from surveyfa.core.series import AnySeries
from surveyfa.reading.cells import Cell, parse_cells
from surveyfa.reading.thresholds import LARGE_FILE_ROW_COUNT, SAMPLE_ROW_COUNT

MAX_DISTINCT_VALUES = 128
"""More distinct values than any rating scale has: a slider from 0 to 100 and its missing codes fit."""


@dataclass(eq=False)
class RawColumn:
    """One column before coding: either numbers, or indices into its distinct cells (`levels`)."""

    values: NDArray[Any]
    """Numbers, NaN for a blank. With `levels`, each row's index into them, -1 for a blank."""
    levels: Sequence[Any] | None = None
    """The distinct cells, unparsed. None for a numeric column."""
    is_ordered: bool = False
    uses_decimal_comma: bool = False
    value_labels: Mapping[Cell, str] = field(default_factory=dict)
    missing: frozenset[Cell] = frozenset()
    """The cells that the file itself declares missing."""
    is_comma_delimited: bool = False
    """Whether the file's delimiter is a comma, which makes a decimal comma unlikely."""

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def parsed_levels(self) -> list[Cell | None]:
        """Each of `levels` parsed as a float, text, or None for a blank."""
        return parse_cells(self.levels or (), self.uses_decimal_comma, self.is_comma_delimited)

    @cached_property
    def value_counts(self) -> dict[Cell, int]:
        """The frequency of each non-blank value.

        A numeric column with over `MAX_DISTINCT_VALUES` values reports only its lowest and highest ones.
        """
        if self.levels is None:
            return _count_numeric_values(self.values)
        value_counts: Counter[Cell] = Counter()
        counts = np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]
        for cell, count in zip(self.parsed_levels, counts.tolist(), strict=True):
            if count and cell is not None:
                value_counts[cell] += count
        return value_counts

    @property
    def is_high_cardinality(self) -> bool:
        """Whether there are more distinct values than any set of response options has."""
        return len(self.value_counts if self.levels is None else self.levels) >= MAX_DISTINCT_VALUES

    def match_rows(self, cell: Cell | None) -> NDArray[np.bool_]:
        """Return the mask of the rows that hold `cell`, or of the blank rows if `cell` is None."""
        if self.levels is not None:
            return np.array([level == cell for level in (*self.parsed_levels, None)], bool).take(self.values)
        return np.asarray(np.isnan(self.values) if cell is None else self.values == cell)

    def write_numbers(self, replacements: Mapping[Cell | None, float], out: NDArray[np.float64]) -> None:
        """Fill `out` with the column's numbers after `replacements`. Unreplaced text becomes NaN."""
        if self.levels is not None:
            numbers = [replacements.get(cell, cell) for cell in (*self.parsed_levels, None)]
            level_numbers = np.array(
                [None if isinstance(number, str) else number for number in numbers], float
            )
            out[:] = level_numbers[self.values]
            return
        out[:] = self.values
        for cell, number in replacements.items():
            np.putmask(out, self.match_rows(cell), number)

    def retain_rows(self, row_mask: NDArray[np.bool_]) -> RawColumn:
        """Return a column of the same length that is blank wherever `row_mask` is False."""
        if row_mask.all():
            return self
        return replace(self, values=np.where(row_mask, self.values, np.nan if self.levels is None else -1))

    def encode_levels(self) -> RawColumn:
        """Return the column in dictionary-encoded form (with `levels`), even if it is numeric."""
        if self.levels is not None:
            return self
        level_indices, levels = pd.factorize(self.values)
        return replace(self, values=level_indices, levels=levels.tolist())


def _count_numeric_values(values: NDArray[Any]) -> dict[Cell, int]:
    """Return the frequency of each number or, if there are many, of the lowest and highest ones."""
    if len(values) > LARGE_FILE_ROW_COUNT:
        sample_values = np.unique(values[:SAMPLE_ROW_COUNT].astype(float))
        # Only a continuous measure's extremes are reported, so its other values need not be sorted.
        if len(sample_values) > 2 * MAX_DISTINCT_VALUES:
            low, high = sample_values[MAX_DISTINCT_VALUES], sample_values[-MAX_DISTINCT_VALUES]
            values = values[(values <= low) | (values >= high)]
    sorted_values = values.astype(np.float64)
    sorted_values.sort()
    sorted_values = sorted_values[: sorted_values.searchsorted(np.nan)]
    if not len(sorted_values):
        return {}
    starts = np.concatenate(
        ([0], (sorted_values[1:] != sorted_values[:-1]).nonzero()[0] + 1, [len(sorted_values)])
    )
    distinct, counts = sorted_values[starts[:-1]], starts[1:] - starts[:-1]
    if len(distinct) > MAX_DISTINCT_VALUES:
        extreme_indices = np.arange(-MAX_DISTINCT_VALUES // 2, MAX_DISTINCT_VALUES // 2)
        distinct, counts = distinct[extreme_indices], counts[extreme_indices]
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))


def make_column_from_cells(cells: Sequence[Any]) -> RawColumn:
    """Return a `RawColumn` of Python values of any types, with `None` for a blank."""
    try:
        level_indices, levels = pd.factorize(np.fromiter(cells, object, len(cells)))
    except TypeError:  # lists and mappings cannot be hashed
        level_indices, levels = pd.factorize(
            np.array([None if cell is None else str(cell) for cell in cells], object)
        )
    return RawColumn(
        level_indices, [level.item() if isinstance(level, np.generic) else level for level in levels]
    )


def make_column_from_series(series: AnySeries) -> RawColumn:
    """Return a `RawColumn` of a pandas Series, preserving the order of its categories."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return RawColumn(series.cat.codes.to_numpy(np.intp), dtype.categories.tolist(), bool(dtype.ordered))
    if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
        return RawColumn(series.to_numpy())
    if dtype.kind == "f":
        return RawColumn(series.to_numpy(np.float64, na_value=np.nan))
    if dtype == np.dtype(object):
        return make_column_from_cells(series.tolist())
    level_indices, levels = series.factorize()
    return RawColumn(level_indices, levels.tolist())


def make_column_from_arrow(array: pa.ChunkedArray, *, as_text: bool = False) -> RawColumn:
    """Return a `RawColumn` of an Arrow array. With `as_text`, integers stay exact, as levels."""
    arrow_type = array.type
    if pa.types.is_null(arrow_type):
        return RawColumn(np.full(len(array), np.nan))
    # Integers with nulls are converted to float64, which has too few significant digits for a long ID.
    if pa.types.is_floating(arrow_type) or (pa.types.is_integer(arrow_type) and not as_text):
        return RawColumn(array.to_numpy())
    try:
        encoded = array.dictionary_encode().combine_chunks()
    except pa.ArrowNotImplementedError:  # types such as lists and UUIDs
        return make_column_from_cells(array.to_pylist())
    level_indices = encoded.indices.cast(pa.int32()).fill_null(-1).to_numpy()
    try:
        levels = encoded.dictionary.to_pylist()
    except OverflowError, ValueError:  # a date outside the range of `datetime`
        levels = encoded.dictionary.cast(pa.string()).to_pylist()
    return RawColumn(level_indices, levels, encoded.type.ordered)


def release_arrow_memory(row_count: int) -> None:
    """Return Arrow's unused memory to the system. After a large file it exceeds the table's size."""
    if row_count > LARGE_FILE_ROW_COUNT:
        pa.default_memory_pool().release_unused()


def interleave_columns(columns: Sequence[RawColumn]) -> RawColumn:
    """Return one column that holds the first row of each of `columns`, then the second, and so on."""
    merged_column = replace(
        columns[0],
        value_labels={code: label for column in columns for code, label in column.value_labels.items()},
        missing=frozenset().union(*(column.missing for column in columns)),
    )
    if all(column.levels is None for column in columns):
        return replace(merged_column, values=np.column_stack([column.values for column in columns]).ravel())
    index_by_level: dict[Any, int] = {}
    parts = []
    for column in map(RawColumn.encode_levels, columns):
        level_indices = [
            index_by_level.setdefault(level, len(index_by_level)) for level in column.levels or ()
        ]
        parts.append(np.array([*level_indices, -1])[column.values])
    is_ordered = all(column.is_ordered and column.levels == list(index_by_level) for column in columns)
    return replace(
        merged_column,
        values=np.column_stack(parts).ravel(),
        levels=list(index_by_level),
        is_ordered=is_ordered,
    )
