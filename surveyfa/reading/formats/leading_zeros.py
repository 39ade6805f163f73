"""Detect Excel's zero-padded number formats with openpyxl, since the faster calamine reads no formats."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

lazy import openpyxl

from surveyfa.core.warning_filters import suppress_warnings
from surveyfa.reading.formats.sheet import HEAD_ROW_COUNT

_STYLES_PATH = "xl/styles.xml"


def read_zero_padded_widths(
    path: Path, sheet_name: str, start_row: int, positions: Collection[int]
) -> dict[int, int]:
    """Map each of `positions` whose first rows have a format such as 000000 to its digit count."""
    if not positions or not _has_zero_padded_format(path):
        return {}

    with path.open("rb") as file, suppress_warnings():  # openpyxl warns about features that it cannot write
        try:
            worksheet = openpyxl.load_workbook(file, read_only=True, keep_links=False)[sheet_name]
        except KeyError, TypeError, ValueError:  # invalid styles: keep the unpadded numbers
            return {}
        rows = worksheet.iter_rows(start_row + 1, start_row + HEAD_ROW_COUNT, max_col=max(positions) + 1)
        formats = [(position, row[position].number_format) for row in rows for position in positions]
    return {
        position: len(format_code)
        for position, format_code in formats
        if re.fullmatch("00+", format_code or "")
    }


def _has_zero_padded_format(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _STYLES_PATH in archive.namelist() and bool(
            re.search(rb'formatCode="00+"', archive.read(_STYLES_PATH))
        )
