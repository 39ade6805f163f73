"""Building a column's profile: applying its declarations, and recoding self-explanatory labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from surveyfa.reading.cells import Cell, format_raw_cell, is_number, parse_cells
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.profiles import ColumnDeclaration, ColumnProfile
from surveyfa.reading.thresholds import MAX_TYPO_SHARE
from surveyfa.reading.words import labels


def make_column_profile(name: str, column: RawColumn, declaration: ColumnDeclaration) -> ColumnProfile:
    """Return the column's profile, with declared codes and self-explanatory labels applied."""
    profile = ColumnProfile(name, column, declaration.scale)
    for cell, count in column.value_counts.items():
        if isinstance(cell, str):
            profile.text_counts[cell] = count
        else:
            profile.number_counts[cell] = count
    if declaration.missing or column.missing or column.value_labels:
        _mark_declared_missing(profile, declaration)
    if (
        column.is_high_cardinality
        and profile.text_counts
        and len(profile.text_counts) > len(profile.number_counts)
    ):
        return profile
    if declaration.answers:
        _apply_answers(profile, declaration.answers)
        profile.has_declared_answers = bool(profile.labels)
    if profile.text_counts:
        _recode_text_responses(profile)
    return profile


def _mark_declared_missing(profile: ColumnProfile, declaration: ColumnDeclaration) -> None:
    """Mark as missing the user's and the file's missing values, and codes labelled "don't know"."""
    missing_keys = {labels.normalise_label(code) for code in declaration.missing if isinstance(code, str)}
    answer_keys = set(map(labels.normalise_label, declaration.answers))
    codes = {code for code in declaration.missing if not isinstance(code, str)} | profile.column.missing
    for code, label in profile.column.value_labels.items():
        label_text = labels.strip_label_number(label)
        is_midpoint = labels.can_be_midpoint(label_text) and _is_interior_code(code, profile.column)
        if labels.normalise_label(label) in missing_keys or (
            labels.is_missing_label(label_text)
            and not is_midpoint
            and labels.normalise_label(label) not in answer_keys
        ):
            codes.add(code)
    if profile.column.levels is None and profile.column.is_high_cardinality:
        # `value_counts` has only the extreme values, so the codes are counted directly.
        numeric_codes = [code for code in codes if not isinstance(code, str)]
        profile.number_counts |= {code: int(profile.column.match_rows(code).sum()) for code in numeric_codes}
    numbered_texts = [
        text
        for text in profile.text_counts
        if (numbered_label := labels.parse_numbered_label(text)) and numbered_label.number in codes
    ]
    profile.mark_missing(
        {
            *codes,
            *numbered_texts,
            *(text for text in profile.text_counts if labels.normalise_label(text) in missing_keys),
        }
    )
    profile.missing_counts |= {code: 0 for code in declaration.missing if code not in profile.missing_counts}


def _is_interior_code(code: Cell, column: RawColumn) -> bool:
    """Return whether both adjacent codes are labelled as valid responses, as around a midpoint."""
    if isinstance(code, str):
        return False
    adjacent_labels = [column.value_labels.get(code + step) for step in (-1, 1)]
    return all(label is not None and not labels.is_missing_label(label) for label in adjacent_labels)


def _apply_answers(profile: ColumnProfile, answers: Sequence[str]) -> None:
    """Recode the column in the order of `answers`, if it holds them as text, codes or value labels."""
    # The scale starts at 0 if a text label precedes "1".
    first_step = 0 if list(answers[1:2]) == ["1"] and not is_number(answers[0]) else 1
    spellings = dict(enumerate(answers, first_step))
    steps_by_cell = {
        format_raw_cell(cell): float(n)
        for n, text in spellings.items()
        for cell in parse_cells(text.split("|"))
    }
    steps = {labels.normalise_label(text): float(step) for step, text in spellings.items()}
    steps |= {labels.normalise_label(text): step for text, step in steps_by_cell.items()}
    matched_texts = {
        text: steps[labels.normalise_label(text)]
        for text in profile.text_counts
        if labels.normalise_label(text) in steps
    }
    steps_by_value_label = {
        format_raw_cell(c): steps.get(labels.normalise_label(label))
        for c, label in profile.column.value_labels.items()
    }
    recoded_codes = {code: step for code, step in steps_by_value_label.items() if step is not None}
    is_declared_code = [
        format_raw_cell(number) in steps_by_cell
        for number in profile.number_counts.keys() - scales.CONVENTIONAL_CODES
    ]
    is_numbered = all(map(is_number, answers)) and not profile.text_counts
    if not (matched_texts or recoded_codes or is_numbered or (is_declared_code and all(is_declared_code))):
        return
    code_steps = steps_by_cell | recoded_codes
    number_counts: Counter[float] = Counter()
    for number, count in profile.number_counts.items():
        number_counts[code_steps.get(format_raw_cell(number), number)] += count
    profile.number_counts, profile.scale = dict(number_counts), (float(first_step), float(max(spellings)))
    profile.recode_labels(code_steps | matched_texts)


