"""Start values for the optimiser."""

import numpy as np

from surveyfa.numerics.arrays import (
    Floats,
    compute_column_signs,
    compute_outer,
    get_diagonal,
    to_correlations,
)
from surveyfa.numerics.sem.model import CfaModel, ParameterKind
from surveyfa.numerics.sem.ram_entries import RamEntries
from surveyfa.numerics.sem.sample import SampleStatistics

MAX_START_COMMUNALITY = 0.9
GENERAL_LOADING_RATIO = 0.8
"""A bifactor model's general loadings start at this multiple of the one-factor loadings."""


def compute_start_values(model: CfaModel, sample: SampleStatistics, entries: RamEntries) -> Floats:
    """Return (groups, entries) start values.

    All groups start from the same loadings, so that their factors have the same orientation.
    """
    means, covariances = map(
        np.array, zip(*(sample.split_moments(g.moments) for g in sample.groups), strict=True)
    )
    pooled = sum(c * g.n for c, g in zip(covariances, sample.groups, strict=True)) / np.array(sample.n)
    loadings, phi, general_loadings = _estimate_start_factors(model, to_correlations(pooled))
    communalities = ((loadings @ phi) * loadings).sum(axis=1)
    loadings *= np.sqrt(
        get_diagonal(pooled) * MAX_START_COMMUNALITY / np.maximum(communalities, MAX_START_COMMUNALITY)
    )[:, None]
    first, second = entries.first, entries.second
    values = np.zeros((len(means), len(first)))
    for kind, source in [
        (ParameterKind.LOADING, loadings),
        (ParameterKind.GENERAL_LOADING, np.outer(general_loadings, np.ones(model.factor_count))),
        (ParameterKind.FACTOR_VARIANCE, np.diag(1 - general_loadings**2) / 2),
        (ParameterKind.FACTOR_COVARIANCE, phi),
        (ParameterKind.UNIQUENESS, covariances * (1 - communalities.clip(0, MAX_START_COMMUNALITY)) / 2),
        (ParameterKind.INTERCEPT, means[..., None]),
        (ParameterKind.THRESHOLD, np.array([g.moments[:, sample.item_count :] for g in sample.groups])),
        (ParameterKind.SCALE, np.eye(sample.item_count)),
    ]:
        entry_mask = entries.kind == kind
        values[:, entry_mask] = source[..., first[entry_mask], second[entry_mask]]
    return values


def perturb_start_values(entries: RamEntries, values: Floats, seed: int) -> Floats:
    """Return `values` with each loading times a random multiplier, which reverses a few signs."""
    is_loading = entries.make_mask(ParameterKind.LOADING, ParameterKind.GENERAL_LOADING)
    return values * np.where(is_loading, np.random.default_rng(seed).uniform(-0.3, 1.3, len(is_loading)), 1)


def _estimate_start_factors(model: CfaModel, correlations: Floats) -> tuple[Floats, Floats, Floats]:
    """Return rough loadings, factor correlations, and loadings on the second-order factor."""
    pattern, general_loadings = model.pattern.astype(float), np.zeros(model.factor_count)
    if model.structure == "bifactor":
        general_column = GENERAL_LOADING_RATIO * _fit_single_factors(correlations, np.ones((len(pattern), 1)))
        specific_loadings = _fit_single_factors(correlations - general_column @ general_column.T, pattern)
        return np.hstack([specific_loadings, general_column]), np.eye(model.factor_count), general_loadings
    loadings = _fit_single_factors(correlations, pattern) / pattern.sum(axis=1, keepdims=True).clip(1)
    phi = _estimate_factor_correlations(correlations, loadings)
    if model.structure == "second-order":
        general_loadings[:-1] = _fit_single_factors(phi, np.ones((len(phi), 1)))[:, 0].clip(-0.9, 0.9)
        phi = compute_outer(general_loadings[:-1]) + np.diag(1 - general_loadings[:-1] ** 2)
    return loadings, phi, general_loadings


def _fit_single_factors(correlations: Floats, pattern: Floats) -> Floats:
    """Return one-factor loadings for the items of each `pattern` column, by damped least squares."""
    off_diagonal = correlations - np.diag(get_diagonal(correlations))
    # Signs follow the item with the largest squared correlations, to allow for reverse-keyed items.
    marker_items = ((off_diagonal**2 @ pattern + 1e-9) * pattern).argmax(axis=0)
    loadings = np.where(correlations[:, marker_items] < 0, -0.6, 0.6) * pattern
    for _ in range(6):
        other_squares = (loadings**2).sum(axis=0) - loadings**2
        updated_loadings = pattern * (off_diagonal @ loadings) / other_squares.clip(0.01)
        loadings = (loadings + updated_loadings).clip(-1.9, 1.9) / 2
    nonzero_loadings: Floats = np.copysign(abs(loadings).clip(0.1), loadings) * pattern
    return nonzero_loadings * compute_column_signs(nonzero_loadings)


def _estimate_factor_correlations(correlations: Floats, loadings: Floats) -> Floats:
    """Return the factor correlations, shrunk until the smallest eigenvalue is at least 0.1."""
    sums_of_squares = (loadings**2).sum(axis=0).clip(1e-9)
    off_diagonal = (
        loadings.T @ (correlations - np.eye(len(correlations))) @ loadings / compute_outer(sums_of_squares)
    )
    get_diagonal(off_diagonal)[:] = 0
    shrunk: Floats = off_diagonal * 0.9 / max(-np.linalg.eigvalsh(off_diagonal)[0], 0.9)
    return np.eye(len(sums_of_squares)) + shrunk
