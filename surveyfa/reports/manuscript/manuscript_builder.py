"""Incremental assembly of a manuscript. Tables and figures are numbered in order of first mention."""

import re
from collections import Counter
from dataclasses import replace

from surveyfa.analyses.results import Results
from surveyfa.core.messages import Message
from surveyfa.document.blocks import Block, Chart, Heading, Paragraph, Section, make_numbered_label
from surveyfa.document.references import Citations
from surveyfa.document.tables import Table
from surveyfa.document.text import Text

_MINOR_WORDS = {"a", "an", "and", "as", "at", "by", "for", "in", "of", "on", "or", "the", "to"}
_PLAIN_WORD = re.compile(r"(?<![\w{'’])[a-z]{2,}")


class ManuscriptBuilder:
    """Accumulates a manuscript's headings, paragraphs, tables, figures and citations."""

    def __init__(self, results: Results) -> None:
        self.cite, self._is_english = Citations(), results.settings.lang == "en"
        self._blocks: list[Block] = []
        self._pending_blocks: list[Table | Chart] = []
        self._counts: Counter[type] = Counter()

    def add_heading(self, text: Text) -> None:
        """Append a subheading, in title case if the manuscript is in English."""
        self._blocks.append(Heading(self._apply_title_case(text)))

    def register_block(self, block: Table | Chart) -> Message:
        """Queue `block` to follow the next paragraph, and return its label, such as "Table 2"."""
        self._counts[type(block)] += 1
        block = replace(block, title=self._apply_title_case(block.title))
        self._pending_blocks.append(replace(block, printed=True) if isinstance(block, Table) else block)
        return make_numbered_label(block, self._counts[type(block)])

    def add_paragraph(self, *sentences: Text) -> None:
        """Append a paragraph and the queued blocks. If every sentence is empty, discard both."""
        self._blocks += [Paragraph(sentences), *self._pending_blocks] if _has_text(sentences) else []
        self._pending_blocks = []

    def close_section(self, name: str, title: Text) -> Section:
        """Return the blocks added since the previous call as a section, and start a new one."""
        blocks, self._blocks = self._blocks, []
        return Section(name, title, "", blocks)

    def _apply_title_case(self, text: Text) -> Text:
        """Return an English message in APA title case, leaving user-supplied text unchanged."""
        if not (self._is_english and isinstance(text, Message)):
            return text
        title_template = _PLAIN_WORD.sub(
            lambda word: word[0] if word[0] in _MINOR_WORDS else word[0].title(), text.template
        )
        return replace(text, template=title_template)


def _has_text(text: Text) -> bool:
    return any(map(_has_text, text)) if isinstance(text, tuple) else bool(text)
