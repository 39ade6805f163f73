"""A missing code is missing in every role. The data are simulated."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import THREE_SCALES, get_findings, simulate_factor_model

from surveyfa import Pipeline, SurveyError


def simulate_groups(values):
    return simulate_factor_model(0, 400, [4, 4, 4])[0].assign(gender=np.resize(np.array(values, object), 400))


def run_pipeline(data, **settings):
    return Pipeline(scales=THREE_SCALES, draws=10, **settings).run(data)


@pytest.mark.parametrize("code", [-99, 999, "N/A"])
def test_missing_code_is_not_a_group(code):
    analysis = run_pipeline(simulate_groups([1, 2] * 9 + [code] * 2), compare="gender", group="gender")
    assert analysis.comparisons["gender"].sizes["X"].to_dict() == {"1": 180, "2": 180}
    assert list(analysis.groups.sizes.index) == ["1", "2"]


def test_a_missing_code_passes_no_filter():
    analysis = run_pipeline(simulate_groups([1, 2] * 9 + [999] * 2), where={"gender": {"min": 2}})
    assert analysis.sample.rows_analysed == 180


def test_a_code_in_group_names_stays_a_group():
    frame = simulate_groups([1, 2] * 9 + [-99] * 2)
    analysis = run_pipeline(frame, compare="gender", group_names={"gender": {-99: "Undisclosed"}})
    assert analysis.comparisons["gender"].sizes["X"]["Undisclosed"] == 40
    assert not get_findings(analysis, "missing-codes")


def test_frequent_code_9_is_ambiguous():
    frame = simulate_groups([1, 2, 1, 2, 9])
    with pytest.raises(SurveyError, match=r"In gender, 9 \(80 of 400 rows\) may be a missing-value code"):
        run_pipeline(frame, compare="gender")
    assert (
        len(run_pipeline(frame, compare="gender", missing_values={"gender": [9]}).comparisons["gender"].sizes)
        == 2
    )
    assert (
        len(run_pipeline(frame, compare="gender", scale={"gender": [1, 9]}).comparisons["gender"].sizes) == 3
    )


@pytest.mark.parametrize(("label", "group_count"), [("Refused", 2), ("Non-binary", 3)])
def test_labelled_code_is_missing_only_with_a_non_response_label(label, group_count, tmp_path):
    frame, labels = simulate_groups([1, 2] * 9 + [99] * 2), {"gender": {1: "Female", 2: "Male", 99: label}}
    pyreadstat.write_sav(frame.astype(float), tmp_path / "study.sav", variable_value_labels=labels)
    assert (
        len(run_pipeline(tmp_path / "study.sav", compare="gender").comparisons["gender"].sizes) == group_count
    )


@pytest.mark.parametrize("code", [99, 999, -1])
def test_missing_code_is_excluded_from_age(code):
    frame, traits = simulate_factor_model(0, 400, [4, 4, 4])
    ages = pd.Series(45 + 9 * traits[:, 0]).round().clip(18, 76)
    frame["age"] = ages.mask(frame.index % 20 == 0, code)
    try:
        analysis = run_pipeline(frame, criteria="age")
    except SurveyError as error:
        assert str(code) in str(error)  # noqa: PT017
        analysis = run_pipeline(frame, criteria="age", missing_values={"age": [code]})
    assert analysis.scale_statistics.loc["age", "n"] == 380
    assert analysis.scale_statistics.loc["age", "mean"] == pytest.approx(ages[frame.index % 20 > 0].mean())


def test_age_99_within_the_observed_range_is_valid():
    frame = simulate_factor_model(0, 400, [4, 4, 4])[0].assign(age=np.resize(np.arange(60, 100), 400))
    assert run_pipeline(frame, criteria="age").scale_statistics.loc["age", "n"] == 400
