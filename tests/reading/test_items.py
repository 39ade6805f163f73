"""Item selection and item wordings."""

import numpy as np
import pandas as pd
import pytest
from support import BFI_CODEBOOK, BFI_ITEMS, DATA_DIRECTORY, get_findings, load_bfi

from surveyfa import SurveyError, read

BFI = load_bfi()


def simulate_ratings(prefix, low, high, column_count=4, row_count=300):
    values = np.random.default_rng(high).integers(low, high + 1, (row_count, column_count))
    return pd.DataFrame(values).add_prefix(prefix)


@pytest.mark.parametrize("row_count", [30, 60, 150])
def test_small_samples_find_the_items_and_their_scale(row_count):
    alternative_changes = []
    for seed in range(25):
        sample = BFI.sample(row_count, random_state=seed)
        try:
            responses = read(sample)
        except SurveyError as error:
            alternative_changes += [
                change for ambiguity in error.choices[0].doubts for _, change in ambiguity.alternatives
            ]
            continue
        assert list(responses.data) == BFI_ITEMS
        assert {coding.scale for coding in responses.codings.values()} == {(1, 6)}
    assert [(change.columns[0], change.value) for change in alternative_changes] == (
        [("N1", (1, 6))] if row_count == 30 else []
    )


def test_background_question_on_a_similar_scale_is_excluded():
    frame = BFI[[*BFI_ITEMS, "education"]]
    assert (
        list(read(frame).data) == list(read(frame.rename(columns={"education": "school"})).data) == BFI_ITEMS
    )


def test_item_blocks_keep_separate_scales():
    frame = (
        simulate_ratings("a", 1, 5)
        .join(simulate_ratings("b", 1, 7))
        .assign(id=range(300), note=[f"said {i}" for i in range(300)])
    )
    responses = read(frame, reverse="a0,b0")
    assert [coding.scale for coding in responses.codings.values()] == [(1, 5)] * 4 + [(1, 7)] * 4
    assert get_findings(responses, "columns-left-out")[0].items == ("id", "note")


def test_demographic_columns_are_not_a_candidate_battery():
    assert read(DATA_DIRECTORY / "spi.csv").data.shape == (4000, 135)


def test_single_question_on_another_scale_is_excluded():
    assert list(read(simulate_ratings("a", 1, 5).join(simulate_ratings("nps", 0, 10, 1))).data) == [
        "a0",
        "a1",
        "a2",
        "a3",
    ]


@pytest.mark.parametrize("value", [4, 1, np.nan])
def test_a_constant_or_empty_column_is_never_dropped_silently(value):
    for name in ("A1", "C3"):
        responses = read(BFI.assign(**{name: value}))
        assert list(responses.data) == [item for item in BFI_ITEMS if item != name]
        assert [f.items for f in get_findings(responses, "columns-left-out") if f.level == "warning"] == [
            (name,)
        ]
    assert read(BFI.assign(A1=value), items=BFI_ITEMS).data["A1"].nunique() <= 1


def test_continuous_items_exclude_serial_numbers():
    scores = pd.DataFrame(np.random.default_rng(0).normal(50, 10, (80, 4))).add_prefix("test")
    assert list(read(scores.assign(person=range(1, 81), school=["North", "South"] * 40)).data) == list(scores)
    with pytest.raises(SurveyError, match='--items "test0:test3"'):
        read(scores.assign(grade=[1, 2] * 40))


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ("a1:a3", ["a1", "Fun, cheap", "a3"]),
        ("a3, A1", ["a1", "a3"]),
        ("a?", ["a1", "a3"]),
        ("Why?", ["Why?"]),
        ("Q [*]", ["Q [x]"]),
        ("a1,Fun, cheap,Time: a", ["a1", "Fun, cheap", "Time: a"]),
        (["Time: a:Why?"], ["Time: a", "Why?"]),
    ],
)
def test_names_ranges_and_globs(items, expected):
    names = ["a1", "Fun, cheap", "a3", "Time: a", "Why?", "Whys", "Q [x]"]
    assert list(read(simulate_ratings("q", 1, 5, 7).set_axis(names, axis=1), items=items).data) == expected


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"items": "A1:O6"}, "'O6'"),
        ({"items": "Z*"}, "Z"),
        ({"weight": "agee"}, "Did you mean 'age'"),
        ({"reverse": "age"}, "no such item"),
        ({"items": "A1,A2,age", "weight": "age"}, "both `items` and `weight`"),
        ({"group": "age", "weight": "age"}, "both"),
        ({"codebook": {"x": "y"}}, "none of the items"),
        ({"codebook": pd.DataFrame({"a": ["A1"]})}, "`wording`"),
        ({"codebook": pd.DataFrame({"item": ["A1", "A1"], "wording": ["x", "y"]})}, "two different"),
    ],
)
def test_invalid_column_or_codebook_setting_raises(settings, cause):
    with pytest.raises(SurveyError, match=cause):
        read(BFI, **settings)


def test_item_range_skips_columns_with_other_roles():
    assert list(read(BFI, items="A1:A5", preference="A3").data) == ["A1", "A2", "A4", "A5"]


def test_exceeding_the_maximum_item_count_raises():
    with pytest.raises(SurveyError, match="2,000"):
        read(simulate_ratings("q", 1, 5, 2001, 20))


def test_codebooks():
    table = pd.read_csv(BFI_CODEBOOK)
    for codebook in (BFI_CODEBOOK, table, dict(table.to_numpy()), table.set_index("item")["wording"]):
        assert read(BFI, codebook=codebook).wordings["N1"] == "Get angry easily."
    partial = read(BFI, codebook=table.assign(wording=table["wording"].drop(0)))
    assert partial.wordings["A1"] == "A1"
    assert get_findings(partial, "no-wording")[0].items == ("A1",)
