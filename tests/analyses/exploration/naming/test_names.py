"""Matching of user-supplied names to factors by marker items."""

import tomllib

import pytest
from support import BFI_FACTOR_NAMES, BFI_ITEMS, assert_close, get_findings, load_complete_bfi

from surveyfa import Pipeline


def run_pipeline(frame=None, **settings):
    return Pipeline(**{"factors": 5, "draws": 10, "names": BFI_FACTOR_NAMES, **settings}).run(
        load_complete_bfi() if frame is None else frame
    )


@pytest.mark.parametrize("seed", range(5))
def test_factor_order_and_sign_are_stable_across_subsamples(seed):
    loadings = run_pipeline(load_complete_bfi().sample(500, random_state=seed)).solution.loadings
    assert list(loadings.columns) == list(BFI_FACTOR_NAMES)
    assert all(
        loadings.loc[item, name] > 0.3
        for name, item in zip(BFI_FACTOR_NAMES, ["A3", "C2", "E4", "N1", "O3"], strict=True)
    )


def test_marker_signs_refer_to_unreversed_items():
    unkeyed, keyed = run_pipeline(), run_pipeline(reverse="E1,E2,A1")
    assert_close(keyed.scores, unkeyed.scores, 1e-5)
    assert keyed.naming["Extraversion"].markers == unkeyed.naming["Extraversion"].markers
    assert keyed.scoring_key["key"].equals(unkeyed.scoring_key["key"])


def test_negative_markers_reflect_the_factor():
    reflected = run_pipeline(names={"Calm": {"markers": ["-N1", "-N2"], "high": "Calm", "low": "Tense"}})
    assert list(reflected.solution.loadings.columns) == ["Calm", "F2", "F3", "F4", "F5"]
    assert_close(reflected.scores["Calm"], -run_pipeline().scores["Neuroticism"], 1e-9)
    assert [entry.item for entry in reflected.naming["Calm"].beyond_markers] == ["N3", "N5", "N4"]


@pytest.mark.parametrize(
    "names",
    [{"One": ["N1", "N2"], "Two": ["N3", "N4"]}, {"One": ["N1", "C1"]}, {"One": ["Z1"]}],
    ids=["two names match one factor", "markers on several factors", "absent marker"],
)
def test_unmatched_name_is_not_applied(names):
    analysis = run_pipeline(names=names)
    assert list(analysis.naming) == ["F1", "F2", "F3", "F4", "F5"]
    assert get_findings(analysis, "name-unmatched")


def test_name_is_matched_despite_an_absent_marker():
    analysis = run_pipeline(items=BFI_ITEMS[1:])
    assert "Agreeableness" in analysis.naming
    assert get_findings(analysis, "markers-absent")[0].items == ("A1",)


def test_name_equal_to_a_default_label_creates_no_duplicate():
    assert list(run_pipeline(names={"F2": ["O1", "O3"]}).naming) == ["F2", "F3", "F4", "F5", "F6"]


def test_prompt_study_line_is_valid_toml_that_names_the_factor():
    unnamed = run_pipeline(names={})
    named = run_pipeline(names=tomllib.loads(unnamed.naming["F3"].study_line()))
    assert_close(named.scores["Your name"], unnamed.scores["F3"], 1e-9)
