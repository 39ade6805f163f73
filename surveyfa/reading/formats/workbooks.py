"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

lazy from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_message
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import format_raw_cell, is_number, normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.formats.leading_zeros import read_zero_padded_widths
from surveyfa.reading.formats.sheet import HEAD_ROW_COUNT, InMemorySheet, UnreadableError, get_nonblank_cells

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELL_COUNT = 30_000_000
"""A sheet is held in memory as Python objects. Above either limit it would exhaust a laptop's memory."""
MAX_CODEBOOK_COLUMN_COUNT = 3
_SAVE_AS_CSV_ADVICE = "Save the sheet as CSV, which has no such limit."


class Worksheet(InMemorySheet):
    """One sheet of an Excel or OpenDocument workbook."""

    def __init__(self, name: str, rows: list[list[Any]], path: Path, title: str) -> None:
        super().__init__(name, rows)
        self._path, self._title, self.dialect = path, title, {"sheet": title}

    def load_columns(
        self, start_row: int, positions: Sequence[int], text_positions: Collection[int]
    ) -> list[RawColumn]:
        """Load the columns, restoring in `text_positions` the leading zeros of a number format."""
        columns = super().load_columns(start_row, positions, text_positions)
        widths = read_zero_padded_widths(self._path, self._title, start_row, text_positions)
        for position, width in widths.items():
            column = columns[positions.index(position)]
            column.levels = [
                format_raw_cell(level).zfill(width) if isinstance(level, int | float) else level
                for level in column.levels or ()
            ]
        return columns


def open_workbook(path: Path, settings: Settings) -> InMemorySheet:
    """Return the worksheet that `settings.sheet` names, or else the first visible one with data."""
    try:
        return _read_worksheet(path, settings)
    except CalamineError as error:
        raise UnreadableError(error) from None


def _read_worksheet(path: Path, settings: Settings) -> InMemorySheet:
    _check_unpacked_size(path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        visible_names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        names = (
            [_resolve_sheet_name(settings.sheet, workbook.sheet_names, visible_names)]
            if settings.sheet
            else visible_names
        )
        sheet = _find_first_table(workbook, names or workbook.sheet_names)
        if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_CELL_COUNT:
            raise SurveyError(
                f"The sheet in {path.name} spans more than {MAX_CELL_COUNT:,} cells. {_SAVE_AS_CSV_ADVICE}"
            )
        rows = sheet.to_python(skip_empty_area=False)
    if len(visible_names) < 2:
        return Worksheet(path.name, rows, path, sheet.name)
    worksheet = Worksheet(f"{path.name} (`sheet` '{sheet.name}')", rows, path, sheet.name)
    if not settings.sheet:
        message = make_message(
            "The sheet “{sheet}” was read. To read another, set `sheet` to one of: {others}.",
            sheet=sheet.name,
            others=[name for name in visible_names if name != sheet.name],
        )
        worksheet.findings.append(Finding("sheet", message, level="note"))
    return worksheet


def _find_first_table(workbook: CalamineWorkbook, names: list[str]) -> CalamineSheet:
    """Return the first sheet with a table of data, or else the first with any table, or else the first."""
    first_table = None
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if min(sheet.width, sheet.height) > 1:
            if len(names) == 1 or not _is_descriptive_sheet(sheet):
                return sheet
            first_table = first_table or sheet
    return first_table or workbook.get_sheet_by_name(names[0], load_merged_cells=False)


def _is_descriptive_sheet(sheet: CalamineSheet) -> bool:
    """Return whether `sheet` is a cover or a codebook: short or narrow, and mostly distinct texts."""
    if sheet.height > HEAD_ROW_COUNT and sheet.width > MAX_CODEBOOK_COLUMN_COUNT:
        return False
    cells = [cell for row in sheet.to_python(nrows=HEAD_ROW_COUNT) for cell in get_nonblank_cells(row)]
    return 2 * len({cell for cell in cells if not is_number(cell)}) > len(cells)


def _check_unpacked_size(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise SurveyError(
            f"{path.name} unpacks to {unpacked_bytes / 1e6:,.0f} MB, and the limit is "
            f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB. {_SAVE_AS_CSV_ADVICE}"
        )


def _resolve_sheet_name(selector: str, names: list[str], visible_names: list[str]) -> str:
    """Return the sheet name that `selector` denotes, by name or by 1-based number among visible sheets."""
    name_by_number = {str(number): name for number, name in enumerate(visible_names, 1)}
    if name := (name_by_number | {normalise_key(name): name for name in names}).get(normalise_key(selector)):
        return name
    raise SurveyError(
        f"`sheet='{selector}'` matches no worksheet.{suggest_close_match(selector, names)} The worksheets "
        f"are: {format_list(names)}."
    )
