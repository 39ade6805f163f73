"""Seeded property tests: any data and settings give consistent results or raise SurveyError.

For more seeds: SURVEYFA_SEEDS=5000 python -m pytest tests/test_random_studies.py
"""

import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from support import assert_close, get_findings, get_report_text, load_milk_study, simulate_likert

import surveyfa
from surveyfa import Pipeline, SurveyError

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:matplotlib")

SEED_COUNT = int(os.environ.get("SURVEYFA_SEEDS", "150"))
REGRESSION_SEEDS = {
    214: "one respondent rates every brand",
    905: "weights leave the first study worth four people",
    1297: "a brand without a Bartlett score",
    2389: "EM heads for a singular matrix",
}
SETTING_CHOICES = {
    "missing": ["pairwise", "pairwise", "listwise", "em"],
    "correlation": ["auto", "auto", "auto", "pearson", "spearman", "polychoric"],
    "factors": ["auto", "auto", "auto", "parallel", "kaiser", "variance", "map", "ekc", 1, 2, 3, 5],
    "pca_matrix": ["correlation", "covariance"],
    "extraction": ["auto", "minres", "ml", "paf", "principal"],
    "rotation": ["auto", "none", "varimax", "quartimax", "equamax", "promax", "oblimin", "geomin"],
    "conventions": ["default", "spss", "psych", "lavaan"],
    "scoring": ["regression", "bartlett", "anderson-rubin", "tenberge"],
    "bootstrap": [0, 0, 0, 50],
    "weight": [None, None, "w"],
    "group": [None, None, "g"],
    "preference": [None, "y", ["y", "z"]],
    "best": ["high", "low"],
    "min_answered": [None, None, 0, 1],
    "reverse": [None, None, None, "q0"],
    "names": [None, {"Named": ["q0", "-q1", "q2"]}],
    "lang": ["en", "ja", "zh-Hant"],
}


def generate_random_study(seed):
    """Return random, often degenerate, responses and random settings."""
    rng = np.random.default_rng(seed)

    def choose_option(*options):
        return options[rng.integers(len(options))]

    row_count, item_count = (
        choose_option(6, 12, 30, 60, 100, 200, 200, 500),
        choose_option(3, 4, 5, 8, 9, 12, 20),
    )
    frame = simulate_likert(
        seed, row_count, item_count, choose_option(1, 2, 3, 20), choose_option(2, 3, 5, 7, 11, 101)
    )
    if rng.random() < 0.15:
        frame = frame * choose_option(1e-6, 0.37, 1e6) + rng.normal(size=frame.shape) * choose_option(
            0, 1e-7, 1
        )
    if rng.random() < 0.15:
        frame["q1"] = frame["q0"].mask(rng.random(row_count) < choose_option(0, 0.01, 0.05), frame["q1"])
    frame = frame.mask(rng.random(frame.shape) < choose_option(0, 0, 0.02, 0.1, 0.5))
    frame["w"] = rng.lognormal(0, choose_option(0.3, 1, 3), row_count) * (
        rng.random(row_count) > choose_option(0, 0.2)
    )
    frame["y"] = (frame["q0"].rank(pct=True) * 3 + rng.normal(size=row_count)).mask(
        rng.random(row_count) < choose_option(0, 0.3)
    )
    frame["z"] = rng.integers(0, choose_option(2, 11), row_count)
    settings = {
        "items": "q*",
        "draws": 20,
        **{name: choose_option(*options) for name, options in SETTING_CHOICES.items()},
    }
    if settings["missing"] == "em":
        settings["correlation"] = "auto"
    brand_count = choose_option(1, 1, 2, 3, 6)
    frame["id"], frame["brand"] = (
        np.arange(row_count) // brand_count,
        [f"B{b % brand_count}" for b in range(row_count)],
    )
    frame["g"] = rng.choice(["a", "b", "c", None], row_count, p=[0.6, 0.3, 0.05, 0.05])[frame["id"]]
    if brand_count > 1:
        settings |= {
            "brand": "brand",
            "respondent": choose_option("id", "id", None),
            "focus": choose_option("B0", None),
            "center": choose_option(True, True, False),
        }
        frame = frame[rng.random(row_count) > choose_option(0, 0.3)]
    elif row_count <= 30 and rng.random() < 0.5:
        frame["brand"], settings = frame["id"].map("B{}".format), settings | {"brand": "brand", "focus": "B1"}
    if rng.random() < 0.3:
        scale_count = choose_option(1, 2, 3)
        scales = {f"S{s}": [f"q{j}" for j in range(s, item_count, scale_count)] for s in range(scale_count)}
        settings |= choose_option({"scales": scales}, {"holdout": 0.5}, {"scales": scales, "holdout": 0.3})
        settings["structure"] = choose_option("correlated", "correlated", "second-order", "bifactor")
        settings["estimator"] = choose_option("auto", "auto", "ml", "mlr", "wlsmv")
        settings["correlated_errors"] = choose_option(None, None, None, "q0,q2")
    if "brand" not in settings:
        settings["style"] = choose_option("report", "manuscript")
    settings["segments"] = choose_option(None, None, None, "auto", 2, 5)
    if settings["preference"]:
        settings["less_is_better"] = choose_option(None, None, "q1", "q0,q2")
    if settings.get("focus") == "B0":
        settings["competitors"] = choose_option(None, "B1")
    return frame, settings


