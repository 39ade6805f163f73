"""χ² test statistics, and the fit indices computed from them (CFI, TLI, RMSEA, SRMR, AIC, BIC)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, compute_outer, get_diagonal
from surveyfa.numerics.sem.objective import ScalingTraces
from surveyfa.numerics.sem.sample import SampleStatistics


class ChiSquareStatistic(NamedTuple):
    """A χ² statistic with its robust correction: `value` = `unscaled` / `scaling` + `shift`."""

    unscaled: float
    df: int
    scaling: float = 1.0
    shift: float = 0.0

    @property
    def value(self) -> float:
        return float(np.maximum(self.unscaled / self.scaling + self.shift, 0))

    @property
    def p_value(self) -> float:
        return float(special.chdtrc(self.df, self.value)) if self.df else np.nan


def scale_statistic(unscaled: float, df: int, traces: ScalingTraces) -> ChiSquareStatistic:
    """Return the statistic scaled to the mean of χ²(`df`).

    Given `traces.second`, it is scaled and shifted to match the variance too (Asparouhov and Muthén, 2010).
    """
    if not df:
        return ChiSquareStatistic(unscaled, 0)
    if not traces.first > 0 or traces.second <= 0:
        return ChiSquareStatistic(unscaled, df, np.nan)
    if np.isnan(traces.second):
        return ChiSquareStatistic(unscaled, df, traces.first / df)
    scaling = float(np.sqrt(traces.second / df))
    return ChiSquareStatistic(unscaled, df, scaling, df - traces.first / scaling)


def compute_baseline_statistic(sample: SampleStatistics) -> ChiSquareStatistic:
    """Return the χ² statistic of the independence model, in which the items are uncorrelated."""
    unscaled = sum(2 * group.effective_n * group.compute_baseline_discrepancy() for group in sample.groups)
    if sample.estimator == "ml":
        return ChiSquareStatistic(unscaled, sample.pair_count)
    return scale_statistic(
        unscaled,
        sample.pair_count,
        ScalingTraces(*np.sum([group.compute_scaling_traces()[1] for group in sample.groups], axis=0)),
    )


@dataclass(frozen=True)
class FitIndices:
    """A model's χ² test, fit indices and information criteria.

    `rmsea_lower` and `rmsea_upper` bound a 90% confidence interval. `scaling` is the robust scaling factor of
    χ². `log_likelihood`, `aic` and `bic` are None for WLSMV.
    """

    chi_square: float
    df: int
    p_value: float
    cfi: float
    tli: float
    rmsea: float
    rmsea_lower: float
    rmsea_upper: float
    srmr: float
    scaling: float
    log_likelihood: float | None
    aic: float | None
    bic: float | None


def compute_fit_indices(
    sample: SampleStatistics, test: ChiSquareStatistic, implied_moments: list[Floats]
) -> FitIndices:
    """Return the fit indices from the model's `test` and each group's `implied_moments`.

    Each of `implied_moments` has the shape of its group's `moments`. See Bentler (1990) for CFI, Tucker and
    Lewis (1973) for TLI, and Steiger and Lind (1980) for RMSEA.
    """
    chi_square, df, baseline = test.value, test.df, compute_baseline_statistic(sample)
    noncentrality = float(np.maximum(chi_square - df, 0))
    cfi = (
        1 - noncentrality / max(noncentrality, baseline.value - baseline.df) if noncentrality and df else 1.0
    )
    tli = 1 - (chi_square / df - 1) / (baseline.value / baseline.df - 1) if df else 1.0
    lower, upper = _compute_rmsea_interval(sample, test)
    rmsea, srmr = compute_rmsea(sample, noncentrality, df), _compute_srmr(sample, implied_moments)
    criteria = _compute_information_criteria(sample, test)
    return FitIndices(
        chi_square, df, test.p_value, cfi, tli, rmsea, lower, upper, srmr, test.scaling, *criteria
    )


def compute_rmsea(sample: SampleStatistics, noncentrality: float, df: float) -> float:
    """Return the RMSEA, with Steiger's (1998) correction for several groups. It is 0 if `df` is 0."""
    return (
        float(np.sqrt(np.maximum(noncentrality, 0) * len(sample.groups) / (df * sample.effective_n)))
        if df
        else 0.0
    )


def _compute_rmsea_interval(sample: SampleStatistics, test: ChiSquareStatistic) -> list[float]:
    """Return the 90% confidence limits of the RMSEA.

    As in lavaan, MLR uses the unscaled statistic, with its null mean as the degrees of freedom.
    """
    chi_square, df = (
        (test.unscaled, test.df * test.scaling) if sample.estimator == "mlr" else (test.value, test.df)
    )
    return [
        compute_rmsea(sample, _solve_noncentrality(chi_square, df, probability), df)
        for probability in (0.95, 0.05)
    ]


def _solve_noncentrality(chi_square: float, df: float, probability: float) -> float:
    """Return the noncentrality at which `chi_square` is the `probability` quantile, or 0."""
    if not df or special.chdtr(df, chi_square) <= probability:
        return 0.0
    if chi_square < 1e5:
        return float(special.chndtrinc(chi_square, df, probability))
    # SciPy's series is slow for a large `chi_square`, so this is a skew-corrected normal approximation.
    z = float(special.ndtri(probability))
    centre = chi_square - df - (z * z - 1)
    return max(centre + 2 * z * z - z * float(np.sqrt(max(4 * centre + 2 * df + 4 * z * z, 0))), 0)


def _compute_srmr(sample: SampleStatistics, implied_moments: list[Floats]) -> float:
    """Return Bentler's (1995) SRMR, averaged over the groups by their size.

    It includes the mean residuals of continuous items if the model has a mean structure.
    """
    p, total = sample.item_count, 0.0
    for group, moments in zip(sample.groups, implied_moments, strict=True):
        means, covariances = sample.split_moments(group.moments)
        implied_means, implied_covariances = sample.split_moments(moments)
        standard_deviations = np.sqrt(get_diagonal(covariances))
        residuals = ((covariances - implied_covariances) / compute_outer(standard_deviations))[
            np.triu(group.moment_mask[:p, :p]) | np.eye(p, dtype=bool)
        ]
        if sample.has_means and sample.threshold_counts is None:
            residuals = np.append(residuals, (means - implied_means) / standard_deviations)
        total += group.n * float(np.sqrt(np.mean(residuals**2)))
    return total / sample.n


def _compute_information_criteria(
    sample: SampleStatistics, test: ChiSquareStatistic
) -> tuple[float, float, float] | tuple[None, None, None]:
    """Return the log-likelihood, AIC and BIC, or three Nones without a likelihood."""
    if sample.saturated_log_likelihood is None:
        return None, None, None
    log_likelihood = sample.saturated_log_likelihood - test.unscaled / 2
    parameter_count = sample.moment_count - test.df
    return (
        log_likelihood,
        2 * (parameter_count - log_likelihood),
        parameter_count * float(np.log(sample.n)) - 2 * log_likelihood,
    )
