"""Conversion of document blocks to slide elements."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, singledispatchmethod

from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Beside, Block, Cards, Chart, Code, Document, Paragraph, Points, Tiles
from surveyfa.document.palette import BLUE, DARK_GREY, ORANGE, TEXT_COLOUR
from surveyfa.document.prompt import Prompt
from surveyfa.document.tables import Table
from surveyfa.document.text import Text, truncate_text
from surveyfa.writers.powerpoint.drawing_builder import HEADING_COLOUR, DrawingBuilder, SlideParagraph
from surveyfa.writers.powerpoint.elements import ColumnsElement, SlideElement, TableElement, TextBox
from surveyfa.writers.powerpoint.figures import make_figure_elements
from surveyfa.writers.powerpoint.tables import build_slide_tables

GUTTER, CARD_GAP = 24, 10
ROLE_TINTS = frozendict({"advice": BLUE, "caution": ORANGE})


@dataclass(frozen=True)
class BlockLayout:
    """Lays out blocks in a column of `width` points, at one font size."""

    document: Document
    builder: DrawingBuilder
    width: float
    available_height: float
    """The height of a slide's content area."""
    font_size: float

    @property
    def small_font_size(self) -> float:
        """The font size for secondary text."""
        return min(max(self.font_size - 3, 9), 12)

    def lay_out_blocks(self, blocks: Iterable[Block]) -> list[SlideElement]:
        """Return the non-empty slide elements of `blocks`, in order."""
        return [element for block in blocks for element in self.lay_out_block(block) if element.height]

    def make_text_box(self, *paragraphs: SlideParagraph, tint: str | None = None) -> TextBox:
        """Return a full-width text box of `paragraphs`, with an optional background `tint`."""
        return TextBox(self.builder, paragraphs, self.width, tint)

    def make_heading(self, text: Text, colour: str = HEADING_COLOUR) -> SlideParagraph:
        """Return a bold heading paragraph."""
        return SlideParagraph(text, min(self.font_size, 16), colour, True)

    def make_caption(self, block: Chart | Table, suffix: Text = "") -> TextBox:
        """Return a text box with the title of `block`, followed by `suffix`."""
        return self.make_text_box(
            SlideParagraph((block.title, suffix), min(self.font_size, 14), HEADING_COLOUR, True)
        )

    def make_note(self, text: Text) -> TextBox:
        """Return a text box for the note under a chart or table."""
        return self.make_text_box(SlideParagraph(text, min(self.small_font_size, 10), DARK_GREY))

    def make_card_row(self, cards: Sequence[Sequence[SlideParagraph]], column_count: int) -> ColumnsElement:
        """Return `cards` as tinted text boxes of equal height, in a row of `column_count` columns."""
        width = (self.width - CARD_GAP * (column_count - 1)) / column_count
        boxes = [[TextBox(self.builder, paragraphs, width, BLUE)] for paragraphs in cards]
        make_fallback = partial(
            list[SlideElement], [self.make_text_box(*paragraphs, tint=BLUE) for paragraphs in cards]
        )
        return ColumnsElement(
            boxes, [width] * len(boxes), CARD_GAP, has_equal_heights=True, make_fallback=make_fallback
        )

    @singledispatchmethod
    def lay_out_block(self, block: Paragraph) -> Iterator[SlideElement]:
        """Yield the slide elements of `block`, dispatching on its type."""
        font_sizes = {"body": self.font_size, "lead": self.font_size + 2, "small": self.small_font_size}
        colour = DARK_GREY if block.role == "small" else TEXT_COLOUR
        yield self.make_text_box(SlideParagraph(block.text, font_sizes[block.role], colour))

    @lay_out_block.register
    def _(self, block: Points) -> Iterator[SlideElement]:
        role, points = block.role, list(filter(self.builder.formatter, block.points))
        font_size, colour = (
            (self.small_font_size, DARK_GREY)
            if role in ("small", "references")
            else (self.font_size, TEXT_COLOUR)
        )
        bullet = 1 if role == "numbered" else len(points) > 1 and role not in ("advice", "references")
        paragraphs = [
            SlideParagraph(point, font_size, colour, space_before=0.45 * font_size, bullet=bullet)
            for point in points
        ]
        if role == "advice":
            paragraphs[:1] = [
                paragraph._replace(bold=True, colour=HEADING_COLOUR) for paragraph in paragraphs[:1]
            ]
        heading = self.make_heading(block.heading, ROLE_TINTS.get(role, HEADING_COLOUR))._replace(
            font_size=min(font_size, 16)
        )
        if paragraphs:
            yield self.make_text_box(heading, *paragraphs, tint=ROLE_TINTS.get(role))

    @lay_out_block.register
    def _(self, block: Tiles) -> Iterator[SlideElement]:
        value = SlideParagraph("", self.font_size + 6, HEADING_COLOUR, True, align="ctr")
        label = SlideParagraph("", self.small_font_size, align="ctr")
        tiles = [[value._replace(text=tile[0]), label._replace(text=tile[1])] for tile in block.tiles]
        yield self.make_card_row(tiles, len(tiles))

    @lay_out_block.register
    def _(self, block: Code) -> Iterator[SlideElement]:
        paragraphs = [
            SlideParagraph(line, self.small_font_size, is_code=True) for line in block.source.splitlines()
        ]
        yield self.make_text_box(self.make_heading(block.heading), *paragraphs)

    @lay_out_block.register
    def _(self, block: Cards) -> Iterator[SlideElement]:
        rows = replace(block, type_size=self.font_size).rows()
        for row in rows:
            column_count = min(len(row), len(block.prompts))
            cards = [
                self._make_card_paragraphs(block, prompt, column_count, len(rows) > 1)
                for prompt in row
                if prompt
            ]
            yield self.make_card_row(cards, column_count)

    def _make_card_paragraphs(
        self, cards: Cards, prompt: Prompt, column_count: int, has_multiple_rows: bool
    ) -> list[SlideParagraph]:
        """Return one card's paragraphs. On a client slide with several rows, only the top items appear."""
        font_size, is_brief = self.font_size - 1, has_multiple_rows and cards.type_size is not None
        label = SlideParagraph("", min(self.small_font_size, font_size), DARK_GREY, True, 0.5 * font_size)
        paragraphs = [self.make_heading(cards.heading(prompt))]
        max_width_ems = self.width / column_count / font_size - 2 if is_brief else 40
        for list_index, (heading, items) in enumerate(prompt.ends):
            if not (is_brief and items is prompt.cross_loading):
                visible_items = items[: 2 if list_index else 4] if is_brief else items
                entries = [
                    SlideParagraph(
                        truncate_text(str(item), max_width_ems), font_size, space_before=0.15 * font_size
                    )
                    for item in visible_items
                ]
                paragraphs += [label._replace(text=heading), *entries]
        for heading, brands in prompt.brands:
            names = make_message("{list}", list=[truncate_text(brand, 16) for brand in brands])
            paragraphs += [label._replace(text=heading), SlideParagraph(names, font_size)]
        if cards.type_size is None and not prompt.named:
            paragraphs.append(label._replace(text=prompt.study_line(self.builder.formatter.lang), bold=False))
        return paragraphs

    @lay_out_block.register
    def _(self, block: Beside) -> Iterator[SlideElement]:
        widths = [(self.width - GUTTER) * share for share in (block.left_share, 1 - block.left_share)]
        sides = zip(widths, (block.left, block.right), strict=True)
        stacks = [replace(self, width=width).lay_out_blocks(blocks) for width, blocks in sides]
        if all(stacks):
            yield ColumnsElement(
                stacks,
                widths,
                GUTTER,
                make_fallback=partial(self.lay_out_blocks, [*block.left, *block.right]),
            )
        else:
            yield from self.lay_out_blocks([*block.left, *block.right])

    @lay_out_block.register
    def _(self, block: Chart) -> Iterator[SlideElement]:
        description = self.builder.formatter((block.title, block.note)) or block.name
        caption, note = self.make_caption(block), self.make_note(block.note)
        yield from make_figure_elements(
            self.document, block.drawing, caption, note, description, self.available_height
        )

    @lay_out_block.register
    def _(self, block: Table) -> Iterator[SlideElement]:
        if not block.printed:
            return
        parts, note = build_slide_tables(block, self.builder, self.width, min(self.font_size - 1, 14))
        continuation_caption = self.make_caption(block, make_message("(continued)"))
        for part_number, table in enumerate(parts, 1):
            caption = continuation_caption if part_number > 1 else self.make_caption(block)
            yield TableElement(
                caption,
                self.make_note(note if part_number == len(parts) else ""),
                table,
                continuation_caption,
            )
