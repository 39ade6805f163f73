"""Reduction of many symmetric matrices to tridiagonal form, which keeps their eigenvalues, in float32."""

from collections.abc import Sequence

import numpy as np
lazy from scipy.linalg.lapack import ssytrd

from surveyfa.numerics.arrays import SingleFloats

MIN_LAPACK_ORDER = 40
"""From this many items, a LAPACK call for each matrix is faster than NumPy on all of them at once."""
LAPACK_BLOCK_SIZE = 16
EPSILON = 1e-30
"""Added to denominators, to avoid 0 / 0."""


def tridiagonalise_matrices(stacks: Sequence[SingleFloats]) -> SingleFloats:
    """Return the (2, p, B) diagonals and squared subdiagonals of `stacks`: B (p, p) matrices in all.

    Each subdiagonal starts with a padding entry. The stacks may be overwritten. The reduction is
    Householder's (1958).
    """
    if stacks[0].shape[-1] >= MIN_LAPACK_ORDER:
        forms = np.concatenate([_reduce_with_lapack(stack) for stack in stacks], -1)
    else:
        forms = _reduce_with_numpy(stacks)
    forms[1] += EPSILON
    return forms


def _reduce_with_numpy(stacks: Sequence[SingleFloats]) -> SingleFloats:
    """Apply Householder reflections to all the matrices at once, held along the last axis."""
    p, matrix_count = stacks[0].shape[-1], sum(map(len, stacks))
    a, workspace = np.empty((2, p, p, matrix_count), np.float32)  # allocating per step takes 20% longer
    np.concatenate([stack.transpose(1, 2, 0) for stack in stacks], axis=-1, out=a)
    diagonals, squares = forms = np.zeros((2, p, matrix_count), np.float32)
    for j in range(1, p):
        v, trailing_block = a[j - 1, j:], a[j:, j:]
        squares[j] = np.einsum("ib,ib->b", v, v)
        norm = np.copysign(np.sqrt(squares[j]), v[0])
        v[0] += norm
        half_squared_norm = norm * v[0] + EPSILON
        w = np.einsum("ijb,jb->ib", trailing_block, v) / half_squared_norm
        w -= v * (np.einsum("ib,ib->b", w, v) / (2 * half_squared_norm))
        update = np.multiply(v[:, None], w, out=workspace[j:, j:])
        trailing_block -= update
        trailing_block -= update.transpose(1, 0, 2)
    diagonals[:] = np.einsum("iib->ib", a)
    return forms


def _reduce_with_lapack(matrices: SingleFloats) -> SingleFloats:
    matrix_count, p, _ = matrices.shape
    forms = np.zeros((matrix_count, 2, p), np.float32)
    for matrix, form in zip(matrices, forms, strict=True):
        # The transpose is in Fortran order, so SciPy does not copy it.
        _, form[0], form[1, 1:], _, info = ssytrd(
            matrix.T, lower=1, lwork=LAPACK_BLOCK_SIZE * p, overwrite_a=1
        )
        if info:
            raise np.linalg.LinAlgError(f"LAPACK's ssytrd returned info={info} for a matrix of order {p}.")
    forms[:, 1] **= 2
    return forms.transpose(1, 2, 0)
