"""Importance-performance analysis (Martilla and James, 1977)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from surveyfa.analyses.market.drivers.key_drivers import ItemDrivers
from surveyfa.analyses.market.drivers.result import PerformanceMeasure
from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.numerics.arrays import Floats, Ints, divide_safely
from surveyfa.numerics.inference import welch
from surveyfa.numerics.inference.wald import compute_margin
from surveyfa.numerics.scales.scale_scores import MAX_SD_RATIO
from surveyfa.sample.benchmark import Benchmark
from surveyfa.sample.cases import Cases
from surveyfa.sample.panel import MIN_BASE_SIZE, BrandPanel
from surveyfa.sample.wave_membership import WaveMembership

PRIORITY_BY_QUADRANT = np.array([["watch", "maintain"], ["fix", "keep"]], object)
"""Indexed by [is important, has high standing]."""


class ItemPerformance(NamedTuple):
    """The items' performance. Each array has one entry per item."""

    means: Floats
    """The means before reverse coding: the focus brand's, if there is one."""
    standings: Floats
    """Performance in the units of `measure`, with higher better. NaN for an item that cannot be compared."""
    margins: Floats
    measure: PerformanceMeasure
    wave: str | None = None


def assign_item_priorities(
    cases: Cases,
    item_drivers: dict[str, ItemDrivers],
    directions: IntSeries,
    panel: BrandPanel | None,
    benchmark: Benchmark | None,
    wave_membership: WaveMembership | None,
    findings: list[Finding],
) -> dict[str, ItemDrivers]:
    """Return `item_drivers` with each item's performance and priority added for each preference."""
    if not item_drivers:
        return item_drivers
    if panel and benchmark and panel.focus_index is not None:
        performance = _compare_with_benchmark(
            panel, panel.focus_index, benchmark, wave_membership, directions.to_numpy()
        )
    else:
        performance = _compare_with_items(cases, directions.to_numpy() * (panel is None), findings)
    return {
        preference_name: _add_priorities(drivers, directions, performance)
        for preference_name, drivers in item_drivers.items()
    }


def _compare_with_items(cases: Cases, directions: Ints, findings: list[Finding]) -> ItemPerformance:
    """Return the item means as performance: in raw units on a common response range, else as percentages."""
    values = cases.responses.data.to_numpy()
    low, high = cases.response_ranges.T
    summary = welch.summarise_groups(
        values, cases.weights, np.zeros(len(values), int), 1, cases.cluster_index
    )
    summary = summary.suppress_small_groups(MIN_CELL_SIZE)
    means = cases.restore_original_keying(summary.mean[0])
    margins = compute_margin(summary.mean_variance[0] ** 0.5, summary.respondent_count[0] - 1)
    standings = np.where(directions < 0, low + high - means, means)
    standings[directions == 0] = np.nan
    is_directed = directions != 0
    measure: PerformanceMeasure = "mean"
    if not is_directed.any():
        return ItemPerformance(means, standings, margins, None if cases.responses.is_brand_study else "mean")
    ranges = cases.response_ranges[is_directed]
    magnitudes = np.nanmax(abs(values[:, is_directed]), axis=0)
    has_common_unit = np.isnan(ranges).all() and magnitudes.max() <= MAX_SD_RATIO * magnitudes.min()
    if not (has_common_unit or (ranges == ranges[0]).all()):
        measure = "range"
        standings, margins = 100 * (standings - low) / (high - low), 100 * margins / (high - low)
    if unknown_range_items := cases.get_item_names(is_directed & np.isnan(standings) & ~np.isnan(means)):
        message = make_message(
            "The response range of {items} is not known, so their performance cannot be set against the "
            "other items'. Give it in `scale`.",
            items=unknown_range_items,
        )
        findings.append(Finding("range-unknown", message, unknown_range_items))
    if np.count_nonzero(~np.isnan(standings)) < 2:  # a single item equals the mean standing
        standings[:] = np.nan
    return ItemPerformance(means, standings, margins, measure)


