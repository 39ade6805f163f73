"""The data file's questions and codings, as JSON for the Data screen."""

import json
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from surveyfa.app.layouts import suggest_wide_patterns
from surveyfa.app.problems import serialize_error
from surveyfa.app.workspace import AnalysisJob
from surveyfa.core import cache
from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings
from surveyfa.graph.sample import READING_SETTINGS
from surveyfa.reading import read_responses
from surveyfa.reading.ambiguities import collect_proposed_changes
from surveyfa.reading.cells import format_raw_cell
from surveyfa.reading.codebook import find_wordings
from surveyfa.reading.formats.opening import open_sheet
from surveyfa.reading.inspection import SheetInspection
from surveyfa.reading.layouts.respondent_ids import find_id_columns
from surveyfa.reading.layouts.table import SheetTable
from surveyfa.reading.plan import Question
from surveyfa.reading.questions.profiles import ColumnProfile
from surveyfa.reading.words.labels import map_steps_to_labels
from surveyfa.reading.words.vocabulary import is_in_category

MAX_BAR_COUNT = 24
_ITEM_SETTINGS = {"items", "scales", "preference", "best", "reverse", "codebook"}


def describe_data_file(job: AnalysisJob) -> dict[str, Any]:
    """Return the file's columns, questions, items and findings.

    If reading fails, the result has whatever was read and a "problem", so that the user can correct it.
    """
    overview: dict[str, Any] = {"items": [], "questions": [], "columns": [], "findings": []}
    try:
        settings = Settings(**job.settings | {"items": None})
        settings_json = settings.model_dump_json(
            include=set(map(str, READING_SETTINGS)) - _ITEM_SETTINGS, exclude_defaults=True
        )
        overview |= _read_overview(job.data, cache.compute_fingerprint(job.data), settings_json)
        names = [column["name"] for question in overview["questions"] for column in question["columns"]]
        with suppress(SurveyError):
            file_wordings = overview.get("wordings", {})
            codebook_wordings = find_wordings(names, (), file_wordings, settings.codebook)[0]
            overview["wordings"] = file_wordings | codebook_wordings
        responses = read_responses(job.data, job.pipeline)
    except SurveyError as error:
        with suppress(SurveyError), open_sheet(job.data, job.pipeline) as sheet:
            overview["items"] = SheetInspection(sheet, job.pipeline).items
        return overview | {"problem": serialize_error(error, job.settings)}
    # A question's coding can depend on which other columns are selected, so these override the overview's.
    item_codings = {
        name: _serialize_coding(question) for question in responses.questions for name in question.columns
    }
    return overview | {
        "items": list(responses.data.columns),
        "codings": item_codings,
        "findings": [
            (finding.level, finding.message.render_text(settings.lang)) for finding in responses.findings
        ],
    }


@lru_cache(maxsize=8)
def _read_overview(path: Path, content_hash: Hashable, settings_json: str) -> dict[str, Any]:
    """Return all the file's questions, selected or not. `content_hash` serves only as a cache key."""
    settings = Settings(**json.loads(settings_json))
    overview: dict[str, Any] = {}
    with suppress(SurveyError), open_sheet(path, settings) as sheet:
        overview |= _describe_columns(SheetTable(sheet))
        inspection = SheetInspection(sheet, settings)
        planner, layout = inspection.planner, inspection.layout
        groups = [
            group
            for group in planner.group_profiles(inspection.profiles)
            if group.kind not in ("free text", "empty")
        ]
        overview["questions"] = [
            _serialize_question(question, group.columns)
            | {"selector": layout.names.format_selector(question.columns)}
            for group, question in zip(groups, planner.infer_group_codings(groups)[1], strict=True)
        ]
        overview["wordings"] = {**overview["wordings"], **layout.table.wordings}
        overview["brands"] = (
            list(layout.role_columns["brand"].dropna().unique()) if "brand" in layout.role_columns else []
        )
    return overview


def _describe_columns(table: SheetTable) -> dict[str, Any]:
    """Return the column names, wordings, suggested `wide` patterns and likely role columns."""
    names = list(table.names)
    return {
        "columns": names,
        "wordings": dict(table.wordings),
        "layouts": suggest_wide_patterns([table.wordings.get(name, name) for name in names], names),
        "suggestedColumns": {
            "respondent": next(iter(find_id_columns(names)), None),
            "weight": next((name for name in names if is_in_category("weight", name)), None),
        },
    }


def _serialize_coding(question: Question) -> dict[str, Any]:
    """Return the question's response range, sorted (code, label) pairs and missing codes, for JSON."""
    value_labels = map_steps_to_labels(question.labels)
    return {
        "scale": question.scale,
        "valueLabels": sorted(value_labels.items()),
        "missing": [format_raw_cell(code) for code in question.missing],
    }


def _serialize_question(question: Question, profiles: Sequence[ColumnProfile]) -> dict[str, Any]:
    """Return a question's coding and each column's frequencies of raw cell values, in coded order."""
    value_counts = [profile.column.value_counts for profile in profiles]
    cells = list(sum(map(Counter, value_counts), Counter[Any]()))
    proposed_changes = collect_proposed_changes(question.doubts)
    proposed_order = next((change.value for change in proposed_changes if change.setting == "answers"), ())
    label_codes = {label: index for index, label in enumerate(proposed_order)} or question.labels

    def get_sort_key(cell: Any) -> tuple[bool, float]:
        code = label_codes.get(cell, float("inf")) if isinstance(cell, str) else cell
        return cell in question.missing, code

    is_discrete = len(cells) <= MAX_BAR_COUNT and question.kind != "measure"
    cells = sorted(cells, key=get_sort_key) if is_discrete else []
    is_all_text = all(isinstance(cell, str) or cell in question.missing for cell in cells)
    return _serialize_coding(question) | {
        "stem": question.wording if question.joined_by == "wording" else "",
        "cells": [format_raw_cell(cell) for cell in cells],
        "hasTextLabels": bool(cells) and is_all_text,
        "columns": [
            {
                "name": profile.name,
                "counts": [counts.get(cell, 0) for cell in cells] or _compute_histogram(profile),
            }
            for profile, counts in zip(profiles, value_counts, strict=True)
        ],
    }


def _compute_histogram(profile: ColumnProfile) -> list[int]:
    """Return histogram counts for a column with too many distinct values for one bar each."""
    if profile.column.levels is None:
        numbers = profile.column.values[np.isfinite(profile.column.values)]
        return np.histogram(numbers, MAX_BAR_COUNT // 2)[0].tolist()
    finite_counts = {number: count for number, count in profile.number_counts.items() if np.isfinite(number)}
    if not finite_counts:
        return []
    return np.histogram([*finite_counts], MAX_BAR_COUNT // 2, weights=[*finite_counts.values()])[0].tolist()
