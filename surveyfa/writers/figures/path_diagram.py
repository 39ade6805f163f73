"""CFA path diagrams in black and white. Coordinates are in points, from the top down."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, PathPatch, Rectangle
from matplotlib.path import Path
from numpy.typing import ArrayLike

from surveyfa.core import notation
from surveyfa.core.notation import UNDEFINED_TEXT
from surveyfa.document.charts import PathDiagram
from surveyfa.document.palette import PAGE_WIDTH, SMALL_FONT_SIZE, TEXT_COLOUR
from surveyfa.document.text import TextFormatter, measure_max_width, truncate_labels, wrap_label
from surveyfa.numerics.arrays import Floats
from surveyfa.writers.figures import canvas

MAX_HEIGHT, MAX_ROW_HEIGHT, FACTOR_GAP_ROWS = 620, 17, 0.5
"""The gap between two factors' items is in rows."""
ELLIPSE_SIZE = 84, 30
# Not a frozendict, because matplotlib calls `pop` on a copy of it.
_WHITE_BACKGROUND = {"boxstyle": "square,pad=0.1", "facecolor": "white", "linewidth": 0}


def draw_path_diagram(chart: PathDiagram, formatter: TextFormatter) -> Figure:
    """Return a figure of a correlated-factors, second-order or bifactor model with its estimates."""
    loadings, general_loadings = chart.loadings.to_numpy(), chart.general_loadings
    primary_factor = np.isnan(loadings).argmin(axis=1)
    row_positions = (
        np.arange(len(loadings)) + FACTOR_GAP_ROWS * np.append(0, np.diff(primary_factor) != 0).cumsum()
    )
    row_height = min(MAX_ROW_HEIGHT, MAX_HEIGHT / (row_positions[-1] + 3))
    item_y, font_size = (row_positions + 1.5) * row_height, min(SMALL_FONT_SIZE, row_height * 0.66)
    figure = canvas.make_figure(PAGE_WIDTH, item_y[-1] + 1.5 * row_height)
    ax = canvas.add_axes(figure, 0, 0, PAGE_WIDTH, item_y[-1] + 1.5 * row_height)
    ax.set(xlim=(0, PAGE_WIDTH), ylim=(item_y[-1] + 1.5 * row_height, 0))
    ax.set_axis_off()
    is_bifactor = general_loadings is not None and general_loadings.index.equals(chart.loadings.index)
    names = truncate_labels([formatter(item) for item in chart.loadings.index], 11)
    factor_x, left = (48, 190) if is_bifactor else (165, 305)
    right = left + max(measure_max_width(names, font_size) + 8, 34)
    # A factor is centred on the items with their primary loading on it or, if none, on all its items.
    factor_y = np.array(
        [
            item_y[primary_factor == f if f in primary_factor else ~np.isnan(loadings[:, f])].mean()
            for f in range(len(loadings.T))
        ]
    )
    for y, name in zip(item_y, names, strict=True):
        corner = left, y - 0.42 * row_height
        ax.add_artist(Rectangle(corner, right - left, 0.84 * row_height, fill=False, ec=TEXT_COLOUR, lw=0.6))
        ax.text((left + right) / 2, y, name, ha="center", va="center_baseline", size=font_size)
    for y, name in zip(factor_y, chart.loadings.columns, strict=True):
        _draw_factor(
            ax, factor_x, y, formatter(name), min(ELLIPSE_SIZE[1], np.diff(factor_y).min(initial=np.inf) - 2)
        )
    item_indices, factor_indices = np.nonzero(~np.isnan(loadings))
    paths = [
        [(factor_x + ELLIPSE_SIZE[0] / 2, factor_y[f]), (left, item_y[i])]
        for i, f in zip(item_indices, factor_indices, strict=True)
    ]
    label_fractions = np.where(factor_indices == primary_factor[item_indices], 0.8, 0.5)
    _draw_paths(ax, paths, loadings[item_indices, factor_indices], label_fractions, font_size)
    if general_loadings is not None:
        general_x, direction = (PAGE_WIDTH - 46, -1) if is_bifactor else (46, 1)
        _draw_factor(ax, general_x, item_y.mean(), formatter(str(general_loadings.name)), ELLIPSE_SIZE[1])
        ends = (
            [(right, y) for y in item_y]
            if is_bifactor
            else [(factor_x - ELLIPSE_SIZE[0] / 2, y) for y in factor_y]
        )
        paths = [[(general_x + direction * ELLIPSE_SIZE[0] / 2, item_y.mean()), end] for end in ends]
        _draw_paths(ax, paths, general_loadings.to_numpy(), 0.88 if is_bifactor else 0.55, font_size)
    if chart.correlations is not None:
        arc_spacing = (factor_x - ELLIPSE_SIZE[0] / 2 - 12) / (len(factor_y) - 1)
        for a, b in combinations(range(len(factor_y)), 2):
            _draw_correlation_arc(
                ax,
                factor_x - ELLIPSE_SIZE[0] / 2,
                factor_y[[a, b]],
                -min(arc_spacing, 40) * (b - a),
                chart.correlations[a, b],
                font_size,
            )
    if not is_bifactor:
        _draw_errors(ax, chart, right, item_y, font_size)
    return figure


