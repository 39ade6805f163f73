"""The χ² difference test of a restricted model against the model in which it is nested."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.sem.calibration import calibrate_chi_square
from surveyfa.numerics.sem.fit_indices import ChiSquareStatistic, compute_rmsea, scale_statistic
from surveyfa.numerics.sem.fitting import FittedModel
from surveyfa.numerics.sem.implied_moments import compute_cross_product
from surveyfa.numerics.sem.objective import ScalingTraces


class DifferenceTest(NamedTuple):
    """A χ² difference test, with its effect sizes and small-sample p-value."""

    chi_square: float
    df: int
    p_value: float
    delta_cfi: float
    """The restricted model's CFI minus the unrestricted model's; negative for a worse fit."""
    rmsea: float
    """RMSEA of the difference (Savalei, Brace and Fouladi, 2024), not a difference of two RMSEAs."""
    calibrated_p_value: float


def compare_nested_models(restricted: FittedModel, unrestricted: FittedModel) -> DifferenceTest:
    """Return the χ² difference test of two nested models fitted to the same sample.

    The statistic is NaN unless both converged and `restricted` has more degrees of freedom. It is scaled for
    MLR (Satorra and Bentler, 2001) and WLSMV (Satorra, 2000).
    """
    df = restricted.test.df - unrestricted.test.df
    delta_cfi = restricted.fit_indices.cfi - unrestricted.fit_indices.cfi
    if df <= 0 or not (restricted.converged and unrestricted.converged):
        return DifferenceTest(np.nan, df, np.nan, delta_cfi, np.nan, np.nan)
    test = _compute_difference_statistic(restricted, unrestricted, df)
    # Under a second-order model the bifactor Jacobian loses one rank for each specific factor. The fit is
    # maximised over those unidentified directions, so each adds a degree of freedom to the reference.
    is_singular_null = (restricted.model.structure, unrestricted.model.structure) == (
        "second-order",
        "bifactor",
    )
    reference_df = df + is_singular_null * unrestricted.model.pattern.shape[1]
    calibrated_p_value = calibrate_chi_square(
        unrestricted.model, unrestricted.sample, test.value, reference_df
    )
    return DifferenceTest(
        test.value,
        df,
        test.p_value,
        delta_cfi,
        compute_rmsea(unrestricted.sample, test.value - df, df),
        calibrated_p_value,
    )


def _compute_difference_statistic(
    restricted: FittedModel, unrestricted: FittedModel, df: int
) -> ChiSquareStatistic:
    """Return the χ² difference: plain for ML, scaled for MLR, scaled and shifted for WLSMV."""
    unscaled = max(restricted.test.unscaled - unrestricted.test.unscaled, 0)
    if unrestricted.sample.estimator == "ml":
        return ChiSquareStatistic(unscaled, df)
    if unrestricted.sample.estimator == "wlsmv":
        return scale_statistic(unscaled, df, _compute_satorra_traces(restricted, unrestricted))
    # Satorra and Bentler's (2001) trace can be negative in small samples. Satorra's (2000) cannot.
    trace = restricted.test.df * restricted.test.scaling - unrestricted.test.df * unrestricted.test.scaling
    return scale_statistic(
        unscaled,
        df,
        ScalingTraces(trace if trace > 0 else _compute_satorra_traces(restricted, unrestricted).first),
    )


def _compute_satorra_traces(restricted: FittedModel, unrestricted: FittedModel) -> ScalingTraces:
    """Return the traces that scale the difference test (Satorra, 2000).

    They use the unrestricted model's information, and the subspace that the restricted model spans.
    """
    embedding, evaluation = _compute_embedding_jacobian(restricted, unrestricted), unrestricted.evaluation
    information = evaluation.information if unrestricted.sample.estimator == "wlsmv" else evaluation.hessian
    constraint_projection = unrestricted.inverse_information - embedding @ np.linalg.solve(
        embedding.T @ information @ embedding, embedding.T
    )
    product = constraint_projection @ evaluation.score_moments[0]
    return ScalingTraces(float(np.trace(product)), float(np.vdot(product, product.T)))


def _compute_embedding_jacobian(restricted: FittedModel, unrestricted: FittedModel) -> Floats:
    """Return the Jacobian of the unrestricted model's parameters in the restricted model's.

    It is the regression of the restricted model's moment Jacobian on the unrestricted model's.
    """
    unrestricted_evaluation, restricted_evaluation = unrestricted.evaluation, restricted.evaluation
    cross_products = np.zeros(
        (unrestricted_evaluation.table.parameter_count, restricted_evaluation.table.parameter_count)
    )
    gram_blocks = []
    for g, group in enumerate(unrestricted.sample.groups):
        rows, columns = np.nonzero(np.triu(group.moment_mask))
        jacobian = unrestricted_evaluation.moment_derivatives[g].compute_jacobian(rows, columns)
        gram_blocks.append(compute_cross_product(jacobian, jacobian))
        block_indices = np.ix_(
            unrestricted_evaluation.table.group_parameter_indices[g],
            restricted_evaluation.table.group_parameter_indices[g],
        )
        cross_products[block_indices] += compute_cross_product(
            jacobian, restricted_evaluation.moment_derivatives[g].compute_jacobian(rows, columns)
        )
    return np.linalg.solve(unrestricted_evaluation.table.sum_group_blocks(gram_blocks), cross_products)
