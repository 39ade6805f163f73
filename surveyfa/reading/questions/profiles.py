"""Frequency profiles of single columns, built before neighbouring columns are considered."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Bools
from surveyfa.reading.cells import Cell, are_multi_select_codes, format_raw_cell, is_number
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.plan import QuestionKind
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.scales import ScaleRange
from surveyfa.reading.thresholds import MAX_TYPO_SHARE
from surveyfa.reading.words import labels
from surveyfa.reading.words.labels import MAX_LABEL_COUNT
from surveyfa.reading.words.vocabulary import is_in_category

MAX_LABELLED_POINTS = 3
"""A numeric scale has labels on at most its two endpoints and its midpoint."""


@dataclass(frozen=True)
class ColumnDeclaration:
    """The `scale`, `answers` and `missing_values` settings that apply to one column."""

    scale: ScaleRange | None = None
    answers: Sequence[str] = ()
    missing: Collection[Cell] = ()


@dataclass(eq=False)
class ColumnProfile:
    """The frequencies of a column's distinct cell values.

    Each value is counted in exactly one of `number_counts`, `text_counts` and `missing_counts`.
    """

    name: str
    column: RawColumn
    scale: ScaleRange | None = None
    """The response range, if a setting or an ordered categorical type determines it."""
    number_counts: dict[float, int] = field(default_factory=dict)
    text_counts: dict[str, int] = field(default_factory=dict)
    missing_counts: dict[Cell, int] = field(default_factory=dict)
    labels: dict[str, float] = field(default_factory=dict)
    """The number that each recoded cell value maps to, and under which it is counted."""
    wording: str = ""
    has_declared_answers: bool = False
    """Whether the `answers` setting numbered its responses."""

    @cached_property
    def kind(self) -> QuestionKind:
        """The response format: "rating", "measure", "words" (labels), "free text" or "empty"."""
        if self._has_multiple_selections():
            return "free text"
        if self.text_counts and (
            sum(self.text_counts.values()) > self._count_numeric_responses() or self._has_endpoint_labels()
        ):
            has_repeated_labels = len(self.text_counts) <= min(
                MAX_LABEL_COUNT, sum(self.text_counts.values()) / 2
            )
            rating_label_count = sum(
                n for text, n in self.text_counts.items() if labels.is_rating_label(text)
            )
            return (
                "words"
                if has_repeated_labels or rating_label_count > sum(self.text_counts.values()) / 2
                else "free text"
            )
        if not self.text_counts and self.number_counts.keys() <= scales.UNAMBIGUOUS_CODES:
            return "empty"
        if self.column.levels is None and self.column.is_high_cardinality:
            return "measure"
        return "rating" if scales.are_ratings(self.number_counts) else "measure"

    def _has_multiple_selections(self) -> bool:
        """Return whether cells hold lists such as 1,3. A single one is reported later as a typo."""
        if sum(self.text_counts.values()) < 2:
            return False
        return are_multi_select_codes(
            [*self.text_counts, *map(format_raw_cell, self.number_counts)], self.column.is_comma_delimited
        )

    def _has_endpoint_labels(self) -> bool:
        """Return whether only the endpoints, and perhaps the midpoint, are labels among numbers."""
        numbers = self.number_counts.keys() - scales.CONVENTIONAL_CODES
        if self.scale or len(self.text_counts) > MAX_LABELLED_POINTS or not numbers:
            return False
        frequent_labels = [
            text
            for text, count in self.text_counts.items()
            if count > max(MAX_TYPO_SHARE * self.response_count, 1)
        ]
        required_count = 1 if min(numbers) > 1 else 2
        is_known = any(
            map(labels.is_rating_label, self.text_counts if required_count == 1 else frequent_labels)
        )
        return max(numbers) < scales.LONG_SCALE_MAXIMUM and (
            is_known or len(frequent_labels) >= required_count
        )

    @property
    def has_binary_labels(self) -> bool:
        """Whether all its labels are binary responses, such as Yes and No."""
        return bool(self.labels) and all(labels.parse_binary_label(text) is not None for text in self.labels)

    @property
    def has_only_ones(self) -> bool:
        """Whether 1 is its only rating, as in a checkbox column with blanks for "not selected"."""
        return self.observed_range == (1, 1)

    def is_in_category(self, category: str) -> bool:
        """Return whether the column's name or wording matches `category` in words.toml."""
        return is_in_category(category, self.name) or (
            self.wording != "" and is_in_category(category, self.wording)
        )

    def _count_numeric_responses(self) -> int:
        """Return the number of numeric cells that are not unambiguous missing-value codes."""
        return sum(
            count for number, count in self.number_counts.items() if number not in scales.UNAMBIGUOUS_CODES
        )

    @cached_property
    def observed_range(self) -> ScaleRange:
        """The lowest and highest response of a rating column, or its scale if it was recoded."""
        return self.scale if self.scale and self.labels else scales.find_observed_range(self.number_counts)

    @property
    def response_count(self) -> int:
        """The number of non-missing cells."""
        return sum(self.number_counts.values()) + sum(self.text_counts.values())

    def get_answered_mask(self) -> Bools:
        """Return a mask of the rows that are neither blank nor a missing-value code."""
        return ~np.asarray(
            np.any([self.column.match_rows(cell) for cell in (None, *self.missing_counts)], axis=0)
        )

    def get_all_labels(self) -> dict[str, float]:
        """Return `labels` merged with the file's value labels for the non-missing codes."""
        file_labels = {
            label: self.labels.get(format_raw_cell(code), code)
            for code, label in self.column.value_labels.items()
            if not isinstance(code, str) and code not in self.missing_counts and not is_number(label)
        }
        return file_labels | self.labels

    def recode_labels(self, label_numbers: dict[str, float]) -> None:
        """Record `label_numbers`, and move each label's count to its number."""
        self.labels |= label_numbers
        for text in self.text_counts.keys() & label_numbers:
            number = label_numbers[text]
            self.number_counts[number] = self.number_counts.get(number, 0) + self.text_counts.pop(text)

    def mark_missing(self, cells: Iterable[Cell]) -> None:
        """Move the counts of `cells` to `missing_counts`."""
        for cell in list(cells):
            count = (
                self.text_counts.pop(cell, 0) if isinstance(cell, str) else self.number_counts.pop(cell, 0)
            )
            self.missing_counts[cell] = self.missing_counts.get(cell, 0) + count


type ProfileBlock = list[ColumnProfile]


def drop_empty_columns(block: ProfileBlock) -> ProfileBlock:
    """Return the profiles whose kind is not "empty"."""
    return [profile for profile in block if profile.kind != "empty"]


def pool_number_counts(profiles: Iterable[ColumnProfile]) -> Counter[float]:
    """Return the frequency of each numeric response, summed over the columns."""
    tally: dict[float, int] = {}
    for profile in profiles:
        for number, count in profile.number_counts.items():
            tally[number] = tally.get(number, 0) + count
    return Counter(tally)


def pool_text_counts(profiles: Iterable[ColumnProfile]) -> Counter[str]:
    """Return the frequency of each text response, summed over the columns."""
    return sum((Counter(profile.text_counts) for profile in profiles), Counter[str]())
