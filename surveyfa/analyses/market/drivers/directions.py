"""Whether a higher or a lower response to each item is better. All advice uses this one result."""

import numpy as np
import pandas as pd

from surveyfa.analyses.market.drivers.key_drivers import ItemDrivers
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.core.settings import Settings
from surveyfa.reading.selection import NameResolver
from surveyfa.sample.cases import Cases


def resolve_directions(
    cases: Cases, item_drivers: dict[str, ItemDrivers], settings: Settings, findings: list[Finding]
) -> IntSeries:
    """Return 1 for each item where higher is better, -1 where lower is, and 0 where that is unknown.

    Directions refer to the items before reverse coding. `settings.less_is_better` takes precedence. Otherwise
    the significant correlations with the preferences decide, if their signs agree.
    """
    signs = [
        (np.sign(drivers.table["correlation"]) * drivers.table["clear"]).loc[cases.items]
        for drivers in item_drivers.values()
    ]
    evidence = np.reshape(signs, (-1, len(cases.items)))
    is_positive, is_negative = (evidence > 0).any(axis=0), (evidence < 0).any(axis=0)
    known_items = NameResolver(list(cases.responses.codings), "column among the `items`")
    is_declared = cases.items.isin(known_items.select_names(settings.less_is_better, "less_is_better"))
    if contradicted := cases.get_item_names(is_declared & is_positive):
        message = make_message(
            "`less_is_better` names {items}, but higher ratings there go with higher preference. No advice "
            "rests on that. Check the wordings and their coding.",
            items=contradicted,
        )
        findings.append(Finding("direction-conflict", message, contradicted))
    return pd.Series(np.where(is_declared, -1, is_positive.astype(int) - is_negative), cases.items)
