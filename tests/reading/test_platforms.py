"""Simulated exports in each platform's layout."""

import json

import numpy as np
import pandas as pd
import pytest
from support import assert_close, get_findings

from surveyfa import read

ANSWERS = np.random.default_rng(0).integers(1, 6, (60, 4))
WORDINGS = ["Is tasty", "Is cheap", "Is fresh", "Is handy"]
CODES = ["Q1_1", "Q1_2", "Q1_3", "Q1_4"]
DATE = "2026-01-05 09:00"


def make_data_rows(leading_cells, trailing_cells=(), format_cell=str):
    return [
        [*(c.format(i=i + 1) for c in leading_cells), *map(format_cell, row), *trailing_cells]
        for i, row in enumerate(ANSWERS)
    ]


QUALTRICS = [
    ["StartDate", "Status", "Finished", "ResponseId", *CODES, "Q1_4_TEXT"],
    [
        "Anfangsdatum",
        "Antworttyp",
        "Beendet",
        "Antwort-ID",
        *(f"Milk... - {row}" for row in WORDINGS),
        "Other",
    ],
    [json.dumps({"ImportId": f"QID{i}"}) for i in range(9)],
    *make_data_rows([DATE, "IP Address", "1", "R_{i}"], ["3"]),
]
EXPORTS = {
    "Qualtrics": QUALTRICS,
    "Qualtrics without its third row": QUALTRICS[:2] + QUALTRICS[3:],
    "Qualtrics of old": [
        ["V1", "V2", "V7", "V10", *CODES, ""],
        ["ResponseID", "ResponseSet", "Status", "Finished", *WORDINGS, ""],
        *make_data_rows(["R_{i}", "Default", "0", "1"], [""]),
    ],
    "SurveyMonkey": [["Respondent ID", "Milk...", "", "", ""], ["", *WORDINGS], *make_data_rows(["1140{i}"])],
    "Google Forms": [
        ["タイムスタンプ", *(f"Milk...\n [{row}]" for row in WORDINGS)],
        *make_data_rows([DATE]),
    ],
    "Microsoft Forms": [
        ["ID", "Start time", "Completion time", "Email", *(f"{row}\n" for row in WORDINGS)],
        *make_data_rows(["{i}", DATE, DATE, "anonymous"]),
    ],
    "LimeSurvey": [
        ["Response ID", "Last page", "Seed", *(f"Milk... [{row}]" for row in WORDINGS), "Total time"],
        *make_data_rows(["{i}", "2", "77{i}"], ["4"], "AO0{}".format),
    ],
    "問卷星": [["序号", "所用时间", "来自IP", "总分", *WORDINGS], *make_data_rows(["{i}", "{i}秒", "", "5"])],
    "SurveyCake": [[*WORDINGS, "填答時間", "填答秒數", "IP紀錄"], *make_data_rows([], [DATE, "5", ""])],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_answers_and_wordings(name, write_file):
    responses = read(write_file(EXPORTS[name]))
    assert_close(responses.data, ANSWERS, 0)
    assert list(responses.wordings.values()) == WORDINGS
    assert str(get_findings(responses, "platform")[0]).split(" from ")[1].split(",")[0] in name


@pytest.mark.parametrize("name", ["Qualtrics", "SurveyMonkey"])
def test_an_export_that_pandas_read_first(name, write_file):
    responses = read(pd.read_csv(write_file(EXPORTS[name])))
    assert_close(responses.data, ANSWERS, 0)
    assert list(responses.wordings.values()) == WORDINGS


def test_previews_are_excluded_unless_all_rows_are_previews(write_file):
    previews = make_data_rows([DATE, "Survey Preview", "1", "R_p"], [""], lambda _: "77")[:3]
    responses = read(write_file(QUALTRICS + previews))
    assert responses.is_kept.tolist() == [True] * 60 + [False] * 3
    assert responses.data.tail(3).isna().all(axis=None)
    assert "3 responses" in str(get_findings(responses, "rows-left-out")[0])
    preview_responses = read(write_file(QUALTRICS[:3] + make_data_rows([DATE, "2", "1", "R_{i}"], [""])))
    assert preview_responses.is_kept.all()
    assert get_findings(preview_responses, "only-previews")


def test_glob_skips_and_reports_metadata_columns(write_file):
    responses = read(write_file(QUALTRICS), items="Q1_*")
    assert list(responses.data) == CODES
    assert get_findings(responses, "columns-left-out")[0].items == ("Q1_4_TEXT",)


def test_redcap_with_its_dictionary(write_file):
    fields = [code.lower() for code in CODES]
    data = write_file([["record_id", *fields, "milk_complete"], *make_data_rows(["{i}"], ["2"])])
    labels = [[field, "milk", f"<b>{row}</b>"] for field, row in zip(fields, WORDINGS, strict=True)]
    codebook = write_file([["Variable / Field Name", "Form Name", "Field Label"], *labels], "dictionary.csv")
    assert read(data, codebook=codebook).wordings == dict(zip(fields, WORDINGS, strict=True))


def test_checkboxes_exported_as_option_text(write_file):
    checkbox_rows = [[str(i), *np.where(row > 2, WORDINGS, "")] for i, row in enumerate(ANSWERS, 100)]
    assert_close(read(write_file([*EXPORTS["SurveyMonkey"][:2], *checkbox_rows])).data, ANSWERS > 2, 0)
