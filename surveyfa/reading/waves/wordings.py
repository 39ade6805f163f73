"""Decide whether two wordings are the same statement apart from minor edits."""

import re
from collections.abc import Collection
from difflib import SequenceMatcher

from surveyfa.reading.cells import normalise_key, split_stem_and_row
from surveyfa.reading.words.labels import parse_scale_key

type Tokens = tuple[str, ...]
type TokenEdit = tuple[Tokens, Tokens]
"""A pair of (removed tokens, inserted tokens)."""

MAX_EDITED_TOKENS = 2
"""This many tokens may be added or removed, such as "very" or "these days". More change the statement."""
MIN_SPELLING_SIMILARITY = 0.8
"""The similarity of "colour" and "color" is .91, and that of "careful" and "careless" .53."""

_CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese are compared a character at a time
_TOKEN = re.compile(rf"[{_CJK_RANGES}]|[^\W_{_CJK_RANGES}]+")
_NUMBERING = re.compile(r"^\W*([a-z]{1,4}\d[\w.]*|\d[\w.]*[.):]|問\d+)\W*(?=\w)")
_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)")
_STOP_WORD = re.compile("a|an|the|my|our|your|this|that|is|am|m|are|s|and|of|in|at|to")
_NEGATION = re.compile(
    "not|t|no|never|cannot|rarely|seldom|hardly|less|little|without|too|nicht|kein\\w*|nie|pas|jamais|nunca"
    "|não|non|niet|tidak|değil|не|안|못|[不没沒無无非未なずん]"
)


def is_wording(text: str) -> bool:
    """Return whether `text` is natural language, and not a code such as Q3_1."""
    return " " in text or len(re.findall(f"[{_CJK_RANGES}]", text)) > MAX_EDITED_TOKENS


def tokenize_wording(wording: str) -> Tokens:
    """Return the lower-case tokens of `wording`, without punctuation, years or the question number."""
    return tuple(_TOKEN.findall(_YEAR.sub("", _NUMBERING.sub("", normalise_key(wording)))))


def tokenize_row_wording(wording: str) -> Tokens:
    """Return the tokens of `wording` without its grid stem."""
    return tokenize_wording((split_stem_and_row(wording) or ("", wording))[1])


def compute_edits(old_tokens: Tokens, new_tokens: Tokens) -> set[TokenEdit]:
    """Return the edits that transform `old_tokens` into `new_tokens`."""
    opcodes = SequenceMatcher(None, old_tokens, new_tokens, autojunk=False).get_opcodes()
    return {(old_tokens[i:j], new_tokens[k:m]) for tag, i, j, k, m in opcodes if tag != "equal"}


def are_minor_edits(
    token_edits: Collection[TokenEdit], shared_edits: Collection[TokenEdit], min_token_count: int
) -> bool:
    """Return whether `token_edits` preserve the meaning: no negation, and few tokens added or removed.

    Respellings, stop words and `shared_edits`, which many items have (as with a new stem), are not counted.
    `min_token_count` is the length of the shorter wording.
    """
    if any(map(_is_negation, token_edits)):
        return False
    item_edits = [edit for edit in token_edits if edit not in shared_edits and not _is_respelling(edit)]
    removed = [token for old, _ in item_edits for token in old if not _STOP_WORD.fullmatch(token)]
    added = [token for _, new in item_edits for token in new if not _STOP_WORD.fullmatch(token)]
    return not (removed and added) and len(removed + added) <= min(MAX_EDITED_TOKENS, min_token_count // 2)


def has_conflicting_anchors(old_wording: str, new_wording: str) -> bool:
    """Return whether scale anchors such as "1 = agree, 5 = disagree" give a label different numbers."""
    old_anchors, new_anchors = _parse_anchors(old_wording), _parse_anchors(new_wording)
    return any(old_anchors[label] != new_anchors[label] for label in old_anchors.keys() & new_anchors.keys())


def _parse_anchors(wording: str) -> dict[Tokens, float]:
    anchors = parse_scale_key(_NUMBERING.sub("", normalise_key(wording)))
    return {tokenize_wording(label): number for number, label in anchors.items()}


def _is_negation(edit: TokenEdit) -> bool:
    """Return whether a short edit adds or removes a negation. A new stem may contain its own "not"."""
    was_negated, is_negated = (any(map(_NEGATION.fullmatch, side)) for side in edit)
    return was_negated != is_negated and max(map(len, edit)) <= MAX_EDITED_TOKENS + 1


def _is_respelling(edit: TokenEdit) -> bool:
    """Return whether `edit` only changes spelling. The start must match: "unhappy" is not "happy"."""
    old, new = map("".join, edit)
    return (
        old.isalpha()
        and old[:2] == new[:2]
        and SequenceMatcher(None, old, new).ratio() >= MIN_SPELLING_SIMILARITY
    )