def apply_random_design(rng, frame, settings):
    """Randomly add waves, binary items, a brand choice or an external preference to a brand study."""
    items, design = list(frame.filter(like="q")), rng.integers(5)
    if rng.random() < 0.3:
        frame[items] = (frame[items] > frame[items].median()).astype(float).where(frame[items].notna())
    if rng.random() < 0.3:
        frame["z"] = rng.choice(["B0", "B1", "B2", None], frame["id"].max() + 1)[frame["id"]]
    if design < 2:
        frame["wave"], settings["wave"] = frame["id"] % 3, "wave"
        if design:  # the same respondents return
            frame["id"], settings["group"] = frame["id"] // 3, None
    elif design == 2 and settings["preference"]:
        frame.loc[frame["id"] % 2 == 0, items] = np.nan
        settings["external_preference"] = True
    return frame, settings


def are_finite(*tables):
    return all(np.isfinite(np.asarray(table, float)).all() for table in tables)


def check_consistency(analysis):
    matrix, solution = analysis.correlation.matrix.to_numpy(), analysis.solution
    assert_close(matrix, matrix.T, 1e-12)
    assert_close(np.diag(matrix), 1, 1e-12)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-9
    assert are_finite(analysis.retention.table.drop(columns="map"), analysis.pca.loadings)
    assert analysis.adequacy.kmo is None or 0 <= analysis.adequacy.kmo <= 1
    assert (solution is None) == (analysis.retention.factors == 0)
    if (model := analysis.confirmation) and model.fit.verdict != "improper":
        assert are_finite(
            model.loadings, model.standard_errors, model.validity, model.fit.chi_square, model.fit.cfi
        )
        assert (model.uniquenesses >= 0).all()
    for result in analysis.preferences.values():
        if (table := result.item_drivers) is not None:
            assert_close(table["importance"].sum(), 1, 1e-9)
            assert table["importance"].between(table["lower"] - 1e-9, table["upper"] + 1e-9).all()
            assert 0 <= result.item_r_squared <= 1
            advised = table.loc[result.advice["item"]]
            assert (
                advised["correlation"].where(advised["clear"], 0) * result.advice["direction"].to_numpy() >= 0
            ).all()
    if segments := analysis.segments:
        assert segments.sizes.min() >= 5
        assert segments.sizes.to_dict() == segments.membership.value_counts().to_dict()
        assert are_finite(segments.centres, segments.stability)
    if solution is None:
        return
    pattern, phi = solution.loadings.to_numpy(), solution.factor_correlations.to_numpy()
    assert are_finite(pattern, phi, solution.variance)
    assert analysis.settings.scales or are_finite(analysis.reliability["determinacy"])
    assert pattern.shape[1] == analysis.retention.factors
    assert_close(solution.structure, pattern @ phi, 1e-9)
    assert_close(solution.communalities, np.diag(pattern @ phi @ pattern.T), 1e-7)
    assert_close(solution.variance["variance"].sum(), solution.communalities.sum(), 1e-6)
    assert_close(
        solution.residuals + pattern @ phi @ pattern.T + np.diag(solution.uniquenesses), matrix, 1e-7
    )
    if analysis.sample:
        assert not np.isinf(analysis.scores).any(axis=None)
        assert (
            analysis.scores.notna().any().all()
            or get_findings(analysis, "rows-unscored")[0].level == "warning"
        )
    for result in analysis.preferences.values():
        assert are_finite(result.coefficients["estimate"], result.ideal_vector)
        assert -1e-9 <= result.r_squared <= 1 + 1e-9
        assert_close(result.importance.sum(), 1, 1e-9)
        assert_close(1 if result.shares is None else result.shares.sum(), 1, 1e-9)
    if analysis.stability:
        assert (analysis.stability.lower <= analysis.stability.upper).all(axis=None)
    if analysis.positioning:
        assert are_finite(analysis.positioning.brands)
        assert all(
            are_finite(analysis.positioning.plane(*pair).brands) for pair in analysis.positioning.planes[:2]
        )


