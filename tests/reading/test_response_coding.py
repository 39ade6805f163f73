"""Conversion of cells to numeric responses: scales, missing codes, labels and binary items."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import assert_close, get_findings

from surveyfa import SurveyError, read
from surveyfa.reading.words import labels, vocabulary

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
LABEL_SETS = [line for lines in vocabulary.load_lexicon("labels")["sets"].values() for line in lines]


def simulate_ratings(low=1, high=5, row_count=200, column_count=4):
    return pd.DataFrame(
        np.random.default_rng(0).integers(low, high + 1, (row_count, column_count))
    ).add_prefix("q")


def make_labelled_ratings(label_texts, frame=None):
    return (simulate_ratings(1, len(label_texts)) if frame is None else frame).map(
        lambda value: label_texts[value - 1]
    )


def replace_cells(frame, value, rows=range(0, 200, 20)):
    frame = frame.astype(object)
    frame.loc[list(rows), "q1"] = value
    return frame


@pytest.mark.parametrize("line", LABEL_SETS, ids=range(len(LABEL_SETS)))
def test_every_known_label_set_is_coded_in_order(line):
    steps = [step.split("|") for step in line.split(" < ")]
    for choice in (0, -1):
        label_texts = [step[choice] for step in steps]
        assert_close(read(make_labelled_ratings(label_texts)).data, simulate_ratings(1, len(label_texts)), 0)


def test_only_midpoint_labels_overlap_with_missing_labels():
    label_texts = {word for line in LABEL_SETS for step in line.split(" < ") for word in step.split("|")}
    assert all(labels.can_be_midpoint(word) for word in label_texts if labels.is_missing_label(word))


@pytest.mark.parametrize(
    "label_texts",
    [
        [f" {word.upper()}. " for word in AGREE],
        [f"{word} ({n})" for n, word in enumerate(AGREE, 1)],
        ["1 Not a bit", "2", "3", "4", "5 Hugely"],
        ["1: 不満", "2 (やや不満)", "３．ふつう", "4.やや満足", "5満足"],
        ["1 = Never", "2 = Hardly", "3 = Not sure", "4 = Mostly", "5 = Always"],
    ],
)
def test_label_formatting_variants_are_parsed(label_texts):
    assert_close(read(make_labelled_ratings(label_texts)).data, simulate_ratings(), 0)


@pytest.mark.parametrize(
    "missing_label", ["N/A", "Don’t know / Refused", "9 - Don't know", "わからない", "(空)", -99]
)
def test_non_response_labels_are_missing(missing_label):
    responses = read(replace_cells(make_labelled_ratings(AGREE), missing_label))
    assert_close(responses.data, replace_cells(simulate_ratings(), np.nan), 0)
    assert "10 cells" in str(get_findings(responses, "missing-codes")[0])


def test_labels_matching_several_scales_raise():
    frame = make_labelled_ratings(AGREE, simulate_ratings(2, 5))
    with pytest.raises(SurveyError, match=r"several scales.*`answers`"):
        read(frame)
    assert_close(read(frame, answers=AGREE).data, simulate_ratings(2, 5), 0)
    assert_close(read(frame, scale=[0, 4]).data, simulate_ratings(2, 5) - 1, 0)


def test_adjacent_label_sets_are_coded_separately():
    six_point_labels = [
        "Strongly disagree",
        "Disagree",
        "Slightly disagree",
        "Slightly agree",
        "Agree",
        "Strongly agree",
    ]
    data = read(
        make_labelled_ratings(AGREE).join(make_labelled_ratings(six_point_labels).add_prefix("b"))
    ).data
    assert_close(data, np.hstack([simulate_ratings(), simulate_ratings(1, 6)]), 0)


def test_unsure_label_at_possible_midpoint_is_reported():
    frame = make_labelled_ratings([*AGREE[:2], "No opinion", *AGREE[3:]])
    assert get_findings(read(frame), "unsure-label")
    assert read(frame).data.isna().equals(simulate_ratings() == 3)
    assert_close(read(frame, answers=[*AGREE[:2], "No opinion", *AGREE[3:]]).data, simulate_ratings(), 0)


@pytest.mark.parametrize("invalid_text", ["see notes", "3 or 4", "3 (roughly)", "2-3"])
@pytest.mark.parametrize(
    "frame", [simulate_ratings(), make_labelled_ratings(AGREE)], ids=["numbers", "labels"]
)
def test_invalid_text_error_names_the_cell(frame, invalid_text):
    with pytest.raises(SurveyError, match="Column 'q1', index 7"):
        read(replace_cells(frame, invalid_text, [7]))


def test_leading_frequencies_in_labels_are_not_codes():
    with pytest.raises(SurveyError, match="answers"):
        read(make_labelled_ratings(["1 time a year", "2 times a month", "3 times a week"]))


def test_ordered_categories():
    order = ["None", "A dab", "Don't know", "A cup", "Unused", "A jug"]
    frame = make_labelled_ratings(["None", "A dab", "A cup", "A jug", "Don't know"]).astype(
        pd.CategoricalDtype(order, True)
    )
    assert_close(read(frame).data, simulate_ratings().replace({4: 5, 5: np.nan}), 0)
    assert_close(
        read(make_labelled_ratings(AGREE).astype(pd.CategoricalDtype(sorted(AGREE), True))).data,
        simulate_ratings(),
        0,
    )


def test_settings_by_pattern():
    frame = make_labelled_ratings(["low", "mid", "top"]).join(simulate_ratings(0, 4).add_prefix("b"))
    answers, codes = {"q*": ["low", "mid", "top"]}, {"bq0:bq1": [4]}
    responses = read(frame, answers=answers, missing_values=codes, scale={"b*": [0, 6]}, reverse="bq3")
    expected = simulate_ratings(0, 4).replace({"q0": 4, "q1": 4}, np.nan).assign(q3=lambda d: 6 - d["q3"])
    assert_close(responses.data, np.hstack([simulate_ratings(1, 3), expected]), 0)
    with pytest.raises(SurveyError, match="`scale` names 'z\\*'"):
        read(frame, scale={"z*": [1, 5]})


@pytest.mark.parametrize(
    ("low", "high", "code"),
    [
        (1, 5, 9),
        (1, 5, 8),
        (1, 7, 9),
        (1, 5, -1),
        (1, 5, -3),
        (0, 10, 99),
        (-3, 3, -9),
        (0, 100, 999),
        (0, 100, -99),
    ],
)
def test_conventional_codes_outside_the_scale_are_missing(low, high, code):
    responses = read(replace_cells(simulate_ratings(low, high), code))
    assert_close(responses.data, replace_cells(simulate_ratings(low, high), np.nan), 0)
    assert get_findings(responses, "missing-codes")[0].items == ("q1",)


def test_missing_code_in_majority_of_rows_is_detected():
    assert read(replace_cells(simulate_ratings(), 9, range(150))).data["q1"].count() == 50


def test_missing_code_9_is_detected_per_block():
    frame = replace_cells(simulate_ratings(), 9).join(simulate_ratings(0, 10).add_prefix("b"))
    assert_close(
        read(frame).data, np.hstack([replace_cells(simulate_ratings(), np.nan), simulate_ratings(0, 10)]), 0
    )


@pytest.mark.parametrize("value", [7, 11, 33, 55, -4, 100, 5.5, np.inf])
def test_out_of_range_value_raises(value):
    with pytest.raises(SurveyError, match="Column 'q1', index 7"):
        read(replace_cells(simulate_ratings(), value, [7]).astype(float))


@pytest.mark.parametrize("value", [0, 6])
def test_rare_value_adjacent_to_the_scale_is_ambiguous(value):
    frame = replace_cells(simulate_ratings(), value, [7])
    with pytest.raises(SurveyError, match=rf"In q0:q3, {value} \(1 of 800 responses\)"):
        read(frame)
    assert_close(read(frame, missing_values=value).data, replace_cells(simulate_ratings(), np.nan, [7]), 0)
    assert_close(read(frame, scale=[0, 6]).data, frame, 0)


@pytest.mark.parametrize("mean", [1, 2, 4, 8])
def test_count_data_have_no_range_check(mean):
    for seed in range(8):
        frame = pd.DataFrame(np.random.default_rng(seed).poisson(mean, (300, 6))).add_prefix("q")
        assert_close(read(frame).data, frame, 0)


@pytest.mark.parametrize("values", [[-2, -1, 1, 2], [0, 5, 10], [0, 25, 50, 75, 100], [1, 1.5, 2, 2.5, 3]])
def test_unusual_scales_are_kept(values):
    assert_close(read(make_labelled_ratings(values)).data, make_labelled_ratings(values), 0)


def test_imputed_values_stay_in_their_block():
    frame = replace_cells(simulate_ratings(), np.linspace(2.01, 3.99, 10)).astype(float)
    assert_close(read(frame).data, frame, 0)


def test_non_consecutive_codes_require_scale_or_answers():
    steps = simulate_ratings().mask(simulate_ratings().shift() == 1, 4)
    frame = make_labelled_ratings([1, 4, 5, 6, 7], steps)
    with pytest.raises(SurveyError, match=r"(?s)No respondent chose 2 or 3.*1 < 4 < 5 < 6 < 7"):
        read(frame)
    assert_close(read(frame, scale=[1, 7]).data, frame, 0)
    assert_close(read(frame, answers=[1, 4, 5, 6, 7]).data, steps, 0)


def test_one_unused_category_gives_a_finding():
    frame = simulate_ratings().replace(2, 3)
    assert_close(read(frame).data, frame, 0)
    assert "Almost nobody answered 2" in str(get_findings(read(frame), "scale-gap")[0])


def test_missing_codes_are_detected_in_large_continuous_columns():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 100, (120_000, 2)), columns=["q0", "q1"])
    frame.loc[[50_000, 60_000], "q1"] = [50, -99]
    assert read(frame, missing_values=[50]).data["q1"].isna().sum() == 2


def test_value_labels_determine_direction_and_order(tmp_path):
    def write_spss_file(label_texts):
        value_labels = {name: dict(enumerate(label_texts, 1)) for name in simulate_ratings()}
        pyreadstat.write_sav(simulate_ratings(), str(tmp_path / "a.sav"), variable_value_labels=value_labels)
        return tmp_path / "a.sav"

    reflected = read(write_spss_file(AGREE[::-1]))
    assert "gives “Strongly agree” the lowest code" in str(get_findings(reflected, "high-is-negative")[0])
    assert_close(reflected.data, 6 - simulate_ratings(), 0)
    assert_close(read(write_spss_file(AGREE[::-1]), answers=AGREE[::-1]).data, simulate_ratings(), 0)
    assert_close(read(write_spss_file(AGREE[::-1]), answers=AGREE).data, 6 - simulate_ratings(), 0)
    with pytest.raises(SurveyError, match="not in the order"):
        read(write_spss_file([*AGREE[:2], *AGREE[3:], AGREE[2]]))


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1),
        (None, 1),
        (-99, 1),
        (False, True),
        ("FALSE", "TRUE"),
        ("No", "Yes"),
        ("Unchecked", "Checked"),
        ("", "x"),
    ],
    ids=str,
)
def test_binary_responses_are_coded_as_0_and_1(pair):
    assert_close(read(make_labelled_ratings(pair)).data, simulate_ratings(1, 2) - 1, 0)


def test_checkboxes_adjacent_to_a_yes_no_question():
    frame = make_labelled_ratings([None, 1]).assign(seen=make_labelled_ratings(["No", "Yes"])["q0"])
    assert_close(read(frame, items="q0:seen").data.iloc[:, :4], simulate_ratings(1, 2) - 1, 0)


def test_reversing_a_continuous_item_requires_scale():
    with pytest.raises(SurveyError, match="`scale`"):
        read(simulate_ratings(0, 100), reverse="q1")
    assert_close(
        read(simulate_ratings(0, 100), reverse="q1", scale=[0, 100]).data["q1"],
        100 - simulate_ratings(0, 100)["q1"],
        0,
    )


def _simulate_text_responses(texts, row_count=200):
    """Return random responses drawn from `texts`. The first rows contain each text in order."""
    category_indices = np.random.default_rng(0).integers(len(texts), size=(row_count, 4))
    category_indices[: len(texts)] = np.arange(len(texts))[:, None]
    return pd.DataFrame(category_indices).map(texts.__getitem__).add_prefix("q")


@pytest.mark.parametrize(
    "texts",
    [
        ["非常不同意", "不同意", "有点不同意", "有点同意", "同意", "非常同意"],
        ["Never", "Rarely", "Often", "Always"],
        ["Strongly disagree 1", "2", "3", "4", "Strongly agree\n5"],
    ],
)
def test_label_sets_get_consecutive_codes(texts):
    assert list(read(_simulate_text_responses(texts)).data["q0"][: len(texts)]) == list(
        range(1, len(texts) + 1)
    )


def test_known_label_set_with_unobserved_category_raises():
    with pytest.raises(SurveyError, match="`answers`"):
        read(_simulate_text_responses(["Never", "Once in a while", "About half the time", "Always"]))


def test_endpoint_only_labels_require_answers_without_items():
    frame = _simulate_text_responses(["Strongly disagree", "2", "3", "4", "Strongly agree"])
    with pytest.raises(SurveyError, match="Strongly disagree < 2 < 3 < 4 < Strongly agree"):
        read(frame.assign(q4="Strongly agree", q5="2", q6="3"))


def test_possible_midpoint_label_on_an_even_scale_raises():
    texts = ["非常不同意", "不同意", "無意見", "同意", "非常同意"]
    with pytest.raises(SurveyError, match="midpoint"):
        read(_simulate_text_responses(texts))
    assert read(_simulate_text_responses(texts), missing_values="無意見").data.max(axis=None) == 4
    assert read(_simulate_text_responses(texts), answers=texts).data.max(axis=None) == 5


def test_unknown_value_label_above_the_scale_raises(tmp_path):
    frame, path = _simulate_text_responses([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), tmp_path / "a.sav"
    value_labels = dict(enumerate([*AGREE, "Never used it"], 1))
    pyreadstat.write_sav(frame, str(path), variable_value_labels=dict.fromkeys(frame, value_labels))
    with pytest.raises(SurveyError, match="Never used it"):
        read(path)
    assert read(path, missing_values=[6]).data.max(axis=None) == 5
    assert read(path, scale=[1, 6]).data.max(axis=None) == 6


def test_value_between_categories_gives_a_finding():
    frame = _simulate_text_responses(["1", "2", "3", "4", "5"])
    frame.loc[7, "q2"] = "3,4"
    assert get_findings(read(frame), "between-steps")[0].items == ("q2",)
