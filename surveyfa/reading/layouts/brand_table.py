"""Detect a table of means, with one row per brand, when `brand` is not set."""

from collections.abc import Mapping

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.reading.cells import normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.words.vocabulary import is_in_category

MAX_BRAND_ROWS = 50
"""A longer list of names is more likely to be of respondents than of brands."""


def find_brand_column(columns: Mapping[str, RawColumn]) -> str | None:
    """Return the name of the brand column if `columns` are a table of brand means, or else None.

    It must be the only text column and have distinct values. Either its header means "brand", or the numbers
    are mostly non-integers in fewer rows than columns.
    """
    row_count = max(map(len, columns.values()), default=0)
    if row_count > MAX_BRAND_ROWS:
        return None
    text_columns = [
        name for name, column in columns.items() if any(isinstance(cell, str) for cell in column.value_counts)
    ]
    if (
        len(text_columns) != 1
        or sum(isinstance(cell, str) for cell in columns[text_columns[0]].value_counts) < row_count
    ):
        return None
    numbers = [
        cell for column in columns.values() for cell in column.value_counts if not isinstance(cell, str)
    ]
    # Raw responses with fewer rows than columns could not be factor-analysed.
    fractional_count = sum(not number.is_integer() for number in numbers)
    are_means = row_count < len(columns) and 2 * fractional_count > len(numbers)
    return text_columns[0] if are_means or is_in_category("brand", normalise_key(text_columns[0])) else None


def make_brand_means_finding(column_name: str) -> Finding:
    """Return the note that the rows were read as the means of the brands in `column_name`."""
    message = make_message(
        "The rows were read as the means of the brands named in “{column}”. If they are respondents, set "
        "`respondent` to that column.",
        column=column_name,
    )
    return Finding("brand-means", message, (column_name,), "note")
