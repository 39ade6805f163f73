"""Labels and the methods paragraph match the analysis that ran. The data are simulated, except bfi's."""

import numpy as np
import pandas as pd
from support import get_report_text, load_bfi, simulate_factor_model

from surveyfa import Pipeline
from surveyfa.document.tables import Table
from surveyfa.reports.contents import build_report


def test_an_item_on_no_scale_is_listed_outside_the_alpha_bands():
    frame = simulate_factor_model(0, 500, [4, 4])[0].assign(q8=np.random.default_rng(1).integers(1, 6, 500))
    analysis = Pipeline(factors=2, draws=10).run(frame)
    document = build_report(analysis, "en")
    table = document.get_blocks_by_name(Table)["loadings"]
    assert list(table.bands) == [0, 4, 8, 9]
    assert document.voice(table.bands[8]).startswith("On no scale")
    assert table.columns[0].cells[8].value == "q8"


def test_the_sum_of_squared_loadings_heading_is_used_only_for_that_statistic():
    for rotation in ("varimax", "oblimin"):
        analysis = Pipeline(items="A1:O5", factors=5, rotation=rotation, draws=10).run(load_bfi())
        heading, values = list(analysis.table("variance").items())[1]
        is_sum_of_squares = np.allclose(values, (analysis.solution.loadings**2).sum())
        assert (heading == "Sum of squared loadings") == is_sum_of_squares == (rotation == "varimax")


def test_the_methods_report_missing_codes_excluded_rows_and_fit():
    frame = load_bfi().loc[:, "N1":"N5"].fillna(-99)
    frame.iloc[:3] = np.nan
    text = get_report_text(Pipeline(draws=10).run(frame)).partition("We analysed")[2]
    for claim in (
        "Rows left out: 3 of 2,800.",
        "treated as missing: −99.",
        "RMSEA =",
        "The exploratory model fits poorly.",
        "Alpha was .81.",
    ):
        assert claim in text


def test_the_methods_report_no_problem_for_complete_data_that_fit():
    complete_data_text = get_report_text(
        Pipeline(draws=10).run(simulate_factor_model(0, 400, [6])[0])
    ).partition("We analysed")[2]
    complete_data_text = complete_data_text.partition("The analysis was run")[0]
    assert not any(
        claim in complete_data_text for claim in ("left out", "missing", "poor", "under .70", "scaled")
    )


def test_a_reduced_factor_count_is_not_reported_as_requested():
    pattern = np.full((8, 1), 0.6)
    matrix = pattern @ pattern.T + 0.64 * np.eye(8)
    analysis = Pipeline(sample_size=300, factors=3, draws=10).run(
        pd.DataFrame(matrix).add_prefix("q").add_prefix("q", axis=0)
    )
    assert analysis.retention.factors < 3
    assert "as requested" not in get_report_text(analysis)
