"""The results JSON: serializing an analysis, and loading its scorer for later waves.

It contains no respondent-level data. The results' field names are part of the format, so renaming one
requires a new `FORMAT_VERSION` and a migration in `load_scorer`.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from surveyfa.analyses.redaction import dump_shareable_settings
from surveyfa.analyses.results import Results
from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import Language, Message
from surveyfa.core.series import AnySeries, FloatSeries
from surveyfa.core.settings import ScoringMethod, Settings
from surveyfa.core.version import __version__
from surveyfa.reading.result import Coding
from surveyfa.reading.waves.scorer import ITEM_STATISTIC_COLUMNS, ScaleKey, Scorer

FORMAT_NAME = "surveyfa-results"
FORMAT_VERSION = 3
ROW_LEVEL_FIELDS = ("scores", "scale_scores", "holdout")


def serialize_results(results: Results, lang: Language) -> bytes:
    """Return the results as strict UTF-8 JSON, without row-level fields or file paths."""
    responses = results.responses
    sections = {
        field.name: getattr(results, field.name)
        for field in fields(results)
        if field.name not in ROW_LEVEL_FIELDS
    }
    # Paths would disclose the analyst's directories, and the wordings are stored under `responses`.
    sections["settings"] = dump_shareable_settings(results, {"codebook", "templates"})
    sections["positioning"] = results.positioning and results.positioning.redact_attributes()
    sections["responses"] = {
        "digest": responses.digest,
        "wordings": responses.wordings,
        "codings": responses.codings,
    }
    header = {"format": FORMAT_NAME, "format_version": FORMAT_VERSION, "surveyfa_version": __version__}
    text = json.dumps(header | _convert_to_json(sections, lang), ensure_ascii=False, allow_nan=False)
    return text.encode() + b"\n"


def load_scorer(path: Path) -> Scorer | None:
    """Return the scorer in a results JSON, migrated to the current format, or `None` if it has none.

    Raises `SurveyError` if the file is unreadable, invalid or of a newer format version.
    """
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise SurveyError(f"Could not read {path}: {error.strerror}.") from None
    except ValueError, RecursionError:
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise SurveyError(
            f"{path} is not a complete results file: it is truncated, or is not surveyfa's JSON. Save one "
            "with `-o results.json`, and pass it as the first argument."
        )
    if (version := document.get("format_version")) not in range(1, FORMAT_VERSION + 1):
        raise SurveyError(
            f"{path} has format version {version}, and surveyfa {__version__} reads up to version "
            f"{FORMAT_VERSION}. Upgrade surveyfa."
        )
    try:
        if document["scorer"] is None:
            return None
        scorer = _migrate_scorer_to_version_2(document) if version == 1 else document["scorer"]
        return _parse_scorer(_migrate_scorer_to_version_3(scorer) if version in (1, 2) else scorer)
    except ArithmeticError, AttributeError, LookupError, TypeError, ValueError:
        raise SurveyError(
            f"The `scorer` in {path} is damaged. Run the analysis again to save a new one."
        ) from None


def _migrate_scorer_to_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Return a version 1 file's scorer, with the fields added in version 2 taken from other sections."""
    scorer = document["scorer"]
    scoring_key = _parse_table(document["scoring_key"])
    sample = document["sample"]
    return {
        **scorer,
        "brand_names": {},
        "scales": {
            factor: [item for item, item_factor in scoring_key["factor"].items() if item_factor == factor]
            for factor in scorer["pattern"]["columns"]
        },
        "min_answered": Settings().min_answered,
        "wordings": document["responses"]["wordings"],
        "effective_n": document["correlation"]["effective_n"],
        "answers": _convert_to_json(_parse_table(sample["items"])[ITEM_STATISTIC_COLUMNS], "en"),
        "distribution": _convert_to_json(_parse_table(sample["distribution"]).astype(float).fillna(0), "en"),
        "brand_positions": document["positioning"]["brands"] if scorer["centred"] else None,
        "scale_key": _migrate_scoring_key(scoring_key, _parse_table(sample["items"]), scorer["codings"]),
    }


