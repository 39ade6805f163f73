"""Brand-by-item means and bases and, for binary responses, cell tests and correspondence analysis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.analyses.market.grid.result import BrandGrid, Correspondence
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.numerics.arrays import divide_safely
from surveyfa.numerics.inference.wald import adjust_benjamini_hochberg
from surveyfa.numerics.positioning import brand_attribute_table
from surveyfa.sample.panel import BrandPanel


def tabulate_brands(panel: BrandPanel) -> BrandGrid:
    """Return each brand's weighted mean and base on each item, with cell tests for binary responses."""
    row_indices, rows, weights = panel.tabulated_rows
    items = panel.cases.tabulated_responses.data.columns
    means, bases, is_binary = [], [], not panel.cases.is_brand_means
    for item in items:
        responses = panel.get_original_responses(item, row_indices)
        is_answered = ~np.isnan(responses)
        bases.append(panel.count_raters(rows if is_answered.all() else rows.select_rows(is_answered)))
        sums, weight_totals = (
            np.bincount(rows.brand_index, weights * x, rows.brand_count)
            for x in (np.nan_to_num(responses), is_answered)
        )
        means.append(divide_safely(sums, weight_totals * (bases[-1] >= panel.min_cell_size)))
        is_binary = is_binary and bool(np.isin(responses[is_answered], (0, 1)).all())
    mean_table = pd.DataFrame(np.column_stack(means), panel.brands, items)
    base_table = pd.DataFrame(np.column_stack(bases), panel.brands, items)
    grid = BrandGrid(mean_table, base_table, is_binary)
    return _add_profile_tests(grid, panel) if is_binary else grid


def _add_profile_tests(grid: BrandGrid, panel: BrandPanel) -> BrandGrid:
    """Return `grid` with expected shares, tests of departures from them, and the correspondence analysis.

    They use the complete part of the table, and are omitted if that has under two brands or items.
    """
    brand_mask, item_mask = brand_attribute_table.find_complete_subtable(grid.means.to_numpy())
    table = grid.means.loc[brand_mask, item_mask]
    if min(table.shape) < 2:
        return grid
    row_indices, rows, weights = panel.tabulated_rows
    shares, row_mask = table.to_numpy(), brand_mask[rows.brand_index]
    rows = rows._replace(
        brand_index=(brand_mask.cumsum() - 1)[rows.brand_index], brand_count=len(table)
    ).select_rows(row_mask)
    responses = np.column_stack(
        [panel.get_original_responses(item, row_indices[row_mask]) for item in table.columns]
    )
    expected = brand_attribute_table.compute_expected_proportions(shares)
    p_values = brand_attribute_table.compute_residual_p_values(shares, responses, weights[row_mask], rows)
    marks = np.sign(shares - expected) * (adjust_benjamini_hochberg(p_values) < SIGNIFICANCE_LEVEL)

    def expand_to_grid(cells: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(cells, table.index, table.columns).reindex_like(grid.means)

    return replace(
        grid,
        expected=expand_to_grid(expected),
        p_values=expand_to_grid(p_values),
        marks=expand_to_grid(marks).fillna(0).astype(int),
        correspondence=_fit_correspondence(table),
    )


def _fit_correspondence(table: pd.DataFrame) -> Correspondence | None:
    brand_coordinates, item_coordinates, inertia = brand_attribute_table.fit_correspondence_analysis(
        table.to_numpy()
    )
    if not (dimension_names := [f"D{n}" for n in range(1, len(inertia) + 1)]):
        return None
    return Correspondence(
        pd.DataFrame(brand_coordinates, table.index, dimension_names),
        pd.DataFrame(item_coordinates, table.columns, dimension_names),
        pd.Series(inertia / inertia.sum(), dimension_names, name="inertia"),
    )
