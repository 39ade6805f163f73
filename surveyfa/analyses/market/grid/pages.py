"""Slides and tables of a binary (pick-any) grid in percentages, and its correspondence map."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from surveyfa.analyses.market.grid.result import BrandGrid, Correspondence
from surveyfa.analyses.market.slide_bases import describe_ratings_base
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, item_labels, study_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Paragraph, Points, Section
from surveyfa.document.palette import BLUE, DARK_GREY, GREY, ORANGE, TEXT_COLOUR
from surveyfa.document.references import Citations
from surveyfa.document.scatter import Axis, Scatter
from surveyfa.document.tables import (
    COUNT_FORMAT,
    INTEGER_PERCENT_FORMAT,
    Cell,
    Column,
    Table,
    make_column,
    make_marked_cell,
    make_matrix_columns,
)
from surveyfa.document.text import Text, truncate_labels, truncate_text, wrap_label
from surveyfa.sample.benchmark import find_brands_with_base

MAX_ROW_COUNT, MAX_BRAND_COUNT, MAX_SLIDE_COUNT = 14, 13, 4
MAX_LABEL_COUNT = 24
NO_DIFFERENCE_MESSAGE = make_message("No brand's profile differs from the others' beyond chance.")


def make_slides(results: Results) -> Iterator[Section]:
    """Yield the binary grid's slides, unless a positioning deck includes them after its scorecard."""
    if not results.positioning:
        yield from make_binary_grid_slides(results)


def make_appendix(results: Results) -> Iterator[Section]:
    """Yield the complete binary grid and its bases, unless a positioning deck includes them."""
    if results.grid and results.grid.ticks and not results.positioning:
        title = make_message("Appendix: the brands in numbers")
        guide = make_message("The numbers behind the figures.")
        yield Section(
            "brand-tables", title, guide, [make_full_grid_table(results), make_bases_table(results)]
        )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentence on the correspondence analysis and the cell tests."""
    if results.grid and results.grid.correspondence:
        yield make_message(
            "The brands' shares of ticks were mapped by {method}. Each was tested against the share that its "
            "margins predict, holding the {rate} at 5%.",
            method=cite(make_message("correspondence analysis"), "correspondence"),
            rate=cite(make_message("false discovery rate"), "false-discovery"),
        )


def make_binary_grid_slides(results: Results) -> Iterator[Section]:
    """Yield up to `MAX_SLIDE_COUNT` slides of percentages and the correspondence map, for a binary grid."""
    if results.grid is None or not results.grid.ticks:
        return
    brands = _sort_brands(results)
    all_items = list(dict.fromkeys([*item_labels.get_item_order(results), *results.grid.means.columns]))
    subtables = list(product(_split_evenly(brands, MAX_BRAND_COUNT), _split_evenly(all_items, MAX_ROW_COUNT)))
    guide = make_message("The appendix has the rest of the grid.") if len(subtables) > MAX_SLIDE_COUNT else ""
    for number, (slide_brands, items) in enumerate(subtables[:MAX_SLIDE_COUNT], 1):
        table = _make_grid_table(results, f"grid-{number}", slide_brands, items, 22)
        yield Section(
            table.name,
            make_message("Who is known for what"),
            guide,
            [table],
            describe_strongest_association(results, slide_brands, items),
            len(items) > MAX_ROW_COUNT - 3,
        )
    if (correspondence := results.grid.correspondence) and len(correspondence.inertia) > 1:
        yield _make_correspondence_slide(results, correspondence)


def describe_strongest_association(
    results: Results, brands: list[str] | None = None, items: list[str] | None = None
) -> Text:
    """Return a sentence on the largest significant excess over the expected share.

    Only `brands` and `items` are considered, or all if None. The focus brand is used if it has such a cell.
    """
    grid = _get_grid(results)
    if grid.marks is None or grid.expected is None:
        return make_message("These are the shares of people who tick each attribute for each brand.")
    excess = (
        (grid.means - grid.expected).where(grid.marks > 0).loc[brands or slice(None), items or slice(None)]
    )
    has_adequate_base = find_brands_with_base(
        grid.bases.max(axis=1).to_numpy(), grid.bases.index == results.settings.focus
    )
    if (excess := excess[excess.index.isin(grid.bases.index[has_adequate_base])].dropna(how="all")).empty:
        return make_message("No brand is clearly above what is expected on these attributes.")
    brand = str(
        results.settings.focus if results.settings.focus in excess.index else excess.max(axis=1).idxmax()
    )
    item = str(excess.T[brand].idxmax())
    return make_message(
        "{brand} stands out for “{item}”: {share:.0%} tick it, where {expected:.0%} would be expected.",
        brand=brand,
        item=truncate_text(results.responses.wordings[item], 24),
        share=grid.means[item][brand],
        expected=grid.expected[item][brand],
    )


def make_full_grid_table(results: Results) -> Table:
    """Return the table of percentages for every brand and item."""
    return _make_grid_table(
        results, "ratings", _sort_brands(results), list(_get_grid(results).means.columns), 200
    )


def make_bases_table(results: Results) -> Table:
    """Return the table of bases by item and brand. It is printed only if some brand's bases vary by item."""
    bases = _get_grid(results).bases
    columns = [
        *item_labels.make_item_columns(results, bases.columns),
        *make_matrix_columns(bases.T, COUNT_FORMAT),
    ]
    return Table(
        "bases",
        make_message("People behind each figure"),
        columns,
        base_notes.describe_base(results),
        printed=_has_unequal_bases(bases),
    )


def _get_grid(results: Results) -> BrandGrid:
    assert results.grid is not None
    return results.grid


