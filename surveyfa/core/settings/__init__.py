"""The settings model. Each field defines a Python keyword, a study file key and a command-line flag."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from pathlib import Path
from string import punctuation
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import (
    BaseModel,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.messages import Language
from surveyfa.core.settings.conflicts import iter_conflicts
from surveyfa.core.settings.field_types import (
    STRICT_MODEL_CONFIG,
    AnswersByItem,
    CodesByItem,
    Exclusions,
    FactorNames,
    GroupNames,
    ItemPairs,
    ItemsByScale,
    NameList,
    NonBlankText,
    Rotation,
    ScaleByItem,
    TemplateDirectory,
    flatten_annotation,
)
from surveyfa.core.settings.where import Conditions
from surveyfa.numerics.efa.rotation_criteria import list_rotation_names as list_rotation_names
from surveyfa.numerics.sem.structure import Structure

RetentionRule = Literal["auto", "parallel", "kaiser", "variance", "map", "ekc"]
CorrelationMethod = Literal["pearson", "spearman", "polychoric"]
ExtractionMethod = Literal["minres", "ml", "paf", "principal"]
ScoringMethod = Literal["regression", "bartlett", "anderson-rubin", "tenberge"]
ScaleEnd = Literal["high", "low"]

MAX_DRAW_COUNT = 100_000
SCORING_SETTINGS = (
    "sheet",
    "encoding",
    "delimiter",
    "check_wave",
    "missing_values",
    "answers",
    "respondent",
    "brand",
    "wide",
    "brand_names",
    "min_answered",
    "where",
)
"""The settings accepted when scoring a later wave. The original analysis determines all others."""
VALIDATION_SETTINGS = ("scales", "holdout", "drop", "criteria", "compare", "style")
"""The settings that `is_validation` reads."""
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DELIMITERS = punctuation.replace('"', "") + "\t "


class Settings(BaseModel):
    """The settings of an analysis, validated on construction."""

    model_config = STRICT_MODEL_CONFIG | {"use_attribute_docstrings": True}

    items: NameList | None = None
    """The items to analyse: names, ranges (A1:O5) and globs (Q3_*), as a list or separated by commas. Unset,
    they are detected in the file."""
    codebook: Any = None
    """The items' wordings: a file or table of names and wordings, a REDCap dictionary, or a mapping. Unset,
    the file's own labels are used."""
    scale: ScaleByItem = {}
    """The response range, such as 1,6, or a mapping from item pattern to a range. A value outside it stops
    the run, unless it is a missing-value code."""
    reverse: NameList = ()
    """Items to reverse-score on their response range."""
    missing_values: CodesByItem = {}
    """Codes and labels that mean a missing value, or a mapping from item pattern to them."""
    answers: AnswersByItem = {}
    """Text response labels, lowest first, or a mapping from item pattern to them. They are coded 1, 2, 3 and
    so on."""
    respondent: str | None = None
    """The column that identifies the respondent."""
    weight: str | None = None
    """The column of sampling weights. `none` ignores a weight that an SPSS file has saved."""
    group: str | None = None
    """The column of groups to compare, or of a brand study's segments."""
    sheet: str | None = None
    """A workbook's sheet, by name or from 1. Unset, the first that holds a table."""
    encoding: str | None = None
    """A text file's encoding. Unset, it is detected."""
    delimiter: str | None = None
    """A text file's field separator, such as ; or tab. Unset, it is detected."""
    identical_rows: Literal["ask", "keep", "drop"] = "ask"
    """How to treat duplicate rows, such as those from pasting a table twice."""
    where: Conditions = {}
    """The rows to keep: each column with its values, as written or labelled, or with a range such as
    {min = 18, max = 65}, which a flag writes age=18..65. The others are neither analysed nor scored."""
    exclude: Exclusions = ()
    """Rows to exclude: straight-liners, outliers (by Mahalanobis distance, p < .001), or both."""
    check_wave: bool = True
    """For `score` only: reject a wave whose wordings, response range or direction do not match."""
    sample_size: Annotated[int | None, Field(ge=3)] = None
    """Declares that the source is a correlation matrix, and gives its number of respondents."""
    missing: Literal["pairwise", "listwise", "em"] = "pairwise"
    """How correlations treat missing values."""
    correlation: Literal["auto", CorrelationMethod] = "auto"
    """The type of correlation. `auto` is polychoric when every item is integer-valued with at most 11
    categories, and either most have at most 4 or correlated items differ widely in skew. Otherwise it is
    Pearson."""
    factors: Annotated[int, Field(ge=1)] | RetentionRule = "auto"
    """A number of factors, or a retention rule. `auto` starts from parallel analysis, drops a factor with too
    few primary loadings, and adds one that significantly improves the fit. All rules are reported."""
    draws: Annotated[int, Field(ge=10, le=MAX_DRAW_COUNT)] = 1000
    """The number of random matrices for parallel analysis."""
    percentile: Annotated[float, Field(ge=50, lt=100)] = 95
    """The percentile of the random eigenvalues that a factor's eigenvalue must exceed."""
    variance_target: Annotated[float, Field(gt=0, le=1)] = 0.8
    """The proportion of variance that the `variance` rule must reach."""
    pca_matrix: Literal["correlation", "covariance"] = "correlation"
    """The matrix that principal component analysis uses. It changes nothing else."""
    extraction: Literal["auto", ExtractionMethod] = "auto"
    """How factors are extracted. `auto` is minres, and principal for brand means."""
    rotation: Literal["auto"] | Rotation = "auto"
    """How factors are rotated. `auto` is oblimin, and varimax for brand means."""
    conventions: Literal["default", "spss", "psych", "lavaan"] = "default"
    """Which program's definition of each rotation and of paf to use. It selects no method."""
    scoring: ScoringMethod = "regression"
    """The factor score estimator."""
    min_answered: Annotated[float, Field(ge=0, le=1)] = 0.5
    """The proportion of items that a row must answer to get a score: of those with their primary loading on
    the factor, or of the scale's."""
    names: FactorNames = {}
    """Each factor's name and its marker items, with - for the low pole. A name follows its markers through a
    re-run."""
    bootstrap: Annotated[int, Field(ge=0, le=MAX_DRAW_COUNT)] = 0
    """The number of resamples for the loadings' confidence intervals and stability."""
    scales: ItemsByScale = {}
    """A model to confirm: each scale's name and its items, with - before a reverse-keyed one. An item in two
    scales cross-loads. Unset `items` are then these."""
    scales_from: Literal["theory", "all-rows", "explored-rows"] = "theory"
    """Where `scales` came from: from outside these data, from an exploration of all their rows, or from one
    of the rows outside the same `holdout`. The report says when the same rows selected and tested them."""
    correlated_errors: ItemPairs = ()
    """Pairs of items whose errors may correlate in the confirmatory model."""
    structure: Structure = "correlated"
    """How the confirmatory model's factors are related. A general factor is called General."""
    estimator: Literal["auto", "ml", "mlr", "wlsmv"] = "auto"
    """How the confirmatory model is fitted. `auto` is wlsmv where the correlations are polychoric, ml for a
    correlation matrix, and otherwise mlr (robust maximum likelihood)."""
    holdout: Annotated[float, Field(ge=0, le=0.9)] = 0
    """The proportion of respondents held out to confirm the model. The rest are explored."""
    drop: Literal["auto"] | NameList = ()
    """Items to remove, in order, with a record of each step. `auto` removes weak and cross-loading items,
    the worst first."""
    criteria: NameList = ()
    """Columns to correlate with the scale scores."""
    compare: NameList = ()
    """Background variables whose groups are compared."""
    group_names: GroupNames = {}
    """Names for the codes of the `group` or of a `compare` column, such as gender = "1=Men, 2=Women". The
    groups appear in this order, and those with the same name are merged."""
    preference: NameList = ()
    """One or more outcome columns, to regress on the items and on the factor scores. In a brand study, one
    may name the brand that each respondent chose."""
    external_preference: bool = False
    """Declares that the preference and the ratings come from different respondents, in separate rows, as
    where a panel describes products and consumers rate their liking."""
    best: ScaleEnd | dict[str, ScaleEnd] | None = None
    """Which end of the preference is best, or a mapping from column to that. Unset, its labels decide. For
    unlabelled numbers high is best, unless they look like ranks or correlate negatively with the ratings."""
    less_is_better: NameList = ()
    """Items on which a low rating is good, such as "slow service". For any other item, a significant
    correlation with the preference decides, and without one there is no advice on it."""
    segments: Annotated[int, Field(ge=2)] | Literal["auto"] | None = None
    """A number of segments to find, from the factor scores or, in a brand study, from individual preference
    coefficients. `auto` finds only well-separated segments, and says so if there are none."""
    brand: str | None = None
    """The brand column of a table with a row for each respondent and brand."""
    wide: str | None = None
    """For a table with a row for each respondent, the pattern of its headers or wordings, such as
    {brand}_{item}. A * stands for any text."""
    brand_names: dict[str, NonBlankText] = {}
    """A mapping from other spellings of a brand to its name."""
    keep_brands: NameList = ()
    """The brands to keep. Unset, all of them."""
    focus: str | None = None
    """The client's brand."""
    competitors: NameList = ()
    """The brands that the focus brand is benchmarked against, by their unweighted mean. Unset, all the
    others, weighted by their share of first choices on the first preference."""
    wave: str | None = None
    """The column of a brand tracker's waves."""
    center: bool = True
    """In a brand study, subtract the respondent's mean from their ratings."""
    title: str | None = None
    """The report's title. Unset, it comes from the file name."""
    style: Literal["report", "manuscript"] = "report"
    """`manuscript` writes Word, PDF and HTML as a paper's Method and Results."""
    lang: Language = "en"
    """The report's language."""
    templates: TemplateDirectory | None = None
    """A directory whose files override the built-in templates and styles."""
    seed: Annotated[int, Field(ge=0)] = 0
    """The same input and seed give the same output."""

    def __init__(self, /, **settings: Any) -> None:
        """Validate `settings`, raising `SurveyError`. A value of `None` selects the default."""
        explicit_settings = {
            k: v for k, v in settings.items() if v is not None or k not in Settings.model_fields
        }
        try:
            super().__init__(**explicit_settings)
        except ValidationError as error:
            raise SurveyError(_format_validation_error(error.errors(), settings)) from None

    def select_fields(self, names: Collection[str]) -> Self:
        """Return a copy that has only the settings `names`, so that a stage cannot read an undeclared one."""
        view = copy(self)
        object.__setattr__(view, "__dict__", {name: getattr(self, name) for name in names})
        return view

    @property
    def has_brand_columns(self) -> bool:
        return self.brand is not None or self.wide is not None

    @property
    def is_validation(self) -> bool:
        """Whether any of `VALIDATION_SETTINGS` is set, which adds the scale validation tables."""
        return any(getattr(self, name) != Settings.model_fields[name].default for name in VALIDATION_SETTINGS)

    @field_validator("*", mode="before")
    @classmethod
    def _match_choice_case(cls, value: Any, info: ValidationInfo) -> Any:
        """Return the literal choice that equals `value` ignoring case, or else `value`."""
        if not isinstance(value, str):
            return value
        choices = flatten_annotation(Settings.model_fields[str(info.field_name)].annotation)
        return next(
            (choice for choice in choices if isinstance(choice, str) and choice.lower() == value.lower()),
            value,
        )

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)  # codecs.lookup would also accept non-text codecs such as base64
        except LookupError, UnicodeError:
            raise ValueError("expected a text encoding such as utf-8, cp932 or cp1252") from None
        return name

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, text: str) -> str:
        delimiter = _DELIMITER_NAMES.get(text.lower(), text)
        if len(delimiter) != 1 or delimiter not in _DELIMITERS:
            raise ValueError("expected one punctuation character such as ; or |, or tab, or space")
        return delimiter

    @field_validator("templates")
    @classmethod
    def _validate_templates_directory(cls, directory: Path) -> Path:
        if not directory.is_dir():
            raise ValueError("it is not an existing directory")
        return directory

    @field_validator("wide")
    @classmethod
    def _validate_wide_pattern(cls, pattern: str) -> str:
        if pattern.count("{brand}") != 1 or pattern.count("{item}") != 1:
            raise ValueError("the pattern must contain {brand} and {item} once each, such as {brand}_{item}")
        return pattern

    @field_validator("bootstrap")
    @classmethod
    def _validate_resample_count(cls, resample_count: int) -> int:
        if 0 < resample_count < 50:
            raise ValueError("a 95% confidence interval requires at least 50 resamples, and 1000 is usual")
        return resample_count

    @field_validator("factors", "bootstrap", mode="before")
    @classmethod
    def _reject_boolean(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("expected a number, not a boolean")
        return value

    @model_validator(mode="after")
    def _check_conflicts(self) -> Self:
        explicit_settings = {
            name: value
            for name, value in self
            if name != "codebook" and value != Settings.model_fields[name].default
        }
        if conflict := next(iter_conflicts(explicit_settings), None):
            raise ValueError(conflict)
        return self


def get_setting_help(name: str) -> str:
    """Return the setting's help text on one line."""
    return " ".join(str(Settings.model_fields[name].description).split())


def is_multivalued(name: str) -> bool:
    """Return whether the setting accepts a list or a mapping."""
    return any(
        get_origin(kind) in (tuple, dict)
        for kind in flatten_annotation(Settings.model_fields[name].annotation)
    )


def format_metavar(name: str) -> str:
    """Return the setting's placeholder for `--help`, such as NUMBER or its choices joined by "|"."""
    placeholders: dict[Any, str] = {
        int: "NUMBER",
        float: "NUMBER",
        bool: "true|false",
        str: "TEXT",
        Path: "DIRECTORY",
        Any: "FILE",
    }
    types = [
        member_type
        for member_type in flatten_annotation(Settings.model_fields[name].annotation)
        if member_type is not type(None)
    ]
    return "|".join(
        member_type if isinstance(member_type, str) else placeholders.get(member_type, "LIST")
        for member_type in types
    )


def _format_validation_error(errors: Sequence[Mapping[str, Any]], settings: Mapping[str, Any]) -> str:
    """Return one message for the first invalid setting in Pydantic's `errors`."""
    reasons = [error["msg"].removeprefix("Value error, ") for error in errors]
    if not errors[0]["loc"]:
        return reasons[0]
    name = str(errors[0]["loc"][0])
    if name not in Settings.model_fields:
        return f"There is no setting '{name}'.{suggest_close_match(name, Settings.model_fields)}"
    setting_reasons = dict.fromkeys(
        text for text, details in zip(reasons, errors, strict=True) if details["loc"][0] == name
    )
    explanation = "; or ".join(reason[0].lower() + reason[1:] for reason in setting_reasons).replace(
        "input should", "it should"
    )
    explanation = explanation.replace("; or it should be", ", or")
    return f"The setting `{name}` cannot be {settings[name]!r}: {explanation}. ({get_setting_help(name)})"
