"""A preference column that holds each respondent's chosen brand, on simulated data."""

from functools import cache

import numpy as np
from scipy import optimize, special
from support import MARKET_SETTINGS, assert_close, get_findings, get_report_text, simulate_market

from surveyfa import Pipeline


def run_choice_study(unrated_choice_count, **settings):
    """Return the analysis and the chosen brands. The first respondents choose a brand that is not rated."""
    frame = simulate_market(noise=1.5)
    chosen_brands = frame.loc[frame.groupby("id")["liking"].idxmax()].set_index("id")["brand"]
    chosen_brands[:unrated_choice_count] = "Another"
    pipeline = Pipeline(**MARKET_SETTINGS | {"preference": "pick"} | settings)
    return pipeline.run(frame.assign(pick=frame["id"].map(chosen_brands))), chosen_brands


def test_choice_shares_match_the_counts_and_a_logit_model():
    analysis, chosen_brands = run_choice_study(20, focus="B0")
    preference = analysis.preferences["pick"]
    counts = chosen_brands.value_counts().drop("Another")
    assert_close(preference.scorecard["mean"][counts.index], counts / 120, 1e-12)
    assert_close(preference.observed_shares[counts.index], counts / 100, 1e-12)
    scores = analysis.scores.to_numpy().reshape(120, 6, 2)[20:]
    utilities = scores @ preference.coefficients["estimate"].to_numpy()
    chosen_indices = chosen_brands[20:].str[1].astype(int)
    alpha = optimize.minimize_scalar(
        lambda a: -special.log_softmax(a * utilities, 1)[np.arange(100), chosen_indices].sum()
    ).x
    assert_close(preference.shares, special.softmax(alpha * utilities, axis=1).mean(axis=0), 1e-6)


def test_choice_is_reported_as_a_share():
    analysis, chosen_brands = run_choice_study(20, focus="B0")
    preference, text = analysis.preferences["pick"], get_report_text(analysis)
    counts = chosen_brands.value_counts().drop("Another")
    assert (
        f"{counts['B0'] / 120:.1%} of those who rated B0 chose it, "
        f"against {counts.max() / 120:.1%} for {counts.idxmax()}" in text
    )
    assert f"chosen that is {100 * preference.coefficients['estimate']['Rich']:.1f} points higher" in text
    assert not [
        phrase
        for phrase in ("averages 0", "points more preference", "their own slopes", "Higher “")
        if phrase in text
    ]
    assert "That share is modelled, among the people who chose a brand that they rated." in text


@cache
def run_segmented_choice_study():
    analysis, _ = run_choice_study(40, segments=2)
    return analysis


def test_respondents_who_chose_no_rated_brand_are_not_segmented():
    analysis = run_segmented_choice_study()
    assert list(analysis.segments.membership.isna()) == [True] * 40 + [False] * 80
    assert len(get_findings(analysis, "not-segmented")) == 1


def test_message_counts_the_respondents_who_chose_no_rated_brand():
    analysis = run_segmented_choice_study()
    [note] = get_findings(analysis, "not-segmented")
    assert str(note).endswith("chose none of the brands that they rated or answer too little: 40.")
