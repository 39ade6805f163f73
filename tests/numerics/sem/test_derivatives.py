"""Analytic derivatives against finite differences, at non-stationary parameter values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.fitting import build_identified_table
from surveyfa.numerics.sem.invariance import make_equality_constraints
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.sample import make_sample_from_rows
from surveyfa.numerics.sem.standardised import Standardiser

DATA_CONDITIONS = {
    "complete": ("mlr", None, 0),
    "incomplete": ("mlr", None, 0.15),
    "ordinal": ("wlsmv", 4, 0.1),
}


def differentiate_numerically(function, evaluation, step=1e-5):
    perturbations = np.eye(evaluation.table.parameter_count) * step
    return np.array(
        [
            function(evaluation.apply_step(perturbation)) - function(evaluation.apply_step(-perturbation))
            for perturbation in perturbations
        ]
    ) / (2 * step)


@pytest.fixture
def make_evaluation(simulate_responses):
    def evaluate_perturbed_start(condition, structure, group_count):
        estimator, category_count, missing_share = DATA_CONDITIONS[condition]
        values, pattern = simulate_responses(
            120, items_per_factor=3, category_count=category_count, missing_share=missing_share
        )
        pattern[0, 1] = structure == "correlated"
        model, rng = CfaModel(pattern, ((1, 5),), structure), np.random.default_rng(1)
        sample = make_sample_from_rows(
            values, estimator, rng.uniform(1, 3, 120), np.arange(120) % group_count
        )
        table = build_identified_table(
            model,
            sample,
            make_equality_constraints("scalar" if group_count > 1 else "configural", sample, {}),
        )
        parameters = table.to_parameters(table.start_values) + rng.uniform(0, 0.08, table.parameter_count)
        return model, ObjectiveEvaluation(table, sample.groups, parameters)

    return evaluate_perturbed_start


@pytest.mark.parametrize("condition", DATA_CONDITIONS)
@pytest.mark.parametrize(
    ("structure", "group_count"), [("correlated", 2), ("second-order", 2), ("bifactor", 1)]
)
def test_gradient_and_hessian_match_finite_differences(condition, structure, group_count, make_evaluation):
    evaluation = make_evaluation(condition, structure, group_count)[1]
    numerical = differentiate_numerically(
        lambda perturbed: np.r_[perturbed.value, perturbed.gradient], evaluation
    )
    assert_allclose(evaluation.gradient, numerical[:, 0], atol=1e-7)
    assert_allclose(evaluation.hessian, numerical[:, 1:], atol=1e-6)


@pytest.mark.parametrize("condition", ["complete", "incomplete"])
def test_casewise_scores_sum_to_the_gradient(condition, make_evaluation):
    evaluation = make_evaluation(condition, "correlated", 1)[1]
    weights = evaluation.groups[0].weights
    total = sum(
        scores @ weights[rows]
        for rows, scores in evaluation.discrepancies[0].iter_scores(evaluation.moment_derivatives[0])
    )
    assert_allclose(-total / len(weights), evaluation.gradient, atol=1e-10)


@pytest.mark.parametrize("condition", DATA_CONDITIONS)
def test_contracted_moment_derivatives_equal_the_information_matrix(condition, make_evaluation):
    evaluation = make_evaluation(condition, "second-order", 1)[1]
    moment_derivatives = evaluation.moment_derivatives[0]
    assert_allclose(
        moment_derivatives.compute_inner_products(
            evaluation.discrepancies[0].weight_derivatives(moment_derivatives)
        ),
        evaluation.information,
        atol=1e-10,
    )


@pytest.mark.parametrize("condition", ["incomplete", "ordinal"])
@pytest.mark.parametrize("structure", ["correlated", "second-order"])
def test_delta_method_standard_errors_match_the_numerical_jacobian(condition, structure, make_evaluation):
    model, evaluation = make_evaluation(condition, structure, 1)
    jacobian = differentiate_numerically(
        lambda perturbed: np.concatenate(Standardiser(model, perturbed).compute_solution(), axis=None),
        evaluation,
    )
    covariance_root = np.random.default_rng(2).normal(
        size=(evaluation.table.parameter_count, evaluation.table.parameter_count)
    )
    standard_errors = Standardiser(model, evaluation).compute_standard_errors(
        lambda derivatives: np.linalg.norm(derivatives @ covariance_root.T, axis=1)
    )
    standard_errors = np.concatenate(standard_errors, axis=None)
    assert_allclose(standard_errors, np.linalg.norm(covariance_root @ jacobian, axis=0), atol=1e-6)
