"""Result types for factor retention and exploratory model fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from surveyfa.core.messages import Message
from surveyfa.core.settings import RetentionRule

POOR_RMSEA, POOR_CFI = 0.08, 0.90
"""Browne and Cudeck's (1993) and Bentler's (1990) cutoffs for an acceptable fit."""
POOR_RMSR = 0.05


@dataclass(frozen=True)
class ExploratoryFit:
    """The χ² test and fit indices of an exploratory factor solution."""

    chi_square: float | None
    df: int | None
    p_value: float | None
    rmsea: float | None
    tli: float | None
    cfi: float | None
    bic: float | None
    rmsr: float
    undefined: Message | None = None
    """Why the indices that are `None` are undefined, as a clause to follow "not defined, because"."""
    poor: bool = False
    calibrated_p_value: float | None = None
    """From a test that keeps its nominal size in small, incomplete and non-normal samples. `poor` uses it."""


@dataclass(frozen=True, eq=False)
class Retention:
    """The number of factors retained, with each rule's count and the eigenvalues."""

    factors: int
    rule: RetentionRule | None
    """The rule that decided; `None` when the user gave the number, or `drop` held it fixed."""
    counts: Mapping[RetentionRule, int]
    table: pd.DataFrame
    """From 1: `eigenvalue`, `share`, `cumulative`, `threshold` (parallel analysis), `ekc` (the empirical
    Kaiser reference) and `map` (the average squared partial correlation; NaN where not computed)."""
    fits: Mapping[int, ExploratoryFit] = field(default_factory=dict)
    """The fit of one factor fewer, of the count retained and of one more, where each is identified."""
