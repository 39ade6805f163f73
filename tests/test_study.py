"""Parsing of hand-written study files, and generation of draft study files."""

import re
import tomllib

import pytest
from support import BFI_CODEBOOK, BFI_CSV, BFI_ITEMS, DATA_DIRECTORY

from surveyfa import SurveyError, read
from surveyfa.cli.draft import EXAMPLE_SETTINGS, make_study_draft
from surveyfa.core.settings import Settings
from surveyfa.core.study_file import load_study


def test_paths_are_relative_to_the_file(write_file, tmp_path):
    text = 'data = "a.csv"\noutput = "out/r.pdf"\ncodebook = "b.csv"\nfactors = 2\n[names]\nbrand = ["A1"]\n'
    study = load_study(write_file(text, "study.toml", "utf-8-sig"))
    assert (study.data, study.outputs) == (tmp_path / "a.csv", (tmp_path / "out" / "r.pdf",))
    assert study.settings == {"codebook": tmp_path / "b.csv", "factors": 2, "names": {"brand": ["A1"]}}


@pytest.mark.parametrize(
    "path_literal", [r'"raw\new.csv"', r'"raw\\new.csv"', r"'raw\new.csv'", r'"raw/n\u0065w.csv"']
)
def test_backslashes_in_paths_are_separators(path_literal, write_file, tmp_path):
    study = load_study(
        write_file(f"data = {path_literal}\r\noutput = [\r\n  {path_literal},\r\n]\r\n", "study.toml")
    )
    assert study.data == study.outputs[0] == tmp_path / "raw" / "new.csv"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("factors = 2", "names the data"),
        ("data = 3", "`data` must be a path"),
        ('data = "a.csv"\nrotation = varimax', r"(?s)line 2.*rotation = varimax"),
        ('data = "a.csv"\n[names]\nWorry = ["N1"]\nfactors = 5', r"`factors` stands below \[names\]"),
        ('data = "a.csv"\n[names.Worry]\nmarkers = ["N1"]\nreverse = ["A1"]', r"below \[names.Worry\]"),
        ('[scale]\n"q*" = [1, 5]\ndata = "a.csv"', "`data` stands below"),
    ],
)
def test_an_invalid_study_file_raises_a_specific_error(text, expected_message, write_file):
    with pytest.raises(SurveyError, match=expected_message):
        load_study(write_file(text, "study.toml"))


def test_a_missing_or_non_utf8_file_raises_survey_error(write_file, tmp_path):
    with pytest.raises(SurveyError, match="UTF-8"):
        load_study(write_file('data = "a.csv"', "study.toml", "utf-16"))
    with pytest.raises(SurveyError, match=r"none\.toml"):
        load_study(tmp_path / "none.toml")


def test_a_draft_keeps_detected_and_explicit_settings(write_file, tmp_path):
    explicit_settings = {
        "codebook": BFI_CODEBOOK,
        "scale": {"A*": [1, 6]},
        "names": {"Worry": ["N1"]},
        "seed": 3,
    }
    text = make_study_draft(
        BFI_CSV, tmp_path / "study.toml", Settings(missing_values=[-99], **explicit_settings)
    )
    study = load_study(write_file(text, "study.toml"))
    assert study.data.samefile(BFI_CSV)
    assert study.settings.pop("codebook").samefile(explicit_settings.pop("codebook"))
    assert Settings(**study.settings) == Settings(items=BFI_ITEMS, missing_values=[-99], **explicit_settings)
    assert '"N1", # Get angry easily.' in text
    assert "gender, education, age" in text


def test_every_suggested_setting_is_valid_when_uncommented(tmp_path):
    text = make_study_draft(BFI_CSV, tmp_path / "study.toml", Settings())
    enabled = tomllib.loads(re.sub(r"(?m)^# (?=\w+ = |\[)", "", text))
    assert {name: enabled[name] for name in EXAMPLE_SETTINGS} == EXAMPLE_SETTINGS
    for incompatible_names in ({"wide", "style", "criteria"}, {"wide", "brand", "focus", "wave"}):
        Settings(
            **{name: value for name, value in EXAMPLE_SETTINGS.items() if name not in incompatible_names}
        )


def test_a_draft_lists_item_blocks_as_commented_settings(write_file, tmp_path):
    text = make_study_draft(DATA_DIRECTORY / "spi.csv", tmp_path / "study.toml", Settings())
    study = load_study(write_file(text.replace('# items = ["q_', 'items = ["q_'), "study.toml"))
    assert read(study.data, **study.settings).data.shape == (4000, 135)
