"""The numbers in the sentences and tables that only the manuscript has, against pandas."""

from dataclasses import replace

import numpy as np
from printed import (
    assert_printed_numbers,
    assert_values_match,
    extract_field_numbers,
    get_numeric_values,
    get_table_cells,
    iter_messages,
)
from support import load_bfi

from surveyfa import Pipeline
from surveyfa.reports.contents import build_report
from surveyfa.reports.manuscript import build_manuscript

RETAINED_ITEMS = ["A1", "A2", "A3", "A5", "N1", "N2", "N3", "N4", "N5", "C1", "C2", "C3", "C4"]


def test_manuscript_only_numbers_match_pandas():
    frame = load_bfi().head(900)
    screened = frame[frame["age"] >= 20]
    responses = screened[[item for item in frame.columns if item in RETAINED_ITEMS]]
    settings = {
        "items": [*RETAINED_ITEMS, "A4"],
        "drop": ["A4"],
        "where": {"age": {"min": 20}},
        "compare": "gender",
    }
    settings |= {"criteria": "age", "names": {"Worry": ["N1", "N2"]}}
    results = Pipeline(style="manuscript", factors=3, draws=30, **settings).run(frame)
    factor_correlations = results.solution.factor_correlations.to_numpy()[np.triu_indices(3, 1)]
    item_statistics = [responses.mean(), responses.skew(), responses.kurt()]
    is_observed = responses.notna().to_numpy(float)
    expected = {
        "effective sample size": [1 / np.mean(1 / (is_observed.T @ is_observed)[np.triu_indices(13, 1)])],
        "responses, {count}": [900, 900 - len(screened), len(screened), len(screened) / 900],
        "The mean of": [screened["age"].mean(), screened["age"].std()],
        "with its largest loadings": [1],
        "questionnaire had": [14],
        "answered on a scale": [1, 6],
        "In all, ": [
            responses.isna().mean(axis=None),
            responses.isna().mean().max(),
            len(responses.dropna()),
        ],
        "we ran {parallel}": [30, 95],
        "Item means": [extreme for column in item_statistics for extreme in (column.min(), column.max())],
        "retained items": [13],
        "first eigenvalues": np.linalg.eigvalsh(responses.corr())[:-6:-1],
        "Parallel analysis suggested": [3],
        "We retained {count}.": [3],
        ".30 or more on each": results.scoring_key["factor"].value_counts(sort=False),
        "between the $factors": [factor_correlations.min(), factor_correlations.max()],
        "counts are unweighted": [len(screened)],
        "{size}.": [len(screened)],
    }
    document = build_manuscript(results, "en")
    report_texts = {m.render_text() for m in iter_messages(build_report(results, "en"))}
    matched_phrases = set()
    for message in iter_messages(document):
        fields = {
            name: "" if name in ("table", "figure") else value for name, value in message.values.items()
        }
        if (
            numbers := extract_field_numbers(replace(message, values=fields))
        ) and message.render_text() not in report_texts:
            [phrase] = [phrase for phrase in expected if phrase.lower() in message.template.lower()] or [
                message.render_text()
            ]
            if not message.template.startswith("Scale Scores by"):
                assert_printed_numbers(numbers, expected[phrase])
                matched_phrases.add(phrase)
    assert matched_phrases >= set(expected) - {"{size}."}
    counts = screened["gender"].value_counts().sort_index()
    assert_values_match(
        get_numeric_values(get_table_cells(document, "participants")).to_numpy(),
        np.column_stack([counts, counts / len(screened)]),
    )
    assert_values_match(
        get_numeric_values(get_table_cells(document, "items")).to_numpy(),
        np.column_stack([responses.count(), item_statistics[0], responses.std(), *item_statistics[1:]]),
    )
