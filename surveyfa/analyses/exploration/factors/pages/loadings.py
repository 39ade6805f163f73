"""The loading table in each language's layout, and the variance, correlation and structure tables."""

from collections.abc import Iterator, Sequence

import pandas as pd

from surveyfa.analyses.exploration.adequacy.pages import describe_adequacy_statistics
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, method_labels, statistic_notes
from surveyfa.core.cutoffs import SALIENT_LOADING
from surveyfa.core.messages import make_message
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    DECIMAL_FORMAT,
    PERCENT_FORMAT,
    Cell,
    Column,
    Table,
    make_column,
)
from surveyfa.document.text import Text

MAX_PRINTED_CORRELATION_FACTORS = 10
"""With more factors, their correlations are not put under the loadings, nor their intervals printed."""

type FooterRow = tuple[Text, list[Cell]]


def make_loadings_table(results: Results) -> Table:
    """Return the loading table: APA layout in English, 因子分析表 in Japanese, 因素分析摘要表 in Taiwan."""
    assert results.solution is not None
    assert results.diagnostics is not None
    solution, items, lang = results.solution, results.diagnostics.items, results.settings.lang
    columns = [
        *item_labels.make_item_columns(results, items.index),
        *_make_factor_columns(results, solution.loadings.loc[items.index], make_message("$Factor loading")),
        make_column(make_message("Communality"), items["communality"], COEFFICIENT_FORMAT),
    ]
    bands = {
        rows.start: _make_factor_heading(results, factor)
        for factor, rows in item_labels.get_factor_row_ranges(results).items()
    }
    if lang != "ja":
        bands[len(items)] = ""
        _append_footer_rows(columns, _make_variance_rows(solution), len(results.naming))
    elif _has_correlation_footer(results):
        bands[len(items)] = make_message("$Factor correlations")
        _append_footer_rows(columns, _make_correlation_rows(results, solution), len(results.naming))
    method = make_message(
        "Method: {extraction}, {rotation}.",
        extraction=method_labels.EXTRACTION_LABELS[solution.extraction],
        rotation=method_labels.ROTATION_LABELS[solution.rotation],
    )
    note = (
        base_notes.describe_exploratory_base(results),
        method,
        make_message("Pattern coefficients are shown.") if solution.oblique else "",
        make_message("Loadings of .30 or more in absolute value, before rounding, are in bold."),
        item_labels.describe_reverse_keying(results),
        describe_adequacy_statistics(results) if lang == "zh-Hant" else "",
    )
    return Table(
        "loadings",
        make_message("$Factor loadings and communalities"),
        columns,
        note,
        bands,
        keep_together=True,
    )


def _make_factor_columns(results: Results, values: pd.DataFrame, spanner: Text = "") -> list[Column]:
    """Return one column of `values` per factor, with the salient coefficients in bold."""
    return [
        make_column(
            factor_labels.get_factor_code(results, factor),
            values[factor],
            COEFFICIENT_FORMAT,
            is_bold=values[factor].abs() >= SALIENT_LOADING,
            spanner=spanner,
        )
        for factor in results.naming
    ]


def _make_factor_heading(results: Results, factor: str | None) -> Text:
    """Return the heading above a factor's rows, with its alpha. None means the items on no scale."""
    if factor is None:
        return make_message("On no scale: every loading is under .30")
    number = list(results.naming).index(factor) + 1
    heading = (
        make_message("$Factor {n}: {name}", n=number, name=factor)
        if results.naming[factor].named
        else make_message("$Factor {n}", n=number)
    )
    alpha = statistic_notes.get_factor_alpha(results, factor)
    return (
        heading if alpha is None else make_message("{heading} (α = {alpha:r})", heading=heading, alpha=alpha)
    )


def _make_variance_rows(solution: FactorSolution) -> list[FooterRow]:
    rows = (
        (
            make_message("Variance of the $factor")
            if solution.oblique
            else make_message("Sum of squared loadings"),
            "variance",
            DECIMAL_FORMAT,
        ),
        (make_message("Variance explained"), "share", PERCENT_FORMAT),
        (make_message("Cumulative variance explained"), "cumulative", PERCENT_FORMAT),
    )
    return [
        (label, [Cell(value, number_format) for value in solution.variance[key]])
        for label, key, number_format in rows
    ]


def _make_correlation_rows(results: Results, solution: FactorSolution) -> list[FooterRow]:
    """Return the lower triangle of the factor correlations as labelled rows."""
    return [
        (
            factor_labels.format_factor_label(results, factor),
            [
                Cell(value if j < i else None if j == i else "", COEFFICIENT_FORMAT)
                for j, value in enumerate(row)
            ],
        )
        for i, (factor, row) in enumerate(
            zip(results.naming, solution.factor_correlations.to_numpy(), strict=True)
        )
    ]


def _append_footer_rows(columns: Sequence[Column], rows: list[FooterRow], factor_count: int) -> None:
    """Append `rows` under the loadings, each with its label in the last text column."""
    blanks = [Cell("")] * (len(columns) - factor_count - 2)
    for label, cells in rows:
        for target_column, cell in zip(
            columns, [*blanks, Cell(label), *cells, Cell("", COEFFICIENT_FORMAT)], strict=True
        ):
            target_column.cells.append(cell)


def _has_correlation_footer(results: Results) -> bool:
    """Return whether the factor correlations go under the loadings, as in the Japanese layout."""
    oblique = results.solution is not None and results.solution.oblique
    return (
        oblique and results.settings.lang == "ja" and len(results.naming) <= MAX_PRINTED_CORRELATION_FACTORS
    )


def make_variance_table(results: Results, solution: FactorSolution) -> Table:
    """Return the table of variance by factor, printed only if the loading table omits those rows."""
    columns = [
        make_column(
            make_message("$Factor"),
            [factor_labels.format_factor_label(results, factor) for factor in results.naming],
        )
    ]
    columns += [Column(label, cells) for label, cells in _make_variance_rows(solution)]
    return Table(
        "variance",
        make_message("Variance of the $factors"),
        columns,
        base_notes.describe_exploratory_base(results),
        printed=results.settings.lang == "ja",
    )


def make_oblique_tables(results: Results, solution: FactorSolution) -> Iterator[Table]:
    """Yield the factor correlation and structure tables, for an oblique solution only."""
    if not solution.oblique:
        return
    labels, rows = zip(*_make_correlation_rows(results, solution), strict=True)
    columns = [
        Column(factor_labels.get_factor_code(results, factor), [row[j] for row in rows])
        for j, factor in enumerate(results.naming)
    ]
    yield Table(
        "factor-correlations",
        make_message("$Factor correlations"),
        [make_column(make_message("$Factor"), labels), *columns],
        base_notes.describe_exploratory_base(results),
        printed=not _has_correlation_footer(results),
    )
    order = item_labels.get_item_order(results)
    structure = [
        *item_labels.make_item_columns(results, order),
        *_make_factor_columns(results, solution.structure.loc[order]),
    ]
    yield Table(
        "structure",
        make_message("Correlations of the items with the $factors"),
        structure,
        base_notes.describe_exploratory_base(results),
        printed=False,
    )
