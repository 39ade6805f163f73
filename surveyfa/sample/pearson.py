"""Pearson moments of the responses, and checks that the data can be factored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import format_list, make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints, get_diagonal, get_off_diagonal
from surveyfa.numerics.correlation.dependence import (
    ROUNDING_VARIANCE,
    choose_items_to_drop,
    find_dependent_items,
    find_null_space_items,
)
from surveyfa.numerics.correlation.effective_counts import (
    compute_centred_counts,
    compute_design_effects,
    compute_effective_counts,
    compute_noise_skew,
    compute_respondent_variances,
)
from surveyfa.numerics.correlation.moments import compute_pairwise_moments
from surveyfa.sample.cases import Cases
from surveyfa.sample.screening import format_screening_clause

MIN_PAIR_COUNT = 3


@dataclass(frozen=True, eq=False)
class PearsonMoments:
    """The items' weighted Pearson moments, effective sample sizes and singularity diagnostics."""

    correlations: Floats
    means: Floats
    covariances: Floats
    """Each with its pair's effective count minus one as the denominator."""
    effective_counts: Floats
    """(p, p): each pair's effective sample size, which every test and null distribution uses."""
    dependent_items: tuple[str, ...]
    """The linearly dependent items: one is a copy or a total of the others."""
    has_too_few_rows: bool
    """Whether there are no more independent rows than items."""
    noise_skew: float = 1.0
    """The skewness of the null eigenvalues, relative to that of complete, unweighted data."""
    overlap: Floats | None = None
    """With missing values, entry (i, j) is the share of item i's weight that also answers item j."""
    constant_sum: float | None = None
    """The sum of `dependent_items`, if it is the same in every row."""

    @property
    def standard_deviations(self) -> Floats:
        return np.sqrt(get_diagonal(self.covariances))

    @cached_property
    def effective_n(self) -> float:
        """The harmonic mean of the effective counts of all pairs of items."""
        return self.compute_effective_n(np.arange(len(self.effective_counts)))

    def compute_effective_n(self, item_indices: Ints) -> float:
        """Return the harmonic mean of the effective counts of these items' pairs, or NaN without a pair."""
        counts = get_off_diagonal(self.effective_counts[np.ix_(item_indices, item_indices)])
        return round(len(counts) / float((1 / counts).sum()), 9) if len(counts) else np.nan

    @property
    def is_singular(self) -> bool:
        return self.has_too_few_rows or bool(self.dependent_items)


def compute_pearson_correlations(cases: Cases, settings: Settings) -> PearsonMoments:
    """Return the Pearson moments under pairwise deletion, or those of a supplied matrix.

    The effective counts allow for weights, centring and repeated rows. Raises `SurveyError` for a constant
    item or a pair without a correlation.
    """
    p = len(cases.items)
    if cases.responses.matrix is not None:
        input_matrix, n = cases.responses.matrix.to_numpy(), float(settings.sample_size or 0)
        return PearsonMoments(
            input_matrix,
            np.zeros(p),
            input_matrix,
            np.full((p, p), n),
            cases.get_item_names(find_null_space_items(input_matrix)),
            n <= p,
        )
    moments = compute_pairwise_moments(cases.values, cases.weights)
    correlations, totals = moments.correlations[0], moments.totals[0]
    counts = compute_effective_counts(cases.values, cases.weights, totals)
    _reject_constant_items(cases, np.isnan(get_diagonal(correlations)), settings)
    _reject_undefined_pairs(cases, np.isnan(correlations), counts < MIN_PAIR_COUNT - 1e-9)
    covariances = moments.covariances[0] / (1 - 1 / counts)
    influence = cases.weights
    if cases.is_centred:
        counts = compute_centred_counts(cases.values, cases.weights, cases.occasion_index, totals)
        influence = influence * compute_respondent_variances(cases.values, cases.occasion_index)
    cluster_index = _index_repeated_ratings(cases) if cases.is_centred else cases.cluster_index
    if cluster_index is not None:
        standardised = (cases.values - moments.means[0]) / np.sqrt(get_diagonal(covariances))
        counts = np.maximum(counts / compute_design_effects(standardised, cases.weights, cluster_index), 2)
    has_too_few_rows = _count_independent_rows(cases, settings) <= p
    dependent = (
        ()
        if has_too_few_rows
        else cases.get_item_names(find_dependent_items(cases.values, cases.is_answered, correlations))
    )
    skew = compute_noise_skew(cases.is_answered, influence)
    overlap = totals / get_diagonal(totals)[:, None] if cases.complete_row_count < cases.row_count else None
    constant_sum = _find_constant_sum(cases, dependent)
    return PearsonMoments(
        correlations,
        moments.means[0],
        covariances,
        counts,
        dependent,
        has_too_few_rows,
        skew,
        overlap,
        constant_sum,
    )


