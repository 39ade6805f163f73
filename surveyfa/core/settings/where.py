"""The conditions of the `where` setting: a list of values, or a range. They are never evaluated as code."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, model_validator

from surveyfa.core.settings.field_types import STRICT_MODEL_CONFIG, convert_to_list

_OPTIONAL_NUMBER = r"\s*(-?\d+(?:\.\d+)?)?\s*"
_RANGE_PATTERN = re.compile(rf"{_OPTIONAL_NUMBER}\.\.{_OPTIONAL_NUMBER}")


class RangeCondition(BaseModel):
    """An inclusive numeric range, of which one bound may be absent."""

    model_config = STRICT_MODEL_CONFIG
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a range requires `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"`min` is above `max` ({self.min:g} > {self.max:g})")
        return self

    def dump_bounds(self) -> dict[str, float]:
        """Return the bounds that are set, keyed by "min" and "max"."""
        return self.model_dump(exclude_none=True)


def _parse_condition(value: Any) -> Any:
    """Return a range as a mapping, or values as a list of strings. "18..65" and "18.." are ranges."""
    if isinstance(value, str) and (match := _RANGE_PATTERN.fullmatch(value)):
        value = {
            bound: number for bound, number in zip(("min", "max"), match.groups(), strict=True) if number
        }
    if isinstance(value, Mapping):
        if not value.keys() <= {"min", "max"}:
            raise ValueError("a range accepts only `min` and `max`")
        return RangeCondition(**value).dump_bounds()
    if not (values := convert_to_list(value)):
        raise ValueError("list at least one value to keep")
    return ["" if entry is None else str(entry) for entry in values]


if TYPE_CHECKING:
    type Conditions = Mapping[str, Any]
else:
    Conditions = dict[str, Annotated[tuple[str, ...] | dict[str, float], BeforeValidator(_parse_condition)]]
