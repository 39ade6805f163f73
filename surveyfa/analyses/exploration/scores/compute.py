"""Factor scores of the analysed rows, and the brands' mean scores."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.core.errors import SurveyError
from surveyfa.core.messages import format_list
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.numerics.positioning.effects import BrandMeans
from surveyfa.sample.panel import BrandPanel


class BrandPositions(NamedTuple):
    """The brands' mean factor scores. `table` is (brands, factors)."""

    panel: BrandPanel
    means: BrandMeans
    table: pd.DataFrame


def derive_score_formula(model: FactorModel, settings: Settings) -> ScoreFormula:
    """Return the factor score formula of `model` for the method `settings.scoring`.

    Scores weight the responses as coded, so a polychoric pattern is first attenuated from the latent response
    variables to the observed ones.
    """
    correlation = model.correlation
    pattern = model.pattern
    required_items = make_required_item_mask(model.primary_loading_mask)
    if correlation.categories:
        latent_covariances = np.array([item.latent_covariance for item in correlation.categories])
        pattern = pattern * (latent_covariances / correlation.pearson.standard_deviations)[:, None]
    return ScoreFormula(
        settings.scoring,
        correlation.scoring_matrix,
        pattern,
        model.phi,
        required_items,
        settings.min_answered,
    )


def compute_factor_scores(model: FactorModel, formula: ScoreFormula, settings: Settings) -> Floats | None:
    """Return the (rows, factors) scores that later analyses use, or None if there are no rows.

    They are computed from the values that were correlated, so scores of centred ratings exclude each
    respondent's mean.
    """
    if not model.cases.row_count:
        return None
    pearson, complete_rows_only = model.correlation.pearson, settings.missing == "listwise"
    return formula.compute_scores(
        model.cases.values, pearson.means, pearson.standard_deviations, complete_rows_only
    )


def compute_brand_positions(panel: BrandPanel, model: FactorModel, scores: Floats) -> BrandPositions:
    """Return each brand's mean factor scores; raise SurveyError if one has too few scored raters."""
    means = panel.estimate_adjusted_means(scores)
    if unscored_brands := list(panel.brands[means.rater_counts < panel.min_cell_size]):
        raise SurveyError(
            f"Too few respondents answered enough items about {format_list(unscored_brands)} to be scored on "
            "every factor. Lower `min_answered`, set `scoring='regression'`, or exclude those brands with "
            "`keep_brands`."
        )
    return BrandPositions(panel, means, pd.DataFrame(means.means, panel.brands, model.factors))


def make_required_item_mask(primary_loading_mask: Bools) -> Floats:
    """Return the (items, factors) 0/1 mask of the items that count towards `min_answered`.

    These are a factor's primary items, or all items if it has no salient primary loading.
    """
    return (primary_loading_mask | ~primary_loading_mask.any(axis=0)).astype(float)
