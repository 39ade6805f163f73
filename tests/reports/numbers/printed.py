"""Parsers and assertions for the numbers in a report's messages, tables and figures."""

import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from string import Formatter
from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.wording import factor_labels
from surveyfa.core.messages import Message
from surveyfa.document.blocks import Chart
from surveyfa.document.tables import Table
from surveyfa.document.text import TextFormatter
from surveyfa.reports.contents import build_report
from surveyfa.writers.figures.figure_renderer import get_figure_renderer

ENGLISH_FORMATTER = TextFormatter("en")
NUMBER_PATTERN = re.compile(r"(<\s)?(?<![\w.])([−+]?(?:\d+(?:,\d{3})*(?:\.\d+)?|\.\d+))(?!\w|\.\d)(%?)")
CITED_YEAR_PATTERN = re.compile(r", (19|20)\d\d\b")
PAIR_LABELLED_TABLES = ("residuals", "correlation-intervals")


class PrintedNumber(NamedTuple):
    """A number parsed from text. With `is_bound`, it is an upper bound such as "< .001"."""

    value: float
    unit: float
    """The value of one unit in the last printed digit."""
    is_bound: bool

    def is_rounding_of(self, exact):
        return exact < self.value if self.is_bound else abs(exact - self.value) <= 0.502 * self.unit


def parse_numbers(text):
    """Return the numbers in `text`, with percentages as fractions and without citation years."""
    numbers = []
    for bound, digits, percent in NUMBER_PATTERN.findall(CITED_YEAR_PATTERN.sub("", text)):
        scale, value = 0.01 if percent else 1, float(digits.replace("−", "-").replace(",", ""))
        numbers.append(PrintedNumber(value * scale, scale / 10 ** len(digits.partition(".")[2]), bool(bound)))
    return numbers


def extract_field_numbers(value, spec=""):
    """Return the numbers that a message's fields print, in reading order, ignoring its literal text."""
    if isinstance(value, Message):
        parts = Formatter().parse(value.template)
        return [
            n for _, name, spec, _ in parts if name for n in extract_field_numbers(value.values[name], spec)
        ]
    if isinstance(value, list | tuple):
        return [n for member in value for n in extract_field_numbers(member)]
    return parse_numbers(Message(f"{{x:{spec}}}", {"x": value}).render_text())


def assert_printed_numbers(numbers, expected):
    """Assert that each printed number is the rounded value of the corresponding `expected` one."""
    numbers = parse_numbers(numbers) if isinstance(numbers, str) else numbers
    actual, expected = [number.value for number in numbers], [float(exact) for exact in expected]
    assert len(actual) == len(expected), f"printed {actual}, expected {expected}"
    assert all(map(PrintedNumber.is_rounding_of, numbers, expected, strict=False)), (
        f"printed {actual}, expected {expected}"
    )


def assert_values_match(actual, expected, label=""):
    """Assert elementwise equality, with a relative tolerance of 1e-4 and an absolute one of 2e-5."""
    np.testing.assert_allclose(
        np.asarray(actual, float), np.asarray(expected, float), rtol=1e-4, atol=2e-5, err_msg=label
    )


def iter_messages(part):
    """Yield every `Message` in a part of a document, recursively."""
    if isinstance(part, Message):
        yield part
    elif is_dataclass(part):
        yield from iter_messages([getattr(part, field.name) for field in fields(part)])
    elif isinstance(part, Mapping | list | tuple):
        for member in part.values() if isinstance(part, Mapping) else part:
            yield from iter_messages(member)


def assert_report_numbers(results, phrase, *expected):
    """Assert that `phrase` is in the report, and that every message with it prints the `expected` numbers."""
    matches = [m for m in iter_messages(build_report(results, "en")) if phrase in m.render_text()]
    assert matches, f"nothing says '{phrase}'"
    for message in matches:
        assert_printed_numbers(extract_field_numbers(message), expected)


def get_table_cells(document, name, factors=()):
    """Return a table's cells by row label and heading, with factor codes (F1...) replaced by names."""
    names = {f"F{n}": factor for n, factor in enumerate(factors, 1)}

    def normalise_label(label):
        label = re.sub(r"^F\d+ (?=\w)| \(R\)$", "", label)
        return re.sub(r"\bF\d+\b", lambda code: names.get(code[0], code[0]), label)

    columns = list(document.get_blocks_by_name(Table)[name].iter_flat_columns(ENGLISH_FORMATTER))
    stubs = [column for _, column in columns[: 1 + (name in PAIR_LABELLED_TABLES)]]
    labels = [
        " & ".join(normalise_label(ENGLISH_FORMATTER(cell.value)) for cell in row)
        for row in zip(*stubs, strict=True)
    ]
    return pd.concat(
        [pd.Series(column, labels, object, normalise_label(heading)) for heading, column in columns], axis=1
    )


def get_numeric_values(table):
    """Return the values of the columns that have numeric cells, with NaN for other cells."""
    numeric = table.loc[:, table.map(lambda cell: cell.is_number).any().to_numpy()]
    return numeric.map(lambda cell: cell.value if cell.is_number else np.nan).astype(float)


def draw_panels(document, name):
    """Draw the chart `name`, and return its matplotlib axes."""
    return get_figure_renderer(document).get_figure(document.get_blocks_by_name(Chart)[name].drawing).axes


def find_factor(text, results):
    """Return the first factor whose name or description occurs in `text`."""
    return next(
        f for f in results.naming if f in text or factor_labels.format_dimension_label(results, f) in text
    )


def get_panel_texts(panel):
    return [text.get_text().replace("\n", " ") for text in panel.texts]
