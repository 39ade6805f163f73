"""Rotating, orienting and tabulating the exploratory factor solution."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.factors.orientation import compute_orientation, derive_names_from_scales
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.exploration.retention.candidates import CandidateSolutions, ExtractionMethod
from surveyfa.analyses.exploration.retention.result import Retention
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Floats, compute_variance_shares, get_diagonal
from surveyfa.numerics.efa import fit
from surveyfa.numerics.efa.rotation import BestRotation
from surveyfa.numerics.efa.rotation_criteria import Rotation
from surveyfa.sample.correlation import CorrelationEstimate
from surveyfa.sample.scales import Scales


@dataclass(frozen=True, eq=False)
class RotatedFactors:
    """The extracted and rotated factors, before they are ordered, reflected and named."""

    correlation: CorrelationEstimate
    method: ExtractionMethod
    unrotated: Floats
    rotation: Rotation | None
    optimum: BestRotation
    rotation_matrix: Floats
    """(factors, factors): pattern = unrotated @ rotation_matrix."""

    @property
    def is_oblique(self) -> bool:
        return self.rotation is not None and (
            self.rotation.is_oblique or self.rotation.compute_final_transformation is not None
        )

    @property
    def communalities(self) -> Floats:
        """(items,) row sums of squared unrotated loadings, capped at 1."""
        return (self.unrotated**2).sum(axis=1).clip(max=1)

    def compute_factor_correlations(self, rotation_matrix: Floats) -> Floats:
        """Return Φ = (TᵀT)⁻¹ for each (..., factors, factors) rotation matrix T; I if orthogonal."""
        directions = np.linalg.inv(rotation_matrix)
        phi: Floats = directions @ directions.mT if self.is_oblique else np.zeros_like(rotation_matrix)
        get_diagonal(phi)[:] = 1
        return phi


def rotate_factors(
    retention: Retention,
    correlation: CorrelationEstimate,
    candidates: CandidateSolutions,
    settings: Settings,
    findings: list[Finding],
) -> RotatedFactors | None:
    """Return the retained factors, extracted and rotated, or None if none is retained."""
    if not (factor_count := retention.factors):
        return None
    method = ExtractionMethod(settings.extraction, settings.conventions)
    [extracted] = candidates.extract_solutions([factor_count], method)
    rotation, optimum, rotation_matrix = candidates.rotate_solution(factor_count, method, settings.rotation)
    _report_convergence(bool(extracted.converged[0]), optimum, rotation, findings)
    return RotatedFactors(correlation, method, extracted.loadings[0], rotation, optimum, rotation_matrix)


def orient_factors(
    rotated: RotatedFactors,
    full_correlation: CorrelationEstimate,
    declared_scales: Scales | None,
    settings: Settings,
    findings: list[Finding],
) -> FactorModel:
    """Return the factor model with its factors ordered, reflected and named.

    Names come from `settings.names`, or else from the declared scales that the factors match. The model holds
    `full_correlation`, which includes any holdout rows.
    """
    pattern = rotated.unrotated @ rotated.rotation_matrix
    phi = rotated.compute_factor_correlations(rotated.rotation_matrix)
    names = settings.names or (
        derive_names_from_scales(pattern, declared_scales, full_correlation.cases) if declared_scales else {}
    )
    signed_permutation, labels = compute_orientation(pattern, phi, full_correlation.cases, names, findings)
    rotation_matrix = rotated.rotation_matrix @ signed_permutation
    return FactorModel(
        full_correlation,
        pd.Index(labels),
        rotated.unrotated @ rotation_matrix,
        rotated.compute_factor_correlations(rotation_matrix),
        1 - rotated.communalities,
    )


def tabulate_factors(
    model: FactorModel, rotated: RotatedFactors, retention: Retention, settings: Settings
) -> FactorSolution:
    """Return the solution as labelled tables, with its residuals and a comparison with PCA."""
    pattern, phi, matrix = model.pattern, model.phi, rotated.correlation.matrix
    items = model.cases.items
    variances = get_diagonal(phi @ pattern.T @ pattern)
    compared_loadings = [rotated.correlation.component_loadings[:, : len(phi)], rotated.unrotated]
    residuals = [fit.compute_residuals(matrix, loadings) for loadings in compared_loadings]
    comparison = {
        "share": [(loadings**2).sum() / len(items) for loadings in compared_loadings],
        "rmsr": [fit.compute_rmsr(residual) for residual in residuals],
        "largest_residual": [abs(residual).max() for residual in residuals],
    }
    return FactorSolution(
        extraction="minres" if settings.extraction == "auto" else settings.extraction,
        rotation=settings.rotation if rotated.rotation else "none",
        oblique=rotated.is_oblique,
        normalised=rotated.rotation is not None and rotated.rotation.is_normalised,
        loadings=model.make_item_frame(pattern),
        structure=model.make_item_frame(pattern @ phi),
        factor_correlations=model.make_factor_frame(phi),
        communalities=pd.Series(rotated.communalities, items, name="communality"),
        uniquenesses=pd.Series(model.uniquenesses, items, name="uniqueness"),
        variance=pd.DataFrame(
            {"variance": variances, **compute_variance_shares(variances, len(items))}, model.factors
        ),
        residuals=pd.DataFrame(residuals[1], items, items),
        fit=retention.fits[retention.factors],
        against_pca=pd.DataFrame(comparison, ["pca", "solution"]),
        starts=rotated.rotation.start_count if rotated.rotation else 0,
        agreeing_starts=rotated.optimum.agreeing_start_count,
    )


def _report_convergence(
    has_extraction_converged: bool, optimum: BestRotation, rotation: Rotation | None, findings: list[Finding]
) -> None:
    """Add findings for non-convergence, and for a rotation optimum that only one start reached."""
    if not has_extraction_converged:
        message = make_message(
            "The extraction did not converge, so the loadings are approximate. Try fewer $factors."
        )
        findings.append(Finding("not-converged", message))
    if not optimum.converged:
        message = make_message(
            "The rotation did not converge, so the loadings are approximate. Try fewer $factors or another "
            "rotation."
        )
        findings.append(Finding("not-converged", message))
    elif rotation and optimum.agreeing_start_count == 1:
        message = make_message(
            "Only one of the rotation's {starts} starts reached its best solution, so there are other "
            "solutions that are about as simple. Try fewer $factors, or another `seed` to see whether the "
            "$factors are stable.",
            starts=rotation.start_count,
        )
        findings.append(Finding("rotation-unsettled", message, level="note"))
