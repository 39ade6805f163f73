"""A tracker's changes, paths and slides, on simulated data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import (
    BRAND_POSITIONS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    simulate_market,
)

import surveyfa
from surveyfa import Pipeline, SurveyError
from surveyfa.document.blocks import Chart
from surveyfa.document.scatter import Trajectory
from surveyfa.reports.contents import build_report

ITEMS = [f"a{i}" for i in range(8)]
SHIFTED_POSITIONS = BRAND_POSITIONS[:6] + np.outer(np.arange(6) == 3, [0.9, 0])


def stack_waves(*waves, returning_count=0):
    frames = [
        frame.assign(
            wave=wave_index + 1,
            id=frame["id"] + wave_index * (1000, 120 - returning_count)[returning_count > 0],
        )
        for wave_index, frame in enumerate(waves)
    ]
    return pd.concat(frames, ignore_index=True)


def run_pipeline(frame, **settings):
    return Pipeline(**MARKET_SETTINGS | settings, wave="wave").run(frame)


def get_wave_responses(frame, row, wave):
    return frame[(frame["brand"] == row.brand) & (frame["wave"] == wave)].set_index("id")[row.item]


@pytest.mark.parametrize("is_paired", [False, True])
def test_changes_match_t_tests(is_paired):
    first_wave = simulate_market(0)
    second_wave = first_wave.assign(
        **{item: (first_wave[item] + simulate_market(1)[item] - 4).clip(1, 7) for item in ITEMS[:4]}
    )
    frame = stack_waves(
        first_wave,
        second_wave if is_paired else simulate_market(1, positions=SHIFTED_POSITIONS),
        returning_count=120 * is_paired,
    )
    changes = run_pipeline(frame).waves.changes
    assert list(changes["item"].unique()) == [*ITEMS, "liking"]
    for row in changes.itertuples():
        before, after = get_wave_responses(frame, row, 1), get_wave_responses(frame, row, 2)
        standard_error = (
            stats.sem(after - before) if is_paired else np.hypot(stats.sem(before), stats.sem(after))
        )
        change, margin = after.mean() - before.mean(), stats.t.ppf(0.975, 119) * standard_error
        assert_close(
            [row.before, row.after, row.lower, row.upper],
            [before.mean(), after.mean(), change - margin, change + margin],
            1e-7,
        )
        assert_close(
            row.p_value, 2 * stats.t.sf(abs(change) / standard_error, 119) if standard_error else 1, 1e-9
        )
    assert changes["significant"].any()
    assert (
        changes["significant"].tolist() == (stats.false_discovery_control(changes["p_value"]) < 0.05).tolist()
    )


def test_changes_with_weights_missing_values_and_overlapping_samples():
    rng = np.random.default_rng(0)
    frame = stack_waves(
        simulate_market(0),
        simulate_market(0).assign(id=lambda rows: (rows["id"] + 60) % 120),
        returning_count=60,
    )
    frame = frame.assign(w=rng.uniform(0.3, 3, len(frame)), a0=frame["a0"].mask(rng.random(len(frame)) < 0.2))
    frame = frame.sample(frac=0.5, random_state=0)
    analysis = run_pipeline(frame, weight="w")
    for row in analysis.waves.changes.itertuples():
        brand_rows = frame[frame["brand"] == row.brand].dropna(subset=row.item)
        means = []
        influences = []
        sizes = []
        for _, wave in brand_rows.set_index("id").groupby("wave"):
            w, n = wave["w"] / wave["w"].sum(), len(wave)
            means.append(w @ wave[row.item])
            influences.append(w * (wave[row.item] - means[-1]) * np.sqrt(n / (n - 1)))
            sizes += [n, 1 / (w @ w)]
        margin = np.linalg.norm(influences[1].sub(influences[0], fill_value=0)) * stats.t.ppf(
            0.975, round(min(sizes)) - 1
        )
        assert_close(
            [row.before, row.after, row.upper - row.change, row.base_before, row.base_after],
            [*means, margin, *sizes[::2]],
            1e-9,
        )
    respondent_ids = [set(frame["id"][frame["wave"] == wave]) for wave in (1, 2)]
    assert analysis.waves.sizes.loc["2"].tolist() == [
        len(respondent_ids[1]),
        len(respondent_ids[0] & respondent_ids[1]),
    ]


def test_rare_attribute_absent_from_a_small_wave_is_not_significant():
    frame = stack_waves(simulate_market(0, 900), simulate_market(1, 30))
    frame[ITEMS] = 1 * (frame[ITEMS] > 5)
    frame.loc[(frame["wave"] == 2) & (frame["brand"] == "B4"), "a0"] = 0
    row = (
        run_pipeline(frame, correlation="pearson")
        .waves.changes.query("brand == 'B4' and item == 'a0'")
        .squeeze()
    )
    assert row["before"] > 0.04
    assert row["p_value"] > 0.05
    assert row["upper"] > 0


def simulate_tracker_with_new_brand():
    full_wave = simulate_market(0, positions=np.vstack([BRAND_POSITIONS[:5], [2.5, 2.5]]))
    return stack_waves(full_wave[full_wave["brand"] != "B5"], full_wave, returning_count=120)


@cache
def run_with_new_brand():
    frame = simulate_tracker_with_new_brand()
    analysis = run_pipeline(frame)
    return frame, analysis


def test_new_brand_leaves_other_positions_unchanged():
    frame, analysis = run_with_new_brand()
    positions = analysis.waves.positions
    assert_close(positions.loc["2"].drop("B5"), positions.loc["1"], 1e-9)
    assert not analysis.waves.moves["significant"].any()
    assert analysis.waves.changes.query("brand == 'B5'")["change"].isna().all()
    assert_close(surveyfa.score(analysis, frame), analysis.scores, 1e-9)


def test_report_names_the_brand_missing_from_the_previous_wave():
    _, analysis = run_with_new_brand()
    assert "Measured in 2, but not in 1: B5." in get_report_text(analysis)


def test_lenient_raters_of_a_subset_of_brands_change_no_relative_position():
    frame = simulate_tracker_with_new_brand()
    unbalanced_frame = frame[(frame["id"] >= 60) | (frame["wave"] == 1) | (frame["brand"] != "B0")]
    lenient_frame = unbalanced_frame.assign(
        **{item: unbalanced_frame[item] + 2 * (unbalanced_frame["id"] < 60) for item in ITEMS}
    )
    shift = run_pipeline(lenient_frame).waves.positions - run_pipeline(unbalanced_frame).waves.positions
    assert_close(shift.std(), 0, 1e-9)


def test_respondent_mean_is_removed_within_each_wave():
    first_wave = simulate_market(0).astype(dict.fromkeys(ITEMS, float))
    respondent_shifts = np.random.default_rng(0).normal(size=120)
    second_wave = first_wave.assign(
        **{
            item: first_wave[item] + (respondent_shifts - respondent_shifts.mean())[first_wave["id"]]
            for item in ITEMS
        }
    )
    two_waves = run_pipeline(stack_waves(first_wave, second_wave, returning_count=120), focus="B0")
    one_wave = Pipeline(**MARKET_SETTINGS, focus="B0").run(first_wave)
    assert_close(two_waves.correlation.matrix, one_wave.correlation.matrix, 1e-9)
    assert_close(two_waves.waves.positions.loc["2"], two_waves.positioning.brands, 1e-9)
    # Duplicating the responses in a second wave must not reduce the standard errors.
    assert_close(
        two_waves.preferences["liking"].coefficients, one_wave.preferences["liking"].coefficients, 2e-3
    )
    assert_close(two_waves.positioning.upper, one_wave.positioning.upper, 2e-3)
    assert_close(
        two_waves.preferences["liking"].moves[["lower", "upper"]],
        one_wave.preferences["liking"].moves[["lower", "upper"]],
        1e-4,
    )
    assert_close(
        two_waves.preferences["liking"].item_r_squared, one_wave.preferences["liking"].item_r_squared, 1e-9
    )
    assert_close(two_waves.positioning.bases, 120, 0)
    assert two_waves.correlation.effective_n < 1.1 * one_wave.correlation.effective_n


@pytest.fixture(scope="module")
def three_wave_study():
    """Return the frame and analysis of a tracker in which only B3 changes, in the third wave."""
    frame = stack_waves(
        simulate_market(0), simulate_market(1), simulate_market(2, positions=SHIFTED_POSITIONS)
    )
    return frame, run_pipeline(frame, focus="B0", rotation="varimax")


def test_wave_slides_precede_the_pooled_slides(three_wave_study):
    _, analysis = three_wave_study
    document = build_report(analysis, "en")
    slides = [section for section in document.sections if section.message]
    assert [section.name for section in slides[:4]] == [
        "wave-changes",
        "wave-overall",
        "wave-preference-1",
        "wave-paths",
    ]
    assert all("waves 1 to 3 together" in document.voice(slide.title) for slide in slides[4:])


def test_only_the_changed_brand_is_significant_in_the_latest_wave(three_wave_study):
    _, analysis = three_wave_study
    latest = analysis.waves.changes.query("wave == '3'")
    significant_changes = latest[latest["significant"]]
    assert set(significant_changes["brand"]) == {"B3"}


def test_sentences_report_the_significant_changes(three_wave_study):
    frame, analysis = three_wave_study
    text = get_report_text(analysis)
    latest = analysis.waves.changes.query("wave == '3'")
    significant_changes = latest[latest["significant"]]
    liking = frame.groupby(["brand", "wave"])["liking"].mean()
    assert (
        f"From 2 to 3, {len(significant_changes)} changes are beyond chance. B3 went up on “liking”, "
        f"from {liking['B3', 2]:.2f} to {liking['B3', 3]:.2f}." in text
    )
    assert "B0 shows no change beyond chance. The tests allow for the 54 comparisons" in text
    assert f"±{(latest['upper'] - latest['change'])[latest['item'] != 'liking'].median():.2f}" in text
    assert "From 2 to 3, “liking” changed beyond chance for B3." in text
    assert "From 1 to 3, B3 moved towards “Rich”." in text
    assert "Nearly all" not in text


def test_tables_and_trajectories_match_the_wave_results(three_wave_study):
    frame, analysis = three_wave_study
    document = build_report(analysis, "en")
    significant_changes = analysis.waves.changes.query("wave == '3' and significant")
    liking = frame.groupby(["brand", "wave"])["liking"].mean()
    table = analysis.table("wave-changes").set_index("Item")
    numeric_columns = ["before", "after", "change", "lower", "upper", "base_before", "base_after"]
    assert_close(
        table.iloc[:, 1:], significant_changes.set_index("item").loc[table.index, numeric_columns], 0
    )
    table = analysis.table("wave-preference-1").set_index("Brand")
    assert_close(table.iloc[:, ::2], liking.unstack().loc[table.index], 1e-12)
    trajectories = [
        mark
        for mark in document.get_blocks_by_name(Chart)["wave-paths"].drawing.marks
        if isinstance(mark, Trajectory)
    ]
    (highlighted,) = (trajectory for trajectory in trajectories if trajectory.width > 1)
    assert_close(highlighted.positions, analysis.waves.positions.xs("B3", level="brand"), 1e-9)
    assert len(trajectories) == 6


def test_noise_is_not_significant():
    text = get_report_text(run_pipeline(stack_waves(simulate_market(0), simulate_market(1))))
    assert "From 1 to 2, no change is beyond chance." in text
    assert "no brand is shown to have moved" in text
    assert "went " not in text


def test_uniform_shift_is_flagged_as_drift():
    assert "changes are falls, across several brands" in get_report_text(
        run_pipeline(stack_waves(simulate_market(0), simulate_market(1, positions=BRAND_POSITIONS[:6] - 0.6)))
    )


@cache
def run_with_small_wave():
    return run_pipeline(
        stack_waves(simulate_market(0), simulate_market(1), simulate_market(2, respondent_count=4))
    )


def test_wave_with_fewer_than_five_respondents_is_suppressed():
    analysis = run_with_small_wave()
    assert list(analysis.waves.sizes.index) == ["1", "2"]
    assert_close(
        analysis.grid.means,
        run_pipeline(stack_waves(simulate_market(0), simulate_market(1))).grid.means,
        1e-12,
    )


def test_message_counts_the_answers_of_a_suppressed_wave():
    analysis = run_with_small_wave()
    assert "216 answers in cells of fewer than five" in str(get_findings(analysis, "respondents-withheld")[0])


def test_invalid_wave_design_raises_an_error():
    with pytest.raises(SurveyError, match="only one wave"):
        run_pipeline(stack_waves(simulate_market()))
    with pytest.raises(SurveyError, match="`wave` tracks brands"):
        Pipeline(wave="year")
    with pytest.raises(SurveyError, match="up to 260 waves"):
        run_pipeline(simulate_market(respondent_count=300).assign(wave=lambda rows: rows["id"]))
    with pytest.raises(SurveyError, match="No brand was rated by 5"):
        run_pipeline(simulate_market().assign(wave=lambda rows: rows["id"] // 2))


@cache
def run_with_improved_brand():
    early_positions, late_positions = BRAND_POSITIONS[:6].copy(), BRAND_POSITIONS[:6].copy()
    early_positions[0], late_positions[0] = -1.8, 1.4
    frame = stack_waves(
        simulate_market(0, positions=early_positions),
        simulate_market(1, positions=early_positions),
        simulate_market(2, positions=late_positions),
    )
    analysis = run_pipeline(frame, focus="B0")
    return frame, analysis


def test_scorecard_pools_the_waves_and_driver_performance_uses_the_latest():
    frame, analysis = run_with_improved_brand()
    assert analysis.preferences["liking"].scorecard.index[-1] == "B0"
    latest = frame[frame["wave"] == 3].groupby("brand").mean(numeric_only=True)
    drivers = analysis.preferences["liking"].item_drivers
    assert_close(drivers["performance"], latest.loc["B0", drivers.index], 1e-12)
    assert not analysis.preferences["liking"].key_drivers.fix_first


def test_headline_uses_the_latest_wave():
    frame, analysis = run_with_improved_brand()
    latest = frame[frame["wave"] == 3].groupby("brand").mean(numeric_only=True)
    text = get_report_text(analysis)
    assert "Latest wave (3): B0 has the best mean of 6 brands on “liking”." in text
    assert f"Latest wave (3): B0 averages {latest['liking']['B0']:.2f} on “liking”" in text
    assert "All waves together: B0 averages" in text


@cache
def run_with_small_base_change():
    shifted_positions = BRAND_POSITIONS[:6].copy()
    shifted_positions[0] = 2
    frame = stack_waves(simulate_market(0), simulate_market(1, positions=shifted_positions))
    frame = frame[(frame["brand"] != "B0") | (frame.groupby(["wave", "brand"]).cumcount() < 16)]
    return run_pipeline(frame)


def test_large_change_is_significant_with_a_small_base():
    analysis = run_with_small_base_change()
    assert set(analysis.waves.changes.query("significant")["brand"]) == {"B0"}


def test_change_with_a_small_base_is_excluded_from_headlines():
    analysis = run_with_small_base_change()
    document = build_report(analysis, "en")
    headlines = document.voice(tuple(slide.message for slide in document.sections[:3]))
    assert "Each rests on fewer than 30 people in a wave." in headlines
    assert "B0" not in headlines
