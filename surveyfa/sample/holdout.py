"""The holdout sample, so that a model is confirmed on respondents who were not used to find it."""

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.series import BoolSeries
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Ints
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import encode_in_natural_order
from surveyfa.sample.membership import find_groups


def draw_holdout(cases: Cases, settings: Settings) -> Bools | None:
    """Return the (n,) mask of holdout rows, or None without `holdout`.

    Respondents are drawn before `drop`, stratified by group. Each group contributes its share to within one
    respondent.
    """
    if not settings.holdout:
        return None
    respondent_groups = np.zeros(cases.respondent_index.max() + 1, int)
    if membership := find_groups(cases, {}, []):
        respondent_groups[cases.respondent_index[cases.is_analysed]] = membership.codes[cases.is_analysed]
    shuffled = np.random.default_rng([settings.seed, 3]).permutation(_sort_by_identifier(cases))
    stratified_order = shuffled[np.argsort(respondent_groups[shuffled], kind="stable")]
    cumulative_quota = np.floor(settings.holdout * np.arange(len(stratified_order) + 1) + 0.5)
    holdout_respondents = stratified_order[np.diff(cumulative_quota) > 0]
    holdout_count = len(holdout_respondents)
    exploratory_count = len(stratified_order) - holdout_count
    if min(exploratory_count, holdout_count) <= len(cases.items):
        raise SurveyError(
            f"`holdout={settings.holdout:g}` leaves {exploratory_count} respondents for the exploratory "
            f"analysis and {holdout_count} for the confirmatory one, but each part needs more than the "
            f"{len(cases.items)} items. Change `holdout`, or remove it."
        )
    return np.isin(cases.respondent_index, holdout_respondents) & cases.is_analysed


def _sort_by_identifier(cases: Cases) -> Ints:
    """Return the respondent indices in ID order, or in file order without a `respondent` column.

    An order based on the responses would give another holdout whenever an item or a cell changed.
    """
    if (respondent := cases.responses.respondent) is None:
        return cases.respondents
    ranks = np.zeros(cases.respondent_index.max() + 1, int)
    ranks[cases.respondent_index] = encode_in_natural_order(respondent)[0]
    return cases.respondents[np.argsort(ranks[cases.respondents], kind="stable")]


def select_holdout_rows(drawn_mask: Bools, cases: Cases) -> Bools:
    """Return the mask of the drawn holdout rows that are still analysed after `drop`."""
    return drawn_mask & cases.is_analysed


def select_exploratory_cases(cases: Cases, holdout_mask: Bools | None) -> Cases:
    """Return the cases for exploratory analysis: `cases` without any holdout rows."""
    return cases if holdout_mask is None else cases.exclude_rows(holdout_mask)


def label_holdout(holdout_mask: Bools, cases: Cases) -> BoolSeries:
    """Return `holdout_mask` as a Series on the index of the responses."""
    return pd.Series(holdout_mask, cases.responses.data.index, name="holdout")
