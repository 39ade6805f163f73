"""Text, lines and fills as DrawingML, in the template's colours and fonts.

Sizes are in points on a slide that is 540 points high. `DrawingBuilder` scales them to the template.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple
from xml.sax.saxutils import escape

from surveyfa.document.palette import (
    DARK_GREY,
    FILL_COLOURS,
    GREY,
    LIGHT_GREY,
    PALE_BLUE,
    PALE_ORANGE,
    SERIES_COLOURS,
    TEXT_COLOUR,
)
from surveyfa.document.text import Text, TextFormatter, measure_ems, wrap_text

HEADING_COLOUR = "#12395b"
LINE_SPACING = 1.22
LIST_INDENT_EMS = 1.4
LANGUAGE_TAGS = frozendict(
    {"en": ("en-GB", "ja-JP"), "ja": ("ja-JP", "en-GB"), "zh-Hant": ("zh-TW", "en-GB")}
)
_FILL_THEME_COLOURS = ("accent2", 0.6), ("accent3", 1), ("accent4", 0.6), ("accent5", 1)
_THEME_COLOURS = frozendict(
    {
        # palette colour: (theme colour, intensity from 0 to 1)
        **{colour: (f"accent{n}", 1.0) for n, colour in enumerate(SERIES_COLOURS[:6], 1)},
        **dict(zip(FILL_COLOURS[1:], _FILL_THEME_COLOURS, strict=True)),
        TEXT_COLOUR: ("tx1", 1),
        HEADING_COLOUR: ("tx2", 1),
        DARK_GREY: ("tx1", 0.75),
        GREY: ("tx1", 0.45),
        LIGHT_GREY: ("tx1", 0.15),
        PALE_BLUE: ("accent1", 0.4),
        PALE_ORANGE: ("accent2", 0.4),
    }
)
_SCRIPT_BOUNDARY = re.compile("[!-~](?=[\u2e80-\uffef])|[\u2e80-\uffef](?=[!-~])")


class Box(NamedTuple):
    """A rectangle on a slide, in points from the top left."""

    left: float
    top: float
    width: float
    height: float

    @property
    def bottom(self) -> float:
        return self.top + self.height

    def trim_top(self, height: float) -> Box:
        """Return the box without its top `height` points."""
        return self._replace(top=self.top + height, height=self.height - height)

    def get_column(self, offset: float, width: float) -> Box:
        """Return the full-height strip of `width` points that starts `offset` points from the left."""
        return self._replace(left=self.left + offset, width=width)


class SlideParagraph(NamedTuple):
    """A paragraph of text with its formatting."""

    text: Text
    font_size: float
    colour: str = TEXT_COLOUR
    bold: bool = False
    space_before: float = 0
    """Ignored for the first paragraph of a text box."""
    bullet: bool | int = False
    """True for a bullet, or the start number of a numbered list."""
    align: str = "l"
    is_code: bool = False


@dataclass(frozen=True)
class DrawingBuilder:
    """Measures text and builds DrawingML fragments, scaled by `scale` to the template's slide size."""

    formatter: TextFormatter
    scale: float

    def to_emu(self, points: float) -> int:
        """Return `points` in scaled English Metric Units."""
        return round(points * self.scale * 12700)

    def convert_box(self, box: Box) -> list[int]:
        """Return the left, top, width and height of `box` in scaled English Metric Units."""
        return [self.to_emu(points) for points in box]

    def to_centipoints(self, points: float) -> int:
        """Return a scaled font size in 1/100 point, rounded down to PowerPoint's half-point steps."""
        return max(int(points * self.scale * 2 + 1e-6) * 50, 100)

    def build_stroke_xml(
        self, colour: str | None, width: float = 0.75, dash: str = "solid", tag: str = "ln"
    ) -> str:
        """Return an outline element named `tag`, which is invisible if `colour` is None."""
        if colour is None:
            return f'<a:{tag} w="0"><a:noFill/></a:{tag}>'
        fill_xml = build_opaque_fill_xml(colour)
        return f'<a:{tag} w="{self.to_emu(width)}">{fill_xml}<a:prstDash val="{dash}"/></a:{tag}>'

    def build_font_xml(self, tag: str, paragraph: SlideParagraph, italic: bool = False) -> str:
        """Return the run properties of `paragraph` as an element named `tag`."""
        lang, alternate_lang = LANGUAGE_TAGS[self.formatter.lang]
        typeface_xml = '<a:latin typeface="Courier New"/>' if paragraph.is_code else ""
        size = self.to_centipoints(paragraph.font_size)
        attributes = (
            f'lang="{lang}" altLang="{alternate_lang}" sz="{size}" b="{paragraph.bold:d}" i="{italic:d}"'
        )
        return f"<a:{tag} {attributes}>{build_fill_xml(paragraph.colour)}{typeface_xml}</a:{tag}>"

    def build_paragraph_xml(self, paragraph: SlideParagraph) -> str:
        """Return `paragraph` as an `a:p` element."""
        indent = self.to_emu(LIST_INDENT_EMS * paragraph.font_size) if paragraph.bullet else 0
        bullet_xml = "<a:buNone/>"
        if paragraph.bullet is True:
            bullet_xml = '<a:buFont typeface="Arial"/><a:buChar char="•"/>'
        elif paragraph.bullet:
            bullet_xml = f'<a:buAutoNum type="arabicPeriod" startAt="{paragraph.bullet}"/>'
        runs = "".join(
            f"<a:r>{self.build_font_xml('rPr', paragraph, style == 'italic')}<a:t>{escape(text)}</a:t></a:r>"
            for style, text in self.formatter.render_runs(paragraph.text)
            if text
        )
        space_before = round(100 * paragraph.space_before * self.scale)
        spacing_xml = f'<a:spcBef><a:spcPts val="{space_before}"/></a:spcBef>'
        attributes = f'marL="{indent}" indent="{-indent}" algn="{paragraph.align}"'
        content = runs or self.build_font_xml("endParaRPr", paragraph)
        return f"<a:p><a:pPr {attributes}>{spacing_xml}{bullet_xml}</a:pPr>{content}</a:p>"

    def build_multiline_xml(self, paragraph: SlideParagraph) -> str:
        """Return an `a:p` element for each line of `paragraph`, to keep a wrapped label's line breaks."""
        lines = paragraph.text.split("\n") if isinstance(paragraph.text, str) else [paragraph.text]
        return "".join(self.build_paragraph_xml(paragraph._replace(text=line_text)) for line_text in lines)

    def wrap_paragraph(self, paragraph: SlideParagraph, width: float) -> list[str]:
        """Return the estimated lines of `paragraph` in a text box of `width` points."""
        text = self.formatter(paragraph.text)
        available_ems = width / paragraph.font_size - LIST_INDENT_EMS * bool(paragraph.bullet)
        available_ems /= 1.25 if paragraph.is_code else 1
        # `measure_ems` overestimates Latin text by about the additional width of bold type.
        available_ems *= 1.06 if self.formatter.lang == "en" and text.isascii() and not paragraph.bold else 1
        # The viewer may insert space at each boundary between Latin and East Asian characters.
        available_ems /= 1 + 0.8 * len(_SCRIPT_BOUNDARY.findall(text)) / (measure_ems(text) or 1)
        return [text] if measure_ems(text) <= available_ems else wrap_text(text, max(available_ems, 1))

    def measure_height(self, paragraph: SlideParagraph, width: float) -> float:
        """Return the estimated height of `paragraph` in a text box of `width` points."""
        return len(self.wrap_paragraph(paragraph, width)) * paragraph.font_size * LINE_SPACING


