"""Form controls generated from the fields of `Settings`. Unlisted ones go in the "advanced" section."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from surveyfa.app.workspace import PATH_SETTINGS
from surveyfa.core.settings import Settings, get_setting_help
from surveyfa.core.settings.field_types import flatten_annotation

SETTINGS_BY_SECTION = frozendict(
    {
        "roles": "respondent weight group wave preference",
        "brands": "brand wide focus",
        "reading": "codebook reverse where exclude sheet encoding delimiter identical_rows sample_size "
        "keep_brands brand_names best items scale answers missing_values",
        "basic": "factors extraction rotation drop scales holdout compare group_names segments "
        "less_is_better competitors",
        "output": "style title",
        "language": "lang",
    }
)
SETTINGS_BY_OPTION_SOURCE = frozendict(
    {
        "columns": "respondent weight group wave brand compare group_names criteria where",
        "questions": "preference best",
        "items": "drop reverse less_is_better",
        "brands": "focus keep_brands competitors",
        "layouts": "wide",
    }
)
"""The settings whose options come from the data file, keyed by the kind of option."""
CONTROL_TYPES = frozendict[type, str](
    {dict: "mapping", tuple: "list", bool: "boolean", int: "integer", float: "number", str: "text"}
)
"""The control type for each Python type. For a union, the first that matches is used."""


def build_controls() -> list[dict[str, Any]]:
    """Return the JSON description of each setting's control, in display order."""
    sections = _index_by_setting(SETTINGS_BY_SECTION)
    option_sources = _index_by_setting(SETTINGS_BY_OPTION_SOURCE)
    names = [
        name for name in dict.fromkeys([*sections, *Settings.model_fields]) if name in Settings.model_fields
    ]
    return [
        _build_control(name)
        | {"section": sections.get(name, "advanced"), "optionSource": option_sources.get(name)}
        for name in names
    ]


def _index_by_setting(settings_by_key: Mapping[str, str]) -> dict[str, str]:
    return {name: key for key, names in settings_by_key.items() for name in names.split()}


def _build_control(name: str) -> dict[str, Any]:
    field = Settings.model_fields[name]
    types = flatten_annotation(field.annotation)
    origins = [get_origin(member_type) or member_type for member_type in types]
    element_types = [
        element_type
        for member_type in types
        if get_origin(member_type) is tuple
        for element_type in flatten_annotation(get_args(member_type)[0])
    ]
    choices = [member_type for member_type in types if isinstance(member_type, str)]
    if name in PATH_SETTINGS:
        control_type = "directory" if Path in origins else "file"
    else:
        matches = (type_name for python_type, type_name in CONTROL_TYPES.items() if python_type in origins)
        control_type = next(matches, "choice" if choices else "text")
    return {
        "name": name,
        "helpText": get_setting_help(name),
        "type": control_type,
        "choices": choices,
        "elementChoices": [element for element in element_types if isinstance(element, str)],
        "default": field.default,
        "minimum": _find_minimum(field.annotation),
    }


def _find_minimum(annotation: Any) -> int:
    """Return the largest `ge` bound in the annotation, and at least 1, as a stepper's minimum."""
    bounds = (bound for part in get_args(annotation) for bound in getattr(part, "metadata", ()))
    nested_minima = (_find_minimum(part) for part in get_args(annotation))
    return max([1, *(getattr(bound, "ge", 1) for bound in bounds), *nested_minima])
