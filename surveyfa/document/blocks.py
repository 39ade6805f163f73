"""The blocks, sections and document that every writer renders.

The lower-case class name of a block selects its Jinja template. Users' templates read these attributes.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from surveyfa.core.messages import Message, make_message
from surveyfa.document.charts import Drawing
from surveyfa.document.prompt import Prompt
from surveyfa.document.tables import Table
from surveyfa.document.text import Text, TextFormatter, measure_ems

MAX_CARDS_PER_ROW = 4


@dataclass
class Paragraph:
    """A paragraph of text, styled by its `role`."""

    text: Text
    role: Literal["body", "lead", "small"] = "body"


@dataclass
class Heading:
    """A subheading within a section."""

    text: Text


@dataclass
class Points:
    """A list under a heading, styled by its `role`."""

    heading: Text
    points: Sequence[Text]
    role: Literal["plain", "numbered", "advice", "caution", "small", "references"] = "plain"


@dataclass
class Tiles:
    """A row of headline numbers, as (value, label) pairs."""

    tiles: Sequence[tuple[Text, Text]]


@dataclass
class Code:
    """A source code listing under a heading."""

    heading: Text
    source: str


@dataclass
class Cards:
    """A grid of naming cards, one for each factor."""

    prompts: Sequence[Prompt]
    type_size: float | None = None
    """The font size on a slide, in points. None outside slides."""
    headings: Mapping[str, Text] = field(default_factory=dict)
    """The heading of each factor's card on a client slide, by factor."""

    def heading(self, prompt: Prompt) -> Text:
        """Return the factor's entry in `headings`, or the prompt's default heading."""
        return self.headings.get(prompt.factor, prompt.heading)

    def rows(self) -> list[list[Prompt | None]]:
        """Return the prompts in rows of equal length, with the last row padded with None."""
        card_count = len(self.prompts)
        if self.type_size:
            column_count = count_cards_per_row(card_count)
        else:
            has_long_text = any(
                sum(measure_ems(item.wording) for _, items in prompt.ends for item in items) > 350
                for prompt in self.prompts
            )
            column_count = 1 if has_long_text else 2
        cards = [*self.prompts, *[None] * (-card_count % column_count)]
        return [cards[start : start + column_count] for start in range(0, card_count, column_count)]


def count_cards_per_row(card_count: int) -> int:
    """Return the number of cards in each row of a slide that has `card_count` cards."""
    return 3 if card_count in (5, 6, 9) else min(max(card_count, 2), MAX_CARDS_PER_ROW)


@dataclass
class Chart:
    """A named figure with its title and note."""

    name: str
    title: Text
    drawing: Drawing
    note: Text = ""
    """Explains the marks. It is also the alternative text for screen readers."""


@dataclass
class Beside:
    """Two columns of blocks, which are stacked where the format or the screen is too narrow."""

    left: Sequence[Block]
    right: Sequence[Block]
    left_share: float = 0.5


type Block = Heading | Paragraph | Points | Tiles | Code | Cards | Chart | Table | Beside


def make_numbered_label(block: Chart | Table, number: int) -> Message:
    """Return the label "Table n" or "Figure n" for `block`."""
    return (
        make_message("Table {n}", n=number)
        if isinstance(block, Table)
        else make_message("Figure {n}", n=number)
    )


@dataclass
class Section:
    """A chapter of a report or, if it has a `message`, a slide."""

    name: str
    title: Text
    guide: Text
    """One or two lines that explain how to read the section."""
    blocks: Sequence[Block]
    message: Text = ""
    """The headline of a slide. A section that has one takes a separate page."""
    wordy: bool = False
    """Whether the slide has so much text that it needs a smaller font."""
    technical: bool = False
    """Whether the section is in the technical appendix of a client deck, which PowerPoint omits."""
    insert_before: tuple[str, ...] = ()
    """Names of other analyses' slides. This slide is inserted before the first of them."""

    @property
    def headlines(self) -> tuple[Text, ...]:
        """The lines of `message`, as a tuple."""
        return self.message if isinstance(self.message, tuple) else (self.message,)

    def iter_blocks(self) -> Iterator[Block]:
        """Yield the blocks in reading order, with each `Beside` replaced by its contents."""
        for block in self.blocks:
            yield from (*block.left, *block.right) if isinstance(block, Beside) else (block,)


@dataclass
class Document:
    """A complete report, deck or manuscript, independent of the output format."""

    title: Text
    subtitle: Text
    sections: Sequence[Section]
    voice: TextFormatter
    labels: Sequence[str]
    """User-supplied text that a chart may show. It determines which fonts the figures need."""
    templates: Path | None = None
    dense: bool = False
    """Whether the slides need a small font."""
    manuscript: bool = False
    render_cache: dict[str, Any] = field(default_factory=dict)
    """Output shared between writers: the figure renderer, and the HTML that the PDF is made from."""

    @property
    def landscape(self) -> bool:
        """Whether the document is a deck, that is, whether any section is a slide."""
        return any(section.message for section in self.sections)

    def get_blocks_by_name[Named: (Chart, Table)](self, block_type: type[Named]) -> dict[str, Named]:
        """Return the document's charts or tables, according to `block_type`, by name."""
        return {
            block.name: block
            for section in self.sections
            for block in section.iter_blocks()
            if isinstance(block, block_type)
        }

    def label(self, block: Chart | Table) -> Text:
        """Return a label such as "Table 3", or "" for a block on a slide or only in the workbook."""
        names = self._numbered_names[type(block)]
        if block.name not in names:
            return ""
        return make_numbered_label(block, names.index(block.name) + 1)

    @cached_property
    def _numbered_names(self) -> dict[type, list[str]]:
        """The names of the numbered tables and charts in document order, by block type."""
        blocks = [
            block for section in self.sections if not section.message for block in section.iter_blocks()
        ]
        return {
            Table: [block.name for block in blocks if isinstance(block, Table) and block.printed],
            Chart: [block.name for block in blocks if isinstance(block, Chart)],
        }
