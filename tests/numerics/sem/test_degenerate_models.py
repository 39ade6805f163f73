"""Unidentified models, improper solutions and samples that cannot be fitted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from surveyfa.numerics.sem.exceptions import NotIdentifiedError, UnusableSampleError
from surveyfa.numerics.sem.fitting import fit_cfa
from surveyfa.numerics.sem.model import CfaModel, ParameterKind
from surveyfa.numerics.sem.sample import make_sample_from_correlations, make_sample_from_rows

ONE_FACTOR_PATTERN = np.ones((3, 1), bool)


def make_correlation_matrix(a, b, c):
    return np.array([[1, a, b], [a, 1, c], [b, c, 1]])


def make_pattern_and_sample(factor_correlations, items_per_factor=3, item_correlation=0.4):
    pattern = np.eye(len(factor_correlations), dtype=bool).repeat(items_per_factor, axis=0)
    correlations = item_correlation * pattern @ factor_correlations @ pattern.T
    np.fill_diagonal(correlations, 1)
    return pattern, make_sample_from_correlations(correlations, 300)


@pytest.mark.parametrize("estimator", ["ml", "wlsmv"])
def test_a_model_with_negative_df_is_not_identified(estimator, simulate_responses):
    values = simulate_responses(factor_count=2, category_count=5)[0]
    with pytest.raises(NotIdentifiedError) as exc_info:
        fit_cfa(CfaModel(ONE_FACTOR_PATTERN, ((0, 1),)), make_sample_from_rows(values[:, :3], estimator))
    assert exc_info.value.df == -1
    assert (ParameterKind.CORRELATED_ERROR, 0, 1, 0) in exc_info.value.parameters


@pytest.mark.parametrize("estimator", ["ml", "wlsmv"])
def test_a_second_order_model_of_two_factors_is_not_identified(estimator, simulate_responses):
    values, pattern = simulate_responses(factor_count=2, category_count=5)
    with pytest.raises(NotIdentifiedError) as exc_info:
        fit_cfa(CfaModel(pattern, (), "second-order"), make_sample_from_rows(values, estimator))
    assert {parameter.kind for parameter in exc_info.value.parameters} == {
        ParameterKind.GENERAL_LOADING,
        ParameterKind.FACTOR_VARIANCE,
    }


@pytest.mark.parametrize("estimator", ["ml", "wlsmv"])
def test_the_loading_of_a_single_item_factor_is_not_identified(estimator, simulate_responses):
    values, pattern = simulate_responses(factor_count=2, category_count=5)
    with pytest.raises(NotIdentifiedError) as exc_info:
        fit_cfa(CfaModel(pattern[:5]), make_sample_from_rows(values[:, :5], estimator))
    assert {
        parameter.first for parameter in exc_info.value.parameters if parameter.kind == ParameterKind.LOADING
    } == {4}


def test_a_negative_uniqueness_is_flagged_as_improper():
    fitted = fit_cfa(
        CfaModel(ONE_FACTOR_PATTERN),
        make_sample_from_correlations(make_correlation_matrix(0.8, 0.7, 0.4), 300),
    )
    assert fitted.converged
    assert fitted.violations == ((ParameterKind.UNIQUENESS, (0,), 0),)
    assert fitted.solution.uniquenesses[0] == pytest.approx(-0.4, abs=1e-5)


def test_a_negative_uniqueness_of_an_ordinal_item_is_flagged_as_improper():
    latent = np.random.default_rng(0).multivariate_normal(
        np.zeros(3), make_correlation_matrix(0.8, 0.7, 0.4), 500
    )
    fitted = fit_cfa(
        CfaModel(ONE_FACTOR_PATTERN), make_sample_from_rows(1.0 * np.digitize(latent, [-0.5, 0.5]), "wlsmv")
    )
    assert fitted.converged
    assert fitted.violations == ((ParameterKind.UNIQUENESS, (0,), 0),)


def test_a_factor_correlation_above_one_is_flagged_as_improper():
    pattern, sample = make_pattern_and_sample(make_correlation_matrix(1.1, 0.2, 0.2))
    fitted = fit_cfa(CfaModel(pattern), sample)
    assert fitted.violations == ((ParameterKind.FACTOR_COVARIANCE, (0, 1), 0),)
    assert fitted.solution.factor_correlations[0, 1] == pytest.approx(1.1, abs=1e-5)


def test_a_negative_disturbance_variance_converges_and_is_flagged_as_improper():
    pattern, sample = make_pattern_and_sample(make_correlation_matrix(0.8, 0.7, 0.4))
    fitted = fit_cfa(CfaModel(pattern, (), "second-order"), sample)
    assert fitted.converged
    assert fitted.violations == ((ParameterKind.FACTOR_VARIANCE, (0,), 0),)
    assert fitted.solution.general_loadings[0] == pytest.approx(1.4**0.5, abs=1e-5)


def test_a_fit_without_a_unique_finite_minimum_is_not_converged():
    divergent = fit_cfa(
        CfaModel(ONE_FACTOR_PATTERN),
        make_sample_from_correlations(make_correlation_matrix(0.4, 0.4, -0.2), 300),
    )
    pattern, sample = make_pattern_and_sample(np.eye(2), items_per_factor=2)
    for fitted in [divergent, fit_cfa(CfaModel(pattern), sample)]:
        assert not fitted.converged
        assert np.isnan(fitted.standard_errors.loadings[0, 0])
        assert not len(fitted.modification_indices.chi_square)


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_each_item_pair_with_zero_coverage_removes_one_degree_of_freedom(estimator, simulate_responses):
    values, pattern = simulate_responses(1500, category_count=5)
    values[::2, [0, 4]] = values[1::2, [1, 8]] = np.nan
    fitted = fit_cfa(CfaModel(pattern), make_sample_from_rows(values, estimator))
    assert fitted.is_admissible
    assert fitted.fit_indices.df == 51 - 4
    assert fitted.fit_indices.rmsea < 0.03
    assert np.isnan(fitted.residuals).sum() == 8
    assert_allclose(fitted.solution.loadings[pattern], 0.68, atol=0.1)
    assert (fitted.standard_errors.loadings[pattern] < 0.05).all()


def test_unusable_samples_raise_with_their_cause_group_and_items(simulate_responses):
    values = simulate_responses(category_count=5)[0]
    group_index, is_first_item = np.arange(400) % 2, np.arange(12) == 0
    for expected, rows, estimator, groups in [
        (("too-few-rows", 1, ()), values, "ml", 1 * (np.arange(400) < 12)),
        (
            ("constant", 1, (0,)),
            np.where(np.outer(group_index, is_first_item), 2, values),
            "wlsmv",
            group_index,
        ),
        (("constant", 0, (0,)), np.where(is_first_item, np.nan, values), "mlr", None),
        (
            ("no-pairs", 0, ()),
            np.where(np.c_[group_index, 1 - group_index], np.nan, values[:, :2]),
            "wlsmv",
            None,
        ),
        (("singular", 0, (1, 2, 12)), np.c_[values, values[:, 1] + values[:, 2]], "ml", None),
        (("too-many-categories", None, (0,)), simulate_responses()[0], "wlsmv", None),
        (
            ("no-shared-categories", None, (0,)),
            values + 10 * np.outer(group_index, is_first_item),
            "wlsmv",
            group_index,
        ),
    ]:
        with pytest.raises(UnusableSampleError) as exc_info:
            make_sample_from_rows(rows, estimator, group_codes=groups)
        assert (exc_info.value.cause, exc_info.value.group, exc_info.value.items) == expected


def test_responses_too_sparse_for_a_saturated_model_are_rejected(simulate_responses):
    with pytest.raises(UnusableSampleError, match="singular"):
        make_sample_from_rows(simulate_responses(30, missing_share=0.4)[0], "mlr")
