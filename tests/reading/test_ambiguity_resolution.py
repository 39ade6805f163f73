"""One error lists all ambiguities of a file, and every suggested command runs. All data are simulated."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from grids import AGREEMENT_LABELS, insert_missing_code, label_responses, simulate_grid
from support import assert_close

from surveyfa import SurveyError, plan, read
from surveyfa.cli import prompts
from surveyfa.cli.commands import main
from surveyfa.core.study_file import load_study

CUSTOM_LABELS = ["Not dull, $0", "A bit dull", "Quite dull", "Very dull", "Dull beyond words!"]
CALM = simulate_grid("How calm, on the whole, are you at these places? [Place {}]", items=6)
DULL, CODED = (
    simulate_grid("dull{}", seed=1),
    insert_missing_code(simulate_grid("Q7_{}", high=4, items=8, seed=2), 5, 0.06),
)


@pytest.fixture
def export_path(tmp_path):
    """Write three batteries, each with a different ambiguity, and one duplicated row."""
    calm = label_responses(CALM, AGREEMENT_LABELS)
    calm.iloc[3, 0], calm.iloc[9, 2] = "Agreee", "see notes"
    background = pd.DataFrame({"Respondent ID": range(300), "sex": np.resize(["f", "m"], 300)})
    frame = pd.concat([background, calm, label_responses(DULL, CUSTOM_LABELS), CODED[0]], axis=1).assign(
        sampling_weight=1.5
    )
    pd.concat([frame, frame.tail(1)]).to_csv(tmp_path / "export.csv", index=False)
    return tmp_path / "export.csv"


def run_cli(data_path, flags="", **invoke_options):
    output = data_path.with_suffix(".json")
    cli_result = CliRunner().invoke(
        main,
        ["run", str(data_path), "-o", str(output), "--draws", "10", *shlex.split(flags)],
        **invoke_options,
    )
    return cli_result, json.loads(output.read_text("utf-8")) if cli_result.exit_code == 0 else None


def find_suggested_flags(text):
    return re.findall(r"(?m)^ +(--.*)", text)


def test_each_suggested_command_reads_its_battery(export_path):
    suggested_flags = find_suggested_flags(run_cli(export_path)[0].output)
    all_results = [run_cli(export_path, flags)[1] for flags in suggested_flags]
    assert [results["settings"]["items"] for results in all_results] == [
        list(CODED[0]),
        list(CALM),
        list(DULL),
    ]
    assert {results["sample"]["rows_analysed"] for results in all_results} == {300}


def test_one_error_lists_every_ambiguity_of_the_selected_items(export_path):
    text = run_cli(export_path, "--items #3:#21")[0].output
    for ambiguity in ("'Agreee'", "'see notes'", "dull1:dull5", "Q7_1:Q7_8, 5", "1 row is identical"):
        assert ambiguity in text
    assert "has 5 ambiguities to resolve" in text
    assert run_cli(export_path, f"--items #3:#21 {find_suggested_flags(text)[0]}")[0].exit_code == 0


def test_suggested_keyword_arguments_preserve_existing_settings(export_path):
    with pytest.raises(SurveyError) as exc_info:
        read(export_path, items="#3:#21", missing_values={"dull1": [CUSTOM_LABELS[1]]})
    settings = exc_info.value.choices[0].settings
    assert str(exc_info.value).endswith(", ".join(f"{name}={value!r}" for name, value in settings.items()))
    data = read(export_path, items="#3:#21", **settings).data[:300]
    expected = pd.concat([CALM, DULL.replace({"dull1": {2: np.nan}}), CODED[1]], axis=1)
    expected.iloc[3, 0], expected.iloc[9, 2] = 4, np.nan
    assert_close(data.drop(columns=list(DULL)), expected.drop(columns=list(DULL)), 0)
    assert data["dull1"].isna().equals(expected["dull1"].isna())


def test_alternative_suggested_flags_run(export_path):
    text = run_cli(export_path, "--items Q7_* --identical-rows keep")[0].output
    flags = re.search("If it is a valid response: (.*)", text)[1]
    assert run_cli(export_path, f"--items Q7_* --identical-rows keep {flags}")[1]["responses"]["codings"][
        "Q7_1"
    ]["scale"] == [1, 5]


def test_interactive_prompt_accepts_choice_numbers(export_path, monkeypatch):
    monkeypatch.setattr(prompts, "is_interactive", lambda: True)
    cli_result, results = run_cli(export_path, input="9\n1, 2\n")
    assert "from 1 to 3" in cli_result.output
    assert results["settings"]["items"] == [*CALM, *CODED[0]]
    equivalent_flags = re.search("without the question, add: (.*)", cli_result.output)[1]
    assert run_cli(export_path, equivalent_flags)[1] == results
    assert run_cli(export_path, "--items dull*", input="y\n")[0].exit_code == 0
    assert run_cli(export_path, "--items dull*", input="n\n")[0].exit_code == 1


def test_plan_returns_ambiguities_without_raising(export_path):
    reading_plan = plan(export_path)
    assert (reading_plan.items, reading_plan.respondent, reading_plan.weight) == (
        (),
        "Respondent ID",
        "sampling_weight",
    )
    proposed_settings = {
        question.columns[0]: question.doubts[0].proposed[0].setting
        for question in reading_plan.questions
        if len(question.columns) > 2
    }
    assert proposed_settings == {CALM.columns[0]: "answers", "dull1": "answers", "Q7_1": "missing_values"}


@pytest.mark.parametrize("flags", [[], ["--items", "Q7_*", "--missing-values", "-99"]])
def test_a_draft_runs_once_its_proposal_is_accepted(export_path, flags):
    study = export_path.with_name("study.toml")
    assert CliRunner().invoke(main, ["init", str(export_path), "-o", str(study), *flags]).exit_code == 0
    paragraphs = study.read_text("utf-8").split("\n\n")
    paragraph_index = next(number for number, text in enumerate(paragraphs) if "# missing_values." in text)
    paragraphs[paragraph_index] = re.sub(r"(?m)^# (?=\S+ = )", "", paragraphs[paragraph_index])
    study.write_text("\n\n".join(paragraphs), "utf-8")
    assert_close(read(export_path, **load_study(study).settings).data[:300], CODED[1], 0)
    assert '# respondent = "Respondent ID"' in study.read_text("utf-8")
    assert '# weight = "sampling_weight"' in study.read_text("utf-8")


@pytest.mark.parametrize("missing_label", ["I don't do this", "Not applicable to my work"])
def test_non_response_label_is_not_proposed_as_a_category(missing_label):
    label_texts = ["Not at all snug", "Not so snug", "Somewhat snug", "Very snug", "Extremely snug"]
    coded, expected = insert_missing_code(simulate_grid("q{}"), 6, 0.1)
    with pytest.raises(SurveyError) as exc_info:
        read(frame := label_responses(coded, [*label_texts, missing_label]))
    assert_close(read(frame, **exc_info.value.choices[0].settings).data, expected, 0)


@pytest.mark.parametrize(
    ("low", "high", "labels_by_code"),
    [
        (0, 10, {0: "Not at all likely", 10: "Extremely likely"}),
        (0, 4, {0: "Never", 4: "Always"}),
        (1, 5, {1: "Strongly disagree", 3: "Neutral", 5: "Strongly agree"}),
        (1, 7, {1: "Strongly disagree", 4: "Neutral", 7: "Strongly agree"}),
        (1, 7, {1: "Awful", 7: "Excellent"}),
    ],
)
def test_partially_labelled_scale_is_ordered_with_its_numbers(low, high, labels_by_code):
    numbers = simulate_grid("Statement {}", low, high)
    with pytest.raises(SurveyError) as exc_info:
        read(frame := numbers.map(lambda value: labels_by_code.get(value, str(int(value)))))
    assert_close(read(frame, **exc_info.value.choices[0].settings).data, numbers, 0)


def test_a_zero_among_labels_is_proposed_as_missing():
    coded, expected = insert_missing_code(simulate_grid("q{}"), 0, 0.05)
    with pytest.raises(SurveyError) as exc_info:
        read(frame := label_responses(coded, [*AGREEMENT_LABELS, "0"]))
    assert_close(read(frame, **exc_info.value.choices[0].settings).data, expected, 0)


def test_one_error_requests_outcome_order_and_best_endpoint():
    frame = simulate_grid("q{}").assign(
        mood=label_responses(simulate_grid("{}", high=3, items=1), ["Teal", "Ochre", "Mauve"])
    )
    with pytest.raises(SurveyError, match=r'(?s)Proposed as `answers`.*--best "mood=low"'):
        read(frame, preference="mood")
