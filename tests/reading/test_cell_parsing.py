"""Encodings, delimiters, cell text and IDs are parsed without loss."""

import csv
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from support import assert_close

from surveyfa import SurveyError, read
from surveyfa.core.settings import Settings
from surveyfa.reading.formats.opening import open_sheet

NAMES = ["Q1", "Q2", "Q3"]
ROWS = np.random.default_rng(0).integers(1, 6, (60, 3)).tolist()
ANSWERS = pd.DataFrame(ROWS, columns=NAMES)


def load_first_column(source, as_text=(), **settings):
    with open_sheet(source, Settings(**settings)) as sheet:
        return sheet.load_columns(1, [0], as_text)[0]


def make_rows_with_column(name, cells):
    return [[name, *NAMES], *([cells[number % len(cells)], *row] for number, row in enumerate(ROWS))]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *(("utf-8", text) for text in ["Meadowbell®", "Tide™", "Ü30", "Boë Bélô", "a+AGE-b ~{ab~}", "BMW é"]),
        *((encoding, "Größe 性別") for encoding in ["utf-8-sig", "utf-16", "utf-32"]),
        ("utf-16", "Plain"),
    ],
)
def test_unicode_is_detected_at_the_end_of_a_large_file(encoding, text, write_file):
    path = write_file("a,b\n" + "1,2\n" * 100_000 + f"{text},2\n", encoding=encoding)
    assert load_first_column(path).levels == ["1", text]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Größe männlich"),
        ("cp1252", "Don’t know"),
        ("cp1252", "Não concordo"),
        ("cp932", "味が良い①"),
        ("cp949", "나는 내 일에 만족한다"),
        ("cp950", "我對服務感到滿意"),
        ("gbk", "我对服务感到满意"),
        ("cp1251", "Полностью согласен"),
        ("cp1254", "Katılmıyorum"),
    ],
)
def test_windows_encoding_is_detected_from_one_cell(encoding, text, write_file):
    path = write_file(f"a,b\n{text},2\n" + "1,2\n" * 5000, encoding=encoding)
    assert load_first_column(path).levels == [text, "1"]


def test_undetectable_delimiter_raises(write_file):
    path = write_file(make_rows_with_column("note", ["a\0b", *"abcdefghij" * 6]))
    with pytest.raises(SurveyError, match="Set `delimiter`"):
        read(path)
    assert_close(read(path, delimiter=",").data, ROWS, 0)


def test_big_endian_utf_16(tmp_path):
    (tmp_path / "a.csv").write_bytes("\ufeffa\tb\nGröße\t1\n上\t2\n".encode("utf-16-be"))
    assert load_first_column(tmp_path / "a.csv").levels == ["Größe", "上"]


@pytest.mark.parametrize(
    ("delimiter", "rows"),
    [
        (",", make_rows_with_column("Used (shop; online)", ["shop;online"])),
        (",", make_rows_with_column("a|b", ["a|b"])),
        (";", make_rows_with_column("Town, country", ["York, UK"])),
        ("\t", make_rows_with_column("Used (shop; online, other)", ["shop;online, other"])),
    ],
)
def test_another_delimiter_in_every_row(delimiter, rows, write_file):
    assert_close(read(write_file(rows, delimiter=delimiter)).data, ROWS, 0)


def test_decimal_commas_in_every_cell_without_a_header(write_file):
    path = write_file([[f"{answer},0" for answer in row] for row in ROWS], delimiter=";")
    assert_close(read(path).data, ROWS, 0)


@pytest.mark.parametrize(("declared_delimiter", "delimiter"), [("Tab", "\t"), ("\\t", "\t"), (":", ":")])
def test_a_declared_delimiter(declared_delimiter, delimiter, write_file):
    path = write_file(make_rows_with_column("a,b,c,d,e,f", ["a,b,c,d,e,f"]), delimiter=delimiter)
    assert_close(read(path, delimiter=declared_delimiter).data, ROWS, 0)


@pytest.mark.parametrize("setting", [*({"delimiter": d} for d in ["", ";;", '"', "、"]), {"encoding": "hex"}])
def test_invalid_delimiter_or_encoding_raises(setting):
    with pytest.raises(SurveyError, match=next(iter(setting))):
        Settings(**setting)


@pytest.mark.parametrize("row", [0, 4, 58, 59])
@pytest.mark.parametrize("fragment", ["yyyy", "y,\ny"])
def test_a_very_long_cell(row, fragment, write_file):
    limit = csv.field_size_limit()
    cells = [fragment * 50_000 if number == row else "x" for number in range(60)]
    assert_close(read(write_file(make_rows_with_column("log", cells))).data, ROWS, 0)
    assert csv.field_size_limit() == limit


def test_unused_columns_of_unusual_types_are_ignored(tmp_path, write_file):
    unusual_columns = {
        "key": pa.array([uuid.UUID(int=n).bytes for n in range(60)], getattr(pa, "uuid", pa.binary)()),
        "far": pa.array([4_000_000] * 60, pa.date32()),
        "spans": pa.array([[4_000_000]] * 60, pa.list_(pa.int32())),
    }
    parquet.write_table(pa.table(ANSWERS.to_dict("list") | unusual_columns), tmp_path / "a.parquet")
    assert_close(read(tmp_path / "a.parquet").data, ROWS, 0)
    assert_close(read(write_file(make_rows_with_column("born", ["0000-01-01", "1990-05-05"]))).data, ROWS, 0)


def test_long_ids_with_a_missing_value_keep_precision(tmp_path):
    ids = [123456789012345678 + number for number in range(3)]
    frame = pd.DataFrame({"id": pd.array([*ids, None], "Int64")})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet", frame.dropna().astype("int64")):
        column = load_first_column(source, as_text=[0])
        assert column.retain_rows(np.arange(len(column)) > 0).levels == ids


def test_excel_ids_keep_zero_padding(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [[], ["Wave 1"], *make_rows_with_column("id", range(1, 61))]:
        workbook.active.append([None, *row])
    for cell in workbook.active["B"]:
        cell.number_format = "000000"
    workbook.save(tmp_path / "a.xlsx")
    assert list(read(tmp_path / "a.xlsx", respondent="id").respondent) == [f"{n:06}" for n in range(1, 61)]


def test_na_and_none_are_preserved_in_text_columns(tmp_path, write_file):
    rows = make_rows_with_column("region", ["NA", "None"])
    pd.DataFrame(rows).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    ragged = write_file([*rows, [*rows[1], ""]], "ragged.csv")
    for path in (write_file(rows), ragged, tmp_path / "a.xlsx"):
        assert load_first_column(path, as_text=[0]).levels == ["NA", "None"]


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["1,3", "1,2,4"], ["1,3", "1,2,4"]),
        (",", ["1,3", "2"], ["1,3", 2]),
        (",", ["3,1", "1", "3"], ["3,1", 1, 3]),
        ("\t", ["1,3", "2,4", "2"], ["1,3", "2,4", 2]),
        (",", ["1,3", "2,4"], [1.3, 2.4]),
        (",", ["1,3", "0,8", "1"], [1.3, 0.8, 1]),
        (",", ["3,45", "3"], [3.45, 3]),
        (",", ["1,5", "2,5", "3,5", "2"], [1.5, 2.5, 3.5, 2]),
        (";", ["1,3", "2,4", "2"], [1.3, 2.4, 2]),
    ],
)
def test_multiple_responses_are_distinguished_from_decimal_commas(delimiter, cells, expected, write_file):
    assert set(
        load_first_column(write_file(make_rows_with_column("x", cells), delimiter=delimiter)).value_counts
    ) == set(expected)
