"""The confirmatory pages' numbers match the results, which other tests compare with lavaan's."""

from functools import cache

import numpy as np
import pytest
from printed import (
    assert_printed_numbers,
    assert_values_match,
    draw_panels,
    extract_field_numbers,
    get_numeric_values,
    get_table_cells,
    iter_messages,
)
from support import BFI_SCALES, load_bfi

from surveyfa import Pipeline
from surveyfa.analyses.measurement.confirmation import pages
from surveyfa.reports.contents import build_report

STRUCTURES = ["correlated", "second-order", "bifactor"]
FIT_FIELD_BY_HEADING = {"χ²": "chi_square", "df": "df", "CFI": "cfi", "RMSEA": "rmsea", "SRMR": "srmr"}


@cache
def run_confirmatory_study(structure):
    scales = {name: BFI_SCALES[name] for name in ("Agree", "Care", "Extra", "Neuro")}
    model_settings = {"structure": structure, "correlated_errors": "N1,N2", "holdout": 0.7}
    results = Pipeline(scales=scales, group="gender", draws=10, **model_settings).run(load_bfi())
    return results, results.confirmation, build_report(results, "en")


def assert_table(document, name, expected):
    actual = get_numeric_values(get_table_cells(document, name))
    assert sorted(actual.columns) == sorted(expected)
    for heading, column in expected.items():
        assert_values_match(actual[heading].to_numpy(), np.asarray(column, float), f"{name}: {heading}")


@pytest.mark.parametrize("structure", STRUCTURES)
def test_tables_match_the_results(structure):
    results, confirmation, document = run_confirmatory_study(structure)
    fit_fields = FIT_FIELD_BY_HEADING | {
        "TLI": "tli",
        "90% CI, lower": "rmsea_lower",
        "90% CI, upper": "rmsea_upper",
        "BIC": "bic",
    }
    assert_table(
        document, "structures", {heading: results.structures[name] for heading, name in fit_fields.items()}
    )
    assert_values_match(
        results.structures.loc[structure, list(fit_fields.values())].astype(float),
        [getattr(confirmation.fit, n) for n in fit_fields.values()],
    )
    loading_columns = {
        "Loading": confirmation.loadings.iloc[:, :4].sum(axis=1),
        "SE": confirmation.standard_errors.iloc[:, :4].sum(axis=1),
    }
    if structure == "bifactor":
        loading_columns = {
            f"Specific factor: {heading}": column for heading, column in loading_columns.items()
        }
        loading_columns |= {
            "General factor: Loading": confirmation.loadings["General"],
            "General factor: SE": confirmation.standard_errors["General"],
        }
    assert_table(
        document, "confirmed-loadings", loading_columns | {"Error variance": confirmation.uniquenesses}
    )
    validity_matrix = {
        str(j + 1): [
            confirmation.htmt.iloc[i, j]
            if i < j
            else confirmation.factor_correlations.iloc[i, j]
            if i > j
            else confirmation.validity["ave"].iloc[i] ** 0.5
            for i in range(4)
        ]
        for j in range(4)
    }
    assert_table(
        document,
        "validity",
        {"CR": confirmation.validity["composite_reliability"], "AVE": confirmation.validity["ave"]}
        | validity_matrix,
    )
    top_modifications = confirmation.modifications.head(8)
    assert_table(
        document,
        "modifications",
        {"Index": top_modifications["index"], "Expected estimate": top_modifications["change"]},
    )
    assert_table(document, "confirmed-residuals", dict(confirmation.residuals.items()))


def test_invariance_tables_match_the_results():
    _, confirmation, document = run_confirmatory_study("correlated")
    invariance = confirmation.invariance
    deltas = {
        "Δχ²": "delta_chi_square",
        "Δdf": "delta_df",
        "p": "delta_p_value",
        "ΔCFI": "delta_cfi",
        "RMSEA of Δ": "rmsea_d",
    }
    assert_table(
        document,
        "invariance",
        {heading: invariance.table[name] for heading, name in (FIT_FIELD_BY_HEADING | deltas).items()},
    )
    full_invariance_rows = invariance.table.iloc[:4]
    assert_values_match(
        full_invariance_rows[["delta_cfi", "delta_rmsea", "delta_df"]].to_numpy()[1:],
        full_invariance_rows[["cfi", "rmsea", "df"]].diff().to_numpy()[1:],
    )
    latent_mean_columns = {
        "Difference": invariance.latent_means,
        "95% CI, lower": invariance.means_lower,
        "95% CI, upper": invariance.means_upper,
    }
    assert_table(
        document,
        "latent-means",
        {f"gender: 2: {heading}": table.loc["2"] for heading, table in latent_mean_columns.items()},
    )


