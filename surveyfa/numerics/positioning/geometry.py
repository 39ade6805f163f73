"""The geometry of a two-factor map: oblique axes, confidence ellipses and direction intervals."""

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints
from surveyfa.numerics.inference.wald import CONFIDENCE_LEVEL


def compute_oblique_axes(correlation: float) -> Floats:
    """Return the unit directions of two factors with this `correlation`, as the rows of a 2×2 array.

    Scores are projections on these axes, and slopes are coordinates along them.
    """
    return np.array([[1.0, 0.0], [correlation, np.sqrt(1 - correlation**2)]])


def compute_confidence_ellipses(covariances: Floats, counts: Ints) -> Floats:
    """Return (means, 3): width, height and angle in degrees of Hotelling's 95% confidence regions.

    `covariances` is (means, 2, 2). Width and height are NaN where `counts` is under 3. `counts` is (means,).
    See Hotelling (1931).
    """
    eigenvalues, eigenvectors = np.linalg.eigh(covariances)
    n = np.where(counts > 2, counts, np.nan)
    critical_t_squared = 2 * (n - 1) / (n - 2) * special.fdtri(2, n - 2, CONFIDENCE_LEVEL)
    diameters = 2 * np.sqrt(critical_t_squared[:, None] * eigenvalues[:, ::-1].clip(0))
    return np.column_stack(
        [diameters, np.degrees(np.arctan2(eigenvectors[:, 1, 1], eigenvectors[:, 0, 1])) % 180]
    )


def compute_direction_interval(
    vector: Floats, covariance: Floats, residual_df: int
) -> tuple[float, float] | None:
    """Return Fieller's (1954) 95% confidence interval for the direction of `vector`, in degrees.

    Return None if the vector does not differ significantly from zero. A direction is in the interval when the
    vector's component perpendicular to it is not statistically significant. `vector` is (2,) and `covariance`
    (2, 2).
    """
    wald = vector @ np.linalg.pinv(covariance) @ vector
    if wald <= 2 * special.fdtri(2, residual_df, CONFIDENCE_LEVEL):
        return None
    length = float(np.linalg.norm(vector))
    rotation_matrix = np.array([[vector[0], vector[1]], [-vector[1], vector[0]]]) / length
    # The covariance along and across `vector`, times the critical F.
    scaled = (
        special.fdtri(1, residual_df, CONFIDENCE_LEVEL) * rotation_matrix @ covariance @ rotation_matrix.T
    )
    # The limits solve (length t)² = scaled₀₀ t² - 2 scaled₀₁ t + scaled₁₁, for t = tan(angle from `vector`).
    leading_coefficient = length**2 - scaled[0, 0]
    discriminant = scaled[0, 1] ** 2 + leading_coefficient * scaled[1, 1]
    tangents = (-scaled[0, 1] + np.array([-1, 1]) * np.sqrt(discriminant)) / leading_coefficient
    low, high = np.degrees(np.arctan2(vector[1], vector[0]) + np.arctan(tangents))
    return float(low), float(high)
