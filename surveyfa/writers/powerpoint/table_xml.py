"""A native PowerPoint table with fixed column widths and row heights, and its XML."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pptx.oxml.ns import nsdecls

from surveyfa.document.palette import LIGHT_GREY, TEXT_COLOUR
from surveyfa.writers.powerpoint.drawing_builder import DrawingBuilder, SlideParagraph, build_fill_xml

PLAIN_STYLE_ID = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
"""PowerPoint's "No Style, No Grid"."""


class SlideTableCell(NamedTuple):
    """A table cell with its text, fill, column span and borders."""

    paragraph: SlideParagraph
    colour: str | None = None
    opacity: float = 0
    span: int = 1
    borders: str = ""
    """The sides that have a dark border: any of L, R, T and B."""
    is_rotated: bool = False
    indent: float = 0


class SlideTableRow(NamedTuple):
    """A row of cells. A band is a row that holds a group's heading."""

    cells: Sequence[SlideTableCell]
    height: float
    is_band: bool = False


@dataclass
class SlideTable:
    """A native table's column widths, header rows and body rows."""

    widths: Sequence[float]
    header: Sequence[SlideTableRow]
    body: Sequence[SlideTableRow]
    padding: float
    """The padding at the left and right of each cell."""

    @property
    def height(self) -> float:
        """The total height of the header and body rows."""
        return sum(row.height for row in (*self.header, *self.body))

    def build_xml(self, builder: DrawingBuilder) -> str:
        """Return the table as an `a:tbl` element."""
        columns = "".join(f'<a:gridCol w="{builder.to_emu(width)}"/>' for width in self.widths)
        rows = [*self.header, *self.body]
        # A horizontal border is stored in the cells above and below it, which must be consistent.
        bottom_borders = [
            [has_border for cell in row.cells for has_border in ["B" in cell.borders] * cell.span]
            for row in rows
        ]
        for previous_bottoms, row in zip(bottom_borders, rows[1:], strict=False):
            tops = [has_border for cell in row.cells for has_border in ["T" in cell.borders] * cell.span]
            previous_bottoms[:] = map(max, previous_bottoms, tops, strict=False)
        bottom_borders[-1] = [True] * len(self.widths)
        top_borders = [[True] * len(self.widths), *bottom_borders]
        rows_xml = "".join(
            self._build_row_xml(
                builder, row, top_borders[n], bottom_borders[n], is_header=n < len(self.header)
            )
            for n, row in enumerate(rows)
        )
        style = f'<a:tblPr firstRow="1"><a:tableStyleId>{PLAIN_STYLE_ID}</a:tableStyleId></a:tblPr>'
        return f"<a:tbl {nsdecls('a')}>{style}<a:tblGrid>{columns}</a:tblGrid>{rows_xml}</a:tbl>"

    def _build_row_xml(
        self,
        builder: DrawingBuilder,
        row: SlideTableRow,
        top_borders: list[bool],
        bottom_borders: list[bool],
        is_header: bool,
    ) -> str:
        cell_elements: list[str] = []
        for cell in row.cells:
            left, right = builder.to_emu(self.padding + cell.indent), builder.to_emu(self.padding)
            margins = f'marL="{left}" marR="{right}" marT="0" marB="0"'
            dark_sides = {side: side in cell.borders for side in "LR"}
            dark_sides |= {"T": top_borders[len(cell_elements)], "B": bottom_borders[len(cell_elements)]}
            separator_colour = None if is_header else LIGHT_GREY
            borders_xml = "".join(
                builder.build_stroke_xml(
                    TEXT_COLOUR if is_dark else separator_colour if side in "TB" else None,
                    0.5,
                    tag=f"ln{side}",
                )
                for side, is_dark in dark_sides.items()
            )
            anchor = "b" if is_header else "ctr"
            orientation = 'vert="vert270" anchor="ctr"' if cell.is_rotated else f'anchor="{anchor}"'
            fill_xml = build_fill_xml(cell.colour, cell.opacity)
            properties = f"<a:tcPr {margins} {orientation}>{borders_xml}{fill_xml}</a:tcPr>"
            for span_index in range(cell.span):
                merge = ' hMerge="1"' if span_index else f' gridSpan="{cell.span}"' if cell.span > 1 else ""
                build_text = builder.build_multiline_xml if cell.is_rotated else builder.build_paragraph_xml
                text_xml = build_text(cell.paragraph._replace(text="") if span_index else cell.paragraph)
                cell_elements.append(
                    f"<a:tc{merge}><a:txBody><a:bodyPr/>{text_xml}</a:txBody>{properties}</a:tc>"
                )
        return f'<a:tr h="{builder.to_emu(row.height)}">{"".join(cell_elements)}</a:tr>'