@pytest.mark.parametrize("seed", sorted({*range(SEED_COUNT), *REGRESSION_SEEDS}))
def test_a_random_study_is_consistent_or_raises_survey_error(seed, tmp_path):
    check_run(*generate_random_study(seed), seed, tmp_path)


@pytest.mark.parametrize("seed", range(SEED_COUNT // 3))
def test_a_random_brand_design_is_consistent_or_raises_survey_error(seed, tmp_path):
    frame, settings = generate_random_study(seed)
    if "respondent" in settings:
        check_run(
            *apply_random_design(np.random.default_rng([seed, 1]), frame.copy(), settings), seed, tmp_path
        )


def check_run(frame, settings, seed, tmp_path):
    original_frame = frame.copy()
    try:
        analysis = Pipeline(**settings).run(frame)
    except SurveyError:
        analysis = None
    pd.testing.assert_frame_equal(frame, original_frame)
    if analysis is None:
        return
    check_consistency(analysis)
    analysis.save(tmp_path / "results.json")
    assert json.loads((tmp_path / "results.json").read_bytes(), parse_constant=pytest.fail)
    assert len(str(analysis).splitlines()) <= 60
    assert not re.search(r"\b(nan|inf|None)\b", get_report_text(analysis))
    # New rows are scored from all their answers, and the study's own without those that are withheld.
    if analysis.scores is not None and all(
        finding.items for finding in get_findings(analysis, "respondents-withheld")
    ):
        assert_close(surveyfa.score(tmp_path / "results.json", frame), analysis.scores, 1e-6)
    if seed % 5 == 0:
        analysis.save(tmp_path / "report.html")


@pytest.mark.parametrize("seed", range(SEED_COUNT // 3))
def test_a_rounded_or_indefinite_matrix_is_consistent_or_raises_survey_error(seed, tmp_path):
    frame, settings = generate_random_study(seed)
    matrix = frame.filter(like="q").corr().fillna(0).round([1, 2, 16][seed % 3])
    matrix_setting_names = (
        "correlation",
        "factors",
        "extraction",
        "rotation",
        "conventions",
        "reverse",
        "names",
        "lang",
        "draws",
    )
    try:
        analysis = Pipeline(
            sample_size=len(frame), **{name: settings[name] for name in matrix_setting_names}
        ).run(matrix)
    except SurveyError:
        return
    check_consistency(analysis)
    analysis.save([tmp_path / "results.json", tmp_path / "report.xlsx"])


SCALE_CHOICES = {
    "where": [None, {"w": {"min": 0.3}}, {"g": ["a", "b"]}],
    "exclude": [None, "straight-liners", "outliers", "straight-liners,outliers"],
    "drop": [None, "auto", "auto", "q2", ["q3", "q0"]],
    "criteria": [None, "y", ["y", "z"]],
    "compare": [None, "g", "z"],
    "group_names": [None, None, None, {"g": {"b": "One", "a": "Two", "c": "Two"}}],
    "scales": [None, None, {"One": ["q0", "-q1", "q2"]}, {"One": ["q0:q2"], "Two": ["q3:q7"]}],
    "holdout": [None, None, None, 0.4],
}


@pytest.mark.parametrize("seed", range(SEED_COUNT // 2))
def test_random_scale_settings_are_consistent_or_raise_survey_error(seed, tmp_path):
    frame, settings = generate_random_study(seed)
    rng = np.random.default_rng(seed)
    settings |= {name: options[rng.integers(len(options))] for name, options in SCALE_CHOICES.items()}
    settings |= {"bootstrap": 0, "group": None} | ({"criteria": None} if "brand" in settings else {})
    try:
        analysis = Pipeline(**settings).run(frame)
    except SurveyError:
        return
    assert analysis.sample.accounting.sum() == len(frame)
    assert analysis.sample.accounting.min() >= 0
    dropped = [] if analysis.dropped is None else list(analysis.dropped.index)
    assert sorted([*dropped, *analysis.correlation.matrix.index]) == sorted(analysis.settings.items)
    score_paths = [] if analysis.scale_scores is None else [tmp_path / "scores.sav"]
    analysis.save([tmp_path / "results.json", tmp_path / "report.xlsx", *score_paths])
    assert json.loads((tmp_path / "results.json").read_bytes(), parse_constant=pytest.fail)
    if analysis.scorer and score_paths and not settings["exclude"]:
        rescored = surveyfa.score_scales(tmp_path / "results.json", frame, where=settings["where"])
        assert_close(rescored, analysis.scale_scores, 1e-6)


def test_enough_random_studies_have_a_solution():
    """Guard against the property tests passing only because every run raises SurveyError."""
    solution_count = 0
    for seed in range(90):
        frame, settings = generate_random_study(seed)
        try:
            solution_count += (
                Pipeline(**settings | {"bootstrap": 0, "segments": None}).run(frame).solution is not None
            )
        except SurveyError:
            continue
    assert solution_count > 24


def simulate_questionnaire(seed, categories):
    rng = np.random.default_rng(seed)
    frame = simulate_likert(seed, 400, categories=categories).mask(rng.random((400, 12)) < 0.05)
    frame = frame.assign(
        w=rng.uniform(0.5, 2, 400), g=rng.integers(0, 2, 400), y=frame.mean(axis=1) + rng.normal(size=400)
    )
    return frame, {"items": "q*", "weight": "w", "group": "g", "preference": "y"}


def load_weighted_brand_study():
    frame, settings = load_milk_study()
    return frame.assign(w=1 + frame["id"] % 3), settings | {
        "items": list(frame.columns[3:-1]),
        "weight": "w",
        "group": "segment",
    }


STUDIES = {
    "pearson": lambda: simulate_questionnaire(0, 6),
    "polychoric": lambda: simulate_questionnaire(1, 3),
    "brands": load_weighted_brand_study,
}


def assert_same_results(changed, original):
    for get_table in (
        lambda analysis: analysis.retention.table.fillna(0),
        lambda analysis: analysis.solution.loadings.sort_index(),
        lambda analysis: analysis.scores.sort_index(),
        lambda analysis: analysis.groups.congruence,
        lambda analysis: analysis.reliability[["omega", "determinacy"]],
        lambda analysis: next(iter(analysis.preferences.values())).coefficients,
        lambda analysis: analysis.positioning.brands if analysis.positioning else 0,
    ):
        assert_close(get_table(changed), get_table(original), 2e-6)


@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.parametrize(
    "transform",
    [
        lambda f: f.sample(frac=1, random_state=0),
        lambda f: f.sample(frac=1, axis=1, random_state=0),
        lambda f: f.assign(w=2 * f["w"]),
        lambda f: f.assign(**{f.columns[4]: 10 * f.iloc[:, 4]}),
    ],
    ids=["rows shuffled", "columns shuffled", "weights doubled", "an item rescaled"],
)
def test_results_are_invariant_to_order_and_rescaling(study, transform):
    frame, settings = STUDIES[study]()
    pipeline = Pipeline(draws=50, **settings)
    assert_same_results(pipeline.run(transform(frame)), pipeline.run(frame))


def test_results_do_not_depend_on_the_thread_count():
    from threadpoolctl import threadpool_limits

    pipeline, frame = Pipeline(bootstrap=300), simulate_likert(2)
    with threadpool_limits(1):
        single_threaded = pipeline.run(frame)
    multi_threaded = pipeline.run(frame)
    assert single_threaded.retention.table.equals(multi_threaded.retention.table)
    assert single_threaded.stability.lower.equals(multi_threaded.stability.lower)
