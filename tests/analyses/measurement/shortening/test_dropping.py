"""Automatic and listed item removal (`drop`), against manual refits."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import (
    BFI_FACTOR_NAMES,
    BFI_ITEMS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    load_bfi,
    load_milk_study,
    simulate_factor_model,
    simulate_market,
)

import surveyfa
from surveyfa import Pipeline, SurveyError


def simulate_flawed_items(seed=0, sizes=(5, 5, 5)):
    """Return simulated responses with one noise item, `qnoise`, and one cross-loading item, `qboth`."""
    frame, traits = simulate_factor_model(seed, 600, list(sizes))
    rng = np.random.default_rng(seed)
    cross_loading_item = (
        np.digitize(0.5 * traits[:, :2].sum(axis=1) + rng.normal(0, 0.6, 600), [-1.4, -0.5, 0.5, 1.4]) + 1
    )
    return frame.assign(qboth=cross_loading_item, qnoise=rng.integers(1, 6, 600))


def run_pipeline(frame, **settings):
    return Pipeline(**{"items": "q*", "draws": 20} | settings).run(frame)


def test_each_elimination_step_matches_a_manual_refit():
    frame = load_bfi()[BFI_ITEMS].head(900)
    analysis = run_pipeline(frame, items=BFI_ITEMS, drop="auto", factors=5)
    items = list(BFI_ITEMS)
    expected_rows = []
    assert len(analysis.dropped) > 1
    manual_solution = run_pipeline(frame, items=items, factors=5).solution
    for item, step in analysis.dropped.iterrows():
        absolute_loadings = manual_solution.loadings.abs()
        primary_loadings, secondary_loadings = np.sort(absolute_loadings, axis=1)[:, [-1, -2]].T
        is_droppable = (
            absolute_loadings.idxmax(axis=1).map(absolute_loadings.idxmax(axis=1).value_counts()).to_numpy()
            > 3
        )
        is_weak = is_droppable & (primary_loadings < 0.4)
        is_cross_loading = (
            is_droppable & (secondary_loadings >= 0.3) & (primary_loadings - secondary_loadings < 0.2)
        )
        worst_index = np.where(
            is_weak,
            primary_loadings,
            np.where(is_cross_loading, 1 + primary_loadings - secondary_loadings, 9),
        ).argmin()
        assert (item, step["reason"]) == (
            items.pop(worst_index),
            "weak" if is_weak[worst_index] else "cross-loading",
        )
        manual_solution = run_pipeline(frame, items=items, factors=5).solution
        fit_after = [
            len(items),
            manual_solution.variance["share"].sum(),
            manual_solution.fit.rmsr,
            manual_solution.fit.rmsea,
        ]
        expected_rows.append([primary_loadings[worst_index], secondary_loadings[worst_index], *fit_after])
    assert_close(
        analysis.dropped[["loading", "second_loading", "items", "share", "rmsr", "rmsea"]],
        expected_rows,
        1e-5,
    )
    assert_close(analysis.solution.loadings, manual_solution.loadings, 1e-7)
    table = analysis.table("dropped").iloc[:, 2:]
    full_solution = run_pipeline(frame, items=BFI_ITEMS, factors=5).solution
    initial_row = [
        np.nan,
        np.nan,
        25,
        full_solution.variance["share"].sum(),
        full_solution.fit.rmsr,
        full_solution.fit.rmsea,
    ]
    assert_close(table, [initial_row, *expected_rows], 1e-5)


def test_auto_drops_flawed_items_and_warns_of_optimistic_fit():
    analysis = run_pipeline(simulate_flawed_items(), drop="auto")
    assert analysis.dropped["reason"].to_dict() == {"qnoise": "weak", "qboth": "cross-loading"}
    assert get_findings(analysis, "fit-flattered")[0].level == "warning"


def test_report_lists_the_dropped_items_and_the_selection_bias():
    text = get_report_text(run_pipeline(simulate_flawed_items(), drop="auto"))
    assert "Of 17 items, these were dropped, in order: qnoise, qboth. That left 15." in text
    assert "are optimistic" in text


def test_resolved_settings_reproduce_an_analysis_with_dropped_items():
    analysis = run_pipeline(simulate_flawed_items(), drop="auto")
    rerun = Pipeline(**analysis.settings.model_dump()).run(simulate_flawed_items())
    assert_close(rerun.scores, analysis.scores, 1e-9)


@cache
def run_without_flawed_items():
    return run_pipeline(simulate_flawed_items().drop(columns=["qboth", "qnoise"]), drop="auto")


def test_no_item_is_dropped_from_a_well_fitting_questionnaire():
    analysis = run_without_flawed_items()
    assert analysis.dropped.empty
    assert not get_findings(analysis, "fit-flattered")


def test_report_says_that_no_item_was_dropped():
    analysis = run_without_flawed_items()
    assert "No item was dropped." in get_report_text(analysis)
    assert "optimistic" not in get_report_text(analysis)


def test_holdout_rows_do_not_affect_item_selection():
    frame = simulate_flawed_items()
    first = run_pipeline(frame, drop="auto", holdout=0.5)
    assert first.holdout.equals(run_pipeline(frame, holdout=0.5).holdout)
    frame.loc[first.holdout, "q0"] = np.random.default_rng(0).integers(1, 6, 300)
    rerun = run_pipeline(frame, drop="auto", holdout=0.5)
    pd.testing.assert_frame_equal(rerun.dropped, first.dropped)
    pd.testing.assert_frame_equal(rerun.item_analysis, first.item_analysis)
    assert not get_findings(rerun, "fit-flattered")
    assert sorted(rerun.confirmation.loadings.index) == sorted(f"q{n}" for n in range(15))


def test_three_items_stay_on_a_factor_and_on_a_declared_scale():
    frame = simulate_flawed_items()
    scales = {"A": ["q0:q4"], "B": ["q5:q9", "qboth"], "C": ["q10", "q11", "qnoise"]}
    analysis = run_pipeline(frame, drop="auto", scales=scales)
    assert list(analysis.dropped.index) == ["qboth"]
    assert get_findings(analysis, "items-spared")[0].items == ("qnoise",)
    assert analysis.reliability["items"].to_dict() == {"A": 5, "B": 5, "C": 3}
    short_factor_analysis = run_pipeline(
        frame.drop(columns=["q12", "q13", "q14", "qboth", "qnoise"]).assign(
            qweak=frame["q12"].where(np.arange(600) % 5 < 2, frame["qnoise"])
        ),
        drop="auto",
        factors=3,
    )
    assert get_findings(short_factor_analysis, "items-spared")[0].items == ("qweak",)


@cache
def run_elimination_with_variance_rule():
    return run_pipeline(simulate_flawed_items(), drop="auto", factors="variance", variance_target=0.41)


def test_factor_count_is_fixed_during_elimination():
    analysis = run_elimination_with_variance_rule()
    initial_factor_count = run_pipeline(
        simulate_flawed_items(), factors="variance", variance_target=0.41
    ).retention.factors
    assert analysis.retention.factors == initial_factor_count != analysis.retention.counts["variance"]


def test_report_says_that_the_factor_count_was_found_before_elimination():
    analysis = run_elimination_with_variance_rule()
    assert "the number found before items were dropped" in get_report_text(analysis)
    assert "as requested" not in get_report_text(analysis)


def test_explicit_drop_list_equals_omitting_the_items(tmp_path):
    frame, settings = load_bfi().head(500), {"names": BFI_FACTOR_NAMES, "factors": 5, "group": "gender"}
    actual = run_pipeline(frame, items=BFI_ITEMS, drop="O4,A1", **settings)
    expected = run_pipeline(frame, items=[item for item in BFI_ITEMS if item not in ("O4", "A1")], **settings)
    assert list(actual.dropped.index) == ["O4", "A1"]
    assert not get_findings(actual, "markers-absent")
    for get_table in (
        lambda analysis: analysis.scores,
        lambda analysis: analysis.scale_scores,
        lambda analysis: analysis.confirmation.loadings,
    ):
        assert_close(get_table(actual), get_table(expected), 1e-7)
    actual.save(tmp_path / "a.json")
    assert_close(surveyfa.score(tmp_path / "a.json", frame.drop(columns=["O4", "A1"])), actual.scores, 1e-7)


def test_duplicate_item_can_be_dropped_and_emptied_rows_are_excluded():
    frame = simulate_flawed_items().assign(qcopy=lambda rows: rows["q0"])
    assert run_pipeline(frame, drop="qcopy").dropped.loc["qcopy", "reason"] == "listed"
    frame.loc[0, frame.columns != "qnoise"] = np.nan
    counts = run_pipeline(frame, drop="qnoise,qcopy").sample.accounting
    assert counts.to_dict() == {"only-dropped": 1, "analysed": 599}


def test_items_can_be_dropped_from_a_correlation_matrix():
    analysis = run_pipeline(simulate_flawed_items().corr(), sample_size=600, drop="auto")
    assert list(analysis.dropped.index) == ["qnoise", "qboth"]


def test_items_can_be_dropped_from_a_brand_study():
    assert "a7" not in Pipeline(**MARKET_SETTINGS, drop="a7").run(simulate_market()).positioning.attributes


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"drop": "qnoisy"}, "`drop` names 'qnoisy'.*Did you mean 'qnoise'"),
        ({"drop": "q0:q14"}, "`drop` leaves 2"),
        ({"drop": "q1", "scales": {"A": ["q0", "q1"], "B": ["q5:q9"]}}, "has 1 after `drop`"),
    ],
)
def test_bad_input_names_the_setting(settings, message):
    with pytest.raises(SurveyError, match=message):
        run_pipeline(simulate_flawed_items(), **settings)


def test_holdout_is_advised_only_with_one_row_per_respondent():
    frame, study = load_milk_study()
    assert "holdout" in str(
        get_findings(run_pipeline(simulate_flawed_items(), drop="qnoise"), "fit-flattered")[0]
    )
    assert "holdout" not in str(
        get_findings(Pipeline(**study, drop="keeps", draws=20).run(frame), "fit-flattered")[0]
    )
