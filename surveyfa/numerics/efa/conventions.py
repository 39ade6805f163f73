"""The variants of extraction and rotation methods that SPSS, psych and lavaan implement."""

from collections.abc import Callable
from dataclasses import dataclass

from surveyfa.numerics.arrays import Floats


@dataclass(frozen=True)
class PafStoppingRule:
    """A rule that stops principal axis factoring (PAF) before full convergence."""

    measure_change: Callable[[Floats], Floats]
    """Reduces one iteration's (B, p) changes in communality to the (B,) values compared with `tolerance`."""
    max_iterations: int
    tolerance: float = 0.001


@dataclass(frozen=True)
class Conventions:
    """The algorithmic options in which statistical programs differ for a method of the same name."""

    promax_normalises_predictor: bool = False
    promax_normalises_target: bool = True
    oblimin_normalised: bool = False
    quartimax_and_equamax_normalised: bool = True
    geomin_epsilon: float = 0.01
    paf_stopping: PafStoppingRule | None = None
    """None means that principal axis factoring runs to convergence."""


CONVENTIONS = frozendict(
    default=Conventions(),
    spss=Conventions(
        oblimin_normalised=True, paf_stopping=PafStoppingRule(lambda changes: abs(changes).max(axis=-1), 9999)
    ),
    psych=Conventions(
        promax_normalises_predictor=True,
        quartimax_and_equamax_normalised=False,
        paf_stopping=PafStoppingRule(lambda changes: abs(changes.sum(axis=-1)), 50),
    ),
    lavaan=Conventions(
        promax_normalises_target=False, quartimax_and_equamax_normalised=False, geomin_epsilon=0.001
    ),
)
