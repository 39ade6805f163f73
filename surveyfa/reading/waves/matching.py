"""Match a wave's columns to the first study's items: by wording if both have one, or else by name."""

from collections import Counter
from collections.abc import Callable, Mapping

from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.thresholds import MIN_BATTERY_SIZE
from surveyfa.reading.waves import wordings
from surveyfa.reading.waves.mismatches import make_mismatch_finding, raise_on_mismatches
from surveyfa.reading.waves.wordings import Tokens, tokenize_row_wording, tokenize_wording


def match_items(
    old_wordings: Mapping[str, str], table: DataTable, is_strict: bool
) -> tuple[dict[str, str], list[Finding]]:
    """Return the column of `table` for each item in `old_wordings`, and the findings on the matching.

    A changed wording raises `SurveyError` if `is_strict`. An item without a column always does.
    """
    names = NameResolver(table.names)
    new_wordings = {name: table.wordings.get(name, name) for name in table.names}
    name_matches = {item: name for item in old_wordings if (name := names.find_name(item)) is not None}
    worded_items, worded_columns = _filter_worded(old_wordings), _filter_worded(new_wordings)
    matches = {
        item: name
        for item, name in name_matches.items()
        if item not in worded_items
        or name not in worded_columns
        or tokenize_wording(old_wordings[item]) == tokenize_wording(new_wordings[name])
    }
    for tokenizer in (tokenize_wording, tokenize_row_wording):
        matches |= _match_equal_tokens(*_get_unmatched(worded_items, worded_columns, matches), tokenizer)
    matches |= _match_edited_wordings(*_get_unmatched(worded_items, worded_columns, matches), name_matches)
    findings = _make_matching_findings(matches, name_matches, worded_items, worded_columns)
    name_only_matches = {item: name for item, name in name_matches.items() if item not in matches}
    conflicting_matches = name_only_matches | {
        item: name
        for item, name in matches.items()
        if wordings.has_conflicting_anchors(old_wordings[item], new_wordings[name])
    }
    mismatches = [
        _make_wording_mismatch(item, name, old_wordings[item], new_wordings[name])
        for item, name in conflicting_matches.items()
    ]
    if is_strict:
        raise_on_mismatches(mismatches)
    matches |= {item: name for item, name in name_only_matches.items() if name not in matches.values()}
    if unmatched_items := [item for item in old_wordings if item not in matches]:
        item = unmatched_items[0]
        wording_text = f" (“{old_wordings[item]}”)" if old_wordings[item] != item else ""
        hint = "" if item in name_matches else suggest_close_match(item, names.names)
        raise SurveyError(
            f"{table.name} has no column for the item '{item}'{wording_text}, which scoring requires.{hint}"
        )
    return {item: matches[item] for item in old_wordings}, findings + mismatches


def _filter_worded(texts: Mapping[str, str]) -> dict[str, str]:
    """Return the entries that have a wording, not just a code. On some platforms the name is one."""
    return {
        name: text
        for name, text in texts.items()
        if tokenize_wording(text) and (text != name or wordings.is_wording(name))
    }


