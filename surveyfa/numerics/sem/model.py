"""The specification of a CFA model, and identifiers for its parameters."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Bools
from surveyfa.numerics.sem.structure import Structure


@dataclass(frozen=True, eq=False)
class CfaModel:
    """A CFA specification: loading pattern, item pairs with correlated errors, and factor structure."""

    pattern: Bools
    """(items, factors) mask of the free loadings, without the general factor."""
    correlated_errors: tuple[tuple[int, int], ...] = ()
    structure: Structure = "correlated"

    @property
    def loading_mask(self) -> Bools:
        """`pattern`, with a last column for the general factor in a bifactor model."""
        general_column = np.ones((len(self.pattern), int(self.structure == "bifactor")), bool)
        return np.hstack([self.pattern, general_column])

    @property
    def factor_count(self) -> int:
        """The number of factors, including a general one."""
        return int(self.pattern.shape[1]) + (self.structure != "correlated")


class ParameterKind(IntEnum):
    """The kind of a parameter. The comments say what `Parameter.first` and `.second` index."""

    LOADING = 0  # item, factor
    GENERAL_LOADING = 1  # factor, the general factor
    FACTOR_VARIANCE = 2  # factor, the same
    FACTOR_COVARIANCE = 3  # factor, factor
    UNIQUENESS = 4  # item, the same
    CORRELATED_ERROR = 5  # item, item
    INTERCEPT = 6  # item, 0
    FACTOR_MEAN = 7  # factor, 0
    THRESHOLD = 8  # item, threshold index
    SCALE = 9  # item, the same


class Parameter(NamedTuple):
    """Identifies one parameter by its kind, two indices (see `ParameterKind`) and group index."""

    kind: ParameterKind
    first: int
    second: int
    group: int = 0


class EqualityConstraints(NamedTuple):
    """For each kind of parameter, the items for which it is constrained equal across groups."""

    thresholds: frozenset[int] = frozenset()
    loadings: frozenset[int] = frozenset()
    intercepts: frozenset[int] = frozenset()
    uniquenesses: frozenset[int] = frozenset()