def _find_constant_sum(cases: Cases, items: tuple[str, ...]) -> float | None:
    """Return the constant row total of `items`, as in point allocations and ranks, or None.

    Two items with a constant sum are a reflected copy instead, and give None.
    """
    if len(items) < 3:
        return None
    item_responses = cases.responses.data.loc[cases.is_analysed, list(items)].dropna()
    for item in items:
        if (coding := cases.responses.codings[item]).is_reflected and coding.scale:
            item_responses[item] = sum(coding.scale) - item_responses[item]
    totals = item_responses.sum(axis=1)
    return float(totals.median()) if totals.var() <= ROUNDING_VARIANCE * item_responses.var().sum() else None


def require_enough_rows(cases: Cases, settings: Settings) -> None:
    """Raise `SurveyError` for under 3 items or, for common factors, no more rows than items.

    It runs before `compute_pearson_correlations`, since too few rows cause many of the errors that that
    raises.
    """
    row_count, p = _count_independent_rows(cases, settings), len(cases.items)
    if p < 3:
        raise SurveyError(
            f"Factor analysis needs at least 3 items, and `items` selects {p}: "
            f"{format_list(list(cases.items))}."
        )
    if row_count <= p and settings.extraction != "principal":
        qualifier = " after centring within respondent" if cases.is_centred else ""
        qualifier += (
            " after listwise deletion" if settings.missing == "listwise" and not settings.sample_size else ""
        )
        qualifier += format_screening_clause(cases.exclusion_counts)
        raise SurveyError(
            f"There are {row_count} usable rows{qualifier} for {p} items. Factor analysis needs more rows "
            "than items, and is stable only with several times as many. Add respondents, use fewer `items`, "
            "or set `extraction` to principal for a description without tests. If each row holds a brand's "
            "means, set `brand` to the column of names."
        )


def require_independent_items(pearson: PearsonMoments, settings: Settings, findings: list[Finding]) -> None:
    """Reject linearly dependent items for common factors; otherwise add a finding if singular."""
    if pearson.constant_sum is not None and settings.extraction != "principal":
        raise SurveyError(
            f"The items {_format_dependent_items(pearson.dependent_items)} add up to a constant "
            f"({pearson.constant_sum:g}) in every row, as point allocations and ranks do. Such "
            f"ipsative data have no common factors for `extraction='{settings.extraction}'` to estimate, "
            "even if one item is removed. Set `extraction` to principal (--extraction principal) to describe "
            "the trade-offs between the items."
        )
    if pearson.dependent_items and settings.extraction != "principal":
        cause = "are linearly dependent: one is a total, mean or copy of others"
        cause = "are copies of each other" if len(pearson.dependent_items) == 2 else cause
        raise SurveyError(
            f"The items {_format_dependent_items(pearson.dependent_items)} {cause}. Common factors do not "
            "exist for them. Leave the derived column out of `items`, or set `extraction` to principal."
        )
    if pearson.constant_sum is not None:
        message = make_message(
            "{items} add up to a constant ({total}), so KMO and Bartlett's test are undefined, and the "
            "correlations are negatively biased. Read each component as a trade-off between its two ends.",
            items=pearson.dependent_items,
            total=pearson.constant_sum,
        )
        findings.append(Finding("singular", message, pearson.dependent_items))
    elif pearson.dependent_items:
        message = make_message(
            "One of {items} is a copy or a total of others, so KMO and Bartlett's test are undefined and "
            "that content counts twice. Leave the derived column out of `items`.",
            items=pearson.dependent_items,
        )
        findings.append(Finding("singular", message, pearson.dependent_items))
    elif pearson.has_too_few_rows:
        message = make_message(
            "There are no more rows than items, so KMO and Bartlett's test are undefined. The results "
            "describe these rows and may not hold for others."
        )
        findings.append(Finding("singular", message))


