from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import Wedge
from support import assert_close, render_report

from surveyfa import SurveyError
from surveyfa.document.text import wrap_label, wrap_text
from surveyfa.writers.figures import label_placement

LONG_NAMES = [f"Northern Lights Premium Organic Reserve {letter * 3}" for letter in "ABCDEFGHIJKLMNOPQRST"]
SHORT_NAMES = [f"Brand {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]


def test_figures_are_accessible_by_name(questionnaire):
    names = ["correlations", "scree", "biplot", "loadings", "paths", "groups", "drivers", "ideal-vector"]
    assert questionnaire.figure_names == ["top-drivers", "key-drivers", "priorities", *names]
    plotted_eigenvalues = questionnaire.figure("scree").axes[0].lines[1].get_ydata()
    assert_close(plotted_eigenvalues, questionnaire.retention.table["eigenvalue"], 1e-12)
    with pytest.raises(SurveyError, match="biplot"):
        questionnaire.figure("pie")


@pytest.mark.parametrize("brands", [LONG_NAMES, SHORT_NAMES])
@pytest.mark.parametrize("name", ["map", "small-map"])
def test_labels_on_a_dense_map_are_complete_in_bounds_and_do_not_overlap(run_brand_study, brands, name):
    figure = run_brand_study(brands).figure(name)
    renderer = FigureCanvasAgg(figure).get_renderer()
    texts = [text for text in figure.axes[0].texts if text.get_text()]
    boxes = [text.get_window_extent(renderer).padded(-0.5) for text in texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert all(sum(text.get_text().endswith(brand[-3:]) for text in texts) == 1 for brand in brands)


def test_a_map_has_equal_aspect_and_a_confidence_wedge(run_brand_study):
    ax = run_brand_study(rotation="oblimin").figure("map").axes[0]
    x_scale, y_scale = np.diag(ax.transData.get_matrix())[:2]
    assert x_scale == pytest.approx(y_scale)
    assert any(isinstance(patch, Wedge) for patch in ax.patches)


def test_a_map_has_no_preference_vector_for_zero_slopes(run_brand_study):
    ax = run_brand_study(slopes=(0, 0)).figure("map").axes[0]
    assert not any("liking" in text.get_text() for text in ax.texts)


def test_output_is_independent_of_matplotlib_rcparams(run_small_study):
    analysis = run_small_study()
    expected = render_report(analysis, [".html"], "en")
    with matplotlib.rc_context(
        {
            "font.size": 30,
            "axes.grid": True,
            "savefig.bbox": "tight",
            "text.usetex": True,
            "path.sketch": (1, 9, 2),
        }
    ):
        assert render_report(analysis, [".html"], "en") == expected
        assert matplotlib.rcParams["font.size"] == 30


def test_a_label_is_nearest_its_point_or_has_a_leader_line():
    points = np.array([[100.0, 100], [102, 90], [130, 101]])
    sizes, axis = np.array([[80.0, 9]] * 3), np.array([[[0.0, 100], [300, 100]]])
    centres, leader_ends = label_placement.find_label_positions(
        points, sizes, points, axis, np.array([300.0, 200])
    )
    distances = np.linalg.norm((abs(centres[:, None] - points) - sizes[:, None] / 2).clip(0), axis=2)
    nearest = distances.argmin(axis=1)
    has_leader = np.linalg.norm(leader_ends - points, axis=1) > label_placement.ADJACENT_DISTANCE + 1
    assert ((nearest == [0, 1, 2]) | has_leader).all()
    assert not has_leader.all()


def test_names_wrap_at_spaces_and_hyphens():
    assert wrap_text("weight-conscious", 7) == ["weight-", "conscious"]
    assert wrap_label("Emotional stability at work", 88, 3).split("\n") == ["Emotional", "stability at work"]
    assert wrap_label("Conscientiousness", 40) == "Conscientiousness"
