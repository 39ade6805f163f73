"""Grouping columns into questions: by headers first, then by labels, and last by values."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from surveyfa.reading.plan import QuestionKind
from surveyfa.reading.questions.comparison import (
    collect_label_keys,
    get_label_keys,
    has_compatible_labels,
    has_disjoint_labels,
    has_disjoint_respondents,
    is_scale_established,
)
from surveyfa.reading.questions.profiles import (
    ColumnProfile,
    ProfileBlock,
    drop_empty_columns,
    pool_text_counts,
)
from surveyfa.reading.questions.series import HeaderSeries, find_header_series
from surveyfa.reading.thresholds import MAX_TYPO_SHARE, MIN_BATTERY_SIZE
from surveyfa.reading.words import labels


@dataclass(eq=False)
class ColumnGroup:
    """The columns of one question, which share a response scale."""

    columns: ProfileBlock
    series: HeaderSeries | None
    parts: Sequence[ColumnGroup] = ()
    """The groups that were merged into this one because they have the same labels."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(profile.name for profile in self.columns)

    @cached_property
    def kind(self) -> QuestionKind:
        """The columns' most common kind, or "words" if any has labels. Empty columns are ignored."""
        kinds = Counter(profile.kind for profile in drop_empty_columns(self.columns))
        return "words" if "words" in kinds else kinds.most_common(1)[0][0] if kinds else "empty"

    @property
    def is_grid(self) -> bool:
        """Whether its header series is a survey platform's grid question."""
        return self.series is not None and self.series.is_grid


def group_columns(profiles: Sequence[ColumnProfile], wordings: Mapping[str, str]) -> list[ColumnGroup]:
    """Partition the columns into groups, in file order. A group may be a single column."""
    series = find_header_series([profile.name for profile in profiles], wordings)
    members: dict[Hashable, ProfileBlock] = {}
    for index, (key, adjacent_columns) in enumerate(
        groupby(profiles, lambda profile: series.get(profile.name))
    ):
        members.setdefault(key if key and key.is_grid else index, []).extend(adjacent_columns)
    groups = [
        ColumnGroup(part, key)
        for key, columns in _merge_short_series(list(members.values()), series)
        for run in _split_by_response_format(columns, key)
        for block in _split_by_anchor(run, key is not None and key.is_grid)
        for part in _split_off_non_items(block, key)
    ]
    column_indices = {profile: index for index, profile in enumerate(profiles)}
    return _merge_by_labels(sorted(groups, key=lambda group: column_indices[group.columns[0]]))


def _merge_short_series(
    blocks: list[ProfileBlock], series: Mapping[str, HeaderSeries]
) -> list[tuple[HeaderSeries | None, ProfileBlock]]:
    """Return (series, columns) pairs, with short non-grid series merged into runs of no series.

    Shuffled items (A1, B1, A2) leave each series too short to reveal a scale.
    """
    merged_blocks: list[tuple[HeaderSeries | None, ProfileBlock]] = []
    for columns in blocks:
        key = series.get(columns[0].name)
        if key and not key.is_grid and len(columns) < MIN_BATTERY_SIZE:
            key = None
        if key is None and merged_blocks and merged_blocks[-1][0] is None:
            merged_blocks[-1][1].extend(columns)
        else:
            merged_blocks.append((key, columns))
    return merged_blocks


def _split_by_response_format(columns: ProfileBlock, series: HeaderSeries | None) -> list[ProfileBlock]:
    """Split columns into runs with the same response format.

    An empty column, or a free-text column within a series, does not end a run.
    """
    runs: list[ProfileBlock] = []
    singletons: list[ProfileBlock] = []
    pending_empty: ProfileBlock = []
    label_keys: set[str] = set()
    for profile in columns:
        if profile.kind == "empty":
            pending_empty.append(profile)
        elif profile.kind == "free text" and series:
            singletons.append([profile])
        else:
            if runs and _is_run_continuation(profile, runs[-1][-1], label_keys, series):
                runs[-1] += [*pending_empty, profile]
            else:
                singletons += [[empty_profile] for empty_profile in pending_empty]
                label_keys = set()
                runs.append([profile])
            label_keys.update(get_label_keys(profile) if profile.kind == "words" else ())
            pending_empty = []
    return runs + singletons + [[empty_profile] for empty_profile in pending_empty]


