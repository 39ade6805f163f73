"""A tracker's tables."""

from collections.abc import Iterator

import pandas as pd

from surveyfa.analyses.market.waves.result import Waves
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.tables import (
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    P_VALUE_FORMAT,
    PERCENT_FORMAT,
    PERCENTAGE_POINT_FORMAT,
    SIGNED_FORMAT,
    Cell,
    Column,
    Table,
    make_column,
    make_marked_cell,
    make_matrix_columns,
)
from surveyfa.document.text import Text, truncate_text

MAX_VISIBLE_WAVES = 6
MAX_WORDING_EMS = 24


def get_waves(results: Results) -> Waves:
    """Return `results.waves`, which must not be None."""
    assert results.waves is not None
    return results.waves


def is_share(results: Results, item: str) -> bool:
    """Return whether the mean of `item` is a proportion: a brand choice, or an item of a binary grid."""
    if item in results.responses.preferences:
        return item in results.responses.choices
    return results.grid is not None and results.grid.ticks


def get_measure_label(results: Results, item: str) -> str:
    """Return the label of a preference, or the shortened wording of an item."""
    if item in results.responses.preferences:
        return variable_labels.get_preference_label(results, item)
    return truncate_text(results.responses.wordings[item].rstrip(".。"), MAX_WORDING_EMS)


def make_change_columns(
    results: Results, rows: pd.DataFrame, before_heading: Text, after_heading: Text
) -> list[Column]:
    """Return the columns of a table of changes, with each row formatted as a percentage or a rating."""
    are_shares = [is_share(results, item) for item in rows["item"]]
    mean_formats, change_formats = (
        [formats[is_proportion] for is_proportion in are_shares]
        for formats in ((DECIMAL_FORMAT, PERCENT_FORMAT), (SIGNED_FORMAT, PERCENTAGE_POINT_FORMAT))
    )
    limits = zip(rows["lower"], change_formats, rows["upper"], strict=True)
    return [
        make_column(make_message("Brand"), rows["brand"]),
        make_column(make_message("Item"), [get_measure_label(results, item) for item in rows["item"]]),
        Column(before_heading, list(map(Cell, rows["before"], mean_formats, strict=True))),
        Column(after_heading, list(map(Cell, rows["after"], mean_formats, strict=True))),
        Column(
            make_message("Change"),
            list(map(Cell, rows["change"], change_formats, rows["significant"], strict=True)),
        ),
        Column(
            make_message("95% CI"),
            [Cell(lower, number_format, upper=upper) for lower, number_format, upper in limits],
        ),
        make_column(before_heading, rows["base_before"], COUNT_FORMAT, spanner=make_message("Base")),
        make_column(after_heading, rows["base_after"], COUNT_FORMAT, spanner=make_message("Base")),
    ]


def describe_change_table(results: Results, rows: pd.DataFrame) -> Text:
    """Return the note under a table of changes: weighting, units and the direction of scales."""
    items = rows["item"].unique()
    low_is_best_labels = [
        get_measure_label(results, item) for item in items if results.responses.best_ends.get(item) == "low"
    ]
    return (
        base_notes.describe_weighting(results),
        make_message("Changes in percentages are in points.")
        if any(is_share(results, item) for item in items)
        else "",
        make_message("Low values of {preferences:all} counted as preferred.", preferences=low_is_best_labels)
        if low_is_best_labels
        else "",
        item_labels.describe_reflected_codes(results),
    )


def make_sizes_table(results: Results, table_name: str, max_waves: int | None = None) -> Table:
    """Return the table of respondent counts for the last `max_waves` waves, or for all if it is None."""
    table = get_waves(results).sizes.tail(max_waves or len(get_waves(results).sizes))
    columns = [
        make_column(make_message("Wave"), table.index),
        make_column(make_message("Respondents"), table["respondents"], COUNT_FORMAT),
    ]
    if table["returning"].any():
        columns.append(make_column(make_message("Also in the wave before"), table["returning"], COUNT_FORMAT))
    return Table(table_name, make_message("The waves"), columns, base_notes.describe_base(results))


