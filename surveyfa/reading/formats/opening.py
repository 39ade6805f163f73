"""Select the reader for a source by its file extension. A new format is one entry in `FORMATS`."""

import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.files import expand_home
from surveyfa.core.settings import Settings
from surveyfa.reading.formats.delimited import DelimitedSheet
from surveyfa.reading.formats.frames import DataFrameSheet, ParquetSheet
from surveyfa.reading.formats.labelled import LabelledSheet
from surveyfa.reading.formats.sheet import Sheet, UnreadableError
from surveyfa.reading.formats.workbooks import open_workbook

type Source = str | os.PathLike[str] | pd.DataFrame

FORMATS: frozendict[tuple[str, ...], Callable[[Path, Settings], Sheet]] = frozendict(
    {
        (".csv", ".tsv", ".txt", ".tab", ".dat"): DelimitedSheet,
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"): open_workbook,
        (".sav", ".zsav"): partial(LabelledSheet, "read_sav", user_missing=True),
        (".dta",): partial(LabelledSheet, "read_dta", user_missing=True),
        (".sas7bdat",): partial(LabelledSheet, "read_sas7bdat", user_missing=True),
        (".xpt",): partial(LabelledSheet, "read_xport"),
        (".parquet", ".pq"): ParquetSheet,
    }
)


@contextmanager
def open_sheet(source: Source, settings: Settings) -> Iterator[Sheet]:
    """Yield `source` as a `Sheet`. Within the context, a library's read error becomes a `SurveyError`."""
    if isinstance(source, pd.DataFrame):
        yield DataFrameSheet(source, settings)
        return
    if not isinstance(source, str | os.PathLike):
        raise SurveyError(
            f"`source` must be a file path or a pandas DataFrame, not a {type(source).__name__}."
        )
    path = expand_home(source)
    try:
        yield _select_reader(path)(path, settings)
    except (OSError, UnicodeError, UnreadableError, zipfile.BadZipFile, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise SurveyError(f"Could not read {path}: {error.strerror}.") from None
        raise SurveyError(
            f"{path.name} cannot be read as a {path.suffix} file ({error}). It may be truncated, "
            "password-protected, or in another format or `encoding`. Save or download it again."
        ) from None


def get_source_path(source: Source) -> Path | None:
    """Return the absolute path of `source`, or None for a DataFrame."""
    return None if isinstance(source, pd.DataFrame) else expand_home(source).absolute()


def _select_reader(path: Path) -> Callable[[Path, Settings], Sheet]:
    """Return the reader for `path`. Raise `SurveyError` if it is absent, empty or unsupported."""
    if path.is_dir():
        raise SurveyError(f"{path} is a directory. Give the path of a data file.")
    if not path.exists():
        sibling_names = [sibling.name for sibling in path.parent.glob("*")]
        raise SurveyError(f"There is no file {path}.{suggest_close_match(path.name, sibling_names)}")
    if not path.stat().st_size:
        raise SurveyError(f"{path.name} is empty.")
    for suffixes, reader in FORMATS.items():
        if path.suffix.lower() in suffixes:
            return reader
    supported_suffixes = " ".join(suffix for suffixes in FORMATS for suffix in suffixes)
    raise SurveyError(
        f"{path.name} has an unsupported file extension. The supported extensions are: {supported_suffixes}"
    )
