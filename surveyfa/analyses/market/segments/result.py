"""The result of a segmentation. Segments are numbered from 1, the largest first."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from surveyfa.core.series import FloatSeries, IntSeries
from surveyfa.numerics.mixture.models import SegmentationMethod

MIN_STABILITY = 0.75
"""Hennig's minimum mean Jaccard similarity for a valid, stable cluster."""


@dataclass(frozen=True, eq=False)
class Segments:
    """The segments' sizes, centres, stability and profiles, and each respondent's membership."""

    method: SegmentationMethod
    preference: str | None
    """The preference whose slopes define the segments, or None if the factor scores do."""
    sizes: IntSeries
    """Unweighted respondent counts."""
    shares: FloatSeries
    centres: pd.DataFrame
    """Segments by factors: mean scores, or the preference's slopes."""
    marked: Mapping[int, tuple[str, ...]]
    """For each segment, the one or two factors on which its centre lies well away from zero."""
    means: pd.DataFrame
    """Each item's mean before reverse coding, or each brand's mean preference, by segment."""
    stability: FloatSeries
    unstable: tuple[int, ...]
    distinct: bool
    """Whether the segments have a better BIC than one segment and are well separated. Otherwise they
    partition a continuum.
    """
    profiles: pd.DataFrame
    """For each `compare` column and each of its groups, the share of each segment. Small cells are NaN."""
    profile_tests: pd.DataFrame
    """For each `compare` column: `chi_square`, `df`, `p_value` (Holm's), `cramers_v` and `differs`."""
    _membership: IntSeries = field(repr=False)
    _by_row: FloatSeries = field(repr=False)

    @property
    def membership(self) -> IntSeries:
        """Each respondent's segment, in the file's order. It is missing for unassigned respondents."""
        return self._membership.copy()

    @property
    def by_row(self) -> FloatSeries:
        """Each source row's segment, aligned with `scores`. It is NaN for unassigned respondents."""
        return self._by_row.copy()
