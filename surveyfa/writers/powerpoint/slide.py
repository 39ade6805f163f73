"""Adding text, tables, charts and pictures to one slide."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls

from surveyfa.writers.powerpoint.chart_xml import NativeChartData
from surveyfa.writers.powerpoint.drawing_builder import Box, DrawingBuilder, SlideParagraph, build_fill_xml
from surveyfa.writers.powerpoint.plot import NativePlot
from surveyfa.writers.powerpoint.table_xml import SlideTable

TINT_OPACITY = 0.08


@dataclass
class Slide:
    """A slide's python-pptx shape collection. Each `description` is the shape's alternative text."""

    shapes: Any
    builder: DrawingBuilder

    def add_text(
        self, paragraphs: Sequence[SlideParagraph], box: Box, tint: str | None = None, padding: float = 0
    ) -> None:
        """Add a text box at `box`, unless `paragraphs` is empty."""
        if not paragraphs:
            return
        shape = self.shapes.add_textbox(*self.builder.convert_box(box)).element
        insets = " ".join(f'{side}Ins="{self.builder.to_emu(padding)}"' for side in "ltrb")
        paragraphs_xml = "".join(
            map(self.builder.build_paragraph_xml, [paragraphs[0]._replace(space_before=0), *paragraphs[1:]])
        )
        body = f'<a:bodyPr wrap="square" {insets}><a:noAutofit/></a:bodyPr>{paragraphs_xml}'
        shape.replace(shape.txBody, parse_xml(f"<p:txBody {nsdecls('a', 'p')}>{body}</p:txBody>"))
        shape.spPr.replace(
            shape.spPr[-1], parse_xml(f"<a:ln {nsdecls('a')}>{build_fill_xml(tint, TINT_OPACITY)}</a:ln>")[0]
        )

    def add_table(self, table: SlideTable, box: Box, description: str) -> None:
        """Add a native table at the top left of `box`."""
        frame = self.shapes.add_table(1, 1, *self.builder.convert_box(box._replace(width=sum(table.widths))))
        placeholder_table = frame.table._tbl
        placeholder_table.getparent().replace(placeholder_table, parse_xml(table.build_xml(self.builder)))
        frame.height = self.builder.to_emu(table.height)
        _set_alt_text(frame, description)

    def add_chart(self, plot: NativePlot, box: Box, description: str) -> None:
        """Add a native chart with its embedded workbook."""
        _set_alt_text(
            self.shapes.add_chart(None, *self.builder.convert_box(box), NativeChartData(plot, self.builder)),
            description,
        )

    def add_picture(self, png: bytes, box: Box, description: str) -> None:
        """Add a PNG image that fills `box`."""
        _set_alt_text(self.shapes.add_picture(BytesIO(png), *self.builder.convert_box(box)), description)


def _set_alt_text(shape: Any, description: str) -> None:
    shape.element.xpath(".//p:cNvPr")[0].set("descr", description)
