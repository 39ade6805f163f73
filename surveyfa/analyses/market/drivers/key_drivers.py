"""Key drivers: each item's share of the R² of a preference on all the items. No factor is needed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.market.drivers.key_driver_findings import check_key_drivers
from surveyfa.analyses.market.drivers.outcome import find_usable_rows
from surveyfa.analyses.market.drivers.result import KeyDrivers
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import ScaleEnd, Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.moments import centre_within_respondent, compute_pairwise_moments
from surveyfa.numerics.efa.resampling import compute_percentile_interval
from surveyfa.numerics.inference.wald import adjust_holm, compute_margin, compute_two_sided_p
from surveyfa.numerics.positioning.importance import (
    MAX_SHAPLEY_PREDICTORS,
    ImportanceEstimates,
    bootstrap_importance,
    compute_importance,
)
from surveyfa.numerics.positioning.incomplete_regression import estimate_incomplete_regression
from surveyfa.numerics.positioning.slope_tests import compute_omnibus_test, prepare_regression
from surveyfa.sample.cases import Cases

DUPLICATE_CORRELATION = 0.99
"""An item that correlates this much with the preference is taken to be a copy of it."""
MIN_RESPONDENT_COUNT, MIN_EXCESS_RESPONDENTS = 20, 10
"""The bootstrap needs `MIN_RESPONDENT_COUNT` respondents, and `MIN_EXCESS_RESPONDENTS` more than there are
items.
"""


class ItemDrivers(NamedTuple):
    """One preference's key-driver analysis: a `table` with a row for each item, and its `summary`."""

    best: ScaleEnd
    table: pd.DataFrame
    r_squared: float
    summary: KeyDrivers


class KeyDriverData(NamedTuple):
    """The analysed rows that have a response to one preference."""

    values: Floats
    """(rows, items + 1): the items before reverse coding, and last the preference, with higher preferred."""
    weights: Floats
    respondent_index: Ints
    respondent_count: int
    independent_row_count: int
    """The number of rows, less the number of respondent means that centring removed."""


def estimate_item_drivers(
    cases: Cases, settings: Settings, findings: list[Finding]
) -> dict[str, ItemDrivers]:
    """Return the key drivers of each preference that has enough data. Brand means have none."""
    drivers_by_preference = {}
    for preference_name in () if cases.is_brand_means else cases.responses.preferences.columns:
        data = _select_driver_data(cases, preference_name)
        if _check_driver_data(cases, preference_name, data, findings):
            drivers = _estimate_importance(cases, preference_name, data, settings.seed)
            findings += check_key_drivers(
                preference_name, drivers.summary, drivers.r_squared, len(cases.items)
            )
            drivers_by_preference[preference_name] = drivers
    return drivers_by_preference


def _select_driver_data(cases: Cases, preference_name: str) -> KeyDriverData:
    preference = cases.get_preference(preference_name)
    is_usable = find_usable_rows(cases, ~np.isnan(preference))
    values = np.column_stack([cases.responses.data.to_numpy()[is_usable], preference[is_usable]])
    values[:, :-1] *= cases.keying_signs
    respondents, respondent_index = cases.index_sorted_respondents(is_usable)
    if cases.is_centred and len(respondents):
        values = centre_within_respondent(cases.occasion_index[is_usable], values)
    centring_mean_count = len(np.unique(cases.occasion_index[is_usable])) if cases.is_centred else 0
    return KeyDriverData(
        values,
        cases.weights[is_usable],
        respondent_index,
        len(respondents),
        len(values) - centring_mean_count,
    )


def _check_driver_data(
    cases: Cases, preference_name: str, data: KeyDriverData, findings: list[Finding]
) -> bool:
    """Return whether there are enough respondents and no constant column. If not, append a finding."""
    required_count = max(MIN_RESPONDENT_COUNT, len(cases.items) + MIN_EXCESS_RESPONDENTS)
    if data.respondent_count < required_count:
        message = make_message(
            "There are no key drivers of “{preference}” by item: {items} items need {needed} respondents who "
            "answer it too, and there are {people}.",
            preference=preference_name,
            items=len(cases.items),
            needed=required_count,
            people=data.respondent_count,
        )
    elif constant_columns := _find_constant_columns(data.values):
        message = make_message(
            "There are no key drivers of “{preference}” by item, because the answers to {items} do not vary "
            "in the rows that have it.",
            preference=preference_name,
            items=[[*cases.items, preference_name][column] for column in constant_columns],
        )
    else:
        return True
    findings.append(Finding("no-key-drivers", message, (preference_name,)))
    return False


def _find_constant_columns(values: Floats) -> list[int]:
    """Return the indices of the columns that have fewer than two distinct non-missing values."""
    return np.flatnonzero(~(np.fmax.reduce(values) > np.fmin.reduce(values))).tolist()


