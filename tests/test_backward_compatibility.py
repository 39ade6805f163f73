"""Files written by releases 0.1.0 and 0.2.0 still load. `stored/` has them, with their scores."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT, assert_close, load_bfi, load_milk_study

import surveyfa
from surveyfa import Pipeline
from surveyfa.core.study_file import load_study

STORED_DIRECTORY = ROOT / "tests" / "stored"


def load_v1_scores(name):
    scores = pd.read_csv(STORED_DIRECTORY / f"{name}_v1_scores.csv", index_col=0)
    assert len(scores) > 10
    return scores


def center_within_respondent(scores):
    """Subtract each respondent's mean.

    The changelog allows a constant shift in scores where respondents rate different brands.
    """
    return scores - scores.groupby(load_milk_study()[0]["id"]).transform("mean")


def test_v1_results_reproduce_their_factor_scores():
    expected = load_v1_scores("results")
    assert_close(
        surveyfa.score(STORED_DIRECTORY / "results_v1.json", load_bfi()).loc[expected.index], expected, 1e-6
    )


def test_v1_brand_results_reproduce_their_factor_scores():
    expected = load_v1_scores("brands")
    scores = surveyfa.score(STORED_DIRECTORY / "brands_v1.json", load_milk_study()[0]).loc[expected.index]
    assert_close(center_within_respondent(scores), center_within_respondent(expected), 1e-6)


def test_v1_results_compute_scale_scores_with_their_stored_key():
    responses = load_bfi().loc[:, "A1":"C5"]
    key = Pipeline(items="A1:C5", reverse="A1", factors=2).run(load_bfi()).scoring_key
    keyed = responses[key.index].where(np.tile(key["key"] > 0, (len(responses), 1)), 7 - responses)
    by_scale = keyed.T.groupby(key["factor"])
    expected = by_scale.mean().where(by_scale.count() >= 3).T
    assert_close(surveyfa.score_scales(STORED_DIRECTORY / "results_v1.json", load_bfi()), expected, 1e-12)


def test_v2_results_reproduce_the_scores_of_incomplete_rows():
    expected, path = (
        pd.read_csv(STORED_DIRECTORY / "results_v2_scores.csv", index_col=0),
        STORED_DIRECTORY / "results_v2.json",
    )
    actual = pd.concat([surveyfa.score(path, load_bfi()), surveyfa.score_scales(path, load_bfi())], axis=1)
    assert_close(actual.loc[expected.index], expected, 1e-8)


@pytest.mark.parametrize("example", ["personality", "positioning"])
def test_a_study_file_runs_with_all_of_its_settings(example, tmp_path):
    for data in (ROOT / "examples" / example).glob("*.csv"):
        shutil.copy(data, tmp_path)
    study = load_study(shutil.copy(STORED_DIRECTORY / f"{example}_v1.toml", tmp_path / "study.toml"))
    upgrade = {"rotation": "varimax"} if example == "positioning" else {}  # the changelog's step
    analysis, expected = Pipeline(**upgrade | study.settings).run(study.data), load_v1_scores(example)
    assert list(analysis.scores) == list(expected) == list(study.settings["names"])
    normalise = center_within_respondent if example == "positioning" else pd.DataFrame
    assert_close(normalise(analysis.scores.loc[expected.index]), normalise(expected), 1e-4)
