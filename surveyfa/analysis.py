"""The results of a run, with the methods that save and display them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd
lazy from matplotlib.figure import Figure

from surveyfa.analyses.results import Results
from surveyfa.core.errors import SurveyError, suggest_close_match
from surveyfa.core.files import check_destination, expand_home, write_files_atomically
from surveyfa.core.messages import Language, make_message
from surveyfa.core.settings import Settings
from surveyfa.document.blocks import Chart
from surveyfa.document.tables import Table
from surveyfa.reports.contents import build_notebook_summary, build_report
from surveyfa.reports.manuscript import build_manuscript
from surveyfa.reports.terminal import render_terminal_summary
from surveyfa.writers import SLIDE_TEMPLATE
from surveyfa.writers.formats import WRITERS, render_formats
from surveyfa.writers.overwrite import check_scores_destination, check_workbook_destination
from surveyfa.writers.results_json import serialize_results
from surveyfa.writers.scores import (
    SCORE_SUFFIXES,
    ScoreColumn,
    add_identifier_columns,
    get_column_names,
    make_score_columns,
    write_scores,
)
lazy from surveyfa.writers.figures.figure_renderer import get_figure_renderer
lazy from surveyfa.writers.html import render_template

MANUSCRIPT_SUFFIXES = frozenset({".docx", ".html", ".pdf"})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Results):
    """The immutable results of `Pipeline.run`. Tables are pandas objects, labelled by item and factor.

    A result that does not apply is None or empty. The manual's page "Results" lists every attribute.

    Examples
    --------
    >>> from surveyfa import Pipeline
    >>> analysis = Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
    >>> print(f"{analysis.adequacy.kmo:.2f}")
    0.85
    """

    def save(
        self,
        path: str | PathLike[str] | Iterable[str | PathLike[str]],
        lang: Language | None = None,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write reports, the results JSON or scores. If any file cannot be written, none is changed.

        Parameters
        ----------
        path : str, path-like or a list of them
            The suffix chooses the format: a report (.html, .pdf, .docx, .pptx, .xlsx), the results (.json) or
            the scores (.csv, .sav). Several paths share the work of building the report.
        lang : {"en", "ja", "zh-Hant"}, optional
            The language of the text. The default is the `lang` setting.
        overwrite : bool, default False
            Whether to replace an existing .csv, .sav or .xlsx file that surveyfa did not write.

        Raises
        ------
        SurveyError
            If a suffix is unknown, or a path is an input of the analysis, is protected or cannot be written.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from surveyfa import Pipeline
        >>> analysis = Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
        >>> with tempfile.TemporaryDirectory() as name:
        ...     directory = pathlib.Path(name)
        ...     analysis.save([directory / "results.json", directory / "scores.csv"])
        ...     sorted(path.name for path in directory.iterdir())
        ['results.json', 'scores.csv']
        """
        paths = list(map(expand_home, [path] if isinstance(path, str | PathLike) else path))
        check_outputs(paths, self.responses.path, self.settings, overwrite=overwrite)
        lang, suffixes = self._resolve_language(lang), {path.suffix.lower() for path in paths}
        contents = {}
        for scores_path in paths:
            if (suffix := scores_path.suffix.lower()) in SCORE_SUFFIXES:
                columns = add_identifier_columns(self._make_score_columns(suffix, lang), self.responses)
                if not overwrite:
                    check_scores_destination(scores_path, get_column_names(suffix, columns))
                contents[suffix] = write_scores(suffix, columns)
        contents |= {".json": serialize_results(self, lang)} if ".json" in suffixes else {}
        if self.settings.style == "manuscript" and (manuscript_suffixes := suffixes & MANUSCRIPT_SUFFIXES):
            contents |= render_formats(build_manuscript(self, lang), sorted(manuscript_suffixes))
        if report_suffixes := suffixes - set(contents):
            contents |= render_formats(build_report(self, lang), sorted(report_suffixes))
        write_files_atomically({path: contents[path.suffix.lower()] for path in paths})

    def figure(self, name: str, lang: Language | None = None) -> Figure:
        """Return one of the report's figures, to restyle or save.

        Parameters
        ----------
        name : str
            One of `figure_names`.
        lang : {"en", "ja", "zh-Hant"}, optional
            The language of the text. The default is the `lang` setting.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, which pyplot does not manage.

        Examples
        --------
        >>> from surveyfa import Pipeline
        >>> analysis = Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
        >>> analysis.figure("scree").axes[0].get_ylabel()
        'Eigenvalue of the correlation matrix'
        """
        document = build_report(self, self._resolve_language(lang))
        chart = _select_block(document.get_blocks_by_name(Chart), name, "figure")
        return get_figure_renderer(document).get_figure(chart.drawing)

    @property
    def figure_names(self) -> Sequence[str]:
        """The names that `figure` accepts."""
        return list(build_report(self, self.settings.lang).get_blocks_by_name(Chart))

    def table(self, name: str, lang: Language | None = None) -> pd.DataFrame:
        """Return one of the report's tables.

        Parameters
        ----------
        name : str
            One of `table_names`.
        lang : {"en", "ja", "zh-Hant"}, optional
            The language of the text. The default is the `lang` setting.

        Returns
        -------
        pandas.DataFrame
            The table with its printed headings and unrounded numbers.

        Examples
        --------
        >>> from surveyfa import Pipeline
        >>> analysis = Pipeline(items="A1:O5", factors=5).run("examples/personality/bfi.csv")
        >>> len(analysis.table("reliability"))
        5
        """
        document = build_report(self, self._resolve_language(lang))
        return _select_block(document.get_blocks_by_name(Table), name, "table").to_dataframe(document.voice)

    @property
    def table_names(self) -> Sequence[str]:
        """The names that `table` accepts."""
        return list(build_report(self, self.settings.lang).get_blocks_by_name(Table))

    def __repr__(self) -> str:
        return render_terminal_summary(self)

    def _repr_html_(self) -> str:
        return render_template(build_notebook_summary(self), "notebook.html")

    def _resolve_language(self, lang: Language | None) -> Language:
        return self.settings.lang if lang is None else Settings(lang=lang).lang

    def _make_score_columns(self, suffix: str, lang: Language) -> list[ScoreColumn]:
        columns = make_score_columns(
            self.scores, self.scale_scores, lang, self.settings.extraction == "principal"
        )
        if not columns:
            cause = "no factor was retained" if self.solution is None else "a correlation matrix has no rows"
            raise SurveyError(f"There are no scores to save as {suffix}, because {cause}.")
        if self.segments:
            columns.append(
                ScoreColumn("segment", make_message("Segment").render_text(lang), self.segments.by_row)
            )
        return columns


def check_outputs(paths: Iterable[Path], data: Path | None, settings: Settings, *, overwrite: bool) -> None:
    """Raise `SurveyError` for an output path with an unknown suffix, or one that must not be replaced.

    The command calls this before the analysis, so that a mistake costs no time.
    """
    known_suffixes = [*WRITERS, ".json", *SCORE_SUFFIXES]
    inputs = [
        expand_home(source) for source in (data, settings.codebook) if isinstance(source, str | PathLike)
    ]
    inputs += [settings.templates / SLIDE_TEMPLATE] if settings.templates else []
    for path in paths:
        if path.suffix.lower() not in known_suffixes:
            raise SurveyError(
                f"The format of {path.name} is unknown. End the name in one of {', '.join(known_suffixes)}."
            )
        check_destination(path, inputs)
        if path.suffix.lower() == ".xlsx" and not overwrite:
            check_workbook_destination(path)


def _select_block[Block](blocks: Mapping[str, Block], name: str, kind: str) -> Block:
    if name not in blocks:
        raise SurveyError(
            f"This report has no {kind} '{name}'.{suggest_close_match(str(name), blocks)} It has: "
            f"{', '.join(blocks)}."
        )
    return blocks[name]
