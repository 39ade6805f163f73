"""The error for an ambiguous file, which lists the ambiguities and the settings that resolve them."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings.field_types import split_commas
from surveyfa.reading.cells import format_raw_cell
from surveyfa.reading.plan import Ambiguity, SettingChange, SettingsChoice
from surveyfa.reading.selection import NameResolver

MAX_LISTED_COUNT = 30
"""The maximum number of ambiguities or choices in one message. More would scroll off the screen."""
PER_COLUMN_SETTINGS = ("scale", "answers", "missing_values")


class AmbiguityError(SurveyError):
    """The file is ambiguous without further settings. Each of `choices` holds settings that resolve it.

    `is_pick` is True if the user must select among `choices`, and False if there is at most one proposal.
    """

    ambiguities: Sequence[Ambiguity] = ()
    names: NameResolver | None = None
    """The file's column names, used to convert an ambiguity's changes to settings."""

    def __init__(self, text: str, choices: Sequence[SettingsChoice] = (), *, is_pick: bool = False) -> None:
        keywords = (
            ", ".join(f"{name}={value!r}" for name, value in choices[0].settings.items()) if choices else ""
        )
        super().__init__(text + (f"\nIn Python{', the first is' * is_pick}: {keywords}" if keywords else ""))
        self.text, self.choices, self.is_pick = text, choices[:MAX_LISTED_COUNT], is_pick


def make_selection_error(
    question: str, choices: Sequence[SettingsChoice], names: NameResolver, omitted_count: int = 0
) -> AmbiguityError:
    """Return an `AmbiguityError` that lists numbered `choices`, each with its command-line flags.

    `omitted_count` is the number of further choices that were not computed.
    """
    lines, listed_ambiguities = [question], set[Ambiguity]()
    for number, choice in enumerate(choices[:MAX_LISTED_COUNT], 1):
        lines += [f"{number:>3}. {choice.about}", f"     {format_flags(choice.settings)}"]
        new_ambiguities = [ambiguity for ambiguity in choice.doubts if ambiguity not in listed_ambiguities]
        lines += [
            line
            for ambiguity in new_ambiguities
            for line in _format_ambiguity(ambiguity, "     Check: ", names)
        ]
        listed_ambiguities.update(new_ambiguities)
    if unlisted_count := len(choices[MAX_LISTED_COUNT:]) + omitted_count:
        lines.append(f"`surveyfa init` lists the other {unlisted_count}.")
    return AmbiguityError("\n".join(lines), choices, is_pick=True)


def make_ambiguity_error(
    source_name: str,
    ambiguities: Sequence[Ambiguity],
    names: NameResolver,
    current_settings: Mapping[str, Any],
    extra_settings: Mapping[str, Any] | None = None,
) -> AmbiguityError:
    """Return an `AmbiguityError` that lists `ambiguities` and the flags that resolve them as proposed.

    The proposal includes `extra_settings`. It is merged with `current_settings`, because a keyword argument
    in Python must repeat their per-column entries.
    """
    lines = [f"{source_name} has {len(ambiguities)} ambiguities to resolve."] * (len(ambiguities) > 1)
    for ambiguity in ambiguities[:MAX_LISTED_COUNT]:
        lines += _format_ambiguity(ambiguity, "- " if len(ambiguities) > 1 else "", names)
    lines += [f"And {len(ambiguities) - MAX_LISTED_COUNT:,} more."] * (len(ambiguities) > MAX_LISTED_COUNT)
    settings = convert_to_settings(collect_proposed_changes(ambiguities), names)
    choices = []
    if settings:
        settings = {**(extra_settings or {}), **settings}
        lines += ["To go on as proposed, add:", f"    {format_flags(settings)}"]
        choices = [
            SettingsChoice(merge_settings(current_settings, settings), "as proposed", tuple(ambiguities))
        ]
    error = AmbiguityError("\n".join(lines), choices)
    error.ambiguities, error.names = ambiguities, names
    return error


def _format_ambiguity(ambiguity: Ambiguity, bullet: str, names: NameResolver) -> Iterator[str]:
    """Yield the message lines for one ambiguity: its text, then each alternative with its flags."""
    yield bullet + ambiguity.text
    for condition, change in ambiguity.alternatives:
        yield f"{' ' * len(bullet)}  {condition}: {format_flags(convert_to_settings([change], names))}"


def collect_proposed_changes(ambiguities: Iterable[Ambiguity]) -> list[SettingChange]:
    """Return the proposed setting changes of all `ambiguities`, in order."""
    return [change for ambiguity in ambiguities for change in ambiguity.proposed]


def convert_to_settings(changes: Iterable[SettingChange], names: NameResolver) -> dict[str, Any]:
    """Return `changes` as a settings dictionary. Columns that need the same value share a pattern."""
    columns_by_value: dict[tuple[str, Any], list[str]] = {}
    for setting, change_columns, value in changes:
        for entry in value if setting == "missing_values" else [value]:
            columns_by_value.setdefault((setting, entry), []).extend(change_columns)
    settings: dict[str, Any] = {}
    for (setting, value), column_names in columns_by_value.items():
        if not column_names:
            settings[setting] = value
        elif setting == "best":
            settings.setdefault(setting, {}).update(dict.fromkeys(column_names, value))
        elif setting == "missing_values":
            settings.setdefault(setting, {}).setdefault(names.format_selector(column_names), []).append(
                _convert_integral_float(value)
            )
        else:
            settings.setdefault(setting, {})[names.format_selector(column_names)] = list(
                map(_convert_integral_float, value)
            )
    return settings


def _convert_integral_float(value: float | str) -> float | str:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def merge_settings(current_settings: Mapping[str, Any], new_settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `new_settings`, with the entries of `current_settings` kept in its per-column tables."""
    settings = dict(new_settings)
    for name in set(PER_COLUMN_SETTINGS) & new_settings.keys():
        current_entries = current_settings.get(name) or {}
        if not isinstance(current_entries, Mapping):
            current_entries = {"*": current_entries}
        settings[name] = {**current_entries, **new_settings[name]}
        if name == "missing_values":
            for pattern in current_entries.keys() & new_settings[name].keys():
                settings[name][pattern] = [
                    *split_commas(current_entries[pattern]),
                    *new_settings[name][pattern],
                ]
    return settings


def format_flags(settings: Mapping[str, Any]) -> str:
    """Return `settings` as a string of command-line flags."""
    return " ".join(_iter_flags(settings))


def _iter_flags(settings: Mapping[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        flag = "--" + name.replace("_", "-")
        if not isinstance(value, Mapping):
            yield f"{flag} {_quote_for_shell(value)}"
            continue
        for pattern, entry in value.items():
            if name not in PER_COLUMN_SETTINGS:
                yield f"{flag} {_quote_for_shell(f'{pattern}={entry}')}"
                continue
            texts = list(map(format_raw_cell, entry))
            separator = " < " if name == "answers" else ","
            for text in texts if name == "missing_values" else [separator.join(texts)]:
                yield f"{flag}-for {_quote_for_shell(pattern)} {_quote_for_shell(text)}"


def _quote_for_shell(text: str) -> str:
    """Quote `text` in double quotes, which every shell accepts, unless a POSIX shell would expand it."""
    if os.name == "nt":
        return '"' + text.replace('"', '\\"') + '"'
    return shlex.quote(text) if re.search(r'[$`"\\!]', text) else f'"{text}"'
