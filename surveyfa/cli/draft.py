"""Generating a commented study file from a data file's plan, for `surveyfa init`."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from surveyfa.core.settings import Settings, get_setting_help
from surveyfa.core.study_file import PATH_KEYS
from surveyfa.reading import read_plan, read_responses
from surveyfa.reading.ambiguities import PER_COLUMN_SETTINGS
from surveyfa.reading.cells import format_raw_cell
from surveyfa.reading.plan import Plan, Question, SettingsChoice
from surveyfa.reading.selection import format_name_range
from surveyfa.reading.words.labels import map_steps_to_labels

LINE_WIDTH = 100

# The settings that a draft lists, each with an example value that shows its syntax.
EXAMPLE_SETTINGS: frozendict[str, Any] = frozendict(
    {
        "codebook": "codebook.csv",
        "reverse": ["Q2", "Q5"],
        "scale": [1, 5],
        "missing_values": [-99, "Don't know"],
        "answers": ["Never", "Sometimes", "Always"],
        "respondent": "id",
        "weight": "weight",
        "exclude": ["straight-liners"],
        "group": "segment",
        "compare": ["gender"],
        "criteria": ["age"],
        "drop": "auto",
        "holdout": 0.5,
        "factors": 3,
        "extraction": "ml",
        "rotation": "varimax",
        "bootstrap": 1000,
        "preference": "liking",
        "segments": "auto",
        "brand": "brand",
        "wide": "{brand}_{item}",
        "focus": "Our brand",
        "wave": "quarter",
        "title": "Our survey",
        "style": "manuscript",
        "lang": "ja",
        "where": {"consent": ["Yes"]},
        "scales": {"Warmth": ["Q1", "Q3", "-Q2"]},
        "names": {"Warmth": ["Q1", "Q3", "-Q2"]},
    }
)


def make_study_draft(data: Path, study_path: Path, settings: Settings) -> str:
    """Return the TOML of a commented study file, from the data's plan and the explicit `settings`."""
    explicit_settings = _dump_explicit_settings(settings, study_path)
    plan = read_plan(data, settings)
    if not (plan.items or plan.choices):
        read_responses(data, settings)  # raises the error that explains why there are no items
    parts = [
        _format_comment(f"A surveyfa study. Run it with: surveyfa run {study_path.name}")
        + _format_comment("Paths are relative to this file. To use a line that starts with #, remove the #."),
        _format_setting("data", _format_relative_path(data, study_path))
        + _format_setting("output", [f"{data.stem}.html"]),
        *(_iter_item_sections(plan, data, settings) if plan.items else _iter_choice_sections(plan, settings)),
    ]
    suggested_columns = {name: column for name in ("respondent", "weight") if (column := getattr(plan, name))}
    proposed_names = (
        plan.choices[0].settings.keys() - PER_COLUMN_SETTINGS if plan.items and plan.choices else ()
    )
    listed_settings = {
        name: value
        for name, value in (EXAMPLE_SETTINGS | suggested_columns).items()
        if name not in proposed_names
    } | explicit_settings

    def is_toml_table(name: str) -> bool:
        return isinstance(listed_settings[name], dict) and name not in PER_COLUMN_SETTINGS

    # Tables come last, because in TOML every key after a table's header belongs to that table.
    for name in sorted(listed_settings, key=is_toml_table):
        help_comment = _format_help_comment(name)
        if name in suggested_columns and name not in explicit_settings:
            help_comment += _format_comment("This column looks like it.")
        lines = _format_settings({name: listed_settings[name]})
        parts.append(help_comment + (lines if name in explicit_settings else _add_comment_prefix(lines)))
    return "\n".join(parts)


def _dump_explicit_settings(settings: Settings, study_path: Path) -> dict[str, Any]:
    """Return the non-default settings except `items`, with paths relative to the study file."""
    explicit_settings = settings.model_dump(exclude_defaults=True, exclude={"items"})
    for name in explicit_settings.keys() & PATH_KEYS:
        if isinstance(explicit_settings[name], str | Path):
            explicit_settings[name] = _format_relative_path(Path(explicit_settings[name]), study_path)
    return explicit_settings


