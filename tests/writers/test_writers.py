import gc
import logging
import re
import sys
from base64 import b64encode
from io import BytesIO

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from pypdf import PdfReader
from support import ROOT, render_report

from surveyfa import Pipeline, SurveyError
from surveyfa.core.messages import make_message
from surveyfa.document.tables import COEFFICIENT_FORMAT, Table, make_column
from surveyfa.document.text import TextFormatter, measure_ems, truncate_labels, wrap_text
from surveyfa.reports.contents import build_report
from surveyfa.writers import fonts, table_layout
from surveyfa.writers.pdf import write_pdf

PRIVATE_USE_CHARACTER = "\U0010fffd"
"""A private-use character, which no font has."""


@pytest.fixture(scope="module")
def rendered_files(questionnaire):
    return render_report(questionnaire, [".html", ".docx", ".xlsx"], "en")


def test_html_is_self_contained_and_escapes_item_wording(rendered_files):
    page = rendered_files[".html"].decode()
    assert not re.search(r"""(src|href)=["'](?!data:|#)|url\(|@import""", page)
    assert page.count("<script") == 1
    assert not re.search(r'<img(?![^>]* alt="[^"])', page)


def test_html_and_excel_output_is_deterministic(run_small_study):
    first, second = (render_report(run_small_study(), [".html", ".xlsx"], "ja") for _ in range(2))
    assert first == second


def test_excel_has_a_sheet_for_each_table_with_numbers_and_no_formula(
    rendered_files, questionnaire, injection_wordings
):
    workbook = openpyxl.load_workbook(BytesIO(rendered_files[".xlsx"]))
    assert workbook.sheetnames == ["contents", *questionnaire.table_names]
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert injection_wordings["A3"] in [cell.value for cell in cells]
    column_index = [cell.value for cell in workbook["reliability"][4]].index("95% CI, upper")
    upper_bounds = [row[column_index].value for row in workbook["reliability"].iter_rows(min_row=5)]
    assert upper_bounds == pytest.approx(list(questionnaire.reliability["alpha_upper"]), abs=1e-12)


def test_word_has_native_tables_and_figures_with_alt_text(rendered_files, questionnaire, injection_wordings):
    document = docx.Document(BytesIO(rendered_files[".docx"]))
    assert any(
        cell.text == injection_wordings["A2"]
        for table in document.tables
        for row in table.rows
        for cell in row.cells
    )
    assert len(document.inline_shapes) == len(questionnaire.figure_names)
    assert all(shape._inline.docPr.get("descr") for shape in document.inline_shapes)
    assert "Methods" in [
        paragraph.text for paragraph in document.paragraphs if paragraph.style.name == "Heading 1"
    ]


def test_control_characters_are_sanitized_in_html_word_and_excel(run_small_study):
    analysis = run_small_study(codebook={"N1": "Get\x0bangry\x00"}, title="A\x1ftitle")
    files = render_report(analysis, [".html", ".docx", ".xlsx"], "en")
    assert docx.Document(BytesIO(files[".docx"])).paragraphs[0].text == "A title"


def test_each_slide_takes_one_landscape_page_with_a_number_and_a_bookmark(run_brand_study):
    brands = [f"Northern Lights Premium Organic Reserve {n}" for n in range(14)]
    files = render_report(run_brand_study(brands, group="age"), [".pdf", ".docx"], "en")
    pdf = PdfReader(BytesIO(files[".pdf"]))
    page_numbers = [pdf.get_destination_page_number(bookmark) for bookmark in pdf.outline[1]]
    assert page_numbers[:10] == list(range(10))
    assert all(page.mediabox.width > page.mediabox.height for page in pdf.pages)
    assert f"2 / {len(pdf.pages)}" in pdf.pages[1].extract_text()
    assert len(docx.Document(BytesIO(files[".docx"])).inline_shapes) >= 8


def test_each_slide_fits_one_page_with_six_dimensions_and_long_names():
    rng, brands = np.random.default_rng(0), [f"{n} Northern Lights Premium Organic Reserve" for n in range(6)]
    scores = np.tile(rng.normal(size=(6, 6)), (60, 1)) + rng.normal(size=(360, 6))
    frame = pd.DataFrame(scores.repeat(4, axis=1) + rng.normal(0, 0.5, (360, 24))).add_prefix("q")
    wordings = {item: f"{item} is a product that I would gladly serve to guests at home" for item in frame}
    frame = frame.assign(id=np.repeat(range(60), 6), brand=brands * 60, liking=scores.sum(axis=1))
    roles = {"respondent": "id", "brand": "brand", "preference": "liking", "focus": brands[0]}
    analysis = Pipeline(items="q*", codebook=wordings, factors=6, draws=20, **roles).run(frame)
    document = build_report(analysis, "en")
    document.sections = [section for section in document.sections if section.message]
    assert len(PdfReader(BytesIO(write_pdf(document))).pages) == len(document.sections) == 10


def test_the_loading_table_has_one_page_with_its_heading(questionnaire):
    document = build_report(questionnaire, "en")
    document.sections = [
        section for section in document.sections if section.name in ("components", "factors")
    ]
    pages = [page.extract_text() for page in PdfReader(BytesIO(write_pdf(document))).pages]
    (page,) = (text for text in pages if "Factor loadings and communalities" in text)
    assert "A loading says" in page
    assert "Cumulative variance explained" in page


