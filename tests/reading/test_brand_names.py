"""A brand under two names, in each layout and in a later wave. The data are simulated."""

import re
import shlex

import pandas as pd
import pytest
from click.testing import CliRunner
from support import MARKET_SETTINGS, assert_close, simulate_market

from surveyfa import Pipeline, SurveyError, score
from surveyfa.cli.commands import main

NAMES = dict(
    zip([f"B{b}" for b in range(6)], ["Coke", "Pepsi", "Dr Pepper", "Fanta", "Sprite", "7 Up"], strict=True)
)
FRAME = simulate_market().replace({"brand": NAMES})
BRAND_ALIASES = {"Coca Cola": "Coke", "Dr. Pepper Classic": "Dr Pepper"}
SPELLINGS = {name: spelling for spelling, name in BRAND_ALIASES.items()}
EXPECTED = Pipeline(**MARKET_SETTINGS).run(FRAME)


def make_wide_table(rating_pattern, liking_pattern):
    wide = FRAME.pivot(index="id", columns="brand")
    headers = [
        liking_pattern.format(brand=SPELLINGS.get(brand, brand))
        if item == "liking"
        else rating_pattern.format(brand=brand, item=item)
        for item, brand in wide.columns
    ]
    return wide.set_axis(headers, axis=1).reset_index()


def assert_same_brand_results(analysis):
    assert_close(analysis.positioning.brands.sort_index(), EXPECTED.positioning.brands.sort_index(), 1e-9)
    (result,) = analysis.preferences.values()
    pd.testing.assert_frame_equal(result.scorecard, EXPECTED.preferences["liking"].scorecard)


@pytest.mark.parametrize(
    ("rating_pattern", "liking_pattern", "preference"),
    [
        ("{brand}_{item}", "{brand}_liking", "liking"),
        ("Describe {brand} - {item}", "How much do you like each? - {brand}", "How much*"),
        ("Describe {brand} - {item}", "Do you like {brand}?", "Do you like*"),
    ],
)
def test_preference_brand_aliases_raise_and_suggested_flags_run(
    rating_pattern, liking_pattern, preference, tmp_path
):
    settings = MARKET_SETTINGS | {"brand": None, "wide": rating_pattern, "preference": preference}
    frame = make_wide_table(rating_pattern, liking_pattern)
    with pytest.raises(SurveyError, match="`brand_names`") as exc_info:
        Pipeline(**settings).run(frame)
    flags = shlex.split(re.search(r"(?m)^  (--brand-names.*)", str(exc_info.value))[1])
    assert dict(pair.split("=") for pair in flags[1::2]) == BRAND_ALIASES
    assert_same_brand_results(Pipeline(**settings, brand_names=BRAND_ALIASES).run(frame))

    frame.to_csv(tmp_path / "a.csv", index=False)
    arguments = [
        "run",
        str(tmp_path / "a.csv"),
        "--wide",
        rating_pattern,
        "--preference",
        preference,
        "-o",
        str(tmp_path / "r.json"),
    ]
    assert CliRunner().invoke(main, arguments).exit_code == 1
    assert "averages" in CliRunner().invoke(main, [*arguments, *flags]).output


def test_attribute_brand_alias_raises():
    frame = make_wide_table("{brand}_{item}", "{brand}_other").rename(columns={"Pepsi_a3": "Pepsi Cola_a3"})
    with pytest.raises(SurveyError, match='"Pepsi Cola=Pepsi"'):
        Pipeline(items="a*", wide="{brand}_{item}").run(frame)


def test_alias_of_a_selected_or_evenly_split_brand_raises():
    frame, settings = (
        make_wide_table("{brand}_{item}", "{brand}_liking"),
        {"items": "a*", "wide": "{brand}_{item}"},
    )
    with pytest.raises(SurveyError, match='"Coca Cola=Coke"'):
        Pipeline(preference="liking", keep_brands="Coke,Pepsi,Fanta", **settings).run(frame)
    split_frame = frame.rename(columns={f"Pepsi_a{i}": f"Max_a{i}" for i in range(4)})
    with pytest.raises(SurveyError, match=r'"(Max=Pepsi|Pepsi=Max)"'):
        Pipeline(**settings).run(split_frame)


def test_brand_names_merges_aliases_in_a_long_table():
    frame = FRAME.assign(
        brand=FRAME["brand"].mask((FRAME["id"] < 50) & (FRAME["brand"] == "Coke"), "coca cola")
    )
    assert_same_brand_results(Pipeline(**MARKET_SETTINGS, brand_names={"Coca Cola": "Coke"}).run(frame))
    with pytest.raises(SurveyError, match=r"`brand_names` names 'Coca Cole'.*coca cola"):
        Pipeline(**MARKET_SETTINGS, brand_names={"Coca Cole": "Coke"}).run(frame)


def test_a_long_table_with_the_preference_on_rows_of_another_name():
    coke = FRAME[FRAME["brand"] == "Coke"]
    frame = pd.concat(
        [
            FRAME.drop(coke.index),
            coke.drop(columns="liking"),
            coke[["id", "liking"]].assign(brand="Coca Cola"),
        ]
    )
    with pytest.raises(SurveyError, match='"Coca Cola=Coke"'):
        Pipeline(**MARKET_SETTINGS).run(frame)
    assert_same_brand_results(Pipeline(**MARKET_SETTINGS, brand_names={"Coca Cola": "Coke"}).run(frame))


def test_later_wave_accepts_brand_aliases():
    wave = FRAME.replace({"brand": SPELLINGS | {"Fanta": "FANTA"}})
    assert_close(score(EXPECTED, wave, brand_names=BRAND_ALIASES), EXPECTED.scores, 1e-12)
    with pytest.raises(SurveyError, match="`brand_names`"):
        score(EXPECTED, FRAME.assign(brand=FRAME["brand"] + " 2"))
    with pytest.raises(SurveyError, match="`brand` column"):
        score(EXPECTED, FRAME.rename(columns={"brand": "make"}))
    assert_close(
        score(EXPECTED, FRAME.rename(columns={"brand": "make"}), brand="make"), EXPECTED.scores, 1e-12
    )
