"""Chart specifications, which each writer renders in its format. Sizes are in points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from surveyfa.core.series import FloatSeries
from surveyfa.document.palette import PAGE_WIDTH, Size
from surveyfa.document.scatter import Scatter
from surveyfa.document.text import Text
from surveyfa.numerics.arrays import Bools, Floats

PAGE_SIZE = PAGE_WIDTH, 290


class Curve(NamedTuple):
    """One series of a `CurveChart`, indexed by its x values."""

    label: Text
    values: FloatSeries
    style: Literal["dots", "line", "dashed"]


@dataclass(eq=False)
class CurveChart:
    """Series at x = 1, 2, 3 and so on, with a horizontal reference line, as in a scree plot."""

    curves: Sequence[Curve]
    reference_line: tuple[Text, float]
    """The label and y value of the horizontal line."""
    x_title: Text
    y_title: Text


@dataclass(eq=False)
class Heatmap:
    """A correlation matrix as a heat map."""

    values: Floats
    labels: Sequence[Text]
    """Empty where there are too many rows to label."""
    boxes: Mapping[str, range]
    """The range of rows of each outlined diagonal block, by its label."""


@dataclass(eq=False)
class Scorecard:
    """A brand × item heat map of `ratings`, optionally beside `means` with `lower` and `upper`."""

    ratings: pd.DataFrame
    means: pd.DataFrame | None
    axis_title: Text
    size: Size
    focus_index: int | None
    """The index of the highlighted row."""
    ratings_are_shares: bool = False
    means_are_shares: bool = False


@dataclass(eq=False)
class IntervalChart:
    """Point estimates with confidence intervals, for one or more series in each row."""

    labels: Sequence[Text]
    tables: Mapping[str, pd.DataFrame]
    """Each series' `estimate`, `lower` and `upper` columns, by its name."""
    axis_title: Text
    size: Size
    max_row_height: float
    focus_index: int | None = None


@dataclass(eq=False)
class CoefficientChart:
    """Each row's `estimate` as a signed bar with `lower` and `upper`, beside a bar for its share."""

    labels: Sequence[Text]
    table: pd.DataFrame
    axis_title: Text
    shares: FloatSeries
    share_axis_title: Text
    size: Size
    max_row_height: float


@dataclass(eq=False)
class ShareChart:
    """Proportions: the first column of `table` as bars, and the second as markers on them."""

    table: pd.DataFrame
    axis_title: Text
    size: Size
    focus_index: int | None


@dataclass(eq=False)
class StackedBarChart:
    """Each row's signed parts, stacked on either side of zero. The last part is the residual."""

    parts: pd.DataFrame
    totals: FloatSeries
    axis_title: Text
    size: Size


@dataclass(eq=False)
class PathDiagram:
    """A CFA path diagram. `loadings` is items × factors, with NaN where there is no path."""

    loadings: pd.DataFrame
    uniquenesses: FloatSeries
    correlations: Floats | None
    general_loadings: FloatSeries | None
    """The general factor's loadings, named after it. Indexed by factor (second-order) or item (bifactor)."""
    error_correlations: Sequence[tuple[int, int, float]]
    """The two item indices and the correlation of each pair of correlated errors."""


@dataclass(eq=False)
class QuadrantChart:
    """Labelled points, divided into quadrants by two lines. The axes have independent scales."""

    labels: Sequence[Text]
    """Earlier labels have priority in label placement."""
    points: Floats
    """The (x, y) coordinates for each label."""
    x_title: Text
    y_title: Text
    intersection: tuple[float, float]
    """The point at which the dividing lines cross."""
    quadrant_captions: tuple[Text, Text, Text, Text]
    """Top left, top right, bottom left and bottom right. Points in the top left are highlighted."""
    size: Size

    @property
    def top_left_mask(self) -> Bools:
        """Whether each point is in the top left quadrant."""
        return (self.points[:, 0] < self.intersection[0]) & (self.points[:, 1] > self.intersection[1])


type Drawing = (
    PathDiagram
    | CurveChart
    | Heatmap
    | Scorecard
    | IntervalChart
    | CoefficientChart
    | ShareChart
    | StackedBarChart
    | Scatter
    | QuadrantChart
)


def split_intervals_by_row(
    estimates: pd.DataFrame, lower: pd.DataFrame, upper: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Return a table of `estimate`, `lower` and `upper` for each row of the three aligned frames."""
    parts = {"estimate": estimates.T, "lower": lower.T, "upper": upper.T}
    return {row: pd.DataFrame({key: part[row] for key, part in parts.items()}) for row in estimates.index}
