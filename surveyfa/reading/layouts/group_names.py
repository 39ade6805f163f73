"""Apply the `group_names` setting to a grouping column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import format_list
from surveyfa.core.series import StrSeries
from surveyfa.reading.cells import clean_text, normalise_key
from surveyfa.reading.selection import truncate_middle


def rename_groups(groups: StrSeries, names: Mapping[str, str] | None) -> StrSeries:
    """Return `groups` renamed by `names`, as an ordered categorical. Groups with the same name merge.

    The categories follow the order of `names`, with unnamed groups last.
    """
    if not names:
        return groups
    categories = groups.cat.categories
    name_by_key = {normalise_key(code): clean_text(name) for code, name in names.items()}
    if not name_by_key.keys() & set(map(normalise_key, categories)):
        raise SurveyError(
            f"`group_names` names none of the groups of '{groups.name}'. They are "
            f"{format_list([repr(truncate_middle(text)) for text in categories]) or 'all blank'}."
        )
    new_names = [name_by_key.get(normalise_key(text), text) for text in categories]
    default_order = (
        new_names
        if groups.cat.ordered
        else sorted(new_names, key=lambda text: (len(text) * text.isdecimal(), text))
    )
    order = pd.Index(
        [name for name in dict.fromkeys([*name_by_key.values(), *default_order]) if name in new_names],
        dtype=str,
    )
    codes = np.append(order.get_indexer(pd.Index(new_names)), -1)[groups.cat.codes]
    return pd.Series(pd.Categorical.from_codes(codes, order, ordered=True), groups.index, name=groups.name)
