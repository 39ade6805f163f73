"""A manuscript's Method and Results sections, in the style of a journal article or thesis."""

from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import study_labels
from surveyfa.core.messages import Language, make_message
from surveyfa.document.blocks import Document, Points, Section
from surveyfa.reports.lavaan import make_lavaan_code
from surveyfa.reports.manuscript import confirmation, exploration, method, relations
from surveyfa.reports.manuscript.manuscript_builder import ManuscriptBuilder


def build_manuscript(results: Results, lang: Language) -> Document:
    """Return the manuscript in `lang`: Method, Results, References and any appendix of lavaan code."""
    localised = results.replace_language(lang)
    manuscript = ManuscriptBuilder(localised)
    for write_subsection in (method.write_participants, method.write_measures, method.write_data_analysis):
        write_subsection(localised, manuscript)
    sections = [manuscript.close_section("method", make_message("Method"))]
    for write_subsection in (
        exploration.write_item_results,
        exploration.write_efa_results,
        exploration.write_reliability_results,
        confirmation.write_cfa_results,
        confirmation.write_validity_results,
        relations.write_correlation_results,
        confirmation.write_invariance_results,
        relations.write_differences_and_drivers,
        relations.write_segment_results,
    ):
        write_subsection(localised, manuscript)
    sections.append(manuscript.close_section("results", make_message("Results")))
    references = Points("", sorted(manuscript.cite.references), "references")
    sections.append(Section("references", make_message("References"), "", [references]))
    if localised.confirmation and (code := list(make_lavaan_code(localised))):
        sections.append(Section("appendix", make_message("Appendix"), "", code))
    return Document(
        study_labels.get_report_title(localised),
        "",
        sections,
        study_labels.make_formatter(localised),
        study_labels.collect_user_labels(localised),
        localised.settings.templates,
        manuscript=True,
    )
