"""Methods checked against their definitions, because the main studies do not exercise them enough."""

import numpy as np
import pandas as pd
import pytest
import reference_formulas as formulas
from printed import assert_report_numbers
from scipy import stats
from support import assert_close, assert_same_solution, load_complete_bfi

from surveyfa import Pipeline


def fit_bfi_solution(**settings):
    return Pipeline(factors=5, draws=10, **settings).run(load_complete_bfi()).solution


@pytest.mark.parametrize("conventions", ["default", "spss"])
def test_promax_targets_the_normalised_fourth_powers_of_the_varimax_loadings(conventions):
    """The definition is that of the SPSS algorithms manual."""
    varimax = fit_bfi_solution(rotation="varimax").loadings.to_numpy()
    normalised = varimax / np.linalg.norm(varimax, axis=1, keepdims=True)
    rotation_matrix = np.linalg.lstsq(varimax, np.sign(normalised) * normalised**4)[0]
    rotation_matrix *= np.sqrt(np.diag(np.linalg.inv(rotation_matrix.T @ rotation_matrix)))
    expected = {
        "loadings": varimax @ rotation_matrix,
        "phi": np.linalg.inv(rotation_matrix.T @ rotation_matrix),
    }
    assert_same_solution(fit_bfi_solution(rotation="promax", conventions=conventions), expected, 1e-6)


def test_spss_stops_principal_axes_once_no_communality_moves_by_a_thousandth():
    loadings = formulas.fit_principal_axes(load_complete_bfi().corr(), 5, tolerance=0.001)
    solution = fit_bfi_solution(extraction="paf", rotation="none", conventions="spss")
    assert_close(solution.communalities, (loadings**2).sum(axis=1), 1e-9)


def test_bartletts_p_is_that_of_its_statistic_and_the_verdict_is_calibrated():
    rng = np.random.default_rng(5)
    is_observed = rng.random((300, 20)) > 0.4
    noise = pd.DataFrame(rng.normal(size=is_observed.shape)).where(is_observed).add_prefix("q")
    results = Pipeline(items="q*", draws=10).run(noise)
    statistic, df = formulas.compute_bartlett_statistic(
        noise.corr(), stats.hmean(formulas.get_upper_triangle(is_observed.T * 1.0 @ is_observed))
    )
    nominal, calibrated = stats.chi2.sf(statistic, df), results.adequacy.bartlett.calibrated_p_value
    assert nominal < 0.05 < calibrated
    assert results.adequacy.verdict == "unsuited"
    assert_report_numbers(results, "(KMO = ", formulas.compute_kmo(noise.corr())[0], nominal)
    assert_report_numbers(results, "surveyfa's test for small", calibrated)
    assert_report_numbers(results, "calibrated test of sphericity", calibrated)


def test_the_parallel_analysis_threshold_is_the_percentile_of_random_eigenvalues():
    frame, rng = load_complete_bfi().iloc[:150, :8], np.random.default_rng(0)
    results = Pipeline(draws=4000, percentile=90).run(frame)
    random_eigenvalues = np.linalg.eigvalsh([np.corrcoef(rng.normal(size=(8, 150))) for _ in range(4000)])[
        :, ::-1
    ]
    assert_close(
        results.table("eigenvalues")["Parallel analysis"], np.percentile(random_eigenvalues, 90, axis=0), 0.01
    )
