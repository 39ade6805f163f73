"""Brand-by-item tables, and a binary grid's significance marks and correspondence analysis (simulated)."""

from functools import cache

import numpy as np
import pandas as pd
from scipy import stats
from support import MARKET_SETTINGS, assert_close, get_report_text, simulate_market

from surveyfa import Pipeline
from surveyfa.document.blocks import Chart, Table
from surveyfa.reports.contents import build_report

ITEMS = [f"a{i}" for i in range(8)]


def simulate_binary_grid():
    frame = simulate_market().sample(frac=0.6, random_state=0).assign(w=lambda rows: 1 + rows["id"] % 3)
    return frame.assign(**{item: 1 * (frame[item] > 4) for item in ITEMS})


def compute_weighted_means(frame):
    sums = frame[ITEMS].mul(frame["w"], axis=0).groupby(frame["brand"]).sum()
    return sums / frame[ITEMS].notna().mul(frame["w"], axis=0).groupby(frame["brand"]).sum()


def compute_residuals(frame):
    """Return the brand-by-item proportions minus those expected under independence."""
    proportions = compute_weighted_means(frame).to_numpy()
    return proportions - stats.contingency.expected_freq(proportions)


def test_brand_item_tables_include_single_brand_respondents():
    frame = simulate_market().sample(frac=0.4, random_state=0).assign(w=lambda rows: 1 + rows["id"] % 3)
    frame["a1"] = frame["a1"].mask(frame["id"] % 5 == 0)
    assert (frame["id"].value_counts() == 1).any()
    analysis = Pipeline(**MARKET_SETTINGS, weight="w", reverse="a2").run(frame)
    assert_close(analysis.positioning.means, compute_weighted_means(frame), 1e-12)
    assert_close(analysis.positioning.bases, frame.groupby("brand")[ITEMS].count(), 0)
    assert_close(analysis.table("ratings").iloc[:, 1:].T, compute_weighted_means(frame), 1e-12)
    assert_close(analysis.table("bases").iloc[:, 1:].T, analysis.positioning.bases, 0)
    assert analysis.positioning.correspondence is None


def test_significance_marks_match_linearised_standard_errors():
    frame = simulate_binary_grid().query("id < 50")
    frame = frame[frame["id"].duplicated(keep=False)]
    grid = Pipeline(**MARKET_SETTINGS, weight="w").run(frame).grid
    residuals = compute_residuals(frame)
    perturbed_residuals = [
        compute_residuals(frame.assign(w=frame["w"] * (1 + 1e-6 * (frame["id"] == i)))) for i in range(50)
    ]
    proportions = compute_weighted_means(frame).to_numpy()
    n = frame.groupby("brand")["w"].agg(lambda w: w.sum() ** 2 / (w @ w)).to_numpy()[:, None]
    expected = proportions - residuals
    marginal_complements = np.outer(
        1 - proportions.sum(axis=1) / proportions.sum(), 1 - proportions.sum(axis=0) / proportions.sum()
    )
    variance_shortfall = (
        (expected * (1 - expected) - proportions * (1 - proportions)).clip(0) / n * marginal_complements**2
    )
    standard_errors = np.sqrt(
        ((((perturbed_residuals - residuals) / 1e-6) ** 2).sum(axis=0) + variance_shortfall) * n / (n - 1)
    )
    p_values = 2 * stats.t.sf(abs(residuals) / standard_errors, n.round() - 1)
    assert_close(grid.expected, expected, 1e-12)
    assert_close(grid.p_values, p_values, 1e-5)
    assert_close(
        grid.marks,
        np.sign(residuals) * (stats.false_discovery_control(p_values.ravel()).reshape(6, 8) < 0.05),
        0,
    )
    assert grid.marks.any(axis=None)


