"""The rows that `where` keeps, and the columns of `criteria`."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from support import assert_close, get_findings, simulate_likert, simulate_market

import surveyfa
from surveyfa import Pipeline, SurveyError
from surveyfa.cli.commands import main


def simulate_respondents():
    consent = ["Yes, I agree", "Yes, I agree", "No", None] * 75
    return simulate_likert(0).assign(
        consent=consent, age=np.arange(300) % 50 + 10, done=np.arange(300) % 3 > 0
    )


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"consent": "Yes, I agree"}, "consent == 'Yes, I agree'"),
        ({"Consent": ["yes, i agree", ""]}, "consent != 'No'"),
        ({"age": {"min": 18, "max": 40}}, "18 <= age <= 40"),
        ({"age": "..40"}, "age <= 40"),
        ({"age": "20,21.0,22"}, "20 <= age <= 22"),
        ({"done": [True], "age": {"min": 18}}, "done and age >= 18"),
    ],
)
@pytest.mark.parametrize("as_file", [False, True])
def test_where_matches_pandas_query(where, query, as_file, write_file):
    frame = simulate_respondents()
    responses = surveyfa.read(
        write_file(frame.to_csv(index=False)) if as_file else frame, where=where, items="q*"
    )
    assert list(np.flatnonzero(responses.is_kept)) == list(frame.query(query).index)
    assert responses.data[~responses.is_kept].isna().all(axis=None)
    assert sum(responses.excluded_counts.values()) == (~responses.is_kept).sum()


def test_filtered_rows_are_neither_validated_nor_scored():
    frame = simulate_respondents().astype({"q0": object}).assign(id=range(300))
    frame.loc[frame["consent"] == "No", ["q0", "q1"]] = "no comment, thanks", 47
    with pytest.raises(SurveyError):
        surveyfa.read(frame, items="q*", scale=(1, 5))
    actual = Pipeline(
        items="q*", scale=(1, 5), where={"consent": "Yes, I agree"}, respondent="id", draws=20
    ).run(frame)
    expected = Pipeline(items="q*", draws=20).run(frame[frame["consent"] == "Yes, I agree"])
    assert_close(actual.scores, expected.scores.reindex(frame.index), 1e-9)
    assert_close(actual.scale_scores, expected.scale_scores.reindex(frame.index), 1e-9)
    assert actual.responses.respondent.notna().all()


def test_labels_and_missing_codes_of_an_spss_file(tmp_path):
    frame = simulate_likert(0).assign(school=[3.0, 1.0, 2.0] * 100, age=[20.0, 30.0, 999.0, 15.0] * 75)
    labels = {"school": {1: "Primary", 2: "Middle", 3: "High"}}
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, str(path), variable_value_labels=labels, missing_ranges={"age": [999]})
    for value in ("High", 3):
        assert surveyfa.read(path, items="q*", where={"school": [value]}).is_kept.sum() == 100
    assert surveyfa.read(path, items="q*", where={"age": {"min": 18}}).is_kept.sum() == 150
    assert (
        surveyfa.read(frame, items="q*", where={"age": "18.."}, missing_values={"age": 999}).is_kept.sum()
        == 150
    )
    means = Pipeline(items="q*", compare="school", draws=20).run(path).comparisons["school"].means
    assert list(means.index) == ["Primary", "Middle", "High"]


def test_a_wide_table_is_filtered_by_respondent():
    wide = simulate_market().pivot(index="id", columns="brand", values=["a0", "a1", "a2", "a3"])
    wide = wide.set_axis([f"{b}_{i}" for i, b in wide.columns], axis=1).assign(user=["yes", "no"] * 60)
    responses = surveyfa.read(wide, wide="{brand}_{item}", where={"user": "yes"})
    assert responses.excluded_counts == {"where: user": 60 * 6}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": {"consent": "Noo"}}, "`where` keeps 'Noo'.*Did you mean 'No'"),
        ({"where": {"age": [7]}}, "`where` keeps '7'.*It holds '10'"),
        ({"where": {"agee": [7]}}, "`where` names 'agee'.*Did you mean 'age'"),
        ({"where": {"consent": {"min": 1}}}, "`where`.*holds no numbers"),
        ({"where": {"age": {"min": 99}}}, "`where` keeps 0 of 300 rows"),
        ({"where": {"age": {"min": 58}}}, "12 usable rows after `where`"),
        ({"where": {"age": {"min": 30, "max": 20}}}, "`where`.*`min` is above `max`"),
        ({"where": {"age": {"from": 30}}}, "`where`.*only `min` and `max`"),
        ({"where": {"age": []}}, "`where`.*at least one value"),
        ({"where": "age > 18"}, "`where` cannot be"),
        ({"exclude": "speeders"}, "`exclude`.*'straight-liners' or 'outliers'"),
        ({"criteria": "town"}, "`criteria` names 'town', which holds text.*`compare`"),
        ({"criteria": "remark"}, "`criteria` names 'remark', which holds text"),
        ({"criteria": "same"}, "`criteria` names 'same', which does not vary"),
        ({"criteria": "q1", "items": "q0,q1,q2,q3"}, "both `items` and `criteria`"),
    ],
)
def test_bad_input_names_the_setting(settings, message):
    texts = {"town": ["Oslo", "Rome", "Lima"] * 100, "remark": [f"my own words {n}" for n in range(300)]}
    with pytest.raises(SurveyError, match=message):
        Pipeline(**{"items": "q*", "draws": 20} | settings).run(
            simulate_respondents().assign(same=2.5, **texts)
        )


def test_a_criterion_has_its_own_missing_codes_and_labels():
    frame = simulate_likert(0).assign(
        rating=np.arange(300) % 11.0, often=["Never", "Rarely", "Sometimes", "Often", "Always"] * 60
    )
    frame.loc[:19, "rating"] = 99
    responses = surveyfa.read(frame, criteria="rating,often")
    assert list(responses.data) == list(simulate_likert(0))
    assert_close(responses.criteria["rating"], frame["rating"].replace(99, np.nan), 0)
    assert_close(responses.criteria["often"], [1, 2, 3, 4, 5] * 60, 0)
    assert get_findings(responses, "missing-codes")


def test_the_flags_and_the_study_file_agree(tmp_path):
    simulate_respondents().to_csv(tmp_path / "a.csv", index=False)
    flags = [
        "--items",
        "q*",
        "--where",
        "age=18..",
        "--where",
        "consent=No",
        "--drop",
        "auto",
        "--draws",
        "20",
    ]
    for arguments in (
        ["run", tmp_path / "a.csv", *flags, "-o", tmp_path / "flags.csv"],
        ["init", tmp_path / "a.csv", *flags, "-o", tmp_path / "study.toml"],
        ["run", tmp_path / "study.toml", "-o", tmp_path / "study.csv"],
    ):
        cli_result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert cli_result.exit_code == 0, cli_result.output
    scores = pd.read_csv(tmp_path / "flags.csv")
    assert scores.equals(pd.read_csv(tmp_path / "study.csv"))
    assert len(scores.dropna()) == len(simulate_respondents().query("age >= 18 and consent == 'No'"))


def test_filter_finding_counts_rows_of_the_wide_file():
    answers = np.random.default_rng(0).integers(1, 6, (40, 6))
    frame = pd.DataFrame(
        answers, columns=[f"{b}_{i}" for b in ("Ash", "Elm") for i in ("fun", "good", "new")]
    )
    responses = surveyfa.read(frame.assign(g=list("abbb") * 10), wide="{brand}_{item}", where={"g": ["b"]})
    assert "10 rows do not meet `where`, and are left out." in map(str, responses.findings)


def test_where_matches_text_when_numeric_values_collide(tmp_path):
    simulate_likert(0).assign(wave=["2024.1", "2024.10", "3", "3.0", "4.50"] * 60).to_csv(
        tmp_path / "w.csv", index=False
    )
    row_counts = [
        surveyfa.read(tmp_path / "w.csv", where={"wave": value}).is_kept.sum() for value in ("2024.1", 3, 4.5)
    ]
    assert row_counts == [60, 120, 60]
