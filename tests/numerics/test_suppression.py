"""Seeded properties of complementary suppression, against brute force and linear programming."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from surveyfa.numerics.inference.suppression import find_exposed_respondents, pad_remainder, suppress_cells


@pytest.mark.parametrize("seed", range(40))
def test_every_remainder_is_empty_or_has_at_least_five_respondents(seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice([-1, 0, 1, 2], 80, p=[0.02, 0.5, 0.42, 0.06])
    is_measured = rng.random((80, 3)) < [1, 0.9, 0.6]
    padded = pad_remainder(codes, is_measured, lambda: rng.permutation(80), 5)
    assert ((padded == codes) | (padded == -1)).all()
    assert (padded != codes).sum() <= 12
    for measured_mask in is_measured.T:
        counts = np.bincount(padded[measured_mask & (padded >= 0)])
        assert measured_mask.sum() - counts[counts >= 5].sum() not in range(1, 5)


def test_padding_leaves_complete_groups_unchanged():
    codes = np.arange(30) % 3
    assert (pad_remainder(codes, np.ones((30, 2), bool), pytest.fail, 5) == codes).all()


@pytest.mark.parametrize("seed", range(60))
def test_exposure_is_detected_when_unions_of_groups_differ_by_fewer_than_five(seed):
    rng = np.random.default_rng(seed)
    first_codes = rng.integers(0, 3, 60)
    second_codes = np.where(rng.random(60) < rng.choice([0, 0.05, 0.5]), rng.integers(0, 3, 60), first_codes)
    subsets = [np.array(bits) for bits in product([False, True], repeat=3)]
    is_exposed = any(
        0 < (first_subset[first_codes] != second_subset[second_codes]).sum() < 5
        for first_subset in subsets
        for second_subset in subsets
    )
    assert find_exposed_respondents(first_codes, second_codes, 5).any() == is_exposed


@pytest.mark.parametrize("seed", range(40))
def test_the_totals_determine_no_small_cell(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(5, 40, rng.integers(2, 6, 2)).astype(float)
    counts[rng.random(counts.shape) < 0.2] = rng.integers(1, 5)
    is_suppressed = suppress_cells(counts, 5)
    assert is_suppressed[counts < 5].all()
    assert is_suppressed.any() == (counts < 5).any()
    rows, columns = np.nonzero(is_suppressed)
    margins = np.vstack([np.eye(len(counts))[:, rows], np.eye(counts.shape[1])[:, columns]])
    for cell in np.eye(len(rows))[counts[is_suppressed] < 5]:
        low, high = (
            linprog(sign * cell, A_eq=margins, b_eq=margins @ counts[is_suppressed]) for sign in (1, -1)
        )
        assert -high.fun - low.fun >= 1
