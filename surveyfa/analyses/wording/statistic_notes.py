"""Phrases and notes on tests and reliability coefficients."""

from typing import Protocol

from surveyfa.analyses.market.drivers.result import FTest
from surveyfa.analyses.results import Results
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.messages import Message, make_message
from surveyfa.document.text import Text


def describe_undefined(subject: Text, reason: Message | None) -> Text:
    """Return a sentence that `subject` is undefined for `reason`, or "" if there is no reason."""
    return make_message("{what}: not defined, because {why}.", what=subject, why=reason) if reason else ""


def format_f_test(test: FTest) -> Message:
    """Return an F test in APA style, with its degrees of freedom and p value."""
    return make_message(
        "F({df}, {rest}) = {f:.2f}, {p:p}",
        df=test.df,
        rest=test.residual_df,
        f=test.statistic,
        p=test.p_value,
    )


class CalibratedTest(Protocol):
    """A χ² test with both its asymptotic and its calibrated p value."""

    @property
    def p_value(self) -> float | None: ...
    @property
    def calibrated_p_value(self) -> float | None: ...


def describe_calibrated_test(test: CalibratedTest) -> Text:
    """Return a sentence with the calibrated p-value where it and the χ²'s disagree at the 5% level."""
    asymptotic, calibrated = test.p_value, test.calibrated_p_value
    if (
        asymptotic is None
        or calibrated is None
        or not (asymptotic - SIGNIFICANCE_LEVEL) * (calibrated - SIGNIFICANCE_LEVEL) < 0
    ):
        return ""
    return make_message(
        "surveyfa's test for small, incomplete and non-normal samples gave {p:p}, and conclusions are based "
        "on that value.",
        p=calibrated,
    )


def describe_reliability_basis(results: Results) -> Text:
    """Return a note that alpha is standardised or uses Pearson correlations, where that needs saying."""
    if results.sample is None:
        return make_message("Alpha is standardised.")
    return (
        make_message("Alpha and omega are based on the Pearson correlations.")
        if results.correlation.method != "pearson"
        else ""
    )


def get_scale_alphas(results: Results) -> dict[str, float]:
    """Return each defined alpha by scale; none for brand means, where it does not measure reliability."""
    if results.reliability is None or results.is_brand_means:
        return {}
    return {str(factor): alpha for factor, alpha in results.reliability["alpha"].dropna().items()}


def get_factor_alpha(results: Results, factor: str) -> float | None:
    """Return the alpha of a factor's scale, or None if it has none or the scales are declared.

    A declared scale may share a factor's name without having its items.
    """
    return None if results.settings.scales else get_scale_alphas(results).get(factor)
