"""Brand means, adjusted for respondents who rate different brands. Memory is linear in the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely, get_diagonal
from surveyfa.numerics.correlation.moments import sum_by_group
from surveyfa.numerics.inference.wald import compute_two_sided_p

MAX_CELLS_PER_VALUE, SMALL_TABLE_CELLS = 8, 2**16
"""A table is stored dense, which is faster, if it is within either limit."""


class RatingIndex(NamedTuple):
    """The brand, respondent and occasion of each row of ratings."""

    brand_index: Ints
    brand_count: int
    respondent_index: Ints
    respondent_count: int
    occasion_index: Ints
    """An occasion is one respondent in one wave, and has its own intercept. With one wave, the respondent."""

    def select_rows(self, rows: Bools | Ints) -> RatingIndex:
        """Return the index of a subset of the rows, with the same numbering and counts."""
        return self._replace(
            brand_index=self.brand_index[rows],
            respondent_index=self.respondent_index[rows],
            occasion_index=self.occasion_index[rows],
        )

    def sum_by_brand(self, values: Floats | Bools) -> Floats:
        """Return the sums of the rows of `values` for each brand."""
        return sum_by_group(self.brand_index, values, self.brand_count)

    def tabulate_values(self, values: Floats) -> Any:
        """Return the (respondents, brands) sums of `values`, as a dense or sparse array."""
        return _build_table(
            self.respondent_index, self.brand_index, values, (self.respondent_count, self.brand_count)
        )

    def count_raters(self) -> Ints:
        """Return the number of distinct respondents who rated each brand."""
        return (self.tabulate_values(np.ones(len(self.brand_index))) > 0).sum(axis=0)

    def count_effective_raters(self, weights: Floats) -> Floats:
        """Return each brand's Kish effective sample size, which a few large weights reduce."""
        table = self.tabulate_values(weights)
        return np.nan_to_num(divide_safely(table.sum(axis=0) ** 2, (table * table).sum(axis=0)))

    def compute_cooccurrence(self, weights: Floats) -> Floats:
        """Return the (brands, brands) total weight of the occasions on which both were rated."""
        shape = self.occasion_index.max(initial=0) + 1, self.brand_count
        table = _build_table(self.occasion_index, self.brand_index, np.sqrt(weights), shape)
        return _compute_cross_product(table, table)

    def find_connected_brands(self) -> Bools:
        """Return the mask of the brands connected to the most rated brand through shared occasions."""
        cooccurrence = self.compute_cooccurrence(np.ones(len(self.brand_index)))
        component_labels = connected_components(cooccurrence)[1]
        return component_labels == component_labels[get_diagonal(cooccurrence).argmax()]


