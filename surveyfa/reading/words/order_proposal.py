"""Proposing an order for labels in no known set, from their text and from the responses."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse.csgraph import connected_components

from surveyfa.reading.cells import is_number, normalise_text
from surveyfa.reading.thresholds import MAX_TYPO_SHARE
from surveyfa.reading.words import labels, lexical_order, seriation

MIN_NUMBERED_LABEL_COUNT = 4
_EMBEDDED_NUMBER = re.compile(r"(?:(?<![\w%])-)?\d+(?:\.\d+)?")
"""A hyphen after a digit, a letter or a percent sign is no minus sign."""
LEXICAL_PAIR_WEIGHT = 10.0
"""The log-likelihood bonus for each pair of labels in lexical order. Only strong evidence in the responses
overrides it.
"""


class OrderProposal(NamedTuple):
    """A proposed order of labels, and the labels to treat as missing."""

    steps: list[list[str]]
    """Lowest first. Each step lists its spellings, the most frequent first."""
    missing_labels: list[str]
    is_direction_known: bool


class _LabelOrder(NamedTuple):
    """Labels in their estimated order."""

    names: list[str]
    is_ascending: bool
    """Whether the labels' text establishes that the first is the lowest."""


def propose_label_order(texts: Sequence[str], label_indices: NDArray[np.intp]) -> OrderProposal:
    """Propose an order for `texts`, given (items, rows) indices into them, with -1 for missing.

    Spelling variants and translations share a step.
    """
    tally = np.bincount(label_indices[label_indices >= 0], minlength=len(texts))
    counts = dict(sorted(zip(texts, map(int, tally), strict=True), key=lambda pair: -pair[1]))
    if numeric_order := _sort_by_embedded_number([text for text in counts if not _is_always_missing(text)]):
        missing_labels = [text for text in counts if text not in numeric_order]
        return OrderProposal([[text] for text in numeric_order], missing_labels, is_direction_known=True)
    spellings = _group_spellings({text: n for text, n in counts.items() if not _is_always_missing(text)})
    canonical_labels = {text: name for name, group in spellings.items() for text in group}

    def recode_indices(names: list[str]) -> NDArray[np.intp]:
        new_indices = [
            names.index(canonical_labels[text]) if canonical_labels.get(text) in names else -1
            for text in texts
        ]
        return np.array([*new_indices, -1], np.intp)[label_indices]

    def order_labels(names: list[str]) -> _LabelOrder:
        steps = _select_scale_labels(names, counts)
        return _insert_unsure_midpoint(_estimate_order(steps, recode_indices(steps)), names)

    names = list(spellings)[: 2 * labels.MAX_LABEL_COUNT]
    primary_order, *other_orders = map(order_labels, _split_by_language(names, recode_indices(names)))
    step_indices = {name: step_index for step_index, name in enumerate(primary_order.names)}
    for other_order in other_orders:
        is_reversed = not (primary_order.is_ascending and other_order.is_ascending) and _are_opposite_orders(
            recode_indices(primary_order.names), recode_indices(other_order.names)
        )
        order = other_order.names[::-1] if is_reversed else other_order.names
        step_indices = _align_translated_labels(order, primary_order.names, counts) | step_indices
    steps_by_text = {
        text: step_indices[canonical_labels[text]]
        for text in counts
        if canonical_labels.get(text) in step_indices
    }
    steps = [
        [text for text in steps_by_text if steps_by_text[text] == step]
        for step in range(len(primary_order.names))
    ]
    return OrderProposal(
        _restore_numeric_order(steps),
        [text for text in counts if text not in steps_by_text],
        primary_order.is_ascending,
    )


