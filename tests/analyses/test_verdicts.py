"""Poor fit, low reliability and a wrong scoring key give findings; well-specified data give none."""

import json
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import optimize
from support import (
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    load_bfi,
    load_complete_bfi,
    simulate_factor_model,
    simulate_market,
)

from surveyfa import Pipeline, correlate
from surveyfa.numerics.correlation.smoothing import MIN_EIGENVALUE, smooth_correlations


def list_warning_codes(analysis):
    return [finding.code for finding in analysis.findings if finding.level == "warning"]


@pytest.mark.parametrize("design", ["complete", "missing", "weighted groups", "three categories"])
def test_well_specified_questionnaire_rarely_gives_a_warning(design):
    false_positive_count = 0
    for seed in range(20):
        rng, frame = np.random.default_rng(seed), simulate_factor_model(seed, 400, [5] * 3, 0.75)[0]
        frame = frame.mask(rng.random(frame.shape) < 0.2 * (design == "missing"))
        frame = frame.clip(2, 4) - 1 if design == "three categories" else frame
        frame = frame.assign(w=rng.uniform(0.5, 2, 400), g=rng.choice(3, 400, p=[0.6, 0.3, 0.1]))
        roles = {"weight": "w", "group": "g"} if design == "weighted groups" else {}
        false_positive_count += bool(list_warning_codes(Pipeline(items="q*", draws=50, **roles).run(frame)))
    assert false_positive_count <= 2


def test_well_specified_brand_study_gives_no_warning():
    for seed in range(5):
        frame = simulate_market(seed).assign(liking=lambda rows: rows["liking"] + 0.5)
        assert not list_warning_codes(
            Pipeline(**MARKET_SETTINGS | {"factors": None, "focus": "B0"}).run(frame)
        )