def _migrate_scoring_key(
    scoring_key: pd.DataFrame, item_statistics: pd.DataFrame, codings: Mapping[str, Any]
) -> Any:
    """Return version 2's `scale_key` from a version 1 scoring key, or `None` if that is empty.

    The scoring key's signs apply to the items as asked, and the scorer's to the items after `reverse`.
    """
    if scoring_key.empty:
        return None
    signs = pd.DataFrame(0, item_statistics.index, scoring_key["factor"].unique())
    for item, scale, sign in scoring_key[["factor", "key"]].itertuples():
        signs.loc[item, scale] = -sign if codings[item]["reverse"] else sign
    range_sums = item_statistics["low"] + item_statistics["high"]
    return _convert_to_json({"signs": signs, "mirrors": range_sums}, "en")


def _migrate_scorer_to_version_3(scorer: dict[str, Any]) -> dict[str, Any]:
    """Return a version 2 scorer with its `scale_key` converted to weights, offsets and deviations.

    Before version 3 a scale score was the unadjusted mean of the answered items, so the deviations are 0.
    """
    if (scale_key := scorer["scale_key"]) is None:
        return scorer
    signs = _parse_table(scale_key["signs"])
    if not signs.isin([-1, 0, 1]).all(axis=None):
        raise ValueError("`scale_key.signs` must contain only -1, 0 or 1.")
    offsets = (signs < 0).mul(pd.Series(**scale_key["mirrors"]).loc[signs.index], axis=0)
    return scorer | {"scale_key": _convert_to_json(ScaleKey(signs, offsets, 0 * signs), "en")}


def _parse_table(table_json: dict[str, Any]) -> pd.DataFrame:
    if any(len(row) != len(table_json["columns"]) for row in table_json["data"]):
        raise ValueError("Each row of `data` must have a cell for each of `columns`.")
    return pd.DataFrame(table_json["data"], table_json["index"], table_json["columns"])


class _FiniteModel(BaseModel):
    """A base model that rejects infinite and NaN values."""

    model_config = ConfigDict(allow_inf_nan=False)


class _StoredSeries(_FiniteModel):
    """The JSON schema of a numeric series."""

    index: list[str]
    data: list[float]

    def to_series(self, items: list[str]) -> FloatSeries:
        """Return the values of `items`, in that order."""
        return pd.Series(self.data, self.index, float).loc[items].set_axis(items)


class _StoredTable(_FiniteModel):
    """The JSON schema of a numeric table."""

    index: list[str]
    columns: list[str | float]
    data: list[list[float]]

    def to_frame(
        self, index: Sequence[str] | None = None, columns: Sequence[str] | None = None
    ) -> pd.DataFrame:
        """Return the rows in `index` and the `columns`, all by default. Labels must be unique."""
        table = pd.DataFrame(
            np.reshape(self.data, (len(self.index), len(self.columns))), self.index, self.columns
        )
        if not (table.index.is_unique and table.columns.is_unique):
            raise ValueError("The labels in `index` and in `columns` must be unique.")
        return table.loc[pd.Index(index or self.index), pd.Index(columns or self.columns)]


class _StoredScaleKey(_FiniteModel):
    """The JSON schema of a `ScaleKey`."""

    weights: _StoredTable
    offsets: _StoredTable
    deviations: _StoredTable

    def to_scale_key(self, items: list[str]) -> ScaleKey:
        """Return the key for `items`, in that order. Each scale must have a non-zero weight."""
        scales = list(map(str, self.weights.columns))
        key = ScaleKey(
            *(table.to_frame(items, scales) for table in (self.weights, self.offsets, self.deviations))
        )
        if not key.weights.any().all():
            raise ValueError("`scale_key.weights` must have a non-zero entry in every column.")
        return key


