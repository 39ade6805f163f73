"""The workbook embedded in a chart, which PowerPoint opens with Edit Data."""

from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO
from xml.sax.saxutils import escape

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from surveyfa.numerics.arrays import Floats


class DataSheet:
    """Collects a chart's data columns, and returns the XML references to them."""

    def __init__(self, row_count: int) -> None:
        # Every numeric range has `row_count` cells, because LibreOffice drops ranges that are shorter.
        self._row_count = row_count
        self._columns: list[tuple[str, Sequence[str] | Floats, str]] = []

    def add_text_column(self, heading: str, values: Sequence[str]) -> str:
        """Append a text column, and return the `c:strRef` to its values."""
        self._columns.append((heading, values, "@"))
        return _build_text_reference(self._format_range(2, len(values)), values)

    def add_number_column(self, heading: str, values: Floats, format_code: str = "General") -> str:
        """Append a numeric column, and return the `c:numRef` to it. Non-finite values are left blank."""
        self._columns.append((heading, values, format_code))
        points = "".join(
            f'<c:pt idx="{n}"><c:v>{value:.12g}</c:v></c:pt>'
            for n, value in enumerate(values)
            if np.isfinite(value)
        )
        cache = f'<c:formatCode>{format_code}</c:formatCode><c:ptCount val="{self._row_count}"/>{points}'
        cell_range = self._format_range(2, self._row_count)
        return f"<c:numRef><c:f>{cell_range}</c:f><c:numCache>{cache}</c:numCache></c:numRef>"

    def build_heading_reference(self) -> str:
        """Return the `c:strRef` to the heading of the last column added."""
        return _build_text_reference(self._format_range(1, 1), [self._columns[-1][0]])

    def _format_range(self, first_row: int, row_count: int) -> str:
        """Return the absolute A1 range of `row_count` cells in the last column added."""
        letter = xl_col_to_name(len(self._columns) - 1)
        first_cell = f"Sheet1!${letter}${first_row}"
        return f"{first_cell}:${letter}${first_row + row_count - 1}" if row_count > 1 else first_cell

    def write_workbook(self) -> bytes:
        """Return the columns as an .xlsx file."""
        content = BytesIO()
        with Workbook(content, {"in_memory": True}) as workbook:
            # The creation date is fixed, so that the output is reproducible.
            workbook.set_properties({"created": datetime(2000, 1, 1, tzinfo=UTC)})
            sheet, text_format = workbook.add_worksheet("Sheet1"), workbook.add_format({"num_format": "@"})
            for column, (heading, values, format_code) in enumerate(self._columns):
                number_format = workbook.add_format({"num_format": format_code})
                sheet.set_column(column, column, 24 if format_code == "@" else 12)
                for row, value in enumerate([heading, *values]):
                    if isinstance(value, str):  # `write_string` never creates a formula or a hyperlink
                        sheet.write_string(row, column, value, text_format)
                    elif np.isfinite(value):
                        sheet.write_number(row, column, value, number_format)
        return content.getvalue()


def _build_text_reference(cell_range: str, values: Sequence[str]) -> str:
    points = "".join(f'<c:pt idx="{n}"><c:v>{escape(value)}</c:v></c:pt>' for n, value in enumerate(values))
    cache = f'<c:ptCount val="{len(values)}"/>{points}'
    return f"<c:strRef><c:f>{cell_range}</c:f><c:strCache>{cache}</c:strCache></c:strRef>"
