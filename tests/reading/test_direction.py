"""Detection of the preferred endpoint of a preference, and of item direction. The data are simulated."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import MARKET_SETTINGS, assert_close, get_findings, get_report_text, simulate_market

from surveyfa import Pipeline, SurveyError, read, score

FRAME = simulate_market()
FIVE_POINT_FRAME = FRAME.assign(liking=1.0 + np.digitize(FRAME["liking"], [3.5, 4.5, 5.5, 6.5]))
ROLES = {name: MARKET_SETTINGS[name] for name in ("items", "respondent", "brand", "preference")}
BEST_FIRST = [
    "Love,Like,Neither,Dislike,Hate",
    "Very satisfied,Satisfied,Neutral,Dissatisfied,Very dissatisfied",
    "Every day,Once a week,Once a month,Once a year,Never",
    "Every day,Weekly,Monthly,Twice a year,Less often",
    "Definitely would buy,Probably,Maybe,Probably not,Definitely wouldn't buy",
    "Best,,,,Worst",
    "Excellent,Very good,Good,Fair,Poor",
    "Extremely likely,,,,Not at all likely",
    "とても好き,好き,どちらでもない,嫌い,とても嫌い",
    "非常喜歡,喜歡,普通,不喜歡,非常不喜歡",
    "Muito satisfeito,,,,Muito insatisfeito",
    "Sehr gut,Gut,Mittel,Schlecht,Sehr schlecht",
]


@pytest.fixture
def write_labelled_file(tmp_path):
    def write_file(frame, **labels):
        value_labels = {
            name: {n: text for n, text in enumerate(label_texts, 1) if text}
            for name, label_texts in labels.items()
        }
        pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=value_labels)
        return tmp_path / "a.sav"

    return write_file


@pytest.mark.parametrize("labels", BEST_FIRST)
def test_labels_determine_the_best_endpoint(labels, write_labelled_file):
    label_texts = labels.split(",")
    reflected = read(write_labelled_file(FIVE_POINT_FRAME, liking=label_texts), **ROLES)
    assert reflected.best_ends == {"liking": "low"}
    assert get_findings(reflected, "low-is-best")
    assert read(write_labelled_file(FIVE_POINT_FRAME, liking=label_texts[::-1]), **ROLES).best_ends == {
        "liking": "high"
    }


def test_reflected_outcome_gives_the_same_results(write_labelled_file):
    baseline = Pipeline(**MARKET_SETTINGS, focus="B1").run(FIVE_POINT_FRAME)
    path = write_labelled_file(
        FIVE_POINT_FRAME.assign(liking=6 - FIVE_POINT_FRAME["liking"]), liking=BEST_FIRST[0].split(",")
    )
    reflected = Pipeline(**MARKET_SETTINGS, focus="B1").run(path)
    actual, expected = reflected.preferences["liking"], baseline.preferences["liking"]
    assert_close(actual.coefficients, expected.coefficients, 1e-9)
    assert_close(actual.scorecard["mean"], 6 - expected.scorecard["mean"], 1e-9)
    assert "B1 scores best of 6" in get_report_text(reflected)
    assert "Low values of liking counted as preferred." in get_report_text(reflected)


def test_numbered_text_and_categoricals_determine_the_best_endpoint():
    label_texts = np.array(BEST_FIRST[0].split(","))[FIVE_POINT_FRAME["liking"].astype(int) - 1]
    numbered = [f"{n:.0f} - {word}" for n, word in zip(FIVE_POINT_FRAME["liking"], label_texts, strict=True)]
    ordered = pd.Categorical(label_texts, BEST_FIRST[0].split(","), ordered=True)
    for column in (numbered, ordered):
        assert read(FIVE_POINT_FRAME.assign(liking=column), **ROLES).best_ends == {"liking": "low"}


@pytest.mark.parametrize(
    ("wording", "best"),
    [
        ("Overall (1 = excellent, 5 = poor)", "low"),
        ("Liking, from 1 (like extremely) to 5 (dislike extremely)", "low"),
        ("Q2. Liking (1: love, 5: hate)", "low"),
        ("Liking (1 - worst, 5 - best)", "high"),
        ("Liking, where 1 is best", "low"),
        ("Q1 Is this a brand you would recommend?", None),
        ("1 - Would you recommend this brand to a friend?", None),
        ("On a scale of 1 to 5 is this a brand you would not do without", None),
    ],
)
def test_direction_is_parsed_from_scale_anchors_not_question_numbers(wording, best):
    assert read(FIVE_POINT_FRAME, codebook={"liking": wording}, **ROLES).best_ends.get("liking") == best


def test_labels_contradicted_by_ratings_raise(write_labelled_file):
    path = write_labelled_file(
        FIVE_POINT_FRAME.assign(liking=6 - FIVE_POINT_FRAME["liking"]),
        liking=["Very unlikely", "", "", "", "Very likely"],
    )
    with pytest.raises(SurveyError, match="may be reversed"):
        Pipeline(**MARKET_SETTINGS).run(path)


@pytest.mark.parametrize(
    "labels",
    [
        "Tosi kiva,,,,Kamala",
        "Not at all annoying,,,,Extremely annoying",
        "Very displeased,,,,Could not be happier",
        "Would definitely avoid,,,,Would not hesitate to buy",
        "Always lets me down,,,,Never lets me down",
        "No complaints,,,,Most complaints",
        "Low risk,,,,High risk",
        "No effort,,,,Great effort",
        "問題ない,,,,問題があると思う",
    ],
)
def test_labels_of_unknown_direction_require_best(labels, write_labelled_file):
    path = write_labelled_file(FIVE_POINT_FRAME, liking=labels.split(","))
    with pytest.raises(SurveyError, match="do not say which end is best"):
        read(path, **ROLES)
    assert read(path, best="low", **ROLES).best_ends == {"liking": "low"}


def test_best_endpoint_is_determined_per_preference(write_labelled_file):
    path = write_labelled_file(
        FIVE_POINT_FRAME.assign(fond=6 - FIVE_POINT_FRAME["liking"]), fond=BEST_FIRST[0].split(",")
    )
    settings = MARKET_SETTINGS | {"preference": ["liking", "fond"]}
    results = Pipeline(**settings).run(path).preferences
    assert_close(results["fond"].coefficients, results["liking"].coefficients, 1e-9)
    with pytest.raises(SurveyError, match="by column"):
        Pipeline(**settings, best="high").run(path)
    assert read(path, **settings, best={"liking": "low"}).best_ends == {"liking": "low", "fond": "low"}
    assert get_findings(read(path, **MARKET_SETTINGS | {"preference": "fond"}, best="high"), "best-overruled")


def test_unlabelled_preference_negatively_related_to_ratings_raises():
    reflected_frame = simulate_market(slopes=(-1, -0.5))
    with pytest.raises(SurveyError, match="falls as 8 of the 8 ratings rise"):
        Pipeline(**MARKET_SETTINGS).run(reflected_frame)
    assert Pipeline(**MARKET_SETTINGS, best="high").run(reflected_frame).preferences["liking"].drivers == (
        "Rich",
        "Light",
    )
    assert (
        Pipeline(**MARKET_SETTINGS).run(simulate_market(slopes=(-1, 0.5))).preferences["liking"].best
        == "high"
    )


def make_ranked_frame(method="first", seed=0):
    jitter = np.random.default_rng(seed).random(len(FRAME)) * (method == "first")
    return FRAME.assign(liking=(FRAME["liking"] + jitter).groupby(FRAME["id"]).rank(method, ascending=False))


def add_missing_values(frame, missing_rate=0.15):
    return frame.assign(
        liking=frame["liking"].mask(np.random.default_rng(1).random(len(frame)) < missing_rate)
    )


RANKINGS = {
    "gaps": add_missing_values(make_ranked_frame()),
    "many gaps": add_missing_values(make_ranked_frame(), 0.5),
    "ties and gaps": add_missing_values(make_ranked_frame("min")),
    "shared places and gaps": add_missing_values(make_ranked_frame("average")),
    "two brands left out": make_ranked_frame().query("brand > 'B1'"),
    "two brands left": make_ranked_frame().query("brand in ('B4', 'B5')"),
    "a fifth rated instead": make_ranked_frame().assign(
        liking=lambda rows: rows["liking"].where(rows["id"] % 5 > 0, FIVE_POINT_FRAME["liking"])
    ),
    "ties among 14, of which 3 are left": simulate_market(positions=np.zeros((14, 2)))
    .assign(liking=lambda rows: rows.groupby("id")["liking"].rank(ascending=False))
    .query("brand in ('B0', 'B1', 'B2')"),
    "top three": make_ranked_frame().assign(liking=lambda rows: rows["liking"].where(rows["liking"] <= 3)),
    "top three, the rest 0": make_ranked_frame().assign(
        liking=lambda rows: rows["liking"].where(rows["liking"] <= 3, 0)
    ),
    "top three, the rest 4": add_missing_values(
        make_ranked_frame().assign(liking=lambda rows: rows["liking"].clip(upper=4))
    ),
}


@pytest.mark.parametrize("respondent", ["id", None])
@pytest.mark.parametrize("order", ["id", "brand"])
@pytest.mark.parametrize("name", RANKINGS)
def test_ranks_are_detected(name, order, respondent):
    with pytest.raises(SurveyError, match="looks like ranks"):
        read(RANKINGS[name].sort_values(order, kind="stable"), **ROLES | {"respondent": respondent})


def test_ranks_are_detected_in_shuffled_rows_and_by_column_name():
    for name in ("gaps", "many gaps", "top three"):
        with pytest.raises(SurveyError, match="looks like ranks"):
            read(RANKINGS[name].sample(frac=1, random_state=0), **ROLES | {"respondent": None})
    with pytest.raises(SurveyError, match="looks like ranks"):
        read(FIVE_POINT_FRAME.rename(columns={"liking": "Q7_rank"}), items="a*", preference="Q7_rank")


@pytest.mark.parametrize("respondent", ["id", None])
@pytest.mark.parametrize("seed", range(12))
def test_ratings_are_not_detected_as_ranks(seed, respondent):
    frame = simulate_market(seed, [30, 300][seed % 2], noise=[0.2, 1, 3][seed % 3]).query(
        f"brand < 'B{2 + seed % 5}'"
    )
    for ratings in (frame, frame.assign(liking=frame["liking"].clip(3, 7) - 2)):
        assert read(add_missing_values(ratings), **ROLES | {"respondent": respondent}).best_ends == {}


@pytest.mark.parametrize(
    ("labels", "thresholds"),
    [("Strongly agree,Agree,Neutral,Disagree,Strongly disagree", [2.5, 3.5, 4.5, 5.5]), ("Yes,No", [4])],
)
def test_reflected_items_give_the_same_results(labels, thresholds, write_labelled_file, tmp_path):
    items, label_texts = [f"a{i}" for i in range(8)], labels.split(",")
    frame = FRAME.assign(**{item: 1.0 + np.digitize(FRAME[item], thresholds) for item in items})
    pipeline = Pipeline(**MARKET_SETTINGS, focus="B0", reverse="a3")
    path = write_labelled_file(
        frame.assign(**{item: len(label_texts) + 1 - frame[item] for item in items}),
        **dict.fromkeys(items, label_texts),
    )
    reflected, baseline = pipeline.run(path), pipeline.run(frame)
    assert_close(reflected.scores, baseline.scores, 1e-9)
    assert reflected.preferences["liking"].best_moves == baseline.preferences["liking"].best_moves
    assert "codes were reversed" in get_report_text(reflected)
    reflected.save(tmp_path / "r.json")
    assert_close(score(tmp_path / "r.json", path), baseline.scores, 1e-9)
