"""Read the role columns: `respondent`, `brand`, `group`, `wave` and `weight`."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.core.series import FloatSeries, StrSeries
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import clean_text, format_raw_cell, is_blank, is_number, normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.selection import NameResolver

type RowMask = NDArray[np.bool_]

type RenameFunction = Callable[[Collection[str]], dict[str, str]]
TEXT_ROLES = ("respondent", "brand", "group", "wave")
NA_TEXT = "NA"
"""R's token for a missing value, but also North America, Namibia, or a brand."""
_SHORT_CODE = re.compile(r"[A-Z][A-Z\d]{1,4}")
_INTEGER_AS_FLOAT = re.compile(r"^(-?\d+)\.0$")


def resolve_role_columns(names: NameResolver, settings: Settings) -> dict[str, str]:
    """Map each role that is set in `settings` to its column name."""
    selectors = {role: getattr(settings, role) for role in (*TEXT_ROLES, "weight")}
    return {role: names.require_name(name, role) for role, name in selectors.items() if name is not None}


def check_disjoint_roles(columns_by_setting: Mapping[str, Sequence[str]]) -> None:
    """Raise `SurveyError` if a column is named in more than one setting."""
    setting_by_column: dict[str, str] = {}
    for setting, names in columns_by_setting.items():
        for name in names:
            if setting_by_column.setdefault(name, setting) != setting:
                raise SurveyError(
                    f"The column '{name}' is named in both `{setting_by_column[name]}` and `{setting}`. "
                    "Remove it from one of them."
                )


def read_role_column(
    table: DataTable, name: str, column: RawColumn, role: str, rename: RenameFunction | None = None
) -> StrSeries:
    """Return a role column as categorical text, using its value labels, with NaN for a blank.

    Except for `respondent`, `rename` is applied and spelling variants are merged.
    """
    column = column.encode_levels()
    texts = get_level_labels(column)
    if role == "respondent":
        texts = ["" if text in ("NA", "NULL", "#N/A") else text for text in texts]
    else:
        texts = list(map(rename(texts).__getitem__, texts)) if rename else texts
        if role == "group":  # pandas writes a column of codes with blanks as 1.0 and 2.0
            texts = [_INTEGER_AS_FLOAT.sub(r"\1", text) for text in texts]
        texts = _merge_spellings(table, name, texts, column, role)
    level_codes, categories = pd.factorize(np.array([text or None for text in texts] + [None], object))
    values = pd.Categorical.from_codes(level_codes[column.values], pd.Index(categories, dtype=str))
    return pd.Series(values, table.index, name=name)


def get_level_labels(column: RawColumn) -> list[str]:
    """Return each level's value label or raw text, "" if declared missing. `column` must have levels."""
    return [
        "" if level in column.missing else column.value_labels.get(level) or format_raw_cell(level).strip()
        for level in column.levels or ()
    ]


def _merge_spellings(
    table: DataTable, name: str, texts: list[str], column: RawColumn, role: str
) -> list[str]:
    """Replace `texts` that differ only in case, spacing or a final full stop by the commonest variant."""
    counts = np.bincount(column.values + 1, minlength=len(texts) + 1)[1:].tolist()
    used_texts = [clean_text(text) if count else "" for text, count in zip(texts, counts, strict=True)]
    names = {text for text in used_texts if not is_blank(text)}
    if NA_TEXT in used_texts and _is_na_a_category(names, role):
        names.add(NA_TEXT)
    if NA_TEXT in used_texts and role == "group":
        table.findings.append(make_na_finding(name, is_name=NA_TEXT in names))
    used_texts = [text if text in names else "" for text in used_texts]
    keys = [normalise_key(text).rstrip(".") for text in used_texts]
    modal_spellings = {
        keys[level]: used_texts[level] for level in sorted(range(len(used_texts)), key=counts.__getitem__)
    }
    totals = pd.Series(counts, dtype=int).groupby(np.array(keys, object)).sum()
    # A rare group may be a respondent's free text, so the finding must not quote it.
    rare_spellings = {modal_spellings[key] for key in totals.index[totals < MIN_CELL_SIZE] if role == "group"}
    changed_keys = {
        key for key, text in zip(keys, used_texts, strict=True) if key and modal_spellings[key] != text
    }
    if merged_names := sorted({modal_spellings[key] for key in changed_keys} - rare_spellings):
        message = make_message(
            "In “{column}”, spellings that differ only in case or spacing were read as one: {names}.",
            column=name,
            names=merged_names,
        )
        table.findings.append(Finding("spellings-merged", message, (name,), "note"))
    return [modal_spellings[key] if key else "" for key in keys]


