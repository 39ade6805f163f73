"""Choose the confirmatory model's specification, rows and estimator."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.analyses.measurement.confirmation.result import GENERAL
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.sample import Estimator
from surveyfa.reading.selection import NameResolver
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.scales import Scales

MAX_ITEM_COUNT, MAX_COMPLETE_ITEM_COUNT = 150, 200
"""The second is for maximum likelihood with no missing values. Either can take about a gigabyte."""


@dataclass(frozen=True, eq=False)
class CfaDesign:
    """The cases, scales, model and estimator of a confirmatory analysis."""

    cases: Cases
    scales: Scales
    item_indices: Ints
    """The indices in `cases.items` of the items that are in a scale."""
    model: CfaModel
    estimator: Estimator
    is_requested: bool
    """False if only `group` triggers the model. A failure to fit it is then a note, not a warning."""

    @cached_property
    def items(self) -> pd.Index:
        """The names of the model's items."""
        return self.cases.items[self.item_indices]

    @cached_property
    def signs(self) -> Floats:
        """The multiplier (1 or -1) that keys each item of `cases.values`.

        An item in two scales is reversed only if both reverse it.
        """
        original_signs = self.cases.keying_signs[self.item_indices]
        return np.where(self.keys.max(axis=1) > 0, 1, -1) * original_signs

    @cached_property
    def keys(self) -> Floats:
        """(items, scales) scoring keys, relative to the items' original direction."""
        return self.scales.keys[self.item_indices] * self.cases.keying_signs[self.item_indices, None]

    @cached_property
    def keyed_responses(self) -> Floats:
        """(analysed rows, items) responses, multiplied by `signs`."""
        return self.cases.values[np.ix_(self.cases.is_analysed, self.item_indices)] * self.signs

    @property
    def weights(self) -> Floats | None:
        """The analysed rows' weights, or None without a `weight`."""
        return None if self.cases.responses.weight is None else self.cases.weights[self.cases.is_analysed]

    def get_factor_names(self, model: CfaModel) -> list[str]:
        """Return the scale names, followed by GENERAL if `model` has a general factor."""
        return [*self.scales.names, GENERAL][: model.factor_count]


def choose_confirmation_cases(
    cases: Cases, holdout_mask: Bools | None, settings: Settings, findings: list[Finding]
) -> Cases | None:
    """Return the cases to fit the model to, which are the holdout rows if there are any.

    Return None if the settings call for no model, or if the data do not have one row per respondent.
    """
    is_requested = bool(settings.scales) or holdout_mask is not None
    if not is_requested and (
        not settings.group or cases.responses.is_brand_study or settings.extraction == "principal"
    ):
        return None
    if len(cases.respondents) < cases.row_count or cases.is_brand_means:
        reason = make_message("its tests need one row for each respondent")
        findings.append(make_not_confirmed_finding(reason, is_requested))
        return None
    return cases if holdout_mask is None else cases.exclude_rows(~holdout_mask)


def get_configured_estimator(cases: Cases, settings: Settings) -> Estimator | None:
    """Return the estimator that the settings determine, or None if it depends on the correlations.

    Raises SurveyError for `ml` with a `weight`.
    """
    if settings.estimator == "ml" and cases.responses.weight is not None:
        raise SurveyError(
            f"`estimator='ml'` gives invalid standard errors with `weight='{cases.responses.weight.name}'`. "
            "Use `'mlr'`."
        )
    if settings.estimator == "auto":
        return "ml" if settings.sample_size else None
    return settings.estimator


def infer_estimator(correlation: CorrelationEstimate) -> Estimator:
    """Return `wlsmv` for polychoric correlations, and `mlr` otherwise."""
    return "wlsmv" if correlation.method == "polychoric" else "mlr"


def build_cfa_design(
    cases: Cases, scales: Scales, estimator: Estimator, settings: Settings, findings: list[Finding]
) -> CfaDesign | None:
    """Return the design for the scales with two or more items.

    With no such scale, or too many items, add a finding and return None. Declared scales with too many items
    raise SurveyError.
    """
    is_requested = scales.is_declared or bool(settings.holdout)
    scales = scales.filter_by_size(2)
    item_indices = np.flatnonzero(scales.keys.any(axis=1))
    max_item_count = (
        MAX_ITEM_COUNT
        if estimator == "wlsmv" or cases.complete_row_count < cases.row_count
        else MAX_COMPLETE_ITEM_COUNT
    )
    if len(item_indices) > max_item_count and scales.is_declared:
        raise SurveyError(
            f"`scales` has {len(item_indices)} items, but a confirmatory model can have at most "
            f"{MAX_ITEM_COUNT} items, or {MAX_COMPLETE_ITEM_COUNT} with maximum likelihood and no missing "
            "values. Confirm a subset of the scales at a time."
        )
    if len(item_indices) > max_item_count or not len(item_indices):
        reason = (
            make_message("it would have over {most} items", most=max_item_count)
            if len(item_indices)
            else make_message("no factor has at least two indicators")
        )
        findings.append(make_not_confirmed_finding(reason, is_requested))
        return None
    if settings.structure != "correlated" and GENERAL in scales.names:
        raise SurveyError(
            f"The scale name '{GENERAL}' is reserved for the general factor of "
            f"`structure={settings.structure!r}`. Rename that scale."
        )
    model = CfaModel(
        scales.keys[item_indices] != 0,
        _resolve_correlated_errors(cases, item_indices, settings),
        settings.structure,
    )
    return CfaDesign(cases, scales, item_indices, model, estimator, is_requested)


def make_not_confirmed_finding(reason: Message, is_requested: bool) -> Finding:
    """Return the finding that no model was fitted: a warning if `is_requested`, or else a note."""
    message = make_message("No confirmatory model was fitted, because {why}.", why=reason)
    return Finding("not-confirmed", message, level="warning" if is_requested else "note")


def _resolve_correlated_errors(
    cases: Cases, item_indices: Ints, settings: Settings
) -> tuple[tuple[int, int], ...]:
    """Return `settings.correlated_errors` as distinct, sorted pairs of the model's item indices.

    A pair is omitted if either item was dropped or is in no scale.
    """
    names = NameResolver(cases.before_dropping.items, "column among the `items`")
    items = list(cases.items[item_indices])
    pairs = []
    for configured_pair in settings.correlated_errors:
        first, second = (names.require_name(item, "correlated_errors") for item in configured_pair)
        if first == second:
            raise SurveyError(f"`correlated_errors` pairs '{first}' with itself. Give two different items.")
        if first in items and second in items:
            low, high = sorted((items.index(first), items.index(second)))
            pairs.append((low, high))
    return tuple(dict.fromkeys(pairs))
