"""The report's generated R code, run on the analysed file."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import THREE_SCALES, assert_close, simulate_factor_model

from surveyfa import Pipeline
from surveyfa.reports.lavaan import make_lavaan_code


def has_r_package(package):
    command_line = ["Rscript", "-e", f"library({package})"]
    return shutil.which("Rscript") and not subprocess.call(command_line, stderr=subprocess.DEVNULL)


pytestmark = pytest.mark.skipif(not has_r_package("lavaan"), reason="needs R with lavaan")

NON_SYNTACTIC_NAMES = [
    "F1",
    "next",
    "問1①",
    "Q1-1",
    "Q1.1",
    'it\'s "so", + more \\ than that',
    "item2",
    "Worry",
]
"""Column names that are invalid, reserved or conflicting in R or lavaan."""
AGREEMENT_LABELS = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def run_lavaan_script(analysis, directory):
    """Run the generated code, and return the data as R read them and the standardised loadings."""
    (code,) = make_lavaan_code(analysis)
    export_code = (
        'write.csv(d, "d.csv", row.names = FALSE)\nwrite.csv(lavInspect(fit, "std")$lambda, "loadings.csv")'
    )
    (directory / "confirm.R").write_text(f"{code.source}\n{export_code}\n", encoding="utf-8")
    locale = ["env", "LC_ALL=C.UTF-8"]
    process = subprocess.run(
        [*locale, "Rscript", "confirm.R"], cwd=directory, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr
    return pd.read_csv(directory / "d.csv"), pd.read_csv(directory / "loadings.csv", index_col=0)


@pytest.mark.parametrize("response_format", ["codes", "text", "descending codes", "three points"])
def test_the_script_recodes_reverses_and_renames_items_like_the_analysis(response_format, tmp_path):
    rng = np.random.default_rng(0)
    expected = simulate_factor_model(0, 500, [4, 4])[0].set_axis(NON_SYNTACTIC_NAMES, axis=1)
    expected = expected.clip(2, 4) - 1 if response_format == "three points" else expected
    max_response, is_missing = expected.max(axis=None), rng.random(expected.shape) < 0.04
    raw_responses = expected.assign(
        **{name: max_response + 1 - expected[name] for name in NON_SYNTACTIC_NAMES[:2]}
    ).astype(int)
    cells = {
        "text": lambda: raw_responses.map(lambda n: AGREEMENT_LABELS[n - 1]).mask(is_missing, "Don't know"),
        "descending codes": lambda: raw_responses.map(lambda n: f"{6 - n}: {AGREEMENT_LABELS[n - 1]}").mask(
            is_missing, ""
        ),
    }.get(response_format, lambda: raw_responses.mask(is_missing, -1))()
    cells.assign(w=rng.uniform(0.8, 1.2, 500)).to_csv(tmp_path / "new_sample.csv", index=False)
    names = {"Good mood": ["-F1", "問1①"], "Worry": ["Worry"]}
    analysis = Pipeline(
        items=NON_SYNTACTIC_NAMES, reverse=["F1"], names=names, weight="w", factors=2, draws=10
    ).run(tmp_path / "new_sample.csv")

    data, loadings = run_lavaan_script(analysis, tmp_path)
    r_names = ["F1", "item2_", "item3", "item4", "Q1.1", "item6", "item2", "Worry"]
    assert_close(data[r_names], expected.mask(is_missing), 0)
    assert list(loadings.columns) == ["Good_mood", "Worry_"]
    assert_close(loadings.loc[r_names], 0.68 * np.eye(2).repeat(4, axis=0), 0.1)


@pytest.mark.parametrize(
    "settings",
    [
        {"holdout": 0.5, "weight": "w", "correlated_errors": "q0,q5"},
        {"estimator": "wlsmv", "structure": "second-order", "missing": "listwise"},
        {"estimator": "wlsmv"},
        {"estimator": "ml", "structure": "bifactor", "reverse": "q0"},
        {"sample_size": 700, "reverse": "q0"},
    ],
)
def test_the_script_reproduces_the_confirmatory_fit_from_csv(settings, tmp_path):
    rng, frame = np.random.default_rng(0), simulate_factor_model(0, 700, [4, 4, 4], 0.7, 0.5)[0]
    frame = frame.assign(q0=6 - frame["q0"])
    if "sample_size" in settings:
        frame.corr().to_csv(tmp_path / "my data.csv")
    else:
        frame = frame.mask(rng.random(frame.shape) < 0.003, -99).astype(int)
        frame.assign(w=rng.integers(1, 4, 700)).to_csv(tmp_path / "my data.csv", sep=";", index=False)
    scales = THREE_SCALES | {"X": ["-q0", "q1:q3"]}
    analysis = Pipeline(scales=scales, draws=10, **settings).run(tmp_path / "my data.csv")
    assert_lavaan_reproduces_fit(analysis, tmp_path)


@pytest.mark.parametrize(("suffix", "package"), [("sav", "haven"), ("dta", "haven"), ("xlsx", "readxl")])
def test_the_script_reproduces_the_confirmatory_fit_from_other_formats(suffix, package, tmp_path):
    if not has_r_package(package):
        pytest.skip(f"needs R with {package}")
    frame = simulate_factor_model(0, 500, [4, 4, 4], 0.7, 0.5)[0].astype(float)
    path = tmp_path / f"my data.{suffix}"
    frame = frame.assign(q0=6 - frame["q0"]).mask(np.random.default_rng(0).random(frame.shape) < 0.01, 99)
    labels = {
        "variable_value_labels": dict.fromkeys(
            frame, dict(enumerate(AGREEMENT_LABELS.tolist(), 1)) | {99: "N/A"}
        )
    }
    if suffix == "sav":
        pyreadstat.write_sav(frame, path, missing_ranges={item: [99] for item in frame}, **labels)
    elif suffix == "dta":
        pyreadstat.write_dta(frame, path, **labels)
    else:
        frame.to_excel(path, sheet_name="Answers", index=False)
    scales = THREE_SCALES | {"X": ["-q0", "q1:q3"]}
    assert_lavaan_reproduces_fit(Pipeline(scales=scales, holdout=0.5, draws=10).run(path), tmp_path)


def assert_lavaan_reproduces_fit(analysis, directory):
    (code,) = make_lavaan_code(analysis)
    loadings = 'rowSums(lavInspect(fit, "std")$lambda)[paste0("q", 0:11)]'
    print_code = f'cat("\\n", tail(lavInspect(fit, "test"), 1)[[1]]$stat, {loadings})'
    process = subprocess.run(
        ["Rscript", "-"],
        input=f"{code.source}\n{print_code}\n",
        cwd=directory,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    chi_square, *loadings = map(float, process.stdout.splitlines()[-1].split())
    assert_close(chi_square, analysis.confirmation.fit.chi_square, 0.02)
    assert_close(loadings, analysis.confirmation.loadings.sum(axis=1), 1e-3)
