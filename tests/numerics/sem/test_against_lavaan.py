"""CFA fits and invariance sequences against the lavaan values that reference/confirmatory.R stores."""

import json
import re
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import ROOT

from surveyfa.numerics.sem.fitting import FittedModel, fit_cfa
from surveyfa.numerics.sem.invariance import InvarianceSequence, fit_invariance_models

LAVAAN = json.loads((ROOT / "tests/reference/confirmatory.json").read_bytes())


def assert_fit_indices_match(actual, expected):
    for name, value in expected.items():
        relative_tolerance = 1e-4 if name == "chi_square" else 1e-7
        absolute_tolerance = 2e-4 if name == "p_value" else 2e-5
        assert getattr(actual, name) == pytest.approx(
            value, rel=relative_tolerance, abs=absolute_tolerance
        ), name


class ModelCase(NamedTuple):
    """One fitted model, with its item and factor names and lavaan's values."""

    fit: FittedModel
    items: list[str]
    factors: list[str]
    expected: dict


class InvarianceCase(NamedTuple):
    """One fitted invariance sequence, with its item names and lavaan's values."""

    sequence: InvarianceSequence
    items: list[str]
    expected: dict


@pytest.fixture(scope="module", params=LAVAAN["models"])
def model_case(request, prepare_case):
    """Fit each stored model once, for all the tests that use it."""
    expected = LAVAAN["models"][request.param]
    model, sample, items = prepare_case(expected["case"])
    return ModelCase(fit_cfa(model, sample), items, [*expected["case"]["scales"], "General"], expected)


@pytest.fixture(scope="module", params=LAVAAN["invariance_sequences"])
def invariance_case(request, prepare_case):
    """Fit each stored invariance sequence once, for all the tests that use it."""
    expected = LAVAAN["invariance_sequences"][request.param]
    model, sample, items = prepare_case(expected["case"])
    # The stored partial models free items where a level's overall test has p < .05, and no others.
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("surveyfa.numerics.sem.invariance.INVARIANCE_SIGNIFICANCE_LEVEL", 0.05)
        monkeypatch.setattr("surveyfa.numerics.sem.invariance.MIN_EFFECT_SIZE", 10)
        return InvarianceCase(fit_invariance_models(model, sample), items, expected)


def get_parameter_value(solution, name, case):
    """Return the entry of `solution` for a `name` in lavaan's syntax, such as "F =~ x1"."""
    items, factors = case.items, case.factors
    left, operator, right = name.split()
    if operator == "=~":
        if right in factors:
            return solution.general_loadings[factors.index(right)]
        return solution.loadings[items.index(right), factors.index(left)]
    if left in factors:
        return solution.factor_correlations[factors.index(left), factors.index(right)]
    if left == right:
        return solution.uniquenesses[items.index(left)]
    pairs = [{items[i], items[j]} for i, j in case.fit.model.correlated_errors]
    return solution.correlated_errors[pairs.index({left, right})]


def list_parameter_values(solution, case):
    """Return the entries of `solution` in the order of lavaan's stored parameters."""
    return [get_parameter_value(solution, name, case) for name in case.expected["solution"]["name"]]


def find_candidate_indices(case):
    """Return the index in `modification_indices` of each of lavaan's stored candidate parameters."""
    candidates = case.fit.modification_indices
    pairs = [
        {(case.factors if is_loading else case.items)[left], case.items[right]}
        for is_loading, left, right in zip(
            candidates.is_loading, candidates.left, candidates.right, strict=True
        )
    ]
    return [pairs.index(set(name.split()[::2])) for name in case.expected["modifications"]["name"]]


def test_the_solution_is_admissible(model_case):
    assert model_case.fit.is_admissible


def test_fit_indices_match_lavaan(model_case):
    assert_fit_indices_match(model_case.fit.fit_indices, model_case.expected["fit"])


def test_standardised_estimates_match_lavaan(model_case):
    actual = list_parameter_values(model_case.fit.solution, model_case)
    assert_allclose(actual, model_case.expected["solution"]["estimate"], atol=5e-5)


def test_standard_errors_match_lavaan(model_case):
    actual = list_parameter_values(model_case.fit.standard_errors, model_case)
    assert_allclose(actual, model_case.expected["solution"]["se"], atol=5e-5)


def test_residual_correlations_match_lavaan(model_case):
    actual = model_case.fit.residuals[np.tril_indices(len(model_case.items), -1)]
    assert_allclose(actual, model_case.expected["residuals"], atol=5e-5)


def test_modification_indices_match_lavaan(model_case):
    actual = model_case.fit.modification_indices.chi_square[find_candidate_indices(model_case)]
    assert_allclose(actual, model_case.expected["modifications"]["index"], rtol=1e-3, atol=2e-3)


def test_the_largest_modification_indices_are_in_the_same_order_as_in_lavaan(model_case):
    chi_squares, indices = model_case.fit.modification_indices.chi_square, find_candidate_indices(model_case)
    assert_allclose(chi_squares[indices], chi_squares[: len(indices)], rtol=1e-3)


def test_expected_parameter_changes_match_lavaan(model_case):
    actual = model_case.fit.modification_indices.expected_change[find_candidate_indices(model_case)]
    assert_allclose(actual, model_case.expected["modifications"]["change"], rtol=1e-3, atol=2e-4)


def test_invariance_levels_and_freed_items_match_lavaan(invariance_case):
    sequence, items, expected = invariance_case
    assert [step.level for step in sequence.steps] == list(expected["fit"])
    freed_items = {items[item] for step in sequence.steps for item in step.freed_items}
    assert freed_items == set(re.findall(r"[A-Z]\d+", str(expected["partial"])))


def test_fit_indices_of_each_invariance_level_match_lavaan(invariance_case):
    for step in invariance_case.sequence.steps:
        assert_fit_indices_match(step.final.fit.fit_indices, invariance_case.expected["fit"][step.level])


def test_chi_square_differences_match_lavaan(invariance_case):
    actual = [step.final.difference.chi_square for step in invariance_case.sequence.steps[1:]]
    assert_allclose(actual, invariance_case.expected["differences"], rtol=1e-3)


def test_latent_means_and_their_standard_errors_match_lavaan(invariance_case):
    latent_means, expected = invariance_case.sequence.latent_means, invariance_case.expected
    assert_allclose(latent_means.estimates[1:].ravel(), expected["means"], atol=1e-4)
    assert_allclose(latent_means.standard_errors[1:].ravel(), expected["mean_standard_errors"], atol=1e-4)
