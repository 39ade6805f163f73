"""The known sets of response labels, and lookup of the sets that contain a label.

labels.toml has the sets observed in public questionnaires, and languages/ has common ones. In both, a line is
one set, lowest first, and "|" separates wordings of the same step. The files in languages/ also have:

    [steps in brackets]   optional steps: one set with all of them, and one with none
    template_groups       `sets` to expand with each of `word_pairs`: "hard < easy" fills {-} and {+}
    any_word_templates    templates whose order holds for any single word

Every run looks up labels, so a language is loaded only when its script occurs, and a template is expanded
only when its word occurs.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple

from surveyfa.reading.cells import normalise_key
from surveyfa.reading.words import vocabulary
from surveyfa.reading.words.spelling import normalise_label

LANGUAGES_BY_SCRIPT = frozendict(
    {
        "LATIN": ("en", "es", "pt", "fr", "de", "it", "nl", "tr", "id", "pl", "vi"),
        "CYRILLIC": ("ru",),
        "HANGUL": ("ko",),
        "CJK": ("ja", "zh"),
        "HIRAGANA": ("ja",),
        "KATAKANA": ("ja",),
        "ARABIC": ("ar",),
        "THAI": ("th",),
    }
)
"""Keyed by the first word of a letter's Unicode name."""


class LabelSetSource(IntEnum):
    """The origin of a label set. Of two sets that fit equally well, the lower value takes precedence."""

    OBSERVED = 0
    COMMON = 1
    ANY_WORD = 2


class LabelSet(NamedTuple):
    """An ordered set of `size` response steps, written in `line` as "low < middle|neutral < high"."""

    size: int
    source: LabelSetSource
    rank: int
    """Its index in its source list, where the most common sets come first."""
    line: str

    def split_wordings(self) -> list[list[str]]:
        """Return the alternative wordings of each step, lowest step first."""
        return [step.split("|") for step in self.line.split(" < ")]

    def find_step(self, label: str) -> int | None:
        """Return the zero-based step of `label`, or `None` if the set does not contain it."""
        return _map_keys_to_steps(self).get(normalise_label(label))


def find_candidate_sets(label: str) -> list[LabelSet]:
    """Return the known sets that contain `label`.

    A label that many templates share, such as "Neutral", matches each template with its first word pair only.
    """
    label_key = normalise_label(label)
    matches = [*_load_observed_sets().get(label_key, ())]
    for language in detect_languages(label):
        matches += _load_common_sets(language).get(label_key, ())
        for template_index, word_pair in [
            entry for word, entry in _list_template_triggers(language) if word in label_key
        ]:
            matches += _load_template_sets(language, template_index, word_pair).get(label_key, ())
        matches += _iter_any_word_sets(language, label)
    return matches


def is_listed(list_name: str, label: str) -> bool:
    """Return whether `label` is in the lexicon list `list_name`, such as "missing_labels"."""
    lexicon_names = ["labels", *(f"languages/{language}" for language in detect_languages(label))]
    return any(normalise_label(label) in _load_listed_keys(name, list_name) for name in lexicon_names)


def detect_languages(label: str) -> tuple[str, ...]:
    """Return the codes of the languages that use the script of the label's first letter."""
    letter = next(filter(str.isalpha, normalise_label(label)), " ")
    return LANGUAGES_BY_SCRIPT.get(unicodedata.name(letter, "").partition(" ")[0], ())


def iter_set_variants(lines: Iterable[str], source: LabelSetSource) -> Iterator[LabelSet]:
    """Yield each line's label set with its bracketed optional steps, and then without them."""
    for rank, line in enumerate(lines):
        steps = line.split(" < ")
        yield LabelSet(len(steps), source, rank, " < ".join(step.strip("[]") for step in steps))
        if (required_steps := [step for step in steps if not step.startswith("[")]) != steps:
            yield LabelSet(len(required_steps), source, rank, " < ".join(required_steps))


def expand_templates(lines: Iterable[str], word_pair: str, source: LabelSetSource) -> Iterator[LabelSet]:
    """Yield the label sets from filling the templates with `word_pair`: "low < high", or one word.

    A single word skips the templates that need an antonym.
    """
    low, _, high = word_pair.rpartition(" < ")
    for template in iter_set_variants(lines, source):
        if low or "{-}" not in template.line:
            steps = ("|".join(_fill_placeholders(step, low, high)) for step in template.split_wordings())
            yield template._replace(line=" < ".join(steps))


