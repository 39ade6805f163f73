"""Redacting the settings for output: counts replace respondent IDs and free-text responses."""

from collections.abc import Collection, Mapping
from typing import Any

from surveyfa.analyses.results import Results


def dump_shareable_settings(results: Results, excluded: Collection[str]) -> dict[str, Any]:
    """Return the settings as JSON values, without those `excluded` and with private texts redacted."""
    settings = results.settings.model_dump(mode="json", exclude=set(excluded))
    is_private = results.responses.is_private
    for name in ("where", "missing_values"):
        for column, values in settings[name].items():
            if not isinstance(values, Mapping) and (private_count := sum(map(is_private, values))):
                settings[name][column] = [
                    *(value for value in values if not is_private(value)),
                    f"<{private_count} withheld>",
                ]
    for column, names in settings["group_names"].items():
        settings["group_names"][column] = {
            code: new_name for code, new_name in names.items() if not is_private(code)
        }
    return settings
