"""Table layout for paged output. Wide tables are split, because renderers clip at the page edge."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from surveyfa.core.messages import make_message
from surveyfa.document.tables import Column, Table
from surveyfa.document.text import Text, TextFormatter, measure_ems, measure_longest_word

PAGE_WIDTH_EMS, SLIDE_WIDTH_EMS = 58, 78
"""The width available to a table, in ems of the table's font."""
CELL_PADDING_EMS = 0.8
MAX_UNSPLIT_GROUP_LINES, MAX_UNSPLIT_TABLE_LINES = 11, 13
PORTRAIT_LINES, LANDSCAPE_LINES = 40, 19
"""The maximum height of a table that is kept on one page. A higher limit leaves empty appendix pages."""
NARROW_TEXT_COLUMN_EMS = 10
MAX_ROW_COUNT = 200
MAX_CELL_COUNT = 5000


class ColumnHeader(NamedTuple):
    """A column's heading, alignment and relative width."""

    text: Text
    is_text: bool
    share: float
    """The column's proportion of the table's width."""


class RenderedCell(NamedTuple):
    """A cell's display text and style. The table template unpacks the fields in this order."""

    text: str
    is_text: bool
    is_bold: bool
    shade: float


class TableRowGroup(NamedTuple):
    """Consecutive rows under one band heading."""

    band: Text | None
    rows: list[list[RenderedCell]]
    line_count: float
    """The estimated height, in lines of text."""

    @property
    def is_short(self) -> bool:
        """Whether to keep the group on one page."""
        return self.line_count <= MAX_UNSPLIT_GROUP_LINES

    @property
    def has_low_rows(self) -> bool:
        """Whether the rows average under 2.5 lines. If so, at least four stay together at a page break."""
        return self.line_count < 2.5 * len(self.rows)


class TablePart(NamedTuple):
    """The stub columns of a table, with as many other columns as fit in the available width."""

    spans: list[tuple[Text, int]]
    headings: list[ColumnHeader]
    groups: list[TableRowGroup]
    stubs: int
    width: float
    """The proportion of the available width."""
    is_short: bool
    """Whether to keep the part on one page."""


class _MeasuredColumn(NamedTuple):
    """A column of rendered cells, with its minimum and preferred widths in ems."""

    heading: Text
    spanner: Text
    is_text: bool
    cells: list[RenderedCell]
    min_width: float
    preferred_width: float


def lay_out_table(
    table: Table, formatter: TextFormatter, available_width: float, landscape: bool = False
) -> tuple[list[TablePart], Text]:
    """Return the parts of `table` that each fit in `available_width` ems, and the table's note.

    Each part repeats the stub columns. If rows are omitted from a very large table, the note says so.
    """
    columns = [_measure_column(column, formatter) for column in table.columns]
    narrow_columns = [
        measured._replace(min_width=min(measured.min_width, NARROW_TEXT_COLUMN_EMS))
        if measured.is_text
        else measured
        for measured in columns
    ]
    if _sum_min_widths(narrow_columns) <= available_width < _sum_min_widths(columns):
        columns = narrow_columns
    stub_columns, data_columns = columns[: table.stubs], columns[table.stubs :]
    row_count = len(columns[0].cells)
    is_sparse = row_count * len(data_columns) > MAX_CELL_COUNT and any(
        cell.is_bold for cell in data_columns[0].cells
    )
    page_line_count = LANDSCAPE_LINES if landscape else PORTRAIT_LINES
    max_unsplit_lines = page_line_count if table.keep_together else MAX_UNSPLIT_TABLE_LINES
    parts = []
    for block in _partition_columns(data_columns, available_width - _sum_min_widths(stub_columns)):
        rows = [
            row
            for row in range(row_count if is_sparse else min(row_count, MAX_ROW_COUNT))
            if _is_row_visible(block, row, table, is_sparse)
        ]
        if rows:
            parts.append(_make_part(table, [*stub_columns, *block], rows, available_width, max_unsplit_lines))
    truncation_note = make_message("Some rows are left out here. The Excel report has the whole table.")
    return parts, (table.note, truncation_note if is_sparse or row_count > MAX_ROW_COUNT else "")


