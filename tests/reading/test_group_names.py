import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import load_bfi

from surveyfa import Pipeline, SurveyError
from surveyfa.cli.commands import main

EDUCATION_NAMES = {5: "Degree", 4: "Degree", 1: "School", 2: "School"}


def run_pipeline(frame=None, **settings):
    return Pipeline(items="N1:N5", factors=1, draws=20, **settings).run(
        load_bfi() if frame is None else frame
    )


def test_group_names_order_and_merge_groups():
    frame = load_bfi()
    results = run_pipeline(compare="education", group_names={"education": EDUCATION_NAMES})
    means = results.comparisons["education"].means.iloc[:, 0]
    expected = (
        results.scale_scores.iloc[:, 0].groupby(frame["education"].map(EDUCATION_NAMES | {3: "3"})).mean()
    )
    assert list(means.index) == ["Degree", "School", "3"]
    np.testing.assert_allclose(means, expected[means.index])


def test_the_first_name_is_the_reference_group():
    baseline, named = (
        run_pipeline(group="gender"),
        run_pipeline(group="Gender", group_names={"gender": {2: "W", 1: "M"}}),
    )
    assert named.groups.sizes.to_dict() == dict(zip("WM", baseline.groups.sizes.iloc[::-1], strict=True))
    assert list(named.confirmation.invariance.sizes.index) == ["W", "M"]


def test_group_names_ignore_case_and_absent_groups():
    frame = load_bfi().assign(sex=lambda f: pd.Categorical(f["gender"].map({1: "male", 2: "female"})))
    results = run_pipeline(frame, compare="sex", group_names={"sex": {"Male": "Men", "diverse": "Others"}})
    assert list(results.comparisons["sex"].means.index) == ["Men", "female"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"gendr": {1: "One"}}, "`group_names` names 'gendr'"),
        ({"gender": {"m": "Men"}}, "none of the groups of 'gender'. They are '1', '2'"),
        ({"gender": {1: " "}}, "`group_names` cannot be"),
        ({"gender": "Men,Women"}, "`group_names` cannot be"),
    ],
)
def test_invalid_group_names_raise(names, message):
    with pytest.raises(SurveyError, match=message):
        run_pipeline(compare="gender", group_names=names)


def test_the_flag_takes_names_with_commas(tmp_path):
    load_bfi().to_csv(tmp_path / "bfi.csv", index=False)
    flags = ["--items", "N1:N5", "--compare", "gender", "--group-names", "gender=1=Men, adult,2=Women"]
    CliRunner().invoke(main, ["run", str(tmp_path / "bfi.csv"), *flags, "-o", str(tmp_path / "r.json")])
    assert '"Men, adult", "Women"' in (tmp_path / "r.json").read_text(encoding="utf-8")
