"""Average replicate ratings of a brand by one respondent, as sensory panels give."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveyfa.core.errors import SurveyError
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.core.series import StrSeries
from surveyfa.reading.layouts.roles import RowMask
from surveyfa.reading.layouts.table import DataTable

MAX_REPLICATE_COUNT = 6
"""Panels rate a product two to four times. Many more rows mean that `respondent` identifies groups."""


def average_replicates(
    table: DataTable, role_columns: Mapping[str, StrSeries], row_mask: RowMask, *frames: pd.DataFrame
) -> RowMask:
    """Average each respondent's replicates of a brand, and return the mask of the redundant rows.

    The means are written in place to the first row of each set in `frames`. Raises `SurveyError` if a
    respondent has more rows than the brand's median, or than `MAX_REPLICATE_COUNT`.
    """
    respondents, brand = role_columns["respondent"], role_columns["brand"]
    row_indices, is_later_replicate = np.flatnonzero(row_mask), np.zeros(len(row_mask), bool)
    codes = pd.DataFrame(
        {
            role: role_column.cat.codes.to_numpy(np.int64)[row_indices]
            for role, role_column in role_columns.items()
        }
    )
    if "wave" in codes:  # rating a brand again in a later wave is not a replicate
        codes["brand"] += codes["wave"] * len(brand.cat.categories)
    pair_codes = codes["respondent"] * (codes["brand"].to_numpy().max(initial=0) + 1) + codes["brand"]
    if pair_codes.is_unique:
        return is_later_replicate
    replicate_number = pair_codes.groupby(pair_codes).cumcount() + 1
    replicate_counts = replicate_number[~pair_codes.duplicated(keep="last")]
    # A brand's median replicate count is taken as the design. Rows beyond it are data errors.
    planned_counts = replicate_counts.groupby(codes["brand"]).median()
    is_excess = replicate_number > codes["brand"].map(planned_counts.clip(upper=MAX_REPLICATE_COUNT))
    if is_excess.any():
        first_excess = int(is_excess.argmax())
        row, count = int(row_indices[first_excess]), int((pair_codes == pair_codes[first_excess]).sum())
        raise SurveyError(
            f"{table.describe_cell(str(respondents.name), row)}: the respondent '{respondents.iloc[row]}' "
            f"has the brand '{brand.iloc[row]}' {'twice' if count == 2 else f'{count:,} times'}, which is "
            "too many for a panel's planned replicates. Check that `respondent` names a column that is "
            "unique to each respondent, or delete the extra rows."
        )
    # Rows in different groups are not averaged, so that the later validation of groups detects them.
    replicate_set = codes.groupby(list(codes), sort=False).ngroup()
    is_later_replicate[row_indices] = replicate_set.duplicated()
    for frame in (frame for frame in frames if frame.size):
        means = frame.iloc[row_indices].groupby(replicate_set.to_numpy()).mean()
        frame.iloc[np.flatnonzero(row_mask & ~is_later_replicate)] = means.to_numpy()
    message = make_plural_message(
        "{count} pair of respondent and brand has more than one row. Its ratings were averaged.",
        "{count} pairs of respondent and brand have more than one row. Their ratings were averaged.",
        int((replicate_counts > 1).sum()),
    )
    table.findings.append(Finding("replicates-averaged", message, level="note"))
    return is_later_replicate
