"""KMO and Bartlett's test."""

from dataclasses import dataclass
from typing import Literal

from surveyfa.core.messages import Message
from surveyfa.core.series import FloatSeries

LOW_KMO = 0.6


@dataclass(frozen=True)
class ChiSquareTest:
    """A χ² statistic with its df and p-values. The p-values are None where the test is invalid."""

    statistic: float
    df: int
    p_value: float | None
    calibrated_p_value: float | None = None
    """From a test that keeps its size in small, incomplete and non-normal samples. Verdicts use it."""


@dataclass(frozen=True, eq=False)
class Adequacy:
    """KMO, each item's measure of sampling adequacy (MSA), and Bartlett's test of sphericity."""

    kmo: float | None
    msa: FloatSeries | None
    bartlett: ChiSquareTest | None
    undefined: Message | None = None
    """Why a statistic is `None`, as the clause after "not defined, because"."""
    verdict: Literal["unsuited", "barely", "suited"] | None = None
