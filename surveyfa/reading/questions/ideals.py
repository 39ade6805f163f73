"""Detecting columns of ideal attribute levels, which are not ratings of any brand."""

import re
from collections.abc import Sequence

from surveyfa.reading.cells import normalise_key

_IDEAL_NAME_PATTERN = re.compile(
    r"(?:(?:id|idl|ideal)[ _.:-]+|理想の?[ _]?)(.+)|(.+?)[ _.:(-]+(?:id|idl|ideal|理想)\)?"
)


def find_ideal_columns(names: Sequence[str]) -> dict[str, str]:
    """Return a mapping from each ideal column to its attribute's column.

    That is the column with the same base name or, if the base name abbreviates it, the preceding column.
    """
    names_by_key, ideals = {normalise_key(name): name for name in names}, {}
    for previous_name, name in zip(["", *names], names, strict=False):
        if match := _IDEAL_NAME_PATTERN.fullmatch(normalise_key(name)):
            attribute = match[1] or match[2]
            if attribute in names_by_key or normalise_key(previous_name).startswith(attribute):
                ideals[name] = names_by_key.get(attribute, previous_name)
    return ideals
