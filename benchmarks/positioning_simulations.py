"""Coverage of the slopes' 95% intervals and of the ideal vector's wedge, in simulated brand studies."""

import numpy as np
import pandas as pd
from timing import print_header, print_row

from surveyfa import Pipeline

TRUE_SLOPES = np.array([0.5, -0.3, 0.15])
BRAND_COUNT = 8
REPEAT_COUNT = 1000
FACTOR_NAMES = {f"Factor {f}": [f"q{4 * f + i}" for i in range(4)] for f in range(3)}
DESIGNS = {
    "100 people rate all 8 brands": {"respondent_count": 100, "brands_per_respondent": 8},
    "300 people rate 4 of 8": {"respondent_count": 300, "brands_per_respondent": 4},
    "300 people, weighted, 10% missing": {
        "respondent_count": 300,
        "brands_per_respondent": 8,
        "is_weighted": True,
        "missing_share": 0.1,
    },
    "300 people who share one taste": {"respondent_count": 300, "brands_per_respondent": 8, "slope_sd": 0.0},
}


def make_brand_positions():
    """Return positions that are uncorrelated over the brands and have 30% of each factor's variance."""
    noise = np.random.default_rng(1).normal(size=(BRAND_COUNT, 3))
    return np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(0.3 * (BRAND_COUNT - 1))


def simulate_study(
    rng, respondent_count, brands_per_respondent, slope_sd=0.3, is_weighted=False, missing_share=0.0
):
    """Return ratings with random intercepts and slopes, and factors of unit within-respondent variance.

    Every respondent rates `brands_per_respondent` brands. `slope_sd` is the SD of the individual slopes.
    """
    respondent_index = np.arange(respondent_count).repeat(brands_per_respondent)
    brand = rng.random((respondent_count, BRAND_COUNT)).argsort()[:, :brands_per_respondent].ravel()
    row_count = len(respondent_index)
    factors = make_brand_positions()[brand] + rng.normal(0, 0.7**0.5, (row_count, 3))
    factors *= np.sqrt(brands_per_respondent / (brands_per_respondent - 1))
    respondent_intercepts = rng.normal(size=respondent_count)[respondent_index]
    loadings = np.tile([0.85, 0.8, 0.7, 0.6], 3)
    ratings = factors.repeat(4, axis=1) * loadings + rng.normal(0, 0.6, (row_count, 12))
    individual_slopes = TRUE_SLOPES + rng.normal(0, slope_sd, (respondent_count, 3))
    frame = pd.DataFrame(ratings + respondent_intercepts[:, None]).add_prefix("q")
    return frame.mask(rng.random(frame.shape) < missing_share).assign(
        id=respondent_index,
        brand=[f"B{b}" for b in brand],
        liking=respondent_intercepts
        + (individual_slopes[respondent_index] * factors).sum(axis=1)
        + rng.normal(size=row_count),
        w=rng.lognormal(0, 0.5 * is_weighted, respondent_count)[respondent_index],
    )


def estimate_coverage(rng, design, repeat_count):
    roles = {"respondent": "id", "brand": "brand", "preference": "liking", "weight": "w"}
    pipeline = Pipeline(items="q*", factors=3, names=FACTOR_NAMES, draws=10, **roles)
    direction, covered = np.degrees(np.arctan2(TRUE_SLOPES[1], TRUE_SLOPES[0])), []
    for _ in range(repeat_count):
        analysis = pipeline.run(simulate_study(rng, **design))
        table = analysis.preferences["liking"].coefficients
        low, high = analysis.positioning.plane("Factor 0", "Factor 1").wedges["liking"]
        is_slope_covered = (table["lower"] <= TRUE_SLOPES) & (table["upper"] >= TRUE_SLOPES)
        covered.append([is_slope_covered.mean(), low <= direction <= high])
    return np.mean(covered, axis=0)


if __name__ == "__main__":
    print_header("design", "studies", "slopes covered", "wedge covers")
    for name, design in DESIGNS.items():
        coverage = estimate_coverage(np.random.default_rng(0), design, REPEAT_COUNT)
        print_row(name, REPEAT_COUNT, *(f"{share:.1%}" for share in coverage))
