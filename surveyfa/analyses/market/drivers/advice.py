"""Reconcile a preference's item priorities with its moves along the factors."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.analyses.market.drivers.key_drivers import ItemDrivers
from surveyfa.analyses.market.drivers.result import LOW_PRIORITIES, Preference
from surveyfa.numerics.arrays import Floats, Ints


def add_advice(result: Preference, item_drivers: ItemDrivers) -> Preference:
    """Return `result` with its key drivers and the advice on each item.

    Correlated items share their importance, so each can rank low although a move on their factor is advised.
    Those items get the priority `move` instead of a low one.
    """
    table, is_linked = item_drivers.table.copy(), item_drivers.summary.linked
    move_factors = {
        item: move.factor
        for move in reversed(result.options)
        if move.verdict == "gain"
        for item in move.items
    }
    table.loc[table.index.isin(move_factors) & table["priority"].isin(LOW_PRIORITIES), "priority"] = "move"
    advised = table[table["priority"].notna() & is_linked]
    columns = {
        "item": advised.index,
        "direction": np.where(advised["less_is_better"], -1, 1),
        "priority": advised["priority"].to_numpy(),
        "move": pd.array([move_factors.get(item) for item in advised.index], "str"),
    }
    best_move_items = {item for move in result.best_moves[:1] for item in (*move.more, *move.less)}
    items_to_fix = table.index[table["priority"] == "fix"]
    fix_first = sorted(
        items_to_fix, key=lambda item: (table["borderline"][item], item not in best_move_items)
    )
    return replace(
        result,
        item_drivers=table,
        item_r_squared=item_drivers.r_squared,
        key_drivers=replace(item_drivers.summary, fix_first=tuple(fix_first)),
        advice=pd.DataFrame(columns),
    )


def find_conflicting_drivers(result: Preference, item_keys: Floats, directions: Ints) -> tuple[str, ...]:
    """Return the drivers whose slope has the opposite sign to the `directions` of most of their items.

    `item_keys` is (items, predictors): the sign with which each item enters before reverse coding, or 0.
    """
    is_opposed = (directions @ item_keys) * result.coefficients["estimate"] < 0
    return tuple(driver for driver in result.drivers if is_opposed[driver])
