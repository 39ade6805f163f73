"""The text and sections of reports, for typical studies and edge cases."""

import html
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import BFI_CSV, DATA_DIRECTORY, load_bfi, render_report

from surveyfa import Pipeline, SurveyError
from surveyfa.analyses.market.drivers.result import SegmentContrast
from surveyfa.document.blocks import Chart
from surveyfa.document.tables import Table
from surveyfa.reports.contents import build_report


def get_visible_text(analysis, lang="en"):
    page = render_report(analysis, [".html"], lang)[".html"].decode()
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>|</?(i|span|code)\b[^>]*>", "", page)
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())
    assert not re.search(r"\b(nan|NaN|None|inf)\b", text)
    return text


def list_section_names(analysis):
    return [section.name for section in build_report(analysis, "en").sections]


def get_first_headline(analysis):
    document = build_report(analysis, "en")
    return document.voice(document.sections[0].message)


def test_a_questionnaire_has_every_section_and_no_respondent(questionnaire, injection_wordings):
    text = get_visible_text(questionnaire)
    expected = "answer key-drivers priorities trust item-drivers "
    expected += "summary sample adequacy retention components factors naming diagnostics reliability "
    expected += "confirmation invariance groups drivers methods"
    assert list_section_names(questionnaire) == expected.split()
    assert all(wording in text for wording in injection_wordings.values())
    assert "person-" not in text
    assert re.search(r"Neuroticism =~ N\d \+ N\d", text)
    assert questionnaire.responses.digest in text


def test_tables_hold_the_results_unrounded(questionnaire):
    table = questionnaire.table("loadings").set_index("Item")
    assert table.loc["N1", "Factor loading: F4"] == questionnaire.solution.loadings.loc["N1", "Neuroticism"]
    assert "reliability" in questionnaire.table_names
    with pytest.raises(SurveyError, match="loadings"):
        questionnaire.table("lodings")


def test_the_loading_table_layout_depends_on_the_language(questionnaire):
    def get_loading_table_text(lang):
        document = build_report(questionnaire, lang)
        loadings = document.get_blocks_by_name(Table)["loadings"]
        labels = [document.voice(cell.value) for cell in loadings.columns[1].cells]
        return list(map(document.voice, loadings.bands.values())), labels, document.voice(loadings.note)

    bands, _, _ = get_loading_table_text("ja")
    assert re.fullmatch(r"第1因子：Agreeableness（α = \.\d\d）", bands[0])
    assert bands[-1] == "因子間相関"
    _, labels, note = get_loading_table_text("zh-Hant")
    assert labels[-3:] == ["因素變異量", "解釋變異量", "累積解釋變異量"]
    assert "KMO" in note
    assert "Bartlett" in note


@pytest.mark.parametrize(
    ("lang", "factor_pattern"),
    [("en", r"(?i)\bfactors?\b(?![=:]| analysis)"), ("ja", "因子(?!分析)"), ("zh-Hant", "因素(?!分析)")],
)
def test_principal_components_are_never_called_factors(run_small_study, lang, factor_pattern):
    text = get_visible_text(run_small_study(extraction="principal", factors=1), lang)
    assert not re.findall(factor_pattern, text.replace("A rationale and test for the number of factors", ""))


def test_a_matrix_report_has_no_sample_section_or_file_path():
    matrix = Pipeline(sample_size=145, draws=20).run(DATA_DIRECTORY / "harman74.csv")
    assert "sample" not in list_section_names(matrix)
    assert str(DATA_DIRECTORY) not in get_visible_text(matrix)


def test_a_report_on_random_data_has_no_factor_sections():
    noise = Pipeline(draws=50).run(
        pd.DataFrame(np.random.default_rng(1).integers(1, 6, (300, 10))).add_prefix("q")
    )
    assert list_section_names(noise) == [
        "summary",
        "sample",
        "adequacy",
        "retention",
        "components",
        "methods",
    ]
    assert "There is no factor to keep" in get_visible_text(noise)


def test_an_undefined_statistic_is_reported_with_its_reason(run_small_study):
    assert "not defined, because the model has no degrees of freedom" in get_visible_text(
        run_small_study(items="N1:N3")
    )


def test_the_factors_capped_finding_is_first_in_the_summary_and_the_report():
    analysis = Pipeline(items="A2,A3,N1,N2", draws=20).run(load_bfi())
    (capped,) = (str(finding) for finding in analysis.findings if finding.code == "factors-capped")
    assert " ".join(str(analysis).split()).startswith(capped)
    assert f"Summary {capped.replace('`', '')}" in get_visible_text(analysis)


def test_the_text_summary_fits_a_screen_with_many_factors():
    analysis = Pipeline(items="q_*", factors=60, extraction="principal", rotation="none", draws=10).run(
        pd.read_csv(DATA_DIRECTORY / "spi.csv", nrows=500)
    )
    assert 50 < len(str(analysis).splitlines()) <= 60
    assert str(analysis.findings[0])[:30].replace("factor", "component") in str(analysis)


