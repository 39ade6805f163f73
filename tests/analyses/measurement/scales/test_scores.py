"""Scores of incomplete rows, of ordinal items and of later waves."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import sqrtm
from support import (
    BFI_FACTOR_NAMES,
    BFI_ITEMS,
    BRAND_POSITIONS,
    MARKET_SETTINGS,
    ROOT,
    assert_close,
    get_findings,
    load_bfi,
    load_complete_bfi,
    load_milk_study,
    simulate_market,
)

import surveyfa
from surveyfa import Pipeline, SurveyError
from surveyfa.scoring import read_and_score


def compute_reference_weights(method, correlations, pattern, phi):
    scaled = pattern / (1 - np.diag(pattern @ phi @ pattern.T))[:, None]
    if method == "regression":
        return np.linalg.solve(correlations, pattern @ phi)
    if method == "bartlett":
        return scaled @ np.linalg.inv(pattern.T @ scaled)
    if method == "anderson-rubin":
        return scaled @ np.linalg.inv(sqrtm(scaled.T @ correlations @ scaled))
    basis = np.linalg.solve(correlations, pattern @ sqrtm(phi))
    return basis @ np.linalg.inv(sqrtm(basis.T @ correlations @ basis)) @ sqrtm(phi)


@pytest.mark.parametrize("method", ["regression", "bartlett", "anderson-rubin", "tenberge"])
def test_incomplete_row_is_scored_from_its_observed_items(method):
    frame = load_bfi()[BFI_ITEMS].head(500)
    analysis = Pipeline(factors=5, scoring=method, draws=10, min_answered=0).run(frame)
    correlations = frame.corr()
    pattern = analysis.solution.loadings
    phi = analysis.solution.factor_correlations.to_numpy()
    standardised = (frame - frame.mean()) / frame.std()
    for row in frame.index[frame.isna().sum(axis=1).between(1, 5)]:
        z = standardised.loc[row].dropna()
        weights = compute_reference_weights(
            method, correlations.loc[z.index, z.index].to_numpy(), pattern.loc[z.index].to_numpy(), phi
        )
        assert_close(analysis.scores.loc[row], z @ weights, 1e-8)


def test_a_bartlett_score_is_withheld_for_a_factor_whose_items_were_all_skipped():
    frame = load_complete_bfi().astype(float)
    frame.iloc[0, 5:] = np.nan
    scores = (
        Pipeline(names=BFI_FACTOR_NAMES, scoring="bartlett", draws=10, factors=5, min_answered=0)
        .run(frame)
        .scores.iloc[0]
    )
    assert np.isnan(scores["Neuroticism"])
    assert not (scores.abs() > 10).any()


def test_scores_preserve_the_source_index():
    frame = load_bfi()[BFI_ITEMS].set_axis(np.tile(["a", "b"], 1400))
    frame.iloc[3] = np.nan
    pairwise, listwise = (
        Pipeline(missing=missing_method, draws=10).run(frame).scores
        for missing_method in ("pairwise", "listwise")
    )
    assert pairwise.index.equals(frame.index)
    assert list(np.flatnonzero(pairwise["F1"].isna())) == list(
        np.flatnonzero(frame.loc[:, "N1":"N5"].count(axis=1) < 3)
    )
    assert listwise["F1"].isna().equals(frame.isna().any(axis=1))


def test_a_slope_on_the_scores_of_binary_items_is_unbiased():
    rng = np.random.default_rng(0)
    trait = rng.normal(size=30000)
    frame = pd.DataFrame(
        0.8 * trait[:, None] + rng.normal(0, 0.6, (30000, 8)) > np.linspace(-1, 1, 8)
    ).astype(int)
    frame = frame.add_prefix("q").assign(y=0.5 * trait + rng.normal(0, 0.5, 30000))
    analysis = Pipeline(items="q*", preference="y", draws=10, factors=1).run(frame)
    assert_close(analysis.solution.loadings, np.full((8, 1), 0.8), 0.02)
    assert_close(analysis.preferences["y"].coefficients["estimate"], 0.5, 0.015)


@pytest.mark.parametrize(
    "settings",
    [{"reverse": "A1"}, {"correlation": "polychoric", "scoring": "tenberge"}, {"missing": "listwise"}],
)
def test_a_later_wave_is_scored_as_the_first_was(settings, tmp_path):
    analysis = Pipeline(items=BFI_ITEMS, names=BFI_FACTOR_NAMES, factors=5, draws=10, **settings).run(
        load_bfi()
    )
    analysis.save(tmp_path / "results.json")
    wave = load_bfi().query("A1 <= 2").iloc[:, ::-1]
    for model in (analysis, tmp_path / "results.json"):
        pd.testing.assert_frame_equal(surveyfa.score(model, wave), analysis.scores.loc[wave.index])
    assert_close(surveyfa.score(analysis, wave.head(1)), analysis.scores.loc[wave.index[:1]], 1e-12)


def test_later_wave_accepts_standard_missing_codes_and_rejects_new_categories():
    analysis, wave = Pipeline(draws=10).run(load_complete_bfi()), load_bfi().head(50)
    assert_close(surveyfa.score(analysis, wave.fillna(-99)), surveyfa.score(analysis, wave), 0)
    with pytest.raises(SurveyError, match="7"):
        surveyfa.score(analysis, wave.fillna(7))


def test_scoring_rejects_an_inapplicable_setting():
    with pytest.raises(SurveyError, match="`scoring`"):
        surveyfa.score(ROOT / "tests" / "stored" / "results_v1.json", load_bfi(), scoring="bartlett")


def test_a_brand_studys_later_wave_is_centred_too(tmp_path):
    frame, study = load_milk_study()
    analysis = Pipeline(draws=10, **study).run(frame)
    analysis.save(tmp_path / "results.json")
    wave = frame.query("id < 20").drop(columns="liking")
    assert_close(surveyfa.score(tmp_path / "results.json", wave), analysis.scores.loc[wave.index], 1e-12)


@pytest.mark.parametrize("rated_fraction", [1, 0.6])
def test_adding_brands_leaves_existing_scores_unchanged(rated_fraction):
    later_wave = simulate_market(positions=BRAND_POSITIONS).sample(frac=rated_fraction, random_state=0)
    is_original_brand = later_wave["brand"] < "B6"
    analysis = Pipeline(**MARKET_SETTINGS).run(later_wave[is_original_brand])
    scores = surveyfa.score(analysis, later_wave)
    assert_close(scores[is_original_brand], analysis.scores, 1e-12)
    assert (scores[~is_original_brand].mean() < -0.8).all()


@cache
def score_wave_with_new_brands():
    later_wave = simulate_market(positions=BRAND_POSITIONS)
    analysis = Pipeline(**MARKET_SETTINGS).run(later_wave[later_wave["brand"] < "B6"])
    rates_only_new_brands = later_wave["id"].isin(later_wave["id"].unique()[:60])
    wave = later_wave[~rates_only_new_brands | (later_wave["brand"] >= "B6")]
    responses, scores, _ = read_and_score(analysis, wave, Pipeline())
    is_unscorable = rates_only_new_brands[wave.index]
    return responses, scores, is_unscorable


def test_respondents_rating_only_new_brands_get_no_scores_in_a_later_wave():
    _, scores, is_unscorable = score_wave_with_new_brands()
    assert scores.isna().all(axis=1).equals(is_unscorable)


def test_later_wave_reports_unscored_rows_of_respondents_rating_only_new_brands():
    responses, _, is_unscorable = score_wave_with_new_brands()
    message = str(get_findings(responses, "rows-unscored")[0])
    assert f"score: {is_unscorable.sum()}. A row needs enough answers (`min_answered` is 0.5)" in message


def test_dropping_brands_leaves_remaining_positions_unchanged():
    frame = simulate_market(respondent_count=600)
    analysis, wave = Pipeline(**MARKET_SETTINGS).run(frame), frame[frame["brand"].isin(["B1", "B4", "B5"])]
    means = surveyfa.score(analysis, wave).groupby(wave["brand"]).mean()
    assert_close(means, analysis.positioning.brands.loc[means.index], 1e-10)


@pytest.mark.parametrize(("min_answered", "min_response_count"), [(None, 3), (0.4, 2), (1, 5), (0, 0)])
def test_score_requires_min_answered_share_of_primary_items(min_answered, min_response_count, tmp_path):
    frame = load_complete_bfi().astype(float)
    for row in range(6):
        frame.iloc[row, 15 + row : 20] = np.nan  # row n answers n of the five N items
    analysis = Pipeline(factors=5, names=BFI_FACTOR_NAMES, draws=10, min_answered=min_answered).run(frame)
    analysis.save(tmp_path / "r.json")
    for scores in (
        analysis.scores,
        surveyfa.score(tmp_path / "r.json", frame),
        surveyfa.score(
            Pipeline(factors=5, names=BFI_FACTOR_NAMES, draws=10).run(frame), frame, min_answered=min_answered
        ),
    ):
        assert list(np.flatnonzero(scores["Neuroticism"].isna())) == list(range(min_response_count))
        assert scores.drop(columns="Neuroticism").notna().all(axis=None)


@cache
def run_with_single_response_row():
    frame = load_complete_bfi().astype(float)
    frame.iloc[0, 1:] = np.nan
    return Pipeline(factors=5, draws=10).run(frame)


def test_single_response_gives_no_factor_or_component_score():
    analysis = run_with_single_response_row()
    assert analysis.scores.iloc[0].isna().all()
    assert analysis.pca.scores.iloc[0].isna().all()


def test_message_counts_the_row_with_a_single_response():
    analysis = run_with_single_response_row()
    assert "1 row answers too few" in str(get_findings(analysis, "rows-unscored")[0])


@pytest.mark.parametrize("version", [1, 2])
def test_stored_brand_study_of_any_version_scores_like_a_new_run(version):
    frame, study = load_milk_study()
    new_analysis = Pipeline(**study | {"items": "rich:sugary", "factors": 2, "rotation": "varimax"}).run(
        frame
    )
    scores = surveyfa.score(ROOT / "tests" / "stored" / f"brands_v{version}.json", frame)
    tolerance = 0.002 if version == 1 else 1e-5  # version 1 also scored rows below `min_answered`
    assert_close(scores, new_analysis.scores, tolerance)


REMOVED_FIELDS = "/adequacy/p_is_corrected", "/scorer/scale_key/signs", "/scorer/scale_key/mirrors"
"""JSON fields that were removed intentionally, as listed in the changelog."""


def test_json_fields_are_backward_compatible(tmp_path):
    def collect_field_paths(value, path=""):
        children = value.items() if isinstance(value, dict) else ()
        return {path}.union(*(collect_field_paths(child, f"{path}/{key}") for key, child in children))

    Pipeline(items="A1:C5", reverse="A1", factors=2).run(load_bfi()).save(tmp_path / "new.json")
    old, new = (
        json.loads(path.read_bytes())
        for path in (ROOT / "tests" / "stored" / "results_v1.json", tmp_path / "new.json")
    )
    assert all(
        field.startswith(REMOVED_FIELDS) for field in collect_field_paths(old) - collect_field_paths(new)
    )
    frame, study = load_milk_study()
    Pipeline(**study | {"items": "rich:sugary", "factors": 2, "focus": "Meadowbell"}).run(frame).save(
        tmp_path / "b.json"
    )
    old, new = (
        json.loads(path.read_bytes())
        for path in (ROOT / "tests" / "stored" / "brands_v2.json", tmp_path / "b.json")
    )
    assert all(
        field.startswith(REMOVED_FIELDS) for field in collect_field_paths(old) - collect_field_paths(new)
    )


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text.replace('"format_version": 1', '"format_version": 7'), "format version 7"),
        (lambda text: text[:500], "not a complete results file"),
        (lambda text: "[1, 2]", "not a complete results file"),
        (lambda text: text.replace('"deviations"', '"unknown_key"'), "damaged"),
    ],
)
def test_invalid_results_file_raises_an_error(corrupt, message, tmp_path):
    text = (ROOT / "tests" / "stored" / "results_v1.json").read_text(encoding="utf-8")
    (tmp_path / "results.json").write_text(corrupt(text), encoding="utf-8")
    with pytest.raises(SurveyError, match=message):
        surveyfa.score(tmp_path / "results.json", load_bfi())
