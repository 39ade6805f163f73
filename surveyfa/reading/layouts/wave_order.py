"""Infer the chronological order of a tracking study's waves from their labels."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from surveyfa.reading.cells import normalise_key

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTH_NUMBERS = {name[:length]: n for n, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
MONTH_NUMBERS |= {"spring": 4, "summer": 7, "autumn": 10, "fall": 10}
_QUARTER = re.compile(
    r"(?<![a-z])[qh] ?([1-4])(?!\d)|(?<!\d)([1-4])(?:[qh]|(?:st|nd|rd|th) (?:quarter|half))"
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DATE = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d\d|\d{4})(?: .*)?")


def sort_chronologically(labels: Sequence[str], is_sorted: bool) -> tuple[list[str], bool]:
    """Return `labels` in chronological order, and whether that order is unambiguous.

    `labels` are in order of first appearance. If the file `is_sorted` by wave, that order decides among
    several interpretations.
    """
    texts = [normalise_key(label) for label in labels]
    candidate_orders = [
        [label for _, label in sorted(zip(keys, labels, strict=True))]
        for keys in _iter_sort_keys(texts)
        if None not in keys and len(set(keys)) == len(keys)
    ]
    if not candidate_orders:
        years = dict(zip(labels, map(_parse_year, texts), strict=True))
        return sorted(labels, key=years.__getitem__) if all(years.values()) else list(labels), False
    is_unambiguous = all(order == candidate_orders[0] for order in candidate_orders)
    order = list(labels) if is_sorted and list(labels) in candidate_orders else candidate_orders[0]
    return order, is_unambiguous


def _iter_sort_keys(texts: list[str]) -> Iterator[list[Any]]:
    """Yield a list of sort keys, one per text, for each interpretation, the most likely first."""
    if None not in (numbers := list(map(_parse_number, texts))):
        yield numbers
    elif all(_DATE.fullmatch(text) for text in texts):
        yield from ([_parse_date(text, day_first) for text in texts] for day_first in (True, False))
    elif all(map(_parse_month, texts)):
        yield from _iter_period_sort_keys(texts, _parse_month, 12)
    elif all(map(_parse_quarter, texts)):
        yield from _iter_period_sort_keys(texts, _parse_quarter, 4)
    elif all(re.search(r"\d", text) for text in texts):
        yield [(_parse_year(text), _extract_integers(_YEAR.sub(" ", text, count=1))) for text in texts]


def _iter_period_sort_keys(
    texts: list[str], parse_period: Callable[[str], int], periods_per_year: int
) -> Iterator[list[Any]]:
    """Yield the candidate sort keys for labels that name a month or a quarter, with or without a year."""
    periods = list(map(parse_period, texts))
    other_numbers = [_extract_integers(_YEAR.sub(" ", _QUARTER.sub(" ", text), count=1)) for text in texts]
    if all(years := list(map(_parse_year, texts))):
        yield list(zip(years, periods, other_numbers, strict=True))
        return
    if (
        all(other_numbers)
        and min(last_numbers := [numbers[-1] for numbers in other_numbers]) > 9
        and max(last_numbers) - min(last_numbers) < 7
    ):
        yield list(zip(last_numbers, periods, other_numbers, strict=True))  # two-digit years, as in Jan-25
        return
    # Without years the periods may wrap around, and the likeliest first one follows the longest gap.
    gap_before = {
        period: min((period - other - 1) % periods_per_year for other in periods)
        for period in sorted(periods)
    }
    for start_period in [
        *(period for period in gap_before if gap_before[period] == max(gap_before.values())),
        1,
    ]:
        yield [
            ((period - start_period) % periods_per_year, numbers)
            for period, numbers in zip(periods, other_numbers, strict=True)
        ]
    if all(other_numbers) and min(last_numbers) > 9:
        yield list(zip(last_numbers, periods, other_numbers, strict=True))


def _parse_number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _parse_year(text: str) -> int:
    """Return the four-digit year in `text`, or 0."""
    return int(match[0]) if (match := _YEAR.search(text)) else 0


def _extract_integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", text)))


def _parse_date(text: str, day_first: bool) -> tuple[int, int, int] | None:
    """Return (year, month, day), or None if the month would exceed 12."""
    first, second, year = _extract_integers(text)[:3]
    day, month = (first, second) if day_first else (second, first)
    return (year, month, day) if month <= 12 else None


def _parse_month(text: str) -> int:
    """Return the number of the month or season that `text` names, or 0."""
    if match := re.fullmatch(r"(\d\d?)[月월]", text):
        return int(match[1])
    return next((MONTH_NUMBERS[word] for word in re.findall("[a-z]+", text) if word in MONTH_NUMBERS), 0)


def _parse_quarter(text: str) -> int:
    """Return the number of the quarter or half-year that `text` names, or 0."""
    return int(match[1] or match[2]) if (match := _QUARTER.search(text)) else 0
