"""Welch's tests and Games–Howell pairs, against SciPy, statsmodels and R's survey package."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway
from support import (
    BFI_ITEMS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    load_bfi,
    simulate_factor_model,
    simulate_market,
)

from surveyfa import Pipeline, SurveyError
from surveyfa.numerics.inference import studentized_range, welch
from surveyfa.writers.results_json import serialize_results

TWO_SCALES = {"Agree": ["-A1", "A2:A5"], "Neuro": ["N1:N5"]}


def run_pipeline(frame, **settings):
    return Pipeline(**{"scales": TWO_SCALES, "draws": 10} | settings).run(frame)


def compute_hedges_g(first_scores, second_scores):
    df = len(first_scores) + len(second_scores) - 2
    pooled_sd = (
        ((len(first_scores) - 1) * first_scores.var() + (len(second_scores) - 1) * second_scores.var()) / df
    ) ** 0.5
    bias_correction = np.exp(special.gammaln(df / 2) - special.gammaln((df - 1) / 2)) / (df / 2) ** 0.5
    return bias_correction * (first_scores.mean() - second_scores.mean()) / pooled_sd


def split_scores_by_group(analysis, frame, column, scale):
    return [scores.dropna() for _, scores in analysis.scale_scores[scale].groupby(frame[column])]


P_VALUES_TEXT = "p < .001, Holm-adjusted p < .001"


@pytest.fixture(scope="module")
def two_group_study():
    """Return the data, their analysis, and SciPy's test results and the descriptives for each scale."""
    frame = load_bfi().head(600)
    analysis = run_pipeline(frame, compare="gender")
    rows, descriptives = [], []
    for scale in TWO_SCALES:
        a, b = split_scores_by_group(analysis, frame, "gender", scale)
        test = stats.ttest_ind(a, b, equal_var=False)
        rows.append(
            [test.statistic, test.df, test.pvalue, compute_hedges_g(a, b), *test.confidence_interval()]
        )
        descriptives += [[len(x), x.mean(), x.std()] for x in (a, b)]
    return frame, analysis, np.array(rows), descriptives


def test_two_groups_against_scipy(two_group_study):
    _, analysis, rows, descriptives = two_group_study
    actual = analysis.comparisons["gender"]
    expected = np.insert(rows[:, :4], 3, multipletests(rows[:, 2], method="holm")[1], axis=1)
    assert_close(actual.table[["statistic", "df", "p_value", "p_holm", "effect_size"]], expected, 1e-8)
    assert_close(actual.pairs[["statistic", "df", "p_value", "effect_size", "lower", "upper"]], rows, 1e-8)
    table = analysis.table("comparison").select_dtypes("number")
    assert_close(table.iloc[:, :3], descriptives, 1e-10)
    assert_close(table.iloc[::2, 3:], expected, 1e-8)


def test_t_test_sentence_follows_the_group_order(two_group_study):
    frame, analysis, rows, descriptives = two_group_study
    t, df, _, g = rows[0, :4]
    first_description, second_description = (
        f"“{n}” (M = {m:.2f}, SD = {sd:.2f})" for n, (_, m, sd) in enumerate(descriptives[:2], 1)
    )
    sentence = (
        f"Agree was lower in {first_description} than in {second_description}, t({df:.2f}) = {t:.2f}, "
        f"{P_VALUES_TEXT}, g = {g:.2f}."
    )
    assert sentence.replace(" -", " −") in get_report_text(analysis)
    reordered = run_pipeline(frame, compare="gender", group_names={"gender": {2: "2"}})
    sentence = (
        f"Agree was higher in {second_description} than in {first_description}, t({df:.2f}) = {-t:.2f}, "
        f"{P_VALUES_TEXT}, g = {-g:.2f}."
    )
    assert sentence in get_report_text(reordered)


def test_only_significant_pairs_are_reported_as_different():
    frame = load_bfi().head(600).assign(g=np.tile(["a", "b", "c"], 200))
    frame.loc[frame["g"] == "b", ["N1", "N2", "N3"]] = 6
    text = get_report_text(run_pipeline(frame, scales={"One": ["N1:N5"]}, compare="g"))
    assert "“b” was higher than “a”, “c”." in text
    assert text.count("was higher than") == 1


@pytest.fixture(scope="module")
def four_group_study():
    """Return the analysis, the expected ANOVA row of each scale, and the expected pairwise tests."""
    frame = load_bfi().query("education > 1")
    analysis = run_pipeline(frame, compare="education")
    rows, pairs = [], []
    for scale in TWO_SCALES:
        groups = split_scores_by_group(analysis, frame, "education", scale)
        test, n, f = anova_oneway(groups), sum(map(len, groups)), stats.f_oneway(*groups).statistic
        rows.append([test.statistic, *test.df, test.pvalue, max(3 * (f - 1) / (3 * (f - 1) + n), 0)])
        for a, b in combinations(groups, 2):
            pair_test = stats.ttest_ind(a, b, equal_var=False)
            t, df = pair_test.statistic, pair_test.df
            p = stats.studentized_range.sf(abs(t) * 2**0.5, 4, df)
            pairs.append([a.mean() - b.mean(), t, df, p, compute_hedges_g(a, b)])
    rows = np.array(rows)
    return analysis, np.insert(rows, 4, multipletests(rows[:, 3], method="holm")[1], axis=1), pairs


