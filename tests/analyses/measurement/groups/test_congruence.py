"""Type I error rate and power of the comparison of loadings between groups."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import BFI_ITEMS, get_findings, get_report_text, load_complete_bfi, simulate_factor_model

from surveyfa import Pipeline


def run_with_groups(frame, labels, **settings):
    return Pipeline(items=BFI_ITEMS, factors=5, group="g", draws=10, **settings).run(frame.assign(g=labels))


def test_random_subsamples_rarely_differ_despite_low_congruence():
    analyses = [
        run_with_groups(load_complete_bfi().sample(500, random_state=seed), [0] * 400 + [1] * 100)
        for seed in range(20)
    ]
    assert sum((analysis.groups.congruence < 0.95).any(axis=None) for analysis in analyses) >= 18
    assert sum(bool(get_findings(analysis, "groups-differ")) for analysis in analyses) <= 2


@pytest.mark.parametrize(("group_size", "factor_sd", "correlation"), [(80, 0.7, 0.3), (600, 1, 0.8)])
def test_factor_covariance_differences_are_not_reported_as_loading_differences(
    group_size, factor_sd, correlation
):
    false_positive_count = 0
    for seed in range(15):
        rng, is_second_group = np.random.default_rng(seed + 99), np.arange(400 + group_size) >= 400
        traits = np.vstack(
            [
                simulate_factor_model(seed, 400, [1] * 3, correlation=0.1)[1],
                factor_sd * simulate_factor_model(seed + 50, group_size, [1] * 3, correlation=correlation)[1],
            ]
        )
        frame = pd.DataFrame(
            0.7 * traits.repeat(5, axis=1) + rng.normal(0, 0.7, (len(is_second_group), 15))
        ).add_prefix("q")
        analysis = Pipeline(items="q*", group="g", factors=3, draws=10).run(frame.assign(g=is_second_group))
        false_positive_count += bool(get_findings(analysis, "groups-differ"))
    assert false_positive_count <= 2


@cache
def run_with_permuted_group():
    frame = load_complete_bfi().head(1000).copy()
    frame.iloc[:300, [15, 16, 6, 7]] = frame.iloc[:300, [6, 7, 15, 16]].to_numpy()
    return run_with_groups(frame, ["permuted"] * 300 + ["reference"] * 700)


def test_group_with_different_loadings_is_detected():
    analysis = run_with_permuted_group()
    assert analysis.groups.differs.loc["permuted"].any()


def test_message_names_the_group_with_different_loadings():
    analysis = run_with_permuted_group()
    assert "“permuted”" in str(get_findings(analysis, "groups-differ")[-1])


def test_congruence_is_not_reported_as_scalar_invariance():
    frame = simulate_factor_model(0, 800, [5, 5])[0]
    frame.iloc[:400, :2] += 1  # equal loadings, unequal intercepts
    text = get_report_text(
        Pipeline(items="q*", group="g", factors=2, extraction="principal", draws=10).run(
            frame.assign(g=np.arange(800) < 400)
        )
    )
    assert "same factor" not in text
    assert "requires a test of scalar invariance, which was not made" in text


@pytest.mark.parametrize("singleton_label", ["Chief", None])
def test_group_smaller_than_five_is_suppressed_in_all_outputs(singleton_label, tmp_path):
    frame, traits = simulate_factor_model(0, 60, [4, 4])
    frame = frame.assign(role=[singleton_label] + ["Staff"] * 30 + ["Manager"] * 29, y=traits[:, 0])
    analysis = Pipeline(items="q*", group="role", preference="y", factors=2, draws=10).run(frame)
    analysis.save([tmp_path / "r.json", tmp_path / "r.html"])
    assert all("Chief" not in path.read_text(encoding="utf-8") for path in tmp_path.iterdir())
    groups = json.loads((tmp_path / "r.json").read_bytes())["groups"]
    assert (sum(groups["sizes"]["data"]), groups["withheld"]) == (55, 4)


def test_single_eligible_group_gives_no_comparison():
    frame = simulate_factor_model(0, 100, [4, 4])[0].assign(g=["a"] * 96 + ["b"] * 4)
    analysis = Pipeline(items="q*", group="g", draws=10).run(frame)
    assert analysis.groups is None
    assert get_findings(analysis, "small-groups")[0].level == "warning"