def _is_run_continuation(
    profile: ColumnProfile, previous: ColumnProfile, label_keys: set[str], series: HeaderSeries | None
) -> bool:
    """Return whether a column has the response format of `previous`, given the run's `label_keys`."""
    kinds, is_grid = {profile.kind, previous.kind}, series is not None and series.is_grid
    if "free text" in kinds or profile.has_binary_labels != previous.has_binary_labels:
        return False
    if profile.scale and previous.scale and profile.scale != previous.scale:
        return False
    if (
        len(kinds) > 1
    ):  # a question's endpoint labels, or a slider's high values, may occur in only some columns
        has_endpoint_labels = bool(series) or any(
            map(labels.is_rating_label, profile.text_counts | previous.text_counts)
        )
        return bool(profile.number_counts and previous.number_counts) and (
            is_grid if "measure" in kinds else has_endpoint_labels
        )
    if is_grid:
        return True
    if not series and has_disjoint_respondents(profile, previous):
        return False
    return (
        has_compatible_labels([profile], label_keys)
        if profile.kind == "words"
        else not has_disjoint_labels(profile, previous)
    )


def _split_by_anchor(run: ProfileBlock, is_grid: bool) -> list[ProfileBlock]:
    """Split a run by assigning each column to an adjacent anchor.

    An anchor is a sequence of columns whose responses establish their scale.
    """
    if {profile.kind for profile in drop_empty_columns(run)} not in ({"rating"}, {"words"}):
        return [run]
    segments = [list(segment) for _, segment in groupby(run, _get_scale_signature)]
    anchor_indices = [
        index for index, segment in enumerate(segments) if len(segments) > 1 and _is_anchor(segment)
    ]
    if is_grid and len({_get_scale_signature(segments[index][0]) for index in anchor_indices}) < 2:
        return [run]
    assigned_signatures: dict[ColumnProfile, Hashable] = {}
    for index, segment in enumerate(segments):
        previous_anchors = [segments[anchor] for anchor in anchor_indices if anchor < index]
        next_anchors = [segments[anchor] for anchor in anchor_indices if anchor > index]
        adjacent_anchors = previous_anchors[-1:] + next_anchors[:1]
        for profile in segment:
            assigned_signatures[profile] = (
                _get_scale_signature(profile)
                if index in anchor_indices
                else _find_anchor_signature(profile, adjacent_anchors)
            )
    return [list(block) for _, block in groupby(run, assigned_signatures.__getitem__)]


def _get_scale_signature(profile: ColumnProfile) -> Hashable:
    """Return a hashable value that is equal for columns on the same observed scale."""
    if profile.kind != "rating":
        return frozenset(get_label_keys(profile))
    low, high = profile.observed_range
    return low < 0, high, profile.has_only_ones


def _is_anchor(segment: ProfileBlock) -> bool:
    """Return whether the segment has enough columns and responses to establish its scale."""
    return len(segment) >= MIN_BATTERY_SIZE and segment[0].kind != "empty" and is_scale_established(segment)


def _find_anchor_signature(profile: ColumnProfile, anchors: list[ProfileBlock]) -> Hashable:
    """Return the signature of the nearest anchor whose scale fits the column, or `None`."""
    compatible_anchors = [anchor[0] for anchor in anchors if _is_on_anchor_scale(profile, anchor)]
    nearest = min(compatible_anchors, key=lambda other: _compute_scale_distance(profile, other), default=None)
    return nearest and _get_scale_signature(nearest)


def _compute_scale_distance(profile: ColumnProfile, other: ColumnProfile) -> tuple[bool, float]:
    """Return a sort key: whether the signatures differ, then the difference between the maxima."""
    maximum_difference = (
        abs(profile.observed_range[1] - other.observed_range[1]) if profile.kind == "rating" else 0
    )
    return _get_scale_signature(profile) != _get_scale_signature(other), maximum_difference


def _is_on_anchor_scale(profile: ColumnProfile, anchor: ProfileBlock) -> bool:
    """Return whether a column is on the anchor's scale, allowing typos and one adjacent code."""
    if profile.kind == "empty":
        return True
    if profile.kind == "words":
        return has_compatible_labels([profile], get_label_keys(anchor[0]))
    if anchor[0].has_only_ones:
        return profile.has_only_ones
    low, high = min(1, *(other.observed_range[0] for other in anchor)), anchor[0].observed_range[1]
    minimum, maximum = profile.observed_range
    ratings = Counter({value: n for value, n in profile.number_counts.items() if minimum <= value <= maximum})
    out_of_range_count = sum(n for value, n in ratings.items() if not low - 1 <= value <= high + 1)
    uniform_count = ratings.total() / (high - low + 2)
    return out_of_range_count <= MAX_TYPO_SHARE * ratings.total() and ratings[high + 1] < uniform_count


