"""A file is a list of questions, each with its own scale and codes. All data are simulated."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from grids import AGREEMENT_LABELS, insert_missing_code, label_responses, simulate_grid
from support import assert_close, get_findings, load_bfi

from surveyfa import Pipeline, SurveyError, plan, read


@pytest.mark.parametrize(
    ("first_pattern", "second_pattern", "basis"),
    [
        ("Q1_{}", "Q2_{}", "names"),
        ("AA[SQ00{}]", "BB[SQ00{}]", "names"),
        ("calm{}", "mood{}", "names"),
        ("How calm are you? [Place {}]", "How glad are you? [Place {}]", "wording"),
        ("How calm are you? - Place {}", "How glad are you? - Place {}", "wording"),
    ],
)
def test_adjacent_questions_keep_separate_scales_and_codes(first_pattern, second_pattern, basis):
    coded, expected = insert_missing_code(simulate_grid(first_pattern), 9, 0.02)
    frame = coded.join(longer := simulate_grid(second_pattern, 0, 10))
    questions = plan(frame).questions
    assert [(q.columns, q.joined_by, q.scale, q.missing) for q in questions] == [
        (tuple(expected), basis, (1, 5), (9,)),
        (tuple(longer), basis, (0, 10), ()),
    ]
    assert_close(read(frame, items="*").data, expected.join(longer), 0)


@pytest.mark.parametrize("row_count", [15, 300])
def test_scale_is_independent_of_other_selected_items(row_count):
    frame = simulate_grid("a{}", rows=row_count).join(simulate_grid("b{}", high=6, rows=row_count))
    for items in ("a*", "a*,b*"):
        assert_close(read(frame, items=items, reverse="a1").data["a1"], 6 - frame["a1"], 0)


def test_interleaved_grids_are_two_questions():
    frame = simulate_grid("Q1_{}").join(simulate_grid("Q2_{}", high=7))
    frame = frame[sorted(frame, key=lambda name: name[-1])]
    assert [question.scale for question in plan(frame).questions] == [(1, 5), (1, 7)]
    assert list(read(frame).data) == list(frame)


@pytest.mark.parametrize("seed", range(30))
def test_questions_partition_columns_and_batteries_are_complete(seed):
    rng = np.random.default_rng(seed)
    parts = [simulate_grid(f"{letter}{{}}", items=int(rng.integers(3, 7)), seed=seed) for letter in "abc"]
    single_columns = [
        simulate_grid(name, 0, 10, 1, seed=seed)[[name] if rng.random() < 0.6 else []] for name in ("x", "y")
    ]
    frame = pd.concat([parts[0], single_columns[0], parts[1], single_columns[1], parts[2]], axis=1)
    reading_plan = plan(frame)
    assert sorted(name for question in reading_plan.questions for name in question.columns) == sorted(frame)
    assert list(reading_plan.items) == [name for part in parts for name in part]


def test_two_versions_of_a_form_are_two_batteries():
    male_form, female_form = (
        simulate_grid("He does thing {}"),
        simulate_grid("She does thing {}").add_suffix("."),
    )
    frame = male_form.add_suffix("!").iloc[::2].join(female_form.iloc[1::2], how="outer")
    assert sorted(choice.settings["items"] for choice in plan(frame).choices) == [
        "#1:#5",
        "She does thing 1.:She does thing 5.",
    ]


@pytest.mark.parametrize(("high", "code"), [(5, 0), (7, 0), (7, 8), (8, 9)])
def test_conventional_code_unrelated_to_other_responses_is_missing(high, code):
    coded, expected = insert_missing_code(simulate_grid("q{}", high=high, items=10), code, 0.05)
    responses = read(coded)
    assert_close(responses.data, expected, 0)
    assert f"{expected.isna().to_numpy().sum()} cells" in str(get_findings(responses, "missing-codes")[0])


def test_two_codes_above_the_scale():
    coded, expected = insert_missing_code(simulate_grid("q{}", high=7, items=10), 8, 0.04)
    assert_close(
        read(insert_missing_code(coded, 9, 0.02, 2)[0]).data, insert_missing_code(expected, 9, 0.02, 2)[1], 0
    )


@pytest.mark.parametrize("high", [4, 5, 6])
def test_unconventional_code_unrelated_to_other_responses_is_ambiguous(high):
    coded, expected = insert_missing_code(simulate_grid("q{}", high=high, items=10), high + 1, 0.05)
    count = expected.isna().to_numpy().sum()
    with pytest.raises(SurveyError, match=rf"{high + 1} \({count} of 3,000 responses\)") as exc_info:
        read(coded)
    assert_close(read(coded, **exc_info.value.choices[0].settings).data, expected, 0)


@pytest.mark.parametrize(("high", "code"), [(5, 0), (7, 0), (5, 6), (7, 8)])
def test_rare_endpoint_in_a_small_sample_is_ambiguous(high, code):
    coded, expected = insert_missing_code(
        simulate_grid("q{}", high=high, rows=30, shift=0.4), code, 0.02, seed=3
    )
    count = expected.isna().to_numpy().sum()
    with pytest.raises(SurveyError, match=rf"{code} \({count} of 150 responses\)") as exc_info:
        read(coded)
    assert_close(read(coded, **exc_info.value.choices[0].settings).data, expected, 0)


def test_ambiguous_endpoint_in_ideal_ratings_raises():
    coded, expected = insert_missing_code(ratings := simulate_grid("a{}", rows=200), 6, 0.03)
    frame = ratings.join(coded.add_prefix("id_")).assign(who=np.arange(200) // 4, brand=list("ABCD") * 50)
    with pytest.raises(SurveyError, match="In id_a1:id_a5, 6") as exc_info:
        read(frame, respondent="who", brand="brand")
    assert_close(
        read(frame, respondent="who", brand="brand", **exc_info.value.choices[0].settings).ideals, expected, 0
    )


def test_all_zero_rows_are_ambiguous():
    frame = simulate_grid("q{}")
    frame.iloc[:40] = 0
    with pytest.raises(SurveyError, match="200 of 1,500"):
        read(frame)


@pytest.mark.parametrize("shift", [-1.2, -0.6, 0.6, 1.2])
@pytest.mark.parametrize(("low", "high"), [(0, 3), (0, 4), (1, 5), (1, 7), (1, 9), (0, 10), (-3, 3)])
def test_valid_endpoints_of_a_skewed_scale_are_accepted(low, high, shift):
    for seed, row_count in enumerate([60, 300, 2000]):
        frame = simulate_grid("q{}", low, high, 8, row_count, seed, shift)
        assert_close(read(frame).data, frame, 0)


def test_valid_endpoints_of_bfi_responses_are_accepted():
    items = load_bfi().loc[:, "A1":"O5"]
    for frame in (items - 1, 7 - items, 6 - items):
        assert_close(read(frame).data, frame, 0)


@pytest.mark.parametrize(("scale", "code"), [((0, 10), 77), ((0, 10), -1), ((0, 100), -1), ((1, 7), 0)])
def test_missing_code_is_detected_in_an_outcome(scale, code):
    frame = simulate_grid("q{}", items=8, rows=1000)
    liking = (frame.mean(axis=1) - 1) / 4 * (scale[1] - scale[0]) + scale[0]
    coded, expected = insert_missing_code(liking.round(), code, 0.08)
    assert_close(read(frame.assign(liking=coded), preference="liking").preferences["liking"], expected, 0)


def test_unselected_columns_raise_no_error():
    frame = label_responses(simulate_grid("Statement {}"), AGREEMENT_LABELS)
    binary_responses = simulate_grid("Trained as {}", 0, 1, 3).replace({0: "No", 1: "Yes"})
    multiple_responses = np.resize(["1", "1,3", "2", "1,2,4"], 300)
    full_frame = binary_responses.join(frame).assign(
        used=multiple_responses, TIME001=np.arange(300) * 7 % 211 + 20
    )
    full_frame.insert(5, "Anything else", np.nan)
    assert list(read(full_frame).data) == list(frame)


@pytest.mark.parametrize("cells", [["No", "Yes"], [0, 1], ["No", "No", "Yes, again", "Yes, once"]], ids=str)
def test_binary_question_inside_a_battery_is_excluded(cells):
    frame = simulate_grid("{}", items=6).set_axis(["price", "taste", "staff", "room", "pool", "view"], axis=1)
    mixed = frame.copy()
    mixed.insert(2, "member", np.resize(np.array(cells, object), 300))
    responses = read(mixed)
    assert_close(responses.data, frame, 0)
    assert {question.scale for question in responses.questions} == {(1, 5)}


def test_background_and_average_columns_are_excluded():
    scale_maxima = {"Work years": 5, "Line of work": 6, "Team size": 4}
    background = pd.DataFrame(
        {name: simulate_grid("{}", high=maximum, items=1)["1"] for name, maximum in scale_maxima.items()}
    )
    frame = simulate_grid("vigor{}", high=7).join(simulate_grid("zeal{}", high=7, seed=1))
    reading_plan = plan(background.join(frame).assign(Average=frame.mean(axis=1).round()))
    assert reading_plan.items == tuple(frame) or reading_plan.choices[0].settings == {"items": "vigor1:zeal5"}


def test_a_code_in_one_row_of_a_grid_does_not_split_it():
    frame = simulate_grid("Q1_{}", items=6)
    with pytest.raises(SurveyError, match="In Q1_1:Q1_6, 6"):
        read(frame.assign(Q1_3=insert_missing_code(frame["Q1_3"], 6, 0.25)[0]))


def test_checkbox_text_may_match_a_rating_label():
    binary_responses = simulate_grid("{}", 0, 1, 3).set_axis(names := ["Safe", "Easy", "Sparkling"], axis=1)
    cells = binary_responses.apply(lambda column: column.map({1: column.name})).add_prefix("Which fit? - ")
    assert_close(read(cells).data, binary_responses[names], 0)


def test_repeated_header_row_is_excluded(write_file):
    frame = label_responses(simulate_grid("Statement {}", rows=60), AGREEMENT_LABELS)
    data_rows = frame.to_numpy().tolist()
    responses = read(write_file([list(frame), *data_rows[:30], list(frame), *data_rows[30:]]))
    assert_close(responses.data[responses.is_kept], simulate_grid("{}", rows=60), 0)
    assert str(get_findings(responses, "rows-left-out")[0]) == "1 row that repeats the header was left out."


@pytest.mark.parametrize(("second_row_text", "row_count"), [("Response", 60), ("Screened out", 61)])
def test_second_row_is_classified_as_header_or_respondent(second_row_text, row_count, write_file):
    frame = simulate_grid("Statement {}", rows=60)
    responses = read(write_file([list(frame), [second_row_text] * 5, *frame.to_numpy().tolist()]))
    assert (len(responses.data), list(responses.wordings.values())) == (row_count, list(frame))


@pytest.mark.parametrize(
    "header_pattern", ["G1[SQ00{0}]. How far? [Row {0} of it]", "[G1-{0}] How far? [Row {0} of it]"]
)
def test_wording_excludes_the_question_stem(header_pattern):
    assert list(read(simulate_grid(header_pattern)).wordings.values()) == [
        f"Row {number} of it" for number in range(1, 6)
    ]


def test_expanded_export_error_suggests_condensed_format(write_file):
    answers = label_responses(simulate_grid("Row {}", rows=60), AGREEMENT_LABELS)
    pairs = [(row, word) for row in answers for word in AGREEMENT_LABELS]
    header_rows = [["Respondent ID", "Collector ID", "Agree?"] + [""] * 24, ["", "", *map(" - ".join, pairs)]]
    body = [
        [900 + i, 4, *(word * (response_row[row] == word) for row, word in pairs)]
        for i, response_row in answers.iterrows()
    ]
    with pytest.raises(SurveyError, match="Condensed"):
        read(write_file(header_rows + body))


def test_declared_file_weight_is_used_unless_disabled(tmp_path):
    frame, path = simulate_grid("q{}").assign(w=np.resize([0.5, 1, 2.5], 300)), tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path)
    content = bytearray(path.read_bytes())
    content[76:80] = (6).to_bytes(4, "little")
    path.write_bytes(content)
    declared, explicit = Pipeline(draws=10).run(path), Pipeline(weight="w", draws=10).run(frame)
    assert_close(declared.correlation.matrix, explicit.correlation.matrix, 1e-12)
    assert declared.settings.weight == "w"
    assert get_findings(declared, "file-weight")
    assert_close(
        Pipeline(weight="none", items="q*", draws=10).run(path).correlation.matrix,
        frame.iloc[:, :5].corr(),
        1e-9,
    )


def test_column_that_skips_a_category_is_coded_separately():
    frame = load_bfi().loc[:, "A1":"A5"].replace({"A1": {6: 7}})
    assert_close(read(frame, items="*").data["A1"], frame["A1"], 0)


@pytest.mark.parametrize(("zero_count", "is_ambiguous"), [(4, False), (12, True)])
def test_zero_in_the_tail_of_a_single_long_scale_is_valid(zero_count, is_ambiguous):
    counts = [zero_count, 9, 25, 50, 80, 90, 70, 40, 22, 10]
    outcome = np.random.default_rng(0).permutation(np.arange(10).repeat(counts))
    (*_, question) = plan(
        simulate_grid("q{}", rows=len(outcome)).assign(y=outcome), items="q*", preference="y"
    ).questions
    assert bool(question.doubts) == is_ambiguous
