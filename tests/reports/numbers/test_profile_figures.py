"""Markers, lines, bars, colours and labels in the scree plot, heatmaps and row charts."""

import numpy as np
import pandas as pd
import pytest
from expected_tables import tabulate_positions
from printed import assert_printed_numbers, assert_values_match, draw_panels, find_factor, get_panel_texts
from studies import BRAND_STUDY_NAMES, STUDY_NAMES, get_study

from surveyfa.writers.figures.canvas import DIVERGING_COLORMAP


def list_panel_factors(panel, study_case):
    return [
        find_factor(label, study_case.results)
        for label in get_panel_texts(panel)[: study_case.reference_calculation.k]
    ]


def get_legend_labels(panel):
    return [text.get_text() for text in panel.figure.legends[0].get_texts()]


def assert_estimates(panel, index, table):
    """Assert that the markers and intervals of series `index` match `table`, from the top row down."""
    dots = panel.lines[index].get_xydata()
    interval_endpoints = np.array(panel.collections[index].get_segments())
    assert_values_match(dots[:, 0], table["estimate"])
    assert_values_match(interval_endpoints[..., 0], table[["lower", "upper"]])
    assert_values_match(np.round([dots[:, 1], *interval_endpoints[..., 1].T]), [range(len(table))] * 3)


def assert_bars(bars, lengths, starts=0):
    assert_values_match([bar.get_width() for bar in bars], lengths)
    assert_values_match([bar.get_x() for bar in bars], starts)
    assert_values_match([bar.get_center()[1] for bar in bars], range(len(bars)))


def assert_colours(panel, values):
    """Assert that the heatmap shows `values`, from -1 to 1, on the diverging colour map."""
    is_defined, expected = ~np.isnan(values), DIVERGING_COLORMAP((1 + values) / 2, bytes=True).astype(int)
    assert abs(panel.images[0].get_array() - expected)[is_defined].max() <= 2


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_the_scree_plot_matches_the_eigenvalues_and_thresholds(study_name):
    study_case = get_study(study_name)
    (panel,), reference = draw_panels(study_case.document, "scree"), study_case.reference_calculation
    retained_line, eigenvalue_line, parallel_line, kaiser_line = panel.lines
    assert_values_match(eigenvalue_line.get_xydata(), list(enumerate(reference.eigenvalues, 1)))
    assert_values_match(retained_line.get_xydata(), list(enumerate(reference.eigenvalues[: reference.k], 1)))
    assert_values_match(
        parallel_line.get_xydata(), list(study_case.results.retention.table["threshold"].items())
    )
    assert_values_match(kaiser_line.get_ydata(), 1)
    assert_printed_numbers(parallel_line.get_label(), [95])


def test_the_heatmap_matches_the_correlations():
    study_case = get_study("questionnaire")
    (panel, colour_bar) = draw_panels(study_case.document, "correlations")
    reference = study_case.reference_calculation
    order = [label.removesuffix(" (R)") for label in get_panel_texts(panel)[: reference.p]]
    r = reference.r.loc[order, order].to_numpy()
    assert_colours(panel, np.where(np.eye(reference.p), np.nan, r))
    dashes = panel.lines[0].get_xydata().reshape(-1, 3, 2)[:, :2].mean(axis=1)
    assert len(dashes)
    assert_values_match(dashes, np.argwhere(r <= -0.2))
    for box, scale_items in zip(panel.patches, reference.scales.values(), strict=True):
        start = round(box.get_x() + 0.5)
        assert set(order[start : start + len(scale_items)]) == set(scale_items)
        assert_values_match(
            box.get_bbox().bounds, [start - 0.5, start - 0.5, len(scale_items), len(scale_items)]
        )
    assert_printed_numbers(" ".join(get_panel_texts(colour_bar)), [-1, 1])
    assert_colours(colour_bar, np.linspace(-1, 1, 41)[None])


