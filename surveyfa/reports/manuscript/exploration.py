"""The manuscript's results for the items, the exploratory factor analysis and reliability."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from surveyfa.analyses.exploration.adequacy.pages import describe_adequacy_statistics
from surveyfa.analyses.exploration.factors.pages.loadings import make_loadings_table, make_oblique_tables
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.exploration.retention.pages import (
    describe_exploratory_fit,
    explain_auto_adjustment,
    make_scree_chart,
)
from surveyfa.analyses.measurement.confirmation.pages.sentences import describe_agreement
from surveyfa.analyses.measurement.item_analysis.pages import describe_item_analysis, make_item_analysis_table
from surveyfa.analyses.measurement.items.result import SampleDescription
from surveyfa.analyses.measurement.scales.pages import make_reliability_table
from surveyfa.analyses.measurement.shortening.pages import (
    describe_dropped_items,
    describe_selection_bias,
    make_dropped_items_table,
)
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, method_labels, statistic_notes
from surveyfa.core.messages import make_message
from surveyfa.document.tables import COUNT_FORMAT, DECIMAL_FORMAT, Table, make_column
from surveyfa.document.text import Text
from surveyfa.numerics.arrays import Floats
from surveyfa.reports.manuscript.caveats import describe_caveats
from surveyfa.reports.manuscript.manuscript_builder import ManuscriptBuilder
from surveyfa.reports.manuscript.method import describe_scale_sizes

MAX_DESCRIBED_FACTORS = 10


def write_item_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the item descriptives or, in Japanese and Chinese, any item analysis."""
    if (sample := results.sample) is None:
        return
    manuscript.add_heading(make_message("Item analysis"))
    stats = sample.items
    ranges_sentence = make_message(
        "Item means ranged from {low:.2f} to {high:.2f}, skewness from {low_skew:.2f} to {high_skew:.2f}, "
        "and excess kurtosis from {low_kurtosis:.2f} to {high_kurtosis:.2f}.",
        low=stats["mean"].min(),
        high=stats["mean"].max(),
        low_skew=stats["skew"].min(),
        high_skew=stats["skew"].max(),
        low_kurtosis=stats["kurtosis"].min(),
        high_kurtosis=stats["kurtosis"].max(),
    )
    retained_sentence = _describe_retained_items(results)
    # Theses in Japan and Taiwan report critical ratios, whereas journals report item distributions.
    if results.item_analysis is not None and results.settings.lang != "en":
        table_sentence = make_message(
            "{table} shows the item analysis.",
            table=manuscript.register_block(make_item_analysis_table(results)),
        )
        manuscript.add_paragraph(
            table_sentence, describe_item_analysis(results), retained_sentence, ranges_sentence
        )
    else:
        values = {
            "table": manuscript.register_block(_make_descriptives_table(results, sample)),
            "n": len(stats),
        }
        table_sentence = make_message("{table} describes the {n} retained items.", **values)
        manuscript.add_paragraph(
            table_sentence
            if retained_sentence
            else make_message("{table} describes the {n} items.", **values),
            ranges_sentence,
        )


def _describe_retained_items(results: Results) -> Text:
    """Return a sentence with the number of retained items, or "" if none was dropped."""
    if results.dropped is None or results.dropped.empty:
        return ""
    return make_message(
        "The following results are for the {n} retained items.", n=len(results.correlation.matrix)
    )


def _make_descriptives_table(results: Results, sample: SampleDescription) -> Table:
    stats = sample.items
    headings = {
        "mean": make_message("M"),
        "sd": make_message("SD"),
        "skew": make_message("Skew"),
        "kurtosis": make_message("Kurtosis"),
    }
    columns = [
        *item_labels.make_item_columns(results, stats.index),
        make_column(make_message("n"), stats["n"], COUNT_FORMAT),
        *(make_column(heading, stats[name], DECIMAL_FORMAT) for name, heading in headings.items()),
    ]
    return Table(
        "items",
        make_message("Item statistics"),
        columns,
        (base_notes.describe_base(results), item_labels.describe_reverse_keying(results)),
        keep_together=True,
    )