def test_the_text_summary_imports_no_rendering_library():
    code = (
        "import sys, surveyfa; str(surveyfa.Pipeline(items='N1:N5', draws=10).run(sys.argv[1]));"
        "print({'matplotlib', 'weasyprint', 'jinja2', 'docx', 'pptx', 'xlsxwriter'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, BFI_CSV], text=True).strip() == "set()"


def test_the_notebook_summary_scopes_its_css_selectors(run_small_study):
    page = run_small_study()._repr_html_()
    styles = re.sub(r"(?s)/\*.*?\*/", "", re.search(r"(?s)<style>(.*)</style>", page)[1])
    selectors = [
        selector.strip() for rule in re.findall(r"([^{}]+)\{", styles) for selector in rule.split(",")
    ]
    assert all(selector.startswith(".surveyfa") for selector in selectors)
    assert (page.count("<table"), page.count("<img")) == (1, 1)


def test_the_methods_report_which_intervals_are_mirrored(questionnaire, run_small_study):
    assert (
        get_visible_text(questionnaire).count("factor correlations have mirrored percentile intervals") == 2
    )
    assert "mirrored" not in get_visible_text(run_small_study(bootstrap=50))


def test_the_first_slide_reports_the_focus_brands_rank_and_best_move(run_brand_study):
    analysis = run_brand_study(group="age")
    assert (
        get_first_headline(analysis)
        == "Alder is number 5 of 5 brands on “liking”. Its best move is towards “Rich”."
    )
    expected = "answer scorecard dimensions drivers key-drivers map rivals segments what-if trust"
    assert list_section_names(analysis)[:10] == expected.split()
    text = get_visible_text(analysis)
    assert "“Light” has no clear effect." in text
    assert "person-" not in text


def test_the_advice_follows_the_sign_and_significance_of_the_slopes(run_brand_study):
    assert get_first_headline(run_brand_study(slopes=(-1, 0), focus="Fir")).endswith(
        "Its best move is away from “Rich”."
    )
    assert get_first_headline(run_brand_study(best="low")).startswith("Alder scores best of 5")
    assert get_first_headline(run_brand_study(slopes=(0, 0))).endswith("No move stands out.")
    assert "No one dimension is shown to matter most." in get_first_headline(
        run_brand_study(slopes=(0.3, 0.35), focus=None)
    )


def test_ties_and_nonsignificant_leads_are_qualified_in_the_headline(run_brand_study):
    analysis = run_brand_study(slopes=(0, 0), focus=None)
    result = analysis.preferences["liking"]
    leader = run_brand_study(slopes=(0, 0), focus=result.scorecard.index[0])
    assert "scores best of 5 brands on “liking”, but with no clear lead." in get_first_headline(leader)
    tied_result = replace(result, scorecard=result.scorecard.assign(mean=[6, 6, 5, 4, 3]))
    assert "ties for number 1 of 5" in get_first_headline(
        replace(analysis, preferences={"liking": tied_result})
    )


def test_rival_comparisons_follow_the_best_setting(run_brand_study):
    high, low = get_visible_text(run_brand_study()), get_visible_text(run_brand_study(best="low"))
    assert re.search(r"Preferred to Alder: [^.]*Fir", high)
    assert re.search(r"Behind Alder: [^.]*Fir", low)
    assert ("Lower is better." in high, "Lower is better." in low) == (False, True)


def test_a_segment_contrast_reports_the_direction_of_its_slope(run_brand_study):
    analysis = run_brand_study(slopes=(-1, 0), group="age")
    result = analysis.preferences["liking"]
    slopes = pd.DataFrame({"Rich": [-2.0, -0.5], "Light": 0.0}, ["old", "young"])
    result = replace(
        result,
        segments=slopes,
        segments_differ=True,
        segment_contrast=SegmentContrast("Rich", "young", "old"),
    )
    text = get_visible_text(replace(analysis, preferences={"liking": result}))
    assert "a move away from “Rich” appeals more to “old” than to “young”" in text


def test_brand_means_get_no_alpha_and_no_lavaan(run_brand_study):
    assert not re.search("α|lavaan", get_visible_text(run_brand_study(means=True)))


@pytest.mark.parametrize(
    ("settings", "present", "absent"),
    [
        ({"focus": None}, "what-if", "rivals"),
        ({"preference": None}, "rivals", "drivers"),
        ({"preference": ["liking", "buying"]}, "drivers-2", "segments"),
        ({"factors": 1, "names": {}, "group": "age"}, "segments", "planes"),
        ({"means": True}, "map", "what-if"),
    ],
)
def test_a_brand_study_has_the_slides_that_its_data_allow(run_brand_study, settings, present, absent):
    analysis = run_brand_study(**settings)
    assert present in list_section_names(analysis)
    assert absent not in list_section_names(analysis)
    assert "Birch" in get_visible_text(analysis)
    assert "map" in build_report(analysis, "en").get_blocks_by_name(Chart)