def make_means_by_wave_table(results: Results, item: str, table_name: str, brands: pd.Index) -> Table:
    """Return the table of the brands' means and bases on `item` in the latest waves, with changes marked."""
    changes, labels = get_waves(results).changes, get_waves(results).sizes.index
    rows = changes[changes["item"] == item]
    first_wave_rows = rows[rows["wave"] == labels[1]]
    first_wave_rows = first_wave_rows.assign(
        wave=labels[0],
        after=first_wave_rows["before"],
        base_after=first_wave_rows["base_before"],
        significant=False,
    )
    rows = pd.concat([first_wave_rows, rows])
    number_format = PERCENT_FORMAT if is_share(results, item) else DECIMAL_FORMAT
    columns = [make_column(make_message("Brand"), brands)]
    for wave in labels[-MAX_VISIBLE_WAVES:]:
        wave_rows = rows[rows["wave"] == wave].set_index("brand").loc[brands]
        cells = [
            make_marked_cell(mean, number_format, change if is_significant else 0)
            for mean, change, is_significant in wave_rows[["after", "change", "significant"]].to_numpy()
        ]
        bases = wave_rows["base_after"].where(wave_rows["after"].notna())
        columns += [
            Column("%" if number_format is PERCENT_FORMAT else make_message("M"), cells, wave),
            make_column(make_message("n"), bases, COUNT_FORMAT, spanner=wave),
        ]
    note = (
        make_message("▲ and ▼ mark a change from the wave before that is beyond chance."),
        base_notes.describe_choice_base(results, item),
        base_notes.describe_weighting(results),
        make_message("Lower is better.") if results.responses.best_ends.get(item) == "low" else "",
        base_notes.SUPPRESSED_CELL_NOTE if rows["after"].isna().any() else "",
    )
    return Table(
        table_name,
        make_message("“{preference}” by brand", preference=get_measure_label(results, item)),
        columns,
        note,
    )


def make_positions_table(results: Results, table_name: str, table: pd.DataFrame) -> Table:
    """Return the table of factor scores by wave and brand."""
    labels = [
        make_column(make_message("Wave"), table.index.get_level_values(0)),
        make_column(make_message("Brand"), table.index.get_level_values(1)),
    ]
    return Table(
        table_name,
        make_message("Brand positions (SD)"),
        [
            *labels,
            *make_matrix_columns(
                table.rename(columns=lambda f: factor_labels.format_dimension_label(results, f)),
                DECIMAL_FORMAT,
            ),
        ],
        base_notes.describe_base(results),
    )


def make_appendix_tables(results: Results) -> Iterator[Table]:
    """Yield the tables of wave sizes, significant changes, all changes and positions."""
    changes = get_waves(results).changes.dropna(subset="change")
    positions = get_waves(results).positions
    yield make_sizes_table(results, "waves")
    if changes["significant"].any():
        title = make_message("Changes beyond chance, from each wave to the next")
        yield _make_changes_table(results, "wave-changes-clear", title, changes[changes["significant"]])
    yield _make_changes_table(
        results,
        "wave-changes-all",
        make_message("Every change from one wave to the next"),
        changes,
        is_printed=False,
    )
    if len(get_waves(results).sizes) > 2:
        title = make_message("Every change from the first wave to the last")
        overall = get_waves(results).overall.dropna(subset="change")
        yield _make_changes_table(results, "wave-changes-overall", title, overall, is_printed=False)
    if positions is not None:
        yield make_positions_table(results, "wave-positions", positions)


def _make_changes_table(
    results: Results, table_name: str, title: Text, rows: pd.DataFrame, is_printed: bool = True
) -> Table:
    columns = make_change_columns(results, rows, make_message("Before"), make_message("After"))
    columns = [
        make_column(make_message("Wave"), rows["wave"]),
        *columns,
        make_column(make_message("p"), rows["p_value"], P_VALUE_FORMAT),
    ]
    return Table(table_name, title, columns, describe_change_table(results, rows), printed=is_printed)
