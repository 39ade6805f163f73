"""Brand studies, against direct calculations on the simulated milk drinks."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from support import assert_close, get_findings, load_milk_study

from surveyfa import Pipeline, SurveyError
from surveyfa.numerics.positioning import geometry, regression, shares
from surveyfa.numerics.positioning.ideal_point import compare_preference_models

MILK_RATINGS, MILK_SETTINGS = load_milk_study()
FACTOR_NAMES = {
    "Taste": ["rich", "tasty"],
    "Health": ["nutritious", "natural"],
    "Ease": ["available", "portable"],
}
BALANCED_BRANDS = ["Kefira", "Meadowbell", "Oatling", "Puralto"]
BALANCED_RATINGS = (
    MILK_RATINGS.dropna().query("brand in @BALANCED_BRANDS").groupby("id").filter(lambda rows: len(rows) == 4)
)


def run_pipeline(frame=MILK_RATINGS, **settings):
    defaults = {"factors": 3, "names": FACTOR_NAMES, "draws": 10, "focus": "Meadowbell"}
    return Pipeline(**MILK_SETTINGS | defaults | settings).run(frame)


@pytest.fixture(scope="module")
def balanced_analysis():
    return run_pipeline(BALANCED_RATINGS)


def test_the_effective_n_of_centred_ratings(balanced_analysis):
    items = balanced_analysis.responses.data
    sums_of_squares = (
        ((items - items.groupby(BALANCED_RATINGS["id"]).transform("mean")) ** 2)
        .groupby(BALANCED_RATINGS["id"])
        .sum()
        .to_numpy()
    )
    pairwise_effective_n = 1 + np.outer(sums_of_squares.sum(axis=0), sums_of_squares.sum(axis=0)) / (
        sums_of_squares.T @ sums_of_squares / 3
    )
    assert_close(
        balanced_analysis.correlation.effective_n,
        stats.hmean(pairwise_effective_n[np.triu_indices(12, 1)]),
        1e-6,
    )


def test_long_scale_with_sparse_endpoints_gives_no_rare_end_finding():
    assert not get_findings(run_pipeline(), "rare-end")


def test_coefficients_are_invariant_to_respondent_mean_shifts():
    shift = np.random.default_rng(0).normal(size=400)[MILK_RATINGS["id"]]
    shifted_frame = MILK_RATINGS.assign(
        **{name: MILK_RATINGS[name] + shift for name in MILK_RATINGS.columns[3:]}
    )
    assert_close(
        run_pipeline(shifted_frame).preferences["liking"].coefficients,
        run_pipeline().preferences["liking"].coefficients,
        1e-6,
    )


def test_balanced_design_gives_raw_means_and_paired_t_tests(balanced_analysis):
    by_brand = balanced_analysis.scores.groupby(BALANCED_RATINGS["brand"])
    preference = balanced_analysis.preferences["liking"]
    assert_close(balanced_analysis.positioning.brands, by_brand.mean(), 1e-10)
    quantile = stats.t.ppf(0.975, BALANCED_RATINGS["id"].nunique() - 1)
    assert_close(balanced_analysis.positioning.upper, by_brand.mean() + quantile * by_brand.sem(), 1e-10)
    assert_close(
        balanced_analysis.positioning.attributes,
        BALANCED_RATINGS.groupby("brand")[list(MILK_RATINGS.columns[3:-1])].mean(),
        1e-10,
    )
    liking = BALANCED_RATINGS.pivot(index="id", columns="brand", values="liking")
    assert_close(preference.scorecard.sort_index()["lower"], liking.mean() - quantile * liking.sem(), 1e-10)
    for rival, row in preference.gaps.iterrows():
        paired_test = stats.ttest_rel(liking["Meadowbell"], liking[rival])
        assert_close(
            row[["lower", "upper", "p_value"]], [*paired_test.confidence_interval(), paired_test.pvalue], 1e-9
        )
    assert_close(
        preference.gap_parts.sum(axis=1) + preference.gaps["unexplained"], preference.gaps["gap"], 1e-12
    )


def test_rival_p_values_match_hotellings_paired_test(balanced_analysis):
    scores = balanced_analysis.scores.set_axis(pd.MultiIndex.from_frame(BALANCED_RATINGS[["brand", "id"]]))
    for rival, row in balanced_analysis.positioning.rivals.iterrows():
        differences = scores.loc["Meadowbell"] - scores.loc[rival]
        n = len(differences)
        t2 = len(differences) * differences.mean() @ np.linalg.solve(differences.cov(), differences.mean())
        assert row["p_value"] == pytest.approx(stats.f.sf(t2 * (n - 3) / (3 * (n - 1)), 3, n - 3), rel=1e-6)
        squared_distance = differences.mean() @ np.linalg.solve(
            balanced_analysis.solution.factor_correlations, differences.mean()
        )
        assert_close(row["distance"], squared_distance**0.5, 1e-10)


def test_ellipse_is_hotellings_confidence_region(balanced_analysis):
    scores = balanced_analysis.scores.loc[BALANCED_RATINGS["brand"] == "Kefira", ["Taste", "Ease"]]
    width, height, angle = balanced_analysis.positioning.plane("Taste", "Ease").ellipses.loc["Kefira"]
    phi = balanced_analysis.solution.factor_correlations.loc["Taste", "Ease"]
    scores = scores.assign(Ease=(scores["Ease"] - phi * scores["Taste"]) / np.sqrt(1 - phi**2))
    n = len(scores)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    for boundary_point in (width / 2 * np.array([cos, sin]), height / 2 * np.array([-sin, cos])):
        t2 = n * boundary_point @ np.linalg.solve(scores.cov(), boundary_point)
        assert_close(stats.f.cdf(t2 * (n - 2) / (2 * (n - 1)), 2, n - 2), 0.95, 1e-9)


def test_oblique_map_preserves_scores_and_predicted_preferences():
    analysis, factor_pair = run_pipeline(rotation="oblimin"), ["Taste", "Health"]
    plane = analysis.positioning.plane(*factor_pair)
    means = analysis.positioning.brands[factor_pair]
    assert_close(plane.brands @ np.array(list(plane.axes.values())).T, means, 1e-12)
    assert_close(
        plane.brands @ np.array(plane.vectors["liking"]),
        means @ analysis.preferences["liking"].coefficients["estimate"][factor_pair],
        1e-12,
    )
    assert_close(
        np.dot(*plane.axes.values()), analysis.solution.factor_correlations.loc["Taste", "Health"], 1e-12
    )


def test_direction_interval_ends_where_the_orthogonal_slope_is_significant():
    vector, covariance = np.array([-0.5, 0.3]), np.array([[0.02, 0.008], [0.008, 0.01]])
    lower_angle, upper_angle = geometry.compute_direction_interval(vector, covariance, 50)
    assert lower_angle < np.degrees(np.arctan2(0.3, -0.5)) < upper_angle
    for angle in np.radians([lower_angle, upper_angle]):
        normal_vector = np.array([-np.sin(angle), np.cos(angle)])
        assert_close(
            abs(normal_vector @ vector) / np.sqrt(normal_vector @ covariance @ normal_vector),
            stats.t.ppf(0.975, 50),
            1e-9,
        )
    assert geometry.compute_direction_interval(vector / 10, covariance, 50) is None


def test_importance_averages_r_squared_increments_over_all_predictor_orders(monkeypatch):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(200, 4)) + rng.normal(size=(200, 1))
    weights = rng.uniform(0.5, 2, 200)
    y = x @ [1, 0.5, 0, -0.7] + rng.normal(size=200)

    def compute_residual_sum_of_squares(columns):
        design = np.column_stack([np.ones(200), x[:, list(columns)]]) * np.sqrt(weights)[:, None]
        return np.linalg.lstsq(design, y * np.sqrt(weights))[1][0]

    increments = np.zeros(4)
    for order in permutations(range(4)):
        increments[list(order)] -= np.diff(
            [compute_residual_sum_of_squares(order[:size]) for size in range(5)]
        )
    assert_close(regression.compute_shapley_importance(x, y, weights, 0), increments / increments.sum(), 1e-9)
    monkeypatch.setattr(regression, "MAX_SHAPLEY_PREDICTORS", 3)
    assert_close(
        regression.compute_shapley_importance(x, y, weights, 0), increments / increments.sum(), 0.005
    )


def test_shares_match_a_reference_implementation():
    rng = np.random.default_rng(2)
    scores, pooled_slopes = rng.normal(size=(40, 6, 2)), np.array([1.0, 0.4])
    liking = (
        np.einsum("ibk,ik->ib", scores, pooled_slopes + rng.normal(0, 0.7, (40, 2)))
        + rng.normal(size=(40, 6))
    ).round()

    def estimate_individual_slopes(factor_scores, y, penalty):
        factor_scores, y = factor_scores - factor_scores.mean(axis=0), y - y.mean()
        return np.linalg.solve(
            factor_scores.T @ factor_scores + penalty * np.eye(2),
            factor_scores.T @ y + penalty * pooled_slopes,
        )

    def compute_held_out_error(factor_scores, y, held_out_index, penalty):
        is_training = np.arange(6) != held_out_index
        return (
            y[held_out_index]
            - y[is_training].mean()
            - (factor_scores[held_out_index] - factor_scores[is_training].mean(axis=0))
            @ estimate_individual_slopes(factor_scores[is_training], y[is_training], penalty)
        ) ** 2

    respondents = list(zip(scores, liking, strict=True))
    penalty = min(
        shares.RIDGE_PENALTIES,
        key=lambda candidate: sum(
            compute_held_out_error(factor_scores, y, held_out_index, candidate)
            for factor_scores, y in respondents
            for held_out_index in range(6)
        ),
    )
    utilities = np.array(
        [
            factor_scores @ estimate_individual_slopes(factor_scores, y, penalty)
            for factor_scores, y in respondents
        ]
    )
    is_top_rated = liking == liking.max(axis=1, keepdims=True)
    choice_shares = is_top_rated / is_top_rated.sum(axis=1, keepdims=True)
    alpha = optimize.minimize_scalar(
        lambda a: -(choice_shares * special.log_softmax(a * utilities, axis=1)).sum()
    ).x
    choice_sets = shares.ChoiceSets(np.tile(np.arange(6), 40), 6, np.full(40, 6))
    model = shares.fit_choice_model(
        choice_sets, scores.reshape(240, -1), liking.ravel(), np.ones(40), pooled_slopes
    )
    assert_close(model.predict_shares(), special.softmax(alpha * utilities, axis=1).mean(axis=0), 1e-7)
    assert_close(model.observed_shares, choice_shares.mean(axis=0), 1e-12)


def test_move_in_the_slope_direction_increases_share():
    preference = run_pipeline().preferences["liking"]
    assert_close(preference.what_if("Oatling", {}), preference.shares, 0)
    best_move = preference.moves.iloc[0]
    shares_after = preference.what_if("Meadowbell", {best_move.name: best_move["change"]})
    assert_close(
        [shares_after.sum(), shares_after["Meadowbell"] - preference.shares["Meadowbell"]],
        [1, best_move["gain"]],
        1e-12,
    )
    assert best_move["gain"] > 0


def test_what_if_suggests_the_closest_factor_name():
    preference = run_pipeline().preferences["liking"]
    with pytest.raises(SurveyError, match="Taste"):
        preference.what_if("Meadowbell", {"Tastee": 1})


def test_ideal_point_is_recovered():
    rng = np.random.default_rng(3)
    brand_index = np.tile(np.arange(8), 200)
    respondent_index = np.repeat(np.arange(200), 8)
    phi, ideal = np.array([[1, 0.4], [0.4, 1]]), np.array([0.3, -0.2])
    scores = rng.normal(size=(8, 2))[brand_index] + rng.normal(0, 0.5, (1600, 2))
    distances = ((scores - ideal) @ np.linalg.inv(phi) * (scores - ideal)).sum(axis=1)
    liking = rng.normal(size=200)[respondent_index] - distances + rng.normal(0, 0.3, 1600)
    fit = compare_preference_models(
        scores, phi, liking, np.ones(1600), brand_index, respondent_index, intercept_index=respondent_index
    )
    assert fit.quadratic_p_value < 1e-10
    assert_close([*fit.ideal_point, fit.quadratic_coefficient], [*ideal, -1], 0.02)
    assert fit.ideal_point_rmse < fit.vector_rmse / 2


def test_linear_preference_has_no_ideal_point():
    assert run_pipeline().preferences["liking"].curvature.point is None


def test_segment_slopes_match_within_segment_regressions():
    analysis = run_pipeline(MILK_RATINGS.dropna(), group="segment")
    preference = analysis.preferences["liking"]
    table = analysis.scores.assign(liking=MILK_RATINGS["liking"])
    centred = table - table.groupby(MILK_RATINGS["id"]).transform("mean")
    for segment, rows in centred.groupby(MILK_RATINGS["segment"]):
        assert_close(
            preference.segments.loc[segment],
            np.linalg.lstsq(rows[list(FACTOR_NAMES)], rows["liking"])[0],
            1e-9,
        )
    assert preference.segment_test.p_value < 1e-6


def test_segment_test_is_not_significant_for_arbitrary_groups():
    analysis = run_pipeline(MILK_RATINGS.assign(half=MILK_RATINGS["id"] % 2), group="half")
    assert analysis.preferences["liking"].segment_test.p_value > 0.01


def test_segment_test_controls_type_i_error_with_one_small_group():
    rng = np.random.default_rng(4)
    small_group_ids = (rng.choice(360, 12, replace=False) for _ in range(40))
    tests = [
        run_pipeline(MILK_RATINGS.assign(g=MILK_RATINGS["id"].isin(ids)), group="g")
        .preferences["liking"]
        .segment_test
        for ids in small_group_ids
    ]
    assert sum(test.p_value < 0.05 for test in tests) <= 5


def test_best_low_reverses_slopes_and_preserves_scorecard_units():
    original = run_pipeline().preferences["liking"]
    reflected_frame = MILK_RATINGS.assign(liking=10 - MILK_RATINGS["liking"])
    reflected = run_pipeline(reflected_frame, best="low").preferences["liking"]
    assert_close(reflected.coefficients, original.coefficients, 1e-9)
    assert_close(reflected.scorecard["mean"], 10 - original.scorecard["mean"], 1e-9)
    assert_close(reflected.shares, original.shares, 1e-9)


def test_missing_preferences_are_excluded_only_from_the_regression():
    analysis = run_pipeline(
        MILK_RATINGS.assign(liking=MILK_RATINGS["liking"].mask(MILK_RATINGS.index % 5 == 0))
    )
    assert analysis.preferences["liking"].rows == 1728
    assert analysis.sample.rows_analysed == 2160
    assert get_findings(analysis, "preference-missing")


def test_single_brand_respondents_are_not_centred():
    single_brand_rows = MILK_RATINGS.groupby("id").sample(1, random_state=0)
    analysis = run_pipeline(single_brand_rows)
    assert get_findings(analysis, "not-centred")
    assert_close(
        analysis.positioning.brands, analysis.scores.groupby(single_brand_rows["brand"]).mean(), 1e-10
    )
    assert analysis.preferences["liking"].shares is None


def test_missing_respondent_setting_gives_a_finding():
    assert "`respondent`" in str(get_findings(run_pipeline(respondent=None), "not-centred")[0])


def test_brand_means_alone_are_described_without_tests():
    means = MILK_RATINGS.drop(columns=["id", "segment"]).groupby("brand", as_index=False).mean()
    analysis = run_pipeline(means, respondent=None, factors="parallel", names={})
    preference = analysis.preferences["liking"]
    assert analysis.solution.extraction == "principal"
    assert analysis.positioning.plane("F1", "F2").ellipses is None
    assert preference.test is None
    assert preference.coefficients["se"].isna().all()
    assert_close(
        preference.coefficients["estimate"],
        np.linalg.lstsq(analysis.scores, means["liking"] - means["liking"].mean())[0],
        1e-9,
    )


def test_disconnected_brand_sets_raise_an_error():
    disconnected_frame = MILK_RATINGS[
        MILK_RATINGS["brand"].isin(BALANCED_BRANDS) == (MILK_RATINGS["id"] % 2 == 0)
    ]
    with pytest.raises(SurveyError, match="Nobody who rated"):
        run_pipeline(disconnected_frame)


def test_respondent_in_two_segments_raises_an_error():
    with pytest.raises(SurveyError, match="same in all of a respondent's rows"):
        run_pipeline(MILK_RATINGS.assign(segment=MILK_RATINGS.index % 2), group="segment")
