"""Filter rows by the `where` setting."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Ints, group_rows_by_code
from surveyfa.reading.cells import Cell, format_raw_cell, is_number, normalise_key, parse_cells
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts.roles import RowMask
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.selection import NameResolver, truncate_middle

WHERE_REASON_PREFIX = "where: "
"""The prefix of a column's name in the keys of the excluded-row counts."""


class RowFilter:
    """The `where` conditions by column, each a list of values or a numeric range."""

    def __init__(self, names: NameResolver, settings: Settings) -> None:
        self.conditions = {
            names.require_name(name, "where"): condition for name, condition in settings.where.items()
        }
        if len(self.conditions) < len(settings.where):
            raise SurveyError(
                f"`where` names a column twice among {format_list(list(settings.where), max_count=None)}. "
                "Give each column one condition."
            )
        self.list_columns = [
            name for name, condition in self.conditions.items() if not isinstance(condition, Mapping)
        ]
        self.excluded_counts: dict[str, int] = {}

    def select_rows(
        self, table: DataTable, columns: Mapping[str, RawColumn], min_row_count: int, source_row_count: int
    ) -> RowMask:
        """Return the mask of the valid rows that satisfy every condition, and set `excluded_counts`.

        A row that fails several conditions is counted under the first. Raises `SurveyError` if the filter
        leaves fewer than `min_row_count` rows.
        """
        is_kept = table.is_valid
        for name, condition in self.conditions.items():
            column = columns[name].retain_rows(table.is_valid)
            is_range = isinstance(condition, Mapping)
            is_match = (
                _match_range(name, column, condition) if is_range else _match_values(name, column, condition)
            )
            self.excluded_counts[WHERE_REASON_PREFIX + name] = int((is_kept & ~is_match).sum())
            is_kept = is_kept & is_match
        if not (excluded_count := sum(self.excluded_counts.values())):
            return is_kept
        if is_kept.sum() < min_row_count:
            count_descriptions = [
                f"{count:,} by '{key.removeprefix(WHERE_REASON_PREFIX)}'"
                for key, count in self.excluded_counts.items()
            ]
            raise SurveyError(
                f"`where` keeps {is_kept.sum():,} of {table.is_valid.sum():,} rows, which is too few. It "
                f"excludes {format_list(count_descriptions)}. Keep more values, or remove a condition."
            )
        # With `wide`, each source row has one row per brand.
        is_excluded = (table.is_valid & ~is_kept).reshape(source_row_count, -1)
        if (is_excluded == is_excluded[:, :1]).all():
            excluded_count = int(is_excluded[:, 0].sum())
        message = make_plural_message(
            "{count} row does not meet `where`, and is left out.",
            "{count} rows do not meet `where`, and are left out.",
            excluded_count,
        )
        table.findings.append(Finding("rows-left-out", message, tuple(self.conditions), "note"))
        return is_kept


def clear_missing_codes(column: RawColumn, codes: Sequence[Cell]) -> RawColumn:
    """Return `column` with the cells that match `codes`, by value or by value label, blank."""
    if not codes:
        return column
    column, missing_keys = column.encode_levels(), {normalise_key(format_raw_cell(code)) for code in codes}
    is_kept = [not spellings & missing_keys for spellings in _get_level_spellings(column)]
    return column.retain_rows(np.array([*is_kept, True])[column.values])


def find_rare_texts(
    columns: Sequence[RawColumn], texts: Iterable[str], respondent_codes: Ints | None
) -> set[str]:
    """Return those of `texts`, normalised, that fewer than five respondents have in any of `columns`.

    `respondent_codes` has a code for each row, or is None if each row is a respondent. A text with commas may
    be a list of values, and is rare if any of those is.
    """
    respondents_by_text: dict[str, set[int]] = {}
    parts_by_key = {normalise_key(text): [normalise_key(part) for part in text.split(",")] for text in texts}
    search_keys = {*parts_by_key, *(part for parts in parts_by_key.values() for part in parts)}
    for column in (column.encode_levels() for column in columns if search_keys):
        rows_by_level = group_rows_by_code(column.values, len(column.levels or ()))
        for spellings, rows in zip(_get_level_spellings(column), rows_by_level, strict=True):
            for spelling in spellings & search_keys:
                respondents = rows if respondent_codes is None else np.unique(respondent_codes[rows])
                respondents_by_text.setdefault(spelling, set()).update(respondents[:MIN_CELL_SIZE].tolist())
    return {
        text
        for text, parts in parts_by_key.items()
        if text
        and any(
            len(respondents_by_text.get(key, ())) < MIN_CELL_SIZE
            for key in ([text] if text in respondents_by_text else parts)
        )
    }


def _get_level_spellings(column: RawColumn) -> list[set[str]]:
    """Return each level's normalised spellings: its raw text, its parsed value and its value label."""
    return [
        {
            normalise_key(format_raw_cell(level)),
            "" if cell is None else normalise_key(format_raw_cell(cell)),
            *([normalise_key(column.value_labels[level])] if level in column.value_labels else []),
        }
        for level, cell in zip(column.levels or (), column.parsed_levels, strict=True)
    ]


def _match_values(name: str, column: RawColumn, entries: Sequence[str]) -> RowMask:
    """Return the mask of the rows whose value is in `entries`. Raise `SurveyError` for an absent value."""
    column = column.encode_levels()
    levels, spellings = column.levels or (), [*_get_level_spellings(column), {""}]
    present_levels = np.unique(column.values).tolist()
    is_selected = np.zeros(len(spellings), bool)

    def find_levels(value: str) -> list[int]:
        """Return the matching level indices, preferring exact text: wave 2024.1 is not wave 2024.10."""
        forms = {
            normalise_key(value),
            *(format_raw_cell(cell) for cell in parse_cells([value]) if isinstance(cell, float)),
        }
        equivalent_levels = [level for level in present_levels if spellings[level] & forms]
        stripped_value = value.strip().removesuffix(".0")
        exact_levels = [
            level
            for level in equivalent_levels
            if level >= 0 and format_raw_cell(levels[level]).strip().removesuffix(".0") == stripped_value
        ]
        return exact_levels if exact_levels and is_number(value) else equivalent_levels

    for entry in entries:
        # A value may contain commas, so `entry` is split only if it matches no level.
        for value in [entry] if find_levels(entry) else entry.split(","):
            if not (matched_levels := find_levels(value)):
                present_labels = [
                    column.value_labels.get(levels[i]) or format_raw_cell(levels[i])
                    for i in present_levels
                    if i >= 0
                ]
                labels_text = (
                    format_list([repr(truncate_middle(text)) for text in present_labels]) or "nothing"
                )
                hint = (
                    suggest_close_match(value, [] if is_number(value) else present_labels[:1000])
                    or f" It holds {labels_text}."
                )
                raise SurveyError(f"`where` keeps '{value}' in '{name}', but no row has that value.{hint}")
            is_selected[matched_levels] = True
    return np.asarray(is_selected[column.values])


def _match_range(name: str, column: RawColumn, bounds: Mapping[str, float]) -> RowMask:
    """Return the mask of the rows within the inclusive `bounds`. Blanks, text and missing codes fail."""
    numbers = np.empty(len(column))
    column.write_numbers(dict.fromkeys(column.missing, np.nan), numbers)
    if np.isnan(numbers).all():
        raise SurveyError(
            f"`where` gives a range for '{name}', but that column holds no numbers. List the values to keep."
        )
    return np.asarray((numbers >= bounds.get("min", -np.inf)) & (numbers <= bounds.get("max", np.inf)))
