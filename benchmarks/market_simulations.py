"""Simulated coverage and error rates of the key drivers, and the accuracy of `segments = "auto"`.

python benchmarks/market_simulations.py [repeat_count] [drivers|segments]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from timing import print_header, print_row

from surveyfa import Pipeline
from surveyfa.numerics.correlation.moments import Moments
from surveyfa.numerics.positioning.importance import compute_importance

THREE_CENTRES = np.array([[0.577, 0], [-0.289, 0.5], [-0.289, -0.5]])
"""The vertices of an equilateral triangle with unit sides."""
FIVE_CENTRES = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]]) - 0.4
TWO_CENTRES = np.array([[-0.5, 0], [0.5, 0]])
EVEN_THRESHOLDS = (-1.5, -0.5, 0.5, 1.5)


def simulate_driver_study(
    rng, respondent_count, slopes, correlation=0.4, is_weighted=False, missing_share=0.0
):
    """Return equicorrelated items that explain half of y (or none), and their true importance shares."""
    p = len(slopes)
    item_correlations = correlation + (1 - correlation) * np.eye(p)
    slopes = np.array(slopes) / (np.sqrt(slopes @ item_correlations @ slopes) or 1)
    x = rng.multivariate_normal(np.zeros(p), item_correlations, respondent_count)
    frame = pd.DataFrame(x).add_prefix("q").mask(rng.random(x.shape) < missing_share)
    frame = frame.assign(
        y=x @ slopes + rng.normal(size=respondent_count),
        w=rng.lognormal(0, 0.6 * is_weighted, respondent_count),
    )
    joint_correlations = np.eye(p + 1)
    joint_correlations[:p, :p] = item_correlations
    joint_correlations[p, :p] = joint_correlations[:p, p] = item_correlations @ slopes / np.sqrt(2)
    stack = joint_correlations[None]
    moments = Moments(means=joint_correlations[:1], covariances=stack, correlations=stack, totals=stack)
    return frame, compute_importance(moments).shares[0]


SLOPES = [3, 2, 1, 1, 0.5, 0, 0, 0]
DRIVER_DESIGNS = {
    "8 items, 100 people": {"respondent_count": 100, "slopes": SLOPES},
    "8 items, 500 people": {"respondent_count": 500, "slopes": SLOPES},
    "8 uncorrelated items, 300 people": {"respondent_count": 300, "slopes": SLOPES, "correlation": 0},
    "8 items, 500 people, weighted, 15% missing": {
        "respondent_count": 500,
        "slopes": SLOPES,
        "is_weighted": True,
        "missing_share": 0.15,
    },
    "24 items, 300 people": {"respondent_count": 300, "slopes": SLOPES * 3},
    "24 items, 3,000 people": {"respondent_count": 3000, "slopes": SLOPES * 3},
    "Two items tie for first, 300 people": {"respondent_count": 300, "slopes": [2, 2, 1, 0, 0, 0]},
    "No item matters, 200 people, weighted": {
        "respondent_count": 200,
        "slopes": [0] * 8,
        "is_weighted": True,
    },
}


def print_key_driver_rates(repeat_count):
    """Print the coverage of the importance intervals, and the rates of false leaders and false flags."""
    print_header("study", "coverage", "worst item's", "a false leader", "a false flag")
    pipeline = Pipeline(items="q*", preference="y", weight="w", best="high", factors="kaiser", draws=10)
    for name, design in DRIVER_DESIGNS.items():
        covered, false_leaders, false_flags = [], [], []
        for seed in range(repeat_count):
            frame, true_shares = simulate_driver_study(np.random.default_rng(seed), **design)
            result = pipeline.run(frame).preferences["y"]
            table = result.item_drivers.loc[frame.columns[:-2]]
            reported_leaders = result.key_drivers.leaders
            covered.append((table["lower"] <= true_shares + 1e-9) & (true_shares <= table["upper"]))
            true_leaders = tuple(table.index[true_shares > true_shares.max() - 1e-9])
            false_leaders.append(
                len(reported_leaders) == 1 and reported_leaders != true_leaders
                if any(design["slopes"])
                else len(reported_leaders) > 0
            )
            false_flags.append(table["against"].any())
        item_coverage = np.mean(covered, axis=0)
        coverage = [
            f"{x:.0%}" if any(design["slopes"]) else "" for x in (item_coverage.mean(), item_coverage.min())
        ]
        print_row(name, *coverage, f"{np.mean(false_leaders):.0%}", f"{np.mean(false_flags):.0%}")


def simulate_attitude_segments(
    rng,
    respondent_count=600,
    centres=None,
    shares=None,
    factor_count=2,
    items_per_factor=5,
    thresholds=EVEN_THRESHOLDS,
    error_sd=0.6,
    lognormal_sigma=0,
    straightliner_share=0,
):
    """Return responses, settings and the true segment count.

    Traits are standard normal within a segment, or log-normal with `lognormal_sigma`, and are then
    standardised. `factor_count` is used only without `centres`.
    """
    centres = np.zeros((1, factor_count)) if centres is None else centres
    traits = rng.normal(size=(respondent_count, centres.shape[1]))
    traits = np.exp(lognormal_sigma * traits) if lognormal_sigma else traits
    traits = traits + centres[rng.choice(len(centres), respondent_count, p=shares)]
    latent = 0.8 * ((traits - traits.mean(axis=0)) / traits.std(axis=0)).repeat(items_per_factor, axis=1)
    responses = np.digitize(latent + rng.normal(0, error_sd, latent.shape), thresholds) + 1
    straightliner_count = int(straightliner_share * respondent_count)
    responses[:straightliner_count] = rng.choice([1, 3, 5, 5], (straightliner_count, 1))
    settings = {"items": "q*", "scale": (1, len(thresholds) + 1), "identical_rows": "keep"}
    return pd.DataFrame(responses).add_prefix("q"), settings | {"factors": centres.shape[1]}, len(centres)


def simulate_preference_segments(
    rng,
    respondent_count=300,
    brand_count=6,
    centres=((0.8, 0.3),),
    slope_sd=0.0,
    lognormal_sigma=0,
    liking_shift=0,
    max_liking=10,
    straightliner_share=0,
):
    """Return brand ratings, settings and the true count of segments that differ in their slopes.

    Liking has a residual SD of 0.7, and each factor an SD of 1. Individual slopes vary by `slope_sd` within
    a segment, and are multiplied by a log-normal variable. Straightliners give every brand `max_liking`.
    """
    segment_index = rng.integers(len(centres), size=respondent_count)
    individual_slopes = np.array(centres)[segment_index] + rng.normal(0, slope_sd, (respondent_count, 2))
    individual_slopes *= rng.lognormal(0, lognormal_sigma, (respondent_count, 1))
    respondent_index = np.arange(respondent_count).repeat(brand_count)
    positions = np.array([[1, 1], [-1, 1], [1, -1], [-1, -1], [0, 1], [1, 0]])[:brand_count]
    factors = 0.7 * np.tile(positions, (respondent_count, 1)) + rng.normal(0, 0.7, (len(respondent_index), 2))
    respondent_intercepts = rng.normal(0, 0.4, respondent_count)[respondent_index]
    ratings = (
        4
        + factors.repeat(4, axis=1)
        + respondent_intercepts[:, None]
        + rng.normal(0, 0.6, (len(respondent_index), 8))
    )
    liking = (
        max_liking / 2
        + liking_shift
        + (individual_slopes[respondent_index] * factors).sum(axis=1)
        + respondent_intercepts
        + rng.normal(0, 0.7, len(respondent_index))
    )
    is_straightliner = respondent_index < straightliner_share * respondent_count
    liking = np.where(is_straightliner, max_liking, liking.round().clip(0, max_liking))
    frame = pd.DataFrame(ratings.round().clip(1, 7)).add_prefix("q")
    frame = frame.assign(
        id=respondent_index, brand=[f"B{b}" for b in range(brand_count)] * respondent_count, y=liking
    )
    roles = {"respondent": "id", "brand": "brand", "preference": "y", "best": "high"}
    settings = {"items": "q*", "factors": 2, "scale": {"q*": (1, 7), "y": (0, max_liking)}, **roles}
    return frame, settings, len(centres)


def make_attitude_design(**parameters):
    return partial(simulate_attitude_segments, **parameters)


def make_preference_design(**parameters):
    return partial(simulate_preference_segments, **parameters)


SEGMENT_DESIGNS = {
    "Attitudes, none: normal": make_attitude_design(),
    "Attitudes, none: 100 people, 5 factors": make_attitude_design(respondent_count=100, factor_count=5),
    "Attitudes, none: skewed, 3,000 people": make_attitude_design(respondent_count=3000, lognormal_sigma=0.8),
    "Attitudes, none: half at the ceiling": make_attitude_design(
        respondent_count=2000, thresholds=(-1.8, -1.2, -0.6, 0), error_sd=0.35
    ),
    "Attitudes, none: yes or no, 4 items a factor": make_attitude_design(
        respondent_count=2000, items_per_factor=4, thresholds=(0,), error_sd=0.4
    ),
    "Attitudes, none: 4 three-point items": make_attitude_design(
        respondent_count=2000, factor_count=1, items_per_factor=4, thresholds=(-0.5, 0.5), error_sd=0.3
    ),
    "Attitudes, none: 20% straight-line": make_attitude_design(
        respondent_count=2000, straightliner_share=0.2
    ),
    "Attitudes, 2 segments 4 SD apart": make_attitude_design(centres=4 * TWO_CENTRES, error_sd=0.4),
    "Attitudes, 2 segments 6 SD apart, 80% and 20%": make_attitude_design(
        centres=6 * TWO_CENTRES, shares=[0.8, 0.2], error_sd=0.4
    ),
    "Attitudes, 3 segments 3 SD apart": make_attitude_design(centres=3 * THREE_CENTRES, error_sd=0.4),
    "Attitudes, 3 segments 4 SD apart": make_attitude_design(centres=4 * THREE_CENTRES, error_sd=0.4),
    "Attitudes, 3 segments 5 SD apart": make_attitude_design(centres=5 * THREE_CENTRES, error_sd=0.4),
    "Attitudes, 3 segments 5 SD apart, 10% straight-line": make_attitude_design(
        centres=5 * THREE_CENTRES, error_sd=0.4, straightliner_share=0.1
    ),
    "Attitudes, 5 segments 6 SD apart, 1,500 people": make_attitude_design(
        respondent_count=1500, centres=6 * FIVE_CENTRES, error_sd=0.4
    ),
    "Tastes, none: one taste": make_preference_design(),
    "Tastes, none: a normal spread, 1,000 people": make_preference_design(
        respondent_count=1000, slope_sd=0.8
    ),
    "Tastes, none: a skewed spread, 1,000 people": make_preference_design(
        respondent_count=1000, slope_sd=0.3, lognormal_sigma=0.7
    ),
    "Tastes, none: a spread, and a ceiling": make_preference_design(
        respondent_count=1000, slope_sd=0.8, liking_shift=4.5
    ),
    "Tastes, none: a spread, and yes or no": make_preference_design(
        respondent_count=1000, centres=[(0, 0)], slope_sd=1.2, max_liking=1
    ),
    "Tastes, none: 20% straight-line": make_preference_design(
        respondent_count=1000, centres=[(1.3, 0.5)], slope_sd=0.2, straightliner_share=0.2
    ),
    "Tastes, 2 segments, slopes 1.2 apart": make_preference_design(centres=1.2 * TWO_CENTRES + 0.5),
    "Tastes, 3 segments, slopes 2 apart": make_preference_design(centres=2 * THREE_CENTRES),
    "Tastes, the same with a spread of 0.3 in each": make_preference_design(
        centres=2 * THREE_CENTRES, slope_sd=0.3
    ),
    "Tastes, the same with no spread and 3 brands": make_preference_design(
        centres=2 * THREE_CENTRES, brand_count=3
    ),
}


def print_segment_count_accuracy(repeat_count):
    """Print how often the selected segment count is correct, too low and too high."""
    print_header("study", "right", "too few", "too many")
    for name, simulate in SEGMENT_DESIGNS.items():
        error_signs = []
        for seed in range(repeat_count):
            frame, settings, true_count = simulate(np.random.default_rng(seed))
            result = Pipeline(segments="auto", draws=10, **settings).run(frame).segments
            error_signs.append(np.sign((1 if result is None else len(result.sizes)) - true_count))
        print_row(name, *(f"{np.mean(np.equal(error_signs, sign)):.0%}" for sign in (0, -1, 1)))


JOBS = {"drivers": (print_key_driver_rates, 200), "segments": (print_segment_count_accuracy, 50)}
"""Each job's function and default repeat count, by its name on the command line."""

if __name__ == "__main__":
    for job_name, (print_table, default_repeat_count) in JOBS.items():
        if job_name in (sys.argv[2:] or JOBS):
            print_table(int(sys.argv[1]) if sys.argv[1:] else default_repeat_count)
