"""The appendix tables of a brand deck."""

from collections.abc import Iterator
from dataclasses import replace

from surveyfa.analyses.market import slide_bases
from surveyfa.analyses.market.brands.pages import sentences
from surveyfa.analyses.market.brands.pages.planes import ADJUSTMENT_NOTE
from surveyfa.analyses.market.brands.pages.rivals import make_rivals_table
from surveyfa.analyses.market.drivers.pages import make_segment_slopes_table, make_slopes_table
from surveyfa.analyses.market.grid import pages as grid
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, variable_labels
from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.core.series import FloatSeries
from surveyfa.document.blocks import Section
from surveyfa.document.tables import (
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    INTEGER_PERCENT_FORMAT,
    PERCENT_FORMAT,
    Table,
    make_column,
    make_estimate_columns,
    make_interval_column,
    make_matrix_columns,
)
from surveyfa.document.text import Text


def make_brand_appendix(results: Results) -> Iterator[Section]:
    """Yield the appendix section: positions, preference means, slopes, gaps, mean ratings and bases."""
    positioning = sentences.get_positioning(results)
    brand_columns = [make_column(make_message("Brand"), positioning.brands.index)]
    if positioning.raters is not None:
        brand_columns.append(make_column(make_message("n"), positioning.raters, COUNT_FORMAT))
    position_columns = [
        *brand_columns,
        *make_estimate_columns(positioning.brands, positioning.lower, positioning.upper, make_message("M")),
    ]
    rating_columns = [
        *item_labels.make_item_columns(results, positioning.means.columns),
        *make_matrix_columns(positioning.means.T, DECIMAL_FORMAT),
    ]
    blocks = [
        Table(
            "positions",
            make_message("Brand positions (SD)"),
            position_columns,
            (slide_bases.describe_ratings_base(results), ADJUSTMENT_NOTE if positioning.adjusted else ""),
        )
    ]
    for preference_name in results.preferences:
        blocks += [
            *_make_scorecard_table(results, preference_name),
            _make_slopes_table(results, preference_name),
            *make_segment_slopes_table(results, preference_name),
        ]
        if positioning.rivals is not None:
            blocks.append(
                make_rivals_table(
                    results,
                    variable_labels.make_numbered_name(results, "gaps", preference_name),
                    positioning.rivals,
                    preference_name,
                    include_contributions=True,
                )
            )
    blocks.append(
        grid.make_full_grid_table(results)
        if results.grid and results.grid.ticks
        else Table(
            "ratings",
            make_message("Mean ratings by brand"),
            rating_columns,
            (
                slide_bases.describe_ratings_base(results),
                make_message("Items are as they were asked."),
                item_labels.describe_reflected_codes(results),
                base_notes.SUPPRESSED_CELL_NOTE if positioning.means.isna().any(axis=None) else "",
            ),
        )
    )
    blocks += [] if results.is_brand_means else [grid.make_bases_table(results)]
    title = make_message("Appendix: the brands in numbers")
    guide = make_message("The numbers behind the figures.")
    yield Section(
        "brand-tables", title, guide, [_relabel_unnamed_factors(results, table) for table in blocks]
    )


def describe_share_rounding(shares: FloatSeries) -> Text:
    """Return a note if the rounded `shares` do not sum to 100%, and otherwise an empty string."""
    return (
        ""
        if notation.is_rounded_sum_exact(shares)
        else make_message("The shares are rounded, so they do not add up exactly.")
    )


def _make_slopes_table(results: Results, preference_name: str) -> Table:
    """Return the regression table, with importances rounded as on the drivers slide."""
    table = make_slopes_table(results, preference_name)
    shares = results.preferences[preference_name].importance
    number_format = (
        PERCENT_FORMAT if notation.choose_percent_format(shares) == ".1%" else INTEGER_PERCENT_FORMAT
    )
    for table_column in table.columns:
        if table_column.heading == make_message("Importance"):
            table_column.cells = [cell._replace(number_format=number_format) for cell in table_column.cells]
    return replace(table, note=(table.note, describe_share_rounding(shares)))


def _relabel_unnamed_factors(results: Results, table: Table) -> Table:
    """Replace each unnamed factor's code in `table` with its description, in place, and return `table`."""
    descriptions: dict[Text, str] = {
        f: factor_labels.format_dimension_label(results, f)
        for f, prompt in results.naming.items()
        if not prompt.named
    }

    def relabel_text(text: Text) -> Text:
        return descriptions.get(text, text) if isinstance(text, str) else text

    if table.name in ("ratings", "bases"):  # their column headings are brands, not factors
        return table
    for table_column in table.columns:
        if table_column.heading == make_message("$Factor"):
            table_column.cells = [
                cell._replace(value=relabel_text(cell.value)) for cell in table_column.cells
            ]
        table_column.heading, table_column.spanner = (
            relabel_text(table_column.heading),
            relabel_text(table_column.spanner),
        )
    return table


def _make_scorecard_table(results: Results, preference_name: str) -> Iterator[Table]:
    result = results.preferences[preference_name]
    if (means := result.scorecard) is None:
        return
    count_columns = (
        [] if results.is_brand_means else [make_column(make_message("n"), means["raters"], COUNT_FORMAT)]
    )
    heading, number_format = (
        (make_message("Chose it"), PERCENT_FORMAT)
        if preference_name in results.responses.choices
        else (make_message("M"), DECIMAL_FORMAT)
    )
    columns = [
        make_column(make_message("Brand"), means.index),
        *count_columns,
        make_column(heading, means["mean"], number_format),
    ]
    if means["lower"].notna().any():
        columns.append(make_interval_column(means["lower"], means["upper"], number_format))
    for heading, shares in (
        (make_message("Modelled"), result.shares),
        (make_message("Observed"), result.observed_shares),
    ):
        if shares is not None:
            columns.append(
                make_column(
                    heading,
                    shares.reindex(means.index),
                    PERCENT_FORMAT,
                    spanner=make_message("Share of preference"),
                )
            )
    title = make_message(
        "“{preference}” by brand", preference=variable_labels.get_preference_label(results, preference_name)
    )
    note = (
        base_notes.describe_base(results),
        base_notes.describe_choice_base(results, preference_name)
        or variable_labels.describe_preference_direction(results, preference_name),
    )
    yield Table(
        variable_labels.make_numbered_name(results, "scorecard", preference_name), title, columns, note
    )