def _get_unmatched(
    old_wordings: Mapping[str, str], new_wordings: Mapping[str, str], matches: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the wordings of the items and of the columns that are not in `matches`."""
    matched_columns = set(matches.values())
    items = {item: text for item, text in old_wordings.items() if item not in matches}
    return items, {name: text for name, text in new_wordings.items() if name not in matched_columns}


def _match_equal_tokens(
    old_wordings: Mapping[str, str], new_wordings: Mapping[str, str], tokenizer: Callable[[str], Tokens]
) -> dict[str, str]:
    """Match items to columns with the same tokens, where no other item or column has those tokens."""
    items = _index_by_unique_tokens(old_wordings, tokenizer)
    columns = _index_by_unique_tokens(new_wordings, tokenizer)
    return {item: columns[tokens] for tokens, item in items.items() if tokens in columns}


def _index_by_unique_tokens(
    texts: Mapping[str, str], tokenizer: Callable[[str], Tokens]
) -> dict[Tokens, str]:
    tokens_by_name = {name: tokenizer(text) for name, text in texts.items()}
    token_counts = Counter(tokens_by_name.values())
    return {tokens: name for name, tokens in tokens_by_name.items() if tokens and token_counts[tokens] == 1}


def _match_edited_wordings(
    old_wordings: Mapping[str, str], new_wordings: Mapping[str, str], name_matches: Mapping[str, str]
) -> dict[str, str]:
    """Match items to the same-named column, or else the most similar one, if the edits are minor."""
    old_tokens, new_tokens = (
        {name: tokenize_wording(text) for name, text in side.items()} for side in (old_wordings, new_wordings)
    )
    edits_by_item = {
        item: {
            name: wordings.compute_edits(tokens, new_tokens[name])
            for name in _find_candidate_columns(tokens, new_tokens, name_matches.get(item))
        }
        for item, tokens in old_tokens.items()
    }
    edit_counts = Counter(
        edit for edits_by_column in edits_by_item.values() for edit in set().union(*edits_by_column.values())
    )
    # An edit shared by at least `MIN_BATTERY_SIZE` items is an edit to their question stem.
    shared_edits = {edit for edit, count in edit_counts.items() if count >= MIN_BATTERY_SIZE}
    matches: dict[str, str] = {}
    for item, edits_by_column in edits_by_item.items():
        for name, edits in edits_by_column.items():
            is_unmatched = item not in matches and name not in matches.values()
            # Items with identical wordings share even a total rewrite, so a shared edit needs a common token.
            has_overlap = bool(set(old_tokens[item]) & set(new_tokens[name])) or not edits & shared_edits
            min_token_count = min(len(old_tokens[item]), len(new_tokens[name]))
            if (
                is_unmatched
                and has_overlap
                and wordings.are_minor_edits(edits, shared_edits, min_token_count)
            ):
                matches[item] = name
    return matches


def _find_candidate_columns(
    tokens: Tokens, tokens_by_column: Mapping[str, Tokens], name_match: str | None
) -> list[str]:
    """Return the same-named column, and the column with the highest Jaccard similarity if it is unique."""
    similarities = {
        name: len({*tokens} & {*column_tokens}) / len({*tokens, *column_tokens})
        for name, column_tokens in tokens_by_column.items()
    }
    max_similarity = max(similarities.values(), default=0)
    nearest = [name for name, value in similarities.items() if value == max_similarity]
    return [
        name
        for name in (name_match, *(nearest if len(nearest) == 1 else ()))
        if name and name in tokens_by_column
    ]


def _make_matching_findings(
    matches: Mapping[str, str],
    name_matches: Mapping[str, str],
    old_wordings: Mapping[str, str],
    new_wordings: Mapping[str, str],
) -> list[Finding]:
    """Return the findings about items that were matched despite another name or an edited wording."""
    findings = []
    if renamed_items := [
        item for item in old_wordings if item in matches and matches[item] != name_matches.get(item)
    ]:
        message = make_plural_message(
            "{count} item has another name in this wave, and was matched by its wording: {pairs}.",
            "{count} items have other names in this wave, and were matched by their wordings: {pairs}.",
            len(renamed_items),
            pairs=[f"{item} → {matches[item]}" for item in renamed_items],
        )
        findings.append(Finding("matched-by-wording", message, tuple(renamed_items), "note"))
    pairs = {
        item: (old_wordings[item], new_wordings[matches[item]])
        for item in old_wordings
        if matches.get(item) in new_wordings
    }
    edited_items = [item for item, pair in pairs.items() if not _are_equivalent_wordings(*pair)]
    if edited_items:
        message = make_plural_message(
            "{count} item is worded a little differently, and was taken as the same: “{old}” is now “{new}”.",
            "{count} items are worded a little differently, and were taken as the same. For one, “{old}” is "
            "now “{new}”.",
            len(edited_items),
            old=pairs[edited_items[0]][0],
            new=pairs[edited_items[0]][1],
        )
        # The match is uncertain if both the name and the wording changed.
        is_uncertain = bool({*edited_items} & {*renamed_items})
        findings.append(
            Finding("wording-edited", message, tuple(edited_items), "warning" if is_uncertain else "note")
        )
    return findings


def _are_equivalent_wordings(old_wording: str, new_wording: str) -> bool:
    """Return whether two wordings have the same tokens, allowing one of them to lack the grid stem."""
    return tokenize_wording(old_wording) in (
        tokenize_wording(new_wording),
        tokenize_row_wording(new_wording),
    ) or tokenize_row_wording(old_wording) == tokenize_wording(new_wording)


def _make_wording_mismatch(item: str, column_name: str, old_wording: str, new_wording: str) -> Finding:
    message = make_message(
        "The wording of {column} was “{old}”, and is now “{new}”.",
        column=column_name,
        old=old_wording,
        new=new_wording,
    )
    return make_mismatch_finding(message, [item])
