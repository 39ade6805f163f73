"""Type I error rates of the reports' conclusions, and the coverage of a move's gain interval.

    python benchmarks/conclusion_simulations.py [groups|slopes|dimensions|brands|gains...]

All the data are simulated.
"""

import sys

import numpy as np
import pandas as pd
from questionnaire_simulations import make_population_matrix, simulate_responses
from timing import map_over_seeds, print_header, print_row

from surveyfa import Pipeline

REPEAT_COUNT = 1000
BRAND_REPEAT_COUNT = 400
GROUP_SIZES = {
    "2 of 200": [200] * 2,
    "400 and 100": [400, 100],
    "380 and 20": [380, 20],
    "200, 150, 25, 15, 10": [200, 150, 25, 15, 10],
    "20 of 30": [30] * 20,
    "60 of 10": [10] * 60,
}
MARKET_DESIGNS = {
    "20 people rate 6 brands": {"respondent_count": 20, "brand_count": 6, "brands_per_respondent": 6},
    "200 rate 2": {"respondent_count": 200, "brand_count": 2, "brands_per_respondent": 2},
    "100 rate 14": {"respondent_count": 100, "brand_count": 14, "brands_per_respondent": 14},
    "150 rate 3 of 20, unevenly": {
        "respondent_count": 150,
        "brand_count": 20,
        "brands_per_respondent": 3,
        "is_unbalanced": True,
    },
    "200 rate 4 of 8, weighted": {
        "respondent_count": 200,
        "brand_count": 8,
        "brands_per_respondent": 4,
        "is_weighted": True,
    },
    "300 rate 1 of 6": {"respondent_count": 300, "brand_count": 6, "brands_per_respondent": 1},
}
MOVE_DESIGNS = {
    "50 people rate 6 brands": {"respondent_count": 50, "brand_count": 6, "brands_per_respondent": 6},
    "200 rate 6, with tastes of their own": {
        "respondent_count": 200,
        "brand_count": 6,
        "brands_per_respondent": 6,
        "slope_sd": 0.5,
    },
    "300 rate 4 of 8, weighted": {
        "respondent_count": 300,
        "brand_count": 8,
        "brands_per_respondent": 4,
        "is_weighted": True,
    },
}
BRAND_STUDY_SETTINGS = {
    "items": "q*",
    "respondent": "id",
    "brand": "brand",
    "preference": "y",
    "weight": "w",
    "factors": 2,
    "draws": 10,
    "focus": "B0",
    "names": {"A": ["q0", "q1"], "B": ["q4", "q5"]},
}


def simulate_questionnaire(rng, respondent_count, is_weighted=False):
    frame = simulate_responses(
        rng, make_population_matrix(rng, 3, 5, 0.3, has_minor_factors=False), respondent_count
    )
    return frame.assign(w=rng.lognormal(0, 0.6 * is_weighted, respondent_count))


def simulate_equal_groups(seed, sizes, is_heteroscedastic):
    """Return whether slopes, and loadings, are reported to differ between equivalent groups.

    With `is_heteroscedastic`, rows are weighted, and the outcome's errors are skewed with unequal variances.
    """
    rng = np.random.default_rng(seed)
    frame = simulate_questionnaire(rng, sum(sizes), is_heteroscedastic)
    group = np.arange(len(sizes)).repeat(sizes)
    noise = (
        rng.exponential(1.4, len(frame)) * (1 + group % 2)
        if is_heteroscedastic
        else rng.normal(0, 1.4, len(frame))
    )
    frame = frame.assign(g=group, y=frame.iloc[:, :5].mean(axis=1) + noise)
    settings = {"items": "q*", "weight": "w", "group": "g", "preference": "y", "factors": 3, "draws": 10}
    analysis = Pipeline(seed=seed, **settings).run(frame)
    return analysis.preferences["y"].segments_differ, analysis.groups.differs.any(axis=None)


