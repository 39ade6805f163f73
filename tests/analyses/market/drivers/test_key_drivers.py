"""Key drivers by item, on simulated studies."""

import json
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import linalg
from support import MARKET_SETTINGS, assert_close, get_findings, get_report_text, simulate_market

from surveyfa import Pipeline, SurveyError
from surveyfa.document.blocks import Chart
from surveyfa.numerics.positioning.importance import bootstrap_importance
from surveyfa.reports.contents import build_report
from surveyfa.writers.results_json import serialize_results

ITEMS = ["fees", "phone", "branch", "online", "cash"]


def simulate_bank_survey(
    seed=0,
    respondent_count=500,
    slopes=(0.05, 0.1, 0.6, 0.45, 0),
    means=(4, 4, 3, 5, 4),
    common_factor_sd=0.0,
):
    rng = np.random.default_rng(seed)
    ratings = rng.normal(means, 1.1, (respondent_count, 5)) + common_factor_sd * rng.normal(
        size=(respondent_count, 1)
    )
    frame = pd.DataFrame(ratings.round().clip(1, 7), columns=ITEMS)
    return frame.assign(overall=frame @ slopes + rng.normal(0, 0.7, respondent_count))


def run_pipeline(frame, **settings):
    defaults = {"items": ITEMS, "preference": "overall", "best": "high", "draws": 20, "percentile": 99}
    return Pipeline(**defaults | {"scale": dict.fromkeys(ITEMS, (1, 7))} | settings).run(frame)


def compute_item_drivers(frame, **settings):
    return run_pipeline(frame, **settings).preferences["overall"].item_drivers.loc[ITEMS]


def test_weighted_shares_slopes_and_means_are_those_of_their_definitions():
    frame = simulate_bank_survey(common_factor_sd=0.7).assign(w=np.random.default_rng(1).uniform(0.3, 3, 500))

    def fit_weighted_regression(items):
        return sm.WLS(frame["overall"], frame[list(items)].assign(one=1), frame["w"]).fit()

    r_squared_by_subset = {
        subset: fit_weighted_regression(subset).rsquared
        for subset in {frozenset(order[:n]) for order in permutations(ITEMS) for n in range(6)}
    }
    increments = pd.Series(0.0, ITEMS)
    for order in permutations(ITEMS):
        increments[list(order)] += np.diff([r_squared_by_subset[frozenset(order[:n])] for n in range(6)])
    preference = run_pipeline(frame, weight="w").preferences["overall"]
    table = preference.item_drivers.loc[ITEMS]
    assert_close(table["importance"], increments / increments.sum(), 1e-9)
    assert_close(preference.item_r_squared, fit_weighted_regression(ITEMS).rsquared, 1e-9)
    assert_close(table["slope"], fit_weighted_regression(ITEMS).params[ITEMS], 1e-9)
    assert_close(table["performance"], np.average(frame[ITEMS], axis=0, weights=frame["w"]), 1e-9)


def test_many_items_use_johnsons_weights_from_pairwise_correlations():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1500, 21)) + rng.normal(size=(1500, 1))
    values[:, :20][rng.random((1500, 20)) < 0.1] = np.nan
    correlations = pd.DataFrame(values).corr().to_numpy()
    matrix_root = linalg.sqrtm(correlations[:20, :20])
    weights = matrix_root**2 @ np.linalg.solve(matrix_root, correlations[20, :20]) ** 2
    actual = bootstrap_importance(values, np.ones(1500), np.arange(1500), 0)
    assert_close(actual.shares[0], weights / weights.sum(), 1e-9)
    assert_close(
        actual.r_squared[0],
        correlations[20, :20] @ np.linalg.solve(correlations[:20, :20], correlations[20, :20]),
        1e-9,
    )


def test_cluster_resampling_gives_standard_errors_unaffected_by_repeated_rows():
    values = np.random.default_rng(0).multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), 4000)
    respondent_index = np.arange(4000).repeat(3)
    standard_errors = (
        bootstrap_importance(values[respondent_index], np.ones(12000), respondent_index, 0)
        .correlations[1:]
        .std(axis=0)
    )
    assert_close(standard_errors / ((1 - 0.5**2) / np.sqrt(4000)), 1, 0.12)


