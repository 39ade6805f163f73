"""Shortening a question's wording to a label that fits in a sentence."""

import re

from surveyfa.document.text import measure_ems, truncate_text

PREFERRED_NAME_WIDTH, MAX_NAME_WIDTH = 16, 24
"""The preferred and the maximum width of a short name, in ems."""
_QUESTION_NUMBER = re.compile(
    r"^\s*(?:[\[(【]?(?:[A-Za-z]{1,3}|問|第)\d+[a-z]?(?:[._-]\d+)*題?(?:[.:)\]】．：、]\s*|\s+[-–]\s+)"
    r"|(?:Q|問)\d+[a-z]?\s+|\d+[a-z]?[.)．]\s+)"
)
_EDGE_PUNCTUATION = " \u3000:：;,-–—….。?？"
_PARENTHETICAL = re.compile(r"\s*[(（\[][^()（）\[\]]*[)）\]]")
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.?!])\s+(?=[A-Z])|(?<=[。？！])")
_LEAD_IN = re.compile(
    r"^(?:on|using|thinking|taking|considering|overall|in general)\b.*,\s+(?=how|what|to what)", re.I
)
_VARIABLE_CODE = re.compile(r"[A-Za-z問]{0,4}_?\d+\w*")


def make_short_name(wording: str, column: str) -> str:
    """Return a label for a question, at most `MAX_NAME_WIDTH` wide.

    A long `wording` is replaced by `column` if that is short and not a code such as Q12. Otherwise it loses
    its question number and instructions, and is truncated.
    """
    text = _QUESTION_NUMBER.sub("", wording).strip()
    if measure_ems(text) > PREFERRED_NAME_WIDTH >= measure_ems(column) and not (
        _VARIABLE_CODE.fullmatch(column) or _QUESTION_NUMBER.match(column)
    ):
        return column
    if measure_ems(text) > MAX_NAME_WIDTH:
        sentences = _SENTENCE_BOUNDARY.split(_PARENTHETICAL.sub("", text))
        question = next((sentence for sentence in sentences if sentence.endswith(("?", "？"))), sentences[0])
        text = _LEAD_IN.sub("", question)
        text = text if text == question else text[:1].upper() + text[1:]
    return truncate_text(text.strip(_EDGE_PUNCTUATION) or wording, MAX_NAME_WIDTH)
