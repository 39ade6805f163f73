"""Sentences and slides on the significant changes between waves."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from surveyfa.analyses.market.slide_bases import format_small_bases
from surveyfa.analyses.market.waves.pages import tables
from surveyfa.analyses.market.waves.pages.tables import get_waves
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.document.blocks import Beside, Block, Points, Section
from surveyfa.document.tables import DECIMAL_FORMAT, PERCENT_FORMAT, Table
from surveyfa.document.text import Text
from surveyfa.sample.panel import MIN_BASE_SIZE

MAX_CHANGE_COUNT, MAX_BRAND_COUNT, MAX_WAVE_COUNT = 10, 14, 10
DRIFT_MESSAGES = frozendict(
    {
        1: make_message("Nearly all the items' changes are rises, across several brands."),
        -1: make_message("Nearly all the items' changes are falls, across several brands."),
    }
)
DRIFT_CAVEAT = make_message("Another sample or questionnaire can do that too.")


class WaveComparison(NamedTuple):
    """The testable changes between two waves, with the waves' labels and the sign of any drift."""

    before: str
    after: str
    rows: pd.DataFrame
    drift: int


def get_latest_comparison(results: Results) -> WaveComparison:
    """Return the comparison of the last two waves."""
    changes = get_waves(results).changes
    before, after = get_waves(results).sizes.index[-2:]
    return WaveComparison(
        before, after, changes[changes["wave"] == after].dropna(subset="p_value"), get_waves(results).drift
    )


def describe_changes(results: Results, comparison: WaveComparison) -> tuple[Text, ...]:
    """Return sentences on the number of significant changes, and on the highest-ranked one."""
    wave_labels = {"before": comparison.before, "after": comparison.after}
    if comparison.rows.empty:
        return (
            make_message("No brand was rated by enough people in both {before} and {after}.", **wave_labels),
        )
    if (significant := _rank_significant_changes(results, comparison.rows)).empty:
        return (make_message("From {before} to {after}, no change is beyond chance.", **wave_labels),)
    count_sentence = make_plural_message(
        "From {before} to {after}, {count} change is beyond chance.",
        "From {before} to {after}, {count} changes are beyond chance.",
        len(significant),
        **wave_labels,
    )
    if (top_change := significant.iloc[0])["low_base"]:
        return count_sentence, make_message(
            "Each rests on fewer than {least} people in a wave.", least=MIN_BASE_SIZE
        )
    min_base = pd.Series({top_change["brand"]: min(top_change["base_before"], top_change["base_after"])})
    return (
        count_sentence,
        _describe_change(results, top_change),
        format_small_bases(min_base, (top_change["brand"],)),
    )


def make_change_slides(results: Results) -> Iterator[Section]:
    """Yield the slide of the latest changes and, with over two waves, of those since the first wave."""
    result, comparison = get_waves(results), get_latest_comparison(results)
    points = [
        *_list_interpretation_notes(results, comparison),
        _describe_unmatched_brands(comparison.after, comparison.before, result.arrivals),
        _describe_unmatched_brands(comparison.before, comparison.after, result.departures),
    ]
    yield _make_change_slide(results, "wave-changes", make_message("What changed"), comparison, points)
    comparison = WaveComparison(
        result.sizes.index[0], comparison.after, result.overall.dropna(subset="p_value"), result.overall_drift
    )
    if len(result.sizes) > 2 and len(comparison.rows):
        yield _make_change_slide(
            results,
            "wave-overall",
            make_message("Since the first wave"),
            comparison,
            _list_interpretation_notes(results, comparison),
        )


def make_preference_slides(results: Results) -> Iterator[Section]:
    """Yield a slide of the brands' means by wave for each preference that has a testable latest change."""
    changes, comparison = get_waves(results).changes, get_latest_comparison(results)
    for number, preference_name in enumerate(results.responses.preferences.columns, 1):
        latest_means = changes[
            (changes["item"] == preference_name) & (changes["wave"] == comparison.after)
        ].set_index("brand")["after"]
        ranked = latest_means.sort_values(
            ascending=results.responses.best_ends.get(preference_name) == "low", kind="stable"
        ).index
        brands = ranked[(pd.RangeIndex(len(ranked)) < MAX_BRAND_COUNT) | (ranked == results.settings.focus)]
        if (rows := comparison.rows[comparison.rows["item"] == preference_name]).empty:
            continue
        values = {
            "before": comparison.before,
            "after": comparison.after,
            "preference": variable_labels.get_preference_label(results, preference_name),
        }
        message: Text = make_message(
            "From {before} to {after}, no brand changed beyond chance on “{preference}”.", **values
        )
        if len(significant := _rank_significant_changes(results, rows)) and significant["low_base"].all():
            message = make_message(
                "From {before} to {after}, no brand with an adequate base changed beyond chance on "
                "“{preference}”.",
                **values,
            )
        elif len(significant):
            message = make_message(
                "From {before} to {after}, “{preference}” changed beyond chance for {brands}.",
                brands=list(significant["brand"][~significant["low_base"]]),
                **values,
            )
        guide = make_message("The Excel report has the other brands.") if len(brands) < len(ranked) else ""
        table = tables.make_means_by_wave_table(results, preference_name, f"wave-preference-{number}", brands)
        yield Section(table.name, make_message("Preference by wave"), guide, [table], message)


