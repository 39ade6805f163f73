"""Segment profiles: mean responses, and cross-tabulations with the background columns."""

import numpy as np
import pandas as pd
from scipy import special

from surveyfa.analyses.market.segments.features import SegmentationData
from surveyfa.core.cutoffs import MIN_CELL_SIZE, SIGNIFICANCE_LEVEL
from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely
from surveyfa.numerics.inference.suppression import suppress_cells
from surveyfa.numerics.inference.wald import adjust_holm
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import assign_respondent_groups
from surveyfa.sample.panel import BrandPanel
from surveyfa.sample.withholding import WithheldMasks, bin_continuous_column, suppress_group_members

TEST_COLUMNS = ["chi_square", "df", "p_value", "cramers_v"]


def compute_item_means(cases: Cases, row_labels: Ints, segment_count: int) -> pd.DataFrame:
    """Return the (items, segments) weighted means before reverse coding. Small cells are NaN."""
    single_group_codes = np.zeros(len(row_labels), int)
    row_labels = _withhold_rows(cases, row_labels, cases.responses.data.notna().to_numpy())
    means = np.vstack(
        [
            _compute_cell_means(cases, item_values, single_group_codes, row_labels, segment_count)
            for item_values in cases.responses.data.to_numpy().T
        ]
    )
    return pd.DataFrame(cases.restore_original_keying(means.T).T, cases.items)


def compute_brand_means(
    panel: BrandPanel, preference_name: str, row_labels: Ints, segment_count: int
) -> pd.DataFrame:
    """Return the (brands, segments) weighted means of the preference. Small cells are NaN."""
    preference_values = panel.cases.responses.preferences[preference_name].to_numpy()
    row_indices, rows, _ = panel.tabulated_rows
    is_answered = np.zeros((len(preference_values), len(panel.brands)), bool)
    is_answered[row_indices, rows.brand_index] = ~np.isnan(preference_values[row_indices])
    row_labels = _withhold_rows(panel.cases, row_labels, is_answered)
    return pd.DataFrame(
        _compute_cell_means(panel.cases, preference_values, panel.codes, row_labels, segment_count),
        panel.brands,
    )


def _withhold_rows(cases: Cases, row_labels: Ints, is_measured: Bools) -> Ints:
    """Return `row_labels` with enough set to -1 that differencing cannot reveal unassigned respondents."""
    respondent_labels = suppress_group_members(
        cases,
        "segment",
        assign_respondent_groups(cases, row_labels)[0],
        is_measured & cases.is_tabulated[:, None],
    )
    return np.where(row_labels >= 0, respondent_labels[cases.respondent_index], -1)


def _compute_cell_means(
    cases: Cases, values: Floats, row_codes: Ints, column_codes: Ints, segment_count: int
) -> Floats:
    """Return weighted means of `values` by two codes, with NaN for cells under `MIN_CELL_SIZE` rows."""
    shape = int(row_codes.max()) + 1, segment_count
    row_codes = np.where(np.isnan(values), -1, row_codes)
    sums, weight_totals, row_counts = (
        _sum_by_cell(row_codes, column_codes, amounts, shape)
        for amounts in (cases.weights * values, cases.weights, np.ones(len(row_codes)))
    )
    return divide_safely(sums, weight_totals * (row_counts >= MIN_CELL_SIZE))


def _sum_by_cell(row_codes: Ints, column_codes: Ints, amounts: Floats, shape: tuple[int, int]) -> Floats:
    """Return the sums of `amounts` cross-tabulated by two codes. A negative code excludes the row."""
    is_coded = (row_codes >= 0) & (column_codes >= 0)
    cell_indices = row_codes[is_coded] * shape[1] + column_codes[is_coded]
    return np.bincount(cell_indices, amounts[is_coded], shape[0] * shape[1]).reshape(shape).astype(float)


def compute_profiles(
    cases: Cases, data: SegmentationData, labels: Ints, segment_numbers: pd.Index, withheld: WithheldMasks
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each background group's share of each segment, and each column's test of independence.

    Small cells are suppressed, p-values are Holm-adjusted, and inputs to the segmentation are not tested.
    """
    shares: dict[tuple[str, str], Floats] = {}
    tests, responses, suppressed_columns = {}, cases.responses, []
    for name, column in responses.backgrounds.items():
        codes, groups = bin_continuous_column(column.where(cases.is_analysed))
        codes = np.where(withheld[name], -1, assign_respondent_groups(cases, codes)[0])[data.respondent_codes]
        counts, weight_totals, squared_weight_totals = (
            _sum_by_cell(codes, labels, data.weights**power, (len(groups), len(segment_numbers)))
            for power in range(3)
        )
        # A rare label may be a free-text response that identifies a respondent.
        is_visible = counts.sum(axis=1) >= MIN_CELL_SIZE
        is_hidden = suppress_cells(counts[is_visible], MIN_CELL_SIZE)
        table = np.where(
            is_hidden, np.nan, divide_safely(weight_totals[is_visible], weight_totals[is_visible].sum(axis=0))
        )
        if is_hidden.any():
            suppressed_columns.append(name)
        shares |= {(name, group): row for group, row in zip(groups[is_visible], table, strict=True)}
        is_segmentation_input = name in cases.items or name in responses.preferences.columns
        tests[name] = (
            [np.nan] * len(TEST_COLUMNS)
            if is_segmentation_input
            else _test_independence(weight_totals[is_visible], squared_weight_totals[is_visible])
        )
    index = pd.MultiIndex.from_tuples(list(shares), names=["column", "group"])
    test_table = pd.DataFrame(list(tests.values()), list(tests), TEST_COLUMNS, float)
    adjusted_p_values = adjust_holm(test_table["p_value"].to_numpy())
    profiles = pd.DataFrame(list(shares.values()), index, segment_numbers, float)
    test_table = test_table.assign(p_value=adjusted_p_values, differs=adjusted_p_values < SIGNIFICANCE_LEVEL)
    # Round, because an exact statistic is a further equation from which to solve for suppressed cells.
    test_table.loc[suppressed_columns] = test_table.loc[suppressed_columns].round(
        {"chi_square": 0, "cramers_v": 2, "p_value": 3}
    )
    return profiles, test_table


def _test_independence(weight_totals: Floats, squared_weight_totals: Floats) -> list[float]:
    """Return Pearson's chi-square divided by the mean design effect, its df and p-value, and Cramér's V.

    Both arguments are (groups, segments) tables.
    """
    is_nonempty = weight_totals.sum(axis=0) > 0
    if min(weight_totals[:, is_nonempty].shape) < 2:
        return [np.nan] * len(TEST_COLUMNS)
    proportions = weight_totals[:, is_nonempty] / weight_totals.sum()
    squared_weight_totals = squared_weight_totals[:, is_nonempty] / weight_totals.sum() ** 2
    row_margins = proportions.sum(axis=1, keepdims=True)
    column_margins = proportions.sum(axis=0, keepdims=True)
    phi_squared = ((proportions - row_margins * column_margins) ** 2 / (row_margins * column_margins)).sum()
    df = (len(row_margins) - 1) * (column_margins.size - 1)
    # The expected phi-squared per degree of freedom under independence. It is 1/n with equal weights.
    group_terms = squared_weight_totals.sum(axis=1, keepdims=True) * (1 / row_margins - 1)
    null_scale = group_terms.sum() / (len(row_margins) - 1)
    statistic = phi_squared / null_scale
    return [statistic, df, special.chdtrc(df, statistic), np.sqrt(phi_squared / (min(proportions.shape) - 1))]