@pytest.mark.parametrize("suffix", [".pdf", ".docx"])
def test_a_missing_glyph_raises_regardless_of_the_log_level(run_small_study, suffix, caplog):
    caplog.set_level(logging.CRITICAL, "weasyprint")
    with pytest.raises(SurveyError, match=r"U\+10FFFD.*Install"):
        render_report(run_small_study(codebook={"N1": f"Angry {PRIVATE_USE_CHARACTER}"}), [suffix], "en")


def test_the_missing_font_error_names_the_font_to_install():
    assert "Noto Sans CJK" in str(fonts.make_missing_font_error("因", "the PDF"))
    assert "Noto Sans Thai" in str(fonts.make_missing_font_error("ก", "the PDF"))


def test_without_pango_only_the_pdf_fails(run_small_study, tmp_path, monkeypatch, capsys):
    (tmp_path / "weasyprint.py").write_text("print('advice'); raise OSError('no pango')", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    analysis = run_small_study()
    assert render_report(analysis, [".xlsx"], "en")
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SurveyError, match="brew install pango"):
        render_report(analysis, [".pdf"], "en")
    assert not capsys.readouterr().out


def test_the_documented_templates_directory_adds_a_logo_and_colours(run_small_study, tmp_path):
    manual = (ROOT / "docs" / "reports.md").read_text(encoding="utf-8")
    logo = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    (tmp_path / "logo.svg").write_bytes(logo)
    for name, language in (("custom.css", "css"), ("masthead.html", "html")):
        (tmp_path / name).write_text(re.search(rf"(?s)```{language}\n(.*?)```", manual)[1], encoding="utf-8")
    page = render_report(run_small_study(templates=tmp_path), [".html"], "en")[".html"]
    assert b64encode(logo) in page
    assert page.rindex(b"--accent: #7a1f5c") > page.rindex(b"--accent: #0072b2")
    assert b"Confidential" in page


def test_a_template_cannot_read_files_outside_its_directory(run_small_study, tmp_path):
    directory, secret_path = tmp_path / "templates", tmp_path / "secret.txt"
    directory.mkdir()
    secret_path.write_text("secret", encoding="utf-8")
    source = f'<link rel="attachment" href="{secret_path.as_uri()}"><p>[{{{{ embed("../secret.txt") }}}}]</p>'
    (directory / "report.html").write_text(source, encoding="utf-8")
    pdf = PdfReader(BytesIO(render_report(run_small_study(templates=directory), [".pdf"], "en")[".pdf"]))
    assert not pdf.attachments
    assert pdf.pages[0].extract_text().strip() == "[]"


def test_a_template_syntax_error_reports_the_file_and_line(run_small_study, tmp_path):
    (tmp_path / "masthead.html").write_text("\n{% if %}", encoding="utf-8")
    with pytest.raises(SurveyError, match=r"masthead\.html, line 2"):
        render_report(run_small_study(templates=tmp_path), [".html"], "en")


def make_loading_table(row_count, factor_count):
    primary_mask = [
        [row % factor_count == factor for row in range(row_count)] for factor in range(factor_count)
    ]
    loadings = [
        make_column(f"F{f}", [-0.5] * row_count, COEFFICIENT_FORMAT, is_bold=primary_mask[f])
        for f in range(factor_count)
    ]
    return Table(
        "wide",
        "Wide",
        [make_column("Item", [f"{row} " + "word " * 40 for row in range(row_count)]), *loadings],
    )


def test_a_wide_table_is_split_and_loses_no_cell():
    parts, _ = table_layout.lay_out_table(
        make_loading_table(135, 27), TextFormatter("en"), table_layout.PAGE_WIDTH_EMS
    )
    assert [heading.text for part in parts for heading in part.headings[1:]] == [f"F{f}" for f in range(27)]
    assert all(len(part.groups[0].rows) == 135 for part in parts)
    assert all(
        heading.share * part.width * table_layout.PAGE_WIDTH_EMS > measure_ems("−.50")
        for part in parts
        for heading in part.headings
    )


def test_an_oversized_table_keeps_salient_cells_and_refers_to_excel():
    parts, note = table_layout.lay_out_table(
        make_loading_table(500, 50), TextFormatter("en"), table_layout.PAGE_WIDTH_EMS
    )
    rows = [row for part in parts for row in part.groups[0].rows]
    assert len(rows) == sum(cell.is_bold for row in rows for cell in row) == 500
    assert "Excel" in TextFormatter("en")(note)


def test_no_line_break_precedes_a_number_without_a_leading_zero():
    assert ("unbroken", "was .91.") in TextFormatter("en").render_runs(
        make_message("KMO was {kmo:r}. Next", kmo=0.91)
    )


def test_text_wraps_in_any_script():
    assert wrap_text("因子分析の結果、五つ。", 4) == ["因子分析", "の結果、", "五つ。"]
    assert all(measure_ems(line) <= 5 for line in wrap_text("x" * 40 + " y", 5))


def test_truncated_labels_remain_distinct():
    labels = [f"Please rate the brand on {suffix}" for suffix in ("taste", "price")]
    assert len(set(truncate_labels(labels, 9))) == 2


def test_garbage_collection_is_reenabled_after_a_pdf_fails(questionnaire, monkeypatch):
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    with pytest.raises(ImportError):
        write_pdf(build_report(questionnaire, "en"))
    assert gc.isenabled()
