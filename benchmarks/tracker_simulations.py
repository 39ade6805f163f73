"""Type I error and power in simulated trackers, pick-any grids and sensory studies."""

import sys

import numpy as np
import pandas as pd
from timing import print_header, print_row

from surveyfa import Pipeline
from surveyfa.core.stages import Run
from surveyfa.graph import market

BRAND_COUNT, ITEM_COUNT = 6, 8
BRAND_POSITIONS = np.array([[-0.7, -0.7], [0.7, 0.7], [0.7, -0.7], [-0.7, 0.7], [0, 0.4], [0.4, 0]])
STUDY_SETTINGS = {
    "items": "a*",
    "respondent": "id",
    "brand": "brand",
    "weight": "w",
    "factors": 2,
    "draws": 10,
    "correlation": "pearson",
}
TRACKER_DESIGNS = {
    "200 new people in each wave": {},
    "The same 200 people": {"returning_share": 1},
    "Half return; weighted; each rates 3 brands": {
        "returning_share": 0.5,
        "is_weighted": True,
        "brands_per_respondent": 3,
    },
    "30 people in each wave": {"sizes": (30, 30)},
    "Ticks, 200 in each wave": {"binary_threshold": 4.5},
    "Rare ticks, 1,000 people and then 50": {"binary_threshold": 6.2, "sizes": (1000, 50)},
}


def run_single_stage(stage, frame, settings):
    """Return the result of `stage`, computing only the stages that it requires."""
    return Run(frame, None, Pipeline(**settings), {})[stage]


