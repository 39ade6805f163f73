"""Results compared with the stored output of psych, GPArotation, lavaan and survey."""

import numpy as np
import pandas as pd
import pytest
from support import (
    BFI_FACTOR_NAMES,
    BFI_ITEMS,
    DATA_DIRECTORY,
    R_REFERENCE,
    assert_close,
    assert_same_solution,
    load_bfi,
    load_complete_bfi,
    load_milk_study,
)

import surveyfa
from surveyfa import Pipeline


def run_pipeline(frame=None, **settings):
    return Pipeline(**{"factors": 5, "draws": 10, **settings}).run(
        load_complete_bfi() if frame is None else frame
    )


def load_weighted_bfi():
    return load_bfi().dropna(subset=BFI_ITEMS).assign(w=lambda frame: 1 + frame["A1"] % 3)


def test_item_statistics():
    table = run_pipeline(load_bfi()[BFI_ITEMS]).sample.items
    for name, expected in R_REFERENCE["description"].items():
        assert_close(table[name], expected, 1e-7)
    assert_close(table["floor"], (load_bfi()[BFI_ITEMS] == 1).sum() / load_bfi()[BFI_ITEMS].count(), 1e-12)


@pytest.mark.parametrize(
    ("name", "settings", "tolerance"),
    [
        ("pairwise", {}, 1e-8),
        ("spearman", {"correlation": "spearman"}, 1e-8),
        ("em", {"missing": "em"}, 1e-5),
        ("polychoric", {"correlation": "polychoric"}, 2e-6),
    ],
)
def test_correlations_with_missing_responses(name, settings, tolerance):
    assert_close(
        surveyfa.correlate(load_bfi()[BFI_ITEMS], **settings).matrix,
        R_REFERENCE["correlation"][name],
        tolerance,
    )


def test_weighted_and_tetrachoric_correlations():
    assert_close(
        surveyfa.correlate(load_weighted_bfi(), items=BFI_ITEMS, weight="w").matrix,
        R_REFERENCE["correlation"]["weighted"],
        1e-8,
    )
    assert_close(
        surveyfa.correlate(pd.read_csv(DATA_DIRECTORY / "ability.csv").dropna()).matrix,
        R_REFERENCE["correlation"]["tetrachoric"],
        2e-6,
    )


def test_adequacy_and_map():
    analysis = run_pipeline()
    assert_close(analysis.adequacy.kmo, R_REFERENCE["kmo"], 1e-8)
    assert_close(analysis.adequacy.msa, R_REFERENCE["msa"], 1e-8)
    bartlett = analysis.adequacy.bartlett
    assert_close(
        [bartlett.statistic, bartlett.p_value, bartlett.df], list(R_REFERENCE["bartlett"].values()), 1e-6
    )
    assert_close(analysis.retention.table["map"].head(10), R_REFERENCE["map"], 1e-8)


@pytest.mark.parametrize("matrix", R_REFERENCE["pca"])
def test_principal_components(matrix):
    pca, expected = run_pipeline(pca_matrix=matrix).pca, R_REFERENCE["pca"][matrix]
    signs = np.sign((pca.weights * np.array(expected["weights"])).sum())
    assert_close(pca.eigenvalues, expected["eigenvalues"], 1e-7)
    assert_close(pca.weights * signs, expected["weights"], 1e-7)
    assert_close(pca.scores.head(5) * signs, expected["scores"], 1e-7)
    assert_close(pca.reconstruct(25), load_complete_bfi(), 1e-9)


@pytest.mark.parametrize("extraction", R_REFERENCE["extraction"])
def test_extraction(extraction):
    assert_same_solution(
        run_pipeline(extraction=extraction, rotation="none").solution,
        R_REFERENCE["extraction"][extraction],
        2e-5,
    )


@pytest.mark.parametrize("factors", range(1, 10))
def test_maximum_likelihood_from_too_few_factors_to_too_many(factors):
    solution = run_pipeline(extraction="ml", rotation="none", factors=factors).solution
    assert_close(solution.uniquenesses, R_REFERENCE["ml_uniquenesses"][factors - 1], 5e-5)


@pytest.mark.parametrize("rotation", R_REFERENCE["rotation"])
def test_rotation(rotation):
    assert_same_solution(
        run_pipeline(extraction="ml", rotation=rotation).solution, R_REFERENCE["rotation"][rotation], 5e-6
    )


@pytest.mark.parametrize("name", R_REFERENCE["conventions"])
def test_rotation_and_extraction_conventions_match_references(name):
    conventions, method = name.split("_")
    settings = (
        {"extraction": "paf", "rotation": "none"}
        if method == "paf"
        else {"extraction": "ml", "rotation": method}
    )
    # R's varimax, which both promax variants start from, and psych's quartimax have loose tolerances.
    tolerance = {"paf": 1e-7, "promax": 3e-3, "quartimax": 1e-3}.get(method, 5e-5)
    assert_same_solution(
        run_pipeline(conventions=conventions, **settings).solution,
        R_REFERENCE["conventions"][name],
        tolerance,
    )


