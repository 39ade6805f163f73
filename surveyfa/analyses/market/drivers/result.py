"""One preference, regressed on the factor scores and on the items. Higher always means preferred."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.series import FloatSeries
from surveyfa.core.settings import ScaleEnd
from surveyfa.numerics.positioning.shares import ChoiceModel

HIGH_PRIORITIES, LOW_PRIORITIES = ("fix", "keep"), ("watch", "maintain")
type PerformanceMeasure = Literal["mean", "range", "lead"] | None
type MoveVerdict = Literal["gain", "small", "no-room", "unclear", "conflict"]
type PredictorKind = Literal["factors", "scales"]


@dataclass(frozen=True)
class FTest:
    """An F statistic with its numerator and denominator degrees of freedom and p-value."""

    statistic: float
    df: int
    residual_df: int
    p_value: float


@dataclass(frozen=True, eq=False)
class Curvature:
    """The ideal-vector and ideal-point models, compared by leave-one-brand-out cross-validation."""

    vector_error: float
    point_error: float
    """Root mean squared error on the held-out brand's rows."""
    ideal: bool
    """True where preference peaks at the point, False where it is lowest there."""
    point: FloatSeries | None
    """The point's factor scores. None unless the quadratic term is significant, the model predicts held-out
    brands best, and the point lies within the brands' range.
    """


@dataclass(frozen=True)
class SegmentContrast:
    """The most significant difference between two groups' slopes. `higher` has the larger on `factor`."""

    factor: str
    higher: str
    lower: str


@dataclass(frozen=True)
class Move:
    """A simulated change in the focus brand's position on one factor."""

    factor: str
    sign: int
    step: float
    """In standard deviations. It is limited by the furthest brand, or by an ideal point."""
    verdict: MoveVerdict
    """`conflict` where it would take one of the factor's items against that item's direction."""
    more: tuple[str, ...]
    less: tuple[str, ...]
    """The most important of `items`, to raise and to lower."""
    items: tuple[str, ...]
    """The factor's items that have a priority, and on which the brand is neither the most extreme nor at the
    mean stated ideal.
    """


@dataclass(frozen=True, eq=False)
class KeyDrivers:
    """The summary of a key-driver analysis: its base, overall test, leading items and priorities."""

    exact: bool
    """True for Shapley values, and False for Johnson's relative weights."""
    rows: int
    respondents: int
    centred: bool
    p_value: float
    """For the null hypothesis that no item is associated with the preference."""
    linked: bool
    leaders: tuple[str, ...]
    """The most important item, and those not significantly less important. Empty unless `linked`."""
    fix_first: tuple[str, ...] = ()
    """The items whose `priority` is `fix`: those not `borderline` first, then the best move's, and then by
    importance."""
    measure: PerformanceMeasure = None
    """What `standing` is: the mean rating, its percentage of the response range where those differ, or the
    focus brand's lead over its benchmark. A brand study without a focus has none."""
    divide: float | None = None
    """The threshold between low and high `standing`."""
    wave: str | None = None
    """The wave of a tracker that the performance is from, or `None` for all the rows."""