def test_intervals_cover_true_importance_shares_including_zero():
    slopes, covered = np.array([0.3, 0.3, 0.6, 0.45, 0]), []
    for seed in range(15):
        x = np.random.default_rng(seed).normal(size=(250, 6))
        table = compute_item_drivers(
            pd.DataFrame(x[:, :5], columns=ITEMS).assign(overall=x @ [*slopes, 1]), scale={}
        )
        true_shares = slopes**2 / (slopes @ slopes)
        covered.append((table["lower"] <= true_shares) & (true_shares <= table["upper"]))
    assert np.mean(covered) > 0.88
    assert np.mean(covered, axis=0)[-1] > 0.8


def test_uncorrelated_ratings_give_key_drivers_without_warnings():
    analysis = run_pipeline(simulate_bank_survey())
    assert analysis.solution is None
    assert not [finding for finding in analysis.findings if finding.level == "warning"]


def test_key_driver_slides_precede_the_technical_sections():
    analysis = run_pipeline(simulate_bank_survey())
    names = [section.name for section in build_report(analysis, "en").sections]
    assert names[:6] == ["answer", "key-drivers", "priorities", "trust", "item-drivers", "summary"]
    assert all(section.technical for section in build_report(analysis, "en").sections[5:])


def test_report_names_the_items_to_fix_and_to_keep():
    analysis = run_pipeline(simulate_bank_survey())
    report_text = get_report_text(analysis)
    assert "Fix “branch” first" in report_text
    assert "Keep up “online”" in report_text
    assert "correlate too little" not in report_text + str(analysis)


def test_json_lists_the_most_important_item_first():
    stored = json.loads(serialize_results(run_pipeline(simulate_bank_survey()), "en"))
    assert stored["preferences"]["overall"]["item_drivers"]["index"][0] == "branch"


def test_terminal_summary_lists_the_importances():
    analysis = run_pipeline(simulate_bank_survey())
    assert str(analysis).splitlines()[1] == "“branch” matters most to “overall”."
    table = analysis.preferences["overall"].item_drivers
    for line, row in zip(str(analysis).splitlines()[4:9], table.itertuples(), strict=True):
        assert line.split() == [f"{row.importance:.0%}", f"[{row.lower:.0%},", f"{row.upper:.0%}]", row.Index]


def test_chart_values_match_the_item_driver_table():
    analysis = run_pipeline(simulate_bank_survey())
    table = analysis.preferences["overall"].item_drivers
    charts = build_report(analysis, "en").get_blocks_by_name(Chart)
    assert_close(
        charts["key-drivers"].drawing.tables["Importance"],
        100 * table[["importance", "lower", "upper"]],
        1e-9,
    )
    assert_close(
        charts["priorities"].drawing.intersection,
        [simulate_bank_survey()[table.index[table["clear"]]].mean().mean(), 20],
        1e-9,
    )
    ax = analysis.figure("priorities").axes[0]
    assert_close(
        ax.lines[2].get_xydata(),
        [[simulate_bank_survey()["branch"].mean(), 100 * table["importance"]["branch"]]],
        1e-9,
    )
    assert {*table.index[table["clear"]], "Fix first", "Strengths"} <= {text.get_text() for text in ax.texts}


@cache
def run_with_null_effects():
    return run_pipeline(simulate_bank_survey(slopes=(0,) * 5))


def test_null_effects_give_no_top_driver_or_fix_priority():
    null_analysis = run_with_null_effects()
    assert get_findings(null_analysis, "no-key-drivers")
    assert "priorities" not in null_analysis.figure_names


def test_report_names_no_driver_or_fix_for_null_effects():
    null_analysis = run_with_null_effects()
    assert "No item is clearly linked" in get_report_text(null_analysis)
    assert "Fix “" not in get_report_text(null_analysis)


def test_tied_effects_give_no_top_driver_or_fix_priority():
    tie_text = get_report_text(run_pipeline(simulate_bank_survey(slopes=(0, 0, 0.5, 0.5, 0), means=(4,) * 5)))
    assert "in no clear order" in tie_text
    assert "Fix “" not in tie_text
    equal_slopes_analysis = run_pipeline(simulate_bank_survey(slopes=(0.4,) * 5))
    assert (
        f"ahead of {len(equal_slopes_analysis.preferences['overall'].key_drivers.leaders) - 1} others"
        in get_report_text(equal_slopes_analysis)
    )


