"""Cell values, which other tests verify, are written correctly to HTML and to the workbook."""

import html
import re
from dataclasses import replace
from io import BytesIO

import openpyxl
import pytest
from printed import ENGLISH_FORMATTER, assert_printed_numbers, assert_values_match
from studies import STUDY_NAMES, get_study

from surveyfa.document.tables import Table
from surveyfa.writers import excel
from surveyfa.writers.html import render_template
from surveyfa.writers.results_json import serialize_results

BARE_PERCENTAGE_COLUMNS = {("items", "Answers (%)"), ("moves", "")}
"""The (table, span) pairs whose percentages are printed without a percent sign."""


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_a_cells_text_is_its_rounded_value(study_name):
    for table in get_study(study_name).document.get_blocks_by_name(Table).values():
        for column in table.columns:
            is_share = (
                table.name,
                ENGLISH_FORMATTER(column.spanner),
            ) in BARE_PERCENTAGE_COLUMNS and "SD" not in ENGLISH_FORMATTER(column.heading)
            for cell in (cell for cell in column.cells if cell.is_number):
                cell_values = [value for value in (cell.value, cell.upper) if value is not None]
                assert_printed_numbers(
                    cell.render_text(ENGLISH_FORMATTER),
                    [value * (100 if is_share else 1) for value in cell_values],
                )


@pytest.mark.parametrize("study_name", STUDY_NAMES[:2])
def test_each_html_row_has_its_cells_in_order(study_name):
    document = get_study(study_name).document
    tables = [table for table in document.get_blocks_by_name(Table).values() if table.printed]
    section = replace(document.sections[-1], blocks=tables)
    text = render_template(replace(document, sections=[section], render_cache={}))
    for table in tables:
        parts = re.findall(rf'<table aria-labelledby="table-{table.name}-\d+".*?</table>', text, re.DOTALL)
        rows = [re.findall(r"<tr>(.*?)</tr>", part.split("</thead>")[1], re.DOTALL) for part in parts]
        for row_index, row_fragments in enumerate(zip(*rows, strict=True)):
            actual = iter(
                re.findall(r">([^<]+)</t[dh]>", html.unescape("".join(row_fragments).replace("&lt;", "≺")))
            )
            expected = [
                c.cells[row_index].render_text(ENGLISH_FORMATTER)
                for c in table.columns
                if c.cells[row_index].is_number
            ]
            actual = (cell_text.replace("≺", "<").split() for cell_text in actual)
            assert all(cell_text.split() in actual for cell_text in expected), (table.name, row_index)
        assert len(rows[0]) == len(table.columns[0].cells)


@pytest.mark.parametrize("study_name", STUDY_NAMES[:2])
def test_the_workbook_holds_each_value_under_its_heading(study_name):
    document = get_study(study_name).document
    workbook = openpyxl.load_workbook(BytesIO(excel.write_excel(document)))
    for name, table in document.get_blocks_by_name(Table).items():
        sheet_columns = workbook[name].iter_cols(min_row=excel.FIRST_ROW + 1, values_only=True)
        for (heading, cells), (actual_heading, *actual_values) in zip(
            table.iter_flat_columns(ENGLISH_FORMATTER), sheet_columns, strict=True
        ):
            assert actual_heading == heading
            rows = [row_index for row_index, cell in enumerate(cells) if cell.is_number]
            assert_values_match(
                [actual_values[row_index] for row_index in rows],
                [cells[row_index].value for row_index in rows],
                f"{name}: {heading}",
            )


@pytest.mark.parametrize("study_name", STUDY_NAMES[:2])
def test_item_effects_are_neither_computed_nor_shown(study_name):
    study_case = get_study(study_name)
    assert not any(
        hasattr(part, "item_effects")
        for part in (study_case.results.positioning, *study_case.results.preferences.values())
    )
    assert not [
        name
        for name in (*study_case.results.table_names, *study_case.results.figure_names)
        if "effect" in name
    ]
    assert b"item_effects" not in serialize_results(study_case.results, "en")
