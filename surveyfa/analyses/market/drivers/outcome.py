"""The regression data for one preference, reflected if necessary so that higher is preferred."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import ScaleEnd
from surveyfa.numerics.arrays import Bools, Floats, Ints, get_diagonal
from surveyfa.numerics.correlation.moments import centre_within_respondent, compute_pairwise_moments
from surveyfa.numerics.inference.wald import compute_margin, compute_two_sided_p
from surveyfa.numerics.positioning.regression import RegressionSlopes, fit_preference_regression
from surveyfa.numerics.positioning.slope_tests import ClusteredRegression, prepare_regression
from surveyfa.sample.cases import Cases

MIN_NEGATIVE_CORRELATION_SIZE = 0.1
"""A small correlation, by Cohen's convention."""
MAX_NEGATIVE_ITEM_SHARE = 0.75
"""Below this share, negative correlations are plausible, since attributes like "watery" are undesirable."""
MIN_EXCESS_RESPONDENTS = 3
"""The slopes' standard errors need this many more respondents than there are predictors."""


@dataclass(frozen=True, eq=False)
class PreferenceOutcome:
    """The rows that have scores and a response to one preference, with higher values preferred."""

    name: str
    best: ScaleEnd
    row_indices: Ints
    scores: Floats
    preference: Floats
    weights: Floats
    respondent_index: Ints
    is_centred: bool
    occasion: Ints
    """Each row's respondent-by-wave code, which defines the groups for centring."""
    is_choice: bool

    @property
    def sign(self) -> int:
        """-1 if the preference was reflected, and otherwise 1."""
        return -1 if self.best == "low" else 1

    @cached_property
    def regression_arrays(self) -> tuple[Floats, Floats]:
        """The (rows, k) scores and the preference, re-centred because missing preferences remove rows."""
        combined = np.column_stack([self.scores, self.preference])
        combined = centre_within_respondent(self.occasion, combined) if self.is_centred else combined
        return combined[:, :-1], combined[:, -1]

    def fit_slopes(self, subset: Ints | slice = slice(None)) -> RegressionSlopes | None:
        """Regress the preference on the scores in the rows `subset`, with cluster-robust covariance.

        Return None if there are too few respondents, the preference is constant, or the scores are collinear.
        """
        scores, preference = (array[subset] for array in self.regression_arrays)
        respondent_index, k = self.respondent_index[subset], scores.shape[1]
        if len(np.unique(respondent_index)) < compute_min_respondents(k) or np.ptp(preference) == 0:
            return None
        return (
            fit_preference_regression(scores, preference, self.weights[subset], respondent_index)
            if _has_full_rank(scores)
            else None
        )

    def prepare_regression(self, subset: Ints | slice = slice(None)) -> ClusteredRegression:
        """Return the regression data of the rows `subset`, for score tests and influence functions."""
        scores, preference = (array[subset] for array in self.regression_arrays)
        return prepare_regression(scores, preference, self.weights[subset], self.respondent_index[subset])


def compute_min_respondents(predictor_count: int) -> int:
    """Return the number of respondents that a regression on `predictor_count` predictors requires."""
    return max(predictor_count + MIN_EXCESS_RESPONDENTS, MIN_CELL_SIZE)


def find_usable_rows(cases: Cases, is_known: Bools) -> Bools:
    """Return a mask of the analysed rows in `is_known`. Centring needs two per respondent and wave."""
    is_usable = cases.is_analysed & is_known
    return (
        is_usable & (np.bincount(cases.occasion_index, is_usable)[cases.occasion_index] > 1)
        if cases.is_centred
        else is_usable
    )


