"""The page and the paragraph styles of a Word file, for a report and for a manuscript."""

from typing import Any

from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Mm, Pt, RGBColor

from surveyfa.core.messages import Language
from surveyfa.document.blocks import Document
from surveyfa.writers import wordml

TEXT_COLOUR, HEADING_COLOUR, DARK_GREY = "1c2733", "12395b", "56616e"
STYLES = frozendict(
    {
        # name: size, bold, colour, points before, points after
        "Normal": (10.5, False, TEXT_COLOUR, 0, 7),
        "Title": (22, True, HEADING_COLOUR, 0, 4),
        "Subtitle": (11, False, DARK_GREY, 0, 8),
        "Heading 1": (15, True, HEADING_COLOUR, 16, 4),
        "Heading 2": (11, True, HEADING_COLOUR, 10, 3),
        "Caption": (10, True, TEXT_COLOUR, 10, 4),
        "Lead": (12, False, TEXT_COLOUR, 0, 6),
        "Guide": (9.5, False, DARK_GREY, 0, 6),
        "Note": (8.5, False, DARK_GREY, 4, 8),
        "Reference": (9.5, False, TEXT_COLOUR, 0, 3),
        "Label": (8.5, True, DARK_GREY, 3, 1),
        "Entry": (9.5, False, TEXT_COLOUR, 0, 0),
        "Code": (8.5, False, TEXT_COLOUR, 4, 7),
        "Cell": (8.5, False, TEXT_COLOUR, 1.5, 1.5),
    }
)
LOCALES = frozendict(
    {
        "en": ("ja-JP", "Yu Gothic"),
        "ja": ("ja-JP", "Yu Gothic"),
        "zh-Hant": ("zh-TW", "Microsoft JhengHei"),
    }
)
MARGIN, MANUSCRIPT_MARGIN = 48, 72
"""The page margins. All sizes in this module are in points."""
MANUSCRIPT_STYLES = frozendict(
    {
        # East Asian font, size, line spacing, first-line indent, size in tables
        "en": ("Yu Mincho", 12, 2, 36, 9),
        "ja": ("Yu Mincho", 10.5, 1.7, 10.5, 8),
        "zh-Hant": ("標楷體", 12, 1.7, 24, 8),
    }
)


def configure_page(page: Any, document: Document) -> float:
    """Set A4 size, orientation, margins and page numbers, and return the text width in points."""
    margin = MANUSCRIPT_MARGIN if document.manuscript else MARGIN
    page.page_width, page.page_height = Mm(210), Mm(297)
    if document.landscape:
        page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, Mm(297), Mm(210)
    page.left_margin = page.right_margin = Pt(margin)
    page.top_margin = page.bottom_margin = Pt(margin - 8 * document.landscape)
    page.footer_distance = Mm(5)
    number_paragraph = (page.header if document.manuscript else page.footer).paragraphs[0]
    number_paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    number_paragraph._p.append(wordml.build_page_number_field())
    return float(page.page_width.pt) - 2 * margin


def set_report_styles(styles: Any, lang: Language) -> None:
    """Create or update the paragraph styles in `STYLES`, with the fonts for `lang`."""
    for name, (size, bold, colour, space_before, space_after) in STYLES.items():
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        wordml.set_fonts(style.element, "Consolas" if name == "Code" else "Arial", *LOCALES[lang])
        font, spacing = style.font, style.paragraph_format
        font.size, font.bold, font.color.rgb = Pt(size), bold, RGBColor.from_string(colour)
        spacing.space_before, spacing.space_after = Pt(space_before), Pt(space_after)
        spacing.line_spacing = Pt(size * (1.25 if name == "Cell" else 1.4))
        spacing.keep_with_next = name in ("Caption", "Guide", "Label", "Heading 1", "Heading 2")
    for name in ("Caption", "Code"):
        styles[name].paragraph_format.keep_together = True
    reference_format = styles["Reference"].paragraph_format
    reference_format.left_indent, reference_format.first_line_indent = Mm(8), Mm(-8)


def set_manuscript_styles(styles: Any, lang: Language) -> None:
    """Override the report styles: black Times New Roman, indented paragraphs, no paragraph spacing."""
    east_asian_font, size, leading, indent, table_font_size = MANUSCRIPT_STYLES[lang]
    body_styles = ("Normal", "Body Text", "Reference", "Title", "Heading 1", "Heading 2")
    sizes = dict.fromkeys((*body_styles, "Caption"), size) | {"Cell": table_font_size, "Note": 9, "Code": 8}
    for name, font_size in sizes.items():
        style = styles[name]
        latin_font = "Consolas" if name == "Code" else "Times New Roman"
        wordml.set_fonts(style.element, latin_font, LOCALES[lang][0], east_asian_font)
        style.font.size, style.font.color.rgb = Pt(font_size), RGBColor(0, 0, 0)
        style.font.bold, spacing = name.startswith(("Title", "Heading")), style.paragraph_format
        spacing.line_spacing = Pt(font_size * (leading if name in body_styles else 1.3))
        if name in body_styles:
            spacing.space_before = spacing.space_after = 0
    for name in ("Title", "Heading 1", *(["Caption"] if lang == "ja" else [])):
        styles[name].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    styles["Title"].element.pPr.remove_all("w:pBdr")
    styles["Body Text"].paragraph_format.first_line_indent = Pt(indent)
    styles["Code"].paragraph_format.keep_together = False
    reference_format = styles["Reference"].paragraph_format
    reference_format.left_indent, reference_format.first_line_indent = Pt(36), Pt(-36)
