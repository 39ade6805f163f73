"""Principal component analysis (PCA)."""

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.components.result import Components
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import (
    compute_column_signs,
    compute_descending_eigen,
    compute_outer,
    compute_variance_shares,
)
from surveyfa.numerics.efa.factor_scores import has_enough_responses
from surveyfa.sample.cases import Cases
from surveyfa.sample.correlation import CorrelationEstimate


def compute_principal_components(
    correlation: CorrelationEstimate, cases: Cases, settings: Settings
) -> Components:
    """Return all unrotated principal components of the correlations or, by `pca_matrix`, covariances."""
    pearson = correlation.pearson
    uses_covariances = settings.pca_matrix == "covariance"
    eigenvalues, eigenvectors = correlation.eigendecomposition
    if uses_covariances:
        eigenvalues, eigenvectors = compute_descending_eigen(
            pearson.correlations * compute_outer(pearson.standard_deviations)
        )
    eigenvalues, eigenvectors = eigenvalues.clip(0), eigenvectors * compute_column_signs(eigenvectors)
    labels = pd.Index([f"PC{number}" for number in range(1, len(eigenvalues) + 1)])
    return Components(
        eigenvalues=pd.Series(eigenvalues, labels, name="eigenvalue"),
        weights=pd.DataFrame(eigenvectors, cases.items, labels),
        loadings=pd.DataFrame(eigenvectors * np.sqrt(eigenvalues), cases.items, labels),
        variance=pd.DataFrame(
            {"eigenvalue": eigenvalues, **compute_variance_shares(eigenvalues, eigenvalues.sum())}, labels
        ),
        _responses=pd.DataFrame(cases.values, cases.responses.data.index, cases.items, copy=False),
        _is_scored=cases.is_analysed
        & has_enough_responses(cases.is_answered.sum(axis=1), len(eigenvalues), settings.min_answered),
        _means=pearson.means,
        _divisors=np.ones_like(eigenvalues) if uses_covariances else pearson.standard_deviations,
    )
