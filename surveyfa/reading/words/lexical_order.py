"""Partial orders of response labels, inferred from their text alone."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import combinations, takewhile
from typing import NamedTuple

from surveyfa.reading.cells import is_number, normalise_key
from surveyfa.reading.words import labels, vocabulary

MIN_SHARED_LETTERS = 3
"""With fewer letters in common, a one-letter difference is a different word and not a typo."""

_UNSPACED_SCRIPT_PATTERN = re.compile(r"[\u0e00-\u11ff\u3040-\u9fff]")


class PartialOrder(NamedTuple):
    """Ordinal scores for a subset of the labels. Unless `is_ascending`, the direction is unknown."""

    scores: dict[str, float]
    is_ascending: bool


class LabelParts(NamedTuple):
    """A label's signed intensity and its stem: "not very safe" is degree -2 of "safe"."""

    degree: float
    stem: str


def infer_partial_orders(texts: Sequence[str]) -> list[PartialOrder]:
    """Return the partial orders implied by codes, known sets, quantities, periods and intensifiers."""
    if len(embedded_codes := extract_label_codes(texts)) == len(texts):
        return [PartialOrder(embedded_codes, True)]
    known_steps = _score_by_known_set(texts)
    if len(known_steps) == len(texts):
        return [PartialOrder(known_steps, True)]
    ascending_scores = [
        embedded_codes,
        known_steps,
        *_score_by_quantity(texts),
        _score_by_period(texts),
        _score_by_extremes(texts),
    ]
    partial_orders = [
        *_order_by_intensity(texts),
        *(PartialOrder(scores, True) for scores in ascending_scores),
    ]
    return [partial_order for partial_order in partial_orders if len(set(partial_order.scores.values())) > 1]


def extract_label_codes(texts: Sequence[str]) -> dict[str, float]:
    """Return the labels' embedded codes if they are nearly consecutive, or else an empty mapping.

    They are negated if the labels descend, as when 1 is "Strongly agree".
    """
    label_codes = {
        text: numbered_label.number for text in texts if (numbered_label := labels.parse_numbered_label(text))
    }
    label_codes |= {text: float(text) for text in texts if re.fullmatch(r"[-+]?\d+", text)}
    # Allow gaps from unused codes, but reject quantities such as "30 minutes" and "2 hours".
    numbers = set(label_codes.values())
    if len(numbers) < max(len(label_codes), 2) or max(numbers) - min(numbers) > 2 * len(label_codes):
        return {}
    if len({_find_period_index(text) for text in label_codes}) > 1 and not all(
        map(_has_separated_code, label_codes)
    ):
        return {}
    label_texts = [
        labels.strip_label_number(text)
        for text in sorted(label_codes, key=label_codes.__getitem__)
        if not is_number(text)
    ]
    sign = labels.infer_direction(label_texts) or 1
    return {text: sign * number for text, number in label_codes.items()}


def _has_separated_code(text: str) -> bool:
    """Return whether punctuation separates a number from the label's text, as in "5: Agree"."""
    return (numbered_label := labels.parse_numbered_label(text)) is not None and numbered_label.has_separator


def _score_by_quantity(texts: Sequence[str]) -> list[dict[str, float]]:
    """Return, for each unit (the last word), the mean number in labels such as "1-2 hours"."""
    scores_by_unit: dict[str, dict[str, float]] = {}
    for text in texts:
        if (digits := re.findall(r"\d+", normalise_key(text))) and not _has_separated_code(text):
            unit = "".join(re.findall(r"[^\W\d]+", normalise_key(text))[-1:])[:MIN_SHARED_LETTERS]
            scores_by_unit.setdefault(unit, {})[text] = sum(map(float, digits)) / len(digits)
    return list(scores_by_unit.values())


def _score_by_period(texts: Sequence[str]) -> dict[str, float]:
    return {text: period for text in texts if (period := _find_period_index(text)) is not None}


def _find_period_index(text: str) -> int | None:
    """Return the index in degrees.toml of the first time period that the text names, or `None`."""
    lines = vocabulary.load_lexicon("degrees")["periods"]
    return next(
        (index for index, line in enumerate(lines) if _compile_phrases(line).search(_normalise_text(text))),
        None,
    )


