"""Fit the confirmatory model to the pooled groups, and classify its fit."""

import numpy as np

from surveyfa.analyses.exploration.retention.result import POOR_CFI, POOR_RMSEA
from surveyfa.analyses.measurement.confirmation.design import CfaDesign, make_not_confirmed_finding
from surveyfa.analyses.measurement.confirmation.failure_messages import (
    describe_improper_solution,
    describe_unusable_sample,
    make_identification_error,
)
from surveyfa.analyses.measurement.confirmation.result import (
    GOOD_CFI,
    GOOD_RMSEA,
    GOOD_SRMR,
    POOR_SRMR,
    ModelFit,
    Verdict,
)
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, compute_outer
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.numerics.sem.exceptions import NotIdentifiedError, UnusableSampleError
from surveyfa.numerics.sem.fitting import FittedModel, fit_cfa
from surveyfa.numerics.sem.sample import make_sample_from_correlations, make_sample_from_rows


def fit_pooled_model(design: CfaDesign, settings: Settings, findings: list[Finding]) -> FittedModel | None:
    """Fit the design's model as a single group, and add findings for an improper or poor fit.

    If it cannot be fitted, raise SurveyError for a model that the user specified. Otherwise add a finding and
    return None.
    """
    try:
        if settings.sample_size:
            sample = make_sample_from_correlations(compute_keyed_correlations(design), settings.sample_size)
        else:
            sample = make_sample_from_rows(design.keyed_responses, design.estimator, design.weights)
        fitted = fit_cfa(design.model, sample)
    except UnusableSampleError as error:
        reason = describe_unusable_sample(error, design)
        if design.scales.is_declared:
            raise SurveyError(f"The model in `scales` cannot be fitted, because {reason}.") from None
        findings.append(make_not_confirmed_finding(reason, design.is_requested))
    except NotIdentifiedError as error:
        if (
            design.scales.is_declared
            or design.model.correlated_errors
            or design.model.structure != "correlated"
        ):
            raise make_identification_error(error, design) from None
        reason = make_message("the factors have too few items to identify it")
        findings.append(make_not_confirmed_finding(reason, design.is_requested))
    else:
        _add_fit_findings(fitted, design, findings)
        return fitted
    return None


def compute_keyed_correlations(design: CfaDesign) -> Floats:
    """Return the keyed items' pairwise Pearson correlations, or those of the input matrix."""
    if (matrix := design.cases.responses.matrix) is not None:
        block = matrix.to_numpy()[np.ix_(design.item_indices, design.item_indices)]
        return block * compute_outer(design.signs)
    return compute_pairwise_moments(
        design.keyed_responses, design.cases.weights[design.cases.is_analysed]
    ).correlations[0]


def make_model_fit(fitted: FittedModel) -> ModelFit:
    """Return the fit indices together with the calibrated p-value and the verdict."""
    p_value = fitted.calibrated_p_value
    return ModelFit(**vars(fitted.fit_indices), calibrated_p_value=p_value, verdict=_classify_fit(fitted))


def _classify_fit(fitted: FittedModel) -> Verdict:
    """Return "good", "fair" or "poor" from RMSEA, CFI and SRMR, rounded to three decimals as printed.

    "poor" becomes "unclear" if the test of fit is not significant. An inadmissible solution is "improper",
    and a model with no degrees of freedom "saturated".
    """
    fit_indices = fitted.fit_indices
    if not fitted.is_admissible or np.isnan(fit_indices.chi_square):
        return "improper"
    if not fit_indices.df:
        return "saturated"
    rmsea, cfi, srmr = (round(index, 3) for index in (fit_indices.rmsea, fit_indices.cfi, fit_indices.srmr))
    if rmsea > POOR_RMSEA or cfi < POOR_CFI or srmr > POOR_SRMR:
        p_value = fit_indices.p_value if np.isnan(fitted.calibrated_p_value) else fitted.calibrated_p_value
        return "poor" if p_value < SIGNIFICANCE_LEVEL else "unclear"
    return "good" if rmsea <= GOOD_RMSEA and cfi >= GOOD_CFI and srmr <= GOOD_SRMR else "fair"


def _add_fit_findings(fitted: FittedModel, design: CfaDesign, findings: list[Finding]) -> None:
    """Add a finding for an improper solution, or for the poor fit of a requested model."""
    verdict, fit_indices = _classify_fit(fitted), fitted.fit_indices
    if verdict == "improper":
        reason, names = describe_improper_solution(fitted, design)
        message = make_message(
            "The confirmatory solution is improper, because {why}. Do not report its fit or estimates. Look "
            "for scales that measure the same construct, redundant items, or too few respondents.",
            why=reason,
        )
        findings.append(Finding("improper-solution", message, names))
    elif verdict == "poor" and design.is_requested:
        message = make_message(
            "The confirmatory model fits poorly (CFI = {cfi:r3}, RMSEA = {rmsea:r3}, SRMR = {srmr:r3}). Its "
            "modification indices show where. Change it only for reasons of content, and confirm the change "
            "in an independent sample.",
            cfi=fit_indices.cfi,
            rmsea=fit_indices.rmsea,
            srmr=fit_indices.srmr,
        )
        findings.append(Finding("poor-fit", message, tuple(design.scales.names)))
