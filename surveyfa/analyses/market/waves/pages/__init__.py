"""A tracker's slides, which come first in its deck."""

from collections.abc import Iterator
from dataclasses import replace

from surveyfa.analyses.market.waves.pages import significant_changes, tables, trajectories
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import base_notes, study_labels
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Section
from surveyfa.document.references import Citations
from surveyfa.document.text import Text

WAVE_SLIDE_PREFIX = "wave-"
"""The prefix of the names of the slides that show the waves separately."""


def make_slides(results: Results) -> Iterator[Section]:
    """Yield a tracker's slides of significant changes, preference by wave and brand trajectories."""
    if results.waves:
        for build_slides in (
            significant_changes.make_change_slides,
            significant_changes.make_preference_slides,
            trajectories.make_trajectory_slide,
        ):
            yield from build_slides(results)


def make_appendix(results: Results) -> Iterator[Section]:
    """Yield a tracker's appendix of wave-by-wave tables."""
    if results.waves:
        guide = make_message("The numbers behind the figures.")
        yield Section(
            "wave-tables",
            make_message("Appendix: wave by wave"),
            guide,
            list(tables.make_appendix_tables(results)),
        )


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentences on the tests of change between waves."""
    if results.waves:
        yield make_message(
            "The waves were analysed together. Changes between waves were tested with linearised standard "
            "errors, paired where people returned, holding the {rate} at 5% within each pair of waves.",
            rate=cite(make_message("false discovery rate"), "false-discovery"),
        )


def label_pooled_sections(results: Results, sections: list[Section]) -> list[Section]:
    """Return `sections`, with those that pool a tracker's waves labelled with the range of waves."""
    if not results.waves:
        return sections
    return [
        section if section.name.startswith(WAVE_SLIDE_PREFIX) else _add_wave_range(results, section)
        for section in sections
    ]


def _add_wave_range(results: Results, slide: Section) -> Section:
    """Return `slide` with the range of waves in its title and, unless a note has it, in its guide.

    PowerPoint shows no title above a slide's headline, so the title alone is not enough.
    """
    formatter = study_labels.make_formatter(results)
    wave_range = base_notes.describe_pooled_waves(results)
    notes = tuple(getattr(block, "note", getattr(block, "text", "")) for block in slide.iter_blocks())
    guide = (
        slide.guide
        if formatter(wave_range) in formatter(notes)
        else (slide.guide, make_message("Base: {size}.", size=wave_range))
    )
    return replace(
        slide, title=make_message("{name} ({items})", name=slide.title, items=wave_range), guide=guide
    )