def test_correspondence_analysis_preserves_chi_square_distances():
    frame = simulate_binary_grid()
    correspondence = Pipeline(**MARKET_SETTINGS, weight="w").run(frame).positioning.correspondence
    table = compute_weighted_means(frame).to_numpy() / compute_weighted_means(frame).to_numpy().sum()
    for cells, coordinates in ((table, correspondence.brands), (table.T, correspondence.attributes)):
        profiles = (cells / cells.sum(axis=1, keepdims=True) - cells.sum(axis=0)) / np.sqrt(cells.sum(axis=0))
        assert_close(coordinates @ coordinates.T, profiles @ profiles.T, 1e-10)
    inertia = table.sum(axis=1) @ correspondence.brands**2
    assert_close(correspondence.inertia, inertia / inertia.sum(), 1e-10)
    # Each brand lies at the profile-weighted mean of its attributes' standard coordinates.
    assert_close(
        table / table.sum(axis=1, keepdims=True) @ (correspondence.attributes / np.sqrt(inertia)),
        correspondence.brands,
        1e-10,
    )


@cache
def run_binary_grid_study():
    frame = simulate_binary_grid()
    analysis = Pipeline(**MARKET_SETTINGS, weight="w", focus="B2").run(frame)
    return frame, analysis


def test_binary_responses_are_formatted_as_percentages():
    frame, analysis = run_binary_grid_study()
    document = build_report(analysis, "en")
    proportions = compute_weighted_means(frame)
    marks = analysis.grid.marks
    items, *brands = document.get_blocks_by_name(Table)["grid-1"].columns
    for brand in brands:
        name, rows = brand.heading, [cell.value for cell in items.cells[:-1]]
        expected = [f"{['', '▲', '▼'][marks[item][name]]}{proportions[item][name]:.0%}" for item in rows]
        assert [cell.render_text(document.voice) for cell in brand.cells] == [
            *expected,
            str((frame["brand"] == name).sum()),
        ]
    correspondence = analysis.grid.correspondence
    point_coordinates = [
        mark.positions for mark in document.get_blocks_by_name(Chart)["correspondence"].drawing.marks
    ]
    assert_close(
        np.vstack(point_coordinates),
        np.vstack(
            [correspondence.brands.iloc[[2, 0, 1, 3, 4, 5], :2], correspondence.attributes.iloc[:, :2]]
        ),
        0,
    )
    figure_labels = {text.get_text() for panel in analysis.figure("scorecard").axes for text in panel.texts}
    assert {f"{100 * proportion:.0f}" for proportion in proportions.to_numpy().ravel()} <= figure_labels


def test_binary_grid_sentences_state_percentages():
    frame, analysis = run_binary_grid_study()
    text = get_report_text(analysis)
    proportions = compute_weighted_means(frame)
    item = ITEMS[compute_residuals(frame)[2].argmax()]
    residual = compute_residuals(frame)[2].max()
    proportion, correspondence = proportions[item]["B2"], analysis.grid.correspondence
    assert (
        f"B2 stands out for “{item}”: {proportion:.0%} tick it, where {proportion - residual:.0%} would be "
        "expected." in text
    )
    assert f"The map shows {correspondence.inertia.iloc[:2].sum():.0%} of how" in text


@cache
def run_with_random_grid():
    rng = np.random.default_rng(1)
    frame = simulate_market()
    frame[ITEMS] = 1 * (rng.random((len(frame), 8)) < 0.3)
    frame.loc[frame["brand"] == "B5", "a7"] = np.nan
    return Pipeline(items="a*", respondent="id", brand="brand", draws=50, percentile=99).run(frame)


def test_grid_requires_no_factors(tmp_path):
    analysis = run_with_random_grid()
    assert analysis.solution is None
    assert [section.name for section in build_report(analysis, "en").sections if section.message] == [
        "grid-1",
        "correspondence",
    ]
    analysis.save(tmp_path / "a.html")
    assert isinstance(analysis.grid.correspondence.brands, pd.DataFrame)


def test_report_claims_no_profile_difference_for_a_random_grid():
    analysis = run_with_random_grid()
    text = get_report_text(analysis)
    assert "No brand's profile differs" in text
    assert "Left out for gaps or a lack of ticks: a7." in text
    assert "stands out" not in text
    assert "there is no map" not in text
