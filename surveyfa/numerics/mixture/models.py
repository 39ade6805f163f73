"""Segmentation models: k-means, and a mixture of regressions (DeSarbo and Cron, 1988).

In both, a segment's sufficient statistics are the sums of its members' `features`, and a respondent's
objective for a segment (log-likelihood, or negated squared distance) is linear in those features. So one loop
fits either model, for a batch of starts. `feature_sums` is (starts, segments, features), and `objectives` is
(starts, segments, respondents).
"""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np
from scipy import special

from surveyfa.numerics.arrays import Floats, Ints, compute_matrix_power, compute_outer
from surveyfa.numerics.correlation.moments import sum_by_group

EPSILON = 1e-9
SegmentationMethod = Literal["k-means", "mixture", "clusterwise"]


class SegmentationModel(ABC):
    """The respondents' data, and the steps that the fitting loop needs from a segmentation method."""

    method: SegmentationMethod
    points: Floats
    """(respondents, k) approximate coordinates, from which starts are drawn."""
    features: Floats
    """(respondents, features) sufficient statistics. The first column is 1."""

    @abstractmethod
    def compute_centres(self, feature_sums: Floats) -> Floats:
        """Return the (..., segments, k) centres: mean scores, or regression slopes."""

    @abstractmethod
    def compute_coefficients(self, feature_sums: Floats) -> Floats:
        """Return (..., segments, features) coefficients that map `features` to objectives."""

    @abstractmethod
    def compute_responsibilities(self, objectives: Floats) -> tuple[Floats, Floats]:
        """Return the segment membership weights, and each respondent's overall objective.

        Overwrites `objectives`. It and the weights are (..., segments, respondents), and the overall
        objective is (..., respondents).
        """

    @abstractmethod
    def compute_bic(self, feature_sums: Floats, weights: Floats) -> float:
        """Return the BIC (Schwarz, 1978) of (segments, features) `feature_sums`, up to a constant."""

    @abstractmethod
    def project_respondents(self, start: Floats, end: Floats) -> Floats:
        """Return each respondent's position on the line from centre `start` (0) to `end` (1).

        `start` and `end` are (k,), and the result is (respondents,).
        """

    def assign_segments(self, feature_sums: Floats) -> Ints:
        """Return the (..., respondents) index of each respondent's best-fitting segment."""
        return (self.compute_coefficients(feature_sums) @ self.features.T).argmax(axis=-2)


class KMeans(SegmentationModel):
    """k-means clustering of (respondents, k) scores, by Lloyd's (1982) algorithm."""

    method = "k-means"

    def __init__(self, scores: Floats) -> None:
        self.points = scores
        self.features = np.column_stack([np.ones(len(scores)), scores, (scores**2).sum(axis=1)])

    def compute_centres(self, feature_sums: Floats) -> Floats:
        return feature_sums[..., 1:-1] / (feature_sums[..., :1] + EPSILON)

    def compute_coefficients(self, feature_sums: Floats) -> Floats:
        """Return the coefficients of the negated squared distance to each centre."""
        centres = self.compute_centres(feature_sums)
        squared_norms = (centres**2).sum(axis=-1, keepdims=True)
        return np.concatenate([-squared_norms, 2 * centres, -np.ones_like(squared_norms)], axis=-1)

    def compute_responsibilities(self, objectives: Floats) -> tuple[Floats, Floats]:
        return _assign_to_best_segment(objectives)

    def compute_bic(self, feature_sums: Floats, weights: Floats) -> float:
        """Return the BIC of a normal mixture at these centres, with a common covariance matrix."""
        centres = self.compute_centres(feature_sums)
        segment_count = len(feature_sums)
        k = self.points.shape[1]
        residuals = self.points - centres[self.assign_segments(feature_sums)]
        within_covariance = (residuals.T * weights) @ residuals / weights.sum() + EPSILON * np.eye(k)
        whitened = (self.points - centres[:, None]) @ compute_matrix_power(within_covariance, -0.5)
        log_densities = (
            np.log(feature_sums[:, :1] / feature_sums[:, 0].sum() + EPSILON) - (whitened**2).sum(axis=2) / 2
        )
        log_likelihood = weights @ (
            special.logsumexp(log_densities, axis=0) - np.linalg.slogdet(within_covariance)[1] / 2
        )
        return float(segment_count * (k + 1) * np.log(weights.sum()) - 2 * log_likelihood)

    def project_respondents(self, start: Floats, end: Floats) -> Floats:
        return (self.points - start) @ (end - start) / ((end - start) @ (end - start) + EPSILON)


