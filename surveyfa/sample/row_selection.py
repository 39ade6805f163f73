"""Selection of the analysed rows, with the reason for each exclusion."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Message, format_list, make_message, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.numerics.correlation.moments import centre_within_respondent
from surveyfa.reading.result import Responses
from surveyfa.sample.cases import Cases, index_occasions, index_respondents
from surveyfa.sample.dropping import DroppedItems
from surveyfa.sample.screening import ExclusionLog, apply_exclusion_rules, format_screening_clause
from surveyfa.sample.sparse_cells import suppress_sparse_cells


def screen_cases(responses: Responses, settings: Settings, findings: list[Finding]) -> Cases:
    """Return the cases after row exclusions, any centring, and normalisation of the weights.

    Rows are screened on all the items, so that every step of `drop` uses the same respondents. Raises
    `SurveyError` if fewer than 3 rows remain.
    """
    values, respondent_index = responses.data.to_numpy(), index_respondents(responses)
    is_answered = ~np.isnan(values)
    if responses.matrix is not None:
        return Cases(responses, values, is_answered, np.zeros(0), respondent_index, is_centred=False)
    _reject_empty_items(responses, is_answered)
    exclusion_log = ExclusionLog(responses)
    is_usable = _find_usable_rows(responses, is_answered, settings, exclusion_log, findings)
    if settings.exclude:
        responses, is_usable = apply_exclusion_rules(
            responses, is_usable, settings.exclude, exclusion_log, findings
        )
        values = responses.data.to_numpy()
    occasion_index, is_single_rating = index_occasions(responses, respondent_index), None
    is_centred = _should_centre(responses, settings, occasion_index[is_usable], findings)
    rare_brands: tuple[str, ...] = ()
    if responses.is_brand_study and is_usable.any() and not responses.is_brand_means:
        is_usable, rare_brands = _exclude_rare_brands(
            responses, is_usable, respondent_index, is_centred, findings
        )
        exclusion_log.retain_rows(is_usable, "rare-brands")
        if (
            suppressed := suppress_sparse_cells(responses, is_usable, respondent_index, findings)
        ) is not responses:
            responses, values = suppressed, suppressed.data.to_numpy()
            is_answered = ~np.isnan(values)
            is_usable = is_usable & (
                is_answered.all(axis=1) if settings.missing == "listwise" else is_answered.any(axis=1)
            )
            exclusion_log.retain_rows(is_usable, "rare-brands")
    if is_centred:
        values = centre_within_respondent(
            occasion_index, values if is_usable.all() else np.where(is_usable[:, None], values, np.nan)
        )
        is_answered = ~np.isnan(values)
        is_single_rating = is_usable & ~is_answered.any(axis=1)
        is_usable = _find_comparable_rows(is_usable, is_answered, findings)
        exclusion_log.retain_rows(is_usable, "one-brand")
    weights = _compute_row_weights(responses, is_usable, findings)
    exclusion_log.retain_rows(weights > 0, "zero-weights")
    if (row_count := int(np.count_nonzero(weights))) < 3:
        if responses.is_brand_means:
            raise SurveyError(
                f"A map of means needs at least 3 brands, and the data have {row_count}. Add brands, or give "
                "each respondent's ratings."
            )
        cause = " that answer every item (`missing='listwise'`)" if settings.missing == "listwise" else ""
        cause += format_screening_clause(exclusion_log.counts)
        raise SurveyError(f"Correlations need at least 3 usable rows{cause}, and the data have {row_count}.")
    weights /= weights.max()
    weights /= weights.sum() / row_count
    is_answered[weights == 0] = False
    return Cases(
        responses,
        values,
        is_answered,
        weights,
        respondent_index,
        is_centred,
        rare_brands,
        exclusion_log.counts,
        is_single_rating,
    )


def choose_cases(
    cases: Cases, drops: DroppedItems | None, settings: Settings, findings: list[Finding]
) -> Cases:
    """Return the cases that every analysis uses: without dropped items or constant binary items."""
    cases = cases.drop_items(drops.items) if drops and drops.items else cases
    if settings.scales or not (constant_items := _find_constant_binary_items(cases)):
        return cases
    message = make_message(
        "Either nobody or everybody ticks {items}. Such an attribute correlates with nothing, so it is left "
        "out of the $factors and the drivers.",
        items=constant_items,
    )
    findings.append(Finding("constant-items", message, constant_items, "note"))
    reduced_cases = cases.drop_items(constant_items)
    return replace(
        reduced_cases, parent_cases=cases.parent_cases, responses_with_constant_items=cases.responses
    )


def _find_constant_binary_items(cases: Cases) -> tuple[str, ...]:
    """Return the constant 0/1 items of a pick-any list, provided that three other items remain."""
    if not cases.row_count or not (cases.response_ranges == (0, 1)).all(axis=1).any():
        return ()
    values = cases.responses.data.to_numpy()[cases.is_analysed]
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    constant_items = cases.get_item_names((lowest == highest) & np.isin(lowest, (0, 1)))
    return constant_items if len(cases.items) - len(constant_items) >= 3 else ()


def _reject_empty_items(responses: Responses, is_answered: Bools) -> None:
    if empty_items := format_list(list(responses.data.columns[np.flatnonzero(~is_answered.any(axis=0))])):
        raise SurveyError(f"There are no responses to {empty_items}. Leave {empty_items} out of `items`.")


def _find_usable_rows(
    responses: Responses,
    is_answered: Bools,
    settings: Settings,
    exclusion_log: ExclusionLog,
    findings: list[Finding],
) -> Bools:
    """Return the mask of non-blank rows, or of complete rows under listwise deletion."""
    has_response: Bools = np.asarray(is_answered.any(axis=1))
    blank_count = exclusion_log.retain_rows(has_response, "blank")
    message = make_plural_message(
        "{count} row answers no item and is left out.",
        "{count} rows answer no item and are left out.",
        blank_count,
    )
    if settings.wide:
        message = make_message(
            "Not everyone rated every brand. Pairs of respondent and brand without ratings: {count}.",
            count=blank_count,
        )
    _add_exclusion_finding(message, findings)
    if settings.missing != "listwise":
        return has_response
    is_complete: Bools = np.asarray(is_answered.all(axis=1))
    message = make_plural_message(
        "{count} row with a missing value is left out (listwise deletion).",
        "{count} rows with a missing value are left out (listwise deletion).",
        exclusion_log.retain_rows(is_complete, "listwise"),
    )
    _add_exclusion_finding(message, findings)
    return is_complete


def _exclude_rare_brands(
    responses: Responses, is_usable: Bools, respondent_index: Ints, is_centred: bool, findings: list[Finding]
) -> tuple[Bools, tuple[str, ...]]:
    """Return `is_usable` without the brands with under `MIN_CELL_SIZE` raters, and those brands.

    Such a brand's position would disclose its raters' responses, and no test of it would be valid.
    """
    assert responses.brand is not None
    brand_codes, brand_names = pd.factorize(responses.brand, use_na_sentinel=False)
    has_weight = is_usable & (responses.row_weights > 0)
    min_rater_count, is_retained = min(MIN_CELL_SIZE, len(np.unique(respondent_index[has_weight]))), is_usable
    occasion_index = index_occasions(responses, respondent_index)
    while True:  # excluding a brand can leave a respondent with a single rating
        is_counted = (
            is_retained & has_weight & (np.bincount(occasion_index, is_retained)[occasion_index] > is_centred)
        )
        if responses.wave is not None:  # a respondent in several waves counts once
            is_counted[is_counted] = ~pd.Index(
                (respondent_index * len(brand_names) + brand_codes)[is_counted]
            ).duplicated()
        is_rare = is_retained & (np.bincount(brand_codes, is_counted)[brand_codes] < min_rater_count)
        if not is_rare.any():
            break
        is_retained = is_retained & ~is_rare
    if rare_brands := tuple(map(str, brand_names[np.unique(brand_codes[is_usable & ~is_retained])])):
        if not is_retained.any():
            raise SurveyError(
                f"No brand has usable ratings from {min_rater_count} respondents. Check `brand` and "
                "`respondent`, or give one row of means for each brand."
            )
        message = make_message(
            "Brands with ratings from fewer than {least} respondents are left out: {brands}. If one is "
            "another spelling of a brand, join them in `brand_names`.",
            least=min_rater_count,
            brands=rare_brands,
        )
        findings.append(Finding("brands-left-out", message, rare_brands))
    return is_retained, rare_brands


def _find_comparable_rows(is_usable: Bools, has_centred_value: Bools, findings: list[Finding]) -> Bools:
    """Return the mask of rows with a value after centring, and add a finding that counts the rest."""
    is_comparable: Bools = np.asarray(has_centred_value.any(axis=1))
    message = make_plural_message(
        "{count} row is left out, because its respondent rated no other brand to compare it with.",
        "{count} rows are left out, because their respondents rated no other brand to compare them with.",
        int((is_usable & ~is_comparable).sum()),
    )
    _add_exclusion_finding(message, findings)
    return is_comparable


def _compute_row_weights(responses: Responses, is_usable: Bools, findings: list[Finding]) -> Floats:
    """Return the weights, zero outside `is_usable`, and add a finding on usable zero-weight rows."""
    weights = is_usable * responses.row_weights
    message = make_plural_message(
        "{count} row has a weight of zero: it is scored, but not analysed.",
        "{count} rows have a weight of zero: they are scored, but not analysed.",
        int((is_usable & (weights == 0)).sum()),
    )
    _add_exclusion_finding(message, findings)
    return weights


def _should_centre(
    responses: Responses, settings: Settings, occasion_index: Ints, findings: list[Finding]
) -> bool:
    """Return whether to centre within respondent, and add findings on repeated or uncentred rows.

    Centring needs `brand`, `respondent` and `center`, and several rows from at least half of the respondents.
    """
    if responses.respondent is None:
        if responses.is_brand_study and settings.center and not responses.is_brand_means:
            message = make_message(
                "`respondent` is not set, so each row counts as a separate respondent. If respondents rated "
                "several brands, set it: otherwise the slopes confound rater leniency with brand "
                "differences, and the intervals are too narrow."
            )
            findings.append(Finding("not-centred", message))
        return False
    row_counts = np.bincount(occasion_index)
    repeated_count, respondent_count = int((row_counts > 1).sum()), int((row_counts > 0).sum())
    if not responses.is_brand_study and repeated_count:
        message = make_message(
            "Respondents with more than one row: {count}. All their rows are kept, and the tests allow for "
            "them. Remove any duplicates, or set `brand` if the rows are ratings of different things.",
            count=repeated_count,
        )
        findings.append(Finding("repeated-respondents", message))
    if not responses.is_brand_study or not settings.center:
        return False
    if 2 * repeated_count < respondent_count:
        message = make_message(
            "Most respondents rated one brand, so the respondent's mean could not be removed from the "
            "ratings. Part of each $factor and slope may reflect how respondents use the scale."
        )
        findings.append(Finding("not-centred", message))
    return 2 * repeated_count >= respondent_count


def _add_exclusion_finding(message: Message, findings: list[Finding]) -> None:
    """Add a "rows-left-out" finding, unless the count in `message` is zero."""
    if message.values["count"]:
        findings.append(Finding("rows-left-out", message, level="note"))
