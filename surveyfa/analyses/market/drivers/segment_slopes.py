"""A preference's regression within each group, and the test of equal slopes."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from surveyfa.analyses.market.drivers.outcome import PreferenceOutcome, tabulate_coefficients
from surveyfa.analyses.market.drivers.result import FTest, Preference, SegmentContrast
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.numerics.arrays import get_diagonal, group_rows_by_code
from surveyfa.numerics.inference.wald import compute_two_sided_p
from surveyfa.numerics.positioning.regression import RegressionSlopes
from surveyfa.numerics.positioning.slope_tests import compare_group_slopes
from surveyfa.sample.membership import GroupMembership


def add_segment_slopes(
    result: Preference, outcome: PreferenceOutcome, membership: GroupMembership, findings: list[Finding]
) -> Preference:
    """Return `result` with each group's slopes and, for two groups or more, the test of their equality."""
    codes, factors = membership.codes[outcome.row_indices], result.coefficients.index
    rows_by_group = dict(
        zip(membership.labels, group_rows_by_code(codes, len(membership.labels)), strict=True)
    )
    slopes_by_group = {
        label: slopes for label, rows in rows_by_group.items() if (slopes := outcome.fit_slopes(rows))
    }
    if unfitted_groups := tuple(label for label in membership.labels if label not in slopes_by_group):
        message = make_message(
            "{preference} has no separate slopes for {groups}: too few respondents, or answers that do not "
            "vary.",
            preference=outcome.name,
            groups=unfitted_groups,
        )
        findings.append(Finding("group-unfitted", message, unfitted_groups, level="note"))
    if not slopes_by_group:
        return result
    tables = [tabulate_coefficients(slopes, factors) for slopes in slopes_by_group.values()]
    estimates, lower, upper = (
        pd.DataFrame([table[column].to_numpy() for table in tables], list(slopes_by_group), factors)
        for column in ("estimate", "lower", "upper")
    )
    result = replace(result, segments=estimates, segments_lower=lower, segments_upper=upper)
    if len(slopes_by_group) < 2:
        return result
    test = FTest(
        *compare_group_slopes([outcome.prepare_regression(rows_by_group[label]) for label in slopes_by_group])
    )
    is_significant = test.p_value < SIGNIFICANCE_LEVEL
    contrast = _find_most_significant_contrast(slopes_by_group, factors) if is_significant else None
    return replace(result, segment_test=test, segments_differ=is_significant, segment_contrast=contrast)


def _find_most_significant_contrast(
    slopes_by_group: dict[str, RegressionSlopes], factors: pd.Index
) -> SegmentContrast | None:
    """Return the slope difference with the smallest p-value, or None if it fails Bonferroni correction.

    The largest difference is not used, because it is often sampling error in the smallest group.
    """
    pairs = list(permutations(slopes_by_group, 2))
    differences = np.array([slopes_by_group[a].estimates - slopes_by_group[b].estimates for a, b in pairs])
    standard_errors = np.sqrt(
        [abs(get_diagonal(slopes_by_group[a].covariance + slopes_by_group[b].covariance)) for a, b in pairs]
    )
    df = np.array([[min(slopes_by_group[a].residual_df, slopes_by_group[b].residual_df)] for a, b in pairs])
    p_values = np.where(differences > 0, compute_two_sided_p(differences, standard_errors, df), 1)
    pair_index, factor_index = divmod(int(p_values.argmin()), len(factors))
    if p_values[pair_index, factor_index] * p_values.size / 2 >= SIGNIFICANCE_LEVEL:
        return None
    return SegmentContrast(factors[factor_index], *pairs[pair_index])
