"""The `auto` retention rule: the parallel analysis count, corrected for trivial factors and for model fit.

The cutoffs were chosen on the simulations and instruments in docs/accuracy.md.
"""

from itertools import count
from typing import NamedTuple

from surveyfa.analyses.exploration.adequacy.compute import explain_invalid_test
from surveyfa.analyses.exploration.retention.candidates import (
    CandidateSolutions,
    ExtractionMethod,
    has_variance,
)
from surveyfa.core.cutoffs import MIN_MARKER_COUNT, SALIENT_LOADING, SIGNIFICANCE_LEVEL
from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.efa import fit
from surveyfa.numerics.efa.retention import compute_max_scale_correlation, compute_min_marker_count
from surveyfa.sample.correlation import CorrelationEstimate

MIN_PRIMARY_ITEM_COUNT = 2
"""A factor with a single primary item is equivalent to that item."""
MIN_RMSEA_IMPROVEMENT = 0.005
"""Required in addition to the χ² difference test, which any further factor passes in a large sample."""
MAX_SCALE_CORRELATION = 0.7
"""Two scales whose true scores correlate at this value share half their true variance."""
MAX_TWO_FACTOR_CORRELATION = 0.6
"""Stricter limit for splitting a single factor in two, which item wording effects often cause."""
BORDERLINE_MARGIN = 0.1
"""A scale correlation that exceeds its limit by less than this makes the count borderline."""
MINRES = ExtractionMethod()


class AutoCount(NamedTuple):
    """The number of factors that the `auto` rule retains."""

    factor_count: int
    is_borderline: bool = False
    """Whether one more factor was rejected only because two of its scales correlate slightly too highly."""


class _FactorDistinctness(NamedTuple):
    """How well defined and how distinct the factors of a candidate solution are."""

    min_item_count: int
    """The smallest number of salient primary loadings on any factor."""
    excess_correlation: float
    """The largest true-score correlation between two scales, minus its limit."""


def choose_factor_count(
    correlation: CorrelationEstimate, candidates: CandidateSolutions, parallel_count: int, seed: int
) -> AutoCount:
    """Return the number of factors by the `auto` rule, starting from parallel analysis.

    `parallel_count` is reduced until every factor has two primary items. It is then increased while the fit
    improves, to the largest solution whose factors are distinct and have three primary items each. It is
    returned unchanged if the matrix is singular or that many factors are not identified.
    """
    max_count = fit.compute_ledermann_bound(len(correlation.matrix))
    if correlation.pearson.is_singular or not 0 < parallel_count <= max_count:
        return AutoCount(parallel_count)
    # Cache the extractions of the adjacent counts in one call, which runs them in parallel.
    adjacent_counts = range(max(parallel_count - 1, 1), min(parallel_count + 1, max_count) + 1)
    candidates.extract_solutions(adjacent_counts, MINRES)
    reduced_count = parallel_count
    while reduced_count and not has_items_per_factor(candidates, reduced_count):
        reduced_count -= 1
    if not reduced_count:
        return AutoCount(0)
    test_candidates = (
        candidates
        if correlation.test_matrix is correlation.matrix
        else CandidateSolutions(correlation.test_matrix, seed)
    )
    chosen = AutoCount(reduced_count)
    for larger_count in count(reduced_count + 1):
        if larger_count > max_count or not _is_fit_improved(correlation, test_candidates, larger_count):
            break
        distinctness = _assess_distinctness(candidates, larger_count)
        if distinctness.min_item_count < MIN_PRIMARY_ITEM_COUNT:
            break
        if distinctness.min_item_count >= MIN_MARKER_COUNT and distinctness.excess_correlation < 0:
            chosen = AutoCount(larger_count)
        elif distinctness.min_item_count >= MIN_MARKER_COUNT and larger_count == chosen.factor_count + 1:
            chosen = chosen._replace(is_borderline=distinctness.excess_correlation < BORDERLINE_MARGIN)
    return chosen


def compute_default_pattern(candidates: CandidateSolutions, factor_count: int) -> Floats:
    """Return the approximate (items, factors) pattern from minres extraction and oblimin rotation."""
    return candidates.compute_approximate_pattern(factor_count, MINRES, "oblimin")


def has_items_per_factor(candidates: CandidateSolutions, factor_count: int) -> bool:
    """Return whether every factor has at least `MIN_PRIMARY_ITEM_COUNT` salient primary loadings."""
    return _assess_distinctness(candidates, factor_count).min_item_count >= MIN_PRIMARY_ITEM_COUNT


def _assess_distinctness(candidates: CandidateSolutions, factor_count: int) -> _FactorDistinctness:
    """Return the distinctness of the default solution; all zeros if a factor has no variance."""
    unrotated = candidates.extract_loadings(factor_count, MINRES)
    if not has_variance(unrotated).all():
        return _FactorDistinctness(0, 0)
    pattern = compute_default_pattern(candidates, factor_count)
    limit = MAX_TWO_FACTOR_CORRELATION if factor_count == 2 else MAX_SCALE_CORRELATION
    return _FactorDistinctness(
        compute_min_marker_count(pattern, SALIENT_LOADING),
        compute_max_scale_correlation(unrotated, pattern, SALIENT_LOADING) - limit,
    )


def _is_fit_improved(
    correlation: CorrelationEstimate, test_candidates: CandidateSolutions, factor_count: int
) -> bool:
    """Return whether `factor_count` factors fit better than one fewer.

    The χ² difference must be significant, and the RMSEA must fall by `MIN_RMSEA_IMPROVEMENT`.
    """
    matrix, pearson = correlation.test_matrix, correlation.pearson
    if explain_invalid_test(correlation, factor_count) or not fit.compute_model_df(len(matrix), factor_count):
        return False
    smaller_fit, larger_fit = (
        fit.compute_efa_fit_indices(
            matrix, test_candidates.extract_loadings(k, MINRES), pearson.effective_n, correlation.overlap
        )
        for k in (factor_count - 1, factor_count)
    )
    return (
        smaller_fit.rmsea - larger_fit.rmsea >= MIN_RMSEA_IMPROVEMENT
        and fit.compute_difference_p_value(smaller_fit, larger_fit) < SIGNIFICANCE_LEVEL
    )
