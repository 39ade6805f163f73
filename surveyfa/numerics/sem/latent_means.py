"""Groups' factor means, in the first group's standard deviations."""

from typing import NamedTuple

import numpy as np

from surveyfa.numerics.arrays import Floats
from surveyfa.numerics.sem.fitting import FittedModel
from surveyfa.numerics.sem.model import ParameterKind
from surveyfa.numerics.sem.standardised import DifferentiableValues


class LatentMeans(NamedTuple):
    """(groups, factors) latent means and their standard errors. The first group's are zero.

    Only factors that items load on are included.
    """

    estimates: Floats
    standard_errors: Floats


def compute_latent_means(fit: FittedModel) -> LatentMeans:
    """Return the standardised latent means of a `fit` whose intercepts are constrained equal.

    Both results are (groups, factors), and the standard errors are by the delta method. See Sörbom (1974).
    """
    table, standardiser = fit.evaluation.table, fit.standardiser
    parameter_indices = table.parameter_index[1:, table.entries.make_mask(ParameterKind.FACTOR_MEAN)]
    variances = standardiser.factor_variances.select_rows(np.indices(parameter_indices.shape)[1].ravel())
    raw_means = DifferentiableValues(
        fit.evaluation.parameters[parameter_indices.ravel()],
        1.0 * (parameter_indices.reshape(-1, 1) == np.arange(table.parameter_count)),
    )
    values, jacobian = raw_means.scale_by_power(standardiser.expand_jacobian(variances), -0.5)
    later_group_arrays = (
        values.reshape(parameter_indices.shape) * standardiser.signs,
        fit.compute_standard_errors(jacobian).reshape(parameter_indices.shape),
    )
    return LatentMeans(*(np.pad(array, ((1, 0), (0, 0))) for array in later_group_arrays))
