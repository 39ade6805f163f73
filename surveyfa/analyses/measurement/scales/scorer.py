"""The stored scorer, and the factor scores that it gives to the rows of any wave."""

import numpy as np
import pandas as pd

from surveyfa.analyses.exploration.factors.model import FactorModel
from surveyfa.analyses.exploration.scores.compute import BrandPositions, make_required_item_mask
from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.scales.means import ScaleScores
from surveyfa.core.findings import Finding
from surveyfa.core.messages import make_message, make_plural_message
from surveyfa.core.settings import Settings
from surveyfa.numerics.arrays import Bools, Floats, Ints, divide_safely
from surveyfa.numerics.correlation.moments import centre_within_respondent, sum_by_group
from surveyfa.numerics.efa.factor_scores import ScoreFormula
from surveyfa.reading.result import Responses
from surveyfa.reading.waves.scorer import ITEM_STATISTIC_COLUMNS, Scorer
from surveyfa.sample.cases import Cases, index_occasions, index_respondents
from surveyfa.sample.screening import list_screening_settings

MAX_UNSCORED_SHARE = 1 / 3
"""Above this proportion of unscored rows, results based on the scores describe only part of the sample."""


def make_scorer(
    model: FactorModel,
    formula: ScoreFormula,
    sample: SampleDescription,
    brand_positions: BrandPositions | None,
    scale_scores: ScaleScores | None,
    settings: Settings,
) -> Scorer:
    """Return a `Scorer` with everything needed to score a later wave on the same factors."""
    cases, pearson = model.cases, model.correlation.pearson
    wordings = {**cases.responses.wordings, **cases.responses.file_wordings}
    return Scorer(
        method=settings.scoring,
        codings={item: cases.responses.codings[item] for item in cases.items},
        means=pd.Series(pearson.means, cases.items),
        deviations=pd.Series(pearson.standard_deviations, cases.items),
        weights=model.make_item_frame(formula.weights),
        correlations=pd.DataFrame(formula.correlations, cases.items, cases.items),
        pattern=model.make_item_frame(formula.pattern),
        factor_correlations=model.make_factor_frame(formula.phi),
        complete_rows_only=settings.missing == "listwise",
        centred=cases.is_centred,
        respondent=settings.respondent,
        brand=settings.brand,
        wide=settings.wide,
        wave=settings.wave,
        keep_brands=tuple(settings.keep_brands),
        brand_names=settings.brand_names,
        scales={
            factor: cases.get_item_names(is_primary)
            for factor, is_primary in zip(model.factors, model.primary_loading_mask.T, strict=True)
        },
        min_answered=settings.min_answered,
        wordings={item: wordings[item] for item in cases.items},
        effective_n=pearson.effective_n,
        answers=sample.items[ITEM_STATISTIC_COLUMNS],
        distribution=sample.distribution.fillna(0),
        brand_positions=brand_positions.table if brand_positions and cases.is_centred else None,
        scale_key=scale_scores.key if scale_scores else None,
        screened_by=list_screening_settings(cases.exclusion_counts),
    )


def tabulate_factor_scores(
    scorer: Scorer, scores: Floats, cases: Cases, findings: list[Finding]
) -> pd.DataFrame:
    """Return the labelled factor scores of the source rows, and add a finding for unscored rows.

    Centred ratings are rescored by `score_wave`, which adds the mean position of each respondent's brands.
    """
    findings += make_unscored_findings(scores, cases.is_analysed, scorer.min_answered)
    if cases.is_centred:
        return score_wave(scorer, cases.responses)
    return pd.DataFrame(scores, cases.responses.data.index, scorer.pattern.columns, copy=False)


def score_wave(scorer: Scorer, responses: Responses) -> pd.DataFrame:
    """Return the (rows, factors) factor scores of `responses` by a fitted `scorer`.

    If the scorer was fitted on centred ratings, each respondent is centred on their ratings of the first
    study's brands, and the mean position of those brands is added back.
    """
    values, factors = responses.data.to_numpy(), scorer.pattern.columns
    required_items = make_required_item_mask(
        np.column_stack([scorer.pattern.index.isin(scorer.scales[factor]) for factor in factors])
    )
    correlations, pattern, phi = (
        table.to_numpy() for table in (scorer.correlations, scorer.pattern, scorer.factor_correlations)
    )
    formula = ScoreFormula(scorer.method, correlations, pattern, phi, required_items, scorer.min_answered)
    respondent_offsets: Floats | int = 0
    if scorer.brand_positions is not None and responses.brand is not None:
        # A respondent's mean is estimated from the first study's brands only, net of their positions.
        is_answered = ~np.isnan(values)
        respondent_index = index_occasions(responses, index_respondents(responses))
        is_usable = is_answered.all(axis=1) if scorer.complete_rows_only else is_answered.any(axis=1)
        row_positions = scorer.brand_positions.reindex(responses.brand.to_numpy()).to_numpy()
        is_anchor = is_usable & ~np.isnan(row_positions[:, 0])
        values = centre_within_respondent(
            respondent_index, np.where(is_usable[:, None], values, np.nan), is_anchor
        )
        respondent_offsets = _compute_respondent_means(respondent_index, row_positions, is_anchor)
    scores = formula.compute_scores(
        values, np.asarray(scorer.means), np.asarray(scorer.deviations), scorer.complete_rows_only
    )
    scores += respondent_offsets
    return pd.DataFrame(scores, responses.data.index, factors, copy=False)


def make_unscored_findings(
    scores: Floats, row_mask: Bools, min_answered: float, requires_anchor_brands: bool = False
) -> list[Finding]:
    """Return a finding on why some rows in `row_mask` lack a factor score; empty if none does."""
    if not (unscored_count := int((np.isnan(scores).any(axis=1) & row_mask).sum())):
        return []
    message = make_plural_message(
        "{count} row answers too few items for a score on some $factor (`min_answered` is {share}).",
        "{count} rows answer too few items for a score on some $factor (`min_answered` is {share}).",
        unscored_count,
        share=min_answered,
    )
    if requires_anchor_brands:
        message = make_message(
            "Rows that lack a score: {count}. A row needs enough answers (`min_answered` is {share}), and "
            "the same respondent's ratings of another brand from the first study.",
            count=unscored_count,
            share=min_answered,
        )
    return [
        Finding(
            "rows-unscored",
            message,
            level="warning" if unscored_count > MAX_UNSCORED_SHARE * row_mask.sum() else "note",
        )
    ]


def _compute_respondent_means(respondent_index: Ints, values: Floats, row_mask: Bools) -> Floats:
    """Return, for every row, the mean of `values` over its respondent's rows in `row_mask`."""
    totals = sum_by_group(respondent_index, np.where(row_mask[:, None], values, 0))
    return divide_safely(totals, np.bincount(respondent_index, row_mask)[:, None])[respondent_index]
