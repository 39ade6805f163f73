"""Comparing columns by their respondents, labels and observed scales."""

from surveyfa.reading.questions.profiles import (
    ColumnProfile,
    ProfileBlock,
    pool_number_counts,
    pool_text_counts,
)
from surveyfa.reading.questions.scales import MIN_RESPONSE_COUNT
from surveyfa.reading.thresholds import MAX_TYPO_SHARE, ONE_SIDED_ALPHA
from surveyfa.reading.words import labels


def has_disjoint_respondents(profile: ColumnProfile, other: ColumnProfile) -> bool:
    """Return whether no row answers both columns, although independence would predict many.

    This occurs with two versions of a questionnaire.
    """
    row_count = len(profile.column)
    response_count, other_response_count = profile.response_count, other.response_count
    if (
        response_count + other_response_count > row_count
        or response_count * other_response_count < MIN_RESPONSE_COUNT * row_count
    ):
        return False
    return not (profile.get_answered_mask() & other.get_answered_mask()).any()


def has_disjoint_labels(profile: ColumnProfile, other: ColumnProfile) -> bool:
    """Return whether both columns have value labels in the file, with none in common."""
    if not (profile.column.value_labels and other.column.value_labels):
        return False
    keys, other_keys = (
        {labels.normalise_label(text) for text in member.get_all_labels()} for member in (profile, other)
    )
    return bool(keys and other_keys and keys.isdisjoint(other_keys))


def get_label_keys(profile: ColumnProfile) -> set[str]:
    """Return the column's normalised text responses, excluding "not sure" and its synonyms."""
    return {labels.normalise_label(text) for text in profile.text_counts if not labels.can_be_midpoint(text)}


def collect_label_keys(block: ProfileBlock) -> set[str]:
    """Return the block's normalised text responses, excluding "not sure" and its synonyms."""
    return set().union(*map(get_label_keys, block))


def has_compatible_labels(block: ProfileBlock, label_keys: set[str]) -> bool:
    """Return whether most responses are in `label_keys`, or form one known label set with them."""
    counts = pool_text_counts(block)
    rating_labels = [text for text in counts if labels.is_rating_label(text)]
    other_rating_labels = list(filter(labels.is_rating_label, label_keys))
    is_mostly_known = 2 * sum(counts[text] for text in rating_labels) > counts.total()
    if (
        other_rating_labels
        and is_mostly_known
        and labels.find_containing_sets([*rating_labels, *other_rating_labels])
    ):
        return True
    return (
        2 * sum(count for text, count in counts.items() if labels.normalise_label(text) in label_keys)
        > counts.total()
    )


def is_scale_established(block: ProfileBlock) -> bool:
    """Return whether there are enough responses that any further step would have been observed."""
    if any(profile.kind == "words" for profile in block):
        keys = collect_label_keys(block)
        is_partial_set = bool(labels.find_containing_sets(keys)) and not labels.is_complete_set(keys)
        response_count = sum(profile.response_count for profile in block)
        has_enough_responses = (1 - MAX_TYPO_SHARE) ** response_count < ONE_SIDED_ALPHA
        return has_enough_responses and not is_partial_set
    tally = pool_number_counts(block)
    return tally[get_highest_rating(block)] >= max(MIN_RESPONSE_COUNT, MAX_TYPO_SHARE * tally.total())


def get_highest_rating(block: ProfileBlock) -> float:
    """Return the highest observed rating in the block's rating columns."""
    return max(profile.observed_range[1] for profile in block if profile.kind == "rating")