def _fill_placeholders(wordings: list[str], low: str, high: str) -> Iterable[str]:
    texts = (
        wording.replace("{-}", negative).replace("{+}", positive)
        for wording in wordings
        for negative in low.split("|")
        for positive in high.split("|")
    )
    return dict.fromkeys(text[0].upper() + text[1:] for text in texts)


def _load_language(language: str) -> dict[str, Any]:
    return vocabulary.load_lexicon(f"languages/{language}")


@cache
def _load_listed_keys(lexicon_name: str, list_name: str) -> frozenset[str]:
    return frozenset(map(normalise_label, vocabulary.load_lexicon(lexicon_name).get(list_name, ())))


@lru_cache(maxsize=4096)
def _map_keys_to_steps(label_set: LabelSet) -> dict[str, int]:
    return {
        normalise_label(text): step
        for step, wordings in enumerate(label_set.split_wordings())
        for text in wordings
    }


def _index_by_label(sets: Iterable[LabelSet]) -> dict[str, list[LabelSet]]:
    sets_by_key: dict[str, list[LabelSet]] = {}
    for label_set in sets:
        for label in _map_keys_to_steps(label_set):
            sets_by_key.setdefault(label, []).append(label_set)
    return sets_by_key


@cache
def _load_observed_sets() -> dict[str, list[LabelSet]]:
    """Return the sets of labels.toml, indexed by normalised label."""
    sets = vocabulary.load_lexicon("labels")["sets"].values()
    return _index_by_label(
        iter_set_variants((line for lines in sets for line in lines), LabelSetSource.OBSERVED)
    )


@cache
def _load_common_sets(language: str) -> dict[str, list[LabelSet]]:
    """Return the language's fixed sets, indexed by normalised label."""
    lines = _load_language(language)["sets"]
    return _index_by_label(iter_set_variants(lines, LabelSetSource.COMMON))


@cache
def _list_template_triggers(language: str) -> list[tuple[str, tuple[int, str]]]:
    """Return (substring, (template index, word pair)): a label with the substring needs that template."""
    triggers = []
    for template_index, template in enumerate(_load_language(language).get("template_groups", ())):
        word_pairs = template["word_pairs"]
        triggers += [
            (normalise_label(text), (template_index, word_pairs[0]))
            for text in _collect_wordings(template["sets"])
            if "{" not in text
        ]
        triggers += [
            (normalise_label(word), (template_index, word_pair))
            for word_pair in word_pairs
            for word in _collect_wordings([word_pair])
        ]
    return triggers


def _collect_wordings(lines: Iterable[str]) -> set[str]:
    return {text for line in lines for text in re.split(r" < |[|\[\]]", line) if text}


@cache
def _load_template_sets(language: str, template_index: int, word_pair: str) -> dict[str, list[LabelSet]]:
    """Return the sets from one template group and word pair, indexed by normalised label."""
    lexicon = _load_language(language)
    lines = lexicon["template_groups"][template_index]["sets"] + lexicon.get("any_word_templates", [])
    return _index_by_label(expand_templates(lines, word_pair, LabelSetSource.COMMON))


@cache
def _load_any_word_templates(language: str) -> frozenset[str]:
    return frozenset(
        map(normalise_key, _collect_wordings(_load_language(language).get("any_word_templates", ())))
    )


def _iter_any_word_sets(language: str, label: str) -> Iterator[LabelSet]:
    """Yield the sets that contain `label` when one of its words fills the `any_word_templates`."""
    templates = _load_any_word_templates(language)
    words = normalise_key(label).split()
    if not any(template.count(" ") == len(words) - 1 for template in templates):  # as in most comments
        return
    for index, word in enumerate(words):
        if word.isalpha() and " ".join([*words[:index], "{+}", *words[index + 1 :]]) in templates:
            sets = expand_templates(
                _load_language(language)["any_word_templates"], word, LabelSetSource.ANY_WORD
            )
            yield from (label_set for label_set in sets if label_set.find_step(label) is not None)
