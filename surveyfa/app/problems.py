"""Converting a `SurveyError` to JSON: a message, or prompts whose options are settings."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.reading.ambiguities import (
    MAX_LISTED_COUNT,
    PER_COLUMN_SETTINGS,
    AmbiguityError,
    convert_to_settings,
    merge_settings,
)
from surveyfa.reading.plan import Ambiguity, SettingChange, SettingsChoice
from surveyfa.reading.selection import NameResolver


def serialize_error(error: SurveyError, current_settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the client's payload for `error`: choices, ambiguities, or a message with its setting."""
    text = getattr(error, "text", str(error))
    if isinstance(error, AmbiguityError) and error.is_pick and error.choices:
        return {"choices": [_serialize_choice(choice) for choice in error.choices]}
    if isinstance(error, AmbiguityError) and error.ambiguities and error.names:
        return {
            "ambiguities": [
                _serialize_ambiguity(ambiguity, error.names, current_settings)
                for ambiguity in error.ambiguities[:MAX_LISTED_COUNT]
            ],
            "allProposed": error.choices[0].settings if error.choices else None,
        }
    mentioned_settings = [name for name in re.findall(r"`(\w+)`", text) if name in Settings.model_fields]
    # A mentioned setting that the user has set is the probable cause. Any other is a suggested fix.
    cause = next((name for name in mentioned_settings if name in current_settings), None)
    return {
        "message": text,
        "setting": cause,
        "suggestedSetting": mentioned_settings[0] if mentioned_settings and not cause else None,
    }


def _serialize_choice(choice: SettingsChoice) -> dict[str, Any]:
    """Return a choice without its per-column settings, whose ambiguities are prompted separately."""
    settings = {name: value for name, value in choice.settings.items() if name not in PER_COLUMN_SETTINGS}
    return {"description": choice.about, "settings": settings}


def _serialize_ambiguity(
    ambiguity: Ambiguity, names: NameResolver, current_settings: Mapping[str, Any]
) -> dict[str, Any]:
    def merge_changes(changes: Iterable[SettingChange]) -> dict[str, Any]:
        new_settings = convert_to_settings(changes, names)
        if isinstance(new_settings.get("best"), dict) and isinstance(current_settings.get("best"), dict):
            new_settings["best"] = current_settings["best"] | new_settings["best"]
        return merge_settings(current_settings, new_settings)

    changes = [*ambiguity.proposed, *(change for _, change in ambiguity.alternatives)]
    return {
        "text": ambiguity.text,
        "proposed": merge_changes(ambiguity.proposed) if ambiguity.proposed else None,
        "alternatives": [
            {"description": condition.removeprefix("If ").capitalize(), "settings": merge_changes([change])}
            for condition, change in ambiguity.alternatives
        ],
        "columns": [
            column for change in changes if change.setting in PER_COLUMN_SETTINGS for column in change.columns
        ],
        "order": next((change.value for change in ambiguity.proposed if change.setting == "answers"), None),
    }