def _estimate_importance(cases: Cases, preference_name: str, data: KeyDriverData, seed: int) -> ItemDrivers:
    """Return the items' importances with bootstrap intervals, and the test of any association."""
    estimates = bootstrap_importance(data.values, data.weights, data.respondent_index, seed)
    _reject_preference_copies(cases, preference_name, data, estimates.correlations[0])
    if np.isnan(data.values).any():
        _replace_with_em_estimates(estimates, data)
    df = data.respondent_count - 1
    fisher_z = np.arctanh(estimates.correlations.clip(-DUPLICATE_CORRELATION, DUPLICATE_CORRELATION))
    correlation_p_values = _compute_bootstrap_p_values(fisher_z, df)
    # Bonferroni combination of two tests. The joint test has power against many weak associations, and the
    # per-item tests against a single strong one in a small sample.
    adjusted_min_p_value = len(correlation_p_values) * correlation_p_values.min()
    p_value = min(2 * _compute_joint_p_value(data), 2 * adjusted_min_p_value, 1)
    is_linked = bool(p_value < SIGNIFICANCE_LEVEL)
    table = _tabulate_importance(estimates, correlation_p_values, df, is_linked).set_axis(cases.items)
    table = table.sort_values("importance", ascending=False, kind="stable")
    leaders = cases.get_item_names(_find_leading_items(estimates.shares, df)) if is_linked else ()
    summary = KeyDrivers(
        exact=len(table) <= MAX_SHAPLEY_PREDICTORS,
        rows=len(data.values),
        respondents=data.respondent_count,
        centred=cases.is_centred,
        p_value=float(p_value),
        linked=is_linked,
        leaders=tuple(item for item in table.index if item in leaders),
    )
    return ItemDrivers(
        cases.responses.best_ends.get(preference_name, "high"),
        table,
        min(float(estimates.r_squared[0]), 1),
        summary,
    )


def _replace_with_em_estimates(estimates: ImportanceEstimates, data: KeyDriverData) -> None:
    """Overwrite the sample's shares, R² and slopes, which pairwise correlations inflate, by EM estimates.

    The bootstrap resamples stay pairwise, so their spread is conservative.
    """
    pairwise = compute_pairwise_moments(data.values, data.weights)
    effective_n = data.independent_row_count * data.weights.mean() ** 2 / (data.weights**2).mean()
    regression = estimate_incomplete_regression(data.values, data.weights, pairwise, effective_n)
    em_estimates = compute_importance(regression.moments)
    estimates.shares[0], estimates.slopes[0] = em_estimates.shares[0], em_estimates.slopes[0]
    estimates.r_squared[0] = max(em_estimates.r_squared[0] - regression.r_squared_excess, 0)


def _reject_preference_copies(
    cases: Cases, preference_name: str, data: KeyDriverData, correlations: Floats
) -> None:
    """Raise `SurveyError` if an item correlates with the preference at `DUPLICATE_CORRELATION` or more."""
    for item_index in np.flatnonzero(abs(correlations) >= DUPLICATE_CORRELATION).tolist():
        if np.count_nonzero(~np.isnan(data.values[:, item_index])) >= MIN_RESPONDENT_COUNT:
            raise SurveyError(
                f"The item '{cases.items[item_index]}' duplicates the preference '{preference_name}' "
                f"(r = {correlations[item_index]:.2f}), so it would mask the other items' importance. "
                "Remove it from `items`."
            )


def _compute_joint_p_value(data: KeyDriverData) -> float:
    """Return the p-value of the robust score test that all the items' slopes are zero.

    Missing values are mean-imputed, which is valid under that null hypothesis.
    """
    items = data.values[:, :-1]
    standardised = np.nan_to_num((items - np.nanmean(items, axis=0)) / np.nanstd(items, axis=0), copy=False)
    eigenvalues, eigenvectors = np.linalg.eigh(standardised.T @ standardised)
    components = standardised @ eigenvectors[:, eigenvalues > 1e-9 * eigenvalues[-1]]
    regression = prepare_regression(components, data.values[:, -1], data.weights, data.respondent_index)
    return compute_omnibus_test(regression)[-1]


def _tabulate_importance(
    estimates: ImportanceEstimates, correlation_p_values: Floats, df: int, is_linked: bool
) -> pd.DataFrame:
    """Return each item's importance with its 95% interval, correlation, slope and significance."""
    shares, correlations, slopes = estimates.shares, estimates.correlations, estimates.slopes
    slope_p_values = _compute_bootstrap_p_values(slopes, df)
    # Sampling error biases the shares towards equality, once in the sample and again in its resamples. The
    # percentile interval is therefore extended to include the limits without the second bias.
    percentile_limits = compute_percentile_interval(shares[1:])
    bias_shift = shares[0] - np.median(shares[1:], axis=0)
    lower, upper = percentile_limits[0] + bias_shift.clip(max=0), percentile_limits[1] + bias_shift.clip(0)
    # Resampled shares are positive even if the true share is zero, so the tests decide on a lower limit of 0.
    may_be_zero = ~(np.fmin(correlation_p_values, slope_p_values) < SIGNIFICANCE_LEVEL / 2)
    is_significant = is_linked & (adjust_holm(correlation_p_values) < SIGNIFICANCE_LEVEL)
    return pd.DataFrame(
        {
            "importance": shares[0],
            "lower": np.where(may_be_zero, 0, lower.clip(0)),
            "upper": upper.clip(max=1),
            "correlation": correlations[0],
            "slope": slopes[0],
            "clear": is_significant,
            "against": is_significant
            & (adjust_holm(slope_p_values) < SIGNIFICANCE_LEVEL)
            & (slopes[0] * correlations[0] < 0),
        }
    )


def _compute_bootstrap_p_values(estimates: Floats, df: int) -> Floats:
    """Return two-sided t-test p-values for row 0 of `estimates`. Its other rows are the resamples."""
    standard_errors = pd.DataFrame(estimates[1:]).std().to_numpy()
    return compute_two_sided_p(estimates[0], standard_errors, df)


def _find_leading_items(shares: Floats, df: int) -> Bools:
    """Return a mask of the items whose share is not significantly below the largest.

    `shares` is (1 + resamples, items), with the sample first.
    """
    differences = shares[:, [shares[0].argmax()]] - shares
    return differences[0] <= compute_margin(differences[1:].std(axis=0), df)
