"""Detect a respondent ID column when `respondent` is not set."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surveyfa.reading.cells import format_raw_cell, is_blank, normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.questions.scales import MAX_RATING
from surveyfa.reading.words.vocabulary import is_in_category

_SCIENTIFIC_NOTATION = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)
"""A long ID that a spreadsheet has rounded, such as 1.23E+15."""


def find_id_columns(names: Iterable[str]) -> list[str]:
    """Return the names that denote a respondent ID, the most explicit first.

    A site's or a collector's ID is not included.
    """
    key_by_name = {name: normalise_key(name) for name in names}
    return [
        name
        for kind in ("respondent_id", "generic_id")
        for name in key_by_name
        if is_in_category(kind, key_by_name[name])
    ]


def is_generic_id(name: str) -> bool:
    """Return whether `name` denotes an ID without stating what it identifies."""
    return is_in_category("generic_id", normalise_key(name))


def has_repeated_values(column: RawColumn) -> bool:
    """Return whether any non-blank value repeats. This fast test lets unique IDs skip further checks."""
    values = column.values
    nonblank_values = values[~np.isnan(values)] if column.levels is None else values[values >= 0]
    return not ((nonblank_values[1:] > nonblank_values[:-1]).all() or pd.Index(nonblank_values).is_unique)


def encode_respondent_ids(name: str, column: RawColumn) -> NDArray[np.intp]:
    """Return a code for each row's ID, -1 if it has none. All are -1 if these are not respondent IDs."""
    column = column.encode_levels()
    texts = [format_raw_cell(level).strip() for level in column.levels or ()]
    is_id = np.array(
        [not (is_blank(text) or _SCIENTIFIC_NOTATION.fullmatch(text)) for text in texts] + [False]
    )
    is_id[:-1] &= np.array([level not in column.missing for level in column.levels or ()], bool)
    counts = np.bincount(column.values[is_id[column.values]], minlength=len(is_id))
    if (counts > 1).sum() == 1 and counts.max() > 2:  # a placeholder for no ID, such as "anonymous" or 0
        is_id[counts.argmax()] = False
    # "Subject" may hold a school subject and "Response" free text, so the values must look like IDs.
    digit_text_count = sum(bool(re.search(r"\d", text)) for text in texts)
    is_id_like = normalise_key(name).endswith("id") or 2 * digit_text_count > len(texts)
    is_id &= is_id_like and np.count_nonzero(counts) > MAX_RATING  # fewer values may be a rating scale
    return np.where(is_id[column.values], column.values, -1)
