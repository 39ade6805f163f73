"""Report content on the bootstrap intervals."""

from collections.abc import Iterator
from itertools import combinations

from surveyfa.analyses.exploration.factors.pages.loadings import MAX_PRINTED_CORRELATION_FACTORS
from surveyfa.analyses.exploration.factors.result import FactorSolution
from surveyfa.analyses.exploration.stability.result import Stability
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Section
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    INTEGER_PERCENT_FORMAT,
    Table,
    make_column,
    make_interval_column,
)
from surveyfa.document.text import Text

STABLE_RATE_THRESHOLD = 0.9
"""An item that keeps its primary factor in a smaller proportion of resamples is shown in bold."""
MIRRORED_INTERVAL_NOTE = make_message(
    "The $factor correlations have mirrored percentile intervals, with the longer arm on both sides, because "
    "rotation shrinks these correlations."
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the bootstrap's tables, which continue the section on the factors."""
    if results.stability:
        yield Section("factors", make_message("$Factors"), "", list(_make_blocks(results, results.stability)))


def _make_blocks(results: Results, stability: Stability) -> Iterator[Block]:
    """Yield the item stability summary and the tables of loading and correlation intervals."""
    assert results.solution is not None
    assert results.diagnostics is not None
    items = results.diagnostics.items
    same_factor_rates = stability.same_factor[items.index]
    lower, upper = (
        [bounds[factor][item] for item, factor in items["factor"].items()]
        for bounds in (stability.lower, stability.upper)
    )
    unstable_items = list(same_factor_rates.index[same_factor_rates < STABLE_RATE_THRESHOLD])
    yield Paragraph(
        make_message(
            "These items kept their primary loading on the same $factor in under 90% of the resamples: "
            "{items}.",
            items=unstable_items,
        )
        if unstable_items
        else make_message(
            "Every item kept its primary loading on the same $factor in at least 90% of the resamples."
        )
    )
    columns = [
        *item_labels.make_item_columns(results, items.index),
        make_column(
            make_message("$Factor"),
            [factor_labels.get_factor_code(results, factor) for factor in items["factor"]],
        ),
        make_column(make_message("Loading"), items["loading"], COEFFICIENT_FORMAT),
        make_interval_column(lower, upper, COEFFICIENT_FORMAT),
        make_column(
            make_message("Same $factor"),
            same_factor_rates,
            INTEGER_PERCENT_FORMAT,
            is_bold=same_factor_rates < STABLE_RATE_THRESHOLD,
        ),
    ]
    note = (
        base_notes.describe_exploratory_base(results),
        make_message(
            "Percentile intervals from {n} bootstrap resamples of respondents.", n=stability.resamples
        ),
        item_labels.describe_reverse_keying(results),
    )
    yield Table("stability", make_message("Stability of each item's main loading"), columns, note)
    interval_columns = [
        make_interval_column(
            stability.lower[factor],
            stability.upper[factor],
            COEFFICIENT_FORMAT,
            factor_labels.get_factor_code(results, factor),
        )
        for factor in results.naming
    ]
    yield Table(
        "loading-intervals",
        make_message("Intervals of all loadings"),
        [*item_labels.make_item_columns(results, stability.lower.index), *interval_columns],
        note,
        printed=False,
    )
    if results.solution.oblique:
        yield _make_correlation_interval_table(results, results.solution, stability)


def _make_correlation_interval_table(
    results: Results, solution: FactorSolution, stability: Stability
) -> Table:
    pairs = list(combinations(results.naming, 2))
    estimates, lower, upper = (
        [table[a][b] for a, b in pairs]
        for table in (
            solution.factor_correlations,
            stability.correlations_lower,
            stability.correlations_upper,
        )
    )
    columns = [
        make_column(
            make_message("$Factor"), [factor_labels.format_factor_label(results, a) for a, _ in pairs]
        ),
        make_column(
            make_message("Other $factor"), [factor_labels.format_factor_label(results, b) for _, b in pairs]
        ),
        make_column(make_message("Correlation"), estimates, COEFFICIENT_FORMAT),
        make_interval_column(lower, upper, COEFFICIENT_FORMAT),
    ]
    note = (
        base_notes.describe_exploratory_base(results),
        make_message("Bootstrap resamples: {n}.", n=stability.resamples),
        MIRRORED_INTERVAL_NOTE,
    )
    is_printed = len(results.naming) <= MAX_PRINTED_CORRELATION_FACTORS
    return Table(
        "correlation-intervals",
        make_message("Intervals of the $factor correlations"),
        columns,
        note,
        printed=is_printed,
    )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on the bootstrap intervals."""
    if results.stability:
        yield make_message(
            "The loadings have 95% percentile intervals from {n} bootstrap resamples of respondents.",
            n=results.stability.resamples,
        )
        if results.solution and results.solution.oblique:
            yield MIRRORED_INTERVAL_NOTE
