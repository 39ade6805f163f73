"""Brand studies as survey platforms export them, with the brands only in the wordings."""

import json
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import assert_close

from surveyfa import Pipeline, SurveyError, read, score
from surveyfa.cli.draft import make_study_draft
from surveyfa.core.settings import Settings
from surveyfa.core.study_file import load_study

BRANDS = ["Cola", "Cola Zero", "Fizz", "Pop"]
ITEMS = ["Tastes fresh", "Is too sweet", "Is good value", "Feels like a treat", "Is sold everywhere"]
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
LIKING_LABELS = [
    "Dislike a great deal",
    "Dislike somewhat",
    "Neither like nor dislike",
    "Like somewhat",
    "Like a great deal",
]
LIKING_WORDING = "Overall, how much do you like each?"
RESPONDENT_COUNT = 80

_rng = np.random.default_rng(0)
_latent = _rng.normal(size=(RESPONDENT_COUNT, len(BRANDS), 1)) + _rng.normal(
    size=(RESPONDENT_COUNT, len(BRANDS), 6)
)
RATINGS = np.clip(np.round(3 + _latent), 1, 5).astype(int)

# For each design, the code and wording of an attribute's column, and those of a liking column.
DESIGNS = {
    "by brand": (
        "Q1{b}_{i}",
        "How well does this describe {brand}? - {item}",
        "Q9_{b}",
        LIKING_WORDING + " - {brand}",
    ),
    "by attribute": (
        "Q1{i}_{b}",
        "Rate each brand: {item} - {brand}",
        "Q9_{b}",
        LIKING_WORDING + " - {brand}",
    ),
    "loop": (
        "{b}_Q5_{i}",
        "{brand} - Describe [Field-1] - {item}",
        "{b}_Q6",
        "{brand} - Do you like [Field-1]?",
    ),
    "loop, filled in": ("{b}_Q5_{i}", "{brand} - Is {brand} so? - {item}", "{b}_Q6", "Do you like {brand}?"),
    "Japanese": ("Q1{b}_{i}", "「{brand}」の印象は？ - {item}", "Q9_{b}", "総合的な好意度 - {brand}"),
}


def make_columns(design="by brand", text=False):
    """Return a sorted list with (code, wording, cells) for each column."""
    code, wording, *liking = DESIGNS[design]
    columns = []
    for b, brand in enumerate(BRANDS):
        for i, item in enumerate([*ITEMS, None]):
            templates, labels = ((code, wording), AGREE) if item else (liking, LIKING_LABELS)
            cells = [labels[n - 1] if text else n for n in RATINGS[:, b, i]]
            columns.append(
                (
                    *(template.format(b=b + 1, i=i + 1, brand=brand, item=item) for template in templates),
                    cells,
                )
            )
    return sorted(columns)


def make_qualtrics_rows(columns):
    metadata_columns = [
        ("StartDate", "Start Date", ["2026-03-01"] * RESPONDENT_COUNT),
        ("Status", "Response Type", [0] * RESPONDENT_COUNT),
    ]
    codes, wordings, cells = zip(*metadata_columns, *columns, strict=True)
    preview = ["2026-02-01", 1, *(column[0] for column in cells[2:])]
    return [codes, wordings, [json.dumps({"ImportId": c}) for c in codes], *zip(*cells, strict=True), preview]


def get_suggested_settings(source):
    with pytest.raises(SurveyError, match=r"if the brands are Cola, Cola Zero.*\n +--wide ") as exc_info:
        read(source)
    return exc_info.value.choices[0].settings


def assert_expected_responses(responses):
    row_mask = responses.is_kept
    assert list(responses.data) == ITEMS == [responses.wordings[item] for item in ITEMS]
    assert responses.brand[row_mask].tolist() == BRANDS * RESPONDENT_COUNT
    assert_close(responses.data.join(responses.preferences)[row_mask], RATINGS.reshape(-1, 6), 0)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
def test_first_suggested_settings_read_a_qualtrics_export(write_file, design, text):
    path = write_file(make_qualtrics_rows(make_columns(design, text)))
    assert_expected_responses(read(path, **get_suggested_settings(path)))


