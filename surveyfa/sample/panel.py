"""The brand of each row in a brand study, and the brands' mean ratings."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_message
from surveyfa.core.series import FloatSeries
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely
from surveyfa.numerics.positioning.effects import BrandMeans, RatingIndex
from surveyfa.numerics.threads import MIN_PARALLEL_ROWS, map_parallel
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import encode_in_natural_order

MAX_BRAND_COUNT = 200
MIN_BASE_SIZE = 30
"""A brand with fewer raters has a low base: its estimates are flagged as imprecise."""


class RatingSummary(NamedTuple):
    """The brands' mean ratings, and the shares of the ratings' total sum of squares."""

    means: pd.DataFrame
    """(brands, items): unadjusted weighted means of the analysed rows."""
    respondent_share: float
    """The share of the sum of squares that lies between occasions (respondents within waves)."""
    brand_share: float
    """The share of the sum of squares that lies between brands."""


@dataclass(frozen=True, eq=False)
class BrandPanel:
    """The cases of a brand study, in which each row is one respondent's ratings of one brand."""

    cases: Cases
    brands: pd.Index
    codes: Ints
    """Each row's index into `brands`, or -1 if it is not analysed."""
    focus_index: int | None

    @cached_property
    def rows(self) -> RatingIndex:
        """The brand, respondent and occasion index of every row."""
        respondent_index = self.cases.respondent_index
        return RatingIndex(
            self.codes,
            len(self.brands),
            respondent_index,
            int(respondent_index.max()) + 1,
            self.cases.occasion_index,
        )

    @cached_property
    def occasion_weights(self) -> Floats:
        """Each occasion's mean row weight."""
        row_counts = np.bincount(self.cases.occasion_index, self.cases.is_analysed)
        return np.bincount(self.cases.occasion_index, self.cases.weights) / row_counts.clip(1)

    @cached_property
    def tabulated_rows(self) -> tuple[Ints, RatingIndex, Floats]:
        """The tabulated rows: their indices, their brands and respondents, and their weights."""
        cases, responses = self.cases, self.cases.responses
        codes, weights = self.codes, responses.row_weights
        if (
            cases.is_single_rating is not None
            and cases.is_single_rating.any()
            and responses.brand is not None
        ):
            codes = self.brands.get_indexer(pd.Index(responses.brand, dtype=object))
        row_indices = np.flatnonzero(cases.is_tabulated & (codes >= 0))
        return (
            row_indices,
            self.rows._replace(brand_index=codes).select_rows(row_indices),
            weights[row_indices] / weights[row_indices].max(),
        )

    @property
    def has_rare_single_raters(self) -> bool:
        """Whether some brand's tabulated rows include 1 to `MIN_CELL_SIZE` - 1 single-brand raters."""
        row_indices, rows, _ = self.tabulated_rows
        counts = self.count_raters(rows.select_rows(~self.cases.is_analysed[row_indices]))
        return bool(((counts > 0) & (counts < MIN_CELL_SIZE)).any())

    def get_original_responses(self, item: str, rows: Ints) -> Floats:
        """Return the responses to `item` in `rows`, with any reverse-keying undone."""
        column = self.cases.tabulated_responses.data[item].to_numpy()
        coding = self.cases.responses.codings[item]
        return sum(coding.scale) - column[rows] if coding.reverse and coding.scale else column[rows]

    def count_raters(self, rows: RatingIndex) -> Ints:
        """Return each brand's number of respondents in `rows`. A respondent in several waves counts once."""
        is_tracker = self.cases.responses.wave is not None
        return (
            rows.count_raters() if is_tracker else np.bincount(rows.brand_index, minlength=rows.brand_count)
        )

    @property
    def min_cell_size(self) -> int:
        """The number of raters needed to report a mean: `MIN_CELL_SIZE`, capped at the sample size.

        A full sample, such as a sensory panel of four, is not a subgroup to protect. For a table of means it
        is 1.
        """
        return 1 if self.cases.is_brand_means else min(MIN_CELL_SIZE, len(self.cases.respondents))

    @cached_property
    def ratings(self) -> RatingSummary:
        """The brands' mean ratings and the variance decomposition."""
        cases = self.cases
        values, is_serial = cases.responses.data.to_numpy(), len(cases.weights) < MIN_PARALLEL_ROWS
        item_summaries = map_parallel(
            lambda j: self._summarise_item(values[:, j], cases.items[j]),
            range(len(cases.items)),
            is_serial=is_serial,
        )
        means, sums_of_squares = zip(*item_summaries, strict=True)
        total_squares, respondent_squares, brand_squares = np.sum(sums_of_squares, axis=0)
        table = pd.DataFrame(np.column_stack(means), self.brands, cases.items)
        return RatingSummary(
            table, float(respondent_squares / total_squares), float(brand_squares / total_squares)
        )

    @cached_property
    def ideals(self) -> FloatSeries | None:
        """The weighted mean ideal rating of each item that enough respondents gave one for, or None."""
        if (ideal_ratings := self.cases.responses.ideals) is None:
            return None
        weights, is_answered = pd.Series(self.cases.weights, ideal_ratings.index), ideal_ratings.notna()
        respondent_counts = (
            is_answered[self.cases.is_analysed]
            .groupby(self.cases.respondent_index[self.cases.is_analysed])
            .any()
            .sum()
        )
        means = ideal_ratings.mul(weights, axis=0).sum() / is_answered.mul(weights, axis=0).sum()
        # Ideals from few respondents would disclose their responses, and do not represent the sample.
        return means[respondent_counts >= max(self.min_cell_size, len(self.cases.respondents) / 2)]

    def _summarise_item(self, column: Floats, item: str) -> tuple[Floats, Floats]:
        """Return the brand means of `item` as asked, and its total, occasion and brand sums of squares."""
        cases = self.cases
        row_indices = np.flatnonzero(cases.is_analysed & ~np.isnan(column))
        x = self.get_original_responses(item, row_indices)
        w = cases.weights[row_indices]
        rows = self.rows.select_rows(row_indices)
        deviations = x - w @ x / w.sum()
        between = [
            np.nansum(divide_safely(np.bincount(array, w * deviations) ** 2, np.bincount(array, w)))
            for array in (rows.occasion_index, rows.brand_index)
        ]
        sums, totals = (np.bincount(rows.brand_index, array, rows.brand_count) for array in (w * x, w))
        means = divide_safely(sums, totals * (self.count_raters(rows) >= self.min_cell_size))
        return means, np.array([w @ deviations**2, *between])

    def estimate_adjusted_means(self, values: Floats, row_mask: Bools | bool = True) -> BrandMeans:
        """Return the brand means of (n, m) `values`, adjusted for respondent effects if centred.

        `values` has every row of the cases. Only the analysed, complete rows in `row_mask` are used.
        """
        rows = np.flatnonzero(row_mask & (self.codes >= 0) & ~np.isnan(values).any(axis=1))
        weights = self.occasion_weights[self.cases.occasion_index[rows]]
        return BrandMeans(values[rows], weights, self.rows.select_rows(rows), self.cases.is_centred)

    def estimate_unadjusted_means(self, values: Floats) -> BrandMeans:
        """Return the brand means of (n, m) `values` over the complete tabulated rows.

        Each row keeps its weight, which may differ between a respondent's brands.
        """
        row_indices, rows, weights = self.tabulated_rows
        is_complete = ~np.isnan(values[row_indices]).any(axis=1)
        return BrandMeans(
            values[row_indices[is_complete]],
            weights[is_complete],
            rows.select_rows(is_complete),
            is_adjusted=False,
        )


