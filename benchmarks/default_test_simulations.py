"""The size and the power of each default test, in small, skewed, incomplete and weighted simulated samples.

    python benchmarks/default_test_simulations.py [repeat_count]

Four factors of four five-point items load .5 to .8, and correlate .3 through one general factor.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd
from timing import map_over_seeds, print_header, print_row

from surveyfa import Pipeline, SurveyError, confirm

LOADINGS = np.tile(np.linspace(0.5, 0.8, 4), 4)
THRESHOLDS = np.array([-1.4, -0.47, 0.47, 1.4])
SCALES = {f"S{index}": [f"q{4 * index}:q{4 * index + 3}"] for index in range(4)}
SHARED_SETTINGS = {"scale": {"q*": (1, 5)}, "weight": "w", "identical_rows": "keep"}


class Condition(NamedTuple):
    row_count: int
    shift: float = 0.0
    """Added to the latent responses. 1.3 puts 46% of the responses in the highest category."""
    missing_share: float = 0.0
    weight_sigma: float = 0.0


CONDITIONS = {
    "100 people": Condition(100),
    "150, ceiling": Condition(150, shift=1.3),
    "150, 25% missing": Condition(150, missing_share=0.25),
    "150, weighted": Condition(150, weight_sigma=0.7),
    "120, all three": Condition(120, 1.3, 0.15, 0.7),
    "600, all three": Condition(600, 1.3, 0.15, 0.7),
}


def simulate_responses(rng, condition, loadings=LOADINGS, cross_loading=0.0, factor_mean=0.0, intercept=0.0):
    """Return the items and the factors. `cross_loading` is on q0, q4 and q8, and `intercept` on q2."""
    row_count = condition.row_count
    factors = rng.multivariate_normal(np.full(4, factor_mean), 0.3 + 0.7 * np.eye(4), row_count)
    errors = rng.normal(size=(row_count, 16)) * np.sqrt(1 - loadings**2)
    latent = loadings * factors.repeat(4, axis=1) + errors
    latent[:, [0, 4, 8]] += cross_loading * factors[:, 1:]
    latent[:, 2] += intercept
    items = pd.DataFrame(np.digitize(latent + condition.shift, THRESHOLDS) + 1.0).add_prefix("q")
    items = items.mask(rng.random(items.shape) < condition.missing_share)
    return items.assign(w=rng.lognormal(0, condition.weight_sigma, row_count)), factors


def is_rejected(p_value):
    """Return whether `p_value` is below .05, or NaN if the test was not performed."""
    return np.nan if pd.isna(p_value) else p_value < 0.05


def run_pipeline(frame, **settings):
    return Pipeline(**{"items": "q*", "draws": 10} | SHARED_SETTINGS | settings).run(frame)


def simulate_sphericity_tests(rng, condition, has_effect):
    frame = simulate_responses(rng, condition, np.full(16, 0.45 * has_effect))[0]
    pairwise, em = (run_pipeline(frame, draws=200, missing=missing) for missing in ("pairwise", "em"))
    return {
        "Bartlett's test": is_rejected(pairwise.adequacy.bartlett.calibrated_p_value),
        "Parallel analysis": pairwise.retention.counts["parallel"] > 0,
        "Parallel analysis, EM": em.retention.counts["parallel"] > 0,
    }


def simulate_exploratory_test(rng, condition, has_effect):
    fit = run_pipeline(simulate_responses(rng, condition)[0], factors=4 - has_effect).solution.fit
    return {"Exploratory fit": is_rejected(fit.calibrated_p_value)}


def simulate_confirmatory_tests(rng, condition, has_effect):
    frame = simulate_responses(rng, condition, cross_loading=0.5 * has_effect)[0]
    fits = {
        name: confirm(frame, scales=SCALES, estimator=name.lower(), **SHARED_SETTINGS).fit
        for name in ("WLSMV", "MLR")
    }
    return {f"Confirmatory fit, {name}": is_rejected(fit.calibrated_p_value) for name, fit in fits.items()}


def simulate_invariance_tests(rng, condition, has_effect):
    first = simulate_responses(rng, condition)[0]
    second = simulate_responses(rng, condition, factor_mean=-0.4 * has_effect, intercept=-0.8 * has_effect)[0]
    frame = pd.concat([first.assign(g=0), second.assign(g=1)], ignore_index=True)
    results = {}
    for name in ("WLSMV", "MLR"):
        invariance = confirm(
            frame, scales=SCALES, estimator=name.lower(), group="g", **SHARED_SETTINGS
        ).invariance
        has_verdict = invariance is not None and invariance.proper
        results[f"Invariance, {name}"] = (
            invariance.level not in ("scalar", "strict") if has_verdict else np.nan
        )
        has_means = has_verdict and invariance.means_differ is not None
        results[f"Latent means differ, {name}"] = (
            invariance.means_differ.any(axis=None) if has_means else np.nan
        )
    return results


def simulate_relation_tests(rng, condition, has_effect):
    frame, factors = simulate_responses(rng, condition)
    noise = rng.exponential(size=(4, len(frame)))
    signal = 0.5 * has_effect * factors[:, 0]
    frame = frame.assign(
        two=1 + np.digitize(2 * signal + rng.normal(size=len(frame)), [0.5]),
        four=1 + np.digitize(2 * signal + rng.normal(size=len(frame)), [-1.2, -0.4, 0.5]),
        criterion=signal + noise[0],
        y=signal + noise[1],
    )
    analysis = run_pipeline(
        frame, scales=SCALES, compare=["two", "four"], criteria="criterion", preference="y", best="high"
    )
    preference, structures = analysis.preferences["y"], analysis.structures
    results = {
        "Two groups differ": analysis.comparisons["two"].table["significant"].any(),
        "Four groups differ": analysis.comparisons["four"].table["significant"].any(),
        "A scale correlates with a criterion": analysis.criteria["significant"].iloc[0],
        "The scales predict an outcome": preference.linked,
        "The items predict an outcome": preference.key_drivers.linked,
    }
    if not has_effect:
        p_values = structures["delta_calibrated_p_value"]
        results["Second-order against correlated"] = is_rejected(p_values.get("second-order"))
        results["Bifactor against second-order"] = is_rejected(p_values.get("bifactor"))
    return results


def simulate_profile_test(rng, condition, has_effect):
    frame, factors = simulate_responses(rng, condition)
    frame["g"] = np.digitize(has_effect * factors.sum(axis=1) / 2 + rng.normal(size=len(frame)), [-0.6, 0.6])
    segments = run_pipeline(frame, factors=4, segments=3, compare="g").segments
    return {"Segments differ in profile": segments.profile_tests["differs"].any()}


SIMULATIONS = [
    simulate_sphericity_tests,
    simulate_exploratory_test,
    simulate_confirmatory_tests,
    simulate_invariance_tests,
    simulate_relation_tests,
    simulate_profile_test,
]


def run_replication(seed, simulate_tests, condition, has_effect, names):
    try:
        results = simulate_tests(np.random.default_rng(seed), condition, has_effect)
    except SurveyError:
        results = {}
    return [results.get(name, np.nan) for name in names]


def print_rates(repeat_count, has_effect):
    print_header("power" if has_effect else "size", *CONDITIONS)
    for simulate_tests in SIMULATIONS:
        names = list(simulate_tests(np.random.default_rng(0), Condition(600), has_effect))
        outcomes = [
            map_over_seeds(run_replication, repeat_count, simulate_tests, condition, has_effect, names)
            for condition in CONDITIONS.values()
        ]
        for name, rates in zip(names, np.nanmean(outcomes, axis=1).T, strict=True):
            print_row(name, *(f"{rate:.{1 - has_effect}%}" for rate in rates))


if __name__ == "__main__":
    repeat_count = int(sys.argv[1]) if sys.argv[1:] else 400
    print_rates(repeat_count, has_effect=False)
    print_rates(repeat_count // 6, has_effect=True)
