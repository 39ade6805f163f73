"""CSV and other delimited text. The `csv` module parses the first rows, and Arrow the rest."""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice, zip_longest
from pathlib import Path
from threading import RLock
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv
lazy import clevercsv

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import are_multi_select_codes, has_decimal_comma
from surveyfa.reading.formats.columns import RawColumn, make_column_from_arrow, release_arrow_memory
from surveyfa.reading.formats.encodings import read_as_utf8
from surveyfa.reading.formats.sheet import (
    HEAD_ROW_COUNT,
    InMemorySheet,
    Sheet,
    find_footer,
    get_nonblank_cells,
)

DELIMITERS = [",", ";", "\t", "|", " "]
SAMPLE_BYTES = 64_000
"""The bytes read at each end of a file to detect its delimiter and footer. A header may take half."""
SAMPLE_LINE_COUNT = 200
"""Lines used to detect the delimiter. At 80, a real header with multi-line cells still misled it."""
MAX_SAMPLED_CELL_LINES = 10
_QUOTED_CELL = re.compile('"[^"]*"')
_FIELD_LIMIT_LOCK = RLock()


@contextmanager
def _allow_long_fields() -> Iterator[None]:
    """Temporarily raise the process-wide `csv.field_size_limit`, since free text may be of any length."""
    with _FIELD_LIMIT_LOCK:
        previous_limit = csv.field_size_limit(2**31 - 1)  # the maximum C long on Windows
        try:
            yield
        finally:
            csv.field_size_limit(previous_limit)


