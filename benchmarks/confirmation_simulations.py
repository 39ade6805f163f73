"""Simulated confirmatory models: type I error, interval coverage, and errors of the invariance sequence.

    python benchmarks/confirmation_simulations.py [models|alarms|power...]

Three factors of five items load .5 to .8 and correlate .3.
"""

import sys

import numpy as np
import pandas as pd
from timing import map_over_seeds, print_header, print_row

from surveyfa import SurveyError, confirm

REPEAT_COUNT = 300
LOADINGS = np.tile(np.linspace(0.5, 0.8, 5), 3)
SCALES = {f"S{s}": [f"q{5 * s}:q{5 * s + 4}"] for s in range(3)}
THRESHOLDS = {"normal": None, "heavy tails": None, "five points": [-1.6, -0.9, -0.2, 0.7], "binary": [0.3]}
CONDITIONS = [
    ("ml", "normal", 0),
    ("ml", "heavy tails", 0),
    ("mlr", "normal", 0),
    ("mlr", "heavy tails", 0),
    ("mlr", "normal", 0.15),
    ("wlsmv", "five points", 0),
    ("wlsmv", "five points", 0.15),
    ("wlsmv", "binary", 0),
]
GROUP_SIZES = [[50] * 2, [100] * 2, [100] * 6, [400, 60], [300] * 2, [1000] * 2]


def simulate_responses(rng, row_count, distribution, missing_share=0, mean=0.0, intercept=0.0, loading=1.0):
    """Return 15 items. `mean` shifts every factor; `intercept` and `loading` change only the third item."""
    factors = rng.multivariate_normal([mean] * 3, 0.3 + 0.7 * np.eye(3), row_count).repeat(5, axis=1)
    factors[:, 2] *= loading
    values = factors * LOADINGS + rng.normal(size=factors.shape) * np.sqrt(1 - LOADINGS**2)
    values[:, 2] += intercept
    if distribution == "heavy tails":
        values /= np.sqrt(rng.chisquare(8, (row_count, 1)) / 8)
    if THRESHOLDS[distribution] is not None:
        values = np.digitize(values, THRESHOLDS[distribution]) + 1.0
    return pd.DataFrame(values).add_prefix("q").mask(rng.random(values.shape) < missing_share)


def fit_model(frame, distribution, **settings):
    scale = None if THRESHOLDS[distribution] is None else (1, len(THRESHOLDS[distribution]) + 1)
    return confirm(frame, scales=SCALES, scale=scale, **settings)


def simulate_model_fit(seed, row_count, estimator, distribution, missing_share):
    frame = simulate_responses(np.random.default_rng(seed), row_count, distribution, missing_share)
    model = fit_model(frame, distribution, estimator=estimator)
    is_loading_covered = abs(model.loadings.sum(axis=1) - LOADINGS) < 1.96 * model.standard_errors.sum(axis=1)
    pairs = np.triu_indices(3, 1)
    is_correlation_covered = (
        abs(model.factor_correlations.to_numpy() - 0.3) < 1.96 * model.correlation_errors.to_numpy()
    )
    verdict = model.fit.verdict
    return (
        model.fit.p_value < 0.05,
        model.fit.calibrated_p_value < 0.05,
        verdict == "poor",
        verdict == "improper",
        is_loading_covered.mean(),
        is_correlation_covered[pairs].mean(),
    )


def print_model_fit_rates():
    """Print the rejection rates and interval coverage for a correctly specified model."""
    print_header(
        "estimator",
        "answers",
        "missing",
        "people",
        "χ² rejects",
        "calibrated test rejects",
        "called poor",
        "improper",
        "loadings covered",
        "correlations covered",
    )
    for estimator, distribution, missing_share in CONDITIONS:
        for row_count in (150, 600):
            rates = map_over_seeds(
                simulate_model_fit, REPEAT_COUNT, row_count, estimator, distribution, missing_share
            ).mean(axis=0)
            print_row(
                estimator, distribution, f"{missing_share:.0%}", row_count, *(f"{rate:.1%}" for rate in rates)
            )


def simulate_invariance_test(seed, sizes, estimator, noninvariance):
    """Return six outcomes of one invariance sequence, with `noninvariance` in q2 of the second group.

    They are: no verdict, scalar invariance rejected, q2 freed first, latent mean coverage, any item
    flagged, and q2 freed or flagged.
    """
    rng = np.random.default_rng(seed)
    group_frames = [
        simulate_responses(rng, n, "five points", mean=0.3 * (g == 1), **(noninvariance if g == 1 else {}))
        for g, n in enumerate(sizes)
    ]
    frame = pd.concat(group_frames, ignore_index=True).assign(g=np.repeat(range(len(sizes)), sizes))
    try:
        invariance = fit_model(frame, "five points", estimator=estimator, group="g").invariance
    except SurveyError:
        invariance = None
    if invariance is None or not invariance.proper:
        return 1, 0, 0, np.nan, 0, 0
    mean_coverage = (
        np.nan
        if invariance.latent_means is None
        else ((invariance.means_lower.iloc[1] < 0.3) & (invariance.means_upper.iloc[1] > 0.3)).mean()
    )
    return (
        0,
        invariance.level not in ("scalar", "strict"),
        invariance.freed[:1] == ("q2",),
        mean_coverage,
        bool(invariance.standouts),
        "q2" in (*invariance.freed, *invariance.standouts),
    )


def print_invariance_error_rates():
    """Print the type I error rates of the invariance sequence."""
    print_header(
        "groups", "estimator", "no verdict", "false alarm", "an item stands out", "latent means covered"
    )
    for sizes in GROUP_SIZES:
        for estimator in ("mlr", "wlsmv"):
            no_verdict_rate, rejection_rate, _, coverage, flag_rate, _ = np.nanmean(
                map_over_seeds(simulate_invariance_test, REPEAT_COUNT, sizes, estimator, {}), axis=0
            )
            name = f"{len(sizes)} of {sizes[0]}" if len(set(sizes)) == 1 else " and ".join(map(str, sizes))
            print_row(
                name,
                estimator,
                *(f"{rate:.1%}" for rate in (no_verdict_rate, rejection_rate, flag_rate, coverage)),
            )


def print_invariance_power():
    """Print the power of the invariance sequence to detect one non-invariant item."""
    print_header(
        "one item's",
        "people in each of two groups",
        "estimator",
        "found",
        "that item freed first",
        "freed, or stands out",
    )
    changes = {
        "intercept +.25": {"intercept": 0.25},
        "intercept +.5": {"intercept": 0.5},
        "loading halved": {"loading": 0.5},
    }
    for name, change in changes.items():
        for row_count in (150, 600):
            for estimator in ("mlr", "wlsmv"):
                rates = map_over_seeds(
                    simulate_invariance_test, REPEAT_COUNT, [row_count] * 2, estimator, change
                )[:, [1, 2, 5]].mean(axis=0)
                print_row(name, row_count, estimator, *(f"{rate:.0%}" for rate in rates))


PRINT_FUNCTIONS = {
    "models": print_model_fit_rates,
    "alarms": print_invariance_error_rates,
    "power": print_invariance_power,
}
"""Each job's function, by its name on the command line."""

if __name__ == "__main__":
    for job_name, print_table in PRINT_FUNCTIONS.items():
        if job_name in (sys.argv[1:] or PRINT_FUNCTIONS):
            print_table()