def _recode_text_responses(profile: ColumnProfile) -> None:
    """Recode the text that needs no other column: missing, binary, numbered and ordered labels."""
    numbered_labels = {text: labels.parse_numbered_label(text) for text in profile.text_counts}

    has_order = (
        bool(profile.labels)
        or profile.column.is_ordered
        or bool(profile.number_counts)
        or any(numbered_labels.values())
    )
    unsure_labels = (
        [] if has_order else [text for text in profile.text_counts if labels.can_be_midpoint(text)]
    )
    possible_midpoints = unsure_labels + _find_interior_midpoints(profile, numbered_labels)
    missing_labels = [
        text for text in profile.text_counts if labels.is_missing_label(labels.strip_label_number(text))
    ]
    profile.mark_missing(text for text in missing_labels if text not in possible_midpoints)
    if profile.labels:
        return
    binary_codes = {
        text: binary_code
        for text in profile.text_counts
        if (binary_code := labels.parse_binary_label(text)) is not None
    }
    if (
        binary_codes
        and profile.number_counts.keys() - scales.CONVENTIONAL_CODES <= {0, 1}
        and _are_nearly_all_responses(binary_codes, profile, unsure_labels)
    ):
        profile.mark_missing(unsure_labels)
        profile.recode_labels(binary_codes)
    # Among plain numbers, a bare "(2)" may be an accountant's negative number.
    remaining_labels = {
        text: numbered_label
        for text, numbered_label in numbered_labels.items()
        if numbered_label
        and text in profile.text_counts
        and (numbered_label.text or not profile.number_counts)
    }
    profile.recode_labels(_extract_embedded_codes(profile, remaining_labels))
    if profile.column.is_ordered and profile.text_counts and not profile.labels:
        order = [
            cell
            for cell in profile.column.parsed_levels
            if cell is not None and cell not in profile.missing_counts
        ]
        texts = [
            format_raw_cell(cell)
            for cell in order
            if cell in profile.text_counts or not labels.is_missing_label(str(cell))
        ]
        # Known labels in alphabetical order indicate a software default, and not the scale's order.
        if texts != sorted(texts) or not labels.find_containing_sets(texts):
            _apply_answers(profile, texts)


def _are_nearly_all_responses(
    texts: Collection[str], profile: ColumnProfile, unsure_labels: Collection[str]
) -> bool:
    """Return whether `texts` cover all text responses except `unsure_labels` and a few typos."""
    other_count = sum(
        count
        for text, count in profile.text_counts.items()
        if text not in texts and text not in unsure_labels
    )
    return _are_majority(texts, profile) and other_count <= MAX_TYPO_SHARE * profile.response_count + 1


def _are_majority(texts: Iterable[str], profile: ColumnProfile) -> bool:
    """Return whether `texts` make up more than half of the text responses."""
    return sum(profile.text_counts[text] for text in texts) > sum(profile.text_counts.values()) / 2


def _find_interior_midpoints(
    profile: ColumnProfile, numbered_labels: dict[str, labels.NumberedLabel | None]
) -> list[str]:
    """Return the labels such as "not sure" whose number or category lies between valid responses."""
    positions = {
        text: numbered_label.number for text, numbered_label in numbered_labels.items() if numbered_label
    }
    if profile.column.is_ordered and not positions:
        positions = {
            cell: float(i) for i, cell in enumerate(profile.column.parsed_levels) if isinstance(cell, str)
        }
    label_texts = {text: labels.strip_label_number(text) for text in positions}
    valid_positions = [
        *profile.number_counts,
        *(position for text, position in positions.items() if not labels.is_missing_label(label_texts[text])),
    ]
    interior_labels = [
        text
        for text, position in positions.items()
        if valid_positions and min(valid_positions) < position < max(valid_positions)
    ]
    return [text for text in interior_labels if labels.can_be_midpoint(label_texts[text])]


def _extract_embedded_codes(
    profile: ColumnProfile, numbered_labels: dict[str, labels.NumberedLabel]
) -> dict[str, float]:
    """Return the code of each label that embeds one, unlike "2 times a week" or "3 (roughly)"."""
    if not profile.number_counts and not _are_majority(numbered_labels, profile):
        return {}
    label_counts = Counter(numbered_label.number for numbered_label in numbered_labels.values())
    return {
        text: number
        for text, (number, label_text, has_separator) in numbered_labels.items()
        if labels.is_known_label(label_text)
        or (
            label_counts[number] == 1
            and number not in profile.number_counts
            and (has_separator or bool(profile.number_counts))
        )
    }
