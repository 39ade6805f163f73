"""The manuscript's results for CFA, construct validity and measurement invariance."""

from surveyfa.analyses.measurement.confirmation.pages import invariance_section, sentences, tables
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes
from surveyfa.core.messages import make_message
from surveyfa.reports.manuscript.caveats import describe_caveats
from surveyfa.reports.manuscript.manuscript_builder import ManuscriptBuilder


def write_cfa_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the model's fit, its comparison with alternative structures, and its estimates.

    The estimates of an improper solution are omitted.
    """
    if (confirmation := results.confirmation) is None or results.structures is None:
        manuscript.add_paragraph(describe_caveats(results, "not-confirmed"))
        return
    manuscript.add_heading(make_message("Confirmatory factor analysis"))
    is_improper = confirmation.fit.verdict == "improper"
    alternatives_table = tables.make_structures_table(results, confirmation, results.structures)
    manuscript.add_paragraph(
        sentences.describe_model_fit(results, confirmation, is_detailed=True),
        describe_caveats(results, "improper-solution")[:is_improper],
        make_message(
            "{table} compares it with other structures.", table=manuscript.register_block(alternatives_table)
        )
        if len(results.structures) > 1
        else "",
        sentences.describe_best_structure(confirmation, results.structures),
    )
    if not is_improper:
        labels = [
            manuscript.register_block(tables.make_estimates_table(results, confirmation)),
            *map(manuscript.register_block, tables.make_path_diagram(results, confirmation)),
        ]
        table_and_figure_sentence = make_message(
            "{table} and {figure} show the estimates.", table=labels[0], figure=labels[-1]
        )
        manuscript.add_paragraph(
            table_and_figure_sentence
            if labels[1:]
            else make_message("{table} shows the estimates.", table=labels[0]),
            sentences.describe_loading_range(confirmation),
        )


def write_validity_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the convergent and discriminant validity results, if the CFA solution is proper."""
    if (confirmation := results.confirmation) and confirmation.fit.verdict != "improper":
        manuscript.add_heading(make_message("Construct validity"))
        table_sentence = (
            make_message(
                "{table} gives these indices.",
                table=manuscript.register_block(tables.make_validity_table(results, confirmation)),
            )
            if len(confirmation.validity) > 1
            else ""
        )
        manuscript.add_paragraph(
            sentences.describe_convergent_validity(confirmation),
            sentences.describe_discriminant_validity(confirmation),
            table_sentence,
        )


def write_invariance_results(results: Results, manuscript: ManuscriptBuilder) -> None:
    """Write the measurement invariance tests across `group`, and any latent mean differences."""
    if (confirmation := results.confirmation) is None or not results.settings.group:
        return
    manuscript.add_heading(make_message("Measurement invariance"))
    remarks = describe_caveats(
        results, "group-unfitted", "categories-merged", "invariance-untested", "small-groups"
    )
    if (invariance_result := confirmation.invariance) is None:
        manuscript.add_paragraph(remarks)
        return
    table_sentence = make_message(
        "{table} shows the tests.",
        table=manuscript.register_block(
            invariance_section.make_invariance_table(results, confirmation, invariance_result)
        ),
    )
    withholding = base_notes.describe_withholding(results.groups.withheld if results.groups else 0)
    manuscript.add_paragraph(
        table_sentence,
        remarks,
        withholding,
        invariance_section.describe_invariance(results, invariance_result),
    )
    for means_table in invariance_section.make_latent_means_table(results, invariance_result):
        manuscript.add_paragraph(
            invariance_section.describe_latent_means(results, invariance_result),
            make_message("{table} gives every difference.", table=manuscript.register_block(means_table)),
        )
