"""A factor's naming prompt."""

import json
from dataclasses import dataclass

from surveyfa.core import notation
from surveyfa.core.messages import Language, Message, make_message


@dataclass(frozen=True)
class LoadedItem:
    """An item with its wording and its loading on one factor."""

    item: str
    wording: str
    loading: float
    """The loading of the item as worded, before any reverse scoring by `reverse`."""

    def __str__(self) -> str:
        return f"{notation.format_coefficient(self.loading, '+.2f')} {self.wording}"


@dataclass(frozen=True)
class Prompt:
    """The evidence that an analyst or a language model needs to name one factor."""

    factor: str
    named: bool
    markers: tuple[str, ...]
    """Up to five items with the largest primary loadings on the factor, in the syntax of `names`."""
    high: tuple[LoadedItem, ...]
    low: tuple[LoadedItem, ...]
    cross_loading: tuple[LoadedItem, ...]
    """Salient items whose largest loading is on another factor."""
    beyond_markers: tuple[LoadedItem, ...]
    """For a named factor, the items with the largest primary loadings that are not among its markers."""
    high_label: str | None = None
    low_label: str | None = None
    highest_brands: tuple[str, ...] = ()
    lowest_brands: tuple[str, ...] = ()

    @property
    def heading(self) -> Message | str:
        """The factor's name, with a remark if the user has not named it."""
        return self.factor if self.named else make_message("{factor}, not yet named", factor=self.factor)

    @property
    def questions(self) -> tuple[Message, ...]:
        """The questions that guide the choice of a name."""
        return (
            make_message("What do the high items share that the low items lack?")
            if self.low and self.high
            else make_message("What do these items share?"),
            make_message("Give a short name and a label for each end."),
            make_message(
                "Which item fits that name worst? How does it differ from the other $factors' names?"
            ),
        )

    @property
    def ends(self) -> list[tuple[Message, tuple[LoadedItem, ...]]]:
        """The non-empty lists of high-end, low-end and cross-loading items, each with its label."""
        high = (
            make_message("High end: {label}", label=self.high_label)
            if self.high_label
            else make_message("High end")
        )
        low = (
            make_message("Low end: {label}", label=self.low_label)
            if self.low_label
            else make_message("Low end")
        )
        item_lists = (
            (high, self.high),
            (low, self.low),
            (make_message("Also loading here"), self.cross_loading),
        )
        return [(label, items) for label, items in item_lists if items]

    @property
    def brands(self) -> list[tuple[Message, tuple[str, ...]]]:
        """The non-empty lists of highest and lowest brands, each with its label."""
        brand_lists = (
            (make_message("Highest brands"), self.highest_brands),
            (make_message("Lowest brands"), self.lowest_brands),
        )
        return [(label, brands) for label, brands in brand_lists if brands]

    @property
    def lists(self) -> list[tuple[Message, tuple[LoadedItem | str, ...]]]:
        """Every labelled list of items and brands that the prompt shows, in display order."""
        non_markers = make_message("Strong, but not among your markers"), self.beyond_markers
        return [*self.ends, *([non_markers] if self.beyond_markers else []), *self.brands]

    @property
    def marker_list(self) -> str:
        """`markers` as a TOML array."""
        return _format_toml(self.markers)

    @property
    def definition(self) -> str:
        """The TOML value of the factor's entry under `[names]`: its markers and any end labels."""
        labels = {"high": self.high_label, "low": self.low_label}
        label_entries = "".join(f", {end} = {_format_toml(label)}" for end, label in labels.items() if label)
        return f"{{ markers = {self.marker_list}{label_entries} }}" if label_entries else self.marker_list

    def study_line(self, lang: Language = "en") -> str:
        """Return the TOML line to paste under `[names]` in the study file."""
        name = self.factor if self.named else make_message("Your name").render_text(lang)
        return f"{_format_toml(name)} = {self.definition}"

    def render_text(self, lang: Language = "en") -> str:
        """Return the prompt as plain text in `lang`."""
        lines = [self.heading if isinstance(self.heading, str) else self.heading.render_text(lang)]
        for label, entries in self.lists:
            lines += [label.render_text(lang), *(f"  {entry}" for entry in entries)]
        lines += [question.render_text(lang) for question in self.questions]
        lines.append(
            make_message("In study.toml, under [names]: {line}", line=self.study_line(lang)).render_text(lang)
        )
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.render_text()


def _format_toml(value: str | tuple[str, ...]) -> str:
    """Return `value` as TOML. JSON strings and arrays of strings are valid TOML."""
    return json.dumps(value, ensure_ascii=False)
