"""The bootstrap by respondent, and the alignment of refitted factors with the original ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import linear_sum_assignment

from surveyfa.numerics.arrays import Floats, Ints, divide_safely
from surveyfa.numerics.inference.wald import UPPER_QUANTILE


def draw_resamples(
    rng: np.random.Generator, resample_count: int, respondent_index: Ints, eligible_respondents: Ints
) -> NDArray[np.uint8]:
    """Return the (resamples, n) frequency of each row in a cluster bootstrap by respondent.

    Each resample draws len(`eligible_respondents`) of them, with replacement. `respondent_index` is (n,). See
    Field and Welsh (2007).
    """
    repeats = np.empty((resample_count, len(respondent_index)), np.uint8)
    respondent_count = int(respondent_index.max()) + 1
    for row in repeats:
        drawn = eligible_respondents[rng.integers(len(eligible_respondents), size=len(eligible_respondents))]
        row[:] = np.bincount(drawn, minlength=respondent_count)[respondent_index]
    return repeats


def compute_percentile_interval(resampled: NDArray[Any]) -> Floats:
    """Return the (2, ...) 95% bootstrap percentile limits over the first axis of `resampled`.

    `resampled` is (B, ...). See Efron and Tibshirani (1993).
    """
    return np.asarray(np.quantile(resampled, [1 - UPPER_QUANTILE, UPPER_QUANTILE], axis=0), float)


def compute_symmetric_interval(resampled: Floats, correlations: Floats) -> Floats:
    """Return (2, ...) limits around `correlations`, using the percentile interval's longer side.

    Rotation shrinks factor correlations in a sample and again in its resamples, so the population value tends
    to lie on the side that the resamples do not cover. `resampled` is (B, ...).
    """
    half_width = abs(compute_percentile_interval(resampled) - correlations).max(axis=0)
    return np.clip([correlations - half_width, correlations + half_width], -1, 1)


def compute_congruence(loadings: Floats, target: Floats) -> Floats:
    """Return Tucker's congruence: entry (i, j) compares column i of `loadings` with j of `target`.

    `loadings` and `target` are (..., p, k), and the result is (..., k, k). See Tucker (1951).
    """
    norm_products = (
        np.linalg.norm(loadings, axis=-2)[..., None] * np.linalg.norm(target, axis=-2)[..., None, :]
    )
    return divide_safely(loadings.mT @ target, norm_products)


def find_factor_alignment(loadings: Floats, target: Floats) -> Floats:
    """Return the (B, k, k) signed permutations P that make `loadings` @ P most like `target`.

    `loadings` is (B, p, k) and `target` (p, k). Conflicting matches are solved as a linear assignment
    problem.
    """
    congruences = np.nan_to_num(compute_congruence(loadings, target))
    permutations = np.eye(target.shape[-1])[abs(congruences).argmax(axis=-1)]
    for conflict_index in np.flatnonzero((permutations.sum(axis=-2) != 1).any(axis=-1)):
        assignment = linear_sum_assignment(-abs(congruences[conflict_index]))[1]
        permutations[conflict_index] = np.eye(target.shape[-1])[assignment]
    return np.where(congruences < 0, -permutations, permutations)
