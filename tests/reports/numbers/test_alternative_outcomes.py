"""Sentences for outcomes that the main studies lack, checked on results edited to have them."""

from dataclasses import replace

import numpy as np
import pandas as pd
from printed import (
    assert_printed_numbers,
    assert_report_numbers,
    assert_values_match,
    draw_panels,
    get_numeric_values,
    get_panel_texts,
    get_table_cells,
)
from studies import get_study
from support import simulate_likert

from surveyfa import Pipeline
from surveyfa.analyses.exploration.retention import candidates, rules
from surveyfa.analyses.exploration.retention.auto_count import AutoCount
from surveyfa.core.messages import format_list
from surveyfa.numerics.efa.rotation import BestRotation
from surveyfa.reports.contents import build_report


def replace_result_fields(results, part, **changes):
    return replace(results, **{part: replace(getattr(results, part), **changes)})


def replace_factor_counts(auto, parallel):
    results = get_study("questionnaire").results
    counts = results.retention.counts | {"auto": auto, "parallel": parallel}
    return replace_result_fields(results, "retention", rule="auto", counts=counts)


def replace_scorecard(means, study_name="brands", **changes):
    results = get_study(study_name).results
    ((name, result),) = results.preferences.items()
    scorecard = result.scorecard.loc[list(means)].assign(mean=pd.Series(means))
    return replace(results, preferences={name: replace(result, scorecard=scorecard, **changes)})


def run_ideal_point_study(frame=None, **settings):
    study_case = get_study("ideal point")
    return Pipeline(**study_case.settings | settings).run(study_case.frame if frame is None else frame)


def test_the_default_rule_against_parallel_analysis():
    assert_report_numbers(replace_factor_counts(3, 3), "as parallel analysis suggests", 3)
    assert_report_numbers(replace_factor_counts(3, 5), "Parallel analysis suggested", 3, 5)
    assert_report_numbers(replace_factor_counts(3, 2), "Parallel analysis suggested", 3, 2, 3)
    assert_report_numbers(replace_factor_counts(3, 2), "We departed", 3)


def test_a_borderline_factor_count_reports_both_candidates(monkeypatch):
    monkeypatch.setattr(rules, "choose_factor_count", lambda *_: AutoCount(3, is_borderline=True))
    assert_report_numbers(Pipeline(draws=20).run(simulate_likert(0)), "would fit better than", 4, 3)


def test_a_factor_count_that_no_rule_suggests_reports_every_rule():
    study_case = get_study("questionnaire")
    results = Pipeline(**study_case.settings | {"factors": 1, "bootstrap": 0, "group": None}).run(
        study_case.frame
    )
    assert_report_numbers(
        results,
        "is in doubt",
        *list(study_case.reference_calculation.count_factors_by_rule(results.retention).values())[:5],
    )


def test_rotation_starts_with_different_optima_are_counted(monkeypatch):
    assert_report_numbers(
        replace_result_fields(get_study("questionnaire").results, "solution", starts=9, agreeing_starts=4),
        "Of 9 starts",
        9,
        4,
    )
    original_function = candidates.find_best_rotation
    monkeypatch.setattr(
        candidates,
        "find_best_rotation",
        lambda *arguments: BestRotation(original_function(*arguments)[0], True, 1),
    )
    results = Pipeline(draws=20).run(simulate_likert(0))
    assert_report_numbers(results, "Only one of the rotation's", results.solution.starts)
    assert_report_numbers(results, "reached the best solution", results.solution.starts, 1)


def test_ranks_and_ties_are_reported():
    tied = {"Kefira": 7, "Oatling": 6, "Meadowbell": 6, "Puralto": 5}
    assert_report_numbers(replace_scorecard(tied), "ties for number", 2, 4)
    assert_report_numbers(
        replace_scorecard({"Meadowbell": 7, "Oatling": 6}, leader_is_clear=True), "scores best of", 2
    )


def test_the_dimensions_that_separate_brands_are_counted():
    results = get_study("brands").results
    assert_report_numbers(replace_result_fields(results, "positioning", separating=()), "The ratings form", 3)
    assert_report_numbers(
        replace_result_fields(results, "positioning", separating=("Taste", "Ease")),
        "tell the brands apart",
        2,
        3,
    )
    long_names = {f"{word} " * 12: [item] for word, item in (("rich", "q0"), ("light", "q4"))}
    assert_report_numbers(run_ideal_point_study(names=long_names), "tell the brands apart", 2)


def test_brands_and_respondents_with_few_ratings_are_reported():
    frame = get_study("ideal point").frame
    rare_brand_mask = frame["brand"].map({"Ash": 3, "Oak": 20}) <= frame["id"]
    single_brand_mask = (frame["id"] >= 68) & (frame["brand"] != "Elm")
    results = run_ideal_point_study(frame[~rare_brand_mask & ~single_brand_mask])
    assert_report_numbers(results, "Brands with ratings from fewer", 5)
    assert_report_numbers(results, "positions are imprecise", 30)
    assert_report_numbers(results, "rated no other brand", 2)


def test_blank_pairs_in_a_wide_table():
    long = get_study("ideal point").frame.drop(index=[0, 7, 14, 21])
    wide = long.pivot(index="id", columns="brand", values=[f"q{j}" for j in range(8)])
    wide.columns = [f"{brand}_{item}" for item, brand in wide.columns]
    assert_report_numbers(Pipeline(wide="{brand}_{item}", draws=20).run(wide), "Not everyone rated", 4)


def test_a_table_of_brand_means_reports_its_base_and_positions():
    means = get_study("ideal point").frame.groupby("brand").mean().drop(columns=["id", "w"])
    results = run_ideal_point_study(
        means.reset_index(), respondent=None, weight=None, scale=None, factors="variance", variance_target=0.3
    )
    assert_report_numbers(results, "Base: ", 6)
    assert_report_numbers(results, "a map needs two", 1)
    assert_values_match(
        get_numeric_values(get_table_cells(build_report(results, "en"), "positions")), results.scores
    )


def test_proportions_have_two_decimals_on_the_scorecard():
    results = get_study("ideal point").results
    shares = results.positioning.means / 7
    grid, _, dots = draw_panels(
        build_report(replace_result_fields(results, "positioning", means=shares), "en"), "scorecard"
    )
    expected = shares.loc[get_panel_texts(dots), get_panel_texts(grid)[:8]]
    assert_printed_numbers(" ".join(get_panel_texts(grid)[8:]), np.ravel(expected))


def test_a_truncated_list_counts_its_omitted_entries():
    assert_printed_numbers(format_list(list("abcdefghijkl")), [4])
