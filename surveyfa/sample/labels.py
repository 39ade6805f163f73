"""Integer codes for a column of labels, in natural order, by row and by respondent."""

import numpy as np
import pandas as pd

from surveyfa.core.series import StrSeries
from surveyfa.numerics.arrays import Bools, Floats, Ints
from surveyfa.sample.cases import Cases

MAX_DISCRETE_VALUES = 12
"""A numeric column with more distinct values, such as ages, is treated as continuous."""


def encode_in_natural_order(column: StrSeries) -> tuple[Ints, pd.Index]:
    """Return each row's code (-1 if missing) and the sorted labels.

    An ordered categorical keeps its order. Otherwise numbers come first, by value, and then text.
    """
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    codes, unique_values = pd.factorize(column, sort=True)
    labels = pd.Index([str(label) for label in unique_values])
    numbers = np.asarray(pd.to_numeric(labels.to_numpy(), errors="coerce"), float)
    order = np.arange(len(labels)) if is_ordered else np.lexsort((labels.to_numpy(str), numbers))
    return np.append(order.argsort(), -1)[codes], labels[order]


def assign_respondent_groups(cases: Cases, codes: Ints) -> tuple[Ints, Ints]:
    """Return each respondent's group code or -1, and the rows whose `codes` conflict with it."""
    respondent_groups, is_grouped = np.full(cases.respondent_index.max() + 1, -1), codes >= 0
    respondent_groups[cases.respondent_index[is_grouped]] = codes[is_grouped]
    is_conflicting = is_grouped & (codes != respondent_groups[cases.respondent_index])
    return respondent_groups, np.flatnonzero(is_conflicting)


def recode_retained_groups(codes: Ints, is_retained: Bools) -> Ints:
    """Return `codes` renumbered consecutively over the retained groups, with -1 for the others."""
    return np.append(np.where(is_retained, is_retained.cumsum() - 1, -1), -1)[codes]


def parse_continuous_labels(labels: pd.Index) -> Floats | None:
    """Return `labels` as numbers if all are numeric and they exceed `MAX_DISCRETE_VALUES`, else None."""
    numbers = np.asarray(pd.to_numeric(labels.to_numpy(), errors="coerce"), float)
    return numbers if len(labels) > MAX_DISCRETE_VALUES and np.isfinite(numbers).all() else None
