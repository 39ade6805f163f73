"""Selection of a presentation's layouts and content area, and creation of titled slides."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from surveyfa.document.text import Text, TextFormatter
from surveyfa.writers.powerpoint import template
from surveyfa.writers.powerpoint.drawing_builder import LANGUAGE_TAGS, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.slide import Slide

TITLE_TYPES, FOOTER_TYPES = ("title", "ctrTitle"), ("dt", "ftr", "sldNum")
MAX_TITLE_SIZE, MIN_TITLE_SIZE, COVER_TITLE_SIZE = 24, 12, 36
MIN_CONTENT_SIZE = 480, 270
MARGIN = 32


class Deck:
    """A presentation with its selected cover layout, content layout and content area."""

    def __init__(self, presentation: Any, formatter: TextFormatter) -> None:
        self.presentation = presentation
        self.builder = DrawingBuilder(
            formatter, min(presentation.slide_width.pt / 720, presentation.slide_height.pt / template.HEIGHT)
        )
        self.width, self.height = (
            side.pt / self.builder.scale for side in (presentation.slide_width, presentation.slide_height)
        )
        layouts = [layout for master in presentation.slide_masters for layout in master.slide_layouts]
        titled_layouts = [
            layout
            for layout in layouts
            if any(shape.width for shape in _find_placeholders(layout, TITLE_TYPES))
        ]
        usable_layouts = [
            layout for layout in titled_layouts if _is_large_enough(self._find_content_box(layout))
        ]
        if not usable_layouts:
            raise template.make_template_error(
                "none of its layouts has a title with space below it for a chart. In PowerPoint, choose "
                "View > Slide Master, and add a Title Only layout."
            )
        self.layout = min(usable_layouts, key=_rank_layout)
        self.cover_layout = next(
            (layout for layout in titled_layouts if _find_placeholders(layout, ["ctrTitle"])), self.layout
        )
        self.content_box = self._find_content_box(self.layout)

    def add_slide(self, headlines: Sequence[Text]) -> Slide:
        """Add and return a content slide with `headlines` as its title, and the layout's footers."""
        slide = self._create_slide(self.layout, TITLE_TYPES)
        self._fill_placeholder(
            _find_placeholders(slide, TITLE_TYPES)[0], headlines, min(self._get_title_size(), MAX_TITLE_SIZE)
        )
        for shape in _find_placeholders(self.layout, ("ftr", "sldNum")):
            if shape.text_frame.text:
                self._add_footer(slide, shape)
        return Slide(slide.shapes, self.builder)

    def add_cover(self, title: Text, subtitle: Text) -> None:
        """Add the title slide. `subtitle` goes in a text box if the layout has no placeholder for it."""
        slide = self._create_slide(self.cover_layout, (*TITLE_TYPES, "subTitle"))
        self._fill_placeholder(_find_placeholders(slide, TITLE_TYPES)[0], [title], COVER_TITLE_SIZE)
        if shapes := [shape for shape in _find_placeholders(slide, ["subTitle"]) if shape.width]:
            self._fill_placeholder(shapes[0], [subtitle], 18)
        else:
            top = min(
                self._get_shape_box(_find_placeholders(slide, TITLE_TYPES)[0]).bottom + 6, self.height - 80
            )
            box = self.content_box._replace(top=top, height=70)
            Slide(slide.shapes, self.builder).add_text([SlideParagraph(subtitle, 16)], box)

    def _create_slide(self, layout: Any, placeholder_types: Sequence[str]) -> Any:
        """Add and return a slide from `layout`, with only the placeholders of `placeholder_types`."""
        slide = self.presentation.slides.add_slide(layout)
        for shape in list(slide.placeholders):
            if _get_placeholder_type(shape) not in placeholder_types:
                shape.element.getparent().remove(shape.element)
        return slide

    def _fill_placeholder(self, shape: Any, texts: Sequence[Text], max_font_size: float) -> None:
        """Write `texts` in the template's style, reducing the font size until they fit in `shape`."""
        lines = list(filter(None, map(self.builder.formatter, texts)))
        box = self._get_shape_box(shape)
        font_size = max_font_size
        while font_size > MIN_TITLE_SIZE and box.height - 6 < sum(
            self.builder.measure_height(SlideParagraph(line, font_size, bold=True), box.width - 14)
            for line in lines
        ):
            font_size -= 1
        frame = shape.text_frame
        for index, line in enumerate(lines):
            run = (frame.add_paragraph() if index else frame.paragraphs[0]).add_run()
            run.text = line
            lang, alternate_lang = LANGUAGE_TAGS[self.builder.formatter.lang]
            run.font._rPr.attrib.update({"lang": lang, "altLang": alternate_lang})
            if font_size != self._get_title_size() or shape.part.slide_layout != self.layout:
                run.font._rPr.set("sz", str(self.builder.to_centipoints(font_size)))

    def _add_footer(self, slide: Any, shape: Any) -> None:
        """Copy a layout's footer `shape` to `slide`. A footer is displayed only if the slide has a copy."""
        slide.shapes._spTree.insert_element_before(deepcopy(shape.element), "p:extLst")
        copy = slide.shapes[-1]
        copy.element.xpath(".//p:cNvPr")[0].set("id", str(100 + len(slide.shapes)))
        for linked_element in copy.element.xpath(".//a:hlinkClick | .//a:blipFill"):
            linked_element.getparent().remove(linked_element)
        for number_element in copy.element.xpath(".//a:fld[@type = 'slidenum']/a:t"):
            number_element.text = str(len(self.presentation.slides))

    def _get_title_size(self) -> float:
        """Return the title's font size from the layout, or else the master, or else the 44-point default."""
        title = _find_placeholders(self.layout, TITLE_TYPES)[0]
        layout_sizes = title.element.xpath(".//a:lvl1pPr/a:defRPr/@sz")
        master_sizes = self.layout.slide_master.element.xpath("//p:titleStyle/a:lvl1pPr/a:defRPr/@sz")
        return int([*layout_sizes, *master_sizes, 4400][0]) / 100 / self.builder.scale

    def _get_shape_box(self, shape: Any) -> Box:
        sides = shape.left, shape.top, shape.width, shape.height
        return Box(*((side or 0) / 12700 / self.builder.scale for side in sides))

    def _find_content_box(self, layout: Any) -> Box:
        """Return the area between the title and the footers of `layout`.

        It is limited to the master's body placeholder if that is large enough, and otherwise to the margins.
        """
        title = self._get_shape_box(_find_placeholders(layout, TITLE_TYPES)[0])
        page = Box(0, 0, self.width, self.height)
        footer_tops = [
            box.top
            for box in map(self._get_shape_box, _find_placeholders(layout, FOOTER_TYPES))
            if box.top > 0.8 * self.height
        ]
        margin_box = page.get_column(MARGIN, self.width - 2 * MARGIN)._replace(height=self.height - MARGIN)
        body_boxes = map(self._get_shape_box, _find_placeholders(layout.slide_master, ["body"]))
        for body in [*body_boxes, margin_box]:
            top, left = max(body.top, title.bottom + 4), max(body.left, 0)
            bottom = min(body.bottom, self.height, *footer_tops)
            right = min(body.left + body.width, self.width)
            if _is_large_enough(content_box := Box(left, top, right - left, bottom - top)):
                break
        return content_box


def _is_large_enough(box: Box) -> bool:
    return box.width >= MIN_CONTENT_SIZE[0] and box.height >= MIN_CONTENT_SIZE[1]


def _get_placeholder_type(shape: Any) -> str:
    return str(shape.element.ph.get("type", "obj"))


def _find_placeholders(page: Any, placeholder_types: Sequence[str]) -> list[Any]:
    """Return the placeholders of a slide, layout or master whose type is in `placeholder_types`."""
    return [shape for shape in page.placeholders if _get_placeholder_type(shape) in placeholder_types]


def _rank_layout(layout: Any) -> tuple[bool, int]:
    """Return a sort key that is lowest for a layout with only a title.

    Covers and section dividers rank last, because they often have full-slide artwork.
    """
    has_centred_title = bool(_find_placeholders(layout, ["ctrTitle"]))
    is_divider = has_centred_title or layout.element.get("type") in ("title", "secHead")
    content_placeholder_count = sum(
        _get_placeholder_type(shape) not in (*TITLE_TYPES, *FOOTER_TYPES) for shape in layout.placeholders
    )
    return is_divider, content_placeholder_count - (layout.element.get("type") == "titleOnly")
