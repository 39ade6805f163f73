"""A preference's regression on factor or scale scores, with significance tests of its slopes."""

import numpy as np
import pandas as pd

from surveyfa.analyses.market.drivers.key_drivers import ItemDrivers
from surveyfa.analyses.market.drivers.outcome import (
    PreferenceOutcome,
    compute_min_respondents,
    fit_descriptive_slopes,
    tabulate_coefficients,
)
from surveyfa.analyses.market.drivers.result import FTest, PredictorKind, Preference
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.positioning.regression import compute_shapley_importance
from surveyfa.numerics.positioning.slope_tests import (
    ClusteredRegression,
    compute_contrast_p_values,
    compute_omnibus_test,
)
from surveyfa.sample.cases import Cases

LEADING_SLOPE_ALPHA = SIGNIFICANCE_LEVEL / 2
"""Stricter than usual, because sampling error in the scoring weights also affects slope differences."""
MAX_RUNNER_UP_RATIO = 0.8
"""For brand means, which have no test, a slope leads if every other is under this fraction of it."""


def estimate_drivers(
    cases: Cases,
    predictor_names: pd.Index,
    kind: PredictorKind,
    outcome: PreferenceOutcome,
    seed: int,
    findings: list[Finding],
) -> Preference:
    """Return the regression of `outcome` on its scores, with Shapley importances and significant drivers.

    Raise `SurveyError` if the slopes cannot be estimated.
    """
    slopes = fit_descriptive_slopes(outcome) if cases.is_brand_means else outcome.fit_slopes()
    if slopes is None:
        centring_clause = " between brands within respondents" if cases.is_centred else ""
        raise SurveyError(
            f"The preference '{outcome.name}' cannot be regressed on {len(predictor_names)} {kind}: it must "
            f"vary{centring_clause}, and needs at least {compute_min_respondents(len(predictor_names))} "
            f"respondents with scores (it has {len(np.unique(outcome.respondent_index))}). Check "
            f"`preference` and `min_answered`, or request fewer `{kind}`."
        )
    table, estimates = tabulate_coefficients(slopes, predictor_names), slopes.estimates
    shares = compute_shapley_importance(*outcome.regression_arrays, outcome.weights, seed)
    slope_order = np.argsort(-abs(estimates), kind="stable")
    if cases.is_brand_means:
        test, driver_indices = None, slope_order
        has_leading_driver = bool(
            (abs(estimates[slope_order[1:]]) < MAX_RUNNER_UP_RATIO * abs(estimates).max()).all()
        )
    else:
        data = outcome.prepare_regression()
        test = FTest(*compute_omnibus_test(data))
        p_values = np.maximum(
            table["p_value"].to_numpy(), compute_contrast_p_values(data, np.eye(len(predictor_names)))
        )
        driver_indices = slope_order[np.maximum(p_values[slope_order], test.p_value) < SIGNIFICANCE_LEVEL]
        has_leading_driver = len(driver_indices) > 0 and _is_steepest(data, estimates, driver_indices[0])
    result = Preference(
        best=outcome.best,
        coefficients=table,
        covariance=pd.DataFrame(slopes.covariance, predictor_names, predictor_names) if test else None,
        test=test,
        r_squared=slopes.r_squared,
        importance=pd.Series(shares, predictor_names, name="importance"),
        ideal_vector=pd.Series(
            estimates / (np.linalg.norm(estimates) or 1), predictor_names, name="ideal_vector"
        ),
        rows=len(outcome.row_indices),
        respondents=slopes.cluster_count,
        clustered=slopes.cluster_count < len(outcome.row_indices),
        drivers=tuple(predictor_names[driver_indices]),
        one_driver_leads=bool(has_leading_driver and shares.argmax() == driver_indices[0]),
        linked=test is None or test.p_value < SIGNIFICANCE_LEVEL,
        predictors=kind,
    )
    _report_regression_findings(outcome, result, cases.row_count, findings)
    return result


def make_item_only_preference(item_drivers: ItemDrivers) -> Preference:
    """Return a `Preference` with empty regression results, for a study in which no factor was retained."""
    return Preference(
        best=item_drivers.best,
        coefficients=pd.DataFrame(columns=["estimate", "se", "lower", "upper", "p_value"], dtype=float),
        covariance=None,
        test=None,
        r_squared=0.0,
        importance=pd.Series(name="importance", dtype=float),
        ideal_vector=pd.Series(name="ideal_vector", dtype=float),
        rows=item_drivers.summary.rows,
        respondents=item_drivers.summary.respondents,
        clustered=item_drivers.summary.respondents < item_drivers.summary.rows,
        drivers=(),
        one_driver_leads=False,
        linked=False,
    )


def _is_steepest(data: ClusteredRegression, estimates: Floats, factor_index: Ints) -> bool:
    """Return whether the absolute slope at `factor_index` significantly exceeds every other.

    This is an intersection-union test, so it needs no correction for multiple comparisons.
    """
    sign_matrix = np.diag(np.where(estimates < 0, -1.0, 1.0))
    contrasts = np.delete(sign_matrix[factor_index] - sign_matrix, factor_index, axis=0)
    if not len(contrasts):
        return True
    is_significant = compute_contrast_p_values(data, contrasts) < LEADING_SLOPE_ALPHA
    return bool(((contrasts @ estimates > 0) & is_significant).all())


def _report_regression_findings(
    outcome: PreferenceOutcome, result: Preference, analysed_row_count: int, findings: list[Finding]
) -> None:
    if result.rows < analysed_row_count:
        message = make_message(
            "The regression of {preference} is based on {rows} of the {analysed} analysed rows. The others "
            "lack a usable answer to it, or a score.",
            preference=outcome.name,
            rows=result.rows,
            analysed=analysed_row_count,
        )
        findings.append(Finding("preference-missing", message, (outcome.name,), level="note"))
    if result.test and not result.linked:
        message = make_message(
            "The regression of {preference} is not statistically significant ({p:p}), so its slopes do not "
            "establish a direction.",
            preference=outcome.name,
            p=result.test.p_value,
        )
        findings.append(Finding("no-drivers", message, (outcome.name,)))
