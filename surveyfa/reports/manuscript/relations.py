"""The manuscript's results for scale correlations, criteria, group differences, drivers and segments."""

from collections.abc import Iterator

from surveyfa.analyses.market.drivers import pages as driver_pages
from surveyfa.analyses.market.drivers.pages import claims, describe_drivers, make_slopes_table
from surveyfa.analyses.market.drivers.pages.exhibits import make_key_drivers_table
from surveyfa.analyses.market.segments import pages as segment_pages
from surveyfa.analyses.measurement.groups.pages import describe_invariance_caveat
from surveyfa.analyses.measurement.scales.pages import describe_factor_scoring, describe_total_score
from surveyfa.analyses.relations.comparisons.pages import describe_comparison, make_comparison_table
from surveyfa.analyses.relations.criteria.pages import (
    describe_criterion_correlations,
    make_criteria_table,
    make_scale_correlations_table,
)
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import variable_labels
from surveyfa.core.messages import make_message
from surveyfa.document.references import Citations
from surveyfa.document.text import Text
from surveyfa.reports.manuscript.manuscript_builder import ManuscriptBuilder


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the Method sentences for factor scores, driver analysis and segmentation."""
    if results.scores is not None and (
        results.segments or (results.preferences and not results.settings.scales)
    ):
        yield describe_factor_scoring(results)
    yield from driver_pages.describe_methods(results, cite)
    yield from segment_pages.describe_methods(results, cite)


def write_correlation_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the scale scores' descriptives, intercorrelations and correlations with the criteria."""
    if results.scale_correlations is None or len(results.scale_correlations) < 2:
        return
    manuscript.add_heading(make_message("Scale scores and their correlations"))
    table_label = manuscript.register_block(make_scale_correlations_table(results))
    total_sentence = describe_total_score(results) if results.total and results.total.name else ""
    manuscript.add_paragraph(
        make_message(
            "{table} gives the means, standard deviations and correlations of the scores.", table=table_label
        ),
        total_sentence,
    )
    if results.criteria is not None:
        verdicts = [
            describe_criterion_correlations(results, name) for name in results.criteria["criterion"].unique()
        ]
        manuscript.add_paragraph(
            *verdicts,
            make_message(
                "{table} gives the intervals.", table=manuscript.register_block(make_criteria_table(results))
            ),
        )


def write_differences_and_drivers(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the group comparisons, then the regression and key drivers of each preference."""
    if results.comparisons:
        manuscript.add_heading(make_message("Group differences"))
    for name in results.comparisons:
        invariance_caveat = (
            describe_invariance_caveat(results)
            if results.responses.group is not None and name == results.responses.group.name
            else make_message("Measurement invariance across these groups was not tested.")
        )
        table_label = manuscript.register_block(make_comparison_table(results, name))
        manuscript.add_paragraph(
            describe_comparison(results, name),
            make_message("{table} shows the tests.", table=table_label),
            invariance_caveat,
        )
    for name, result in results.preferences.items():
        if len(result.coefficients):
            manuscript.add_heading(driver_pages.make_regression_title(results, name))
            manuscript.add_paragraph(
                describe_drivers(results, name),
                make_message(
                    "{table} shows the estimates.",
                    table=manuscript.register_block(make_slopes_table(results, name)),
                ),
            )
        if result.key_drivers:
            drivers = make_key_drivers_table(results, name)
            manuscript.add_heading(
                make_message(
                    "Key drivers of “{preference}”",
                    preference=variable_labels.get_preference_label(results, name),
                )
            )
            manuscript.add_paragraph(
                claims.describe_item_r_squared(results, name),
                claims.describe_leading_items(results, name),
                make_message("{table} shows the estimates.", table=manuscript.register_block(drivers)),
            )


def write_segment_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the segments' sizes and centres, or state that no distinct segments were found."""
    if results.settings.segments is None or results.solution is None:
        return
    manuscript.add_heading(segment_pages.TITLE)
    if (segmentation := results.segments) is None:
        manuscript.add_paragraph(
            make_message("No distinct segments were found."),
            make_message("Overlapping segments may still exist."),
        )
        return
    tables = (
        segment_pages.exhibits.make_sizes_table(results, segmentation),
        segment_pages.exhibits.make_centres_table(results, segmentation),
    )
    tables_sentence = make_message(
        "{tables:all} describe them.", tables=[manuscript.register_block(table) for table in tables]
    )
    manuscript.add_paragraph(segment_pages.describe_segments(results), tables_sentence)
