"""Non-item columns adjacent to the items, codebooks, and later waves."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from surveyfa import Pipeline, SurveyError, read
from surveyfa.core.settings import Settings
from surveyfa.scoring import read_and_score

RESPONDENT_COUNT = 300
NAMES = [f"Q5_{number}" for number in range(1, 11)]
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]

_rng = np.random.default_rng(1)
_latent = _rng.normal(size=(RESPONDENT_COUNT, 1)) + _rng.normal(size=(RESPONDENT_COUNT, len(NAMES)))
RATINGS = pd.DataFrame(np.clip(np.round(3.5 + _latent), 1, 5), columns=NAMES)
SLIDERS = pd.DataFrame(np.clip(np.round(50 + 20 * _latent), 0, 100), columns=NAMES)


def make_responses(low=1, high=5):
    return np.resize(np.arange(low, high + 1), RESPONDENT_COUNT)


@pytest.mark.parametrize("position", [0, 4, 10])
@pytest.mark.parametrize("name", ["education", "Q4", "NPS", "attention_check", "Q5_10_TEXT"])
def test_unrelated_question_on_the_same_scale_is_excluded(name, position):
    frame = RATINGS.copy()
    frame.insert(position, name, make_responses())
    assert list(read(frame).data) == NAMES
    assert name in read(frame, items=[name, *NAMES]).data


def test_renamed_item_and_second_series_are_included():
    frame = RATINGS.assign(
        Q6=make_responses(), Q7=make_responses(), Q8=make_responses(), cheerful=make_responses()
    )
    assert list(read(frame).data) == list(frame)


def test_labels_exclude_an_unrelated_question_and_an_attention_check(tmp_path):
    frame, path = RATINGS.assign(Q5_11=make_responses(), school=make_responses()), tmp_path / "answers.sav"
    value_labels = {name: dict(enumerate(AGREE, 1)) for name in frame} | {
        "school": dict(enumerate("abcde", 1))
    }
    wordings = {
        "Q5_1": "Please select one answer - I have trouble paying attention",
        "Q5_11": "Please select one answer - Please select 'Agree' for this row",
    }
    pyreadstat.write_sav(frame, path, column_labels=wordings, variable_value_labels=value_labels)
    assert list(read(path).data) == NAMES


def test_sliders_are_distinguished_from_other_numeric_columns():
    frame = SLIDERS.assign(
        Q6=make_responses(18, 80), duration=make_responses(100, 300), birth_year=make_responses(1950, 2005)
    )
    assert list(read(frame).data) == NAMES


def test_three_background_questions_do_not_displace_the_sliders():
    with pytest.raises(SurveyError, match='--items "Q5_1:Q5_10"'):
        read(SLIDERS.assign(Q1=make_responses(), Q2=make_responses(), Q3=make_responses()))


@pytest.mark.parametrize("header", [[["No", "変数名", "質問文"]], [["", "Code", "Statement"]], []])
def test_a_codebook_is_read_whatever_its_headers(write_file, header):
    rows = [[number, name, f"私は他人の気持ちに関心がある{number}"] for number, name in enumerate(NAMES)]
    codebook = write_file(header + rows, encoding="cp932")
    assert read(RATINGS, codebook=codebook).wordings == {name: wording for _, name, wording in rows}


@pytest.fixture(scope="module")
def first_analysis():
    return Pipeline(factors=1, respondent="id").run(RATINGS.assign(id=range(RESPONDENT_COUNT)))


def get_wave_findings(analysis, wave, **settings):
    return [str(finding) for finding in read_and_score(analysis, wave, Settings(**settings))[0].findings]


def test_labelled_wave_error_suggests_answers(first_analysis):
    wave = RATINGS.map(lambda number: AGREE[int(number) - 1])
    with pytest.raises(SurveyError, match=f'--answers "{",".join(AGREE)}"'):
        get_wave_findings(first_analysis, wave)
    scores = read_and_score(first_analysis, wave, Settings(answers=",".join(AGREE)))[1]
    assert np.allclose(scores, first_analysis.scores)


def test_wave_with_shorter_scale_or_no_ids_gives_a_finding(first_analysis):
    wave = RATINGS.assign(person=range(RESPONDENT_COUNT))
    assert get_wave_findings(first_analysis, wave, respondent="person") == []
    assert "no IDs" in get_wave_findings(first_analysis, wave)[0]
    shorter = RATINGS.clip(upper=4).assign(id=range(RESPONDENT_COUNT))
    assert "Nobody answered 5" in get_wave_findings(first_analysis, shorter, check_wave=False)[0]
