"""Reshape a wide table (one column per brand and item) to long (one row per respondent and brand)."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.reading.ambiguities import make_selection_error
from surveyfa.reading.cells import Cell, format_raw_cell, normalise_key
from surveyfa.reading.formats.columns import RawColumn, interleave_columns
from surveyfa.reading.layouts.brand_names import reject_split_brands
from surveyfa.reading.layouts.grids import propose_wide_patterns
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.layouts.wide_headers import BrandItem, is_split_artefact, parse_wide_headers
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.words.labels import is_rating_label
from surveyfa.reading.words.vocabulary import is_in_category


class WideTable(DataTable):
    """A wide table presented in long format.

    Its columns are the `{item}` parts of `wide`, the respondent-level `shared_columns`, and generated brand
    and row-number columns.
    """

    def __init__(
        self, source: DataTable, settings: Settings, shared_columns: Collection[str], strict: bool
    ) -> None:
        headers = [
            name for name in source.names if name not in shared_columns and name not in source.metadata
        ]
        wordings = {header: source.wordings.get(header, header) for header in headers}
        settings = _filter_brand_names(settings, wordings)
        pair_by_header, self.unmatched_items = parse_wide_headers(wordings, settings, strict)
        if not pair_by_header:
            proposals = propose_wide_patterns(list(wordings.values()))
            raise make_selection_error(
                f"`wide='{settings.wide}'` matches no column of {source.name}, by header or by wording. The "
                f"columns are: {format_list(headers)}.",
                [proposal._replace(settings={"wide": proposal.settings["wide"]}) for proposal in proposals],
                NameResolver(headers),
            )
        self.choice_columns = _find_choice_columns(
            pair_by_header, NameResolver(source.names), settings.preference
        )
        pair_by_header = {
            header: pair
            for header, pair in pair_by_header.items()
            if header not in self.choice_columns.values()
        }
        per_brand_preferences = tuple(
            selector for selector in settings.preference if selector not in self.choice_columns
        )
        settings = settings.model_copy(update={"preference": per_brand_preferences})
        shared_columns = list(dict.fromkeys([*shared_columns, *self.choice_columns.values()]))
        self._source, self._shared_columns = source, shared_columns
        self._brands, self._brand_findings = _select_brands(pair_by_header.values(), settings, strict)
        self._header_by_pair = {
            pair: header for header, pair in pair_by_header.items() if pair.brand in self._brands
        }
        item_counts = Counter(item for _, item in self._header_by_pair)
        items = [item for item, count in item_counts.items() if count > 1 or len(self._brands) == 1]
        if name_collisions := set(items) & set(shared_columns):
            raise SurveyError(
                f"'{name_collisions.pop()}' is both a column and an item of `wide`. Rename the column."
            )
        self.brand_column, self.row_number_column = (
            _make_unique_name(name, [*items, *shared_columns]) for name in ("brand", "respondent")
        )
        # Columns outside the grid are listed only so that they are reported as excluded.
        used_columns = {
            *items,
            *shared_columns,
            *(header for header, pair in pair_by_header.items() if pair.item in items),
        }
        unused_columns = [name for name in source.names if name not in used_columns]
        self.name = source.name
        self.names = [*items, *shared_columns, *unused_columns]
        self.metadata = frozenset(unused_columns)
        self.wordings = {item: self._get_shared_wording(item) for item in items if source.wordings}
        self.wordings |= {
            name: source.wordings[name] for name in self.choice_columns.values() if name in source.wordings
        }

    def load_columns(self, names: Sequence[str], text_columns: Collection[str] = ()) -> dict[str, RawColumn]:
        headers = [header for (_, item), header in self._header_by_pair.items() if item in names]
        loaded = self._source.load_columns(
            [*headers, *self._shared_columns], [name for name in text_columns if name in self._shared_columns]
        )
        respondent_count, brand_count = len(self._source.index), len(self._brands)
        self.index = pd.RangeIndex(respondent_count * brand_count)
        self.is_valid = self._source.is_valid.repeat(brand_count)
        self.invalid_counts = {
            reason: count * brand_count for reason, count in self._source.invalid_counts.items()
        }
        self.findings = (
            self._source.findings + self._brand_findings + self._make_absent_column_findings(names)
        )
        columns = {
            name: replace(loaded[name], values=loaded[name].values.repeat(brand_count))
            for name in self._shared_columns
        }
        columns[self.brand_column] = RawColumn(
            np.tile(np.arange(brand_count), respondent_count), self._brands
        )
        columns[self.row_number_column] = RawColumn(np.arange(1, respondent_count + 1).repeat(brand_count))
        blank_column = RawColumn(np.full(respondent_count, np.nan))
        for item in (name for name in names if name not in columns):
            brand_headers = [self._header_by_pair.get(BrandItem(brand, item)) for brand in self._brands]
            _check_consistent_codes(
                {header: loaded[header] for header in brand_headers if header is not None}
            )
            columns[item] = interleave_columns(
                [blank_column if header is None else loaded.pop(header) for header in brand_headers]
            )
        return columns

    def describe_row(self, row_index: int) -> str:
        return self._source.describe_row(row_index // len(self._brands))

    def describe_cell(self, name: str, row_index: int) -> str:
        """Return the location of a cell, under the header of its brand's column in the source."""
        brand = self._brands[row_index % len(self._brands)]
        return super().describe_cell(self._header_by_pair.get(BrandItem(brand, name), name), row_index)

    def _make_absent_column_findings(self, names: Sequence[str]) -> list[Finding]:
        """Return a warning for brand-item pairs without a column, as an inconsistent header causes."""
        items = [name for name in names if name in self.names and name not in self._shared_columns]
        absent_pairs = [
            f"{brand}: {item}"
            for item in items
            for brand in self._brands
            if (brand, item) not in self._header_by_pair
        ]
        message = make_plural_message(
            "{count} pair of brand and item has no column, and was read as blank: {pairs}.",
            "{count} pairs of brand and item have no column, and were read as blank: {pairs}.",
            len(absent_pairs),
            pairs=absent_pairs,
        )
        return [Finding("no-column", message)] if absent_pairs else []

    def _get_shared_wording(self, item: str) -> str:
        """Return the item's wording without the brand name if it is the same for all, or else `item`."""
        brand_by_header = {
            header: brand for (brand, pair_item), header in self._header_by_pair.items() if pair_item == item
        }
        wordings = {
            self._source.wordings.get(header, "").replace(brand, "").strip(" -:,")
            for header, brand in brand_by_header.items()
        }
        # An item that was parsed from the headers is a code. Otherwise it is already a wording.
        is_code = all(item.casefold() in header.casefold() for header in brand_by_header)
        return (is_code and len(wordings) == 1 and wordings.pop()) or item


