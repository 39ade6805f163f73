"""Tucker's congruence of each group's factors with the pooled ones, and the groups' mean factor scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.retention.candidates import ExtractionMethod
from surveyfa.analyses.measurement.confirmation.result import Invariance
from surveyfa.analyses.measurement.groups.result import MIN_CONGRUENCE, GroupSolutions
from surveyfa.core.cutoffs import MIN_CELL_SIZE, SIGNIFICANCE_LEVEL
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints, get_diagonal, group_rows_by_code
from surveyfa.numerics.efa.resampling import compute_congruence
from surveyfa.numerics.efa.rotation import solve_procrustes
from surveyfa.numerics.inference.wald import estimate_means_with_margins
from surveyfa.numerics.progress import iter_with_progress
from surveyfa.numerics.threads import make_slices, map_parallel
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import assign_respondent_groups
from surveyfa.sample.membership import GroupMembership
from surveyfa.sample.withholding import suppress_group_members

MIN_PERMUTATION_COUNT, PERMUTATION_BATCH_SIZE = 99, 20
MAX_SUBSAMPLE_SIZE = 2000
"""In respondents. Sampling error barely lowers congruence above it, and a smaller size is conservative."""
SUBSAMPLE_SIZE_RATIO = 1.1
"""Groups whose sizes are within this ratio share one null distribution."""


def compare_groups(
    membership: GroupMembership,
    model: FactorModel,
    scores: Floats,
    invariance: Invariance | None,
    settings: Settings,
    findings: list[Finding],
) -> GroupSolutions:
    """Return each group's loadings, their congruence with the pooled ones, and mean factor scores.

    A group is fitted only if it has more independent rows than items. No finding is added if the `invariance`
    test supports equal loadings and covers every group that differs. Centred ratings have no group means.
    """
    cases, labels = model.cases, membership.labels
    group_rows = group_rows_by_code(membership.codes, len(labels))
    independent_row_counts = np.array(list(map(len, group_rows))) - (membership.sizes - 1) * cases.is_centred
    fittable_indices = np.flatnonzero(independent_row_counts > len(cases.items))
    patterns, fitted_subset = _fit_aligned_patterns(
        model, [group_rows[group_index] for group_index in fittable_indices], settings
    )
    fitted_indices = fittable_indices[fitted_subset]
    congruences = np.full((len(labels), len(model.factors)), np.nan)
    congruences[fitted_indices] = get_diagonal(compute_congruence(patterns, model.pattern))
    projected_congruences = np.full_like(congruences, np.nan)
    projected_congruences[fitted_indices] = _compute_projected_congruence(patterns, model)
    variance_ratios = np.ones(len(labels))
    variance_ratios[fitted_indices] = _compute_variance_ratios(patterns, model)
    is_different = _test_congruence(model, group_rows, projected_congruences, variance_ratios, settings)
    groups = GroupSolutions(
        sizes=pd.Series(membership.sizes, labels),
        congruence=pd.DataFrame(congruences, labels, model.factors),
        differs=pd.DataFrame(is_different, labels, model.factors),
        loadings=dict(zip(labels[fitted_indices], map(model.make_item_frame, patterns), strict=True)),
        withheld=membership.withheld_count,
    )
    # The invariance test takes precedence for the groups that it includes. If it rejects equal loadings,
    # congruence identifies the groups and factors that differ.
    differing_groups = labels[groups.differs.any(axis=1).to_numpy()]
    if (
        invariance is None
        or invariance.level == "configural"
        or not differing_groups.isin(invariance.sizes.index).all()
    ):
        _report_group_differences(groups, findings)
    return groups if cases.is_centred else _add_group_means(groups, model, membership, scores)


def _add_group_means(
    groups: GroupSolutions, model: FactorModel, membership: GroupMembership, scores: Floats
) -> GroupSolutions:
    """Return `groups` with mean factor scores and 95% intervals; NaN below `MIN_CELL_SIZE`."""
    cases, name = model.cases, str(getattr(model.cases.responses.group, "name", ""))
    codes = suppress_group_members(
        cases,
        name,
        assign_respondent_groups(cases, membership.codes)[0],
        ~np.isnan(scores) & cases.is_analysed[:, None],
    )
    group_rows = group_rows_by_code(
        np.where(cases.is_analysed, codes[cases.respondent_index], -1), len(membership.labels)
    )

    def summarise_group(rows: Ints) -> tuple[Floats, Floats]:
        means, margins, respondent_counts = estimate_means_with_margins(
            scores[rows], cases.weights[rows], cases.respondent_index[rows]
        )
        return np.where(respondent_counts < MIN_CELL_SIZE, np.nan, means), margins

    means, margins = (
        pd.DataFrame(values, membership.labels, model.factors)
        for values in zip(*map(summarise_group, group_rows), strict=True)
    )
    return replace(groups, means=means, lower=means - margins, upper=means + margins)


def _fit_aligned_patterns(
    model: FactorModel, sample_rows: list[Ints], settings: Settings
) -> tuple[Floats, Ints]:
    """Return the (fitted, items, factors) patterns of subsamples, and the indices that were fitted.

    Each is Procrustes-rotated to the pooled solution and given the pooled factor correlations.
    """
    is_small = sum(map(len, sample_rows)) * model.pattern.size < 1e7
    phi_cholesky = np.linalg.cholesky(model.phi)
    matrices = np.reshape(
        list(map_parallel(model.correlation.estimate_for_rows, sample_rows, is_serial=is_small)),
        (-1, *model.correlation.matrix.shape),
    )
    unrotated, fitted_indices = ExtractionMethod(settings.extraction, settings.conventions).refit_loadings(
        matrices, len(phi_cholesky), model.uniquenesses
    )
    aligned = unrotated @ solve_procrustes(unrotated, model.pattern @ phi_cholesky)
    return aligned @ np.linalg.inv(phi_cholesky), fitted_indices


def _compute_projected_congruence(patterns: Floats, model: FactorModel) -> Floats:
    """Return the (samples, factors) congruence of each pooled factor with its projection.

    The projection is onto the column space of a sample's pattern, so differences in factor variances and
    correlations alone leave the congruence at 1.
    """
    return get_diagonal(
        compute_congruence(patterns @ np.linalg.pinv(patterns) @ model.pattern, model.pattern)
    )


def _compute_variance_ratios(patterns: Floats, model: FactorModel) -> Floats:
    """Return each sample's smallest common-variance eigenvalue over the pooled one, capped at 1.

    The loadings of a factor with little variance in a sample are estimated less precisely.
    """
    phi_cholesky = np.linalg.cholesky(model.phi)
    sample_minima, pooled_minimum = (
        np.linalg.svdvals(pattern @ phi_cholesky)[..., -1] for pattern in (patterns, model.pattern)
    )
    return ((sample_minima / pooled_minimum) ** 2).clip(max=1)


def _test_congruence(
    model: FactorModel,
    group_rows: list[Ints],
    congruences: Floats,
    variance_ratios: Floats,
    settings: Settings,
) -> Bools:
    """Return the (groups, factors) mask of congruences that are significantly low.

    A congruence must be below `MIN_CONGRUENCE`, and significant in a permutation test against the minimum
    congruence of random subsamples of the group's effective size. The level has a Bonferroni correction for
    the number of groups.
    """
    is_different = congruences < MIN_CONGRUENCE
    if not len(flagged_groups := np.flatnonzero(is_different.any(axis=1))):
        return is_different
    alpha_level = SIGNIFICANCE_LEVEL / np.count_nonzero(~np.isnan(congruences[:, 0]))
    permutation_count = max(MIN_PERMUTATION_COUNT, round(1 / alpha_level))
    cases = model.cases
    pooled_effective_n = _compute_effective_size(cases, np.flatnonzero(cases.is_analysed))
    effective_n_per_respondent = pooled_effective_n / len(cases.respondents)
    subsample_sizes = np.array(
        [
            _choose_subsample_size(
                cases,
                _compute_effective_size(cases, group_rows[group_index]) / effective_n_per_respondent,
                variance_ratios[group_index],
            )
            for group_index in flagged_groups
        ]
    )
    for size in iter_with_progress(np.unique(subsample_sizes), len(set(subsample_sizes)), "Groups"):
        same_size_groups, null_minima = flagged_groups[subsample_sizes == size], np.empty(0)
        for batch in make_slices(permutation_count, PERMUTATION_BATCH_SIZE):
            null_minima = np.append(null_minima, _simulate_min_congruence(model, int(size), batch, settings))
            extreme_counts = (null_minima <= congruences[same_size_groups, :, None]).sum(axis=-1)
            # The smallest p-values still attainable, if no remaining permutation is as extreme.
            min_p_values = (extreme_counts + 1) / (len(null_minima) + permutation_count - batch.stop + 1)
            is_different[same_size_groups] &= min_p_values <= alpha_level
            if not is_different[same_size_groups].any():
                break
    return is_different


def _compute_effective_size(cases: Cases, rows: Ints) -> float:
    """Return the effective number of respondents in `rows`, given weights and missing values."""
    respondent_index = np.unique(cases.respondent_index[rows], return_inverse=True)[1]
    pair_coverage = np.bincount(respondent_index, cases.is_answered[rows].mean(axis=1) ** 2)
    weights = np.bincount(respondent_index, cases.weights[rows]) / np.bincount(respondent_index)
    return float((weights @ pair_coverage) ** 2 / (weights**2 @ pair_coverage))


def _choose_subsample_size(cases: Cases, effective_size: float, variance_ratio: float) -> int:
    """Return the size of a random subsample whose loadings are as precise as a group's.

    It is rounded down to a power of `SUBSAMPLE_SIZE_RATIO`.
    """
    size = min(variance_ratio**2 * effective_size, len(cases.respondents) - 1, MAX_SUBSAMPLE_SIZE)
    return int(SUBSAMPLE_SIZE_RATIO ** np.floor(np.log(max(size, 3)) / np.log(SUBSAMPLE_SIZE_RATIO)))


def _simulate_min_congruence(
    model: FactorModel, subsample_size: int, batch: slice, settings: Settings
) -> Floats:
    """Return the minimum projected congruence of each random subsample in `batch` that is fitted."""
    cases, rng = model.cases, np.random.default_rng([settings.seed, 2, subsample_size, batch.start])
    sample_rows: list[Ints] = []
    for _ in range(batch.start, batch.stop):
        respondents = rng.choice(cases.sorted_respondents, subsample_size, replace=False)
        sample_rows.append(np.flatnonzero(np.isin(cases.respondent_index, respondents) & cases.is_analysed))
    patterns = _fit_aligned_patterns(model, sample_rows, settings)[0]
    return _compute_projected_congruence(patterns, model).min(axis=-1)


def _report_group_differences(groups: GroupSolutions, findings: list[Finding]) -> None:
    """Add findings for groups that could not be fitted, and groups whose loadings differ."""
    if unfitted_groups := tuple(groups.congruence.index[groups.congruence.isna().any(axis=1)]):
        message = make_message(
            "No separate solution could be fitted for {groups}: too few respondents, or an item that does "
            "not vary there.",
            groups=unfitted_groups,
        )
        findings.append(Finding("group-unfitted", message, unfitted_groups, level="note"))
    if groups.differs.any(axis=None):
        factors = tuple(groups.differs.columns[groups.differs.any()])
        message = make_message(
            "The loadings differ significantly from the pooled ones in these groups: {places}. The items may "
            "mean something else there, so those scores cannot be compared.",
            places=[
                make_message(
                    "{name} ({items})", name=make_message("“{item}”", item=group), items=list(row.index[row])
                )
                for group, row in groups.differs.iterrows()
                if row.any()
            ],
        )
        findings.append(Finding("groups-differ", message, factors))
