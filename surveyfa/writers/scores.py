"""Score files with one row for each source row, as CSV or as a labelled SPSS file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd
lazy import pyarrow as pa
lazy from pyarrow import csv

from surveyfa.core.messages import Language, make_message
from surveyfa.core.series import AnySeries
from surveyfa.reading.result import Responses
lazy from surveyfa.writers import spss

SCORE_SUFFIXES = (".csv", ".sav")
FORMULA_PREFIX = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")
"""Matches text that a spreadsheet would evaluate as a formula. A signed number does not match."""


class ScoreColumn(NamedTuple):
    """One column of a scores file, with its SPSS variable label."""

    name: str
    label: str
    values: AnySeries
    """Numbers or text, for each source row."""


def make_score_columns(
    scores: pd.DataFrame | None,
    scale_scores: pd.DataFrame | None,
    lang: Language = "en",
    components: bool = False,
) -> list[ScoreColumn]:
    """Return the factor score columns, followed by the scale score columns.

    A scale's column always ends in `_mean`, so that its name cannot collide with a factor's.
    """
    columns = []
    for name, values in () if scores is None else scores.items():
        label = make_message("{name}: $factor score", name=name).render_text(lang, components=components)
        columns.append(ScoreColumn(str(name), label, values))
    for name, values in () if scale_scores is None else scale_scores.items():
        label = make_message("{name}: mean of the keyed items", name=name).render_text(lang)
        columns.append(ScoreColumn(f"{name}_mean", label, values))
    return columns


def add_identifier_columns(columns: Sequence[ScoreColumn], responses: Responses) -> list[ScoreColumn]:
    """Return `columns` preceded by the respondent, wave and brand columns, with their source values."""
    roles = {"respondent": responses.respondent, "wave": responses.wave, "brand": responses.brand}
    identifiers = [(str(labels.name or role), labels) for role, labels in roles.items() if labels is not None]
    return [*(ScoreColumn(name, name, labels) for name, labels in identifiers), *columns]


def get_column_names(suffix: str, columns: Sequence[ScoreColumn]) -> list[str]:
    """Return the header that `write_scores` gives a file with this `suffix`."""
    if suffix == ".sav":
        return list(spss.make_variable_names(column.name for column in columns))
    names: list[str] = []
    for name, _, _ in columns:
        while _escape_formula(name) in names:
            name += "_"
        names.append(_escape_formula(name))
    return names


def write_scores(suffix: str, columns: Sequence[ScoreColumn]) -> bytes:
    """Return the content of a scores file in the format of `suffix`, ".csv" or ".sav"."""
    return _write_csv(columns) if suffix == ".csv" else spss.write_sav(*zip(*columns, strict=True))


def _write_csv(columns: Sequence[ScoreColumn]) -> bytes:
    """Return `columns` as UTF-8 CSV with a byte order mark, and with formulas escaped."""
    arrays = []
    for _, _, values in columns:
        if pd.api.types.is_numeric_dtype(values):
            arrays.append(pa.array(values, from_pandas=True))
        else:
            codes, unique_values = pd.factorize(values)
            texts = pa.array((_escape_formula(str(text)) for text in unique_values), pa.string())
            arrays.append(texts.take(pa.array(codes, mask=codes < 0)))
    if len(arrays) == 1:
        # Readers skip an empty line, which would shift every later score to the wrong respondent.
        arrays = [arrays[0].cast(pa.string()).fill_null("")]
    sink = pa.BufferOutputStream()
    sink.write("\N{BYTE ORDER MARK}".encode())  # Excel needs it to decode the file as UTF-8
    csv.write_csv(pa.table(arrays, names=get_column_names(".csv", columns)), sink)
    return bytes(sink.getvalue())


def _escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if FORMULA_PREFIX.match(text) else text
