"""Descriptive statistics of the sample and the items."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import IntSeries
from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.correlation.categories import MAX_CATEGORY_COUNT
from surveyfa.numerics.correlation.descriptives import compute_item_descriptives
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import encode_in_natural_order
from surveyfa.sample.membership import MAX_GROUP_COUNT
from surveyfa.sample.screening import flag_straight_liners

MAX_STRAIGHT_LINING_SHARE = 0.05


def summarise_sample(cases: Cases, findings: list[Finding]) -> SampleDescription | None:
    """Return the row counts, item statistics and response distributions; None for a matrix source."""
    if cases.responses.matrix is not None:
        return None
    values = cases.responses.data.to_numpy()
    item_statistics = compute_item_descriptives(
        values, cases.tabulated_weights, cases.categories, cases.response_ranges
    )
    response_counts = item_statistics.pop("n").astype(int)
    return SampleDescription(
        rows_read=len(values),
        rows_analysed=cases.row_count,
        complete_rows=cases.complete_row_count,
        respondents=len(cases.respondents),
        straight_liners=_count_straight_liners(cases, findings),
        centred=cases.is_centred,
        items=pd.DataFrame(
            {
                "n": response_counts,
                "missing": 1 - response_counts / cases.is_tabulated.sum(),
                **item_statistics,
            },
            cases.items,
        ),
        distribution=_tabulate_distribution(cases, item_statistics["low"], item_statistics["high"]),
        accounting=pd.Series({**cases.exclusion_counts, "analysed": cases.row_count}, name="rows"),
        backgrounds=dict(_count_background_groups(cases)),
    )


def _count_background_groups(cases: Cases) -> Iterator[tuple[str, IntSeries]]:
    """Yield the name of each `group` or `compare` column, with its respondent count by value.

    Missing values and values below `MIN_CELL_SIZE` are pooled under "", if they reach that size together.
    """
    group = cases.responses.group
    for column in [*([] if group is None else [group]), *cases.responses.backgrounds.values()]:
        rows = np.flatnonzero(cases.is_analysed)
        codes, labels = encode_in_natural_order(
            column.iloc[rows[np.unique(cases.respondent_index[rows], return_index=True)[1]]]
        )
        counts = pd.Series(np.bincount(codes + 1, minlength=len(labels) + 1)[1:], labels)
        visible_counts = counts[counts >= MIN_CELL_SIZE]
        if len(visible_counts) and len(labels) <= MAX_GROUP_COUNT:
            other_count = len(codes) - visible_counts.sum()
            if other_count >= MIN_CELL_SIZE:
                visible_counts = pd.concat([visible_counts, pd.Series({"": other_count})])
            yield str(column.name), visible_counts


def _count_straight_liners(cases: Cases, findings: list[Finding]) -> int:
    """Return the number of analysed rows with one response to every item, and warn if it is high."""
    count = int((flag_straight_liners(cases.before_dropping.responses) & cases.is_analysed).sum())
    # With under ten items, or at most three categories, attentive respondents often straight-line too.
    is_diagnostic = len(cases.before_dropping.items) >= 10 and any(
        categories is None or len(categories.levels) > 3 for categories in cases.categories
    )
    if is_diagnostic and count > MAX_STRAIGHT_LINING_SHARE * cases.row_count:
        message = make_message(
            "{count} rows ({share:.0%}) give every item the same answer. They are kept, and they can "
            "distort the correlations. If they are careless answers, leave them out with `exclude`.",
            count=count,
            share=count / cases.row_count,
        )
        findings.append(Finding("straight-liners", message))
    return count


def _tabulate_distribution(cases: Cases, lows: Floats, highs: Floats) -> pd.DataFrame:
    """Return each categorical item's proportion in each category; NaN outside its response range."""
    shares: dict[str, dict[float, float]] = {}
    for item, categories, low, high in zip(cases.items, cases.categories, lows, highs, strict=True):
        if categories is None:
            continue
        proportions = categories.totals / categories.totals.sum()
        observed_shares = dict(zip(categories.levels.tolist(), proportions.tolist(), strict=True))
        possible_levels = (
            range(int(low), int(high) + 1)
            if categories.has_integer_levels and high - low < MAX_CATEGORY_COUNT
            else ()
        )
        shares[item] = dict.fromkeys(map(float, possible_levels), 0.0) | observed_shares
    levels = sorted(set().union(*shares.values()))
    table = [[row.get(level, np.nan) for level in levels] for row in shares.values()]
    return pd.DataFrame(np.reshape(table, (len(shares), len(levels))), list(shares), levels)
