"""The numbers in findings that only problematic data trigger. All the data are simulated."""

from math import ceil

import numpy as np
import pandas as pd
import reference_formulas as formulas
from printed import assert_printed_numbers, assert_report_numbers, extract_field_numbers
from support import get_findings, simulate_likert, sort_respondents

from surveyfa import Pipeline
from surveyfa.numerics.efa.resampling import draw_resamples


def run_pipeline(frame, **settings):
    return Pipeline(**{"items": "q*", "draws": 20} | settings).run(frame)


def run_on_matrix(matrix, n=500, **settings):
    names = [f"q{j}" for j in range(len(matrix))]
    return run_pipeline(pd.DataFrame(matrix, names, names), sample_size=n, **settings)


def compute_implied_correlations(loadings):
    return np.where(np.eye(len(loadings)), 1, np.asarray(loadings) @ np.transpose(loadings))


def test_a_small_uncorrelated_sample_reports_its_size_and_adequacy():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(40, 9))).add_prefix("q")
    results = run_pipeline(frame)
    assert_report_numbers(results, "effective sample of", 40, 9)
    assert_report_numbers(
        results, "calibrated test of sphericity", results.adequacy.bartlett.calibrated_p_value
    )
    assert_report_numbers(results, "below the usual minimum", formulas.compute_kmo(frame.corr())[0], 0.6)
    assert_report_numbers(results, "Sampling adequacy is below", 0.5)


def test_excluded_rows_and_duplicate_ids_are_counted():
    frame = simulate_likert(0).assign(w=[0] * 7 + [1] * 293, id=[*range(289), *range(100, 111)])
    frame.iloc[20:33, 0] = np.nan
    results = run_pipeline(frame, weight="w", respondent="id", missing="listwise")
    assert_report_numbers(results, "with a missing value are left out", 13)
    assert_report_numbers(results, "weight of zero", 7)
    assert_report_numbers(results, "more than one row", 11)


def test_many_straight_liners():
    frame = simulate_likert(0)
    frame.iloc[:40] = 4.0
    count = (frame.nunique(axis=1) == 1).sum()
    assert_report_numbers(run_pipeline(frame), "They are kept", count, count / 300)


def test_missing_codes():
    frame = simulate_likert(0)
    frame.iloc[:3, 0], frame.iloc[3:6, 1] = 99, -9
    assert_report_numbers(run_pipeline(frame, missing_values=[-9, 99]), "treated as missing", -9, 99)


def test_small_groups():
    assert_report_numbers(
        run_pipeline(simulate_likert(0).assign(g=["a", "b"] * 147 + list("ccddee")), group="g"),
        "groups have fewer than",
        3,
        5,
    )
    assert_report_numbers(
        run_pipeline(simulate_likert(0).assign(g=["a"] * 298 + ["b"] * 2), group="g"),
        "No groups are compared",
        5,
    )


def test_the_no_drivers_finding_reports_its_p_value():
    results = run_pipeline(
        simulate_likert(0).assign(y=np.random.default_rng(1).normal(size=300)), preference="y"
    )
    (finding,) = get_findings(results, "no-drivers")
    assert_printed_numbers(extract_field_numbers(finding.message), [results.preferences["y"].test.p_value])


def test_smoothing_reports_the_mean_and_maximum_change():
    frame = simulate_likert(0, rows=60).mask(np.random.default_rng(0).random((60, 12)) < 0.45)
    results = run_pipeline(frame, factors=2)
    absolute_changes = abs(formulas.get_upper_triangle(results.correlation.matrix - frame.corr()))
    assert_report_numbers(
        results, "The correlations changed by", absolute_changes.mean(), absolute_changes.max()
    )
    assert_report_numbers(
        results, "changed no correlation by more", ceil(1000 * absolute_changes.max()) / 1000
    )


def test_cross_loadings_and_factors_with_few_items_report_their_thresholds():
    results = run_on_matrix(
        compute_implied_correlations([[0.8, 0]] * 4 + [[0, 0.8]] * 2 + [[0.55, 0.45]]), factors=2
    )
    assert_report_numbers(results, "Two or more loadings", 0.3)
    assert_report_numbers(results, "Fewer than three items", 0.3)
    assert_report_numbers(results, "Base: ", 500)
    assert_report_numbers(results, "We analysed", 7, 500)


def test_more_factors_than_the_rank_reports_both_counts():
    results = run_on_matrix(compute_implied_correlations([[0.7]] * 6), factors=3)
    assert_report_numbers(results, "reproduced in full", 3, 1)
    assert_report_numbers(results, " of the 3 requested", 1, 3)
    assert_report_numbers(results, "Alpha was", 6 * 0.49 / (1 + 5 * 0.49))


def test_an_unidentified_factor_count_reports_the_cap():
    frame = simulate_likert(0, items=5, factors=2)
    results = run_pipeline(frame, factors="variance", variance_target=0.999)
    assert_report_numbers(results, "The rule asks for", 5, 5, 2)
    assert_report_numbers(results, ", although", 2, 5)
    assert_report_numbers(results, "We followed", 5)


def test_a_poor_fit_without_a_test():
    results = run_pipeline(simulate_likert(0, categories=3), factors=1)
    r = results.correlation.matrix
    assert_report_numbers(
        results,
        "poorly (",
        1,
        formulas.compute_rms(formulas.compute_residuals(r, formulas.fit_principal_axes(r, 1))),
        0.05,
    )


def test_kmo_where_bartletts_test_has_no_p():
    frame = simulate_likert(0, rows=600)
    frame.iloc[120:, 0] = np.nan
    assert_report_numbers(run_pipeline(frame), "(KMO = ", formulas.compute_kmo(frame.corr())[0])


def test_resamples_that_cannot_be_fitted():
    def run_with_rare_responses(item_count):
        frame = simulate_likert(1, items=6, factors=1)
        for j in range(item_count):
            frame[f"q{j}"] = 1.0 * (frame.index == j)
        results = run_pipeline(frame, factors=1, bootstrap=50)
        draws = draw_resamples(
            np.random.default_rng([0, 1, 0]), 50, np.arange(300), sort_respondents(results)
        )
        return results, draws[:, :item_count].all(axis=1).sum()

    results, fitted_count = run_with_rare_responses(1)
    assert_report_numbers(results, "could not be fitted and", 50 - fitted_count, 50)
    assert_report_numbers(results, "Percentile intervals from", fitted_count)
    results, fitted_count = run_with_rare_responses(3)
    assert_report_numbers(results, "no bootstrap intervals", fitted_count, 50)
