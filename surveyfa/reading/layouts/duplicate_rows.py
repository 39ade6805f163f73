"""Detect duplicate rows, such as result from pasting a table twice."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.reading.layouts.roles import RowMask
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.thresholds import MIN_EVIDENCE_COUNT, STRICT_ALPHA

type RowHashes = NDArray[np.uint64]
type IndexArray = NDArray[np.intp]

MIN_RUN_LENGTH = 5
"""Shorter runs recur in a sample drawn with replacement, whose rows would rarely match otherwise."""

_BLOCK_ROW_COUNT = 1 << 15  # a block's hashes fit in the CPU cache
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # the golden ratio, as in Knuth's multiplicative hash


def hash_rows(columns: Iterable[NDArray[np.generic]], row_count: int) -> RowHashes:
    """Return a 64-bit hash of each row. Among a million distinct rows, a collision is very unlikely."""
    row_hashes, columns = np.zeros(row_count, np.uint64), list(columns)
    for start in range(0, row_count, _BLOCK_ROW_COUNT):
        block = row_hashes[start : start + _BLOCK_ROW_COUNT]
        for column in columns:
            part = column[start : start + _BLOCK_ROW_COUNT]
            if part.itemsize != row_hashes.itemsize:
                part = part.astype(np.float64)
            block ^= part.view(np.uint64)
            block ^= block >> np.uint64(32)  # a small integer sets only the high bits of a float64
            block *= _HASH_MULTIPLIER
    return row_hashes


def find_repeated_runs(row_hashes: RowHashes) -> RowMask:
    """Return the mask of rows in a run that repeats an earlier run and is too long to be coincidental."""
    is_duplicate = np.zeros(len(row_hashes), bool)
    # Consecutive identical rows act as a frequency weight, and count as one row.
    first_indices = np.flatnonzero(np.append(True, row_hashes[1:] != row_hashes[:-1]))
    repeat_counts = np.diff(first_indices, append=len(row_hashes))
    row_hashes = row_hashes[first_indices]
    codes, distinct = pd.factorize(row_hashes)
    if len(distinct) < MIN_EVIDENCE_COUNT or len(row_hashes) - len(distinct) < MIN_RUN_LENGTH:
        return is_duplicate
    run_length = _compute_min_run_length(codes)
    if 2 * run_length > len(row_hashes):
        return is_duplicate
    row_hashes = hash_rows([row_hashes, repeat_counts], len(row_hashes))
    window_count = len(row_hashes) - run_length + 1
    window_hashes = hash_rows(
        (row_hashes[offset : offset + window_count] for offset in range(run_length)), window_count
    )
    repeated_starts = np.flatnonzero(pd.Index(window_hashes).duplicated())
    is_in_run = np.zeros(len(row_hashes), bool)
    for offset in range(run_length):
        is_in_run[repeated_starts + offset] = True
    return is_in_run.repeat(repeat_counts)


def _compute_min_run_length(codes: IndexArray) -> int:
    """Return the shortest run whose repetition is statistically significant at `STRICT_ALPHA`.

    It depends on the probability that two rows match, and on the number of pairs of runs.
    """
    match_probability = ((np.bincount(codes) / len(codes)) ** 2).sum()
    # Consecutive rows now differ, which leaves fewer possible values and raises the probability.
    match_probability /= 1 - match_probability
    if match_probability >= 0.5:  # with only two or three distinct rows, runs repeat by chance
        return len(codes)
    return max(
        MIN_RUN_LENGTH, int(np.ceil(np.log(STRICT_ALPHA / len(codes) ** 2) / np.log(match_probability)))
    )


def confirm_duplicates(is_duplicate: RowMask, identifier_codes: NDArray[np.integer]) -> RowMask:
    """Return the subset of `is_duplicate` that an ID, timestamp or free-text column confirms.

    `identifier_codes` is -1 for a blank. The column counts as identifying if its values mostly differ between
    rows, and mostly repeat only where the entire row does.
    """
    is_nonblank = identifier_codes >= 0
    other_codes = identifier_codes[is_nonblank & ~is_duplicate]
    distinct_count = len(pd.unique(other_codes))
    repeat_count = len(other_codes) - distinct_count
    is_identifying = distinct_count > repeat_count and (is_duplicate & is_nonblank).sum() >= repeat_count
    return is_duplicate & is_nonblank & is_identifying


def make_duplicates_ambiguity(duplicate_count: int, first_location: str) -> Ambiguity:
    """Return the ambiguity about duplicate rows, which proposes `identical_rows="drop"`."""
    summary = (
        "1 row is identical to an earlier one"
        if duplicate_count == 1
        else f"{duplicate_count:,} rows are identical to earlier ones"
    )
    return Ambiguity(
        f"{summary}, as when rows are pasted or exported twice (the first: {first_location}). The proposal "
        "is `identical_rows='drop'`, which counts each once.",
        (SettingChange("identical_rows", (), "drop"),),
        (("If they are different respondents", SettingChange("identical_rows", (), "keep")),),
    )


def make_duplicates_finding(duplicate_count: int, policy: str) -> Finding:
    """Return the note that duplicates were dropped or kept, by the `identical_rows` value `policy`."""
    dropped_message = make_plural_message(
        "{count} row is identical to an earlier one, and was left out.",
        "{count} rows are identical to earlier ones, and were left out.",
        duplicate_count,
    )
    kept_message = make_plural_message(
        "{count} row is identical to an earlier one, and was kept.",
        "{count} rows are identical to earlier ones, and were kept.",
        duplicate_count,
    )
    return Finding("identical-rows", dropped_message if policy == "drop" else kept_message, level="note")