def _is_na_a_category(other_names: Collection[str], role: str) -> bool:
    """Return whether "NA" is a brand or group name, and not a missing value.

    A rating needs a brand, whereas a group is often blank. So as a group it must be among codes such as EU.
    """
    is_similar = [
        not is_number(text) if role == "brand" else bool(_SHORT_CODE.fullmatch(text)) for text in other_names
    ]
    return 2 * sum(is_similar) >= len(is_similar)


def make_na_finding(column_name: str, *, is_name: bool) -> Finding:
    """Return the note that "NA" was read as a name or, unless `is_name`, as a missing value."""
    name_message = make_message(
        "In “{column}”, NA was read as a name. If it means a blank, clear those cells.", column=column_name
    )
    blank_message = make_message(
        "In “{column}”, NA was read as a blank. If it is a name, write it another way, such as N.A.",
        column=column_name,
    )
    return Finding("na-name", name_message if is_name else blank_message, (column_name,), "note")


def require_role_values(table: DataTable, name: str, blank_mask: RowMask, role: str) -> None:
    """Raise `SurveyError` if `blank_mask`, the answered rows that lack this role, has any row."""
    if blank_mask.any():
        more_rows_text = f" (as are {blank_mask.sum() - 1:,} more)" if blank_mask.sum() > 1 else ""
        raise SurveyError(
            f"{table.describe_cell(name, int(blank_mask.argmax()))}, is blank{more_rows_text}, but a row "
            f"with responses requires a value for `{role}`. Fill it in, or delete the row."
        )


def read_weights(
    table: DataTable, name: str, column: RawColumn, is_answered: RowMask
) -> tuple[FloatSeries, RowMask]:
    """Return the weights, with 0 for a blank, and the mask of answered rows whose weight is blank."""
    weights = np.empty(len(column))
    column.write_numbers(dict.fromkeys(column.missing, np.nan), weights)
    is_invalid = (weights < 0) | np.isinf(weights) | (np.isnan(weights) & ~column.match_rows(None))
    if (is_invalid & is_answered).any():
        row_index = int((is_invalid & is_answered).argmax())
        cell = column.values[row_index] if column.levels is None else column.levels[column.values[row_index]]
        raise SurveyError(
            f"{table.describe_cell(name, row_index)}, holds '{format_raw_cell(cell)}', but a `weight` must "
            "be a non-negative number, without a thousands separator."
        )
    is_unweighted = np.isnan(weights) & is_answered
    weights[is_invalid | np.isnan(weights)] = 0
    if is_answered.any() and not weights[is_answered].any():
        raise SurveyError(f"Every `weight` in the column '{name}' is 0 or blank, so no row can be analysed.")
    return pd.Series(weights, table.index, name=name), is_unweighted


def make_blank_weights_finding(column_name: str, row_count: int) -> Finding:
    """Return the warning that rows without a weight were excluded."""
    message = make_plural_message(
        "{count} row has no weight in “{column}”, and was left out.",
        "{count} rows have no weight in “{column}”, and were left out.",
        row_count,
        column=column_name,
    )
    return Finding("blank-weights", message, (column_name,))


def select_brand_rows(table: DataTable, brand: StrSeries, settings: Settings, strict: bool) -> RowMask:
    """Return the mask of the rows that `keep_brands` does not exclude, and validate `focus`."""
    brands = NameResolver(brand.cat.categories, "brand")
    selected_brands = brands.select_names(settings.keep_brands, "keep_brands" if strict else None)
    dropped_brands = (
        [name for name in brands.names if name not in selected_brands] if settings.keep_brands else []
    )
    if settings.focus is not None and settings.focus not in brands.names:
        raise brands.make_unknown_name_error(settings.focus, "focus")
    if settings.focus in dropped_brands:
        raise SurveyError(f"`focus='{settings.focus}'` is not among `keep_brands`. Add it to that list.")
    if dropped_brands:
        message = make_plural_message(
            "{count} brand is not in `keep_brands`, and was left out: {brands}.",
            "{count} brands are not in `keep_brands`, and were left out: {brands}.",
            len(dropped_brands),
            brands=dropped_brands,
        )
        table.findings.append(Finding("rows-left-out", message, level="note"))
    return ~brand.isin(dropped_brands).to_numpy()


def order_by_source_codes(groups: StrSeries, column: RawColumn) -> StrSeries:
    """Order the categories of `groups` by the column's ordered levels or labelled codes, if any."""
    if not (column.is_ordered or (column.value_labels and column.levels is None)):
        return groups
    min_codes = pd.Series(column.values, groups.index).groupby(groups, observed=False).min().sort_values()
    return cast("StrSeries", groups.cat.reorder_categories(list(min_codes.index), ordered=True))