class RegressionMixture(SegmentationModel):
    """A mixture of regressions with segment-specific slopes and a common residual variance.

    See DeSarbo and Cron (1988).
    """

    method: SegmentationMethod = "mixture"

    def __init__(self, features: Floats, factor_count: int) -> None:
        """A respondent's `features` are 1, their degrees of freedom, y'y, X'y and the flattened X'X."""
        self.features, self.factor_count = features, factor_count
        self.xy = features[:, 3 : 3 + factor_count]
        self.xx = features[:, 3 + factor_count :].reshape(-1, factor_count, factor_count)
        pooled_xx = features[:, 3 + factor_count :].sum(axis=0).reshape(factor_count, factor_count)
        prior = pooled_xx / features[:, 1].sum() + EPSILON * np.eye(factor_count)
        self.points = np.linalg.solve(self.xx + prior, self.xy[..., None])[..., 0]

    @staticmethod
    def compute_features(scores: Floats, preference: Floats, respondent_index: Ints) -> Floats:
        """Return the (respondents, features) statistics of rows that are centred within respondents."""
        row_counts, y = np.bincount(respondent_index), preference[:, None]
        products = [y * y, scores * y, *(scores * column[:, None] for column in scores.T)]
        return np.column_stack(
            [
                np.ones(len(row_counts)),
                row_counts - 1,
                *(sum_by_group(respondent_index, product) for product in products),
            ]
        )

    def compute_centres(self, feature_sums: Floats) -> Floats:
        k = self.factor_count
        xx = feature_sums[..., 3 + k :].reshape(*feature_sums.shape[:-1], k, k).astype(float)
        xx += EPSILON * np.eye(k)
        return np.linalg.solve(xx + 1e-6 * xx * np.eye(k), feature_sums[..., 3 : 3 + k, None])[..., 0]

    def compute_coefficients(self, feature_sums: Floats) -> Floats:
        """Return the coefficients of the log-likelihood plus the log mixing proportion."""
        slopes, totals = self.compute_centres(feature_sums), feature_sums.sum(axis=-2, keepdims=True)
        explained = (slopes * feature_sums[..., 3 : 3 + self.factor_count]).sum(axis=(-2, -1), keepdims=True)
        variance = np.maximum(totals[..., 2:3] - explained, 1e-4 * totals[..., 2:3]) / totals[..., 1:2]
        mixing_proportions = feature_sums[..., :1] / totals[..., :1] + EPSILON
        residual_terms = [
            np.ones_like(mixing_proportions),
            -2 * slopes,
            compute_outer(slopes).reshape(*slopes.shape[:-1], -1),
        ]
        log_normaliser = np.broadcast_to(-np.log(variance) / 2, mixing_proportions.shape)
        return np.concatenate(
            [np.log(mixing_proportions), log_normaliser, *(x / (-2 * variance) for x in residual_terms)],
            axis=-1,
        )

    def compute_responsibilities(self, objectives: Floats) -> tuple[Floats, Floats]:
        max_objectives = objectives.max(axis=-2, keepdims=True)
        objectives -= max_objectives
        # Subnormal numbers are slow, and a responsibility under exp(-50) is negligible.
        np.exp(objectives.clip(-50, out=objectives), out=objectives)
        total = objectives.sum(axis=-2, keepdims=True)
        objectives /= total
        return objectives, (max_objectives + np.log(total))[..., 0, :]

    def compute_bic(self, feature_sums: Floats, weights: Floats) -> float:
        log_likelihood = (
            weights
            @ self.compute_responsibilities(self.compute_coefficients(feature_sums) @ self.features.T)[1]
        )
        return float(len(feature_sums) * (self.factor_count + 1) * np.log(weights.sum()) - 2 * log_likelihood)

    def project_respondents(self, start: Floats, end: Floats) -> Floats:
        direction = end - start
        return (self.xy - self.xx @ start) @ direction / (self.xx @ direction @ direction + EPSILON)


class ClusterwiseRegression(RegressionMixture):
    """Hard assignment to the best-fitting slopes (Späth, 1979), so that no segment shrinks to zero."""

    method = "clusterwise"

    def compute_coefficients(self, feature_sums: Floats) -> Floats:
        """Return the coefficients of the log-likelihood, without the mixing proportion."""
        return super().compute_coefficients(feature_sums) * (np.arange(feature_sums.shape[-1]) > 0)

    def compute_responsibilities(self, objectives: Floats) -> tuple[Floats, Floats]:
        return _assign_to_best_segment(objectives)


def _assign_to_best_segment(objectives: Floats) -> tuple[Floats, Floats]:
    """Overwrite `objectives` with indicators of each respondent's maximum. Return both."""
    max_objectives = objectives.max(axis=-2)
    return np.equal(objectives, max_objectives[..., None, :], out=objectives), max_objectives
