"""Built-in label sets and column name patterns in each language."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import surveyfa
from surveyfa.reading.words import label_sets, labels, vocabulary

LANGUAGES = sorted(
    {language for language_codes in label_sets.LANGUAGES_BY_SCRIPT.values() for language in language_codes}
)


def iter_label_sets(language):
    language_data = vocabulary.load_lexicon(f"languages/{language}")
    yield from label_sets.iter_set_variants(language_data["sets"], label_sets.LabelSetSource.COMMON)
    for template in language_data.get("template_groups", ()):
        for pair in template["word_pairs"]:
            yield from label_sets.expand_templates(template["sets"], pair, label_sets.LabelSetSource.COMMON)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_complete_label_set_has_one_coding(language):
    for label_set in iter_label_sets(language):
        for wording in (0, -1):
            texts = [step[wording] for step in label_set.split_wordings()]
            actual = [[coding[text] for text in texts] for coding in labels.find_numberings(texts)]
            assert actual == [list(range(1, label_set.size + 1))], texts


@pytest.mark.parametrize("language", LANGUAGES)
def test_label_pairs_have_a_consistent_order_across_sets(language):
    pairs = {
        (labels.normalise_label(low), labels.normalise_label(high))
        for label_set in iter_label_sets(language)
        for lower, higher in combinations(label_set.split_wordings(), 2)
        for low in lower
        for high in higher
    }
    # "Slightly useful" is below "Neutral" on a unipolar scale, and above it on a bipolar one.
    assert not {pair for pair in pairs if pair[::-1] in pairs and "neutral" not in pair}


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_category_label_is_classified_as_missing(language):
    texts = {
        text
        for label_set in iter_label_sets(language)
        for step in label_set.split_wordings()
        for text in step
    }
    assert not {text for text in texts if labels.is_missing_label(text) and not labels.can_be_midpoint(text)}


@pytest.mark.parametrize(
    "line",
    [
        "KESİNLİKLE KATILMIYORUM,KATILMIYORUM,KARARSIZIM,KATILIYORUM,KESİNLİKLE KATILIYORUM",
        "Muito insatisfeito(a),Insatisfeito(a),Neutro,Satisfeito(a),Muito satisfeito(a)",
        "전혀 중요하지 않다,중요하지 않은 편,중요한 편,매우 중요하다",
        "Helemaal mee oneens,Mee oneens,Neutraal,Mee eens,Helemaal mee eens",
        "Низкий,Средний,Высокий",
        "أبداً,نادراً,أحياناً,غالباً,دائماً",
        "Very difficult,Difficult,Neutral,Easy,Very easy",
        "Not difficult at all,Somewhat difficult,Very difficult,Extremely difficult",
        "Not at all spicy,Slightly spicy,Moderately spicy,Very spicy,Extremely spicy",
    ],
)
def test_label_set_variants_are_recognised(line):
    texts = line.split(",")
    (coding,) = labels.find_numberings(sorted(texts))
    assert [coding[text] for text in texts] == list(range(1, len(texts) + 1))


def test_unknown_adjective_requires_lowest_category_and_has_no_direction():
    assert labels.find_numberings(["Very cold", "Slightly cold"]) == []
    assert labels.find_numberings(["Not at all cold", "Slightly warm", "Very hot"]) == []
    assert labels.infer_direction(["Not at all annoying", "Somewhat annoying", "Very annoying"]) == 0
    assert labels.infer_direction(["Not at all useful", "Somewhat useful", "Very useful"]) == 1


def test_non_rating_labels_are_classified():
    assert all(map(labels.is_missing_label, ["Screened out", "Não sei", "해당 없음", "Не знаю", "n.v.t."]))
    assert all(map(labels.can_be_midpoint, ["I am not sure", "Затрудняюсь ответить", "Fikrim yok"]))
    assert [labels.parse_binary_label(text) for text in ("Sim", "HAYIR", "예", "Нет", "Nie")] == [
        1,
        0,
        1,
        0,
        None,
    ]
    assert not any(map(labels.is_rating_label, ["True", "Algorithm", "Very nice people work here"]))


@pytest.mark.parametrize(
    ("kind", "names", "non_matching_names"),
    [
        (
            "background",
            [
                "What is your age?",
                "2. Jenis Kelamin",
                "¿Cuál es tu edad?",
                "Ваш пол:",
                "Yaşınız",
                "1、您的性别：",
            ],
            ["My age is a problem at work", "Education is important", "Polite"],
        ),
        ("weight", ["sample_weight", "pspwght", "Gewichtung", "가중치"], ["Weight", "Weight (kg)", "peso"]),
        ("timing", ["TIME001", "Duration (in seconds)", "q3_rt"], ["Q1E", "time1", "On time", "smart"]),
        ("identifier", ["Nomor", "№", "응답자 번호"], ["Nombre de visites"]),
        ("summary", ["Итого", "Toplam", "평균"], ["Totally"]),
    ],
)
def test_column_names_are_classified(kind, names, non_matching_names):
    assert [name for name in names + non_matching_names if vocabulary.is_in_category(kind, name)] == names


@pytest.mark.parametrize(
    "metadata_header",
    [
        "Отметка времени,Баллы",
        "Hora de início,Hora de conclusão,Total de pontos",
        "Antwort ID,Letzte Seite,Zufallsgeneratorstartwert",
        "QUESTNNR,MAXPAGE,LASTPAGE,TIME001",
        "lfdn,dispcode,quality,rts123456",
        "_uuid,_submission_time,_index",
        "SubmitterID,AttachmentsPresent,Edits",
        "Time Started,Date Submitted,SessionID",
        "Submit Date (UTC),Network ID",
        "Submission Date,Submission ID",
        "Response ID,Response Status,Seq. Number,Duplicate",
    ],
)
def test_platform_metadata_columns_are_not_items(tmp_path, metadata_header):
    names = [*metadata_header.split(","), "calm", "tense", "rested", "upset"]
    answers = np.random.default_rng(0).integers(1, 6, (60, len(names)))
    pd.DataFrame(answers, columns=names).to_csv(tmp_path / "a.csv", index=False)
    assert list(surveyfa.read(tmp_path / "a.csv").data) == names[-4:]