def simulate_tracker(
    rng,
    true_change,
    sizes=(200, 200),
    returning_share=0,
    is_weighted=False,
    brands_per_respondent=BRAND_COUNT,
    binary_threshold=None,
):
    """Return two waves in which only B3's mean on a0 changes, by `true_change`.

    A `returning_share` of the respondents is in both waves, with correlated ratings. With
    `binary_threshold`, responses are dichotomised at that value.
    """
    first_ids = 0, round(sizes[0] * (1 - returning_share))
    respondent_count = first_ids[1] + sizes[1]
    factors = BRAND_POSITIONS + rng.normal(0, 0.6, (respondent_count, BRAND_COUNT, 2))
    stable_scores = factors.repeat(ITEM_COUNT // 2, axis=2)
    stable_scores += rng.normal(0, 0.4, (respondent_count, 1, 1)) + rng.normal(0, 0.4, stable_scores.shape)
    weights, frames = rng.lognormal(0, 0.6 * is_weighted, respondent_count), []
    for wave, (first_id, size) in enumerate(zip(first_ids, sizes, strict=True)):
        respondent_index = np.arange(first_id, first_id + size).repeat(brands_per_respondent)
        brand = rng.random((size, BRAND_COUNT)).argsort()[:, :brands_per_respondent].ravel()
        wave_noise = rng.normal(0, 0.35, (len(respondent_index), 2)).repeat(ITEM_COUNT // 2, axis=1)
        latent = (
            4 + stable_scores[respondent_index, brand] + wave_noise + rng.normal(0, 0.45, wave_noise.shape)
        )
        latent[:, 0] += true_change * wave * (brand == 3)
        responses = pd.DataFrame(
            latent.round().clip(1, 7) if binary_threshold is None else 1.0 * (latent > binary_threshold)
        ).add_prefix("a")
        frames.append(
            responses.assign(
                id=respondent_index, brand=[f"B{b}" for b in brand], w=weights[respondent_index], wave=wave
            )
        )
    return pd.concat(frames, ignore_index=True)


def evaluate_tracker(rng, design):
    """Return whether a null change is significant, the interval coverage, and whether a true one is found."""
    settings = STUDY_SETTINGS | {
        "wave": "wave",
        "scale": (0, 1) if "binary_threshold" in design else (1, 7),
        "identical_rows": "keep",
    }
    null_result, effect_result = (
        run_single_stage(market.wave_changes, simulate_tracker(rng, true_change, **design), settings)
        for true_change in (0, 0.4)
    )
    is_covered = (null_result.changes["lower"] <= 0) & (null_result.changes["upper"] >= 0)
    is_detected = effect_result.changes.set_index(["brand", "item"])["significant"]["B3", "a0"]
    return null_result.changes["significant"].any(), is_covered.mean(), is_detected


def simulate_null_grid(rng, respondent_count, rate):
    """Return whether any cell is significant in a pick-any grid with no brand-by-attribute interaction."""
    probabilities = rate * np.outer(np.linspace(0.4, 1.3, BRAND_COUNT), np.linspace(0.5, 1.3, ITEM_COUNT))
    response_propensity = rng.uniform(0.5, 1.5, (respondent_count, 1, 1)) * rng.uniform(
        0.7, 1.3, (respondent_count, BRAND_COUNT, 1)
    )
    is_selected = (
        rng.random((respondent_count, BRAND_COUNT, ITEM_COUNT)) < probabilities * response_propensity
    )
    binary_responses = pd.DataFrame(1 * is_selected.reshape(-1, ITEM_COUNT))
    frame = binary_responses.add_prefix("a").assign(
        id=binary_responses.index // BRAND_COUNT, brand=binary_responses.index % BRAND_COUNT, w=1
    )
    return run_single_stage(market.grid, frame, STUDY_SETTINGS).marks.any(axis=None)


def simulate_sensory_study(rng, product_count, slope):
    """Return whether the link is significant between 12 panellists' ratings and 100 consumers' liking.

    Products also have random effects on liking that the rated attributes do not explain.
    """
    positions, product_effects = rng.normal(0, 1, (product_count, 2)), rng.normal(0, 0.5, product_count)
    perceived_scores = np.tile(positions, (12, 1)) + rng.normal(0, 0.5, (12 * product_count, 2))
    panel = pd.DataFrame(
        perceived_scores.repeat(4, axis=1) + rng.normal(0, 0.6, (len(perceived_scores), ITEM_COUNT))
    ).add_prefix("a")
    liking = np.tile(slope * positions[:, 0] + product_effects, 100) + rng.normal(0, 1.5, 100 * product_count)
    frame = pd.concat([panel, pd.DataFrame({"liking": liking})], ignore_index=True)
    frame = frame.assign(id=frame.index // product_count, brand=frame.index % product_count, w=1)
    analysis = Pipeline(**STUDY_SETTINGS, preference="liking", external_preference=True).run(frame)
    return analysis.external["liking"].linked


def print_tracker_rates(repeat_count, rng):
    print_header("design", "any false change", "intervals cover", "the rise is found")
    for name, design in TRACKER_DESIGNS.items():
        rates = np.mean([evaluate_tracker(rng, design) for _ in range(repeat_count)], axis=0)
        print_row(name, *(f"{rate:.1%}" for rate in rates))


def print_grid_rates(repeat_count, rng):
    print_header("grid", "any false mark")
    for respondent_count, rate in ((300, 0.3), (60, 0.1)):
        error_rate = np.mean([simulate_null_grid(rng, respondent_count, rate) for _ in range(repeat_count)])
        print_row(f"{respondent_count} people, about {rate:.0%} tick", f"{error_rate:.1%}")


def print_sensory_rates(repeat_count, rng):
    print_header("products", "a false link", "a true link is found")
    for product_count in (6, 12):
        rates = (
            np.mean([simulate_sensory_study(rng, product_count, slope) for _ in range(repeat_count)])
            for slope in (0, 0.7)
        )
        print_row(product_count, *(f"{rate:.1%}" for rate in rates))


if __name__ == "__main__":
    for print_table in (print_tracker_rates, print_grid_rates, print_sensory_rates):
        print_table(int(sys.argv[1]) if sys.argv[1:] else 500, np.random.default_rng(0))
