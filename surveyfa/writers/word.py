"""A Word document with native tables, styles and headings, for pasting into a manuscript."""

from dataclasses import dataclass
from functools import singledispatchmethod
from io import BytesIO
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Pt

from surveyfa.core.messages import make_message
from surveyfa.document.blocks import (
    Beside,
    Cards,
    Chart,
    Code,
    Document,
    Heading,
    Paragraph,
    Points,
    Section,
    Tiles,
)
from surveyfa.document.prompt import Prompt
from surveyfa.document.tables import Table
from surveyfa.document.text import Text
from surveyfa.writers import table_layout, wordml
from surveyfa.writers.figures.figure_renderer import get_figure_renderer
from surveyfa.writers.word_styles import STYLES, configure_page, set_manuscript_styles, set_report_styles

PARAGRAPH_STYLES = frozendict({"body": "Normal", "lead": "Lead", "small": "Note"})
LIST_STYLES = frozendict(
    {"numbered": "List Number", "references": "Reference", "advice": "Normal", "small": "Guide"}
)
GUTTER = 12
"""The space between columns, in points."""


def write_word(document: Document) -> bytes:
    """Return `document` as a .docx file."""
    file: Any = docx.Document()
    properties = file.core_properties
    properties.title, properties.author, properties.comments = document.voice(document.title)[:255], "", ""
    _remove_template_metadata(file)
    set_report_styles(file.styles, document.voice.lang)
    if document.manuscript:
        set_manuscript_styles(file.styles, document.voice.lang)
    writer = _WordBlockWriter(document, file, configure_page(file.sections[0], document))
    writer.add_paragraph(document.title, "Title")
    if document.subtitle:
        writer.add_paragraph(document.subtitle, "Subtitle")
    for section in document.sections:
        writer.add_section(section)
    content = BytesIO()
    file.save(content)
    return content.getvalue()


def _remove_template_metadata(file: Any) -> None:
    """Remove the dates, thumbnail and Word 2010 compatibility mode of python-docx's default file."""
    properties = file.core_properties._element
    for date in (properties.created, properties.modified):  # removed, so that the output is reproducible
        properties.remove(date)
    relationships = file.part.package.rels
    for key, relationship in list(relationships.items()):
        if relationship.reltype == RELATIONSHIP_TYPE.THUMBNAIL:
            del relationships[key]
    settings = file.settings.element
    settings.remove_all("w:savePreviewPicture")
    for mode in settings.xpath("w:compat/w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")  # Word 2013 and later


