"""Simulated moves of the focus brand along each factor: step size, gain and verdict."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.market.drivers.outcome import PreferenceOutcome
from surveyfa.analyses.market.drivers.result import HIGH_PRIORITIES, Move, MoveVerdict, Preference
from surveyfa.core.series import StrSeries
from surveyfa.numerics.arrays import Bools, Floats, Ints, get_diagonal
from surveyfa.numerics.inference.wald import compute_margin
from surveyfa.numerics.positioning.effects import BrandMeans
from surveyfa.sample.benchmark import Benchmark
from surveyfa.sample.panel import BrandPanel

MAX_STEP_SIZE, MIN_STEP_SIZE = 0.25, 0.05
"""In standard deviations of the factor. The minimum is about the standard error of a brand's position."""
MIN_ABSOLUTE_SHARE_GAIN, MIN_RELATIVE_SHARE_GAIN = 0.01, 0.05
"""A move is worthwhile if its gain in share reaches either limit. The second is relative to the brand's
share.
"""
MIN_PREFERENCE_GAIN = 0.05
"""The smallest worthwhile gain where there are no shares, in standard deviations of the preference."""
MAX_ATTRIBUTE_COUNT = 3


class MoveGains(NamedTuple):
    """The estimated gain from the move on each factor, its covariance, and the smallest worthwhile gain."""

    estimates: Floats
    covariance: Floats
    min_worthwhile: float


class MoveConstraints(NamedTuple):
    """The benchmark, item directions and item priorities with which an advised move must agree."""

    benchmark: Benchmark
    directions: Ints
    item_drivers: pd.DataFrame | None


def add_moves(
    result: Preference,
    model: FactorModel,
    outcome: PreferenceOutcome,
    panel: BrandPanel,
    score_means: BrandMeans,
    chooser_indices: Ints,
    constraints: MoveConstraints,
) -> Preference:
    """Return `result` with the focus brand's move on each factor, best first, and the advised ones."""
    assert panel.focus_index is not None
    focus = panel.brands[panel.focus_index]
    factors = model.factors
    df = result.respondents - len(model.factors) - 1
    signs = np.where(result.coefficients["estimate"] < 0, -1, 1)
    coordinates = np.where(
        constraints.benchmark.has_adequate_base[:, None],
        score_means.means,
        score_means.means[panel.focus_index],
    )
    steps = _compute_max_steps(result, coordinates, panel.focus_index, signs).clip(0, MAX_STEP_SIZE)
    if result.shares is None:
        gains = _estimate_preference_gains(result, outcome, signs * steps)
    else:
        gains = _estimate_share_gains(result, outcome, focus, signs * steps, chooser_indices)
    margins = compute_margin(np.sqrt(get_diagonal(gains.covariance).clip(0)), df)

    def evaluate_move(factor_index: int) -> Move:
        factor, gain = factors[factor_index], gains.estimates[factor_index]
        is_driver = factor in result.drivers
        item_signs = model.original_keys[:, factor_index] * signs[factor_index]
        is_improvable = _find_improvable_items(panel, focus, item_signs, constraints.benchmark)
        priorities = _get_priorities(model.cases.get_item_names(is_improvable), constraints)
        verdict: MoveVerdict = "gain"
        if (item_signs * constraints.directions < 0).any():
            verdict = "conflict"
        elif is_driver and (steps[factor_index] < MIN_STEP_SIZE or not is_improvable.any()):
            verdict = "no-room"
        elif not is_driver or gain <= margins[factor_index] or priorities.empty:
            verdict = "unclear"
        elif gain < gains.min_worthwhile:
            verdict = "small"
        items = priorities.index[: 0 if verdict == "conflict" else None]
        named_items = items if verdict == "gain" else items[priorities[items].isin(HIGH_PRIORITIES)]
        sign_by_item = pd.Series(item_signs, model.cases.items)[named_items]
        items_to_raise, items_to_lower = (
            tuple(named_items[sign_by_item == sign][:MAX_ATTRIBUTE_COUNT]) for sign in (1, -1)
        )
        return Move(
            factor,
            int(signs[factor_index]),
            float(steps[factor_index]),
            verdict,
            items_to_raise,
            items_to_lower,
            tuple(items),
        )

    moves = list(map(evaluate_move, range(len(factors))))
    order = sorted(
        range(len(moves)),
        key=lambda f: (moves[f].verdict != "gain", moves[f].verdict == "conflict", -gains.estimates[f]),
    )
    may_be_best = _find_tied_gains(gains, order[0], df)
    result = replace(
        result,
        options=tuple(moves[f] for f in order),
        best_moves=tuple(moves[f] for f in order if moves[f].verdict == "gain" and may_be_best[f]),
    )
    return (
        result
        if result.shares is None
        else replace(result, moves=_tabulate_moves(result, focus, margins[order]))
    )