def is_bipolar(order: Sequence[str]) -> bool:
    """Return whether the ordered labels are symmetric in intensity, as on an agreement scale."""
    degrees = [abs(parse_label(text).degree) for text in order]
    return degrees == degrees[::-1] and len(set(degrees)) > 1


def can_be_endpoint(text: str) -> bool:
    """Return whether a text among numeric responses may be an endpoint label."""
    return (
        labels.is_rating_label(text)
        or parse_label(text).degree != vocabulary.load_lexicon("degrees")["default_degree"]
    )


def is_midpoint_label(text: str) -> bool:
    """Return whether the label has degree 0, as "Neutral" does."""
    return parse_label(text).degree == 0


def is_within_one_edit(first: str, second: str) -> bool:
    """Return whether two words are within Damerau-Levenshtein distance 1.

    They must also share at least `MIN_SHARED_LETTERS` letters.
    """
    prefix_length = _count_common_prefix(first, second)
    suffix_length = _count_common_prefix(first[prefix_length:][::-1], second[prefix_length:][::-1])
    first_remainder = first[prefix_length : len(first) - suffix_length]
    second_remainder = second[prefix_length : len(second) - suffix_length]
    is_single_edit = max(len(first_remainder), len(second_remainder)) <= 1 or (
        len(first_remainder) == 2 and first_remainder == second_remainder[::-1]
    )
    return is_single_edit and prefix_length + suffix_length >= MIN_SHARED_LETTERS


def _count_common_prefix(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second, strict=False)))


def are_antonyms(negative: str, positive: str) -> bool:
    """Return whether `negative` is `positive` with a prefix such as "un" before one of its words."""
    prefixes = map(_normalise_text, vocabulary.load_lexicon("degrees")["antonym_prefixes"])
    return any(negative != positive == re.sub(rf"\b{prefix}-?", "", negative, count=1) for prefix in prefixes)


def parse_label(text: str) -> LabelParts:
    """Split a label into its signed intensity and its stem, without intensifiers and negations."""
    lexicon = vocabulary.load_lexicon("degrees")
    remainder = _normalise_text(text)
    has_midpoint_phrase = _compile_phrases(lexicon["midpoint"]).search(remainder)
    if has_midpoint_phrase and not _compile_phrases(lexicon["midpoint_modifiers"]).search(remainder):
        return LabelParts(0, "")
    degree = lexicon["default_degree"]
    matches = [
        (m, int(n))
        for n, line in lexicon["intensifiers"].items()
        for m in _compile_phrases(line).finditer(remainder)
    ]
    if matches:
        match, degree = max(matches, key=lambda pair: (len(pair[0][0]), -pair[0].start()))
        remainder = remainder[: match.start()] + remainder[match.end() :]
    remainder, negation_count = _compile_phrases(lexicon["negation"]).subn("", remainder)
    return LabelParts(-abs(degree) if negation_count else degree, " ".join(re.findall(r"\w+", remainder)))


def _score_by_known_set(texts: Sequence[str]) -> dict[str, float]:
    """Return the steps of the largest subset of labels that one known set contains.

    At most two rating labels are omitted. Two labels of a longer list are too few to identify a set.
    """
    rating_labels = [
        text for text in texts if labels.is_rating_label(text) and not labels.can_be_midpoint(text)
    ]
    for size in range(len(rating_labels), max(len(rating_labels) - 3, min(len(texts), 3) - 1), -1):
        for subset in combinations(rating_labels, size):
            if numberings := labels.find_numberings(subset):
                return {text: numberings[0][text] for text in subset}
    return {}


