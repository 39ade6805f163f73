"""Each group's loadings and means."""

from functools import cache

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from support import BFI_FACTOR_NAMES, BFI_ITEMS, assert_close, get_findings, load_bfi, simulate_likert

from surveyfa import Pipeline, SurveyError


def test_group_loadings_are_procrustes_rotated_to_the_pooled_solution():
    frame, settings = load_bfi(), {"items": BFI_ITEMS, "factors": 5, "draws": 10}
    analysis = Pipeline(group="gender", names=BFI_FACTOR_NAMES, **settings).run(frame)
    pooled_loadings, group_loadings = (
        Pipeline(rotation="none", **settings).run(subset).solution.loadings
        for subset in (frame, frame.query("gender == 1"))
    )
    pattern = analysis.solution.loadings.to_numpy()
    expected = (
        group_loadings.to_numpy()
        @ orthogonal_procrustes(group_loadings, pooled_loadings)[0]
        @ np.linalg.lstsq(pooled_loadings, pattern)[0]
    )
    assert_close(analysis.groups.loadings["1"], expected, 1e-5)
    congruence = (expected * pattern).sum(axis=0) / np.sqrt(
        (expected**2).sum(axis=0) * (pattern**2).sum(axis=0)
    )
    assert_close(analysis.groups.congruence.loc["1"], congruence, 1e-6)
    assert analysis.groups.sizes.to_dict() == {"1": 919, "2": 1881}


@cache
def run_with_small_and_missing_groups():
    frame = simulate_likert(2).assign(g=["10"] * 280 + ["9"] * 8 + [None] * 12)
    return Pipeline(items="q*", group="g", draws=10).run(frame)


def test_small_group_has_means_but_no_congruence():
    analysis = run_with_small_and_missing_groups()
    assert list(analysis.groups.means.index) == ["9", "10"]
    assert analysis.groups.congruence.loc["9"].isna().all()
    assert_close(analysis.groups.means.loc["9"], analysis.scores[280:288].mean(), 1e-12)
    assert get_findings(analysis, "group-unfitted")


def test_message_counts_missing_group_labels():
    analysis = run_with_small_and_missing_groups()
    assert "12" in str(get_findings(analysis, "no-group")[0])


@pytest.mark.parametrize("values", [["all"] * 300, range(300)])
def test_constant_or_unique_group_column_raises_an_error(values):
    with pytest.raises(SurveyError, match="`group` needs"):
        Pipeline(items="q*", group="g").run(simulate_likert(3).assign(g=values))
