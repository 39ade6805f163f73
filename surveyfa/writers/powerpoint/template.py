"""The base presentation: the user's template.pptx, or the built-in theme."""

import re
from pathlib import Path
from typing import Any

import pptx
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.util import Pt

from surveyfa.core.errors import SurveyError
from surveyfa.core.files import check_template_path
from surveyfa.core.messages import Language
from surveyfa.document.palette import SERIES_COLOURS, TEXT_COLOUR
from surveyfa.writers import SLIDE_TEMPLATE
from surveyfa.writers.powerpoint.drawing_builder import HEADING_COLOUR

WIDTH, HEIGHT = 960, 540
MASTER_PLACEHOLDER_BOXES = frozendict(
    {
        # The built-in master's title, body, date, footer and slide number.
        0: (40, 18, 880, 66),
        1: (40, 92, 880, 418),
        2: (700, 512, 140, 22),
        3: (40, 512, 640, 22),
        4: (850, 512, 70, 22),
    }
)
COVER_PLACEHOLDER_BOXES = (80, 170, 800, 120), (80, 296, 800, 100)
RETAINED_LAYOUTS = ("Title Slide", "Title and Content", "Title Only", "Blank")
THEME_COLOURS = frozendict(
    {"dk1": TEXT_COLOUR, "dk2": HEADING_COLOUR, "lt2": "#eef4f9"}
    | {f"accent{n + 1}": SERIES_COLOURS[n] for n in range(6)}
)
METADATA_RELATIONSHIPS = (
    RELATIONSHIP_TYPE.THUMBNAIL,
    RELATIONSHIP_TYPE.EXTENDED_PROPERTIES,
    RELATIONSHIP_TYPE.CORE_PROPERTIES,
    RELATIONSHIP_TYPE.PRINTER_SETTINGS,
)
"""These parts disclose the template's slides, author and machine."""


def make_template_error(reason: str) -> SurveyError:
    """Return the error that the user's slide template cannot be used, for `reason`."""
    return SurveyError(f"{SLIDE_TEMPLATE} in `templates` could not be used: {reason}")


def make_unreadable_error() -> SurveyError:
    """Return the error for a template that is corrupt, encrypted or not a .pptx file."""
    return make_template_error(
        "it is damaged, password-protected, or in another format, such as a renamed .potx or .ppt. Open "
        "it in PowerPoint and save it as a PowerPoint Presentation (.pptx)."
    )


def find_template(directory: Path | None) -> Path | None:
    """Return the validated path of template.pptx in `directory`, or None if there is none."""
    if directory is None or not (directory / SLIDE_TEMPLATE).exists():
        return None
    check_template_path(directory / SLIDE_TEMPLATE, directory)
    return directory / SLIDE_TEMPLATE


def open_presentation(path: Path | None, lang: Language) -> Any:
    """Return a presentation without slides, from `path` or, if that is None, the built-in theme."""
    presentation: Any = pptx.Presentation(str(path) if path else None)
    _remove_slides(presentation)
    if path is None:
        _convert_to_widescreen(presentation)
        _apply_master_styles(presentation.slide_master)
    for master in presentation.slide_masters:
        theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
        parse_xml(theme.blob)  # detects a corrupt theme, which python-pptx would copy without parsing
        xml = theme.blob.decode() if path else _apply_default_theme(theme.blob.decode())
        theme._blob = _add_east_asian_font(xml, lang).encode()
    return presentation


def _remove_slides(presentation: Any) -> None:
    """Remove the slides and metadata, leaving only the masters, layouts and themes."""
    root, package = presentation.element, presentation.part.package
    slides_xpath = "p:sldIdLst/* | p:custShowLst | p:extLst/p:ext[*[local-name() = 'sectionLst']]"
    for element in root.xpath(f"{slides_xpath} | p:modifyVerifier"):
        element.getparent().remove(element)
    removed_types = (
        *METADATA_RELATIONSHIPS,
        RELATIONSHIP_TYPE.SLIDE,
        RELATIONSHIP_TYPE.VIEW_PROPS,
        RELATIONSHIP_TYPE.COMMENT_AUTHORS,
    )
    for relationships in (package._rels, presentation.part.rels):
        for key in [
            key for key, relationship in relationships.items() if relationship.reltype in removed_types
        ]:
            relationships.pop(key)
    for part in list(package.iter_parts()):  # a layout's action button may link to a removed slide
        for key in [
            key for key, relationship in part.rels.items() if relationship.reltype == RELATIONSHIP_TYPE.SLIDE
        ]:
            for button in part._element.xpath(f"//*[@r:id = '{key}']"):
                button.getparent().remove(button)
            part.rels.pop(key)


def _convert_to_widescreen(presentation: Any) -> None:
    """Resize python-pptx's default 4:3 presentation to 16:9, and remove unused layouts."""
    presentation.slide_width, presentation.slide_height = Pt(WIDTH), Pt(HEIGHT)
    presentation.element.sldSz.attrib.pop("type", None)
    for layout in [layout for layout in presentation.slide_layouts if layout.name not in RETAINED_LAYOUTS]:
        presentation.slide_layouts.remove(layout)
    master, cover = presentation.slide_master.placeholders, presentation.slide_layouts[0].placeholders
    for shape, box in [
        *zip(master, MASTER_PLACEHOLDER_BOXES.values(), strict=True),
        *zip(cover, COVER_PLACEHOLDER_BOXES, strict=False),
    ]:
        shape.left, shape.top, shape.width, shape.height = map(Pt, box)
        shape.text_frame.margin_left = shape.text_frame.margin_right = 0
    for style in presentation.slide_layouts[0].element.xpath(".//a:lvl1pPr"):
        style.set("algn", "l")


def _apply_master_styles(master: Any) -> None:
    changes = [
        ("//p:titleStyle/a:lvl1pPr | //p:sp[.//p:ph/@type = 'ftr']//a:lvl1pPr", {"algn": "l"}),
        ("//p:titleStyle//a:defRPr", {"sz": "2200", "b": "1"}),
        ("//p:titleStyle//a:schemeClr", {"val": "tx2"}),
        ("//p:sp[.//p:ph/@type = 'title']//a:bodyPr", {"anchor": "b"}),
        ("//p:bodyStyle//a:defRPr", {"sz": "1600"}),
        ("//p:sp//a:lstStyle//a:defRPr", {"sz": "900"}),
    ]
    for xpath, attributes in changes:
        for element in master.element.xpath(xpath):
            element.attrib.update(attributes)


def _apply_default_theme(xml: str) -> str:
    """Return the theme `xml` with surveyfa's colours and fonts."""
    for name, colour in THEME_COLOURS.items():
        xml = re.sub(
            f"(?s)<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour[1:]}"/></a:{name}>', xml
        )
    xml = re.sub('<a:font script="(Jpan|Hant)"[^>]*>', "", xml)
    return xml.replace('<a:latin typeface="Calibri"', '<a:latin typeface="Arial"')


def _add_east_asian_font(xml: str, lang: Language) -> str:
    """Return the theme `xml` with an East Asian font for `lang`, if it names none.

    PowerPoint would otherwise choose one by the viewer's language.
    """
    script, typeface = ("Hant", "Microsoft JhengHei") if lang == "zh-Hant" else ("Jpan", "Yu Gothic")
    if f'script="{script}"' in xml:
        return xml
    return xml.replace('<a:ea typeface=""', f'<a:ea typeface="{typeface}"')
