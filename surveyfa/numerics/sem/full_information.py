"""Full-information maximum likelihood (FIML) for incomplete normal data (Arbuckle, 1996).

The gradient equals that of complete data with the moments of EM's E-step, and the complete-data Hessian
serves as the optimiser's approximation. With K_r the precision matrix of row r's observed items and y = K_r
z, the row's exact Hessian is tr(dM K_r dM (y y' - K_r / 2)).
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Floats, get_diagonal
from surveyfa.numerics.correlation.missing_data import estimate_em_moments
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.correlation.smoothing import ensure_well_conditioned
from surveyfa.numerics.sem.implied_moments import MomentDerivatives
from surveyfa.numerics.sem.missing_patterns import (
    RowBlock,
    make_row_block,
    order_by_pattern,
    reduce_pattern_rows,
)
from surveyfa.numerics.sem.normal import NormalDiscrepancy, NormalGroup, invert_positive_definite
from surveyfa.numerics.sem.objective import choose_float_dtype
from surveyfa.numerics.sem.saturated import compute_fiml_saturated_trace

EM_TOLERANCE = 1e-7
"""For the saturated model, whose likelihood is the reference of every χ²."""


class FimlGroup(NormalGroup):
    """The FIML objective of one group with missing values. `moments` are the saturated EM estimates.

    `rows` is (n, p + 1), with NaN for missing values and a last column of ones. `weights` is (n,). See
    Arbuckle (1996).
    """

    is_complete = False

    def __init__(self, rows: Floats, weights: Floats) -> None:
        order = order_by_pattern(np.isnan(rows))
        rows, weights = rows[order], weights[order]
        self.pairwise_moments = compute_pairwise_moments(rows[:, :-1], weights)
        start_covariances = ensure_well_conditioned(np.nan_to_num(self.pairwise_moments.correlations[0]))
        means, variances = self.compute_marginals()
        start_covariances = start_covariances * np.sqrt(np.outer(variances, variances))
        means, covariances, self.converged = estimate_em_moments(
            rows[:, :-1], weights, means, start_covariances, EM_TOLERANCE
        )
        augmented_means = np.append(means, 1)
        super().__init__(
            np.pad(covariances, (0, 1)) + np.outer(augmented_means, augmented_means),
            len(rows),
            rows,
            weights,
            True,
        )
        self.moment_mask[:-1, :-1] = self.pairwise_moments.totals[0] > 0
        self.all_rows = make_row_block(rows, weights / self.n)
        self.condensed_rows = reduce_pattern_rows(self.all_rows)
        self.condensed_blocks = self.condensed_rows.split_rows(self.moments.size // 4)

    @cached_property
    def approximation(self) -> NormalGroup:
        """The complete-data objective with the EM moments."""
        return NormalGroup(self.moments, self.n, self.rows[:0], self.weights[:0], has_means=True)

    @cached_property
    def saturated_value(self) -> float:
        return self._run_e_step(self.moments)[2]

    @cached_property
    def response_rates(self) -> Floats:
        return get_diagonal(self.pairwise_moments.totals[0]) / self.n

    def compute_marginals(self) -> tuple[Floats, Floats]:
        """Return each item's mean and variance, from its observed responses."""
        return self.pairwise_moments.means[0], get_diagonal(self.pairwise_moments.covariances[0])

    def evaluate_discrepancy(self, implied_moments: Floats) -> FimlDiscrepancy:
        precision, moments, value = self._run_e_step(implied_moments)
        return FimlDiscrepancy(self, precision, moments, value - self.saturated_value)

    def compute_saturated_trace(self) -> float:
        precision = invert_positive_definite(self.moments)[0]
        trace = compute_fiml_saturated_trace(precision, self.moment_mask, self.condensed_rows, self.all_rows)
        return trace * self.n

    def _run_e_step(self, implied_moments: Floats) -> tuple[Floats, Floats, float]:
        """Return K, the expected complete-data moments, and the discrepancy plus `saturated_value`."""
        precision, log_determinant = invert_positive_definite(implied_moments)
        products, conditional_total = np.zeros_like(precision), np.zeros(precision.shape)
        for block in self.condensed_blocks:
            imputed, conditional_covariances = block.impute_missing(precision)
            products += imputed.T @ imputed
            for patterns, covariances in conditional_covariances:
                pattern_weights = np.bincount(patterns.pattern_index, block.weights[patterns.rows])
                log_determinant -= (
                    2 * (pattern_weights @ np.log(get_diagonal(np.linalg.cholesky(covariances)))).sum()
                )
                patterns.add_weighted_covariances(covariances, block.weights, conditional_total)
        return (
            precision,
            products + conditional_total,
            float(log_determinant + np.vdot(precision, products)) / 2,
        )