def _describe_unmatched_brands(wave: str, other_wave: str, brands: tuple[str, ...]) -> Text:
    sentence = make_message(
        "Measured in {wave}, but not in {other}: {brands}.", wave=wave, other=other_wave, brands=brands
    )
    return sentence if brands else ""


def _rank_significant_changes(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the significant `rows`, with the added columns `rival`, `rating` and `low_base`.

    Adequate bases come first, then the focus brand, then preferences before items, then smaller p-values.
    """
    rows = rows[rows["significant"]]
    rows = rows.assign(
        rival=rows["brand"] != results.settings.focus,
        rating=~rows["item"].isin(results.responses.preferences),
        low_base=rows[["base_before", "base_after"]].min(axis=1) < MIN_BASE_SIZE,
    )
    return rows.sort_values(["low_base", "rival", "rating", "p_value"], kind="stable")


def _describe_change(results: Results, row: pd.Series) -> Text:
    format_value = (PERCENT_FORMAT if tables.is_share(results, row["item"]) else DECIMAL_FORMAT).format_value
    values = {"brand": row["brand"], "item": tables.get_measure_label(results, row["item"])}
    values |= {"before": format_value(row["before"]), "after": format_value(row["after"])}
    if row["change"] > 0:
        sentence = make_message("{brand} went up on “{item}”, from {before} to {after}.", **values)
    else:
        sentence = make_message("{brand} went down on “{item}”, from {before} to {after}.", **values)
    return (
        (sentence, make_message("Lower is better."))
        if results.responses.best_ends.get(row["item"]) == "low"
        else sentence
    )


def _list_interpretation_notes(results: Results, comparison: WaveComparison) -> list[Text]:
    """Return notes on the focus brand, drift, multiple comparisons and the typical margin of error."""
    if comparison.rows.empty:
        return []
    focus_rows = comparison.rows[comparison.rows["brand"] == results.settings.focus]
    points: list[Text] = []
    if len(focus_rows) and not focus_rows["significant"].any():
        points.append(make_message("{brand} shows no change beyond chance.", brand=results.settings.focus))
    points += [(DRIFT_MESSAGES[comparison.drift], DRIFT_CAVEAT)] if comparison.drift else []
    multiplicity_note = make_message(
        "The tests allow for the {n} comparisons that were made.", n=len(comparison.rows)
    )
    ratings = comparison.rows[~comparison.rows["item"].isin(results.responses.preferences)]
    if ratings.empty:
        return [*points, multiplicity_note]
    median_margin = float((ratings["upper"] - ratings["change"]).median())
    precision_note = make_message(
        "A rating's change typically has a margin of ±{margin:.2f}, so small ones can be missed.",
        margin=median_margin,
    )
    if results.grid and results.grid.ticks:
        precision_note = make_message(
            "A change typically has a margin of ±{margin:.1f} points, so small ones can be missed.",
            margin=100 * median_margin,
        )
    return [*points, (multiplicity_note, precision_note)]


def _make_change_slide(
    results: Results, slide_name: str, title: Text, comparison: WaveComparison, points: list[Text]
) -> Section:
    significant = _rank_significant_changes(results, comparison.rows)
    notes_block = Points(make_message("What it means"), [point for point in points if point])
    blocks: list[Block] = [
        Beside([notes_block], [tables.make_sizes_table(results, f"{slide_name}-sizes", MAX_WAVE_COUNT)], 0.58)
    ]
    if len(significant):
        # Up to a third of the rows are reserved for the rivals' changes.
        rival_rows = significant[significant["rival"]].head(MAX_CHANGE_COUNT)
        focus_rows = significant[~significant["rival"]].head(
            MAX_CHANGE_COUNT - min(len(rival_rows), MAX_CHANGE_COUNT // 3)
        )
        visible_rows = pd.concat([focus_rows, rival_rows]).head(MAX_CHANGE_COUNT)
        overflow_note = (
            make_message("The Excel report has the other changes.")
            if len(visible_rows) < len(significant)
            else ""
        )
        columns = tables.make_change_columns(results, visible_rows, comparison.before, comparison.after)
        blocks = [
            Table(
                slide_name,
                make_message("Changes beyond chance"),
                columns,
                (tables.describe_change_table(results, visible_rows), overflow_note),
            ),
            notes_block,
        ]
    return Section(
        slide_name,
        title,
        "",
        blocks,
        describe_changes(results, comparison),
        wordy=len(significant) > MAX_CHANGE_COUNT - 3,
    )
