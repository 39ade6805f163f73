"""Assigning numbers to a question's text responses, and reporting their order."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_message
from surveyfa.numerics.arrays import Ints
from surveyfa.reading.cells import format_raw_cell, parse_cells
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.questions import scales
from surveyfa.reading.questions.profiles import (
    MAX_LABELLED_POINTS,
    ColumnProfile,
    ProfileBlock,
    pool_number_counts,
    pool_text_counts,
)
from surveyfa.reading.questions.scales import ScaleRange
from surveyfa.reading.selection import format_name_range
from surveyfa.reading.thresholds import MAX_TYPO_SHARE
from surveyfa.reading.words import labels
from surveyfa.reading.words.labels import MAX_LABEL_COUNT
from surveyfa.reading.words.order_proposal import is_typo, propose_label_order

MAX_BLANK_ZERO_SHARE = 0.05


def recode_text_block(
    block: ProfileBlock, findings: list[Finding], ambiguities: list[Ambiguity]
) -> ScaleRange | None:
    """Recode the block's labels by a known label set and return its scale, or `None` if ambiguous.

    Appends to `findings` and `ambiguities`. Rare unknown labels stay as text, so that their cells are
    reported later.
    """
    names = tuple(profile.name for profile in block)
    text_counts = pool_text_counts(block)
    unsure_labels = [text for text in text_counts if labels.can_be_midpoint(text)]
    rating_labels = [
        text for text in text_counts if labels.is_rating_label(text) and text not in unsure_labels
    ]
    unknown_labels = [text for text in text_counts if text not in rating_labels and text not in unsure_labels]
    midpoints = (
        unsure_labels if unsure_labels and labels.is_complete_set(rating_labels + unsure_labels) else []
    )
    declared_scale = block[0].scale
    point_count = int(declared_scale[1] - declared_scale[0] + 1) if declared_scale else None
    numberings = labels.find_numberings(rating_labels + midpoints, point_count) if rating_labels else []
    # Endpoint labels among numbers do not determine which end is 1. With a complete label set, a number
    # outside its steps is an invalid cell, and is ignored here.
    is_complete_set = len(rating_labels) > MAX_LABELLED_POINTS and labels.is_complete_set(rating_labels)
    has_numbers = any(
        not is_complete_set or 1 <= number <= len(rating_labels)
        for number in pool_number_counts(block).keys() - scales.CONVENTIONAL_CODES
    )
    if (
        has_numbers
        or not numberings
        or sum(text_counts[text] for text in unknown_labels) > MAX_TYPO_SHARE * text_counts.total() + 1
    ):
        ambiguities.append(_make_unknown_order_ambiguity(block, text_counts, unknown_labels))
        return None
    steps = numberings[0] if declared_scale else _drop_unused_midpoint(numberings[0], text_counts)
    step_count = max(steps.values())
    tally = {step: text_counts[label] for label, step in steps.items() if label in text_counts}
    ordered_labels = _format_answers_setting(steps, text_counts, unknown_labels)
    if len(numberings) > 1:
        reason = "fit several scales, with different spacings"
        ambiguities.append(_make_order_ambiguity(names, reason, ordered_labels))
    elif not declared_scale and set(scales.find_scale_gaps(tally, (1, step_count))) - tally.keys():
        reason = "lack a category of the matching known label set"
        ambiguities.append(
            _make_order_ambiguity(
                names, reason, [answer for step, answer in enumerate(ordered_labels, 1) if step in tally]
            )
        )
    elif unsure_labels and not midpoints and step_count % 2 == 0 and labels.is_rating_label(unsure_labels[0]):
        ordered_labels.insert(len(ordered_labels) // 2, unsure_labels[0])
        ambiguity = _make_order_ambiguity(
            names, f"include '{unsure_labels[0]}', which may be the midpoint", ordered_labels
        )
        as_missing = SettingChange("missing_values", names, (unsure_labels[0],))
        ambiguities.append(replace(ambiguity, alternatives=(("If it is a missing value", as_missing),)))
    elif typos := [text for text in unknown_labels if _find_intended_label(text, steps)]:
        ambiguities.append(
            _make_order_ambiguity(names, f"include '{typos[0]}', which seems to be a typo", ordered_labels)
        )
    if ambiguities:
        return None
    shift = declared_scale[0] - 1 if declared_scale and step_count == point_count else 0.0
    for profile in block:
        profile.mark_missing(text for text in unsure_labels if text not in midpoints)
        profile.recode_labels({label: step + shift for label, step in steps.items()})
    if midpoints or (unsure_labels and step_count % 2 == 0):
        findings.append(_make_unsure_finding(unsure_labels[0], bool(midpoints), names))
    return 1 + shift, step_count + shift


def _drop_unused_midpoint(steps: dict[str, float], text_counts: Counter[str]) -> dict[str, float]:
    """Renumber the steps without the midpoint if it is the only unused one, and so was not offered."""
    step_count = max(steps.values())
    midpoint = (step_count + 1) / 2
    observed_steps = {step for label, step in steps.items() if label in text_counts}
    if len(observed_steps) > 2 and set(steps.values()) - observed_steps == {midpoint}:
        return {label: step - (step > midpoint) for label, step in steps.items() if step != midpoint}
    return steps


def _find_intended_label(text: str, steps: Iterable[str]) -> str | None:
    """Return the label in `steps` of which `text` is a typo, or `None`."""
    return next((label for label in steps if is_typo(text, label)), None)


def _format_answers_setting(
    steps: dict[str, float], text_counts: Counter[str], unknown_labels: Sequence[str]
) -> list[str]:
    """Return a value for `answers`: each step's spellings in the file, or else its standard label."""
    spellings: dict[float, list[str]] = {step: [] for step in sorted(steps.values())}
    for label, step in steps.items():
        is_new = labels.normalise_label(label) not in map(labels.normalise_label, spellings[step])
        if is_new and (label in text_counts or not spellings[step]):
            spellings[step].append(label)
    for text in unknown_labels:
        if intended_label := _find_intended_label(text, steps):
            spellings[steps[intended_label]].append(text)
    return ["|".join(texts) for texts in spellings.values()]


