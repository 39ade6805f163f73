"""Metamorphic tests: irrelevant changes to simulated data leave a report's conclusions unchanged."""

import re

import numpy as np
import pandas as pd
import pytest
from support import BRAND_POSITIONS, MARKET_SETTINGS, simulate_factor_model, simulate_market

from surveyfa import Pipeline
from surveyfa.reports.contents import build_report
from surveyfa.reports.manuscript import build_manuscript

SEEDS = range(3)
NUMBER_PATTERN = re.compile(r"(?<![A-Za-z])[−+]?[\d.,]*\d")


def simulate_brand_study(seed):
    frame = simulate_market(seed, 150, np.vstack([BRAND_POSITIONS[:4], [-0.3, 0.4]]), slopes=(1, 0.4))
    frame = frame.assign(w=1 + frame["id"] % 3 / 2, region=frame["id"] % 2)
    return frame, MARKET_SETTINGS | {"focus": "B4", "weight": "w", "group": "region", "scale": {"a*": [1, 7]}}


def simulate_tracker(seed):
    frame, settings = simulate_brand_study(seed)
    frame["wave"] = 2024 + frame["id"] % 3
    frame["a0"] = (frame["a0"] + ((frame["wave"] == 2026) & (frame["brand"] == "B4"))).clip(1, 7)
    return frame, settings | {"wave": "wave", "group": None}


def simulate_driver_study(seed):
    frame, traits = simulate_factor_model(seed, 400, [4, 4])
    rng = np.random.default_rng(seed)
    frame["y"] = (5 + traits @ [1.2, 0.4] + rng.normal(size=400)).round().clip(0, 10)
    frame["q0"], frame["q5"] = (frame["q0"] - 1).clip(1, 5), (frame["q5"] + 1).clip(1, 5)
    return frame, {"items": "q*", "preference": "y", "scale": {"q*": [1, 5]}, "draws": 20, "segments": 2}


def simulate_validation_study(seed):
    frame, traits = simulate_factor_model(seed, 360, [4, 4, 4])
    rng = np.random.default_rng(seed)
    frame = frame.mask(rng.random(frame.shape) < 0.02).assign(
        gender=np.where(traits[:, 0] + rng.normal(0, 2, 360) > 0, "f", "m"),
        outcome=(traits[:, 1] + rng.normal(size=360)).round(2),
    )
    scales = {name: [f"q{4 * index + j}" for j in range(4)] for index, name in enumerate("XYZ")}
    roles = {"group": "gender", "compare": "gender", "criteria": "outcome"}
    return frame, {"scales": scales, "scale": {"q*": [1, 5]}, "style": "manuscript", "draws": 20, **roles}


STUDIES = [simulate_brand_study, simulate_tracker, simulate_driver_study, simulate_validation_study]
ITEM_PATTERN = r"^[aq]\d"


def list_sentences(frame, settings):
    """Return the prose of a manuscript, or of a deck's main slides."""
    analysis = Pipeline(**settings).run(frame)
    document = (build_manuscript if settings.get("style") else build_report)(analysis, "en")
    texts = []
    for section in document.sections:
        if not section.technical:
            texts += section.headlines
            for block in section.iter_blocks():
                texts += [getattr(block, "text", ""), *getattr(block, "points", ())]
    sentences = [
        sentence
        for text in texts
        for sentence in re.split(r"(?<=\.) (?=[A-Z“])", document.voice(text))
        if sentence
    ]
    assert len(sentences) > 12
    return sentences


def mask_numbers(sentences):
    return [NUMBER_PATTERN.sub("#", sentence) for sentence in sentences]


def list_headline_words(frame, settings):
    """Return each slide title's words, without numbers and without the phrases that state a base."""
    document = build_report(Pipeline(**settings).run(frame), "en")
    titles = mask_numbers([document.voice(section.message) for section in document.sections])
    return [
        sorted(re.findall(r"\w+", re.sub(r"the|rated|with an adequate base", "", title))) for title in titles
    ]


