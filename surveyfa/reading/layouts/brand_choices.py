"""Read a preference column that holds the name of each respondent's chosen brand."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import FloatSeries, IntSeries, StrSeries
from surveyfa.core.settings import Settings
from surveyfa.reading.cells import format_raw_cell, is_blank, is_number, normalise_key
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts.brand_names import map_brand_names
from surveyfa.reading.layouts.roles import get_level_labels
from surveyfa.reading.layouts.table import DataTable
from surveyfa.reading.layouts.tracker import nest_respondents_in_waves
from surveyfa.reading.layouts.wide import WideTable
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.words.labels import is_missing_label


def read_brand_choices(
    table: DataTable,
    preferences: Mapping[str, RawColumn],
    role_columns: Mapping[str, StrSeries],
    settings: Settings,
) -> dict[str, FloatSeries]:
    """Return a 0/1 choice indicator for each of `preferences` whose values are brand names."""
    choices = {}
    for name, column in preferences.items():
        if (choice := _read_brand_choice(name, column, role_columns, settings, table.findings)) is not None:
            choices[name] = choice
        elif isinstance(table, WideTable) and name in table.choice_columns.values():
            raise SurveyError(
                f"The `preference` '{name}' is one column for all the brands, but its values match no brand. "
                "Set `preference` to an item of `wide`, or map the column's spellings in `brand_names`."
            )
    return choices


def _read_brand_choice(
    name: str,
    column: RawColumn,
    role_columns: Mapping[str, StrSeries],
    settings: Settings,
    findings: list[Finding],
) -> FloatSeries | None:
    """Return 1 in the chosen brand's row and 0 in the respondent's other rows, NaN without a choice.

    Returns None if the column names no brands. Otherwise appends to `findings`.
    """
    brands = role_columns["brand"].cat.categories
    if column.levels is None and not column.value_labels and not any(map(is_number, brands)):
        return None
    column = column.encode_levels()
    level_labels = _clear_missing_labels(name, get_level_labels(column), settings)
    canonical_names = map_brand_names(level_labels, settings.brand_names, strict=False)
    brand_by_key = {_normalise_brand_key(brand): brand for brand in brands}
    level_labels = [
        brand_by_key.get(_normalise_brand_key(canonical_names[text]), text) for text in level_labels
    ]
    if not (chosen_brands := set(level_labels) & set(brands)):
        return None
    codes, distinct_labels = pd.factorize(np.array([text or None for text in (*level_labels, "")], object))
    choice_codes = pd.Series(codes[column.values]).where(lambda code: code >= 0)
    respondents = nest_respondents_in_waves(role_columns).get("respondent")
    respondent_index = (
        np.arange(len(choice_codes)) if respondents is None else respondents.cat.codes.to_numpy()
    )
    by_respondent = choice_codes.where(respondent_index >= 0).groupby(respondent_index)
    has_conflicting_choices = (by_respondent.max() > by_respondent.min()).any()
    if all(map(is_number, chosen_brands)) and (
        has_conflicting_choices
        or by_respondent.count().max() < 2
        or 2 * len(chosen_brands) < len(distinct_labels)
    ):
        return None  # a rating whose values coincide with the numeric brand codes
    if has_conflicting_choices:
        raise SurveyError(
            f"The `preference` '{name}' names brands, so it is read as each respondent's choice, but one "
            "respondent has two different choices. Use the same choice in all of a respondent's rows."
        )
    counts = (
        by_respondent.first()
        .value_counts()
        .reindex(range(len(distinct_labels)), fill_value=0)
        .set_axis(distinct_labels)
    )
    findings += _make_choice_findings(
        name, counts, [brand for brand in brands if brand not in chosen_brands], chosen_brands
    )
    choice_codes = by_respondent.transform("first")
    row_brand_codes = pd.Index(distinct_labels).get_indexer(pd.Index(role_columns["brand"], dtype=object))
    return (
        (choice_codes == row_brand_codes)
        .astype(float)
        .where(choice_codes.notna())
        .set_axis(role_columns["brand"].index)
    )


def collect_choice_labels(columns: Iterable[RawColumn]) -> list[str]:
    """Return the labels in `columns`, which may be chosen brands and so valid keys of `brand_names`."""
    text_columns = (column for column in columns if column.levels or column.value_labels)
    return [text for column in text_columns for text in get_level_labels(column.encode_levels())]


def _normalise_brand_key(text: str) -> str:
    return normalise_key(text).rstrip(".")


def _clear_missing_labels(name: str, level_labels: list[str], settings: Settings) -> list[str]:
    """Replace missing-value labels by "". "None of these" is a valid response, and stays in the base."""
    missing_keys = {
        _normalise_brand_key(format_raw_cell(code))
        for pattern, pattern_codes in settings.missing_values.items()
        for code in pattern_codes
        if NameResolver([name]).select_names([pattern], None)
    }
    none_option_mask = [normalise_key(text).startswith("none") for text in level_labels]
    return [
        ""
        if _normalise_brand_key(text) in missing_keys
        or (not is_none_option and (is_blank(text) or is_missing_label(text)))
        else text
        for text, is_none_option in zip(level_labels, none_option_mask, strict=True)
    ]


def _make_choice_findings(
    name: str, counts: IntSeries, unchosen_brands: list[str], chosen_brands: set[str]
) -> list[Finding]:
    """Return a note that the column is a brand choice, and a warning about possible misspellings."""
    other_counts = counts.drop(list(chosen_brands))
    message = make_message(
        "“{column}” was read as the brand that each respondent chose. Of {people} answers, {others} name "
        "none of the study's brands, and count as choosing none of them.",
        column=name,
        people=int(counts.sum()),
        others=int(other_counts.sum()),
    )
    short_message = make_message("“{column}” was read as the brand that each respondent chose.", column=name)
    findings = [Finding("choice", message if other_counts.sum() else short_message, (name,), "note")]
    if unchosen_brands and (frequent_others := list(other_counts.index[other_counts >= MIN_CELL_SIZE])):
        message = make_message(
            "In “{column}”, nobody chose {brands}, while some chose {others}. If any of those are the same "
            "brand, join them in `brand_names`.",
            column=name,
            brands=unchosen_brands,
            others=frequent_others,
        )
        findings.append(Finding("choice", message, (name,)))
    return findings
