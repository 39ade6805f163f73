"""A deck can be sent to a client without editing."""

import re
from dataclasses import replace
from io import BytesIO

import docx
import numpy as np
import pandas as pd
import pptx
import pytest
from pypdf import PdfReader

from surveyfa import Pipeline
from surveyfa.analyses.wording import factor_labels, variable_labels
from surveyfa.analyses.wording.short_names import make_short_name
from surveyfa.core import notation
from surveyfa.document.blocks import Chart
from surveyfa.document.palette import GREY
from surveyfa.document.scatter import Arrows
from surveyfa.document.tables import Table
from surveyfa.reports.contents import build_report
from surveyfa.writers.figures import label_placement
from surveyfa.writers.formats import render_formats

ANALYST_ONLY_PATTERN = r"\bF\d\b|Your name|not yet named|= \[|`|short name|[Tt]ry |write more|Q6"


@pytest.fixture(scope="module")
def many_brand_study():
    """Simulated: 40 brands, the first with 27 raters, and a group of 30 with the opposite slope."""
    rng = np.random.default_rng(0)
    pairs = [(p, b) for p in range(400) for b in [0] * (p < 27) + list(1 + rng.choice(39, 7, replace=False))]
    respondent_index, brand = np.array(pairs).T
    traits = rng.normal(size=(40, 2))[brand] + rng.normal(0, 0.6, (len(pairs), 2))
    frame = pd.DataFrame(traits.repeat([4, 2], axis=1) + rng.normal(4, 0.6, (len(pairs), 6))).add_prefix("q")
    liking = 5 + traits[:, 0] * np.where(respondent_index >= 370, -1, 1) + rng.normal(size=len(pairs))
    frame = frame.assign(id=respondent_index, brand=[f"Brand {b}" for b in brand], Q6=liking)
    frame = frame.assign(
        Q6=frame["Q6"].mask(frame["id"].between(25, 124)),
        age=np.where(respondent_index >= 370, "old", "young"),
    )
    roles = {"respondent": "id", "brand": "brand", "preference": "Q6", "focus": "Brand 0", "group": "age"}
    wordings = {"Q6": "Q6. How much do you like it? Please give one answer for each brand."}
    return frame, Pipeline(items="q0:q5", factors=2, draws=20, best="high", codebook=wordings, **roles).run(
        frame
    )


def test_without_names_each_slide_is_one_page_with_nothing_for_the_analyst(many_brand_study):
    document = build_report(many_brand_study[1], "en")
    assert "thin-factors" in [finding.code for finding in many_brand_study[1].findings]
    deck = pptx.Presentation(BytesIO(render_formats(document, [".pptx"])[".pptx"]))
    document.sections = [section for section in document.sections if section.message]
    cards = replace(document, sections=[s for s in document.sections if s.name == "dimensions"])
    files = render_formats(document, [".pdf"]) | render_formats(cards, [".docx"])
    pages = PdfReader(BytesIO(files[".pdf"])).pages
    assert len(pages) == len(document.sections)
    for output_text in (
        " ".join(page.extract_text() for page in pages),
        " ".join(docx.Document(BytesIO(files[".docx"])).element.xpath("//w:t/text()")),
        " ".join(text for slide in deck.slides for text in slide.element.xpath("//a:t/text()")),
    ):
        assert "q0" in output_text
        assert not re.findall(ANALYST_ONLY_PATTERN, output_text)
    assert "loosely" in pages[-1].extract_text()


def test_headlines_and_notes_report_brand_and_group_base_sizes(many_brand_study):
    frame, document = many_brand_study[0], build_report(many_brand_study[1], "en")
    headlines = {section.name: document.voice(section.message) for section in document.sections}
    assert all(
        "Small base: Brand 0 (n = 25)" in headlines[name] for name in ("answer", "scorecard", "what-if")
    )
    assert "Brand 0 (n = 27)" in headlines["rivals"]
    assert headlines["segments"].endswith("Small base: old (n = 30).")
    rater_counts, response_counts = frame.groupby("brand").size(), frame.groupby("brand")["Q6"].count()
    note = document.voice(document.get_blocks_by_name(Chart)["scorecard"].note)
    assert f"Raters per brand: 27 to {rater_counts.max()}." in note
    assert f"“How much do you like it” per brand: 25 to {response_counts.max()}." in note
    slopes_note = document.voice(document.get_blocks_by_name(Chart)["segment-slopes"].note)
    assert f"Base: 300 respondents, {response_counts.sum():,} sets" in slopes_note


