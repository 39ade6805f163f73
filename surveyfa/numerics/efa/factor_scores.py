"""Factor scores. A row with missing values is scored from its observed items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints, compute_matrix_power, get_diagonal
from surveyfa.numerics.correlation.missing_data import (
    MissingPatterns,
    compute_precision_matrix,
    iter_missing_patterns,
)
from surveyfa.numerics.correlation.moments import BLOCK_CELLS
from surveyfa.numerics.efa.extraction import MIN_UNIQUENESS
from surveyfa.numerics.threads import make_slices, map_parallel

MAX_ERROR_INFLATION = 25
"""A Bartlett score is NaN when missing values multiply its error variance by more than this."""


def has_enough_responses(
    response_counts: Floats | Ints, item_counts: Floats | int, min_share: float
) -> Bools:
    """Return whether `response_counts` reach `min_share` of `item_counts`, allowing for rounding."""
    return response_counts >= min_share * item_counts - 1e-9


@dataclass(frozen=True, eq=False)
class ScoreFormula:
    """Factor scoring by the regression, Bartlett, Anderson-Rubin or ten Berge method.

    Each method multiplies the standardised responses by a (p, k) basis G, and then by a (k, k) correction.
    `correlations` is (p, p), `pattern` (p, k) and `phi` (k, k). See Thurstone (1935), Bartlett (1937),
    Anderson and Rubin (1956), and ten Berge, Krijnen, Wansbeek and Shapiro (1999).
    """

    method: str
    correlations: Floats
    pattern: Floats
    phi: Floats
    counted_items: Floats
    """(p, k): 1 where the item counts towards the factor's `min_answered`."""
    min_answered: float

    @cached_property
    def weights(self) -> Floats:
        """The (p, k) factor score coefficients for a complete row of standardised responses."""
        return self._basis @ self._compute_correction(self._basis)

    @property
    def determinacy(self) -> Floats:
        """(k,): each factor's correlation with its regression estimate (Grice, 2001)."""
        structure = self.pattern @ self.phi
        squared: Floats = (structure * (self._pseudo_inverse @ structure)).sum(axis=0)
        return np.sqrt(squared.clip(0, 1))

    def compute_scores(self, values: Floats, means: Floats, sds: Floats, complete_only: bool) -> Floats:
        """Return the (n, k) factor scores of (n, p) `values`, standardised by `means` and `sds`.

        A score is NaN if under `min_answered` of the factor's items are answered or, with `complete_only`, if
        any value in the row is missing.
        """
        weights = self.weights

        def score_block(rows: slice) -> Floats:
            z = np.subtract(values[rows], means, order="C")
            z /= sds
            is_missing = np.isnan(z)
            z[is_missing] = 0
            scores = z @ weights
            if (incomplete := np.flatnonzero(is_missing.any(axis=1))).size:
                scores[incomplete] = (
                    np.nan
                    if complete_only
                    else self._score_incomplete_rows(z[incomplete], is_missing[incomplete])
                )
            return scores

        return np.concatenate(
            list(map_parallel(score_block, make_slices(len(values), 4 * BLOCK_CELLS // len(means)), "Scores"))
        )

    def _score_incomplete_rows(self, z: Floats, is_missing: np.ndarray) -> Floats:
        """Return the scores of standardised rows `z`, which hold 0 where missing and are overwritten."""
        scores = np.full((len(z), len(self.phi)), np.nan)
        # With missing values at their conditional expectations, R⁻¹ acts as the observed items' inverse.
        projected = z @ self._precision if self._uses_inverse_correlations else z
        for patterns in iter_missing_patterns(is_missing):
            covariances = (
                patterns.compute_conditional_covariances(self._precision)
                if self._uses_inverse_correlations
                else None
            )
            if covariances is not None:
                patterns.fill_expectations(z, projected, covariances)
            scores[patterns.rows] = z[patterns.rows] @ self._basis
            if self.method != "regression":
                corrections = self._compute_correction(self._compute_pattern_bases(patterns, covariances))
                scores[patterns.rows] = np.einsum(
                    "ri,rij->rj", scores[patterns.rows], corrections[patterns.pattern_index]
                )
        is_scorable = has_enough_responses(
            ~is_missing @ self.counted_items, self.counted_items.sum(axis=0), self.min_answered
        )
        return np.where(is_scorable, scores, np.nan)

    def _compute_pattern_bases(self, patterns: MissingPatterns, covariances: Floats | None) -> Floats:
        """Return the (patterns, p, k) bases from the observed items, with zero rows for the missing."""
        bases = np.tile(self._basis, (len(patterns.missing_items), 1, 1))
        if covariances is not None:
            bases -= self._precision[patterns.missing_items].mT @ (
                covariances @ self._basis[patterns.missing_items]
            )
        bases[np.arange(len(bases))[:, None], patterns.missing_items] = 0
        return bases

    def _compute_correction(self, basis: Floats) -> Floats:
        """Return the method's (..., k, k) correction matrix for a (..., p, k) `basis`."""
        if self.method == "regression":
            return np.eye(len(self.phi))
        if self.method == "bartlett":
            ridge = 1e-12 * np.eye(len(self.phi))
            error_covariances, complete_error_covariances = (
                np.linalg.inv(self.pattern.T @ g + ridge) for g in (basis, self._basis)
            )
            is_unstable = get_diagonal(error_covariances) > MAX_ERROR_INFLATION * np.maximum(
                get_diagonal(complete_error_covariances), 0.2
            )
            return np.where(is_unstable[..., None, :], np.nan, error_covariances)
        whitening = compute_matrix_power(basis.mT @ (self.correlations @ basis), -0.5)
        return whitening @ compute_matrix_power(self.phi, 0.5) if self.method == "tenberge" else whitening

    @property
    def _uses_inverse_correlations(self) -> bool:
        return self.method in ("regression", "tenberge")

    @cached_property
    def _basis(self) -> Floats:
        """G, (p, k), for a complete row."""
        if self._uses_inverse_correlations:
            phi = self.phi if self.method == "regression" else compute_matrix_power(self.phi, 0.5)
            return self._pseudo_inverse @ self.pattern @ phi
        uniquenesses = 1 - (self.pattern @ self.phi * self.pattern).sum(axis=1, keepdims=True)
        return self.pattern / uniquenesses.clip(MIN_UNIQUENESS)

    @cached_property
    def _pseudo_inverse(self) -> Floats:
        return compute_matrix_power(self.correlations, -1)

    @cached_property
    def _precision(self) -> Floats:
        return compute_precision_matrix(self.correlations)
