"""The assignment of a tracker's rows to waves."""

from dataclasses import dataclass

import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.numerics.arrays import Ints
from surveyfa.sample.cases import Cases
from surveyfa.sample.labels import encode_in_natural_order

MAX_WAVE_COUNT = 260
"""Five years of weekly waves."""


@dataclass(frozen=True, eq=False)
class WaveMembership:
    """The waves of a tracker, and their rows."""

    labels: pd.Index
    """Earliest first."""
    codes: Ints
    """Each row's index into `labels`, or -1."""


def find_waves(cases: Cases) -> WaveMembership | None:
    """Return the waves of the tabulated rows in natural order, or None without a `wave` column."""
    if (column := cases.responses.wave) is None:
        return None
    codes, labels = encode_in_natural_order(column.where(cases.is_tabulated))
    if len(labels) == 1:
        raise SurveyError(
            f"The `wave` column '{column.name}' has only one wave with ratings ('{labels[0]}'), so there "
            "is no change to show. Put all the waves in one file, or leave `wave` out."
        )
    if len(labels) > MAX_WAVE_COUNT:
        raise SurveyError(
            f"A tracker can have up to {MAX_WAVE_COUNT} waves, and the `wave` column '{column.name}' has "
            f"{len(labels):,}. If it holds the interviews' dates, group them into weeks or months."
        )
    return WaveMembership(labels, codes)