def _draw_errors(ax: Axes, chart: PathDiagram, right: float, item_y: Floats, font_size: float) -> None:
    """Draw each item's uniqueness, and an arc for each error correlation."""
    _draw_paths(ax, [[(right + 13, y), (right, y)] for y in item_y], [], 0, font_size)
    for y, value in zip(item_y, chart.uniquenesses, strict=True):
        ax.text(right + 15, y, _format_estimate(value), va="center_baseline", size=font_size)
    for index, (first, second, value) in enumerate(chart.error_correlations):
        _draw_correlation_arc(
            ax, right + 33, item_y[[first, second]], 16 + 14 * (index % 3), value, font_size
        )


def _draw_factor(ax: Axes, x: float, y: float, name: str, height: float) -> None:
    """Draw a factor as a labelled ellipse centred at (x, y)."""
    ax.add_artist(Ellipse((x, y), ELLIPSE_SIZE[0], height, fc="white", ec=TEXT_COLOUR, lw=0.8))
    text = wrap_label(name, ELLIPSE_SIZE[0] - 4, 2 if height > 24 else 1, 7.5)
    ax.text(x, y, text, ha="center", va="center", size=7.5, linespacing=1)


def _draw_paths(
    ax: Axes, paths: ArrayLike, values: ArrayLike, label_fractions: ArrayLike, font_size: float
) -> None:
    """Draw an arrow for each path, with its value at `label_fractions` of its length."""
    starts, ends = np.asarray(paths, float).swapaxes(0, 1)
    canvas.draw_segments(ax, paths, TEXT_COLOUR, 0.5)
    _draw_arrowheads(ax, ends, ends - starts)
    label_positions = starts + (ends - starts) * np.reshape(label_fractions, (-1, 1))
    for (x, y), value in zip(label_positions, np.asarray(values), strict=False):
        text = _format_estimate(value)
        ax.text(x, y, text, ha="center", va="center_baseline", size=font_size, bbox=_WHITE_BACKGROUND)


def _draw_correlation_arc(
    ax: Axes, x: float, end_y: Floats, offset: float, value: float, font_size: float
) -> None:
    """Draw a labelled double-headed arc between the two `end_y`, extending `offset` points from `x`."""
    control_points = np.array(
        [(x, end_y[0]), (x + offset * 4 / 3, end_y[0]), (x + offset * 4 / 3, end_y[1]), (x, end_y[1])]
    )
    ax.add_artist(
        PathPatch(Path(control_points, [Path.MOVETO, *[Path.CURVE4] * 3]), fill=False, ec=TEXT_COLOUR, lw=0.5)
    )
    _draw_arrowheads(ax, control_points[[0, 3]], control_points[[0, 3]] - control_points[[1, 2]])
    text = _format_estimate(value)
    ax.text(x + offset, end_y.mean(), text, ha="center", va="center", size=font_size, bbox=_WHITE_BACKGROUND)


def _draw_arrowheads(ax: Axes, tips: Floats, directions: Floats) -> None:
    axial = 4 * directions / np.hypot(*directions.T)[:, None]
    lateral = axial[:, ::-1] * [-0.36, 0.36]
    heads = list(np.stack([tips, tips - axial + lateral, tips - axial - lateral], axis=1))
    ax.add_collection(PolyCollection(heads, facecolors=TEXT_COLOUR, linewidths=0), autolim=False)


def _format_estimate(value: float) -> str:
    return UNDEFINED_TEXT if np.isnan(value) else notation.format_coefficient(value)
