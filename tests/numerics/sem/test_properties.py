"""Transformations that leave a fit unchanged, and the definitions of derived statistics."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from surveyfa.numerics.sem import (
    full_information,
    missing_patterns,
    normal,
    objective,
    sampling_correlations,
    saturated,
    validity,
)
from surveyfa.numerics.sem.difference_test import compare_nested_models
from surveyfa.numerics.sem.fit_indices import _solve_noncentrality
from surveyfa.numerics.sem.fitting import fit_cfa
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.sample import make_sample_from_correlations, make_sample_from_rows

ESTIMATOR_CASES = pytest.mark.parametrize(
    ("estimator", "missing_share"), [("ml", 0), ("mlr", 0), ("mlr", 0.1), ("wlsmv", 0.1)]
)


def flatten_fit_statistics(fitted):
    parts = [
        astuple(fitted.fit_indices)[:10],
        *fitted.solution,
        *fitted.standard_errors,
        fitted.modification_indices.chi_square,
    ]
    return np.concatenate(parts, axis=None)


@ESTIMATOR_CASES
def test_a_fit_is_invariant_to_units_row_order_and_empty_or_zero_weight_rows(
    estimator, missing_share, simulate_responses
):
    values, pattern = simulate_responses(category_count=5, missing_share=missing_share)
    baseline = fit_cfa(CfaModel(pattern), make_sample_from_rows(values, estimator))
    units = 10.0 ** np.arange(-6, 6)
    transformed = np.vstack([(values[::-1] + 1000) * units, np.full(12, np.nan), np.full(12, 99)])
    weights = np.r_[np.full(401, 2.5), 0]
    assert_allclose(
        flatten_fit_statistics(
            fit_cfa(CfaModel(pattern), make_sample_from_rows(transformed, estimator, weights))
        ),
        flatten_fit_statistics(baseline),
        atol=1e-5,
    )


@ESTIMATOR_CASES
def test_a_fit_is_invariant_to_the_order_of_items_and_factors(estimator, missing_share, simulate_responses):
    values, pattern = simulate_responses(category_count=5, missing_share=missing_share)
    order = np.random.default_rng(0).permutation(12)
    baseline = fit_cfa(CfaModel(pattern, ((0, 5),), "second-order"), make_sample_from_rows(values, estimator))
    pair = tuple(np.argsort(order)[[5, 0]])
    permuted = fit_cfa(
        CfaModel(pattern[order, ::-1], (pair,), "second-order"),
        make_sample_from_rows(values[:, order], estimator),
    )
    assert_allclose(astuple(permuted.fit_indices)[:10], astuple(baseline.fit_indices)[:10], atol=1e-5)
    for actual, expected in [
        (permuted.solution, baseline.solution),
        (permuted.standard_errors, baseline.standard_errors),
    ]:
        assert_allclose(actual.loadings, expected.loadings[order, ::-1], atol=1e-5)
        assert_allclose(actual.general_loadings, expected.general_loadings[::-1], atol=1e-5)
        assert_allclose(actual.correlated_errors, expected.correlated_errors, atol=1e-5)


@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_integer_weights_give_the_same_estimates_as_repeated_rows(missing_share, simulate_responses):
    values, pattern = simulate_responses(missing_share=missing_share)
    counts = 1 + np.arange(400) % 3
    weighted = fit_cfa(CfaModel(pattern), make_sample_from_rows(values, "mlr", 1.0 * counts))
    repeated = fit_cfa(CfaModel(pattern), make_sample_from_rows(values.repeat(counts, axis=0), "mlr"))
    assert_allclose(weighted.solution.loadings, repeated.solution.loadings, atol=1e-5)
    assert (weighted.standard_errors.loadings > repeated.standard_errors.loadings)[pattern].all()


@ESTIMATOR_CASES
def test_duplicating_the_rows_doubles_the_test_statistic(estimator, missing_share, simulate_responses):
    # The original has fewer rows than moments and the duplicate more, so both forms of G are used.
    values, pattern = simulate_responses(60, category_count=3, missing_share=missing_share / 2)
    original, duplicated = (
        fit_cfa(CfaModel(pattern), make_sample_from_rows(np.tile(values, (k, 1)), estimator)) for k in (1, 2)
    )
    size_ratio = duplicated.sample.effective_n / original.sample.effective_n
    assert_allclose(duplicated.test, [size_ratio * original.test.unscaled, *original.test[1:]], rtol=1e-5)
    assert_allclose(
        duplicated.standard_errors.loadings * size_ratio**0.5, original.standard_errors.loadings, atol=1e-5
    )


@pytest.mark.parametrize("estimator", ["mlr", "wlsmv"])
def test_small_blocks_and_single_precision_match_the_default_fit(estimator, simulate_responses, monkeypatch):
    values, pattern = simulate_responses(1200, category_count=5, missing_share=0.25)
    baseline = flatten_fit_statistics(fit_cfa(CfaModel(pattern), make_sample_from_rows(values, estimator)))
    for module in [full_information, saturated, sampling_correlations]:
        monkeypatch.setattr(module, "choose_float_dtype", lambda _: objective.choose_float_dtype(10**6))
    for module, name in [
        (missing_patterns, "MAX_BLOCK_ELEMENTS"),
        (sampling_correlations, "MAX_BLOCK_ELEMENTS"),
        (normal, "BLOCK_CELLS"),
    ]:
        monkeypatch.setattr(module, name, 1)
    assert_allclose(
        flatten_fit_statistics(fit_cfa(CfaModel(pattern), make_sample_from_rows(values, estimator))),
        baseline,
        rtol=1e-4,
        atol=1e-4,
    )


def test_a_correlation_matrix_gives_the_same_fit_as_raw_data(simulate_responses):
    values, pattern = simulate_responses()
    samples = make_sample_from_rows(values, "ml"), make_sample_from_correlations(np.corrcoef(values.T), 400)
    assert_allclose(
        *(flatten_fit_statistics(fit_cfa(CfaModel(pattern), sample)) for sample in samples), atol=1e-7
    )


def test_a_factor_is_reflected_so_that_its_loadings_have_a_positive_sum(simulate_responses):
    values, pattern = simulate_responses()
    signs = np.array([-1, 1, 1, 1, -1, -1, -1, -1, 1, 1, 1, 1])
    baseline, reflected = (
        fit_cfa(CfaModel(pattern, (), "second-order"), make_sample_from_rows(x, "ml"))
        for x in (values, values * signs)
    )
    assert_allclose(
        reflected.solution.loadings, baseline.solution.loadings * np.c_[[-1] + [1] * 11], atol=1e-5
    )
    assert_allclose(
        reflected.solution.general_loadings, baseline.solution.general_loadings * [1, -1, 1], atol=1e-5
    )


@ESTIMATOR_CASES
def test_difference_tests_of_nested_and_equivalent_structures(estimator, missing_share, simulate_responses):
    values, pattern = simulate_responses(category_count=5, missing_share=missing_share)
    sample = make_sample_from_rows(values, estimator)
    one_factor, second_order, correlated = (
        fit_cfa(model, sample)
        for model in [
            CfaModel(np.ones((12, 1), bool)),
            CfaModel(pattern, (), "second-order"),
            CfaModel(pattern),
        ]
    )
    assert compare_nested_models(one_factor, correlated).p_value < 1e-10
    # With three factor_count, the second-order model is equivalent to the correlated one.
    assert_allclose(astuple(second_order.fit_indices)[:10], astuple(correlated.fit_indices)[:10], atol=1e-4)
    assert np.isnan(compare_nested_models(second_order, correlated).p_value)


@ESTIMATOR_CASES
def test_the_difference_from_a_saturated_model_is_the_test_of_fit(
    estimator, missing_share, simulate_responses
):
    values, pattern = simulate_responses(3000, factor_count=1, category_count=5, missing_share=missing_share)
    sample = make_sample_from_rows(values, estimator)
    restricted = fit_cfa(CfaModel(pattern), sample)
    saturated = fit_cfa(CfaModel(pattern, ((0, 1), (0, 2))), sample)
    assert saturated.is_admissible
    assert astuple(saturated.fit_indices)[:2] == (0, 0)
    assert astuple(saturated.fit_indices)[3:8] == (1, 1, 0, 0, 0)
    assert compare_nested_models(restricted, saturated).chi_square == pytest.approx(
        restricted.fit_indices.chi_square, rel=0.02
    )


@pytest.mark.parametrize(("chi_square", "df"), [(30, 10), (9e4, 8000), (1.1e5, 8000), (3e6, 20)])
@pytest.mark.parametrize("level", [0.05, 0.95])
def test_the_rmsea_noncentrality_inverts_the_noncentral_chi_square_cdf(chi_square, df, level):
    assert stats.ncx2.cdf(chi_square, df, _solve_noncentrality(chi_square, df, level)) == pytest.approx(
        level, abs=1e-4
    )


def test_composite_reliability_ave_and_htmt_match_their_formulas(simulate_responses):
    values, pattern = simulate_responses()
    model = CfaModel(pattern, ((0, 1), (2, 7)))
    solution = fit_cfa(model, make_sample_from_rows(values, "ml")).solution
    loadings, uniquenesses = solution.loadings[:4, 0], solution.uniquenesses[:4]
    error_covariance = solution.correlated_errors[0] * np.sqrt(uniquenesses[0] * uniquenesses[1])
    reliability = loadings.sum() ** 2 / (loadings.sum() ** 2 + uniquenesses.sum() + 2 * error_covariance)
    assert validity.compute_composite_reliability(model, solution, model.pattern * 1.0)[0] == pytest.approx(
        reliability
    )
    assert validity.compute_average_variance_extracted(model, solution)[0] == pytest.approx(
        np.mean(loadings**2)
    )

    correlations = np.corrcoef(values.T)
    monotrait_means = [
        correlations[item_slice, item_slice][np.triu_indices(4, 1)].mean()
        for item_slice in (slice(4), slice(4, 8))
    ]
    assert validity.compute_htmt(pattern, correlations)[0, 1] == pytest.approx(
        correlations[:4, 4:8].mean() / np.sqrt(np.prod(monotrait_means))
    )


def test_bifactor_omega_and_explained_common_variance_match_their_formulas():
    pattern, general_loadings = np.eye(3, dtype=bool).repeat(4, axis=0), np.tile([0.4, 0.5, 0.6, 0.7], 3)
    correlations = np.outer(general_loadings, general_loadings) + 0.25 * (pattern @ pattern.T)
    np.fill_diagonal(correlations, 1)
    model = CfaModel(pattern, (), "bifactor")
    solution = fit_cfa(model, make_sample_from_correlations(correlations, 500)).solution
    assert_allclose(solution.loadings, np.c_[0.5 * pattern, general_loadings], atol=1e-5)
    assert validity.compute_omega_hierarchical(model, solution) == pytest.approx(
        general_loadings.sum() ** 2 / correlations.sum(), 1e-5
    )
    assert validity.compute_explained_common_variance(solution) == pytest.approx(3.78 / 6.78, 1e-5)
    assert_allclose(
        validity.compute_composite_reliability(model, solution, model.pattern * 1.0),
        (2.2**2 + 4) / correlations[:4, :4].sum(),
        1e-5,
    )
