"""The items of each scale, and their keying."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, Ints, compute_outer
from surveyfa.reading.selection import NameResolver
from surveyfa.sample.cases import Cases


@dataclass(frozen=True, eq=False)
class Scales:
    """A set of scales, declared in `scales` or derived from the factors."""

    names: pd.Index
    keys: Floats
    """(items, scales): 1, -1 where the analysed responses are negatively keyed, and 0 off the scale."""
    members: Sequence[Ints]
    """Each scale's item indices, in display order."""
    is_declared: bool

    def filter_by_size(self, min_item_count: int) -> Scales:
        """Return only the scales with at least `min_item_count` items."""
        scale_indices = np.flatnonzero((self.keys != 0).sum(axis=0) >= min_item_count)
        return Scales(
            self.names[scale_indices],
            self.keys[:, scale_indices],
            [self.members[index] for index in scale_indices.tolist()],
            self.is_declared,
        )

    def extract_keyed_blocks(self, matrix: Floats, weights: Floats | None = None) -> list[Floats]:
        """Return each scale's block of the (p, p) `matrix`, with rows and columns times the keys.

        For a covariance matrix, the (p, scales) scoring `weights` replace the keys.
        """
        return [
            matrix[np.ix_(items, items)] * compute_outer(keys[items])
            for items, keys in zip(self.members, (self.keys if weights is None else weights).T, strict=True)
        ]


def resolve_declared_scales(cases: Cases, settings: Settings) -> Scales | None:
    """Return the scales of the `scales` setting without any dropped items, or None if it is empty."""
    if not settings.scales:
        return None
    items = NameResolver(cases.before_dropping.items, "column among the `items`")
    keys, members = np.zeros((len(cases.items), len(settings.scales))), []
    for column, (name, entries) in enumerate(settings.scales.items()):
        declared = items.select_with_signs(entries, "scales")
        signs = {item: sign for item, sign in declared.items() if item in cases.items}
        if len(signs) < 2:
            qualifier = " after `drop`" if len(signs) < len(declared) else ""
            raise SurveyError(
                f"The scale '{name}' in `scales` needs at least two items, and has {len(signs)}{qualifier}."
            )
        members.append(cases.items.get_indexer(pd.Index(list(signs))))
        keys[members[-1], column] = list(signs.values())
    # An item in `reverse` is already reflected, so its key is positive.
    keys[cases.keying_signs < 0] = abs(keys[cases.keying_signs < 0])
    return Scales(pd.Index(list(settings.scales)), keys, members, is_declared=True)
