"""The brands' mean preference in a separate sample, regressed on their positions."""

from dataclasses import dataclass

import pandas as pd

from surveyfa.analyses.market.drivers.result import FTest
from surveyfa.core.settings import ScaleEnd
from surveyfa.document.palette import Point


@dataclass(frozen=True, eq=False)
class ExternalPreference:
    """One external preference: the brands' means, and their regression on the brands' factor scores."""

    best: ScaleEnd
    respondents: int
    scorecard: pd.DataFrame
    """For each brand, best first: the unadjusted weighted `mean`, `lower`, `upper` and the number of
    `raters`.
    """
    leader_is_clear: bool
    coefficients: pd.DataFrame | None = None
    """For each factor that was fitted: `estimate`, `se`, `lower`, `upper`, `p_value`. The brands are the
    cases, and higher is preferred. `None` where there are too few brands."""
    test: FTest | None = None
    r_squared: float | None = None
    held_out_r_squared: float | None = None
    """The leave-one-brand-out R². It is negative where the other brands' mean predicts better."""
    linked: bool = False
    drivers: tuple[str, ...] = ()
    """The factors whose slopes are significant after Holm's correction, steepest first."""
    plane: tuple[str, str] | None = None
    vector: Point | None = None
    wedge: Point | None = None
    """The 95% interval, if any, for the direction of `vector`: the ideal vector in plot coordinates on
    `plane`, which is the two factors that contribute most.
    """
