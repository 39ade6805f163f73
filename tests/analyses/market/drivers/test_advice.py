"""Advice agrees with each item's direction, and all slides share one set of priorities (simulated data)."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import (
    BRAND_POSITIONS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    simulate_factor_model,
    simulate_market,
)

from surveyfa import Pipeline, SurveyError
from surveyfa.document.blocks import Points
from surveyfa.reports.contents import build_report

BRAND_ROLES = {"respondent": "id", "brand": "brand", "preference": "liking", "focus": "B0", "draws": 10}
FACTOR_NAMES = {name.upper(): [f"{name}0", f"{name}1"] for name in "abc"}


def simulate_dimensions(seed, correlations, slopes, respondent_count=200):
    """Return ratings a0 to c3 of six brands on three correlated dimensions, and `liking`."""
    rng, row_count = np.random.default_rng(seed), respondent_count * 6
    positions = 0.4 * rng.multivariate_normal(np.zeros(3), correlations, 6)
    factors = np.tile(positions, (respondent_count, 1))
    factors += 0.9 * rng.multivariate_normal(np.zeros(3), correlations, row_count)
    ratings = (4 + 1.2 * factors.repeat(4, axis=1) + rng.normal(0, 0.8, (row_count, 12))).round().clip(1, 7)
    return pd.DataFrame(ratings, columns=[f"{name}{j}" for name in "abc" for j in range(4)]).assign(
        id=np.arange(respondent_count).repeat(6),
        brand=[f"B{index}" for index in range(6)] * respondent_count,
        liking=(5 + factors @ slopes + rng.normal(size=row_count)).round().clip(0, 10),
    )


def run_brand_study(frame, **settings):
    return Pipeline(**BRAND_ROLES | {"items": "a0:c3", "factors": 3, "names": FACTOR_NAMES} | settings).run(
        frame
    )


def list_advised_items(text, verb):
    return set(re.findall(r"“(\w+)”", " ".join(re.findall(rf"{verb}:? ((?:“\w+”(?:, | and )?)+)", text))))


def simulate_binary_responses(seed=0, row_count=900):
    rng = np.random.default_rng(seed)
    proportions = {"tasty": 0.55, "disgusting": 0.15, "fast": 0.6, "cheap": 0.5, "healthy": 0.3, "slow": 0.7}
    frame = pd.DataFrame(
        {name: (rng.random(row_count) < proportion) * 1 for name, proportion in proportions.items()}
    )
    effects = frame @ [2, -3.5, 0.4, 0, 0, -2]
    return frame.assign(liking=(6 + effects + rng.normal(size=row_count)).round().clip(0, 10))


def test_a_correlated_dimension_without_an_effect_is_no_driver():
    frames = (simulate_dimensions(seed, 0.5 + 0.5 * np.eye(3), [0.9, 0.6, 0]) for seed in range(20))
    drivers = [run_brand_study(frame).preferences["liking"].drivers for frame in frames]
    assert all(run_drivers[:2] == ("A", "B") for run_drivers in drivers)
    assert sum("C" in run_drivers for run_drivers in drivers) <= 3


@cache
def run_with_conflicting_slope():
    correlations = [[1, 0, -0.7], [0, 1, 0], [-0.7, 0, 1]]
    return run_brand_study(simulate_dimensions(1, correlations, [1.5, 0.4, 0.55], 400))


def test_disliked_dimension_with_a_positive_partial_slope_is_not_recommended():
    analysis = run_with_conflicting_slope()
    preference = analysis.preferences["liking"]
    assert preference.coefficients["lower"]["C"] > 0
    assert preference.conflicting == ("C",)
    assert {move.factor: move.verdict for move in preference.options}["C"] == "conflict"


def test_report_does_not_advise_a_dimension_with_a_conflicting_slope():
    analysis = run_with_conflicting_slope()
    text = get_report_text(analysis)
    assert list_advised_items(text, "Play up") <= {f"{name}{j}" for name in "ab" for j in range(4)}
    assert not re.search(r"(rises|[Mm]ove( B0)?( is)?) towards “C”", text)


@pytest.mark.parametrize("seed", range(12))
def test_advice_agrees_with_item_direction_and_priority(seed):
    rng = np.random.default_rng(seed)
    correlations = np.corrcoef(rng.normal(size=(3, 6)))
    frame = simulate_dimensions(seed, correlations, rng.uniform(-1, 1, 3), 120)
    analysis = run_brand_study(frame, rotation=["auto", "varimax"][seed % 2], names=None, best="high")
    preference, text = analysis.preferences["liking"], get_report_text(analysis)
    centred = frame.drop(columns="brand").groupby("id").transform(lambda column: column - column.mean())
    item_correlations = centred.corr()["liking"]
    advice = preference.advice.set_index("item")
    assert (np.sign(item_correlations[advice.index]) == advice["direction"]).all()
    items_to_raise = list_advised_items(text, "Play up")
    items_to_lower = list_advised_items(text, "Play down")
    assert (item_correlations[list(items_to_raise)] > 0).all()
    assert (item_correlations[list(items_to_lower)] < 0).all()
    assert set(advice["priority"][list(items_to_raise | items_to_lower)]) <= {"fix", "keep", "move"}


@cache
def run_with_negative_attributes():
    return Pipeline(items="tasty:slow", preference="liking", draws=10).run(simulate_binary_responses())


def test_negative_attribute_has_priority_keep_if_rare_and_fix_if_common():
    analysis = run_with_negative_attributes()
    advice = analysis.preferences["liking"].advice.set_index("item")
    assert advice.loc["disgusting", ["direction", "priority"]].tolist() == [-1, "keep"]
    assert advice.loc["slow", ["direction", "priority"]].tolist() == [-1, "fix"]


def test_report_advises_keeping_a_rare_negative_attribute_low():
    analysis = run_with_negative_attributes()
    text = get_report_text(analysis)
    assert "Keep “disgusting” low" in text
    blocks = [block for section in build_report(analysis, "en").sections for block in section.iter_blocks()]
    headings = [str(block.heading) for block in blocks if isinstance(block, Points)]
    assert ("Keep low" in headings, "Keep up" in headings) == (True, False)


def test_higher_rate_of_a_negative_attribute_lowers_the_standing():
    frame = simulate_binary_responses().assign(id=np.arange(900) // 3, brand=["B0", "B1", "B2"] * 300)
    frame.loc[(frame["brand"] == "B0") & (frame["id"] % 2 == 0), "slow"] = 1
    preference = (
        Pipeline(items="tasty:slow", **BRAND_ROLES, competitors="B1,B2").run(frame).preferences["liking"]
    )
    means = frame.groupby("brand")["slow"].mean()
    assert_close(preference.item_drivers["standing"]["slow"], means[["B1", "B2"]].mean() - means["B0"], 1e-9)


def test_less_is_better_states_a_direction_that_the_data_do_not_show():
    frame = simulate_binary_responses()
    unstated = Pipeline(items="tasty:slow", preference="liking", draws=10).run(frame).preferences["liking"]
    assert "cheap" not in unstated.advice["item"].tolist()
    stated = Pipeline(items="tasty:slow", preference="liking", less_is_better="cheap", draws=10).run(frame)
    assert stated.preferences["liking"].advice.set_index("item")["direction"]["cheap"] == -1
    assert not get_findings(stated, "direction-conflict")


def test_declared_direction_contradicted_by_data_gives_a_warning_and_no_advice():
    pipeline = Pipeline(items="tasty:slow", preference="liking", less_is_better="tasty", draws=10)
    analysis = pipeline.run(simulate_binary_responses())
    assert get_findings(analysis, "direction-conflict")[0].items == ("tasty",)
    assert "tasty" not in analysis.preferences["liking"].advice["item"].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"less_is_better": "a9"}, "`less_is_better`.*'a9'"),
        ({"competitors": "B9"}, "`competitors`.*'B9'"),
        ({"competitors": "B0"}, "`competitors` names only the `focus` brand 'B0'"),
    ],
)
def test_an_unknown_item_or_competitor_names_the_setting(settings, message):
    with pytest.raises(SurveyError, match=message):
        Pipeline(**MARKET_SETTINGS, focus="B0", **settings).run(simulate_market())


def test_benchmark_weights_competitors_by_first_choice_share():
    frame = simulate_market(0, 200, np.array([[0.3, 0], [1.5, 0], *[[-1.5, 0]] * 5]))
    analysis = Pipeline(**MARKET_SETTINGS, focus="B0").run(frame)
    is_top_rated = frame["liking"] == frame.groupby("id")["liking"].transform("max")
    first_choice_counts = (
        (is_top_rated / is_top_rated.groupby(frame["id"]).transform("sum")).groupby(frame["brand"]).sum()
    )
    weights = first_choice_counts.drop("B0") / first_choice_counts.drop("B0").sum()
    means = frame.groupby("brand")["a0"].mean()
    assert_close(analysis.positioning.benchmark[weights.index], weights, 1e-9)
    row = analysis.preferences["liking"].item_drivers.loc["a0"]
    assert_close(row["standing"], means["B0"] - weights @ means[weights.index], 1e-9)
    assert means["B0"] > means.drop("B0").mean()
    assert row["priority"] == "fix"


@cache
def run_with_competitors():
    frame = simulate_market(0, 150, BRAND_POSITIONS[:6])
    analysis = Pipeline(**MARKET_SETTINGS, focus="B4", competitors="B0,B2").run(frame)
    return frame, analysis


def test_competitors_are_the_benchmark():
    frame, analysis = run_with_competitors()
    means = frame.groupby("brand")["a0"].mean()
    standing = analysis.preferences["liking"].item_drivers["standing"]["a0"]
    assert_close(standing, means["B4"] - means[["B0", "B2"]].mean(), 1e-9)


def test_report_names_the_competitors_as_benchmark_and_rivals():
    _, analysis = run_with_competitors()
    text = get_report_text(analysis)
    assert re.search("The nearest rival of B4 is B[02]", text)
    assert "The benchmark is the plain mean of B0, B2." in text


def simulate_measures():
    rng = np.random.default_rng(0)
    ranges = {"quality": (6.5, 10), "delivery": (1.5, 5), "price": (3, 9), "support": (2, 8)}
    frame = pd.DataFrame({name: rng.uniform(*bounds, 300) for name, bounds in ranges.items()}).round(1)
    return frame.assign(overall=(0.6 * (frame["quality"] + frame["delivery"]) + rng.normal(0, 0.5, 300)))


@pytest.mark.parametrize("is_labelled", [True, False])
def test_the_observed_range_is_not_taken_for_the_response_range(is_labelled, tmp_path):
    frame = simulate_measures()
    labels = {name: {0: "Poor", 10: "Excellent"} for name in frame if is_labelled}
    pyreadstat.write_sav(frame, tmp_path / "ratings.sav", variable_value_labels=labels)
    pipeline = Pipeline(items="quality:support", preference="overall", best="high", draws=10)
    table = pipeline.run(tmp_path / "ratings.sav").preferences["overall"].item_drivers
    assert table["priority"][["delivery", "quality"]].tolist() == ["fix", "keep"]
    assert_close(table["standing"][["delivery", "quality"]], frame[["delivery", "quality"]].mean(), 1e-9)


def test_measures_in_different_units_are_not_ranked_until_their_ranges_are_given():
    frame = simulate_measures().assign(delivery=lambda rows: (rows["delivery"] * 101).round(1))
    settings = {"items": "quality:support", "preference": "overall", "best": "high", "draws": 10}
    analysis = Pipeline(**settings).run(frame)
    assert set(get_findings(analysis, "range-unknown")[0].items) >= {"quality", "delivery"}
    assert analysis.preferences["overall"].advice.empty
    ranges = {"delivery": [0, 1010], "quality": [0, 10], "price": [0, 10], "support": [0, 10]}
    table = Pipeline(**settings, scale=ranges).run(frame).preferences["overall"].item_drivers
    assert_close(table["standing"]["delivery"], frame["delivery"].mean() / 10.1, 1e-9)


def test_missing_responses_do_not_inflate_item_r_squared():
    differences = []
    for seed in range(6):
        items, traits = simulate_factor_model(seed, 200, [16], loading=0.88)
        rng = np.random.default_rng(seed + 99)
        outcome = 0.9 * traits[:, 0] + rng.normal(0, 0.44, 200)
        pipeline = Pipeline(items="q*", preference="y", scale={"q*": [1, 5]}, draws=10)
        complete, incomplete = (
            pipeline.run(frame.assign(y=outcome)).preferences["y"].item_r_squared
            for frame in (items, items.mask(rng.random(items.shape) < 0.35))
        )
        differences.append(incomplete - complete)
    assert abs(np.mean(differences)) < 0.03


@cache
def run_with_constant_attribute(value, items):
    frame = simulate_dimensions(0, np.eye(3), [1, 0, 0])
    frame.loc[:, "a0":"c3"] = (frame.loc[:, "a0":"c3"] > 4) * 1.0
    return Pipeline(items=items, **BRAND_ROLES).run(frame.assign(a2=value))


@pytest.mark.parametrize("items", ["a0:c3", None])
@pytest.mark.parametrize("value", [0, 1])
def test_constant_binary_attribute_stays_in_the_grid(value, items):
    analysis = run_with_constant_attribute(value, items)
    assert (analysis.grid.means["a2"] == value).all()
    assert get_findings(analysis, "constant-items")[0].items == ("a2",)
    assert "a2" not in analysis.preferences["liking"].item_drivers.index


@pytest.mark.parametrize("items", ["a0:c3", None])
@pytest.mark.parametrize("value", [0, 1])
def test_constant_binary_attribute_gives_no_nan_in_the_report(value, items):
    analysis = run_with_constant_attribute(value, items)
    assert "nan" not in get_report_text(analysis)


def test_unnamed_dimension_label_refers_to_several_items():
    wordings = {f"a{j}": f"A rather long wording, number {j}" for j in range(4)}
    analysis = Pipeline(**MARKET_SETTINGS | {"names": None}, focus="B1", codebook=wordings).run(
        simulate_market()
    )
    labels = set(re.findall(r"(?:towards|high on|low on) “([^”]+)”", get_report_text(analysis)))
    assert len(labels) == 2
    assert all(re.fullmatch(r".+ \+ (3 more|a\d)", label) for label in labels)
