"""Conversion of a document table to native slide tables."""

from itertools import accumulate

from surveyfa.document.palette import BLUE
from surveyfa.document.tables import Table
from surveyfa.document.text import Text, measure_ems
from surveyfa.writers import table_layout
from surveyfa.writers.powerpoint.drawing_builder import HEADING_COLOUR, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.table_xml import SlideTable, SlideTableCell, SlideTableRow

MIN_FONT_SIZE = 10
LONG_CELL_EMS, LONG_TEXT_TABLE_EMS = 30, 50
"""A table with a cell wider than `LONG_CELL_EMS` needs a total width of `LONG_TEXT_TABLE_EMS`."""


def build_slide_tables(
    table: Table, builder: DrawingBuilder, width: float, font_size: float
) -> tuple[list[SlideTable], Text]:
    """Return a slide table for each part of `table`, and its note.

    The font is reduced from `font_size`, to at least `MIN_FONT_SIZE`, to avoid splitting the columns.
    """
    if any(
        measure_ems(cell.render_text(builder.formatter)) > LONG_CELL_EMS
        for table_column in table.columns
        if table_column.is_text
        for cell in table_column.cells
    ):
        font_size = min(font_size, max(width // LONG_TEXT_TABLE_EMS, MIN_FONT_SIZE))
    parts, note = table_layout.lay_out_table(table, builder.formatter, width / font_size, landscape=True)
    if len(parts) > 1 and font_size > MIN_FONT_SIZE:
        return build_slide_tables(table, builder, width, font_size - 1)
    return [_build_slide_table(part, builder, width * part.width, font_size) for part in parts], note


def _build_slide_table(
    part: table_layout.TablePart, builder: DrawingBuilder, width: float, font_size: float
) -> SlideTable:
    widths, padding = [width * heading.share for heading in part.headings], 0.3 * font_size
    edges = [0.0, *accumulate(widths)]

    def make_row(cells: list[SlideTableCell], is_band: bool = False) -> SlideTableRow:
        for n in range(1, len(cells)):  # indent text that follows a right-aligned number
            if cells[n].paragraph.align == "l" and cells[n - 1].paragraph.align == "r":
                cells[n] = cells[n]._replace(indent=padding * 1.5)
        starts = accumulate((cell.span for cell in cells), initial=0)
        heights = [
            builder.measure_height(
                cell.paragraph, edges[start + cell.span] - edges[start] - 2 * padding - cell.indent
            )
            for cell, start in zip(cells, starts, strict=False)
        ]
        return SlideTableRow(cells, max(heights) + padding, is_band)

    body = []
    for group in part.groups:
        if group.band:
            band_paragraph = SlideParagraph(group.band, font_size, HEADING_COLOUR, bold=True)
            body.append(make_row([SlideTableCell(band_paragraph, span=len(widths))], is_band=True))
        for row_index, entries in enumerate(group.rows):
            borders = "T" * (group.band == "" and not row_index)
            body.append(make_row([_make_body_cell(entry, font_size, borders) for entry in entries]))
    return SlideTable(
        widths, [make_row(cells) for cells in _make_header_cells(part, font_size) if cells], body, padding
    )


def _make_header_cells(
    part: table_layout.TablePart, font_size: float
) -> tuple[list[SlideTableCell], list[SlideTableCell]]:
    """Return the cells of the spanner row, which may be empty, and of the heading row."""
    spans = [
        SlideTableCell(
            SlideParagraph(text, font_size, HEADING_COLOUR, align="ctr"),
            span=column_count,
            borders="B" * bool(text),
        )
        for text, column_count in part.spans
    ]
    return spans, [
        SlideTableCell(
            SlideParagraph(heading.text, font_size, HEADING_COLOUR, align="l" if heading.is_text else "r"),
            borders="B",
        )
        for heading in part.headings
    ]


def _make_body_cell(entry: table_layout.RenderedCell, font_size: float, borders: str) -> SlideTableCell:
    paragraph = SlideParagraph(entry.text, font_size, bold=entry.is_bold, align="l" if entry.is_text else "r")
    return SlideTableCell(paragraph, BLUE if entry.shade else None, 0.45 * entry.shade, borders=borders)
