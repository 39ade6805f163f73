"""A table written in a random combination of formats is read back unchanged."""

import random

import numpy as np
import openpyxl
import pytest
from support import assert_close

from surveyfa import read

LANGUAGES = {
    "cp1252": (
        ["Qualität", "Größe", "Höflichkeit", "Nähe", "Wärme", "Stärke"],
        ["Nie", "Selten", "Manchmal", "Häufig", "Immer"],
        "Weiß nicht",
    ),
    "cp932": (
        ["味が良い", "価格が手頃だ", "健康に良い", "高級感がある", "飲みやすい", "接客が良い"],
        ["不満", "やや不満", "どちらでもない", "やや満足", "満足"],
        "無回答",
    ),
    "cp950": (
        ["口味很好", "價格合理", "有益健康", "具有高級感", "容易入口", "服務很好"],
        ["非常不同意", "不同意", "普通", "同意", "非常同意"],
        "不知道",
    ),
    "ascii": (
        ["Tasty, fresh", 'Is "cheap"', "Q3; price", "Q4", "Q5", "Q6"],
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"],
        "Don't know",
    ),
}


def make_cell_formatter(choose, label_texts, missing_label):
    """Return a function that formats a response, or NaN, as a cell."""
    format_cell = choose(
        [
            int,
            str,
            "{}.0".format,
            "{},00".format,
            " {} ".format,
            lambda n: label_texts[n - 1],
            lambda n: f"{label_texts[n - 1].upper()} ",
            lambda n: f"{n} - {label_texts[n - 1]}",
        ]
    )
    missing_cell = choose(["", "", " ", "NA", "#N/A", ".", -99, 99, 9, missing_label])
    return lambda value: missing_cell if np.isnan(value) else format_cell(int(value))


def add_metadata(choose, names, body):
    layout = choose(["none", "id", "qualtrics", "surveymonkey"])
    if layout == "none":
        return [names, *body]
    if layout == "id":
        notes = [f'said "{i}",\nthen left' if i % 3 else "" for i in range(len(body))]
        return [["ID", *names, "Comment"], *([i + 1, *row, notes[i]] for i, row in enumerate(body))]
    if layout == "qualtrics":
        metadata_names = ["StartDate", "Status", "ResponseId"]
        header = [
            metadata_names + names,
            metadata_names + [f"Stem - {name}" for name in names],
            ['{"ImportId":"x"}'] * 9,
        ]
        return header + [["2026-01-05", 0, f"R_{i}", *row] for i, row in enumerate(body)]
    header = [["Respondent ID", "Collector ID", "Stem"] + [""] * 5, ["", "", *names]]
    return header + [[9000 + i, 42, *row] for i, row in enumerate(body)]


def add_margins(choose, rows):
    width = len(rows[0])
    title = choose([[], [["Wave 1"]], [["Wave 1"], []], [[], ["Wave 1"], ["Exported in May"], []]])
    footer = choose([[], [[], []], [[], ["Source: panel"]]])
    padded_width, trailing_cells = choose([0, width]), [""] * choose([0, 0, 2])
    return [
        row + [""] * (padded_width - len(row)) + trailing_cells * bool(row) for row in title + rows + footer
    ]


@pytest.mark.parametrize("seed", range(200))
def test_round_trip(seed, write_file, tmp_path):
    choose, rng = random.Random(seed).choice, np.random.default_rng(seed)
    answers = rng.integers(1, 6, (choose([25, 60]), 6)).astype(float)
    answers[rng.random(answers.shape) < 0.05] = np.nan
    legacy_encoding = choose(list(LANGUAGES))
    names, label_texts, missing_label = LANGUAGES[legacy_encoding]
    format_cell = make_cell_formatter(choose, label_texts, missing_label)
    rows = add_margins(choose, add_metadata(choose, names, [list(map(format_cell, row)) for row in answers]))
    settings = {}
    if seed % 6:
        encoding = choose([legacy_encoding, "utf-8", "utf-8-sig", "utf-16"])
        dialect = {
            "delimiter": choose(",;\t|"),
            "lineterminator": choose(["\n", "\r\n"]),
            "quoting": choose([0, 1]),
        }
        path = write_file(rows, encoding=encoding, **dialect)
        if encoding == legacy_encoding and any(
            "Comment" in row for row in rows
        ):  # English text may dominate encoding detection
            settings = {"encoding": legacy_encoding}
    else:
        workbook, path = openpyxl.Workbook(), tmp_path / "answers.xlsx"
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    data = read(path, **settings).data
    assert list(data) == names
    assert_close(data, answers, 0)
