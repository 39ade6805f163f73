"""Suggested values for the `wide` setting, so that the user need not write a pattern."""

from collections import Counter
from collections.abc import Sequence

from surveyfa.core.messages import format_list
from surveyfa.reading.layouts.grids import propose_wide_patterns
from surveyfa.reading.thresholds import MIN_BATTERY_SIZE

SEPARATORS = (", ", ": ", " - ", "_", ".", "-", "|", "/")


def suggest_wide_patterns(wordings: Sequence[str], names: Sequence[str]) -> list[tuple[str, str]]:
    """Return (`wide` pattern, description of its brands) pairs for these headers.

    The reader's own detection is conservative. If it finds none, the first separator that splits the wordings
    into repeated parts is used.
    """
    if layouts := propose_wide_patterns(wordings) or propose_wide_patterns(names):
        return [(layout.settings["wide"], layout.about.split(" brands are ", 1)[-1]) for layout in layouts]
    for separator in SEPARATORS:
        split_headers = [text.split(separator) for text in wordings if text.count(separator) == 1]
        prefixes = _find_repeated_parts([prefix for prefix, _ in split_headers])
        suffixes = _find_repeated_parts([suffix for _, suffix in split_headers])
        if min(len(prefixes), len(suffixes)) >= MIN_BATTERY_SIZE:
            candidates = (
                (f"{{item}}{separator}{{brand}}", suffixes),
                (f"{{brand}}{separator}{{item}}", prefixes),
            )
            return [(pattern, format_list(brands, max_count=3)) for pattern, brands in candidates]
    return []


def _find_repeated_parts(parts: Sequence[str]) -> list[str]:
    """Return the non-numeric parts that occur often enough to be a brand or an item."""
    return [
        part for part, count in Counter(parts).items() if count >= MIN_BATTERY_SIZE and not part.isdecimal()
    ]
