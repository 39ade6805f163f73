"""The studies whose printed numbers are all checked. Each is run once and cached."""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from reference_brands import BrandReference
from reference_factors import FactorReference
from support import load_bfi, load_milk_study, sort_respondents

from surveyfa import Pipeline
from surveyfa.reports.contents import build_report


class ReferenceStudy:
    """Data and settings, with the package's results and document, and the reference calculation."""

    def __init__(self, frame, **settings):
        self.frame = frame.reset_index(drop=True)
        self.settings = {"weight": "w", "respondent": "id", "best": "high", "draws": 30, "seed": 7} | settings

    @cached_property
    def results(self):
        """The results without the confirmatory model, which test_confirmatory_pages.py checks."""
        return replace(Pipeline(**self.settings).run(self.frame), confirmation=None, structures=None)

    @cached_property
    def document(self):
        return build_report(self.results, "en")

    @cached_property
    def reference_calculation(self):
        reference_class = BrandReference if "brand" in self.settings else FactorReference
        reference = reference_class(self.frame, self.settings, self.results.solution.loadings)
        reference.draw_order = sort_respondents(self.results)
        return reference


def make_questionnaire_study():
    """Return real bfi responses with simulated weights, missing values, blank rows and straight-liners."""
    rng = np.random.default_rng(0)
    items = [*(f"{s}{n}" for s in "ACN" for n in range(1, 5)), "A5", "O4", "E1"]
    frame = load_bfi().head(500)
    responses = frame[items].mask(rng.random((500, len(items))) < 0.06)
    responses.iloc[:4], responses.iloc[4:7] = np.nan, 5
    frame = responses.assign(
        id=np.arange(500),
        w=rng.uniform(0.4, 2, 500),
        gender=frame["gender"].map({1: "men", 2: "women"}).mask(frame.index % 90 == 20),
        friendly=frame["E4"].mask(frame.index % 30 == 9),
    )
    roles = {"group": "gender", "preference": "friendly", "reverse": ["A1", "C4"], "scale": (1, 6)}
    return ReferenceStudy(frame, items=items, factors=3, rotation="oblimin", bootstrap=50, **roles)


def make_brand_study():
    """Return the simulated milk drinks study, weighted, with some ratings and preferences removed."""
    (frame, roles), rng = load_milk_study(), np.random.default_rng(1)
    frame = frame[frame["id"] <= 130].sample(frac=0.9, random_state=0).sort_index()
    frame = frame.assign(
        w=rng.uniform(0.4, 2, 131)[frame["id"]], liking=frame["liking"].mask(rng.random(len(frame)) < 0.03)
    )
    names = {
        "Taste": ["rich", "tasty"],
        "Health": ["nutritious", "natural"],
        "Ease": ["available", "portable"],
    }
    extra_settings = {
        "focus": "Meadowbell",
        "group": "segment",
        "reverse": ["watery", "sugary"],
        "scale": (1, 7),
        "names": names,
    }
    return ReferenceStudy(frame, factors=3, rotation="varimax", **roles, **extra_settings)


def make_ideal_point_study():
    """Return simulated brands on correlated factors, with no focus brand and a quadratic dislike."""
    rng = np.random.default_rng(2)
    respondent_count = 70
    names = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"]
    positions = np.array([[-1.2, -1], [-0.8, 0.4], [0, -0.7], [0.2, 0.3], [0.8, 1.2], [1.2, -0.1]])
    traits = np.tile(positions, (respondent_count, 1)) + rng.normal(0, 0.5, (respondent_count * 6, 2))
    ratings = traits.repeat(4, axis=1) + rng.normal(4, 0.7, (len(traits), 8))
    ratings[:, ::2] += rng.normal(0, 0.35, (len(traits), 1))  # so that a third factor can be fitted
    frame = pd.DataFrame(ratings.round().clip(1, 7)).add_prefix("q")
    frame = frame.assign(
        id=np.arange(respondent_count).repeat(6),
        brand=names * respondent_count,
        w=rng.uniform(0.4, 2, respondent_count).repeat(6),
        dislike=((traits - [0.5, -0.3]) ** 2).sum(axis=1) + rng.normal(3, 0.6, len(traits)),
    )
    roles = {"brand": "brand", "preference": "dislike", "best": "low", "reverse": [], "scale": (1, 7)}
    return ReferenceStudy(frame, items="q*", factors=2, rotation="oblimin", **roles)


def make_one_dimension_study():
    base_study = make_ideal_point_study()
    return ReferenceStudy(
        base_study.frame, **base_study.settings | {"items": "q0:q3", "factors": 1, "rotation": "varimax"}
    )


STUDY_FACTORIES = {
    "questionnaire": make_questionnaire_study,
    "brands": make_brand_study,
    "ideal point": make_ideal_point_study,
}
STUDY_NAMES = list(STUDY_FACTORIES)
STUDY_FACTORIES["one dimension"] = make_one_dimension_study
BRAND_STUDY_NAMES = STUDY_NAMES[1:]


@cache
def get_study(name):
    return STUDY_FACTORIES[name]()
