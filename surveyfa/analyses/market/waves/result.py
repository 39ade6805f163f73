"""The changes between a tracker's waves."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Waves:
    """A tracker's sample sizes, changes in brand means, and brand positions by wave."""

    sizes: pd.DataFrame
    """For each wave, earliest first: its `respondents`, and those `returning` from the wave before."""
    changes: pd.DataFrame
    """A row for each `wave` after the first, `brand`, and `item` or preference: the unadjusted weighted means
    `before` and `after` with their `base_before` and `base_after`, the `change` with `lower`, `upper` and
    `p_value`, and whether it is `significant` at a false discovery rate of 5% within that pair of waves. A
    mean is NaN if it has fewer than five respondents.
    """
    overall: pd.DataFrame
    """As `changes`, from the first wave to the last. It shows trends too slow to detect in consecutive waves.
    """
    positions: pd.DataFrame | None
    """Mean scores by wave and brand, on the map of the pooled waves. None if no factor was retained."""
    moves: pd.DataFrame | None
    """As `overall`, with a `factor` for each `item`. A move is significant only for a brand with a
    significant change there."""
    drift: int
    overall_drift: int
    """1 or -1 if nearly all significant item changes, over several brands, have that sign, and otherwise 0. A
    change of questionnaire or sample can cause that. `drift` compares the last two waves, and `overall_drift`
    the first and last.
    """
    arrivals: tuple[str, ...]
    departures: tuple[str, ...]
    """The brands with means in the previous wave but not in the last. `arrivals` is the converse."""