@dataclass
class _WordBlockWriter:
    """Appends blocks to `container`, the document body or a table cell of `width` points."""

    document: Document
    container: Any
    width: float

    def add_paragraph(self, text: Text, style: str) -> Any:
        """Append and return a paragraph of `text` in the named `style`."""
        paragraph = self.container.add_paragraph()
        paragraph._p.style = style.replace(" ", "")  # by its ID: python-docx is slow to look up a name
        self._add_runs(paragraph, text)
        return paragraph

    def _add_runs(self, paragraph: Any, text: Text) -> None:
        for run_style, run_text in self.document.voice.render_runs(text):
            paragraph.add_run(run_text).italic = run_style == "italic" or None

    def add_section(self, section: Section) -> None:
        """Append a section's heading, message, guide and blocks."""
        heading = self.add_paragraph(section.title, "Heading 1")
        previous_sections = self.document.sections[: self.document.sections.index(section)]
        follows_slide = bool(previous_sections and previous_sections[-1].message)
        is_back_matter = section.name in ("references", "appendix")
        heading.paragraph_format.page_break_before = follows_slide or is_back_matter
        if section.message:
            self.add_paragraph(section.message, "Lead").paragraph_format.keep_with_next = True
        if section.guide:
            self.add_paragraph(section.guide, "Guide")
        for block in section.blocks:
            self.add_block(block)

    def add_columns(self, shares: list[float], keep_together: bool = False) -> list[_WordBlockWriter]:
        """Append a borderless one-row table, and return a writer for each of its cells."""
        table = self.container.add_table(1, len(shares))
        table.autofit = False
        if keep_together:
            wordml.set_row_unsplittable(table.rows[0]._tr)
        for column, cell, share in zip(table.columns, table.rows[0].cells, shares, strict=True):
            column.width = cell.width = Pt(self.width * share)
            cell.paragraphs[0].paragraph_format.line_spacing = Pt(1)  # a cell starts with an empty paragraph
            cell.paragraphs[0].paragraph_format.space_after = 0
        return [_WordBlockWriter(self.document, cell, cell.width.pt - GUTTER) for cell in table.rows[0].cells]

    def add_caption(self, block: Chart | Table, suffix: Text = "") -> Any:
        """Append and return the caption of `block`, in APA style for an English manuscript."""
        label = self.document.label(block)
        if self.document.manuscript:
            is_apa, caption = self.document.voice.lang == "en", self.add_paragraph("", "Caption")
            caption.add_run(self.document.voice(label)).bold = True
            caption.add_run("\n" if is_apa else "\N{IDEOGRAPHIC SPACE}")
            caption.add_run(self.document.voice((block.title, suffix))).italic = is_apa
            return caption
        title = make_message("{label}. {title}", label=label, title=block.title) if label else block.title
        return self.add_paragraph((title, suffix), "Caption")

    def add_note(self, text: Text) -> None:
        """Append the note of a table or figure, unless `text` is empty."""
        if self.document.voice(text):
            is_apa, note = self.document.voice.lang == "en", self.add_paragraph(make_message("Note."), "Note")
            note.runs[0].italic = is_apa
            note.add_run(" " * is_apa)
            self._add_runs(note, text)

    def add_card(self, prompt: Prompt, heading: Text) -> None:
        """Append one factor's naming card."""
        self.add_paragraph(heading, "Heading 2")
        for label, entries in [*prompt.ends, *prompt.brands] if self.document.landscape else prompt.lists:
            self.add_paragraph(label, "Label")
            for entry in entries:
                self.add_paragraph(str(entry), "Entry")
        if not (prompt.named or self.document.landscape):
            self.add_paragraph(prompt.questions, "Note")
        if not self.document.landscape:
            self.add_paragraph(prompt.study_line(self.document.voice.lang), "Code")

    @singledispatchmethod
    def add_block(self, block: Paragraph) -> None:
        """Append `block`, dispatching on its type."""
        self.add_paragraph(
            block.text, "Body Text" if self.document.manuscript else PARAGRAPH_STYLES[block.role]
        )

    @add_block.register
    def _(self, block: Heading) -> None:
        self.add_paragraph(block.text, "Heading 2")

    @add_block.register
    def _(self, block: Beside) -> None:
        sides = self.add_columns([block.left_share, 1 - block.left_share])
        for side, blocks in zip(sides, (block.left, block.right), strict=True):
            for child_block in blocks:
                side.add_block(child_block)

    @add_block.register
    def _(self, block: Points) -> None:
        if block.heading:
            self.add_paragraph(block.heading, "Heading 2")
        for point in filter(self.document.voice, block.points):
            self.add_paragraph(point, LIST_STYLES.get(block.role, "List Bullet"))

    @add_block.register
    def _(self, block: Tiles) -> None:
        self.add_paragraph(
            "  ·  ".join(self.document.voice((label, value)) for value, label in block.tiles), "Guide"
        )

    @add_block.register
    def _(self, block: Code) -> None:
        self.add_paragraph(block.heading, "Heading 2")
        self.add_paragraph("", "Code").add_run("\n".join(map(self.document.voice, block.source.splitlines())))

    @add_block.register
    def _(self, block: Cards) -> None:
        for row in block.rows():
            cells = self.add_columns([1 / len(row)] * len(row), keep_together=True)
            for cell, prompt in zip(cells, row, strict=True):
                if prompt:
                    cell.add_card(prompt, block.heading(prompt))

    @add_block.register
    def _(self, block: Chart) -> None:
        if block.title:
            self.add_caption(block)
        renderer = get_figure_renderer(self.document)
        width, height = renderer.get_figure(block.drawing).get_size_inches() * 72
        zoom, max_height = (1.2, 340) if self.document.landscape else (1, 640)
        paragraph = self.add_paragraph("", "Cell")
        paragraph.paragraph_format.line_spacing = 1
        paragraph.paragraph_format.keep_with_next = bool(block.note)
        display_width = Pt(width * min(zoom, self.width / width, max_height / height))
        picture = paragraph.add_run().add_picture(BytesIO(renderer.render_png(block.drawing)), display_width)
        picture._inline.docPr.set("descr", self.document.voice((block.title, block.note)))
        self.add_note(block.note)

    @add_block.register
    def _(self, block: Table) -> None:
        if not block.printed:
            return
        formatter, is_manuscript = self.document.voice, self.document.manuscript
        width_ems = table_layout.PAGE_WIDTH_EMS if is_manuscript else self.width / STYLES["Cell"][0]
        parts, note = table_layout.lay_out_table(block, formatter, width_ems, self.document.landscape)
        is_centred = is_manuscript and formatter.lang == "ja"
        for index, part in enumerate(parts):
            caption = self.add_caption(block, make_message("(continued)") if index else "")
            width_twips = round(20 * self.width * part.width)
            caption._p.addnext(wordml.build_table_element(part, formatter, width_twips, is_centred))
        self.add_note(note)
