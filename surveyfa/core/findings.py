"""The warnings and notes that an analysis reports."""

from dataclasses import dataclass
from typing import Literal

from surveyfa.core.messages import Message


@dataclass(frozen=True)
class Finding:
    """A coded message about an analysis, with the items that it concerns and any suggested remedy.

    A `warning` affects the interpretation of the results. A `note` records what was inferred or excluded.
    """

    code: str
    message: Message
    items: tuple[str, ...] = ()
    level: Literal["warning", "note"] = "warning"

    def __str__(self) -> str:
        return str(self.message)

    def __repr__(self) -> str:
        return f"<{self.code}: {self.message}>"
