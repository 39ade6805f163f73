"""Roles, preferences, and the long and wide layouts, on simulated ratings."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close, get_findings

from surveyfa import SurveyError, read

RNG = np.random.default_rng(0)
BRANDS, ITEMS = ["Cola", "Cola_Zero", "Fizz", "Pop"], ["sweet", "good_value", "value", "fresh"]
LONG = pd.DataFrame(RNG.integers(1, 6, (240, 4)), columns=ITEMS).assign(
    id=np.repeat([f"{i:03}" for i in range(60)], 4),
    brand=BRANDS * 60,
    liking=RNG.integers(0, 11, 240),
    w=np.repeat(RNG.uniform(0.5, 2, 60), 4),
)
ROLES = {"respondent": "id", "brand": "brand", "preference": "liking", "weight": "w"}
RANKED = LONG.assign(liking=np.concatenate([RNG.permutation(4) + 1 for _ in range(60)]))


def make_wide_table(long=LONG, pattern="{brand}_{item}"):
    wide = long.pivot(index=["id", "w"], columns="brand", values=[*ITEMS, "liking"])
    return wide.set_axis([pattern.format(brand=b, item=i) for i, b in wide.columns], axis=1).reset_index()


def replace_cells(column, value, rows=(5,)):
    frame = LONG.astype({column: object})
    frame.loc[list(rows), column] = value
    return frame


def test_role_columns_preserve_text(tmp_path):
    replace_cells("brand", " cola_zero ").to_csv(tmp_path / "a.csv", index=False)
    responses = read(tmp_path / "a.csv", **ROLES)
    assert responses.respondent.tolist() == LONG["id"].tolist()
    assert responses.brand.tolist() == LONG["brand"].tolist()
    assert_close(responses.weight, LONG["w"], 1e-12)


@pytest.mark.parametrize(
    "pattern", ["{brand}_{item}", "{item}, {brand}", "Q {item} [{brand}]", "{item}{brand}"]
)
def test_wide_equals_long(pattern):
    frame = make_wide_table(pattern=pattern).assign(age_group=1)
    responses = read(frame, wide=pattern, items=ITEMS, preference="liking", weight="w")
    assert_close(responses.data, LONG[ITEMS], 0)
    assert_close(responses.preferences, LONG[["liking"]], 0)
    assert_close(responses.weight, LONG["w"], 0)
    assert responses.brand.tolist() == LONG["brand"].tolist()
    assert responses.respondent.tolist()[3:5] == ["1", "2"]


@pytest.mark.parametrize(
    "resolving_settings", [{"preference": "liking"}, {"keep_brands": BRANDS}, {"items": ITEMS}]
)
def test_ambiguous_wide_header_requires_a_setting(resolving_settings):
    with pytest.raises(SurveyError, match="two ways"):
        read(make_wide_table(), wide="{brand}_{item}")
    assert set(read(make_wide_table(), wide="{brand}_{item}", **resolving_settings).brand) == set(BRANDS)


def test_net_none_and_ideal_columns_are_not_brands():
    extra = {f"{item}, {name}": 1 for item in ITEMS for name in ("NET", "None of these", "Ideal", "Ours")}
    frame = make_wide_table(pattern="{item}, {brand}").assign(**extra)
    responses = read(frame, wide="{item}, {brand}", preference="liking")
    assert set(responses.brand) == {*BRANDS, "Ours"}
    assert "Ours: liking" in str(get_findings(responses, "no-column")[0])
    assert set(read(frame, wide="{item}, {brand}", items=ITEMS).brand) == {*BRANDS, "Ours"}


def test_invalid_cell_and_missing_column_are_named_in_wide_layout():
    settings = {"wide": "{brand}_{item}", "preference": "liking"}
    with pytest.raises(SurveyError, match="Column 'Cola_Zero_fresh', index 1"):
        read(make_wide_table(replace_cells("fresh", 44)), **settings)
    assert "Pop: fresh" in str(
        get_findings(read(make_wide_table().drop(columns="Pop_fresh"), **settings), "no-column")[0]
    )


def test_roles_may_be_a_frames_index():
    responses = read(LONG.set_index(["id", "brand"]), **ROLES)
    assert responses.brand.tolist() == LONG["brand"].tolist()


def test_keep_brands():
    responses = read(replace_cells("fresh", 44), keep_brands="Cola,Fizz,Pop", **ROLES)
    assert responses.is_kept.tolist() == [True, False, True, True] * 60
    assert responses.data.join(responses.preferences)[~responses.is_kept].isna().all(axis=None)


def test_ranks_are_detected_before_brands_are_dropped():
    wide = {"wide": "{brand}_{item}", "preference": "liking"}
    for frame, settings in ((RANKED, ROLES), (make_wide_table(RANKED), wide)):
        with pytest.raises(SurveyError, match="`best`"):
            read(frame, keep_brands="Fizz,Pop", **settings)
        assert_close(read(frame, best="low", **settings).preferences["liking"], RANKED["liking"], 0)


@pytest.mark.parametrize(
    ("frame", "settings", "cause"),
    [
        (replace_cells("brand", "Cola"), {}, "index 5: the respondent '001' has the brand 'Cola' twice"),
        (replace_cells("brand", None), {}, "'brand', index 5, is blank"),
        (replace_cells("id", " "), {}, "'id', index 5, is blank"),
        (replace_cells("w", -1), {}, "'w', index 5, holds '-1'"),
        (replace_cells("w", "heavy"), {}, "'w', index 5, holds 'heavy'"),
        (LONG.assign(w=np.nan), {}, "Every `weight`"),
        (LONG.assign(w=0), {}, "Every `weight`"),
        (replace_cells("liking", 55), {}, "'liking', index 5"),
        (LONG, {"focus": "Fiz"}, "Did you mean 'Fizz'"),
        (LONG, {"keep_brands": "Cola,Fiz"}, "Did you mean 'Fizz'"),
        (LONG, {"keep_brands": "Cola,Pop", "focus": "Fizz"}, "not among"),
        (
            make_wide_table(),
            {"brand": None, "wide": "{brand}_{item}", "keep_brands": "Fiz"},
            "Did you mean 'Fizz'",
        ),
        (make_wide_table(), {"brand": None, "wide": "{brand}/{item}"}, "matches no column"),
    ],
)
def test_bad_input_names_the_cause(frame, settings, cause):
    with pytest.raises(SurveyError, match=cause):
        read(frame, **ROLES | settings)


def test_a_blank_row_needs_no_roles():
    responses = read(LONG.reindex([*range(240), 999]), **ROLES)
    assert not responses.is_kept[-1]
    assert responses.weight.iloc[-1] == 0


def test_a_preference_has_its_own_scale_and_codes():
    responses = read(replace_cells("liking", 99), scale=[1, 5], missing_values=[0, 9], **ROLES)
    assert_close(responses.preferences["liking"], replace_cells("liking", np.nan)["liking"], 0)
    assert get_findings(responses, "code-kept")
    named = read(LONG, missing_values={"liking": [0]}, **ROLES)
    assert named.preferences["liking"].isna().equals(LONG["liking"] == 0)


def test_a_preference_on_the_items_scale_shares_their_codes_and_labels():
    frame = LONG.assign(liking=LONG["sweet"].clip(2).mask(LONG["liking"] == 0, 6))
    expected = frame["liking"].replace(6, np.nan)
    assert_close(read(frame, missing_values=[6], **ROLES).preferences["liking"], expected, 0)
    label_texts = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree", "Don't know"]
    frame[[*ITEMS, "liking"]] = frame[[*ITEMS, "liking"]].map(lambda value: label_texts[value - 1])
    assert_close(read(frame, **ROLES).preferences["liking"], expected, 0)


def test_wide_checkboxes_containing_the_brand_name():
    frame = make_wide_table(pattern="{item}, {brand}").iloc[:, 2:-4]
    frame = frame.apply(lambda column: np.where(column > 3, column.name.split(", ")[1], None))
    assert_close(read(frame, wide="{item}, {brand}").data, LONG[ITEMS] > 3, 0)


def make_image_grid(pattern, brands, other_columns):
    rng = np.random.default_rng(0)
    headers = [
        pattern.format(brand=brand, item=item) for item in ("fresh", "sweet", "bold") for brand in brands
    ]
    return pd.DataFrame({header: rng.integers(0, 2, 60) for header in [*other_columns, *headers]})


@pytest.mark.parametrize("pattern", ["Q5. [{item}] {brand}", "{brand}_{item}", "{item} - {brand}"])
@pytest.mark.parametrize("variant", ["Diet Fizz", "Fizz Zero"])
def test_a_brand_whose_name_contains_another_is_kept(pattern, variant):
    brands = ["Fizz", variant, "Pop", "Zing"]
    frame = make_image_grid(pattern, brands, [f"Q6. {brand}" for brand in ("Fizz", "Pop", "Zing")])
    assert set(read(frame, wide=pattern).brand) == set(brands)


def test_a_question_that_does_not_match_wide_is_an_item_only_if_selected():
    brands, pattern = ["Fizz", "Pop", "Zing"], "{item} - {brand}"
    frame = make_image_grid(pattern, brands, [f"Unaided awareness: {brand}" for brand in brands])
    responses = read(frame, wide=pattern)
    assert list(responses.data) == ["fresh", "sweet", "bold"]
    assert "Unaided awareness: …" in str(get_findings(responses, "columns-left-out")[0])
    assert "Unaided awareness: …" in read(frame, wide=pattern, items=["Unaided*", "fresh", "sweet"]).data
