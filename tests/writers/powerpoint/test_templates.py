"""The user's template.pptx."""

import zipfile

import pptx
import pytest
from pptx.util import Inches
from support import render_report

from surveyfa import SurveyError


def write_template(directory, layout_names=None, scale=1.0):
    """Save python-pptx's default 4:3 template with one slide and its notes, and return `directory`."""
    presentation = pptx.Presentation()
    for layout in [
        layout for layout in presentation.slide_layouts if layout_names and layout.name not in layout_names
    ]:
        presentation.slide_layouts.remove(layout)
    slide = presentation.slides.add_slide(presentation.slide_layouts[0])
    slide.shapes.add_textbox(0, 0, 9, 9).text = slide.notes_slide.notes_text_frame.text = "Last client"
    presentation.core_properties.author = "Last client"
    presentation.slide_master.part.relate_to(slide.part, pptx.opc.constants.RELATIONSHIP_TYPE.SLIDE)
    presentation.slide_width, presentation.slide_height = Inches(10 * scale), Inches(7.5 * scale)
    for master_or_layout in (presentation.slide_master, *presentation.slide_layouts):
        for geometry in master_or_layout.element.xpath("//p:sp//a:off | //p:sp//a:ext[@cx]"):
            geometry.attrib.update(
                {key: str(int(int(value) * scale)) for key, value in geometry.attrib.items()}
            )
    presentation.save(directory / "template.pptx")
    return directory


@pytest.mark.parametrize(
    ("layout_names", "scale", "expected_layout"),
    [(None, 1, "Title Only"), (["Two Content", "Title and Content"], 0.6, "Title and Content")],
)
def test_a_deck_inherits_the_template_size_layout_and_theme_but_no_slides(
    run_brand_study, render_deck, tmp_path, layout_names, scale, expected_layout
):
    deck = render_deck(run_brand_study(templates=write_template(tmp_path, layout_names, scale)))
    assert deck.slide_width == Inches(10 * scale)
    assert {slide.slide_layout.name for slide in list(deck.slides)[1:]} == {expected_layout}
    parts = {str(part.partname): part.blob for part in deck.part.package.iter_parts()}
    assert parts["/ppt/theme/theme1.xml"] == zipfile.ZipFile(tmp_path / "template.pptx").read(
        "ppt/theme/theme1.xml"
    )
    assert not [name for name, blob in parts.items() if b"Last client" in blob or bytes(tmp_path) in blob]
    generated_parts = [
        blob for name, blob in parts.items() if name.startswith(("/ppt/slides/", "/ppt/charts/"))
    ]
    assert not [blob for blob in generated_parts if b"srgbClr" in blob or b"<a:latin" in blob]


@pytest.mark.parametrize("layout_names", [["Blank"], ["Section Header"]])
def test_a_template_without_a_content_area_below_the_title_is_rejected(
    run_small_study, tmp_path, layout_names
):
    with pytest.raises(SurveyError, match=r"template\.pptx in `templates`.*add a Title Only layout"):
        render_report(run_small_study(templates=write_template(tmp_path, layout_names)), [".pptx"], "en")


@pytest.mark.parametrize("corruption", ["empty", "cut off", "ppt/presentation.xml", "ppt/theme/theme1.xml"])
def test_a_corrupt_template_is_reported_and_does_not_affect_other_formats(
    run_small_study, tmp_path, corruption
):
    path = write_template(tmp_path) / "template.pptx"
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    if corruption in parts:
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content[:300] if name == corruption else content)
    else:
        path.write_bytes(path.read_bytes()[: 5000 * (corruption == "cut off")])
    analysis = run_small_study(templates=tmp_path)
    with pytest.raises(SurveyError, match=r"template\.pptx in `templates` could not be used: it is damaged"):
        render_report(analysis, [".pptx"], "en")
    assert render_report(analysis, [".xlsx"], "en")


def test_the_template_is_not_overwritten(run_small_study, tmp_path):
    with pytest.raises(SurveyError, match="is an input"):
        run_small_study(templates=write_template(tmp_path)).save(tmp_path / "template.pptx")