class _StoredScorer(_FiniteModel):
    """The JSON schema of the `scorer` section."""

    method: ScoringMethod
    codings: dict[str, Coding]
    means: _StoredSeries
    deviations: _StoredSeries
    weights: _StoredTable
    correlations: _StoredTable
    pattern: _StoredTable
    factor_correlations: _StoredTable
    complete_rows_only: bool
    centred: bool
    respondent: str | None
    brand: str | None
    wide: str | None
    wave: str | None = None
    keep_brands: tuple[str, ...]
    brand_names: dict[str, str]
    scales: dict[str, tuple[str, ...]]
    min_answered: Annotated[float, Field(ge=0, le=1)]
    wordings: dict[str, str]
    effective_n: float
    answers: _StoredTable
    distribution: _StoredTable
    brand_positions: _StoredTable | None
    scale_key: _StoredScaleKey | None
    screened_by: tuple[Literal["where", "exclude"], ...] = ()


def _parse_scorer(section: Any) -> Scorer:
    """Validate the `scorer` section, and return a `Scorer` aligned to its pattern's items and factors."""
    stored = _StoredScorer.model_validate(section)
    items, factors = stored.pattern.index, list(map(str, stored.pattern.columns))
    positions = stored.brand_positions
    aligned_fields = {
        "codings": {item: stored.codings[item] for item in items},
        "means": stored.means.to_series(items),
        "deviations": stored.deviations.to_series(items),
        "weights": stored.weights.to_frame(items, factors),
        "correlations": stored.correlations.to_frame(items, items),
        "pattern": stored.pattern.to_frame(items, factors),
        "factor_correlations": stored.factor_correlations.to_frame(factors, factors),
        "scales": {factor: stored.scales[factor] for factor in factors},
        "wordings": {item: stored.wordings[item] for item in items},
        "answers": stored.answers.to_frame(items, ITEM_STATISTIC_COLUMNS),
        "distribution": stored.distribution.to_frame().rename(columns=float),
        "brand_positions": positions and positions.to_frame(columns=factors),
        "scale_key": stored.scale_key and stored.scale_key.to_scale_key(items),
    }
    values: dict[str, Any] = dict(stored) | aligned_fields
    scorer = Scorer(**values)
    if not (items and factors and _is_valid_scorer(scorer)):
        raise ValueError("`scorer` is empty, or has an invalid correlation, SD, range or centring.")
    return scorer


def _is_valid_scorer(scorer: Scorer) -> bool:
    """Return whether the correlation matrices, SDs, response ranges and centring are valid."""
    matrices = scorer.correlations.to_numpy(), scorer.factor_correlations.to_numpy()
    return bool(
        all(
            np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1) and abs(matrix).max() < 1.001
            for matrix in matrices
        )
        and (scorer.deviations > 0).all()
        and (scorer.answers["sd"] > 0).all()
        and all(coding.scale[0] <= coding.scale[1] for coding in scorer.codings.values() if coding.scale)
        and scorer.centred == (scorer.brand_positions is not None)
    )


def _convert_to_json(value: Any, lang: Language) -> Any:
    """Convert `value` recursively to JSON types, with `None` for a non-finite number."""
    match value:
        case None | str() | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case np.generic():
            return _convert_to_json(value.item(), lang)
        case Message():
            return value.render_text(lang)
        case Finding():
            return {
                "code": value.code,
                "level": value.level,
                "items": value.items,
                "text": value.message.render_text(lang),
            }
        case pd.Series():
            return {"index": value.index.tolist(), "data": _list_cells(value)}
        case pd.DataFrame():
            return {
                "index": value.index.tolist(),
                "columns": value.columns.tolist(),
                "data": _list_cells(value),
            }
        case Mapping():
            return {str(key): _convert_to_json(entry, lang) for key, entry in value.items()}
        case tuple() | list():
            return [_convert_to_json(entry, lang) for entry in value]
    public_names = (field.name for field in fields(value) if not field.name.startswith("_"))
    return {name: _convert_to_json(getattr(value, name), lang) for name in public_names}


def _list_cells(table: AnySeries | pd.DataFrame) -> Any:
    """Return the table's values as nested lists, with `None` for missing values."""
    cells = table.to_numpy(object, copy=True)
    cells[pd.isna(cells)] = None
    return cells.tolist()
