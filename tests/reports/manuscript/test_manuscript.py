"""The manuscript's section order, Word layout, and reporting of poor results."""

import re
from dataclasses import replace
from io import BytesIO

import docx
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from support import BFI_CSV, MARKET_SETTINGS, THREE_SCALES, load_bfi, simulate_factor_model

from surveyfa import Pipeline, SurveyError
from surveyfa.core.study_file import load_study
from surveyfa.document.blocks import Chart, Heading, Paragraph, Section
from surveyfa.document.tables import Table
from surveyfa.reports.manuscript import build_manuscript
from surveyfa.writers.formats import render_formats


@pytest.fixture(scope="module")
def example_analysis():
    study = load_study(BFI_CSV.with_name("study.toml"))
    return Pipeline(**study.settings, draws=20).run(study.data)


def get_manuscript_text(analysis, lang="en"):
    document = build_manuscript(analysis, lang)
    blocks = [block for section in document.sections for block in section.blocks]
    return document.voice(tuple(b.text for b in blocks if isinstance(b, Paragraph))).replace("\xa0", " ")


def run_and_get_text(frame, **settings):
    return get_manuscript_text(Pipeline(style="manuscript", draws=20, **settings).run(frame))


def test_sections_and_headings_are_in_the_expected_order(example_analysis):
    document = build_manuscript(example_analysis, "en")
    assert [section.name for section in document.sections] == ["method", "results", "references", "appendix"]
    headings = [document.voice(b.text) for s in document.sections for b in s.blocks if isinstance(b, Heading)]
    assert headings == [
        *("Participants", "Measures", "Data Analysis", "Item Analysis", "Exploratory Factor Analysis"),
        *("Reliability", "Confirmatory Factor Analysis", "Construct Validity"),
        *("Scale Scores and Their Correlations", "Measurement Invariance", "Group Differences"),
    ]


@pytest.mark.parametrize("lang", ["en", "ja", "zh-Hant"])
def test_the_preceding_paragraph_cites_each_table_and_figure(example_analysis, lang):
    document, previous_paragraph, cited_count = build_manuscript(example_analysis, lang), "", 0
    for block in (block for section in document.sections for block in section.blocks):
        previous_paragraph = (
            document.voice(block.text) if isinstance(block, Paragraph) else previous_paragraph
        )
        if isinstance(block, Table | Chart):
            assert re.search(rf"{document.voice(document.label(block))}(?!\d)", previous_paragraph), (
                block.name
            )
            cited_count += 1
    assert cited_count >= 16


def test_every_citation_has_its_reference_and_no_other_is_listed(example_analysis):
    [references] = build_manuscript(example_analysis, "en").sections[2].blocks
    cited = set(re.findall(r"\(([A-Z][\wé]+)[^()]*, (\d{4})\)", get_manuscript_text(example_analysis)))
    assert cited == {
        (reference.split(",")[0], re.search(r"\((\d{4})\)", reference)[1]) for reference in references.points
    }


def test_the_text_contains_no_instructions_to_the_analyst(example_analysis):
    noise = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (60, 12))).add_prefix("q")
    texts = [
        get_manuscript_text(example_analysis),
        run_and_get_text(noise),
        run_and_get_text(noise, factors=4),
        run_and_get_text(noise, scales=THREE_SCALES, group=None),
    ]
    assert not re.findall(r"`|\b(?:Try|Set|Check|Consider|Look|Do not|you|your)\b", " ".join(texts))


def test_poor_results_are_reported_as_poor():
    frame = simulate_factor_model(0, 600, [4, 4, 4], 0.8)[0]
    poor_result_phrases = [
        "fitted poorly",
        "Alpha was under .70",
        "under .50 for",
        "contradicted the specified scoring key",
    ]
    assert [
        phrase for phrase in poor_result_phrases if phrase in run_and_get_text(frame, scales=THREE_SCALES)
    ] == []
    text = run_and_get_text(frame, scales={"X": ["q0:q2", "-q3", "q4"], "Y": ["q5:q9"]})
    assert [phrase for phrase in poor_result_phrases if phrase not in text] == []


