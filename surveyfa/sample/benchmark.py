"""The brands that each brand is compared with, and their weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely
from surveyfa.numerics.inference.wald import adjust_holm
from surveyfa.reading.selection import NameResolver
from surveyfa.sample.panel import MIN_BASE_SIZE, BrandPanel


@dataclass(frozen=True, eq=False)
class Benchmark:
    """The comparison set of a brand study. Each array has an entry for each of the panel's brands."""

    shares: Floats
    """Each brand's unnormalised weight in the benchmarks of the other brands."""
    has_adequate_base: Bools
    """False for a brand with too few raters to be named in a headline. Always True for the focus brand."""
    is_comparable: Bools
    """The focus brand and its `competitors`, or else the brands that have a base."""

    @cached_property
    def weights(self) -> Floats:
        """(brands, brands): row i holds the other brands' weights in brand i's benchmark, and sums to 1."""
        is_other = ~np.eye(len(self.shares), dtype=bool)
        weights = np.where((is_other @ self.shares)[:, None] > 0, self.shares, 1.0) * is_other
        return weights / weights.sum(axis=1, keepdims=True)


def choose_benchmark(panel: BrandPanel, settings: Settings) -> Benchmark:
    """Return the benchmark: `competitors` weighted equally, or else all brands by first choices."""
    is_focus = np.arange(len(panel.brands)) == panel.focus_index
    has_adequate_base = find_brands_with_base(
        panel.count_raters(panel.rows.select_rows(panel.codes >= 0)), is_focus
    )
    if not settings.competitors:
        return Benchmark(_compute_first_choice_shares(panel), has_adequate_base, has_adequate_base)
    competitors = NameResolver(panel.brands, "brand with enough ratings").select_names(
        settings.competitors, "competitors"
    )
    if not (is_competitor := panel.brands.isin(competitors) & ~is_focus).any():
        raise SurveyError(
            f"`competitors` names only the `focus` brand '{panel.brands[is_focus][0]}'. Add another brand."
        )
    is_comparable = is_competitor | is_focus
    return Benchmark(is_comparable.astype(float), has_adequate_base | is_comparable, is_comparable)


def find_brands_with_base(rater_counts: Ints, is_focus: Bools) -> Bools:
    """Return the mask of the focus brand and the brands with at least `MIN_BASE_SIZE` raters.

    If that leaves fewer than two brands, every rated brand is included.
    """
    has_adequate_base = (rater_counts >= MIN_BASE_SIZE) | is_focus
    return has_adequate_base if has_adequate_base.sum() > 1 else (rater_counts > 0) | is_focus


def _compute_first_choice_shares(panel: BrandPanel) -> Floats:
    """Return each brand's weighted count of first choices, with ties split equally.

    Without a preference column, it is the total weight of the brand's rows.
    """
    cases, responses = panel.cases, panel.cases.responses
    votes = cases.weights
    if len(responses.preferences.columns) and not cases.is_brand_means:
        name = str(responses.preferences.columns[0])
        preferences = np.where(cases.is_analysed, cases.get_preference(name), np.nan)
        max_preferences = np.full(
            cases.occasion_index.max() + 1, 1.0 if name in responses.choices else -np.inf
        )
        np.fmax.at(max_preferences, cases.occasion_index, preferences)
        is_first = preferences == max_preferences[cases.occasion_index]
        votes = np.nan_to_num(
            divide_safely(votes * is_first, np.bincount(cases.occasion_index, is_first)[cases.occasion_index])
        )
    return np.bincount(panel.codes + 1, votes, len(panel.brands) + 1)[1:].astype(float)


def adjust_brand_p_values(p_values: Floats, has_adequate_base: Bools) -> Floats:
    """Return Holm-adjusted p-values, in which the brands with a base form a family of their own.

    A brand without a base is adjusted in the family of all the brands.
    """
    return np.where(
        has_adequate_base, adjust_holm(np.where(has_adequate_base, p_values, np.nan)), adjust_holm(p_values)
    )
