"""The one-screen plain-text summary for the terminal."""

from surveyfa.analyses.market.brands.pages import moves, sentences
from surveyfa.analyses.market.drivers.pages import describe_drivers
from surveyfa.analyses.market.drivers.pages.claims import summarise_key_drivers
from surveyfa.analyses.market.segments.pages import describe_segments
from surveyfa.analyses.measurement.shortening.pages import describe_dropped_items
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, factor_labels, statistic_notes, study_labels
from surveyfa.analyses.wording.cautions import get_opening_messages, select_findings
from surveyfa.core import notation
from surveyfa.core.messages import make_message
from surveyfa.document.text import Text, TextFormatter, measure_ems, truncate_text, wrap_text
from surveyfa.reports.summary import describe_market_headlines, describe_overall_results

MAX_LINE_COUNT = 60
MIN_FACTOR_LINES = 6
MAX_DRIVER_LINES = 10
WIDTH_EMS = 46
"""About 90 terminal columns."""


def render_terminal_summary(results: Results) -> str:
    """Return the conclusions, factors and findings as text of about `MAX_LINE_COUNT` lines."""
    formatter = study_labels.make_formatter(results)
    header_lines = _format_header_lines(results, formatter)
    factor_lines = [_format_factor_line(results, formatter, factor) for factor in results.naming]
    warnings: list[Text] = [finding.message for finding in select_findings(results, "warning")]
    notes: list[Text] = [finding.message for finding in select_findings(results, "note")]
    finding_lines = _wrap_texts(formatter, warnings, "! ") + _wrap_texts(formatter, notes, "- ")
    available_line_count = MAX_LINE_COUNT - len(header_lines) - 2
    max_factor_lines = max(available_line_count - len(finding_lines), MIN_FACTOR_LINES)
    factor_lines = _truncate_lines(formatter, factor_lines, max_factor_lines)
    finding_lines = _truncate_lines(formatter, finding_lines, available_line_count - len(factor_lines))
    return "\n\n".join("\n".join(lines) for lines in (header_lines, factor_lines, finding_lines) if lines)


def _format_header_lines(results: Results, formatter: TextFormatter) -> list[str]:
    """Return the lines above the factor list. In a driver study, the key drivers come first."""
    heading = (
        make_message("{kind}.", kind=study_labels.describe_analysis_type(results)),
        make_message("{n} items.", n=len(results.correlation.matrix)),
        base_notes.describe_base(results),
    )
    opening_messages = get_opening_messages(results)
    headlines = [heading, *describe_market_headlines(results)]
    conclusions = [*describe_overall_results(results), *_describe_key_findings(results)[:4]]
    if results.segments:
        conclusions.append(describe_segments(results))
    if results.dropped is not None:
        conclusions.append(describe_dropped_items(results))
    if not study_labels.is_driver_study(results):
        return _wrap_texts(formatter, [*opening_messages, *headlines, *conclusions])
    return [
        *_wrap_texts(formatter, [*headlines, *summarise_key_drivers(results)[:4]]),
        *_format_driver_lines(results, formatter),
        *_wrap_texts(formatter, [*opening_messages, *conclusions]),
    ]


def _describe_key_findings(results: Results) -> list[Text]:
    """Return the positioning findings and the best move or, without a map, the driver conclusions."""
    if results.positioning:
        return [*sentences.list_key_findings(results), moves.list_move_advice(results)]
    return [
        describe_drivers(results, name)
        for name, result in results.preferences.items()
        if len(result.coefficients)
    ]


def _format_driver_lines(results: Results, formatter: TextFormatter) -> list[str]:
    """Return a line for each item driver of the first preference that has any: importance and CI."""
    table = next(
        preference.item_drivers
        for preference in results.preferences.values()
        if preference.item_drivers is not None
    )
    lines = []
    for item, share, lower, upper in table[["importance", "lower", "upper"]].itertuples():
        interval_text = f"[{lower:.0%}, {upper:.0%}]"
        wording = truncate_text(formatter(results.responses.wordings[item]), 32)
        lines.append(f"  {share:4.0%}  {interval_text:<10}  {wording}")
    return _truncate_lines(formatter, lines, MAX_DRIVER_LINES)


def _format_factor_line(results: Results, formatter: TextFormatter, factor: str) -> str:
    """Return one line with the factor's name, explained variance, alpha and strongest items."""
    assert results.solution is not None
    name_width = min(max(map(len, results.naming)), 24)
    alpha = statistic_notes.get_factor_alpha(results, factor)
    cells = (
        f"{formatter(factor):<{name_width}}",
        f"{results.solution.variance['share'][factor]:6.1%}",
        " " * 7 if alpha is None else f"α {notation.format_coefficient(alpha):>5}",
        "",
    )
    prefix = "  " + "  ".join(cells)
    wordings = formatter("; ".join(factor_labels.get_top_item_wordings(results, factor)))
    return (prefix + truncate_text(wordings, max(WIDTH_EMS - len(prefix) / 2, 8))).rstrip()


def _wrap_texts(formatter: TextFormatter, texts: list[Text], bullet: str = "") -> list[str]:
    """Return the non-empty `texts` wrapped to `WIDTH_EMS`, each with `bullet` and a hanging indent."""
    return [
        (" " * len(bullet) if i else bullet) + line
        for text in texts
        if text
        for i, line in enumerate(wrap_text(formatter(text), WIDTH_EMS - measure_ems(bullet), max_lines=6))
    ]


def _truncate_lines(formatter: TextFormatter, lines: list[str], max_lines: int) -> list[str]:
    """Return at most `max_lines` lines, ending with a reference to the report if any are omitted."""
    if len(lines) <= max_lines:
        return lines
    return [*lines[: max_lines - 1], "  " + formatter(make_message("The report has the rest."))]
