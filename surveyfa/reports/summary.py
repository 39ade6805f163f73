"""The summary section, which opens a report with its conclusions."""

from collections.abc import Iterator

from surveyfa.analyses.exploration.adequacy.pages import describe_adequacy_verdict
from surveyfa.analyses.exploration.factors.pages import describe_variance_explained
from surveyfa.analyses.exploration.factors.pages.loadings import make_loadings_table
from surveyfa.analyses.exploration.retention.pages import describe_retention, make_scree_chart
from surveyfa.analyses.market.brands.pages import sentences
from surveyfa.analyses.market.drivers.pages import describe_drivers
from surveyfa.analyses.market.drivers.pages.claims import summarise_key_drivers
from surveyfa.analyses.market.external import pages as external
from surveyfa.analyses.market.grid.pages import describe_strongest_association
from surveyfa.analyses.market.segments.pages import describe_segments
from surveyfa.analyses.market.waves.pages import significant_changes
from surveyfa.analyses.measurement.confirmation.pages.invariance_section import describe_invariance
from surveyfa.analyses.measurement.confirmation.pages.sentences import describe_agreement, describe_model_fit
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, item_labels, study_labels
from surveyfa.analyses.wording.cautions import (
    describe_quality_problems,
    get_opening_messages,
    select_findings,
)
from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Block, Paragraph, Points, Section, Tiles
from surveyfa.document.tables import (
    COEFFICIENT_FORMAT,
    COUNT_FORMAT,
    PERCENT_FORMAT,
    THREE_DECIMAL_FORMAT,
    Table,
    make_column,
)
from surveyfa.document.text import Text, truncate_text


def make_summary_sections(results: Results) -> Iterator[Section]:
    """Yield the summary section: conclusions, headline numbers, warnings, factors and notes."""
    if study_labels.is_driver_study(results):
        title = make_message("Appendix: how the items group together")
    elif results.positioning:
        title = make_message("Appendix: the analysis behind the map")
    else:
        title = make_message("Summary")
    finding_lists = list(_make_finding_lists(results))
    # The warnings precede the table and the notes, so that they are visible without scrolling.
    blocks: list[Block] = [
        *_make_lead_paragraphs(results),
        _make_summary_tiles(results),
        *(points for points in finding_lists if points.role == "caution"),
        *_make_factor_tables(results),
        *(points for points in finding_lists if points.role != "caution"),
    ]
    yield Section("summary", title, "", blocks)


def make_notebook_sections(results: Results) -> Iterator[Section]:
    """Yield the notebook's summary section, with the loadings table and the scree plot."""
    blocks: list[Block] = [Paragraph(text, "lead") for text in describe_market_headlines(results)]
    if study_labels.is_driver_study(results):
        blocks.append(Points(make_message("Key findings"), summarise_key_drivers(results)))
    blocks += _make_lead_paragraphs(results)
    if results.positioning:
        blocks.append(Points(make_message("Key findings"), sentences.list_key_findings(results)))
    blocks += _make_finding_lists(results)
    if results.solution:
        blocks.append(make_loadings_table(results))
    blocks.append(make_scree_chart(results))
    yield Section("summary", make_message("Summary"), "", blocks)


def _make_lead_paragraphs(results: Results) -> Iterator[Block]:
    yield from (Paragraph(text, "lead") for text in get_opening_messages(results))
    yield from (Paragraph(text, "lead") for text in describe_overall_results(results))
    if (
        results.responses.is_brand_study
        and not results.positioning
        and not (results.grid and results.grid.correspondence)
    ):
        yield Paragraph(make_message("Without a dimension to place the brands on, there is no map."), "lead")
    if results.preferences and (results.solution or results.settings.scales) and not results.positioning:
        yield Paragraph(tuple(describe_drivers(results, name) for name in results.preferences), "lead")
    if results.segments:
        yield Paragraph(describe_segments(results), "lead")


def describe_market_headlines(results: Results) -> list[Text]:
    """Return the headlines on wave changes, external preferences and brand associations.

    A deck opens with these when it does not open with its map.
    """
    lines: list[Text] = []
    if results.waves:
        comparison = significant_changes.get_latest_comparison(results)
        lines.append(significant_changes.describe_changes(results, comparison))
    lines += [
        (external.describe_leading_brand(results, name), external.describe_external_drivers(results, name))
        for name in results.external
    ]
    if results.grid and results.grid.ticks and not results.positioning:
        lines.append(describe_strongest_association(results))
    return lines