def _split_off_non_items(block: ProfileBlock, series: HeaderSeries | None) -> list[ProfileBlock]:
    """Return the block's items as one block, and each probable non-item as a block of its own.

    Non-items are removed from the edges. In the interior, only binary and background columns are.
    """
    if len(drop_empty_columns(block)) < 2:
        return [[profile] for profile in block]
    non_items = {profile for profile in block if profile.kind == "empty"}
    if all(profile.kind == "rating" for profile in drop_empty_columns(block)) and not (
        series and series.is_grid
    ):
        non_items |= _find_non_items(drop_empty_columns(block), series)
    item_indices = [index for index, profile in enumerate(block) if profile not in non_items]
    if not item_indices:
        return [[profile] for profile in block]
    start, end = item_indices[0], item_indices[-1] + 1
    # An interior column with a narrow range is probably a skewed item, unless it is 0/1 in a 1-based block.
    one_based_count = sum(profile.observed_range[0] > 0 for profile in block if profile.kind == "rating")
    is_one_based = 2 * one_based_count > len(block)
    suspects = [profile for profile in drop_empty_columns(block[start:end]) if profile in non_items]
    binary_columns = [profile for profile in suspects if is_one_based and profile.observed_range == (0, 1)]
    excluded_columns = [
        profile for profile in suspects if profile in binary_columns or profile.is_in_category("background")
    ]
    items = [profile for profile in block[start:end] if profile not in excluded_columns]
    middle = [items, *([profile] for profile in excluded_columns)]
    return [*_split_off_non_items(block[:start], series), *middle, *_split_off_non_items(block[end:], series)]


def _find_non_items(columns: ProfileBlock, series: HeaderSeries | None) -> set[ColumnProfile]:
    """Return the columns that use under half the scale, and background columns that use less than all."""
    modal_range = Counter(profile.observed_range for profile in columns).most_common(1)[0][0]
    full_range = (
        min(profile.observed_range[0] for profile in columns),
        max(profile.observed_range[1] for profile in columns),
    )
    narrow_columns = {
        profile
        for profile in columns
        if profile.observed_range != modal_range and _is_narrow_range(profile.observed_range, full_range)
    }
    if series:  # an item with a ceiling effect also has a narrow range
        narrow_columns = {profile for profile in narrow_columns if profile.observed_range[0] <= 1}
    background_columns = {profile for profile in columns if profile.is_in_category("background")}
    return narrow_columns | {
        profile for profile in background_columns if not profile.observed_range == modal_range == full_range
    }


def _is_narrow_range(observed_range: tuple[float, float], full_range: tuple[float, float]) -> bool:
    """Return whether `observed_range` is one value, or has under half the steps of `full_range`."""
    return (
        observed_range[0] == observed_range[1]
        or 2 * (observed_range[1] - observed_range[0] + 1) < full_range[1] - full_range[0] + 1
    )


def _merge_by_labels(groups: list[ColumnGroup]) -> list[ColumnGroup]:
    """Merge adjacent groups that share a label set, since a short grid may use too few of its labels."""
    merged_groups: list[ColumnGroup] = []
    for group in groups:
        if merged_groups and _has_same_label_set(previous := merged_groups[-1], group):
            merged_groups[-1] = ColumnGroup(
                previous.columns + group.columns, None, [*(previous.parts or [previous]), group]
            )
        else:
            merged_groups.append(group)
    return merged_groups


def _has_same_label_set(first: ColumnGroup, second: ColumnGroup) -> bool:
    """Return whether two multi-column groups of text responses use the same label set."""
    blocks = first.columns, second.columns
    if not (first.kind == second.kind == "words") or min(map(len, blocks)) < 2:
        return False
    sparser_block, richer_block = sorted(blocks, key=lambda block: len(collect_label_keys(block)))
    sparser_keys, richer_keys = collect_label_keys(sparser_block), collect_label_keys(richer_block)
    if (
        sparser_keys != richer_keys
        and labels.is_complete_set(sparser_keys)
        and labels.is_complete_set(richer_keys)
        and is_scale_established(sparser_block)
    ):
        return False
    counts = pool_text_counts(sparser_block + richer_block)
    unshared_count = sum(
        count for text, count in counts.items() if labels.normalise_label(text) in sparser_keys ^ richer_keys
    )
    is_one_set = sparser_keys < richer_keys or bool(labels.find_containing_sets(sparser_keys | richer_keys))
    is_one_set &= len({profile.scale for profile in sparser_block + richer_block}) == 1
    return unshared_count <= MAX_TYPO_SHARE * counts.total() or (
        is_one_set and not is_scale_established(sparser_block)
    )
