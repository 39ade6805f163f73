"""The command-line interface and its effects on files."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import BFI_CODEBOOK, BFI_CSV, assert_close, run_cli, simulate_likert

from surveyfa import Pipeline, SurveyError
from surveyfa.cli import commands
from surveyfa.cli.commands import main
from surveyfa.core.settings import Settings


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    shutil.copy(BFI_CSV, tmp_path / "bfi.csv")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def invoke_cli(command_line, *extra_arguments):
    return CliRunner().invoke(main, [*command_line.split(), *extra_arguments], catch_exceptions=False)


def read_stored_settings(path):
    return json.loads(path.read_bytes())["settings"]


def test_the_default_output_is_html_in_the_data_directory(working_directory):
    result = run_cli("run", "bfi.csv", "--codebook", BFI_CODEBOOK, cwd=working_directory)
    assert result.returncode == 0, result.stderr
    assert "KMO" in result.stdout
    assert "Get angry easily" in (working_directory / "bfi.html").read_text(encoding="utf-8")


def test_every_setting_is_a_flag():
    text = invoke_cli("run --help").output + invoke_cli("score --help").output
    assert all(f"--{name.replace('_', '-')}" in text for name in Settings.model_fields)


def test_flags_take_lists_signs_and_names(working_directory):
    flags = "--items A1:A5 --items N1:N5 --missing-values -99,-98 --scale 1,6 --names Worry=N1,N2 --no-center"
    assert invoke_cli(f"run bfi.csv -o r.json --factors 2 {flags}").exit_code == 0
    settings = read_stored_settings(working_directory / "r.json")
    assert len(settings["items"]) == 10
    assert settings["missing_values"] == {"*": [-99, -98]}
    assert settings["names"]["Worry"]["markers"] == ["N1", "N2"]
    assert (settings["factors"], settings["center"], settings["rotation"]) == (2, False, "oblimin")


def test_flags_override_a_study_file_with_relative_paths(working_directory):
    (working_directory / "study").mkdir()
    study = 'data = "../bfi.csv"\noutput = ["out/r.json"]\nfactors = 5\nrotation = "promax"\n'
    (working_directory / "study" / "study.toml").write_text(study, encoding="utf-8")
    assert invoke_cli("run study/study.toml --factors 3").exit_code == 0
    settings = read_stored_settings(working_directory / "study" / "out" / "r.json")
    assert (settings["factors"], settings["rotation"]) == (3, "promax")


@pytest.mark.parametrize(
    ("command_line", "expected_text"),
    [
        ("run bfi.csv -o old.html --items A1,A2,Z9", "Z9"),
        ("run bfi.csv -o old.html --rotation varimx", "varimax"),
        ("run bfi.csv -o old.html --names Worry", "Worry=N1"),
        ("run bfi.csv -o old.html -o r.rtf", ".pdf"),
        ("run bfi.csv -o old.html -o bfi.csv", "input"),
        ("run bfi.csv -o old.html -o ./sub/../bfi.csv", "input"),
        ("run missing.csv -o old.html", "missing.csv"),
        ("run bfi.csv -o old.html -o bfi.csv/r.json", "Could not write"),
        ("score bfi.csv bfi.csv", "results"),
        ("score r.json bfi.csv -o bfi.csv", "input"),
        ("init bfi.csv -o old.html", "exists"),
    ],
)
def test_a_failure_prints_an_error_and_modifies_no_file(command_line, expected_text, working_directory):
    (working_directory / "old.html").write_bytes(b"old")
    result = invoke_cli(command_line)
    assert result.exit_code == 1
    assert expected_text in result.output
    assert {path.name for path in working_directory.iterdir()} == {"bfi.csv", "old.html"}
    assert (working_directory / "old.html").read_bytes() == b"old"
    assert (working_directory / "bfi.csv").read_bytes() == BFI_CSV.read_bytes()


@pytest.mark.parametrize(
    ("injected_error", "expected_error"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), SurveyError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_full_disk_or_an_interrupt_leaves_existing_files_unchanged(
    injected_error, expected_error, tmp_path, monkeypatch
):
    analysis = Pipeline(draws=10).run(simulate_likert(0))
    paths = [tmp_path / "r.json", tmp_path / "r.csv"]
    for path in paths:
        path.write_bytes(b"old")
    outcomes = iter([None, injected_error])

    def raise_on_second_fsync(_):
        if outcome := next(outcomes):
            raise outcome

    monkeypatch.setattr(os, "fsync", raise_on_second_fsync)
    with pytest.raises(expected_error):
        analysis.save(paths, overwrite=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old", b"old"]


def test_the_input_is_not_overwritten_after_chdir(working_directory, monkeypatch):
    analysis = Pipeline(draws=10).run("bfi.csv")
    monkeypatch.chdir(working_directory.parent)
    with pytest.raises(SurveyError, match="input"):
        analysis.save(working_directory / "bfi.csv")


def test_the_scores_file_has_ids_as_written_and_a_line_for_every_row(tmp_path):
    frame = simulate_likert(1, factors=1).assign(id=["007", "=1+1", "山田", "-5", *map(str, range(296))])
    frame.iloc[4, :12] = None
    analysis = Pipeline(respondent="id", draws=10).run(frame)
    analysis.save(tmp_path / "scores.csv")
    written = pd.read_csv(tmp_path / "scores.csv", dtype={"id": str})
    assert list(written["id"].head(4)) == ["007", "'=1+1", "山田", "-5"]
    assert_close(written[["F1"]], analysis.scores, 1e-12)
    Pipeline(items="q*", draws=10).run(frame).save(tmp_path / "without_ids.csv")
    assert_close(
        pd.read_csv(tmp_path / "without_ids.csv"), np.hstack([analysis.scores, analysis.scale_scores]), 1e-12
    )


def test_a_wave_is_scored_from_the_command_line(working_directory):
    assert invoke_cli("run bfi.csv -o r.json -o first.csv").exit_code == 0
    assert "2,800" in invoke_cli("score r.json bfi.csv").output
    assert_close(
        pd.read_csv(working_directory / "bfi_scores.csv"), pd.read_csv(working_directory / "first.csv"), 1e-9
    )


def test_the_json_contains_no_path_and_no_respondent_id(working_directory):
    frame = pd.read_csv("bfi.csv")
    data_path = working_directory / "respondents.csv"
    frame.assign(id=frame.index.map("person-{}".format)).to_csv(data_path, index=False)
    Pipeline(respondent="id", codebook=BFI_CODEBOOK, draws=10).run(data_path).save("r.json")
    text = Path("r.json").read_text(encoding="utf-8")
    assert not any(
        secret in text for secret in ("person-", working_directory.name, BFI_CODEBOOK.parent.name + "/")
    )


def test_non_ascii_text_is_read_and_written_in_an_ascii_locale(working_directory):
    ascii_environment = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONWARNDEFAULTENCODING": "1",
    }
    (working_directory / "study.toml").write_text(
        'data = "bfi.csv"\nlang = "ja"\n[names]\n"不安" = ["N1"]\n', encoding="utf-8"
    )
    output_flags = ["-o", "r.html", "-o", "r.json", "-o", "r.csv"]
    result = run_cli("run", "study.toml", *output_flags, cwd=working_directory, env=ascii_environment)
    assert result.returncode == 0, result.stderr
    assert "surveyfa" not in result.stderr
    assert all(
        "不安" in (working_directory / f"r.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "json", "csv")
    )


@pytest.mark.parametrize(
    ("script", "forbidden_modules"),
    [
        (
            "from surveyfa.cli.commands import main; main(['--help'], standalone_mode=False)",
            {"scipy", "pandas"},
        ),
        (
            f"import surveyfa; print(surveyfa.Pipeline().run({str(BFI_CSV)!r}))",
            {"scipy.optimize", "scipy.sparse"},  # scipy.special itself imports scipy.linalg
        ),
    ],
)
def test_large_dependencies_are_imported_lazily(script, forbidden_modules):
    command_line = [sys.executable, "-c", f"{script}; import sys; print(*sys.modules)"]
    loaded = set(
        subprocess.run(command_line, capture_output=True, check=True).stdout.decode(errors="replace").split()
    )
    assert "surveyfa" in loaded
    assert not loaded & {"matplotlib", "weasyprint", "statsmodels", "docx", "scipy.stats", *forbidden_modules}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_enospc_on_stdout_prints_an_error(working_directory):
    with Path("/dev/full").open("wb") as full_device:
        command_line = [sys.executable, "-m", "surveyfa", "run", "bfi.csv", "--draws", "10", "-o", "a.json"]
        result = subprocess.run(
            command_line, stdout=full_device, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (result.returncode, result.stderr) == (
        1,
        "Could not print the results: No space left on device.\n",
    )
    assert (working_directory / "a.json").exists()


def test_a_glob_is_never_matched_against_file_names(monkeypatch):
    received_options = {}
    monkeypatch.setattr(commands, "main", lambda **options: received_options.update(options))
    monkeypatch.setattr(commands, "gc", Mock())
    commands.run_program()
    assert received_options["windows_expand_args"] is False


def test_every_flag_that_a_message_or_the_manual_names_exists():
    root = Path(commands.__file__).parents[1]
    paths = [*root.rglob("*.py"), *root.parent.glob("*.md"), *root.parent.glob("docs/[ds]*.md")]
    mentioned_flags = {
        flag for path in paths for flag in re.findall(r"[ (`]--[a-z][a-z-]+", path.read_text("utf-8"))
    }
    options = [option for cli_command in (main, *main.commands.values()) for option in cli_command.params]
    defined_flags = {flag for option in options for flag in (*option.opts, *option.secondary_opts)}
    assert {flag[1:] for flag in mentioned_flags} - defined_flags <= {"--help", "--cask"}


def test_the_terminal_names_the_items_that_were_dropped(working_directory):
    assert "dropped, in order: O4, N4" in invoke_cli("run bfi.csv --drop O4,N4 --draws 20 -o a.json").output