def test_fit_indices():
    actual = run_pipeline(extraction="ml").solution.fit
    for name, expected in R_REFERENCE["fit"].items():
        assert getattr(actual, name) == pytest.approx(expected, rel=1e-5, abs=1e-8), name


def test_a_published_matrix():
    solution = run_pipeline(
        DATA_DIRECTORY / "harman74.csv", sample_size=145, factors=4, extraction="ml"
    ).solution
    assert_close(solution.uniquenesses, R_REFERENCE["harman"]["uniquenesses"], 5e-5)
    assert_close(
        [solution.fit.chi_square, solution.fit.p_value],
        [R_REFERENCE["harman"]["STATISTIC"], R_REFERENCE["harman"]["PVAL"]],
        1e-4,
    )


@pytest.mark.parametrize(
    ("scoring", "name"),
    [
        ("regression", "Thurstone"),
        ("bartlett", "Bartlett"),
        ("tenberge", "tenBerge"),
        ("anderson-rubin", "Anderson"),
    ],
)
def test_scores(scoring, name):
    analysis = run_pipeline(extraction="ml", scoring=scoring)
    alignment = assert_same_solution(analysis.solution, R_REFERENCE["ml"], 1e-4)
    assert_close(analysis.scores.head(10) @ alignment, R_REFERENCE["ml"]["scores"][name], 3e-4)
    assert_close(analysis.reliability["determinacy"] @ abs(alignment), R_REFERENCE["ml"]["determinacy"], 1e-4)


@pytest.mark.parametrize("name", BFI_FACTOR_NAMES)
def test_reliability(name):
    analysis = run_pipeline(load_bfi()[BFI_ITEMS], names=BFI_FACTOR_NAMES)
    expected = R_REFERENCE["reliability"][name[0]]
    key = analysis.scoring_key.query("factor == @name").sort_index()
    assert_close(analysis.reliability.loc[name, "alpha"], expected["alpha"], 1e-7)
    assert_close(analysis.reliability.loc[name, "omega"], expected["omega"], 1e-5)
    assert_close(key["item_total"], expected["item_total"], 1e-7)
    assert_close(key["alpha_if_deleted"], expected["if_deleted"], 1e-7)
    assert_close(
        run_pipeline(names=BFI_FACTOR_NAMES).reliability.loc[name, ["alpha_lower", "alpha_upper"]],
        expected["interval"],
        1e-7,
    )


def assert_slopes_match(preference, alignment, expected):
    table = preference.coefficients
    assert_close(table["estimate"] @ alignment, expected["estimate"], 1e-4)
    assert_close(table["se"] @ abs(alignment), expected["se"], 1e-5)
    assert_close(table["p_value"] @ abs(alignment), expected["p_value"], 1e-4)
    assert_close(
        (table["upper"] - table["lower"]) @ abs(alignment),
        np.subtract(expected["upper"], expected["lower"]),
        1e-4,
    )
    assert_close(preference.r_squared, expected["r_squared"], 1e-6)


def test_weighted_loadings_slopes_and_group_means():
    analysis = run_pipeline(
        load_weighted_bfi(), items=BFI_ITEMS, weight="w", preference="age", group="gender"
    )
    alignment = assert_same_solution(analysis.solution, R_REFERENCE["weighted"], 5e-5)
    assert_slopes_match(analysis.preferences["age"], alignment, R_REFERENCE["weighted"])
    groups = analysis.groups
    for label, expected in zip(["1", "2"], R_REFERENCE["weighted"]["by_gender"], strict=True):
        assert_close(groups.means.loc[label] @ alignment, expected["mean"], 2e-5)
        assert_close(
            (groups.upper - groups.means).loc[label] @ abs(alignment),
            np.subtract(expected["upper"], expected["mean"]),
            1e-5,
        )


def test_unbalanced_brand_study():
    frame, study = load_milk_study()
    analysis = run_pipeline(frame.dropna(), factors=3, rotation="varimax", **study)
    alignment = assert_same_solution(analysis.solution, R_REFERENCE["milk"], 2e-5)
    preference, positions = analysis.preferences["liking"], analysis.positioning.brands
    assert_slopes_match(preference, alignment, R_REFERENCE["milk"])
    assert_close((positions - positions.mean()) @ alignment, R_REFERENCE["milk"]["positions"], 2e-5)
    assert_close(
        preference.scorecard["mean"].sort_index(), frame.dropna().groupby("brand")["liking"].mean(), 1e-12
    )