def print_group_error_rates():
    """Print the type I error rates of the group comparisons."""
    print_header("groups", "slopes differ", "loadings differ", "slopes, hard", "loadings, hard")
    for name, sizes in GROUP_SIZES.items():
        rates = [
            map_over_seeds(simulate_equal_groups, REPEAT_COUNT, sizes, is_heteroscedastic).mean(axis=0)
            for is_heteroscedastic in (False, True)
        ]
        print_row(name, *(f"{rate:.1%}" for rate in np.concatenate(rates)))


def simulate_null_slopes(seed, respondent_count, is_weighted):
    """Return three false-positive indicators: a null outcome, a zero slope, and a lead among equal slopes."""
    rng = np.random.default_rng(seed)
    traits = rng.normal(size=(respondent_count, 3))
    responses = traits.repeat(4, axis=1) + rng.normal(0, 0.6, (respondent_count, 12))
    frame = pd.DataFrame(responses).add_prefix("q")
    noise = rng.normal(size=(respondent_count, 2))
    frame = frame.assign(none=noise[:, 0], two=traits[:, 0] - traits[:, 1] + noise[:, 1])
    names = {f"T{t}": [f"q{4 * t + i}" for i in range(4)] for t in range(3)}
    pipeline = Pipeline(items="q*", preference=["none", "two"], weight="w", factors=3, names=names, draws=10)
    results = pipeline.run(frame.assign(w=rng.lognormal(0, 0.6 * is_weighted, respondent_count))).preferences
    return results["none"].linked, "T2" in results["two"].drivers, results["two"].one_driver_leads


def print_slope_error_rates():
    """Print the type I error rates of the slope tests."""
    print_header("people", "linked to noise", "a zero slope is clear", "one of two equal slopes leads")
    for respondent_count, is_weighted in [(40, False), (100, False), (100, True), (500, True)]:
        rates = map_over_seeds(simulate_null_slopes, REPEAT_COUNT, respondent_count, is_weighted).mean(axis=0)
        print_row(f"{respondent_count}{', weighted' * is_weighted}", *(f"{rate:.1%}" for rate in rates))


def simulate_null_dimension(seed, correlation):
    """Return whether a dimension with no effect, and one with a weak effect, are reported as drivers."""
    rng = np.random.default_rng(seed)
    correlations = correlation + (1 - correlation) * np.eye(3)
    factors = np.tile(0.4 * rng.multivariate_normal(np.zeros(3), correlations, 6), (150, 1))
    factors += 0.9 * rng.multivariate_normal(np.zeros(3), correlations, 900)
    ratings = (4 + 1.2 * factors.repeat(4, axis=1) + rng.normal(0, 0.9, (900, 12))).round().clip(1, 7)
    frame = (
        pd.DataFrame(ratings).add_prefix("q").assign(id=np.arange(150).repeat(6), brand=list("ABCDEF") * 150)
    )
    frame["y"] = factors @ [0.9, 0.2, 0] + rng.normal(size=900)
    names = {f"T{t}": [f"q{4 * t + i}" for i in range(4)] for t in range(3)}
    settings = BRAND_STUDY_SETTINGS | {"factors": 3, "names": names, "focus": None, "weight": None}
    drivers = Pipeline(**settings).run(frame).preferences["y"].drivers
    return "T2" in drivers, "T1" in drivers


def print_driver_rates():
    """Print the type I error rate and power of the driver test, by factor correlation."""
    print_header("dimensions correlate at", "one without an effect is a driver", "a weak one is found")
    for correlation in (0, 0.3, 0.5, 0.7):
        rates = map_over_seeds(simulate_null_dimension, BRAND_REPEAT_COUNT, correlation).mean(axis=0)
        print_row(correlation, *(f"{rate:.1%}" for rate in rates))


