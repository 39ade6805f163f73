"""SPSS and Stata files: declared metadata, and input that pyreadstat does not handle by default."""

import struct

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import assert_close

from surveyfa import SurveyError, read
from surveyfa.core.settings import Settings
from surveyfa.reading.formats.opening import open_sheet

ANSWERS = pd.DataFrame(
    np.random.default_rng(0).integers(1, 6, (60, 3)), columns=["Q1", "Q2", "Q3"], dtype=float
)


@pytest.mark.parametrize("width", [1, 8, 9, 255, 256, 504, 505, 1000, 3000])
def test_the_declared_weight_after_text_of_any_width(width, tmp_path):
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(ANSWERS.assign(note="x" * width, WEIGHT=1.5, age=30.0), str(path))
    with open_sheet(path, Settings()) as sheet:
        assert sheet.weight is None
    content = bytearray(path.read_bytes())
    # Each slot has a record of 32 bytes after the header's 176, with the name in its last 8.
    struct.pack_into("<i", content, 76, (content.index(b"WEIGHT") - 176) // 32 + 1)
    path.write_bytes(content)
    with open_sheet(path, Settings()) as sheet:
        assert sheet.weight == "WEIGHT"


def test_labels_and_missing_values_on_text_codes(tmp_path):
    frame = ANSWERS.astype(int).astype(str).assign(region=["1", "2", "9"] * 20)
    frame.loc[[3, 4], "Q1"] = ["6", "0"]
    labels = {"1": "Never", "2": "Rarely", "3": "Sometimes", "4": "Often", "5": "Always", "6": "Don't know"}
    pyreadstat.write_sav(
        frame,
        str(tmp_path / "a.sav"),
        variable_value_labels=dict.fromkeys(ANSWERS, labels) | {"region": {"1": "North", "2": "South"}},
        missing_ranges={"Q1": ["0"], "region": ["9"]},
    )
    responses = read(tmp_path / "a.sav", group="region")
    assert_close(responses.data, ANSWERS.assign(Q1=ANSWERS["Q1"].drop([3, 4])), 0)
    assert responses.group.value_counts().to_dict() == {"North": 20, "South": 20}


def test_out_of_range_date_does_not_prevent_reading(tmp_path):
    frame = ANSWERS.assign(born=[1e15, *range(59)], day=86400.0 * 152_385)
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_format={"born": "DATE11", "day": "DATE11"})
    responses = read(tmp_path / "a.sav", group="day")
    assert_close(responses.data, ANSWERS, 0)
    assert set(responses.group) == {"2000-01-01"}


def test_invalid_byte_becomes_one_replacement_character(tmp_path):
    path = tmp_path / "a.sav"
    frame = ANSWERS.assign(Größe=["groß", "a#?#b"] * 30)
    pyreadstat.write_sav(frame, str(path), column_labels={"Q1": "Schön"})
    path.write_bytes(path.read_bytes().replace(b"#?#", b"#\xff#"))
    responses = read(path, group="Größe")
    assert set(responses.group) == {"groß", "a#\ufffd#b"}
    assert responses.wordings["Q1"] == "Schön"


@pytest.mark.parametrize("suffix", ["sav", "dta"])
@pytest.mark.parametrize(("encoding", "word"), [("ms_kanji", "品質"), ("latin_1", "süße"), ("u8", "üß")])
def test_python_encoding_aliases_are_accepted(suffix, encoding, word, tmp_path):
    path = tmp_path / f"a.{suffix}"
    write = getattr(pyreadstat, f"write_{suffix}")
    write(ANSWERS.assign(kind="####"), str(path), column_labels={"Q1": "####"})
    path.write_bytes(path.read_bytes().replace(b"####", word.encode(encoding)))
    responses = read(path, encoding=encoding, group="kind")
    assert {responses.wordings["Q1"], *responses.group} == {word}


def test_encoding_that_cannot_decode_column_names_raises(tmp_path):
    pyreadstat.write_sav(ANSWERS.assign(Größe=1.0), str(tmp_path / "a.sav"))
    with pytest.raises(SurveyError, match="cannot be decoded as 'ascii'"):
        read(tmp_path / "a.sav", encoding="ascii")
