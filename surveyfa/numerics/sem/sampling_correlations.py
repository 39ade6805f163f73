"""The sampling correlation matrix G of ordinal moments, stored as G or as its factor Z."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.sem.objective import MAX_BLOCK_ELEMENTS, choose_float_dtype
from surveyfa.numerics.threads import make_slices


class SamplingCorrelations:
    """G = Z Z', for (moments, rows) influences Z that are scaled so that G has a unit diagonal."""

    def __init__(
        self, influence_tables: Floats, first_items: Ints, second_items: Ints, codes: Ints, weights: Floats
    ) -> None:
        """Row r's influence on moment m is its weight times a value in `influence_tables[m]`.

        That value is at [codes[first_items[m], r], codes[second_items[m], r]].
        """
        self.dtype, self.moment_count = choose_float_dtype(len(influence_tables)), len(influence_tables)
        self.influence_tables = influence_tables.astype(self.dtype)
        self.first_items = first_items
        self.second_items = second_items
        self.codes, self.weights = codes, weights.astype(self.dtype)
        self.is_factored = len(weights) < self.moment_count

    def apply_to_jacobian(self, jacobian: scipy.sparse.csr_array) -> Floats:
        """Return G @ `jacobian`."""
        product: Floats = (jacobian.T.astype(self.dtype) @ self._matrix).T
        return (self._matrix @ product if self.is_factored else product).astype(float, copy=False)

    def sum_squares(self, moment_count: int) -> float:
        """Return the sum of squares of G's leading block of `moment_count` moments."""
        leading_rows = self._matrix[:moment_count]
        gram = leading_rows.T @ leading_rows if self.is_factored else leading_rows[:, :moment_count]
        return float(np.einsum("ij,ij->i", gram, gram).sum(dtype=float))

    @cached_property
    def _matrix(self) -> Floats:
        """Z if `is_factored`, and G otherwise: whichever is smaller."""
        if self.is_factored:
            return self._compute_influences(slice(None))
        upper: Floats = np.zeros((self.moment_count, self.moment_count), self.dtype, order="F")
        add_products: Any = scipy.linalg.get_blas_funcs("syrk", dtype=upper.dtype)
        for block in self._iter_influence_blocks():
            upper = add_products(1, block.T, beta=1, c=upper, trans=1, overwrite_c=1)
        for moment_slice in make_slices(self.moment_count, 512):
            upper[moment_slice.stop :, moment_slice] = upper[moment_slice, moment_slice.stop :].T
            upper[moment_slice, moment_slice] += np.triu(upper[moment_slice, moment_slice], 1).T
        return upper.T

    def _iter_influence_blocks(self) -> Iterator[Floats]:
        return map(
            self._compute_influences,
            make_slices(len(self.weights), max(MAX_BLOCK_ELEMENTS // 8 // self.moment_count, 512)),
        )

    def _compute_influences(self, rows: slice) -> Floats:
        """Return the columns of Z for a slice of the data rows."""
        codes, weights, width = self.codes[:, rows], self.weights[rows], self.influence_tables.shape[-1]
        result = np.empty((self.moment_count, len(weights)), self.dtype)
        for moment_slice in make_slices(self.moment_count, 2**15 // len(weights)):
            flat_indices = (
                codes[self.first_items[moment_slice]] * np.uint8(width)
                + codes[self.second_items[moment_slice]]
            ).astype(np.intp)
            flat_indices += np.arange(len(flat_indices))[:, None] * width**2
            self.influence_tables[moment_slice].take(flat_indices, out=result[moment_slice], mode="clip")
        return result if (weights == 1).all() else np.multiply(result, weights, out=result)
