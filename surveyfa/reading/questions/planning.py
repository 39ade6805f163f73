"""Coding the selected questions, and collecting all ambiguities before any error is raised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from surveyfa.reading.ambiguities import collect_proposed_changes, convert_to_settings
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts.rows import TableLayout
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.numeric_conversion import find_invalid_cells
from surveyfa.reading.plan import Ambiguity, Question, SettingsChoice
from surveyfa.reading.questions.batteries import Battery, drop_constant_columns
from surveyfa.reading.questions.coding import QuestionCoder
from surveyfa.reading.questions.description import describe_battery
from surveyfa.reading.questions.grouping import ColumnGroup, group_columns
from surveyfa.reading.questions.items import Declarations
from surveyfa.reading.questions.profiles import ColumnProfile
from surveyfa.reading.selection import NameResolver


@dataclass(frozen=True)
class CodingPlanner:
    """Profiles, groups and codes the columns of one table under the user's declarations."""

    layout: TableLayout
    columns: Mapping[str, RawColumn]
    declarations: Declarations

    @property
    def table(self) -> DataTable:
        return self.layout.table

    @property
    def names(self) -> NameResolver:
        return self.layout.names

    def make_profiles(self, names: Sequence[str]) -> list[ColumnProfile]:
        """Return the item profile of each named column, with its wording attached."""
        profiles = [self.declarations.make_item_profile(name, self.columns[name]) for name in names]
        for profile in profiles:
            profile.wording = self.table.wordings.get(profile.name, "")
        return profiles

    def group_profiles(self, profiles: Sequence[ColumnProfile]) -> list[ColumnGroup]:
        """Partition the profiles into questions, using the table's wordings."""
        return group_columns(profiles, self.table.wordings)

    def infer_group_codings(
        self, groups: Sequence[ColumnGroup], preferences: Sequence[str] = ()
    ) -> tuple[QuestionCoder, list[Question]]:
        """Code the item groups and then the `preferences`. Return the coder and the questions."""
        coder, items = QuestionCoder(), [profile for group in groups for profile in group.columns]
        questions = [self._make_question(group, coder.infer_codings(group, items), coder) for group in groups]
        codings = dict(coder.codings)
        for name in preferences:
            profile = self.declarations.make_preference_profile(
                name, self.columns[name], codings, coder.findings
            )
            group = ColumnGroup([profile], None)
            questions.append(
                self._make_question(group, coder.infer_codings(group, items, is_preference=True), coder)
            )
        return coder, questions

    def collect_all_ambiguities(
        self, questions: Sequence[Question], preferences: Sequence[str] = ()
    ) -> list[Ambiguity]:
        """Return the ambiguities of the questions, followed by those of the rows."""
        names = [name for question in questions for name in question.columns]
        return self.collect_ambiguities(questions, preferences) + self.layout.find_row_ambiguities(
            self.names.sort_in_file_order(names)
        )

    def collect_ambiguities(
        self, questions: Sequence[Question], preferences: Sequence[str] = ()
    ) -> list[Ambiguity]:
        """Return the questions' ambiguities, including those that accepting the proposals reveals.

        Resolving one can reveal the next: first the labels, then an endpoint, then out-of-range cells.
        """
        names = [name for question in questions for name in question.columns]
        items = self.names.sort_in_file_order(name for name in names if name not in preferences)
        ambiguities: dict[str, Ambiguity] = {}
        while True:
            applied_changes = set(collect_proposed_changes(ambiguities.values()))
            ambiguities |= {
                ambiguity.text: ambiguity for question in questions for ambiguity in question.doubts
            }
            changes = collect_proposed_changes(ambiguities.values())
            if applied_changes.issuperset(changes):
                return list(ambiguities.values())
            planner = replace(self, declarations=self.declarations.apply_changes(changes))
            questions = planner.infer_column_codings(items, preferences)[1]

    def infer_column_codings(
        self, items: Sequence[str], preferences: Sequence[str] = ()
    ) -> tuple[QuestionCoder, list[Question]]:
        """Profile, group and code the named columns. Return the coder and the questions."""
        return self.infer_group_codings(self.group_profiles(self.make_profiles(items)), preferences)

    def make_choice(self, battery: Battery, preferences: Sequence[str]) -> SettingsChoice:
        """Return the settings that select a battery's non-constant columns and accept its proposals."""
        names = [name for group in battery.groups for name in drop_constant_columns(group).names]
        items = self.names.sort_in_file_order(names or [profile.name for profile in battery.columns])
        questions = self.infer_column_codings(items, preferences)[1]
        ambiguities = self.collect_all_ambiguities(questions, preferences)
        proposed_settings = convert_to_settings(collect_proposed_changes(ambiguities), self.names)
        settings = {"items": self.names.format_selector(items, self.table.metadata)} | proposed_settings
        return SettingsChoice(settings, describe_battery(battery, self.table.wordings), tuple(ambiguities))

    def _make_question(
        self, group: ColumnGroup, ambiguities: list[Ambiguity], coder: QuestionCoder
    ) -> Question:
        codings = {name: coder.codings[name] for name in group.names}
        for name, coding in codings.items() if not ambiguities else ():
            ambiguities += find_invalid_cells(self.table, name, self.columns[name], coding)
        first_name, series = group.names[0], group.series
        has_labels = group.kind == "words" or any(profile.column.value_labels for profile in group.columns)
        missing_cells = [
            cell for profile in group.columns for cell, count in profile.missing_counts.items() if count
        ]
        return Question(
            group.names,
            series.stem
            if series and series.basis == "wording"
            else self.table.wordings.get(first_name, first_name),
            series.basis if series else "labels" if has_labels else "values",
            group.kind,
            codings[first_name].scale,
            {label: number for coding in codings.values() for label, number in coding.labels.items()},
            tuple(dict.fromkeys(missing_cells)),
            tuple(ambiguities),
        )
