"""Assembly of a report from each analysis's `pages` module, in the order of `registry`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from surveyfa.analyses.market.slide_layout import is_dense
from surveyfa.analyses.market.waves.pages import label_pooled_sections
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, study_labels
from surveyfa.core.messages import Language, make_message
from surveyfa.document.blocks import Chart, Document, Section
from surveyfa.reports import registry
from surveyfa.reports.methods import make_methods_section
from surveyfa.reports.summary import make_notebook_sections, make_summary_sections


def build_report(results: Results, lang: Language) -> Document:
    """Return the report in `lang`. If there are slides, it is a deck with the analysis as an appendix."""
    localised = results.replace_language(lang)
    analysis_sections = [
        *make_summary_sections(localised),
        *_make_sections(registry.LEAD_SECTIONS, localised),
        *_make_sections(registry.SECTIONS, localised),
        make_methods_section(localised, registry.METHODS),
    ]
    if not (slides := _make_sections(registry.SLIDES, localised)):
        return _make_document(localised, analysis_sections)
    appendix = [_convert_to_appendix(localised, section) for section in analysis_sections]
    slides = [*label_pooled_sections(localised, _order_slides(slides))]
    deck = _make_document(localised, [*slides, *_make_sections(registry.APPENDIX, localised), *appendix])
    return replace(deck, dense=localised.responses.is_brand_study and is_dense(localised))


def build_notebook_summary(results: Results) -> Document:
    """Return the one-section document that a notebook displays."""
    return _make_document(results, list(make_notebook_sections(results)))


def _make_sections(builders: Iterable[registry.SectionBuilder], results: Results) -> list[Section]:
    """Return the sections of `builders`, with consecutive ones of the same name joined."""
    sections = (section for build_sections in builders for section in build_sections(results))
    parts_by_name = (list(parts) for _, parts in groupby(sections, lambda section: section.name))
    return [
        replace(parts[0], blocks=[block for part in parts for block in part.blocks])
        for parts in parts_by_name
    ]


def _order_slides(slides: list[Section]) -> list[Section]:
    """Return `slides` with each one moved before the first slide that its `insert_before` names."""
    ordered = [slide for slide in slides if not slide.insert_before]
    for slide in (slide for slide in slides if slide.insert_before):
        index = next(
            (i for i, other in enumerate(ordered) if other.name in slide.insert_before), len(ordered)
        )
        ordered.insert(index, slide)
    return ordered


def _convert_to_appendix(results: Results, section: Section) -> Section:
    """Return `section` marked as technical.

    In a brand study, charts other than the scree plot are removed, since the slides already show the factors.
    """
    retained_blocks = [
        block for block in section.blocks if not isinstance(block, Chart) or block.name == "scree"
    ]
    return replace(
        section,
        blocks=retained_blocks if results.responses.is_brand_study else section.blocks,
        technical=True,
    )


def _make_document(results: Results, sections: list[Section]) -> Document:
    formatter = study_labels.make_formatter(results)
    title = study_labels.get_report_title(results)
    analysis_kind = study_labels.describe_analysis_type(results)
    size_text = (
        make_message("{n} items.", n=len(results.correlation.matrix)),
        base_notes.describe_base(results),
    )
    subtitle = (
        size_text if title == analysis_kind else (make_message("{kind}.", kind=analysis_kind), size_text)
    )
    return Document(
        title,
        subtitle,
        sections,
        formatter,
        study_labels.collect_user_labels(results),
        results.settings.templates,
    )
