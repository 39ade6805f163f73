"""The score tests of slopes, and Holm's correction."""

import numpy as np
import pandas as pd
from scipy import linalg, stats
from statsmodels.stats.multitest import multipletests
from support import assert_close

from surveyfa.numerics.inference.wald import adjust_holm
from surveyfa.numerics.positioning import slope_tests


def simulate_clustered_data(seed, respondent_count, slopes=(1, 0, -0.5)):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3 * respondent_count, 3)) + rng.normal(size=(3 * respondent_count, 1))
    respondent_index = np.arange(respondent_count).repeat(3)
    y = (
        x @ slopes
        + rng.normal(size=respondent_count)[respondent_index]
        + rng.normal(size=3 * respondent_count)
    )
    return x, y, rng.uniform(0.5, 2, respondent_count)[respondent_index], respondent_index


def compute_residuals(target, predictors, weights):
    design = np.column_stack([np.ones(len(weights)), predictors])
    sqrt_weights = np.sqrt(weights)[:, None]
    return target - design @ np.linalg.lstsq(design * sqrt_weights, target * sqrt_weights)[0]


def sum_by_respondent(values, respondent_index):
    return pd.DataFrame(values).groupby(respondent_index).sum().to_numpy()


def test_holm_adjustment_matches_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 3
    assert_close(adjust_holm(p_values), multipletests(p_values, method="holm")[1], 1e-15)
    assert_close(adjust_holm(np.array([0.02, np.nan, 0.01])), [0.02, np.nan, 0.02], 1e-15)


def test_a_contrast_is_tested_on_the_residuals_of_the_restricted_model():
    x, y, w, respondent_index = simulate_clustered_data(0, 60)
    actual = slope_tests.compute_contrast_p_values(
        slope_tests.prepare_regression(x, y, w, respondent_index), np.array([[0, 1, 0], [1, 0, 1.0]])
    )
    # With b0 + b2 = 0, the model has x0 - x2 in place of both.
    models = [(x[:, [1]], x[:, [0, 2]]), (x[:, [2]], np.column_stack([x[:, 0] - x[:, 2], x[:, 1]]))]
    for p_value, (tested, nuisance) in zip(actual, models, strict=True):
        score_contributions = sum_by_respondent(
            w[:, None] * compute_residuals(tested, nuisance, w) * compute_residuals(y[:, None], nuisance, w),
            respondent_index,
        )
        q = score_contributions.sum() ** 2 / (score_contributions**2).sum()
        assert_close(p_value, stats.f.sf(q / (60 - q) * 58, 1, 58), 1e-10)


def test_the_joint_test_of_zero_slopes_uses_the_centred_outcome():
    x, y, w, respondent_index = simulate_clustered_data(1, 40, (0.2, 0, 0))
    score_contributions = sum_by_respondent(
        w[:, None] * compute_residuals(x, x[:, :0], w) * compute_residuals(y[:, None], x[:, :0], w),
        respondent_index,
    )
    q = (40 - np.linalg.lstsq(score_contributions, np.ones(40))[1][0]) * 39 / 40
    f = q / 3 / ((40 - q) / 36)
    assert_close(
        slope_tests.compute_omnibus_test(slope_tests.prepare_regression(x, y, w, respondent_index)),
        [f, 3, 36, stats.f.sf(f, 3, 36)],
        1e-9,
    )


def test_equal_slopes_are_tested_on_the_differences_between_one_step_estimates():
    groups = [
        simulate_clustered_data(seed, respondent_count, (1, seed / 4, 0))
        for seed, respondent_count in enumerate((50, 20, 30))
    ]
    centred = [
        (compute_residuals(x, x[:, :0], w), compute_residuals(y[:, None], x[:, :0], w), w, cluster_index)
        for x, y, w, cluster_index in groups
    ]
    pooled_slopes = np.linalg.lstsq(
        *(
            np.vstack([centred_group[i] * np.sqrt(centred_group[2])[:, None] for centred_group in centred])
            for i in (0, 1)
        )
    )[0]
    one_step_updates, covariances = [], []
    for x, y, w, respondent_index in centred:
        score_contributions = sum_by_respondent(
            w[:, None] * x * (y - x @ pooled_slopes), respondent_index
        ) @ np.linalg.inv(x.T * w @ x)
        one_step_updates.append(score_contributions.sum(axis=0))
        covariances.append(
            score_contributions.T
            @ score_contributions
            * len(score_contributions)
            / (len(score_contributions) - 1)
        )
    contrasts = np.kron([[-1, 1, 0], [-1, 0, 1]], np.eye(3))
    differences = contrasts @ np.concatenate(one_step_updates)
    q = differences @ np.linalg.solve(contrasts @ linalg.block_diag(*covariances) @ contrasts.T, differences)
    f = q / 6 / ((98 - q) / 91)
    actual = slope_tests.compare_group_slopes([slope_tests.prepare_regression(*group) for group in groups])
    assert_close(actual, [f, 6, 91, stats.f.sf(f, 6, 91)], 1e-9)
