"""Brand positions on the factors, and their coordinates on a plane of two factors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.analyses.market.grid.result import Correspondence
from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.series import FloatSeries, IntSeries
from surveyfa.document.palette import Point
from surveyfa.numerics.positioning import geometry


@dataclass(frozen=True, eq=False)
class LoadingPlane:
    """Plot coordinates for two factors, with equal axis scales and an angle of arccos(φ) between them."""

    x: str
    y: str
    axes: Mapping[str, Point]
    """Each factor's unit direction vector."""
    items: pd.DataFrame
    """Each item's `x` and `y`: the sum of the two axis vectors, weighted by its loadings."""
    vectors: Mapping[str, Point]
    """Each preference's ideal vector. A point's projection on it is its predicted preference."""
    wedges: Mapping[str, Point]
    """Fieller's 95% interval for each vector's direction, in degrees anticlockwise. A preference whose two
    slopes are not jointly significant has no interval and no arrow. Brand means are untested, so they have no
    interval.
    """


@dataclass(frozen=True, eq=False)
class Plane(LoadingPlane):
    """A `LoadingPlane` with the coordinates of the brands, attributes, group vectors and ideal points."""

    brands: pd.DataFrame
    ellipses: pd.DataFrame | None
    """Each brand's 95% confidence ellipse: full `width` and `height`, and `angle` in degrees."""
    attributes: pd.DataFrame
    """Each item's arrow (`x`, `y`), before reverse coding. Its length is its multiple correlation with the
    two factors.
    """
    segments: Mapping[str, pd.DataFrame]
    """For each preference, each group's vector (`x`, `y`)."""
    ideal_points: Mapping[str, Point]


@dataclass(frozen=True, eq=False)
class Positioning:
    """The brands' positions on the factors, with their mean ratings, benchmarks and rivals."""

    brands: pd.DataFrame
    """Mean scores, a row for each brand, with their 95% intervals in `lower` and `upper`."""
    adjusted: bool
    """Whether `brands` is adjusted for who rated which brand, and so differs from the unadjusted means."""
    lower: pd.DataFrame | None
    upper: pd.DataFrame | None
    raters: IntSeries | None
    attributes: pd.DataFrame
    """Each brand's unadjusted weighted mean on each item, before reverse coding, in the analysed rows."""
    means: pd.DataFrame
    bases: pd.DataFrame
    """The respondent count behind each of `means`. Unlike `attributes`, `means` includes respondents who
    rated only one brand, as standard cross-tabulations do.
    """
    correspondence: Correspondence | None
    """The correspondence analysis, for binary (pick-any) responses only."""
    ideals: FloatSeries | None
    """The mean stated ideal rating of each item that has one."""
    separating: tuple[str, ...]
    """The factors on which brands differ significantly, the widest range first."""
    standing: pd.DataFrame
    """Each brand's departure from its benchmark on each factor, if significant and at least 0.2 SD, and
    otherwise 0.
    """
    planes: tuple[tuple[str, str], ...]
    """Every pair of factors, first the one that best explains the first preference."""
    focus: str | None
    rivals: pd.DataFrame | None
    """The other brands, nearest to the focus first: the Mahalanobis `distance` over all factors, the
    `p_value` of a paired test of equal positions, and whether they are `distinct` after Holm's correction.
    """
    benchmark: FloatSeries | None
    """Each other brand's weight in the focus brand's benchmark."""
    low_base: tuple[str, ...]
    """The brands with too few raters to be named in a headline."""
    comparable: tuple[str, ...]
    """The focus brand and its `competitors`, or else the brands that are not in `low_base`."""
    level_share: float | None
    """The share of rating variance between respondents' means, which centring removes."""
    brand_share: float | None
    """The share of rating variance that lies between the brands."""
    _covariances: np.ndarray | None = field(repr=False)
    _effective_rater_counts: np.ndarray = field(repr=False)
    _solution: FactorSolution = field(repr=False)
    _are_attributes_private: bool = field(repr=False)
    _item_signs: np.ndarray = field(repr=False)
    """For each item, -1 if it was reverse-coded, and otherwise 1."""
    _preferences: Mapping[str, Preference] = field(repr=False)

    def redact_attributes(self) -> Positioning:
        """Return a copy for publication, with NaN `attributes` if they could identify a few respondents.

        That is so where the difference between `means` and `attributes` comes from only a few respondents.
        """
        return replace(self, attributes=self.attributes * np.nan) if self._are_attributes_private else self

    def plane(self, x: str, y: str) -> Plane:
        """Return the plot coordinates of the perceptual map on two factors.

        The angle between the axes is the arccosine of the factors' correlation.

        Parameters
        ----------
        x : str
            The name of the factor on the horizontal axis.
        y : str
            The name of the other factor.

        Returns
        -------
        Plane
            The coordinates of the `brands`, their 95% confidence `ellipses`, the `attributes`' arrows,
            and each preference's ideal vector (`vectors`) with its 95% direction interval (`wedges`).

        Raises
        ------
        SurveyError
            If `x` or `y` is not a factor, or if they are the same.

        Examples
        --------
        >>> from surveyfa import Pipeline
        >>> names = {"Taste": ["rich", "tasty"], "Health": ["nutritious", "natural"]}
        >>> study = Pipeline(
        ...     items="rich:keeps", respondent="id", brand="brand", preference="liking", names=names
        ... )
        >>> plane = study.run("examples/positioning/ratings.csv").positioning.plane("Taste", "Health")
        >>> plane.brands.loc["Meadowbell"].round(2).to_dict()
        {'x': 0.43, 'y': 0.24}
        >>> [round(degrees) for degrees in plane.wedges["liking"]]
        [46, 59]
        """
        base_plane = compute_loading_plane(self._solution, self._preferences, x, y)
        factors = list(self.brands.columns)
        pair = [x, y]
        axes = np.array(list(base_plane.axes.values()))
        transform, preferences = np.linalg.inv(axes).T, self._preferences.items()
        return Plane(
            **vars(base_plane),
            brands=_transform_coordinates(self.brands[pair], transform),
            ellipses=self._compute_ellipses([factors.index(x), factors.index(y)], transform),
            attributes=_transform_coordinates(
                self._solution.structure[pair] * self._item_signs[:, None], transform
            ),
            segments={
                name: _transform_coordinates(preference.segments[pair], axes)
                for name, preference in preferences
                if preference.segments is not None
            },
            ideal_points={
                name: _to_point(preference.curvature.point[pair].to_numpy() @ transform)
                for name, preference in preferences
                if preference.curvature and preference.curvature.point is not None
            },
        )

    def _compute_ellipses(self, factor_indices: list[int], transform: np.ndarray) -> pd.DataFrame | None:
        """Return each brand's 95% confidence ellipse after the (2, 2) `transform`. None for brand means."""
        if self._covariances is None:
            return None
        plane_covariances = (
            transform.T @ self._covariances[:, factor_indices][:, :, factor_indices] @ transform
        )
        shapes = geometry.compute_confidence_ellipses(plane_covariances, self._effective_rater_counts)
        return pd.DataFrame(shapes, self.brands.index, ["width", "height", "angle"])


