"""Exceptions for a model that cannot be fitted. They hold data, from which the caller builds messages."""

from dataclasses import dataclass
from typing import Literal

from surveyfa.numerics.sem.model import Parameter


class CfaError(Exception):
    """Base class: the model cannot be fitted to the sample."""


@dataclass(eq=False)
class NotIdentifiedError(CfaError):
    """The moments do not determine the model's parameters."""

    parameters: tuple[Parameter, ...]
    """The parameters that can change jointly without changing the implied moments."""
    df: int


@dataclass(eq=False)
class UnusableSampleError(CfaError):
    """No model can be fitted to the sample. `group` and `items` locate the `cause`, where known."""

    cause: Literal[
        "too-few-rows",  # no more rows than items
        "constant",  # `items` have zero variance, or no responses
        "no-pairs",  # no row has two responses
        "singular",  # `items` are linearly dependent, or have too few joint responses
        "too-many-categories",
        "no-shared-categories",  # no threshold of the item has responses on both sides in every group
    ]
    group: int | None = None
    items: tuple[int, ...] = ()
