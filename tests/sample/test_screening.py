"""The `exclude` setting, and the counts of excluded rows by reason."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import (
    BFI_ITEMS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    load_bfi,
    load_complete_bfi,
    simulate_likert,
    simulate_market,
)

from surveyfa import Pipeline
from surveyfa.numerics.correlation.outliers import compute_mahalanobis_p_values


@pytest.mark.parametrize(
    "frame", [load_complete_bfi().head(600), load_bfi()[BFI_ITEMS].head(600)], ids=["complete", "incomplete"]
)
def test_mahalanobis_distances_use_only_observed_items(frame):
    z, correlations = ((frame - frame.mean()) / frame.std()).to_numpy(), frame.corr().to_numpy()
    expected = [
        stats.chi2.sf(
            row[is_observed]
            @ np.linalg.solve(correlations[np.ix_(is_observed, is_observed)], row[is_observed]),
            is_observed.sum(),
        )
        for row, is_observed in zip(z, ~np.isnan(z), strict=True)
    ]
    assert_close(compute_mahalanobis_p_values(frame.to_numpy(float), np.ones(600)), expected, 1e-7)
    analysis = Pipeline(exclude="outliers", factors=5, draws=10).run(frame)
    assert list(analysis.scale_scores.isna().all(axis=1)) == [p < 0.001 for p in expected]
    without_outliers = Pipeline(factors=5, draws=10).run(frame[np.array(expected) >= 0.001])
    assert_close(analysis.solution.loadings, without_outliers.solution.loadings, 1e-7)


@pytest.fixture(scope="module")
def screened_analysis():
    """An analysis that excludes rows for nine reasons, some rows for more than one."""
    frame = simulate_likert(0).assign(consent="Yes", age=30, w=1.0)
    frame.loc[0:9, "consent"] = "No"
    frame.loc[5:12, "age"] = 15
    frame.loc[13:14, "w"] = np.nan
    frame.loc[15:18, "q0":"q11"] = np.nan
    frame.loc[19:23, "q3"] = np.nan
    frame.loc[24:29, "q0":"q11"] = 2.0
    frame.loc[29:35, "w"] = 0
    frame.loc[36, "q0":"q11"] = [1.0, 5.0] * 6
    frame = pd.concat([frame, frame.tail(20)], ignore_index=True)
    screening_settings = {
        "where": {"consent": "Yes", "age": {"min": 18}},
        "exclude": "outliers,straight-liners",
    }
    settings = {
        "items": "q*",
        "weight": "w",
        "missing": "listwise",
        "identical_rows": "drop",
        "reverse": "q1",
    }
    return Pipeline(draws=20, **screening_settings, **settings).run(frame)


def test_every_row_is_counted_once_under_the_first_reason(screened_analysis):
    counts = {
        "where: consent": 10,
        "where: age": 3,
        "copies": 20,
        "blank-weights": 2,
        "blank": 4,
        "listwise": 5,
        "straight-liners": 5,
        "outliers": 1,
        "zero-weights": 7,
    }
    assert list(screened_analysis.sample.accounting.items()) == [*counts.items(), ("analysed", 263)]
    table = screened_analysis.table("accounting")
    assert_close(table["Left out"][1:], [*counts.values(), 57], 0)
    assert_close(table["Remaining"], [320, *(320 - np.cumsum(list(counts.values()))), 263], 0)


def test_the_report_lists_the_exclusions(screened_analysis):
    text = get_report_text(screened_analysis)
    assert (
        "other than “Yes” (n = 10), “age” under 18 or unknown (n = 3), copies of earlier rows (n = 20)"
        in text
    )
    assert "not removed" not in text
    assert "No row gives every item" not in text


def test_straight_liners_are_excluded_only_on_request():
    frame = simulate_likert(0)
    frame.iloc[:60] = np.arange(60)[:, None] % 3 + 2.0 + np.zeros(12)
    settings = {"draws": 20, "identical_rows": "keep"}
    assert "They were not removed" in get_report_text(Pipeline(exclude="outliers", **settings).run(frame))
    screened = Pipeline(exclude="straight-liners", **settings).run(frame)
    assert (screened.sample.rows_analysed, screened.sample.straight_liners) == (240, 0)
    assert [finding.level for finding in get_findings(screened, "rows-left-out")] == ["warning"]
    assert screened.scores.head(60).isna().all(axis=None)


def test_brand_study_row_counts_sum_to_the_total():
    frame = simulate_market()
    frame.loc[frame["id"] == 0, "a0":"a7"] = np.where(np.arange(6)[:, None] > 0, 4.0, np.arange(8) % 5 + 1)
    analysis = Pipeline(**MARKET_SETTINGS, keep_brands="B0:B4", exclude="straight-liners").run(frame)
    counts = analysis.sample.accounting
    assert (counts["other-brands"], counts["one-brand"], counts.sum()) == (120, 1, 720)
    assert analysis.scores.head(6).isna().all(axis=None)


def test_kurtosis_is_that_of_spss():
    frame = load_bfi()[BFI_ITEMS].head(300)
    actual = Pipeline(factors=1, draws=10).run(frame).sample.items["kurtosis"]
    assert_close(actual, stats.kurtosis(frame, bias=False, nan_policy="omit"), 1e-10)
