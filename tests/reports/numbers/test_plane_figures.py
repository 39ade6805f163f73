"""The coordinates of the markers on the maps, the loading plots and the biplot."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle, Ellipse, Wedge
from printed import assert_printed_numbers, assert_values_match, draw_panels, find_factor, get_panel_texts
from scipy import optimize, stats
from scipy.spatial.distance import cdist
from studies import get_study

from surveyfa.analyses.market.brands.pages import maps
from surveyfa.document.palette import GREY
from surveyfa.reports.contents import build_report

MAPS = [("brands", name) for name in ("map", "small-map", "map-2", "map-3", "segments")]
MAPS += [("ideal point", "map")]
FULL_MAPS = [MAPS[0], MAPS[-1]]


class DrawnPlane:
    """The artists of a drawn factor plane. Its factors are identified from the axis labels."""

    def __init__(self, study_name, name):
        self.reference_calculation = reference = get_study(study_name).reference_calculation
        (self.panel,) = draw_panels(get_study(study_name).document, name)
        axis_labels = get_panel_texts(self.panel)[:4]
        self.pair = [find_factor(label, get_study(study_name).results) for label in axis_labels[1::2]]
        angle = np.arccos(reference.phi.loc[*self.pair])
        self.axes = np.array([[1, 0], [np.cos(angle), np.sin(angle)]])
        self.dots = [line.get_xydata() for line in self.panel.lines]
        arrowheads = [c for c in self.panel.collections if isinstance(c, PolyCollection)]
        self.arrows = [np.array([path.vertices[0] for path in c.get_paths()]) for c in arrowheads]

    def find_patches(self, patch_type):
        return [patch for patch in self.panel.patches if type(patch) is patch_type]

    def project_scores(self, scores):
        """Return the points whose orthogonal projections on the factor axes equal `scores`."""
        return np.linalg.solve(self.axes, np.asarray(scores[self.pair]).T).T

    def combine_axes(self, coefficients):
        """Return the linear combination of the factor axes with `coefficients`."""
        return np.asarray(coefficients[self.pair]) @ self.axes

    def assert_labels_near(self, coordinates):
        """Assert that each label is within a quarter of the axis range of its point."""
        texts = {t.get_text().removesuffix(" (R)"): t.get_position() for t in self.panel.texts[4:]}
        labelled_points = coordinates[coordinates.index.isin(texts)]
        assert len(labelled_points) > 1
        offsets = (labelled_points - np.array([texts[label] for label in labelled_points.index])).abs().max()
        assert (offsets < 0.25 * np.ptp([self.panel.get_xlim(), self.panel.get_ylim()], axis=1)).all()


def assert_same_points(actual, expected):
    assert_values_match(*(sorted(map(tuple, np.asarray(points))) for points in (actual, expected)))


def normalise_vectors(vectors):
    return vectors / np.linalg.norm(vectors)


def assert_axis_directions(panel, directions):
    assert_values_match(
        [normalise_vectors(line.get_segments()[0][1]) for line in panel.collections[:2]], directions
    )


@pytest.mark.parametrize(("study_name", "name"), MAPS)
def test_brand_markers_and_axis_angles_match_the_reference(study_name, name):
    plane = DrawnPlane(study_name, name)
    reference = plane.reference_calculation
    coordinates = pd.DataFrame(plane.project_scores(reference.positions), reference.brands)
    assert_values_match(plane.dots[0], coordinates[reference.brands == reference.focus])
    assert_values_match(plane.dots[1], coordinates[reference.brands != reference.focus])
    plane.assert_labels_near(coordinates)
    assert_axis_directions(plane.panel, plane.axes)


def test_numbered_brand_labels_match_the_legend(monkeypatch):
    monkeypatch.setattr(maps, "MAX_LABEL_AREA_SHARE", 0)
    study_case = get_study("brands")
    (panel,) = draw_panels(build_report(study_case.results, "en"), "map")
    legend_texts = get_panel_texts(panel)[4 : 4 + 2 * len(study_case.reference_calculation.brands)]
    assert legend_texts[::2] == [str(n + 1) for n in range(len(study_case.reference_calculation.brands))]
    coordinates = DrawnPlane("brands", "map").project_scores(
        study_case.reference_calculation.positions.loc[legend_texts[1::2]]
    )
    label_positions = {text.get_text(): text.get_position() for text in panel.texts[4 + len(legend_texts) :]}
    distances = cdist([label_positions[number] for number in legend_texts[::2]], coordinates)
    assert_values_match(optimize.linear_sum_assignment(distances)[1], range(len(coordinates)))


def test_the_first_map_has_the_most_important_factors_and_every_pair_is_drawn():
    reference = get_study("brands").reference_calculation
    pairs = [DrawnPlane("brands", name).pair for name in ("map", "map-2", "map-3")]
    assert set(pairs[0]) == set(reference.importance.nlargest(2).index)
    assert set(map(tuple, pairs)) == set(combinations(reference.names, 2))


@pytest.mark.parametrize(("study_name", "name"), [*FULL_MAPS, MAPS[2], ("questionnaire", "ideal-vector")])
def test_the_ideal_vector_follows_the_slopes_inside_fiellers_wedge(study_name, name):
    plane = DrawnPlane(study_name, name)
    reference = plane.reference_calculation
    vector, (wedge,) = plane.combine_axes(reference.slopes["estimate"]), plane.find_patches(Wedge)
    assert_values_match(normalise_vectors(plane.arrows[0][0]), normalise_vectors(vector))
    covariance = (
        plane.axes.T
        @ reference.fit_preference_regression(reference.regression_data)[1]
        .loc[plane.pair, plane.pair]
        .to_numpy()
        @ plane.axes
    )
    t = stats.t.ppf(
        0.975, reference.respondent_index[reference.regression_data.index].nunique() - 1 - reference.k
    )
    for side, angle in zip((1, -1), np.radians([wedge.theta1, wedge.theta2]), strict=True):
        normal = np.array([-np.sin(angle), np.cos(angle)])
        assert_values_match(normal @ vector / np.sqrt(normal @ covariance @ normal), side * t)


@pytest.mark.parametrize(("study_name", "name"), FULL_MAPS)
def test_isopreference_lines_are_orthogonal_to_the_ideal_vector(study_name, name):
    plane = DrawnPlane(study_name, name)
    (lines,) = (c for c in plane.panel.collections if c.get_alpha() == 0.55)
    projections = np.array(lines.get_segments()) @ normalise_vectors(
        plane.combine_axes(plane.reference_calculation.slopes["estimate"])
    )
    assert_values_match(projections[:, 0] - projections[:, 1], 0)


@pytest.mark.parametrize(("study_name", "name"), FULL_MAPS)
def test_an_ellipse_is_hotellings_region(study_name, name):
    plane = DrawnPlane(study_name, name)
    reference = plane.reference_calculation
    (_, influence, _, effective_n) = plane.reference_calculation.position_estimates
    for b, (brand, ellipse) in enumerate(zip(reference.brands, plane.find_patches(Ellipse), strict=True)):
        projected_influence = plane.project_scores(pd.DataFrame(influence[:, b], columns=reference.names))
        n = effective_n[brand]
        covariance = (
            projected_influence.T @ projected_influence * effective_n[brand] / (effective_n[brand] - 1)
        )
        boundary = ellipse.get_patch_transform().transform([(1, 0), (0, 1), (-0.6, 0.8), (0, -1)])
        boundary -= plane.project_scores(reference.positions.loc[brand])
        squared_distances = (boundary @ np.linalg.inv(covariance) * boundary).sum(axis=1)
        assert_values_match(stats.f.cdf(squared_distances * (n - 2) / (2 * (n - 1)), 2, n - 2), 0.95)


@pytest.mark.parametrize(("study_name", "name"), FULL_MAPS)
def test_attribute_arrows_are_proportional_to_structure_coefficients(study_name, name):
    plane = DrawnPlane(study_name, name)
    reference = plane.reference_calculation
    items = [label for label in get_panel_texts(plane.panel) if label in reference.items]
    assert_values_match(
        normalise_vectors(plane.arrows[-1]),
        normalise_vectors(
            plane.project_scores(reference.structure.mul(reference.item_signs, axis=0).loc[items])
        ),
    )


def test_segment_arrows_are_proportional_to_their_slopes():
    plane = DrawnPlane("brands", "segments")
    groups = [
        label for label in get_panel_texts(plane.panel) if label in plane.reference_calculation.segments
    ]
    expected = np.array(
        [plane.combine_axes(plane.reference_calculation.segments[group]["estimate"]) for group in groups]
    )
    assert_values_match(normalise_vectors(np.vstack(plane.arrows)), normalise_vectors(expected))


def test_the_ideal_point_marker_is_at_the_preference_maximum():
    plane = DrawnPlane("ideal point", "map")
    assert_values_match(plane.dots[2], [plane.project_scores(plane.reference_calculation.ideal_point)])
    assert "Ideal point" in get_panel_texts(plane.panel)


@pytest.mark.parametrize("name", ["loadings", "ideal-vector"])
def test_item_coordinates_are_pattern_loadings_on_the_oblique_axes(name):
    plane = DrawnPlane("questionnaire", name)
    pattern = plane.reference_calculation.pattern[plane.pair]
    coordinates = pd.DataFrame(plane.combine_axes(pattern), pattern.index)
    primary_factor = pattern.abs().idxmax(axis=1).where(pattern.abs().max(axis=1) >= 0.3, "neither")
    assert plane.panel.lines[0].get_color() == GREY
    for dots, factor in zip(plane.dots, ["neither", *plane.pair], strict=True):
        assert_same_points(dots, coordinates[primary_factor == factor])
    assert_axis_directions(plane.panel, plane.axes)
    (circle,) = plane.find_patches(Circle)
    assert_values_match([*circle.center, circle.radius], [0, 0, 0.3])


def test_the_biplot_matches_the_component_loadings_and_scores():
    study_case = get_study("questionnaire")
    (panel,), reference = draw_panels(study_case.document, "biplot"), study_case.reference_calculation
    loadings = reference.components[:, :2] * np.sign(
        (reference.components * study_case.results.pca.loadings.to_numpy()).sum(axis=0)[:2]
    )
    assert_printed_numbers(
        " ".join(get_panel_texts(panel)[:4]),
        [1, reference.eigenvalues[0] / reference.p, 2, reference.eigenvalues[1] / reference.p],
    )
    assert_axis_directions(panel, np.eye(2))
    (arrowheads,) = (c for c in panel.collections if isinstance(c, PolyCollection))
    assert_same_points(
        normalise_vectors(np.array([path.vertices[0] for path in arrowheads.get_paths()])),
        normalise_vectors(loadings),
    )
    z = (reference.values - reference.values.apply(reference.compute_weighted_mean)) / np.sqrt(
        np.diag(reference.covariances)
    )
    z = z[z.count(axis=1) >= reference.p / 2].fillna(0)
    assert_values_match(panel.lines[0].get_xydata(), z.to_numpy() @ loadings / reference.eigenvalues[:2])