def _order_by_intensity(texts: Sequence[str]) -> list[PartialOrder]:
    """Return the partial orders implied by intensifiers, negations and the valence of each stem."""
    midpoint_scores = {text: 0.0 for text in texts if is_midpoint_label(text)}
    degrees_by_stem: dict[str, dict[str, float]] = {}
    for text in texts:
        if text not in midpoint_scores:
            degree, stem = parse_label(text)
            stem = next(
                (known_stem for known_stem in degrees_by_stem if _is_same_stem(known_stem, stem)), stem
            )
            degrees_by_stem.setdefault(stem, {})[text] = degree
    if len(degrees_by_stem) > 1 and "" in degrees_by_stem:  # a label without a stem, such as "Not at all"
        stemless_degrees = degrees_by_stem.pop("")
        max(degrees_by_stem.values(), key=len).update(stemless_degrees)
    if len(degrees_by_stem) == 1:
        (degrees,) = degrees_by_stem.values()
        return [PartialOrder(degrees, True)]
    signs = {stem: _infer_stem_sign(stem, list(degrees_by_stem)) for stem in degrees_by_stem}
    if len(degrees_by_stem) == 2 and (midpoint_scores or min(map(len, degrees_by_stem.values())) > 1):
        # The two stems are antonyms.
        (first_stem, first_degrees), (second_stem, second_degrees) = degrees_by_stem.items()
        sign = signs[first_stem] - signs[second_stem]
        if min(*first_degrees.values(), *second_degrees.values()) > 0:
            high, low = (first_degrees, second_degrees) if sign > 0 else (second_degrees, first_degrees)
            return [
                PartialOrder(
                    high | midpoint_scores | {text: -degree for text, degree in low.items()}, sign != 0
                )
            ]
    signed = {
        text: signs[candidate_stem] * degree
        for candidate_stem in degrees_by_stem
        if signs[candidate_stem]
        for text, degree in degrees_by_stem[candidate_stem].items()
    }
    # For a stem without valence, only a negated label determines which end is low.
    unsigned = [
        PartialOrder(stem_degrees, min(stem_degrees.values()) < 0)
        for stem, stem_degrees in degrees_by_stem.items()
        if not signs[stem]
    ]
    return [PartialOrder(signed | midpoint_scores, True), *unsigned]


def _is_same_stem(first: str, second: str) -> bool:
    """Return whether two stems differ by at most one edit, as "comfortable" and "comfortably" do."""
    return is_within_one_edit(first, second) and first[0] == second[0]


def _infer_stem_sign(stem: str, stems: Sequence[str]) -> int:
    """Return the stem's valence (1, -1 or 0), from an antonym in `stems` or else from the lexicon."""
    if any(are_antonyms(stem, other_stem) for other_stem in stems):
        return -1
    return 1 if any(are_antonyms(other_stem, stem) for other_stem in stems) else _get_stem_valence(stem)


def _get_stem_valence(stem: str) -> int:
    """Return 1 for a favourable or increasing stem, -1 for the opposite, and 0 if it is unlisted."""
    lexicon = vocabulary.load_lexicon("degrees")
    for category, direction, valence in (("unfavourable", "decreasing", -1), ("favourable", "increasing", 1)):
        if vocabulary.is_in_category(category, stem) or _compile_phrases(lexicon[direction]).search(stem):
            return valence
    return 0


def _score_by_extremes(texts: Sequence[str]) -> dict[str, float]:
    """Return -1 for labels such as "Never", 1 for those such as "Always", and 0 for the others."""
    lowest, highest = (
        _compile_phrases(vocabulary.load_lexicon("degrees")[end]) for end in ("lowest", "highest")
    )
    return {
        text: bool(highest.fullmatch(_normalise_text(text))) - bool(lowest.fullmatch(_normalise_text(text)))
        for text in texts
    }


def _normalise_text(text: str) -> str:
    """Return the text case-folded and without diacritics."""
    decomposed_text = unicodedata.normalize("NFD", normalise_key(text))
    return re.sub(r"[\u0300-\u036f]", "", decomposed_text).replace("\u0131", "i")


@cache
def _compile_phrases(line: str) -> re.Pattern[str]:
    """Return a pattern that matches any "|"-separated phrase of `line`, the longest first."""
    phrases = sorted((_normalise_text(word.strip()) for word in line.split("|")), key=len, reverse=True)
    return vocabulary.compile_alternatives(
        phrase if _UNSPACED_SCRIPT_PATTERN.match(phrase) else rf"(?<!\w){re.escape(phrase)}(?!\w)"
        for phrase in phrases
    )
