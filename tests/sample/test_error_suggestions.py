"""The remedy that an error message suggests is correct and can be run."""

import numpy as np
import pandas as pd
import pytest
from support import get_findings, simulate_likert

from surveyfa import Pipeline, SurveyError


@pytest.mark.parametrize(("sparse_item", "other_item"), [("q3", "q4"), ("q4", "q3")])
def test_error_suggests_excluding_the_item_with_fewest_responses(sparse_item, other_item):
    frame = simulate_likert(0, items=8)
    frame.loc[12:, sparse_item] = frame.loc[:11, other_item] = np.nan
    with pytest.raises(SurveyError, match=f"Leave {sparse_item} out"):
        Pipeline().run(frame)


@pytest.mark.parametrize("extra_settings", [{}, {"reverse": "p0", "scale": [0, 10]}])
def test_constant_sum_items_require_principal_extraction(extra_settings):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.multinomial(10, rng.dirichlet([2] * 5, 200))).add_prefix("p")
    with pytest.raises(SurveyError, match=r"add up to a constant \(10\).*--extraction principal"):
        Pipeline(items="p*", **extra_settings).run(frame)
    analysis = Pipeline(items="p*", extraction="principal", draws=10, **extra_settings).run(frame)
    assert "add up to a constant (10)" in str(get_findings(analysis, "singular")[0])
