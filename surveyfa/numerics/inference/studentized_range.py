"""The studentized range distribution, vectorised. SciPy's takes milliseconds for each value."""

from functools import lru_cache

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats

_RANGE_GRID = np.linspace(0, 20, 2001)
_LOG_SD_GRID = np.linspace(-20, 8, 141)


def compute_upper_tail(q: Floats, group_count: int, df: Floats) -> Floats:
    """Return the probability that the studentized range of `group_count` means exceeds `q`.

    It integrates the tail of the range of standard normals over the log of the estimated SD. `q`, `df` and
    the result have the same shape. The distribution is that of Tukey's (1949) and Games and Howell's (1976)
    pairwise tests.
    """
    log_sds = _LOG_SD_GRID / np.sqrt(2 * df)[..., None]
    density = np.exp(df[..., None] * (log_sds - np.expm1(2 * log_sds) / 2))
    tails = np.exp(
        np.interp(q[..., None] * np.exp(log_sds), _RANGE_GRID, _compute_log_range_tail(group_count))
    )
    return ((density * tails).sum(axis=-1) / density.sum(axis=-1)).clip(max=1)


def compute_critical_value(group_count: int, df: Floats, significance_level: float) -> Floats:
    """Return the studentized range whose upper tail probability is `significance_level`.

    It bisects between the unadjusted and the Bonferroni t values, and then interpolates the log tail
    linearly. The result has the shape of `df`.
    """
    low, high = (
        -(2**0.5) * special.stdtrit(df, significance_level / divisor)
        for divisor in (2, group_count * (group_count - 1))
    )
    if group_count == 2:
        return low
    for _ in range(8):
        middle = (low + high) / 2
        is_low = compute_upper_tail(middle, group_count, df) > significance_level
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    above, below = (
        np.log(compute_upper_tail(end, group_count, df) / significance_level) for end in (low, high)
    )
    return low + (high - low) * above / (above - below)


@lru_cache(maxsize=8)
def _compute_log_range_tail(group_count: int) -> Floats:
    """Return log P(range of `group_count` standard normals > r) for each r in `_RANGE_GRID`.

    It integrates over the minimum z the probability that another value exceeds z + r.
    """
    z = np.linspace(-16, 7, 116)
    above, beyond = special.ndtr(-z), special.ndtr(-z - _RANGE_GRID[:, None])
    exceedance = -np.expm1((group_count - 1) * np.log1p(-(beyond / above).clip(max=1 - 1e-16)))
    minimum_density = np.exp(-(z**2) / 2) * above ** (group_count - 1)
    return np.log(exceedance @ minimum_density / minimum_density.sum())
