"""Retention, extraction and rotation, against direct calculations and their own invariants."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import assert_close, get_findings, load_complete_bfi, simulate_likert

from surveyfa import Pipeline, SurveyError


def make_labelled_matrix(correlations):
    labels = [f"v{i}" for i in range(len(correlations))]
    return pd.DataFrame(correlations, labels, labels)


def test_every_rule_is_reported_with_the_fit_of_the_neighbouring_counts():
    analysis = Pipeline().run(load_complete_bfi())
    assert analysis.retention.counts == {
        "auto": 5,
        "parallel": 5,
        "kaiser": 6,
        "variance": 14,
        "map": 5,
        "ekc": 6,
    }
    assert get_findings(analysis, "rules-disagree")[0].level == "note"
    retained = Pipeline(factors=6, draws=10).run(load_complete_bfi()).solution.fit
    assert analysis.retention.fits[6] == replace(retained, calibrated_p_value=None)


def test_retention_rule_is_capped_and_excessive_factor_count_is_rejected():
    frame = simulate_likert(2, items=6)
    analysis = Pipeline(factors="variance", variance_target=0.99, draws=10).run(frame)
    assert analysis.retention.factors == 3
    assert get_findings(analysis, "factors-capped")
    with pytest.raises(SurveyError, match="at most 3"):
        Pipeline(factors=4).run(frame)


def test_a_model_that_fits_exactly_keeps_no_empty_factor():
    analysis = Pipeline(sample_size=200, factors=3, draws=10).run(
        make_labelled_matrix(0.49 + 0.51 * np.eye(8))
    )
    assert_close(analysis.solution.loadings, np.full((8, 1), 0.7), 1e-6)
    assert get_findings(analysis, "factors-capped")


def test_components_explain_more_variance_and_factors_have_smaller_residuals():
    table = Pipeline(factors=5, extraction="ml", draws=10).run(load_complete_bfi()).solution.against_pca
    assert_close(table["share"], [0.537, 0.423], 5e-4)
    assert table.loc["solution", "rmsr"] < table.loc["pca", "rmsr"]
