"""Recognition of existing data files, which an output replaces only with `overwrite`."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import pandas as pd
lazy import pyreadstat
lazy from python_calamine import CalamineError, CalamineWorkbook

from surveyfa.core.errors import SurveyError

INSPECTED_ROW_COUNT = 200
_FACTOR_CODE = re.compile(r"F\d+")


def check_scores_destination(path: Path, column_names: Collection[str]) -> None:
    """Raise SurveyError if `path` is a non-empty .csv or .sav file that is not a scores file.

    `column_names` are those of the scores that are about to be written, as that file will have them.
    """
    if path.is_file() and path.stat().st_size and not _is_scores_file(path, column_names):
        raise _make_overwrite_error(path, "is not a scores file")


def check_workbook_destination(path: Path) -> None:
    """Raise SurveyError if `path` is a workbook that is not a report, whose first sheet is `contents`."""
    if not zipfile.is_zipfile(path):
        return
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            is_report = workbook.sheet_names[:1] == ["contents"]
    except CalamineError:
        is_report = False
    if not is_report:
        raise _make_overwrite_error(path, "is not a surveyfa report")


def _make_overwrite_error(path: Path, reason: str) -> SurveyError:
    return SurveyError(
        f"{path} exists and {reason}. It may contain data, so it was not overwritten. Choose another output "
        "path, or replace the file with --overwrite (in Python, `overwrite=True`)."
    )


def _is_scores_file(path: Path, column_names: Collection[str]) -> bool:
    """Return whether the file has only identifier and score columns, in any released version's layout."""
    if (table := _read_first_rows(path)) is None:
        return False
    factor_columns = [
        name for name in table.columns if _FACTOR_CODE.fullmatch(name) or f"{name}_mean" in table
    ]
    # Items can be named F1, F2 and so on, but their responses are integers.
    values = table[factor_columns].apply(pd.to_numeric, errors="coerce").stack().dropna()
    if len(values) and (values % 1 == 0).all():
        return False
    other_columns = table.columns.difference([*factor_columns, *column_names])
    has_scores = bool(factor_columns) or len(table.columns.intersection(list(column_names))) > 1
    return other_columns.empty or (has_scores and all(other_columns.str.fullmatch(r".+_mean|segment")))


def _read_first_rows(path: Path) -> pd.DataFrame | None:
    """Return up to `INSPECTED_ROW_COUNT` rows of a .csv or .sav file, or None if it cannot be parsed."""
    if path.suffix.lower() == ".csv":
        try:
            return pd.read_csv(path, nrows=INSPECTED_ROW_COUNT, encoding="utf-8-sig", dtype=str)
        except OSError, ValueError:
            return None
    try:
        return pyreadstat.read_sav(str(path), row_limit=INSPECTED_ROW_COUNT)[0]
    except pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError:
        return None
