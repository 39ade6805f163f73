"""Handle a tracking study, whose file holds several waves of a brand study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.series import AnySeries, StrSeries
from surveyfa.reading.formats.columns import RawColumn
from surveyfa.reading.layouts.roles import NA_TEXT, RowMask
from surveyfa.reading.layouts.wave_order import sort_chronologically
from surveyfa.reading.result import Coding

MIDNIGHT_SUFFIX = " 00:00:00"


def order_waves(wave: AnySeries, column: RawColumn, findings: list[Finding]) -> AnySeries:
    """Return `wave` with its categories in chronological order, by the file's codes or else by labels.

    Appends a warning to `findings` if the labels do not determine the order.
    """
    if all(label.endswith(MIDNIGHT_SUFFIX) for label in wave.cat.categories):
        wave = wave.cat.rename_categories(lambda label: label.removesuffix(MIDNIGHT_SUFFIX))
    wave, column = wave.where(wave != NA_TEXT), column.encode_levels()
    row_indices = np.flatnonzero(wave.notna())
    codes = wave.cat.codes.to_numpy()[row_indices]
    first_rows = row_indices[~pd.Index(codes).duplicated()]
    labels = wave.iloc[first_rows].tolist()
    cells = [(column.levels or ())[i] for i in column.values[first_rows]]
    if column.is_ordered or (column.value_labels and not any(isinstance(cell, str) for cell in cells)):
        ranks = column.values[first_rows] if column.is_ordered else cells
        return wave.cat.set_categories([labels[i] for i in np.argsort(ranks)], ordered=True)
    order, is_unambiguous = sort_chronologically(
        labels, is_sorted=int(np.count_nonzero(np.diff(codes))) < len(labels)
    )
    if not is_unambiguous and len(order) > 1:
        message = make_message(
            "The labels in “{column}” leave the waves' order open. They were taken as {waves}. If that is "
            "wrong, number them.",
            column=wave.name,
            waves=order,
        )
        findings.append(Finding("wave-order", message, tuple(order)))
    return wave.cat.set_categories(order, ordered=True)


def nest_respondents_in_waves(role_columns: Mapping[str, StrSeries]) -> Mapping[str, AnySeries]:
    """Return `role_columns` with each combination of respondent and wave as a separate respondent."""
    if "wave" not in role_columns or "respondent" not in role_columns:
        return role_columns
    respondent_codes, wave_codes = (
        role_columns[role].cat.codes.to_numpy(np.int64) for role in ("respondent", "wave")
    )
    occasions = pd.Series(
        respondent_codes * (wave_codes.max() + 2) + wave_codes, role_columns["wave"].index
    ).where(respondent_codes >= 0)
    return {**role_columns, "respondent": occasions.astype("category")}


def clear_unasked_checkboxes(
    data: pd.DataFrame,
    codings: Mapping[str, Coding],
    role_columns: Mapping[str, StrSeries],
    is_kept: RowMask,
    findings: list[Finding],
) -> None:
    """Set to NaN, in place, each brand or item that nobody selected in a wave but somebody did elsewhere.

    This applies only if a blank means "not selected", where an unasked question would seem to fall to 0%.
    """
    if not all("" in coding.labels for coding in codings.values()):
        return
    is_selected = (data == [not coding.reverse for coding in codings.values()]) & is_kept[:, None]
    wave, brand = (role_columns[role].cat.codes.to_numpy() for role in ("wave", "brand"))
    is_item_unasked = ~is_selected.groupby(wave).transform("any") & is_selected.any()
    has_selection = is_selected.any(axis=1)
    is_selected_in_wave = has_selection.groupby([wave, brand]).transform("any")
    is_brand_unasked = ~is_selected_in_wave & has_selection.groupby(brand).transform("any")
    is_counted = is_kept & (wave >= 0) & (brand >= 0)
    names = [
        *role_columns["brand"][is_brand_unasked & is_counted].unique(),
        *data.columns[is_item_unasked[is_counted].any()],
    ]
    if names:
        data.mask(is_item_unasked | is_brand_unasked.to_numpy()[:, None], inplace=True)
        message = make_message(
            "In a wave in which nobody ticked them, these were taken as not asked: {names}.", names=names
        )
        findings.append(Finding("not-asked", message, tuple(names), "note"))