def _measure_column(column: Column, formatter: TextFormatter) -> _MeasuredColumn:
    """Render the cells of `column`, and compute its minimum and preferred widths."""
    is_text, title = column.is_text, formatter(column.heading)
    cells = [
        RenderedCell(cell.render_text(formatter), is_text, cell.is_bold, cell.shade) for cell in column.cells
    ]
    max_cell_width = max(
        (measure_ems(cell.text) * (1.06 if cell.is_bold and is_text else 1) for cell in cells), default=0
    )
    # Text may wrap to about four lines, and a heading to two. Numbers are not wrapped.
    min_body_width = (
        min(max_cell_width, max(13, min(max_cell_width / 4, 18))) if is_text else max(max_cell_width, 1.3)
    )
    min_width = max(
        min_body_width,
        min(measure_longest_word(title) * 1.04, 9),
        min(max(measure_ems(title) / 2, min(measure_ems(title), 3)), 6),
    )
    preferred_width = max(min_width, min(max_cell_width, 40), min(measure_ems(title), 7))
    return _MeasuredColumn(
        column.heading,
        column.spanner,
        is_text,
        cells,
        min_width + CELL_PADDING_EMS * (1 + is_text / 2),
        preferred_width + 2 * CELL_PADDING_EMS,
    )


def _partition_columns(columns: list[_MeasuredColumn], available_width: float) -> list[list[_MeasuredColumn]]:
    """Split `columns` into the minimum number of blocks that fit, with similar widths.

    Columns under one spanner stay together where possible.
    """
    units: list[list[_MeasuredColumn]] = []
    for spanner, group in groupby(columns, lambda column: column.spanner):
        members = list(group)
        keep_together = spanner and _sum_min_widths(members) <= min(available_width, 20)
        units += [members] if keep_together else [[column] for column in members]
    greedy_blocks = _pack_columns(units, available_width)
    balanced_candidates = (
        _pack_columns(units, _sum_min_widths(columns) / len(greedy_blocks) + slack)
        for slack in range(int(available_width))
    )
    return next(
        (
            blocks
            for blocks in balanced_candidates
            if len(blocks) == len(greedy_blocks) and max(map(_sum_min_widths, blocks)) <= available_width
        ),
        greedy_blocks,
    )


def _pack_columns(units: list[list[_MeasuredColumn]], available_width: float) -> list[list[_MeasuredColumn]]:
    """Pack `units` of columns greedily, in order, into blocks of at most `available_width` ems."""
    blocks: list[list[_MeasuredColumn]] = [[]]
    for unit in units:
        if blocks[-1] and _sum_min_widths(blocks[-1] + unit) > available_width:
            blocks.append([])
        blocks[-1] += unit
    return blocks


def _sum_min_widths(columns: list[_MeasuredColumn]) -> float:
    return sum(column.min_width for column in columns)


def _is_row_visible(block: list[_MeasuredColumn], row: int, table: Table, is_sparse: bool) -> bool:
    """Return whether `row` has a non-blank cell in `block`.

    If `is_sparse`, only rows with a bold (salient) cell and the footer rows are visible.
    """
    cells = [column.cells[row] for column in block]
    if is_sparse:
        is_footer = any(start <= row for start, band in table.bands.items() if not band)
        return is_footer or any(cell.is_bold for cell in cells)
    return any(cell.text for cell in cells)


def _make_part(
    table: Table,
    columns: list[_MeasuredColumn],
    rows: Sequence[int],
    available_width: float,
    max_unsplit_lines: int,
) -> TablePart:
    """Return a table part of `columns` and `rows`, with its column widths and row groups."""
    min_width, preferred_width = _sum_min_widths(columns), sum(column.preferred_width for column in columns)
    width = available_width if preferred_width > 0.5 * available_width else 0.62 * available_width
    expansion = min(max(width - min_width, 0) / (preferred_width - min_width), 1)
    widths = [
        measured.min_width + (measured.preferred_width - measured.min_width) * expansion
        for measured in columns
    ]
    headings = [
        ColumnHeader(measured.heading, measured.is_text, column_width / sum(widths))
        for measured, column_width in zip(columns, widths, strict=True)
    ]
    spans = [(spanner, len(list(group))) for spanner, group in groupby(column.spanner for column in columns)]
    groups = []
    for start, members in groupby(rows, table.find_band_start):
        body = [[column.cells[row] for column in columns] for row in members]
        line_count = sum(
            max(
                1 + 0.8 * (measure_ems(cell.text) // column_width)
                for cell, column_width in zip(row, widths, strict=True)
            )
            for row in body
        )
        groups.append(TableRowGroup(table.bands.get(start), body, line_count + 1))
    spans = spans if any(spanner for spanner, _ in spans) else []
    is_short = sum(group.line_count for group in groups) <= max_unsplit_lines
    return TablePart(spans, headings, groups, table.stubs, width / available_width, is_short)
