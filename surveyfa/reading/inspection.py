"""Profile and group a sheet's columns, and select the items among them."""

from collections.abc import Collection
from functools import cached_property

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.reading.ambiguities import (
    MAX_LISTED_COUNT,
    AmbiguityError,
    make_selection_error,
    merge_settings,
)
from surveyfa.reading.formats.sheet import MAX_SUMMARY_ROWS, Sheet
from surveyfa.reading.layouts import roles
from surveyfa.reading.layouts.grids import propose_wide_patterns
from surveyfa.reading.layouts.matrix import is_correlation_matrix
from surveyfa.reading.layouts.rows import TableLayout
from surveyfa.reading.layouts.table import DataTable, SheetTable
from surveyfa.reading.plan import SettingsChoice
from surveyfa.reading.questions.batteries import (
    Battery,
    drop_constant_columns,
    find_batteries,
    is_metadata_column,
    select_default_items,
)
from surveyfa.reading.questions.description import make_exclusion_findings
from surveyfa.reading.questions.grouping import ColumnGroup
from surveyfa.reading.questions.ideals import find_ideal_columns
from surveyfa.reading.questions.items import (
    MAX_ITEM_COUNT,
    Declarations,
    check_item_count,
    fill_items_from_scales,
)
from surveyfa.reading.questions.planning import CodingPlanner
from surveyfa.reading.questions.profiles import drop_empty_columns, pool_number_counts
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.thresholds import EXTREME_RATIO, MIN_BATTERY_SIZE
from surveyfa.reading.words.vocabulary import is_in_category

NO_WEIGHT = "none"


class SheetInspection:
    """The candidate columns of a sheet, loaded, profiled and grouped into questions.

    Invalid cell values do not raise an error at this stage.
    """

    def __init__(self, sheet: Sheet, settings: Settings) -> None:
        table = SheetTable(sheet)
        settings, self._weight_findings = _resolve_weight(settings, sheet, table)
        self.layout = layout = TableLayout(table, settings)
        self.settings = settings = fill_items_from_scales(
            settings, layout.names, {*layout.reserved_columns, *layout.table.metadata}
        )
        ideals = find_ideal_columns(layout.names.names) if settings.has_brand_columns else {}
        self.preferences, candidates, self._considered_columns = _select_columns(layout, settings, ideals)
        self._item_by_ideal_column = {
            name: item for name, item in ideals.items() if item in candidates and name not in candidates
        }
        columns = layout.load_columns([*candidates, *self._item_by_ideal_column], self.preferences)
        self.outcomes = self.preferences
        self.preferences = [name for name in self.outcomes if name not in layout.brand_choices]
        _reject_correlation_matrix(sheet, layout.table)
        self._considered_columns = [
            name for name in self._considered_columns if name not in layout.reserved_columns
        ]
        self.planner = CodingPlanner(layout, columns, Declarations(layout.names, settings))
        self.profiles = self.planner.make_profiles(candidates)
        question_profiles = [
            profile for profile in self.profiles if settings.items or not is_metadata_column(profile)
        ]
        self.groups = self.planner.group_profiles(question_profiles)

    @cached_property
    def item_groups(self) -> list[ColumnGroup]:
        """The column groups that hold the items, or an empty list if the user must set `items`."""
        if self.settings.items:
            return self.groups
        # In a pick-any grid, a constant column (an attribute that no respondent selected) is valid data.
        groups = [
            group
            if self.settings.has_brand_columns and pool_number_counts(group.columns).keys() <= {0, 1}
            else drop_constant_columns(group)
            for group in self._detected_groups
        ]
        return [group for group in groups if group.columns] or self._detected_groups

    @cached_property
    def _detected_groups(self) -> list[ColumnGroup]:
        """The automatically selected column groups, in file order, with constant columns still included."""
        if self.settings.items or self._wide_choices:
            return []
        return sorted(select_default_items(self._batteries), key=self._get_group_position)

    @property
    def has_multiple_batteries(self) -> bool:
        """Whether several batteries were selected, so that the user may prefer to omit an ambiguous one."""
        return sum(battery.groups[0] in self._detected_groups for battery in self._batteries) > 1

    @property
    def items(self) -> list[str]:
        """The names of the selected items, in file order."""
        return self.layout.names.sort_in_file_order(
            name for group in self.item_groups for name in group.names
        )

    @cached_property
    def ideal_columns(self) -> dict[str, str]:
        """A mapping from ideal-rating column to its item, with at most one column per item."""
        items = set(self.items)
        column_by_item = {item: name for name, item in self._item_by_ideal_column.items() if item in items}
        return {name: item for item, name in column_by_item.items()}

    @property
    def findings(self) -> list[Finding]:
        """The findings on the file's stored weight and on the columns that were not used as items."""
        items = self.items
        detected_columns = {name for group in self._detected_groups for name in group.names}
        constant_columns = self.layout.names.sort_in_file_order(detected_columns - {*items})
        return self._weight_findings + make_exclusion_findings(
            self._considered_columns, self.profiles, items, constant_columns
        )

    def list_item_choices(self, max_count: int | None = None) -> list[SettingsChoice]:
        """Return the candidate item selections, each with the settings that read it.

        `max_count` limits the single batteries. Brand layouts come first, and all batteries together last.
        """
        choices = [
            self.planner.make_choice(battery, self.preferences)
            for battery in self._candidate_batteries[:max_count]
        ]
        if self.has_multiple_batteries:
            all_batteries_choice = self.planner.make_choice(Battery(self.item_groups), self.preferences)
            choices.append(all_batteries_choice._replace(about="All of them"))
        current_settings = self.settings.model_dump()
        choices = [
            choice._replace(settings=merge_settings(current_settings, choice.settings)) for choice in choices
        ]
        return self._wide_choices + choices

    @cached_property
    def _candidate_batteries(self) -> list[Battery]:
        """The batteries to offer to the user, with their parts."""
        large_batteries = [battery for battery in self._batteries if len(battery.columns) >= MIN_BATTERY_SIZE]
        batteries = large_batteries or self._batteries
        with_parts = [part for battery in batteries for part in (battery, *battery.sub_batteries)]
        if len(with_parts) <= MAX_LISTED_COUNT:
            return with_parts
        # Complete batteries come first, so that truncating the list drops only their parts.
        return batteries + [part for battery in batteries for part in battery.sub_batteries]

    def make_item_selection_error(self) -> AmbiguityError:
        """Return the `AmbiguityError` that asks the user to set `items` or `wide`, with the choices."""
        name = self.layout.table.name
        if not self._batteries:
            return AmbiguityError(
                f"{name} has no columns of ratings or numbers. Check that it is the intended file and "
                "`sheet`, or set `items`."
            )
        if self._wide_choices:
            problem = "repeats the same questions, as a brand study does. Set `wide` or `items`"
        elif any(len(battery.columns) >= MIN_BATTERY_SIZE for battery in self._batteries):
            problem = "has several candidate sets of items. Set `items` to one or more of these"
        else:
            problem = "has no battery of three or more ratings. Set `items` to some of these columns"
        question = f"{name} {problem}, by adding the flags below your choice:"
        unlisted_count = len(self._candidate_batteries[MAX_LISTED_COUNT:])
        return make_selection_error(
            question, self.list_item_choices(MAX_LISTED_COUNT), self.layout.names, unlisted_count
        )

    def _get_group_position(self, group: ColumnGroup) -> int:
        return self.layout.names.names.index(group.names[0])

    @cached_property
    def _batteries(self) -> list[Battery]:
        return find_batteries(self.groups)

    @cached_property
    def _wide_choices(self) -> list[SettingsChoice]:
        """Proposed `wide` settings, if the file looks like a brand study but is not declared as one."""
        if self.settings.has_brand_columns:
            return []
        names = [
            profile.name for battery in self._batteries for profile in drop_empty_columns(battery.columns)
        ]
        names = self.layout.names.sort_in_file_order(names)
        return propose_wide_patterns(
            [self.layout.table.wordings.get(name, name) for name in names]
        ) or propose_wide_patterns(names)