class DelimitedSheet(Sheet):
    """A delimited text file. Its encoding, delimiter and decimal mark are detected unless set."""

    @_allow_long_fields()
    def __init__(self, path: Path, settings: Settings) -> None:
        self._escape_character: str | None
        self._content, encoding = read_as_utf8(path, settings.encoding)
        if settings.delimiter:
            self._delimiter, self._escape_character = settings.delimiter, None
        else:
            self._delimiter, self._escape_character = _detect_dialect(path, self._open_text_stream())
        super().__init__(path.name, list(islice(self._iter_records(), HEAD_ROW_COUNT)))
        self.dialect = {"delimiter": self._delimiter, "encoding": encoding}
        _insert_row_names_header(self.head_rows)
        self._has_decimal_commas = _detect_decimal_comma(self.head_rows, self._delimiter)
        if not settings.encoding and not encoding.startswith(("ascii", "utf-8")):
            message = make_message("The file's encoding was taken to be {encoding}.", encoding=encoding)
            self.findings.append(Finding("encoding", message, level="note"))

    @_allow_long_fields()
    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        """Load the columns with Arrow, or with the `csv` module if the rows or quotes are irregular."""
        start_offset = self._find_row_offset(start_row)
        width = len(next((row for row in self.head_rows[start_row:] if _is_nonblank_row(row)), []))
        quote_count = self._content.count(b'"', start_offset)
        # Arrow would keep a quotation mark that follows a space.
        has_space_before_quote = (
            f'{self._delimiter} "'.encode() in self._content[start_offset : start_offset + SAMPLE_BYTES]
        )
        if (
            quote_count % 2
            or has_space_before_quote
            or not 0 < width <= len(self.head_rows[max(start_row - 1, 0)])
        ):
            return self._load_ragged_rows(start_row, positions)
        end_offset, findings = self._find_body_end(width)
        body = memoryview(self._content)[start_offset:end_offset]
        try:
            arrays = self._read_body(body, width, quote_count > 0, positions, text_positions).columns[::-1]
        except pa.ArrowInvalid, pa.ArrowKeyError:
            return self._load_ragged_rows(start_row, positions)
        if quote_count and len(arrays[0]) <= max(
            self._content.count(newline, start_offset, end_offset) for newline in (b"\n", b"\r")
        ):
            # Arrow silently merges the rows between two unmatched quotation marks, so validate every row.
            deque(self._iter_validated_rows(start_row), maxlen=0)
        self.findings += findings
        columns = []
        while arrays:  # each is freed once it is converted
            columns.append(self._set_comma_flags(make_column_from_arrow(arrays.pop())))
            release_arrow_memory(len(columns[-1]))
        return columns

    @_allow_long_fields()
    def describe_row(self, start_row: int, row_index: int) -> str:
        """Return "row N", where N is the loaded row's 1-based record number in the file."""
        row_numbers = (
            number
            for number, cells in enumerate(self._iter_records(), 1)
            if number > start_row and _is_nonblank_row(cells)
        )
        return f"row {next(islice(row_numbers, row_index, None))}"

    @_allow_long_fields()
    def read_rows(self) -> list[list[Any]]:
        return list(self._iter_records())

    def _open_text_stream(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8", newline="")

    def _iter_records(self, lines: Sequence[str] = (), *, strict: bool = False) -> Iterator[list[str]]:
        """Return a `csv.reader` over `lines`, which default to the whole file."""
        dialect: dict[str, Any] = {"delimiter": self._delimiter, "escapechar": self._escape_character}
        return csv.reader(lines or self._open_text_stream(), skipinitialspace=True, strict=strict, **dialect)

    def _iter_validated_rows(self, start_row: int) -> Iterator[list[str]]:
        """Yield the rows from `start_row`. Raise `SurveyError` at one with an unclosed quotation mark."""
        row_number = start_row
        with suppress(csv.Error):
            for cells in islice(self._iter_records(strict=True), start_row, None):
                if _contains_merged_rows(cells, self._delimiter):
                    break
                row_number += 1
                yield cells
            else:
                return
        raise SurveyError(
            f"In {self.name}, row {row_number + 1} has a quotation mark that is not closed at the end of its "
            "cell. Fix that row or, if the file is truncated, export it again."
        )

    def _find_row_offset(self, row_index: int) -> int:
        """Return the byte offset at which a row starts."""
        reader: Any = self._iter_records()
        list(islice(reader, row_index))
        return len("".join(islice(self._open_text_stream(), reader.line_num)).encode())

    def _find_body_end(self, width: int) -> tuple[int, list[Finding]]:
        """Return the byte offset at which the last data row ends, and the findings about any footer."""
        padding = f"{self._delimiter} \r\n\x1a".encode()
        end = len(self._content)
        while end and self._content[end - 1] in padding:
            end -= 1
        end += len(re.split(rb"[\r\n\x1a]", self._content[end : end + SAMPLE_BYTES], maxsplit=1)[0])
        lines = self._content[max(end - SAMPLE_BYTES, 0) : end].splitlines(keepends=True)[-HEAD_ROW_COUNT:]
        if lines[-1].count(b'"') % 2:  # the last row has a multi-line cell
            return end, []
        rows = [next(self._iter_records([line.decode(errors="ignore")])) for line in lines]
        footer_row_count, findings = find_footer(rows, self.head_rows)
        is_truncated = end == len(self._content) > SAMPLE_BYTES and len(rows[-1]) < width == len(rows[0])
        # Fail early, since `_load_ragged_rows` would parse the entire file before it detected this.
        if is_truncated and not footer_row_count:
            raise self._make_short_row_error("the last row", len(rows[-1]), width)
        return end - sum(map(len, lines[len(lines) - footer_row_count :])), findings

    def _read_body(
        self,
        body: memoryview,
        width: int,
        has_quotes: bool,
        positions: Sequence[int],
        text_positions: Collection[int],
    ) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=list(map(str, range(width))), block_size=1 << 22),
            arrow_csv.ParseOptions(
                delimiter=self._delimiter,
                escape_char=self._escape_character or False,
                newlines_in_values=has_quotes,
            ),
            arrow_csv.ConvertOptions(
                include_columns=list(map(str, positions)),
                column_types={str(position): pa.string() for position in text_positions},
                null_values=["", "NA"],
                decimal_point="," if self._has_decimal_commas else ".",
            ),
        )

    def _load_ragged_rows(self, start_row: int, positions: Sequence[int]) -> list[RawColumn]:
        """Load the columns with the slower `csv` module, which accepts rows of unequal length.

        Unequal lengths may be harmless padding or a sign of corruption, so they are checked.
        """
        rows = list(filter(_is_nonblank_row, self._iter_validated_rows(start_row)))
        sheet = InMemorySheet(self.name, rows)
        columns = sheet.load_columns(0, positions, ())
        self.findings += sheet.findings
        self._check_row_widths(start_row, rows[: len(columns[0])])
        return list(map(self._set_comma_flags, columns))

    def _set_comma_flags(self, column: RawColumn) -> RawColumn:
        return replace(
            column, uses_decimal_comma=self._has_decimal_commas, is_comma_delimited=self._delimiter == ","
        )

    def _check_row_widths(self, start_row: int, rows: list[list[str]]) -> None:
        """Raise `SurveyError` for overlong or truncated rows. Record a finding for other short rows."""
        header = max(self.head_rows[:start_row] or rows, key=len)
        width = max(count for count, name in enumerate(["?", *header]) if name.strip() or not start_row)
        short_rows = [
            row_index for row_index, row in enumerate(rows) if len(row) < width and get_nonblank_cells(row)
        ]
        if long_rows := [
            row_index for row_index, row in enumerate(rows) if get_nonblank_cells(row[len(header) :])
        ]:
            raise SurveyError(
                f"In {self.name}, {self.describe_row(start_row, long_rows[0])} has {len(rows[long_rows[0]])} "
                f"cells, but the header has {len(header)}. Check that row for the delimiter "
                f"{self._delimiter!r} inside an unquoted cell."
            )
        # Some programs omit trailing blanks from all rows. If any row keeps them, a short row is corrupt.
        has_trailing_blanks = any(len(row) >= width and not row[width - 1] and any(row) for row in rows)
        if short_rows == [len(rows) - 1] or (short_rows and has_trailing_blanks):
            raise self._make_short_row_error(
                self.describe_row(start_row, short_rows[0]), len(rows[short_rows[0]]), width
            )
        if short_rows:
            message = make_plural_message(
                "{count} row has fewer cells than the header. Its last cells were read as blank.",
                "{count} rows have fewer cells than the header. Their last cells were read as blank.",
                len(short_rows),
            )
            self.findings.append(Finding("short-rows", message))

    def _make_short_row_error(self, row_description: str, cell_count: int, width: int) -> SurveyError:
        return SurveyError(
            f"In {self.name}, {row_description} has only {cell_count} of the {width} cells. The file may "
            "be truncated or corrupt. Export it again, or fix or delete that row."
        )


