"""The regression, total scores and warnings use the declared scales. The data are simulated."""

import re

import numpy as np
import pandas as pd
import pytest
from support import THREE_SCALES, assert_close, get_findings, get_report_text, simulate_factor_model

from surveyfa import Pipeline, SurveyError
from surveyfa.reports.manuscript import build_manuscript


def run_pipeline(frame, **settings):
    return Pipeline(**{"scales": THREE_SCALES, "draws": 10} | settings).run(frame)


def get_manuscript_text(analysis, lang="en"):
    document = build_manuscript(analysis, lang)
    blocks = [block for section in document.sections for block in section.iter_blocks()]
    return document.voice(tuple(getattr(block, "text", "") for block in blocks)).replace("\xa0", " ")


def simulate_close_scales(seed=0, row_count=400):
    """Return three scales, of which X and Y correlate so highly that one exploratory factor holds both."""
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal(np.zeros(3), [[1, 0.93, 0.2], [0.93, 1, 0.2], [0.2, 0.2, 1]], row_count)
    latent = 0.75 * traits.repeat(4, axis=1) + rng.normal(0, 0.66, (row_count, 12))
    frame = pd.DataFrame(np.digitize(latent, [-1.4, -0.5, 0.5, 1.4]) + 1.0).add_prefix("q")
    return frame.assign(y=traits @ [0.2, 0.5, 0.3] + rng.normal(0, 0.7, row_count))


def test_the_regression_is_on_the_standardised_scale_scores():
    frame = simulate_close_scales()
    analysis = run_pipeline(frame, preference="y")
    scores = frame.drop(columns="y").T.groupby(np.repeat(list("XYZ"), 4)).mean().T
    design = np.column_stack([np.ones(400), (scores - scores.mean()) / scores.std()])
    slopes, residual_sum, *_ = np.linalg.lstsq(design, frame["y"])
    preference = analysis.preferences["y"]
    assert (analysis.retention.factors, preference.predictors) == (2, "scales")
    assert_close(preference.coefficients["estimate"][list("XYZ")], slopes[1:], 1e-3)
    assert_close(preference.r_squared, 1 - residual_sum[0] / (399 * frame["y"].var()), 1e-9)


def test_a_factor_that_merges_two_scales_takes_neither_name():
    names = set(run_pipeline(simulate_close_scales()).solution.loadings)
    assert names & set(THREE_SCALES) == {"Z"}


@pytest.mark.parametrize(("structure", "has_total"), [("correlated", False), ("second-order", True)])
def test_declared_scales_have_a_total_only_under_a_general_factor(structure, has_total):
    analysis = run_pipeline(
        simulate_factor_model(0, 400, [4, 4, 4], correlation=0.65)[0], structure=structure
    )
    assert ("Total" in analysis.scale_scores) == (analysis.total is not None) == has_total


def test_a_declared_model_that_fits_is_not_warned_about_for_the_exploratory_one():
    frame = simulate_factor_model(0, 600, [4, 4, 4], loading=0.9, correlation=0.81)[0]
    analysis = run_pipeline(frame)
    assert analysis.confirmation.fit.verdict == "good"
    assert [finding.level for finding in get_findings(analysis, "poor-fit")] == ["note"]
    assert [finding.level for finding in get_findings(run_pipeline(frame, scales=None), "poor-fit")] == [
        "warning"
    ]


@pytest.mark.parametrize(
    ("origin", "is_declared", "is_independent"),
    [("theory", True, True), ("explored-rows", False, True), ("all-rows", False, False)],
)
def test_sentences_depend_on_the_scales_from_setting(origin, is_declared, is_independent):
    text = get_report_text(
        run_pipeline(simulate_factor_model(0, 600, [4, 4, 4])[0], holdout=0.5, scales_from=origin)
    )
    assert ("The declared 3-factor model" in text) == is_declared
    assert ("respondents of the confirmatory sample" in text) == is_independent
    assert ("its fit is optimistically biased" in text) != is_independent


def test_the_bifactor_error_names_the_scales_with_too_few_items():
    scales = {"X": ["q0:q3"], "Short": ["q4", "q5"], "Z": ["q8:q11"]}
    with pytest.raises(SurveyError, match=r"these have fewer: '?Short"):
        run_pipeline(simulate_factor_model(0, 300, [4, 4, 4])[0], scales=scales, structure="bifactor")


def test_one_exclusion_is_singular_and_is_not_rounded_to_100_percent():
    frame = simulate_factor_model(0, 2204, [4, 4, 4])[0]
    frame.iloc[0] = np.nan
    assert "Of 2,204 responses, 1 was excluded, leaving 2,203 (99.95%)." in get_manuscript_text(
        run_pipeline(frame)
    )


@pytest.mark.parametrize("name", ["age", "agea", "age_T1", "Age (years)"])
def test_a_manuscript_gives_the_mean_age(name):
    ages = np.resize(np.arange(20, 60), 400)
    analysis = run_pipeline(
        simulate_factor_model(0, 400, [4, 4, 4])[0].assign(**{name: ages}), criteria=[name]
    )
    assert "39.50 (SD = 11.56" in get_manuscript_text(analysis).partition("Measures")[0]


def test_measures_gives_every_scales_response_format():
    frame = simulate_factor_model(0, 300, [4, 4, 4])[0]
    frame.loc[:, "q8":"q11"] += np.random.default_rng(0).integers(0, 3, (300, 4))
    text = get_manuscript_text(run_pipeline(frame))
    assert "The answers to X, Y were on a scale from 1 to 5." in text
    assert "The answers to Z were on a scale from 1 to 7." in text


def test_a_chinese_manuscript_doubles_no_preposition():
    frame = simulate_close_scales().assign(g=[1, 2] * 200, h=[1, 2, 3, 4] * 100)
    analysis = run_pipeline(frame, preference="y", group="g", compare=["g", "h"], holdout=0.5)
    assert not re.search("以以|之之|的的", get_manuscript_text(analysis, "zh-Hant"))
