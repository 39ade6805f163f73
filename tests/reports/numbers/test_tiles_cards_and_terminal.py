"""The numbers in the summary tiles, the naming cards and the terminal summary."""

import re
from dataclasses import replace

import pytest
from printed import (
    ENGLISH_FORMATTER,
    assert_printed_numbers,
    assert_values_match,
    iter_messages,
    parse_numbers,
)
from studies import STUDY_NAMES, get_study

from surveyfa.document.blocks import Cards, Tiles
from surveyfa.writers.html import render_template

CARD_LINE_PATTERN = re.compile(
    r'<li class="\w+"><b>(.+?)&nbsp;</b>(\w+)(?:[^<]*<span class="bar" style="width: (.+?)%)?'
)


def get_unreversed_loadings(reference):
    return reference.pattern.mul(reference.item_signs, axis=0)


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_each_tile_matches_the_reference(study_name):
    study_case = get_study(study_name)
    reference = study_case.reference_calculation
    blocks = [block for section in study_case.document.sections for block in section.iter_blocks()]
    tiles = {
        ENGLISH_FORMATTER(label): value for b in blocks if isinstance(b, Tiles) for value, label in b.tiles
    }
    expected = {
        "Respondents": reference.respondent_index.nunique(),
        "Items": reference.p,
        "Factors kept": reference.k,
        "KMO": reference.kmo,
    }
    expected["Variance explained"] = reference.explained_share
    if reference.centred:
        expected["Attribute ratings explained"] = reference.explained_share
        expected["Individual preferences explained"] = reference.r_squared
        expected["Brands' mean preference explained"] = reference.brand_r_squared
    assert set(tiles) == set(expected)
    for label, exact in expected.items():
        assert_printed_numbers(tiles[label], [exact])


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_a_card_lists_each_salient_loading_of_the_unreversed_items(study_name):
    study_case = get_study(study_name)
    (section,) = (
        x for x in study_case.document.sections if any(isinstance(block, Cards) for block in x.blocks)
    )
    cards = render_template(replace(study_case.document, sections=[section], render_cache={})).split(
        '<article class="card">'
    )[1:]
    for card, (factor, expected) in zip(
        cards, get_unreversed_loadings(study_case.reference_calculation).items(), strict=True
    ):
        lines = CARD_LINE_PATTERN.findall(card)
        assert {item for _, item, _ in lines} == set(expected.index[expected.abs() >= 0.3]), factor
        for loading, item, bar in lines:
            assert_printed_numbers(loading, [expected[item]])
            assert bool(bar) == study_case.reference_calculation.centred
            assert not bar or float(bar) == round(100 * abs(expected[item]))


def test_a_prompt_in_plain_text_gives_the_same_loadings():
    study_case = get_study("questionnaire")
    for factor, expected in get_unreversed_loadings(study_case.reference_calculation).items():
        lines = dict(re.findall(r"^  (\S+) (\w+)$", str(study_case.results.naming[factor]), re.MULTILINE))
        assert lines
        assert_printed_numbers(" ".join(lines), expected[list(lines.values())])


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_the_terminal_gives_each_factors_share_and_alpha(study_name):
    study_case = get_study(study_name)
    reference = study_case.reference_calculation
    lines = repr(study_case.results).split("\n\n")[1].splitlines()
    assert [line.split()[0] for line in lines] == list(reference.names)
    for factor, line in zip(reference.names, lines, strict=True):
        assert_printed_numbers(line, [reference.variances[factor] / reference.p, reference.alphas[factor]])


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_the_terminals_sentences_have_the_reports_numbers(study_name):
    study_case = get_study(study_name)
    header, _, *other_paragraphs = re.sub(r"\n +\d+%  \[.*", "", repr(study_case.results)).split("\n\n")
    report = " ".join(" ".join(m.render_text() for m in iter_messages(study_case.document)).split())
    text = " ".join(" ".join([header, *other_paragraphs]).split())
    sentences = [
        sentence.lstrip("!- ") for sentence in re.split(r"(?<=\.) ", text) if parse_numbers(sentence)
    ]
    assert len(sentences) >= 5
    assert not [sentence for sentence in sentences if sentence not in report]
    assert_values_match(parse_numbers(header)[0].value, study_case.reference_calculation.p)
