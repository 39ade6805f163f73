"""Applying the user's settings to the item and preference columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import Cell, format_raw_cell
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.plan import SettingChange
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.column_recoding import make_column_profile
from surveyfa.reading.questions.profiles import ColumnDeclaration, ColumnProfile
from surveyfa.reading.result import Coding
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.words import labels

MAX_ITEM_COUNT = 2000
"""Run time is cubic in the number of items, and no questionnaire approaches this limit."""


class Declarations:
    """The `scale`, `answers` and `missing_values` settings, resolved by column."""

    def __init__(self, names: NameResolver, settings: Settings) -> None:
        self._settings = settings
        self._scales = names.expand_patterns(settings.scale, "scale")
        self._answers = names.expand_patterns(settings.answers, "answers")
        self._missing = names.expand_patterns(settings.missing_values, "missing_values")

    def apply_changes(self, changes: Iterable[SettingChange]) -> Declarations:
        """Return a copy with `changes` added to the declarations."""
        updated = copy(self)
        updated._scales = dict(self._scales)
        updated._answers = dict(self._answers)
        updated._missing = dict(self._missing)
        tables: dict[str, Any] = {
            "scale": updated._scales,
            "answers": updated._answers,
            "missing_values": updated._missing,
        }
        for setting, columns, value in changes:
            tables[setting] |= {name: [*tables[setting].get(name, ()), value] for name in columns}
        return updated

    def make_item_profile(self, name: str, column: RawColumn) -> ColumnProfile:
        """Return an item's profile, with the settings for all items and for this column applied."""
        settings = self._settings
        return self._make_profile(name, column, settings.scale.get("*"), settings.missing_values.get("*", ()))

    def make_preference_profile(
        self, name: str, column: RawColumn, item_codings: Mapping[str, Coding], findings: list[Finding]
    ) -> ColumnProfile:
        """Return a preference column's profile, with the settings applied.

        A preference has its own scale, so a missing-value code set for all items may be a valid response.
        Such a code is kept, and reported in `findings`.
        """
        codes = self._settings.missing_values.get("*", ())
        profile = self._make_profile(name, column, None, codes)
        column_codes = [code for code_list in self._missing.get(name, ()) for code in code_list]
        global_codes = [code for code in codes if code not in column_codes]
        if valid_codes := _find_valid_codes(
            global_codes, profile, {coding.scale for coding in item_codings.values()}
        ):
            profile = self._make_profile(
                name, column, None, [code for code in codes if code not in valid_codes]
            )
            message = make_message(
                "In “{column}”, {codes} was read as an answer, because that column has a scale of its own. "
                "If it means no answer there too, name the column in `missing_values`.",
                column=name,
                codes=[format_raw_cell(code) for code in valid_codes],
            )
            findings.append(Finding("code-kept", message, (name,)))
        return _apply_item_labels(item_codings, profile) if profile.kind == "words" else profile

    def _make_profile(
        self,
        name: str,
        column: RawColumn,
        default_scale: scales.ScaleRange | None,
        global_codes: Sequence[Cell],
    ) -> ColumnProfile:
        declaration = ColumnDeclaration(
            self._scales.get(name, [default_scale])[-1],
            self._answers.get(name, [self._settings.answers.get("*", ())])[-1],
            [*global_codes, *(code for code_list in self._missing.get(name, ()) for code in code_list)],
        )
        return make_column_profile(name, column, declaration)


def _apply_item_labels(item_codings: Mapping[str, Coding], profile: ColumnProfile) -> ColumnProfile:
    """Recode the column with an item's label set, if its own labels are an incomplete subset of it."""
    response_labels = [text for text in profile.text_counts if not labels.can_be_midpoint(text)]
    for coding in item_codings.values() if not labels.is_complete_set(response_labels) else ():
        steps = {labels.normalise_label(text): number for text, number in coding.labels.items()}
        if all(labels.normalise_label(text) in steps for text in response_labels):
            profile = replace(profile, scale=coding.scale)
            keys = {text: labels.normalise_label(text) for text in profile.text_counts}
            profile.recode_labels({text: steps[key] for text, key in keys.items() if key in steps})
            profile.mark_missing(profile.text_counts)
            break
    return profile


def _find_valid_codes(
    codes: Sequence[Cell], profile: ColumnProfile, item_scales: set[scales.ScaleRange | None]
) -> list[float]:
    """Return the `codes` on or adjacent to the column's scale, unless that is also an item's scale."""
    observed_codes = [
        code for code in codes if not isinstance(code, str) and profile.missing_counts.get(code)
    ]
    if not observed_codes or not profile.number_counts:
        return []
    scale = scales.infer_rating_scale(profile.number_counts) if profile.kind == "rating" else None
    if scale is not None and scale in item_scales:
        return []
    low, high = scale or (min(profile.number_counts), max(profile.number_counts))
    adjacent_codes = {code for code in observed_codes if low - 1 <= code <= high + 1}
    return [
        code
        for code in observed_codes
        if code in adjacent_codes or (code - 1 in adjacent_codes and code <= scales.LONG_SCALE_MAXIMUM)
    ]


def check_item_count(items: Sequence[str]) -> None:
    """Raise `SurveyError` if there are more than `MAX_ITEM_COUNT` items."""
    if len(items) > MAX_ITEM_COUNT:
        raise SurveyError(
            f"There are {len(items):,} items, and the limit is {MAX_ITEM_COUNT:,}. Select fewer with "
            "`items`, or check that the respondents are in rows and the items in columns."
        )


def reverse_codings(codings: dict[str, Coding], reverse: Sequence[str]) -> dict[str, Coding]:
    """Return `codings` with the items in `reverse` reverse-keyed. Each must have a known scale."""
    for name in NameResolver(codings, "item").select_names(reverse, "reverse") if reverse else ():
        if codings[name].scale is None:
            raise SurveyError(
                f"`reverse` names '{name}', but its response range is unknown. Set `scale` to its lowest and "
                "highest possible responses."
            )
        codings = codings | {name: replace(codings[name], reverse=True)}
    return codings


def fill_items_from_scales(settings: Settings, names: NameResolver, skip: Collection[str] = ()) -> Settings:
    """Return `settings` with an unset `items` replaced by the items of `scales`, in file order."""
    if settings.items or not settings.scales:
        return settings
    items = [
        item
        for entries in settings.scales.values()
        for item in names.select_with_signs(entries, "scales", skip)
    ]
    return settings.model_copy(update={"items": tuple(names.sort_in_file_order(items))})
