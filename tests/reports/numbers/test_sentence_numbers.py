"""Every number in a sentence, note or finding of the main studies, as it is printed."""

import re

import pandas as pd
import pytest
from expected_sentences import EXPECTED_SENTENCES, PROVENANCE_PREFIXES
from printed import (
    ENGLISH_FORMATTER,
    assert_printed_numbers,
    assert_values_match,
    extract_field_numbers,
    iter_messages,
    parse_numbers,
)
from studies import STUDY_NAMES, get_study

from surveyfa.document.blocks import Chart
from surveyfa.document.tables import Table


def list_numeric_messages(study_name):
    numeric_messages = filter(extract_field_numbers, iter_messages(get_study(study_name).document))
    return [message for message in numeric_messages if not message.template.startswith(PROVENANCE_PREFIXES)]


def find_phrases(message):
    return [phrase for phrase in EXPECTED_SENTENCES if phrase in message.template.replace("$", "")]


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_each_number_matches_the_reference(study_name):
    study_case = get_study(study_name)
    for message in list_numeric_messages(study_name):
        assert find_phrases(message), f"no check names: {message}"
        assert_printed_numbers(
            extract_field_numbers(message),
            EXPECTED_SENTENCES[find_phrases(message)[0]](
                study_case.reference_calculation, study_case.results, message.values
            ),
        )


def test_every_expected_phrase_occurs_in_a_report():
    assert set(EXPECTED_SENTENCES) == {
        p for study_name in STUDY_NAMES for m in list_numeric_messages(study_name) for p in find_phrases(m)
    }


def test_the_listed_settings_match_the_input():
    study_case = get_study("questionnaire")
    (listed,) = (
        m.render_text() for m in iter_messages(study_case.document) if m.template.startswith("Settings: ")
    )
    for name in ("factors", "draws", "bootstrap", "seed"):
        assert f"{name}={study_case.settings[name]}" in listed.split("; ")


@pytest.mark.parametrize(
    ("phrase", "thresholds"),
    [
        ("are in bold", [0.3]),
        ("On no scale", [0.3]),
        ("Grey ones load", [0.3]),
        ("A dash marks", [-0.2]),
        ("kept their primary loading on the same factor", [0.9]),
        ("Tucker's congruence coefficient. Bold", [0.95]),
        ("Of the residual correlations", [0.05]),
        ("It was under", [0.7]),
        ("% CI", [0.95]),
        ("Lines are", [0.95]),
    ],
)
def test_literal_thresholds_in_templates_match_the_tested_values(phrase, thresholds):
    templates = {
        m.template
        for m in iter_messages(get_study("questionnaire").document)
        if phrase in m.template.replace("$", "")
    }
    assert templates
    for template in templates:
        assert [number.value for number in parse_numbers(re.sub(r"\{.*?\}", "", template))] == pytest.approx(
            thresholds
        )


@pytest.mark.parametrize("block_type", [Table, Chart])
def test_tables_and_figures_are_numbered_in_order(block_type):
    document = get_study("questionnaire").document
    blocks = [
        block for section in document.sections if not section.message for block in section.iter_blocks()
    ]
    printed_blocks = [
        block for block in blocks if isinstance(block, block_type) and getattr(block, "printed", True)
    ]
    assert_printed_numbers(
        ENGLISH_FORMATTER(tuple(map(document.label, printed_blocks))), range(1, len(printed_blocks) + 1)
    )


def test_standing_is_the_difference_from_the_share_weighted_rivals():
    study_case = get_study("brands")
    standing, positions = study_case.results.positioning.standing, study_case.reference_calculation.positions
    assert standing.any(axis=None)
    shares = study_case.reference_calculation.first_choices
    benchmarks = {
        brand: shares.drop(brand) @ positions.drop(brand) / (1 - shares[brand]) for brand in shares.index
    }
    assert_values_match(standing, (positions - pd.DataFrame(benchmarks).T).where(standing != 0, 0))
