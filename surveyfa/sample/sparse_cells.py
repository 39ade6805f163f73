"""Suppression of responses in a brand study that a total minus its published cells would disclose."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.core.cutoffs import MIN_CELL_SIZE
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_plural_message
from surveyfa.numerics.arrays import Bools, Ints
from surveyfa.reading.result import Responses


def suppress_sparse_cells(
    responses: Responses, is_usable: Bools, respondent_index: Ints, findings: list[Finding]
) -> Responses:
    """Return `responses` with disclosive values set to missing, or the same object if there are none.

    A cell with under `MIN_CELL_SIZE` respondents is not published. If the hidden cells of one total have
    under `MIN_CELL_SIZE` respondents together, their responses are removed from that total too. The totals
    are an item's mean over the brands and, in a tracker, a brand's mean over the waves.
    """
    assert responses.brand is not None
    # A very small sample, such as a sensory panel, has no subgroups to protect.
    if len(np.unique(respondent_index[is_usable])) < 2 * MIN_CELL_SIZE:
        return responses
    brand_codes = pd.factorize(responses.brand, use_na_sentinel=False)[0]
    is_counted = is_usable & (responses.row_weights > 0)
    levels = [(np.zeros_like(brand_codes), brand_codes)]
    if responses.wave is not None:
        wave_codes = responses.wave.cat.codes.to_numpy(int) + 1
        levels.insert(0, (brand_codes, brand_codes * (wave_codes.max() + 1) + wave_codes))
    tables, suppressed_count = [], 0
    for table in (responses.data, responses.preferences):
        is_answered = table.notna().to_numpy()
        is_suppressed = np.zeros(table.shape, bool)
        for total_index, cell_index in levels if table is responses.data else levels[:-1]:
            for column, column_mask in enumerate(is_answered.T):
                row_mask = is_counted & column_mask & ~is_suppressed[:, column]
                isolated_rows = _find_isolated_rows(row_mask, total_index, cell_index, respondent_index)
                is_suppressed[isolated_rows, column] = True
        suppressed_count += int(is_suppressed.sum())
        tables.append(table.mask(is_suppressed) if is_suppressed.any() else table)
    if not suppressed_count:
        return responses
    message = make_plural_message(
        "{count} answer in a cell of fewer than five respondents is left out, because the totals would "
        "reveal it.",
        "{count} answers in cells of fewer than five respondents are left out, because the totals would "
        "reveal them.",
        suppressed_count,
    )
    findings.append(Finding("respondents-withheld", message, level="note"))
    return replace(responses, data=tables[0], preferences=tables[1])


def _find_isolated_rows(
    is_counted: Bools, total_index: Ints, cell_index: Ints, respondent_index: Ints
) -> Ints:
    """Return the rows in hidden cells of totals with under `MIN_CELL_SIZE` hidden respondents."""
    hidden_rows = np.flatnonzero(
        is_counted & (np.bincount(cell_index, is_counted)[cell_index] < MIN_CELL_SIZE)
    )
    respondent_totals = np.unique(
        np.column_stack([total_index[hidden_rows], respondent_index[hidden_rows]]), axis=0
    )[:, 0]
    return hidden_rows[np.bincount(respondent_totals)[total_index[hidden_rows]] < MIN_CELL_SIZE]
