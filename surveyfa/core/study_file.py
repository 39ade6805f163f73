"""Loading and validating a TOML study file."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surveyfa.core.errors import SurveyError
from surveyfa.core.files import expand_home
from surveyfa.core.settings import Settings, is_multivalued
from surveyfa.core.settings.field_types import convert_to_list

PATH_KEYS = ("data", "output", "codebook", "templates")


@dataclass(frozen=True)
class StudyFile:
    """A study file's data path, output paths and settings."""

    data: Path
    outputs: tuple[Path, ...]
    settings: dict[str, Any]
    """Not yet validated, so that command-line flags can override them first."""


def load_study(path: Path) -> StudyFile:
    """Read a study file, and resolve its paths against its own directory."""
    settings = _parse_toml(path)
    _reject_misplaced_settings(settings, path)
    if "data" not in settings:
        raise SurveyError(f'{path.name} needs a line that names the data, such as data = "survey.csv".')
    data, outputs = settings.pop("data"), convert_to_list(settings.pop("output", []))
    for key in ("codebook", "templates"):
        if isinstance(settings.get(key), str):
            settings[key] = _resolve_study_path(path, settings[key], key)
    return StudyFile(
        _resolve_study_path(path, data, "data"),
        tuple(_resolve_study_path(path, output, "output") for output in outputs),
        settings,
    )


def _parse_toml(path: Path) -> dict[str, Any]:
    """Parse the file, retrying with backslashes escaped so that pasted Windows paths are accepted."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SurveyError(f"Could not read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise SurveyError(f"{path.name} must be saved with the encoding UTF-8.") from None
    with suppress(tomllib.TOMLDecodeError):
        settings = tomllib.loads(text)
        paths = [str(entry) for key in PATH_KEYS for entry in convert_to_list(settings.get(key, ""))]
        if all(character >= " " for character in "".join(paths)):
            return settings
    try:
        # A path pasted from Windows: TOML would read the start of `\new.csv` as a line break.
        return tomllib.loads(text.replace("\\", "\\\\"))
    except tomllib.TOMLDecodeError as error:
        line_match = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(line_match[1]) - 1].strip() if line_match else ""
        raise SurveyError(
            f"{path.name} is not valid TOML: {error}. Give each setting once, text in straight quotation "
            f"marks and lists in [brackets].\n  {line}".rstrip()
        ) from None


def _resolve_study_path(study_path: Path, value: Any, key: str) -> Path:
    """Return the path `value` of the setting `key`, resolved against the study file's directory."""
    if not isinstance(value, str) or not value.strip():
        raise SurveyError(f"In {study_path.name}, `{key}` must be a path in quotation marks, not {value!r}.")
    return study_path.parent / expand_home(value.replace("\\", "/"))


def _reject_misplaced_settings(table: Mapping[str, Any], path: Path, heading: str = "") -> None:
    """Raise `SurveyError` for a setting below a [heading], which TOML assigns to that table."""
    for key, value in table.items():
        if isinstance(value, dict):
            _reject_misplaced_settings(value, path, f"{heading}.{key}" if heading else key)
        elif heading and _is_misplaced_setting(key, value, heading):
            raise SurveyError(
                f"In {path.name}, the setting `{key}` stands below [{heading}], so it would be read as part "
                "of that. Move it above the first line in [brackets]."
            )


def _is_misplaced_setting(key: str, value: Any, heading: str) -> bool:
    """Return whether an entry under `heading` has both the name and the value type of a setting.

    A factor or column may share a setting's name, but seldom its value type too.
    """
    if key not in (*Settings.model_fields, *PATH_KEYS):
        return False
    if isinstance(value, list):
        is_list_setting = key in Settings.model_fields and is_multivalued(key)
        return key in ("output", "items", "reverse") or (heading.startswith("names") and is_list_setting)
    return heading != "codebook" or not isinstance(value, str) or key in PATH_KEYS
