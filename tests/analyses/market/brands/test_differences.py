"""Type I error rates and power of the tests for differences between brands and between segments."""

from functools import cache

import numpy as np
import pytest
from support import (
    BRAND_POSITIONS,
    MARKET_SETTINGS,
    assert_close,
    get_findings,
    get_report_text,
    simulate_market,
)

from surveyfa import Pipeline
from surveyfa.numerics.positioning import slope_tests


@pytest.mark.parametrize("sizes", [[30] * 20, [10] * 60, [200, 150, 25, 15, 10], [390, 10]], ids=str)
def test_slope_equality_test_controls_type_i_error_under_heteroscedasticity(sizes):
    rng, false_positive_count = np.random.default_rng(0), 0
    for _ in range(400):
        groups = []
        for group_index, size in enumerate(sizes):
            x = rng.normal(group_index % 3, 1, (size, 3))
            y = x[:, 0] + group_index + rng.exponential(1 + group_index % 2, size)
            groups.append(slope_tests.prepare_regression(x, y, np.ones(size), np.arange(size)))
        false_positive_count += slope_tests.compare_group_slopes(groups)[-1] < 0.05
    assert false_positive_count <= 32


def test_reported_segment_contrast_is_a_true_difference():
    """The smallest segment has the largest observed difference, through sampling error alone."""
    segment = np.repeat(["plain", "fans", "few"], [140, 140, 6])
    slopes = np.where(segment[:, None] == "fans", [1, 0.5], [1, 0])
    for seed in range(8):
        frame = simulate_market(seed, len(segment), slopes=slopes, noise=1.5)
        preference = (
            Pipeline(**MARKET_SETTINGS, group="g")
            .run(frame.assign(g=segment[frame["id"]]))
            .preferences["liking"]
        )
        assert preference.segments_differ
        assert preference.segment_contrast is None or vars(preference.segment_contrast) == {
            "factor": "Light",
            "higher": "fans",
            "lower": "plain",
        }


@cache
def run_with_rarely_rated_brands():
    frame = simulate_market().query("brand != 'B5' or id < 4")
    return Pipeline(**MARKET_SETTINGS).run(
        frame.assign(liking=frame["liking"].mask((frame["brand"] == "B4") & (frame["id"] > 3)))
    )


def test_brand_with_fewer_than_five_raters_is_suppressed():
    analysis = run_with_rarely_rated_brands()
    assert list(analysis.positioning.brands.index) == ["B0", "B1", "B2", "B3", "B4"]
    assert get_findings(analysis, "brands-left-out")[0].items == ("B5",)
    preference = analysis.preferences["liking"]
    assert set(preference.scorecard.index) == set(preference.shares.index) == {"B0", "B1", "B2", "B3"}


def test_reported_brand_count_excludes_suppressed_brands():
    analysis = run_with_rarely_rated_brands()
    assert "of the 4 brands rated" in get_report_text(analysis)


def test_equal_brands_are_rarely_reported_as_different():
    claims = [
        "People tell the brands apart",
        "stands out most",
        "do tell them apart",
        "The gap is clear",
        "Preferred to",
        "stands highest",
    ]
    texts = [
        get_report_text(
            Pipeline(**MARKET_SETTINGS, focus=[None, "B0"][seed % 2]).run(
                simulate_market(seed, 40, np.zeros((8, 2)))
            )
        )
        for seed in range(40)
    ]
    assert max(sum(claim in text for text in texts) for claim in claims) <= 4
    text_with_differences = "".join(
        get_report_text(Pipeline(**MARKET_SETTINGS, focus=focus).run(simulate_market()))
        for focus in ("B0", None)
    )
    assert all(claim in text_with_differences for claim in claims)


def test_lead_caused_by_rater_leniency_is_not_significant():
    frame = simulate_market(0, 300, np.zeros((3, 2)))
    is_lenient = frame["id"] < 150
    frame = frame.assign(liking=frame["liking"] + 2 * is_lenient)
    frame = frame[frame["brand"] != np.where(is_lenient, "B1", "B0")]
    preference = Pipeline(**MARKET_SETTINGS, focus="B0").run(frame).preferences["liking"]
    assert preference.gaps.loc["B1", "lower"] > 1.5
    assert not preference.gaps["clear"].any()
    assert not preference.leader_is_clear


@cache
def run_with_lenient_raters():
    frame = simulate_market(0, 300, [[-0.3, 0], [0.3, 0], [0, 1], [0, -1]])
    is_lenient = frame["id"] < 150
    frame = frame.assign(liking=frame["liking"] + 2 * is_lenient)[
        frame["brand"] != np.where(is_lenient, "B1", "B0")
    ]
    return Pipeline(**MARKET_SETTINGS, focus="B0").run(frame.assign(liking=frame["liking"].clip(0, 10)))


def test_rank_reversal_caused_by_rater_leniency_gives_a_finding():
    analysis = run_with_lenient_raters()
    assert "B1" in get_findings(analysis, "raters-differ")[0].items


def test_first_page_reports_rank_reversal_caused_by_rater_leniency():
    analysis = run_with_lenient_raters()
    assert "is reversed" in get_report_text(analysis).partition("Read along a row")[0]


def test_randomly_missing_ratings_give_no_raters_differ_finding():
    assert not get_findings(
        Pipeline(**MARKET_SETTINGS, focus="B0").run(simulate_market().sample(frac=0.7, random_state=0)),
        "raters-differ",
    )


def simulate_incomplete_design():
    frame = simulate_market(positions=BRAND_POSITIONS).sample(frac=0.6, random_state=0)
    return frame[frame.duplicated("id", keep=False)].assign(
        w=lambda rows: 1 + rows["id"] % 3 + (rows["brand"] == "B1") * (rows["id"] % 2)
    )


def test_means_are_unadjusted_in_an_incomplete_design():
    frame = simulate_incomplete_design()
    analysis = Pipeline(**MARKET_SETTINGS, weight="w").run(frame)
    weighted_means = (
        frame.filter(regex="^a|liking")
        .mul(frame["w"], axis=0)
        .groupby(frame["brand"])
        .sum()
        .div(frame.groupby("brand")["w"].sum(), axis=0)
    )
    assert_close(analysis.positioning.attributes, weighted_means.drop(columns="liking"), 1e-12)
    assert_close(
        analysis.preferences["liking"].scorecard["mean"].sort_index(), weighted_means["liking"], 1e-12
    )


def test_positions_are_reported_as_adjusted_only_in_an_incomplete_design():
    analysis = Pipeline(**MARKET_SETTINGS, weight="w").run(simulate_incomplete_design())
    assert "Positions are adjusted" in get_report_text(analysis)
    assert "adjusted" not in get_report_text(Pipeline(**MARKET_SETTINGS).run(simulate_market()))
