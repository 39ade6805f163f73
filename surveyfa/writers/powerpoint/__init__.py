"""A PowerPoint deck with editable titles, text, tables and charts."""

from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Document, Section
from surveyfa.document.palette import DARK_GREY
from surveyfa.writers.powerpoint import template
from surveyfa.writers.powerpoint.blocks import BlockLayout
from surveyfa.writers.powerpoint.deck import Deck
from surveyfa.writers.powerpoint.drawing_builder import LANGUAGE_TAGS, SlideParagraph
from surveyfa.writers.powerpoint.elements import GAP, SlideElement, draw_stack, measure_stack_height

SLIDE_FONT_SIZES, CHAPTER_FONT_SIZES = (16, 15, 14, 13, 12, 11, 10), (14, 12, 11)
"""The candidate font sizes, in points."""
MIN_FREE_SHARE_TO_SPLIT = 0.45
"""The proportion of a slide that must be free to split an element that would fit on a new slide."""
LONG_CHAPTER_SLIDE_COUNT = 6
"""A chapter with this many slides is not laid out again in a larger font, which could only add slides."""


def write_powerpoint(document: Document) -> bytes:
    """Return `document` as a .pptx file, without its technical appendix."""
    deck = _open_deck(document)
    deck.add_cover(document.title, document.subtitle)
    for section in document.sections:
        if not section.technical:
            headlines = section.headlines if section.message else (section.title,)
            for page_index, page in enumerate(_lay_out_section(document, deck, section)):
                title = (
                    (*headlines[:-1], (headlines[-1], make_message("(continued)")))
                    if page_index
                    else headlines
                )
                draw_stack(deck.add_slide(title), page, deck.content_box)
    return _serialize_presentation(deck.presentation, document)


def _open_deck(document: Document) -> Deck:
    """Return an empty deck from the user's template or the built-in one."""
    path = template.find_template(document.templates)
    try:
        deck = Deck(template.open_presentation(path, document.voice.lang), document.voice)
    except SurveyError:
        raise
    except Exception:  # a corrupt file can raise any exception type from zipfile, lxml or python-pptx
        if path is None:
            raise
        raise template.make_unreadable_error() from None
    return deck


def _lay_out_section(document: Document, deck: Deck, section: Section) -> list[list[SlideElement]]:
    """Return each slide's elements, in the largest font that needs no more slides than the smallest."""
    best_pages: list[list[SlideElement]] = []
    for font_size in reversed(SLIDE_FONT_SIZES if section.message else CHAPTER_FONT_SIZES):
        layout = BlockLayout(
            document, deck.builder, deck.content_box.width, deck.content_box.height, font_size
        )
        guide = layout.make_text_box(SlideParagraph(section.guide, min(font_size, 13), DARK_GREY))
        pages = _split_into_pages(
            [guide] if guide.height else [], layout.lay_out_blocks(section.blocks), deck.content_box.height
        )
        if best_pages and len(pages) > len(best_pages):
            break
        best_pages = pages
        if len(best_pages) >= LONG_CHAPTER_SLIDE_COUNT:
            break
    return best_pages


def _split_into_pages(
    guide: list[SlideElement], elements: list[SlideElement], available_height: float
) -> list[list[SlideElement]]:
    """Distribute `elements` over slides after `guide`, splitting those that do not fit."""
    pages = [list(guide)]
    while elements:
        element, page = elements.pop(0), pages[-1]
        remaining_height = available_height - measure_stack_height(page) - GAP
        if element.height <= remaining_height + 1e-6:
            page.append(element)
            continue
        is_alone = not page or (len(pages) == 1 and len(page) == len(guide))
        if (
            not is_alone
            and element.height <= available_height
            and remaining_height < MIN_FREE_SHARE_TO_SPLIT * available_height
        ):
            pages.append([element])
            continue
        fitting_elements, overflow = element.split_at(remaining_height, is_alone)
        page += fitting_elements
        elements[:0] = overflow
        if elements and (fitting_elements or not is_alone):
            pages.append([])
    return pages


def _serialize_presentation(presentation: Any, document: Document) -> bytes:
    """Return the .pptx bytes without timestamps, so that the output is reproducible."""
    properties = presentation.core_properties
    properties.title, properties.last_modified_by = document.voice(document.title)[:255], ""
    properties.language = LANGUAGE_TAGS[document.voice.lang][0]
    properties._element.remove(properties._element.modified)
    timestamped, content = BytesIO(), BytesIO()
    presentation.save(timestamped)
    with ZipFile(timestamped) as source, ZipFile(content, "w") as archive:
        for name in source.namelist():
            archive.writestr(ZipInfo(name), source.read(name), ZIP_DEFLATED)
    return content.getvalue()
