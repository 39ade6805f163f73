"""Correlations against slow, direct calculations."""

import numpy as np
import pandas as pd
import pytest
from support import (
    BFI_ITEMS,
    DATA_DIRECTORY,
    assert_close,
    get_findings,
    load_bfi,
    load_complete_bfi,
    simulate_likert,
)

import surveyfa
from surveyfa import Pipeline, SurveyError


@pytest.mark.parametrize("method", ["pearson", "spearman", "polychoric"])
def test_integer_weights_equal_repeated_rows(method):
    frame = (
        simulate_likert(1, items=6)
        .mask(np.random.default_rng(1).random((300, 6)) < 0.1)
        .assign(w=np.tile([0, 1, 2, 5], 75))
    )
    repeated = frame.loc[frame.index.repeat(frame["w"])].drop(columns="w")
    weighted = surveyfa.correlate(frame, items="q*", weight="w", correlation=method)
    assert_close(weighted.matrix, surveyfa.correlate(repeated, items="q*", correlation=method).matrix, 1e-9)


def test_spearman_reranks_each_pair_of_continuous_items():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.lognormal(size=(200, 5)).round(1)).add_prefix("q")
    frame.iloc[:, :3] = frame.iloc[:, :3].mask(rng.random((200, 3)) < 0.3)
    assert_close(
        surveyfa.correlate(frame, items="q*", correlation="spearman").matrix, frame.corr("spearman"), 1e-12
    )


def test_em_recovers_a_correlation_that_deletion_biases():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        rng.multivariate_normal(np.zeros(3), 0.4 * np.eye(3) + 0.6, 20000), columns=list("abc")
    )
    frame.loc[frame["a"] > 0, "b"] = np.nan
    assert surveyfa.correlate(frame, items="a:c").matrix.loc["a", "b"] < 0.45
    # With one incomplete item, the likelihood factors into a regression and its predictors (Anderson, 1957).
    complete_covariance, predictors = frame.dropna().cov(ddof=0), ["a", "c"]
    slopes = np.linalg.solve(
        complete_covariance.loc[predictors, predictors], complete_covariance.loc[predictors, "b"]
    )
    predictor_covariance = frame[predictors].cov(ddof=0).to_numpy()
    variance = (
        complete_covariance.loc["b", "b"]
        - slopes @ complete_covariance.loc[predictors, "b"]
        + slopes @ predictor_covariance @ slopes
    )
    estimated = surveyfa.correlate(frame, items="a:c", missing="em").matrix.loc[predictors, "b"]
    assert_close(
        estimated, predictor_covariance @ slopes / np.sqrt(variance * np.diag(predictor_covariance)), 1e-6
    )


def test_effective_n_is_the_harmonic_mean_of_each_pairs_kish_count():
    frame = load_bfi()[BFI_ITEMS[:5]].assign(w=np.random.default_rng(6).lognormal(size=2800))
    pairs = [frame.dropna(subset=[a, b])["w"] for i, a in enumerate(BFI_ITEMS[:5]) for b in BFI_ITEMS[:i]]
    expected = 1 / np.mean([(w**2).sum() / w.sum() ** 2 for w in pairs])
    assert_close(surveyfa.correlate(frame, items="A*", weight="w").effective_n, expected, 1e-6)


def test_repeated_respondent_rows_do_not_increase_effective_n():
    frame = simulate_likert(6).assign(id=range(300))
    analysis = Pipeline(items="q*", respondent="id", identical_rows="keep", draws=10).run(
        pd.concat([frame] * 3, ignore_index=True)
    )
    assert_close(analysis.correlation.effective_n, 300, 1)
    assert get_findings(analysis, "repeated-respondents")


@pytest.mark.parametrize("design", ["weighted", "repeated", "missing"])
def test_factor_is_rarely_retained_from_noise(design):
    rng, false_positive_count = np.random.default_rng(9), 0
    for seed in range(60):
        frame = pd.DataFrame(rng.normal(size=(300, 16))).add_prefix("q")
        respondent_index = np.arange(300) // (5 if design == "repeated" else 1)
        frame = (frame + rng.normal(size=(300, 16))[respondent_index]).mask(
            rng.random((300, 16)) < 0.3 * (design == "missing")
        )
        frame = frame.assign(id=respondent_index, w=rng.lognormal(0, design == "weighted", 300))
        false_positive_count += (
            Pipeline(items="q*", respondent="id", weight="w", draws=100, seed=seed)
            .run(frame)
            .retention.factors
            > 0
        )
    assert false_positive_count <= 8