def _sort_by_embedded_number(texts: Sequence[str]) -> list[str]:
    """Return `texts` in the order of their numbers, as in "(2)" or "26-50%", or [] if those give no order.

    Only the two ends may have words, since "6 months" and "2 years" are in different units.
    """
    matches = {text: _EMBEDDED_NUMBER.findall(normalise_text(text)) for text in texts}
    if len(texts) < MIN_NUMBERED_LABEL_COUNT or not all(matches.values()):
        return []
    numbers = {text: list(map(float, found_numbers)) for text, found_numbers in matches.items()}
    ordered_texts = sorted(texts, key=numbers.__getitem__)
    is_increasing = all(
        numbers[low][-1] <= numbers[high][0] and numbers[low] != numbers[high]
        for low, high in pairwise(ordered_texts)
    )
    has_interior_words = any(map(str.isalpha, "".join(ordered_texts[1:-1])))
    return ordered_texts if is_increasing and not has_interior_words else []


def _restore_numeric_order(steps: list[list[str]]) -> list[list[str]]:
    """Return the steps with integers in numeric order, and text labels at their ends and in gaps."""
    numeric_steps = {float(text): [text] for step in steps for text in step if _is_integer_text(text)}
    if not numeric_steps:
        return steps
    numbers_in_order = list(numeric_steps)
    direction = -1 if numbers_in_order[-1] < numbers_in_order[0] else 1
    text_by_step = [[text for text in step if not _is_integer_text(text)] for step in steps[::direction]]
    text_steps = list(filter(None, text_by_step))
    unused_numbers = [
        float(number)
        for number in range(int(min(numeric_steps)), int(max(numeric_steps)))
        if number not in numeric_steps
    ]
    leading_count = int(min(numeric_steps) > 1 or len(text_steps) > 1)
    interior_steps = dict(zip(unused_numbers, text_steps[leading_count:-1], strict=False))
    middle_steps = [step for _, step in sorted((numeric_steps | interior_steps).items())]
    trailing_steps = text_steps[leading_count + len(interior_steps) :]
    return [*text_steps[:leading_count], *middle_steps, *trailing_steps][::direction]


def _is_integer_text(text: str) -> bool:
    return text.removeprefix("-").isdecimal()


def _is_always_missing(text: str) -> bool:
    """Return whether the label means missing and cannot be a midpoint."""
    label_text = labels.strip_label_number(text)
    return labels.is_missing_label(label_text) and not labels.can_be_midpoint(label_text)


def _group_spellings(counts: dict[str, int]) -> dict[str, list[str]]:
    """Return each label's spellings, keyed by the most frequent. `counts` must be in descending order."""
    groups: dict[str, list[str]] = {}
    for text, count in counts.items():
        is_rare = count <= MAX_TYPO_SHARE * sum(counts.values()) + 1
        exact_matches = [
            name for name in groups if labels.normalise_label(name) == labels.normalise_label(text)
        ]
        typo_matches = [name for name in groups if is_rare and is_typo(text, name)]
        groups.setdefault([*exact_matches, *typo_matches, text][0], []).append(text)
    return groups


def is_typo(text: str, label: str) -> bool:
    """Return whether `text` is a misspelling of `label`, and not its antonym or another intensity."""
    text_parts, label_parts = lexical_order.parse_label(text), lexical_order.parse_label(label)
    if labels.is_rating_label(text) or any(map(str.isdigit, text)):
        return False
    if lexical_order.are_antonyms(text_parts.stem, label_parts.stem) or lexical_order.are_antonyms(
        label_parts.stem, text_parts.stem
    ):
        return False
    if text_parts.degree != label_parts.degree and text_parts.stem == label_parts.stem:
        return False
    return lexical_order.is_within_one_edit(labels.normalise_label(text), labels.normalise_label(label))


