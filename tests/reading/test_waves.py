"""A later wave is read with the codings of the first wave."""

import numpy as np
import pandas as pd
import pytest
from support import BFI_ITEMS, assert_close, load_complete_bfi

from surveyfa import Pipeline, SurveyError
from surveyfa.core.settings import Settings
from surveyfa.reading import read_wave

FIRST_WAVE = load_complete_bfi().head(400)[BFI_ITEMS[:8]].reset_index(drop=True)
REVERSE_KEYED = FIRST_WAVE.assign(A1=7 - FIRST_WAVE["A1"])
AGREE = ["Strongly disagree", "Disagree", "Slightly disagree", "Slightly agree", "Agree", "Strongly agree"]
LABELLED_WAVE = FIRST_WAVE.map(lambda value: AGREE[value - 1])
LONG = FIRST_WAVE.assign(id=np.repeat(range(100), 4), brand=list("WXYZ") * 100)


def fit_scorer(frame=FIRST_WAVE, **settings):
    return Pipeline(factors=2, draws=10, **settings).run(frame).scorer


def read_later_wave(source, first_scorer, **settings):
    return read_wave(source, first_scorer, Settings(**settings))


@pytest.mark.parametrize("first_wave", [FIRST_WAVE, LABELLED_WAVE], ids=["numbers", "labels"])
def test_single_row_with_reordered_columns(first_wave, tmp_path):
    row = first_wave.head(1).iloc[:, ::-1].rename(columns=str.lower)
    row.to_csv(tmp_path / "a.csv", index=False)
    first_scorer = fit_scorer(first_wave, reverse="A1")
    for source in (row, tmp_path / "a.csv"):
        data = read_later_wave(source, first_scorer).data
        assert list(data) == BFI_ITEMS[:8]
        assert_close(data, REVERSE_KEYED.head(1), 0)


def test_stored_labels_take_precedence_over_category_order():
    rows = LABELLED_WAVE.head(3).astype("category").apply(lambda column: column.cat.as_ordered())
    assert_close(read_later_wave(rows, fit_scorer(LABELLED_WAVE)).data, FIRST_WAVE.head(3), 0)


def test_old_codes_apply_to_every_item_and_new_ones_must_be_declared():
    first_scorer = fit_scorer(FIRST_WAVE.assign(A1=FIRST_WAVE["A1"].mask(FIRST_WAVE.index < 5, -99)))
    assert read_later_wave(FIRST_WAVE.head(1).assign(C2=-99), first_scorer).data["C2"].isna().all()
    with pytest.raises(SurveyError, match=r"'C2'.*outside the `scale` of 1 to 6"):
        read_later_wave(FIRST_WAVE.head(1).assign(C2=7), first_scorer)
    assert (
        read_later_wave(FIRST_WAVE.head(1).assign(C2=7), first_scorer, missing_values=[7])
        .data["C2"]
        .isna()
        .all()
    )


def test_missing_code_in_a_single_row_of_continuous_items():
    row = read_later_wave(
        (FIRST_WAVE.head(1) * 12.5).assign(A2=-99, A3=99), fit_scorer(FIRST_WAVE * 12.5)
    ).data.iloc[0]
    assert np.isnan(row["A2"])
    assert row["A3"] == 99


def test_a_missing_item_is_named():
    with pytest.raises(SurveyError, match="'A3'"):
        read_later_wave(FIRST_WAVE.drop(columns="A3"), fit_scorer())


def test_a_brand_study_needs_its_respondents_but_not_every_brand():
    first_scorer = fit_scorer(LONG, respondent="id", brand="brand", preference="C3", keep_brands="W,X,Y")
    responses = read_later_wave(LONG.query("brand != 'W'").drop(columns="C3").head(3), first_scorer)
    assert responses.is_kept.tolist() == [True, True, False]
    with pytest.raises(SurveyError, match="'id'"):
        read_later_wave(LONG.drop(columns="id"), first_scorer)


def test_a_wide_wave():
    wide = LONG.pivot(index="id", columns="brand")
    wide = pd.DataFrame(wide.to_numpy(), columns=[f"{brand}_{item}" for item, brand in wide.columns])
    responses = read_later_wave(wide.head(1), fit_scorer(wide, wide="{brand}_{item}"))
    assert_close(responses.data, FIRST_WAVE.head(4), 0)
    assert responses.brand.tolist() == list("WXYZ")
