"""Translatable messages, stored as data and rendered in a language on output.

A template is English text with `{name}` fields. Besides Python's format specs, a field accepts `:r` (a
correlation or loading; `:r3` for three decimals) and `:p` (a complete p-value statement). A value is a
number, a string, another `Message`, or a list of them, which is joined and, without `:all`, truncated.
`$factor`, `$factors` and their capitalised forms become "component" if components were extracted.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from math import isnan
from numbers import Integral, Real
from string import Formatter, Template
from typing import Any, Literal

from surveyfa.core import notation

Language = Literal["en", "ja", "zh-Hant"]

MAX_LIST_LENGTH = 8
LIST_SEPARATORS: dict[Language, str] = {"en": ", ", "ja": "、", "zh-Hant": "、"}

_FACTOR_TERMS = {"en": ("factor", "component"), "ja": ("因子", "成分"), "zh-Hant": ("因素", "成分")}


@dataclass(frozen=True)
class Message:
    """An English template, the values of its fields, and any plural form selected by `count`."""

    template: str
    values: Mapping[str, Any]
    plural: str | None = None

    def render_text(self, lang: Language = "en", *, components: bool = False, prose: bool = False) -> str:
        """Return the message translated into `lang`, with its fields formatted.

        With `components`, `$factor` becomes "component". With `prose`, lists are not truncated, and English
        lists end with "and".
        """
        english_template = self.plural if self.plural and self.values["count"] != 1 else self.template
        template = _load_catalogue(lang).get(self.template) or english_template
        factor_term = _FACTOR_TERMS[lang][components]
        terms = {
            "factor": factor_term,
            "factors": f"{factor_term}s",
            "Factor": factor_term.title(),
            "Factors": f"{factor_term.title()}s",
        }
        template = Template(template).substitute(terms) if "$" in template else template
        return _MessageFormatter(lang, components, prose).vformat(template, (), self.values)

    def __str__(self) -> str:
        return self.render_text()


def make_message(template: str, /, **values: Any) -> Message:
    """Return a translatable message. `template` must be a literal, so that it can be extracted."""
    return Message(template, values)


def make_plural_message(singular: str, plural: str, /, count: int, **values: Any) -> Message:
    """Return a translatable message whose English form is `singular` if `count` is 1, else `plural`."""
    return Message(singular, {"count": count, **values}, plural)


def format_list(values: Sequence[Any], lang: Language = "en", max_count: int | None = MAX_LIST_LENGTH) -> str:
    """Join `values` for a sentence. Two or more beyond `max_count` become "and n more"."""
    return _MessageFormatter(lang).format_list(values, max_count)


class _MessageFormatter(Formatter):
    """Formats a message's fields: nested messages, lists, and numbers in APA style."""

    def __init__(self, lang: Language, components: bool = False, prose: bool = False) -> None:
        self.lang, self.components, self.prose = lang, components, prose

    def format_list(self, values: Sequence[Any], max_count: int | None) -> str:
        if self.prose and self.lang == "en" and len(values) > 1:
            *leading_texts, last_text = (self.format_field(value, "") for value in values)
            return f"{', '.join(leading_texts)}{',' * (len(leading_texts) > 1)} and {last_text}"
        hidden_count = len(values) - max_count if max_count and len(values) > max_count + 1 else 0
        visible_text = LIST_SEPARATORS[self.lang].join(
            self.format_field(v, "") for v in values[: len(values) - hidden_count]
        )
        if hidden_count:
            return make_message(
                "{shown} and {hidden} more", shown=visible_text, hidden=hidden_count
            ).render_text(self.lang)
        return visible_text

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Message):
            return value.render_text(self.lang, components=self.components, prose=self.prose)
        if isinstance(value, list | tuple):
            return self.format_list(value, None if format_spec == "all" or self.prose else MAX_LIST_LENGTH)
        if not isinstance(value, Real):
            return format(value, format_spec)
        if isnan(value):  # as in an improper solution
            return notation.UNDEFINED_TEXT
        if format_spec in ("r", "r3"):
            return notation.format_coefficient(float(value), ".3f" if format_spec == "r3" else ".2f")
        if format_spec == "p":
            return notation.format_p_statement(float(value))
        if isinstance(value, Integral):
            return notation.format_number(int(value), format_spec or ",")
        return notation.format_number(float(value), format_spec or "g")


@cache
def _load_catalogue(lang: Language) -> dict[str, str]:
    """Return the translations by English template. Japanese and Chinese have one plural form."""
    if lang == "en":
        return {}
    return json.loads((files("surveyfa.templates") / "locales" / f"{lang}.json").read_bytes())["translations"]