def _detect_dialect(path: Path, lines: io.TextIOWrapper) -> tuple[str, str | None]:
    """Return the delimiter and the escape character (a backslash or None), as detected by CleverCSV."""
    # A comment of many lines would fill the sample, and its spaces would pass for the delimiter.
    text = _QUOTED_CELL.sub(
        lambda cell: '"text"' if cell[0].count("\n") > MAX_SAMPLED_CELL_LINES else cell[0],
        "".join(lines.readlines(16 * SAMPLE_BYTES)),
    )
    sample_lines = io.StringIO(text, newline="").readlines(SAMPLE_BYTES)[:SAMPLE_LINE_COUNT]
    first_line, *other_lines = sample_lines or [""]
    # Very long lines are skipped, since detection would take minutes.
    sample = first_line + "".join(line for line in other_lines if len(line) < SAMPLE_BYTES)
    try:
        dialect = clevercsv.Detector().detect(sample, DELIMITERS)
    except clevercsv.Error:
        dialect = None
    if dialect is None:
        raise SurveyError(
            f"The delimiter of {path.name} could not be detected. Set `delimiter`, such as "
            '--delimiter "," or --delimiter tab.'
        )
    delimiter = dialect.delimiter or ","  # a single-column file has no delimiter
    return delimiter, "\\" if dialect.escapechar == "\\" else None


def _contains_merged_rows(cells: list[str], delimiter: str) -> bool:
    """Return whether a cell seems to contain whole rows, as after an unclosed quotation mark.

    Such a cell has a row's number of delimiters per line break. A delimiter followed by a space counts as
    prose.
    """
    if "\n" not in "".join(cells) or len(cells) < 3:
        return False
    return any(
        0 < cell.count("\n") * (len(cells) - 1) <= cell.count(delimiter) - cell.count(f"{delimiter} ")
        for cell in cells
        if delimiter != " "
    )


def _is_nonblank_row(cells: list[str]) -> bool:
    """Return whether a record has content. A line of only spaces counts as blank."""
    return cells not in ([], [""])


def _detect_decimal_comma(head_rows: list[list[str]], delimiter: str) -> bool:
    """Return whether the file uses decimal commas.

    They are usual with semicolon delimiters. With tabs, 1,3 may instead be two multi-select codes.
    """
    columns = zip_longest(*head_rows, fillvalue="")
    return delimiter != "," and any(
        any(map(has_decimal_comma, cells)) and (delimiter == ";" or not are_multi_select_codes(cells))
        for cells in columns
    )


def _insert_row_names_header(head_rows: list[list[str]]) -> None:
    """Insert in place the header cell that R's `write.table` omits above its row names."""
    body = [row for row in head_rows[1:] if row]
    has_extra_column = (
        len(body) > 1 and len(head_rows[0]) > 1 and all(len(row) == len(head_rows[0]) + 1 for row in body)
    )
    if has_extra_column and any(row[-1] for row in body) and len({row[0] for row in body}) == len(body):
        head_rows[0].insert(0, "")
