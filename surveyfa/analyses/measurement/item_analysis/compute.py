"""Classical item analysis. It guides item selection, so it uses the exploratory sample only."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.item_analysis.result import EXTREME_GROUP_SHARE, find_unmet_criteria
from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints, compute_outer, divide_safely, get_diagonal
from surveyfa.numerics.correlation.descriptives import compute_item_descriptives, compute_weighted_quantiles
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.inference import welch
from surveyfa.numerics.scales import reliability
from surveyfa.numerics.scales.scale_scores import (
    ItemStatistics,
    KeyedTerms,
    compute_keyed_terms,
    compute_scale_scores,
)
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.scales import Scales, resolve_declared_scales


class _ItemAnalysisData(NamedTuple):
    """The responses, covariances and statistics of all items, including dropped ones."""

    cases: Cases
    weights: Floats
    covariances: Floats
    statistics: ItemStatistics
    min_answered: float


def analyse_items(
    cases: Cases, scales: Scales, exploratory_correlation: CorrelationEstimate, settings: Settings
) -> pd.DataFrame | None:
    """Return a row per item: descriptives, critical ratio, item-total statistics and criteria unmet.

    An item that is on no scale, or was dropped, is evaluated as if it alone were added to a scale. Return
    None if no scale has items.
    """
    all_item_cases = cases.before_dropping
    weights = exploratory_correlation.cases.weights
    kept_indices = cases.before_dropping.items.get_indexer(cases.items)
    if not scales.keys.any():
        return None
    keys = np.zeros((len(all_item_cases.items), len(scales.names)))
    keys[kept_indices] = scales.keys
    has_enough_responses = (all_item_cases.is_answered & (weights > 0)[:, None]).sum(axis=0) >= MIN_CELL_SIZE
    has_enough_responses[kept_indices] = True
    descriptives = _compute_descriptives(all_item_cases, weights, has_enough_responses)
    item_data = _ItemAnalysisData(
        all_item_cases,
        weights,
        _compute_all_covariances(all_item_cases, exploratory_correlation, kept_indices),
        ItemStatistics(
            descriptives["mean"],
            descriptives["sd"],
            descriptives["low"],
            descriptives["high"],
            ~np.isnan(all_item_cases.response_ranges[:, 0]),
        ),
        settings.min_answered,
    )
    declared_scales = resolve_declared_scales(all_item_cases, settings)
    tables = [
        _compute_item_statistics(item_data, signs, target_indices).assign(scale=scales.names[scale_index])
        for scale_index, signs, target_indices in _iter_scale_keys(
            keys, declared_scales, item_data.covariances
        )
        if has_enough_responses[target_indices].all()
    ]
    table = pd.concat(tables).sort_index()
    item_indices = table.index.to_numpy()
    status = np.where(
        keys[item_indices].any(axis=1),
        "kept",
        np.where(np.isin(item_indices, kept_indices), "unscaled", "dropped"),
    )
    signs = table.pop("sign").to_numpy()
    leading_columns = {
        "scale": table.pop("scale").to_numpy(),
        "status": status,
        "key": (signs * all_item_cases.keying_signs[item_indices]).astype(int),
        "mean": np.where(
            signs < 0,
            (descriptives["low"] + descriptives["high"] - descriptives["mean"])[item_indices],
            descriptives["mean"][item_indices],
        ),
        "sd": descriptives["sd"][item_indices],
        "skew": signs * descriptives["skew"][item_indices],
        "kurtosis": descriptives["kurtosis"][item_indices],
    }
    table = pd.concat([pd.DataFrame(leading_columns, table.index), table], axis=1).set_axis(
        all_item_cases.items[item_indices]
    )
    return table.assign(unmet=find_unmet_criteria(table).sum(axis=1))


def _compute_descriptives(
    all_item_cases: Cases, weights: Floats, has_enough_responses: Bools
) -> dict[str, Floats]:
    """Return each item's descriptive statistics, with placeholders where responses are too few.

    An item may have been dropped for having almost no responses. It is then not evaluated.
    """
    values = (
        all_item_cases.values
        if has_enough_responses.all()
        else np.where(has_enough_responses, all_item_cases.values, 0)
    )
    return compute_item_descriptives(
        values, weights, [None] * len(all_item_cases.items), all_item_cases.response_ranges
    )


def _compute_all_covariances(
    all_item_cases: Cases, exploratory_correlation: CorrelationEstimate, kept_indices: Ints
) -> Floats:
    """Return the (items, items) covariances of all items; pairwise estimates for dropped ones."""
    if len(kept_indices) == len(all_item_cases.items):
        return exploratory_correlation.pearson.covariances
    moments = compute_pairwise_moments(all_item_cases.values, exploratory_correlation.cases.weights)
    covariances = divide_safely(moments.covariances[0] * moments.totals[0], moments.totals[0] - 1)
    covariances[np.ix_(kept_indices, kept_indices)] = exploratory_correlation.pearson.covariances
    return covariances


def _iter_scale_keys(
    keys: Floats, declared_scales: Scales | None, covariances: Floats
) -> Iterator[tuple[int, Floats, Ints]]:
    """Yield (scale index, item signs for its total, indices of the items to evaluate against it).

    No item is yielded twice. An item on no scale is added to its declared scale or, if no scales are
    declared, to the one with which it correlates most.
    """
    is_on_scale, primary_scales = keys.any(axis=1), (keys != 0).argmax(axis=1)
    for scale_index in np.unique(primary_scales[is_on_scale]).tolist():
        yield scale_index, keys[:, scale_index], np.flatnonzero(is_on_scale & (primary_scales == scale_index))
    filled_covariances = np.nan_to_num(covariances)
    scale_associations = np.nan_to_num(
        divide_safely(
            filled_covariances @ keys, np.sqrt(get_diagonal(keys.T @ filled_covariances @ keys).clip(0))
        )
    )
    for item_index in np.flatnonzero(~is_on_scale):
        if declared_scales and not declared_scales.keys[item_index].any():
            continue
        associations = (
            declared_scales.keys[item_index]
            if declared_scales
            else scale_associations[item_index] + 1e-12 * keys.any(axis=0)
        )
        scale_index = int(abs(associations).argmax())
        signs = keys[:, scale_index].copy()
        signs[item_index] = np.sign(associations[scale_index])
        yield scale_index, signs, np.array([item_index])


def _compute_item_statistics(
    item_data: _ItemAnalysisData, signs: Floats, target_indices: Ints
) -> pd.DataFrame:
    """Return the statistics of `target_indices` against the total keyed by the (items,) `signs`.

    Loadings and communalities are those of the scale's first principal component.
    """
    members = np.flatnonzero(signs)
    keyed_terms = compute_keyed_terms(signs[members, None], item_data.statistics.select_items(members))
    block = item_data.covariances[np.ix_(members, members)] * compute_outer(keyed_terms.weights[:, 0])
    item_total, alpha_if_deleted = reliability.compute_item_total_statistics(block)
    deviations = np.sqrt(get_diagonal(block))
    eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(divide_safely(block, compute_outer(deviations))))
    loadings = (
        eigenvectors[:, -1] * eigenvalues[-1].clip(0) ** 0.5 * (1 if eigenvectors[:, -1].sum() >= 0 else -1)
    )
    nan_if_single_item = np.nan if len(members) < 2 else 1  # a single item equals the total
    by_member = {
        "with_total": divide_safely(block.sum(axis=0), deviations * block.sum().clip(0) ** 0.5)
        * nan_if_single_item,
        "item_total": item_total,
        "alpha_if_deleted": alpha_if_deleted,
        "alpha": np.full(len(members), reliability.compute_alpha(block)),
        "communality": loadings**2 * nan_if_single_item,
        "loading": loadings * nan_if_single_item,
    }
    columns = {name: column[members.searchsorted(target_indices)] for name, column in by_member.items()}
    extreme_group_columns = {
        name: column * nan_if_single_item
        for name, column in _compare_extreme_groups(item_data, signs, keyed_terms, target_indices).items()
    }
    return pd.DataFrame({"sign": signs[target_indices], **extreme_group_columns, **columns}, target_indices)


def _compare_extreme_groups(
    item_data: _ItemAnalysisData, signs: Floats, keyed_terms: KeyedTerms, target_indices: Ints
) -> dict[str, Floats]:
    """Return the item means of the top and bottom 27% on the total, and Welch's t between them."""
    cases, endpoint_sums = item_data.cases, item_data.statistics.low + item_data.statistics.high
    total = compute_scale_scores(cases.values[:, signs != 0], keyed_terms, item_data.min_answered)[:, 0]
    is_scored, group_codes = (item_data.weights > 0) & ~np.isnan(total), np.full(len(total), -1)
    if is_scored.any():
        low, high = compute_weighted_quantiles(
            total[is_scored], item_data.weights[is_scored], [EXTREME_GROUP_SHARE, 1 - EXTREME_GROUP_SHARE]
        )
        if low < high:  # otherwise the high and low groups would overlap
            group_codes[total >= high], group_codes[total <= low] = 0, 1
    keyed_values = np.where(
        signs[target_indices] < 0,
        endpoint_sums[target_indices] - cases.values[:, target_indices],
        cases.values[:, target_indices],
    )
    summary = welch.summarise_groups(
        keyed_values, item_data.weights, group_codes, 2, cases.cluster_index
    ).suppress_small_groups(MIN_CELL_SIZE)
    t, df, p_value = welch.compute_t_test(summary, 0, 1)
    return {
        "high_mean": summary.mean[0],
        "low_mean": summary.mean[1],
        "critical_ratio": t,
        "df": df,
        "p_value": p_value,
    }
