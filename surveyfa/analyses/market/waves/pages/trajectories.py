"""Each brand's trajectory over the waves, on the map of the pooled data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surveyfa.analyses.market.brands.pages.dimensions import describe_direction, describe_pole
from surveyfa.analyses.market.brands.pages.planes import ADJUSTMENT_NOTE
from surveyfa.analyses.market.slide_layout import compute_figure_size
from surveyfa.analyses.market.waves.pages.tables import MAX_VISIBLE_WAVES, get_waves
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, study_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Chart, Paragraph, Points, Section
from surveyfa.document.palette import BLUE, DARK_GREY, GREY, ORANGE, TEXT_COLOUR
from surveyfa.document.scatter import Axis, Scatter, Trajectory
from surveyfa.document.tables import DECIMAL_FORMAT, Table, make_column, make_matrix_columns
from surveyfa.document.text import Text, truncate_labels, wrap_label
from surveyfa.numerics.positioning import geometry
from surveyfa.sample.panel import MIN_BASE_SIZE

MAX_BRAND_COUNT = 15


def make_trajectory_slide(results: Results) -> Iterator[Section]:
    """Yield the slide of the brands' positions by wave: a map, or a table if there is only one factor."""
    waves = get_waves(results)
    positions, moves, labels = waves.positions, waves.moves, waves.sizes.index
    if positions is None or moves is None or results.positioning is None or positions.empty:
        return
    significant = moves[moves["significant"]].assign(
        rival=lambda rows: rows["brand"] != results.settings.focus
    )
    significant = significant.sort_values(["rival", "p_value"])
    wave_labels = {"before": labels[0], "after": labels[-1]}
    message: Text = make_message(
        "From {before} to {after}, no brand is shown to have moved on the map.", **wave_labels
    )
    pairs = results.positioning.planes
    headline_moves = significant[significant[["base_before", "base_after"]].min(axis=1) >= MIN_BASE_SIZE]
    if len(significant) and headline_moves.empty:
        message = make_message(
            "From {before} to {after}, no brand with an adequate base is shown to have moved.", **wave_labels
        )
    elif len(significant):
        brand, factor, change = headline_moves[["brand", "factor", "change"]].iloc[0]
        direction_phrase = describe_direction(results, factor, change)
        pairs = tuple(pair for pair in pairs if factor in pair)
        message = make_message(
            "From {before} to {after}, {brand} moved {way}.", brand=brand, way=direction_phrase, **wave_labels
        )
    all_brands = positions.index.unique("brand")
    brands = _select_brands(results, list(significant["brand"]), all_brands)
    positions = positions[positions.index.isin(brands, "brand")]
    notes: list[Text] = [
        ADJUSTMENT_NOTE if results.positioning.adjusted else "",
        make_message("Only some brands are shown. The appendix lists them all.")
        if len(brands) < len(all_brands)
        else "",
    ]
    if pairs:
        moved_brands = set(significant["brand"][significant["factor"].isin(pairs[0])])
        left: Block = Chart(
            "wave-paths",
            make_message("Each brand's path"),
            _make_trajectory_map(results, positions[list(pairs[0])], moved_brands),
        )
        notes[:0] = [
            make_message(
                "All the waves share one map. A brand is named at its latest place, and small dots mark "
                "earlier waves."
            ),
            make_message(
                "A bold path shows a move on this map from {before} to {after} that is beyond chance. "
                "Any other could be noise.",
                **wave_labels,
            ),
        ]
    else:
        table = (
            positions.iloc[:, 0].unstack("wave").reindex(index=brands, columns=labels[-MAX_VISIBLE_WAVES:])
        )
        columns = [
            make_column(make_message("Brand"), table.index),
            *make_matrix_columns(table, DECIMAL_FORMAT),
        ]
        left = Table(
            "wave-paths", make_message("Brand positions (SD)"), columns, base_notes.describe_base(results)
        )
        pole_labels = {
            "low": describe_pole(results, positions.columns[0], -1),
            "high": describe_pole(results, positions.columns[0], 1),
        }
        notes.insert(0, make_message("From “{low}” to “{high}” (SD)", **pole_labels))
    right: list[Block] = [Points(make_message("How to read it"), [*filter(None, notes)])]
    right += [Paragraph(base_notes.describe_base(results), "small")] if pairs else []
    yield Section("wave-paths", make_message("Each brand's path"), "", [Beside([left], right, 0.75)], message)


def _select_brands(results: Results, moved_brands: list[str], all_brands: pd.Index) -> list[str]:
    """Return up to `MAX_BRAND_COUNT` brands: the focus, then `moved_brands`, then the largest bases."""
    assert results.grid is not None
    order = [
        results.settings.focus,
        *moved_brands,
        *results.grid.bases.max(axis=1).sort_values(ascending=False, kind="stable").index,
    ]
    return [str(brand) for brand in dict.fromkeys(order) if brand in all_brands][:MAX_BRAND_COUNT]


def _make_trajectory_map(results: Results, positions: pd.DataFrame, moved_brands: set[str]) -> Scatter:
    assert results.solution is not None
    formatter = study_labels.make_formatter(results)
    pair = positions.columns
    focus = results.settings.focus
    axis_vectors = geometry.compute_oblique_axes(
        results.solution.factor_correlations.loc[pair, pair].to_numpy()[0, 1]
    )
    coordinates = pd.DataFrame(positions.to_numpy() @ np.linalg.inv(axis_vectors).T, positions.index)
    axes = [
        Axis(tuple(axis_vector), *(formatter(describe_pole(results, f, sign)) for sign in (-1, 1)))
        for f, axis_vector in zip(pair, axis_vectors, strict=True)
    ]
    scatter = Scatter(compute_figure_size(results, 0.75, 1.06), axes, coordinates, 1.25)
    brands = sorted(
        coordinates.index.unique("brand"), key=lambda brand: (brand != focus, brand not in moved_brands)
    )
    for brand, name in zip(brands, truncate_labels([formatter(brand) for brand in brands], 30), strict=True):
        trajectory, is_focus = coordinates.xs(brand, level="brand"), brand == focus
        colour = ORANGE if is_focus else BLUE if brand in moved_brands else GREY
        if len(trajectory) > 1:
            scatter.marks.append(
                Trajectory(trajectory.to_numpy(), colour, 2 if brand in moved_brands else 0.7)
            )
        scatter.add_dots(trajectory.iloc[-1], colour, "D" if is_focus else "o", 6)
        is_absent_from_latest = trajectory.index[-1] != get_waves(results).sizes.index[-1]
        if is_absent_from_latest:
            name = formatter(make_message("{name} ({items})", name=name, items=trajectory.index[-1]))
        scatter.add_labels(
            [wrap_label(name, 100, 3)],
            trajectory.iloc[-1],
            ORANGE if is_focus else TEXT_COLOUR,
            "bold" if is_focus else "normal",
        )
        if brand in moved_brands:
            scatter.add_labels([formatter(trajectory.index[0])], trajectory.iloc[0], DARK_GREY, size=7)
    return scatter
