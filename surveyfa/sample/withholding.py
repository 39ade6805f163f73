"""Complementary suppression of respondents from groups, which prevents disclosure by differencing."""

from collections.abc import Mapping
from functools import partial
from itertools import combinations, pairwise
from zlib import crc32

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.core.series import StrSeries
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Ints
from surveyfa.numerics.inference.suppression import find_exposed_respondents, pad_remainder
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import assign_respondent_groups, encode_in_natural_order, parse_continuous_labels

type WithheldMasks = Mapping[str, Bools]
"""For each grouping column, the mask of respondents withheld from a group that is large enough to report."""


def find_withheld_respondents(cases: Cases, settings: Settings) -> WithheldMasks:
    """Return for each grouping column the respondents to withhold from its groups.

    A total minus one column's groups, or a difference between two columns' groups, then covers either no
    respondent or at least `MIN_CELL_SIZE`.
    """
    responses, partitions = cases.responses, dict[str, Ints]()
    group_column = (
        {}
        if responses.group is None or cases.is_brand_means
        else {str(responses.group.name): responses.group}
    )
    for name, column in {**responses.backgrounds, **group_column}.items():
        make_groups = (
            bin_continuous_column
            if settings.segments and name not in group_column
            else encode_in_natural_order
        )
        partitions[name] = _hide_small_groups(
            assign_respondent_groups(cases, make_groups(column.where(cases.is_analysed))[0])[0]
        )
    is_reportable = {name: codes >= 0 for name, codes in partitions.items()}
    is_changed = True
    while is_changed:
        for name, codes in partitions.items():
            partitions[name] = _hide_small_groups(suppress_group_members(cases, name, codes))
        is_changed = False
        for first, second in combinations(partitions.values(), 2):
            is_exposed = find_exposed_respondents(
                first[cases.respondents], second[cases.respondents], MIN_CELL_SIZE
            )
            if len(exposed := cases.respondents[is_exposed]):
                is_grouped, is_changed = np.maximum(first, second) >= 0, True
                if not is_grouped[exposed].any():  # already in both remainders, so withhold one more
                    order = _draw_respondent_order(cases, "")
                    exposed = order[is_grouped[order]][:1]
                first[exposed] = second[exposed] = -1
    return {name: is_reportable[name] & (codes < 0) for name, codes in partitions.items()}


def suppress_group_members(
    cases: Cases, column_name: str, codes: Ints, is_measured: Bools | None = None
) -> Ints:
    """Return the respondents' group `codes`, with enough set to -1 that no total is disclosive.

    `is_measured` (rows, measures) marks the rows in each total; by default the analysed rows. `column_name`
    seeds the draw, so that changing `seed` cannot produce a second table to subtract.
    """
    measured_mask = cases.is_analysed[:, None] if is_measured is None else is_measured
    respondent_mask = np.zeros((len(codes), measured_mask.shape[1]), bool)
    rows, measures = np.nonzero(measured_mask)
    respondent_mask[cases.respondent_index[rows], measures] = True
    return pad_remainder(
        codes, respondent_mask, partial(_draw_respondent_order, cases, column_name), MIN_CELL_SIZE
    )


def _draw_respondent_order(cases: Cases, column_name: str) -> Ints:
    """Return a random permutation of the respondents, seeded by `column_name`."""
    return np.random.default_rng(crc32(column_name.encode(errors="replace"))).permutation(
        cases.sorted_respondents
    )


def _hide_small_groups(codes: Ints) -> Ints:
    """Return `codes` with -1 for the members of groups smaller than `MIN_CELL_SIZE`."""
    return np.where(np.bincount(codes + 1)[codes + 1] >= MIN_CELL_SIZE, codes, -1)


def bin_continuous_column(column: StrSeries) -> tuple[Ints, pd.Index]:
    """Return a column's codes and labels, with a continuous column binned at its quartiles."""
    codes, labels = encode_in_natural_order(column)
    if (numbers := parse_continuous_labels(labels)) is None:
        return codes, labels
    cuts = np.unique(np.quantile(numbers[codes[codes >= 0]], [0.25, 0.5, 0.75], method="lower"))
    # The outer bins are open-ended, since the minimum and maximum are individual responses.
    bin_labels = [
        f"≤ {cuts[0]:g}",
        *(f"> {lower:g}, ≤ {upper:g}" for lower, upper in pairwise(cuts)),
        f"> {cuts[-1]:g}",
    ]
    return np.where(codes < 0, -1, np.searchsorted(cuts, numbers[codes])), pd.Index(bin_labels)


def make_withholding_finding(column_name: str, withheld_count: int) -> Finding:
    """Return the note that `withheld_count` respondents are withheld from a column's groups."""
    message = make_plural_message(
        "{count} respondent is withheld from the groups of “{column}”, because the totals would otherwise "
        "reveal the few who are outside them. To keep the groups complete, leave those few out with `where`.",
        "{count} respondents are withheld from the groups of “{column}”, because the totals would otherwise "
        "reveal the few who are outside them. To keep the groups complete, leave those few out with `where`.",
        withheld_count,
        column=column_name,
    )
    return Finding("respondents-withheld", message, (column_name,), "note")
