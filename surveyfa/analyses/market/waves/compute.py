"""Each brand's means and position in each wave, with significance tests of the changes."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.market.drivers.compute import compute_uncentred_scores
from surveyfa.analyses.market.grid.result import BrandGrid
from surveyfa.analyses.market.waves.result import Waves
from surveyfa.core.cutoffs import MIN_CELL_SIZE, SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.numerics.arrays import Floats, group_rows_by_code
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.numerics.inference.wald import adjust_benjamini_hochberg
from surveyfa.numerics.positioning.changes import (
    WaveChange,
    WaveMeans,
    compare_wave_means,
    compare_wave_positions,
    compute_wave_means,
)
from surveyfa.numerics.positioning.effects import BrandMeans
from surveyfa.sample.panel import BrandPanel
from surveyfa.sample.wave_membership import WaveMembership

MIN_DRIFT_CHANGES, MIN_DRIFT_BRANDS, MIN_DRIFT_SHARE = 5, 3, 0.9


def compare_waves(wave_membership: WaveMembership, panel: BrandPanel, grid: BrandGrid) -> Waves:
    """Test the changes in the brands' means between consecutive waves, and from the first to the last.

    The result has no `positions` or `moves`; `add_wave_positions` adds them.
    """
    responses, labels = panel.cases.responses, wave_membership.labels
    measures = pd.Index([*panel.cases.items, *responses.preferences.columns])
    are_shares = [grid.ticks] * len(panel.cases.items) + [
        preference_name in responses.choices for preference_name in responses.preferences
    ]
    means_by_wave = _compute_means_by_wave(wave_membership, panel)

    def compare_wave_pair(before_index: int, after_index: int) -> pd.DataFrame:
        change = compare_wave_means(means_by_wave[before_index], means_by_wave[after_index], are_shares)
        return _tabulate_changes(
            change,
            means_by_wave[before_index].rater_counts,
            means_by_wave[after_index].rater_counts,
            labels[after_index],
            panel.brands,
            measures,
        )

    consecutive_changes = [compare_wave_pair(wave - 1, wave) for wave in range(1, len(means_by_wave))]
    changes = pd.concat(consecutive_changes, ignore_index=True)
    if changes["p_value"].isna().all():
        raise SurveyError(
            f"No brand was rated by {MIN_CELL_SIZE} or more respondents in each of two consecutive waves, so "
            "no change can be tested. Check `wave`, and merge a brand's spellings with `brand_names`."
        )
    respondents_by_wave = [np.unique(wave.rows.respondent_index) for wave in means_by_wave]
    returning_counts = [0, *(len(np.intersect1d(*pair)) for pair in pairwise(respondents_by_wave))]
    is_in_previous, is_in_latest = (np.isfinite(wave.means).sum(axis=1) > 0 for wave in means_by_wave[-2:])
    overall = (
        compare_wave_pair(0, len(means_by_wave) - 1) if consecutive_changes[1:] else consecutive_changes[0]
    )
    return Waves(
        sizes=pd.DataFrame(
            {"respondents": list(map(len, respondents_by_wave)), "returning": returning_counts}, labels
        ),
        changes=changes,
        overall=overall,
        positions=None,
        moves=None,
        drift=_detect_drift(consecutive_changes[-1], panel),
        overall_drift=_detect_drift(overall, panel),
        arrivals=tuple(panel.brands[is_in_latest & ~is_in_previous]),
        departures=tuple(panel.brands[is_in_previous & ~is_in_latest]),
    )


def add_wave_positions(
    waves: Waves,
    wave_membership: WaveMembership,
    panel: BrandPanel,
    model: FactorModel | None,
    formula: ScoreFormula | None,
    scores: Floats | None,
) -> Waves:
    """Return `waves` with the brands' positions by wave and their overall changes, if there is a map."""
    if model is None or formula is None or scores is None:
        return waves
    # Centred scores have mean zero over each wave's brands, so adding a brand would shift all the others.
    scores = compute_uncentred_scores(model, formula) if panel.cases.is_centred else scores
    score_means = [
        _compute_wave_positions(panel, scores, wave_membership, wave)
        for wave in range(len(wave_membership.labels))
    ]
    position_tables = {
        label: pd.DataFrame(wave.means, panel.brands, model.factors)[wave.rater_counts >= MIN_CELL_SIZE]
        for label, wave in zip(wave_membership.labels, score_means, strict=True)
    }
    first, last = score_means[0], score_means[-1]
    change = compare_wave_positions(first, last, MIN_CELL_SIZE)
    moves = _tabulate_changes(
        change,
        first.rater_counts[:, None],
        last.rater_counts[:, None],
        wave_membership.labels[-1],
        panel.brands,
        model.factors,
    )
    moves["significant"] &= moves["brand"].isin(waves.overall["brand"][waves.overall["significant"]])
    return replace(
        waves,
        positions=pd.concat(position_tables, names=["wave", "brand"]),
        moves=moves.rename(columns={"item": "factor"}),
    )


