"""Estimated segments, on the simulated studies of benchmarks/market_simulations.py."""

import json
import runpy
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from scipy.cluster.vq import kmeans
from support import (
    MARKET_SETTINGS,
    ROOT,
    assert_close,
    get_findings,
    get_report_text,
    load_complete_bfi,
    simulate_likert,
    simulate_market,
)

from surveyfa import Pipeline, SurveyError
from surveyfa.numerics.mixture.fitting import fit_segments
from surveyfa.numerics.mixture.models import RegressionMixture
from surveyfa.reports.contents import build_report
from surveyfa.writers.results_json import serialize_results

TRUE_SEGMENTS = np.repeat([0, 1, 2], [180, 120, 60])


def simulate_three_segments():
    rng = np.random.default_rng(0)
    traits = np.array([[1.5, 0], [-0.75, 1.3], [-0.75, -1.3]])[TRUE_SEGMENTS] + rng.normal(0, 0.3, (360, 2))
    responses = (4 + traits.repeat(4, axis=1) + rng.normal(0, 0.6, (360, 8))).round().clip(1, 7)
    return (
        pd.DataFrame(responses)
        .add_prefix("q")
        .assign(
            id=[f"person-{n}" for n in range(360, 0, -1)],
            w=rng.uniform(0.5, 2, 360),
            town=np.where(rng.random(360) < np.array([0.8, 0.4, 0.3])[TRUE_SEGMENTS], "north", "south"),
            coin=rng.choice(["heads", "tails"], 360),
            age=rng.integers(18, 66, 360),
        )
    )


def run_pipeline(frame, **settings):
    return Pipeline(**{"items": "q*", "factors": 2, "draws": 10, "segments": "auto"} | settings).run(frame)


@cache
def run_weighted_analysis():
    return run_pipeline(
        simulate_three_segments(), respondent="id", weight="w", compare=["town", "coin", "age"], reverse="q0"
    )


def test_k_means_recovers_segments_with_weighted_shares_centres_and_means():
    analysis, frame = run_weighted_analysis(), simulate_three_segments()
    segments, labels = analysis.segments, analysis.segments.membership.to_numpy(int)
    assert list(segments.membership.index) == list(frame["id"])
    assert np.mean(labels == TRUE_SEGMENTS + 1) > 0.98
    assert segments.distinct
    assert segments.stability.min() > 0.95
    totals = frame["w"].groupby(labels).sum()
    assert_close(segments.shares, totals / totals.sum(), 1e-9)
    for actual, table in ((segments.centres, analysis.scores), (segments.means.T, frame.filter(like="q"))):
        assert_close(actual, table.mul(frame["w"], axis=0).groupby(labels).sum().div(totals, axis=0), 1e-6)
    north_shares = frame["w"].where(frame["town"] == "north", 0).groupby(labels).sum() / totals
    assert_close(segments.profiles.loc[("town", "north")], north_shares, 1e-9)
    assert segments.profile_tests["differs"].to_dict() == {"town": True, "coin": False, "age": False}
    assert len(segments.profiles.loc["age"]) == 4


def test_report_sentences_match_the_segment_results():
    analysis = run_weighted_analysis()
    segments, text = analysis.segments, get_report_text(analysis)
    assert f"3 distinct segments, from {segments.shares[3]:.0%} to {segments.shares[1]:.0%} of people" in text
    assert "The segments differ beyond chance in town." in text
    assert (
        f"town: Cramér's V = {segments.profile_tests['cramers_v']['town']:.2f}, Holm-adjusted p < .001"
    ).replace("0.", ".") in text
    assert "Base: N = 360, weighted. Stability" in text


def test_report_tables_and_chart_match_the_segment_results():
    analysis = run_weighted_analysis()
    segments = analysis.segments
    assert_close(
        analysis.table("segment-sizes").iloc[:, 2:],
        np.column_stack([segments.shares, segments.sizes, segments.stability]),
        0,
    )
    for name, table in {
        "centres": segments.centres.T,
        "means": segments.means,
        "profiles": segments.profiles,
    }.items():
        assert_close(analysis.table(f"segment-{name}").iloc[:, -3:], table, 0)
    plotted_centres = [line.get_xdata() for line in analysis.figure("found-segments").axes[0].lines[:3]]
    assert_close(plotted_centres, segments.centres, 0)


def test_segment_description_states_the_direction_of_the_dominant_factor():
    analysis = run_weighted_analysis()
    segments = analysis.segments
    dominant_factor = segments.centres.loc[1].abs().idxmax()
    direction = "high" if segments.centres[dominant_factor][1] > 0 else "low"
    assert analysis.table("segment-sizes")["What marks it"][0].startswith(f"Scores {direction} on")