def test_google_forms_surveymonkey_spss_and_plain_headers(write_file, tmp_path):
    columns = make_columns()
    codes, wordings, cells = zip(*columns, strict=True)
    stems, rows = zip(*(wording.split(" - ") for wording in wordings), strict=True)
    google = pd.DataFrame({f"{s} [{r}]": c for s, r, c in zip(stems, rows, cells, strict=True)})
    stem_header = [stem if stem not in stems[:i] else "" for i, stem in enumerate(stems)]
    surveymonkey = write_file(
        [["Respondent ID", *stem_header], ["", *rows], *zip(range(RESPONDENT_COUNT), *cells, strict=True)]
    )
    spss = tmp_path / "brands.sav"
    pyreadstat.write_sav(
        pd.DataFrame(dict(zip(codes, cells, strict=True))), spss, column_labels=list(wordings)
    )
    names = [f"{brand}_{item}" for brand in BRANDS for item in [*ITEMS, "liking"]]
    for source in (
        google,
        surveymonkey,
        spss,
        pd.DataFrame(RATINGS.reshape(RESPONDENT_COUNT, -1), columns=names),
    ):
        assert_expected_responses(read(source, **get_suggested_settings(source)))


@pytest.mark.parametrize(
    ("design", "wide"), [("by brand", "*describe {brand}? - {item}"), ("loop", "{brand} - * - {item}")]
)
def test_wildcard_matches_the_question_stem(write_file, design, wide):
    assert_expected_responses(
        read(write_file(make_qualtrics_rows(make_columns(design))), wide=wide, preference="*you like*")
    )


def test_unmatched_pattern_error_suggests_a_matching_pattern(write_file):
    with pytest.raises(SurveyError, match=r'(?s)matches no column.*--wide "How well'):
        read(write_file(make_qualtrics_rows(make_columns())), wide="{brand}: {item}")


def test_pattern_matching_two_questions_raises(write_file):
    repeated_columns = [
        (f"X{code}", f"Last year: {wording}", cells) for code, wording, cells in make_columns()
    ]
    with pytest.raises(SurveyError, match="both 'Q11_1' and 'XQ11_1'"):
        read(
            write_file(make_qualtrics_rows(make_columns() + repeated_columns)),
            wide="*describe {brand}? - {item}",
        )


def test_repeated_grids_may_still_be_a_questionnaire(write_file):
    assert read(write_file(make_qualtrics_rows(make_columns())), items="Q1*").data.shape[1] == len(
        BRANDS
    ) * len(ITEMS)


def test_drafted_study_scores_a_wave_with_renamed_columns(write_file, tmp_path):
    path = write_file(make_qualtrics_rows(make_columns()))
    text = make_study_draft(path, tmp_path / "study.toml", Settings())
    study = load_study(write_file(re.sub(r"(?m)^# (?=wide =|preference =)", "", text, count=2), "study.toml"))
    analysis = Pipeline(**study.settings, factors=1).run(study.data)
    assert list(analysis.preferences) == [LIKING_WORDING]
    renumbered = [(f"V_{code}", wording, cells) for code, wording, cells in make_columns()]
    assert_close(
        score(analysis, write_file(make_qualtrics_rows(renumbered), "wave.csv")).dropna(),
        analysis.scores.dropna(),
        1e-9,
    )


def test_liking_is_not_an_item_and_accepts_a_codebook_wording(write_file):
    path, wide = write_file(make_qualtrics_rows(make_columns())), "*describe {brand}? - {item}"
    assert list(read(path, wide=wide).data) == ITEMS
    assert (
        read(path, wide=wide, preference=LIKING_WORDING, codebook={LIKING_WORDING: "Liking"}).wordings[
            LIKING_WORDING
        ]
        == "Liking"
    )


def test_wave_with_another_design_requires_a_new_pattern(write_file):
    path, wave = (
        write_file(make_qualtrics_rows(make_columns())),
        write_file(make_qualtrics_rows(make_columns("by attribute")), "wave.csv"),
    )
    analysis = Pipeline(**get_suggested_settings(path), factors=1).run(path)
    with pytest.raises(SurveyError, match='--wide "Rate each brand'):
        score(analysis, wave)
    assert_close(score(analysis, wave, wide="*: {item} - {brand}").dropna(), analysis.scores.dropna(), 1e-9)


def test_opposite_coding_between_brands_raises(tmp_path):
    codes, wordings, cells = zip(*make_columns(), strict=True)
    value_labels = {code: dict(enumerate(AGREE[:: -1 if "Q12" in code else 1], 1)) for code in codes}
    frame, path = pd.DataFrame(dict(zip(codes, cells, strict=True))), tmp_path / "brands.sav"
    pyreadstat.write_sav(frame, path, column_labels=list(wordings), variable_value_labels=value_labels)
    with pytest.raises(SurveyError, match=r"in 'Q11_1', but \d in 'Q12_1'"):
        read(path, wide="*describe {brand}? - {item}")
