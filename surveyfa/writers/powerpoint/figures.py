"""Charts as slide elements: native charts or tables where supported, and otherwise pictures."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from surveyfa.document.blocks import Document
from surveyfa.document.charts import (
    CoefficientChart,
    CurveChart,
    Drawing,
    Heatmap,
    IntervalChart,
    QuadrantChart,
    Scorecard,
    ShareChart,
    StackedBarChart,
)
from surveyfa.document.scatter import Scatter
from surveyfa.document.text import measure_max_width
from surveyfa.writers.figures.figure_renderer import get_figure_renderer
from surveyfa.writers.powerpoint import plane, quadrants, row_charts, shaded_tables
from surveyfa.writers.powerpoint.drawing_builder import LINE_SPACING, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.elements import FigureElement, TextBox
from surveyfa.writers.powerpoint.slide import Slide

PLOT_BUILDERS: frozendict[type, Callable[[Any, DrawingBuilder, Box], row_charts.PositionedPlots]] = (
    frozendict(
        {
            CurveChart: row_charts.build_curve_plots,
            IntervalChart: row_charts.build_interval_plots,
            CoefficientChart: row_charts.build_coefficient_plots,
            ShareChart: row_charts.build_share_plots,
            StackedBarChart: row_charts.build_stacked_bar_plots,
            Scatter: plane.build_scatter_plots,
            QuadrantChart: quadrants.build_quadrant_plots,
        }
    )
)
MIN_CHART_HEIGHT, MIN_ROW_HEIGHT, MAX_ROW_HEIGHT = 210, 11, 90


def make_figure_elements(
    document: Document,
    drawing: Drawing,
    caption: TextBox,
    note: TextBox,
    description: str,
    available_height: float,
) -> Iterator[FigureElement]:
    """Yield one element for `drawing`, or several for a scorecard that exceeds `available_height`."""
    make_element = partial(FigureElement, caption, note)
    if isinstance(drawing, Scorecard):
        table_height = available_height - caption.height - note.height - 44
        fixed_height = shaded_tables.MAX_HEADER_HEIGHT + shaded_tables.AXIS_HEIGHT
        for rows in shaded_tables.split_scorecard_rows(drawing, table_height):
            min_height = fixed_height + shaded_tables.MIN_ROW_HEIGHT * len(rows)
            yield make_element(
                min_height, available_height, partial(_add_scorecard, drawing, rows, description)
            )
    elif isinstance(drawing, Heatmap) and drawing.labels:
        row_count = len(drawing.values) + 1
        yield make_element(10.5 * row_count, 34 * row_count, partial(_add_heatmap, drawing, description))
    elif type(drawing) in PLOT_BUILDERS:
        height_range = _compute_height_range(drawing, available_height)
        yield make_element(*height_range, partial(_add_native_charts, drawing, description))
    else:
        add_picture = partial(_add_picture, document, drawing, description)
        yield make_element(0.7 * available_height, available_height, add_picture)


def _compute_height_range(drawing: Drawing, available_height: float) -> tuple[float, float]:
    """Return the minimum and maximum heights of a native chart."""
    if isinstance(drawing, IntervalChart | CoefficientChart):
        row_count = len(drawing.labels)
    elif isinstance(drawing, ShareChart | StackedBarChart):
        row_count = len(drawing.table if isinstance(drawing, ShareChart) else drawing.parts)
    else:
        return 1.25 * MIN_CHART_HEIGHT if isinstance(drawing, Scatter) else MIN_CHART_HEIGHT, available_height
    min_height = max(80 + MIN_ROW_HEIGHT * row_count, min(MIN_CHART_HEIGHT, 80 + 40 * row_count))
    max_height = max(80 + MAX_ROW_HEIGHT * row_count, 0.7 * available_height)
    return min_height, max_height


def _add_native_charts(drawing: Drawing, description: str, slide: Slide, box: Box) -> None:
    """Add the charts of `drawing` to `slide`, with a scatter plot's legend as a text box."""
    if isinstance(drawing, Scatter) and drawing.legend_entries:
        font_size = min(box.height / len(drawing.legend_entries) / LINE_SPACING, 11)
        entries = [f"{label}  {meaning}" for label, meaning, _ in drawing.legend_entries]
        font_size = min(font_size, box.width * 0.4 / measure_max_width(entries, 1))
        width = measure_max_width(entries, font_size) + 4
        paragraphs = [
            SlideParagraph(entry, font_size, legend_entry[2])
            for entry, legend_entry in zip(entries, drawing.legend_entries, strict=True)
        ]
        slide.add_text(paragraphs, box.get_column(box.width - width, width))
        box = box.get_column(0, box.width - width - 4)
    for plot, target_box in PLOT_BUILDERS[type(drawing)](drawing, slide.builder, box):
        slide.add_chart(plot, target_box, description)


def _add_heatmap(drawing: Heatmap, description: str, slide: Slide, box: Box) -> None:
    slide.add_table(shaded_tables.build_heatmap_table(drawing, slide.builder, box), box, description)


def _add_scorecard(drawing: Scorecard, rows: range, description: str, slide: Slide, box: Box) -> None:
    table, plots = shaded_tables.build_scorecard(drawing, rows, slide.builder, box)
    slide.add_table(table, box, description)
    for plot, target_box in plots:
        slide.add_chart(plot, target_box, description)


def _add_picture(document: Document, drawing: Drawing, description: str, slide: Slide, box: Box) -> None:
    """Add `drawing` as a PNG, scaled to fit `box` and centred horizontally."""
    renderer = get_figure_renderer(document)
    size = renderer.get_figure(drawing).get_size_inches()
    width, height = size * min(box[2:] / size)
    target_box = box.get_column((box.width - width) / 2, width)._replace(height=height)
    slide.add_picture(renderer.render_png(drawing), target_box, description)