def simulate_market(
    rng,
    respondent_count,
    brand_count,
    brands_per_respondent,
    positions=0.0,
    slope_sd=0.0,
    is_unbalanced=False,
    is_weighted=False,
):
    """Return two-factor ratings in which liking depends on the first factor.

    Every respondent rates `brands_per_respondent` brands. `slope_sd` is the SD of the individual slopes.
    """
    popularity = np.linspace(1, 0.15, brand_count) if is_unbalanced else 1
    brand = (
        (rng.exponential(size=(respondent_count, brand_count)) / popularity)
        .argsort()[:, :brands_per_respondent]
        .ravel()
    )
    respondent_index = np.arange(respondent_count).repeat(brands_per_respondent)
    factors = np.broadcast_to(positions, (brand_count, 2))[brand] + rng.normal(
        0, 0.8, (len(respondent_index), 2)
    )
    respondent_intercepts = rng.normal(0, 0.4, respondent_count)[respondent_index]
    individual_slopes = rng.normal([0.6, 0], slope_sd, (respondent_count, 2))[respondent_index]
    ratings = (
        factors.repeat(4, axis=1)
        + respondent_intercepts[:, None]
        + rng.normal(0, 0.6, (len(respondent_index), 8))
    )
    return (
        pd.DataFrame(ratings)
        .add_prefix("q")
        .assign(
            id=respondent_index,
            brand=[f"B{b}" for b in brand],
            y=respondent_intercepts
            + (individual_slopes * factors).sum(axis=1)
            + rng.normal(size=len(respondent_index)),
            w=rng.lognormal(0, 0.6 * is_weighted, respondent_count)[respondent_index],
        )
    )


def simulate_equal_brands(seed, design):
    """Return one false-positive indicator per brand conclusion, for a market of identical brands."""
    analysis = Pipeline(**BRAND_STUDY_SETTINGS).run(simulate_market(np.random.default_rng(seed), **design))
    positioning, result = analysis.positioning, analysis.preferences["y"]
    return (
        bool(positioning.separating),
        positioning.standing.loc["B0"].any(),
        positioning.rivals["distinct"].any(),
        result.gaps["clear"].any(),
        result.leader_is_clear,
        result.curvature is not None and result.curvature.point is not None,
    )


def print_brand_error_rates():
    """Print the type I error rates of the brand comparisons."""
    print_header(
        "design",
        "brands differ",
        "stands out",
        "a rival is distinct",
        "a clear gap",
        "a clear leader",
        "an ideal point",
    )
    for name, design in MARKET_DESIGNS.items():
        rates = map_over_seeds(simulate_equal_brands, BRAND_REPEAT_COUNT, design).mean(axis=0)
        print_row(name, *(f"{rate:.1%}" for rate in rates))


def simulate_move_interval(seed, design):
    """Return the gain and interval of a move on A, and whether a move on the null factor B is advised."""
    positions = np.column_stack(
        [np.linspace(-0.6, 0.6, design["brand_count"]), np.resize([-0.5, 0.5], design["brand_count"])]
    )
    frame = simulate_market(np.random.default_rng(seed), positions=positions, **design)
    result = Pipeline(**BRAND_STUDY_SETTINGS).run(frame).preferences["y"]
    is_null_move_advised = any(move.factor == "B" for move in result.best_moves)
    return *result.moves.loc["A", ["gain", "lower", "upper"]], is_null_move_advised


def print_gain_coverage():
    """Print the coverage of the gain's interval, taking the mean gain over all studies as the true value."""
    print_header("design", "the gain's interval covers", "a useless move is advised")
    for name, design in MOVE_DESIGNS.items():
        gain, lower, upper, is_null_move_advised = map_over_seeds(
            simulate_move_interval, BRAND_REPEAT_COUNT, design
        ).T
        print_row(
            name,
            f"{((lower <= gain.mean()) & (gain.mean() <= upper)).mean():.1%}",
            f"{is_null_move_advised.mean():.1%}",
        )


PRINT_FUNCTIONS = {
    "groups": print_group_error_rates,
    "slopes": print_slope_error_rates,
    "dimensions": print_driver_rates,
    "brands": print_brand_error_rates,
    "gains": print_gain_coverage,
}
"""Each job's function, by its name on the command line."""

if __name__ == "__main__":
    for job_name, print_table in PRINT_FUNCTIONS.items():
        if job_name in (sys.argv[1:] or PRINT_FUNCTIONS):
            print_table()