def test_a_complete_balanced_design_reports_a_single_base(run_brand_study):
    document = build_report(run_brand_study(), "en")
    assert (
        document.voice(document.get_blocks_by_name(Chart)["small-map"].note)
        == "Base: 80 respondents, 400 sets of ratings."
    )
    assert not [section for section in document.sections if "Small base" in document.voice(section.message)]


def test_the_shares_of_many_brands_keep_the_largest_and_the_focus(many_brand_study):
    drawing = build_report(many_brand_study[1], "en").get_blocks_by_name(Chart)["shares"].drawing
    shares = many_brand_study[1].preferences["Q6"].shares
    assert set(drawing.table.index) == {"Brand 0", *shares.drop("Brand 0").nlargest(15).index}
    assert drawing.table.index[drawing.focus_index] == "Brand 0"


@pytest.mark.parametrize("brands", ["AB", "ABC", "ABCDEFG"])
def test_a_lead_equals_the_difference_of_printed_means_or_has_a_rounding_note(run_brand_study, brands):
    analysis = run_brand_study(list(brands))
    document, result = build_report(analysis, "en"), analysis.preferences["liking"]
    means = result.scorecard["mean"].map(lambda mean: round(100 * mean))
    is_exact = all(means["A"] - means[rival] == round(100 * gap) for rival, gap in result.gaps["gap"].items())
    assert is_exact != (
        "before the means are rounded" in document.voice(document.get_blocks_by_name(Table)["rivals"].note)
    )


@pytest.mark.parametrize(
    ("shares", "spec", "is_exact"),
    [([0.6, 0.4], ".0%", True), ([0.4957, 0.4461, 0.0582], ".1%", True), ([1 / 3] * 3, ".0%", False)],
)
def test_shares_have_a_decimal_if_that_makes_their_rounded_sum_exact(shares, spec, is_exact):
    assert (notation.choose_percent_format(shares), notation.is_rounded_sum_exact(shares)) == (spec, is_exact)


@pytest.mark.parametrize(
    ("wording", "column", "expected"),
    [
        (
            "Q5a. Number of visits in the last month: …",
            "Q5a. Number of visits",
            "Number of visits in the last month",
        ),
        (
            "On a scale of 0 to 10, how likely are you to buy it? Tick one.",
            "q7",
            "How likely are you to buy it",
        ),
        ("Taking everything into account, how much do you like this drink?", "liking", "liking"),
        ("問6．この商品が好きですか？", "Q6", "この商品が好きですか"),
        ("B12 content", "b", "B12 content"),
        ("7 Up or not", "x", "7 Up or not"),
        ("q1", "q1", "q1"),
    ],
)
def test_an_outcome_label_is_a_shortened_wording(wording, column, expected):
    assert make_short_name(wording, column) == expected


def test_wordings_with_a_long_common_prefix_get_distinct_labels(run_brand_study):
    prefix = "How well does this statement describe the brand for you personally: "
    wordings = {name: prefix + name for name in ("q0", "q1", "q2", "q3", "q4", "q5")}
    wordings |= {"liking": "Q1. Opinion", "buying": "Q2. Opinion"}
    analysis = run_brand_study(names={}, codebook=wordings, preference=["liking", "buying"])
    assert len({factor_labels.format_dimension_label(analysis, factor) for factor in analysis.naming}) == 2
    assert len({variable_labels.get_preference_label(analysis, name) for name in analysis.preferences}) == 2


def test_label_placement_avoids_overlap_with_arrows():
    tips = 100 * np.column_stack([np.cos(angles := np.radians(np.arange(-40, 41, 10))), np.sin(angles)])
    shafts = np.array(label_placement.make_arrow_obstacles(Arrows(tips, GREY, 0.7))) + 200
    anchor, size = np.array([[250.0, 202]]), np.array([[40.0, 9]])
    centre, _ = label_placement.find_label_positions(anchor, size, anchor, shafts, np.array([400, 400]))
    assert not (abs(np.linspace(0 * tips, tips, 200) + 200 - centre) < size / 2).all(axis=2).any()