def make_order_findings(block: ProfileBlock, ambiguities: list[Ambiguity]) -> list[Finding]:
    """Return findings on how the labels were numbered, since their direction determines every sign.

    Appends to `ambiguities` if the codes conflict with the labels.
    """
    groups: list[tuple[dict[float, str], ProfileBlock]] = []
    for profile in block:
        steps = labels.map_steps_to_labels(profile.get_all_labels())
        if not steps:
            continue
        if not groups or any(
            labels.normalise_label(groups[-1][0].get(n, text)) != labels.normalise_label(text)
            for n, text in steps.items()
        ):
            groups.append(({}, []))
        groups[-1][0].update(steps)
        groups[-1][1].append(profile)
    findings = []
    for steps, group in groups:
        if len(steps) > 1:
            findings += _check_label_order(dict(sorted(steps.items())), group, ambiguities)
    return findings


def _check_label_order(
    steps: dict[float, str], block: ProfileBlock, ambiguities: list[Ambiguity]
) -> list[Finding]:
    """Return the finding on one label set's order, and append any conflicts to `ambiguities`."""
    names, order = tuple(profile.name for profile in block), list(steps.values())
    label_texts = list(map(labels.strip_label_number, order))
    standard_steps = [
        numbering[text] for numbering in labels.find_numberings(label_texts)[:1] for text in label_texts
    ]
    is_declared = any(profile.labels and profile.scale for profile in block)
    if not any(profile.scale for profile in block):
        ambiguities += _iter_off_scale_ambiguities(steps, block)
    if (
        standard_steps not in (sorted(standard_steps), sorted(standard_steps, reverse=True))
        and not is_declared
    ):
        ordered_labels = [text for _, text in sorted(zip(standard_steps, order, strict=True))]
        ambiguities.append(
            _make_order_ambiguity(
                names, "have codes that are not in the order of their labels", ordered_labels
            )
        )
    if labels.infer_direction(label_texts) < 0 and not any(profile.has_declared_answers for profile in block):
        message = make_message(
            "In {columns} the file gives “{low}” the lowest code, so the codes were reversed: it now counts "
            "highest, and “{high}” lowest. To keep the file's codes, list the labels in its order in "
            "`answers`.",
            columns=format_name_range(names),
            high=order[-1],
            low=order[0],
        )
        return [Finding("high-is-negative", message, names, "note")]
    step_texts = [f"{format_raw_cell(number)} = {text}" for number, text in steps.items()]
    message = make_message(
        "The answers in {columns} count as: {answers:all}.",
        columns=format_name_range(names),
        answers=step_texts,
    )
    return [Finding("answer-order", message, names, "note")]


def _iter_off_scale_ambiguities(steps: dict[float, str], block: ProfileBlock) -> Iterator[Ambiguity]:
    """Yield an ambiguity for an unknown label coded beyond the end of a complete label set.

    A code after "Strongly agree" means "not applicable", whatever its wording.
    """
    codes, names = list(steps), tuple(profile.name for profile in block)
    for code, other_codes in ((codes[-1], codes[:-1]), (codes[0], codes[1:])):
        other_labels = [labels.strip_label_number(steps[other]) for other in other_codes]
        is_used = any(profile.number_counts.get(code) for profile in block)
        if is_used and not labels.is_known_label(steps[code]) and labels.is_closed_set(other_labels):
            yield Ambiguity(
                f"In {format_name_range(names)}, the code {format_raw_cell(code)} ('{steps[code]}') lies "
                "beyond the scale's endpoint. It is proposed for `missing_values`.",
                (SettingChange("missing_values", names, (code,)),),
                (("If it is a valid response", SettingChange("scale", names, (codes[0], codes[-1]))),),
            )


