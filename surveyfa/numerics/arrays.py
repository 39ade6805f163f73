"""Array type aliases, and linear algebra on stacks of matrices (the last two axes)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type SingleFloats = NDArray[np.float32]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def get_diagonal[Scalar: np.floating](matrices: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a writable (..., p) view of the diagonals of (..., p, p) `matrices`."""
    return np.einsum("...ii->...i", matrices)


def compute_outer(vectors: Floats) -> Floats:
    """Return the (..., p, p) outer product of each of the (..., p) `vectors` with itself."""
    return vectors[..., :, None] * vectors[..., None, :]


def group_rows_by_code(codes: Ints, code_count: int) -> list[Ints]:
    """Return the row indices for each code from 0 to `code_count` - 1, omitting negative codes."""
    order = np.argsort(codes.astype(np.min_scalar_type(-code_count - 1)), kind="stable")  # a radix sort
    return list(np.split(order, np.searchsorted(codes[order], np.arange(code_count + 1)))[1:-1])


def to_correlations(covariances: Floats) -> Floats:
    """Return the (..., p, p) correlation matrices of `covariances`."""
    return covariances / compute_outer(np.sqrt(get_diagonal(covariances)))


def compute_descending_eigen(matrices: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues, largest first, and column eigenvectors of symmetric `matrices`.

    `matrices` is (..., p, p). The results are (..., p) and (..., p, p).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    return eigenvalues[..., ::-1], eigenvectors[..., ::-1]


def compute_matrix_power(matrices: Floats, power: float) -> Floats:
    """Return symmetric `matrices` raised to `power`; a `power` of -1 gives the pseudo-inverse.

    Eigenvalues up to 1e-10 of the largest are treated as zero, and stay zero. `matrices` and the result are
    (..., p, p).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    is_positive = eigenvalues > 1e-10 * eigenvalues[..., -1:]
    powers = np.where(is_positive, eigenvalues, 1.0) ** power * is_positive
    return (eigenvectors * powers[..., None, :]) @ eigenvectors.mT


def get_off_diagonal(matrix: Floats) -> Floats:
    """Return the p(p - 1)/2 entries above the diagonal of a (..., p, p) `matrix`, row by row."""
    return matrix[..., ~np.tri(matrix.shape[-1], dtype=bool)]


def divide_safely(numerator: Floats | Ints, denominator: Floats | Ints | float) -> Floats:
    """Return `numerator` / `denominator`, with NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def compute_column_signs(matrices: Floats) -> Floats:
    """Return the (..., 1, k) signs that give each column of (..., p, k) `matrices` a positive sum.

    A column that sums to zero, such as a contrast, takes the sign of its first entry that exceeds half of its
    largest magnitude.
    """
    is_large = abs(matrices) > 0.5 * abs(matrices).max(axis=-2, keepdims=True)
    first_large_entries = np.take_along_axis(matrices, is_large.argmax(axis=-2, keepdims=True), axis=-2)
    return np.where(matrices.sum(axis=-2, keepdims=True) + 1e-9 * first_large_entries < 0, -1.0, 1.0)


def compute_variance_shares(variances: Floats, total: float) -> dict[str, Floats]:
    """Return `variances` / `total` under the key "share", and its running sum under "cumulative"."""
    return {"share": variances / total, "cumulative": variances.cumsum() / total}
