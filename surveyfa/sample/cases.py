"""The responses as arrays, with each row's weight and respondent."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.categories import ItemCategories, make_item_categories
from surveyfa.numerics.correlation.descriptives import compute_means_and_sds
from surveyfa.numerics.threads import MIN_PARALLEL_ROWS, map_parallel
from surveyfa.reading.result import Responses


@dataclass(frozen=True, eq=False)
class Cases:
    """The responses as arrays for analysis. Excluded rows remain, with a weight of zero."""

    responses: Responses
    values: Floats
    """(n, p): the values to correlate and score, minus the respondent's mean if `is_centred`."""
    is_answered: Bools
    """(n, p): where `values` are used. False throughout an excluded row."""
    weights: Floats
    """(n,): a mean of one over the analysed rows, and zero for the rest."""
    respondent_index: Ints
    """(n,): each row's respondent, numbered from 0."""
    is_centred: bool
    rare_brands: tuple[str, ...] = ()
    """The brands that are excluded for having too few raters."""
    exclusion_counts: Mapping[str, int] = field(default_factory=dict)
    """The number of rows that are not analysed, by reason."""
    is_single_rating: Bools | None = None
    """The rows excluded only because their respondent rated no other brand. They are still tabulated."""
    parent_cases: Cases | None = None
    """The cases before `drop` removed items, or None if it removed none."""
    responses_with_constant_items: Responses | None = None
    """The responses including the constant items, which are tabulated but not analysed."""

    @property
    def before_dropping(self) -> Cases:
        """These cases including the items that `drop` removes."""
        return self.parent_cases or self

    @property
    def items(self) -> pd.Index:
        return self.responses.data.columns

    def get_item_names(self, selector: Bools | Ints | list[int]) -> tuple[str, ...]:
        """Return the names of the items that `selector`, a mask or indices, selects."""
        return tuple(self.items.to_numpy()[selector])

    @cached_property
    def is_analysed(self) -> Bools:
        """(n,): the rows with a positive weight."""
        return self.weights > 0

    @cached_property
    def is_tabulated(self) -> Bools:
        """(n,): the rows in descriptive tables, which are the analysed rows and the single ratings.

        All unadjusted means use these same rows, so no difference between two means isolates a row.
        """
        if self.is_single_rating is None:
            return self.is_analysed
        return self.is_analysed | (self.is_single_rating & (self.responses.row_weights > 0))

    @cached_property
    def tabulated_weights(self) -> Floats:
        """(n,): a mean of one over the tabulated rows, and zero for the rest."""
        if self.is_single_rating is None or not self.is_single_rating.any():
            return self.weights
        weights = self.responses.row_weights * self.is_tabulated
        weights = weights / weights.max()
        return weights / weights[self.is_tabulated].mean()

    @cached_property
    def row_count(self) -> int:
        """The number of analysed rows; 0 for matrix input."""
        return int(self.is_analysed.sum())

    @cached_property
    def respondents(self) -> Ints:
        """The indices of the respondents with an analysed row."""
        return np.flatnonzero(np.bincount(self.respondent_index, self.is_analysed))

    @cached_property
    def sorted_respondents(self) -> Ints:
        """`respondents` in an order that depends only on their responses, for reproducible random draws.

        It is the same after rows or columns are shuffled, and after an item is reflected or shifted.
        """
        keys = []
        for table in (self.responses.preferences, self.responses.data):
            values = table.to_numpy()
            means, sds = compute_means_and_sds(values, self.weights, 2)
            distances = sum(
                (
                    np.nan_to_num(abs(column - mean) / sd, nan=-1)
                    for column, mean, sd in zip(values.T, means, sds, strict=True)
                    if sd > 0
                ),
                np.zeros(len(values)),
            )
            keys.append(
                np.bincount(self.respondent_index, distances * self.is_analysed)[self.respondents].round(7)
            )
        weights = np.bincount(self.respondent_index, self.weights)[self.respondents].round(7)
        return self.respondents[np.lexsort([weights, *keys])]

    def index_sorted_respondents(self, rows: Bools | Ints) -> tuple[Ints, Ints]:
        """Return the sorted respondents of the analysed `rows`, and each row's index among them."""
        ranks = np.zeros(self.respondent_index.max() + 1, int)
        ranks[self.sorted_respondents] = np.arange(len(self.respondents))
        present_ranks, indices = np.unique(ranks[self.respondent_index[rows]], return_inverse=True)
        return self.sorted_respondents[present_ranks], indices

    @property
    def cluster_index(self) -> Ints | None:
        """`respondent_index` if any respondent has several analysed rows, and otherwise None."""
        return self.respondent_index if len(self.respondents) < self.row_count else None

    @cached_property
    def occasion_index(self) -> Ints:
        """(n,): each row's occasion, a respondent in one wave. Ratings are centred within occasions."""
        return index_occasions(self.responses, self.respondent_index)

    @cached_property
    def complete_row_count(self) -> int:
        """The number of analysed rows without missing values."""
        return int(self.is_answered.all(axis=1).sum())

    @cached_property
    def keying_signs(self) -> Floats:
        """(p,): -1 for a reverse-keyed item, else 1. Loadings times these refer to the items as asked."""
        return np.array([-1.0 if self.responses.codings[item].reverse else 1.0 for item in self.items])

    @cached_property
    def response_ranges(self) -> Floats:
        """(p, 2): each item's lowest and highest possible response, or NaN where that is not known."""
        return np.array(
            [self.responses.codings[item].scale or (np.nan, np.nan) for item in self.items], float
        )

    def get_preference(self, name: str) -> Floats:
        """Return a preference for every row, negated if its low end is the best."""
        sign = -1 if self.responses.best_ends.get(name) == "low" else 1
        return sign * self.responses.preferences[name].to_numpy()

    def restore_original_keying(self, values: Floats) -> Floats:
        """Return responses or means, with the items along the last axis, with reverse-keying undone."""
        return np.where(self.keying_signs < 0, self.response_ranges.sum(axis=1) - values, values)

    @cached_property
    def categories(self) -> list[ItemCategories | None]:
        """Each item's categories before any centring, or None for an item with too many."""
        columns, is_serial = self.responses.data.to_numpy().T, len(self.weights) < MIN_PARALLEL_ROWS
        return list(
            map_parallel(
                lambda column: make_item_categories(column, self.tabulated_weights),
                columns,
                is_serial=is_serial,
            )
        )

    @property
    def is_brand_means(self) -> bool:
        """Whether each row holds a brand's means instead of one respondent's responses."""
        return self.responses.is_brand_means

    def exclude_rows(self, row_mask: Bools) -> Cases:
        """Return a copy with zero weights in `row_mask`, and the other weights rescaled to mean one."""
        weights = np.where(row_mask, 0, self.weights)
        weights /= weights[weights > 0].mean()
        return replace(self, is_answered=self.is_answered & ~row_mask[:, None], weights=weights)

    def select_rows(self, rows: Ints) -> Cases:
        """Return only `rows`, for re-estimating correlations.

        Of the role columns in `responses`, only a tracker's wave and brand are subset.
        """
        responses = replace(self.responses, data=self.responses.data.iloc[rows])
        if responses.wave is not None and responses.brand is not None:
            responses = replace(responses, wave=responses.wave.iloc[rows], brand=responses.brand.iloc[rows])
        values, is_answered = self.values[rows], self.is_answered[rows]
        return Cases(
            responses, values, is_answered, self.weights[rows], self.respondent_index[rows], self.is_centred
        )

    @property
    def tabulated_responses(self) -> Responses:
        """The responses for descriptive tables, including any constant items."""
        return self.responses_with_constant_items or self.responses

    def drop_items(self, dropped_items: tuple[str, ...]) -> Cases:
        """Return a copy without `dropped_items`, excluding any row that answers only those."""
        original, retained_indices = self.responses, np.flatnonzero(~self.items.isin(dropped_items))
        responses = replace(
            original,
            data=original.data.iloc[:, retained_indices],
            matrix=None
            if original.matrix is None
            else original.matrix.iloc[retained_indices, retained_indices],
            ideals=None
            if original.ideals is None
            else original.ideals.drop(columns=list(dropped_items), errors="ignore"),
        )
        values, is_answered = self.values[:, retained_indices], self.is_answered[:, retained_indices]
        cases = replace(self, responses=responses, values=values, is_answered=is_answered, parent_cases=self)
        if not (is_emptied := self.is_analysed & ~is_answered.any(axis=1)).any():
            return cases
        return replace(
            cases.exclude_rows(is_emptied),
            exclusion_counts={**self.exclusion_counts, "only-dropped": int(is_emptied.sum())},
        )


def index_respondents(responses: Responses) -> Ints:
    """Return each row's respondent index. A row without an ID counts as a separate respondent."""
    if responses.respondent is None:
        return np.arange(len(responses.data))
    respondent_index, identifiers = pd.factorize(responses.respondent)
    return np.where(
        respondent_index < 0, len(identifiers) + (respondent_index < 0).cumsum() - 1, respondent_index
    )


def index_occasions(responses: Responses, respondent_index: Ints) -> Ints:
    """Return each row's occasion index: one for each combination of respondent and wave."""
    if (wave := responses.wave) is None:
        return respondent_index
    wave_codes = wave.cat.codes.to_numpy(int) + 1
    return pd.factorize(respondent_index * (len(wave.cat.categories) + 1) + wave_codes)[0]
