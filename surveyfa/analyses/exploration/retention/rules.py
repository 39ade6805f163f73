"""The number of factors by each retention rule."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.retention.auto_count import choose_factor_count
from surveyfa.analyses.exploration.retention.candidates import CandidateSolutions
from surveyfa.core.settings import RetentionRule, Settings
from surveyfa.numerics.arrays import Floats, compute_variance_shares
from surveyfa.numerics.efa import retention
from surveyfa.sample.correlation import CorrelationEstimate


class RuleCounts(NamedTuple):
    """Each rule's factor count, and the table of eigenvalues with their reference values."""

    by_rule: dict[RetentionRule, int]
    table: pd.DataFrame
    is_borderline: bool


def apply_rules(
    correlation: CorrelationEstimate, candidates: CandidateSolutions, settings: Settings
) -> RuleCounts:
    """Return the factor count by every retention rule.

    These are `auto`, parallel analysis (Horn, 1965), the Kaiser rule, cumulative variance, MAP (Velicer,
    1976) and the empirical Kaiser criterion (Braeken and van Assen, 2017).
    """
    eigenvalues, n = correlation.eigendecomposition[0], correlation.pearson.effective_n
    thresholds = retention.simulate_null_eigenvalues(
        *_compute_null_parameters(correlation), settings.draws, settings.percentile, settings.seed
    )
    ekc_references = retention.compute_empirical_kaiser(eigenvalues, n)
    average_squared_partials = retention.compute_velicer_map(
        correlation.matrix, correlation.component_loadings
    )
    parallel_count = retention.count_leading_above(eigenvalues, thresholds)
    auto_result = choose_factor_count(correlation, candidates, parallel_count, settings.seed)
    counts: dict[RetentionRule, int] = {
        "auto": auto_result.factor_count,
        "parallel": parallel_count,
        "kaiser": retention.count_leading_above(eigenvalues, 1),
        "variance": retention.count_components_for_share(eigenvalues, settings.variance_target),
        "map": int(average_squared_partials.argmin()),
        "ekc": retention.count_leading_above(eigenvalues, ekc_references),
    }
    columns = {
        "eigenvalue": eigenvalues,
        **compute_variance_shares(eigenvalues, len(eigenvalues)),
        "threshold": thresholds,
        "ekc": ekc_references,
        "map": np.append(
            average_squared_partials[1:],
            np.full(len(eigenvalues) + 1 - len(average_squared_partials), np.nan),
        ),
    }
    table = pd.DataFrame(columns, pd.RangeIndex(1, len(eigenvalues) + 1))
    return RuleCounts(counts, table, auto_result.is_borderline)


def _compute_null_parameters(correlation: CorrelationEstimate) -> tuple[int, Floats]:
    """Return the degrees of freedom and (items, items) scale factors of the parallel analysis null.

    The degrees of freedom match the skew of this sample's null correlations, and the scale factors give each
    correlation its sampling variance.
    """
    pearson = correlation.pearson
    df = max(round((pearson.effective_n - 1) / pearson.noise_skew**2), 2)
    return df, np.sqrt(df * correlation.null_variances)
