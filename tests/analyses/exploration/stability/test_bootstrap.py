"""Bootstrap intervals of the loadings, and resampling by respondent."""

import numpy as np
import pandas as pd
import pytest
from support import (
    assert_close,
    assert_same_solution,
    get_findings,
    load_milk_study,
    simulate_likert,
    sort_respondents,
)

from surveyfa import Pipeline
from surveyfa.numerics.efa.resampling import draw_resamples


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"extraction": "ml", "rotation": "promax"},
        {"correlation": "polychoric"},
        {"missing": "em", "rotation": "varimax"},
    ],
    ids=str,
)
def test_intervals_are_those_of_refitting_each_resample_from_scratch(settings):
    frame = simulate_likert(0, items=8, factors=2, categories=4).mask(
        np.random.default_rng(0).random((300, 8)) < 0.03
    )
    settings = {"items": "q*", "factors": 2, "draws": 10, "correlation": "pearson", **settings}
    analysis = Pipeline(bootstrap=50, **settings).run(frame)
    reference = {"loadings": analysis.solution.loadings, "phi": analysis.solution.factor_correlations}
    refits = []
    for repeat_counts in draw_resamples(
        np.random.default_rng([0, 1, 0]), 50, np.arange(300), sort_respondents(analysis)
    ):
        solution = Pipeline(**settings).run(frame.loc[frame.index.repeat(repeat_counts)]).solution
        refits.append(solution.loadings @ assert_same_solution(solution, reference, 0.5))
    assert_close(
        [analysis.stability.lower, analysis.stability.upper], np.percentile(refits, [2.5, 97.5], axis=0), 2e-5
    )


def test_resampling_is_clustered_by_respondent():
    respondent_index = np.array([0, 0, 1, 2, 2, 2, 3])
    repeat_counts = draw_resamples(np.random.default_rng(0), 200, respondent_index, np.array([0, 2, 3]))
    assert (pd.DataFrame(repeat_counts.T).groupby(respondent_index).nunique() == 1).all(axis=None)
    assert (repeat_counts[:, [0, 3, 6]].sum(axis=1) == 3).all()
    assert not repeat_counts[:, 2].any()


def test_duplicating_respondent_rows_does_not_narrow_intervals():
    frame, study = load_milk_study()
    doubled = pd.concat([frame, frame.assign(brand=frame["brand"] + " again")], ignore_index=True)
    original, duplicated = (
        Pipeline(factors=3, bootstrap=50, draws=10, **study).run(ratings).stability
        for ratings in (frame, doubled)
    )
    assert_close(duplicated.lower, original.lower, 1e-5)


def test_resamples_missing_a_rare_category_are_counted_as_failed():
    frame = simulate_likert(1).assign(q0=lambda d: 1.0 * (d.index < 2))
    analysis = Pipeline(items="q*", factors=3, bootstrap=100, draws=10).run(frame)
    assert 70 < analysis.stability.resamples < 100
    assert get_findings(analysis, "resamples-failed")
