"""Report content on factor retention: the rules, the scree plot and the fit indices."""

from collections.abc import Iterator

from surveyfa.analyses.exploration.adequacy.pages import describe_chi_square
from surveyfa.analyses.exploration.adequacy.result import ChiSquareTest
from surveyfa.analyses.exploration.retention.result import ExploratoryFit
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, method_labels, statistic_notes
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Block, Chart, Paragraph, Section
from surveyfa.document.charts import Curve, CurveChart
from surveyfa.document.references import Citations
from surveyfa.document.tables import (
    COUNT_FORMAT,
    DECIMAL_FORMAT,
    P_VALUE_FORMAT,
    THREE_DECIMAL_FORMAT,
    Table,
    make_column,
)
from surveyfa.document.text import Text

FIT_INDICES = (
    ("chi_square", "χ²", DECIMAL_FORMAT),
    ("df", make_message("df"), COUNT_FORMAT),
    ("p_value", make_message("p"), P_VALUE_FORMAT),
    ("rmsea", "RMSEA", THREE_DECIMAL_FORMAT),
    ("tli", "TLI", THREE_DECIMAL_FORMAT),
    ("cfi", "CFI", THREE_DECIMAL_FORMAT),
    ("bic", "BIC", DECIMAL_FORMAT),
    ("rmsr", "RMSR", THREE_DECIMAL_FORMAT),
)


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the section on the number of factors."""
    guide = make_message(
        "A $factor is worth retaining while its eigenvalue stays above that of random data. The rules often "
        "disagree. The default one also requires items with their primary loading on each $factor, and the "
        "$factors must be interpretable."
    )
    blocks: list[Block] = [
        Paragraph(describe_retention(results)),
        _make_rules_table(results),
        make_scree_chart(results),
        *_make_fit_tables(results),
        _make_eigenvalue_table(results),
    ]
    yield Section("retention", make_message("How many $factors"), guide, blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Methods sentences on parallel analysis and the retention rule that was followed."""
    settings, rule = results.settings, results.retention.rule
    yield make_message(
        "With the {percentile}% quantile of {draws} random matrices as the threshold, {parallel} suggested "
        "{count}.",
        draws=settings.draws,
        percentile=settings.percentile,
        parallel=cite(method_labels.RULE_LABELS["parallel"], "parallel"),
        count=method_labels.format_factor_count(results.retention.counts["parallel"]),
    )
    if rule is None and isinstance(settings.factors, str):
        yield describe_retention(results)
    elif rule == "auto" and results.retention.counts["auto"] != results.retention.counts["parallel"]:
        yield make_message(
            "We departed from that number, because {why}.", why=cite(*explain_auto_adjustment(results))
        )
    elif rule and rule not in ("auto", "parallel"):
        yield make_message(
            "We followed {rule}, which suggested {count}.",
            rule=cite(method_labels.RULE_LABELS[rule], rule),
            count=method_labels.format_factor_count(results.retention.counts[rule]),
        )


def describe_retention(results: Results) -> Text:
    """Return a sentence on how many factors were retained, and on what grounds."""
    retained_count, rule, counts = results.retention.factors, results.retention.rule, results.retention.counts
    retained_text = method_labels.format_factor_count(retained_count)
    if rule is None and isinstance(results.settings.factors, str):
        return make_message(
            "The analysis keeps {kept}, the number found before items were dropped.", kept=retained_text
        )
    if rule is None and retained_count != results.settings.factors:
        return make_message(
            "The analysis keeps {kept} of the {n} requested.", kept=retained_text, n=results.settings.factors
        )
    if rule == "auto" and counts["auto"] == counts["parallel"]:
        rule = "parallel"
    if rule == "auto" and retained_count == counts["auto"]:
        return make_message(
            "The analysis keeps {kept}. Parallel analysis suggested {n}, but {why}.",
            kept=retained_text,
            n=counts["parallel"],
            why=explain_auto_adjustment(results)[0],
        )
    if rule is None and retained_count == counts["parallel"]:
        return make_message(
            "The analysis keeps {kept}, as requested, and parallel analysis agrees.", kept=retained_text
        )
    if rule is None:
        return make_message(
            "The analysis keeps {kept}, as requested; parallel analysis suggests {n}.",
            kept=retained_text,
            n=counts["parallel"],
        )
    if retained_count == 0:
        return make_message(
            "There is no $factor to keep, according to {rule}.", rule=method_labels.RULE_LABELS[rule]
        )
    if retained_count == counts[rule]:
        return make_message(
            "The analysis keeps {kept}, as {rule} suggests.",
            rule=method_labels.RULE_LABELS[rule],
            kept=retained_text,
        )
    return make_message(
        "The analysis keeps {kept}, although {rule} suggests {n}.",
        kept=retained_text,
        rule=method_labels.RULE_LABELS[rule],
        n=counts[rule],
    )


def explain_auto_adjustment(results: Results) -> tuple[Message, str]:
    """Return why the `auto` rule departed from parallel analysis, and the citation key for it."""
    auto_count = results.retention.counts["auto"]
    if auto_count < results.retention.counts["parallel"]:
        return make_message(
            "fewer than two items had their primary loading on one of those $factors"
        ), "own-items"
    reason = make_message(
        "{auto} $factors fitted significantly better, each with a distinct set of three items or more",
        auto=auto_count,
    )
    return reason, "better-fit"


