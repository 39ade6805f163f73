"""Pearson correlations of the scale scores and the criteria, with pairwise deletion."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from surveyfa.analyses.measurement.scales.means import ScaleScores
from surveyfa.core.cutoffs import MIN_CELL_SIZE, SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.numerics.arrays import Floats, divide_safely, get_diagonal
from surveyfa.numerics.correlation.descriptives import compute_means_and_sds
from surveyfa.numerics.correlation.effective_counts import compute_design_effects, compute_effective_counts
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.inference.wald import (
    UPPER_QUANTILE,
    compute_correlation_standard_errors,
    compute_two_sided_p,
)
from surveyfa.sample.cases import Cases


class ScoreStatistics(NamedTuple):
    """Means, SDs and correlations of the scale scores and the criteria."""

    names: pd.Index
    scale_count: int
    """The first `scale_count` names are scales. The rest are criteria."""
    means: Floats
    deviations: Floats
    correlations: Floats
    pair_counts: Floats
    """The number of rows with both values, for each pair."""
    effective_pair_counts: Floats
    """The effective sample size of each pair."""
    design_standard_errors: Floats
    """The correlations' linearised standard errors. Zero for unweighted, independent rows."""


def correlate_scores(cases: Cases, scale_scores: ScaleScores) -> ScoreStatistics:
    """Return the weighted moments and pairwise correlations of the scale scores and the criteria.

    Raise SurveyError for a criterion that is constant, has too few responses or has a scale's name.
    """
    table, criteria = scale_scores.scores, cases.responses.criteria
    if criteria is not None and (duplicate_names := [name for name in criteria if name in table]):
        raise SurveyError(
            f"`criteria` names '{duplicate_names[0]}', which is also a scale's name. Rename one of them."
        )
    names = table.columns if criteria is None else table.columns.append(criteria.columns)
    values = table.to_numpy() if criteria is None else np.hstack([table.to_numpy(), criteria.to_numpy()])
    moments = compute_pairwise_moments(values, cases.weights)
    is_observed = ~np.isnan(values[cases.is_analysed])
    pair_counts = is_observed.T.astype(float) @ is_observed
    effective_pair_counts = compute_effective_counts(values, cases.weights, moments.totals[0])
    means, deviations = compute_means_and_sds(values, cases.weights, MIN_CELL_SIZE)
    design_standard_errors = np.zeros(effective_pair_counts.shape)
    if cases.cluster_index is not None or np.ptp(cases.weights[cases.is_analysed]):
        standardised = divide_safely(values - means, deviations)
        design_standard_errors = compute_correlation_standard_errors(
            standardised, cases.weights, cases.respondent_index
        )
        if cases.cluster_index is not None:
            effective_pair_counts = effective_pair_counts / compute_design_effects(
                standardised, cases.weights, cases.respondent_index
            )
    correlations = np.where(pair_counts >= MIN_CELL_SIZE, moments.correlations[0], np.nan)
    for name, self_correlation in zip(
        names[table.shape[1] :], get_diagonal(correlations)[table.shape[1] :], strict=True
    ):
        if np.isnan(self_correlation):
            raise SurveyError(
                f"`criteria` names '{name}', which does not vary among the analysed rows, or has fewer than "
                f"{MIN_CELL_SIZE} responses there. Remove it from `criteria`."
            )
    return ScoreStatistics(
        names,
        table.shape[1],
        means,
        deviations,
        correlations,
        pair_counts,
        effective_pair_counts,
        design_standard_errors,
    )


def tabulate_score_statistics(statistics: ScoreStatistics) -> pd.DataFrame:
    """Return `n`, `mean` and `sd` for each scale score and criterion."""
    columns = {
        "n": get_diagonal(statistics.pair_counts).astype(int),
        "mean": statistics.means,
        "sd": statistics.deviations,
    }
    return pd.DataFrame(columns, statistics.names)


def label_scale_correlations(statistics: ScoreStatistics) -> pd.DataFrame:
    """Return the correlations of the scale scores and the criteria as a labelled DataFrame."""
    return pd.DataFrame(statistics.correlations, statistics.names, statistics.names)


def tabulate_correlation_tests(statistics: ScoreStatistics) -> pd.DataFrame:
    """Return a row per pair of measures, with its correlation, t test and Fisher's z interval.

    The linearised, design-based standard error is used where it is the larger.
    """
    first, second = np.triu_indices(len(statistics.names), 1)
    r, n = statistics.correlations[first, second], statistics.effective_pair_counts[first, second]
    design_standard_errors, z = (
        statistics.design_standard_errors[first, second],
        np.arctanh(r.clip(-1 + 1e-16, 1 - 1e-16)),
    )
    design_z_errors = np.nan_to_num(divide_safely(design_standard_errors, 1 - r**2))
    z_margin = special.ndtri(UPPER_QUANTILE) * np.maximum(
        divide_safely(np.ones(1), n - 3) ** 0.5, design_z_errors
    )
    p_values = np.maximum(
        compute_two_sided_p(r, np.sqrt(divide_safely(1 - r**2, n - 2)), n - 2),
        compute_two_sided_p(z, design_z_errors, n - 2),
    )
    columns = {
        "first": statistics.names[first],
        "second": statistics.names[second],
        "n": statistics.pair_counts[first, second].astype(int),
        "r": r,
        "lower": np.tanh(z - z_margin),
        "upper": np.tanh(z + z_margin),
        "p_value": p_values,
        "significant": p_values < SIGNIFICANCE_LEVEL,
    }
    return pd.DataFrame(columns)


def select_criterion_correlations(pairs: pd.DataFrame, statistics: ScoreStatistics) -> pd.DataFrame | None:
    """Return the rows of `pairs` for each criterion and scale, or None if there are no criteria."""
    scales, criteria = statistics.names[: statistics.scale_count], statistics.names[statistics.scale_count :]
    if criteria.empty:
        return None
    order = pd.MultiIndex.from_product([criteria, scales], names=["criterion", "scale"])
    return pairs.set_index(["second", "first"]).reindex(order).reset_index()
