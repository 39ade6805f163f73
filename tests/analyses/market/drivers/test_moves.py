"""Ranking of dimensions by importance, and the recommended repositioning, on simulated markets."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import MARKET_SETTINGS, assert_close, get_report_text, simulate_market

from surveyfa import Pipeline
from surveyfa.numerics.positioning.shares import RIDGE_PENALTIES, ChoiceSets, fit_choice_model
from surveyfa.numerics.positioning.slope_tests import prepare_regression


def run_pipeline(frame, **settings):
    return Pipeline(**MARKET_SETTINGS | {"focus": "B0"} | settings).run(frame)


def list_recommended_moves(analysis):
    return [(move.factor, move.sign) for move in analysis.preferences["liking"].best_moves]


def test_significant_best_move_has_a_confidence_interval():
    analysis = run_pipeline(simulate_market())
    gain, lower, upper = analysis.preferences["liking"].moves.loc["Rich", ["gain", "lower", "upper"]]
    assert list_recommended_moves(analysis) == [("Rich", 1)]
    assert 0 < lower < gain < upper


def test_report_names_the_best_move_and_the_leading_driver():
    analysis = run_pipeline(simulate_market())
    assert "Its best move is towards “Rich”." in get_report_text(analysis)
    assert "goes above all with more “Rich”" in get_report_text(analysis)


def test_non_significant_slope_difference_is_not_reported_as_equality():
    text = get_report_text(run_pipeline(simulate_market(0, 12, slopes=(-1, 0.65), noise=1.5), focus="B2"))
    assert "goes with less “Rich” and with more “Light”. No one dimension is shown to matter most." in text
    assert not any(claim in text for claim in ("as much", "as well", "above all", "Its best move"))


def test_two_equal_moves_are_rarely_ranked():
    analyses = [run_pipeline(simulate_market(seed, slopes=(0.7, 0.7))) for seed in range(30)]
    assert sum(len(list_recommended_moves(analysis)) == 2 for analysis in analyses) >= 26
    assert sum(analysis.preferences["liking"].one_driver_leads for analysis in analyses) <= 3


@cache
def run_with_zero_slopes():
    return [run_pipeline(simulate_market(seed, 40, slopes=(0, 0))) for seed in range(30)]


def test_no_move_is_recommended_when_all_slopes_are_zero():
    analyses = run_with_zero_slopes()
    assert sum(bool(list_recommended_moves(analysis)) for analysis in analyses) <= 2


def test_report_says_that_no_gain_is_significant_when_all_slopes_are_zero():
    analyses = run_with_zero_slopes()
    assert "No move stands out. No gain in “liking” is beyond chance." in get_report_text(analyses[0])


@cache
def run_with_negligible_slope():
    return run_pipeline(simulate_market(0, 6000, slopes=(0.06, 0)))


def test_small_slope_gives_a_significant_but_negligible_gain():
    analysis = run_with_negligible_slope()
    preference = analysis.preferences["liking"]
    assert 0 < preference.moves.loc["Rich", "lower"] < preference.moves.loc["Rich", "gain"] < 0.007


def test_significant_but_negligible_gain_is_not_recommended():
    analysis = run_with_negligible_slope()
    assert "No move stands out. The gains that are clear are too small to act on." in get_report_text(
        analysis
    )


def test_non_significant_dimension_is_never_the_main_contributor_to_a_gap():
    positions = np.column_stack([np.zeros(4), [-2, 2, 0, 1]])
    for seed in range(15):
        frame = simulate_market(seed, 30, positions, slopes=(1, 0), noise=2)
        text = get_report_text(
            run_pipeline(frame.assign(liking=(frame["liking"] + 2.0 * (frame["brand"] == "B1")).clip(0, 10)))
        )
        assert not ("“Light” adds most" in text and "“Light” has no clear effect" in text)


@cache
def run_with_extreme_brand():
    return run_pipeline(simulate_market(positions=[[1.2, 0], [0, 1], [0, -1], [-0.8, 0]], slopes=(1, 0)))


def test_most_extreme_brand_is_not_advised_to_move_further():
    leader_analysis = run_with_extreme_brand()
    assert not list_recommended_moves(leader_analysis)


def test_report_explains_why_the_most_extreme_brand_gets_no_move():
    leader_analysis = run_with_extreme_brand()
    assert "as far that way as the data can advise" in get_report_text(leader_analysis)
    assert "Play up" not in get_report_text(leader_analysis)


def test_step_is_limited_by_the_most_extreme_brand():
    runner_up_analysis = run_pipeline(simulate_market(0, 600, [[0.55, 0], [0.7, 0], [-0.6, -1], [-0.6, 1]]))
    positions = runner_up_analysis.positioning.brands["Rich"]
    assert_close(
        runner_up_analysis.preferences["liking"].moves.loc["Rich", "change"],
        positions["B1"] - positions["B0"],
        1e-12,
    )


def test_ideal_columns_are_not_items_and_limit_the_recommendations():
    frame = simulate_market()
    focus_means = frame[frame["brand"] == "B0"].mean(numeric_only=True)
    ideal_columns = {f"id_a{i}": np.resize([0, 1], len(frame)) + (1.0 if i < 2 else 6.0) for i in range(8)}
    analysis = run_pipeline(frame.assign(**ideal_columns), items=None)
    assert list(analysis.settings.items) == [f"a{i}" for i in range(8)]
    assert_close(analysis.positioning.ideals, [1.5] * 2 + [6.5] * 6, 1e-12)
    assert focus_means["a0"] > 1.5
    assert set(analysis.preferences["liking"].best_moves[0].more) == {"a2", "a3"}
    exceeded_analysis = run_pipeline(
        frame.assign(**{name: values % 2 + 1 for name, values in ideal_columns.items()}), items="a0:id_a7"
    )
    assert not list_recommended_moves(exceeded_analysis)


def test_ideals_from_one_respondent_are_suppressed_and_ignored():
    frame = simulate_market()
    analysis = run_pipeline(
        frame.assign(**{f"id_a{i}": np.where(frame["id"] == 7, 2, np.nan) for i in range(8)})
    )
    assert analysis.positioning.ideals.empty
    assert list_recommended_moves(analysis) == [("Rich", 1)]


@cache
def run_with_peaked_preference(peak):
    frame = simulate_market(0, 300, noise=0.3)
    perceptions = np.column_stack(
        [frame.loc[:, "a0":"a3"].mean(axis=1), frame.loc[:, "a4":"a7"].mean(axis=1)]
    )
    perceptions -= pd.DataFrame(perceptions).groupby(frame["id"]).transform("mean").to_numpy()
    return run_pipeline(
        frame.assign(liking=20.3 - ((perceptions - [peak, 0]) ** 2).sum(axis=1)), focus="B1", best="high"
    )


@pytest.mark.parametrize("peak", [0, 0.4])
def test_peaked_preference_is_detected_and_gives_no_move(peak):
    analysis = run_with_peaked_preference(peak)
    assert analysis.preferences["liking"].peaks
    assert not list_recommended_moves(analysis)


@pytest.mark.parametrize("peak", [0, 0.4])
def test_peaked_preference_is_not_reported_as_monotonic_or_unrelated(peak):
    analysis = run_with_peaked_preference(peak)
    assert not any(
        claim in get_report_text(analysis) for claim in ("as far that way", "No dimension is clearly linked")
    )


def test_move_without_shares_requires_available_range_and_a_significant_slope():
    frame = simulate_market(0, 900).groupby("id").sample(1, random_state=0)
    assert list_recommended_moves(run_pipeline(frame)) == [("Rich", 1)]
    assert run_pipeline(frame).preferences["liking"].moves is None
    assert not list_recommended_moves(
        run_pipeline(frame.assign(liking=np.resize([3, 4, 6, 5, 7], len(frame))))
    )


@pytest.mark.parametrize("slope_sd", [0, 0.6])
def test_gain_covariance_matches_the_jackknife(slope_sd, monkeypatch):
    rng = np.random.default_rng(0)
    respondent_count = 150
    changes = np.array([0.25, -0.2])
    scores = rng.normal(size=(respondent_count, 5, 2))
    weights = rng.uniform(0.5, 2, respondent_count)
    liking = np.einsum(
        "ibk,ik->ib", scores, rng.normal([0.8, -0.4], slope_sd, (respondent_count, 2))
    ) + rng.normal(size=(respondent_count, 5))
    scores, liking = scores - scores.mean(axis=1, keepdims=True), liking - liking.mean(axis=1, keepdims=True)
    monkeypatch.setattr("surveyfa.numerics.positioning.shares.RIDGE_PENALTIES", RIDGE_PENALTIES[[5]])

    def fit_subsample(respondent_indices):
        data = prepare_regression(
            scores[respondent_indices].reshape(-1, 2),
            liking[respondent_indices].ravel(),
            weights[respondent_indices].repeat(5),
            respondent_indices.repeat(5),
        )
        choice_sets = ChoiceSets(
            np.tile(np.arange(5), len(respondent_indices)), 5, np.full(len(respondent_indices), 5)
        )
        rows = scores[respondent_indices].reshape(-1, 2), liking[respondent_indices].ravel()
        return data, fit_choice_model(choice_sets, *rows, weights[respondent_indices], data.slopes)

    def compute_share_gains(model):
        return [model.predict_shares(0, move)[0] - model.predict_shares()[0] for move in np.diag(changes)]

    jackknife_gains = np.array(
        [
            compute_share_gains(fit_subsample(np.delete(np.arange(respondent_count), i))[1])
            for i in range(respondent_count)
        ]
    )
    data, model = fit_subsample(np.arange(respondent_count))
    direct_influence, slope_jacobian = model.compute_gain_influence(0, changes)
    influence = direct_influence + data.compute_influence() @ slope_jacobian
    np.testing.assert_allclose(
        influence.T @ influence,
        np.cov(jackknife_gains.T, ddof=0) * (respondent_count - 1),
        rtol=0.08,
        atol=2e-8,
    )


def test_a_brand_below_the_average_is_not_among_the_highest():
    positions = np.array([[2, 0.5], [-0.4, -0.5], [-0.4, 0.5], [-0.4, -0.5], [-0.4, 0.5], [-0.4, -0.5]])
    prompt = run_pipeline(simulate_market(positions=positions)).naming["Rich"]
    assert prompt.highest_brands == ("B0",)
    assert len(prompt.lowest_brands) == 3
