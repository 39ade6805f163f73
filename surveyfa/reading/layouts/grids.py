"""Detect grid questions that are repeated for each brand, and propose `wide` patterns for them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from surveyfa.core.messages import format_list
from surveyfa.reading.cells import split_stem_and_row
from surveyfa.reading.layouts.wide_headers import find_per_brand_questions
from surveyfa.reading.plan import SettingsChoice
from surveyfa.reading.thresholds import MIN_BATTERY_SIZE
from surveyfa.reading.words.vocabulary import is_in_category

_TOKENS = re.compile(r"[0-9A-Za-zÀ-ɏ]+|.")  # Japanese and Chinese have no spaces between words


def propose_wide_patterns(texts: Sequence[str]) -> list[SettingsChoice]:
    """Return two `wide` choices for a repeated grid in `texts`, the more likely first, or an empty list.

    `texts` are headers or wordings. A file does not show whether the brands are the question stems or the
    grid rows, so the user must choose.
    """
    stems, rows, template = _find_largest_grid(texts)
    if min(len(stems), len(rows)) < MIN_BATTERY_SIZE:
        return []
    ranked_choices = []
    # Every brand must match the pattern, but an item such as overall liking may have other affixes.
    modal_affixes = Counter(map(_find_common_affixes, pairwise(stems))).most_common(1)[0]
    for slot, other_slot, (prefix, suffix) in (
        ("{brand}", "{item}", _find_common_affixes(stems)),
        (
            "{item}",
            "{brand}",
            modal_affixes[0] if modal_affixes[1] >= len(stems) / 2 else _find_common_affixes(stems),
        ),
    ):
        matching_stems = [stem for stem in stems if stem.startswith(prefix) and stem.endswith(suffix)]
        names = [stem.removeprefix(prefix).removesuffix(suffix) for stem in matching_stems]
        if all(" - " in name for name in names):  # a looped block, whose question may repeat the brand
            names, suffix = list(dict.fromkeys(name.split(" - ")[0] for name in names)), " - *"
        brands, items = (names, rows) if slot == "{brand}" else (rows, names)
        grid_texts = {template.format(stem, row) for stem in matching_stems for row in rows}
        extra_questions = find_per_brand_questions(
            {text: text for text in texts if text not in grid_texts}, brands
        )
        # Piped text such as ${field} becomes a wildcard, since a shell would expand it.
        pattern = re.sub(r"\$\{.*?\}", "*", template.format(prefix + slot + suffix, other_slot))
        outcomes = [*(split.item for split in extra_questions.values()), *reversed(items)]
        preference = next(
            ({"preference": item} for item in outcomes if is_in_category("preference", item)), {}
        )
        choice = SettingsChoice(
            {"wide": pattern} | preference,
            f"A brand study, if the brands are {format_list(brands, max_count=3)}",
        )
        ranked_choices.append(((not extra_questions, len("".join(brands)) / len(brands)), choice))
    return [choice for _, choice in sorted(ranked_choices, key=lambda ranked_choice: ranked_choice[0])]


def _find_largest_grid(texts: Iterable[str]) -> tuple[list[str], list[str], str]:
    """Return the stems and rows of the largest repeated grid, and the template that joins the two."""
    rows_by_stem: dict[tuple[str, str], list[str]] = {}
    for text in texts:
        stem, row = split_stem_and_row(text) or text.rpartition("_")[::2]
        if stem and not re.fullmatch(r"[a-zA-Z]?|[a-zA-Z]*\d+[a-zA-Z]?", row):
            separator, _, suffix = text[len(stem) :].rpartition(row)
            rows_by_stem.setdefault((stem, f"{{}}{separator}{{}}{suffix}"), []).append(row)
    grids: dict[tuple[frozenset[str], str], tuple[list[str], list[str], str]] = {}
    for (stem, template), rows in rows_by_stem.items():
        if len(set(rows)) >= MIN_BATTERY_SIZE:
            grids.setdefault((frozenset(rows), template), ([], rows, template))[0].append(stem)
    return max(grids.values(), key=lambda grid: (len(grid[0]) - 1) * len(grid[1]), default=([], [], ""))


def _find_common_affixes(stems: Sequence[str]) -> tuple[str, str]:
    """Return the prefix and the suffix, in whole tokens, that all `stems` share."""
    token_lists = [_TOKENS.findall(stem) for stem in stems]
    prefix_tokens = _find_common_prefix([tokens[:-1] for tokens in token_lists])
    reversed_suffix = _find_common_prefix([tokens[: len(prefix_tokens) : -1] for tokens in token_lists])
    return "".join(prefix_tokens), "".join(reversed(reversed_suffix))


def _find_common_prefix(token_lists: Sequence[Sequence[str]]) -> list[str]:
    aligned_tokens = zip(*token_lists, strict=False)
    return [tokens[0] for tokens in takewhile(lambda tokens: len(set(tokens)) == 1, aligned_tokens)]
