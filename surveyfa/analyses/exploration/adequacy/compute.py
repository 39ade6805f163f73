"""Computation of KMO and Bartlett's test of sphericity, with their findings."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy import special

from surveyfa.analyses.exploration.adequacy.result import LOW_KMO, Adequacy, ChiSquareTest
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message
from surveyfa.numerics.arrays import get_off_diagonal
from surveyfa.numerics.efa.adequacy import (
    compute_bartlett_multiplier,
    compute_kmo,
    compute_sphericity_statistic,
)
from surveyfa.sample.calibration import calibrate_exploratory_test
from surveyfa.sample.correlation import CorrelationEstimate

LOW_MSA = 0.5
MIN_PAIR_COUNT_RATIO = 0.25
"""A χ² test is invalid if the smallest pairwise effective count is under this share of the largest."""
MIN_EFFECTIVE_N = 100


def assess_adequacy(correlation: CorrelationEstimate, findings: list[Finding]) -> Adequacy:
    """Return KMO, each item's MSA, Bartlett's test and a verdict, and add findings on poor values.

    The statistics are None for a singular or smoothed matrix.
    """
    pearson, cases = correlation.pearson, correlation.cases
    if pearson.effective_n < max(MIN_EFFECTIVE_N, 3 * len(cases.items)) and not cases.is_brand_means:
        message = make_message(
            "The effective sample of {n:,.0f} is small for {count} items, so the $factors may differ in "
            "another sample.",
            n=pearson.effective_n,
            count=len(cases.items),
        )
        findings.append(Finding("small-sample", message))
    if pearson.is_singular or correlation.is_test_matrix_smoothed:
        return Adequacy(None, None, None, explain_invalid_test(correlation))
    matrix = correlation.test_matrix
    overall_kmo, item_msa = compute_kmo(matrix)
    statistic, df = compute_sphericity_statistic(
        matrix if correlation.em_start is None else correlation.em_start, pearson.effective_n
    )
    undefined_reason = explain_invalid_test(correlation)
    chi_square_p_value = p_value = None
    if not undefined_reason:
        chi_square_p_value = float(special.chdtrc(df, statistic))
        p_value = calibrate_exploratory_test(correlation, np.zeros((len(matrix), 0)), chi_square_p_value)
    bartlett = ChiSquareTest(statistic, df, chi_square_p_value, p_value) if statistic >= 0 else None
    msa = pd.Series(item_msa, cases.items, name="msa")
    adequacy = Adequacy(
        overall_kmo, msa, bartlett, undefined_reason, _classify_adequacy(overall_kmo, p_value)
    )
    if undefined_reason:
        message = make_message("Bartlett's test has no p-value, because {reason}.", reason=undefined_reason)
        findings.append(Finding("bartlett-undefined", message))
    elif p_value is not None and p_value >= SIGNIFICANCE_LEVEL:
        message = make_message(
            "The items' correlations are not significant (calibrated test of sphericity, {p:p}), so any "
            "$factor may be noise.",
            p=p_value,
        )
        findings.append(Finding("no-correlation", message))
    if round(overall_kmo, 2) < LOW_KMO:
        message = make_message(
            "KMO is {kmo:r}, below the usual minimum of {least:r}: the items share little variance. Try "
            "without the items with the lowest values.",
            kmo=overall_kmo,
            least=LOW_KMO,
        )
        findings.append(Finding("low-kmo", message))
    if low_msa_items := cases.get_item_names(item_msa.round(2) < LOW_MSA):
        message = make_message(
            "Sampling adequacy is below {least:r} for {items}. Such items share little variance with the "
            "rest; consider excluding them.",
            items=low_msa_items,
            least=LOW_MSA,
        )
        findings.append(Finding("low-msa", message, low_msa_items))
    return adequacy


def _classify_adequacy(overall_kmo: float, p_value: float | None) -> Literal["unsuited", "barely", "suited"]:
    """Return the verdict from KMO, rounded as reported, and the calibrated test of sphericity."""
    rounded_kmo = round(overall_kmo, 2)
    if rounded_kmo < LOW_MSA or (p_value or 0) >= SIGNIFICANCE_LEVEL:
        return "unsuited"
    return "barely" if rounded_kmo < LOW_KMO else "suited"


def explain_invalid_test(correlation: CorrelationEstimate, factor_count: int = 0) -> Message | None:
    """Return why the χ² test of a `factor_count`-factor model would be invalid, or None if valid."""
    pearson, counts = correlation.pearson, get_off_diagonal(correlation.pearson.effective_counts)
    p = len(pearson.effective_counts)
    if pearson.dependent_items:
        return make_message("some items are copies or totals of others")
    if (
        pearson.has_too_few_rows
        or pearson.effective_n <= p
        or compute_bartlett_multiplier(pearson.effective_n, p, factor_count) <= 0
    ):
        return make_message("the sample is no larger than the number of items")
    if correlation.is_test_matrix_smoothed:
        return make_message("the correlations are mutually inconsistent")
    if counts.min() < MIN_PAIR_COUNT_RATIO * counts.max():
        return make_message("some pairs of items have under a quarter of the effective sample of others")
    if correlation.method == "polychoric" and not correlation.cases.row_count:
        return make_message("the chi-square test is not valid for polychoric correlations")
    return None
