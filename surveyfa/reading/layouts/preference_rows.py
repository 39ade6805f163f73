"""Handle a long table whose ratings and preferences for a brand are on separate rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveyfa.core.series import StrSeries
from surveyfa.reading.layouts import roles, tracker
from surveyfa.reading.layouts.brand_names import reject_split_brands


def reject_split_brand_rows(brand: StrSeries, is_answered: roles.RowMask, preferences: pd.DataFrame) -> None:
    """Raise `SurveyError` if a brand's ratings and preferences are on rows with different spellings.

    This happens in a table joined from two questions.
    """
    has_preference = preferences.notna().groupby(brand.to_numpy()).any()
    rated_brands = set(brand[is_answered].unique())
    questions_by_brand = {str(name): set(row.index[row]) for name, row in has_preference.iterrows()}
    missing_questions = {
        name: set(preferences.columns) - questions_by_brand[name]
        for name in questions_by_brand
        if name in rated_brands
    }
    reject_split_brands(
        missing_questions,
        {name: questions for name, questions in questions_by_brand.items() if name not in rated_brands},
    )


def merge_preference_rows(
    role_columns: Mapping[str, StrSeries],
    is_rated: roles.RowMask,
    is_unrated: roles.RowMask,
    preferences: pd.DataFrame,
) -> roles.RowMask:
    """Copy preferences from unrated rows to the rated row of the same respondent and brand, in place.

    Returns the mask of the rows that were copied from.
    """
    pairs = pd.MultiIndex.from_arrays(
        [tracker.nest_respondents_in_waves(role_columns)["respondent"], role_columns["brand"]]
    )
    targets, sources = np.flatnonzero(is_rated)[~pairs[is_rated].duplicated()], np.flatnonzero(is_unrated)
    match_indices = pairs[targets].get_indexer(pairs[sources])
    sources, targets = sources[match_indices >= 0], targets[match_indices[match_indices >= 0]]
    values = preferences.to_numpy()
    is_mergeable = (np.isnan(values[sources]) | np.isnan(values[targets])).all(axis=1)
    preferences.iloc[targets[is_mergeable]] = np.fmax(values[sources], values[targets])[is_mergeable]
    return np.isin(np.arange(len(pairs)), sources[is_mergeable])
