"""Parse each header or wording of a wide table into its brand and item."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import normalise_key
from surveyfa.reading.layouts.brand_names import map_brand_names
from surveyfa.reading.selection import NameResolver

_SLOT = re.compile(r"(\{brand\}|\{item\}|\*+)")
_PIPED_TEXT = r"\[Field-\d+\]|\$\{.*?\}"  # Qualtrics's placeholder for the brand name


class BrandItem(NamedTuple):
    """The brand and the item that one column of a wide table holds."""

    brand: str
    item: str


def parse_wide_headers(
    wordings: Mapping[str, str], settings: Settings, strict: bool
) -> tuple[dict[str, BrandItem], frozenset[str]]:
    """Map each column that matches `wide`, or is another question about its brands, to a `BrandItem`.

    The mapping is empty if no column matches. The second result has the items of those other questions.
    """
    pattern = settings.wide or ""
    candidates = max(
        _find_candidate_pairs({header: header for header in wordings}, pattern),
        _find_candidate_pairs(wordings, pattern),
        key=len,
    )
    if not (pair_by_header := _resolve_candidates(candidates, settings)):
        return {}, frozenset()
    item_counts = Counter(pair.item for pair in pair_by_header.values())
    brands = {pair.brand for pair in pair_by_header.values() if item_counts[pair.item] > 1}
    unmatched_wordings = {header: text for header, text in wordings.items() if header not in candidates}
    extra_questions = find_per_brand_questions(
        unmatched_wordings, brands | {*settings.brand_names, *settings.brand_names.values()}
    )
    extra_questions = {
        header: pair for header, pair in extra_questions.items() if pair.item not in item_counts
    }
    pair_by_header |= (
        _find_unknown_brand_preferences(unmatched_wordings, extra_questions, settings) | extra_questions
    )
    canonical_names = map_brand_names(
        {pair.brand for pair in pair_by_header.values()}, settings.brand_names, strict
    )
    pair_by_header = {
        header: pair._replace(brand=canonical_names[pair.brand]) for header, pair in pair_by_header.items()
    }
    first_header_by_pair: dict[BrandItem, str] = {}
    for header, pair in pair_by_header.items():
        is_repeated = first_header_by_pair.setdefault(pair, header) != header and item_counts[pair.item] > 2
        if is_repeated and _is_selectable(pair.item, settings):
            raise SurveyError(
                f"`wide='{pattern}'` parses both '{first_header_by_pair[pair]}' and '{header}' as the brand "
                f"'{pair.brand}' and the item '{pair.item}'. Include more of the question's text in the "
                "pattern."
            )
    pair_by_header = _merge_case_variants(
        {header: pair_by_header[header] for header in wordings if header in pair_by_header}
    )
    matched_items = {pair.item for header, pair in pair_by_header.items() if header in candidates}
    return pair_by_header, frozenset(pair.item for pair in pair_by_header.values()) - matched_items


def is_split_artefact(name: str, brand: str, pattern: str) -> bool:
    """Return whether `name` is `brand` with a part of the item attached by the separator in `pattern`.

    With the item `rose`, the header `Angel_ideal_rose` yields the spurious brand `Angel_ideal`.
    """
    parts = _SLOT.split(pattern)
    brand_index = parts.index("{brand}")
    if brand_index < parts.index("{item}"):
        return name != brand and name.startswith(brand + parts[brand_index + 1])
    return name != brand and name.endswith(parts[brand_index - 1] + brand)


def find_per_brand_questions(texts: Mapping[str, str], brands: Collection[str]) -> dict[str, BrandItem]:
    """Map each column whose wording differs from another's only in a brand name to a `BrandItem`.

    The item is the shared wording, with "…" for the brand.
    """
    escaped_brands = [
        re.escape(brand) for brand in sorted(brands, key=len, reverse=True) if not brand.isdigit()
    ]
    brand_regex = re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(escaped_brands) or '(?!)'})(?![A-Za-z0-9])")
    pair_by_header = {}
    for header, text in texts.items():
        if len(mentioned_brands := set(brand_regex.findall(text))) == 1:
            item = re.sub(rf"{brand_regex.pattern}|{_PIPED_TEXT}", "…", text)
            pair_by_header[header] = BrandItem(
                mentioned_brands.pop(), re.sub(r"^… - |(?: - …| ?\[…\]|_…)$", "", item)
            )
    column_counts = Counter(pair.item for pair in pair_by_header.values())
    brand_counts = Counter(pair.item for pair in set(pair_by_header.values()))
    return {
        header: pair
        for header, pair in pair_by_header.items()
        if pair.item != "…" and column_counts[pair.item] == brand_counts[pair.item] > 1
    }


def _find_unknown_brand_preferences(
    texts: Mapping[str, str], known_pairs: Mapping[str, BrandItem], settings: Settings
) -> dict[str, BrandItem]:
    """Return the columns that are worded like a preference, including those about an unrated name."""
    header_by_item = {pair.item: header for header, pair in known_pairs.items()}
    matches = {}
    for item in NameResolver(header_by_item).select_names(settings.preference, None):
        prefix, _, suffix = texts[header_by_item[item]].partition(known_pairs[header_by_item[item]].brand)
        for header, text in texts.items():
            if text.startswith(prefix) and text.endswith(suffix) and len(text) > len(prefix + suffix):
                matches[header] = BrandItem(text.removeprefix(prefix).removesuffix(suffix), item)
    return matches


def _find_candidate_pairs(texts: Mapping[str, str], pattern: str) -> dict[str, list[BrandItem]]:
    """Map each header to every `BrandItem` by which its text matches `pattern`."""
    parts, candidates = _SLOT.split(pattern), {}
    for header, text in texts.items():
        matches = dict.fromkeys(
            BrandItem(candidate["{brand}"], candidate["{item}"])
            for candidate in _iter_slot_matches(text, parts)
        )
        if complete_matches := [candidate for candidate in matches if all(candidate)]:
            candidates[header] = complete_matches
    return candidates


def _iter_slot_matches(text: str, parts: Sequence[str]) -> Iterator[dict[str, str]]:
    """Yield each assignment of substrings of `text` to slots. `parts` alternate literals and slots."""
    if not text.startswith(parts[0]) or (len(parts) == 1 and text != parts[0]):
        return
    if len(parts) == 1:
        yield {}
        return
    text = text.removeprefix(parts[0])
    for slot_end in range(len(text) + 1):
        if text.startswith(parts[2], slot_end):
            yield from (
                {parts[1]: text[:slot_end].strip()} | remaining_slots
                for remaining_slots in _iter_slot_matches(text[slot_end:], parts[2:])
            )


def _resolve_candidates(
    candidates: Mapping[str, list[BrandItem]], settings: Settings
) -> dict[str, BrandItem]:
    """Select one `BrandItem` per header, using the names in the settings and the unambiguous headers.

    Raises `SurveyError` if a header that may be needed stays ambiguous.
    """
    item_counts = Counter(candidate.item for matches in candidates.values() for candidate in matches)
    listed_items = _find_listed_names(
        NameResolver(item_counts), [*(settings.items or ()), *settings.preference]
    )
    listed_brands = _find_listed_names(
        NameResolver({candidate.brand for matches in candidates.values() for candidate in matches}),
        settings.keep_brands,
    )
    known_brands = set(listed_brands)
    for matches in candidates.values():
        preferred_matches = [match for match in matches if match.item in listed_items] or matches
        if len(preferred_matches) == 1:
            known_brands.add(preferred_matches[0].brand)
    pair_by_header = {}
    for header, matches in candidates.items():
        listed_matches = sorted(
            (candidate for candidate in matches if candidate.brand in listed_brands),
            key=lambda candidate: -len(candidate.brand),
        )
        known_matches = [match for match in matches if match.brand in known_brands]
        matches = (
            [match for match in known_matches if match.item in listed_items] or listed_matches[:1] or matches
        )
        matches = [
            match for match in matches if match.brand in known_brands and item_counts[match.item] > 1
        ] or matches
        matches = [match for match in matches if match.item in listed_items] or matches
        if len(matches) == 1:
            pair_by_header[header] = matches[0]
        elif any(
            item_counts[candidate.item] > 1 and _is_selectable(candidate.item, settings)
            for candidate in matches
        ):
            alternatives_text = ", or ".join(
                f"brand '{candidate.brand}' and item '{candidate.item}'" for candidate in matches[:2]
            )
            raise SurveyError(
                f"`wide='{settings.wide}'` can split the column '{header}' in two ways: {alternatives_text}. "
                "To resolve this, list the names in `items` or `keep_brands`."
            )
    return pair_by_header


def _merge_case_variants(pair_by_header: dict[str, BrandItem]) -> dict[str, BrandItem]:
    """Merge brands and items that differ only in case, unless two columns would then coincide."""
    first_spellings: dict[tuple[int, str], str] = {}
    merged_pairs = {
        header: BrandItem(
            *(first_spellings.setdefault((side, normalise_key(name)), name) for side, name in enumerate(pair))
        )
        for header, pair in pair_by_header.items()
    }
    return (
        merged_pairs
        if len(set(merged_pairs.values())) == len(set(pair_by_header.values()))
        else pair_by_header
    )


def _is_selectable(item: str, settings: Settings) -> bool:
    """Return whether `items` or `preference` could select `item`. A range could select any name."""
    entries = [*(settings.items or ["*"]), *settings.preference]
    return any(":" in entry for entry in entries) or bool(NameResolver([item]).select_names(entries, None))


def _find_listed_names(names: NameResolver, entries: Sequence[str]) -> set[str]:
    """Return the names that appear literally in `entries`: alone, in a list, or as a range endpoint."""
    entry_matches = {names.find_name(entry) for entry in entries}
    part_matches = {
        names.find_name(part.strip())
        for entry in entries
        if not names.find_name(entry)
        for part in re.split("[,:]", entry)
    }
    return {name for name in entry_matches | part_matches if name is not None}