@pytest.mark.parametrize("structure", STRUCTURES)
def test_sentences_match_the_results(structure):
    results, confirmation, _ = run_confirmatory_study(structure)
    fit = confirmation.fit
    invariance = confirmation.invariance
    loadings = confirmation.loadings.iloc[:, :4].where(confirmation.keys != 0)
    holdout_rows = load_bfi()[results.holdout]
    fit_indices = [
        fit.df,
        fit.chi_square,
        fit.p_value,
        fit.cfi,
        fit.tli,
        fit.rmsea,
        fit.rmsea_lower,
        fit.rmsea_upper,
        fit.srmr,
    ]
    structure_by_label = {
        label: name
        for name, label in zip(
            results.structures.index,
            ["the one-factor model", "", "the second-order model", "the bifactor model"],
            strict=True,
        )
    }
    expected = {
        "{model} {verdict}": lambda fields: [4, *fit_indices],
        "fitted to the {n}": lambda fields: [len(holdout_rows)],
        "Base: ": lambda fields: [len(holdout_rows)],
        "We split": lambda fields: [2800 - len(holdout_rows), len(holdout_rows)],
        "against {other}": lambda fields: results.structures.loc[
            structure_by_label[str(fields["one"])], ["delta_df", "delta_chi_square", "delta_p_value"]
        ],
        "the decision is based on {p:p}": lambda fields: [
            invariance.table["delta_calibrated_p_value"][str(fields["level"])]
        ],
        "loadings on their": lambda fields: [loadings.min(axis=None), loadings.max(axis=None)],
        "(ECV)": lambda fields: [confirmation.ecv, confirmation.omega_hierarchical],
        "reliability ranged": lambda fields: confirmation.validity["composite_reliability"].agg(
            ["min", "max"]
        ),
        "No HTMT": lambda fields: [confirmation.htmt.to_numpy()[np.triu_indices(4, 1)].max()],
        "on the general factor": lambda fields: np.column_stack(
            [confirmation.general_loadings, confirmation.general_errors]
        ).ravel(),
        "Correlated errors": lambda fields: confirmation.correlated_errors.iloc[0, 2:],
        "Groups: ": lambda fields: (
            holdout_rows["gender"].value_counts().sort_index().reset_index().to_numpy().ravel()
        ),
        "In latent means": lambda fields: [
            2,
            1,
            *invariance.latent_means.loc["2"][invariance.means_differ.loc["2"]],
        ],
        "{name}: {items}": lambda fields: [2],
        "from “{first}”, in": lambda fields: [1],
        "estimated by": lambda fields: [],
    }
    for message in filter(
        extract_field_numbers,
        iter_messages(
            [*pages.make_lead_sections(results), *pages.describe_methods(results, lambda text, _: text)]
        ),
    ):
        check = next((check for phrase, check in expected.items() if phrase in message.template), None)
        assert check, f"no check names: {message}"
        assert_printed_numbers(extract_field_numbers(message), check(message.values))
    [poor_fit_finding] = [
        finding for finding in results.findings if finding.code == "poor-fit" and finding.items
    ] or [None]
    assert (poor_fit_finding is None) == (fit.verdict != "poor")
    if poor_fit_finding:
        assert_printed_numbers(
            extract_field_numbers(poor_fit_finding.message), [fit.cfi, fit.rmsea, fit.srmr]
        )


def test_the_first_page_matches_the_fit_indices():
    _, confirmation, document = run_confirmatory_study("correlated")
    verdict, *_ = document.sections[0].blocks
    assert_printed_numbers(
        extract_field_numbers(verdict.text[0][0]),
        [4, confirmation.fit.cfi, confirmation.fit.rmsea, confirmation.fit.srmr],
    )
    [tiles] = [block.tiles for block in document.sections[0].blocks if hasattr(block, "tiles")]
    assert_printed_numbers(
        " ".join(value for value, _ in tiles),
        [2800, 20, confirmation.fit.cfi, confirmation.fit.rmsea, confirmation.fit.srmr],
    )


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_path_diagram_matches_the_estimates(structure):
    _, confirmation, document = run_confirmatory_study(structure)
    [panel] = draw_panels(document, "paths")
    general = confirmation.loadings["General"] if structure == "bifactor" else confirmation.general_loadings
    structural_estimates = (
        confirmation.factor_correlations.to_numpy()[np.triu_indices(4, 1)] if general is None else general
    )
    error_estimates = (
        []
        if structure == "bifactor"
        else [*confirmation.uniquenesses, *confirmation.correlated_errors["correlation"]]
    )
    assert_printed_numbers(
        " ".join(text.get_text() for text in panel.texts),
        [*confirmation.loadings.iloc[:, :4].sum(axis=1), *structural_estimates, *error_estimates],
    )
    y_positions = [text.get_position()[1] for text in panel.texts]
    assert [text.get_text()[:2] for text in panel.texts[:20]] == list(confirmation.keys.index)
    assert list(np.argsort(y_positions[:20])) == list(np.argsort(y_positions[24:44]))