def _split_by_language(names: list[str], label_indices: NDArray[np.intp]) -> list[list[str]]:
    """Partition the labels into languages, the largest first.

    A language is a connected component of the graph of labels that the same respondent used.
    """
    if len(label_indices) < 2 or not names:
        return [names]

    usage_matrix = np.array([(label_indices == index).any(axis=0) for index in range(len(names))], float)
    cooccurrence_mask = usage_matrix @ usage_matrix.T > 0
    # Languages may share a midpoint, such as "Neutral".
    is_non_midpoint = np.array([not lexical_order.is_midpoint_label(name) for name in names])
    _, components = connected_components(
        cooccurrence_mask & is_non_midpoint & is_non_midpoint[:, None], directed=False
    )
    component_masks = [components == component for component in np.unique(components[is_non_midpoint])]
    member_masks = [
        component_mask | (~is_non_midpoint & cooccurrence_mask[component_mask].any(axis=0))
        for component_mask in component_masks
    ]
    groups = sorted(
        ([names[n] for n in np.flatnonzero(member_mask)] for member_mask in member_masks),
        key=len,
        reverse=True,
    )
    # Unless the main set is known, a component of one or two labels may be due to extreme responding.
    other_languages = [group for group in groups[1:] if len(group) > 2 or _is_complete_bipolar_set(groups[0])]
    foreign_labels = {name for group in other_languages for name in group if name not in groups[0]}
    return [[name for name in names if name not in foreign_labels], *other_languages]


def _is_complete_bipolar_set(names: list[str]) -> bool:
    """Return whether the labels are a complete known set that is symmetric in intensity."""
    return labels.is_complete_set(names) and lexical_order.is_bipolar(
        sorted(names, key=labels.find_numberings(names)[0].__getitem__)
    )


def _select_scale_labels(names: list[str], counts: dict[str, int]) -> list[str]:
    """Return the labels on the scale, excluding "Not sure" and any extra beside a complete scale."""
    candidates = [name for name in names if not labels.can_be_midpoint(name)][: labels.MAX_LABEL_COUNT]
    candidates = [name for name in candidates if not _is_not_applicable(name, candidates)]
    if len(label_codes := lexical_order.extract_label_codes(candidates)) > 2 and any(
        map(is_number, label_codes)
    ):
        # A numeric scale has two endpoint labels. A frequent label qualifies, whatever its text.
        text_labels = [name for name in candidates if name not in label_codes]
        endpoint_labels = [name for name in text_labels if lexical_order.can_be_endpoint(name)]
        frequent_labels = [
            name
            for name in text_labels
            if counts[name] > MAX_TYPO_SHARE * sum(counts[word] for word in text_labels)
        ]
        endpoint_count = max(len(endpoint_labels), 2)
        endpoint_labels = list(dict.fromkeys(endpoint_labels + frequent_labels))[:endpoint_count]
        return [name for name in candidates if name in label_codes or name in endpoint_labels]
    rating_labels = [name for name in candidates if labels.is_rating_label(name)]
    # In any other set, the unknown labels may be its midpoint or two of its steps.
    is_complete_set = len(rating_labels) % 2 and _is_complete_bipolar_set(rating_labels)
    return rating_labels if is_complete_set and len(candidates) == len(rating_labels) + 1 else candidates


def _is_not_applicable(name: str, names: list[str]) -> bool:
    """Return whether the label is a sentence such as "Not applicable to me".

    So is "I don't do this", if all the other labels are intensities of one adjective.
    """
    words = name.split()
    if len(words) <= 2 or labels.is_rating_label(name):
        return False
    if any(labels.is_missing_label(" ".join(words[:count])) for count in range(2, len(words))):
        return True
    adjectives = [labels.normalise_label(other.split()[-1]) for other in names if other != name]
    has_common_adjective = len(adjectives) > 2 and all(
        lexical_order.is_within_one_edit(adjectives[0], word) for word in adjectives
    )
    return has_common_adjective and not any(
        lexical_order.is_within_one_edit(adjectives[0], labels.normalise_label(word)) for word in words
    )


def _insert_unsure_midpoint(order: _LabelOrder, names: list[str]) -> _LabelOrder:
    """Insert a label such as "Not sure" as the midpoint of a bipolar order that has none."""
    half, is_odd = divmod(len(order.names), 2)
    if is_odd or not lexical_order.is_bipolar(order.names):
        return order
    unsure_labels = [name for name in names if labels.can_be_midpoint(name)]
    return order._replace(names=order.names[:half] + unsure_labels[:1] + order.names[half:])


