"""Detect respondents who count twice: duplicate rows, and IDs that repeat while `respondent` is unset."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy

import numpy as np
import pandas as pd

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import format_raw_cell, is_blank, is_number
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts import duplicate_rows, respondent_ids
from surveyfa.reading.layouts.duplicate_rows import IndexArray, RowHashes
from surveyfa.reading.layouts.roles import RowMask
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.plan import Ambiguity, SettingChange
from surveyfa.reading.thresholds import LARGE_FILE_ROW_COUNT, SAMPLE_ROW_COUNT
from surveyfa.reading.words.labels import MAX_LABEL_COUNT


class DuplicateDetector:
    """Detects duplicate rows and repeated IDs in the source table.

    With `wide`, one source row holds all of a respondent's brands.
    """

    def __init__(self, source: DataTable, roles: Mapping[str, str], settings: Settings) -> None:
        self._source, self._roles, self._settings = source, dict(roles), settings
        id_columns = respondent_ids.find_id_columns(
            name for name in source.names if name not in roles.values()
        )
        self.id_columns = [] if "respondent" in roles else id_columns
        self.findings: list[Finding] = []
        self.ambiguities: list[Ambiguity] = []

    def find_rows_to_drop(
        self, row_hashes: RowHashes, is_answered: RowMask, loaded_columns: Mapping[str, RawColumn]
    ) -> RowMask:
        """Return the mask of duplicate rows to drop, and recompute `findings` and `ambiguities`.

        `row_hashes` cover the responses and the role columns. No row is dropped unless `identical_rows` is
        "drop".
        """
        required_columns = [*self.id_columns, *self._roles.values()]
        columns = {
            **loaded_columns,
            **self._load_columns([name for name in required_columns if name not in loaded_columns]),
        }
        is_duplicate = self._find_duplicates(row_hashes, is_answered, columns)
        duplicate_count = int(is_duplicate.sum())
        policy = self._settings.identical_rows
        self.findings, self.ambiguities = [], []
        if duplicate_count and policy != "ask":
            self.findings.append(duplicate_rows.make_duplicates_finding(duplicate_count, policy))
        elif duplicate_count:
            location = self._source.describe_row(int(is_duplicate.argmax()))
            self.ambiguities.append(duplicate_rows.make_duplicates_ambiguity(duplicate_count, location))
        self._check_repeated_ids(is_answered & ~is_duplicate, columns)
        return is_duplicate & (policy == "drop")

    def _find_duplicates(
        self, row_hashes: RowHashes, is_answered: RowMask, loaded_columns: Mapping[str, RawColumn]
    ) -> RowMask:
        """Return the mask of rows in a repeated run, or identical to an earlier row in an ID or text."""
        row_indices, is_duplicate = np.flatnonzero(is_answered), np.zeros(len(row_hashes), bool)
        if pd.Index(row_hashes[row_indices]).is_unique:
            return is_duplicate
        other_columns = [name for name in self._source.names if name not in loaded_columns]
        columns = {
            **loaded_columns,
            **self._load_columns(other_columns if len(row_indices) <= LARGE_FILE_ROW_COUNT else []),
        }
        if duplicate_rows.find_repeated_runs(row_hashes[row_indices]).any():
            # Ignore unique columns, since pasted rows may be renumbered. Include the others, which
            # distinguish sorted groups that have the same responses.
            non_unique_values = [
                column.values for column in columns.values() if respondent_ids.has_repeated_values(column)
            ]
            is_duplicate[row_indices] = duplicate_rows.find_repeated_runs(
                duplicate_rows.hash_rows([row_hashes, *non_unique_values], len(row_hashes))[row_indices]
            )
        id_columns = {*self.id_columns, self._roles.get("respondent")}
        if identifying_columns := [
            name for name, column in columns.items() if name in id_columns or _is_free_text(column)
        ]:
            full_row_hashes = duplicate_rows.hash_rows(
                [row_hashes, *(column.values for column in columns.values())], len(row_hashes)
            )
            is_identical = pd.Index(full_row_hashes[row_indices]).duplicated()
            for name in identifying_columns if is_identical.any() else ():
                is_duplicate[row_indices] |= duplicate_rows.confirm_duplicates(
                    is_identical, self._encode_identifiers(name, columns)[row_indices]
                )
        return is_duplicate

    def _encode_identifiers(self, name: str, columns: Mapping[str, RawColumn]) -> IndexArray:
        """Return a code per distinct cell, -1 for a blank. A respondent ID gets one code per brand."""
        column = columns[name].encode_levels()
        is_nonblank = np.array(
            [not is_blank(format_raw_cell(level)) for level in column.levels or ()] + [False]
        )
        codes = column.values.astype(np.intp)
        if name == self._roles.get("respondent") and "brand" in self._roles:
            codes += len(is_nonblank) * (
                columns[self._roles["brand"]].encode_levels().values.astype(np.intp) + 1
            )
        return np.where(is_nonblank[column.values], codes, -1)

    def _check_repeated_ids(self, row_mask: RowMask, columns: Mapping[str, RawColumn]) -> None:
        """Report the first ID column whose values repeat within `row_mask`."""
        for name in self.id_columns:
            if respondent_ids.is_generic_id(name) and name != self.id_columns[0]:
                return  # a more explicit ID column is unique, so the rows are distinct respondents
            if respondent_ids.has_repeated_values(columns[name].retain_rows(row_mask)):
                # Reload as text, since distinct long IDs may round to the same float.
                ids = respondent_ids.encode_respondent_ids(
                    name, self._load_columns([name], [name])[name].retain_rows(row_mask)
                )
                respondent_count = len(pd.unique(ids[ids >= 0]))
                if respondent_count < (row_count := int((ids >= 0).sum())):
                    self._report_repeated_id(name, respondent_count, row_count)
                    return

    def _report_repeated_id(self, name: str, respondent_count: int, row_count: int) -> None:
        """Record an ambiguity for a repeating ID column, or only a finding if repeats are expected.

        They are expected if `brand` is set or `identical_rows` is "keep".
        """
        if self._settings.identical_rows != "keep" and "brand" not in self._roles:
            text = (
                f"The column '{name}' has {respondent_count:,} different IDs in {row_count:,} rows, so some "
                "respondents would be counted more than once. It is proposed as `respondent`, which keeps "
                "their rows and adjusts the tests for clustering. Also set `brand` if the rows rate "
                "different objects."
            )
            alternative = (
                "If every row is a different respondent",
                SettingChange("identical_rows", (), "keep"),
            )
            self.ambiguities.append(Ambiguity(text, (SettingChange("respondent", (), name),), (alternative,)))
            return
        message = make_message(
            "“{column}” has {people} different IDs in {rows} rows, but each row counts as a separate "
            "respondent. If they are respondent IDs, set `respondent` to it.",
            column=name,
            people=respondent_count,
            rows=row_count,
        )
        self.findings.append(Finding("repeated-respondents", message, (name,)))

    def _load_columns(self, names: Sequence[str], text_columns: Collection[str] = ()) -> dict[str, RawColumn]:
        """Load columns from a copy of the source table, since loading resets a table's findings."""
        return copy(self._source).load_columns(names, text_columns) if names else {}


def _is_free_text(column: RawColumn) -> bool:
    """Return whether `column` may hold comments, timestamps or IDs, and not a closed question's labels."""
    levels = column.levels or ()
    if len(levels) <= MAX_LABEL_COUNT:
        return False
    sample = [format_raw_cell(level) for level in levels[:SAMPLE_ROW_COUNT]]
    return 2 * sum(map(is_number, sample)) < len(sample)