def test_several_groups_against_statsmodels_and_scipy(four_group_study):
    analysis, expected, pairs = four_group_study
    actual, table = analysis.comparisons["education"], analysis.table("comparison")
    assert_close(actual.table.drop(columns=["significant", "calibrated_p_value"]), expected, 1e-8)
    assert_close(table.select_dtypes("number").iloc[::4, 3:], expected, 1e-8)
    assert_close(actual.pairs[["difference", "statistic", "df", "p_value", "effect_size"]], pairs, 1e-5)
    assert_close(analysis.table("pairs")[["Difference", "t", "df", "p", "g"]], pairs, 1e-5)
    difference, t, df = pairs[0][:3]
    margin = stats.studentized_range.ppf(0.95, 4, df) / 2**0.5 * difference / t
    assert_close(
        analysis.table("pairs").filter(like="CI").iloc[0], [difference - margin, difference + margin], 1e-5
    )


def test_anova_sentence_reports_the_test_and_effect_size(four_group_study):
    analysis, expected, _ = four_group_study
    f, _, df, _, p, effect = expected[0]
    p_values = f"p = {expected[0][3]:.3f}, Holm-adjusted p = {p:.3f}".replace("0.", ".")
    sentence = f"For Agree, F(3, {df:.2f}) = {f:.2f}, {p_values}, ω² = {f'{effect:.3f}'[1:]}."
    assert sentence in get_report_text(analysis)


@pytest.mark.parametrize(("group_count", "df"), [(3, 2.5), (3, 40), (10, 4), (60, 8), (60, 5000)])
def test_the_studentized_range_is_that_of_scipy(group_count, df):
    q = np.array([0.5, 3, 5, 8])
    assert_close(
        studentized_range.compute_upper_tail(q, group_count, np.full(4, df)),
        stats.studentized_range.sf(q, group_count, df),
        2e-5,
    )
    critical_value = studentized_range.compute_critical_value(group_count, np.array([df]), 0.05)
    assert_close(stats.studentized_range.sf(critical_value, group_count, df), 0.05, 2e-5)


def test_weighted_means_and_t_statistic_match_r_survey():
    """From svyby and svyttest on the complete rows, with age as the weight."""
    actual = run_pipeline(load_bfi().dropna(subset=BFI_ITEMS), compare="gender", weight="age").comparisons[
        "gender"
    ]
    assert_close(actual.means["Neuro"], [2.93245899, 3.20927518], 1e-7)
    assert_close(actual.table.loc["Neuro", "statistic"], -4.9515616, 0.005)


def test_weighted_tests_control_type_i_error():
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], [40, 80, 160])
    values = rng.normal(size=(280, 2000)) * np.array([2, 1, 0.5])[group, None]
    summary = welch.summarise_groups(values, rng.lognormal(0, 0.5, 280), group, 3)
    for test in (welch.compute_anova(summary), welch.compute_t_test(summary, 0, 2)):
        assert 0.035 < (test.p_value < 0.05).mean() < 0.07


def test_respondent_with_two_rows_counts_once():
    frame = load_bfi().head(300).assign(id=range(300))
    duplicated = run_pipeline(
        pd.concat([frame, frame], ignore_index=True), compare="gender", respondent="id", identical_rows="keep"
    )
    assert_close(
        duplicated.comparisons["gender"].table,
        run_pipeline(frame, compare="gender").comparisons["gender"].table,
        1e-9,
    )


def test_only_true_differences_are_reported_with_the_correct_sign():
    frame = simulate_factor_model(0, 450, [4, 4], correlation=0)[0].assign(city=["x", "y", "z"] * 150)
    settings = {"scales": {"A": ["q0:q3"], "B": ["q4:q7"]}, "compare": "city"}
    assert "“city” did not differ significantly on any scale" in get_report_text(
        run_pipeline(frame, **settings)
    )
    frame.loc[frame["city"] == "y", "q0":"q3"] = (frame.loc[:, "q0":"q3"] + 1).clip(upper=5)
    analysis = run_pipeline(frame, **settings)
    assert "“city” differed significantly on A. For A, F(" in get_report_text(analysis)
    assert list(analysis.table("comparison")["Higher than"]) == ["", "x, z", "", "", "", ""]


