"""Fit indices of an exploratory factor solution, and the criterion for poor fit."""

from scipy import special

from surveyfa.analyses.exploration.adequacy.compute import explain_invalid_test
from surveyfa.analyses.exploration.retention.result import POOR_CFI, POOR_RMSEA, POOR_RMSR, ExploratoryFit
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, get_off_diagonal
from surveyfa.numerics.efa import fit
from surveyfa.sample.calibration import calibrate_exploratory_test
from surveyfa.sample.correlation import CorrelationEstimate


def assess_fit(
    correlation: CorrelationEstimate, unrotated: Floats, settings: Settings, *, is_retained: bool
) -> ExploratoryFit:
    """Return the χ² test, fit indices and RMSR of the (items, factors) loadings `unrotated`.

    Only the RMSR is given where no χ² test is valid. The calibrated p value is computed for the retained
    solution, and for another only if its RMSEA or CFI is poor.
    """
    rmsr = fit.compute_rmsr(fit.compute_residuals(correlation.matrix, unrotated))
    if reason := _explain_missing_test(correlation, unrotated.shape[1], settings):
        is_poor = settings.extraction != "principal" and _has_large_residuals(correlation, unrotated, rmsr)
        return ExploratoryFit(None, None, None, None, None, None, None, rmsr, reason, is_poor)
    indices = fit.compute_efa_fit_indices(
        correlation.matrix, unrotated, correlation.pearson.effective_n, correlation.overlap
    )
    undefined_reason = (
        make_message("the items correlate no more than expected under independence")
        if indices.tli is None
        else None
    )
    # The indices are rounded as they are printed. In a small sample, either can cross its cutoff by chance,
    # so a poor fit also requires a significant test.
    has_poor_indices = round(indices.rmsea, 3) > POOR_RMSEA or round(indices.cfi, 3) < POOR_CFI
    if not (is_retained or has_poor_indices):
        return ExploratoryFit(*indices, rmsr, undefined_reason)
    p_value = calibrate_exploratory_test(correlation, unrotated, indices.p_value)
    return ExploratoryFit(
        *indices, rmsr, undefined_reason, has_poor_indices and p_value < SIGNIFICANCE_LEVEL, p_value
    )


def report_poor_fit(model_fit: ExploratoryFit, factor_count: int, findings: list[Finding]) -> None:
    """Add a `poor-fit` finding that quotes the fit indices, if `model_fit.poor`."""
    if not model_fit.poor:
        return
    if model_fit.rmsea is None:
        evidence = make_message(
            "RMSR = {rmsr:r3}, where a good fit is under {most:r}", rmsr=model_fit.rmsr, most=POOR_RMSR
        )
    else:
        evidence = make_message(
            "RMSEA = {rmsea:r3} and CFI = {cfi:r3}, where an acceptable fit has at most {most:r} and at "
            "least {least:r}",
            rmsea=model_fit.rmsea,
            cfi=model_fit.cfi,
            most=POOR_RMSEA,
            least=POOR_CFI,
        )
    message = make_message(
        "The exploratory {n}-factor model fits the correlations poorly ({evidence}). Look at the largest "
        "residuals for redundant items, or try more $factors.",
        n=factor_count,
        evidence=evidence,
    )
    findings.append(Finding("poor-fit", message))


def _explain_missing_test(
    correlation: CorrelationEstimate, factor_count: int, settings: Settings
) -> Message | None:
    """Return the reason why the model has no valid χ² test, or None if it has one."""
    if settings.extraction == "principal":
        return make_message("principal components are not a model that can be tested")
    if correlation.method == "polychoric":
        return make_message("the chi-square test is not valid for polychoric correlations")
    if fit.compute_model_df(len(correlation.matrix), factor_count) == 0:
        return make_message("the model has no degrees of freedom")
    return explain_invalid_test(correlation, factor_count)


def _has_large_residuals(correlation: CorrelationEstimate, unrotated: Floats, rmsr: float) -> bool:
    """Return whether the RMSR exceeds `POOR_RMSR` net of the 95% upper bound on sampling error."""
    df, variances = fit.compute_model_df(*unrotated.shape), get_off_diagonal(correlation.null_variances)
    if df <= 0:
        return False
    sampling_error_bound = variances.mean() * special.chdtri(df, SIGNIFICANCE_LEVEL) / len(variances)
    return bool(rmsr**2 - sampling_error_bound > POOR_RMSR**2)