def get_conclusions(frame, settings):
    analysis = Pipeline(**settings).run(frame)
    (preference,) = analysis.preferences.values()
    return {
        "drivers": preference.drivers,
        "leaders": set(preference.key_drivers.leaders),
        "priorities": dict(preference.item_drivers["priority"].dropna()),
        "fix_first": set(preference.key_drivers.fix_first),
        "moves": [(move.factor, move.sign, set(move.items)) for move in preference.best_moves],
        "directions": dict(preference.advice.set_index("item")["direction"]),
    }


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("simulate", STUDIES)
def test_shuffled_rows_change_no_sentence(simulate, seed):
    frame, settings = simulate(seed)
    assert list_sentences(frame.sample(frac=1, random_state=seed), settings) == list_sentences(
        frame, settings
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("simulate", STUDIES)
def test_shuffled_columns_change_only_the_order_within_lists(simulate, seed):
    frame, settings = simulate(seed)
    actual, expected = (
        [sorted(re.findall(r"[\w.]*\w", sentence)) for sentence in list_sentences(data, settings)]
        for data in (frame.sample(frac=1, axis=1, random_state=seed), frame)
    )
    assert actual == expected


@pytest.mark.parametrize("shift", [-1, -4, 10])
@pytest.mark.parametrize("simulate", STUDIES)
def test_a_shifted_response_range_changes_only_numbers(simulate, shift):
    frame, settings = simulate(0)
    shifted = frame.assign(**frame.filter(regex=ITEM_PATTERN) + shift)
    scale = {
        items: [endpoint + shift for endpoint in endpoints] for items, endpoints in settings["scale"].items()
    }
    actual, expected = list_sentences(shifted, settings | {"scale": scale}), list_sentences(frame, settings)
    assert mask_numbers(actual) == mask_numbers(expected)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("simulate", STUDIES[:3])
def test_a_reflected_item_changes_only_the_direction_of_its_advice(simulate, seed):
    frame, settings = simulate(seed)
    item, endpoints = frame.columns[2], next(iter(settings["scale"].values()))
    expected = get_conclusions(frame, settings)
    expected["directions"][item] *= -1
    assert get_conclusions(frame.assign(**{item: sum(endpoints) - frame[item]}), settings) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_reflected_and_rekeyed_item_changes_no_result_in_a_manuscript(seed):
    frame, settings = simulate_validation_study(seed)
    scales = settings["scales"] | {"X": ["q0", "q1", "-q2", "q3"]}
    actual = list_sentences(frame.assign(q2=6 - frame["q2"]), settings | {"scales": scales})
    expected = list_sentences(frame, settings)
    actual.remove("These items were reverse-scored: q2.")
    assert all(
        actual_sentence == expected_sentence or expected_sentence.startswith("Item means")
        for actual_sentence, expected_sentence in zip(actual, expected, strict=True)
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rating", [1, 7])
@pytest.mark.parametrize("simulate", STUDIES[:2])
def test_a_tiny_extreme_brand_changes_no_conclusion(simulate, rating, seed):
    frame, settings = simulate(seed)
    tiny = frame[frame["brand"] == "B0"].iloc[:18:3].assign(brand="Tiny", liking=10 * (rating > 4))
    tiny.loc[:, "a0":"a7"] = np.clip(rating + np.random.default_rng(seed).integers(-1, 2, (6, 8)), 1, 7)
    extended = pd.concat([frame, tiny], ignore_index=True)
    assert get_conclusions(extended, settings) == get_conclusions(frame, settings)
    assert list_headline_words(extended, settings) == list_headline_words(frame, settings)


def test_a_holdout_by_respondent_id_is_invariant_to_row_order():
    frame, settings = simulate_validation_study(0)
    frame, settings = frame.assign(id=frame.index), settings | {"holdout": 0.5, "respondent": "id"}
    assert list_sentences(frame.sample(frac=1, random_state=0), settings) == list_sentences(frame, settings)
