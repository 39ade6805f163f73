"""SPSS .sav output, with legal variable names and the original names in the variable labels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from unicodedata import category

import numpy as np
import pandas as pd
import pyreadstat

from surveyfa.core.series import AnySeries

RESERVED_NAMES = {"all", "and", "by", "eq", "ge", "gt", "le", "lt", "ne", "not", "or", "to", "with"}
MAX_NAME_BYTES, MAX_LABEL_BYTES = 56, 255
"""SPSS allows 64 bytes in a name. The remainder is reserved for a numeric suffix."""
SHORT_NAME_BYTES = 8
CREATION_DATE_BYTES = slice(92, 109)
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,14}")


def write_sav(names: Sequence[str], labels: Sequence[str], columns: Sequence[AnySeries]) -> bytes:
    """Return a .sav file of `columns`, with `names` made legal and `labels` as variable labels."""
    table = pd.DataFrame(dict(zip(make_variable_names(names), map(_convert_column, columns), strict=True)))
    formats = {
        str(name): "F8.3" if pd.api.types.is_float_dtype(source_column) else "F15.0"
        for (name, converted_column), source_column in zip(table.items(), columns, strict=True)
        if pd.api.types.is_float_dtype(converted_column)
    }
    with TemporaryDirectory() as directory:
        path = Path(directory) / "scores.sav"
        pyreadstat.write_sav(
            table,
            str(path),
            column_labels=[_truncate_utf8(label, MAX_LABEL_BYTES) for label in labels],
            variable_format=formats,
            variable_measure={
                name: "scale" if formats.get(name) == "F8.3" else "nominal" for name in table.columns
            },
        )
        content = bytearray(path.read_bytes())
    content[CREATION_DATE_BYTES] = b"01 Jan 0000:00:00"  # fixed, so that the output is reproducible
    return bytes(content)


def _convert_column(column: AnySeries) -> np.ndarray:
    """Return `column` as floats if it is numeric or holds only plain integers, and otherwise as strings.

    Integer IDs must be numeric, to match the data file that the scores will be merged with.
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, unique_values = pd.factorize(column)
    texts = [str(text) for text in unique_values]
    if all(map(_PLAIN_NUMBER.fullmatch, texts)):
        return np.array([*map(float, texts), np.nan])[codes]
    return np.array([*texts, ""], object)[codes]


def make_variable_names(names: Iterable[str]) -> Iterator[str]:
    """Yield a legal SPSS variable name for each of `names`, unique without regard to case.

    The file also stores each name's first `SHORT_NAME_BYTES` bytes, which must be unique too. ReadStat
    compares those by ASCII case only, so names that share them are given the same spelling of them.
    """
    used_names, short_name_spellings = set(RESERVED_NAMES), dict[str, str]()
    for name in names:
        characters = (
            character
            if character.isalpha() or character.isdecimal() or category(character)[0] == "M"
            else " "
            for character in name
        )
        stem = "_".join("".join(characters).split())
        stem = _truncate_utf8(stem if stem[:1].isalpha() else f"v{stem}", MAX_NAME_BYTES)
        variable_name, number = stem, 1
        while variable_name.casefold() in used_names:
            variable_name = f"{stem}_{(number := number + 1)}"
        used_names.add(variable_name.casefold())
        short_name = _truncate_utf8(variable_name, SHORT_NAME_BYTES)
        spelling = short_name_spellings.setdefault(short_name.casefold(), short_name)
        yield variable_name if short_name.isascii() else spelling + variable_name.removeprefix(short_name)


def _truncate_utf8(text: str, max_bytes: int) -> str:
    """Return the longest prefix of `text` that has at most `max_bytes` bytes in UTF-8."""
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")
