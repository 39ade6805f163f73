"""Extraction, rotation and factor retention kernels."""

import numpy as np
import pytest
from scipy import optimize
from support import assert_close, load_complete_bfi, simulate_likert

from surveyfa import Pipeline
from surveyfa.numerics.efa.conventions import Conventions, PafStoppingRule
from surveyfa.numerics.efa.extraction import extract_factors
from surveyfa.numerics.efa.resampling import find_factor_alignment
from surveyfa.numerics.efa.retention import simulate_null_eigenvalues
from surveyfa.numerics.efa.rotation import rotate_loadings
from surveyfa.numerics.efa.rotation_criteria import make_rotations

ROTATIONS = make_rotations(9, 3, Conventions())


@pytest.mark.parametrize("name", ROTATIONS)
def test_rotation_criterion_gradient_matches_finite_differences(name):
    criterion, pattern = ROTATIONS[name].criterion, np.random.default_rng(0).normal(0, 0.5, (9, 3))
    perturbations = 1e-6 * np.eye(27).reshape(27, 9, 3)
    expected = (criterion(pattern + perturbations)[0] - criterion(pattern - perturbations)[0]) / 2e-6
    assert_close(criterion(pattern)[1].ravel(), expected, 1e-7)


@pytest.mark.parametrize("name", ROTATIONS)
def test_batched_rotation_matches_individual_rotations(name):
    matrices = np.array([simulate_likert(seed, items=9).corr() for seed in range(4)])
    unrotated = extract_factors(matrices, 3, "minres", Conventions()).loadings
    starts = np.tile(np.eye(3), (4, 1, 1))
    batched = rotate_loadings(unrotated, ROTATIONS[name], starts)
    assert batched.converged.all()
    assert_close(
        batched.rotation_matrices,
        [
            rotate_loadings(loadings[None], ROTATIONS[name], starts[:1]).rotation_matrices[0]
            for loadings in unrotated
        ],
        1e-5,
    )


@pytest.mark.parametrize("seed", range(6))
def test_minres_reaches_the_same_minimum_as_scipy(seed):
    matrix = simulate_likert(seed, rows=120, items=10).corr().to_numpy()
    k = 1 + seed % 3

    def compute_residual_sum_of_squares(flat_loadings):
        loadings = flat_loadings.reshape(10, k)
        return (np.triu(matrix - loadings @ loadings.T, 1) ** 2).sum()

    actual = extract_factors(matrix[None], k, "minres", Conventions())
    expected = optimize.minimize(
        compute_residual_sum_of_squares, np.linalg.eigh(matrix)[1][:, -k:].ravel(), tol=1e-10
    )
    assert actual.converged[0]
    assert_close(compute_residual_sum_of_squares(actual.loadings), expected.fun, 1e-9)


def test_principal_axis_iteration_converges_to_the_default_solution():
    matrix = load_complete_bfi().corr().to_numpy()[None]
    strict_conventions = Conventions(
        paf_stopping=PafStoppingRule(lambda change: abs(change).max(axis=-1), 5000, 1e-12)
    )
    assert_close(
        extract_factors(matrix, 6, "paf", strict_conventions).loadings,
        extract_factors(matrix, 6, "paf", Conventions()).loadings,
        1e-6,
    )


@pytest.mark.parametrize("method", ["minres", "ml"])
def test_overfactored_extraction_converges(method):
    matrices = np.array([simulate_likert(seed, rows=100, items=14).corr() for seed in range(40)])
    loadings, converged = extract_factors(matrices, 7, method, Conventions())
    assert converged.all()
    assert (loadings**2).sum(axis=-1).max() <= 0.995 + 1e-12


@pytest.mark.parametrize("row_count", [5, 40])
def test_wishart_draws_match_simulated_rows(row_count):
    noise = np.random.default_rng(1).normal(size=(6000, 8, row_count))
    simulated_eigenvalues = np.linalg.eigvalsh([np.corrcoef(table) for table in noise])[:, ::-1]
    actual = [
        simulate_null_eigenvalues(row_count - 1, np.ones((8, 8)), 6000, percentile, seed=0)
        for percentile in (50, 95)
    ]
    assert_close(actual, np.percentile(simulated_eigenvalues, [50, 95], axis=0), 0.15 / row_count**0.5)


def test_empirical_kaiser_criterion_matches_its_formula():
    table = Pipeline(draws=10).run(load_complete_bfi()).retention.table
    eigenvalues = table["eigenvalue"].to_numpy()
    expected = [
        max(1, (1 + (25 / 2436) ** 0.5) ** 2 * (25 - eigenvalues[:j].sum()) / (25 - j)) for j in range(25)
    ]
    assert_close(table["ekc"], expected, 1e-12)


def test_alignment_is_one_to_one_when_two_factors_are_similar():
    target = np.eye(3)
    loadings = np.array([[0.9, -0.8, 0], [0.1, -0.7, 0], [0, 0, -1]])
    assert_close(find_factor_alignment(loadings[None], target)[0], np.diag([1, -1, -1]), 0)
