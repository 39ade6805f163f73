"""Factor retention criteria: parallel analysis, the empirical Kaiser criterion, MAP and others."""

import numpy as np

from surveyfa.numerics.arrays import Floats, SingleFloats, get_diagonal, get_off_diagonal
from surveyfa.numerics.efa.eigenvalue_ranks import compute_eigenvalue_percentiles
from surveyfa.numerics.efa.rotation_criteria import compute_row_norms
from surveyfa.numerics.efa.tridiagonal import MIN_LAPACK_ORDER, tridiagonalise_matrices
from surveyfa.numerics.threads import make_slices, map_parallel

MAP_STEPS_PAST_MINIMUM = 10
BATCHES_PER_TASK = 4


def simulate_null_eigenvalues(
    df: int, noise_scales: Floats, draw_count: int, percentile: float, seed: int
) -> Floats:
    """Return the (p,) descending eigenvalue thresholds of Horn's (1965) parallel analysis.

    Each is the `percentile` of that eigenvalue over `draw_count` correlation matrices of `df` + 1 independent
    normal rows, with each correlation multiplied by its entry of (p, p) `noise_scales`. They are drawn by
    Bartlett's decomposition of the Wishart matrix, so the cost does not depend on `df`.
    """
    # A canonical order makes the result invariant to permutations of the items.
    order = np.argsort(noise_scales.sum(axis=0).round(9), kind="stable")
    noise_scales = noise_scales[np.ix_(order, order)].astype(np.float32)
    p, is_unscaled = len(noise_scales), bool((noise_scales == 1).all())

    def draw_correlations(batch: slice) -> SingleFloats:
        rng = np.random.Generator(np.random.SFC64([seed, batch.start]))
        roots = _draw_wishart_roots(rng, batch.stop - batch.start, p, df)
        roots /= np.sqrt(np.vecdot(roots, roots))[..., None]
        correlations = roots @ roots.mT
        if not is_unscaled:
            correlations *= noise_scales
        get_diagonal(correlations)[:] = 0  # preserves float32 precision; the result adds the 1 back
        return correlations

    def reduce_to_tridiagonal(batch_slice: slice) -> SingleFloats:
        return tridiagonalise_matrices([draw_correlations(batch) for batch in batches[batch_slice]])

    batches = make_slices(draw_count, 2 * min(2**17 // p**2 + 1, 63))
    tridiagonals = map_parallel(
        reduce_to_tridiagonal,
        make_slices(len(batches), BATCHES_PER_TASK if p < MIN_LAPACK_ORDER else 1),
        "Parallel analysis",
    )
    return 1 + compute_eigenvalue_percentiles(np.concatenate(list(tridiagonals), axis=-1), percentile)[::-1]


def _draw_wishart_roots(rng: np.random.Generator, draw_count: int, p: int, df: int) -> SingleFloats:
    """Return a stack of matrices L such that L L' is a (p, p) standard Wishart matrix on `df`.

    They are in single precision, whose rounding error is ten thousand times smaller than the sampling
    variation.
    """
    if df < p:
        return rng.standard_normal((draw_count, p, df), np.float32)
    # The lower and upper triangles of one random matrix give two independent draws.
    squares = rng.standard_normal(((draw_count + 1) // 2, p, p), np.float32)
    roots = np.concatenate([squares, squares.mT])[:draw_count]
    roots *= np.tri(p, k=-1, dtype=np.float32)
    get_diagonal(roots)[:] = np.sqrt(rng.chisquare(df - np.arange(p), (draw_count, p)))
    return roots


def count_leading_above(eigenvalues: Floats, references: Floats | float) -> int:
    """Return the number of `eigenvalues` that exceed `references`, up to the first that does not.

    `eigenvalues` is (p,) and descending, and `references` is (p,) or a scalar.
    """
    return int(np.logical_and.accumulate(eigenvalues > references + 1e-10).sum())


def compute_min_marker_count(pattern: Floats, salient_loading: float) -> int:
    """Return the smallest number of items with a salient primary loading on any one factor.

    `pattern` is (p, k).
    """
    return int(abs(make_scoring_keys(pattern, salient_loading)).sum(axis=0).min())


def compute_max_scale_correlation(unrotated: Floats, pattern: Floats, salient_loading: float) -> float:
    """Return the largest absolute true-score correlation between the scales of any two factors.

    A factor's scale is the keyed sum of the items with a salient primary loading on it. The factor
    correlations are not used because rotation shrinks them, most of all where it splits one factor in two.
    `unrotated` and `pattern` are (p, k).
    """
    directions = make_scoring_keys(pattern, salient_loading).T @ unrotated
    directions /= compute_row_norms(directions)
    return float(abs(get_off_diagonal(directions @ directions.T)).max(initial=0))


def make_scoring_keys(pattern: Floats, salient_loading: float) -> Floats:
    """Return (p, k) keys: the sign of each item's primary loading if it is salient, and 0 elsewhere."""
    magnitudes = abs(pattern)
    return (
        np.sign(pattern)
        * np.eye(pattern.shape[1])[magnitudes.argmax(axis=1)]
        * (magnitudes >= salient_loading)
    )


def count_components_for_share(eigenvalues: Floats, target_share: float) -> int:
    """Return the smallest number of leading `eigenvalues` that reach `target_share` of their sum.

    `eigenvalues` is (p,) and descending.
    """
    return int(np.argmax(eigenvalues.cumsum() / eigenvalues.sum() >= target_share - 1e-12)) + 1


def compute_empirical_kaiser(eigenvalues: Floats, n: float) -> Floats:
    """Return the empirical Kaiser criterion's reference eigenvalues (Braeken and van Assen, 2017).

    `eigenvalues` and the result are (p,) and descending. `n` is the effective sample size.
    """
    p = len(eigenvalues)
    remaining = (p - eigenvalues.cumsum() + eigenvalues) / np.arange(p, 0, -1)
    return np.maximum((1 + np.sqrt(p / n)) ** 2 * remaining, 1)


def compute_velicer_map(correlations: Floats, loadings: Floats) -> Floats:
    """Return Velicer's (1976) mean squared partial correlation after removing 0, 1, 2... components.

    `loadings` are the principal components'. The sequence ends `MAP_STEPS_PAST_MINIMUM` after its minimum.
    `correlations` and `loadings` are (p, p).
    """
    p, partial_covariances, averages = len(correlations), correlations.copy(), list[float]()
    for removed_count, component in enumerate(loadings.T[: p - 1]):
        if get_diagonal(partial_covariances).min() < 1e-9 or (
            averages and removed_count > np.argmin(averages) + MAP_STEPS_PAST_MINIMUM
        ):
            break
        inverse_variances = 1 / get_diagonal(partial_covariances)
        averages.append(
            float(inverse_variances @ partial_covariances**2 @ inverse_variances - p) / (p * (p - 1))
        )
        partial_covariances -= component[:, None] * component
    return np.array(averages)
