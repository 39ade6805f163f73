"""The public entry points that run an analysis, or one part of it."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from inspect import Parameter, Signature
from os import PathLike
from threading import Event
from typing import Any

from surveyfa.analyses.measurement.confirmation.result import Confirmation
from surveyfa.analyses.relevance import select_relevant_findings
from surveyfa.analysis import Analysis
from surveyfa.core import cache
from surveyfa.core.errors import SurveyError
from surveyfa.core.settings import Settings, format_metavar, get_setting_help
from surveyfa.core.stages import Run, Stage
from surveyfa.graph import exploration, market, measurement, relations, sample
from surveyfa.numerics.progress import ProgressCallback, set_run_monitor
from surveyfa.numerics.threads import allocate_worker_threads
from surveyfa.reading import read_plan, read_responses
from surveyfa.reading.formats.opening import Source
from surveyfa.reading.plan import Plan
from surveyfa.reading.result import Responses
from surveyfa.sample.auto_settings import make_reported_settings
from surveyfa.sample.correlation import Correlation

CHECKS = (
    sample.row_count_check,
    sample.group_membership,
    sample.wave_membership,
    sample.brand_panel,
    sample.collinearity_check,
)
"""The stages that can reject the data, in the order that reports the root cause first."""


class Pipeline(Settings):
    """The settings of an analysis, ready to run. It is immutable, and validated on construction.

    Parameters
    ----------
    {parameters}

    Raises
    ------
    SurveyError
        If a setting is unknown, has an invalid value, or conflicts with another.

    Examples
    --------
    >>> from surveyfa import Pipeline
    >>> analysis = Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
    >>> analysis.solution.loadings.shape
    (25, 5)
    """

    # It has no fields of its own, and pydantic would search every loaded module for their docstrings.
    model_config = Settings.model_config | {"use_attribute_docstrings": False}

    def run(
        self, source: Source, *, progress: ProgressCallback | None = None, cancel: Event | None = None
    ) -> Analysis:
        """Analyse a file or a DataFrame, which is never modified.

        Parameters
        ----------
        source : str, path-like or pandas.DataFrame
            The responses, or with `sample_size` a correlation matrix.
        progress : callable, optional
            Called as `progress(task, done, total)`, with a task's name, the number of its finished parts, and
            their total number or None.
        cancel : threading.Event, optional
            Set it from another thread to stop the run.

        Returns
        -------
        Analysis
            Every result, with `save` to write reports and scores.

        Raises
        ------
        SurveyError
            If the data are unreadable, ambiguous or unsuited to the settings.
        Cancelled
            If `cancel` was set.

        Examples
        --------
        >>> from surveyfa import Pipeline
        >>> Pipeline(items="A1:O5").run("examples/personality/bfi.csv").retention.factors
        5
        """
        with set_run_monitor(progress, cancel), _start_run(source, self) as run:
            for check in CHECKS:
                run[check]
            return _collect_results(run, self)


def _describe_parameters() -> str:
    """Return the entries of a NumPy-style Parameters section, one for each setting."""
    wrapper = textwrap.TextWrapper(90, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(
        f"{name} : {format_metavar(name)}\n{wrapper.fill(get_setting_help(name))}"
        for name in Pipeline.model_fields
    )


Pipeline.__signature__ = Signature(
    [
        Parameter(name, Parameter.KEYWORD_ONLY, default=field.default)
        for name, field in Pipeline.model_fields.items()
    ]
)
Pipeline.__doc__ = str(Pipeline.__doc__).replace("{parameters}", _describe_parameters())


@contextmanager
def _start_run(source: Source, settings: Settings) -> Iterator[Run]:
    """Yield a run that has read `source`. Its finished stages are cached, even if a later one fails."""
    inputs = source, settings.codebook
    fingerprints = tuple(map(cache.compute_fingerprint, inputs))
    run = Run(source, fingerprints, settings, cache.get_cached_stages())
    responses = run[sample.responses]
    # A file that was saved while it was being read may have been read as neither version.
    is_unchanged = all(
        cache.compute_fingerprint(path) == fingerprint
        for path, fingerprint in zip(inputs, fingerprints, strict=True)
        if isinstance(path, str | PathLike)
    )
    try:
        with allocate_worker_threads():
            yield run
    finally:
        if is_unchanged:
            cache.store_run(run.results_by_key, 8 * responses.data.size)


def _collect_results(run: Run, settings: Settings) -> Analysis:
    """Evaluate every result's stage. The order of the keywords is the order of the findings."""

    def get_copy[Value](stage: Stage[Value]) -> Value:
        return cache.copy_result(run[stage])

    return Analysis(
        responses=get_copy(sample.responses),
        holdout=get_copy(sample.holdout),
        correlation=get_copy(sample.correlation),
        sample=get_copy(measurement.sample_description),
        dropped=get_copy(measurement.drop_history),
        confirmation=get_copy(measurement.confirmation),
        adequacy=get_copy(exploration.adequacy),
        retention=get_copy(exploration.retention),
        pca=get_copy(exploration.components),
        solution=get_copy(exploration.solution),
        naming=get_copy(exploration.naming_prompts) or {},
        reliability=get_copy(measurement.reliability),
        scoring_key=get_copy(measurement.scoring_key),
        diagnostics=get_copy(exploration.diagnostics),
        scorer=get_copy(measurement.scorer),
        scores=get_copy(measurement.scores),
        scale_scores=get_copy(measurement.scale_scores),
        total=get_copy(measurement.total),
        item_analysis=get_copy(measurement.item_analysis),
        structures=get_copy(measurement.structures),
        agreement=get_copy(measurement.agreement),
        scale_statistics=get_copy(relations.scale_statistics),
        scale_correlations=get_copy(relations.scale_correlations),
        scale_pairs=get_copy(relations.scale_pairs),
        criteria=get_copy(relations.criteria),
        comparisons=get_copy(relations.comparisons) or {},
        norms=get_copy(measurement.norms),
        stability=get_copy(exploration.stability),
        groups=get_copy(measurement.groups),
        waves=get_copy(market.waves),
        external=get_copy(market.external_preferences) or {},
        grid=get_copy(market.grid),
        positioning=get_copy(market.positioning),
        preferences=get_copy(market.preferences) or {},
        segments=get_copy(market.segments),
        settings=(
            reported_settings := make_reported_settings(
                settings, run[sample.cases], run[sample.correlation].method
            )
        ),
        findings=select_relevant_findings(
            run.findings,
            reported_settings,
            run[market.preferences] or {},
            has_factors=run[exploration.solution] is not None,
            is_brand_study=run[sample.responses].is_brand_study,
        ),
    )


