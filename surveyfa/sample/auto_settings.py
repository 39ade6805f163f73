"""The values that `auto` and unset settings take for a given data set."""

from os import PathLike
from typing import Any

from surveyfa.core.files import expand_home
from surveyfa.core.settings import CorrelationMethod, Settings
from surveyfa.sample.cases import Cases


def resolve_auto_settings(cases: Cases, settings: Settings) -> dict[str, Any]:
    """Return those values of `extraction`, `rotation` and `factors` that the study's design decides."""
    resolved: dict[str, Any] = {}
    if settings.extraction == "auto":
        resolved["extraction"] = "principal" if cases.is_brand_means else "minres"
    if settings.rotation == "auto":
        resolved["rotation"] = "varimax" if cases.is_brand_means else "oblimin"
    if settings.scales and cases.responses.is_brand_study and settings.factors == "auto":
        resolved["factors"] = len(settings.scales)
    return resolved


def make_reported_settings(settings: Settings, cases: Cases, correlation: CorrelationMethod) -> Settings:
    """Return `settings` as the results show them: with the columns listed and the methods resolved."""
    responses = cases.responses
    preferences = responses.preferences if responses.external is None else responses.external
    resolved = resolve_auto_settings(cases, settings) | {
        "items": tuple(cases.before_dropping.items),
        "preference": tuple(preferences.columns),
        "weight": None if responses.weight is None else responses.weight.name,
        "correlation": correlation,
    }
    if isinstance(settings.codebook, str | PathLike):
        resolved["codebook"] = expand_home(settings.codebook).absolute()
    if cases.is_brand_means and settings.brand is None and responses.brand is not None:
        resolved["brand"] = responses.brand.name
    return settings.model_copy(update=resolved)
