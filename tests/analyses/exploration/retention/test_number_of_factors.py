"""The default number of factors, on real instruments and simulated ones."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import (
    DATA_DIRECTORY,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    load_bfi,
    load_complete_bfi,
    simulate_factor_model,
    simulate_market,
)

from surveyfa import Pipeline
from surveyfa.numerics.efa.retention import compute_max_scale_correlation


def run_pipeline(frame, **settings):
    return Pipeline(**{"items": "q*", "draws": 100} | settings).run(frame)


def test_factor_without_primary_items_is_not_retained():
    analysis = Pipeline(items="A1:O5").run(load_bfi())
    assert (analysis.retention.factors, analysis.retention.counts["parallel"]) == (5, 6)
    assert Pipeline(items="A1:O5", factors="parallel").run(load_bfi()).retention.factors == 6


def test_report_explains_retaining_fewer_factors_than_parallel_analysis():
    text = get_report_text(Pipeline(items="A1:O5").run(load_bfi()))
    assert "Parallel analysis suggested 6, but fewer than two items had their primary loading" in text
    assert "loading on one of those factors (Fabrigar et al., 1999)" in text


@pytest.fixture(scope="module")
def short_scale_analyses():
    return [run_pipeline(simulate_factor_model(seed, 300, [4] * 5, 0.62, 0.5)[0]) for seed in range(20)]


def test_short_correlated_scales_are_retained_as_separate_factors(short_scale_analyses):
    assert sum(analysis.retention.counts["parallel"] == 5 for analysis in short_scale_analyses) <= 8
    assert sum(analysis.retention.factors == 5 for analysis in short_scale_analyses) >= 18


def test_report_explains_retaining_more_factors_than_parallel_analysis(short_scale_analyses):
    increased_analysis = next(
        candidate
        for candidate in short_scale_analyses
        if candidate.retention.counts["parallel"] < candidate.retention.factors == 5
    )
    assert "because 5 factors fitted significantly better" in get_report_text(increased_analysis)
    assert "Preacher et al., 2013" in get_report_text(increased_analysis)


@pytest.mark.parametrize("scale", "ACENO")
def test_a_real_scale_keeps_its_one_factor(scale):
    assert run_pipeline(load_bfi(), items=f"{scale}1:{scale}5").retention.factors == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_scale_is_not_split_by_its_wording(seed):
    analysis = run_pipeline(simulate_factor_model(seed, 2000, [5, 5], correlation=0.8)[0])
    assert analysis.retention.fits[2].rmsea < analysis.retention.fits[1].rmsea - 0.03
    assert analysis.retention.factors == 1


@cache
def find_borderline_retention():
    (finding,) = get_findings(
        run_pipeline(pd.read_csv(DATA_DIRECTORY / "harman74.csv"), items=None, sample_size=145),
        "rules-disagree",
    )
    return finding


def test_borderline_retention_is_a_warning_and_ordinary_disagreement_is_a_note():
    finding = find_borderline_retention()
    assert finding.level == "warning"
    assert get_findings(Pipeline(items="A1:O5").run(load_bfi()), "rules-disagree")[0].level == "note"
    assert (
        get_findings(Pipeline(factors=3, draws=100).run(load_complete_bfi()), "rules-disagree")[0].level
        == "warning"
    )


def test_borderline_retention_message_names_the_better_factor_count():
    finding = find_borderline_retention()
    assert "4 would fit better than 3" in str(finding)


@cache
def run_with_weak_loadings():
    return run_pipeline(simulate_factor_model(0, 50_000, [8], loading=0.2)[0])


def test_no_factor_is_retained_without_a_salient_loading():
    analysis = run_with_weak_loadings()
    assert (analysis.retention.counts["parallel"], analysis.retention.factors) == (1, 0)


def test_no_factors_message_names_weak_loadings_as_the_cause():
    analysis = run_with_weak_loadings()
    assert "too weakly" in str(get_findings(analysis, "no-factors")[0])


@pytest.mark.parametrize(
    "settings", [{"rotation": "varimax"}, {"extraction": "ml"}, {"extraction": "principal"}, {"factors": 2}]
)
def test_the_default_count_does_not_depend_on_the_method(settings):
    assert Pipeline(items="A1:O5", **settings).run(load_bfi()).retention.counts["auto"] == 5


def test_missing_responses_add_no_factor():
    for seed in range(10):
        frame = simulate_factor_model(seed, 600, [6] * 3, loading=0.85)[0]
        is_missing = np.random.default_rng(seed).random(frame.shape) < 0.3
        assert run_pipeline(frame.mask(is_missing)).retention.factors == 3


def test_brand_map_has_a_second_axis_only_if_items_load_on_it():
    frame, settings = simulate_market(), MARKET_SETTINGS | {"factors": None, "names": {}, "draws": 100}
    assert Pipeline(**settings | {"items": "a0:a3"}).run(frame).retention.factors == 1
    for correlation, axis_count in ((1, 1), (0.85, 2)):
        ratings = simulate_factor_model(7, len(frame), [5, 5], 0.8, correlation)[0].add_prefix("x")
        analysis = Pipeline(**settings | {"items": "xq*"}).run(frame.join(ratings))
        assert (analysis.retention.counts["auto"], analysis.retention.factors) == (1, axis_count)


def test_two_scales_correlate_as_their_true_scores_do():
    pattern = np.array([[0.8, 0], [-0.6, 0.1], [0.1, 0.2], [0, 0.7], [0.2, 0.5]])
    phi = np.array([[1, 0.4], [0.4, 1]])
    keys = np.array([[1, -1, 0, 0, 0], [0, 0, 0, 1, 1]])
    true_covariance = keys @ pattern @ phi @ pattern.T @ keys.T
    assert_close(
        compute_max_scale_correlation(pattern @ np.linalg.cholesky(phi), pattern, 0.3),
        true_covariance[0, 1] / np.sqrt(true_covariance[0, 0] * true_covariance[1, 1]),
        1e-12,
    )
