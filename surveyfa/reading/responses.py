"""The entry points that read a source into `Responses` or a `Plan`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveyfa.core.settings import Settings
from surveyfa.reading.ambiguities import (
    collect_proposed_changes,
    convert_to_settings,
    make_ambiguity_error,
    merge_settings,
)
from surveyfa.reading.codebook import find_wordings
from surveyfa.reading.formats.columns import release_arrow_memory
from surveyfa.reading.formats.opening import Source, get_source_path, open_sheet
from surveyfa.reading.formats.sheet import Sheet
from surveyfa.reading.inspection import SheetInspection
from surveyfa.reading.layouts.matrix import read_correlation_matrix
from surveyfa.reading.layouts.respondent_ids import find_id_columns
from surveyfa.reading.layouts.tracker import nest_respondents_in_waves
from surveyfa.reading.numeric_conversion import convert_to_numbers, find_invalid_cells
from surveyfa.reading.plan import Plan, SettingsChoice
from surveyfa.reading.questions.criteria import reject_text_criteria
from surveyfa.reading.questions.description import make_scale_findings
from surveyfa.reading.questions.items import check_item_count, fill_items_from_scales, reverse_codings
from surveyfa.reading.questions.preference_direction import (
    find_proposed_order_ambiguities,
    infer_best_ends,
    resolve_declared_ends,
)
from surveyfa.reading.result import Coding, Responses
from surveyfa.reading.selection import NameResolver
from surveyfa.reading.words.vocabulary import is_in_category


def read_responses(source: Source, settings: Settings) -> Responses:
    """Read a file or a DataFrame into `Responses`. A DataFrame is never modified."""
    with open_sheet(source, settings) as sheet:
        responses = (
            _read_matrix_responses(sheet, settings)
            if settings.sample_size
            else _read_raw_responses(sheet, settings)
        )
    release_arrow_memory(len(responses.data))
    return replace(responses, path=get_source_path(source), dialect=sheet.dialect)


def read_plan(source: Source, settings: Settings) -> Plan:
    """Return the `Plan` of every analysable question or, with `items`, of the selected ones.

    Ambiguities in the coding are returned in the plan, and not raised.
    """
    if settings.sample_size:
        return Plan((), {}, tuple(read_responses(source, settings).data.columns), (), None, None)
    with open_sheet(source, settings) as sheet:
        inspection = SheetInspection(sheet, settings)
        planner, items, preferences = inspection.planner, inspection.items, inspection.preferences
        choices = () if items else inspection.list_item_choices()
        groups = planner.group_profiles(
            planner.make_profiles([profile.name for profile in inspection.profiles])
        )
        questions = planner.infer_group_codings(
            [group for group in groups if group.kind != "free text"], preferences
        )[1]
        standalone_columns = list(dict.fromkeys([*preferences, *inspection.layout.criteria]))
        ambiguities = (
            planner.collect_all_ambiguities(
                planner.infer_group_codings(inspection.item_groups, standalone_columns)[1], standalone_columns
            )
            if items
            else []
        )
        ambiguities += planner.collect_ambiguities(
            planner.infer_column_codings(list(inspection.ideal_columns))[1]
        )
        if ambiguities:
            proposed_settings = convert_to_settings(collect_proposed_changes(ambiguities), planner.names)
            choices = [
                SettingsChoice(
                    merge_settings(settings.model_dump(), proposed_settings),
                    "as proposed",
                    tuple(ambiguities),
                )
            ]
    non_item_columns = [name for name in inspection.layout.table.names if name not in items]
    return Plan(
        tuple(questions),
        inspection.layout.table.wordings,
        tuple(items),
        tuple(choices),
        settings.respondent or next(iter(find_id_columns(non_item_columns)), None),
        inspection.settings.weight
        or next((name for name in non_item_columns if is_in_category("weight", name)), None),
    )


def _read_raw_responses(sheet: Sheet, settings: Settings) -> Responses:
    """Select, code and convert the items of a sheet of raw data. Raise `AmbiguityError` if ambiguous."""
    inspection = SheetInspection(sheet, settings)
    if not inspection.item_groups:
        raise inspection.make_item_selection_error()
    layout, planner = inspection.layout, inspection.planner
    items, preferences = inspection.items, inspection.preferences
    check_item_count(items)
    findings = inspection.findings
    standalone_columns = list(dict.fromkeys([*preferences, *layout.criteria]))
    coder, questions = planner.infer_group_codings(inspection.item_groups, standalone_columns)
    reject_text_criteria(layout.criteria, questions, planner)
    ambiguities = [ambiguity for question in questions for ambiguity in question.doubts]
    if (
        any(question.doubts for question in questions[: len(inspection.item_groups)])
        and inspection.has_multiple_batteries
    ):
        raise inspection.make_item_selection_error()
    wordings, wording_findings = find_wordings(
        items,
        [*standalone_columns, *layout.brand_choices, *layout.grouping_columns],
        layout.table.wordings,
        settings.codebook,
    )
    valid_preferences = [
        name
        for name in preferences
        if not find_invalid_cells(layout.table, name, planner.columns[name], coder.codings[name])
    ]
    outcomes = convert_to_numbers(
        layout.table, planner.columns, {name: coder.codings[name] for name in valid_preferences}
    )
    declared_best_ends = resolve_declared_ends(settings, preferences)
    best_end_by_column = infer_best_ends(
        outcomes,
        coder.codings,
        wordings,
        nest_respondents_in_waves(layout.role_columns),
        declared_best_ends,
        settings,
        findings,
        ambiguities,
    )
    ideal_coder, ideal_questions = planner.infer_column_codings(list(inspection.ideal_columns))
    ambiguities += planner.collect_ambiguities(ideal_questions) + layout.group_ambiguities
    if ambiguities:
        ambiguities = list(
            dict.fromkeys([*planner.collect_all_ambiguities(questions, standalone_columns), *ambiguities])
        )
        ambiguities += find_proposed_order_ambiguities(
            ambiguities, set(preferences) - set(declared_best_ends)
        )
        # Fix `items` too, since recoding labels as numbers could merge other columns into the battery.
        is_recoded = not settings.items and any(
            change.setting == "answers" for change in collect_proposed_changes(ambiguities)
        )
        extra_settings = (
            {"items": layout.names.format_selector(items, layout.table.metadata)} if is_recoded else {}
        )
        raise make_ambiguity_error(
            layout.table.name, ambiguities, layout.names, settings.model_dump(), extra_settings
        )
    codings = reverse_codings({item: coder.codings[item] for item in items}, settings.reverse)
    private_texts = layout.find_private_texts(coder.codings | ideal_coder.codings)
    findings += make_scale_findings(questions) + coder.make_findings(private_texts) + wording_findings
    findings += [
        finding for finding in ideal_coder.make_findings(private_texts) if finding.code == "missing-codes"
    ]
    ideals = convert_to_numbers(layout.table, planner.columns, ideal_coder.codings).rename(
        columns=inspection.ideal_columns
    )
    criteria = {name: coder.codings[name] for name in layout.criteria}
    if layout.brand_choices:
        outcomes = outcomes.assign(
            **{name: choice.to_numpy() for name, choice in layout.brand_choices.items()}
        )[inspection.outcomes]
    return replace(
        layout.build_responses(codings, outcomes, wordings, findings),
        codings={item: coding.omit_missing_texts(private_texts) for item, coding in codings.items()},
        private_texts=private_texts,
        questions=tuple(questions),
        best_ends=best_end_by_column,
        preferences_with_declared_best=frozenset([*declared_best_ends, *layout.brand_choices]),
        ideals=ideals if inspection.ideal_columns else None,
        criteria=convert_to_numbers(layout.table, planner.columns, criteria) if criteria else None,
    )


def _read_matrix_responses(sheet: Sheet, settings: Settings) -> Responses:
    """Return `Responses` with no rows and the sheet's correlation matrix, with `reverse` applied."""
    matrix = read_correlation_matrix(sheet)
    names = NameResolver(matrix.columns, "variable in the matrix")
    settings = fill_items_from_scales(settings, names)
    items = (
        names.sort_in_file_order(names.select_names(settings.items, "items"))
        if settings.items
        else names.names
    )
    check_item_count(items)
    reversed_items = NameResolver(items, "item").select_names(settings.reverse, "reverse")
    signs = np.array([-1.0 if item in reversed_items else 1.0 for item in items])
    wordings, wording_findings = find_wordings(items, (), {}, settings.codebook)
    data = pd.DataFrame(np.empty((0, len(items))), columns=items)
    return Responses(
        data,
        wordings,
        {item: Coding(reverse=item in reversed_items) for item in items},
        np.zeros(0, bool),
        data.iloc[:, :0],
        matrix=matrix.loc[items, items] * np.outer(signs, signs),
        findings=tuple(sheet.findings + wording_findings),
    )