def _iter_item_sections(plan: Plan, data: Path, settings: Settings) -> Iterator[str]:
    """Yield the TOML for the reading findings, the annotated `items`, and any open ambiguities."""
    wordings = dict(plan.wordings)
    if not plan.choices:  # reading would raise while an ambiguity is unresolved
        responses = read_responses(data, settings)
        wordings |= responses.wordings
        yield "".join(
            _format_comment(str(finding)) for finding in responses.findings if finding.code != "scale"
        )
    items = tomlkit.array()
    questions = {question.columns[0]: question for question in plan.questions}
    for item in plan.items:
        if item in questions:
            for line in textwrap.wrap(_describe_question(questions[item]), LINE_WIDTH - 6):
                items.add_line(comment=line)
        wording = _replace_control_characters(wordings.get(item, item))
        items.add_line(item, comment=wording[:LINE_WIDTH] if wording != item else None)
    items.add_line(indent="")
    items_comment = _format_comment("The items to analyse. To drop one, put a # before it.")
    yield items_comment + _format_setting("items", items)
    for choice in plan.choices:
        advice = "To settle before the run. To go on as proposed, remove the # from the lines with an =."
        yield _format_comment(advice) + _format_choice(choice, settings)


def _describe_question(question: Question) -> str:
    """Return the question's name, scale and missing-value codes in one or two sentences."""
    value_labels = map_steps_to_labels(question.labels)
    if question.doubts:
        scale_text = "to be settled below"
    elif question.scale is None:
        scale_text = "a count or a measure"
    elif value_labels:
        scale_text = ", ".join(f"{code:g} = {label}" for code, label in sorted(value_labels.items()))
    else:
        scale_text = "{:g} to {:g}".format(*question.scale)
    missing_text = (
        f" No answer: {', '.join(map(format_raw_cell, question.missing))}." if question.missing else ""
    )
    name = question.wording if question.joined_by == "wording" else format_name_range(question.columns)
    return _replace_control_characters(f"{name}: {scale_text}.{missing_text}")


def _iter_choice_sections(plan: Plan, settings: Settings) -> Iterator[str]:
    """Yield a commented-out TOML section for each candidate reading of the data."""
    yield _format_help_comment("items") + _format_comment(
        "The data can be read in several ways, the likeliest first. Remove the # from the lines "
        "with an = in one paragraph. For a line for each item, run `surveyfa init` again with --items."
    )
    for choice in plan.choices:
        yield _format_comment(choice.about) + _format_choice(choice, settings)


def _format_choice(choice: SettingsChoice, explicit_settings: Settings) -> str:
    """Return a choice's ambiguities as comments, followed by its settings commented out."""
    settings: dict[str, Any] = dict(choice.settings)
    if "items" in settings:
        settings["items"] = [settings["items"]]
    for name in settings.keys() & PER_COLUMN_SETTINGS:  # explicit entries are written separately
        settings[name] = {
            key: entry for key, entry in settings[name].items() if key not in getattr(explicit_settings, name)
        }
    comments = "".join(_format_comment(ambiguity.text) for ambiguity in choice.doubts)
    return comments + _add_comment_prefix(_format_settings(settings))


def _format_settings(settings: Mapping[str, Any]) -> str:
    """Return the settings as TOML. Per-column ones use dotted keys, which are valid anywhere."""
    return "".join(
        "".join(f"{name}.{tomlkit.dumps({key: entry})}" for key, entry in value.items())
        if name in PER_COLUMN_SETTINGS and isinstance(value, Mapping)
        else _format_setting(name, value)
        for name, value in settings.items()
    )


def _format_relative_path(path: Path, study_path: Path) -> str:
    """Return `path` relative to the study file's directory, or absolute if it is on another drive."""
    try:
        return Path(os.path.relpath(path.resolve(), study_path.resolve().parent)).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()


def _format_setting(key: str, value: Any) -> str:
    return tomlkit.dumps({key: value})


def _format_help_comment(name: str) -> str:
    return _format_comment(get_setting_help(name))


def _format_comment(text: str) -> str:
    return _add_comment_prefix(textwrap.fill(_replace_control_characters(text), LINE_WIDTH - 2)) + "\n"


def _add_comment_prefix(lines: str) -> str:
    return textwrap.indent(lines, "# ")


def _replace_control_characters(text: str) -> str:
    """Replace non-printable characters with spaces, since TOML forbids them in comments."""
    return "".join(character if character.isprintable() else " " for character in text)
