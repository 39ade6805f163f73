"""Flags for Heywood cases, weak and cross-loading items, and underdetermined factors."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close, get_findings

from surveyfa import Pipeline


def make_labelled_matrix(correlations):
    labels = [f"v{i}" for i in range(len(correlations))]
    return pd.DataFrame(correlations, labels, labels)


@pytest.mark.parametrize("extraction", ["minres", "ml", "paf"])
def test_a_heywood_case_is_named_and_bounded(extraction):
    matrix = make_labelled_matrix([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]])
    analysis = Pipeline(sample_size=300, factors=1, extraction=extraction, draws=10).run(matrix)
    assert get_findings(analysis, "heywood")[0].items == ("v0",)
    assert_close(analysis.solution.communalities["v0"], 0.995, 1e-4)


def test_diagnostics_flag_weak_items_cross_loadings_and_underdetermined_factors():
    pattern = np.zeros((12, 3))
    pattern[:4, 0] = 0.8
    pattern[4:8, 1] = 0.7
    pattern[8:10, 2] = 0.7
    pattern[10, :2] = (0.5, 0.45)
    pattern[11] = (0.1, 0, 0.2)
    matrix = pattern @ pattern.T
    np.fill_diagonal(matrix, 1)
    analysis = Pipeline(sample_size=500, factors=3, draws=10).run(make_labelled_matrix(matrix))
    assert get_findings(analysis, "weak-items")[0].items == ("v11",)
    assert get_findings(analysis, "cross-loading")[0].items == ("v10",)
    assert analysis.diagnostics.thin_factors == ("F3",)
