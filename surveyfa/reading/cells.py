"""Normalise the text of cells, and parse it as blank, a number or text."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

type Cell = float | str

# Tokens that programs write for an empty cell. "None" is excluded, since it is a valid response.
_BLANK_TOKENS = frozenset({"", ".", "na", "nan", "null", "<na>", "#n/a", "#null!", "\\n"})
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_DECIMAL_POINT_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([, ']\d{3})+(\.\d+)?")
_DECIMAL_COMMA_NUMBER = re.compile(r"[-+]?(\d*,\d+([eE][-+]?\d+)?|[1-9]\d{0,2}([. ']\d{3})+(,\d+)?)")
_CODE_LIST = re.compile(r"[1-9]\d?(,[1-9]\d?)+")
_HALF_POINTS = {"1,5", "2,5", "3,5"}
_INVISIBLE_CHARACTERS = re.compile("[\0\x1a\u200b\u200e\u200f\ufeff]")
_STEM_AND_ROW = re.compile(
    r"(?:\[[\w.-]+\] |\w+\[\w+\]\. )?"  # the row's code may come first
    r"(?:(.+?)\s*\[(?!Field-)((?:[^][]|\[[^][]*\])+)\]|(.+) - (.+))"
)
_TYPOGRAPHIC_TO_ASCII = str.maketrans("−–‐‑’‘´`", "----''''")


def clean_text(text: str) -> str:
    """Return `text` in NFC form, with whitespace collapsed and invisible characters removed."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE_CHARACTERS.sub("", text)).split())


def normalise_text(text: str) -> str:
    """Return cleaned text with full-width and typographic characters replaced by plain ones (NFKC)."""
    return clean_text(
        text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHIC_TO_ASCII))
    )


def normalise_key(text: str) -> str:
    """Return the normalised, case-folded form of `text`, in which names and labels are compared."""
    return normalise_text(text).casefold()


def split_stem_and_row(text: str) -> tuple[str, str] | None:
    """Return (stem, row) from a grid's "Question - Row" or "Question [Row]", or None for other text."""
    match = _STEM_AND_ROW.fullmatch(text)
    return (match[1] or match[3], match[2] or match[4]) if match else None


def format_raw_cell(value: Any) -> str:
    """Return a cell's text as a spreadsheet displays it: 7, not 7.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def is_null(value: Any) -> bool:
    """Return whether `value` is a scalar missing value in pandas: None, NaN, NA or NaT."""
    return pd.isna(value) is True


def is_blank(text: str) -> bool:
    """Return whether `text` is empty or a token for an empty cell, such as "NA" or "#NULL!"."""
    return normalise_key(text) in _BLANK_TOKENS


def is_number(text: str) -> bool:
    """Return whether `text` parses as a number, with a decimal point or a decimal comma."""
    return isinstance(parse_cells([text], uses_decimal_comma=True)[0], float)


def has_decimal_comma(text: str) -> bool:
    """Return whether `text` can only be a number with a decimal comma: 1,5 but not 1,500."""
    return (
        "," in text
        and bool(_DECIMAL_COMMA_NUMBER.fullmatch(text))
        and not _DECIMAL_POINT_NUMBER.fullmatch(text)
    )


def are_multi_select_codes(texts: Collection[str], is_comma_delimited: bool = False) -> bool:
    """Return whether a column's commas separate multi-select codes, and do not mark decimals.

    An example is 1,3 in a column that also has 1,2,4, or has 1 and 3.
    """
    comma_texts = {text for text in texts if has_decimal_comma(text) or _CODE_LIST.fullmatch(text)}
    if not comma_texts or not all(map(_CODE_LIST.fullmatch, comma_texts)):
        return False
    code_lists = [text.split(",") for text in comma_texts]
    if any(len(codes) > 2 for codes in code_lists):
        return True
    if len(code_lists) == 1 and not is_comma_delimited:  # more likely one fractional response
        return False
    if comma_texts >= _HALF_POINTS and all(second == "5" for _, second in code_lists):  # a half-point scale
        return False
    single_codes = set(filter(str.isdecimal, texts))
    # No option is selected twice, and a pair is either ascending or made of codes that also occur alone.
    return bool(single_codes) and all(
        a != b and ({a, b} <= single_codes or int(a) < int(b) <= 9) for a, b in code_lists
    )


def parse_cells(
    cells: Sequence[Any], uses_decimal_comma: bool = False, is_comma_delimited: bool = False
) -> list[Cell | None]:
    """Parse one column's distinct cells as floats, text, or None for a blank.

    The decimal mark is inferred from all the cells together, which determines what 1,500 means.
    """
    texts = [normalise_text(cell) for cell in cells if isinstance(cell, str)]
    decimal_mark = "." if any("." in text or text.count(",") > 1 for text in texts) else None
    if uses_decimal_comma or (
        any(map(has_decimal_comma, texts)) and not are_multi_select_codes(texts, is_comma_delimited)
    ):
        decimal_mark = ","
    return [_parse_cell(cell, decimal_mark) for cell in cells]


def _parse_cell(cell: Any, decimal_mark: str | None) -> Cell | None:
    """Parse one cell. If `decimal_mark` is None (unknown), the ambiguous 1,500 stays text."""
    if isinstance(cell, int | float):
        return None if math.isnan(cell) else float(cell)
    text = normalise_text(str(cell))
    if text.casefold() in _BLANK_TOKENS:
        return None
    digits = text.removeprefix("'").removesuffix("%").rstrip()  # Excel prefixes ' to a number stored as text
    if decimal_mark == "," and _DECIMAL_COMMA_NUMBER.fullmatch(digits):
        return float(re.sub(r"[. ']", "", digits).replace(",", "."))
    if _DECIMAL_POINT_NUMBER.fullmatch(digits) and (decimal_mark or "," not in digits):
        return float(re.sub(r"[, ']", "", digits))
    return float(digits) if _PLAIN_NUMBER.fullmatch(digits) else clean_text(str(cell))