def describe_exploratory_fit(fit: ExploratoryFit) -> Text:
    """Return sentences with the χ² test and fit indices, and the reason for any undefined one."""
    indices = {"RMSEA": fit.rmsea, "TLI": fit.tli, "CFI": fit.cfi, "RMSR": fit.rmsr}
    statistics: list[Text] = [
        f"{name} = {THREE_DECIMAL_FORMAT.format_value(value)}"
        for name, value in indices.items()
        if value is not None
    ]
    if fit.chi_square is not None and fit.df and fit.p_value is not None:
        statistics.insert(0, describe_chi_square(ChiSquareTest(fit.chi_square, fit.df, fit.p_value)))
    return (
        make_message("Model fit: {indices}.", indices=statistics),
        statistic_notes.describe_calibrated_test(fit),
        make_message("The exploratory model fits poorly.") if fit.poor else "",
        statistic_notes.describe_undefined(make_message("Other indices of fit"), fit.undefined),
    )


def make_scree_chart(results: Results) -> Chart:
    """Return the scree plot, with the parallel analysis and Kaiser thresholds."""
    note = make_message(
        "Parallel analysis keeps eigenvalues until one falls below the dashed line, and the Kaiser rule "
        "those above the dotted line."
    )
    retained_count = results.retention.factors
    table = results.retention.table.head(max(25, retained_count + 10, results.retention.counts["kaiser"] + 3))
    threshold_label = make_message(
        "Parallel analysis (percentile {percentile})", percentile=results.settings.percentile
    )
    retained_curve = Curve(make_message("Kept"), table["eigenvalue"].head(retained_count), "dots")
    curves = [
        *([retained_curve] if retained_count else []),
        Curve(make_message("Not kept"), table["eigenvalue"], "line"),
        Curve(threshold_label, table["threshold"], "dashed"),
    ]
    axes = make_message("Eigenvalue number"), make_message("Eigenvalue of the correlation matrix")
    return Chart(
        "scree", make_message("Scree plot"), CurveChart(curves, (make_message("Kaiser rule"), 1), *axes), note
    )


def _make_rules_table(results: Results) -> Table:
    settings, counts = results.settings, results.retention.counts
    rule_descriptions = {
        "auto": (
            make_message("Default rule"),
            make_message("Parallel analysis, corrected for $factors without items and for fit"),
        ),
        "parallel": (
            make_message("Parallel analysis"),
            make_message(
                "Eigenvalue above percentile {percentile} of {draws} random matrices",
                percentile=settings.percentile,
                draws=settings.draws,
            ),
        ),
        "ekc": (
            make_message("Empirical Kaiser criterion"),
            make_message("Eigenvalue above a reference that allows for the sample size"),
        ),
        "map": (
            make_message("Minimum average partial (MAP)"),
            make_message("Smallest average squared partial correlation"),
        ),
        "kaiser": (make_message("Kaiser rule"), make_message("Eigenvalue above 1")),
        "variance": (
            make_message("Cumulative variance"),
            make_message("Components that hold {share:.0%} of the variance", share=settings.variance_target),
        ),
    }
    is_deciding_rule = [
        rule == results.retention.rule and counts[rule] == results.retention.factors for rule in counts
    ]
    columns = [
        make_column(
            make_message("Rule"), [rule_descriptions[rule][0] for rule in counts], is_bold=is_deciding_rule
        ),
        make_column(make_message("Criterion"), [rule_descriptions[rule][1] for rule in counts]),
        make_column(make_message("No. of $factors"), counts.values(), COUNT_FORMAT, is_bold=is_deciding_rule),
    ]
    note = (
        base_notes.describe_exploratory_base(results),
        make_message("The rule in bold decided.") if any(is_deciding_rule) else "",
    )
    return Table("rules", make_message("The number of $factors by each rule"), columns, note)


def _make_fit_tables(results: Results) -> Iterator[Table]:
    """Yield the fit table of the retained and adjacent factor counts, if any was fitted."""
    if not (fits := results.retention.fits):
        return
    is_retained = [count == results.retention.factors for count in fits]
    columns = [make_column(make_message("No. of $factors"), map(str, fits), is_bold=is_retained)]
    for field_name, heading, number_format in FIT_INDICES:
        values = [getattr(fit, field_name) for fit in fits.values()]
        if any(value is not None for value in values):
            columns.append(make_column(heading, values, number_format, is_bold=is_retained))
    reason = next((fit.undefined for fit in fits.values() if fit.undefined), None)
    note = (
        base_notes.describe_exploratory_base(results),
        make_message("The solution in bold was kept."),
        statistic_notes.describe_undefined(make_message("Indices that are not shown"), reason),
    )
    yield Table("fit", make_message("Fit of the solution and its neighbours"), columns, note)


def _make_eigenvalue_table(results: Results) -> Table:
    table = results.retention.table
    columns = [
        make_column(make_message("Eigenvalue number"), map(str, table.index)),
        make_column(make_message("Eigenvalue"), table["eigenvalue"], DECIMAL_FORMAT),
        make_column(make_message("Parallel analysis"), table["threshold"], DECIMAL_FORMAT),
        make_column(make_message("Empirical Kaiser criterion"), table["ekc"], DECIMAL_FORMAT),
        make_column("MAP", table["map"], THREE_DECIMAL_FORMAT),
    ]
    return Table(
        "eigenvalues",
        make_message("Eigenvalues and each rule's reference"),
        columns,
        base_notes.describe_exploratory_base(results),
        printed=False,
    )
