"""WordprocessingML that python-docx does not support or writes too slowly, chiefly tables."""

from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from surveyfa.document.text import Text, TextFormatter
from surveyfa.writers.table_layout import TablePart

W_NAMESPACE = nsdecls("w")
BORDER_ATTRIBUTES = 'w:val="single" w:sz="6" w:color="auto"'
BOTTOM_BORDER, TOP_BORDER = (
    f"<w:tcBorders><w:{side} {BORDER_ATTRIBUTES}/></w:tcBorders>" for side in ("bottom", "top")
)


def build_page_number_field() -> Any:
    """Return a `w:fldSimple` element that shows the current page number."""
    return parse_xml(f'<w:fldSimple {W_NAMESPACE} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>')


def set_row_unsplittable(row: Any) -> None:
    """Prevent a page break within the table row element `row`."""
    row.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {W_NAMESPACE}/>"))


def set_fonts(style: Any, latin: str, locale: str, east_asian: str) -> None:
    """Replace a style's run properties, because their theme fonts would override explicit fonts."""
    style._remove_rPr()
    fonts = f'<w:rFonts w:ascii="{latin}" w:hAnsi="{latin}" w:cs="{latin}" w:eastAsia="{east_asian}"/>'
    style._insert_rPr(parse_xml(f'<w:rPr {W_NAMESPACE}>{fonts}<w:lang w:eastAsia="{locale}"/></w:rPr>'))


def build_table_element(part: TablePart, formatter: TextFormatter, width_twips: int, is_centred: bool) -> Any:
    """Return a `w:tbl` element with horizontal rules only, and header rows repeated on each page."""
    grid = "".join(f'<w:gridCol w:w="{round(heading.share * width_twips)}"/>' for heading in part.headings)
    margins = "".join(f'<w:{side} w:w="50" w:type="dxa"/>' for side in ("left", "right"))
    alignment = "center" if is_centred else "left"
    properties = (
        f'<w:tblW w:w="{width_twips}" w:type="dxa"/>'
        f'<w:jc w:val="{alignment}"/>'
        f"<w:tblBorders><w:top {BORDER_ATTRIBUTES}/><w:bottom {BORDER_ATTRIBUTES}/></w:tblBorders>"
        '<w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar>{margins}</w:tblCellMar>"
    )
    rows = "".join([*_build_header_rows(part, formatter), *_build_body_rows(part, formatter)])
    content = f"<w:tblPr>{properties}</w:tblPr><w:tblGrid>{grid}</w:tblGrid>{rows}"
    return parse_xml(f"<w:tbl {W_NAMESPACE}>{content}</w:tbl>")


def _build_header_rows(part: TablePart, formatter: TextFormatter) -> Iterator[str]:
    bottom_alignment = '<w:vAlign w:val="bottom"/>'
    if part.spans:
        spans = [
            _build_cell_xml(
                _build_runs_xml(text, formatter),
                "center",
                _build_span_xml(column_count) + (BOTTOM_BORDER if text else "") + bottom_alignment,
            )
            for text, column_count in part.spans
        ]
        yield _build_row_xml(spans, "<w:tblHeader/>")
    cells = [
        _build_cell_xml(
            _build_runs_xml(heading.text, formatter),
            "left" if heading.is_text else "right",
            BOTTOM_BORDER + bottom_alignment,
        )
        for heading in part.headings
    ]
    yield _build_row_xml(cells, "<w:tblHeader/>")


def _build_body_rows(part: TablePart, formatter: TextFormatter) -> Iterator[str]:
    """Yield the XML of each band and body row, with keep-with-next set to control page breaks."""
    for group in part.groups:
        band, rows, _ = group
        min_rows_together = len(rows) if part.is_short or group.is_short else 3 if group.has_low_rows else 1
        if band:
            band_runs = _build_runs_xml(band, formatter, bold=True)
            yield _build_row_xml([_build_cell_xml(band_runs, "left", _build_span_xml(len(part.headings)))])
        for index, cells in enumerate(rows):
            if remaining_count := len(rows) - 1 - index:
                keep_with_next = index < min_rows_together or remaining_count <= min_rows_together
            else:
                # The table's last row stays on the same page as its note.
                keep_with_next = part.is_short or group is part.groups[-1]
            border = TOP_BORDER if band == "" and index == 0 else ""
            yield _build_row_xml(
                [
                    _build_cell_xml(
                        _build_runs_xml(cell.text, formatter, cell.is_bold),
                        "left" if cell.is_text else "right",
                        border,
                        keep_with_next,
                    )
                    for cell in cells
                ]
            )


def _build_row_xml(cells: list[str], properties: str = "") -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{properties}</w:trPr>{''.join(cells)}</w:tr>"


def _build_span_xml(column_count: int) -> str:
    return f'<w:gridSpan w:val="{column_count}"/>'


def _build_cell_xml(runs: str, align: str, properties: str, keep_with_next: bool = True) -> str:
    indent = '<w:ind w:left="60"/>' * (align == "left")
    layout = f'<w:pStyle w:val="Cell"/>{"<w:keepNext/>" * keep_with_next}{indent}<w:jc w:val="{align}"/>'
    return f"<w:tc><w:tcPr>{properties}</w:tcPr><w:p><w:pPr>{layout}</w:pPr>{runs}</w:p></w:tc>"


def _build_runs_xml(text: Text, formatter: TextFormatter, bold: bool = False) -> str:
    return "".join(
        f"<w:r><w:rPr>{'<w:b/>' * bold}{'<w:i/>' * (style == 'italic')}</w:rPr>"
        f'<w:t xml:space="preserve">{escape(run_text)}</w:t></w:r>'
        for style, run_text in formatter.render_runs(text)
    )