def test_an_improper_model_has_no_tables_of_estimates():
    matrix = pd.DataFrame([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], list("abc"), list("abc"))
    analysis = Pipeline(style="manuscript", scales={"A": list("abc")}, sample_size=300).run(matrix)
    assert "the error variance of a is negative" in get_manuscript_text(analysis)
    assert not {"confirmed-loadings", "validity"} & set(
        build_manuscript(analysis, "en").get_blocks_by_name(Table)
    )


def test_item_selection_without_a_holdout_is_reported_as_optimistic():
    assert "optimistic" in run_and_get_text(load_bfi().head(900), items="A1:O5", drop="auto")
    assert "optimistic" not in run_and_get_text(load_bfi().head(900), items="A1:O5", drop="auto", holdout=0.5)


def test_the_participants_table_suppresses_small_groups():
    frame = simulate_factor_model(0, 200, [4, 4])[0].assign(g=["a"] * 100 + ["b"] * 97 + ["Chief"] * 3)
    counts = Pipeline(items="q*", compare="g", draws=10).run(frame).sample.backgrounds["g"]
    assert counts.to_dict() == {"a": 100, "b": 97}


@pytest.mark.parametrize(("lang", "font"), [("en", "Yu Mincho"), ("zh-Hant", "標楷體")])
def test_word_is_in_black_times_with_apa_captions(example_analysis, lang, font):
    file = docx.Document(
        BytesIO(render_formats(build_manuscript(example_analysis, lang), [".docx"])[".docx"])
    )
    for name in {paragraph.style.name for paragraph in file.paragraphs} - {"Code"}:
        style = file.styles[name]
        assert (style.font.name, str(style.font.color.rgb)) == ("Times New Roman", "000000")
        assert f'w:eastAsia="{font}"' in style.element.xml
    number, between, title = next(p for p in file.paragraphs if p.style.name == "Caption").runs[-3:]
    assert (number.bold, between.text == "\n", title.italic) == (True, lang == "en", lang == "en")
    assert not any(rule in table._tbl.xml for table in file.tables for rule in ("insideV", "w:shd"))


def test_the_workbook_keeps_every_table(example_analysis, tmp_path):
    example_analysis.save([tmp_path / "a.xlsx", tmp_path / "a.html"])
    with pd.ExcelFile(tmp_path / "a.xlsx", engine="openpyxl") as workbook:
        assert {"norms", "modifications"} <= set(workbook.sheet_names)
    assert "Biplot" not in (tmp_path / "a.html").read_text("utf-8")


def test_a_brand_study_rejects_the_manuscript_style():
    with pytest.raises(SurveyError, match="gets a deck"):
        Pipeline(**MARKET_SETTINGS, style="manuscript")


def test_the_method_reports_item_counts_and_effective_sample_size():
    frame = simulate_factor_model(0, 400, [4, 4, 4])[0]
    text = run_and_get_text(frame.assign(w=[1, 3] * 200), scales=THREE_SCALES, drop="q0", weight="w")
    assert "had 12 items" in text
    assert "After items were dropped, the scales were X (3 items)" in text
    assert "Its tests used an effective sample size of 320." in text
    text = run_and_get_text(frame, scales=THREE_SCALES, drop="q0", holdout=0.5)
    assert not [phrase for phrase in ("effective sample", "choice of items") if phrase in text]


def test_wlsmv_with_missing_values_reports_pairwise_deletion():
    frame = simulate_factor_model(0, 300, [4, 4, 4])[0]
    incomplete_frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.03)
    analysis = Pipeline(scales=THREE_SCALES, estimator="wlsmv", draws=20).run(incomplete_frame)
    assert (
        "In that model, each correlation was based on the respondents who answered both items"
        in get_manuscript_text(analysis)
    )
    assert 'missing = "pairwise"' in build_manuscript(analysis, "en").sections[-1].blocks[0].source
    assert "In that model," not in run_and_get_text(frame, scales=THREE_SCALES, estimator="wlsmv")