@dataclass(frozen=True, eq=False)
class Preference:
    """One preference's regression, key drivers and, in a brand study, shares and moves.

    If no factor was retained, the tables by factor are empty and `r_squared` is zero.
    """

    best: ScaleEnd
    """Which end of the column, as it was coded, is preferred."""
    coefficients: pd.DataFrame
    """For each factor: `estimate`, `se`, `lower`, `upper`, `p_value`. Brand means have only `estimate`."""
    covariance: pd.DataFrame | None
    test: FTest | None
    """The robust score test that all the slopes are zero."""
    r_squared: float
    importance: FloatSeries
    ideal_vector: FloatSeries
    rows: int
    respondents: int
    clustered: bool
    drivers: tuple[str, ...]
    """The factors with significant slopes, steepest first. Brand means are untested, and list all factors."""
    one_driver_leads: bool
    """Whether the first driver is significantly steeper than every other factor, and the most important."""
    linked: bool
    """Whether `test` is significant. Always true for brand means, which are untested."""
    predictors: PredictorKind = "factors"
    """`scales` where the slopes are on the standardised scores of the declared scales."""
    item_drivers: pd.DataFrame | None = None
    """For each item before reverse coding, the most important first: `importance` with `lower` and `upper`,
    `correlation`, `slope` (per point of the item), `performance` (its mean), whether its correlation is
    significant (`clear`), whether its slope has the opposite sign (`against`), whether `less_is_better`, its
    `standing` (higher is better), its `priority` (`fix`, `keep`, `move`, `watch` or `maintain`) and whether
    that is `borderline`. None for brand means, and for too few respondents.
    """
    advice: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["item", "direction", "priority", "move"])
    )
    """Every item that a page advises on: `item`, `direction` (1 to raise or keep high, -1 to lower or keep
    low), `priority`, and the factor of the advised `move` that it is part of."""
    conflicting: tuple[str, ...] = ()
    """The `drivers` whose slope runs against the direction of most of their items."""
    item_r_squared: float | None = None
    key_drivers: KeyDrivers | None = None
    segments: pd.DataFrame | None = None
    """A row of slopes for each group, with their 95% intervals in `segments_lower` and `segments_upper`."""
    segments_lower: pd.DataFrame | None = None
    segments_upper: pd.DataFrame | None = None
    segment_test: FTest | None = None
    """The score test that all groups have the same slopes."""
    segments_differ: bool = False
    segment_contrast: SegmentContrast | None = None
    scorecard: pd.DataFrame | None = None
    """For each brand, best first, in the preference's original units and direction: the unadjusted weighted
    `mean`, `lower`, `upper` and the number of `raters`.
    """
    leader_is_clear: bool = False
    """Whether the first brand is significantly ahead of every other, among those with an adequate base."""
    brand_r_squared: float | None = None
    """How much of the variance between the brands' mean preferences their positions predict."""
    gaps: pd.DataFrame | None = None
    """For each rival, the focus brand's lead in preference: `gap`, `lower`, `upper`, `p_value` (paired), the
    part `unexplained` by the factors, and whether it is significant (`clear`) after adjusting for the number
    of rivals and for who rated which brand.
    """
    gap_parts: pd.DataFrame | None = None
    """For each rival, the part of that lead which each factor accounts for."""
    uncentred: pd.DataFrame | None = None
    """`coefficients` as they would be had neither ratings nor preference been centred."""
    curvature: Curvature | None = None
    shares: FloatSeries | None = None
    observed_shares: FloatSeries | None = None
    """Each brand's share of first choices, ties split."""
    moves: pd.DataFrame | None = None
    """For the focus brand, a row for each factor, best first: the signed `change` tried in its score, its
    `share` after it, the `gain` with its `lower` and `upper` limit, the brand that loses most (`loser`) and
    that brand's `loss`."""
    options: tuple[Move, ...] = ()
    """The focus brand's move on each factor with its verdict, best first."""
    best_moves: tuple[Move, ...] = ()
    """The move with the largest gain, and those not significantly below it. Empty if none is advised."""
    _choice_model: ChoiceModel | None = field(default=None, repr=False)

    @property
    def consistent_drivers(self) -> tuple[str, ...]:
        """The `drivers` that are not `conflicting`."""
        return tuple(driver for driver in self.drivers if driver not in self.conflicting)

    @property
    def peaks(self) -> bool:
        """Whether preference has its maximum at an ideal point within the brands' range."""
        return self.curvature is not None and self.curvature.point is not None and self.curvature.ideal

    def what_if(self, brand: str, changes: Mapping[str, float]) -> FloatSeries:
        """Predict every brand's share of preference after a change in one brand's position.

        The change applies to every respondent's scores for `brand`. The other brands keep their positions.

        Parameters
        ----------
        brand : str
            The brand to move. It must be in the index of `shares`.
        changes : Mapping[str, float]
            The change in score for each factor name. A factor that is omitted does not change.

        Returns
        -------
        pandas.Series
            The predicted shares, indexed by brand, which sum to 1. Subtract `shares` for the gains.

        Raises
        ------
        SurveyError
            If the study has no shares of preference, or if `brand` or a factor is unknown.

        Examples
        --------
        >>> from surveyfa import Pipeline
        >>> names = {"Taste": ["rich", "tasty"], "Health": ["nutritious", "natural"]}
        >>> study = Pipeline(
        ...     items="rich:keeps", respondent="id", brand="brand", preference="liking", names=names
        ... )
        >>> liking = study.run("examples/positioning/ratings.csv").preferences["liking"]
        >>> shares = liking.what_if("Meadowbell", {"Health": 0.5, "Taste": -0.1})
        >>> print(f"{liking.shares['Meadowbell']:.1%} -> {shares['Meadowbell']:.1%}")
        14.7% -> 19.5%
        """
        if self._choice_model is None or self.shares is None:
            raise SurveyError(
                "`what_if` needs shares of preference, but `shares` is None. They require a brand study in "
                "which respondents state a preference for several brands."
            )
        brands, factors = list(self.shares.index), list(self.coefficients.index)
        if brand not in brands:
            raise SurveyError(
                f"`brand='{brand}'` is not a brand in `shares`.{suggest_close_match(str(brand), brands)}"
            )
        for factor in changes:
            if factor not in factors:
                raise SurveyError(
                    f"'{factor}' in `changes` is not a factor.{suggest_close_match(str(factor), factors)}"
                )
        change_vector = np.array([changes.get(factor, 0.0) for factor in factors], float)
        return pd.Series(
            self._choice_model.predict_shares(brands.index(brand), change_vector),
            self.shares.index,
            name="share",
        )
