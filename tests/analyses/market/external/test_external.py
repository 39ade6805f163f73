"""External preference mapping: a sensory panel rates attributes and consumers rate liking (simulated)."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from support import (
    BRAND_POSITIONS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    simulate_market,
)

from surveyfa import Pipeline, SurveyError


def simulate_study(brand_count=8, slopes=(1, 0.3)):
    """Each of twelve panellists describes each product twice, and shares an ID with a consumer."""
    panel = [
        simulate_market(seed, 12, BRAND_POSITIONS[:brand_count]).drop(columns="liking") for seed in range(2)
    ]
    consumers = simulate_market(2, 80, BRAND_POSITIONS[:brand_count], slopes)[["id", "brand", "liking"]]
    return pd.concat([*panel, consumers], ignore_index=True)


def run_pipeline(frame, **settings):
    return Pipeline(**MARKET_SETTINGS | settings, external_preference=True).run(frame)


def test_external_regression_matches_ols_on_brand_means():
    frame = simulate_study()
    analysis = run_pipeline(frame, focus="B0", rotation="varimax")
    liking = frame.groupby("brand")["liking"]
    result = analysis.external["liking"]
    design_matrix = sm.add_constant(analysis.positioning.brands)
    y = liking.mean()
    fit, scorecard = sm.OLS(y, design_matrix).fit(), result.scorecard.sort_index()
    assert_close(
        result.coefficients, np.column_stack([fit.params, fit.bse, fit.conf_int(), fit.pvalues])[1:], 1e-9
    )
    assert_close(
        [result.r_squared, result.test.statistic, result.test.p_value],
        [fit.rsquared, fit.fvalue, fit.f_pvalue],
        1e-7,
    )
    held_out_errors = [
        [
            y[brand]
            - sm.OLS(y.drop(brand), design_matrix.drop(brand)).fit().params @ design_matrix.loc[brand],
            y[brand] - y.drop(brand).mean(),
        ]
        for brand in y.index
    ]
    held_out_r_squared = 1 - np.divide(*np.square(held_out_errors).sum(axis=0))
    assert_close(result.held_out_r_squared, held_out_r_squared, 1e-9)
    assert_close(scorecard[["mean", "upper"]].T, [y, y + liking.sem() * stats.t.ppf(0.975, 79)], 1e-9)
    assert_close(analysis.table("external-1").iloc[:, 1:], result.scorecard, 0)
    assert_close(
        analysis.table("external-map-1-slopes").iloc[:, 1:],
        result.coefficients[["estimate", "lower", "upper"]],
        0,
    )
    assert_close(result.vector, fit.params[1:], 1e-9)
    assert_close(
        run_pipeline(frame, best="low", rotation="varimax").external["liking"].coefficients["estimate"],
        -fit.params[1:],
        1e-9,
    )


def test_report_states_the_fit_rank_and_direction():
    frame = simulate_study()
    analysis = run_pipeline(frame, focus="B0", rotation="varimax")
    result, text = analysis.external["liking"], get_report_text(analysis)
    y = frame.groupby("brand")["liking"].mean()
    assert f"account for {result.r_squared:.0%} of" in text
    assert f"falls to {result.held_out_r_squared:.0%}" in text
    assert f"B0 is number {y.rank(ascending=False)['B0']:.0f} of 8 brands" in text
    assert "Preference rises towards “Rich”" in text
    assert "No preference was measured" not in text


def test_the_two_samples_are_counted_separately():
    analysis = run_pipeline(simulate_study(), focus="B0", rotation="varimax")
    result = analysis.external["liking"]
    assert (analysis.sample.respondents, result.respondents, analysis.preferences) == (12, 80, {})
    assert not get_findings(analysis, "rows-left-out")
    assert analysis.settings.preference == ("liking",)


def test_null_slopes_are_not_reported_as_effects():
    text = get_report_text(run_pipeline(simulate_study(slopes=(0, 0))))
    assert "Among these 8 brands, no dimension is clearly linked" in text
    assert "Preference rises" not in text


def test_few_brands_limit_the_number_of_slopes():
    assert len(run_pipeline(simulate_study(5)).external["liking"].coefficients) == 1


def test_report_says_that_three_brands_are_too_few():
    assert "The brands are too few" in get_report_text(run_pipeline(simulate_study(3)))


def test_external_preference_setting_is_suggested_and_validated():
    frame = simulate_study().iloc[96:]
    with pytest.raises(SurveyError, match="set `external_preference`"):
        Pipeline(**MARKET_SETTINGS).run(frame.assign(id=frame["id"] + 100 * frame["liking"].notna()))
    with pytest.raises(SurveyError, match="needs a `preference`"):
        run_pipeline(frame, preference=None)


def test_brand_spelled_differently_in_the_two_samples_needs_brand_names():
    frame = simulate_study().iloc[96:]
    renamed = frame.assign(
        brand=frame["brand"].mask(frame["liking"].notna() & (frame["brand"] == "B1"), "One")
    )
    with pytest.raises(SurveyError, match="brand_names"):
        run_pipeline(renamed)
    assert len(run_pipeline(renamed, brand_names={"One": "B1"}).external["liking"].scorecard) == 8


@cache
def run_without_factors():
    frame, items = simulate_study(), [f"a{n}" for n in range(8)]
    frame[items] = frame[items] * 0 + np.random.default_rng(0).normal(size=(len(frame), 8))
    analysis = run_pipeline(frame, focus="B0", factors="auto", names={})
    return frame, analysis


def test_preference_means_are_computed_where_the_ratings_form_no_factor():
    frame, analysis = run_without_factors()
    assert analysis.solution is None
    assert_close(
        analysis.external["liking"].scorecard["mean"].sort_index(),
        frame.groupby("brand")["liking"].mean(),
        1e-9,
    )


def test_the_preference_is_reported_where_the_ratings_form_no_factor():
    _, analysis = run_without_factors()
    assert "of 8 brands on “liking”" in get_report_text(analysis)


@pytest.mark.parametrize("settings", [{"segments": 2}, {"compare": "g"}, {"group": "g", "estimator": "ml"}])
def test_inapplicable_setting_raises_an_error(settings):
    with pytest.raises(SurveyError, match=f"`{list(settings)[-1]}`"):
        Pipeline(**MARKET_SETTINGS | settings, external_preference=True)
