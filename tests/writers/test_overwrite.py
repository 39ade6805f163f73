"""An output replaces a data file or an outside file only with `overwrite`."""

import os

import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from support import simulate_factor_model

from surveyfa import Pipeline, SurveyError
from surveyfa.cli.commands import main
from surveyfa.writers.spss import write_sav

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
RESPONSES = simulate_factor_model(0, 150, [4, 4])[0].assign(id=range(150))


def run_analysis(**settings):
    return Pipeline(**{"items": "q*", "respondent": "id", "draws": 10} | settings).run(RESPONSES)


def invoke_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def write_table(table, path):
    if path.suffix == ".sav":
        pyreadstat.write_sav(table, str(path))
    else:
        (table.to_csv if path.suffix == ".csv" else table.to_excel)(path, index=False)


DATA_TABLES = {
    "responses": RESPONSES,
    "items named as factors": RESPONSES.iloc[:, :4].set_axis(["F1", "F2", "F3", "F4"], axis=1),
    "responses with merged scores": RESPONSES.assign(F1=0.5, F1_mean=2.5),
    "other measures": pd.DataFrame({"id": [1, 2], "latency_mean": [0.5, 0.7]}),
}


@pytest.mark.parametrize("suffix", [".csv", ".sav", ".xlsx"])
@pytest.mark.parametrize("kind", DATA_TABLES)
def test_a_data_file_is_replaced_only_with_overwrite(kind, suffix, tmp_path):
    write_table(DATA_TABLES[kind], path := tmp_path / f"wave1{suffix}")
    original, analysis = path.read_bytes(), run_analysis()
    with pytest.raises(SurveyError, match=rf"wave1\{suffix} exists.*--overwrite"):
        analysis.save([tmp_path / "results.json", path])
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: original}
    analysis.save(path, overwrite=True)
    assert path.read_bytes() != original


@pytest.mark.parametrize("suffix", [".csv", ".sav", ".xlsx"])
def test_an_earlier_output_is_replaced_after_the_settings_change(suffix, tmp_path):
    path, contents = tmp_path / f"scores{suffix}", set()
    named_factor_settings = {"names": {"Worry level": ["q0", "q1"]}, "segments": 2}
    for settings in ({}, named_factor_settings, {"scales": {"A": ["q0:q2"], "B": ["q4:q7"]}}, {"factors": 1}):
        run_analysis(**settings).save(path)
        contents.add(path.read_bytes())
    assert len(contents) == 4


@pytest.mark.parametrize("header", ['"id","F1","F2","F3"', '"id","Worry","F2","F3"'])
def test_a_scores_file_of_the_first_release_is_replaced(header, tmp_path):
    (path := tmp_path / "scores.csv").write_text(f'{header}\n"1",0.25,-1.5,0.1\n', encoding="utf-8-sig")
    run_analysis(names={"Worry": ["q0", "q1"]}).save(path)
    assert len(pd.read_csv(path)) == 150


def test_the_score_command_replaces_a_data_file_only_with_overwrite(tmp_path):
    for name in ("wave1.csv", "wave2.csv"):
        write_table(RESPONSES, tmp_path / name)
    run_analysis().save(tmp_path / "results.json")
    original = (tmp_path / "wave1.csv").read_bytes()
    arguments = "score", tmp_path / "results.json", tmp_path / "wave2.csv", "-o"
    assert [invoke_command(*arguments, tmp_path / "scores.csv").exit_code for _ in range(2)] == [0, 0]
    assert invoke_command(*arguments, tmp_path / "wave1.csv").exit_code == 1
    assert (tmp_path / "wave1.csv").read_bytes() == original
    assert invoke_command(*arguments, tmp_path / "wave1.csv", "--overwrite").exit_code == 0
    assert "F1" in pd.read_csv(tmp_path / "wave1.csv")


@pytest.mark.parametrize("output", ["../notes.json", pytest.param("link.json", marks=posix_only)])
def test_a_study_file_replaces_an_outside_file_only_with_overwrite(output, tmp_path):
    (directory := tmp_path / "study").mkdir()
    (outside_path := tmp_path / "notes.json").write_bytes(b"unrelated")
    if output == "link.json":
        (directory / output).symlink_to(outside_path)
    write_table(RESPONSES, directory / "data.csv")
    (study_path := directory / "study.toml").write_text(
        f'data = "data.csv"\nitems = "q*"\ndraws = 10\noutput = ["{output}"]\n', encoding="utf-8"
    )
    result = invoke_command("run", study_path)
    assert (result.exit_code, outside_path.read_bytes()) == (1, b"unrelated")
    assert "notes.json, which is outside its directory" in result.output
    assert invoke_command("run", study_path, "--overwrite").exit_code == 0
    assert outside_path.read_bytes().startswith(b'{"format"')


def test_rerunning_a_study_does_not_require_overwrite(tmp_path):
    write_table(RESPONSES, tmp_path / "data.csv")
    outputs = '["out/a.json", "a.csv", "a.sav", "a.xlsx"]'
    (study_path := tmp_path / "study.toml").write_text(
        f'data = "data.csv"\nitems = "q*"\ndraws = 10\noutput = {outputs}\n', encoding="utf-8"
    )
    assert [invoke_command("run", study_path).exit_code for _ in range(2)] == [0, 0]


@posix_only
@pytest.mark.parametrize(
    ("name", "suffix"), [("custom.css", ".html"), ("logo.svg", ".html"), ("template.pptx", ".pptx")]
)
def test_a_template_symlink_outside_its_directory_is_rejected(name, suffix, tmp_path):
    (directory := tmp_path / "templates").mkdir()
    (tmp_path / "private.txt").write_bytes(b"private")
    (directory / name).symlink_to(tmp_path / "private.txt")
    with pytest.raises(SurveyError, match=f"{name} in `templates` is a link"):
        run_analysis(templates=directory).save(tmp_path / f"report{suffix}")


def test_spss_names_keep_combining_marks_and_have_unique_short_names(tmp_path):
    names = ["चिंता", "चिंतन", "ความสุข", "قَلَق", "Тревога", "тревожность"]
    (tmp_path / "a.sav").write_bytes(content := write_sav(names, names, [pd.Series([0.5])] * len(names)))
    actual = list(pyreadstat.read_sav(str(tmp_path / "a.sav"))[0])
    assert [name.casefold() for name in actual] == [name.casefold() for name in names]
    record = content.partition(b"\7\0\0\0\15\0\0\0\1\0\0\0")[2]  # the long variable names
    pairs = record[4 : 4 + int.from_bytes(record[:4], "little")].decode().split("\t")
    assert len({pair.partition("=")[0].casefold() for pair in pairs}) == len(names)
