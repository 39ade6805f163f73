"""Vertically stacked slide elements. Each is measured before it is drawn, and may split to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from surveyfa.writers.powerpoint.drawing_builder import LINE_SPACING, Box, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.slide import Slide
from surveyfa.writers.powerpoint.table_xml import SlideTable

GAP, SMALL_GAP = 12, 4
MIN_SPLIT_ROW_COUNT = 3
"""The minimum number of table rows on each side of a slide break."""


class SlideElement:
    """The base class of everything that is stacked on a slide."""

    @property
    def height(self) -> float:
        """The minimum height, in points."""
        raise NotImplementedError

    @property
    def stretch(self) -> float:
        """The additional height that the element can use."""
        return 0

    def split_at(self, height: float, is_alone: bool) -> tuple[list[SlideElement], list[SlideElement]]:
        """Return the elements that fit in `height`, and the overflow.

        If `is_alone`, a new slide would give no more space, so the element must not defer itself unchanged.
        """
        return ([self], []) if is_alone else ([], [self])

    def draw_on(self, slide: Slide, box: Box) -> None:
        """Add the element to `slide`, within `box`."""
        raise NotImplementedError


@dataclass
class TextBox(SlideElement):
    """Paragraphs in a box of fixed width, with an optional background tint."""

    builder: DrawingBuilder
    paragraphs: Sequence[SlideParagraph]
    width: float
    tint: str | None = None

    def __post_init__(self) -> None:
        self.paragraphs = [
            paragraph
            for paragraph in self.paragraphs
            if paragraph.is_code or self.builder.formatter(paragraph.text)
        ]
        self.padding = 0.6 * self.paragraphs[0].font_size if self.tint else 0
        self.text_width = self.width - 2 * self.padding
        heights = (
            self.builder.measure_height(paragraph, self.text_width) + paragraph.space_before * bool(n)
            for n, paragraph in enumerate(self.paragraphs)
        )
        self.cumulative_heights = [2 * self.padding + end for end in accumulate(heights)]

    @property
    def height(self) -> float:
        return self.cumulative_heights[-1] if self.cumulative_heights else 0

    def split_at(self, height: float, is_alone: bool) -> tuple[list[SlideElement], list[SlideElement]]:
        """Split between paragraphs, or within one if `is_alone`. List numbering continues."""
        paragraphs = list(self.paragraphs)
        fitting_count = sum(end <= height for end in self.cumulative_heights)
        # A bold paragraph is a heading, which stays on the same slide as the next paragraph.
        while fitting_count and paragraphs[fitting_count - 1].bold:
            fitting_count -= 1
        if not is_alone and (not fitting_count or self.height < height + 40 or self.height < 130):
            return [], [self]
        if not fitting_count:
            fitting_count = sum(end <= height for end in self.cumulative_heights)
            paragraphs[fitting_count : fitting_count + 1] = self._split_paragraph(
                paragraphs[fitting_count],
                height - (self.cumulative_heights[fitting_count - 1] if fitting_count else 0),
            )
            fitting_count += 1
        numbered_count = sum(type(paragraph.bullet) is int for paragraph in paragraphs[:fitting_count])
        overflow = [
            remaining._replace(bullet=remaining.bullet + numbered_count)
            if type(remaining.bullet) is int
            else remaining
            for remaining in paragraphs[fitting_count:]
        ]
        first_part = replace(self, paragraphs=paragraphs[:fitting_count])
        return [first_part], ([replace(self, paragraphs=overflow)] if overflow else [])

    def _split_paragraph(self, paragraph: SlideParagraph, height: float) -> list[SlideParagraph]:
        """Split a paragraph that is too long for a slide into the part that fits and any overflow."""
        text, offset = self.builder.formatter(paragraph.text), 0
        text_height = height - 2 * self.padding - paragraph.space_before
        line_count = max(int(text_height // (paragraph.font_size * LINE_SPACING)) - 1, 1)
        for wrapped_line in self.builder.wrap_paragraph(paragraph, self.text_width)[:line_count]:
            offset = text.index(wrapped_line, offset) + len(wrapped_line)
        overflow = text[offset:].strip()
        return [
            paragraph._replace(text=text[:offset]),
            *([paragraph._replace(text=overflow, bullet=False)] if overflow else []),
        ]

    def draw_on(self, slide: Slide, box: Box) -> None:
        slide.add_text(self.paragraphs, box, self.tint, self.padding)


@dataclass
class CaptionedElement(SlideElement):
    """An element with a caption above it and a note below it."""

    caption: TextBox
    note: TextBox

    @property
    def margins(self) -> tuple[float, float]:
        """The heights reserved for the caption and for the note."""
        above, below = (
            text_box.height and text_box.height + SMALL_GAP for text_box in (self.caption, self.note)
        )
        return above, below

    def draw_caption_and_note(self, slide: Slide, box: Box) -> Box:
        """Draw the caption and the note, and return the box between them."""
        above, below = self.margins
        self.caption.draw_on(slide, box._replace(height=self.caption.height))
        self.note.draw_on(slide, box.trim_top(box.height - self.note.height))
        return box.trim_top(above)._replace(height=box.height - above - below)


@dataclass
class FigureElement(CaptionedElement):
    """A chart or picture, whose height can vary from `min_height` to `max_height`."""

    min_height: float
    max_height: float
    draw_content: Callable[[Slide, Box], None]

    @property
    def height(self) -> float:
        return self.min_height + sum(self.margins)

    @property
    def stretch(self) -> float:
        return max(self.max_height - self.min_height, 0)

    def split_at(self, height: float, is_alone: bool) -> tuple[list[SlideElement], list[SlideElement]]:
        """Shrink the figure to `height` if `is_alone`, and otherwise move it to the next slide."""
        return ([replace(self, min_height=height - sum(self.margins))], []) if is_alone else ([], [self])

    def draw_on(self, slide: Slide, box: Box) -> None:
        self.draw_content(slide, self.draw_caption_and_note(slide, box))


@dataclass
class TableElement(CaptionedElement):
    """A native table, which can split between rows."""

    table: SlideTable
    continuation_caption: TextBox

    @property
    def height(self) -> float:
        return self.table.height + sum(self.margins)

    @property
    def stretch(self) -> float:
        return sum(min(0.6 * row.height, 14) for row in self.table.body)

    def split_at(self, height: float, is_alone: bool) -> tuple[list[SlideElement], list[SlideElement]]:
        """Split between rows, repeating the header and the current band on the next slide."""
        body = self.table.body
        available_height = height - self.margins[0] - sum(row.height for row in self.table.header)
        fitting_count = sum(end <= available_height for end in accumulate(row.height for row in body))
        fitting_count = max(
            min(fitting_count, len(body) - MIN_SPLIT_ROW_COUNT), min(fitting_count, 1) if is_alone else 0
        )
        fitting_count -= fitting_count > 1 and body[fitting_count - 1].is_band
        if not is_alone and (fitting_count < MIN_SPLIT_ROW_COUNT or len(body) < 4 * MIN_SPLIT_ROW_COUNT):
            return [], [self]
        fitting_count, empty_note = max(fitting_count, 1), replace(self.note, paragraphs=[])
        first_part = replace(self, note=empty_note, table=replace(self.table, body=body[:fitting_count]))
        if fitting_count == len(body):
            return [first_part], [self.note]
        bands = (
            [row for row in body[: fitting_count + 1] if row.is_band][-1:]
            if not body[fitting_count].is_band
            else []
        )
        overflow_rows = [*bands[: fitting_count - 1], *body[fitting_count:]]
        overflow_table = replace(self.table, body=overflow_rows)
        return [first_part], [replace(self, caption=self.continuation_caption, table=overflow_table)]

    def draw_on(self, slide: Slide, box: Box) -> None:
        extra_row_height = (box.height - self.height) / len(self.table.body)
        table = replace(
            self.table, body=[row._replace(height=row.height + extra_row_height) for row in self.table.body]
        )
        slide.add_table(
            table,
            self.draw_caption_and_note(slide, box),
            slide.builder.formatter(tuple(paragraph.text for paragraph in self.caption.paragraphs)),
        )


@dataclass
class ColumnsElement(SlideElement):
    """Stacks of elements, side by side."""

    stacks: Sequence[Sequence[SlideElement]]
    widths: Sequence[float]
    gap: float
    has_equal_heights: bool = False
    """Whether each stack is a single element that is drawn at the height of the tallest."""
    make_fallback: Callable[[], list[SlideElement]] | None = None
    """Returns the same content at full width, for use when the columns are too tall for a slide."""

    @property
    def height(self) -> float:
        return max(map(measure_stack_height, self.stacks))

    @property
    def stretch(self) -> float:
        max_heights = (
            measure_stack_height(stack) + sum(element.stretch for element in stack) for stack in self.stacks
        )
        return max(max_heights) - self.height

    def split_at(self, height: float, is_alone: bool) -> tuple[list[SlideElement], list[SlideElement]]:
        """Replace the columns by their full-width fallback if `is_alone`. Columns do not split."""
        if is_alone and self.make_fallback:
            return [], self.make_fallback()
        return super().split_at(height, is_alone)

    def draw_on(self, slide: Slide, box: Box) -> None:
        starts = accumulate((width + self.gap for width in self.widths), initial=0.0)
        for stack, start, width in zip(self.stacks, starts, self.widths, strict=False):
            if self.has_equal_heights:
                stack[0].draw_on(slide, box.get_column(start, width))
            else:
                draw_stack(slide, stack, box.get_column(start, width))


def measure_stack_height(stack: Sequence[SlideElement]) -> float:
    """Return the minimum height of `stack`, including the gaps between its elements."""
    return sum(element.height + GAP for element in stack) - GAP


def draw_stack(slide: Slide, stack: Sequence[SlideElement], box: Box) -> None:
    """Draw `stack` from the top of `box`, sharing spare height in proportion to `stretch`."""
    total_stretch = sum(element.stretch for element in stack)
    stretch_fraction = (
        min(max(box.height - measure_stack_height(stack), 0) / total_stretch, 1) if total_stretch else 0
    )
    for element in stack:
        height = min(element.height + stretch_fraction * element.stretch, box.height)
        element.draw_on(slide, box._replace(height=height))
        box = box.trim_top(height + GAP)
