"""Scoring new rows with the model of an earlier analysis."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from surveyfa.analyses.measurement.scales.means import compute_keyed_means
from surveyfa.analyses.measurement.scales.scorer import make_unscored_findings, score_wave
from surveyfa.analysis import Analysis
from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import SCORING_SETTINGS, Settings
from surveyfa.numerics.threads import allocate_worker_threads
from surveyfa.reading import read_wave
from surveyfa.reading.formats.opening import Source
from surveyfa.reading.result import Responses
from surveyfa.reading.waves.scorer import Scorer
from surveyfa.writers.results_json import load_scorer

type AnalysisSource = Analysis | str | PathLike[str]
"""An analysis, or the path of its results JSON."""


class ScoredWave(NamedTuple):
    """A later wave's responses, with their factor scores and any scale scores."""

    responses: Responses
    scores: pd.DataFrame
    scale_scores: pd.DataFrame | None


def score(analysis: AnalysisSource, source: Source, **settings: Any) -> pd.DataFrame:
    """Compute factor scores for new rows with the model of an earlier analysis.

    The rows are read with that analysis's items, codings and brand layout, and scored with its means,
    standard deviations and weights. Nothing is refitted, so the scores are comparable across waves.

    Parameters
    ----------
    analysis : Analysis, str or path-like
        The earlier analysis, or the path of its results JSON.
    source : str, path-like or pandas.DataFrame
        The new data, in any format that `Pipeline.run` reads.
    **settings
        How to read `source`: `sheet`, `encoding`, `delimiter`, `check_wave`, `missing_values`, `answers`,
        `respondent`, `brand`, `wide`, `brand_names`, `where` and `min_answered`. The earlier analysis's
        `where` and `exclude` are not applied again.

    Returns
    -------
    pandas.DataFrame
        A column for each factor, and a row for each source row (with `wide`, for each respondent and
        brand). A score is NaN where the row answers too few items (`min_answered`).

    Raises
    ------
    SurveyError
        If `analysis` retained no factor, came from a correlation matrix or is not a valid results file; if
        a setting is invalid or not listed above; if `source` cannot be read or lacks an item; or if its
        wordings, scale or direction differ from the earlier data's, unless `check_wave=False`.

    See Also
    --------
    score_scales : The scale scores of new rows.

    Examples
    --------
    The original file serves as the later wave here.

    >>> import surveyfa
    >>> path = "examples/personality/bfi.csv"
    >>> analysis = surveyfa.Pipeline(items="A1:O5", factors=5).run(path)
    >>> scores = surveyfa.score(analysis, path)
    >>> scores.shape
    (2800, 5)
    >>> list(scores.columns)
    ['F1', 'F2', 'F3', 'F4', 'F5']
    """
    return read_and_score(analysis, source, _validate_scoring_settings(settings)).scores


def score_scales(analysis: AnalysisSource, source: Source, **settings: Any) -> pd.DataFrame:
    """Compute scale scores for new rows with the scoring key of an earlier analysis.

    A scale score is the mean of the scale's keyed items. A row with missing responses gets the mean of its
    item-centred responses plus the scale's mean, so its score can lie slightly outside the response range.

    Parameters
    ----------
    analysis : Analysis, str or path-like
        The earlier analysis, or the path of its results JSON.
    source : str, path-like or pandas.DataFrame
        The new data, in any format that `Pipeline.run` reads.
    **settings
        How to read `source`. They are the same as for `score`.

    Returns
    -------
    pandas.DataFrame
        The columns of the earlier analysis's `scale_scores`, and a row for each source row (with `wide`,
        for each respondent and brand). A score is NaN where the row answers too few of the scale's items
        (`min_answered`).

    Raises
    ------
    SurveyError
        If `analysis` has no scale because no item loads on a factor, and in every case listed for `score`.

    See Also
    --------
    score : The factor scores of new rows.

    Examples
    --------
    The original file serves as the later wave here.

    >>> import surveyfa
    >>> path = "examples/personality/bfi.csv"
    >>> analysis = surveyfa.Pipeline(items="A1:O5", factors=5).run(path)
    >>> scale_scores = surveyfa.score_scales(analysis, path)
    >>> scale_scores.shape
    (2800, 5)
    >>> list(scale_scores.columns) == list(analysis.scale_scores.columns)
    True
    """
    scale_scores = read_and_score(analysis, source, _validate_scoring_settings(settings)).scale_scores
    if scale_scores is None:
        raise SurveyError("That analysis has no scale, because no item loads on a factor.")
    return scale_scores


def read_and_score(analysis: AnalysisSource, source: Source, settings: Settings) -> ScoredWave:
    """Read `source` as a later wave, and return its responses, factor scores and scale scores."""
    scorer = _resolve_scorer(analysis, settings)
    responses = read_wave(source, scorer, settings)
    scale_key, min_answered = scorer.scale_key, scorer.min_answered
    with allocate_worker_threads():
        scores = score_wave(scorer, responses)
        scale_scores = (
            None
            if scale_key is None
            else compute_keyed_means(responses.data, scale_key, min_answered, scorer.complete_rows_only)
        )
    unscored_findings = make_unscored_findings(
        scores.to_numpy(), responses.data.notna().any(axis=1).to_numpy(), min_answered, scorer.centred
    )
    return ScoredWave(
        replace(responses, findings=(*responses.findings, *unscored_findings)), scores, scale_scores
    )


def _validate_scoring_settings(settings: dict[str, Any]) -> Settings:
    if unsupported_names := [name for name in settings if name not in SCORING_SETTINGS]:
        raise SurveyError(
            f"Scoring takes no `{unsupported_names[0]}`. It takes: {', '.join(SCORING_SETTINGS)}."
        )
    return Settings(**settings)


def _resolve_scorer(analysis: AnalysisSource, settings: Settings) -> Scorer:
    """Return the scorer of an analysis or a results file, with any explicit `min_answered` applied."""
    scorer = analysis.scorer if isinstance(analysis, Analysis) else load_scorer(Path(analysis))
    if scorer is None:
        raise SurveyError(
            "That analysis cannot score new rows: it kept no factor, or came from a correlation matrix."
        )
    if "min_answered" in settings.model_fields_set:
        scorer = replace(scorer, min_answered=settings.min_answered)
    return scorer
