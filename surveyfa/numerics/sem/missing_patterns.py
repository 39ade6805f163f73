"""Rows with missing values, grouped by their missing-data pattern."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.missing_data import MissingPatterns, iter_missing_patterns
from surveyfa.numerics.sem.objective import MAX_BLOCK_ELEMENTS
from surveyfa.numerics.threads import make_slices


@dataclass(frozen=True, eq=False)
class RowBlock:
    """Data rows z with zeros for missing values. `precision` is K, the inverse of the moment matrix."""

    rows: Floats
    is_missing: Bools
    weights: Floats

    @cached_property
    def missing_patterns(self) -> list[MissingPatterns]:
        """The rows' missing-data patterns, grouped by the number of missing values."""
        return list(iter_missing_patterns(self.is_missing))

    def split_rows(self, elements_per_row: int) -> list[RowBlock]:
        """Return blocks that are small enough for a working array of `elements_per_row` per row."""
        row_slices = make_slices(len(self.rows), max(MAX_BLOCK_ELEMENTS // elements_per_row, 256))
        if len(row_slices) == 1:
            return [self]
        return [
            RowBlock(self.rows[row_slice], self.is_missing[row_slice], self.weights[row_slice])
            for row_slice in row_slices
        ]

    def impute_missing(self, precision: Floats) -> tuple[Floats, list[tuple[MissingPatterns, Floats]]]:
        """Return the rows imputed with conditional means, and the patterns' conditional covariances."""
        imputed, projected = self.rows.copy(), self.rows @ precision
        conditional_covariances = [
            (patterns, patterns.compute_conditional_covariances(precision))
            for patterns in self.missing_patterns
        ]
        for patterns, covariances in conditional_covariances:
            patterns.fill_expectations(imputed, projected, covariances)
        return imputed, conditional_covariances

    def compute_row_precisions(self, precision: Floats) -> tuple[Floats, Floats]:
        """Return each row's precision matrix K_r of its observed items (zero elsewhere), and K_r z."""
        imputed, conditional_covariances = self.impute_missing(precision)
        row_precisions = np.empty((len(imputed), *precision.shape))
        row_precisions[~self.is_missing.any(axis=1)] = precision
        for patterns, covariances in conditional_covariances:
            missing_precision_rows = precision[patterns.missing_items]
            correction = missing_precision_rows.mT @ (covariances @ missing_precision_rows)
            row_precisions[patterns.rows] = np.subtract(precision, correction, out=correction)[
                patterns.pattern_index
            ]
        return row_precisions, imputed @ precision


def make_row_block(rows: Floats, weights: Floats) -> RowBlock:
    """Return a `RowBlock` from `rows` that have NaN for missing values."""
    is_missing = np.isnan(rows)
    return RowBlock(np.where(is_missing, 0, rows), is_missing, weights)


def order_by_pattern(is_missing: Bools) -> Ints:
    """Return the row order that sorts by the number of missing values, and then by pattern."""
    return np.lexsort((*np.packbits(is_missing, axis=1).T, is_missing.sum(axis=1)))


def reduce_pattern_rows(block: RowBlock) -> RowBlock:
    """Return rows whose unweighted cross-products equal each pattern's weighted moments.

    No pattern keeps more rows than there are columns. `block` must be sorted by `order_by_pattern`.
    """
    rows, weights = block.rows * np.sqrt(block.weights)[:, None], block.weights.copy()
    (n, d), is_retained = rows.shape, np.ones(len(rows), bool)
    starts = np.flatnonzero(np.r_[True, (block.is_missing[1:] != block.is_missing[:-1]).any(axis=1)])
    ends = np.append(starts[1:], n)
    for start, end in np.column_stack([starts, ends])[ends - starts > d]:
        eigenvalues, eigenvectors = np.linalg.eigh(rows[start:end].T @ rows[start:end])
        rows[start : start + d] = (eigenvectors * np.sqrt(eigenvalues.clip(0))).T * ~block.is_missing[start]
        weights[start : start + d] = weights[start:end].sum() / d
        is_retained[start + d : end] = False
    return RowBlock(rows[is_retained], block.is_missing[is_retained], weights[is_retained])