def _make_summary_tiles(results: Results) -> Tiles:
    """Return the headline numbers: counts, and either CFA fit indices or EFA statistics."""
    respondent_count = results.sample.respondents if results.sample else results.settings.sample_size or 0
    tiles: list[tuple[Text, Text]] = [
        (
            f"{respondent_count:,}",
            make_message("Brands") if results.is_brand_means else make_message("Respondents"),
        ),
        (f"{len(results.correlation.matrix):,}", make_message("Items")),
        (str(results.retention.factors), make_message("$Factors kept")),
    ]
    if (
        (confirmation := results.confirmation)
        and results.settings.scales
        and confirmation.fit.verdict not in ("improper", "saturated")
    ):
        indices = {
            "CFI": confirmation.fit.cfi,
            "RMSEA": confirmation.fit.rmsea,
            "SRMR": confirmation.fit.srmr,
        }
        fit_tiles = [(THREE_DECIMAL_FORMAT.format_value(value), name) for name, value in indices.items()]
        return Tiles([*tiles[:2], *fit_tiles])
    if results.solution:
        tiles.append(
            (f"{results.solution.variance['cumulative'].iloc[-1]:.1%}", make_message("Variance explained"))
        )
    if results.adequacy.kmo is not None:
        tiles.append((notation.format_coefficient(results.adequacy.kmo), "KMO"))
    return Tiles(tiles)


def _make_factor_tables(results: Results) -> Iterator[Table]:
    """Yield a table with one row for each factor, or nothing without a solution and reliability."""
    if results.solution is None or results.reliability is None:
        return
    columns = [
        make_column(
            make_message("$Factor"),
            [factor_labels.format_factor_label(results, factor) for factor in results.naming],
        ),
        make_column(
            make_message("Strongest items"),
            [_format_strongest_items(results, factor) for factor in results.naming],
        ),
        make_column(
            make_message("Items"),
            [len(item_labels.get_factor_row_ranges(results).get(factor, ())) for factor in results.naming],
            COUNT_FORMAT,
        ),
        make_column(make_message("Variance"), results.solution.variance["share"], PERCENT_FORMAT),
    ]
    if not (results.is_brand_means or results.settings.scales):
        columns.append(make_column("α", results.reliability["alpha"], COEFFICIENT_FORMAT))
    note = (
        base_notes.describe_exploratory_base(results),
        make_message("(−) marks an item at the $factor's low end."),
    )
    yield Table(
        "factors",
        make_message("The exploratory $factors")
        if results.settings.scales
        else make_message("The $factors at a glance"),
        columns,
        note,
    )


def _format_strongest_items(results: Results, factor: str) -> str:
    """Return the wordings of the factor's two largest absolute loadings, marking negative ones."""
    prompt = results.naming[factor]
    items = sorted((*prompt.high, *prompt.low), key=lambda item: -abs(item.loading))[:2]
    return " / ".join(
        truncate_text(item.wording, 45) + ("\N{NO-BREAK SPACE}(−)" if item.loading < 0 else "")
        for item in items
    )


def _make_finding_lists(results: Results) -> Iterator[Points]:
    """Yield the list of warnings and the list of notes, each only if it is not empty."""
    if warnings := [finding.message for finding in select_findings(results, "warning")]:
        yield Points(make_message("What to check"), warnings, "caution")
    if notes := select_findings(results, "note"):
        yield Points(make_message("Also worth knowing"), [finding.message for finding in notes], "small")


def describe_overall_results(results: Results) -> list[Text]:
    """Return a paragraph on the EFA and one on any CFA, which comes first if `scales` were declared."""
    efa_summary: Text = (
        describe_adequacy_verdict(results),
        describe_retention(results),
        describe_variance_explained(results),
        describe_quality_problems(results),
    )
    if not results.settings.scales and any(
        (finding.code, finding.level) == ("no-factors", "note") for finding in results.findings
    ):
        efa_summary = make_message("The items are separate ratings, so each is weighed by itself.")
    if (confirmation := results.confirmation) is None:
        return [efa_summary]
    invariance_summary = (
        describe_invariance(results, confirmation.invariance) if confirmation.invariance else ""
    )
    if results.settings.scales:
        return [
            (describe_model_fit(results, confirmation), invariance_summary),
            (make_message("Exploratory analysis:"), efa_summary, describe_agreement(results)),
        ]
    if results.holdout is not None:
        return [efa_summary, (describe_model_fit(results, confirmation), invariance_summary)]
    return [efa_summary, invariance_summary] if invariance_summary else [efa_summary]
