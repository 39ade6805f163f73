"""Percentile ranks and T scores of sum scores, against SciPy."""

import numpy as np
from scipy import stats
from support import assert_close, load_bfi, simulate_factor_model

from surveyfa import Pipeline


def test_every_possible_sum_has_its_rank_and_t_score():
    responses = load_bfi().head(500).loc[:, "N1":"N5"]
    analysis = Pipeline(scales={"Neuro": ["N*"]}, draws=10).run(responses)
    scale_scores = (responses - responses.mean()).mean(axis=1) + responses.mean().mean()
    sums = 5 * scale_scores[responses.count(axis=1) >= 3]
    possible_sums = np.arange(5, 31)
    percentile_ranks = stats.percentileofscore(np.floor(sums.round(9) + 0.5), possible_sums, "mean")
    expected = np.column_stack(
        [possible_sums, percentile_ranks, 50 + 10 * (possible_sums - sums.mean()) / sums.std()]
    )
    assert_close(analysis.norms[["sum", "percentile", "t_score"]], expected, 1e-9)
    assert_close(analysis.table("norms"), expected, 1e-9)


def test_integer_weights_act_as_frequencies():
    frame = simulate_factor_model(0, 200, [5])[0].assign(w=np.arange(200) % 3 + 1)
    norms = Pipeline(scales={"A": ["q*"]}, weight="w", draws=10).run(frame).norms
    sums = frame.filter(like="q").sum(axis=1).repeat(frame["w"])
    assert_close(norms["percentile"], stats.percentileofscore(sums, norms["sum"], "mean"), 1e-9)


def test_continuous_scores_are_tabulated_at_every_fifth_percentile():
    frame = simulate_factor_model(0, 400, [4])[0] + np.random.default_rng(1).normal(size=(400, 4))
    norms = Pipeline(scales={"A": ["q*"]}, draws=10).run(frame).norms
    assert_close(norms["sum"], frame.sum(axis=1).quantile(np.arange(5, 100, 5) / 100), 1e-8)
    assert_close(norms["percentile"], np.arange(5, 100, 5), 0.3)
