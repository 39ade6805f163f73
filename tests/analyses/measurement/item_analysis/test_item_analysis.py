"""Classical item analysis, against direct calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_close, get_report_text, load_complete_bfi, simulate_factor_model

from surveyfa import Pipeline

CRITERION_COLUMNS = ["critical_ratio", "with_total", "item_total", "communality", "loading"]


def compute_alpha(table):
    return table.shape[1] / (table.shape[1] - 1) * (1 - table.var().sum() / table.sum(axis=1).var())


def compute_item_statistics(scale_responses, item):
    total, x = scale_responses.sum(axis=1), scale_responses[item]
    upper_group, lower_group = x[total >= total.quantile(0.73)], x[total <= total.quantile(0.27)]
    test = stats.ttest_ind(upper_group, lower_group, equal_var=False)
    eigenvalues, eigenvectors = np.linalg.eigh(scale_responses.corr())
    loading = abs(eigenvectors[list(scale_responses).index(item), -1]) * eigenvalues[-1] ** 0.5
    return {
        "mean": x.mean(),
        "sd": x.std(),
        "skew": x.skew(),
        "kurtosis": x.kurt(),
        "high_mean": upper_group.mean(),
        "low_mean": lower_group.mean(),
        "critical_ratio": test.statistic,
        "df": test.df,
        "p_value": test.pvalue,
        "with_total": x.corr(total),
        "item_total": x.corr(total - x),
        "alpha_if_deleted": compute_alpha(scale_responses.drop(columns=item)),
        "alpha": compute_alpha(scale_responses),
        "communality": loading**2,
        "loading": loading,
    }


@pytest.fixture(scope="module")
def openness_study():
    """Return an analysis with the dropped item O2, and its directly calculated item statistics."""
    frame = load_complete_bfi().head(500)
    analysis = Pipeline(scales={"Open": ["O1", "-O2", "O3", "O4", "-O5"]}, drop="O2", draws=10).run(frame)
    keyed_responses = frame.loc[:, "O1":"O5"].assign(O2=7 - frame["O2"], O5=7 - frame["O5"])
    expected = pd.DataFrame(
        {
            item: compute_item_statistics(
                keyed_responses if item == "O2" else keyed_responses.drop(columns="O2"), item
            )
            for item in keyed_responses
        }
    ).T
    return analysis, expected


def count_unmet_criteria(statistics):
    below_minimum_counts = (statistics[CRITERION_COLUMNS].round(2) < [3, 0.4, 0.4, 0.2, 0.45]).sum(axis=1)
    return below_minimum_counts + (statistics["alpha_if_deleted"] > statistics["alpha"] + 0.005)


def test_item_statistics_match_direct_calculation_including_a_dropped_item(openness_study):
    analysis, expected = openness_study
    actual = analysis.item_analysis
    assert_close(actual[expected.columns], expected, 1e-4)
    assert list(actual["status"]) == ["kept", "dropped", "kept", "kept", "kept"]
    assert list(actual["key"]) == [1, -1, 1, 1, -1]


def test_report_tables_contain_the_item_statistics(openness_study):
    analysis, expected = openness_study
    expected_table = expected[
        ["mean", "sd", *CRITERION_COLUMNS[:3], "alpha_if_deleted", *CRITERION_COLUMNS[3:]]
    ].assign(unmet=count_unmet_criteria(expected))
    assert_close(analysis.table("item-analysis").select_dtypes("number"), expected_table, 1e-4)
    extreme_groups = expected[["high_mean", "low_mean", "critical_ratio", "df", "p_value"]]
    assert_close(analysis.table("extreme-groups").select_dtypes("number"), extreme_groups, 1e-6)


def test_report_states_the_critical_ratio_range_and_the_failing_items(openness_study):
    analysis, expected = openness_study
    unmet_counts = count_unmet_criteria(expected)
    lowest, highest = expected["critical_ratio"].agg(["min", "max"])
    failing_items = ", ".join(unmet_counts.index[unmet_counts > 0])
    assert (
        f"from {lowest:.2f} to {highest:.2f}. These items fail at least one criterion: {failing_items}."
        in get_report_text(analysis)
    )


def test_unscaled_item_is_evaluated():
    frame = simulate_factor_model(0, 400, [5, 5])[0].assign(age=np.arange(400) * 0.1)
    settings = {"items": "q*", "criteria": "age", "draws": 20}
    items = Pipeline(**settings).run(frame.assign(qnoise=np.arange(400) % 5 + 1)).item_analysis
    assert items.loc["qnoise", "status"] == "unscaled"
    assert list(items.index[items["unmet"] > 0]) == ["qnoise"]


def test_report_says_that_valid_items_meet_all_criteria():
    frame = simulate_factor_model(0, 400, [5, 5])[0].assign(age=np.arange(400) * 0.1)
    settings = {"items": "q*", "criteria": "age", "draws": 20}
    assert "No item fails a criterion." in get_report_text(Pipeline(**settings).run(frame))


def test_critical_ratio_is_suppressed_for_groups_smaller_than_five():
    frame = simulate_factor_model(0, 12, [4], loading=0.8)[0] + np.random.default_rng(0).normal(
        0, 0.1, (12, 4)
    )
    items = Pipeline(scales={"A": ["q*"]}, draws=10).run(frame).item_analysis
    assert items[["high_mean", "low_mean", "critical_ratio"]].isna().all(axis=None)


def test_dropped_item_without_responses_is_not_evaluated():
    frame = simulate_factor_model(0, 200, [5])[0].assign(qrare=[2, 3, *[np.nan] * 198], w=[0, 0, *[1] * 198])
    items = Pipeline(items="q*", drop="qrare", weight="w", draws=10).run(frame).item_analysis
    assert list(items.index) == [f"q{n}" for n in range(5)]