def build_opaque_fill_xml(colour: str | None) -> str:
    """Return a fill for lines and markers, which LibreOffice always draws as opaque."""
    light_grey_xml = '<a:solidFill><a:schemeClr val="bg1"><a:lumMod val="85000"/></a:schemeClr></a:solidFill>'
    return light_grey_xml if colour == LIGHT_GREY else build_fill_xml(colour)


def build_fill_xml(colour: str | None, opacity: float = 1) -> str:
    """Return a fill element, in the theme colour that corresponds to `colour` if there is one.

    Pale fills are translucent, so that text on them is legible on a dark template too.
    """
    if colour is None:
        return "<a:noFill/>"
    name, intensity = _THEME_COLOURS.get(colour, ("", 1))
    tag, value = ("schemeClr", name) if name else ("srgbClr", colour[1:])
    transforms = f'<a:alpha val="{round(opacity * intensity * 1e5)}"/>' if opacity * intensity < 1 else ""
    if colour in (DARK_GREY, GREY):  # these are also text colours, which must be opaque
        lighter = f'<a:lumMod val="{intensity * 1e5:.0f}"/><a:lumOff val="{(1 - intensity) * 1e5:.0f}"/>'
        transforms = f'<a:satMod val="35000"/>{lighter}'
    return f'<a:solidFill><a:{tag} val="{value}">{transforms}</a:{tag}></a:solidFill>'