@pytest.mark.parametrize(("categories", "method"), [(2, "polychoric"), (4, "polychoric"), (5, "pearson")])
def test_auto_follows_the_number_of_categories(categories, method):
    assert surveyfa.correlate(simulate_likert(7, 600, categories=categories)).method == method


def test_auto_falls_back_where_polychoric_would_need_smoothing():
    small = pd.read_csv(DATA_DIRECTORY / "ability.csv").dropna().head(100)
    analysis = Pipeline(draws=10).run(small)
    assert analysis.correlation.method == "pearson"
    assert get_findings(analysis, "pearson-instead")
    forced = Pipeline(correlation="polychoric", draws=10, factors=2).run(small)
    assert get_findings(forced, "smoothed")
    assert np.linalg.eigvalsh(forced.correlation.matrix)[0] > 0
    assert forced.scores.abs().max(axis=None) < 5


def test_polychoric_rejects_a_continuous_item():
    with pytest.raises(SurveyError, match="age"):
        surveyfa.correlate(load_bfi(), items="A1:A5,age", correlation="polychoric")


def mask_at_random(frame, missing_rate):
    return frame.mask(np.random.default_rng(8).random(frame.shape) < missing_rate)


@pytest.mark.parametrize("missing_rate", [0, 0.03, 0.3])
@pytest.mark.parametrize(
    "derive",
    [
        lambda d: d["E2"],
        lambda d: 7 - d["E2"],
        lambda d: d[BFI_ITEMS[:5]].sum(axis=1),
        lambda d: d[BFI_ITEMS[:3]].mean(axis=1).round(2),
    ],
    ids=["copy", "reversed copy", "total", "rounded mean"],
)
def test_derived_column_is_reported_at_any_missing_rate(derive, missing_rate):
    frame = mask_at_random(load_complete_bfi().assign(derived=derive), missing_rate)
    with pytest.raises(SurveyError, match="derived") as error_info:
        Pipeline(items=list(frame.columns)).run(frame)
    assert "N3" not in str(error_info.value)
    analysis = Pipeline(items=list(frame.columns), extraction="principal", factors=5, draws=10).run(frame)
    assert "derived" in get_findings(analysis, "singular")[0].items
    assert analysis.adequacy.kmo is None
    assert analysis.scores.abs().max().max() < 7


def test_items_without_joint_responses_give_a_minimal_exclusion_list():
    frame = load_complete_bfi().astype(float)
    frame.iloc[:1200, 0], frame.iloc[1200:, 1:4] = np.nan, np.nan
    with pytest.raises(SurveyError, match="Leave A1 out"):
        Pipeline().run(frame)


def test_item_constant_after_listwise_deletion_raises_an_error():
    frame = load_complete_bfi().astype(float)
    frame.loc[frame["A1"] != 2, "A2"] = np.nan
    with pytest.raises(SurveyError, match="A1 do not vary in the rows left after listwise"):
        Pipeline(missing="listwise").run(frame)


def test_skip_patterns_leave_bartlett_without_a_p_value():
    frame = load_complete_bfi().astype(float)
    frame.iloc[300:, :2] = np.nan
    analysis = Pipeline(draws=10).run(frame)
    assert analysis.adequacy.bartlett.p_value is None
    assert get_findings(analysis, "bartlett-undefined")


@pytest.mark.parametrize("is_reflected", [False, True])
def test_easy_and_hard_items_of_one_factor_give_one_factor(is_reflected):
    rng = np.random.default_rng(0)
    latent = 0.85 * rng.normal(size=(600, 1)) + rng.normal(0, 0.53, (600, 12)) + np.repeat([2.0, -1.2], 6)
    frame = pd.DataFrame(np.digitize(latent, [-1.4, -0.47, 0.47, 1.4]) + 1).add_prefix("q")
    if is_reflected:  # equalises the skews, but keeps the difference in difficulty
        frame.iloc[:, 6:] = 6 - frame.iloc[:, 6:]
    analysis = Pipeline(scale=(1, 5), draws=100).run(frame)
    assert (analysis.correlation.method, analysis.retention.factors) == ("polychoric", 1)
    assert Pipeline(scale=(1, 5), draws=100, correlation="pearson").run(frame).retention.factors == 2


def test_reverse_keyed_items_with_opposite_skews_keep_pearson_correlations():
    rng = np.random.default_rng(0)
    latent = 1.3 + 0.7 * rng.normal(size=(600, 1)) + rng.normal(0, 0.7, (600, 8))
    frame = pd.DataFrame(np.digitize(latent, [-1.4, -0.47, 0.47, 1.4]) + 1).add_prefix("q")
    frame.iloc[:, 4:] = 6 - frame.iloc[:, 4:]
    assert surveyfa.correlate(frame, scale=(1, 5)).method == "pearson"