def _filter_brand_names(settings: Settings, wordings: Mapping[str, str]) -> Settings:
    """Restrict `brand_names` to spellings in the headers, if a preference may be a brand choice.

    The other spellings may occur only among that preference's values.
    """
    if not settings.brand_names or not any(map(NameResolver(wordings).find_name, settings.preference)):
        return settings
    header_text = normalise_key(" ".join([*wordings, *wordings.values()]))
    header_brand_names = {
        spelling: name
        for spelling, name in settings.brand_names.items()
        if re.search(rf"(?<![a-z]){re.escape(normalise_key(spelling))}(?![a-z])", header_text)
    }
    return settings.model_copy(update={"brand_names": header_brand_names})


def _find_choice_columns(
    pair_by_header: Mapping[str, BrandItem], names: NameResolver, preference: Sequence[str]
) -> dict[str, str]:
    """Map each `preference` entry that is one column for all brands (a brand choice) to its name."""
    item_counts = Counter(pair.item for pair in pair_by_header.values())
    items = NameResolver((item for item, count in item_counts.items() if count > 1), "item")
    return {
        selector: name
        for selector in preference
        if not items.find_name(selector) and (name := names.find_name(selector))
    }


def _check_consistent_codes(columns: Mapping[str, RawColumn]) -> None:
    """Raise `SurveyError` if a rating label has different codes in different brands' columns."""
    first_by_label: dict[str, tuple[Cell, str]] = {}
    for header, column in columns.items():
        for code, label in column.value_labels.items():
            first_code, first_header = first_by_label.setdefault(normalise_key(label), (code, header))
            if first_code != code and first_header != header and is_rating_label(label):
                raise SurveyError(
                    f"The value label '{label}' has the code {format_raw_cell(first_code)} in "
                    f"'{first_header}', but {format_raw_cell(code)} in '{header}'. Recode one of the "
                    "columns, or export the responses as text."
                )


