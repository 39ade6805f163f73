"""SPSS, Stata and SAS files, with their labels and declared missing values."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyreadstat

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import Cell, format_raw_cell, parse_cells
from surveyfa.reading.formats.columns import RawColumn, make_column_from_series
from surveyfa.reading.formats.encodings import make_encoding_error
from surveyfa.reading.formats.sheet import Sheet, UnreadableError
from surveyfa.reading.formats.spss_weight import read_weight_position

_PASSTHROUGH_ENCODING = "ISO-8859-1"
"""Maps each byte to one character. pyreadstat accepts only iconv's names, and fails at one invalid byte."""


class LabelledSheet(Sheet):
    """An SPSS, Stata or SAS file as a `Sheet`, read with pyreadstat."""

    def __init__(self, reader_name: str, path: Path, settings: Settings, **options: Any) -> None:
        """`reader_name` names a pyreadstat function, and `options` are keyword arguments for it."""
        self._reader_name, self._path, self._options = reader_name, path, options
        self._encoding = settings.encoding
        """If this is set, Python decodes the text and pyreadstat does not."""
        _, self._metadata = self._read_file(metadataonly=True)
        # SPSS may truncate long text within a multi-byte character, which pyreadstat cannot decode.
        if not self._encoding and self._metadata.file_encoding == "UTF-8":
            self._encoding = "utf-8"
            _, self._metadata = self._read_file(metadataonly=True)
        names = [self._decode_text(name) for name in self._metadata.column_names]
        if settings.encoding and "\ufffd" in "".join(names):
            raise make_encoding_error(path, settings.encoding)
        super().__init__(path.name, [names], has_column_names=True)
        self.wordings = [self._decode_text(label) for label in self._metadata.column_labels]
        if reader_name == "read_sav":
            position = read_weight_position(path, list(self._metadata.variable_storage_width.values()))
            self.weight = None if position is None else names[position]

    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        return self._read_columns(positions)

    def _read_columns(self, positions: Sequence[int], **options: Any) -> list[RawColumn]:
        """Return the columns at `positions`. Raise `SurveyError` if the file is truncated."""
        names = [self._metadata.column_names[position] for position in positions]
        try:
            frame, metadata = self._read_file(usecols=names, **options)
        except OverflowError:
            return self._read_with_date_overflow(positions)
        # A SAS transport file stores no row count, but consists of 80-byte records.
        has_partial_record = self._reader_name == "read_xport" and self._path.stat().st_size % 80
        if has_partial_record or len(frame) < (self._metadata.number_rows or 0):
            raise SurveyError(f"{self.name} is truncated. Save or download it again.")
        return [self._attach_labels(name, make_column_from_series(frame[name]), metadata) for name in names]

    def _read_with_date_overflow(self, positions: Sequence[int]) -> list[RawColumn]:
        """Bisect `positions` to isolate a column with dates outside Python's range. Read it as text."""
        if half := len(positions) // 2:
            return self._read_columns(positions[:half]) + self._read_columns(positions[half:])
        column = self._read_columns(positions, disable_datetime_conversion=True)[0].encode_levels()
        # As text, since a number of seconds would be misclassified as a continuous measure.
        return [RawColumn(column.values, [f"date {format_raw_cell(level)}" for level in column.levels or ()])]

    def _attach_labels(self, name: str, column: RawColumn, metadata: Any) -> RawColumn:
        """Return `column` with its decoded value labels and declared missing values."""
        labels = metadata.variable_value_labels.get(name, {})
        missing = set(metadata.missing_user_values.get(name, ()))  # Stata's .a is returned as "a"
        for missing_range in metadata.missing_ranges.get(name, ()):
            low, high = missing_range["lo"], missing_range["hi"]
            if low == high:
                missing.add(low)
            elif column.levels is None:
                codes = np.concatenate(
                    [column.values, [code for code in labels if not isinstance(code, str)]]
                )
                missing.update(np.unique(codes[(codes >= low) & (codes <= high)]).tolist())
        cell_by_code = _parse_codes({code: self._decode_text(code) for code in (*labels, *missing)})
        return replace(
            column,
            levels=column.levels
            and [cell_by_code.get(level, self._decode_text(level)) for level in column.levels],
            value_labels={cell_by_code[code]: self._decode_text(label) for code, label in labels.items()},
            missing=frozenset(cell_by_code[code] for code in missing),
        )

    def _read_file(self, **options: Any) -> Any:
        """Return pyreadstat's (DataFrame, metadata), converting its errors to `UnreadableError`."""

        reader = getattr(pyreadstat, self._reader_name)
        try:
            return reader(
                str(self._path), encoding=self._encoding and _PASSTHROUGH_ENCODING, **self._options, **options
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise UnreadableError(error) from None

    def _decode_text(self, value: Any) -> Any:
        if self._encoding and isinstance(value, str):
            return value.encode(_PASSTHROUGH_ENCODING).decode(self._encoding, "replace")
        return value


def _parse_codes(codes: dict[Any, Any]) -> dict[Any, Cell]:
    """Parse text codes such as "1" as numbers, unless two codes (say "1" and "01") would collide."""
    parsed = parse_cells(list(codes.values()))
    cells = {key: codes[key] if cell is None else cell for key, cell in zip(codes, parsed, strict=True)}
    return cells if len(set(cells.values())) == len(cells) else codes