def _compute_max_steps(result: Preference, coordinates: Floats, focus_index: int, signs: Floats) -> Floats:
    """Return the furthest that the focus brand may move on each factor, in the direction of `signs`.

    The limit is the furthest brand, since the slopes cannot be extrapolated beyond it, or an ideal point.
    """
    signed_distances = (coordinates - coordinates[focus_index]) * signs
    if result.curvature is None or result.curvature.point is None:
        return signed_distances.max(axis=0)
    distance_to_point = (result.curvature.point.to_numpy() - coordinates[focus_index]) * signs
    # Preference decreases beyond an ideal point, and towards an anti-ideal point.
    return (
        distance_to_point
        if result.curvature.ideal
        else np.where(distance_to_point > 0, 0, signed_distances.max(axis=0))
    )


def _estimate_preference_gains(result: Preference, outcome: PreferenceOutcome, changes: Floats) -> MoveGains:
    """Return the linear gain in preference from each factor's change, for a study without shares."""
    assert result.covariance is not None
    preference_sd = float(np.sqrt(np.cov(outcome.regression_arrays[1], aweights=outcome.weights)))
    covariance = result.covariance.to_numpy() * np.outer(changes, changes)
    return MoveGains(
        result.coefficients["estimate"].to_numpy() * changes, covariance, MIN_PREFERENCE_GAIN * preference_sd
    )


def _estimate_share_gains(
    result: Preference, outcome: PreferenceOutcome, focus: str, changes: Floats, chooser_indices: Ints
) -> MoveGains:
    """Return the gain in share from each factor's change, with its infinitesimal-jackknife covariance."""
    assert result.shares is not None
    assert result._choice_model is not None
    choice_model = result._choice_model
    brand_index = list(result.shares.index).index(focus)
    current_share = result.shares[focus]
    estimates = np.array(
        [
            choice_model.predict_shares(brand_index, move)[brand_index] - current_share
            for move in np.diag(changes)
        ]
    )
    direct_influence, slope_jacobian = choice_model.compute_gain_influence(brand_index, changes)
    influence = np.zeros((outcome.respondent_index.max() + 1, len(changes)))
    np.add.at(influence, chooser_indices, direct_influence)
    influence[np.unique(outcome.respondent_index)] += (
        outcome.prepare_regression().compute_influence() @ slope_jacobian
    )
    covariance = influence.T @ influence * result.respondents / (result.respondents - 1)
    return MoveGains(
        estimates, covariance, min(MIN_ABSOLUTE_SHARE_GAIN, MIN_RELATIVE_SHARE_GAIN * current_share)
    )


def _find_tied_gains(gains: MoveGains, best_index: int, df: int) -> Bools:
    """Return a mask of the moves whose gain is not significantly below that of `best_index`."""
    variances = (
        gains.covariance[best_index, best_index]
        + get_diagonal(gains.covariance)
        - 2 * gains.covariance[best_index]
    )
    return gains.estimates[best_index] - gains.estimates <= compute_margin(np.sqrt(variances.clip(0)), df)


def _find_improvable_items(panel: BrandPanel, focus: str, item_signs: Floats, benchmark: Benchmark) -> Bools:
    """Return a mask of the items on which `focus` can move in the direction of `item_signs` (1, -1 or 0).

    Some brand with an adequate base must lie further in that direction, and so must any stated ideal.
    """
    means = panel.ratings.means
    focus_means = means.loc[focus].to_numpy(float)
    is_improvable: Bools = (
        np.nan_to_num((means.to_numpy()[benchmark.has_adequate_base] - focus_means) * item_signs).max(axis=0)
        > 0
    )
    if panel.ideals is not None:
        is_improvable &= ~(
            (panel.ideals.reindex(panel.cases.items).to_numpy() - focus_means) * item_signs <= 0
        )
    return is_improvable


def _get_priorities(items: tuple[str, ...], constraints: MoveConstraints) -> StrSeries:
    """Return the priorities of those `items` that have one, the most important first."""
    if (table := constraints.item_drivers) is None:
        return pd.Series(dtype=str)
    return table["priority"][table.index.isin(items)].dropna()


def _tabulate_moves(result: Preference, focus: str, margins: Floats) -> pd.DataFrame:
    assert result.shares is not None
    rows = {}
    for move, half_width in zip(result.options, margins, strict=True):
        change = move.sign * move.step
        new_shares = result.what_if(focus, {move.factor: change})
        gain = new_shares[focus] - result.shares[focus]
        losses = (result.shares - new_shares).drop(focus)
        loser = losses.idxmax() if gain > 0 else None
        rows[move.factor] = (
            change,
            new_shares[focus],
            gain,
            gain - half_width,
            gain + half_width,
            loser,
            losses.max(),
        )
    columns = ["change", "share", "gain", "lower", "upper", "loser", "loss"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)
