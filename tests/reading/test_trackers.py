"""A file of several waves, and a preference that names a brand."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import assert_close, get_findings, simulate_market

from surveyfa import SurveyError, read

ROLES = {"items": "a*", "respondent": "id", "brand": "brand"}
CHRONOLOGICAL_LABELS = [
    [2, 9, 10],
    [-1, 0.5, 2],
    ["Wave 2", "Wave 9", "Wave 10"],
    ["Jan", "Feb", "April"],
    ["Nov", "Dec", "Jan"],
    ["11月", "12月", "1月"],
    ["Q3 2024", "Q4 2024", "Q1 2025"],
    ["2024Q4", "2025Q1", "2025Q2"],
    ["Q4'24", "Q1'25", "Q2'25"],
    ["Dec-24", "Jan-25", "Dec-25"],
    ["Jan 5", "Jan 19", "Feb 2"],
    ["Jan 12", "Jan 26", "Feb 10"],
    ["December 2024", "February 2025", "April 2025"],
    ["Spring 2024", "Autumn 2024", "Spring 2025"],
    ["W52 2024", "W1 2025", "W10 2025"],
    ["2024年12月", "2025年2月", "2025年10月"],
    ["28/12/2024", "04/01/2025", "01/02/2025"],
    ["12/28/2024", "01/04/2025", "02/01/2025"],
    ["2024-12-28", "2025-01-04", "2025-02-01"],
]


def simulate_waves(labels):
    return pd.concat(
        [simulate_market(n, 8).assign(wave=label) for n, label in enumerate(labels)], ignore_index=True
    )


def read_wave_labels(source):
    return list(read(source, **ROLES, wave="wave").wave.cat.categories)


@pytest.mark.parametrize("labels", CHRONOLOGICAL_LABELS, ids=lambda labels: ascii(labels[0]))
def test_waves_are_sorted_chronologically(labels):
    assert read_wave_labels(simulate_waves(labels[::-1])) == list(map(str, labels))


def test_declared_wave_order_takes_precedence(tmp_path):
    frame, names = simulate_waves([3, 1, 2]), {1: "Pilot", 2: "Launch", 3: "Follow-up"}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"wave": names})
    assert read_wave_labels(tmp_path / "a.sav") == list(names.values())
    ordered = pd.Categorical(frame["wave"].map(names), list(names.values()), ordered=True)
    assert read_wave_labels(frame.assign(wave=ordered)) == list(names.values())
    assert read_wave_labels(simulate_waves(pd.to_datetime(["2025-10-01", "2025-02-01"]))) == [
        "2025-02-01",
        "2025-10-01",
    ]


@pytest.mark.parametrize(
    "labels", [["Pre", "Post"], ["02/01/2025", "01/03/2025"], ["01/03/2025", "02/01/2025"]]
)
def test_ambiguous_wave_order_follows_the_file_and_is_reported(labels):
    responses = read(simulate_waves(labels), **ROLES, wave="wave")
    assert get_findings(responses, "wave-order")[0].items == tuple(labels)


def test_respondents_may_repeat_across_waves_but_not_within_one():
    frame = simulate_waves([1, 2])
    assert_close(read(frame, **ROLES, wave="wave").data, frame.filter(regex=r"a\d"), 0)
    with pytest.raises(SurveyError, match="twice"):
        read(pd.concat([frame, frame.head(1).assign(a0=7, a1=1)]), **ROLES, wave="wave")
    with pytest.raises(SurveyError, match="requires a value for `wave`"):
        read(frame.assign(wave=frame["wave"].mask(frame.index == 3)), **ROLES, wave="wave")


def test_ranks_are_detected_with_respondents_in_several_waves():
    frame = pd.concat([simulate_market(n, 40).assign(wave=n) for n in range(2)], ignore_index=True)
    frame["place"] = frame.groupby(["wave", "id"])["liking"].rank(method="first")
    with pytest.raises(SurveyError, match="looks like ranks"):
        read(frame, **ROLES, wave="wave", preference="place")


def test_checkboxes_absent_from_a_wave_are_missing():
    frame = pd.concat([simulate_market(n, 40).assign(wave=n) for n in range(2)], ignore_index=True)
    items, is_first_wave = list(frame.filter(regex=r"a\d")), frame["wave"] == 0
    frame[items] = np.where(frame[items] > 4, 1, np.nan)
    frame.loc[is_first_wave & (frame["brand"] == "B1"), items] = frame.loc[is_first_wave, "a7"] = np.nan
    responses = read(frame, **ROLES, wave="wave")
    assert get_findings(responses, "not-asked")[0].items == ("B1", "a7")
    assert responses.data.isna().sum().tolist() == [40] * 7 + [240]


def simulate_choice_data():
    frame = simulate_market(respondent_count=40)
    best = frame.loc[frame.groupby("id")["liking"].idxmax()].set_index("id")["brand"]
    best[:2], best[2:4], best[4] = "Another", None, "Don't know"
    expected = (frame["id"].map(best) == frame["brand"]).astype(float).mask(frame["id"].between(2, 4))
    return frame, best, expected


def test_a_choice_in_a_long_file():
    frame, best, expected = simulate_choice_data()
    chosen = frame["id"].map(best)
    for column in (chosen, chosen.where(frame["brand"] == "B0"), chosen.str.lower()):
        responses = read(frame.assign(pick=column), **ROLES, preference=["pick", "liking"])
        assert_close(responses.preferences, np.column_stack([expected, frame["liking"]]), 0)
    assert "Of 37 answers, 2 name none" in str(get_findings(responses, "choice")[0])
    with pytest.raises(SurveyError, match="two different"):
        read(frame.assign(pick=chosen.mask(frame.index == 0, "B3")), **ROLES, preference="pick")


@pytest.mark.parametrize("wide", [False, True])
def test_a_choice_under_another_spelling(wide):
    frame, best, expected = simulate_choice_data()
    best, roles = best.replace("B1", "Number one"), ROLES | {"preference": "pick"}
    if wide:
        frame = frame.pivot(index="id", columns="brand")
        frame = frame.set_axis([f"{brand}_{item}" for item, brand in frame], axis=1).reset_index()
        roles |= {"brand": None, "wide": "{brand}_{item}"}
        with pytest.raises(SurveyError, match="one column for all the brands"):
            read(frame.assign(pick=frame["id"] % 5), **roles)
    frame["pick"] = frame["id"].map(best)
    assert "nobody chose B" in str(get_findings(read(frame, **roles), "choice")[1])
    assert_close(read(frame, **roles, brand_names={"Number one": "B1"}).preferences["pick"], expected, 0)


def test_numbered_brands_do_not_make_a_rating_a_choice():
    frame = simulate_market(respondent_count=40).assign(
        brand=lambda rows: rows.index % 6 + 1, pick=lambda rows: rows["id"] % 6 + 1
    )
    assert read(frame, **ROLES, preference=["liking", "pick"]).choices == {"pick"}