def select_outcome(cases: Cases, scores: Floats, preference_name: str) -> PreferenceOutcome:
    """Return the rows with complete `scores` and a response to the preference.

    In a brand study, raise `SurveyError` if no rated row has the preference, or if it appears reversed.
    """
    preference = cases.get_preference(preference_name)
    best = cases.responses.best_ends.get(preference_name, "high")
    is_usable = find_usable_rows(cases, ~np.isnan(preference) & ~np.isnan(scores).any(axis=1))
    row_indices = np.flatnonzero(is_usable)
    if not len(row_indices) and cases.responses.is_brand_study:
        _reject_disjoint_samples(preference_name, ~np.isnan(preference), cases.is_analysed)
    outcome = PreferenceOutcome(
        preference_name,
        best,
        row_indices,
        scores[row_indices],
        preference[row_indices],
        cases.weights[row_indices],
        cases.respondent_index[row_indices],
        cases.is_centred,
        cases.occasion_index[row_indices],
        preference_name in cases.responses.choices,
    )
    if (
        cases.responses.is_brand_study
        and preference_name not in cases.responses.preferences_with_declared_best
        and len(row_indices)
    ):
        _reject_reversed_preference(outcome, cases)
    return outcome


def _reject_disjoint_samples(preference_name: str, has_preference: Bools, is_analysed: Bools) -> None:
    """Raise `SurveyError` if the preference occurs only in rows that have no analysed ratings."""
    if has_preference.any() and not has_preference[is_analysed].any():
        raise SurveyError(
            f"No row has both item ratings and the preference '{preference_name}'. If they come from "
            "separate samples, such as a sensory panel and consumers, set `external_preference`."
        )


def _reject_reversed_preference(outcome: PreferenceOutcome, cases: Cases) -> None:
    """Raise `SurveyError` if the preference correlates negatively with most of the items.

    Most brand attributes are desirable, so that suggests that `best` names the wrong end of the scale.
    """
    ratings = cases.values[outcome.row_indices] * cases.keying_signs
    correlations = compute_pairwise_moments(
        np.column_stack([outcome.regression_arrays[1], ratings]), outcome.weights
    ).correlations[0, 0, 1:]
    threshold = max(MIN_NEGATIVE_CORRELATION_SIZE, 2 / np.sqrt(len(outcome.row_indices) + 3))
    negative_count = int((correlations < -threshold).sum())
    if negative_count >= MAX_NEGATIVE_ITEM_SHARE * len(correlations):
        raise SurveyError(
            f"With `best='{outcome.best}'`, the preference '{outcome.name}' falls as {negative_count} of the "
            f"{len(correlations)} ratings rise, so its scale may be reversed. Set `best` to 'low' if "
            "the lowest value is the most preferred, or to 'high' if the highest is."
        )


def tabulate_coefficients(slopes: RegressionSlopes, factors: pd.Index) -> pd.DataFrame:
    """Return each slope's estimate, standard error, 95% interval and two-sided p-value."""
    estimates = slopes.estimates
    standard_errors = np.sqrt(abs(get_diagonal(slopes.covariance)))
    margins = compute_margin(standard_errors, slopes.residual_df)
    p_values = compute_two_sided_p(estimates, standard_errors, slopes.residual_df)
    columns = {
        "estimate": estimates,
        "se": standard_errors,
        "lower": estimates - margins,
        "upper": estimates + margins,
    }
    return pd.DataFrame({**columns, "p_value": p_values}, factors)


def _has_full_rank(scores: Floats) -> bool:
    return bool(np.linalg.eigvalsh(np.atleast_2d(np.cov(scores.T)))[0] > 1e-10)


def fit_descriptive_slopes(outcome: PreferenceOutcome) -> RegressionSlopes | None:
    """Regress brand means without standard errors, or return None if the slopes are not identified.

    The brands are treated as the population, so their slopes have no sampling error.
    """
    k = outcome.scores.shape[1]
    if len(outcome.row_indices) <= k or np.ptp(outcome.preference) == 0 or not _has_full_rank(outcome.scores):
        return None
    return fit_preference_regression(outcome.scores, outcome.preference, outcome.weights, None)
