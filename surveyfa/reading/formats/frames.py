"""DataFrames and Parquet files, whose columns have names and types."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
lazy from pyarrow import parquet

from surveyfa.core.settings import Settings
from surveyfa.reading.cells import format_raw_cell, is_null
from surveyfa.reading.formats.columns import RawColumn, make_column_from_arrow, make_column_from_series
from surveyfa.reading.formats.sheet import Sheet


class DataFrameSheet(Sheet):
    """A pandas DataFrame as a `Sheet`. An index level that a role setting names becomes a column."""

    def __init__(self, frame: pd.DataFrame, settings: Settings) -> None:
        for role in (settings.respondent, settings.brand, settings.group, settings.wave):
            if role is not None and role in frame.index.names and role not in frame.columns:
                frame = frame.assign(**{role: frame.index.get_level_values(role)})
        super().__init__(
            "The DataFrame",
            [[_format_label(label) for label in frame.columns.tolist()]],
            has_column_names=True,
        )
        self.frame = frame
        # A platform export loaded by pandas keeps its extra header rows as data, so its dtypes are object.
        if frame.size and frame.iloc[:, frame.shape[1] // 2].dtype.kind == "O":
            self.head_rows += [
                [_format_cell(cell) for cell in row] for row in frame.head(8).to_numpy(object).tolist()
            ]

    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        body = self.frame.iloc[start_row - 1 :] if start_row > 1 else self.frame
        requested_positions = set(positions)
        columns = {
            i: make_column_from_series(series)
            for i, (_, series) in enumerate(body.items())
            if i in requested_positions
        }
        return [columns[i].encode_levels() if i in text_positions else columns[i] for i in positions]

    def describe_row(self, start_row: int, row_index: int) -> str:
        """Return "index X", where X is the loaded row's label in the DataFrame."""
        return f"index {self.frame.index[start_row - 1 + row_index :][:1].tolist()[0]!r}"

    def make_index(self, start_row: int, row_count: int) -> pd.Index:
        """Return the DataFrame's index, without the labels of any extra header rows."""
        return self.frame.index[start_row - 1 :]

    def read_rows(self) -> list[list[Any]]:
        """Return every row including the header, with a non-numeric index as the first column."""
        header, *body = super().read_rows()
        if pd.api.types.is_numeric_dtype(self.frame.index):
            return [header, *body]
        labels = map(_format_label, self.frame.index)
        return [["", *header], *([label, *row] for label, row in zip(labels, body, strict=True))]


class ParquetSheet(Sheet):
    """A Parquet file as a `Sheet`, read one column at a time."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._field_names = path, parquet.read_schema(path).names
        super().__init__(path.name, [self._field_names], has_column_names=True)

    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        with parquet.ParquetFile(self._path) as file:
            # One column at a time, so that the full Arrow table and its converted copy never coexist.
            return [
                make_column_from_arrow(self._read_column(file, i), as_text=i in text_positions)
                for i in positions
            ]

    def _read_column(self, file: Any, position: int) -> Any:
        name = self._field_names[position]
        return file.read([name]).column(self._field_names[:position].count(name))  # names may repeat


def _format_label(label: Any) -> str:
    """Return a column or index label as text, with the levels of a MultiIndex joined by "_"."""
    return (
        "_".join(filter(None, map(format_raw_cell, label)))
        if isinstance(label, tuple)
        else format_raw_cell(label)
    )


def _format_cell(cell: Any) -> str:
    return "" if is_null(cell) else format_raw_cell(cell)
