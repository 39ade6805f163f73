"""Fit a CFA model. Standard errors, tests and fit indices are computed lazily."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveyfa.numerics.arrays import Floats, to_correlations
from surveyfa.numerics.sem.admissibility import AdmissibilityViolation
from surveyfa.numerics.sem.calibration import calibrate_fit
from surveyfa.numerics.sem.evaluation import ObjectiveEvaluation
from surveyfa.numerics.sem.fit_indices import (
    ChiSquareStatistic,
    FitIndices,
    compute_fit_indices,
    scale_statistic,
)
from surveyfa.numerics.sem.identification import ensure_identified
from surveyfa.numerics.sem.model import CfaModel, EqualityConstraints
from surveyfa.numerics.sem.modification_indices import ModificationIndices, compute_modification_indices
from surveyfa.numerics.sem.multistart import minimise_with_restarts
from surveyfa.numerics.sem.normal import invert_positive_definite
from surveyfa.numerics.sem.objective import ScalingTraces
from surveyfa.numerics.sem.parameter_table import ParameterTable, build_parameter_table
from surveyfa.numerics.sem.ram_entries import build_ram_entries
from surveyfa.numerics.sem.sample import SampleStatistics
from surveyfa.numerics.sem.standardised import StandardisedSolution, Standardiser
from surveyfa.numerics.sem.start_values import compute_start_values


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A fitted CFA model, with its test statistic, fit indices and standardised solution.

    With several groups, `solution`, `standard_errors` and `residuals` are the first group's.
    """

    model: CfaModel
    sample: SampleStatistics
    evaluation: ObjectiveEvaluation
    converged: bool
    violations: tuple[AdmissibilityViolation, ...]

    @property
    def is_admissible(self) -> bool:
        """Whether the fit converged to a proper solution, with no Heywood case or other violation."""
        return self.converged and not self.violations

    @cached_property
    def fit_indices(self) -> FitIndices:
        """The χ² test, CFI, TLI, RMSEA, SRMR and information criteria."""
        return compute_fit_indices(
            self.sample, self.test, [ram.moments for ram in self.evaluation.ram_matrices]
        )

    @cached_property
    def solution(self) -> StandardisedSolution:
        """The fully standardised estimates."""
        return self.standardiser.compute_solution()

    @cached_property
    def standard_errors(self) -> StandardisedSolution:
        """The delta-method standard errors of `solution`, in the same layout."""
        return self.standardiser.compute_standard_errors(self.compute_standard_errors)

    @cached_property
    def residuals(self) -> Floats:
        """(p, p) sample minus implied correlations. NaN for a pair with no joint responses."""
        group, p = self.sample.groups[0], self.sample.item_count
        observed, implied = (
            to_correlations(self.sample.split_moments(moments)[1])
            for moments in (group.moments, self.evaluation.ram_matrices[0].moments)
        )
        return np.where(np.eye(p), 0, np.where(group.moment_mask[:p, :p], observed - implied, np.nan))

    @cached_property
    def modification_indices(self) -> ModificationIndices:
        """Modification indices, largest first. Empty without convergence, or with several groups."""
        if not self.converged or len(self.sample.groups) > 1:
            return ModificationIndices.make_empty()
        return compute_modification_indices(self.model, self.evaluation, self.standardiser)

    @cached_property
    def test(self) -> ChiSquareStatistic:
        """The model's χ² statistic.

        For MLR it is scaled (Yuan and Bentler, 2000, in Mplus's form); for WLSMV, scaled and shifted.
        """
        df = self.sample.moment_count - self.evaluation.table.parameter_count
        unscaled = max(2 * self.sample.effective_n * self.evaluation.value, 0)
        if self.sample.estimator == "ml" or not df:
            return ChiSquareStatistic(unscaled if df or unscaled > 1e-5 else 0.0, df)
        first_trace, second_trace = np.sum(
            [group.compute_scaling_traces()[0] for group in self.sample.groups], axis=0
        )
        score_covariance, *higher_moments = self.evaluation.score_moments
        if higher_moments:
            product = self.inverse_information @ score_covariance
            second_trace += np.vdot(product, product.T) - 2 * np.vdot(
                self.inverse_information, higher_moments[0]
            )
        return scale_statistic(
            unscaled,
            df,
            ScalingTraces(
                float(first_trace - np.vdot(self.inverse_information, score_covariance)), float(second_trace)
            ),
        )

    @cached_property
    def calibrated_p_value(self) -> float:
        """The p-value of the residual-based test (see `calibrate_fit`). NaN without convergence."""
        return (
            calibrate_fit(self.model, self.sample, self.evaluation, self.test) if self.converged else np.nan
        )

    def compute_standard_errors(self, jacobian: Floats) -> Floats:
        """Return delta-method standard errors, from a (quantities, parameters) `jacobian`.

        MLR and WLSMV use the sandwich covariance matrix of the parameters.
        """
        left = jacobian @ self.inverse_information
        right = jacobian if self.sample.estimator == "ml" else left @ self.evaluation.score_moments[0]
        return np.sqrt(np.vecdot(left, right).clip(0) / self.sample.effective_n)

    @cached_property
    def inverse_information(self) -> Floats:
        """The inverse information, which is the outer factor of the sandwich estimator.

        It is observed information for MLR or missing values, and expected otherwise. NaN without convergence.
        """
        use_hessian = self.sample.estimator == "mlr" or self.sample.uses_fiml
        if self.converged:
            with suppress(np.linalg.LinAlgError):
                return invert_positive_definite(
                    self.evaluation.hessian if use_hessian else self.evaluation.information
                )[0]
        return np.full((self.evaluation.table.parameter_count, self.evaluation.table.parameter_count), np.nan)

    @cached_property
    def standardiser(self) -> Standardiser:
        return Standardiser(self.model, self.evaluation)


def fit_cfa(
    model: CfaModel,
    sample: SampleStatistics,
    constraints: EqualityConstraints | None = None,
    warm_start: FittedModel | None = None,
) -> FittedModel:
    """Fit `model` to `sample` under the equality `constraints`. Raises NotIdentifiedError.

    `warm_start` is a fit of the same model and sample under other constraints. See Jöreskog (1969) for ML,
    and Muthén, du Toit and Spisic (1997) for WLSMV.
    """
    return fit_parameter_table(
        model,
        sample,
        build_identified_table(model, sample, constraints or EqualityConstraints(), warm_start),
        warm_start,
    )


def build_identified_table(
    model: CfaModel,
    sample: SampleStatistics,
    constraints: EqualityConstraints,
    template_fit: FittedModel | None = None,
) -> ParameterTable:
    """Return the parameter table of `model`, or raise NotIdentifiedError.

    The RAM entries and start values of `template_fit` are reused if it is given.
    """
    entries = (
        template_fit.evaluation.table.entries
        if template_fit
        else build_ram_entries(model, sample.threshold_counts)
    )
    start_values = (
        template_fit.evaluation.table.start_values
        if template_fit
        else compute_start_values(model, sample, entries)
    )
    return ensure_identified(build_parameter_table(model, sample, entries, start_values, constraints), sample)


def fit_parameter_table(
    model: CfaModel, sample: SampleStatistics, table: ParameterTable, warm_start: FittedModel | None = None
) -> FittedModel:
    """Estimate the free parameters of `table`, first trying the estimates of `warm_start`."""
    warm_values = warm_start.evaluation.entry_values if warm_start else None
    return FittedModel(
        model,
        sample,
        *minimise_with_restarts(table, sample, warm_values, use_multistart=model.structure == "bifactor"),
    )
