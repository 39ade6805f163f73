"""The confirmatory model's tables, alternative structures, and agreement with the exploratory factors."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import get_args

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.measurement.confirmation.design import CfaDesign
from surveyfa.analyses.measurement.confirmation.model import compute_keyed_correlations, make_model_fit
from surveyfa.analyses.measurement.confirmation.result import (
    MAX_HTMT,
    MIN_AVE,
    Agreement,
    Confirmation,
    Invariance,
)
from surveyfa.numerics.sem import validity
from surveyfa.numerics.sem.difference_test import compare_nested_models
from surveyfa.numerics.sem.exceptions import NotIdentifiedError
from surveyfa.numerics.sem.fitting import FittedModel, fit_cfa
from surveyfa.numerics.sem.model import CfaModel
from surveyfa.numerics.sem.structure import Structure
from surveyfa.sample.scales import Scales


def build_confirmation(design: CfaDesign, fitted: FittedModel, invariance: Invariance | None) -> Confirmation:
    """Return the fitted model's estimates, fit and validity as labelled tables."""
    model, items, scale_names = design.model, design.items, design.scales.names
    solution, standard_errors = fitted.solution, fitted.standard_errors
    factors = pd.Index(design.get_factor_names(model)[: solution.loadings.shape[1]])
    htmt = validity.compute_htmt(model.pattern, compute_keyed_correlations(design))
    error_pairs = np.reshape(model.correlated_errors, (-1, 2)).astype(int)
    correlated_error_columns = {
        "first": items[error_pairs[:, 0]],
        "second": items[error_pairs[:, 1]],
        "correlation": solution.correlated_errors,
        "se": standard_errors.correlated_errors,
    }
    is_second_order, is_bifactor = model.structure == "second-order", model.structure == "bifactor"
    return Confirmation(
        estimator=design.estimator,
        structure=model.structure,
        n=fitted.sample.n,
        has_gaps=bool(np.isnan(design.keyed_responses).any()),
        keys=pd.DataFrame(design.keys.astype(int), items, scale_names),
        fit=make_model_fit(fitted),
        loadings=pd.DataFrame(solution.loadings, items, factors),
        standard_errors=pd.DataFrame(standard_errors.loadings, items, factors),
        uniquenesses=pd.Series(solution.uniquenesses, items, name="uniqueness"),
        factor_correlations=pd.DataFrame(solution.factor_correlations, factors, factors),
        correlation_errors=pd.DataFrame(standard_errors.factor_correlations, factors, factors),
        correlated_errors=pd.DataFrame(correlated_error_columns),
        validity=_tabulate_validity(fitted, design),
        htmt=pd.DataFrame(htmt, scale_names, scale_names),
        overlapping=tuple(
            (scale_names[a], scale_names[b])
            for a, b in np.argwhere(np.triu(htmt.round(2) > MAX_HTMT, 1)).tolist()
        ),
        residuals=pd.DataFrame(fitted.residuals, items, items),
        modifications=_tabulate_modification_indices(fitted, items, factors),
        general_loadings=pd.Series(solution.general_loadings, scale_names) if is_second_order else None,
        general_errors=pd.Series(standard_errors.general_loadings, scale_names) if is_second_order else None,
        omega_hierarchical=validity.compute_omega_hierarchical(model, solution) if is_bifactor else None,
        ecv=validity.compute_explained_common_variance(solution) if is_bifactor else None,
        invariance=invariance,
        _rows=design.cases.is_analysed,
    )


def _tabulate_validity(fitted: FittedModel, design: CfaDesign) -> pd.DataFrame:
    """Return each scale's composite reliability, AVE, and convergent and discriminant verdicts."""
    scale_names, keys = design.scales.names, design.scales.keys[design.item_indices] * design.signs[:, None]
    ave = validity.compute_average_variance_extracted(fitted.model, fitted.solution)
    scale_count = len(scale_names)
    max_correlations = abs(
        fitted.solution.factor_correlations[:scale_count, :scale_count] - np.eye(scale_count)
    ).max(axis=1)
    columns = {
        "composite_reliability": validity.compute_composite_reliability(fitted.model, fitted.solution, keys),
        "ave": ave,
        "converges": ave.round(2) >= MIN_AVE,
        "distinct": ave > max_correlations**2,
    }
    return pd.DataFrame(columns, scale_names)


