"""The brand-by-attribute table. It needs no factor."""

from dataclasses import dataclass

import pandas as pd

from surveyfa.core.series import FloatSeries


@dataclass(frozen=True, eq=False)
class Correspondence:
    """A correspondence analysis of the brands' shares on binary items."""

    brands: pd.DataFrame
    attributes: pd.DataFrame
    """Principal coordinates, with a column for each dimension."""
    inertia: FloatSeries
    """Each dimension's share of the total inertia."""


@dataclass(frozen=True, eq=False)
class BrandGrid:
    """The (brands, items) tables of means and bases and, for binary responses, the tests of each cell."""

    means: pd.DataFrame
    """Each brand's unadjusted weighted mean on each item, before reverse coding, from all responses."""
    bases: pd.DataFrame
    """The unweighted number of respondents behind each mean."""
    ticks: bool
    """Whether every response is 0 or 1, so that the means are shares. The later fields are None otherwise."""
    expected: pd.DataFrame | None = None
    """The shares predicted by the row and column margins. NaN for a brand or item with missing or all-zero
    means.
    """
    p_values: pd.DataFrame | None = None
    marks: pd.DataFrame | None = None
    """1 or -1 where a share is significantly above or below `expected`, at a false discovery rate of 5% over
    the grid, and otherwise 0.
    """
    correspondence: Correspondence | None = None
