"""Correlations of the scale scores with the criteria, against SciPy and the jackknife."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import assert_close, get_findings, get_report_text, load_bfi, simulate_factor_model

from surveyfa import Pipeline

TWO_SCALES = {"Agree": ["-A1", "A2:A5"], "Neuro": ["N1:N5"]}


def test_criterion_correlations_match_scipy():
    frame = load_bfi().head(500)
    analysis = Pipeline(scales=TWO_SCALES, criteria="age,education", draws=10).run(frame)
    scores = analysis.scale_scores.join(frame[["age", "education"]])
    assert_close(analysis.scale_correlations, scores.corr(), 1e-10)
    expected = []
    for criterion in ("age", "education"):
        for scale in TWO_SCALES:
            complete_pairs = scores[[scale, criterion]].dropna()
            test = stats.pearsonr(*complete_pairs.to_numpy().T)
            expected.append([len(complete_pairs), test.statistic, *test.confidence_interval(), test.pvalue])
    assert_close(analysis.criteria[["n", "r", "lower", "upper", "p_value"]], expected, 1e-9)
    assert_close(analysis.table("criteria").select_dtypes("number"), expected, 1e-9)
    alphas = [*analysis.reliability["alpha"], np.nan, np.nan]
    lower_triangle = scores.corr().where(np.tri(4, k=-1, dtype=bool)).iloc[:, :3]
    expected_table = np.column_stack([scores.count(), scores.mean(), scores.std(), alphas, lower_triangle])
    assert_close(analysis.table("scale-correlations").select_dtypes("number"), expected_table, 1e-9)
    assert not analysis.preferences


def test_only_significant_correlations_are_reported_with_label_direction():
    frame, traits = simulate_factor_model(0, 300, [4, 4], correlation=0)
    labels = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
    frame = frame.assign(
        use=labels[np.digitize(traits[:, 0], [-1, -0.3, 0.3, 1])], noise=np.arange(300) % 7.0
    )
    analysis = Pipeline(scales={"A": ["q0:q3"], "B": ["q4:q7"]}, criteria="use,noise", draws=10).run(frame)
    formatted_correlation = f"{analysis.scale_correlations.loc['A', 'use']:.2f}"[1:]
    text = get_report_text(analysis)
    assert (
        f"“use” correlated significantly with A (r = {formatted_correlation}). “use” counts upwards from "
        "“Never” to "
        "“Always”." in text
    )
    assert "No scale correlated significantly with “noise”." in text
    assert "driver" not in text
    assert "preference" not in text.partition("Settings: ")[0]


def test_weights_and_repeated_rows_widen_the_interval():
    frame = load_bfi().head(300).assign(w=np.arange(300) % 5 + 1.0, id=range(300))
    settings = {"scales": TWO_SCALES, "criteria": "age", "draws": 10}
    analysis = Pipeline(weight="w", **settings).run(frame)
    covariances = np.cov(analysis.scale_scores["Agree"], frame["age"], aweights=frame["w"])
    r = covariances[0, 1] / covariances.diagonal().prod() ** 0.5
    n = frame["w"].sum() ** 2 / (frame["w"] ** 2).sum()
    assert_close(
        analysis.criteria.loc[0, ["r", "lower"]],
        [r, np.tanh(np.arctanh(r) - 1.959964 / (n - 3) ** 0.5)],
        1e-7,
    )
    duplicated = Pipeline(respondent="id", identical_rows="keep", **settings).run(
        pd.concat([frame, frame], ignore_index=True)
    )
    assert_close(duplicated.criteria["lower"], Pipeline(**settings).run(frame).criteria["lower"], 1e-3)


def test_criteria_without_scales_give_a_finding():
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (200, 8))).add_prefix("q")
    analysis = Pipeline(criteria="q7", draws=50).run(frame)
    assert analysis.criteria is None
    assert get_findings(analysis, "no-scales")


@pytest.fixture(scope="module")
def weighted_study():
    """Return data whose variance depends on the weight `w`, and their analysis."""
    rng = np.random.default_rng(0)
    weights = rng.choice([1.0, 6.0], 400, p=[0.85, 0.15])
    factor, noise = rng.normal(size=(2, 400)) * np.where(weights > 1, 1.5, 0.6)
    frame = pd.DataFrame(factor[:, None] + rng.normal(0, 0.5, (400, 3))).add_prefix("q")
    frame = frame.assign(w=weights, criterion=0.2 * factor + noise)
    analysis = Pipeline(scales={"Q": ["q*"]}, weight="w", criteria="criterion", draws=10).run(frame)
    return frame, analysis


def test_weighted_correlation_standard_error_matches_the_jackknife(weighted_study):
    frame, analysis = weighted_study
    weights = frame["w"].to_numpy()
    pair = np.array([analysis.scale_scores["Q"], frame["criterion"]])
    covariances = [np.cov(np.delete(pair, row, 1), aweights=np.delete(weights, row)) for row in range(400)]
    z = np.arctanh(
        [covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]) for covariance in covariances]
    )
    actual = np.arctanh(analysis.criteria.loc[0, ["lower", "upper"]].to_numpy(float))
    assert np.ptp(actual) / (2 * 1.96) == pytest.approx(z.std() * 399**0.5, rel=0.03)


def test_report_states_what_weighted_standard_errors_allow_for(weighted_study):
    _, analysis = weighted_study
    assert "account for the weights, and not for any strata or clusters" in get_report_text(analysis)