def _select_brands(
    pairs: Collection[BrandItem], settings: Settings, strict: bool
) -> tuple[list[str], list[Finding]]:
    """Return the brands among `pairs`, and a finding for the rejected names.

    "NET", "None of these" and fragments of headers such as `age_group` are rejected.
    """
    item_counts = Counter(pair.item for pair in pairs)
    grid = [pair for pair in pairs if item_counts[pair.item] > 1] or list(pairs)
    items = NameResolver(dict.fromkeys(pair.item for pair in grid), "item in the `wide` columns")
    preferences = items.select_names(settings.preference, "preference")
    requested_items = set(items.select_names(settings.items or (), "items") or items.names)
    item_count_by_brand = Counter(pair.brand for pair in grid if pair.item in requested_items)
    max_item_count = max(item_count_by_brand.values(), default=0)
    fragments = {
        brand
        for brand in item_count_by_brand
        if item_count_by_brand[brand] < max_item_count
        and any(is_split_artefact(brand, other, settings.wide or "") for other in item_count_by_brand)
    }
    non_brands = fragments | {brand for brand in item_count_by_brand if is_in_category("non_brand", brand)}
    main_brands = {
        brand for brand in item_count_by_brand if item_count_by_brand[brand] > max_item_count / 2
    } - non_brands
    preference_brands = {pair.brand for pair in grid if pair.item in preferences}
    if listed_brands := NameResolver(item_count_by_brand, "brand").select_names(
        settings.keep_brands, "keep_brands" if strict else None
    ):
        # Detecting a ranking requires all ranked brands, including those that `keep_brands` omits.
        selected_brands = {*listed_brands, *preference_brands, settings.focus or listed_brands[0]}
    else:
        selected_brands = main_brands | (preference_brands - (non_brands - fragments))
    if strict:
        _check_brand_spellings(
            grid,
            set(listed_brands) or main_brands,
            non_brands - fragments,
            requested_items,
            preferences,
            bool(listed_brands),
        )
    if not selected_brands & item_count_by_brand.keys():
        raise SurveyError(
            f"`wide='{settings.wide}'` matches no brands. Check the pattern against the headers."
        )
    rejected_names = [brand for brand in item_count_by_brand if brand not in selected_brands]
    message = make_plural_message(
        "{count} name in the headers was not taken as a brand: {brands}. `keep_brands` chooses otherwise.",
        "{count} names in the headers were not taken as brands: {brands}. `keep_brands` chooses otherwise.",
        len(rejected_names),
        brands=rejected_names,
    )
    finding = Finding(
        "brands-left-out",
        message,
        level="note" if listed_brands or non_brands >= {*rejected_names} else "warning",
    )
    brands = [brand for brand in item_count_by_brand if brand in selected_brands]
    return brands, [finding] if rejected_names else []


def _check_brand_spellings(
    grid: Sequence[BrandItem],
    brands: set[str],
    non_brands: set[str],
    requested_items: set[str],
    preferences: Sequence[str],
    are_brands_listed: bool,
) -> None:
    """Raise `SurveyError` if a brand's columns seem to be split between two spellings of its name."""
    items_by_name: dict[str, set[str]] = {}
    for brand, item in grid:
        if brand not in non_brands and (item in requested_items or item in preferences):
            items_by_name.setdefault(brand, set()).add(item)
    expected_items = set(preferences).union(*(items_by_name.get(brand, ()) for brand in brands))
    # If a brand's columns are split evenly between two spellings, neither is in `brands`.
    missing_items = {
        name: expected_items - items
        for name, items in items_by_name.items()
        if name in brands or not are_brands_listed
    }
    reject_split_brands(
        missing_items, {name: items for name, items in items_by_name.items() if name not in brands}
    )


def _make_unique_name(name: str, existing_names: Collection[str]) -> str:
    return _make_unique_name(f"{name}_", existing_names) if name in existing_names else name