@dataclass(frozen=True, eq=False)
class BrandMeans:
    """Brand means of complete (rows, measures) `values`, with errors clustered by respondent.

    With `is_adjusted`, they are the brand effects of the model occasion + brand, plus the mean occasion
    effect. This is the intrablock analysis of an incomplete block design (Yates, 1936), with Liang and
    Zeger's (1986) sandwich covariance.
    """

    values: Floats
    weights: Floats
    """Positive and, with `is_adjusted`, equal in all the rows of an occasion."""
    rows: RatingIndex
    is_adjusted: bool

    @cached_property
    def rater_counts(self) -> Ints:
        return self.rows.count_raters()

    @property
    def is_complete(self) -> bool:
        """Whether every brand was rated on every occasion."""
        return bool((self._occasion_sizes == self.rows.brand_count).all())

    @cached_property
    def means(self) -> Floats:
        """(brands, measures). NaN for a brand with no raters."""
        means = self._brand_effects + (
            self._occasion_weights @ self._occasion_effects if self.is_adjusted else 0
        )
        return np.where(self.rater_counts[:, None] > 0, means, np.nan)

    def compute_covariances(self, reference_brand: int | None = None) -> Floats:
        """Return the (brands, measures, measures) sampling covariances of the means.

        With `reference_brand`, they are those of the differences from that brand.
        """
        influence_map = (
            self._influence_map
            if reference_brand is None
            else self._influence_map - self._influence_map[reference_brand]
        )
        df = self.compute_df(reference_brand)
        return (
            _compute_sandwich(influence_map, self._score_cross_products, influence_map)
            * divide_safely(df + 1.0, df + 0.0)[:, None, None]
        )

    def compute_cross_covariances(self, other: BrandMeans) -> Floats:
        """Return the (brands, measures) sampling covariance of each mean with that in `other`.

        `other` has different rows, with the same numbering of respondents.
        """
        covariances = get_diagonal(
            _compute_sandwich(
                self._influence_map,
                _compute_cross_product(self._score_contributions, other._score_contributions),
                other._influence_map,
            )
        )
        corrections = divide_safely(self.compute_df() + 1.0, self.compute_df()) * divide_safely(
            other.compute_df() + 1.0, other.compute_df()
        )
        return covariances * np.sqrt(corrections)[:, None]

    def compute_standard_errors(self, reference_brand: int | None = None) -> Floats:
        """Return standard errors of the means, or of their differences from `reference_brand`.

        The result is (brands, measures).
        """
        return np.sqrt(abs(get_diagonal(self.compute_covariances(reference_brand))))

    def compare_with_brands(self, brand_index: int) -> tuple[Floats, Floats]:
        """Return one brand's means minus each brand's, and the p-values of those paired differences.

        Both results are (brands, measures).
        """
        differences = self.means[brand_index] - self.means
        # The floor stops rounding error between identical ratings from being statistically significant.
        standard_errors = self.compute_standard_errors(reference_brand=brand_index).clip(
            1e-12 * abs(self.values).max()
        )
        return differences, compute_two_sided_p(
            differences, standard_errors, self.compute_df(reference_brand=brand_index)[:, None]
        )

    def compare_with_benchmarks(self, benchmark_weights: Floats) -> tuple[Floats, Floats]:
        """Return each brand's means minus its benchmark's, and the p-values.

        Row b of the (brands, brands) `benchmark_weights` defines brand b's benchmark as a weighted mean. Both
        results are (brands, measures).
        """
        differences, df = self.means - benchmark_weights @ self.means, self.compute_df()[:, None]
        influence_map = self._influence_map - benchmark_weights @ self._influence_map
        variances = abs(
            get_diagonal(_compute_sandwich(influence_map, self._score_cross_products, influence_map))
        )
        return differences, compute_two_sided_p(
            differences, np.sqrt(variances * divide_safely(df + 1, df)), df
        )

    def compute_df(self, reference_brand: int | None = None) -> Ints:
        """Return each brand's effective rater count, at most that of `reference_brand`, minus 1."""
        counts = self._effective_counts
        return (counts if reference_brand is None else np.minimum(counts, counts[reference_brand])) - 1

    @cached_property
    def _effective_counts(self) -> Ints:
        return self.rows.count_effective_raters(self.weights).round().astype(int)

    @cached_property
    def _occasion_sizes(self) -> Ints:
        """For each row, the number of rows in its occasion."""
        return np.bincount(self.rows.occasion_index)[self.rows.occasion_index]

    @cached_property
    def _occasion_weights(self) -> Floats:
        """Each row's weight in the mean occasion effect. They sum to 1."""
        weights = self.weights / self._occasion_sizes
        return weights / max(weights.sum(), 1e-300)

    @cached_property
    def _inverse_information(self) -> Floats:
        """The (brands, brands) pseudo-inverse of the brand effects' normal equations."""
        totals = np.bincount(self.rows.brand_index, self.weights, self.rows.brand_count)
        if not self.is_adjusted:
            return np.diag(np.nan_to_num(divide_safely(np.ones(len(totals)), totals)))
        information = np.diag(totals) - self.rows.compute_cooccurrence(self.weights / self._occasion_sizes)
        return np.linalg.pinv(information, 1e-10, hermitian=True)

    @cached_property
    def _brand_effects(self) -> Floats:
        deviations = (
            self.values - self._compute_occasion_means(self.values) if self.is_adjusted else self.values
        )
        return self._inverse_information @ self.rows.sum_by_brand(self.weights[:, None] * deviations)

    @cached_property
    def _occasion_effects(self) -> Floats:
        """(rows, measures): the effect of each row's occasion."""
        return self._compute_occasion_means(self.values - self._brand_effects[self.rows.brand_index])

    def _compute_occasion_means(self, values: Floats) -> Floats:
        """Return, for each row, the mean of `values` over its occasion."""
        return (
            sum_by_group(self.rows.occasion_index, values)[self.rows.occasion_index]
            / self._occasion_sizes[:, None]
        )

    @cached_property
    def _score_contributions(self) -> Any:
        """(respondents, (brands + 1) * measures) terms of the estimating equations.

        They are the weighted residuals for each brand, and last the contribution to the mean occasion effect.
        """
        rows, measure_count = self.rows, self.values.shape[1]
        residuals = (
            self.values
            - self._brand_effects[rows.brand_index]
            - (self._occasion_effects if self.is_adjusted else 0)
        )
        respondent_index = rows.respondent_index
        term_index = rows.brand_index
        contributions = self.weights[:, None] * residuals
        if self.is_adjusted:
            occasion_contributions = sum_by_group(
                respondent_index,
                self._occasion_weights[:, None]
                * (self._occasion_effects - self._occasion_weights @ self._occasion_effects),
            )
            respondent_index = np.append(respondent_index, np.arange(len(occasion_contributions)))
            term_index = np.append(term_index, np.full(len(occasion_contributions), rows.brand_count))
            contributions = np.vstack([contributions, occasion_contributions])
        columns = term_index[:, None] * measure_count + np.arange(measure_count)
        shape = rows.respondent_count, (rows.brand_count + 1) * measure_count
        return _build_table(
            respondent_index.repeat(measure_count), columns.ravel(), contributions.ravel(), shape
        )

    @cached_property
    def _influence_map(self) -> Floats:
        """(brands, brands + 1): maps a respondent's score contributions to influences on the means."""
        brand_weights = (
            np.bincount(self.rows.brand_index, self._occasion_weights, self.rows.brand_count)
            * self.is_adjusted
        )
        return np.column_stack(
            [
                self._inverse_information - brand_weights @ self._inverse_information,
                np.ones(self.rows.brand_count),
            ]
        )

    @cached_property
    def _score_cross_products(self) -> Floats:
        return _compute_cross_product(self._score_contributions, self._score_contributions)


def _compute_sandwich(left: Floats, cross_products: Floats, right: Floats) -> Floats:
    """Return (brands, measures, measures) sandwich covariances, one per row of `left` and `right`."""
    brand_count, term_count = left.shape
    left_product = (left @ cross_products.reshape(term_count, -1)).reshape(
        brand_count, len(cross_products) // term_count, term_count, -1
    )
    return np.einsum("bmpn,bp->bmn", left_product, right)


def _build_table(row_indices: Ints, column_indices: Ints, values: Floats, shape: tuple[int, int]) -> Any:
    """Return the sums of `values` by row and column, as a sparse array if most cells are empty."""
    if (cell_count := shape[0] * shape[1]) <= max(MAX_CELLS_PER_VALUE * len(values), SMALL_TABLE_CELLS):
        return np.bincount(row_indices * shape[1] + column_indices, values, cell_count).reshape(shape)
    return csr_array((values, (row_indices, column_indices)), shape)


def _compute_cross_product(left: Any, right: Any) -> Floats:
    """Return `left`' @ `right` as a dense array, for dense or sparse operands."""
    product = left.T @ right
    return product if isinstance(product, np.ndarray) else product.toarray()
