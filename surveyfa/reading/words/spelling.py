"""Normalisation of response labels for comparison."""

import re
import unicodedata
from functools import lru_cache

from surveyfa.reading.cells import normalise_key
from surveyfa.reading.words import vocabulary

_GENDER_SUFFIX_PATTERN = re.compile(r"\(e\)|(?<=[a-z]o)(/a\b| ?\(a\))")
"""The feminine suffix in satisfait(e), satisfecho/a or satisfeito(a)."""
_IGNORED_CHARACTER_PATTERN = re.compile(r"[\u0300-\u036f\u064b-\u065f\s.,;:!?'\"/()。、・_]|(?<=\D)-(?=\D)")


@lru_cache(maxsize=8192)
def normalise_label(label: str) -> str:
    """Return the label's comparison key: without case, diacritics, spaces or punctuation."""
    text = _GENDER_SUFFIX_PATTERN.sub("", normalise_key(label))
    for variant, standard_spelling in vocabulary.load_lexicon("labels")["spellings"].items():
        text = text.replace(variant, standard_spelling)
    return _IGNORED_CHARACTER_PATTERN.sub("", unicodedata.normalize("NFD", text)) or text