def test_drivers_and_segments_have_their_methods_and_results():
    frame, traits = simulate_factor_model(0, 200, [4, 4])
    text = run_and_get_text(frame.assign(y=traits[:, 0]), items="q*", preference="y", segments=2)
    expected = "Factor scores were", "An item's importance was", "found by k-means", "divided into 2 segments"
    assert [phrase for phrase in expected if phrase not in text] == []


def test_integer_group_labels_have_no_decimal(tmp_path):
    simulate_factor_model(0, 200, [4, 4])[0].assign(g=[1, 2, 2, None] * 50).to_csv(
        tmp_path / "a.csv", index=False
    )
    analysis = Pipeline(items="q*", group="g", draws=10).run(tmp_path / "a.csv")
    assert list(analysis.sample.backgrounds["g"].index) == ["1", "2", ""]


def test_asterisks_follow_the_p_values(example_analysis):
    document = build_manuscript(example_analysis, "ja")
    tables = document.get_blocks_by_name(Table)

    def count_asterisks(table_name, column_index):
        return [
            c.render_text(document.voice).count("*")
            for c in tables[table_name].columns[column_index].cells
            if c.is_number
        ]

    def compute_expected_asterisks(p_values):
        return [3 if p < 0.001 else 2 if p < 0.01 else 1 if p < 0.05 else 0 for p in p_values]

    assert count_asterisks("criteria", 3) == compute_expected_asterisks(example_analysis.criteria["p_value"])
    assert count_asterisks("comparison-2", 4) == compute_expected_asterisks(
        example_analysis.comparisons["education"].table["p_holm"]
    )
    assert set(count_asterisks("comparison-2", 4)) == {1, 2, 3}
    assert sorted(count_asterisks("item-analysis", 3)) == sorted(
        compute_expected_asterisks(example_analysis.item_analysis["p_value"])
    )
    correlation_asterisks = [
        n for column_index in range(5, 10) for n in count_asterisks("scale-correlations", column_index)
    ]
    assert correlation_asterisks == compute_expected_asterisks(example_analysis.scale_pairs["p_value"])
    assert not any(cell.is_bold for column in tables["scale-correlations"].columns for cell in column.cells)


def test_factor_names_cite_their_largest_loadings_and_columns_use_wordings(example_analysis):
    text = get_manuscript_text(example_analysis)
    top_items = example_analysis.solution.loadings["Neuroticism"].abs().nlargest(2).index
    first, second = (example_analysis.responses.wordings[item].rstrip(".") for item in top_items)
    assert (
        f"Factor 4, with its largest loadings on “{first}” and “{second}”, was named “Neuroticism”." in text
    )
    assert "The groups of “Gender” differed" in text
    assert "was named" not in run_and_get_text(load_bfi().head(300), items="N1:N5")


def test_a_criterion_other_than_age_is_not_in_the_sample_description():
    assert "The mean of" not in run_and_get_text(load_bfi().head(300), items="N1:N5", criteria="education")


def test_only_the_first_word_of_a_note_is_italic_in_word(example_analysis):
    file = docx.Document(
        BytesIO(render_formats(build_manuscript(example_analysis, "en"), [".docx"])[".docx"])
    )
    notes = [paragraph for paragraph in file.paragraphs if paragraph.style.name == "Note"]
    assert {max((run.text for run in note.runs if run.italic), key=len) for note in notes} == {"Note."}


@pytest.mark.parametrize("line_count", range(18, 28, 3))
def test_a_caption_stays_with_its_table_wherever_the_page_ends(line_count):
    analysis = Pipeline(style="manuscript", draws=10).run(simulate_factor_model(0, 200, [25, 25])[0])
    document = build_manuscript(analysis, "en")
    blocks = [*[Paragraph("A line.")] * line_count, next(iter(document.get_blocks_by_name(Table).values()))]
    document = replace(document, sections=[Section("results", "Results", "", blocks)])
    pages = (
        page.extract_text() for page in PdfReader(BytesIO(render_formats(document, [".pdf"])[".pdf"])).pages
    )
    assert "q0" in next(text for text in pages if "Table 1" in text)