def read(source: Source, **settings: Any) -> Responses:
    """Read the item responses as numbers, without analysing them.

    Parameters
    ----------
    source : str, path-like or pandas.DataFrame
        The data, in any format that `Pipeline.run` reads.
    **settings
        Any settings of `Pipeline`.

    Returns
    -------
    Responses
        `data` has a row for each source row, with NaN for a missing value. `wordings` has the items' texts,
        and `questions` says how they were read.

    Raises
    ------
    SurveyError
        If a setting is invalid, or the file is unreadable or ambiguous.

    Examples
    --------
    >>> import surveyfa
    >>> path = "examples/personality/bfi.csv"
    >>> surveyfa.read(path, items="A1:A5").data.shape
    (2800, 5)
    """
    return read_responses(source, Pipeline(**settings))


def plan(source: Source, **settings: Any) -> Plan:
    """Report how a file would be read, without raising an error for an ambiguity.

    Parameters
    ----------
    source : str, path-like or pandas.DataFrame
        The data, in any format that `Pipeline.run` reads.
    **settings
        Any settings of `Pipeline`.

    Returns
    -------
    Plan
        `questions` has each question's columns, response range, labels, missing codes and ambiguities.
        `items` has the columns that a run would analyse, and `choices` the settings that it would propose.

    Examples
    --------
    >>> import surveyfa
    >>> path = "examples/personality/bfi.csv"
    >>> surveyfa.plan(path).items[:3]
    ('A1', 'A2', 'A3')
    """
    return read_plan(source, Pipeline(**settings))


def correlate(source: Source, **settings: Any) -> Correlation:
    """Estimate the items' correlation matrix, without factoring it.

    Parameters
    ----------
    source : str, path-like or pandas.DataFrame
        The data, in any format that `Pipeline.run` reads.
    **settings
        Any settings of `Pipeline`. `correlation`, `missing` and `weight` choose the estimator.

    Returns
    -------
    Correlation
        `matrix`, with the `method` that was used and its `effective_n`.

    Raises
    ------
    SurveyError
        If a setting is invalid, or the data are unreadable, ambiguous or too few.

    Examples
    --------
    >>> import surveyfa
    >>> path = "examples/personality/bfi.csv"
    >>> correlation = surveyfa.correlate(path, items="N1:N5", correlation="polychoric")
    >>> print(f"{correlation.matrix.loc['N1', 'N2']:.2f}")
    0.76
    """
    with _start_run(source, Pipeline(**settings)) as run:
        return cache.copy_result(run[sample.correlation])


def confirm(source: Source, **settings: Any) -> Confirmation:
    """Fit the confirmatory factor model alone.

    Parameters
    ----------
    source : str, path-like or pandas.DataFrame
        The data, in any format that `Pipeline.run` reads.
    **settings
        Any settings of `Pipeline`. The model needs `scales` or `holdout`, and `group` adds invariance tests.

    Returns
    -------
    Confirmation
        The standardised `loadings` and `factor_correlations`, the `fit` indices, and any `invariance` tests.

    Raises
    ------
    SurveyError
        If there is no model or it cannot be fitted, and in every case listed for `Pipeline.run`.

    Examples
    --------
    >>> import surveyfa
    >>> path = "examples/personality/bfi.csv"
    >>> scales = {"Agreeableness": ["-A1", "A2:A5"], "Neuroticism": ["N1:N5"]}
    >>> surveyfa.confirm(path, scales=scales, estimator="ml").fit.df
    34
    """
    with _start_run(source, Pipeline(**settings)) as run:
        if (confirmation := run[measurement.confirmation]) is None:
            causes = [
                str(finding) for finding in run.findings if finding.code in ("not-confirmed", "no-factors")
            ]
            raise SurveyError(
                causes[0] if causes else "There is no model to confirm. Set `scales` or `holdout`."
            )
        return cache.copy_result(confirmation)
