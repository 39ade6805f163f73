"""Decision rules of the measurement invariance sequence."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from surveyfa.numerics.sem.fitting import fit_cfa
from surveyfa.numerics.sem.invariance import (
    CONSTRAINED_KINDS,
    fit_invariance_models,
    make_equality_constraints,
)
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.sample import make_sample_from_rows
from surveyfa.numerics.sem.score_tests import compute_score_tests

GROUP_INDEX = np.arange(1600) % 2
THRESHOLDS = [-1.2, -0.4, 0.4, 1.2]


def fit_two_group_sequence(values, pattern, estimator="ml", structure="correlated"):
    return fit_invariance_models(
        CfaModel(pattern, (), structure), make_sample_from_rows(values, estimator, group_codes=GROUP_INDEX)
    )


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
@pytest.mark.parametrize("structure", ["correlated", "second-order"])
def test_a_biased_item_is_freed_and_the_latent_mean_difference_is_recovered(
    estimator, structure, simulate_responses
):
    values, pattern = simulate_responses(1600)
    values[GROUP_INDEX == 1, 4:8] += 0.7 * 0.5
    values[GROUP_INDEX == 1, 2] += 0.8
    sequence = fit_two_group_sequence(
        1.0 * np.digitize(values, THRESHOLDS) if estimator == "wlsmv" else values,
        pattern,
        estimator,
        structure,
    )
    assert sequence.level == "metric"
    assert sequence.partial_level == sequence.steps[-1].level
    assert {step.level: step.freed_items for step in sequence.steps if step.freed_items} == {"scalar": (2,)}
    assert_allclose(sequence.latent_means.estimates, [[0, 0, 0], [0, 0.5, 0]], atol=0.15)
    assert_allclose(sequence.latent_means.standard_errors, [[0] * 3, [0.06] * 3], atol=0.01)


def test_two_anchor_items_stay_constrained_and_latent_means_are_omitted(simulate_responses):
    values, pattern = simulate_responses(1600)
    values[GROUP_INDEX == 1, :4] += [-1.5, -0.5, 0.5, 1.5]
    sequence = fit_two_group_sequence(values, pattern)
    assert (sequence.level, sequence.partial_level, sequence.steps[-1].level) == (
        "metric",
        "metric",
        "scalar",
    )
    assert [item < 4 for item in sequence.steps[-1].freed_items] == [True, True]
    assert sequence.latent_means is None


def test_an_item_with_noninvariant_thresholds_stays_free_at_later_levels(simulate_responses):
    values, pattern = simulate_responses(1600)
    responses = 1.0 * np.digitize(values, THRESHOLDS)
    responses[GROUP_INDEX == 1, 5] = np.digitize(values[GROUP_INDEX == 1, 5], [-1.2, -1.1, 1.1, 1.2])
    sequence = fit_two_group_sequence(responses, pattern, "wlsmv")
    assert [step.freed_items for step in sequence.steps] == [(), (5,), (), ()]
    assert [step.final.difference.df for step in sequence.steps[1:]] == [22, 8, 8]
    assert (sequence.level, sequence.partial_level) == ("configural", "scalar")


@pytest.mark.parametrize("level", ["metric", "scalar", "strict"])
def test_the_score_test_approximates_the_chi_square_difference(level, simulate_responses):
    values, pattern = simulate_responses(3000, missing_share=0.02)
    model, sample = CfaModel(pattern), make_sample_from_rows(values, "ml", group_codes=np.arange(3000) % 3)
    constrained = fit_cfa(model, sample, make_equality_constraints(level, sample, {}))
    relaxed = fit_cfa(
        model, sample, make_equality_constraints(level, sample, {level: (3,)}), warm_start=constrained
    )
    score_test = compute_score_tests(constrained, CONSTRAINED_KINDS[level], [3])[3]
    assert score_test == pytest.approx((constrained.test.unscaled - relaxed.test.unscaled, 2), rel=0.06)


@pytest.mark.parametrize(
    ("thresholds", "expected_levels"),
    [
        ([[-0.8], [0.2], [0.7]] * 4, [("scalar", ("thresholds", "metric"), 6)]),
        ([[-0.5, 0.5]] * 12, [("metric", ("thresholds",), 9), ("scalar", (), 9)]),
        (
            [[-0.8], [0.7], [0.2], [-0.4], [0.5]] + [THRESHOLDS] * 7,
            [("thresholds", (), 14), ("metric", (), 5), ("scalar", (), 8)],
        ),
    ],
)
def test_invariance_levels_are_merged_when_items_have_too_few_categories(
    thresholds, expected_levels, simulate_responses
):
    values, pattern = simulate_responses(1600)
    responses = np.column_stack(
        [
            np.digitize(column, item_thresholds)
            for column, item_thresholds in zip(values.T, thresholds, strict=True)
        ]
    )
    sequence = fit_two_group_sequence(1.0 * responses, pattern, "wlsmv")
    assert [
        (step.level, sequence.merged_levels.get(step.level, ()), step.initial.difference.df)
        for step in sequence.steps[1:]
    ] == expected_levels
    assert sequence.level == "scalar"


def test_a_category_that_is_empty_in_one_group_is_merged(simulate_responses):
    values, pattern = simulate_responses(1600, category_count=5)
    values[(values[:, 3] == 0) & (GROUP_INDEX == 1), 3] = 1
    sample = make_sample_from_rows(values, "wlsmv", group_codes=GROUP_INDEX)
    assert sample.merged_categories == ((3, (0, 1), (1,)),)
    values[values[:, 3] == 0, 3] = 1
    manually_merged = make_sample_from_rows(values, "wlsmv", group_codes=GROUP_INDEX)
    assert (
        fit_cfa(CfaModel(pattern), sample).fit_indices
        == fit_cfa(CfaModel(pattern), manually_merged).fit_indices
    )


def test_one_missing_value_in_one_group_has_negligible_effect_on_fit_indices(simulate_responses):
    values, pattern = simulate_responses(1600)
    complete_sequence = fit_two_group_sequence(values, pattern, "mlr")
    values[1, 0] = np.nan
    for actual, expected in zip(
        fit_two_group_sequence(values, pattern, "mlr").steps, complete_sequence.steps, strict=True
    ):
        assert_allclose(
            astuple(actual.final.fit.fit_indices)[:10],
            astuple(expected.final.fit.fit_indices)[:10],
            rtol=0.02,
            atol=0.02,
        )


def test_no_level_holds_without_a_configural_solution():
    covariances = np.array([[1, 0.4, 0.4], [0.4, 1, -0.2], [0.4, -0.2, 1]])
    sequence = fit_two_group_sequence(
        np.random.default_rng(0).multivariate_normal(np.zeros(3), covariances, 1600), np.ones((3, 1), bool)
    )
    assert (len(sequence.steps), sequence.level, sequence.latent_means) == (1, None, None)
