"""Normal-theory maximum likelihood for complete data.

Each row z ends in a constant 1, so its moment matrix S also holds the means. With the precision matrix K =
inv(M), the discrepancy is (ln|M| + tr(K S)) / 2, minus its minimum (Jöreskog, 1969).
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy

from surveyfa.numerics.arrays import Floats, divide_safely, get_diagonal
from surveyfa.numerics.correlation.moments import BLOCK_CELLS
from surveyfa.numerics.sem.implied_moments import MomentDerivatives
from surveyfa.numerics.sem.objective import Discrepancy, GroupObjective, ScalingTraces
from surveyfa.numerics.threads import make_slices


def compute_cholesky_factor(matrix: Floats) -> Floats:
    """Return the (d, d) lower Cholesky factor. Raises LinAlgError unless `matrix` is positive definite."""
    cholesky_factor, lapack_status = scipy.linalg.lapack.dpotrf(matrix.T, lower=1)
    if lapack_status or np.isnan(cholesky_factor[-1, -1]):
        raise np.linalg.LinAlgError(f"`matrix` of order {len(matrix)} is not positive definite.")
    return np.asarray(cholesky_factor)


def invert_positive_definite(matrix: Floats) -> tuple[Floats, float]:
    """Return the (d, d) inverse and log-determinant. Raises LinAlgError unless positive definite."""
    cholesky_factor = compute_cholesky_factor(matrix)
    log_determinant = 2 * float(np.log(cholesky_factor.diagonal()).sum())
    lower: Floats = scipy.linalg.lapack.dpotri(cholesky_factor, lower=1, overwrite_c=1)[0]
    get_diagonal(lower)[:] /= 2
    return np.add(lower, lower.T, order="C"), log_determinant


class NormalGroup(GroupObjective):
    """The maximum likelihood objective of one group with complete data.

    `moments` is (p + 1, p + 1), `rows` (n, p + 1) and `weights` (n,). See Jöreskog (1969).
    """

    def __init__(self, moments: Floats, n: int, rows: Floats, weights: Floats, has_means: bool) -> None:
        """`rows` has NaN for missing values, and is empty if the input is a correlation matrix.

        `has_means` says whether models have a mean structure.
        """
        self.moments, self.n, self.effective_n = moments, n, n
        self.rows, self.weights, self.has_means = rows, weights, has_means
        self.moment_mask = np.ones(moments.shape, bool)

    @cached_property
    def saturated_value(self) -> float:
        """The value of (ln|M| + tr(K S)) / 2 in the saturated model, which is its minimum."""
        return (invert_positive_definite(self.moments)[1] + len(self.moments)) / 2

    @cached_property
    def response_rates(self) -> Floats:
        """The weighted proportion of rows in which each item is observed."""
        return np.ones(len(self.moments) - 1)

    def evaluate_discrepancy(self, implied_moments: Floats) -> NormalDiscrepancy:
        precision, log_determinant = invert_positive_definite(implied_moments)
        value = (log_determinant + float(np.vdot(precision, self.moments))) / 2 - self.saturated_value
        return NormalDiscrepancy(self, precision, self.moments, value)

    def compute_baseline_discrepancy(self) -> float:
        return (
            float(self.response_rates @ (np.log(self.compute_marginals()[1]) + 1) + 1) / 2
            - self.saturated_value
        )

    def compute_marginals(self) -> tuple[Floats, Floats]:
        """Return each item's mean and variance."""
        means = self.moments[-1, :-1]
        return means, get_diagonal(self.moments)[:-1] - means**2

    def compute_scaling_traces(self) -> tuple[ScalingTraces, ScalingTraces]:
        baseline_trace = self._saturated_trace - self._independence_trace
        return ScalingTraces(self._saturated_trace), ScalingTraces(baseline_trace)

    def compute_saturated_trace(self) -> float:
        """Return tr(inv(A) B) for the saturated model's Hessian A and score covariance B.

        With complete data it depends only on the rows' Mahalanobis distances.
        """
        squared_distances = (
            np.einsum("ri,ri->r", self.rows @ invert_positive_definite(self.moments)[0], self.rows) - 1
        )
        return (
            float(self.weights**2 @ self._compute_trace_terms(squared_distances, len(self.response_rates)))
            / self.n
        )

    @cached_property
    def _saturated_trace(self) -> float:
        return self.compute_saturated_trace()

    @cached_property
    def _independence_trace(self) -> float:
        """tr(inv(A) B) for the independence model."""
        means, variances = self.compute_marginals()
        sums = np.zeros(len(means))
        for row_slice in self.make_row_slices(len(means)):
            squared_distances = np.square(self.rows[row_slice, :-1] - means) / variances
            trace_terms = np.fmax(self._compute_trace_terms(squared_distances, 1), 0)  # 0 if missing
            sums += self.weights[row_slice] ** 2 @ trace_terms
        return float(divide_safely(sums, self.response_rates).sum()) / self.n

    def _compute_trace_terms(self, squared_distances: Floats, p: int) -> Floats:
        """Return each row's term of tr(inv(A) B), from its squared Mahalanobis distance in `p` items."""
        return squared_distances * (squared_distances / 2 - (not self.has_means)) + p / 2

    def make_row_slices(self, elements_per_row: int) -> list[slice]:
        """Return slices of the rows that bound the size of a working array."""
        return make_slices(len(self.rows), max(BLOCK_CELLS // elements_per_row, 256))


class NormalDiscrepancy(Discrepancy):
    """The maximum likelihood discrepancy and its derivatives at one set of implied moments."""

    def __init__(self, group: NormalGroup, precision: Floats, moments: Floats, value: float) -> None:
        self.group, self.precision, self.value = group, precision, value
        self.moment_gradient = (precision - precision @ moments @ precision) / 2

    def compute_expected_information(self, derivatives: MomentDerivatives) -> Floats:
        gram = derivatives.compute_gram(self.precision)
        return derivatives.compute_pair_traces(gram, gram / 2)

    def compute_observed_information(self, derivatives: MomentDerivatives) -> Floats:
        return derivatives.compute_pair_traces(
            derivatives.compute_gram(self.precision),
            derivatives.compute_gram(self.precision / 2 - 2 * self.moment_gradient),
        )

    def weight_derivatives(self, derivatives: MomentDerivatives) -> Floats:
        return MomentDerivatives(
            self.precision @ derivatives.basis / np.sqrt(2), derivatives.u, derivatives.v
        ).to_dense_matrices()

    def compute_candidate_information(self, vectors: Floats) -> Floats:
        projected = self.precision @ vectors
        return np.outer(get_diagonal(self.precision), (vectors * projected).sum(axis=0)) + projected**2

    def compute_score_moments(self, derivatives: MomentDerivatives) -> list[Floats]:
        total = np.zeros((len(derivatives.u), len(derivatives.u)))
        for row_slice, scores in self.iter_scores(derivatives):
            scores *= self.group.weights[row_slice]
            total += scores @ scores.T
        return [total / self.group.n]

    def iter_scores(self, derivatives: MomentDerivatives) -> Iterator[tuple[slice, Floats]]:
        """Yield each slice of the rows, with its (entries, rows) casewise scores."""
        for row_slice in self.group.make_row_slices(len(derivatives.u)):
            yield row_slice, self.compute_complete_scores(derivatives, self.group.rows[row_slice])

    def compute_complete_scores(self, derivatives: MomentDerivatives, rows: Floats) -> Floats:
        """Return the (entries, rows) casewise scores u'K z z'K v - u'K v of complete `rows` z."""
        projected = (self.precision @ derivatives.basis).T @ rows.T
        scores = projected[derivatives.u]
        scores *= projected[derivatives.v]
        scores -= derivatives.compute_traces(self.precision)[:, None] / 2
        return scores
