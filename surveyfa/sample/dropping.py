"""The items that `drop` removes."""

from dataclasses import dataclass

import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.reading.result import Responses
from surveyfa.reading.selection import NameResolver


@dataclass(frozen=True, eq=False)
class DroppedItems:
    """The items to drop, and for `drop='auto'` the steps that selected them."""

    items: tuple[str, ...]
    factor_count: int | None = None
    """The number of factors that was fixed while the items were selected."""
    steps: pd.DataFrame | None = None


def resolve_dropped_items(responses: Responses, settings: Settings) -> DroppedItems | None:
    """Return the items that `drop` lists, or None. For `drop='auto'`, another stage replaces this."""
    if not settings.drop or isinstance(settings.drop, str):
        return None
    items = NameResolver(responses.data.columns, "column among the `items`").select_names(
        settings.drop, "drop"
    )
    if (remaining_count := responses.data.shape[1] - len(items)) < 3:
        raise SurveyError(
            f"Factor analysis needs at least 3 items, and `drop` leaves {remaining_count}. Drop fewer items."
        )
    return DroppedItems(tuple(items))