def _tabulate_modification_indices(fitted: FittedModel, items: pd.Index, factors: pd.Index) -> pd.DataFrame:
    """Return the modification indices in lavaan's notation (`=~`, `~~`), largest first."""
    modifications, names = fitted.modification_indices, np.array([*items, *factors], object)
    columns = {
        "left": names[modifications.left + len(items) * modifications.is_loading],
        "op": np.where(modifications.is_loading, "=~", "~~"),
        "right": names[modifications.right],
        "index": modifications.chi_square,
        "change": modifications.expected_change,
    }
    return pd.DataFrame(columns)


def compare_structures(design: CfaDesign, fitted: FittedModel) -> pd.DataFrame:
    """Return a row of fit indices and χ² difference tests for each identified factor structure.

    `best` marks the proper solution with the lowest BIC, or the lowest RMSEA for WLSMV.
    """
    fits = _fit_alternative_structures(fitted)
    table = pd.DataFrame(
        [asdict(make_model_fit(structure_fit)) for structure_fit in fits.values()], list(fits)
    )
    # The bifactor and correlated models are not nested, so bifactor is tested against second-order.
    nested_pairs = {
        "one factor": ("one factor", "correlated"),
        "second-order": ("second-order", "correlated"),
        "bifactor": ("second-order", "bifactor"),
    }
    tests = {
        row_name: (
            restricted if row_name == unrestricted else unrestricted,
            *_test_difference(fits[restricted], fits[unrestricted]),
        )
        for row_name, (restricted, unrestricted) in nested_pairs.items()
        if all(name in fits and fits[name].is_admissible for name in (restricted, unrestricted))
        and fits[restricted].test.df > fits[unrestricted].test.df
    }
    columns = ["against", "delta_chi_square", "delta_df", "delta_p_value", "delta_calibrated_p_value"]
    table = table.join(pd.DataFrame(list(tests.values()), list(tests), columns))
    # Without a likelihood there is no BIC, so use RMSEA, which also penalises free parameters.
    criterion_name = "rmsea" if design.estimator == "wlsmv" else "bic"
    criterion = table[criterion_name].astype(float).round(3).mask(table["verdict"] == "improper")
    return table.assign(best=criterion == criterion.min())


def _test_difference(restricted: FittedModel, unrestricted: FittedModel) -> tuple[float, int, float, float]:
    """Return the χ² difference, its df, its p-value and its calibrated p-value."""
    test = compare_nested_models(restricted, unrestricted)
    return test.chi_square, test.df, test.p_value, test.calibrated_p_value


def _fit_alternative_structures(fitted: FittedModel) -> dict[str, FittedModel]:
    """Return the fit of each identified structure, with the same scales and correlated errors."""
    model, fits = fitted.model, {}
    if model.pattern.shape[1] == 1:
        return {"one factor": fitted}
    models = {"one factor": CfaModel(np.ones((len(model.pattern), 1), bool), model.correlated_errors)}
    models |= {structure: replace(model, structure=structure) for structure in get_args(Structure)}
    for name, alternative in models.items():
        with suppress(NotIdentifiedError):
            fits[name] = fitted if name == model.structure else fit_cfa(alternative, fitted.sample)
    return fits


def compare_with_factors(scales: Scales, model: FactorModel) -> Agreement:
    """Return how the exploratory factors differ from the declared `scales`.

    Each scale is matched to the factor on which most of its items have their primary loading.
    """
    scale_mask, has_primary_factor = scales.keys != 0, model.primary_loading_mask.any(axis=1)
    overlap_counts = scale_mask.T @ model.primary_loading_mask.astype(int)
    scale_factors = np.where(overlap_counts.any(axis=1), overlap_counts.argmax(axis=1), -1)
    is_on_scale_factor = (scale_mask & (scale_factors == model.primary_factors[:, None])).any(axis=1)
    mismatched_items = np.flatnonzero(scale_mask.any(axis=1) & has_primary_factor & ~is_on_scale_factor)
    scales_by_factor = [tuple(scales.names[scale_factors == factor]) for factor in range(len(model.factors))]
    mismatched_names = model.cases.get_item_names(mismatched_items)
    mismatched_factors = model.factors[model.primary_factors[mismatched_items]]
    return Agreement(
        merged=tuple(names for names in scales_by_factor if len(names) > 1),
        strays=dict(zip(mismatched_names, mismatched_factors, strict=True)),
        weak=model.cases.get_item_names(scale_mask.any(axis=1) & ~has_primary_factor),
    )
