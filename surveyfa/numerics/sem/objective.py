"""The interface that each estimator implements for one group: its objective and derivatives."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Bools, Floats
from surveyfa.numerics.sem.implied_moments import MomentDerivatives

MAX_BLOCK_ELEMENTS = 2**21
"""The element count of a working array that has a slice for each data row."""


def choose_float_dtype(moment_count: int) -> type[np.floating[Any]]:
    """Return float32 for more than 1500 moments, and float64 otherwise.

    Sums over so many moments need only four digits, and single precision halves time and memory.
    """
    return np.float32 if moment_count > 1500 else np.float64


class ScalingTraces(NamedTuple):
    """tr(UΓ) and tr((UΓ)²): a test statistic's null mean, and half its null variance.

    `second` is NaN for a test that is only mean-scaled.
    """

    first: float
    second: float = np.nan


class Discrepancy(ABC):
    """Discrepancy F = χ²/(2N) at the model-implied moments M, with dF = tr(moment_gradient dM).

    `moment_gradient` has the shape of M, which is (observed nodes, observed nodes).
    """

    value: float
    moment_gradient: Floats
    has_linear_gradient = False
    """Whether `moment_gradient` is linear in M, so that observed and expected information are equal."""

    @property
    def approximation(self) -> Discrepancy:
        """A cheaper discrepancy whose Hessian is close enough to choose a Newton step."""
        return self

    @abstractmethod
    def compute_expected_information(self, derivatives: MomentDerivatives) -> Floats:
        """Return the (entries, entries) expected (Fisher) information."""

    @abstractmethod
    def compute_observed_information(self, derivatives: MomentDerivatives) -> Floats:
        """Return the (entries, entries) Hessian, without the term in the second derivatives of M."""

    @abstractmethod
    def weight_derivatives(self, derivatives: MomentDerivatives) -> Floats:
        """Return a matrix Y per entry, such that tr(Y dM) is its information with any direction dM."""

    @abstractmethod
    def compute_candidate_information(self, vectors: Floats) -> Floats:
        """Return the information of dM = e v' + v e', by unit vector e and column v of `vectors`."""

    @abstractmethod
    def compute_score_moments(self, derivatives: MomentDerivatives) -> list[Floats]:
        """Return the covariance of the casewise scores, then any further matrix that the test needs."""


class GroupObjective(ABC):
    """One group's sample moments, and the discrepancy function that an estimator fits to them."""

    n: int
    effective_n: int
    """The N in χ² = 2NF: n for maximum likelihood, and n - 1 for WLSMV."""
    moments: Floats
    moment_mask: Bools
    """True for the moments that the data provide an estimate of."""
    converged = True
    is_complete = True
    """False for full-information maximum likelihood."""

    @property
    def approximation(self) -> GroupObjective:
        """A cheaper objective whose minimum is close to this one's."""
        return self

    @abstractmethod
    def evaluate_discrepancy(self, implied_moments: Floats) -> Discrepancy:
        """Return the discrepancy at `implied_moments`. Raises LinAlgError if they have no likelihood."""

    @abstractmethod
    def compute_baseline_discrepancy(self) -> float:
        """Return the discrepancy of the independence model, in which the items are uncorrelated."""

    @abstractmethod
    def compute_scaling_traces(self) -> tuple[ScalingTraces, ScalingTraces]:
        """Return the scaling traces of a test of all moments, and of the independence model's test."""
