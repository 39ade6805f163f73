"""The saturated model's term in the Yuan-Bentler (2000) scaling factor, with missing values.

Only this needs a (moments, moments) matrix, and only once per sample.
"""

from typing import Any

import numpy as np
import scipy

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.sem.missing_patterns import RowBlock
from surveyfa.numerics.sem.objective import choose_float_dtype


def compute_fiml_saturated_trace(
    precision: Floats, moment_mask: Bools, condensed_rows: RowBlock, all_rows: RowBlock
) -> float:
    """Return the sum over rows of s' inv(A) s, for weighted scores s and the Hessian A.

    It is NaN if A is not positive definite, which means that EM did not reach a maximum. `precision` and
    `moment_mask` are (p + 1, p + 1). See Yuan and Bentler (2000).
    """
    i, j = (index[:-1] for index in np.nonzero(np.triu(moment_mask)))  # the last moment is the constant's
    hessian = _assemble_hessian(_sum_precision_products(precision, condensed_rows), len(precision), i, j)
    try:
        cholesky_factor = scipy.linalg.cholesky(hessian.T, lower=True, overwrite_a=True, check_finite=False)
    except scipy.linalg.LinAlgError:
        return np.nan
    total = 0.0
    for block in all_rows.split_rows(precision.size):
        row_precisions, y = block.compute_row_precisions(precision)
        scores = y.take(i, axis=1) * y.take(j, axis=1) - _get_entries(row_precisions, i, j)
        solved = scipy.linalg.solve_triangular(
            cholesky_factor, scores.T.astype(cholesky_factor.dtype), lower=True, check_finite=False
        )
        total += float(np.einsum("mr,mr->r", solved, solved) @ block.weights**2)
    return total


def _get_entries(matrices: Floats, i: Ints, j: Ints) -> Floats:
    """Return `matrices[:, i, j]`."""
    entries: Floats = matrices.reshape(len(matrices), -1).take(i * matrices.shape[-1] + j, axis=1)
    return entries


def _sum_precision_products(precision: Floats, rows: RowBlock) -> Floats:
    """Return the sum over rows of the outer product of vech(K_r) and vech(y y' - K_r / 2)."""
    i, j = np.triu_indices(len(precision))
    total: Floats = np.zeros((len(i), len(i)), choose_float_dtype(len(i)), order="F")
    multiply: Any = scipy.linalg.get_blas_funcs("gemm", dtype=total.dtype)
    for block in rows.split_rows(precision.size):
        row_precisions, y = block.compute_row_precisions(precision)
        left = _get_entries(row_precisions, i, j)
        right = y.take(i, axis=1) * y.take(j, axis=1) - left * (block.weights[:, None] / 2)
        total = multiply(1, left.T, right.T, beta=1, c=total, trans_b=1, overwrite_c=1)
    return total


def _assemble_hessian(products: Floats, matrix_size: int, i: Ints, j: Ints) -> Floats:
    """Return the Hessian of the moments (`i`, `j`) from `_sum_precision_products`.

    The element for moments ab and ij sums the products of ai with bj and of aj with bi, in both orders.
    """
    vech_index = np.zeros((matrix_size, matrix_size), int)
    vech_index[np.triu_indices(matrix_size)] = np.arange(len(products))
    vech_index = np.maximum(vech_index, vech_index.T)
    hessian = np.empty((len(i), len(i)), products.dtype)
    for a in range(matrix_size - 1):
        row_products = (products[vech_index[a]] + products.T[vech_index[a]]).T.copy()
        selected_products = row_products[vech_index[j[i == a]]]
        hessian[i == a] = _get_entries(selected_products, i, j) + _get_entries(selected_products, j, i)
    return hessian
