"""Bootstrap confidence intervals for the loadings and the factor correlations."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.compute import RotatedFactors
from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.stability.result import Stability
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.efa.resampling import (
    compute_percentile_interval,
    compute_symmetric_interval,
    draw_resamples,
    find_factor_alignment,
)
from surveyfa.numerics.efa.rotation import compute_transformation, rotate_loadings, solve_procrustes
from surveyfa.numerics.threads import make_slices, map_parallel
from surveyfa.sample.correlation import CorrelationEstimate

MAX_STORED_LOADINGS = 250_000_000
"""Limit on resamples × items × factors, which bounds memory use."""
MIN_SAME_FACTOR_RATE = 0.8
"""An item that keeps its primary factor in a smaller proportion of resamples is reported as unstable."""


class BootstrapIntervals(NamedTuple):
    """Bootstrap results before orientation, so that naming the factors repeats no resampling."""

    fitted_count: int
    pattern: Floats
    pattern_bounds: Floats
    """(2, items, factors) lower and upper 95% limits."""
    phi_bounds: Floats
    """(2, factors, factors) lower and upper 95% limits of the factor correlations."""
    same_factor_rates: Floats
    """(items,) proportion of resamples in which each item keeps its primary factor."""


def bootstrap_loadings(
    rotated: RotatedFactors, settings: Settings, findings: list[Finding]
) -> BootstrapIntervals | None:
    """Return 95% intervals from `settings.bootstrap` resamples of respondents.

    Loadings get percentile intervals, and factor correlations mirrored ones. Return None if no bootstrap is
    requested or fewer than half of the resamples can be fitted.
    """
    requested_count = settings.bootstrap
    cases = rotated.correlation.cases
    pattern = rotated.unrotated @ rotated.rotation_matrix
    if not requested_count:
        return None
    if cases.is_brand_means:
        raise SurveyError(
            f"`bootstrap={requested_count}` resamples respondents, but the source holds only brand means. "
            "Remove `bootstrap`."
        )
    if requested_count * pattern.size > MAX_STORED_LOADINGS:
        raise SurveyError(
            f"`bootstrap={requested_count}` needs too much memory for {pattern.size} loadings. "
            f"Set it to at most {MAX_STORED_LOADINGS // pattern.size}."
        )

    def fit_batch(batch: slice) -> tuple[np.ndarray, Floats]:
        rng = np.random.default_rng([settings.seed, 1, batch.start])
        row_frequencies = draw_resamples(
            rng, batch.stop - batch.start, cases.respondent_index, cases.sorted_respondents
        )
        patterns, phis = _fit_resamples(rotated, row_frequencies)
        return patterns.astype(np.float32), phis

    batches = make_slices(requested_count, _choose_batch_size(rotated.correlation, requested_count))
    batch_results = map_parallel(fit_batch, batches, "Bootstrap")
    patterns, phis = map(np.concatenate, zip(*batch_results, strict=True))
    if len(patterns) < requested_count / 2:
        message = make_message(
            "There are no bootstrap intervals, because only {count} of {asked} resamples could be fitted. "
            "Leave out items that few respondents answered or that hardly vary, or try fewer $factors.",
            count=len(patterns),
            asked=requested_count,
        )
        findings.append(Finding("resamples-failed", message))
        return None
    same_factor_rates = (abs(patterns).argmax(axis=-1) == abs(pattern).argmax(axis=1)).mean(axis=0)
    unstable_items = cases.get_item_names(same_factor_rates < MIN_SAME_FACTOR_RATE)
    _report_instability(requested_count, len(patterns), unstable_items, findings)
    phi_bounds = compute_symmetric_interval(
        phis, rotated.compute_factor_correlations(rotated.rotation_matrix)
    )
    return BootstrapIntervals(
        len(patterns), pattern, compute_percentile_interval(patterns), phi_bounds, same_factor_rates
    )


def label_intervals(intervals: BootstrapIntervals, model: FactorModel) -> Stability:
    """Return the bootstrap intervals, ordered, reflected and labelled like the factors of `model`."""
    signed_permutation = find_factor_alignment(intervals.pattern[None], model.pattern)[0]
    # Reflecting a factor swaps the lower and upper limits of its intervals, so sort them again.
    lower, upper = map(model.make_item_frame, np.sort(intervals.pattern_bounds @ signed_permutation, axis=0))
    phi_lower, phi_upper = map(
        model.make_factor_frame,
        np.sort(signed_permutation.T @ intervals.phi_bounds @ signed_permutation, axis=0),
    )
    same_factor_rates = pd.Series(intervals.same_factor_rates, model.cases.items, name="same_factor")
    return Stability(intervals.fitted_count, lower, upper, same_factor_rates, phi_lower, phi_upper)


def _choose_batch_size(correlation: CorrelationEstimate, resample_count: int) -> int:
    """Return how many resamples to fit at once: enough to amortise row passes, in bounded memory."""
    target_size = min(max(resample_count // 4, 50), 250)
    return min(target_size, 2**20 // correlation.cells_per_resample, 2**26 // len(correlation.cases.weights))


def _fit_resamples(rotated: RotatedFactors, row_frequencies: np.ndarray) -> tuple[Floats, Floats]:
    """Return the patterns and factor correlations of the fitted resamples, aligned to `rotated`.

    `row_frequencies` is (resamples, rows). The results are (fitted, items, factors) and (fitted, factors,
    factors); resamples that cannot be fitted are omitted.
    """
    factor_count = len(rotated.rotation_matrix)
    unrotated, _ = rotated.method.refit_loadings(
        rotated.correlation.refit_matrices(row_frequencies), factor_count, 1 - rotated.communalities
    )
    rotation_matrices: Floats = np.tile(np.eye(factor_count), (len(unrotated), 1, 1))
    if not len(unrotated):
        return unrotated, rotation_matrices
    if rotated.rotation:
        # Starting at the original solution keeps each resample in the same local optimum.
        starts = solve_procrustes(unrotated, rotated.unrotated) @ rotated.optimum.rotation_matrix
        rotation_matrices = compute_transformation(
            unrotated,
            rotate_loadings(unrotated, rotated.rotation, starts).rotation_matrices,
            rotated.rotation,
        )
    rotation_matrices = rotation_matrices @ find_factor_alignment(
        unrotated @ rotation_matrices, rotated.unrotated @ rotated.rotation_matrix
    )
    return unrotated @ rotation_matrices, rotated.compute_factor_correlations(rotation_matrices)


def _report_instability(
    requested_count: int, fitted_count: int, unstable_items: tuple[str, ...], findings: list[Finding]
) -> None:
    """Add findings for failed resamples and for items whose primary factor is unstable."""
    if fitted_count < requested_count:
        message = make_message(
            "{count} of {asked} resamples could not be fitted and are left out of the intervals.",
            count=requested_count - fitted_count,
            asked=requested_count,
        )
        findings.append(
            Finding(
                "resamples-failed",
                message,
                level="warning" if fitted_count < 0.95 * requested_count else "note",
            )
        )
    if unstable_items:
        message = make_message(
            "In over a fifth of the resamples, the primary loading of {items} moves to another $factor.",
            items=unstable_items,
        )
        findings.append(Finding("unstable-items", message, unstable_items, level="note"))
