"""The types of the settings' fields, with the validators that normalise each accepted input form."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from surveyfa.numerics.efa.rotation_criteria import list_rotation_names


def convert_to_list(value: Any) -> Any:
    """Return an iterable as a list, and a string, mapping or scalar as a one-element list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]


def split_commas(value: Any) -> Any:
    """Return a string's comma-separated parts, stripped, or any other value as a list."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else convert_to_list(value)


def _wrap_as_pattern_mapping(value: Any) -> Any:
    """Return a mapping unchanged, and any other value as `{"*": value}`, which matches all items."""
    return value if isinstance(value, Mapping) else {"*": value}


def parse_scale_range(value: Any) -> Any:
    """Return (low, high) from a pair or a string such as "1,6". Raises `ValueError` unless low < high."""
    with suppress(TypeError, ValueError):
        low, high = map(float, split_commas(value))
        if low < high:
            return low, high
    raise ValueError("expected the response range as minimum, then maximum, such as [1, 6]")


def _parse_item_pairs(value: Any) -> Any:
    """Return a list of pairs. `["N1", "N2"]`, `"N1,N2"` and lavaan's `"N1 ~~ N2"` are each one pair."""
    pairs = [
        split_commas(entry.replace("~~", ",") if isinstance(entry, str) else entry)
        for entry in convert_to_list(value)
    ]
    if len(pairs) == 2 and all(len(entry) == 1 for entry in pairs):
        pairs = [[*pairs[0], *pairs[1]]]
    if any(len(entry) != 2 for entry in pairs):
        raise ValueError('list pairs of items, such as [["N1", "N2"]]')
    return pairs


def _parse_code_names(value: Any) -> Any:
    """Parse the command-line form `"1=Men,2=Women"` into a mapping. Other types pass through."""
    if not isinstance(value, str):
        return value
    pairs = [entry.partition("=")[::2] for entry in re.split(r",(?=[^,=]+=)", value)]
    return {code.strip(): name for code, name in pairs}


def _validate_distinct_answers(answers: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(answers)) < max(len(answers), 2):
        raise ValueError("list two or more distinct response labels, lowest first")
    return answers


NonBlankText = Annotated[str, Field(pattern=r"\S")]
ScaleEndpoints = Annotated[tuple[float, float], BeforeValidator(parse_scale_range)]
OrderedAnswers = Annotated[
    tuple[str, ...], BeforeValidator(split_commas), AfterValidator(_validate_distinct_answers)
]
MissingCodes = Annotated[
    tuple[Annotated[float | str, Field(union_mode="left_to_right")], ...], BeforeValidator(split_commas)
]
STRICT_MODEL_CONFIG = ConfigDict(
    frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
)


class FactorName(BaseModel):
    """A named factor's marker items, prefixed with `-` for its low pole, and a label for each pole."""

    model_config = STRICT_MODEL_CONFIG
    markers: Annotated[tuple[str, ...], BeforeValidator(split_commas), Field(min_length=1)]
    high: str | None = None
    low: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _wrap_marker_list(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | FactorName) else {"markers": value}


if TYPE_CHECKING:  # type checkers see the input types, which include every form that the validators accept
    type Rotation = str
    type NameList = Sequence[str]
    type Exclusions = Sequence[str]
    type ScaleByItem = Any
    type CodesByItem = Any
    type AnswersByItem = Any
    type FactorNames = Any
    type TemplateDirectory = Any
    type GroupNames = Mapping[str, Any]
    type ItemsByScale = Mapping[str, Sequence[str]]
    type ItemPairs = Sequence[Sequence[str]]
else:
    Rotation = Literal["none", *list_rotation_names()]
    # Column names can contain commas, so a comma-separated string is split once the file's names are known.
    NameList = Annotated[tuple[str, ...], BeforeValidator(convert_to_list)]
    Exclusions = Annotated[tuple[Literal["straight-liners", "outliers"], ...], BeforeValidator(split_commas)]
    ScaleByItem, CodesByItem, AnswersByItem = (
        Annotated[dict[str, kind], BeforeValidator(_wrap_as_pattern_mapping)]
        for kind in (ScaleEndpoints, MissingCodes, OrderedAnswers)
    )
    FactorNames, TemplateDirectory = dict[NonBlankText, FactorName], Path
    GroupNames = dict[str, Annotated[dict[str, NonBlankText], BeforeValidator(_parse_code_names)]]
    ItemsByScale = dict[NonBlankText, Annotated[tuple[str, ...], BeforeValidator(split_commas)]]
    ItemPairs = Annotated[tuple[tuple[str, str], ...], BeforeValidator(_parse_item_pairs)]


def flatten_annotation(annotation: Any) -> list[Any]:
    """Return an annotation's alternatives: the member types of unions and the values of literals."""
    if get_origin(annotation) in (None, tuple, dict):
        return [annotation]
    members = get_args(annotation)[:1] if get_origin(annotation) is Annotated else get_args(annotation)
    return [alternative for member in members for alternative in flatten_annotation(member)]