def _detect_drift(changes: pd.DataFrame, panel: BrandPanel) -> int:
    """Return 1 or -1 if nearly all significant item changes, over several brands, have that sign, else 0."""
    significant = changes[changes["significant"] & changes["item"].isin(panel.cases.items)]
    for sign in (1, -1):
        brands = significant["brand"][significant["change"] * sign > 0]
        if (
            len(brands) >= max(MIN_DRIFT_CHANGES, MIN_DRIFT_SHARE * len(significant))
            and brands.nunique() >= MIN_DRIFT_BRANDS
        ):
            return sign
    return 0


def _compute_means_by_wave(wave_membership: WaveMembership, panel: BrandPanel) -> list[WaveMeans]:
    row_indices, rows, weights = panel.tabulated_rows
    preference_values = panel.cases.responses.preferences.to_numpy()[row_indices]
    values = np.column_stack(
        [*(panel.get_original_responses(item, row_indices) for item in panel.cases.items), preference_values]
    )
    rows_by_wave = group_rows_by_code(wave_membership.codes[row_indices], len(wave_membership.labels))
    return [
        compute_wave_means(values[wave_rows], weights[wave_rows], rows.select_rows(wave_rows), MIN_CELL_SIZE)
        for wave_rows in rows_by_wave
    ]


def _compute_wave_positions(
    panel: BrandPanel, scores: Floats, wave_membership: WaveMembership, wave_index: int
) -> BrandMeans:
    """Return one wave's mean scores, adjusted for who rated which brand if the design is connected."""
    means = panel.estimate_adjusted_means(scores, wave_membership.codes == wave_index)
    is_connected = not means.is_adjusted or means.rows.find_connected_brands()[means.rater_counts > 0].all()
    return means if is_connected else replace(means, is_adjusted=False)


def _tabulate_changes(
    change: WaveChange,
    base_before: np.ndarray,
    base_after: np.ndarray,
    wave: str,
    brands: pd.Index,
    measures: pd.Index,
) -> pd.DataFrame:
    """Return one row per brand and measure, with significance at a false discovery rate of 5%."""
    difference = change.after - change.before
    columns = {
        "before": change.before,
        "after": change.after,
        "change": difference,
        "lower": difference - change.margin,
        "upper": difference + change.margin,
        "p_value": change.p_value,
        "significant": adjust_benjamini_hochberg(change.p_value) < SIGNIFICANCE_LEVEL,
        "base_before": base_before.astype(int),
        "base_after": base_after.astype(int),
    }
    labels = {"wave": wave, "brand": brands.repeat(len(measures)), "item": np.tile(measures, len(brands))}
    cells = {name: np.broadcast_to(column, difference.shape).ravel() for name, column in columns.items()}
    return pd.DataFrame(labels | cells)
