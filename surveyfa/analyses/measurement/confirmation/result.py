"""A confirmatory model's results. Estimates are fully standardised, and refer to the keyed items."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from surveyfa.core.series import FloatSeries, IntSeries
from surveyfa.numerics.arrays import Bools
from surveyfa.numerics.sem.fit_indices import FitIndices
from surveyfa.numerics.sem.structure import Structure

Verdict = Literal["good", "fair", "poor", "unclear", "saturated", "improper"]
GENERAL = "General"
"""The name of the general factor in a second-order or bifactor model."""
MIN_RELIABLE_GROUP_SIZE = 150
"""In smaller groups, the invariance tests have a higher Type I error rate (see docs/accuracy.md)."""
COMPARABLE_LEVELS = ("scalar", "strict")
"""The levels of invariance at which groups' means may be compared."""
GOOD_RMSEA, GOOD_CFI, GOOD_SRMR = 0.06, 0.95, 0.08
"""Hu and Bentler (1999)."""
POOR_SRMR = 0.10
"""Schermelleh-Engel, Moosbrugger and Müller (2003)."""
MIN_AVE, MAX_HTMT = 0.50, 0.85
"""Fornell and Larcker (1981); Henseler, Ringle and Sarstedt (2015)."""


@dataclass(frozen=True)
class ModelFit(FitIndices):
    """A model's χ² test and fit indices, with a calibrated p-value and a verdict.

    With `mlr` and `wlsmv`, `chi_square` is the scaled statistic, and the indices are computed from it.
    """

    calibrated_p_value: float
    """From a residual-based test that keeps its Type I error rate in small and non-normal samples. NaN for a
    model with equality constraints between groups.
    """
    verdict: Verdict
    """`unclear` where the indices are poor but `calibrated_p_value` is not statistically significant."""


@dataclass(frozen=True, eq=False)
class Invariance:
    """Measurement invariance across groups: each level's test, the freed items and the latent means."""

    table: pd.DataFrame
    """A row for each level with no item freed, and then for each `partial` level. The columns are the fields
    of `ModelFit`, the differences from the previous level (`delta_*`, of which `delta_calibrated_p_value`
    decides), the RMSEA of the difference (`rmsea_d`), and whether the level `holds`.
    """
    proper: bool
    """Whether all the solutions that the verdict depends on converged and are admissible."""
    level: str | None
    """The highest level that holds with no item freed. None if the configural model did not converge."""
    partial_level: str | None
    """The highest level that holds once the items in `freed` are freed."""
    freed: tuple[str, ...]
    """The items whose equality constraints were freed to reach `partial_level`."""
    freed_at: Mapping[str, tuple[str, ...]]
    """The items freed at each level, including a level that still failed."""
    standouts: tuple[str, ...]
    """The items that a single-item test freed, at a level whose overall test passed."""
    merged_levels: Mapping[str, tuple[str, ...]]
    """For a level, the earlier levels that the items have too few categories to test separately."""
    sizes: IntSeries
    """The number of respondents in each group that was fitted."""
    latent_means: pd.DataFrame | None
    """Groups by factors, in the first group's SDs. None without scalar invariance, full or partial."""
    means_lower: pd.DataFrame | None
    """The lower 95% confidence limits of `latent_means`."""
    means_upper: pd.DataFrame | None
    """The upper 95% confidence limits of `latent_means`."""
    means_differ: pd.DataFrame | None
    """True where a latent mean differs significantly from the first group's, after Holm's correction."""


@dataclass(frozen=True, eq=False)
class Confirmation:
    """A confirmatory factor analysis: fit, standardised estimates, validity and misfit diagnostics."""

    estimator: Literal["ml", "mlr", "wlsmv"]
    structure: Structure
    n: int
    """The number of respondents that the model was fitted to."""
    has_gaps: bool
    """Whether the model's items have missing values."""
    keys: pd.DataFrame
    """Items by scales: 1, -1 where the scale reverses the item's original direction, and 0 off the scale."""
    fit: ModelFit
    loadings: pd.DataFrame
    """Items by factors. A bifactor model's general factor is the last column."""
    standard_errors: pd.DataFrame
    """The standard errors of `loadings`."""
    uniquenesses: FloatSeries
    """Each item's standardised error variance."""
    factor_correlations: pd.DataFrame
    correlation_errors: pd.DataFrame
    """The standard errors of `factor_correlations`."""
    correlated_errors: pd.DataFrame
    """A row for each pair: `first`, `second`, `correlation`, `se`."""
    validity: pd.DataFrame
    """For each scale: `composite_reliability`, `ave`, whether the AVE is at least .50 (`converges`), and
    whether its root exceeds every correlation with another factor (`distinct`, the Fornell–Larcker
    criterion).
    """
    htmt: pd.DataFrame
    """Scales by scales: the heterotrait-monotrait ratios."""
    overlapping: tuple[tuple[str, str], ...]
    """The pairs of scales whose HTMT is over .85, which lack discriminant validity."""
    residuals: pd.DataFrame
    """Items by items: the sample correlations minus the model-implied ones."""
    modifications: pd.DataFrame
    """Modification indices, largest first: `left`, `op`, `right`, `index` and the standardised `change`."""
    general_loadings: FloatSeries | None = None
    """Each scale's loading on the second-order factor. None in other structures."""
    general_errors: FloatSeries | None = None
    """The standard errors of `general_loadings`."""
    omega_hierarchical: float | None = None
    """The general factor's proportion of the total score's variance. Only in a bifactor model."""
    ecv: float | None = None
    """The general factor's proportion of the common variance. Only in a bifactor model."""
    invariance: Invariance | None = None
    """None without a `group`, or if invariance could not be tested."""
    _rows: Bools = field(repr=False, kw_only=True)

    @property
    def rows(self) -> Bools:
        """For each source row, whether the model was fitted to it."""
        return self._rows.copy()


@dataclass(frozen=True)
class Agreement:
    """The differences between the exploratory factors and the declared scales."""

    merged: tuple[tuple[str, ...], ...]
    """Sets of scales whose items mostly have their primary loading on the same factor."""
    strays: Mapping[str, str]
    """Each item whose primary factor is not that of most of its scale's items, with that factor."""
    weak: tuple[str, ...]
    """The scale items with no salient loading on any factor."""
