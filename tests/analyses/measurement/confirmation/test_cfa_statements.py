"""Each sentence about a confirmatory model, on simulated data that make it true and that make it false."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import THREE_SCALES, assert_close, get_findings, get_report_text, simulate_factor_model

from surveyfa import Pipeline, confirm

GOOD_FIT_STATEMENTS = [
    "declared 3-factor model fitted well",
    "at least .50 for every scale",
    "No HTMT ratio was over .85",
    "The square root of each AVE exceeded",
    "grouped the items as the scales do",
]


def simulate_responses(seed=0, row_count=1200, loading=0.8, correlation=0.3):
    return simulate_factor_model(seed, row_count, [4, 4, 4], loading, correlation)[0].assign(
        g=["a", "b"] * (row_count // 2)
    )


def render_report_text(frame, **settings):
    return get_report_text(Pipeline(**{"scales": THREE_SCALES, "draws": 20} | settings).run(frame))


def test_good_fit_is_reported_only_for_the_true_model():
    text = render_report_text(simulate_responses())
    assert [claim for claim in GOOD_FIT_STATEMENTS if claim not in text] == []
    shuffled = {name: [f"q{n}" for n in range(start, 12, 3)] for start, name in enumerate("XYZ")}
    text = render_report_text(simulate_responses(), scales=shuffled)
    assert [claim for claim in GOOD_FIT_STATEMENTS if claim in text] == []


def test_split_factor_fails_discriminant_validity():
    text = render_report_text(simulate_factor_model(0, 800, [8, 4], 0.8)[0])
    assert "HTMT was over .85 for X and Y" in text or "had no proper solution" in text
    assert "did not separate X, Y" in text


def test_weak_and_misassigned_items_are_reported():
    assert "under .50 for X, Y, Z" in render_report_text(simulate_responses(loading=0.6))
    text = render_report_text(simulate_responses(), scales=THREE_SCALES | {"X": ["q0:q4"], "Y": ["q5:q7"]})
    assert "fitted poorly" in text
    assert "outside their scale: q4 (on Y)" in text


def test_poor_fit_verdict_requires_a_significant_chi_square():
    fits = [
        confirm(simulate_responses(seed, 60, 0.55), scales=THREE_SCALES, scale=(1, 5), estimator="ml").fit
        for seed in range(40)
    ]
    assert any(fit.verdict == "unclear" for fit in fits)
    assert all(fit.p_value < 0.05 for fit in fits if fit.verdict == "poor")


def test_fit_to_the_exploratory_sample_is_reported_as_optimistic():
    settings = {"scales": {}, "items": "q*", "group": "g"}
    assert "its fit is optimistically biased" in render_report_text(simulate_responses(), **settings)
    text = render_report_text(simulate_responses(), **settings, holdout=0.5)
    assert "optimistically biased" not in text
    assert "the 600 respondents of the confirmatory sample" in text
    assert "Base: n = 600 (exploratory sample)" in text


@pytest.fixture(scope="module")
def shifted_groups():
    """Return an analysis of groups that differ on X, and the true standardised mean differences."""
    frame, traits = simulate_factor_model(0, 3000, [4, 4, 4], 0.8)
    is_high = traits[:, 0] + np.random.default_rng(1).normal(0, 3, 3000) > 0
    analysis = Pipeline(scales=THREE_SCALES, group="g", draws=20).run(
        frame.assign(g=np.where(is_high, "b", "a"))
    )
    mean_differences = traits[is_high].mean(axis=0) - traits[~is_high].mean(axis=0)
    return analysis, mean_differences / traits[~is_high].std(axis=0)


def test_latent_means_are_recovered_under_strict_invariance(shifted_groups):
    analysis, expected = shifted_groups
    invariance = analysis.confirmation.invariance
    assert (invariance.level, invariance.freed) == ("strict", ())
    assert_close(invariance.latent_means.loc["b"], expected, 0.06)
    assert not get_findings(analysis, "groups-differ")


def test_latent_mean_difference_is_reported_only_if_significant(shifted_groups):
    analysis, _ = shifted_groups
    assert "g “b” differed significantly from “a” on X (+0.5" in get_report_text(analysis)
    assert "No latent mean differed significantly" in render_report_text(simulate_responses(), group="g")


@cache
def run_with_biased_item(estimator):
    frame = simulate_responses(row_count=2000)
    frame["q1"] = (frame["q1"] + (frame["g"] == "b")).clip(upper=5)
    return Pipeline(scales=THREE_SCALES, group="g", estimator=estimator, draws=20).run(frame)


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_biased_item_is_freed_and_causes_no_latent_mean_difference(estimator):
    analysis = run_with_biased_item(estimator)
    invariance = analysis.confirmation.invariance
    assert invariance.freed == get_findings(analysis, "groups-differ")[0].items == ("q1",)
    assert not invariance.table["holds"][["scalar", *(["strict"] if estimator == "mlr" else [])]].any()
    assert not invariance.means_differ.any(axis=None)


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_report_does_not_claim_scalar_invariance_with_a_biased_item(estimator):
    analysis = run_with_biased_item(estimator)
    text = get_report_text(analysis)
    assert "groups' means can therefore be compared" not in text
    assert "Full scalar invariance was not shown" in text


@cache
def run_with_slightly_biased_item(estimator):
    frame, rng = simulate_responses(row_count=4000), np.random.default_rng(0)
    frame["q1"] = (frame["q1"] + (frame["g"] == "b") * (rng.random(4000) < 0.2)).clip(upper=5)
    return Pipeline(scales=THREE_SCALES, group="g", estimator=estimator, draws=20).run(frame)


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_biased_item_is_freed_although_the_omnibus_invariance_test_passes(estimator):
    analysis = run_with_slightly_biased_item(estimator)
    invariance = analysis.confirmation.invariance
    assert (invariance.freed, invariance.standouts) == (("q1",), ("q1",))
    assert invariance.level not in ("scalar", "strict")
    assert not invariance.table.loc["scalar", "holds"]
    assert invariance.table.loc["partial scalar", "holds"]


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_single_item_tests_and_partial_invariance_are_reported_only_with_a_biased_item(estimator):
    analysis = run_with_slightly_biased_item(estimator)
    frame = simulate_responses(row_count=4000)
    assert "single-item tests" not in render_report_text(frame, group="g", estimator=estimator)
    assert "With q1 freed, partial" in get_report_text(analysis)
    assert "The groups' means can therefore be compared" not in get_report_text(analysis)


@cache
def run_without_anchor_items():
    frame = simulate_responses(row_count=2000)
    for item, shift in {"q0": 2, "q1": 1, "q2": -1}.items():
        frame[item] = frame[item] + shift * (frame["g"] == "b")
    return Pipeline(scales=THREE_SCALES, group="g", scale=(0, 7), draws=20).run(frame)


def test_latent_means_are_omitted_without_anchor_items():
    analysis = run_without_anchor_items()
    assert analysis.confirmation.invariance.latent_means is None
    assert "latent-means" not in analysis.table_names


def test_message_says_that_groups_without_anchor_items_cannot_be_compared():
    analysis = run_without_anchor_items()
    assert "cannot be compared" in str(get_findings(analysis, "groups-differ")[0])


def test_small_group_and_empty_response_category_give_findings():
    frame = simulate_responses()
    frame.loc[:9, "g"] = "tiny"
    frame.loc[frame["g"] == "b", "q2"] = frame["q2"].clip(lower=2)
    analysis = Pipeline(scales=THREE_SCALES, group="g", estimator="wlsmv", draws=20).run(frame)
    assert list(analysis.confirmation.invariance.sizes.index) == ["a", "b"]
    assert get_findings(analysis, "group-unfitted")[0].items == ("tiny",)
    assert get_findings(analysis, "categories-merged")[0].items == ("q2",)
    single_group_analysis = Pipeline(scales=THREE_SCALES, group="g", draws=20).run(frame[frame["g"] != "b"])
    assert single_group_analysis.confirmation.invariance is None
    assert get_findings(single_group_analysis, "invariance-untested")


def simulate_weighted_groups(seed):
    frame = simulate_factor_model(seed, 240, [4, 4, 4])[0]
    return frame.assign(g=[0, 1] * 120, w=np.random.default_rng(seed).lognormal(0, 0.7, 240))


def test_calibrated_difference_test_refers_yuans_statistic_to_an_f_distribution():
    frame = simulate_weighted_groups(0)
    table = confirm(frame, scales=THREE_SCALES, group="g", weight="w", estimator="mlr").invariance.table[1:]
    sums = [(frame["w"] ** power).groupby(frame["g"]).sum() for power in (1, 2, 4)]
    multiplier = 1 - (2 * 12 + 11 + 4 * 3) / (6 * stats.hmean(sums[0] ** 2 / sums[1]))
    statistics, df = multiplier * table["delta_chi_square"], table["delta_df"]
    expected = stats.f.sf(statistics / df, df, df * (sums[1] ** 2 / (4 * sums[2])).sum())
    assert_close(table["delta_calibrated_p_value"], expected, 1e-10)


@pytest.mark.parametrize("is_bifactor", [False, True])
def test_bifactor_difference_test_adds_a_degree_of_freedom_for_each_specific_factor(is_bifactor):
    rng = np.random.default_rng(1)
    general_loadings = np.tile([0.3, 0.5, 0.6, 0.7], 3) if is_bifactor else np.full(12, 0.5)
    values = rng.normal(size=(500, 1)) * general_loadings + 0.5 * rng.normal(size=(500, 3)).repeat(4, axis=1)
    frame = pd.DataFrame(values + 0.6 * rng.normal(size=(500, 12))).add_prefix("q")
    row = Pipeline(scales=THREE_SCALES, estimator="ml", draws=10).run(frame).structures.loc["bifactor"]
    multiplier = 1 - (2 * 12 + 11 + 4 * 4) / (6 * 500)
    expected = stats.chi2.sf(multiplier * row["delta_chi_square"], row["delta_df"] + 3)
    assert row["delta_calibrated_p_value"] == pytest.approx(expected, rel=1e-9)
    assert (expected < 0.05) == is_bifactor


def test_invariance_level_passing_only_the_calibrated_test_is_reported():
    pipeline = Pipeline(scales=THREE_SCALES, group="g", weight="w", draws=10)
    for seed in range(40):
        analysis = pipeline.run(simulate_weighted_groups(seed))
        table = analysis.confirmation.invariance.table
        passed = table[(table["delta_p_value"] < 0.01) & (table["delta_calibrated_p_value"] >= 0.01)]
        assert ("which has a small-sample correction" in get_report_text(analysis)) == (len(passed) > 0)
        if len(passed):
            p_value = f"{passed['delta_calibrated_p_value'].iloc[0]:.3f}"[1:]
            assert f"the decision is based on p = {p_value}, which" in get_report_text(analysis)
            return
    pytest.fail("The standard and calibrated tests agree for all 40 seeds.")


def test_structure_passing_only_the_calibrated_test_is_reported():
    scales = THREE_SCALES | {"W": ["q12:q15"]}
    for seed in range(40):
        frame = simulate_factor_model(seed, 120, [4] * 4)[0].assign(
            w=np.random.default_rng(seed).lognormal(0, 0.7, 120)
        )
        analysis = Pipeline(scales=scales, weight="w", draws=10).run(frame)
        table = analysis.structures
        passed = table["delta_calibrated_p_value"][table["delta_p_value"] < 0.05].loc[lambda p: p >= 0.05]
        printed = re.findall(
            r"With a more conservative reference distribution, p = (\.\d+)", get_report_text(analysis)
        )
        assert_close(printed, passed, 5e-4)
        if printed:
            return
    pytest.fail("The standard and calibrated tests agree for all 40 seeds.")