def _estimate_order(names: list[str], label_indices: NDArray[np.intp]) -> _LabelOrder:
    """Return a complete lexical order, or else the order that maximises seriation plus concordance."""
    if len(names) < 2:
        return _LabelOrder(names, False)
    partial_orders = lexical_order.infer_partial_orders(names)
    for partial_order in partial_orders:
        if partial_order.is_ascending and len(set(partial_order.scores.values())) == len(names):
            return _LabelOrder(
                sorted(names, key=partial_order.scores.__getitem__), partial_order.is_ascending
            )
    pair_signs = np.reshape(
        [_compute_pair_signs(partial_order, names) for partial_order in partial_orders],
        (len(partial_orders), len(names) ** 2),
    )
    is_ascending = np.array([partial_order.is_ascending for partial_order in partial_orders], bool)
    response_objective = seriation.make_order_objective(label_indices, len(names))

    def compute_concordance(orders: seriation.LabelOrders) -> NDArray[np.float64]:
        """Return (partial orders, orders) counts of concordant minus discordant pairs."""
        signs = np.sign(orders[:, :, None] - orders[:, None, :]).reshape(len(orders), -1)
        return np.asarray(pair_signs @ signs.T / 2)

    def evaluate_orders(orders: seriation.LabelOrders) -> NDArray[np.float64]:
        concordance = compute_concordance(orders)
        lexical_score = concordance[is_ascending].sum(axis=0) + abs(concordance[~is_ascending]).sum(axis=0)
        return np.asarray(response_objective(orders) + LEXICAL_PAIR_WEIGHT * lexical_score)

    step_indices = seriation.find_best_order(evaluate_orders, len(names))
    ascending_concordance = compute_concordance(step_indices[None])[is_ascending]
    return _LabelOrder(
        [names[index] for index in step_indices.argsort()],
        bool(ascending_concordance.size and ascending_concordance.min() > 0),
    )


def _compute_pair_signs(partial_order: lexical_order.PartialOrder, names: list[str]) -> NDArray[np.float64]:
    """Return (labels, labels) signs of row score minus column score, with 0 where either is unknown."""
    values = np.array([partial_order.scores.get(name, np.nan) for name in names])
    return np.asarray(np.nan_to_num(np.sign(values[:, None] - values)))


def _are_opposite_orders(first_steps: NDArray[np.intp], second_steps: NDArray[np.intp]) -> bool:
    """Return whether items that score high in one language score low in the other."""
    item_deviations = [
        np.where(steps >= 0, steps - steps.max() / 2, 0).sum(axis=1) for steps in (first_steps, second_steps)
    ]
    return bool(item_deviations[0] @ item_deviations[1] < 0)


def _align_translated_labels(
    order: list[str], primary_labels: list[str], counts: dict[str, int]
) -> dict[str, int]:
    """Return the step in `primary_labels` of each label in a second language's `order`.

    If their lengths differ, a known set decides, or else the cumulative frequencies are matched.
    """
    if len(order) == len(primary_labels):
        return {name: step_index for step_index, name in enumerate(order)}
    rating_labels = [name for name in order if labels.is_rating_label(name)]
    for numbering in labels.find_numberings(rating_labels, len(primary_labels))[:1]:
        if max(numbering.values()) == len(primary_labels):
            return {name: int(numbering[name]) - 1 for name in rating_labels}
    # Otherwise, assign each label to the step with the same cumulative proportion.
    translated_counts, primary_counts = (
        np.array([counts[name] for name in language_labels]) for language_labels in (order, primary_labels)
    )
    cumulative_shares = (translated_counts.cumsum() - translated_counts / 2) / max(
        float(translated_counts.sum()), 1
    )
    step_indices = np.searchsorted(primary_counts.cumsum(), cumulative_shares * primary_counts.sum())
    return dict(zip(order, map(int, step_indices), strict=True))