def _format_dependent_items(items: tuple[str, ...]) -> str:
    """Return `items` joined by commas; of over 30, the first and last five, where a total usually is."""
    return ", ".join(items if len(items) <= 30 else (*items[:5], "...", *items[-5:]))


def _index_repeated_ratings(cases: Cases) -> Ints | None:
    """Return each row's respondent-brand index if any such pair recurs across waves, else None.

    A returning respondent's ratings of one brand are correlated, and so form a cluster.
    """
    if cases.responses.wave is None or cases.responses.brand is None:
        return None
    brand_codes = pd.factorize(cases.responses.brand, use_na_sentinel=False)[0]
    pair_index = pd.factorize(cases.respondent_index * (brand_codes.max() + 1) + brand_codes)[0]
    return pair_index if np.bincount(pair_index, cases.is_analysed).max() > 1 else None


def _count_independent_rows(cases: Cases, settings: Settings) -> int:
    """Return the correlations' degrees of freedom plus one; centring costs one for each occasion."""
    mean_count = (
        int(np.count_nonzero(np.bincount(cases.occasion_index, cases.is_analysed))) if cases.is_centred else 1
    )
    return settings.sample_size or cases.row_count - mean_count + 1


def _reject_constant_items(cases: Cases, is_constant: Bools, settings: Settings) -> None:
    if not is_constant.any():
        return
    items = list(cases.get_item_names(is_constant))
    qualifier = ""
    if (cases.responses.data[items].nunique() > 1).all():
        is_listwise = settings.missing == "listwise"
        qualifier = (
            " in the rows left after listwise deletion" if is_listwise else " in the rows that are analysed"
        )
        qualifier = " between the brands of any one respondent" if cases.is_centred else qualifier
    qualifier += format_screening_clause(cases.exclusion_counts)
    raise SurveyError(
        f"The responses to {format_list(items)} do not vary{qualifier}, so their correlations are "
        f"undefined. Leave {format_list(items)} out of `items`."
    )


def _reject_undefined_pairs(cases: Cases, is_undefined: Bools, has_too_few_rows: Bools) -> None:
    """Raise `SurveyError`, naming items to remove, if any pair has no usable correlation."""
    is_invalid = np.triu(is_undefined | has_too_few_rows, 1)
    if not is_invalid.any():
        return
    if cases.complete_row_count == cases.row_count:
        raise SurveyError(
            f"The weights in '{getattr(cases.responses.weight, 'name', '')}' are so unequal that the "
            f"effective sample size is under {MIN_PAIR_COUNT}. Check that `weight` names the correct column."
        )
    pair = np.argwhere(is_invalid)[0]
    cause = (
        f"fewer than {MIN_PAIR_COUNT} respondents answered both"
        if has_too_few_rows[*pair]
        else "one of them does not vary among the respondents who answered both"
    )
    count_sentence = f" In all, {is_invalid.sum()} pairs have none." if is_invalid.sum() > 1 else ""
    # `choose_items_to_drop` breaks ties by dropping the later item, so sort by descending response count.
    order = np.argsort(-cases.is_answered.sum(axis=0), kind="stable")
    dropped_indices = order[choose_items_to_drop((is_invalid | is_invalid.T)[np.ix_(order, order)])]
    items_to_drop = list(cases.get_item_names(np.sort(dropped_indices)))
    raise SurveyError(
        f"{' and '.join(cases.get_item_names(pair))} have no correlation, because {cause}.{count_sentence} "
        f"Leave {format_list(items_to_drop, max_count=None)} out of `items`."
    )
