"""Figure and font sizes that fit on a slide."""

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import factor_labels
from surveyfa.document.blocks import count_cards_per_row
from surveyfa.document.palette import SLIDE_HEIGHT, SLIDE_WIDTH, Size
from surveyfa.document.prompt import Prompt
from surveyfa.document.text import measure_ems, truncate_text, wrap_text

FIGURE_ZOOM = 1.2
MAX_ZOOMED_ITEMS = 12
MIN_CARD_FONT_SIZE, MAX_CARD_FONT_SIZE = 8.5, 14


def is_dense(results: Results) -> bool:
    """Return whether the number of brands or factors, or the length of a label, requires small type."""
    if results.positioning is None:
        return True
    brands = results.positioning.brands
    labels = [*brands.index, *brands.columns, *results.responses.wordings.values()]
    return len(brands) > 12 or len(brands.columns) > 4 or max(map(measure_ems, labels)) > 18


def compute_figure_size(results: Results, width_share: float, height_share: float = 1) -> Size:
    """Return the size at which to draw a figure that fills these shares of a slide.

    Unless the study is dense, the figure is drawn smaller by `FIGURE_ZOOM`, and the slide enlarges it.
    """
    return _compute_size(width_share, height_share, is_zoomed=not is_dense(results))


def compute_item_figure_size(results: Results, width_share: float, height_share: float = 1) -> Size:
    """As `compute_figure_size`, for a figure of the items. It is zoomed for up to `MAX_ZOOMED_ITEMS`."""
    is_zoomed = len(results.correlation.matrix) <= MAX_ZOOMED_ITEMS
    return _compute_size(width_share, height_share, is_zoomed=is_zoomed)


def _compute_size(width_share: float, height_share: float, *, is_zoomed: bool) -> Size:
    zoom = FIGURE_ZOOM if is_zoomed else 1
    return SLIDE_WIDTH * width_share / zoom, SLIDE_HEIGHT * height_share / zoom


def choose_card_font_size(results: Results) -> float:
    """Return the largest font size, in points, at which the factor cards fit on one slide."""
    column_count = count_cards_per_row(len(results.naming))
    width = SLIDE_WIDTH / column_count - 12
    row_count = -(-len(results.naming) // column_count)
    max_wording_ems = min(
        max(measure_ems(results.responses.wordings[item]) for item in results.correlation.matrix.index), 24
    )
    for font_size in range(MAX_CARD_FONT_SIZE, int(MIN_CARD_FONT_SIZE), -1):
        line_count = max(
            _estimate_card_lines(
                prompt, factor_labels.format_dimension_label(results, factor), width / font_size - 2
            )
            if row_count == 1
            else _estimate_compact_card_lines(prompt)
            for factor, prompt in results.naming.items()
        )
        if row_count * line_count * 1.35 * font_size <= SLIDE_HEIGHT and (
            row_count == 1 or (max_wording_ems + 5) * font_size <= width
        ):
            return font_size
    return MIN_CARD_FONT_SIZE


def _estimate_compact_card_lines(prompt: Prompt) -> float:
    """Return the height in lines of a card in a multi-row layout, where print.css hides weaker items."""
    poles = [pole_items for _, pole_items in prompt.ends if pole_items is not prompt.cross_loading]
    item_count = sum(
        min(len(pole_items), max_count) for pole_items, max_count in zip(poles, (4, 2), strict=False)
    )
    return 3.2 + 1.3 * len(poles) + item_count + 2.3 * len(prompt.brands)


def _estimate_card_lines(prompt: Prompt, heading: str, width_ems: float) -> float:
    """Return the approximate height in lines of blocks/card.html, including its margins and bars."""
    items = [truncate_text(item.wording, 24) for _, pole_entries in prompt.ends for item in pole_entries]
    brands = [truncate_text(brand, 18) for _, pole_entries in prompt.brands for brand in pole_entries]
    return (
        1.1
        + 1.2 * len(wrap_text(heading, width_ems / 1.3))
        + 1.6 * (len(prompt.ends) + len(prompt.brands))
        + sum(0.5 + len(wrap_text(item, width_ems - 3.1)) for item in items)
        + sum(len(wrap_text(brand, width_ems)) for brand in brands)
    )
