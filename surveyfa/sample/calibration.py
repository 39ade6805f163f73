"""Calibrated p-values of Bartlett's test and of an exploratory model's fit."""

import numpy as np
import pandas as pd

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.inference.residual_test import compute_calibrated_p_value, make_factor_structure
from surveyfa.sample.correlation import CorrelationEstimate

MIN_RESPONDENTS = 3


def calibrate_exploratory_test(correlation: CorrelationEstimate, loadings: Floats, p_value: float) -> float:
    """Return the calibrated p-value of the model with (p, k) unrotated `loadings`; k = 0 is sphericity.

    For matrix input, or fewer than `MIN_RESPONDENTS` respondents, the χ² test's `p_value` is returned
    unchanged.
    """
    cases, pearson = correlation.cases, correlation.pearson
    if not cases.row_count or len(cases.respondents) < MIN_RESPONDENTS:
        return p_value
    values, weights = cases.values[cases.is_analysed], cases.weights[cases.is_analysed]
    means, sds = pearson.means, pearson.standard_deviations
    if correlation.method == "spearman":
        values = pd.DataFrame(values).rank().to_numpy()
        moments = compute_pairwise_moments(values, weights)
        means, sds = moments.means[0], np.sqrt(moments.covariances[0].diagonal())
    cluster_index = np.unique(cases.respondent_index[cases.is_analysed], return_inverse=True)[1]
    structure = make_factor_structure(loadings)
    return compute_calibrated_p_value(structure, (values - means) / sds, weights, cluster_index)
