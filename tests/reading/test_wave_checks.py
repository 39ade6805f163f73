"""A wave that is incompatible with the first study is rejected, and a compatible wave is scored."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import (
    BFI_ITEMS,
    MARKET_SETTINGS,
    ROOT,
    assert_close,
    get_findings,
    load_complete_bfi,
    simulate_factor_model,
    simulate_likert,
    simulate_market,
)

from surveyfa import Pipeline, SurveyError, score
from surveyfa.scoring import read_and_score

FEELINGS = ["calm", "happy", "secure", "busy", "rushed", "valued"]
WORDINGS = [f"I feel {feeling} at work" for feeling in FEELINGS]
FIRST_WAVE, SECOND_WAVE = (simulate_factor_model(seed, 300, [3, 3])[0] for seed in (0, 1))
OVERRIDE_HINT_PATTERN = r"`check_wave = false` \(--no-check-wave\)"


def add_wording_row(frame, wordings):
    return pd.concat([pd.DataFrame([wordings], columns=frame.columns), frame])


def run_pipeline(frame, **settings):
    return Pipeline(draws=10, **{"factors": 2} | settings).run(frame)


@cache
def analyse_first_wave():
    return run_pipeline(add_wording_row(FIRST_WAVE, WORDINGS))


@cache
def analyse_bfi():
    return run_pipeline(load_complete_bfi()[:1000], factors=5, reverse="A1")


def assert_wave_rejected(analysis, wave, cause):
    with pytest.raises(SurveyError, match=f"(?s){cause}.*{OVERRIDE_HINT_PATTERN}"):
        score(analysis, wave)
    responses, scores, _ = read_and_score(analysis, wave, Pipeline(check_wave=False))
    assert get_findings(responses, "wave-differs")
    assert scores.notna().all(axis=None)


def test_renumbered_items_are_matched_by_wording(tmp_path):
    analyse_first_wave().save(tmp_path / "r.json")
    wave = pd.concat([FIRST_WAVE.iloc[:, :2], SECOND_WAVE], axis=1).set_axis(
        [f"q{i}" for i in range(8)], axis=1
    )
    wave = add_wording_row(wave, ["The canteen is cheap", "The canteen is clean", *WORDINGS])
    responses, scores, _ = read_and_score(tmp_path / "r.json", wave, Pipeline())
    assert_close(scores, score(analyse_first_wave(), SECOND_WAVE), 1e-12)
    assert str(get_findings(responses, "matched-by-wording")[0]).startswith(
        "6 items have other names in this wave, and were matched by their wordings: q0 → q2, q1 → q3,"
    )


@pytest.mark.parametrize(
    "edit",
    [
        str.upper,
        "Q7. {}!".format,
        "{} in 2025".format,
        "How far do you agree? - {}".format,
        "Thinking of the last month, and not of today, would you say: {}".format,
        lambda text: text.replace("I feel", "These days I am"),
        lambda text: text.replace("calm", "very calm").replace("rushed", "rushd"),
    ],
)
@pytest.mark.parametrize("step", [1, -1], ids=["in place", "renumbered"])
def test_minor_wording_edits_are_accepted(edit, step):
    wave = add_wording_row(
        SECOND_WAVE.iloc[:, ::step].set_axis(SECOND_WAVE.columns, axis=1), list(map(edit, WORDINGS))[::step]
    )
    assert_close(score(analyse_first_wave(), wave), score(analyse_first_wave(), SECOND_WAVE), 0)


def test_wordings_that_are_the_headers():
    analysis = run_pipeline(FIRST_WAVE.set_axis([f"In 2024: [{text}]" for text in WORDINGS], axis=1))
    wave = SECOND_WAVE.set_axis([f"And this year? [{text}]" for text in WORDINGS], axis=1)
    assert_close(score(analysis, wave), score(analyse_first_wave(), SECOND_WAVE), 1e-12)


def test_codebook_is_not_compared_with_file_wordings():
    analysis = run_pipeline(
        add_wording_row(FIRST_WAVE, WORDINGS), codebook=dict(zip(FIRST_WAVE, "uvwxyz", strict=True))
    )
    assert_close(
        score(analysis, add_wording_row(SECOND_WAVE, WORDINGS)),
        score(analyse_first_wave(), SECOND_WAVE),
        1e-12,
    )


@pytest.mark.parametrize(
    "text",
    ["I feel bored at work", "I feel unhappy at work", "I do not feel happy at work", "I feel happy at home"],
)
def test_changed_wording_under_the_same_name_is_rejected(text):
    wave = add_wording_row(SECOND_WAVE, [WORDINGS[0], text, *WORDINGS[2:]])
    assert_wave_rejected(analyse_first_wave(), wave, f"q1 was “I feel happy at work”, and is now “{text}”")


def test_reversed_scale_anchors_in_the_wording_are_rejected():
    keys = "(1 = disagree, 5 = agree)", "(1 = agree, 5 = disagree)"
    old, new = ([f"Rate each {key} - {text}" for text in WORDINGS] for key in keys)
    assert_wave_rejected(
        run_pipeline(add_wording_row(FIRST_WAVE, old)), add_wording_row(SECOND_WAVE, new), "1 = agree"
    )


def test_reversed_value_labels_are_rejected(tmp_path):
    label_texts = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    for name, frame, order in (
        ("a.sav", FIRST_WAVE, label_texts),
        ("b.sav", 6 - SECOND_WAVE, label_texts[::-1]),
    ):
        labels = {item: dict(enumerate(order, 1)) for item in FIRST_WAVE}
        pyreadstat.write_sav(frame, str(tmp_path / name), variable_value_labels=labels)
    analysis = run_pipeline(tmp_path / "a.sav")
    assert_wave_rejected(analysis, tmp_path / "b.sav", "“Strongly agree” has the code 1, but it counted as 5")
    assert_close(score(analysis, tmp_path / "b.sav", answers=label_texts), score(analysis, SECOND_WAVE), 0)


def test_shorter_scale_is_rejected():
    seven_point_frame = simulate_likert(0, categories=7)
    percentage = f"{(seven_point_frame > 5).mean(axis=None):.0%}"
    cause = f"Nobody answered 6, 7 in q0:q11, against {percentage} .* shorter than its 1 to 7"
    assert_wave_rejected(run_pipeline(seven_point_frame, reverse="q0"), simulate_likert(1), cause)


def test_a_shorter_scale_in_a_brand_study():
    wave = simulate_market(1)
    wave.iloc[:, :8] = (wave.iloc[:, :8] * 5 / 7).round()
    assert_wave_rejected(Pipeline(**MARKET_SETTINGS).run(simulate_market()), wave, "Nobody answered 6, 7")


def test_a_scale_that_starts_at_zero():
    assert_wave_rejected(analyse_first_wave(), SECOND_WAVE - 1, "run from 0 to 4, off the scale of 1 to 5")


@pytest.mark.parametrize("settings", [{}, {"scale": [0, 100]}])
def test_slider_replaced_by_a_rating_scale_is_rejected(settings):
    slider = (FIRST_WAVE * 20 - np.random.default_rng(0).integers(0, 21, FIRST_WAVE.shape)).astype(float)
    wave = (slider / 10).round()
    cause = f"about {wave.std().median():.2f}, and was {slider.std().median():.2f}"
    assert_wave_rejected(run_pipeline(slider, **settings), wave, cause)


def test_reflected_responses_are_rejected():
    wave = load_complete_bfi()[1000:1300]
    assert_wave_rejected(analyse_bfi(), 7 - wave, "means of A1:O5 mirror")
    assert_wave_rejected(analyse_bfi(), wave.assign(C4=7 - wave["C4"]), "correlations of C4 with")


@pytest.mark.parametrize("row_count", [1, 5, 30, 1000])
@pytest.mark.parametrize("shift", [0, -0.5, 0.5])
def test_compatible_second_sample_is_scored(row_count, shift):
    holdout, rng = load_complete_bfi()[1000:], np.random.default_rng(0)
    for _ in range(3):
        wave = holdout.sample(row_count, random_state=rng)
        wave = np.floor(wave + shift * holdout.std() + rng.random(wave.shape)).clip(1, 6)
        assert not get_findings(read_and_score(analyse_bfi(), wave[BFI_ITEMS], Pipeline())[0], "wave-differs")


def iter_json_paths(value, path=()):
    """Yield key paths into `value`, using only the first entries of lists and nested dicts."""
    if isinstance(value, dict | list):
        keys = range(len(value[:1])) if isinstance(value, list) else list(value)[: 5 if path else None]
        for key in keys[:1] if path == ("codings",) else keys:
            yield (*path, key)
            yield from iter_json_paths(value[key], (*path, key))


@pytest.mark.parametrize("invalid_value", [None, "x", -1, [], [[1]], {}, 1e400], ids=repr)
def test_corrupt_scorer_raises_only_survey_error(invalid_value, tmp_path):
    text = (ROOT / "tests" / "stored" / "brands_v2.json").read_text(encoding="utf-8")
    scorer = json.loads(text)["scorer"]
    wave = pd.DataFrame(4, range(2), scorer["means"]["index"]).assign(id=1, brand=["Kefira", "Oatling"])
    rejected_count = 0
    for *path, last_key in iter_json_paths(scorer):
        node = corrupt_scorer = json.loads(json.dumps(scorer))
        for key in path:
            node = node[key]
        node[last_key] = invalid_value
        stored = {"format": "surveyfa-results", "format_version": 2, "scorer": corrupt_scorer}
        (tmp_path / "r.json").write_text(json.dumps(stored), encoding="utf-8")
        try:
            score(tmp_path / "r.json", wave)
        except SurveyError:
            rejected_count += 1
    assert rejected_count > 0.7 * len(list(iter_json_paths(scorer)))
