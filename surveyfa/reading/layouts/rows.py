"""Assign each row its respondent, brand, group, wave and weight, and exclude invalid rows."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.series import StrSeries
from surveyfa.core.settings import Settings
from surveyfa.reading.ambiguities import make_ambiguity_error
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts import roles, tracker
from surveyfa.reading.layouts.brand_choices import collect_choice_labels, read_brand_choices
from surveyfa.reading.layouts.brand_names import map_brand_names
from surveyfa.reading.layouts.brand_table import find_brand_column, make_brand_means_finding
from surveyfa.reading.layouts.duplicate_respondents import DuplicateDetector
from surveyfa.reading.layouts.duplicate_rows import hash_rows
from surveyfa.reading.layouts.group_names import rename_groups
from surveyfa.reading.layouts.preference_rows import merge_preference_rows, reject_split_brand_rows
from surveyfa.reading.layouts.replicates import average_replicates
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.layouts.where import RowFilter, clear_missing_codes, find_rare_texts
from surveyfa.reading.layouts.wide import WideTable
from surveyfa.reading.numeric_conversion import convert_to_numbers
from surveyfa.reading.plan import Ambiguity
from surveyfa.reading.questions.background_codes import BackgroundCodes, find_background_codes
from surveyfa.reading.questions.profiles import ColumnDeclaration
from surveyfa.reading.result import Coding, Responses
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.words import labels


class TableLayout:
    """A table with one row per respondent (and brand), and the column that has each role.

    Call `load_columns` first, then `build_responses`.
    """

    def __init__(self, table: DataTable, settings: Settings, *, strict: bool = True) -> None:
        """Unless `strict`, the table need not have all of `keep_brands`, and duplicates are allowed."""
        self._strict, self._source = strict, table
        self.roles = roles.resolve_role_columns(NameResolver(table.names), settings)
        self.compare_columns = NameResolver(table.names).select_names(settings.compare, "compare")
        self.criteria = NameResolver(table.names).select_names(settings.criteria, "criteria")
        self._group_names = {
            NameResolver(table.names).require_name(name, "group_names"): name_by_code
            for name, name_by_code in settings.group_names.items()
        }
        self._filter = RowFilter(NameResolver(table.names), settings)
        self.group_ambiguities: list[Ambiguity] = []
        self._duplicate_detector = DuplicateDetector(table, self.roles, settings)
        if settings.wide is not None:
            table = WideTable(table, settings, list(dict.fromkeys(self.reserved_columns)), strict)
            self.roles = {"respondent": table.row_number_column, **self.roles, "brand": table.brand_column}
        self.table, self.names, self.settings = table, NameResolver(table.names), settings

    @property
    def grouping_columns(self) -> list[str]:
        """The names of the `group` and `compare` columns."""
        return [*filter(None, [self.roles.get("group")]), *self.compare_columns]

    @property
    def reserved_columns(self) -> list[str]:
        """The role, `compare`, `criteria` and `where` columns, which are never detected as items."""
        return [*self.roles.values(), *self.compare_columns, *self.criteria, *self._filter.conditions]

    def load_columns(self, items: Sequence[str], preferences: Sequence[str] = ()) -> dict[str, RawColumn]:
        """Load and return the columns, blank in excluded rows. Set `role_columns` and `brand_choices`.

        Preferences keep the rows of dropped brands, so that rankings can be detected.
        """
        table = self.table
        text_roles = {role: name for role, name in self.roles.items() if role in roles.TEXT_ROLES}
        id_columns = self._duplicate_detector.id_columns if self._strict and table is self._source else []
        columns = table.load_columns(
            list(dict.fromkeys([*items, *preferences, *self.reserved_columns, *id_columns])),
            [*text_roles.values(), *self._filter.list_columns],
        )
        is_included = self._apply_where(columns)
        if self._strict and not self.roles and (brand := find_brand_column(columns)):
            self.roles["brand"] = text_roles["brand"] = brand
            table.findings.append(make_brand_means_finding(brand))

        def map_spellings(spellings: Collection[str]) -> dict[str, str]:
            choice_labels = collect_choice_labels(
                columns[name] for name in preferences if self.settings.brand_names
            )
            return map_brand_names([*spellings, *choice_labels], self.settings.brand_names, self._strict)

        # `WideTable` has already applied `brand_names` to its headers.
        rename_by_role = {} if self.settings.wide else {"brand": map_spellings}
        # A row that `where` excludes keeps its ID in the scores file.
        mask_by_role = {"respondent": table.is_valid}
        self.role_columns = {
            role: roles.read_role_column(
                table,
                name,
                columns[name].retain_rows(mask_by_role.get(role, is_included)),
                role,
                rename_by_role.get(role),
            )
            for role, name in text_roles.items()
            if role != "group"
        }
        self._groups_by_column = {
            name: self._read_groups(name, columns[name].retain_rows(is_included))
            for name in dict.fromkeys(self.grouping_columns)
        }
        if name := self.roles.get("group"):
            self.role_columns["group"] = self._groups_by_column[name]
        if name := self.roles.get("wave"):
            self.role_columns["wave"] = tracker.order_waves(
                self.role_columns["wave"], columns[name], table.findings
            )
        preference_columns = {
            name: columns[name].retain_rows(is_included)
            for name in preferences
            if "brand" in self.role_columns
        }
        self.brand_choices = read_brand_choices(table, preference_columns, self.role_columns, self.settings)
        self._is_kept = is_included
        if "brand" in self.role_columns:
            self._is_kept = is_included & roles.select_brand_rows(
                table, self.role_columns["brand"], self.settings, self._strict
            )
        for names, row_mask in ((items, self._is_kept), ([*preferences, *self.criteria], is_included)):
            columns |= {} if row_mask.all() else {name: columns[name].retain_rows(row_mask) for name in names}
        self._columns = columns
        return columns

    def _apply_where(self, columns: Mapping[str, RawColumn]) -> roles.RowMask:
        """Return the mask of the valid rows that satisfy `where`."""
        # A list of values may select a missing-value code, but a range never matches one.
        list_columns = self._filter.list_columns
        condition_columns = {
            name: columns[name]
            if name in list_columns
            else self._clear_range_missing_codes(name, columns[name])
            for name in self._filter.conditions
        }
        respondent = self.roles.get("respondent")
        self._respondent_codes = columns[respondent].encode_levels().values if respondent else None
        return self._filter.select_rows(
            self.table, condition_columns, MIN_CELL_SIZE if self._strict else 1, len(self._source.index)
        )

    def _find_missing_codes(self, name: str, column: RawColumn) -> BackgroundCodes:
        """Return the missing-value codes of a background column.

        Only settings that name the column apply, since codes declared for all items may be valid values here.
        """
        missing = self.names.expand_patterns(self.settings.missing_values, "missing_values").get(name, ())
        scale = self.names.expand_patterns(self.settings.scale, "scale").get(name, [None])[-1]
        declared = ColumnDeclaration(scale, missing=[code for codes in missing for code in codes])
        return find_background_codes(name, column, declared, self._group_names.get(name, ()))

    def _clear_range_missing_codes(self, name: str, column: RawColumn) -> RawColumn:
        """Return a column that `where` filters by range, with its missing-value codes blank."""
        return clear_missing_codes(
            column, self._find_missing_codes(name, column.retain_rows(self.table.is_valid)).missing
        )

    def _read_groups(self, name: str, column: RawColumn) -> StrSeries:
        """Return a grouping column as categories, without missing codes and with `group_names` applied."""
        codes = self._find_missing_codes(name, column)
        self.group_ambiguities += codes.ambiguities
        self.table.findings += codes.findings
        groups = roles.read_role_column(self.table, name, clear_missing_codes(column, codes.missing), "group")
        return rename_groups(roles.order_by_source_codes(groups, column), self._group_names.get(name))

    def find_private_texts(self, codings: Mapping[str, Coding]) -> frozenset[str]:
        """Return the normalised texts in the settings that fewer than five respondents have in a cell.

        Such a text may be one respondent's ID or free-text response.
        """
        texts_by_column = {
            name: values
            for name, values in self._filter.conditions.items()
            if name in self._filter.list_columns
        }
        texts_by_column |= {
            name: list(names) for name, names in self._group_names.items() if name in self._columns
        }
        missing_texts = {
            cell for coding in codings.values() for cell in coding.missing if isinstance(cell, str)
        }
        missing_texts |= {
            code for codes in self.settings.missing_values.values() for code in codes if isinstance(code, str)
        }
        missing_texts = {
            text for text in missing_texts if not labels.is_missing_label(labels.strip_label_number(text))
        }
        source_columns = (
            [self._columns[name] for name in {*codings, *self.grouping_columns}] if missing_texts else []
        )
        private_texts = find_rare_texts(source_columns, missing_texts, self._respondent_codes)
        for name, texts in texts_by_column.items():
            private_texts |= find_rare_texts([self._columns[name]], texts, self._respondent_codes)
        return frozenset(private_texts)

    def build_responses(
        self,
        codings: Mapping[str, Coding],
        preferences: pd.DataFrame,
        wordings: Mapping[str, str],
        findings: list[Finding],
    ) -> Responses:
        """Convert the items to numbers, apply the row exclusions, and return the `Responses`.

        It also validates the roles of the answered rows and averages replicates. `preferences` is modified in
        place.
        """
        data = convert_to_numbers(self.table, self._columns, codings)
        is_kept, weight = self._is_kept, None
        is_answered = _find_answered_rows(data, codings)
        excluded_counts = {reason: count for reason, count in self.table.invalid_counts.items() if count}
        excluded_counts |= self._filter.excluded_counts

        def record_exclusions(reason: str) -> None:
            """Attribute to `reason` the excluded rows that are not counted yet."""
            if count := int(np.count_nonzero(~is_kept)) - sum(excluded_counts.values()):
                excluded_counts[reason] = count

        record_exclusions("other-brands")
        if self._strict:
            is_kept = is_kept & ~self._find_duplicate_rows(
                [*data.to_numpy().T, *preferences.to_numpy().T], is_answered
            )
            record_exclusions("copies")
            if self._duplicate_detector.ambiguities:
                raise make_ambiguity_error(
                    self.table.name, self._duplicate_detector.ambiguities, self.names, {}
                )
        if name := self.roles.get("weight"):
            weight, is_unweighted = roles.read_weights(
                self.table, name, self._columns[name], is_answered & is_kept
            )
            if is_unweighted.any():
                count = int(self._reshape_by_source_row(is_unweighted).any(axis=1).sum())
                self.table.findings.append(roles.make_blank_weights_finding(name, count))
                is_kept = is_kept & ~is_unweighted
                record_exclusions("blank-weights")
        if "brand" in self.role_columns:
            is_answered = is_answered & is_kept
            is_kept = self._drop_unidentified_rows(is_kept, is_answered, preferences)
            record_exclusions("blank")
            if "wave" in self.role_columns:
                tracker.clear_unasked_checkboxes(
                    data, codings, self.role_columns, is_kept, self.table.findings
                )
            # Panellists and consumers have different replicate counts, and their IDs may overlap.
            row_masks = (
                [is_kept & is_answered, is_kept & ~is_answered]
                if self.settings.external_preference
                else [is_kept]
            )
            for row_mask in row_masks if "respondent" in self.role_columns else ():
                is_kept = is_kept & ~average_replicates(
                    self.table, self.role_columns, row_mask, data, preferences
                )
                record_exclusions("replicates")
            if not (self.settings.keep_brands or self.settings.wide):
                reject_split_brand_rows(
                    self.role_columns["brand"][is_kept], is_answered[is_kept], preferences[is_kept]
                )
        if not is_kept.all():
            data.loc[~is_kept] = preferences.loc[~is_kept] = np.nan
        external = None
        if self.settings.external_preference:
            external, preferences = preferences, preferences.iloc[:, :0]
            is_kept = is_kept & (is_answered | external.isna().all(axis=1).to_numpy())
            data.loc[~is_kept] = np.nan
            record_exclusions("external")
        respondent, brand, group, wave = map(self.role_columns.get, roles.TEXT_ROLES)
        return Responses(
            data,
            wordings,
            codings,
            is_kept,
            preferences,
            respondent,
            brand,
            group,
            weight,
            {name: self._groups_by_column[name].where(is_kept) for name in self.compare_columns},
            findings=tuple(self.table.findings + self._duplicate_detector.findings + findings),
            file_wordings=self.table.wordings,
            excluded_counts=excluded_counts,
            wave=wave,
            choices=frozenset(self.brand_choices),
            external=external,
        )

    def find_row_ambiguities(self, names: Sequence[str]) -> list[Ambiguity]:
        """Return the ambiguities about duplicates and groups, from raw columns that are not coded yet."""
        columns = [self._columns[name] for name in names]
        is_blank_row = np.logical_and.reduce([column.match_rows(None) for column in columns])
        self._find_duplicate_rows([column.values for column in columns], ~is_blank_row)
        return self._duplicate_detector.ambiguities + self.group_ambiguities

    def _reshape_by_source_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """Reshape `values` to (source rows, brands). Without `wide`, the second axis has length 1."""
        return values.reshape(len(self._source.index), -1)

    def _find_duplicate_rows(
        self, response_columns: Sequence[NDArray[Any]], is_answered: roles.RowMask
    ) -> roles.RowMask:
        """Return the mask of the rows to drop as duplicates of earlier ones."""
        declared_roles = [
            role_column for role, role_column in self.role_columns.items() if getattr(self.settings, role)
        ]
        columns = [*response_columns, *(role_column.cat.codes.to_numpy() for role_column in declared_roles)]
        hashes_by_brand = self._reshape_by_source_row(hash_rows(columns, len(is_answered)))
        is_duplicate = self._duplicate_detector.find_rows_to_drop(
            hash_rows(hashes_by_brand.T, len(hashes_by_brand)),
            np.asarray(self._reshape_by_source_row(is_answered).any(axis=1)),
            self._columns if self.table is self._source else {},
        )
        return is_duplicate.repeat(hashes_by_brand.shape[1])

    def _drop_unidentified_rows(
        self, is_kept: roles.RowMask, is_answered: roles.RowMask, preferences: pd.DataFrame
    ) -> roles.RowMask:
        """Return `is_kept` without the unanswered rows that lack a respondent, brand or wave.

        An answered row that lacks one raises `SurveyError`. With `brand_names`, preference-only rows are
        merged into the rating rows.
        """
        is_na = (self.role_columns["brand"] == roles.NA_TEXT).to_numpy()
        if (is_na & is_answered).any():
            self.table.findings.append(roles.make_na_finding(self.roles["brand"], is_name=True))
        else:  # R writes a blank row as NA
            is_kept = is_kept & ~is_na
        for role in ("respondent", "brand", "wave"):
            if role in self.role_columns:
                blank_mask = self.role_columns[role].isna().to_numpy()
                roles.require_role_values(self.table, self.roles[role], blank_mask & is_answered, role)
                is_kept = is_kept & ~blank_mask
        if "respondent" in self.role_columns and self.settings.brand_names:
            is_kept = is_kept & ~merge_preference_rows(
                self.role_columns, is_answered & is_kept, ~is_answered & is_kept, preferences
            )
        return is_kept


def _find_answered_rows(data: pd.DataFrame, codings: Mapping[str, Coding]) -> roles.RowMask:
    """Return the mask of the rows with any response. An unselected checkbox does not count as one."""
    is_answered = np.zeros(len(data), bool)
    for coding, numbers in zip(codings.values(), data.to_numpy().T, strict=True):
        is_answered |= numbers == (not coding.reverse) if "" in coding.labels else ~np.isnan(numbers)
    return is_answered
