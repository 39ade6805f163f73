"""Data for the confirmatory kernel's tests."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special
from support import ROOT

from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.sample import make_sample_from_correlations, make_sample_from_rows
from surveyfa.numerics.threads import allocate_worker_threads


def generate_uniform_draws(row_count, column_count, seed):
    """Park and Miller's generator, as in reference/confirmatory.R."""
    draws = [seed := 48271 * seed % 2147483647 for _ in range(row_count * column_count)]
    return np.reshape(draws, (row_count, column_count)) / 2147483647


@cache
def load_dataset(name):
    if name == "ability":
        return pd.read_csv(ROOT / "tests/data/ability.csv")
    if name == "bfi":
        bfi = pd.read_csv(ROOT / "examples/personality/bfi.csv")
        reversed_items = {item: 7 - bfi[item] for item in ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]}
        return bfi.assign(**reversed_items, gender=bfi["gender"] - 1, band=np.digitize(bfi["age"], [22, 33]))
    z, group_index = special.ndtri(generate_uniform_draws(900, 16, 20240101)), np.arange(900) % 2
    x = np.outer(z[:, 12], [0.4, 0.55, 0.7] * 4) + 0.5 * z[:, 13:].repeat(4, axis=1) + 0.65 * z[:, :12]
    x[:, 1] += 0.6 * group_index
    x[:, 6] -= 0.4 * group_index * (z[:, 12] + z[:, 14])
    frame = pd.DataFrame(x, columns=[f"X{i + 1}" for i in range(12)])
    return frame.assign(half=group_index, age=1 + np.arange(1, 901) % 4)


def build_case_sample(case, items):
    if case["source"] == "harman74":
        matrix = pd.read_csv(ROOT / "tests/data/harman74.csv", index_col=0)
        return make_sample_from_correlations(matrix.loc[items, items].to_numpy(), 145)
    frame = (
        load_dataset(case["source"]).dropna(subset=items if case.get("complete") else []).head(case["rows"])
    )
    values = frame[items].to_numpy(float, copy=True)
    for i, column in enumerate(values.T if case.get("thresholds") else []):
        thresholds = np.atleast_1d(case["thresholds"][i % len(case["thresholds"])])
        column[:] = np.where(np.isnan(column), np.nan, np.digitize(column, thresholds))
    if case.get("missing_share"):
        values[generate_uniform_draws(*values.shape, 7654321) < case["missing_share"]] = np.nan
    weights, groups = (frame[case[key]].to_numpy() if key in case else None for key in ["weight", "group"])
    return make_sample_from_rows(values, case["estimator"], weights, groups)


@pytest.fixture(scope="session")
def prepare_case():
    """Return a function that builds a stored case's model, sample and item names."""

    def build_case_inputs(case):
        items = list(dict.fromkeys(item for scale in case["scales"].values() for item in scale))
        pattern = np.array([[item in scale for scale in case["scales"].values()] for item in items])
        correlated_errors = tuple((items.index(a), items.index(b)) for a, b in case.get("errors", []))
        return CfaModel(pattern, correlated_errors, case["structure"]), build_case_sample(case, items), items

    return build_case_inputs


@pytest.fixture
def simulate_responses():
    """Return a simulator of responses (loadings .7, factor correlations .4) and their pattern."""

    def generate_responses(
        row_count=400, factor_count=3, items_per_factor=4, category_count=None, missing_share=0.0, seed=0
    ):
        rng = np.random.default_rng(seed)
        pattern = np.eye(factor_count, dtype=bool).repeat(items_per_factor, axis=0)
        scores = 0.4**0.5 * rng.normal(size=(row_count, 1)) + 0.6**0.5 * rng.normal(
            size=(row_count, factor_count)
        )
        values = 0.7 * scores @ pattern.T + 0.51**0.5 * rng.normal(size=(row_count, len(pattern)))
        if category_count:
            values = 1.0 * np.digitize(values, np.linspace(-1.5, 1.5, category_count + 1)[1:-1])
        values[rng.random(values.shape) < missing_share] = np.nan
        return values, pattern

    return generate_responses


@pytest.fixture(scope="module", autouse=True)
def single_blas_thread():
    with allocate_worker_threads():
        yield