def _sort_brands(results: Results) -> list[str]:
    """Return the focus brand, and then the others by descending mean share over the items."""
    return sorted(
        _get_grid(results).means.mean(axis=1).sort_values(ascending=False).index,
        key=lambda brand: brand != results.settings.focus,
    )


def _split_evenly(names: list[str], max_size: int) -> list[list[str]]:
    return [chunk.tolist() for chunk in np.array_split(np.array(names, object), -(-len(names) // max_size))]


def _has_unequal_bases(bases: pd.DataFrame) -> bool:
    return bool((bases.nunique(axis=1) > 1).any())


def _make_grid_table(
    results: Results, table_name: str, brands: list[str], items: list[str], max_label_ems: float
) -> Table:
    grid = _get_grid(results)
    means, bases = grid.means.loc[brands, items], grid.bases.loc[brands, items]
    marks = means * 0 if grid.marks is None else grid.marks.loc[brands, items]
    min_bases = bases.where(means.notna()).min(axis=1)
    labels = truncate_labels([results.responses.wordings[item] for item in items], max_label_ems)
    columns = [
        make_column(
            make_message("Item"),
            [*labels, make_message("Smallest base") if _has_unequal_bases(bases) else make_message("Base")],
        )
    ]
    for brand in brands:
        cells = [
            make_marked_cell(mean, INTEGER_PERCENT_FORMAT, mark)
            for mean, mark in zip(means.T[brand], marks.T[brand], strict=True)
        ]
        columns.append(Column(brand, [*cells, Cell(min_bases[brand], COUNT_FORMAT)]))
    note = (
        make_message(
            "▲ and ▼ mark a share above or below what is expected from how often the brand and the "
            "attribute are each ticked overall. They allow for the size of the grid."
        ),
        base_notes.describe_weighting(results),
        base_notes.SUPPRESSED_CELL_NOTE if means.isna().any(axis=None) else "",
    )
    return Table(
        table_name, make_message("Share of people who tick each attribute"), columns, note, {len(items): ""}
    )


def _make_correspondence_slide(results: Results, correspondence: Correspondence) -> Section:
    grid = _get_grid(results)
    omitted_names = [*grid.means.index.drop(correspondence.brands.index)]
    omitted_names += [
        results.responses.wordings[item] for item in grid.means.columns.drop(correspondence.attributes.index)
    ]
    is_crowded = max(len(correspondence.brands), len(correspondence.attributes)) > MAX_LABEL_COUNT
    notes = [
        make_message("Brands that lie close together have similar profiles, whatever their size."),
        make_message(
            "A brand and an attribute that lie the same way from the centre tend to go together. Go by "
            "direction, and not by the distance between the two."
        ),
        *([make_message("Only the outermost points are labelled.")] if is_crowded else []),
        *(
            [make_message("Left out for gaps or a lack of ticks: {names}.", names=omitted_names)]
            if omitted_names
            else []
        ),
    ]
    message = make_message(
        "The map shows {share:.0%} of how the brands' profiles differ.",
        share=correspondence.inertia.iloc[:2].sum(),
    )
    has_no_significant_cell = grid.marks is None or not grid.marks.any(axis=None)
    chart = Chart(
        "correspondence",
        make_message("Correspondence map"),
        _make_correspondence_map(results, correspondence),
    )
    right: list[Block] = [
        Points(make_message("How to read it"), notes),
        Paragraph(describe_ratings_base(results), "small"),
    ]
    blocks = [Beside([chart], right, 0.75)]
    return Section(
        "correspondence",
        make_message("Correspondence map"),
        "",
        blocks,
        NO_DIFFERENCE_MESSAGE if has_no_significant_cell else message,
    )


def _make_correspondence_map(results: Results, correspondence: Correspondence) -> Scatter:
    formatter = study_labels.make_formatter(results)
    brands = correspondence.brands.iloc[:, :2]
    items = correspondence.attributes.iloc[:, :2]
    axis_titles = [
        formatter(make_message("Dimension {n} ({share:.0%})", n=n + 1, share=correspondence.inertia.iloc[n]))
        for n in range(2)
    ]
    axes = [Axis((1, 0), "", axis_titles[0]), Axis((0, 1), "", axis_titles[1])]
    scatter = Scatter(compute_figure_size(results, 0.75, 1.06), axes, np.vstack([brands, items]), 1.2)
    is_focus = brands.index == results.settings.focus
    scatter.add_dots(brands[is_focus], ORANGE, "D", 7.5)
    scatter.add_dots(brands[~is_focus], BLUE, size=6)
    scatter.add_dots(items, GREY, "s", 4)
    for coordinates, colour in (
        (brands[is_focus], ORANGE),
        (_select_outermost_points(brands[~is_focus]), TEXT_COLOUR),
    ):
        scatter.add_labels(
            [wrap_label(name, 100) for name in truncate_labels([*map(formatter, coordinates.index)], 24)],
            coordinates,
            colour,
            "bold",
        )
    items = _select_outermost_points(items)
    wordings = truncate_labels([formatter(results.responses.wordings[item]) for item in items.index], 21)
    scatter.add_labels(
        [wrap_label(wording, 80, font_size=7) for wording in wordings], items, DARK_GREY, size=7
    )
    return scatter


def _select_outermost_points(coordinates: pd.DataFrame) -> pd.DataFrame:
    """Return the `MAX_LABEL_COUNT` points furthest from the origin, innermost first.

    Labelling in that order keeps the labels close to their points where the map is densest.
    """
    return coordinates.loc[(coordinates**2).sum(axis=1).nlargest(MAX_LABEL_COUNT).index[::-1]]
