"""Item analysis criteria, following the conventions of Taiwanese theses."""

import pandas as pd

from surveyfa.core.cutoffs import MIN_ALPHA_GAIN

EXTREME_GROUP_SHARE = 0.27
"""The proportion of respondents in each of the high and low groups."""
MIN_ITEM_STATISTICS = frozendict(
    {
        "critical_ratio": 3.0,
        "with_total": 0.40,
        "item_total": 0.40,
        "communality": 0.20,
        "loading": 0.45,
    }
)


def find_unmet_criteria(items: pd.DataFrame) -> pd.DataFrame:
    """Return a Boolean (items, criteria) table of the failed criteria, rounded as they are printed."""
    is_unmet = {name: items[name].round(2) < minimum for name, minimum in MIN_ITEM_STATISTICS.items()}
    return pd.DataFrame(is_unmet).assign(
        alpha_if_deleted=items["alpha_if_deleted"] > items["alpha"] + MIN_ALPHA_GAIN
    )
