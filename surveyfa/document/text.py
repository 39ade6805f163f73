"""Localising, measuring, wrapping and styling text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args
from unicodedata import east_asian_width

from surveyfa.core.messages import Language, Message
from surveyfa.core.settings import Settings
from surveyfa.document.palette import SMALL_FONT_SIZE

type Text = str | Message | tuple[Text, ...]
"""A user-supplied string, a translatable message, or a sequence of sentences."""
RunStyle = Literal["plain", "italic", "code", "unbroken"]

ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"
MAX_UNBROKEN_WORD_EMS = 11
"""A chart label exceeds its available width rather than break a word up to this wide."""
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
_WRAP_TOKEN = re.compile(
    "[（「]?[\u2e80-\ud7af\uf900-\uffef][、。，；：）」ー]*|[^ \u2e80-\ud7af\uf900-\uffef]+| "
)
_STYLED_RUN = re.compile(
    r"(?P<italic>^(?:[npMrtFg]|SD|SE|df)$|\b(?:[pnNMrg]|df|S[DE])(?=\s[<=])|\bR(?=²)|\b[Ft](?=\(\d)"
    r"|\b[pt](?= (?:value|test))|(?<=Hedges's )g\b)"
    rf"|`(?P<code>(?:{'|'.join(Settings.model_fields)}|principal|auto))`"
    # Pango would break a line inside .001 but never before it, so the run includes the preceding word.
    r"|(?P<unbroken>(?<![A-Za-z\d])(?:[A-Za-z]+ )?−?\.\d+[.,;)]*)"
)


class Reference(str):
    """A bibliography entry, with its italic part between asterisks."""


@dataclass(frozen=True)
class TextFormatter:
    """Renders `Text` as a string in one report's language and terminology."""

    lang: Language
    components: bool = False
    prose: bool = False

    def __call__(self, text: Text) -> str:
        """Return `text` as one string, with control characters replaced by spaces."""
        if isinstance(text, tuple):
            return (" " if self.lang == "en" else "").join(filter(None, map(self, text)))
        rendered = (
            text.render_text(self.lang, components=self.components, prose=self.prose)
            if isinstance(text, Message)
            else text
        )
        return _CONTROL_CHARACTERS.sub(" ", rendered)  # they are invalid in XML, including Word and SVG

    def render_runs(self, text: Text) -> list[tuple[RunStyle, str]]:
        """Return `text` as (style, string) runs: statistical symbols in italics, settings as code."""
        rendered = self(text)
        if isinstance(text, Reference):
            return list(zip(("plain", "italic", "plain"), rendered.split("*"), strict=True))
        if isinstance(text, str):
            return [("plain", rendered)]
        styles: tuple[RunStyle, ...] = get_args(RunStyle)
        segments = _STYLED_RUN.split(re.sub(" ([<=]) ", "\xa0\\1\xa0", rendered))
        return [(styles[i % len(styles)], segment) for i, segment in enumerate(segments) if segment]


def measure_ems(text: str) -> float:
    """Return an approximate upper bound on the width of `text`, in ems."""
    return sum(map(_estimate_advance_width, text))


@cache
def _estimate_advance_width(character: str) -> float:
    """Return the approximate width of `character`, in ems."""
    if east_asian_width(character) in "WF":
        return 1.0
    if character in " .,:;!'()[]fijlrtI":
        return 0.33
    return 0.92 if character in "mwMW%−" else 0.7 if character.isupper() else 0.59


def measure_longest_word(text: str) -> float:
    """Return the width in ems of the widest unbreakable token in `text`."""
    return max(map(measure_ems, _WRAP_TOKEN.findall(text)), default=0)


def wrap_text(text: str, width: float, max_lines: int | None = None) -> list[str]:
    """Return `text` as lines of at most `width` ems, truncated with an ellipsis after `max_lines`.

    Unlike `textwrap`, this follows the line-breaking rules of Japanese and Chinese.
    """
    lines = [""]
    for word in _WRAP_TOKEN.findall(text):
        for fragment in _split_wide_word(word, width):
            if fragment != " " and measure_ems(lines[-1] + fragment) > width:
                lines.append("")
            lines[-1] += fragment
    if max_lines and len(lines) > max_lines:
        lines[max_lines - 1 :] = [truncate_text("".join(lines[max_lines - 1 :]), width)]
    return [line.strip() for line in lines]


def _split_wide_word(word: str, width: float) -> list[str]:
    """Split a word wider than `width` ems after hyphens and slashes, then into characters if needed."""
    parts = re.split(r"(?<=\w[-/])", word) if measure_ems(word) > width else [word]
    return [fragment for part in parts for fragment in (part if measure_ems(part) > width else [part])]


def truncate_text(text: str, width: float) -> str:
    """Return `text` truncated to `width` ems with an ellipsis, preferably at a word boundary."""
    if measure_ems(text) <= width:
        return text
    prefix = _get_fitting_prefix(text, width - 0.5)
    complete_words = prefix.rpartition(" ")[0]
    retained_text = complete_words if len(complete_words) > 0.7 * len(prefix) else prefix[:-1]
    return retained_text.rstrip(f" ,.{ELLIPSIS}") + ELLIPSIS


def truncate_labels(labels: Sequence[str], width: float) -> list[str]:
    """Truncate each label to `width` ems, in the middle if distinct labels would become equal."""
    truncated = [truncate_text(label, width) for label in labels]
    if len(set(truncated)) == len(set(labels)):
        return truncated
    return [
        truncate_text(label, width / 3) + _get_fitting_prefix(label[::-1], width * 2 / 3)[::-1]
        if measure_ems(label) > width
        else label
        for label in labels
    ]


def _get_fitting_prefix(text: str, width: float) -> str:
    """Return the longest prefix of `text` that fits in `width` ems."""
    for length, character in enumerate(text):
        if (width := width - _estimate_advance_width(character)) < 0:
            return text[:length]
    return text


def wrap_label(text: str, width: float, max_lines: int = 2, font_size: float = SMALL_FONT_SIZE) -> str:
    """Return `text` wrapped to `width` points in lines of similar length, joined by newlines."""
    width = max(width, font_size * min(measure_longest_word(text), MAX_UNBROKEN_WORD_EMS) + 0.01)
    lines = wrap_text(text, width / font_size, max_lines)
    balanced_lines = wrap_text(text, max(measure_ems(text) / len(lines) + 1.5, measure_longest_word(text)))
    return "\n".join(
        balanced_lines
        if len(balanced_lines) == len(lines) and measure_max_width(balanced_lines, font_size) <= width
        else lines
    )


def measure_max_width(labels: Sequence[str], font_size: float = SMALL_FONT_SIZE) -> float:
    """Return the width in points of the widest line in `labels`."""
    return font_size * max((measure_ems(line) for label in labels for line in label.split("\n")), default=0)
