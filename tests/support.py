"""Data sets, simulators and assertions that the tests share."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from surveyfa.reports.contents import build_report
from surveyfa.sample.cases import Cases
from surveyfa.writers.formats import render_formats

ROOT = Path(__file__).resolve().parents[1]
DATA_DIRECTORY = ROOT / "tests" / "data"
BFI_CSV = ROOT / "examples" / "personality" / "bfi.csv"
BFI_CODEBOOK = BFI_CSV.with_name("bfi_codebook.csv")

R_REFERENCE = json.loads((ROOT / "tests" / "reference" / "r_values.json").read_bytes())

BFI_ITEMS = [f"{scale}{number}" for scale in "ACENO" for number in range(1, 6)]
BFI_FACTOR_NAMES = {
    "Agreeableness": ["A2", "A3", "-A1"],
    "Conscientiousness": ["C2", "C3", "-C4"],
    "Extraversion": ["-E1", "-E2", "E4"],
    "Neuroticism": ["N1", "N2", "N3"],
    "Openness": ["O1", "O3", "-O5"],
}


def load_bfi():
    return pd.read_csv(BFI_CSV)


def load_complete_bfi():
    """Return the complete cases of the 25 bfi items."""
    return load_bfi()[BFI_ITEMS].dropna().astype(int)


def assert_close(actual, expected, tolerance):
    """Assert elementwise equality within the absolute `tolerance`."""
    np.testing.assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=0, atol=tolerance)


def get_findings(result, code):
    """Return the findings of `result` that have `code`."""
    return [finding for finding in result.findings if finding.code == code]


def run_cli(*arguments, **options):
    """Run `python -m surveyfa` in a subprocess, and return the completed process."""
    command_line = [sys.executable, "-m", "surveyfa", *map(str, arguments)]
    return subprocess.run(
        command_line, capture_output=True, encoding="utf-8", timeout=300, check=False, **options
    )


def sort_respondents(analysis):
    """Return the row indices in resampling order, for a study with one row per respondent."""
    responses = analysis.responses
    weights = responses.row_weights * responses.data.notna().any(axis=1).to_numpy()
    values = responses.data.to_numpy()
    return Cases(
        responses, values, ~np.isnan(values), weights, np.arange(len(weights)), False
    ).sorted_respondents


def load_milk_study():
    """Return the positioning example's simulated ratings, and the settings to analyse them."""
    roles = {"respondent": "id", "brand": "brand", "preference": "liking"}
    return pd.read_csv(ROOT / "examples" / "positioning" / "ratings.csv"), {"items": "rich:keeps", **roles}


def simulate_likert(seed, rows=300, items=12, factors=3, categories=5):
    """Return ordinal responses q0, q1... in which item j loads on factor j mod `factors`."""
    rng = np.random.default_rng(seed)
    traits = 0.9 * rng.normal(size=(rows, factors)) + 0.4 * rng.normal(size=(rows, 1))
    latent = traits[:, np.arange(items) % factors] * rng.uniform(0.6, 0.85, items) + rng.normal(
        0, 0.65, (rows, items)
    )
    thresholds = np.linspace(-1.8, 1.8, categories + 1)[1:-1]
    return pd.DataFrame(np.searchsorted(thresholds, latent) + 1.0).add_prefix("q")


def simulate_factor_model(seed, rows, sizes, loading=0.7, correlation=0.3):
    """Return five-point responses, with `sizes[f]` consecutive items for factor f, and the true scores."""
    rng, factor_count = np.random.default_rng(seed), len(sizes)
    traits = rng.multivariate_normal(
        np.zeros(factor_count), correlation + (1 - correlation) * np.eye(factor_count), rows
    )
    latent = loading * traits.repeat(sizes, axis=1) + rng.normal(
        0, (1 - loading**2) ** 0.5, (rows, sum(sizes))
    )
    return pd.DataFrame(np.digitize(latent, [-1.4, -0.5, 0.5, 1.4]) + 1.0).add_prefix("q"), traits


BRAND_POSITIONS = np.array(
    [[-0.7, -0.7], [0.7, 0.7], [0.7, -0.7], [-0.7, 0.7], [0, 0.4], [0.4, 0], [-1.2, -1], [-1, -1.2]]
)
MARKET_SETTINGS = {
    "items": "a*",
    "respondent": "id",
    "brand": "brand",
    "preference": "liking",
    "factors": 2,
    "draws": 10,
}
MARKET_SETTINGS |= {"names": {"Rich": ["a0", "a1"], "Light": ["a4", "a5"]}}


def simulate_market(seed=0, respondent_count=120, positions=BRAND_POSITIONS[:6], slopes=(1, 0.3), noise=0.7):
    """Return two-factor ratings of brands B0, B1... on items a0 to a7, with liking from 0 to 10."""
    rng, brand_count = np.random.default_rng(seed), len(positions)
    factors = np.tile(positions, (respondent_count, 1)) + rng.normal(
        0, 0.7, (respondent_count * brand_count, 2)
    )
    respondent_intercepts = rng.normal(0, 0.4, respondent_count).repeat(brand_count)
    ratings = (
        4
        + factors.repeat(4, axis=1)
        + respondent_intercepts[:, None]
        + rng.normal(0, 0.6, (len(respondent_intercepts), 8))
    )
    individual_slopes = np.broadcast_to(slopes, (respondent_count, 2)).repeat(brand_count, axis=0)
    liking = (
        5
        + (individual_slopes * factors).sum(axis=1)
        + respondent_intercepts
        + rng.normal(0, noise, len(respondent_intercepts))
    )
    return (
        pd.DataFrame(ratings.round().clip(1, 7))
        .add_prefix("a")
        .assign(
            id=np.arange(respondent_count).repeat(brand_count),
            brand=[f"B{b}" for b in range(brand_count)] * respondent_count,
            liking=liking.round().clip(0, 10),
        )
    )


BFI_SCALES = {
    "Agree": ["-A1", "A2:A5"],
    "Care": ["C1:C3", "-C4", "-C5"],
    "Extra": ["-E1", "-E2", "E3:E5"],
    "Neuro": ["N*"],
    "Open": ["O1", "-O2", "O3", "O4", "-O5"],
}
THREE_SCALES = {"X": ["q0:q3"], "Y": ["q4:q7"], "Z": ["q8:q11"]}
"""The scales of `simulate_factor_model` with three factors of four items."""


def render_report(analysis, suffixes, lang):
    """Return the report's bytes for each of `suffixes`."""
    return render_formats(build_report(analysis, lang), suffixes)


def get_report_text(analysis):
    """Return the English report's headlines, paragraphs, points and notes, without drawing figures."""
    document, texts = build_report(analysis, "en"), []
    for section in document.sections:
        texts += [section.message, section.guide]
        for block in section.iter_blocks():
            texts += [getattr(block, "text", ""), getattr(block, "note", ""), *getattr(block, "points", ())]
    return document.voice(tuple(texts)).replace("\xa0", " ")


def assert_same_solution(solution, reference, tolerance):
    """Assert equal loadings and factor correlations up to order and sign; return the signed permutation."""
    actual, expected = solution.loadings.to_numpy(), np.array(reference["loadings"])
    similarity = (actual / np.linalg.norm(actual, axis=0)).T @ (expected / np.linalg.norm(expected, axis=0))
    signed_permutation = np.sign(similarity) * (abs(similarity) == abs(similarity).max(axis=0))
    assert_close(actual @ signed_permutation, expected, tolerance)
    assert_close(
        signed_permutation.T @ solution.factor_correlations.to_numpy() @ signed_permutation,
        reference["phi"],
        tolerance,
    )
    return signed_permutation
