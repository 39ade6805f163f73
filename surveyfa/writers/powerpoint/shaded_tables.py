"""Heat maps and scorecards as shaded native tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.core.notation import UNDEFINED_TEXT
from surveyfa.document.charts import Heatmap, Scorecard
from surveyfa.document.palette import BLUE, DARK_GREY, LIGHT_GREY, ORANGE, TEXT_COLOUR
from surveyfa.document.text import (
    measure_longest_word,
    measure_max_width,
    truncate_labels,
    truncate_text,
    wrap_label,
)
from surveyfa.writers.figures.heatmaps import MINUS_SIGN_THRESHOLD, format_ratings
from surveyfa.writers.powerpoint.drawing_builder import LINE_SPACING, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.plane import make_line_series
from surveyfa.writers.powerpoint.plot import ChartSeries, NativePlot, ValueAxis, make_value_axis
from surveyfa.writers.powerpoint.table_xml import SlideTable, SlideTableCell, SlideTableRow

MAX_OPACITY = 0.7
"""The highest fill opacity on which dark text is legible."""
MAX_HEADER_HEIGHT, AXIS_HEIGHT, MIN_ROW_HEIGHT = 92, 20, 11


def build_heatmap_table(chart: Heatmap, builder: DrawingBuilder, box: Box) -> SlideTable:
    """Return the correlation matrix as a shaded table that fits `box`, with its blocks outlined."""
    row_count = len(chart.values)
    row_height = min(box.height / (row_count + 1), 34)
    font_size = min(row_height / 1.3, 12)
    truncated_labels = truncate_labels(
        [builder.formatter(label) for label in chart.labels], box.width * 0.28 / font_size
    )
    labels = [f"{n}. {label}" for n, label in enumerate(truncated_labels, 1)]
    box_labels = {
        rows.start: truncate_text(builder.formatter(box_label), 9) for box_label, rows in chart.boxes.items()
    }
    left = measure_max_width(labels, font_size) + 6
    right = measure_max_width(list(box_labels.values()), font_size) * 1.1 + 8
    column_width = min((box.width - left - right) / row_count, 56)
    cell_font_size = min(font_size, (column_width - 1) / 2.3)
    header_cells = [
        SlideTableCell(SlideParagraph(str(n + 1), min(font_size, column_width / 1.4), DARK_GREY, align="ctr"))
        for n in range(row_count)
    ]
    blank, body = SlideTableCell(SlideParagraph("", font_size)), []
    for y, values in enumerate(chart.values):
        cells = []
        for x, value in enumerate(values):
            cell_text = (
                notation.format_coefficient(value)
                if cell_font_size >= 6.5
                else notation.MINUS_SIGN * int(value <= -MINUS_SIGN_THRESHOLD)
            )
            paragraph = SlideParagraph(
                "" if x == y else cell_text, max(cell_font_size, min(font_size, 6.5)), align="ctr"
            )
            cell = (
                SlideTableCell(paragraph, LIGHT_GREY, 0.9) if x == y else _make_shaded_cell(paragraph, value)
            )
            cells.append(cell._replace(borders=_find_box_borders(list(chart.boxes.values()), x, y)))
        box_label = SlideTableCell(SlideParagraph(f" {box_labels.get(y, '')}", font_size, bold=True))
        body.append(
            SlideTableRow(
                [SlideTableCell(SlideParagraph(labels[y], font_size)), *cells, box_label], row_height
            )
        )
    header = SlideTableRow([blank, *header_cells, blank], row_height)
    return SlideTable([left, *[column_width] * row_count, right], [header], body, padding=0)


def split_scorecard_rows(chart: Scorecard, height: float) -> list[range]:
    """Return the row range of each slide, in nearly equal parts that fit in `height` points."""
    row_count = len(chart.ratings)
    max_rows = max(int(height - MAX_HEADER_HEIGHT - AXIS_HEIGHT) // MIN_ROW_HEIGHT, 1)
    return [
        range(rows[0], rows[-1] + 1) for rows in np.array_split(range(row_count), -(-row_count // max_rows))
    ]


def build_scorecard(
    chart: Scorecard, rows: range, builder: DrawingBuilder, box: Box
) -> tuple[SlideTable, list[tuple[NativePlot, Box]]]:
    """Return a shaded table of the ratings in `rows`, and any aligned plot of the brands' means."""
    plot_width = 0 if chart.means is None else box.width * 0.13
    font_size = min(
        (box.height - MAX_HEADER_HEIGHT - AXIS_HEIGHT) / len(rows) / 1.3, 13 if box.width > 700 else 10
    )
    brands, available_width = [builder.formatter(brand) for brand in chart.ratings.index], box.width * 0.21
    font_size = min(font_size, max(available_width // (measure_max_width(brands, 1) or 1), 9))
    brands = truncate_labels(brands, available_width / font_size)
    left = measure_max_width(brands, font_size) * 1.05 + 4
    mean_column_width = 4.6 * font_size * bool(plot_width)
    column_width = (box.width - plot_width - left - mean_column_width) / chart.ratings.shape[1]
    widths = [left, *[column_width] * chart.ratings.shape[1], *([mean_column_width] if plot_width else [])]
    header = _make_header_row(
        builder,
        [*chart.ratings.columns, *([builder.formatter(chart.axis_title)] if plot_width else [])],
        widths,
        font_size,
    )
    row_height = min((box.height - header.height - AXIS_HEIGHT * bool(plot_width)) / len(rows), 44)
    cell_texts, deviations = format_ratings(chart), (chart.ratings - chart.ratings.mean()).to_numpy(float)
    max_cell_ems = max(measure_max_width([text for row in cell_texts for text in row], 1), 1)
    cell_font_size = min(font_size, (column_width - 1) / max_cell_ems)
    shades, body = deviations / (np.nanmax(abs(deviations)) or 1), []
    for y in rows:
        name = SlideParagraph(
            brands[y], font_size, ORANGE if y == chart.focus_index else TEXT_COLOUR, y == chart.focus_index
        )
        cells = [
            _make_shaded_cell(SlideParagraph(text, cell_font_size, align="ctr"), shade)
            for text, shade in zip(cell_texts[y], shades[y], strict=True)
        ]
        if chart.means is not None:
            value = chart.means.iloc[:, 0].to_numpy(float)[y]
            cell_text = (
                UNDEFINED_TEXT
                if np.isnan(value)
                else notation.format_number(value, ".1%" if chart.means_are_shares else ",.2f")
            )
            cells.append(SlideTableCell(name._replace(text=cell_text, align="ctr")))
        body.append(SlideTableRow([SlideTableCell(name), *cells], row_height))
    plot_box = box.get_column(box.width - plot_width, plot_width).trim_top(header.height)
    plot_box = plot_box._replace(height=row_height * len(rows) + AXIS_HEIGHT)
    plots = [(_build_means_plot(chart, rows, brands, builder, plot_box), plot_box)] if plot_width else []
    return SlideTable(widths, [header], body, padding=0), plots


def _build_means_plot(
    chart: Scorecard, rows: range, brands: list[str], builder: DrawingBuilder, box: Box
) -> NativePlot:
    """Return a plot of the mean and confidence interval of each brand in `rows`."""
    assert chart.means is not None
    table = chart.means[[chart.means.columns[0], "lower", "upper"]]
    means, lower, upper = table.to_numpy(float).T
    # The intervals are lines, because LibreOffice drops a scatter chart's horizontal error bars.
    segments = [np.array([[lower[row], rows.stop - row], [upper[row], rows.stop - row]]) for row in rows]
    series = [make_line_series(builder.formatter(make_message("95% CI")), segments, DARK_GREY, 1)]
    for is_focus, colour, marker in ((False, BLUE, "o"), (True, ORANGE, "D")):
        if selected_rows := [row for row in rows if (row == chart.focus_index) == is_focus]:
            dots = ChartSeries(
                builder.formatter(chart.axis_title),
                rows.stop - np.array(selected_rows, float),
                colour,
                means[selected_rows],
                marker,
                6,
            )
            series.append(replace(dots, point_names={n: brands[row] for n, row in enumerate(selected_rows)}))
    plot_area = Box(10, 0, box.width - 22, box.height - AXIS_HEIGHT)
    x_axis = make_value_axis(table, format_code="0%" if chart.means_are_shares else "General", max_steps=4)
    return NativePlot(box[2:], plot_area, series, x_axis, ValueAxis(0.5, len(rows) + 0.5), 9)


def _make_header_row(
    builder: DrawingBuilder, wordings: Sequence[str], widths: list[float], max_font_size: float
) -> SlideTableRow:
    """Return a header row: horizontal if every word fits its column, and otherwise rotated."""
    texts, min_column_width = [builder.formatter(wording) for wording in wordings], min(widths[1:])
    font_size = min(max_font_size, (min_column_width - 2) / max(*map(measure_longest_word, texts), 1))

    def measure_max_height(font_size: float, width: float) -> float:
        return max(builder.measure_height(SlideParagraph(text, font_size), width) for text in texts)

    height = measure_max_height(font_size, min_column_width - 2) + 4
    if font_size >= min(max_font_size, 8.5) and height <= MAX_HEADER_HEIGHT:
        return SlideTableRow(
            [SlideTableCell(SlideParagraph(wording, font_size, align="ctr")) for wording in ("", *texts)],
            height,
        )
    font_size = min(max_font_size, 10, min_column_width / LINE_SPACING)
    while font_size > 7.5 and measure_max_height(font_size, MAX_HEADER_HEIGHT - 4) > min_column_width:
        font_size -= 0.5
    max_lines = max(int(min_column_width // (font_size * LINE_SPACING)), 1)
    texts = truncate_labels(texts, (MAX_HEADER_HEIGHT - 4) / font_size * max_lines)
    # The line breaks are explicit, because LibreOffice does not wrap rotated text.
    texts = [wrap_label(text, MAX_HEADER_HEIGHT - 4, max_lines, font_size) for text in texts]
    height = min(measure_max_width(texts, font_size) * 1.05 + 6, MAX_HEADER_HEIGHT)
    return SlideTableRow(
        [SlideTableCell(SlideParagraph(wording, font_size), is_rotated=True) for wording in ("", *texts)],
        height,
    )


def _make_shaded_cell(paragraph: SlideParagraph, value: float) -> SlideTableCell:
    """Return a cell that is blue for a positive `value` and orange otherwise, saturating at ±1."""
    if np.isnan(value):
        return SlideTableCell(paragraph)
    return SlideTableCell(paragraph, BLUE if value > 0 else ORANGE, min(abs(value), 1) * MAX_OPACITY)


def _find_box_borders(boxes: Sequence[range], x: int, y: int) -> str:
    """Return the sides (L, R, T, B) of cell (x, y) that lie on the outline of a diagonal block.

    A cell horizontally adjacent to a block shares its border.
    """
    sides = ""
    for box in boxes:
        if y in box:
            sides += "L" * (x in (box.start, box.stop)) + "R" * (x + 1 in (box.start, box.stop))
            sides += ("T" * (y == box.start) + "B" * (y + 1 == box.stop)) * (x in box)
    return sides