def test_membership_is_in_the_scores_file_and_not_in_the_json(tmp_path):
    run_weighted_analysis().save(tmp_path / "scores.csv")
    saved = pd.read_csv(tmp_path / "scores.csv")
    assert saved.columns[-1] == "segment"
    assert saved["segment"].tolist() == run_weighted_analysis().segments.membership.tolist()
    stored = serialize_results(run_weighted_analysis(), "en")
    assert b"person-" not in stored
    assert not {"membership", "_membership", "_by_row"} & set(json.loads(stored)["segments"])


def test_profile_uses_pearsons_chi_square_and_suppresses_small_cells():
    frame = simulate_three_segments()
    frame.loc[[0, 1, 2, *range(200, 210)], "coin"] = "edge"
    segments = run_pipeline(frame, compare="coin").segments
    table = pd.crosstab(frame["coin"], segments.membership)
    test = stats.chi2_contingency(table)
    expected = [
        round(test.statistic),
        test.dof,
        round(test.pvalue, 3),
        round(stats.contingency.association(table), 2),
    ]
    assert_close(segments.profile_tests.iloc[0, :4], expected, 1e-9)
    # The cells of 3 and 0 are suppressed, and sum to under five, so a third in their row is too.
    assert segments.profiles.isna().sum().tolist() == [2, 2, 2]


def test_profile_omits_a_label_of_one_respondent():
    frame = simulate_three_segments()
    frame.loc[[0, 1, 2, *range(200, 210)], "coin"] = "edge"
    frame.loc[300, "coin"] = "my own words"
    profiles = run_pipeline(frame, compare="coin").segments.profiles
    assert list(profiles.loc["coin"].index) == ["edge", "heads", "tails"]