def test_group_smaller_than_five_is_suppressed_and_not_tested():
    frame = (
        load_bfi()
        .head(300)
        .assign(gender=lambda rows: rows["gender"].astype(str).mask(rows.index < 4, "Rare"))
    )
    analysis = run_pipeline(frame, compare="gender")
    sizes = analysis.comparisons["gender"].sizes["Neuro"]
    assert (list(sizes.index), sizes.sum(), analysis.comparisons["gender"].withheld) == (["1", "2"], 295, 1)
    assert get_findings(analysis, "small-groups")
    assert b"Rare" not in serialize_results(analysis, "en")
    frame.loc[4, ["gender", "N1", "N2", "N3"]] = "Rare", np.nan, np.nan, np.nan
    actual = run_pipeline(frame, compare="gender").comparisons["gender"]
    assert list(actual.means.loc["Rare"].isna()) == [False, True]
    assert list(actual.table["df_between"]) == [2, 1]


@pytest.mark.parametrize(
    ("values", "settings", "message"),
    [
        (1, {}, "`compare` needs a column with 2 to 60 different values, and 'kind' has 1 "),
        (np.arange(300), {}, "'kind' has 300 .*`criteria`"),
        ([0] * 298 + [1, 2], {}, "`compare` needs two groups of 5"),
        ([0, 1] * 150, {"respondent": "pair"}, "`compare` tests independent groups"),
    ],
)
def test_invalid_compare_column_error_names_the_setting(values, settings, message):
    with pytest.raises(SurveyError, match=message):
        run_pipeline(
            load_bfi().head(300).assign(kind=values, pair=np.arange(300) // 2), compare="kind", **settings
        )


def test_a_brand_study_compares_only_its_segments():
    frame = simulate_market().assign(kind=lambda rows: rows["id"] % 2)
    with pytest.raises(SurveyError, match="`compare` shows who is in the found `segments`"):
        Pipeline(**MARKET_SETTINGS, compare="kind")
    assert Pipeline(**MARKET_SETTINGS, compare="kind", segments=2).run(frame).comparisons == {}


def simulate_ceiling_scores(rng, row_count):
    latent = 2 + 0.75 * rng.normal(size=(row_count, 1)) + 0.66 * rng.normal(size=(row_count, 4))
    return pd.DataFrame(np.digitize(latent, [-1.4, -0.47, 0.47, 1.4]) + 1.0).add_prefix("q")


@cache
def run_with_constant_group():
    frame = simulate_factor_model(0, 240, [4])[0].assign(g=np.repeat(list("abcd"), [80, 80, 72, 8]))
    frame.loc[frame["g"] == "b", "q0":"q1"] = 5
    frame.loc[frame["g"] == "d", "q0":"q3"] = 5
    analysis = Pipeline(scales={"Q": ["q*"]}, compare="g", draws=10).run(frame)
    return frame, analysis


def test_constant_group_is_excluded_and_the_others_are_tested():
    frame, analysis = run_with_constant_group()
    scores = [analysis.scale_scores["Q"][frame["g"] == group] for group in "abc"]
    expected, actual = stats.f_oneway(*scores, equal_var=False), analysis.comparisons["g"].table.loc["Q"]
    assert_close(
        actual[["statistic", "p_value", "df_between"]], [expected.statistic, expected.pvalue, 2], 1e-9
    )
    assert actual["significant"]


def test_report_names_the_excluded_constant_group():
    _, analysis = run_with_constant_group()
    assert "“d” was excluded from the test of Q, because all its members had the same" in get_report_text(
        analysis
    )


@cache
def run_with_ceiling_effect():
    for seed in range(200):
        frame = simulate_ceiling_scores(np.random.default_rng(seed), 120).assign(g=["a"] * 112 + ["b"] * 8)
        scores = [frame.loc[frame["g"] == group, "q0":"q3"].mean(axis=1) for group in "ab"]
        if (
            0 < 2 * scores[1].std() < scores[0].std()
            and 0.01 < stats.ttest_ind(*scores, equal_var=False).pvalue < 0.05
        ):
            break
    analysis = Pipeline(scales={"Q": ["q*"]}, compare="g", scale=(1, 5), draws=10).run(frame)
    return scores, analysis


def test_small_group_with_a_ceiling_effect_is_not_significant():
    scores, analysis = run_with_ceiling_effect()
    sizes, variances = np.array([112, 8]), np.array([group_scores.var() for group_scores in scores])
    pooled_variance = variances @ (sizes - 1) / 118
    moderated_variances = np.maximum(variances, (4 * pooled_variance + (sizes - 1) * variances) / (sizes + 3))
    first_summary, second_summary = zip(
        [group_scores.mean() for group_scores in scores], moderated_variances**0.5, sizes, strict=True
    )
    expected = stats.ttest_ind_from_stats(*first_summary, *second_summary, equal_var=False).pvalue
    actual = analysis.comparisons["g"].table.loc["Q"]
    assert_close(actual["calibrated_p_value"], expected, 1e-9)
    assert actual["p_value"] < 0.05 < expected
    assert not actual["significant"]


def test_report_explains_why_a_ceiling_effect_gives_no_difference():
    _, analysis = run_with_ceiling_effect()
    assert "so no difference is reported for them" in get_report_text(analysis)