def compute_loading_plane(
    solution: FactorSolution, preferences: Mapping[str, Preference], x: str, y: str
) -> LoadingPlane:
    """Return the axes, item coordinates and ideal vectors on the plane of factors `x` and `y`."""
    factors, pair = list(solution.loadings.columns), [x, y]
    for parameter, name in (("x", x), ("y", y)):
        if name not in factors:
            raise SurveyError(
                f"`{parameter}='{name}'` is not a factor.{suggest_close_match(str(name), factors)}"
            )
    if x == y:
        raise SurveyError(f"`x` and `y` are both '{x}'. A plane needs two different factors.")
    preferences = {
        name: preference for name, preference in preferences.items() if preference.predictors == "factors"
    }
    axes = geometry.compute_oblique_axes(float(solution.factor_correlations.loc[pair, pair].to_numpy()[0, 1]))
    return LoadingPlane(
        x,
        y,
        axes={x: _to_point(axes[0]), y: _to_point(axes[1])},
        items=_transform_coordinates(solution.loadings[pair], axes),
        vectors={
            preference_name: _to_point(preference.coefficients["estimate"][pair].to_numpy() @ axes)
            for preference_name, preference in preferences.items()
        },
        wedges={
            preference_name: wedge
            for preference_name, preference in preferences.items()
            if (wedge := _compute_direction_interval(preference, pair, axes))
        },
    )


def _compute_direction_interval(result: Preference, pair: list[str], axes: np.ndarray) -> Point | None:
    """Return Fieller's 95% interval for the ideal vector's direction, or None if it is not significant."""
    if result.covariance is None or result.test is None or not result.linked:
        return None
    vector = result.coefficients["estimate"][pair].to_numpy() @ axes
    covariance = axes.T @ result.covariance.loc[pair, pair].to_numpy() @ axes
    return geometry.compute_direction_interval(vector, covariance, result.test.residual_df)


def _transform_coordinates(table: pd.DataFrame, transform: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(table.to_numpy() @ transform, table.index, ["x", "y"])


def _to_point(xy: np.ndarray) -> Point:
    return float(xy[0]), float(xy[1])