@cache
def run_misspecified_study(is_brand_study):
    frame = load_complete_bfi().head(1800).assign(rater=np.arange(1800) // 6, brand=list("abcdef") * 300)
    roles = {"respondent": "rater", "brand": "brand"} if is_brand_study else {}
    return Pipeline(items="C1:C5,O1:O5,N1:N5", factors=1, reverse="N1", draws=10, **roles).run(frame)


@pytest.mark.parametrize("is_brand_study", [False, True])
def test_fit_and_key_finding_codes_are_saved_in_json(is_brand_study, tmp_path):
    analysis = run_misspecified_study(is_brand_study)
    analysis.save(tmp_path / "r.json")
    codes = {finding["code"] for finding in json.loads((tmp_path / "r.json").read_bytes())["findings"]}
    assert {"poor-fit", "key-conflict"} <= codes


@pytest.mark.parametrize("is_brand_study", [False, True])
def test_fit_and_key_messages_appear_in_every_output(is_brand_study, tmp_path):
    analysis = run_misspecified_study(is_brand_study)
    analysis.save([tmp_path / name for name in ("r.json", "r.xlsx", "r.html")])
    sheet_text = " ".join(
        str(row[0]) for row in openpyxl.load_workbook(tmp_path / "r.xlsx")["contents"].values
    )
    for text in (
        sheet_text,
        " ".join(str(analysis).split()),
        (tmp_path / "r.html").read_text(encoding="utf-8"),
    ):
        assert "-factor model fits the correlations poorly (RMSEA" in text
        assert "The answers contradict" in text
    assert "The exploratory model fits poorly." in get_report_text(analysis)


def test_poor_fit_requires_statistical_significance():
    assert get_findings(Pipeline(factors=2, draws=10).run(load_complete_bfi()), "poor-fit")
    assert not get_findings(Pipeline(factors=5, draws=10).run(load_complete_bfi()), "poor-fit")
    fits = [
        Pipeline(factors=1, draws=10).run(simulate_factor_model(seed, 50, [5])[0]).solution.fit
        for seed in range(100)
    ]
    assert sum(fit.rmsea > 0.08 for fit in fits) > 15
    assert sum(fit.poor for fit in fits) <= 8


def simulate_binary_responses():
    return (simulate_factor_model(0, 500, [5, 5])[0] > 3).astype(int)


@cache
def run_binary_study():
    binary = simulate_binary_responses()
    return tuple(Pipeline(factors=k, draws=10).run(binary) for k in (1, 2))


def test_polychoric_fit_is_judged_by_its_residuals():
    one_factor, two_factors = run_binary_study()
    assert one_factor.correlation.method == "polychoric"
    assert not get_findings(two_factors, "poor-fit")


def test_polychoric_poor_fit_message_states_the_rmsr():
    one_factor, _ = run_binary_study()
    assert f"RMSR = {one_factor.solution.fit.rmsr:.3f}".replace("0.", ".") in str(
        get_findings(one_factor, "poor-fit")[0]
    )


def test_polychoric_report_names_the_statistics_that_use_pearson_correlations():
    _, two_factors = run_binary_study()
    text = get_report_text(two_factors)
    assert "Both were taken on the Pearson correlations." in text
    assert "Alpha and omega are based on the Pearson correlations." in text


def test_pairwise_deletion_does_not_inflate_the_chi_square():
    ratios = []
    for seed in range(40):
        frame = simulate_factor_model(seed, 600, [5] * 3, 0.85)[0]
        is_missing = np.random.default_rng(seed + 100).random(frame.shape) < 0.25
        fit = Pipeline(factors=3, draws=10).run(frame.mask(is_missing)).solution.fit
        ratios.append(fit.chi_square / fit.df)
    assert 0.9 < np.mean(ratios) < 1.15


@cache
def run_with_unreliable_scale():
    return Pipeline(factors=5, draws=10, names={"Open": ["O1", "O3"]}).run(load_complete_bfi())


def test_low_reliability_names_its_scales():
    analysis = run_with_unreliable_scale()
    (finding,) = get_findings(analysis, "low-reliability")
    assert finding.items == ("Open",)


def test_report_names_the_scale_with_low_reliability():
    analysis = run_with_unreliable_scale()
    assert "It was under .70 for Open." in get_report_text(analysis)


@cache
def run_with_wrong_key():
    return Pipeline(items="E1:E5", factors=1, reverse=["E1", "E3"], names={"E": ["E4"]}).run(load_bfi())


def test_key_contradicted_by_responses_gives_a_finding():
    analysis = run_with_wrong_key()
    (finding,) = get_findings(analysis, "key-conflict")
    assert finding.items == ("E2", "E3")


def test_key_conflict_text_states_the_correction_and_the_applied_key():
    analysis = run_with_wrong_key()
    (finding,) = get_findings(analysis, "key-conflict")
    assert "remove E3, add E2" in str(finding)
    assert "reverse-scored: E1, E2." in get_report_text(analysis)


@pytest.mark.parametrize("reverse", [[], ["E1", "E2"], ["E3", "E4", "E5"]])
def test_absent_correct_or_fully_reflected_key_gives_no_conflict(reverse):
    assert not get_findings(
        Pipeline(items="E1:E5", reverse=reverse, draws=10).run(load_bfi()), "key-conflict"
    )


@pytest.mark.parametrize("factors", [1, 2, 5])
def test_a_published_key_is_no_conflict_with_too_few_factors(factors):
    pipeline = Pipeline(items="A1:O5", reverse="A1,C4,C5,E1,E2,O2,O5", factors=factors, draws=100)
    assert not get_findings(pipeline.run(load_bfi()), "key-conflict")


def test_positive_definite_matrix_is_not_smoothed_despite_high_correlations():
    rng = np.random.default_rng(1)
    latent = rng.multivariate_normal([0, 0, 0], [[1, 0.995, 0], [0.995, 1, 0], [0, 0, 1]], 20000)
    frame = pd.DataFrame(np.digitize(latent, np.linspace(-2, 2, 6)), columns=list("abc"))
    ordinal = correlate(frame, items=list("abc"), correlation="polychoric")
    assert_close(ordinal.matrix.loc["a", "b"], 0.995, 0.002)
    incomplete = pd.DataFrame(latent, columns=list("abc")).mask(rng.random(latent.shape) < 0.05)
    assert_close(correlate(incomplete).matrix, incomplete.corr(), 1e-12)
    assert ordinal.smoothing is None


@pytest.mark.parametrize("seed", range(5))
def test_smoothing_gives_the_nearest_positive_definite_matrix(seed):
    upper_indices, indefinite = np.triu_indices(5, 1), np.eye(5)
    indefinite[upper_indices] = indefinite.T[upper_indices] = np.random.default_rng(seed).uniform(
        -0.9, 0.9, 10
    )
    assert np.linalg.eigvalsh(indefinite)[0] < 0

    def build_symmetric_matrix(off_diagonal):
        matrix = np.eye(5)
        matrix[upper_indices] = matrix.T[upper_indices] = off_diagonal
        return matrix

    eigenvalue_constraint = {
        "type": "ineq",
        "fun": lambda off_diagonal: np.linalg.eigvalsh(build_symmetric_matrix(off_diagonal)) - MIN_EIGENVALUE,
    }
    nearest = optimize.minimize(
        lambda x: ((x - indefinite[upper_indices]) ** 2).sum(),
        indefinite[upper_indices] / 3,
        constraints=eigenvalue_constraint,
        tol=1e-12,
    )
    assert_close(smooth_correlations(indefinite)[0], build_symmetric_matrix(nearest.x), 0.003)
    assert np.linalg.eigvalsh(smooth_correlations(indefinite)[0])[0] > 0


def test_a_smoothed_matrix_gets_no_tests():
    frame = load_complete_bfi().head(120).mask(np.random.default_rng(5).random((120, 25)) < 0.45)
    analysis = Pipeline(items="A1:O5", factors=3, draws=10).run(frame)
    assert get_findings(analysis, "smoothed")
    assert (analysis.adequacy.kmo, analysis.solution.fit.chi_square) == (None, None)
    assert analysis.scores.abs().max(axis=None) < 5
