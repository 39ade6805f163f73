"""Messages that explain why a model cannot be fitted, or why its solution is improper."""

from surveyfa.analyses.measurement.confirmation.design import CfaDesign
from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import Message, format_list, make_message
from surveyfa.numerics.sem.exceptions import NotIdentifiedError, UnusableSampleError
from surveyfa.numerics.sem.fitting import FittedModel
from surveyfa.numerics.sem.model import Parameter, ParameterKind


def describe_unusable_sample(error: UnusableSampleError, design: CfaDesign) -> Message:
    """Return the cause of `error`, as a clause that follows "because"."""
    items = list(design.items[list(error.items)])
    return {
        "too-few-rows": make_message("there are no more respondents than items"),
        "constant": make_message("the answers to {items} do not vary", items=items),
        "no-pairs": make_message("no respondent answered two items"),
        "singular": make_message(
            "{items} are copies or totals of each other, or too seldom answered together", items=items
        ),
        "too-many-categories": make_message("wlsmv is for short rating scales, unlike {items}", items=items),
        "no-shared-categories": make_message(
            "the groups have too few answers to {items} in common", items=items
        ),
    }[error.cause]


def make_identification_error(error: NotIdentifiedError, design: CfaDesign) -> SurveyError:
    """Return the SurveyError that explains why the model is not identified, and how to correct it."""
    model, scale_count = design.model, len(design.scales.names)
    if model.structure == "second-order" and scale_count < 3:
        cause = f"`structure='second-order'` needs at least three scales, and there are {scale_count}"
    elif model.structure == "bifactor" and (scale_count < 2 or model.pattern.sum(axis=0).min() < 3):
        short_scales = list(design.scales.names[model.pattern.sum(axis=0) < 3])
        cause = "`structure='bifactor'` needs at least two scales, of three items or more"
        cause += f", and these have fewer: {format_list(short_scales)}" if short_scales else ""
    elif error.df < 0:
        cause = f"it has more parameters than the data have correlations and variances (df = {error.df})"
    else:
        parameters = dict.fromkeys(_describe_parameter(parameter, design) for parameter in error.parameters)
        cause = f"the data do not determine {format_list(list(parameters))}"
    return SurveyError(
        f"The confirmatory model is not identified: {cause}. Give each scale in `scales` three items that "
        "are in no other scale, or use fewer cross-loadings and `correlated_errors`."
    )


def _describe_parameter(parameter: Parameter, design: CfaDesign) -> str:
    """Return a noun phrase for `parameter`, with its item or factor names."""
    items, factors = list(design.items), design.get_factor_names(design.model)
    kind, first, second, _ = parameter
    if kind in (ParameterKind.LOADING, ParameterKind.GENERAL_LOADING):
        return f"the loadings on {factors[second]}"
    if kind == ParameterKind.CORRELATED_ERROR:
        return f"the errors of {items[first]} and {items[second]}"
    if kind == ParameterKind.FACTOR_COVARIANCE:
        return f"the correlation of {factors[first]} with {factors[second]}"
    return (
        factors[first]
        if kind in (ParameterKind.FACTOR_VARIANCE, ParameterKind.FACTOR_MEAN)
        else f"the variance of {items[first]}"
    )


def describe_improper_solution(fit: FittedModel, design: CfaDesign) -> tuple[Message, tuple[str, ...]]:
    """Return a clause that follows "because", and the names of the items or factors involved."""
    if not (fit.converged and fit.violations):
        return make_message("the estimation did not converge"), ()
    kind, members, _ = fit.violations[0]
    labels = (
        design.items
        if kind in (ParameterKind.UNIQUENESS, ParameterKind.CORRELATED_ERROR)
        else design.get_factor_names(fit.model)
    )
    names = tuple(labels[member] for member in members)
    return {
        ParameterKind.UNIQUENESS: make_message("the error variance of {names} is negative", names=names),
        ParameterKind.FACTOR_VARIANCE: make_message(
            "the variance or disturbance variance of {names} is negative", names=names
        ),
        ParameterKind.FACTOR_COVARIANCE: make_message(
            "the correlation matrix of the factors {names} is not positive definite", names=names
        ),
        ParameterKind.CORRELATED_ERROR: make_message(
            "the error correlation matrix of {names} is not positive definite", names=names
        ),
    }[kind], names