def test_high_negative_attribute_has_priority_fix_regardless_of_reverse_keying():
    frame = simulate_bank_survey(slopes=(-0.6, 0, 0, 0.45, 0), means=(5.5, 4, 4, 5, 4))
    unkeyed, keyed = compute_item_drivers(frame), compute_item_drivers(frame, reverse="fees")
    assert unkeyed.loc["fees", ["less_is_better", "priority"]].tolist() == [True, "fix"]
    assert_close(unkeyed["standing"]["fees"], 8 - frame["fees"].mean(), 1e-9)
    pd.testing.assert_frame_equal(unkeyed[unkeyed["clear"]], keyed[keyed["clear"]])
    assert unkeyed["standing"].notna().equals(unkeyed["clear"])
    assert_close(
        compute_item_drivers(frame.assign(overall=-frame["overall"]), best="low")["slope"],
        unkeyed["slope"],
        1e-9,
    )


def test_items_with_different_ranges_are_compared_as_percentages_of_range():
    frame = simulate_bank_survey().assign(branch=lambda rows: 10 * rows["branch"])
    table = compute_item_drivers(frame, scale=dict.fromkeys(ITEMS, (1, 7)) | {"branch": (10, 70)})
    assert_close(
        table["standing"], ((simulate_bank_survey()[ITEMS].mean() - 1) / 6 * 100).where(table["clear"]), 1e-9
    )


@cache
def run_with_reversed_slope():
    return run_pipeline(simulate_bank_survey(slopes=(-0.3, 0.3, 0.6, 0.45, 0), common_factor_sd=1.2))


def test_slope_with_opposite_sign_to_its_correlation_is_flagged_without_advice():
    analysis = run_with_reversed_slope()
    table = analysis.preferences["overall"].item_drivers
    assert list(table.index[table["against"]]) == ["fees"]
    assert pd.isna(table["priority"]["fees"])


def test_report_names_the_item_with_a_reversed_slope():
    analysis = run_with_reversed_slope()
    assert "the link reverses for “fees”" in get_report_text(analysis)


def test_item_that_duplicates_the_preference_raises_an_error():
    frame = simulate_bank_survey()
    with pytest.raises(SurveyError, match="'phone' duplicates the preference 'overall'"):
        run_pipeline(frame.assign(overall=8 - frame["phone"]))


def test_preference_derived_from_the_items_gives_a_finding():
    frame = simulate_bank_survey()
    analysis = run_pipeline(frame.assign(overall=frame[ITEMS].mean(axis=1)))
    assert "calculated from them" in str(get_findings(analysis, "drivers-inflated"))


def test_too_few_respondents_give_a_finding():
    analysis = run_pipeline(simulate_bank_survey().head(15))
    assert "5 items need 20 respondents who answer it too, and there are 15" in str(analysis.findings)


def test_too_few_rows_per_item_give_a_finding():
    analysis = run_pipeline(simulate_bank_survey(respondent_count=24, slopes=(0, 0, 1.5, 1, 0)))
    assert "With 24 rows for 5 items" in str(analysis.findings)


def test_brand_study_centres_rows_and_compares_focus_with_the_benchmark():
    frame = simulate_market()
    analysis = Pipeline(**MARKET_SETTINGS, focus="B0").run(frame)
    preference, items = analysis.preferences["liking"], [f"a{i}" for i in range(8)]
    centred = frame[[*items, "liking"]] - frame.groupby("id")[[*items, "liking"]].transform("mean")
    assert_close(preference.item_r_squared, sm.OLS(centred["liking"], centred[items]).fit().rsquared, 1e-9)
    means = frame.groupby("brand")[items].mean()
    table = preference.item_drivers.loc[items]
    assert_close(table["performance"], means.loc["B0"], 1e-9)
    is_top_rated = frame["liking"] == frame.groupby("id")["liking"].transform("max")
    shares = (
        (is_top_rated / is_top_rated.groupby(frame["id"]).transform("sum"))
        .groupby(frame["brand"])
        .sum()
        .drop("B0")
    )
    assert_close(analysis.positioning.benchmark, shares / shares.sum(), 1e-12)
    assert_close(table["standing"], means.loc["B0"] - shares @ means.drop("B0") / shares.sum(), 1e-9)
    declared = Pipeline(**MARKET_SETTINGS, focus="B0", competitors=["B3", "B4"]).run(frame)
    standing = declared.preferences["liking"].item_drivers.loc[items, "standing"]
    assert_close(standing, means.loc["B0"] - means.loc[["B3", "B4"]].mean(), 1e-9)
    assert set(preference.key_drivers.fix_first) == set(items[:4])
