"""Grouping columns by their headers: the rows of a grid question, or a numbered series."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from surveyfa.reading.cells import split_stem_and_row
from surveyfa.reading.plan import GroupingBasis


class HeaderSeries(NamedTuple):
    """The stem that several headers share, and whether it comes from their names or wordings."""

    stem: str
    basis: GroupingBasis
    is_grid: bool
    """Whether the platform defines it as one question. Q1, Q2 and Q3 may each have a different scale."""


def _make_name_rule(expression: str) -> Callable[[str, str], str | None]:
    """Return a rule whose stem is group 1 of `expression`, matched against the column name."""
    compiled = re.compile(expression)
    return lambda name, _: match[1] if (match := compiled.fullmatch(name)) else None


def _extract_wording_stem(_: str, wording: str) -> str | None:
    return parts[0] if (parts := split_stem_and_row(wording)) else None


_STEM_RULES: list[tuple[Callable[[str, str], str | None], GroupingBasis, bool]] = [
    (_make_name_rule(r"(\w+)\[\w+\](?:\. .*)?"), "names", True),  # AA[SQ001]
    # Q3_12, Q3r12
    (_make_name_rule(r"(.*[^\d_.]\d+(?:\.\d+)?[a-zA-Z]?[_r#])\d+[a-zA-Z_]{0,2}"), "names", True),
    (_extract_wording_stem, "wording", True),
    (_make_name_rule(r"(\D*[^\W\d]\D*)\d+(?:[a-zA-Z_]\S*)?"), "names", False),  # calm_1, B2trust
    (_make_name_rule(r"([^\s_.]*[^\s_.\d][_.])\S+"), "names", False),  # trust_police
]
"""(stem extractor, basis, is_grid), in descending order of reliability."""


def find_header_series(names: Sequence[str], wordings: Mapping[str, str]) -> dict[str, HeaderSeries]:
    """Return each column's series, if any, by the most reliable stem that it shares with another."""
    series_by_name: dict[str, HeaderSeries] = {}
    for rule, basis, is_grid in _STEM_RULES:
        members: dict[str, list[str]] = {}
        for name in names:
            if name not in series_by_name and (stem := rule(name, wordings.get(name, name))):
                members.setdefault(stem, []).append(name)
        for stem, columns in members.items():
            if len(columns) > 1:
                series_by_name |= dict.fromkeys(columns, HeaderSeries(stem, basis, is_grid))
        if basis == "wording":
            series_by_name |= _find_dashed_rows(members)
    return series_by_name


def _find_dashed_rows(members: Mapping[str, list[str]]) -> dict[str, HeaderSeries]:
    """Return the series of grid rows whose own text has a dash, as in "Rate it - Cheap - or dear".

    Splitting at the last dash gives such a row a stem of its own.
    """
    singleton_stems = {
        columns[0]: stem.partition(" - ")[0] for stem, columns in members.items() if len(columns) == 1
    }
    return {
        name: HeaderSeries(stem, "wording", True)
        for name, stem in singleton_stems.items()
        if len(members.get(stem, ())) > 1
    }