class FimlDiscrepancy(NormalDiscrepancy):
    """The FIML discrepancy and its exact derivatives at one set of implied moments."""

    group: FimlGroup

    def __init__(self, group: FimlGroup, precision: Floats, moments: Floats, value: float) -> None:
        super().__init__(group, precision, moments, value)
        self._complete_data_discrepancy = NormalDiscrepancy(group, precision, moments, value)

    @property
    def approximation(self) -> NormalDiscrepancy:
        return self._complete_data_discrepancy

    def compute_expected_information(self, derivatives: MomentDerivatives) -> Floats:
        return derivatives.compute_inner_products(self.weight_derivatives(derivatives))

    def compute_observed_information(self, derivatives: MomentDerivatives) -> Floats:
        total = np.zeros((len(derivatives.u), *self.precision.shape))
        for block, projected, y in self._iter_projected_blocks(derivatives.basis):
            right_factor = projected * (block.weights[:, None] / -2).astype(y.dtype)
            right_factor += (y @ derivatives.basis).T.astype(y.dtype)[:, :, None] * y
            for entry_total, u, v in zip(total, derivatives.u, derivatives.v, strict=True):
                entry_total += projected[u].T @ right_factor[v] + projected[v].T @ right_factor[u]
        return derivatives.compute_inner_products((total + total.mT) / 2)

    def weight_derivatives(self, derivatives: MomentDerivatives) -> Floats:
        total = np.zeros((len(derivatives.u), *self.precision.shape))
        for block, projected, _ in self._iter_projected_blocks(derivatives.basis):
            projected *= np.sqrt(block.weights)[:, None]
            for entry_total, u, v in zip(total, derivatives.u, derivatives.v, strict=True):
                entry_total += projected[u].T @ projected[v]
        return (total + total.mT) / 2

    def compute_candidate_information(self, vectors: Floats) -> Floats:
        total = np.zeros(vectors.shape)
        for block in self.group.condensed_rows.split_rows(self.precision.size):
            row_precisions = block.compute_row_precisions(self.precision)[0]
            projected = (row_precisions.reshape(-1, len(self.precision)) @ vectors).reshape(
                -1, *vectors.shape
            )
            total += (get_diagonal(row_precisions).T * block.weights) @ np.einsum(
                "ric,ic->rc", projected, vectors
            )
            total += np.tensordot(block.weights, np.square(projected, out=projected), 1)
        return total

    def iter_scores(self, derivatives: MomentDerivatives) -> Iterator[tuple[slice, Floats]]:
        u, v = (self.precision @ vectors for vectors in derivatives.vectors)
        for row_slice in self.group.make_row_slices(len(derivatives.u)):
            imputed, conditional_covariances = make_row_block(
                self.group.rows[row_slice], self.group.weights[row_slice]
            ).impute_missing(self.precision)
            scores = self.compute_complete_scores(derivatives, imputed)
            for patterns, covariances in conditional_covariances:
                missing_terms = np.einsum(
                    "rmc,rmc->cr", covariances @ u[patterns.missing_items], v[patterns.missing_items]
                )
                scores[:, patterns.rows] += missing_terms[:, patterns.pattern_index]
            yield row_slice, scores

    def _iter_projected_blocks(self, basis: Floats) -> Iterator[tuple[RowBlock, Floats, Floats]]:
        """Yield each row block, K_r @ `basis` as (columns, rows, items), and y = K_r z."""
        dtype = choose_float_dtype(self.precision.size // 2)
        for block in self.group.condensed_rows.split_rows(self.precision.size):
            row_precisions, y = (
                array.astype(dtype, copy=False) for array in block.compute_row_precisions(self.precision)
            )
            projected = basis.T.astype(dtype) @ row_precisions.reshape(-1, len(basis)).T
            yield block, projected.reshape(-1, *y.shape), y