def _make_unsure_finding(label: str, is_midpoint: bool, names: tuple[str, ...]) -> Finding:
    """Return the warning that a label such as "not sure" was read as the midpoint or as missing."""
    as_midpoint = make_message(
        "“{label}” was read as the midpoint in {columns}. If it means no answer, add it to `missing_values`.",
        label=label,
        columns=format_name_range(names),
    )
    as_missing = make_message(
        "“{label}” was read as no answer in {columns}. If it is the midpoint, list it in `answers`.",
        label=label,
        columns=format_name_range(names),
    )
    return Finding("unsure-label", as_midpoint if is_midpoint else as_missing, names)


def _make_unknown_order_ambiguity(
    block: ProfileBlock, text_counts: Counter[str], unknown_labels: Sequence[str]
) -> Ambiguity:
    """Return the ambiguity for labels in no known set, with a proposed order where possible."""
    names = tuple(profile.name for profile in block)
    number_counts = pool_number_counts(block)
    observed_numbers = number_counts.keys()
    # On a scale that is symmetric about 0, -1 and -2 are responses and no missing codes.
    is_signed_scale = 0 in observed_numbers and all(
        -number in observed_numbers for number in observed_numbers if number > 0
    )
    signed_responses = {
        number for number in observed_numbers if is_signed_scale and -number in observed_numbers
    }
    rating_numbers = filter(scales.is_rating_value, observed_numbers - (scales.CONVENTIONAL_CODES - {8, 9}))
    numbers = sorted({*rating_numbers, *signed_responses})
    spellings = {labels.normalise_label(text): text for text, _ in reversed(text_counts.most_common())}
    # A rare 0 is a blank that was saved as a number, if the labels form a whole scale without it.
    is_zero_missing = (
        numbers == [0]
        and len(spellings) > MAX_LABELLED_POINTS
        and number_counts[0] < MAX_BLANK_ZERO_SHARE * text_counts.total()
    )
    texts = [*spellings.values(), *map(format_raw_cell, [] if is_zero_missing else numbers)]
    if not 1 < len(texts) <= 2 * MAX_LABEL_COUNT:
        examples = format_list([f"'{text}'" for text, _ in text_counts.most_common()], max_count=4)
        return Ambiguity(
            f"The responses in {format_name_range(names)} ({examples}) do not form a scale. Select other "
            "`items`, or set `answers`."
        )
    indices_by_key = {labels.normalise_label(text): index for index, text in enumerate(texts)}
    label_indices = np.array([_get_label_indices(profile, indices_by_key) for profile in block], np.intp)
    proposal = propose_label_order(texts, label_indices)
    proposal.missing_labels.extend(["0"] * is_zero_missing)
    reason = (
        f"include '{unknown_labels[0]}', which is not a known label"
        if unknown_labels
        else "are not a known set of labels"
    )
    order = ["|".join(step) for step in proposal.steps]
    ambiguity = _make_order_ambiguity(names, "mix labels and numbers" if numbers else reason, order)
    direction_note = "" if proposal.is_direction_known else " Check which end is low."
    if not proposal.missing_labels:
        return replace(ambiguity, text=ambiguity.text + direction_note)
    text = (
        f"{ambiguity.text}{direction_note} For `missing_values`: "
        f"{format_list(proposal.missing_labels, max_count=MAX_LABEL_COUNT)}."
    )
    return Ambiguity(
        text,
        (
            *ambiguity.proposed,
            SettingChange("missing_values", names, tuple(parse_cells(proposal.missing_labels))),
        ),
    )


def _get_label_indices(profile: ColumnProfile, indices_by_key: dict[str, int]) -> Ints:
    """Return each row's label index, with -1 for a missing or unlisted value."""
    column = profile.column.encode_levels()
    cell_indices = [
        -1
        if cell is None or cell in profile.missing_counts
        else indices_by_key.get(labels.normalise_label(format_raw_cell(cell)), -1)
        for cell in column.parsed_levels
    ]
    return np.array([*cell_indices, -1]).take(column.values)


def _make_order_ambiguity(names: tuple[str, ...], reason: str, answers: Sequence[str]) -> Ambiguity:
    """Return the ambiguity that proposes `answers`, lowest first, for the named columns."""
    text = f"The responses in {format_name_range(names)} {reason}."
    if len(answers) < 2:
        return Ambiguity(f"{text} Set `answers` to all response options, lowest first.")
    text += f" Proposed as `answers`, lowest first: {' < '.join(answers)}."
    return Ambiguity(text, (SettingChange("answers", names, tuple(answers)),))