def _resolve_weight(settings: Settings, sheet: Sheet, table: DataTable) -> tuple[Settings, list[Finding]]:
    """Return `settings` with the file's stored weight as the default `weight`, and a note if it is used.

    SPSS applies the weight that a file was saved with, so its results are the weighted ones. `weight="none"`
    disables it.
    """
    if settings.weight == NO_WEIGHT and not NameResolver(table.names).find_name(NO_WEIGHT):
        return settings.model_copy(update={"weight": None}), []
    if settings.weight is not None or sheet.weight is None:
        return settings, []
    message = make_message(
        "The file was saved as weighted by “{column}”, so that weight was used. Set `weight` to none to "
        "leave it out.",
        column=sheet.weight,
    )
    weighted_settings = settings.model_copy(update={"weight": sheet.weight})
    return weighted_settings, [Finding("file-weight", message, level="note")]


def _select_columns(
    layout: TableLayout, settings: Settings, ideal_columns: Collection[str]
) -> tuple[list[str], list[str], list[str]]:
    """Return the preference columns, the candidate items, and the candidates including metadata."""
    names = layout.names
    metadata = layout.table.metadata | {*ideal_columns}
    reserved_columns = set(layout.reserved_columns)
    preferences = names.select_names(settings.preference, "preference", reserved_columns | metadata)
    reserved_columns.update(preferences)
    if settings.items:
        items = names.sort_in_file_order(
            names.select_names(settings.items, "items", reserved_columns | metadata)
        )
        considered_columns = names.select_names(settings.items, None, reserved_columns) if metadata else items
    else:
        considered_columns = [name for name in names.names if name not in reserved_columns]
        skipped_columns = metadata | layout.table.unmatched_items
        items = [
            name
            for name in considered_columns
            if name not in skipped_columns and not is_in_category("identifier", name)
        ]
        items = [name for name in items if not (settings.wide and _is_outcome_question(name))]
    # A transposed table has far too many columns, and is rejected before they are loaded.
    if settings.items or len(items) > EXTREME_RATIO * MAX_ITEM_COUNT:
        check_item_count(items)
    if settings.items and not items:
        raise SurveyError(f"`items={list(settings.items)}` matches no column that can be an item.")
    by_role = {role: [name] for role, name in layout.roles.items()}
    roles.check_disjoint_roles({"items": items, "preference": preferences} | by_role)
    roles.check_disjoint_roles({"items": items, "criteria": layout.criteria})
    return preferences, items, considered_columns


def _is_outcome_question(name: str) -> bool:
    """Return whether `name` is a stand-alone preference question, such as "Do you like it?".

    A phrase such as "Overall quality" is not, since it may be a row of the grid.
    """
    return name.endswith(("?", "\N{FULLWIDTH QUESTION MARK}", "…")) and is_in_category("preference", name)


def _reject_correlation_matrix(sheet: Sheet, table: DataTable) -> None:
    """Raise `SurveyError` if the sheet is a correlation matrix and not raw responses.

    A matrix is square, apart from a column of names and its summary statistics.
    """
    if abs(len(table.names) - len(table.index)) <= MAX_SUMMARY_ROWS + 1 and is_correlation_matrix(sheet):
        raise SurveyError(
            f"{table.name} is a correlation matrix, not raw responses. Set `sample_size` to the number of "
            "respondents from which it was computed."
        )
