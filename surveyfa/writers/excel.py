"""A workbook with a sheet for each table. Numbers are unrounded, and text is never a formula."""

from datetime import datetime
from functools import cache
from io import BytesIO
from typing import Any

import xlsxwriter

from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Document, Paragraph, Points
from surveyfa.document.tables import Cell, Table
from surveyfa.document.text import Text, measure_ems, wrap_text

FIRST_ROW = 3
LINE_HEIGHT = 16
TITLE_COLOUR = "#12395b"
DOTTED_BORDER = 4
"""XlsxWriter's index for the dotted border style."""


def write_excel(document: Document) -> bytes:
    """Return an .xlsx workbook with a contents sheet and one sheet for each table of `document`."""
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        # The creation date is fixed, so that the output is reproducible.
        workbook.set_properties({"title": document.voice(document.title), "created": datetime(2000, 1, 1)})
        writer = _WorkbookWriter(workbook, document)
        writer.write_contents()
        for table in document.get_blocks_by_name(Table).values():
            writer.write_table(table)
    return content.getvalue()


class _WorkbookWriter:
    """Adds a document's sheets to an XlsxWriter workbook."""

    def __init__(self, workbook: Any, document: Document) -> None:
        self.workbook, self.document, self.formatter = workbook, document, document.voice
        self.get_format = cache(lambda **properties: workbook.add_format({"valign": "top", **properties}))

    def add_sheet(self, name: str, title: Text, subtitle: Text) -> Any:
        """Add and return a worksheet with `title` and `subtitle` in its first two rows."""
        sheet = self.workbook.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.write_string(
            0, 0, self.formatter(title), self.get_format(bold=True, font_size=13, font_color=TITLE_COLOUR)
        )
        sheet.write_string(1, 0, self.formatter(subtitle), self.get_format(font_color="#56616e"))
        return sheet

    def write_contents(self) -> None:
        """Write the first sheet: the summary sentences, and a link to each table."""
        document, formatter = self.document, self.formatter
        sheet = self.add_sheet("contents", document.title, document.subtitle)
        sheet.set_column(0, 0, 120)
        lines: list[Text] = [document.sections[0].message]
        # A deck starts with its "answer" slide, and has the verdicts in its appendix's "summary" section.
        summary_sections = [section for section in document.sections if section.name in ("answer", "summary")]
        for block in (block for section in summary_sections for block in section.iter_blocks()):
            if isinstance(block, Paragraph):
                lines.append(block.text)
            elif isinstance(block, Points):
                lines += block.points
        lines = list(dict.fromkeys(filter(None, map(formatter, lines))))
        for row, line in enumerate(lines, FIRST_ROW):
            sheet.write_string(row, 0, formatter(line), self.get_format(text_wrap=True))
            sheet.set_row(row, LINE_HEIGHT * len(wrap_text(formatter(line), 55)))
        contents_row = FIRST_ROW + len(lines) + 1
        sheet.write_string(
            contents_row, 0, formatter(make_message("Contents")), self.get_format(bold=True, bottom=1)
        )
        for row, table in enumerate(document.get_blocks_by_name(Table).values(), contents_row + 1):
            sheet.write_url(row, 0, f"internal:'{table.name}'!A1", string=formatter(table.title))

    def write_table(self, table: Table) -> None:
        """Write `table` to a new sheet, with its headings and first column frozen."""
        sheet = self.add_sheet(table.name, table.title, table.note)
        columns = list(table.iter_flat_columns(self.formatter))
        for column_index, (heading, cells) in enumerate(columns):
            is_text = all(cell.number_format is None for cell in cells)
            heading_format = self.get_format(
                bold=True, top=1, bottom=1, text_wrap=True, align="left" if is_text else "right"
            )
            sheet.write_string(FIRST_ROW, column_index, heading, heading_format)
            text_widths = [measure_ems(self.formatter(cell.value)) for cell in cells] if is_text else []
            width_ems = max(*text_widths, min(measure_ems(heading), 7), 4)
            sheet.set_column(column_index, column_index, min(2 * width_ems + 1, 70))
            for row_index, cell in enumerate(cells):
                starts_band = row_index in table.bands
                self.write_cell(
                    sheet, FIRST_ROW + 1 + row_index, column_index, cell, has_top_border=starts_band
                )
        sheet.set_row(FIRST_ROW, LINE_HEIGHT * max(len(wrap_text(heading, 7.5)) for heading, _ in columns))
        sheet.freeze_panes(FIRST_ROW + 1, 1)

    def write_cell(
        self, sheet: Any, row_index: int, column_index: int, cell: Cell, *, has_top_border: bool
    ) -> None:
        """Write `cell` as an unrounded number with its format, or as a literal string."""
        style = {"bold": cell.is_bold, "top": DOTTED_BORDER if has_top_border else 0}
        if cell.number_format and cell.is_number:
            cell_format = self.get_format(num_format=cell.number_format.excel_code, **style)
            sheet.write_number(row_index, column_index, cell.value, cell_format)
        else:
            alignment = "right" if cell.number_format else "left"
            cell_format = self.get_format(text_wrap=True, align=alignment, **style)
            sheet.write_string(row_index, column_index, cell.render_text(self.formatter), cell_format)
