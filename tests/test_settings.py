import pickle

import numpy as np
import pytest
from support import simulate_likert

from surveyfa import Pipeline, SurveyError


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"rotaton": "promax"}, "Did you mean 'rotation'"),
        ({"rotation": "varimx"}, "varimax"),
        ({"factors": 0}, "`factors`"),
        ({"factors": 2.5}, "`factors`"),
        ({"bootstrap": True}, "`bootstrap`"),
        ({"bootstrap": 5}, "at least 50"),
        ({"draws": 10**9}, "`draws`"),
        ({"variance_target": 80}, "`variance_target`"),
        ({"percentile": float("nan")}, "`percentile`"),
        ({"scale": [6, 1]}, "response range"),
        ({"scale": 5}, "response range"),
        ({"answers": ["Yes", "Yes"]}, "distinct response labels"),
        ({"names": {"Empty": []}}, "`names`"),
        ({"names": ["One", "Two"]}, "`names`"),
        ({"names": {" ": ["q1"]}}, "`names`"),
        ({"encoding": "klingon"}, "`encoding`"),
        ({"templates": "no such directory"}, "`templates`"),
        ({"wide": "{brand}"}, "{item}"),
        ({"brand": "b", "wide": "{brand}_{item}"}, "not both"),
        ({"focus": "Ours"}, "brand study"),
        ({"missing": "em", "correlation": "polychoric"}, "Pearson"),
        ({"sample_size": 200, "bootstrap": 100}, "`bootstrap` needs"),
    ],
)
def test_the_constructor_names_an_invalid_setting(settings, expected_message):
    with pytest.raises(SurveyError, match=expected_message):
        Pipeline(**settings)


def test_settings_are_normalised_for_case_and_type():
    pipeline = Pipeline(
        rotation="Varimax",
        extraction="ML",
        lang="zh-hant",
        factors=np.int64(3),
        focus=7,
        brand="b",
        weight=None,
    )
    assert (pipeline.rotation, pipeline.extraction, pipeline.lang) == ("varimax", "ml", "zh-Hant")
    assert (pipeline.factors, pipeline.focus) == (3, "7")


def test_a_pipeline_and_its_results_are_immutable():
    pipeline = Pipeline(draws=10)
    with pytest.raises(ValueError, match="frozen"):
        pipeline.draws = 20
    with pytest.raises(AttributeError):
        pipeline.run(simulate_likert(0)).solution = None


def test_the_resolved_settings_reproduce_the_run():
    first = Pipeline(draws=10).run(simulate_likert(1))
    assert (first.settings.extraction, first.settings.correlation, len(first.settings.items)) == (
        "minres",
        "pearson",
        12,
    )
    assert Pipeline(**first.settings.model_dump()).run(simulate_likert(1)).scores.equals(first.scores)


def test_an_analysis_can_be_pickled():
    analysis = Pipeline(draws=10).run(simulate_likert(2))
    assert pickle.loads(pickle.dumps(analysis)).pca.scores.equals(analysis.pca.scores)
