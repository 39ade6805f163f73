"""Scale scores, their reliability, the total, and the files that hold them."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from support import (
    assert_close,
    get_findings,
    get_report_text,
    load_bfi,
    load_complete_bfi,
    simulate_factor_model,
    simulate_likert,
)

import surveyfa
from surveyfa import Pipeline, SurveyError
from surveyfa.cli.commands import main
from surveyfa.numerics.scales.reliability import estimate_omegas
from surveyfa.scoring import read_and_score
from surveyfa.writers.results_json import load_scorer

TWO_SCALES = {"Agree": ["-A1", "A2:A5"], "Neuro": ["N1:N5"]}


@pytest.mark.parametrize(
    ("settings", "min_response_count"),
    [
        ({}, 3),
        ({"reverse": "A1"}, 3),
        ({"min_answered": 1}, 5),
        ({"min_answered": 0}, 1),
        ({"missing": "listwise"}, 5),
    ],
)
def test_scale_score_is_the_mean_of_keyed_responses(settings, min_response_count):
    frame = load_bfi().head(400).loc[:, "A1":"N5"]
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2).assign(w=1 + np.arange(400) % 3)
    analysis = Pipeline(scales=TWO_SCALES, weight="w", draws=10, **settings).run(frame)
    keyed_responses = frame.loc[:, "A1":"A5"].assign(A1=7 - frame["A1"])
    is_analysed = pd.Series(True, frame.index)
    if "missing" in settings:
        is_analysed = frame.filter(regex="^[AN][1-5]$").notna().all(axis=1)
    weights = frame["w"] * is_analysed
    means = keyed_responses.mul(weights, axis=0).sum() / keyed_responses.notna().mul(weights, axis=0).sum()
    expected = ((keyed_responses - means).mean(axis=1) + means.mean()).where(
        is_analysed & (keyed_responses.count(axis=1) >= min_response_count)
    )
    assert_close(analysis.scale_scores["Agree"], expected, 1e-12)
    x, w = expected.dropna(), frame["w"][expected.notna()]
    assert_close(
        analysis.reliability.loc["Agree", ["mean", "sd"]],
        [np.average(x, weights=w), np.cov(x, aweights=w) ** 0.5],
        1e-10,
    )
    assert_close(surveyfa.score_scales(analysis, frame), analysis.scale_scores, 1e-12)


def test_ordinal_alpha_is_that_of_psych():
    """From psych::polychoric(correct = 0) on the complete rows."""
    analysis = Pipeline(scales=TWO_SCALES, draws=10).run(load_complete_bfi())
    assert_close(analysis.reliability["ordinal_alpha"], [0.769790, 0.842655], 1e-4)
    assert_close(analysis.table("reliability")["Ordinal α"], [0.769790, 0.842655], 1e-4)


def test_omega_interval_has_nominal_coverage():
    rng, loadings = np.random.default_rng(0), np.array([0.8, 0.7, 0.6, 0.5, 0.4])
    samples = (
        rng.normal(size=(1000, 150, 1)) * loadings
        + rng.normal(size=(1000, 150, 5)) * (1 - loadings**2) ** 0.5
    )
    _, lower, upper = estimate_omegas([np.corrcoef(sample.T) for sample in samples], 150)
    true_omega = loadings.sum() ** 2 / (loadings.sum() ** 2 + (1 - loadings**2).sum())
    assert 0.93 < ((lower < true_omega) & (true_omega < upper)).mean() < 0.97


def compute_alpha(table):
    return table.shape[1] / (table.shape[1] - 1) * (1 - table.var().sum() / table.sum(axis=1).var())


SUBSCALES = {"A": ["q0:q3"], "B": ["q4:q7"], "C": ["q8:q12"]}
TOTAL_SCORE_CASES = [(0.7, True), (0.4, False), (0, False)]


def run_second_order_model(correlation, scales=SUBSCALES):
    """Return responses whose three factors have the given `correlation`, and their analysis."""
    frame = simulate_factor_model(0, 500, [4, 4, 5], correlation=correlation)[0]
    return frame, Pipeline(scales=scales, structure="second-order", draws=10).run(frame)


def standardise_subscale_scores(analysis):
    return analysis.scale_scores[list(SUBSCALES)].apply(lambda scores: scores / scores.std())


@pytest.mark.parametrize(("correlation", "has_total"), TOTAL_SCORE_CASES)
def test_total_score_requires_correlated_scales_and_a_general_factor(correlation, has_total):
    frame, analysis = run_second_order_model(correlation)
    assert Pipeline(scales=SUBSCALES, draws=10).run(frame).total is None
    standardised_scores = standardise_subscale_scores(analysis)
    assert_close(
        [analysis.total.lowest_correlation, analysis.total.shared],
        [standardised_scores.corr().min(axis=None), compute_alpha(standardised_scores)],
        1e-10,
    )
    assert ("Total" in analysis.scale_scores) == has_total
    if has_total:
        assert_close(analysis.scale_scores["Total"], frame.mean(axis=1), 1e-12)


@pytest.mark.parametrize(("correlation", "has_total"), TOTAL_SCORE_CASES)
def test_report_states_the_evidence_for_a_total_score(correlation, has_total):
    frame, analysis = run_second_order_model(correlation)
    text, alpha = get_report_text(analysis), compute_alpha(standardise_subscale_scores(analysis))
    assert f"and that alpha is {alpha:.2f}.".replace("0.", ".").replace("-", "−") in text
    assert ("No total score is given" in text) != has_total
    if has_total:
        assert f"mean of all 13 keyed items (α = {f'{compute_alpha(frame):.2f}'[1:]})" in text


def test_scales_that_share_an_item_have_no_total_score():
    _, analysis = run_second_order_model(0.7, SUBSCALES | {"C": ["q7:q12"]})
    assert "Total" not in analysis.scale_scores


def test_default_analysis_has_scale_scores_and_omits_expensive_tables():
    analysis = Pipeline(draws=20).run(simulate_likert(0))
    assert_close(
        analysis.scale_scores["F1"],
        simulate_likert(0)[list(analysis.scorer.scales["F1"])].mean(axis=1),
        1e-12,
    )
    assert analysis.norms is analysis.item_analysis is analysis.scale_correlations is analysis.total is None


def test_csv_and_sav_contain_factor_scores_and_scale_scores(tmp_path):
    frame = load_bfi().head(300).assign(id=range(300))
    scales = {"Warm & kind": TWO_SCALES["Agree"], "神経症 傾向": TWO_SCALES["Neuro"]}
    analysis = Pipeline(scales=scales, respondent="id", draws=20).run(frame)
    analysis.save([tmp_path / name for name in ("a.csv", "a.sav", "a.json")])
    csv_table = pd.read_csv(tmp_path / "a.csv")
    (spss_table, metadata) = pyreadstat.read_sav(str(tmp_path / "a.sav"))
    assert list(csv_table) == ["id", *scales, *(f"{name}_mean" for name in scales)]
    assert list(spss_table) == ["id", "Warm_kind", "神経症_傾向", "Warm_kind_mean", "神経症_傾向_mean"]
    assert metadata.column_labels[1::2] == [
        "Warm & kind: factor score",
        "Warm & kind: mean of the keyed items",
    ]
    for written in (csv_table, spss_table):
        assert_close(written, np.column_stack([frame["id"], analysis.scores, analysis.scale_scores]), 1e-12)
    assert "scale_scores" not in json.loads((tmp_path / "a.json").read_bytes())
    frame.to_csv(tmp_path / "wave.csv", index=False)
    arguments = ["score", tmp_path / "a.json", tmp_path / "wave.csv", "-o", tmp_path / "wave.sav"]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    assert_close(pyreadstat.read_sav(str(tmp_path / "wave.sav"))[0], spss_table, 1e-9)
    assert list(surveyfa.score(analysis, frame)) == list(scales)


def test_spss_export_has_valid_variable_names_and_unchanged_ids(tmp_path):
    frame = simulate_likert(0).assign(id=[f"{n:04}" for n in range(300)])
    names = {"all": ["q0"], "1st": ["q1"], "ID": ["q2"]}
    Pipeline(respondent="id", names=names, draws=20).run(frame).save(tmp_path / "a.sav")
    spss = pyreadstat.read_sav(str(tmp_path / "a.sav"))[0]
    assert list(spss)[:4] == ["id", "all_2", "v1st", "ID_2"]
    assert list(spss["id"]) == list(frame["id"])


def test_a_later_wave_is_screened_only_on_request(tmp_path):
    frame = simulate_likert(0).assign(wave=[1, 2] * 150)
    Pipeline(items="q*", where={"wave": 1}, draws=20).run(frame).save(tmp_path / "a.json")
    assert surveyfa.score_scales(tmp_path / "a.json", frame).notna().all(axis=None)
    assert surveyfa.score(tmp_path / "a.json", frame, where={"wave": 2})["F1"].count() == 150
    responses = read_and_score(tmp_path / "a.json", frame, Pipeline())[0]
    assert get_findings(responses, "not-screened")


def test_stored_key_reproduces_scores_and_corrupt_key_is_rejected(tmp_path):
    analysis = Pipeline(items="A1:C5", reverse="A1,C1", draws=20).run(load_bfi().head(400))
    analysis.save(tmp_path / "a.json")
    assert_close(
        surveyfa.score_scales(tmp_path / "a.json", load_bfi().head(400)), analysis.scale_scores, 1e-12
    )
    stored = json.loads((tmp_path / "a.json").read_bytes())
    key = stored["scorer"]["scale_key"]
    key["weights"]["data"] = [[0] * len(row) for row in key["weights"]["data"]]
    (tmp_path / "a.json").write_text(json.dumps(stored | {"scorer": stored["scorer"] | {"scale_key": key}}))
    with pytest.raises(SurveyError, match="damaged"):
        load_scorer(tmp_path / "a.json")


def test_a_skipped_easy_item_does_not_lower_a_score():
    frame = simulate_factor_model(0, 2000, [5])[0].assign(q4=lambda rows: (rows["q4"] + 2).clip(upper=5))
    complete = Pipeline(scales={"Q": ["q*"]}, scale=(1, 5), draws=10).run(frame).scale_scores["Q"]
    frame.loc[:999, "q4"] = np.nan
    scores = Pipeline(scales={"Q": ["q*"]}, scale=(1, 5), draws=10).run(frame).scale_scores["Q"]
    assert scores[1000:].equals(complete[1000:])
    assert_close(scores[:1000].mean(), complete[:1000].mean(), 0.02)


@pytest.mark.parametrize("has_range", [False, True])
def test_a_slider_is_rescaled_to_its_scale(has_range):
    frame, traits = simulate_factor_model(0, 400, [4])
    slider = (50 - 14 * traits[:, 0] + np.random.default_rng(1).normal(0, 14, 400)).round().clip(0, 100)
    scale = {"scale": {"slider": (0, 100)}} if has_range else {}
    analysis = Pipeline(scales={"Q": ["q*", "-slider"]}, draws=10, **scale).run(frame.assign(slider=slider))
    standardised = (slider.mean() - slider) / slider.std(ddof=1)
    moment_matched = frame.mean(axis=None) + np.sort(frame.std())[1] * standardised
    expected = frame.assign(slider=5 - slider / 25 if has_range else moment_matched)
    assert_close(analysis.scale_scores["Q"], expected.mean(axis=1), 1e-10)
    assert_close(
        [analysis.reliability["alpha"]["Q"], analysis.item_analysis["alpha"]["q0"]],
        [compute_alpha(expected)] * 2,
        1e-10,
    )
    assert get_findings(analysis, "items-rescaled")[0].items == ("slider",)


def run_with_partly_answered_scale():
    """Return 400 rows, of which 150 answer scale Y, and their analysis."""
    frame = simulate_factor_model(0, 400, [4, 4])[0]
    frame.loc[150:, "q4":"q7"] = np.nan
    return frame, Pipeline(scales={"X": ["q0:q3"], "Y": ["q4:q7"]}, draws=10).run(frame)


def test_reliability_uses_the_sample_size_of_each_scale():
    frame, analysis = run_with_partly_answered_scale()
    assert list(analysis.reliability["n"]) == list(analysis.table("reliability")["n"]) == [400, 150]
    expected = Pipeline(scales={"Y": ["q4:q7"]}, draws=10).run(frame[:150]).reliability.loc["Y"]
    interval_columns = ["alpha_lower", "alpha_upper", "omega_lower", "omega_upper"]
    assert_close(analysis.reliability.loc["Y", interval_columns], expected[interval_columns], 1e-6)


def test_report_names_scales_with_a_smaller_sample():
    _, analysis = run_with_partly_answered_scale()
    assert "Fewer answered these scales: Y (n = 150)." in get_report_text(analysis)
