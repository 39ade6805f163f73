"""Classifying text responses: known label sets, embedded codes, and labels that mean missing."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from surveyfa.reading.cells import is_number, normalise_key
from surveyfa.reading.words import label_sets
from surveyfa.reading.words.label_sets import LabelSet, LabelSetSource, is_listed
from surveyfa.reading.words.spelling import normalise_label as normalise_label

MAX_LABEL_COUNT = 15
"""No closed question offers more labelled responses."""

_BRACKETED_NUMBER_PATTERN = re.compile(r"[(\[](\d{1,2})[)\]]")
_LEADING_NUMBER_PATTERN = re.compile(r"[(\[]?([-+]?\d{1,3})(\s*[-:.=)\]、,(—]\s*|\s*)(\D+?)\)?")
_TRAILING_NUMBER_PATTERN = re.compile(r"(\D+?)\s*(?:[(\[]([-+]?\d{1,3})[)\]]|[-:=] (\d{1,3}))")
_SCALE_KEY_PATTERN = re.compile(r"(?<![\w.])(\d+)\s*(?:[=:(-]|means|is|being)\s*([^\d,;、)\]]+)")
_SCALE_KEY_END_PATTERN = re.compile(r" - | to $|[:.\[]")
_ANSWER_CODE_PATTERN = re.compile(r"(?:ao|a)(\d{1,3})")  # LimeSurvey's answer codes, such as AO01


class NumberedLabel(NamedTuple):
    """A label with an embedded number, such as "5: Agree"."""

    number: float
    text: str
    has_separator: bool


@lru_cache(maxsize=8192)
def _get_candidate_sets(label: str) -> frozenset[LabelSet]:
    return frozenset(label_sets.find_candidate_sets(label))


def is_missing_label(label: str) -> bool:
    """Return whether a label is "don't know" or a synonym, or several joined by a separator."""
    parts = re.split(r"\s*[/(、・,;]\s*| or ", normalise_key(label).replace("n/a", "na").rstrip(")"))
    return _is_listed_as_missing(label) or all(map(_is_listed_as_missing, parts))


def _is_listed_as_missing(label: str) -> bool:
    return is_listed("missing_labels", label) or can_be_midpoint(label)


def can_be_midpoint(label: str) -> bool:
    """Return whether a label, such as "not sure", can mean either the midpoint or missing."""
    return is_listed("unsure_labels", label)


def parse_binary_label(label: str) -> float | None:
    """Return 1 for a label such as "Yes", 0 for one such as "No", and `None` for any other."""
    return (
        1.0 if is_listed("selected_labels", label) else 0.0 if is_listed("unselected_labels", label) else None
    )


def is_rating_label(label: str) -> bool:
    """Return whether any known label set contains `label`."""
    return bool(_get_candidate_sets(label))


def is_known_label(label: str) -> bool:
    """Return whether the label, without its number, is a rating, missing or binary label."""
    label_text = strip_label_number(label)
    return (
        is_rating_label(label_text)
        or is_missing_label(label_text)
        or parse_binary_label(label_text) is not None
    )


def map_steps_to_labels(label_numbers: Mapping[str, float]) -> dict[float, str]:
    """Return the first non-numeric label of each number."""
    return {
        number: text for text, number in reversed(list(label_numbers.items())) if text and not is_number(text)
    }


def parse_scale_key(wording: str) -> dict[float, str]:
    """Return the labels that a wording assigns to numbers, as in "(1 = agree, 5 = disagree)"."""
    return {
        float(number): _SCALE_KEY_END_PATTERN.split(text)[0]
        for number, text in _SCALE_KEY_PATTERN.findall(normalise_key(wording))
    }


def strip_label_number(label: str) -> str:
    """Return the label without its embedded number, if it has one."""
    return numbered_label.text if (numbered_label := parse_numbered_label(label)) else label


def parse_numbered_label(label: str) -> NumberedLabel | None:
    """Split a label such as "5: Agree" or "Agree (5)" into number and text, or return `None`."""
    text = normalise_key(label)
    if match := _BRACKETED_NUMBER_PATTERN.fullmatch(text):
        return NumberedLabel(float(match[1]), "", True)
    if match := _LEADING_NUMBER_PATTERN.fullmatch(text):
        return NumberedLabel(float(match[1]), match[3], bool(match[2].strip()))
    if match := _TRAILING_NUMBER_PATTERN.fullmatch(text):
        return NumberedLabel(float(match[2] or match[3]), match[1], True)
    label_text, _, last_word = text.rpartition(" ")
    if last_word.isdecimal() and is_rating_label(label_text):
        return NumberedLabel(float(last_word), label_text, False)
    if match := _ANSWER_CODE_PATTERN.fullmatch(text):
        return NumberedLabel(float(match[1]), text, True)
    return None


def find_containing_sets(labels: Iterable[str]) -> set[LabelSet]:
    """Return the known sets that contain all `labels`, each at a different step."""
    distinct_labels = {normalise_label(label): label for label in labels}.values()
    steps_by_set = {
        label_set: {label_set.find_step(text) for text in distinct_labels}
        for label in distinct_labels
        for label_set in _get_candidate_sets(label)
    }
    return {
        label_set
        for label_set, matched_steps in steps_by_set.items()
        if None not in matched_steps and len(matched_steps) == len(distinct_labels)
    }


def is_complete_set(labels: Collection[str]) -> bool:
    """Return whether `labels` cover every step of some known set."""
    return any(
        label_set.size == len(set(map(normalise_label, labels))) for label_set in find_containing_sets(labels)
    )


def infer_direction(labels: list[str]) -> int:
    """Return 1 if `labels` ascend in a known set or from no to yes, -1 if they descend, else 0."""
    # An `ANY_WORD` set has no known direction, since its word may be unfavourable, as "annoying" is.
    is_listed_set = any(
        label_set.source != LabelSetSource.ANY_WORD for label_set in find_containing_sets(labels)
    )
    steps = [numbering[text] for numbering in find_numberings(labels)[:1] for text in labels if is_listed_set]
    steps = steps or [step for text in labels if (step := parse_binary_label(text)) is not None]
    if len(set(steps)) < max(len(labels), 2):
        return 0
    return 1 if steps == sorted(steps) else -1 if steps == sorted(steps, reverse=True) else 0


def is_closed_set(labels: list[str]) -> bool:
    """Return whether the ordered labels are a complete set that no known set extends at either end."""
    endpoint_steps = [
        (label_set, label_set.find_step(label))
        for label in (labels[0], labels[-1])
        for label_set in _select_likeliest_sets(_get_candidate_sets(label))
    ]
    return all(step in (0, label_set.size - 1) for label_set, step in endpoint_steps) and is_complete_set(
        labels
    )


def find_numberings(labels: Collection[str], point_count: int | None = None) -> list[dict[str, float]]:
    """Return each distinctly spaced mapping from label to one-based step, the likeliest first.

    Each mapping includes its set's unused labels. Sets of `point_count` steps are preferred, and then sets
    whose every step occurs.
    """
    # Without "Not at all", "Very cold" and "Slightly cold" may be the low half of a scale.
    matching_sets = [
        label_set
        for label_set in find_containing_sets(labels)
        if label_set.source != LabelSetSource.ANY_WORD or 0 in map(label_set.find_step, labels)
    ]
    for size in (point_count, len(set(map(normalise_label, labels)))):
        matching_sets = [label_set for label_set in matching_sets if label_set.size == size] or matching_sets
    numberings_by_spacing: dict[tuple[int, ...], dict[str, float]] = {}
    for label_set in _select_likeliest_sets(matching_sets):
        steps = {label: label_set.find_step(label) or 0 for label in labels}
        unused_steps = {
            wording: i
            for i, step in enumerate(label_set.split_wordings())
            for wording in step
            if i not in steps.values()
        }
        spacing = tuple(step - min(steps.values()) for step in steps.values())
        ordered = sorted((steps | unused_steps).items(), key=lambda pair: pair[1])
        numberings_by_spacing.setdefault(spacing, {label: step + 1.0 for label, step in ordered})
    return list(numberings_by_spacing.values())


def _select_likeliest_sets(sets: Collection[LabelSet]) -> list[LabelSet]:
    """Return the sets from the source with the highest precedence, shortest first."""
    source = min((label_set.source for label_set in sets), default=None)
    return sorted(label_set for label_set in sets if label_set.source == source)
