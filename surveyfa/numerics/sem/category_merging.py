"""Merge response categories until all groups have the same ones, so that thresholds are comparable."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.correlation.categories import ItemCategories
from surveyfa.numerics.sem.exceptions import UnusableSampleError


class MergedCategories(NamedTuple):
    """Adjacent response categories of one item that were merged into one."""

    item: int
    response_values: tuple[float, ...]
    """The adjacent response values that now form one category."""
    groups: tuple[int, ...]
    """The groups in which one of those values never occurs."""


def merge_empty_categories(
    item: int, pooled: ItemCategories, group_rows: list[Ints], weights: list[Floats]
) -> tuple[list[ItemCategories], list[MergedCategories]]:
    """Return one item's categories in each group, and the merges that made them the same.

    Raises UnusableSampleError if fewer than two categories remain. `group_rows` and `weights` have one
    (group size,) array for each group.
    """
    codes = [pooled.codes[rows] for rows in group_rows]
    totals: Floats = np.array(
        [
            np.bincount(group_codes + 1, group_weights, len(pooled.levels) + 1)[1:]
            for group_codes, group_weights in zip(codes, weights, strict=True)
        ]
    )
    starts = _find_category_starts(totals)
    if len(starts) < 2:
        raise UnusableSampleError("no-shared-categories", items=(item,))
    bins = np.searchsorted(starts, np.arange(len(pooled.levels)), side="right") - 1
    recode = np.append(bins, -1).astype(np.int8)
    merged = [
        MergedCategories(
            item,
            tuple(pooled.levels[category_mask].tolist()),
            tuple(np.flatnonzero(~totals[:, category_mask].all(axis=1)).tolist()),
        )
        for category_mask in bins == np.flatnonzero(np.bincount(bins) > 1)[:, None]
    ]
    sums = np.add.reduceat(totals, starts, axis=1)
    return [
        ItemCategories(pooled.levels[starts], recode[group_codes], group_totals)
        for group_codes, group_totals in zip(codes, sums, strict=True)
    ], merged


def _find_category_starts(totals: Floats) -> list[int]:
    """Return the first index of each merged category, from (groups, categories) `totals`.

    A category that is empty in some group joins its smaller neighbour.
    """
    starts = list(range(totals.shape[1]))
    while len(starts) > 1 and not (sums := np.add.reduceat(totals, starts, axis=1)).all():
        empty_index = int(np.argmin(sums.all(axis=0)))
        sizes = np.r_[np.inf, sums.sum(axis=0), np.inf]
        del starts[empty_index + int(sizes[empty_index + 2] < sizes[empty_index])]
    return starts
