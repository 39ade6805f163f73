"""Every file format gives the same data, and a corrupt file raises `SurveyError`."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet
from support import BFI_ITEMS, assert_close, get_findings, load_bfi

from surveyfa import SurveyError, read
from surveyfa.reading.formats import workbooks

EXPECTED_DATA = load_bfi()[BFI_ITEMS[:6]].head(120)
NAMES = list(EXPECTED_DATA)
ROWS = [["" if np.isnan(v) else str(int(v)) for v in row] for row in EXPECTED_DATA.to_numpy()]
TEXT = "\n".join(map(",".join, [NAMES, *ROWS])) + "\n"
AGREE = ["Strongly disagree", "Disagree", "Slightly disagree", "Slightly agree", "Agree", "Strongly agree"]


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\r\n"),
        TEXT.replace("\n", ",\n"),
        TEXT.replace(",", ", "),
        TEXT.replace(",", "|"),
        TEXT.rstrip(),
        TEXT.replace("\n", "\n   \n", 3),
        "sep=;\n" + TEXT.replace(",", ";"),
        "Wave 1, spring\n\n" + TEXT + "\nSource: our panel\n",
        TEXT + "Mean,4.5,4.2,4.4,4.1,4.3\n",
        TEXT + ",,,,,\n" * 30,
        "\n".join(line.rstrip(",") for line in TEXT.splitlines()),
        ",".join(NAMES) + "\n" + "".join(f"r{i},{','.join(row)}\n" for i, row in enumerate(ROWS)),
        "Warmth,Warmth,Warmth,Order,Order,Order\n" + TEXT,
    ],
    ids=range(14),
)
def test_delimited_text_variants_are_parsed(text, write_file):
    data = read(write_file(text)).data
    assert list(data) == NAMES
    assert_close(data, EXPECTED_DATA, 0)


def test_a_file_without_a_header_loses_no_row(write_file):
    responses = read(write_file(ROWS))
    assert_close(responses.data, EXPECTED_DATA, 0)
    assert get_findings(responses, "no-header")


@pytest.mark.parametrize("names", [list("123456"), ["1.1", "1.2", "1.9", "1.10", "2.1", "2.2"]])
def test_numbered_items_are_a_header(names, write_file):
    assert list(read(write_file([names, *ROWS])).data) == names


def test_repeated_names_are_numbered(write_file):
    assert list(read(write_file([["Q"] * 3 + NAMES[3:], *ROWS])).data)[:3] == ["Q", "Q (2)", "Q (3)"]


@pytest.mark.parametrize(("last", "first"), [("Average", "Good"), ("Good", "Average")])
def test_response_label_is_not_detected_as_a_summary_row(last, first, write_file):
    steps = ["Very poor", "Poor", "Average", "Good", "Excellent"]
    data = read(write_file([["a", "b", "c"], *[[s] * 3 for s in steps], [first] * 3, [last, "", ""]])).data
    assert data["a"].iloc[-1] == steps.index(last) + 1


def test_decimal_and_thousands_marks(write_file):
    rows = [["a", "b", "c"], ["1,5", "1.234,5", "1,250"], ["2,25", "987", "2,500"], ["3", "1.100", "0,750"]]
    assert_close(
        read(write_file(rows, delimiter=";")).data,
        [[1.5, 1234.5, 1.25], [2.25, 987, 2.5], [3, 1100, 0.75]],
        0,
    )
    with pytest.raises(SurveyError, match="decimals, thousands"):
        read(write_file([["a"], ["1,250"], ["2,500"]]), items="a")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[:-6], "row 121 has only"),
        ((TEXT + TEXT.partition("\n")[2] * 200)[:-6], "the last row has only"),
        (TEXT + "1,2,3,4,5,6,7\n" + TEXT[-12:], "row 122 has 7 cells"),
        (TEXT + '1,2,3,4,5,"6\n' + TEXT[-12:], "row 122 has a quotation mark"),
        ("Title\n\n" + TEXT + "\n1,2,33,4,5,6\n", "Column 'A3', row 125, holds 33"),
        (TEXT + TEXT, "120 rows are identical.*row 123"),
        (",".join(NAMES), "no rows"),
        (" \n\n", "empty"),
    ],
    ids=range(8),
)
def test_malformed_text_error_gives_the_file_row_number(text, cause, write_file):
    with pytest.raises(SurveyError, match=cause):
        read(write_file(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_encodings(encoding, write_file):
    names = ["味が良い", "価格が手頃だ", "健康に良い", "高級感がある", "飲みやすい", "接客に満足している"]
    assert list(read(write_file([names, *ROWS], encoding=encoding)).data) == names


def test_a_declared_encoding(write_file):
    path = write_file([["вкус", *NAMES[1:]], *ROWS], encoding="cp1251")
    assert "вкус" in read(path, encoding="cp1251").data
    with pytest.raises(SurveyError, match="encoding"):
        read(path, encoding="utf-8")


def test_sheets(tmp_path):
    second = [NAMES, *ROWS[:50]]
    path = write_workbook(
        tmp_path / "a.xlsx", Notes=[["Read me"]], One=[[], ["Title"], NAMES, *ROWS], Two=second
    )
    assert_close(read(path).data, EXPECTED_DATA, 0)
    assert "Two" in str(get_findings(read(path), "sheet")[0])
    assert len(read(path, sheet="two").data) == len(read(path, sheet=3).data) == 50
    with pytest.raises(SurveyError, match="Did you mean 'Two'"):
        read(path, sheet="Twoo")


def test_workbook_exceeding_size_limits_raises(tmp_path, monkeypatch):
    path = write_workbook(tmp_path / "a.xlsx", One=[NAMES, *ROWS])
    book = openpyxl.load_workbook(path)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(SurveyError, match="cells"):
        read(tmp_path / "far.xlsx")
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(SurveyError, match="unpacks"):
        read(path)


def test_opendocument(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in [NAMES, *ROWS]
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<x><table:table table:name="One">{rows}</table:table></x>')
    assert_close(read(tmp_path / "a.ods").data, EXPECTED_DATA, 0)


def test_spss_missing_ranges_and_labels(tmp_path):
    frame = EXPECTED_DATA.assign(sex=np.tile([1.0, 2, 9], 40))
    frame.loc[[3, 4, 5], "A1"] = [0, 7, 50]
    labels = {name: dict(enumerate([*AGREE, "Don't know"], 1)) for name in NAMES}
    pyreadstat.write_sav(
        frame,
        str(tmp_path / "a.sav"),
        column_labels=[f"How true? - Row {name}" for name in frame],
        variable_value_labels=labels | {"sex": {1: "Man", 2: "Woman"}},
        missing_ranges={"A1": [0, {"lo": 40, "hi": 60}], "sex": [9]},
    )
    responses = read(tmp_path / "a.sav", group="sex")
    assert_close(responses.data, EXPECTED_DATA.assign(A1=EXPECTED_DATA["A1"].drop([3, 4, 5])), 0)
    assert responses.wordings["A2"] == "Row A2"
    assert responses.group.value_counts().to_dict() == {"Man": 40, "Woman": 40}


def test_stata_tagged_missing_values(tmp_path):
    frame = EXPECTED_DATA.astype(object)
    frame.loc[3, "A1"] = "a"
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), missing_user_values={"A1": ["a"]})
    assert_close(read(tmp_path / "a.dta").data, EXPECTED_DATA.assign(A1=EXPECTED_DATA["A1"].drop(3)), 0)


WRITERS = {
    "a.parquet": EXPECTED_DATA.to_parquet,
    "a.xlsx": lambda path: EXPECTED_DATA.to_excel(path, index=False),
    "a.sav": lambda path: pyreadstat.write_sav(EXPECTED_DATA, str(path)),
    "a.zsav": lambda path: pyreadstat.write_sav(EXPECTED_DATA, str(path), compress=True),
    "a.dta": lambda path: pyreadstat.write_dta(EXPECTED_DATA, str(path)),
    "a.xpt": lambda path: pyreadstat.write_xport(EXPECTED_DATA, str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_binary_files_are_read_and_raise_if_truncated(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    assert_close(read(path).data, EXPECTED_DATA, 0)
    assert_close(read(path, items="A2,A4").data, EXPECTED_DATA[["A2", "A4"]], 0)
    content = path.read_bytes()
    for fraction in (0.02, 0.3, 0.61, 0.9):
        path.write_bytes(content[: int(fraction * len(content))])
        with pytest.raises(SurveyError, match=name):
            read(path)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "string", "category", object, "int64[pyarrow]"])
def test_frames_of_any_type(dtype, tmp_path):
    frame = EXPECTED_DATA.astype("Int64").astype(dtype).set_axis([f"r{i}" for i in range(120)])
    original = frame.copy()
    data = read(frame, reverse="A1").data
    assert_close(data, EXPECTED_DATA.assign(A1=7 - EXPECTED_DATA["A1"]), 0)
    assert data.index.equals(frame.index)
    pd.testing.assert_frame_equal(frame, original)
    frame.to_parquet(tmp_path / "a.parquet")
    assert_close(read(tmp_path / "a.parquet").data, EXPECTED_DATA, 0)


def test_a_frames_names_become_text_and_its_index_names_a_cell():
    frame = EXPECTED_DATA.set_axis(range(6), axis=1).set_axis(range(500, 620))
    assert list(read(frame).data) == list("012345")
    frame.loc[503, 2] = 44
    with pytest.raises(SurveyError, match="Column '2', index 503"):
        read(frame)


def test_list_and_date_columns_are_excluded(tmp_path):
    frame = EXPECTED_DATA.assign(tags=[["a", "b"]] * 120, day=pd.date_range("2026-01-01", periods=120))
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert_close(read(source).data, EXPECTED_DATA, 0)


def test_invalid_source_raises(tmp_path, write_file):
    write_file(TEXT, "answers.csv")
    (tmp_path / "book.csv").write_bytes(write_workbook(tmp_path / "a.xlsx", One=ROWS).read_bytes())
    sources = {
        "Did you mean 'answers.csv'": tmp_path / "answer.csv",
        "directory": tmp_path,
        "parquet": write_file(TEXT, "a.pdf"),
        "a.xls cannot be read": write_file(TEXT, "a.xls"),
        "book.csv": tmp_path / "book.csv",
        "ndarray": EXPECTED_DATA.to_numpy(),
        "no rows": pd.DataFrame(),
    }
    for cause, source in sources.items():
        with pytest.raises(SurveyError, match=cause):
            read(source)


def test_format_libraries_load_only_when_needed():
    code = "import sys, surveyfa.core.study_file; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pyreadstat", "python_calamine", "tomlkit"} & set(loaded.split())


def test_headers_that_end_in_a_line_break_above_many_rows(tmp_path):
    rows = "".join(f"{i},{i % 5 + 1},{i % 4 + 1},{(i // 3) % 5 + 1}\n" for i in range(15_000))
    (tmp_path / "a.csv").write_text(f'ID,"One\n","Two\n","Three\n"\n{rows}', encoding="utf-8")
    assert read(tmp_path / "a.csv", items="One:Three", identical_rows="keep").data.shape == (15_000, 3)


def test_unlabelled_summary_rows_are_excluded(tmp_path):
    rows = "".join(f"{i % 5 + 1},{(i // 2) % 5 + 1},{(i // 3) % 5 + 1}\n" for i in range(60))
    (tmp_path / "a.csv").write_text(f"a,b,c\n{rows}3.02,2.95,3.11\n1.41,1.38,1.44\n", encoding="utf-8")
    responses = read(tmp_path / "a.csv", identical_rows="keep")
    assert len(responses.data) == 60
    assert "2 rows of totals" in str(responses.findings[0])


def make_text_with_comments(comments, delimiter=","):
    rows = [[*NAMES, "comment"], *([*row, comments.get(n, "fine")] for n, row in enumerate(ROWS, 2))]
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize(
    "comments",
    [
        {70: '"Great app', 90: 'small on my 55" TV'},
        {20: 'my 55" TV', 70: '"Great app'},
        {70: '"Great app', 71: 'my TV is 55"'},
        {70: '"Great app', 110: 'my TV is 55"'},
    ],
)
def test_unescaped_quotation_marks_spanning_rows_raise(comments, delimiter, write_file):
    with pytest.raises(SurveyError, match="row 70 has a quotation mark"):
        read(write_file(make_text_with_comments(comments, delimiter)), items=NAMES)


@pytest.mark.parametrize(
    "text",
    [
        make_text_with_comments({70: '"a, b, c, d, e, f, g\nthanks"', 80: '"one\n\ntwo,three"'}),
        make_text_with_comments(dict.fromkeys(range(2, 122, 9), r'"he said \"no, thanks\" twice"')),
        "".join(", ".join(f'"{cell}"' for cell in row) + "\n" for row in [NAMES, *ROWS]),
    ],
    ids=["lines", "backslashes", "spaces"],
)
def test_valid_quoting_styles_are_parsed(text, write_file):
    assert_close(read(write_file(text), items=NAMES).data, EXPECTED_DATA, 0)


def test_gb18030_with_an_emoji_is_detected(write_file):
    names = [f"我对这个产品的第{number}项很满意" for number in "一二三四五六"]
    text = (
        make_text_with_comments({9: "很好😀"})
        .replace("fine", "没有意见")
        .replace(",".join(NAMES), ",".join(names))
    )
    assert list(read(write_file(text, encoding="gb18030")).data) == names


def test_duplicate_parquet_column_names_keep_their_data(tmp_path):
    table = pa.table([EXPECTED_DATA[name].to_numpy() for name in NAMES], ["A1", "A2", "A2", "A4", "A5", "C1"])
    parquet.write_table(table, tmp_path / "twice.parquet")
    assert_close(read(tmp_path / "twice.parquet", items="A1:C1").data, EXPECTED_DATA, 0)


def test_workbook_is_read_when_openpyxl_rejects_its_styles(tmp_path):
    book = openpyxl.load_workbook(write_workbook(tmp_path / "a.xlsx", one=[["id", *NAMES]]))
    for number, row in enumerate(ROWS, 1):
        book.active.append([number, *row])
    book.active["A2"].number_format = "0000"
    book.save(tmp_path / "a.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as source_archive,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target_archive,
    ):
        for name in source_archive.namelist():
            target_archive.writestr(
                name, source_archive.read(name).replace(b'family val="2"', b'family val="34"')
            )
    assert [read(tmp_path / f"{name}.xlsx", respondent="id").respondent.iloc[0] for name in "ab"] == [
        "0001",
        "1",
    ]


COVER_ROWS = [["Study", "Pilot", "v2"], ["Fieldwork", "May", "online"], ["Sample", 120, "adults"]]
CODEBOOK_ROWS = [["item", "wording"], *([f"Q{number}", f"Statement {number}"] for number in range(60))]


@pytest.mark.parametrize("first_sheet", [COVER_ROWS, CODEBOOK_ROWS], ids=["cover", "codebook"])
def test_a_descriptive_sheet_before_the_data_is_skipped(tmp_path, first_sheet):
    path = write_workbook(tmp_path / "a.xlsx", About=first_sheet, Responses=[NAMES, *ROWS])
    assert_close(read(path).data, EXPECTED_DATA, 0)


def test_a_short_sheet_of_text_responses_is_preferred_to_a_later_sheet(tmp_path):
    rows = [[cell and AGREE[int(cell) - 1] for cell in row] for row in ROWS[:30]]
    path = write_workbook(tmp_path / "a.xlsx", Responses=[NAMES, *rows], Other=[NAMES, *ROWS])
    assert_close(read(path).data, EXPECTED_DATA.head(30), 0)


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize(
    "comment", ["see\0below", "First line, with commas, and more.\n" * 4000], ids=["nul", "multi-line"]
)
def test_a_comment_does_not_change_how_the_file_is_read(tmp_path, comment, delimiter):
    EXPECTED_DATA.assign(comment=[comment] + [""] * 119).to_csv(
        tmp_path / "a.csv", index=False, sep=delimiter
    )
    assert_close(read(tmp_path / "a.csv", items=NAMES).data, EXPECTED_DATA, 0)