def _compare_with_benchmark(
    panel: BrandPanel,
    focus_index: int,
    benchmark: Benchmark,
    wave_membership: WaveMembership | None,
    directions: Ints,
) -> ItemPerformance:
    """Return the focus brand's lead over its benchmark on each item, as its performance.

    A brand's attributes are not meant to be equally high, so they are not compared with each other. A tracker
    uses its latest wave, if the focus brand and a benchmark brand have an adequate base there. Each lead is
    multiplied by the item's sign in `directions`, and is NaN where that is 0.
    """
    row_indices, rows, weights = panel.tabulated_rows
    wave = None
    brand_codes, benchmark_weights = rows.brand_index, benchmark.weights[focus_index]
    if wave_membership:
        latest_wave_codes = np.where(
            wave_membership.codes[row_indices] == len(wave_membership.labels) - 1, brand_codes, -1
        )
        has_adequate_base = (
            np.bincount(latest_wave_codes + 1, minlength=rows.brand_count + 1)[1:] >= MIN_BASE_SIZE
        )
        if has_adequate_base[focus_index] and benchmark_weights @ has_adequate_base > 0:
            brand_codes, wave = latest_wave_codes, str(wave_membership.labels[-1])
    values = np.column_stack([panel.get_original_responses(item, row_indices) for item in panel.cases.items])
    summary = welch.summarise_groups(values, weights, brand_codes, rows.brand_count)
    summary = summary.suppress_small_groups(MIN_CELL_SIZE)
    item_weights = benchmark_weights[:, None] * ~np.isnan(summary.mean)
    item_weights = divide_safely(item_weights, item_weights.sum(axis=0))
    leads = summary.mean[focus_index] - (item_weights * np.nan_to_num(summary.mean)).sum(axis=0)
    standard_errors = np.sqrt(
        summary.mean_variance[focus_index]
        + (item_weights**2 * np.nan_to_num(summary.mean_variance)).sum(axis=0)
    )
    standings = np.where(directions == 0, np.nan, directions * leads)
    return ItemPerformance(
        summary.mean[focus_index],
        standings,
        compute_margin(standard_errors, summary.respondent_count[focus_index] - 1),
        "lead",
        wave,
    )


def _add_priorities(drivers: ItemDrivers, directions: IntSeries, performance: ItemPerformance) -> ItemDrivers:
    """Return `drivers` with each item's performance, standing and priority.

    An item gets no priority if it has no standing, if it is important but not significant, or if its
    association with the preference opposes its direction.
    """
    table, standings = drivers.table.loc[directions.index], performance.standings
    table.insert(5, "performance", performance.means)
    threshold = None
    if performance.measure:
        is_centred = performance.measure == "lead" or np.isnan(standings).all()
        threshold = 0.0 if is_centred else float(np.nanmean(standings))
    mean_importance = 1 / len(table)
    is_important, is_high = table["importance"] > mean_importance, standings >= (threshold or 0)
    is_contradicted = table["against"] | (table["clear"] & (table["correlation"] * directions < 0))
    is_advised = ~np.isnan(standings) & ~is_contradicted & (table["clear"] | ~is_important)
    is_near_average = (table["lower"] <= mean_importance) & (mean_importance <= table["upper"])
    table = table.assign(
        less_is_better=directions < 0,
        standing=standings,
        priority=np.where(
            is_advised, PRIORITY_BY_QUADRANT[is_important.astype(int), is_high.astype(int)], np.array(None)
        ),
        borderline=(is_near_average | (abs(standings - (threshold or 0)) <= performance.margins))
        & (threshold is not None),
    )
    summary = replace(drivers.summary, measure=performance.measure, divide=threshold, wave=performance.wave)
    return drivers._replace(table=table.loc[drivers.table.index], summary=summary)
