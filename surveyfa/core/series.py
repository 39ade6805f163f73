"""Annotations for a pandas Series of each element type.

`inspect.signature` evaluates annotations, and `pd.Series[float]` then raises TypeError. An alias stays
unevaluated.
"""

from typing import Any

lazy import pandas as pd

type FloatSeries = pd.Series[float]
type IntSeries = pd.Series[int]
type StrSeries = pd.Series[str]
type BoolSeries = pd.Series[bool]
type AnySeries = pd.Series[Any]