def write_efa_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the dropped items, sampling adequacy, factor retention and exploratory solution."""
    is_pca = results.settings.extraction == "principal"
    manuscript.add_heading(
        make_message("Principal component analysis")
        if is_pca
        else make_message("Exploratory factor analysis")
    )
    if results.dropped is not None:
        steps_sentence = (
            make_message(
                "{table} gives each step.", table=manuscript.register_block(make_dropped_items_table(results))
            )
            if len(results.dropped)
            else ""
        )
        manuscript.add_paragraph(
            describe_dropped_items(results), steps_sentence, describe_selection_bias(results)
        )
    unsuited_sentence = make_message("By these measures the items were poorly suited to factoring.")
    manuscript.add_paragraph(
        _describe_retained_items(results),
        describe_adequacy_statistics(results, manuscript.cite),
        unsuited_sentence if results.adequacy.verdict in ("unsuited", "barely") else "",
        describe_caveats(results, "small-sample", "singular", "low-msa"),
        *_describe_retention(results, manuscript),
    )
    if results.solution:
        manuscript.add_paragraph(*_describe_solution(results, results.solution, manuscript))


def _describe_retention(results: Results, manuscript: ManuscriptBuilder) -> Iterator[Text]:
    """Yield sentences on the eigenvalues, parallel analysis and the number of factors retained."""
    retention, count = results.retention, method_labels.format_factor_count(results.retention.factors)
    eigenvalues = [
        make_message("{value:.2f}", value=value)
        for value in retention.table["eigenvalue"].head(retention.factors + 2)
    ]
    yield make_message(
        "The first eigenvalues were {values:all} ({figure}).",
        values=eigenvalues,
        figure=manuscript.register_block(make_scree_chart(results)),
    )
    yield make_message(
        "Parallel analysis suggested {count}.",
        count=method_labels.format_factor_count(retention.counts["parallel"]),
    )
    rule = retention.rule
    if rule is None and isinstance(results.settings.factors, str):
        yield make_message("We retained {count}, the number found before items were dropped.", count=count)
    elif rule == "auto" and retention.factors == retention.counts["auto"] != retention.counts["parallel"]:
        yield make_message(
            "We retained {count}, because {why}.",
            count=count,
            why=manuscript.cite(*explain_auto_adjustment(results)),
        )
    elif rule not in (None, "auto", "parallel") and retention.factors == retention.counts[rule]:
        yield make_message(
            "We retained {count}, following {rule}.",
            count=count,
            rule=manuscript.cite(method_labels.RULE_LABELS[rule], rule),
        )
    else:
        yield make_message("We retained {count}.", count=count)


def _describe_solution(
    results: Results, solution: FactorSolution, manuscript: ManuscriptBuilder
) -> Iterator[Text]:
    """Yield sentences on the loadings, explained variance, factor names, correlations and fit."""
    explained_variance = solution.variance["cumulative"].iloc[-1]
    yield make_message(
        "{table} shows the loadings.", table=manuscript.register_block(make_loadings_table(results))
    )
    yield make_message("The solution accounted for {share:.1%} of the variance.", share=explained_variance)
    if not results.settings.scales:
        factors_sentence = make_message(
            "The $factors, with the items that had a primary loading of .30 or more on each, were "
            "{scales:all}.",
            scales=describe_scale_sizes(results),
        )
        yield (
            factors_sentence,
            *(
                _describe_factor_name(results, factor)
                for factor in results.naming
                if len(results.naming) <= MAX_DESCRIBED_FACTORS
            ),
        )
    yield (
        describe_agreement(results),
        describe_caveats(results, "weak-items", "cross-loading", "thin-factors", "heywood", "not-converged"),
    )
    if solution.oblique:
        matrix = solution.factor_correlations.to_numpy()
        factor_correlations = matrix[np.triu_indices(len(matrix), 1)]
        table = next(make_oblique_tables(results, solution))
        yield (
            describe_factor_correlations(factor_correlations),
            make_message("{table} gives them.", table=manuscript.register_block(table))
            if table.printed and len(factor_correlations) > 1
            else "",
        )
    if solution.extraction != "principal":
        yield describe_exploratory_fit(replace(solution.fit, undefined=None))


def _describe_factor_name(results: Results, factor: str) -> Text:
    """Return a sentence that justifies a factor's name by its largest loadings, or "" if unnamed."""
    items = [
        make_message("“{item}”", item=wording)
        for wording in factor_labels.get_top_item_wordings(results, factor, max_count=2, max_width=60)
    ]
    if not (items and results.naming[factor].named):
        return ""
    return make_message(
        "$Factor {n}, with its largest loadings on {items:all}, was named “{name}”.",
        n=list(results.naming).index(factor) + 1,
        items=items,
        name=factor,
    )


def describe_factor_correlations(correlations: Floats) -> Text:
    """Return a sentence with the range of the factor correlations, or the only one."""
    if len(correlations) == 1:
        return make_message("The two $factors correlated at {value:r}.", value=correlations[0])
    return make_message(
        "The correlations between the $factors ranged from {low:r} to {high:r}.",
        low=correlations.min(),
        high=correlations.max(),
    )


def write_reliability_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the reverse-scored items, the reliability table and the range of alpha."""
    if (
        results.reliability is None
        or results.scoring_key is None
        or not (alphas := statistic_notes.get_scale_alphas(results))
    ):
        return
    manuscript.add_heading(make_message("Reliability"))
    table = make_reliability_table(results)
    columns = [column for column in table.columns if column.heading != make_message("Determinacy")]
    table = replace(table, columns=columns)
    negatively_keyed = results.scoring_key.index[results.scoring_key["key"] < 0]
    reversed_items = [item for item in results.correlation.matrix.index if item in negatively_keyed]
    low, high = min(alphas.values()), max(alphas.values())
    manuscript.add_paragraph(
        make_message("These items were reverse-scored: {items:all}.", items=reversed_items)
        if reversed_items
        else "",
        make_message("{table} gives the reliability of each scale.", table=manuscript.register_block(table)),
        make_message("Alpha ranged from {lowest:r} to {highest:r}.", lowest=low, highest=high)
        if len(alphas) > 1
        else make_message("Alpha was {alpha:r}.", alpha=low),
        describe_caveats(results, "low-reliability", "key-conflict"),
    )
