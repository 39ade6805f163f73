"""Building a CFA model from settings: the scoring key, row selection, the estimator and invalid input."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import (
    BFI_CSV,
    BFI_SCALES,
    MARKET_SETTINGS,
    ROOT,
    THREE_SCALES,
    assert_close,
    get_findings,
    load_bfi,
    run_cli,
    simulate_factor_model,
    simulate_market,
)

from surveyfa import Pipeline, SurveyError, confirm

LAVAAN_MODELS = json.loads((ROOT / "tests/reference/confirmatory.json").read_bytes())["models"]
REVERSED_ITEMS = ["A1", "C4", "C5", "E1", "E2", "O2", "O5"]
UNMODIFIED_BFI_MODELS = [
    name
    for name, reference in LAVAAN_MODELS.items()
    if reference["case"]["source"] == "bfi"
    and not any(map(reference["case"].get, ["thresholds", "missing_share"]))
]


def simulate_responses(seed=0, row_count=600, **options):
    return simulate_factor_model(seed, row_count, [4, 4, 4], **options)[0]


def get_estimate_and_standard_error(model, lavaan_label):
    """Return the estimate and standard error (None for a uniqueness) of the parameter `lavaan_label`."""
    left, operator, right = lavaan_label.split()
    if operator == "=~" and right in model.keys.columns:
        return model.general_loadings[right], model.general_errors[right]
    if operator == "=~":
        return model.loadings[left][right], model.standard_errors[left][right]
    if left in model.loadings.columns:
        return model.factor_correlations[left][right], model.correlation_errors[left][right]
    if left == right:
        return model.uniquenesses[left], None
    pairs = model.correlated_errors
    return tuple(pairs[pairs["first"].isin([left, right]) & pairs["second"].isin([left, right])].iloc[0, 2:])


@pytest.mark.parametrize("name", UNMODIFIED_BFI_MODELS)
def test_raw_responses_reproduce_lavaan_results_for_keyed_responses(name):
    case, expected = LAVAAN_MODELS[name]["case"], LAVAAN_MODELS[name]
    items = [item for scale in case["scales"].values() for item in scale]
    frame = load_bfi().dropna(subset=items if case.get("complete") else []).head(case["rows"])
    scales = {
        scale: ["-" * (item in REVERSED_ITEMS) + item for item in scale_items]
        for scale, scale_items in case["scales"].items()
    }
    model_settings = {"correlated_errors": case.get("errors", []), "structure": case["structure"]}
    model = confirm(
        frame, scales=scales, estimator=case["estimator"], weight=case.get("weight"), **model_settings
    )
    for fit_index, value in expected["fit"].items():
        assert getattr(model.fit, fit_index) == pytest.approx(value, rel=1e-4, abs=2e-4), fit_index
    for parameter_label, estimate, standard_error in zip(*expected["solution"].values(), strict=True):
        actual = get_estimate_and_standard_error(model, parameter_label)
        assert_close(
            [actual[0], standard_error if actual[1] is None else actual[1]], [estimate, standard_error], 1e-4
        )
    top_modifications = model.modifications.head(5)
    assert [set(pair) for pair in top_modifications[["left", "right"]].to_numpy()] == [
        set(row.split()[::2]) for row in expected["modifications"]["name"][:5]
    ]


def test_item_is_reversed_once_whichever_setting_reverses_it():
    minus_prefix_model = confirm(load_bfi().head(500), scales={"Agree": BFI_SCALES["Agree"]})
    for entries in (BFI_SCALES["Agree"], ["A1:A5"]):
        model = confirm(load_bfi().head(500), scales={"Agree": entries}, reverse="A1")
        assert_close(model.loadings, minus_prefix_model.loadings, 1e-8)
        assert list(model.keys["Agree"]) == [-1, 1, 1, 1, 1]


def test_item_shared_by_two_scales_uses_the_key_of_each():
    scales = {"Extra": [*BFI_SCALES["Extra"], "-N4"], "Neuro": ["N*"]}
    model = confirm(load_bfi(), scales=scales)
    assert model.loadings["Extra"]["N4"] < 0 < model.loadings["Neuro"]["N4"]
    for scale in scales:
        is_scale_item = model.keys[scale] != 0
        true_variance = model.loadings[scale].abs().sum() ** 2
        assert_close(
            model.validity["composite_reliability"][scale],
            true_variance / (true_variance + model.uniquenesses[is_scale_item].sum()),
            1e-12,
        )
        assert_close(model.validity["ave"][scale], (model.loadings[scale][is_scale_item] ** 2).mean(), 1e-12)


def test_htmt_matches_its_definition():
    correlations = simulate_responses().corr().abs().where(~np.eye(12, dtype=bool))
    x, y = slice("q0", "q3"), slice("q4", "q7")
    expected = correlations.loc[x, y].mean(axis=None) / np.sqrt(
        correlations.loc[x, x].mean(axis=None) * correlations.loc[y, y].mean(axis=None)
    )
    assert_close(confirm(simulate_responses(), scales=THREE_SCALES).htmt["X"]["Y"], expected, 1e-12)


def test_default_estimator_depends_on_the_data_type():
    assert confirm(simulate_responses(), scales=THREE_SCALES).estimator == "mlr"
    assert confirm(simulate_responses().clip(2, 4) - 1, scales=THREE_SCALES).estimator == "wlsmv"
    from_matrix = confirm(
        simulate_responses().assign(q0=lambda d: 6 - d["q0"]).corr(),
        scales=THREE_SCALES | {"X": ["-q0", "q1:q3"]},
        sample_size=600,
    )
    assert from_matrix.estimator == "ml"
    assert_close(
        from_matrix.loadings,
        confirm(simulate_responses(), scales=THREE_SCALES, estimator="ml").loadings,
        1e-6,
    )


def test_exploratory_and_holdout_samples_are_disjoint():
    frame = simulate_responses(row_count=801).assign(g=["a"] * 600 + ["b"] * 201)
    analysis = Pipeline(items="q*", holdout=0.4, group="g", draws=20).run(frame)
    is_holdout = analysis.holdout
    assert_close(is_holdout.groupby(frame["g"]).sum(), [240, 80.4], 1)
    exploratory_analysis = Pipeline(items="q*", draws=20).run(frame[~is_holdout])
    assert_close(analysis.solution.loadings, exploratory_analysis.solution.loadings, 1e-8)
    assert_close(analysis.adequacy.kmo, exploratory_analysis.adequacy.kmo, 1e-12)
    scales = {factor: list(key.index) for factor, key in exploratory_analysis.scoring_key.groupby("factor")}
    assert_close(analysis.confirmation.loadings, confirm(frame[is_holdout], scales=scales).loadings, 1e-8)
    assert list(analysis.confirmation.rows) == list(is_holdout)
    assert analysis.confirmation.invariance.sizes.sum() == is_holdout.sum()
    assert analysis.scores.notna().all(axis=None)
    assert not is_holdout.equals(
        Pipeline(items="q*", holdout=0.4, group="g", draws=20, seed=1).run(frame).holdout
    )


def test_json_contains_no_row_level_data(tmp_path):
    Pipeline(holdout=0.5, draws=20).run(simulate_responses(row_count=777)).save(tmp_path / "a.json")

    def collect_lengths(node):
        children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else None
        return (
            []
            if children is None
            else [len(children), *(n for child in children for n in collect_lengths(child))]
        )

    assert max(collect_lengths(json.loads((tmp_path / "a.json").read_bytes()))) < 300


def test_alternative_structures_match_separately_fitted_models():
    frame = load_bfi().head(800)
    table = Pipeline(scales=BFI_SCALES, estimator="ml", draws=10).run(frame).structures
    for structure in ("correlated", "second-order", "bifactor"):
        assert_close(
            table["chi_square"][structure],
            confirm(frame, scales=BFI_SCALES, estimator="ml", structure=structure).fit.chi_square,
            1e-4,
        )
    single_scale = {"All": [item for items in BFI_SCALES.values() for item in items]}
    assert_close(
        table["chi_square"]["one factor"],
        confirm(frame, scales=single_scale, estimator="ml").fit.chi_square,
        1e-4,
    )
    nested_comparisons = table.dropna(subset="against")
    assert_close(
        nested_comparisons["delta_chi_square"],
        abs(nested_comparisons["chi_square"] - table["chi_square"][nested_comparisons["against"]].to_numpy()),
        1e-6,
    )


def test_improper_model_is_never_selected_as_best():
    matrix = pd.DataFrame([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], list("abc"), list("abc"))
    analysis = Pipeline(scales={"A": list("abc")}, sample_size=300).run(matrix)
    assert get_findings(analysis, "improper-solution")[0].items == ("a",)
    assert analysis.confirmation.fit.verdict == "improper"
    assert not analysis.structures["best"].any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scales": {"X": ["q0:q3", "q99"]}}, "`scales` names 'q99'"),
        (
            {"scales": THREE_SCALES, "items": "q0:q7"},
            "`scales` names 'q8', but there is no such column among",
        ),
        ({"scales": THREE_SCALES | {"Z": ["q8"]}}, "'Z' in `scales` needs at least two"),
        (
            {"scales": {"X": ["q0:q2"]}, "correlated_errors": "q0,q1"},
            "not identified: it has more parameters",
        ),
        ({"scales": {"X": ["q0:q5"], "Y": ["q0:q5"]}}, "not identified: the data do not determine"),
        ({"scales": {"X": ["q0:q3"], "Y": ["q4:q7"]}, "structure": "second-order"}, "at least three scales"),
        ({"scales": THREE_SCALES, "correlated_errors": [["q0", "w"]]}, "`correlated_errors` names 'w'"),
        ({"scales": THREE_SCALES, "correlated_errors": "q0 ~~ q0"}, "with itself"),
        ({"scales": THREE_SCALES, "correlated_errors": ["q0"]}, "list pairs of items"),
        ({"scales": THREE_SCALES, "estimator": "ml", "weight": "w"}, "invalid standard errors.*Use `'mlr'`"),
        ({"scales": {"X": ["q0:q2", "w"]}, "estimator": "wlsmv"}, "short rating scales, unlike w"),
        ({"scales": THREE_SCALES | {"General": ["q0:q11"]}, "structure": "bifactor"}, "Rename that scale"),
        ({"items": "q*", "holdout": 0.01}, "each part needs more than the 12 items"),
        ({"items": "q*", "structure": "bifactor"}, "set `scales` or `holdout`"),
        ({"items": "q*"}, "no model to confirm"),
    ],
)
def test_invalid_model_error_states_the_cause(settings, message):
    with pytest.raises(SurveyError, match=message):
        confirm(simulate_responses().assign(w=np.linspace(0.5, 2, 600)), **settings)


def test_oversized_model_is_rejected_before_fitting():
    frame, tasks = simulate_factor_model(0, 400, [152])[0], []
    with pytest.raises(SurveyError, match="150 items"):
        Pipeline(scales={"All": ["q*"]}, estimator="wlsmv").run(
            frame, progress=lambda task, *_: tasks.append(task)
        )
    assert not {"Fitting the confirmatory model", "Parallel analysis"} & set(tasks)


@cache
def run_brand_study_with_scales():
    return Pipeline(**MARKET_SETTINGS | {"names": {}}, scales={"Rich": ["a0:a3"], "Light": ["a4:a7"]}).run(
        simulate_market()
    )


def test_cfa_is_skipped_with_several_rows_per_respondent():
    analysis = run_brand_study_with_scales()
    assert analysis.confirmation is None
    assert list(analysis.positioning.brands.columns) == list(analysis.reliability.index) == ["Rich", "Light"]


def test_skipped_cfa_message_requires_one_row_per_respondent():
    analysis = run_brand_study_with_scales()
    assert "one row for each respondent" in str(get_findings(analysis, "not-confirmed")[0])


def test_cli_accepts_a_cfa_model(tmp_path):
    flags = [
        "--scales",
        "Agree=-A1,A2:A5",
        "--scales",
        "Neuro=N*",
        "--correlated-errors",
        "N1,N2",
        "--draws",
        10,
    ]
    assert run_cli("run", BFI_CSV, *flags, "-o", tmp_path / "a.json").returncode == 0
    stored = json.loads((tmp_path / "a.json").read_bytes())["confirmation"]
    assert stored["fit"]["df"] == 33
    assert stored["keys"]["data"][0] == [-1, 0]


def test_dropping_an_item_removes_its_correlated_error():
    model = confirm(
        simulate_responses(), scales=THREE_SCALES, correlated_errors=["q0,q4", "q1,q5"], drop="q0"
    )
    assert model.correlated_errors[["first", "second"]].to_numpy().tolist() == [["q1", "q5"]]


def test_group_and_compare_follow_a_labelled_columns_codes(tmp_path):
    path, frame = tmp_path / "answers.sav", simulate_responses().assign(sex=[2, 1] * 300)
    pyreadstat.write_sav(frame, path, variable_value_labels={"sex": {1: "Men", 2: "Girls"}})
    analysis = Pipeline(scales=THREE_SCALES, group="sex", compare="sex", draws=10).run(path)
    tables = analysis.groups.means, analysis.confirmation.invariance.sizes, analysis.comparisons["sex"].means
    assert [list(table.index) for table in tables] == [["Men", "Girls"]] * 3