@pytest.mark.parametrize("study_name", STUDY_NAMES)
def test_the_drivers_chart_matches_the_slopes_and_importance(study_name):
    study_case = get_study(study_name)
    (slopes, importance) = draw_panels(study_case.document, "drivers")
    reference = study_case.reference_calculation
    order = list_panel_factors(slopes, study_case)
    assert order == list(reference.importance.sort_values(ascending=False).index)
    assert_estimates(slopes, 0, reference.slopes.loc[order])
    assert_bars(slopes.patches, reference.slopes["estimate"][order])
    assert_printed_numbers(
        " ".join(get_panel_texts(slopes)[reference.k :]), reference.slopes["estimate"][order]
    )
    assert_bars(importance.patches, reference.importance[order])
    assert_printed_numbers(" ".join(get_panel_texts(importance)), reference.importance[order])
    for panel in (slopes, importance):
        assert_printed_numbers(panel.xaxis.get_major_formatter()(0.25), [0.25])


@pytest.mark.parametrize(
    ("study_name", "name", "get_expected"),
    [
        ("questionnaire", "groups", lambda reference: reference.group_means),
        ("brands", "segment-slopes", lambda reference: reference.segments),
        (
            "brands",
            "centring",
            lambda reference: {"Centred (used)": reference.slopes, "Raw ratings": reference.uncentred},
        ),
        (
            "ideal point",
            "centring",
            lambda reference: {"Centred (used)": reference.slopes, "Raw ratings": reference.uncentred},
        ),
    ],
)
def test_grouped_interval_charts_match_the_reference(study_name, name, get_expected):
    study_case = get_study(study_name)
    (panel,) = draw_panels(study_case.document, name)
    expected = get_expected(study_case.reference_calculation)
    assert set(get_legend_labels(panel)) == set(expected)
    for index, label in enumerate(get_legend_labels(panel)):
        assert_estimates(panel, index, expected[label].loc[list_panel_factors(panel, study_case)])


@pytest.mark.parametrize("study_name", BRAND_STUDY_NAMES)
def test_the_scorecard_matches_the_brand_means(study_name):
    study_case = get_study(study_name)
    (grid, _, dots) = draw_panels(study_case.document, "scorecard")
    reference = study_case.reference_calculation
    assert get_panel_texts(dots) == list(reference.scorecard.index)
    assert_estimates(dots, 0, reference.scorecard)
    if reference.focus:
        assert_values_match(
            dots.lines[1].get_xydata(),
            [
                [
                    reference.scorecard["estimate"][reference.focus],
                    get_panel_texts(dots).index(reference.focus),
                ]
            ],
        )
    ratings = reference.ratings.loc[get_panel_texts(dots), get_panel_texts(grid)[: reference.p]]
    assert len(grid.texts) == reference.p + ratings.size
    for text in grid.texts[reference.p :]:
        assert_printed_numbers(text.get_text(), [ratings.iloc[text.get_position()[::-1]]])
    deviations = (ratings - ratings.mean()).to_numpy()
    assert_colours(grid, deviations / abs(deviations).max())


@pytest.mark.parametrize("study_name", BRAND_STUDY_NAMES)
def test_the_shares_chart_matches_modelled_and_observed_shares(study_name):
    study_case = get_study(study_name)
    (panel,), reference = draw_panels(study_case.document, "shares"), study_case.reference_calculation
    assert_bars(panel.patches, reference.shares[get_panel_texts(panel)])
    assert_values_match(
        panel.lines[0].get_xydata()[:, ::-1], list(enumerate(reference.first_choices[get_panel_texts(panel)]))
    )


def test_gap_contributions_are_stacked_by_sign():
    study_case = get_study("brands")
    (panel,) = draw_panels(study_case.document, "gaps")
    gaps = study_case.reference_calculation.gaps.loc[get_panel_texts(panel)]
    contributions = gaps[get_legend_labels(panel)[:-1]]
    for index, (bars, (_, contribution)) in enumerate(
        zip(panel.containers, contributions.items(), strict=True)
    ):
        preceding = contributions.iloc[:, :index]
        assert_bars(bars, contribution, preceding.where(preceding.mul(contribution, axis=0) > 0).sum(axis=1))
    assert_values_match(panel.lines[0].get_xydata()[:, ::-1], list(enumerate(gaps["gap"])))


def test_a_single_dimension_is_drawn_as_a_line_of_brands():
    study_case = get_study("one dimension")
    (panel,) = draw_panels(study_case.document, "map")
    columns = pd.DataFrame(tabulate_positions(study_case.reference_calculation, study_case.results))
    table = columns.drop(columns="n").set_axis(["estimate", "lower", "upper"], axis=1)
    assert_estimates(panel, 0, table.loc[get_panel_texts(panel)])
