"""Cached extractions and rotations of one correlation matrix, for different numbers of factors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.smoothing import are_eigenvalues_above
from surveyfa.numerics.efa.conventions import CONVENTIONS
from surveyfa.numerics.efa.extraction import ExtractionResult, extract_factors
from surveyfa.numerics.efa.rotation import (
    BestRotation,
    RotationResults,
    compute_transformation,
    find_best_rotation,
    screen_starts,
)
from surveyfa.numerics.efa.rotation_criteria import Rotation, make_rotations
from surveyfa.numerics.threads import map_parallel
from surveyfa.sample.correlation import CorrelationEstimate

MIN_PARALLEL_ITEM_COUNT = 60
"""With fewer items, an extraction is too fast to benefit from a thread."""


class ExtractionMethod(NamedTuple):
    """An extraction method, with the name of the software conventions that it follows."""

    extraction: str = "minres"
    conventions: str = "default"

    def refit_loadings(
        self, matrices: Floats, factor_count: int, uniquenesses: Floats
    ) -> tuple[Floats, Ints]:
        """Return unrotated loadings for a stack of correlation matrices, and the indices fitted.

        `matrices` is (samples, items, items), the loadings are (fitted, items, factors), and `uniquenesses`
        are the start values. A matrix is skipped if it has NaN, is not positive definite (except for
        principal components), or gives a factor without variance.
        """
        fitted_indices = np.flatnonzero(~np.isnan(matrices).any(axis=(1, 2)))
        if self.extraction != "principal":
            fitted_indices = fitted_indices[are_eigenvalues_above(matrices[fitted_indices], 1e-10)]
        loadings, _ = extract_factors(
            matrices[fitted_indices],
            factor_count,
            self.extraction,
            CONVENTIONS[self.conventions],
            uniquenesses,
        )
        is_full_rank = has_variance(loadings).all(axis=-1)
        return loadings[is_full_rank], fitted_indices[is_full_rank]


class RotatedCandidate(NamedTuple):
    """The rotation of a candidate solution. `rotation` is None if it is left unrotated."""

    rotation: Rotation | None
    optimum: BestRotation
    rotation_matrix: Floats
    """(factors, factors): pattern = unrotated loadings @ rotation_matrix."""


class CandidateSolutions:
    """Factor solutions of one correlation matrix. Each extraction is computed once and cached."""

    def __init__(self, matrix: Floats, seed: int) -> None:
        self._matrix, self._seed = matrix, seed
        self._extraction_cache: dict[tuple[int, ExtractionMethod], ExtractionResult] = {}
        self._screening_cache: dict[tuple[int, ExtractionMethod, str], RotationResults] = {}

    def extract_solutions(
        self, factor_counts: Sequence[int], method: ExtractionMethod
    ) -> list[ExtractionResult]:
        """Return the extraction for each of `factor_counts`, computing uncached ones in parallel."""

        def extract_solution(factor_count: int) -> ExtractionResult:
            return extract_factors(
                self._matrix[None], factor_count, method.extraction, CONVENTIONS[method.conventions]
            )

        uncached_counts = [count for count in factor_counts if (count, method) not in self._extraction_cache]
        is_serial = len(self._matrix) < MIN_PARALLEL_ITEM_COUNT
        extractions = map_parallel(extract_solution, uncached_counts, is_serial=is_serial)
        for factor_count, extraction in zip(uncached_counts, extractions, strict=True):
            self._extraction_cache[factor_count, method] = extraction
        return [self._extraction_cache[factor_count, method] for factor_count in factor_counts]

    def extract_loadings(self, factor_count: int, method: ExtractionMethod) -> Floats:
        """Return the unrotated (items, factors) loadings."""
        return self.extract_solutions([factor_count], method)[0].loadings[0]

    def compute_approximate_pattern(
        self, factor_count: int, method: ExtractionMethod, rotation_name: str
    ) -> Floats:
        """Return the rotated pattern to about three decimals, enough to assign items to factors."""
        unrotated = self.extract_loadings(factor_count, method)
        if (rotation := self._get_rotation(factor_count, method, rotation_name)) is None:
            return unrotated
        screened = self._get_screened_rotation(factor_count, method, rotation_name)
        return unrotated @ compute_transformation(unrotated, screened.best_rotation_matrix, rotation)

    def rotate_solution(
        self, factor_count: int, method: ExtractionMethod, rotation_name: str
    ) -> RotatedCandidate:
        """Return the best multistart rotation; the identity for one factor or no rotation."""
        if (rotation := self._get_rotation(factor_count, method, rotation_name)) is None:
            return RotatedCandidate(None, BestRotation(np.eye(factor_count), True, 0), np.eye(factor_count))
        unrotated = self.extract_loadings(factor_count, method)
        optimum = find_best_rotation(
            unrotated, rotation, self._get_screened_rotation(factor_count, method, rotation_name)
        )
        return RotatedCandidate(
            rotation, optimum, compute_transformation(unrotated, optimum.rotation_matrix, rotation)
        )

    def _get_rotation(
        self, factor_count: int, method: ExtractionMethod, rotation_name: str
    ) -> Rotation | None:
        """Return the named rotation, or None for a single factor or for `none`."""
        rotation_by_name = make_rotations(len(self._matrix), factor_count, CONVENTIONS[method.conventions])
        return rotation_by_name.get(rotation_name) if factor_count > 1 else None

    def _get_screened_rotation(
        self, factor_count: int, method: ExtractionMethod, rotation_name: str
    ) -> RotationResults:
        """Return the cached low-precision result of rotating from every start."""
        if (key := (factor_count, method, rotation_name)) not in self._screening_cache:
            rotations = make_rotations(len(self._matrix), factor_count, CONVENTIONS[method.conventions])
            self._screening_cache[key] = screen_starts(
                self.extract_loadings(factor_count, method), rotations[rotation_name], self._seed
            )
        return self._screening_cache[key]


def has_variance(unrotated: Floats) -> Bools:
    """Return the (..., factors) mask of factors with a non-zero sum of squared loadings.

    A factor without variance cannot be rotated, named or scored.
    """
    return (unrotated**2).sum(axis=-2) > 1e-6


def make_candidate_solutions(correlation: CorrelationEstimate, settings: Settings) -> CandidateSolutions:
    """Return an empty cache of factor solutions for the correlation matrix."""
    return CandidateSolutions(correlation.matrix, settings.seed)