def build_brand_panel(cases: Cases, settings: Settings, findings: list[Finding]) -> BrandPanel | None:
    """Return the validated brand panel, or None if the study has no brands."""
    if (column := cases.responses.brand) is None:
        return None
    codes, brands = encode_in_natural_order(column.where(cases.is_analysed))
    if not 2 <= len(brands) <= MAX_BRAND_COUNT:
        raise SurveyError(
            f"A brand study needs 2 to {MAX_BRAND_COUNT} brands with ratings, and this one has "
            f"{len(brands)}. Check `brand`, `wide` and `keep_brands`."
        )
    if (focus := settings.focus) is not None and focus not in brands:
        raise SurveyError(
            f"The `focus` brand '{focus}' has too few usable ratings. These have enough: "
            f"{format_list(list(brands))}."
        )
    if unrated := sorted(
        set(column[cases.responses.is_kept].dropna().unique()) - {*brands, *cases.rare_brands}
    ):
        message = make_message("Brands without usable ratings are not on the map: {brands}.", brands=unrated)
        findings.append(Finding("brands-left-out", message, tuple(unrated)))
    panel = BrandPanel(cases, brands, codes, None if focus is None else list(brands).index(focus))
    rated_rows = panel.rows.select_rows(codes >= 0)
    if cases.is_centred and not (is_connected := rated_rows.find_connected_brands()).all():
        raise SurveyError(
            f"Nobody who rated {format_list(list(brands[~is_connected]))} also rated "
            f"{format_list(list(brands[is_connected]))}, so the two sets cannot be compared within "
            "respondents. Analyse each set with `keep_brands`, or set `center` to false."
        )
    if not cases.is_brand_means and (
        low_base_brands := tuple(brands[panel.count_raters(rated_rows) < MIN_BASE_SIZE])
    ):
        message = make_message(
            "Fewer than {least} respondents rated {brands}, so those positions are imprecise.",
            least=MIN_BASE_SIZE,
            brands=low_base_brands,
        )
        findings.append(Finding("few-raters", message, low_base_brands))
    return panel
