"""Finding and ranking the batteries that could be the items when `items` is not set."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from surveyfa.reading.questions import scales
from surveyfa.reading.questions.comparison import (
    collect_label_keys,
    get_highest_rating,
    has_compatible_labels,
    has_disjoint_labels,
    has_disjoint_respondents,
    is_scale_established,
)
from surveyfa.reading.questions.grouping import ColumnGroup
from surveyfa.reading.questions.profiles import (
    ColumnProfile,
    ProfileBlock,
    drop_empty_columns,
    pool_number_counts,
)
from surveyfa.reading.thresholds import MIN_BATTERY_SIZE, MIN_CONSISTENT_SHARE, MIN_EVIDENCE_COUNT

MIN_LONG_ID = 1e6
"""Unique integers above this value are identifiers, since no response is so large."""


@dataclass(eq=False)
class Battery:
    """Consecutive questions on the same response scale."""

    groups: list[ColumnGroup]

    @cached_property
    def columns(self) -> ProfileBlock:
        """The profiles of all its columns, in order."""
        return [profile for group in self.groups for profile in group.columns]

    @cached_property
    def is_measure(self) -> bool:
        """Whether it holds counts or continuous measures, as opposed to ratings."""
        return _is_measure(self.groups[0])

    @cached_property
    def is_binary(self) -> bool:
        """Whether it has at most two response categories."""
        if self.groups[0].kind == "words":
            return len(collect_label_keys(self.columns)) <= 2
        tally = pool_number_counts(self.columns)
        return not self.is_measure and scales.find_observed_range(tally)[1] <= (1 if 0 in tally else 2)

    @cached_property
    def is_likely(self) -> bool:
        """Whether it is a likely item set: not binary, measures, or mixed background variables."""
        columns = drop_empty_columns(self.columns)
        if len(columns) < MIN_BATTERY_SIZE or self.is_measure or self.is_binary:
            return False
        if self.groups[0].kind == "words" or any(group.is_grid for group in self.groups):
            return True
        maxima = Counter(profile.observed_range[1] for profile in columns if profile.kind == "rating")
        modal_maximum = maxima.most_common(1)[0][0]
        near_modal_count = sum(
            count for maximum, count in maxima.items() if abs(maximum - modal_maximum) <= 1
        )
        return 2 * near_modal_count > len(columns) and (
            self.has_series or _are_coherent_items(columns, maxima[modal_maximum])
        )

    @property
    def has_series(self) -> bool:
        """Whether any of its questions belongs to a header series."""
        return any(group.series for group in self.groups)

    @property
    def sub_batteries(self) -> list[Battery]:
        """Its questions that have enough columns to be analysed alone, if it has several."""
        parts = [part for group in self.groups for part in group.parts or [group]]
        return [Battery([part]) for part in parts if len(part.columns) >= MIN_BATTERY_SIZE and len(parts) > 1]

    @property
    def response_count(self) -> int:
        """The number of non-missing cells in all its columns."""
        return sum(profile.response_count for profile in self.columns)


def _are_coherent_items(columns: ProfileBlock, same_maximum_count: int) -> bool:
    """Return whether columns in no series are mostly statements, or mostly share one maximum.

    Nearly all of them must also have names that do not denote a background variable.
    """
    non_background_count = sum(not profile.is_in_category("background") for profile in columns)
    if non_background_count < MIN_CONSISTENT_SHARE * len(columns):
        return False
    statement_count = sum(
        not profile.name.isidentifier() or not profile.name.isascii() for profile in columns
    )
    return 2 * max(statement_count, same_maximum_count) > len(columns)


def _is_measure(group: ColumnGroup) -> bool:
    """Return whether the group holds measures, or small integers that form no rating scale."""
    return group.kind == "measure" or (
        group.kind == "rating" and scales.infer_rating_scale(pool_number_counts(group.columns)) is None
    )


def find_batteries(groups: Sequence[ColumnGroup]) -> list[Battery]:
    """Partition the closed, non-empty questions into batteries, the likeliest item set first.

    A battery may be a single column.
    """
    runs: list[list[ColumnGroup]] = []
    open_runs: list[list[ColumnGroup]] = []
    empty_groups: list[ColumnGroup] = []
    for group in groups:
        if group.kind == "empty":
            empty_groups.append(group)
            continue
        if group.kind == "free text":
            open_runs = []
        elif matching_run := next(
            (run for run in open_runs if _is_battery_continuation(group, run[-1])), None
        ):
            series = {matching_run[-1].series, group.series} - {None}
            matching_run += [
                *(empty_group for empty_group in empty_groups if empty_group.series in series),
                group,
            ]
            open_runs = [matching_run]
        else:
            runs.append([group])
            # A single column on another scale does not end the preceding battery.
            is_single_interruption = len(group.columns) == 1 and len(open_runs) == 1
            interrupted_runs = [
                run for run in open_runs if is_single_interruption and len(Battery(run).columns) > 1
            ]
            open_runs = [*interrupted_runs, runs[-1]]
        empty_groups = []
    return sorted(
        map(Battery, runs),
        key=lambda battery: (not battery.is_likely, battery.is_binary, -battery.response_count),
    )


def _is_battery_continuation(group: ColumnGroup, previous_group: ColumnGroup) -> bool:
    """Return whether `group` continues the battery that ends with `previous_group`."""
    profiles = drop_empty_columns(group.columns)
    previous_profiles = drop_empty_columns(previous_group.columns)
    if _is_standalone_question(group, previous_group) or has_disjoint_respondents(
        profiles[0], previous_profiles[-1]
    ):
        return False
    if _is_measure(group) or _is_measure(previous_group):
        return _is_measure(group) and _is_measure(previous_group) and _are_in_same_unit(group, previous_group)
    if group.kind != previous_group.kind or has_disjoint_labels(profiles[0], previous_profiles[-1]):
        return False
    if group.kind == "words":
        may_have_unused_steps = not (
            is_scale_established(profiles) and is_scale_established(previous_profiles)
        )
        return collect_label_keys(profiles) == collect_label_keys(previous_profiles) or (
            may_have_unused_steps and has_compatible_labels(profiles, collect_label_keys(previous_profiles))
        )
    if bool(group.series) != bool(previous_group.series):
        # Most of the columns outside the series must have the series' maximum.
        outside_series, in_series = (
            (previous_profiles, profiles) if group.series else (profiles, previous_profiles)
        )
        maxima = [profile.observed_range[1] for profile in outside_series if profile.kind == "rating"]
        if 2 * maxima.count(get_highest_rating(in_series)) <= len(outside_series):
            return False
    lower, higher = sorted((profiles, previous_profiles), key=get_highest_rating)
    (_, lower_maximum), (_, higher_maximum) = (
        scales.find_observed_range(pool_number_counts(block)) for block in (lower, higher)
    )
    may_have_unused_steps = len(lower) > 1 and not is_scale_established(lower)
    return abs(higher_maximum - lower_maximum) <= (2 if may_have_unused_steps else 0)


def _are_in_same_unit(first: ColumnGroup, second: ColumnGroup) -> bool:
    """Return whether two series of measures have maxima within a factor of 2.

    Measures in no series match each other, since nothing is known about their units.
    """
    if not (first.series and second.series):
        return first.series == second.series
    maxima = [
        max(pool_number_counts(group.columns).keys() - scales.UNAMBIGUOUS_CODES, default=0)
        for group in (first, second)
    ]
    return 2 * min(maxima) > max(maxima)


def _is_standalone_question(*pair: ColumnGroup) -> bool:
    """Return whether the smaller group is one or two columns separate from the adjacent series.

    That holds beside a grid, or when a column has a name such as `education` or `NPS`.
    """
    smaller_group, larger_group = sorted(pair, key=lambda group: len(group.columns))
    if len(smaller_group.columns) >= MIN_BATTERY_SIZE or smaller_group.series or not larger_group.series:
        return False
    categories = "background", "summary", "preference"
    return larger_group.is_grid or any(
        profile.is_in_category(category) for category in categories for profile in smaller_group.columns
    )


def select_default_items(batteries: Sequence[Battery]) -> list[ColumnGroup]:
    """Return the groups to use as items, or an empty list if the user must choose a battery."""
    long_batteries = [battery for battery in batteries if len(battery.columns) >= MIN_BATTERY_SIZE]
    likely_batteries = [battery for battery in long_batteries if battery.is_likely]
    candidates = likely_batteries or [battery for battery in long_batteries if not battery.is_measure]
    if not candidates:
        return _select_measure_groups(batteries)
    max_column_count = max(len(battery.columns) for battery in batteries)
    is_only_candidate = (
        len(candidates) == 1
        and len(candidates[0].columns) == max_column_count
        and (likely_batteries or candidates == long_batteries)
    )
    if is_only_candidate or (len(candidates) == len(batteries) and _are_same_questionnaire(candidates)):
        return [group for battery in candidates for group in battery.groups]
    return []


def _are_same_questionnaire(batteries: Sequence[Battery]) -> bool:
    """Return whether the batteries share respondents, and all or none have labels or a series."""
    first_columns = [drop_empty_columns(battery.columns)[0] for battery in batteries]
    label_or_series_flags = {battery.groups[0].kind == "words" or battery.has_series for battery in batteries}
    return len(label_or_series_flags) == 1 and not any(
        has_disjoint_respondents(*pair) for pair in pairwise(first_columns)
    )


def _select_measure_groups(batteries: Sequence[Battery]) -> list[ColumnGroup]:
    """Return the groups of measures, preferring those in a series, or none if there are ratings.

    Background columns are excluded.
    """
    if any(not battery.is_measure and battery.groups[0].kind != "words" for battery in batteries):
        return []
    measures = [battery for battery in batteries if battery.is_measure]
    in_series = [battery for battery in measures if battery.has_series]
    groups = [group for battery in in_series or measures for group in battery.groups]
    background_columns = {
        profile for group in groups for profile in group.columns if profile.is_in_category("background")
    }
    filtered_groups = [
        ColumnGroup(
            [profile for profile in candidate.columns if profile not in background_columns], candidate.series
        )
        for candidate in groups
    ]
    return [group for group in filtered_groups if group.columns]


def drop_constant_columns(group: ColumnGroup) -> ColumnGroup:
    """Return the group without its empty and constant columns.

    A column of 1s and blanks is kept, since its blanks mean "not selected".
    """
    columns = [
        profile
        for profile in group.columns
        if len(profile.number_counts) + len(profile.text_counts) > 1
        or (profile.number_counts.keys() == {1} and profile.response_count < len(profile.column))
    ]
    return replace(group, columns=columns)


def is_metadata_column(profile: ColumnProfile) -> bool:
    """Return whether the column holds page timings, padding or a serial number."""
    is_timing = profile.kind == "measure" and profile.is_in_category("timing")
    return is_timing or is_padding_column(profile) or _is_serial_number(profile)


def is_padding_column(profile: ColumnProfile) -> bool:
    """Return whether the column is empty and has a name generated by surveyfa, pandas or R."""
    return profile.kind == "empty" and bool(re.fullmatch(r"(column |Unnamed: |\.\.\.|X)\d+", profile.name))


def _is_serial_number(profile: ColumnProfile) -> bool:
    """Return whether the values are unique integers that increase, are very large, or have no gaps."""
    if profile.kind != "measure" or max(profile.number_counts.values()) > 1:
        return False
    numbers = np.empty(len(profile.column))
    profile.column.write_numbers({}, numbers)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) < MIN_EVIDENCE_COUNT or (numbers % 1).any():
        return False
    return bool(
        (np.diff(numbers) > 0).all() or numbers.min() > MIN_LONG_ID or np.ptp(numbers) == len(numbers) - 1
    )
