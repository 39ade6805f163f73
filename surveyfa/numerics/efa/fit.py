"""Residuals and fit indices of an exploratory factor model."""

from typing import NamedTuple

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, get_diagonal, get_off_diagonal
from surveyfa.numerics.efa.adequacy import compute_bartlett_multiplier, compute_sphericity_statistic


class ExploratoryFitIndices(NamedTuple):
    """The likelihood-ratio test of an exploratory factor model, and the fit indices derived from it."""

    chi_square: float
    df: int
    p_value: float
    rmsea: float
    tli: float | None
    cfi: float
    bic: float


def compute_model_df(item_count: int, factor_count: int) -> int:
    """Return the degrees of freedom of an exploratory factor model, which may be negative."""
    return ((item_count - factor_count) ** 2 - item_count - factor_count) // 2


def compute_ledermann_bound(item_count: int) -> int:
    """Return the largest number of factors with non-negative degrees of freedom (Ledermann, 1937)."""
    return int((2 * item_count + 1 - np.sqrt(8 * item_count + 1)) / 2 + 1e-9)


def compute_residuals(correlations: Floats, unrotated: Floats) -> Floats:
    """Return the (p, p) observed minus reproduced correlations, with a zero diagonal.

    `correlations` is (p, p), and the `unrotated` loadings are (p, k).
    """
    residual_matrix = correlations - unrotated @ unrotated.T
    get_diagonal(residual_matrix)[:] = 0
    return residual_matrix


def compute_rmsr(residual_matrix: Floats) -> float:
    """Return the root mean square residual (RMSR) of a (p, p) `residual_matrix` with a zero diagonal."""
    return float(np.sqrt((residual_matrix**2).sum() / (residual_matrix.size - len(residual_matrix))))


def compute_efa_fit_indices(
    correlations: Floats, unrotated: Floats, n: float, overlap: Floats | None = None
) -> ExploratoryFitIndices:
    """Return the Bartlett-corrected χ² test, RMSEA, TLI, CFI and BIC of (p, k) `unrotated` loadings.

    Requires df > 0. `overlap` (p, p) corrects χ² for pairwise deletion: entry (i, j) is the share of item i's
    rows that also answer item j. See Bartlett (1950) for χ², Steiger and Lind (1980) for RMSEA, Tucker and
    Lewis (1973) for TLI, and Bentler (1990) for CFI.
    """
    p, k = unrotated.shape
    null_chi_square, null_df = compute_sphericity_statistic(correlations, n)
    null_discrepancy = null_chi_square / compute_bartlett_multiplier(n, p)
    implied = correlations - compute_residuals(correlations, unrotated)
    precision = np.linalg.inv(implied)
    discrepancy = np.vdot(precision, correlations) + np.linalg.slogdet(implied)[1] + null_discrepancy - p
    df, multiplier = compute_model_df(p, k), compute_bartlett_multiplier(n, p, k)
    inflation = 1 if overlap is None else _compute_pairwise_inflation(correlations, unrotated, overlap)
    chi_square = max(multiplier * float(discrepancy) / inflation, 0)
    noncentrality, tli_denominator = max(chi_square - df, 0), null_discrepancy / null_df - 1 / multiplier
    return ExploratoryFitIndices(
        chi_square,
        df,
        p_value=float(special.chdtrc(df, chi_square)),
        rmsea=max(chi_square / (df * n) - 1 / (n - 1), 0) ** 0.5,
        tli=(null_discrepancy / null_df - chi_square / (multiplier * df)) / tli_denominator
        if tli_denominator > 0
        else None,
        cfi=1 - noncentrality / max(null_chi_square - null_df, noncentrality) if noncentrality else 1.0,
        bic=chi_square - df * float(np.log(n)),
    )


def compute_difference_p_value(
    fewer_factors: ExploratoryFitIndices, more_factors: ExploratoryFitIndices
) -> float:
    """Return the p-value of the χ² difference test between two nested factor models."""
    chi_square = max(fewer_factors.chi_square - more_factors.chi_square, 0)
    return float(special.chdtrc(fewer_factors.df - more_factors.df, chi_square))


def _compute_pairwise_inflation(correlations: Floats, unrotated: Floats, overlap: Floats) -> float:
    """Return the factor by which pairwise deletion inflates the χ² of a correct model.

    Each pair is estimated from different respondents, so the sampling error of the common variance no longer
    cancels between pairs. It enters in the ratio of an item's common to its unique variance.
    """
    # The uniquenesses are floored, so that a Heywood case does not make the inflation unbounded.
    uniquenesses = np.maximum(1 - (unrotated**2).sum(axis=1), 0.5 / get_diagonal(np.linalg.inv(correlations)))
    # The column item's common variance that remains after the pair's correlation is standardised.
    common_variances = (1 - uniquenesses - correlations**2 * (1 + uniquenesses[:, None] / 2)).clip(0)
    directed_inflation = 1 + common_variances / uniquenesses * (1 - overlap)
    return float(get_off_diagonal(directed_inflation * directed_inflation.T).mean())
