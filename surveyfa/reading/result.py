"""The result of reading a source: the numeric responses and their codings."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from surveyfa.core.findings import Finding
from surveyfa.core.series import FloatSeries, StrSeries
from surveyfa.core.settings import ScaleEnd
from surveyfa.reading.cells import normalise_key
from surveyfa.reading.plan import Question


@dataclass(frozen=True)
class Coding:
    """The conversion of one item's cells to numbers, sufficient to read a later wave identically."""

    scale: tuple[float, float] | None = None
    """The response range (lowest, highest); `None` for a count or a continuous measure."""
    labels: Mapping[str, float] = field(default_factory=dict)
    """Each text response or value label with its number, before reverse-keying."""
    missing: tuple[float | str, ...] = ()
    reverse: bool = False
    turned: bool = False
    """Whether the labels put agreement at the lowest code, so that the item is reflected on reading."""

    @property
    def is_reflected(self) -> bool:
        """Whether the analysed numbers run opposite to the file's codes: `reverse` xor `turned`."""
        return self.reverse != self.turned

    def omit_missing_texts(self, normalised_texts: Collection[str]) -> Coding:
        """Return the coding without `normalised_texts` among its missing codes."""
        remaining_codes = (
            cell
            for cell in self.missing
            if not isinstance(cell, str) or normalise_key(cell) not in normalised_texts
        )
        return replace(self, missing=tuple(remaining_codes))


@dataclass(frozen=True, eq=False)
class Responses:
    """The numeric responses and the role columns, all on one index.

    There is one row per source row or, with `wide`, per respondent and brand.
    """

    data: pd.DataFrame
    """The items as float64, reverse-keyed as set, NaN for a missing value. No rows if `matrix` is set."""
    wordings: Mapping[str, str]
    """The wording of every item, outcome and grouping column, which defaults to its name."""
    codings: Mapping[str, Coding]
    is_kept: NDArray[np.bool_]
    """False for excluded rows (previews, spam, dropped brands, `where`), whose responses are all NaN."""
    preferences: pd.DataFrame
    """The outcome columns as float64, in their original direction (`best` is not applied)."""
    respondent: StrSeries | None = None
    brand: StrSeries | None = None
    group: StrSeries | None = None
    """Like `respondent` and `brand`: text as it was written, NaN where blank. Any may be categorical."""
    weight: FloatSeries | None = None
    """Finite and not negative on every kept row."""
    backgrounds: Mapping[str, StrSeries] = field(default_factory=dict)
    """The `compare` columns, as text like `group`."""
    matrix: pd.DataFrame | None = None
    """The full symmetric correlation matrix, if the source is one."""
    best_ends: Mapping[str, ScaleEnd] = field(default_factory=dict)
    """Each preference's most favourable scale end, where the settings or its labels determine it."""
    preferences_with_declared_best: frozenset[str] = frozenset()
    """The preferences whose best end is not inferred: those in the `best` setting, and brand choices."""
    ideals: pd.DataFrame | None = None
    """Respondents' stated ideal ratings, each column named after its item."""
    questions: tuple[Question, ...] = ()
    """The plan by which the items, and then the preferences, were read."""
    path: Path | None = None
    dialect: Mapping[str, str] = field(default_factory=dict)
    """A text file's `delimiter` and `encoding`, or a workbook's `sheet`."""
    findings: tuple[Finding, ...] = ()
    file_wordings: Mapping[str, str] = field(default_factory=dict)
    """The unabridged wordings stored in the file, regardless of any codebook."""
    criteria: pd.DataFrame | None = None
    """The `criteria` columns as float64."""
    excluded_counts: Mapping[str, int] = field(default_factory=dict)
    """The number of rows for which `is_kept` is False, by reason."""
    wave: StrSeries | None = None
    """A tracker's waves, as categories with the earliest first."""
    choices: frozenset[str] = frozenset()
    """The brand-choice preferences: 1 in the chosen brand's row, and 0 in the respondent's other rows."""
    external: pd.DataFrame | None = None
    """With `external_preference`, the outcome columns, and `preferences` then has none."""
    private_texts: frozenset[str] = frozenset()
    """Normalised texts in the settings that may be one respondent's ID or free text. No output quotes them.
    """

    def is_private(self, value: object) -> bool:
        """Return whether `value` is one of `private_texts`, and so must not appear in any output."""
        return isinstance(value, str) and normalise_key(value) in self.private_texts

    @property
    def row_weights(self) -> NDArray[np.float64]:
        """Each row's unnormalised weight: 0 for a blank, and all 1 without a `weight`."""
        return (
            np.ones(len(self.is_kept)) if self.weight is None else np.nan_to_num(self.weight.to_numpy(float))
        )

    @property
    def is_brand_study(self) -> bool:
        """Whether each row is about a brand."""
        return self.brand is not None

    @cached_property
    def is_brand_means(self) -> bool:
        """Whether each row holds a brand's means, and not a respondent's ratings."""
        return self.respondent is None and self.brand is not None and self.brand[self.is_kept].is_unique

    @cached_property
    def digest(self) -> str:
        """The SHA-256 hash of the items' names and values, independent of the file format."""
        table = self.data if self.matrix is None else self.matrix
        digest = hashlib.sha256()
        for item, column in table.items():
            digest.update(str(item).encode())
            digest.update(np.nan_to_num(column.to_numpy(float), nan=np.inf).astype("<f8").tobytes())
        return digest.hexdigest()