def test_continuous_variable_is_profiled_by_quartiles():
    frame = simulate_three_segments().assign(income=np.arange(360) * 7 % 360)
    analysis = run_pipeline(frame, compare=["town", "income"])
    shares = pd.crosstab(frame["income"] // 90, analysis.segments.membership, normalize="columns")
    assert list(analysis.segments.profiles.loc["income"].index)[::3] == ["≤ 89", "> 269"]
    assert_close(analysis.segments.profiles.loc["income"], shares, 1e-12)
    assert list(analysis.comparisons) == ["town"]


@cache
def run_with_unclustered_data():
    return run_pipeline(simulate_likert(0, factors=2), segments=5)


def test_unclustered_data_match_scipy_k_means_and_are_not_distinct():
    analysis = run_with_unclustered_data()
    segments, scores = analysis.segments, analysis.scores.to_numpy()

    def compute_within_sum_of_squares(centres):
        return ((scores[:, None] - np.asarray(centres)) ** 2).sum(axis=2).min(axis=1).sum()

    assert compute_within_sum_of_squares(segments.centres) < 1.01 * compute_within_sum_of_squares(
        kmeans(scores, 5, 30, seed=0)[0]
    )
    assert not segments.distinct
    assert segments.unstable
    assert get_findings(analysis, "unstable-segments")[0].items == tuple(
        map(str, segments.stability.index[segments.stability < 0.745])
    )


def test_unclustered_data_are_not_reported_as_natural_types():
    analysis = run_with_unclustered_data()
    assert "not shown to be natural types" in get_report_text(analysis)


def test_the_mixture_reaches_the_maximum_of_its_likelihood():
    rng, respondent_index = np.random.default_rng(0), np.arange(100).repeat(5)
    x = rng.normal(size=(100, 5))
    y = np.where(np.arange(100) < 70, 1.0, -0.5)[:, None] * x + rng.normal(size=(100, 5))
    x = x - x.mean(1, keepdims=True)
    y = y - y.mean(1, keepdims=True)
    weights = rng.uniform(0.5, 2, 100)

    def compute_negative_log_likelihood(parameters):
        scaled_squares = ((y - parameters[:2, None, None] * x) ** 2).sum(axis=2) / np.exp(parameters[3])
        log_shares = special.log_expit([[parameters[2]], [-parameters[2]]])
        return -weights @ special.logsumexp(log_shares - (4 * parameters[3] + scaled_squares) / 2, axis=0)

    model = RegressionMixture(
        RegressionMixture.compute_features(x.reshape(-1, 1), y.ravel(), respondent_index), 1
    )
    sufficient_statistics = fit_segments(model, weights, 2, rng)
    optimum = optimize.minimize(compute_negative_log_likelihood, [-1, 1, 0, 0])
    assert_close(np.sort(model.compute_centres(sufficient_statistics)[:, 0]), optimum.x[:2], 2e-3)
    assert_close(
        model.compute_bic(sufficient_statistics, weights), 2 * optimum.fun + 4 * np.log(weights.sum()), 1e-2
    )


@cache
def run_regression_mixture():
    true_segments = np.arange(240) % 2
    frame = simulate_market(respondent_count=240, slopes=np.array([[1.3, 0], [-0.3, -1.3]])[true_segments])
    analysis = Pipeline(**MARKET_SETTINGS, segments="auto").run(frame)
    return frame, true_segments, analysis


def test_regression_mixture_recovers_segments():
    frame, true_segments, analysis = run_regression_mixture()
    segments = analysis.segments
    assert pd.crosstab(segments.membership.to_numpy(), true_segments).max(axis=1).sum() > 0.95 * 240
    means = frame.groupby(["brand", segments.membership.to_numpy(int).repeat(6)])["liking"].mean().unstack()
    assert_close(segments.means, means, 1e-9)
    table = analysis.table("segment-sizes")
    assert table["Top brand"].tolist() == means.idxmax().tolist()


def test_regression_mixture_segments_are_described_on_the_penultimate_slide():
    _, _, analysis = run_regression_mixture()
    table = analysis.table("segment-sizes")
    assert set(table["What marks it"]) == {"Wants more “Rich”", "Wants less “Light”"}
    slides = [section.name for section in build_report(analysis, "en").sections if section.message]
    assert slides[-2:] == ["found-segments", "trust"]


@cache
def load_simulation_designs():
    sys.path.append(str(ROOT / "benchmarks"))
    try:
        return runpy.run_path(str(ROOT / "benchmarks" / "market_simulations.py"))["SEGMENT_DESIGNS"]
    finally:
        sys.path.pop()


@cache
def run_homogeneous_design(name):
    frame, settings, _ = load_simulation_designs()[name](np.random.default_rng(100))
    return run_pipeline(frame, **settings)


@pytest.mark.parametrize("name", [name for name in load_simulation_designs() if "none" in name])
def test_homogeneous_data_give_no_segments(name):
    analysis = run_homogeneous_design(name)
    assert analysis.segments is None


@pytest.mark.parametrize("name", [name for name in load_simulation_designs() if "none" in name])
def test_no_segments_message_states_the_respondent_count(name):
    analysis = run_homogeneous_design(name)
    assert f"these {analysis.sample.respondents:,} respondents" in str(get_findings(analysis, "no-segments"))


def test_explicit_segment_count_is_used_with_homogeneous_slopes():
    assert len(Pipeline(**MARKET_SETTINGS, segments=4).run(simulate_market()).segments.sizes) == 4


@cache
def run_with_straightliners():
    frame = simulate_three_segments()
    frame.iloc[::8, :8] = 7
    frame.iloc[1, :6] = np.nan
    analysis = run_pipeline(frame, identical_rows="keep")
    return frame, analysis


def test_straightliners_are_assigned_but_form_no_segment():
    _, analysis = run_with_straightliners()
    assert len(analysis.segments.sizes) == 3
    assert list(np.flatnonzero(analysis.segments.membership.isna())) == [1]


def test_messages_count_unassigned_respondents_and_straightliners():
    frame, analysis = run_with_straightliners()
    unassigned_message, straightliner_message = map(str, get_findings(analysis, "not-segmented"))
    assert unassigned_message.startswith("1 respondent answers")
    assert f"hardly vary: {(frame.iloc[:, :8].std(axis=1) < 0.5).sum()}." in straightliner_message


def test_invalid_segmentation_request_raises_an_error():
    with pytest.raises(SurveyError, match="`segments=6` exceeds the maximum of 4"):
        run_pipeline(simulate_likert(0, rows=45), segments=6)
    with pytest.raises(SurveyError, match="need `preference`"):
        Pipeline(**MARKET_SETTINGS | {"preference": None}, segments=2).run(simulate_market())
    with pytest.raises(SurveyError, match="two brands or more"):
        Pipeline(**MARKET_SETTINGS | {"respondent": None}, segments=2).run(simulate_market())


def test_segments_do_not_depend_on_the_order_of_rows_or_columns():
    frame = load_complete_bfi().head(600)
    first, second = (
        Pipeline(factors=5, segments=5, draws=10).run(ordering).segments
        for ordering in (frame, frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    )
    assert first.by_row.equals(second.by_row.loc[frame.index])
    assert_close(first.stability, second.stability, 0.01)
