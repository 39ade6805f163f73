"""No output discloses a respondent's ID or free text, or permits differencing. The data are simulated."""

import json
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import (
    MARKET_SETTINGS,
    THREE_SCALES,
    assert_close,
    get_findings,
    render_report,
    simulate_factor_model,
    simulate_market,
)

from surveyfa import Pipeline
from surveyfa.writers.results_json import serialize_results

ISOLATED_COUNTS = range(1, 5)


def run_scales(frame, **settings):
    return Pipeline(scales=THREE_SCALES, scale={"q*": [1, 5]}, draws=10, **settings).run(frame)


def load_results(analysis):
    return json.loads(serialize_results(analysis, "en"))


def collect_output_text(analysis):
    files = render_report(analysis, [".html", ".xlsx"], "en")
    sheets = openpyxl.load_workbook(BytesIO(files[".xlsx"]))
    cells = " ".join(str(cell) for sheet in sheets for row in sheet.values for cell in row)
    return serialize_results(analysis, "en").decode() + files[".html"].decode() + cells + str(analysis)


def compute_remainders(analysis, column):
    """Return each scale's count and mean of the scores that are in its total but in no visible group."""
    stored = load_results(analysis)
    totals = pd.DataFrame(**stored["scale_statistics"]).loc[list(THREE_SCALES)]
    means, sizes = (pd.DataFrame(**stored["comparisons"][column][key]) for key in ("means", "sizes"))
    counts = totals["n"] - sizes[means.notna()].sum()
    return counts, (totals["mean"] * totals["n"] - (means * sizes).sum()) / counts


@pytest.mark.parametrize("outside_count", ISOLATED_COUNTS)
@pytest.mark.parametrize("label", ["x", None])
def test_a_total_less_the_groups_covers_five_respondents(label, outside_count):
    gender = [label] * outside_count + ["f", "m"] * 30
    analysis = run_scales(simulate_factor_model(0, len(gender), [4, 4, 4])[0].assign(g=gender), compare="g")
    counts, means = compute_remainders(analysis, "g")
    assert counts.tolist() == [5, 5, 5]
    assert (abs(means - analysis.scale_scores[:outside_count].mean()) > 1e-6).any()
    assert get_findings(analysis, "respondents-withheld")[0].message.values["count"] == 5 - outside_count
    assert analysis.table("comparison")["n"].sum() == 3 * (len(gender) - 5)


def test_the_remainder_covers_five_respondents_on_a_scale_with_missing_scores():
    frame = simulate_factor_model(0, 66, [4, 4, 4])[0].assign(g=[None] * 6 + ["f", "m"] * 30)
    frame.loc[1:5, "q8":"q11"] = np.nan
    assert compute_remainders(run_scales(frame, compare="g"), "g")[0].tolist() == [10, 10, 5]


def test_no_respondent_is_withheld_when_groups_cover_the_sample():
    frame = simulate_factor_model(0, 60, [4, 4, 4])[0].assign(g=["f", "m"] * 30, h=list("abc") * 20)
    analysis = run_scales(frame, compare=["g", "h"])
    assert not get_findings(analysis, "respondents-withheld")
    assert_close(analysis.comparisons["g"].means, analysis.scale_scores.groupby(frame["g"]).mean(), 1e-12)


def test_two_columns_that_differ_by_one_respondent_do_not_isolate_that_respondent():
    frame = simulate_factor_model(0, 80, [4, 4, 4])[0].assign(sex=["f", "m"] * 40)
    frame["gender"] = frame["sex"].mask(frame.index == 0, "m")
    analysis = run_scales(frame, compare=["sex", "gender"])
    sex, gender = (analysis.comparisons[name] for name in ("sex", "gender"))
    for difference in (sex.means * sex.sizes - gender.means * gender.sizes).to_numpy():
        assert not np.allclose(abs(difference), analysis.scale_scores.iloc[0], atol=0.01)
    for name in ("sex", "gender"):
        assert compute_remainders(analysis, name)[0].min() >= 5


def test_another_seed_gives_no_second_table_to_subtract():
    frame = simulate_factor_model(0, 61, [4, 4, 4])[0].assign(g=["x"] + ["f", "m"] * 30)
    first, second = (run_scales(frame, compare="g", seed=seed).comparisons["g"].means for seed in (1, 2))
    assert_close(first, second, 0)


def sum_brand_ratings(table, bases):
    return (pd.DataFrame(**table) * bases).sum()


def test_a_respondent_who_rated_one_brand_is_in_every_plain_mean():
    frame = simulate_market()
    frame = frame[(frame["id"] > 0) | (frame["brand"] == "B3")]
    stored = load_results(Pipeline(**MARKET_SETTINGS).run(frame))
    items, grid = pd.DataFrame(**stored["sample"]["items"]), stored["grid"]
    assert_close(
        items["mean"] * items["n"], sum_brand_ratings(grid["means"], pd.DataFrame(**grid["bases"])), 1e-9
    )
    assert_close(items["mean"], frame[items.index].mean(), 1e-12)
    assert pd.DataFrame(**stored["positioning"]["attributes"]).isna().all(axis=None)


def test_a_brands_hidden_cell_is_left_out_of_the_items_total():
    frame = simulate_market()
    frame.loc[(frame["brand"] == "B3") & (frame["id"] > 0), "a0"] = np.nan
    analysis = Pipeline(**MARKET_SETTINGS).run(frame)
    stored = load_results(analysis)
    items, means = pd.DataFrame(**stored["sample"]["items"]), pd.DataFrame(**stored["grid"]["means"])
    assert pd.isna(means["a0"]["B3"])
    assert_close(items.loc["a0", ["n", "mean"]], [600, frame["a0"][frame["brand"] != "B3"].mean()], 1e-12)
    assert get_findings(analysis, "respondents-withheld")


def test_a_filter_on_ids_is_shown_as_a_count():
    frame = simulate_factor_model(0, 200, [4, 4, 4])[0].assign(
        email=[f"user{i}@example.org" for i in range(200)]
    )
    for respondent in ("email", None):
        analysis = run_scales(frame, respondent=respondent, where={"email": list(frame["email"][:150])})
        assert "@example.org" not in collect_output_text(analysis)
        assert load_results(analysis)["settings"]["where"] == {"email": ["<150 withheld>"]}


def test_a_filter_on_a_common_value_is_shown():
    frame = simulate_factor_model(0, 200, [4, 4, 4])[0].assign(status=["complete", "partial"] * 100)
    assert load_results(run_scales(frame, where={"status": "complete"}))["settings"]["where"] == {
        "status": ["complete"]
    }


def test_free_text_among_the_responses_is_not_printed():
    free_text = "ask Ms Example in room 12"
    frame = simulate_factor_model(0, 200, [4, 4, 4])[0].astype(object)
    frame.loc[0, "q0"] = free_text
    assert free_text not in collect_output_text(run_scales(frame, missing_values={"q0": [free_text]}))


def test_free_text_that_group_names_recodes_is_not_printed():
    frame = simulate_factor_model(0, 201, [4, 4, 4])[0].assign(g=["the only midwife here"] + ["f", "m"] * 100)
    analysis = run_scales(frame, compare="g", group_names={"g": {"the only midwife here": "f"}})
    assert analysis.comparisons["g"].sizes["X"].tolist() == [101, 100]
    assert "midwife" not in collect_output_text(analysis)
