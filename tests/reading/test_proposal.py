"""The category order proposed for labels that match no known label set."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close

from surveyfa import SurveyError, read
from surveyfa.reading.words.order_proposal import _sort_by_embedded_number, propose_label_order

NONSENSE = ["qwfp", "zxcv", "jluy", "hmkb", "gdtr", "aoei", "vvkk", "ssrt", "ppnn"]
FREQUENCY = ["Nunca", "Casi nunca", "A veces", "Casi siempre", "Siempre"]
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def simulate_ratings(category_count, row_count=300, item_count=10, reversed_items=0, extremity=0.0):
    """Return (item_count, row_count) zero-based categories from a one-factor model.

    `extremity` is the standard deviation of the respondents' log extreme response style.
    """
    rng = np.random.default_rng(0)
    signs = np.where(np.arange(item_count) < reversed_items, -1, 1)[:, None]
    latent = signs * 0.6 * rng.normal(size=row_count) + 0.8 * rng.normal(size=(item_count, row_count)) + 0.3
    return np.digitize(
        latent * np.exp(extremity * rng.normal(size=row_count)), np.linspace(-1.3, 1.3, category_count - 1)
    )


def propose_from_shuffled_labels(texts, category_indices):
    permutation = np.random.default_rng(1).permutation(len(texts))
    return propose_label_order(
        [texts[i] for i in permutation.argsort()], np.append(permutation, -1)[category_indices]
    )


def get_label_order(proposal):
    return [step[0] for step in proposal.steps]


@pytest.mark.parametrize("category_count", [3, 5, 7, 9])
@pytest.mark.parametrize("extremity", [0.0, 0.6])
def test_responses_determine_order_but_not_direction(category_count, extremity):
    texts = NONSENSE[:category_count]
    proposal = propose_from_shuffled_labels(
        texts, simulate_ratings(category_count, reversed_items=5, extremity=extremity)
    )
    assert get_label_order(proposal) in (texts, texts[::-1])
    assert not proposal.is_direction_known


@pytest.mark.parametrize(
    "line",
    [
        "Very unfair,Unfair,Neither fair nor unfair,Fair,Very fair",
        "not polarized,low polarized,neutral,somewhat polarized,strongly polarized",
        "Not at all cosy,Not so cosy,Somewhat cosy,Very cosy,Extremely cosy",
        "Much lower,Slightly lower,About the same,Slightly higher,Much higher",
        "Far too little,Too little,About right,Too much,Far too much",
        "Strongly disagree,Disagree,On the fence,Agree,Strongly agree",
        "Strongly disagree,Disagree,I am not sure,Agree,Strongly agree",
        "None,1-2 times,3-5 times,6-10 times,More than 10 times",
        "Never,2 times a year,1 time a month,3 times a week,Every day",
        "Disagree (3),Neutral (2),Agree (1)",
        "0 - Pas du tout,1,2,3,4 - Totalement",
        "非常不方便,不方便,一般,方便,非常方便",
    ],
)
def test_label_text_determines_order_for_one_item(line):
    texts = line.split(",")
    proposal = propose_from_shuffled_labels(texts, np.arange(15)[None] % len(texts))
    assert get_label_order(proposal) == texts
    assert proposal.is_direction_known


def test_non_evaluative_antonyms_have_no_direction():
    texts = ["Very cold", "Cold", "Just right", "Hot", "Very hot"]
    proposal = propose_from_shuffled_labels(texts, simulate_ratings(5, row_count=20))
    assert get_label_order(proposal) in (texts, texts[::-1])
    assert not proposal.is_direction_known


def test_typo_shares_the_category_of_its_label():
    category_indices = simulate_ratings(5)
    category_indices[0, :2] = 5
    assert propose_from_shuffled_labels([*FREQUENCY, "Nuinca"], category_indices).steps[0] == [
        "Nunca",
        "Nuinca",
    ]


@pytest.mark.parametrize("midpoint_label", ["Ni de acuerdo ni en desacuerdo", "Neutral"])
def test_translated_labels_share_categories(midpoint_label):
    spanish = ["Muy en desacuerdo", "En desacuerdo", midpoint_label, "De acuerdo", "Muy de acuerdo"]
    texts = list(dict.fromkeys(AGREEMENT + spanish))
    category_indices = simulate_ratings(5)
    category_indices[:, :60] = np.array([texts.index(text) for text in spanish])[category_indices[:, :60]]
    expected = [list(dict.fromkeys(pair)) for pair in zip(AGREEMENT, spanish, strict=True)]
    assert propose_from_shuffled_labels(texts, category_indices).steps == expected


@pytest.mark.parametrize(
    ("texts", "missing_label"),
    [(NONSENSE[:5], "Prefer not to say"), (AGREEMENT, "I have no car"), (FREQUENCY[1:], "Not sure")],
)
def test_label_outside_the_scale_is_proposed_as_missing(texts, missing_label):
    category_indices = simulate_ratings(len(texts))
    category_indices[::3, ::7] = len(texts)
    category_indices[1, ::5] = -1
    proposal = propose_from_shuffled_labels([*texts, missing_label], category_indices)
    assert get_label_order(proposal) in (texts, texts[::-1])
    assert proposal.missing_labels == [missing_label]


@pytest.mark.parametrize("texts", [[], ["N/A"], ["Not sure"], ["Neutral"], ["qwfp"], NONSENSE])
@pytest.mark.parametrize("item_count", [1, 3])
def test_every_label_is_assigned_once_without_responses(texts, item_count):
    proposal = propose_label_order(texts, np.full((item_count, 15), -1))
    assert sorted([*proposal.missing_labels, *(text for step in proposal.steps for text in step)]) == sorted(
        texts
    )


@pytest.mark.parametrize(
    "labels",
    [
        ["(1) hardly", "(2)", "(3)", "(4)", "(5)", "(6)", "(7) entirely"],
        ["0%", "1-25%", "26-50%", "51-75%", "76-100%"],
        ["Under 10%", "10%-19%", "20%-49%", "50% or more"],
        ["Awful -3", "-2", "-1", "0", "1", "2", "Superb +3"],
        ["Awful −5", "−4", "−3", "−2", "−1", "0", "+1", "+2", "+3", "+4", "Superb +5"],
        ["Awful", "-2", "-1", "0", "1", "2", "Superb"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("seed", range(3))
def test_numbers_inside_labels_set_the_order(labels, seed):
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(200, 1)) + 0.7 * rng.normal(size=(200, 6))
    codes = pd.DataFrame(np.digitize(latent, np.linspace(-1.5, 1.5, len(labels) - 1))).add_prefix("Q")
    frame = codes.map(labels.__getitem__)
    try:
        data = read(frame).data
    except SurveyError as error:
        data = read(frame, **error.choices[0].settings).data
    assert_close(data - data.min(axis=None), codes, 0)


def test_numbers_in_different_units_set_no_order():
    assert _sort_by_embedded_number(["6 months", "1 year", "2 years", "3 years", "5 years"]) == []


def test_a_bracketed_number_among_plain_numbers_is_not_read_as_positive():
    frame = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (100, 4)), dtype=object).add_prefix("Q")
    frame.iloc[3, 0] = "(2)"
    with pytest.raises(SurveyError, match=r"\(2\)"):
        read(frame)


@pytest.mark.parametrize(("zero_share", "is_missing"), [(0.01, True), (0.3, False)])
def test_a_zero_among_labels_is_proposed_as_missing_only_if_it_is_rare(zero_share, is_missing):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(400, 1)) + 0.7 * rng.normal(size=(400, 6))
    is_zero = (
        rng.random(latent.shape) < zero_share if is_missing else latent < np.quantile(latent, zero_share)
    )
    labels = np.array(["Nope", "Meh", "Kinda", "Totally"])[np.digitize(latent, [-0.3, 0.4, 1.1])]
    frame = pd.DataFrame(labels).add_prefix("Q").mask(is_zero, "0")
    with pytest.raises(SurveyError) as caught:
        read(frame)
    data = read(frame, **caught.value.choices[0].settings).data
    assert (data.isna().to_numpy() == (is_zero & is_missing)).all()
