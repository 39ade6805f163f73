"""Every number in every table, by its row and column label."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from expected_tables import EXPECTED_TABLES
from printed import ENGLISH_FORMATTER, assert_values_match, get_numeric_values, get_table_cells
from studies import STUDY_NAMES, get_study

from surveyfa.analyses.wording import factor_labels
from surveyfa.document.tables import Table
from surveyfa.reports.contents import build_report


def restore_factor_codes(study_case, label):
    """Replace a deck's description of an unnamed factor with the factor's code."""
    for factor in study_case.results.naming:
        label = (
            label.replace(factor_labels.format_dimension_label(study_case.results, factor), factor)
            if study_case.results.positioning
            else label
        )
    return label


def get_study_cells(study_case, name):
    table = get_table_cells(study_case.document, name, study_case.reference_calculation.names)
    table = table.rename(
        index=partial(restore_factor_codes, study_case), columns=partial(restore_factor_codes, study_case)
    )
    return table.rename(lambda move: move.split("“")[1].split("”")[0]) if name == "moves" else table


def make_expected_table(study_case, name):
    return pd.DataFrame(EXPECTED_TABLES[name](study_case.reference_calculation, study_case.results))


def get_bold_mask(table):
    return table.map(lambda cell: cell.is_bold)


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_each_cell_matches_the_reference(study_name):
    study_case = get_study(study_name)
    for name in study_case.document.get_blocks_by_name(Table):
        actual = get_numeric_values(get_study_cells(study_case, name))
        expected = make_expected_table(study_case, name)
        assert sorted(actual.index) == sorted(expected.index), name
        for heading, column in expected.items():
            assert_values_match(actual[heading], column[actual.index], f"{name}: {heading}")


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_every_numeric_column_has_expected_values(study_name):
    study_case = get_study(study_name)
    assert set(study_case.document.get_blocks_by_name(Table)) <= set(EXPECTED_TABLES)
    for name in study_case.document.get_blocks_by_name(Table):
        assert sorted(get_numeric_values(get_study_cells(study_case, name)).columns) == sorted(
            make_expected_table(study_case, name).columns
        ), name


def test_every_expected_table_occurs_in_a_report():
    assert set(EXPECTED_TABLES) == {
        name
        for study_name in STUDY_NAMES
        for name in get_study(study_name).document.get_blocks_by_name(Table)
    }


def test_the_japanese_loading_table_ends_in_the_factor_correlations():
    study_case = get_study("questionnaire")
    actual = get_numeric_values(get_table_cells(build_report(study_case.results, "ja"), "loadings"))
    reference = study_case.reference_calculation
    assert_values_match(
        actual.loc[reference.items], reference.pattern.assign(communality=reference.communalities)
    )
    assert_values_match(
        actual.loc[reference.names].iloc[:, : reference.k],
        reference.phi.where(np.tri(reference.k, k=-1, dtype=bool)),
    )


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_salient_loadings_are_bold(study_name):
    study_case = get_study(study_name)
    reference = study_case.reference_calculation
    bold_mask = get_bold_mask(get_study_cells(study_case, "loadings")).filter(like="Factor loading")
    assert_values_match(bold_mask.loc[reference.items], reference.pattern.abs() >= 0.3)


def test_bold_marks_unstable_items_and_those_that_lower_alpha():
    study_case = get_study("questionnaire")
    reference = study_case.reference_calculation
    alpha_if_deleted = make_expected_table(study_case, "scoring-key")["α if deleted"]
    is_unstable = reference.same_factor_share < 0.9
    lowers_alpha = (
        alpha_if_deleted > reference.primary_factor[alpha_if_deleted.index].map(reference.alphas) + 0.005
    )
    assert is_unstable.any()
    assert_values_match(
        get_bold_mask(get_study_cells(study_case, "stability"))["Same factor"][reference.items], is_unstable
    )
    assert_values_match(
        get_bold_mask(get_study_cells(study_case, "scoring-key"))["α if deleted"][lowers_alpha.index],
        lowers_alpha,
    )


def test_an_item_is_reverse_scored_if_its_unreversed_loading_is_negative():
    study_case = get_study("questionnaire")
    scoring = get_study_cells(study_case, "scoring-key")["Scoring"].map(
        lambda cell: ENGLISH_FORMATTER(cell.value)
    )
    unreversed_loadings = (
        study_case.reference_calculation.select_primary_entries(study_case.reference_calculation.pattern)
        * study_case.reference_calculation.item_signs
    )
    assert_values_match(scoring == "reversed", unreversed_loadings[scoring.index] < 0)
    assert_values_match(study_case.results.scoring_key["key"], np.sign(unreversed_loadings[scoring.index]))


def test_shading_is_proportional_to_response_frequency():
    study_case = get_study("questionnaire")
    shades = get_study_cells(study_case, "items").filter(like="Answers").map(lambda cell: cell.shade)
    shares = make_expected_table(study_case, "items").loc[shades.index, shades.columns]
    assert_values_match(shades, shares / shares.max(axis=None))


def test_each_move_names_the_rival_with_the_largest_share_loss():
    study_case = get_study("brands")
    losers = get_study_cells(study_case, "moves")["Who loses most"]
    moves = study_case.reference_calculation.moves.query("gain > 0")
    assert len(moves) > 1
    for factor, move in moves.iterrows():
        assert ENGLISH_FORMATTER(losers[factor].value).startswith(move["loser"])
