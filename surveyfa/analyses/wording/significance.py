"""Marking statistical significance in tables: bold in a report, and asterisks in a manuscript."""

from collections.abc import Iterable
from dataclasses import replace

from surveyfa.analyses.results import Results
from surveyfa.core.cutoffs import SIGNIFICANCE_LEVEL
from surveyfa.core.messages import make_message
from surveyfa.document.tables import Cell, Column, NumberFormat
from surveyfa.document.text import Text

STAR_LEVELS = SIGNIFICANCE_LEVEL, 0.01, 0.001
STARS_NOTE = make_message("*p < .05. **p < .01. ***p < .001.")


def mark_significance(results: Results, column: Column, p_values: Iterable[float]) -> Column:
    """Return `column` with its significant cells in bold, or with asterisks in manuscript style."""
    if results.settings.style == "manuscript":
        return add_stars(column, p_values)
    cells = [
        cell._replace(is_bold=p < SIGNIFICANCE_LEVEL) for cell, p in zip(column.cells, p_values, strict=True)
    ]
    return replace(column, cells=cells)


def describe_significance_marks(results: Results) -> Text:
    """Return the table note that explains the marks of `mark_significance`."""
    return STARS_NOTE if results.settings.style == "manuscript" else make_message("Bold marks p < .05.")


def add_stars(column: Column, p_values: Iterable[float]) -> Column:
    """Return `column` with one, two or three asterisks where p is below .05, .01 or .001."""
    star_counts = [sum(p < level for level in STAR_LEVELS) for p in p_values]
    cells = [
        _add_cell_stars(cell, n, max(star_counts)) for cell, n in zip(column.cells, star_counts, strict=True)
    ]
    return replace(column, cells=cells)


def _add_cell_stars(cell: Cell, star_count: int, max_star_count: int) -> Cell:
    """Return `cell` with `star_count` asterisks, padded to `max_star_count` characters.

    An asterisk is as wide as a digit, so figure spaces keep the decimal points aligned.
    """
    if (number_format := cell.number_format) is None:
        return cell
    stars = "*" * star_count
    padded = stars.ljust(max_star_count, "\N{FIGURE SPACE}")
    return cell._replace(
        number_format=NumberFormat(
            lambda value: number_format.format_value(value) + padded, f'{number_format.excel_code}"{stars}"'
        )
    )
