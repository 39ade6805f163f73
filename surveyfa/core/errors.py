"""The exception for invalid data or settings."""

from collections.abc import Iterable
from difflib import get_close_matches


class SurveyError(ValueError):
    """An error in the data or settings. The message names the column, cell or setting, and the remedy."""


def suggest_close_match(text: str, valid_names: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the closest of `valid_names`, or "" if none is close."""
    names_by_key = {name.casefold(): name for name in valid_names}
    matches = get_close_matches(text.casefold(), names_by_key, n=1)
    return f" Did you mean '{names_by_key[matches[0]]}'?" if matches else ""
