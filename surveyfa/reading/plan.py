"""The plan for reading a file: its questions, their codings, and the ambiguities to resolve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

type QuestionKind = Literal["empty", "rating", "words", "measure", "free text"]
type GroupingBasis = Literal["wording", "names", "labels", "values"]


class SettingChange(NamedTuple):
    """A value for a setting. It applies to `columns`, or to the whole file if `columns` is empty."""

    setting: str
    columns: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Ambiguity:
    """Something that the file does not determine, with the setting changes that would resolve it."""

    text: str
    proposed: tuple[SettingChange, ...] = ()
    """The most likely changes. Empty if none is more likely than another, or the file must be edited."""
    alternatives: tuple[tuple[str, SettingChange], ...] = ()
    """Other changes, as pairs of (the condition under which it is correct, the change)."""


@dataclass(frozen=True)
class Question:
    """Columns that share a scale, labels and missing codes."""

    columns: tuple[str, ...]
    wording: str
    joined_by: GroupingBasis
    kind: QuestionKind
    scale: tuple[float, float] | None
    labels: Mapping[str, float]
    missing: tuple[float | str, ...]
    """The missing-value codes and labels that occur in the columns."""
    doubts: tuple[Ambiguity, ...] = ()


class SettingsChoice(NamedTuple):
    """A candidate set of settings, a description of what it reads, and the ambiguities it resolves."""

    settings: dict[str, Any]
    about: str
    doubts: tuple[Ambiguity, ...] = ()


@dataclass(frozen=True)
class Plan:
    """How a file would be read: its questions, its items, and candidate settings."""

    questions: tuple[Question, ...]
    wordings: Mapping[str, str]
    """The wordings stored in the file, for the columns that have one."""
    items: tuple[str, ...]
    """Empty if the user must select one of `choices`."""
    choices: tuple[SettingsChoice, ...]
    """The candidate item selections or, with `items`, the proposed resolution of any ambiguities."""
    respondent: str | None
    """The `respondent` setting, or else the column that is named like a respondent ID."""
    weight: str | None
    """The weight in use, or else the column that is named like a weight."""
