"""Slides and report sections on the segments: their sizes, centres and background profiles."""

from collections.abc import Iterator

from surveyfa.analyses.market.segments.pages import exhibits
from surveyfa.analyses.market.segments.result import Segments
from surveyfa.analyses.results import Results
from surveyfa.analyses.wording import study_labels, variable_labels
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Beside, Block, Paragraph, Section
from surveyfa.document.charts import PAGE_SIZE
from surveyfa.document.palette import SLIDE_HEIGHT, SLIDE_WIDTH
from surveyfa.document.references import Citations
from surveyfa.document.text import Text

TITLE = make_message("Segments found")
METHOD_DESCRIPTIONS = frozendict(
    {
        "k-means": make_message("k-means on the $factor scores"),
        "mixture": make_message("a mixture of preference regressions"),
        "clusterwise": make_message("clusterwise preference regression"),
    }
)
MAX_SEGMENTS_ON_SLIDE, MAX_PROFILE_ROWS = 6, 12


def make_slides(results: Results) -> Iterator[Section]:
    """Yield a deck's slide of segment sizes and centres, and a slide of profiles if they fit."""
    if not study_labels.is_deck(results) or results.settings.segments is None or results.solution is None:
        return
    if (segments := results.segments) is None:
        message = make_message("No distinct segments were found.")
        explanation = make_message(
            "This sample shows no clear gap between groups. Overlapping segments may still exist."
        )
        yield Section(
            "found-segments", TITLE, "", [Paragraph(explanation)], message, insert_before=("trust",)
        )
        return
    sizes_table = exhibits.make_sizes_table(results, segments)
    charts = list(exhibits.make_centres_chart(results, segments, (SLIDE_WIDTH * 0.42, SLIDE_HEIGHT * 0.85)))
    blocks: list[Block] = (
        [Beside([sizes_table], charts, 0.57)]
        if len(segments.sizes) <= MAX_SEGMENTS_ON_SLIDE
        else [sizes_table]
    )
    yield Section(
        "found-segments",
        TITLE,
        (_describe_overlap(segments), _describe_segment_basis(results, segments)),
        blocks,
        _describe_segment_count(segments),
        wordy=True,
        insert_before=("trust",),
    )
    if 0 < len(segments.profiles) <= MAX_PROFILE_ROWS and len(segments.sizes) <= MAX_SEGMENTS_ON_SLIDE:
        title = make_message("Who is in each segment")
        yield Section(
            "segment-profiles",
            title,
            "",
            [*exhibits.make_profiles_table(results, segments)],
            _describe_profile_tests(segments),
            wordy=True,
            insert_before=("trust",),
        )


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the segments' section for a report that is not a deck."""
    if not study_labels.is_deck(results):
        yield from _make_full_section(results)


def make_appendix(results: Results) -> Iterator[Section]:
    """Yield the segments' section as the appendix of a deck."""
    if study_labels.is_deck(results):
        yield from _make_full_section(results)


def _make_full_section(results: Results) -> Iterator[Section]:
    """Yield a section with all the segment tables and charts that no slide shows."""
    if (segments := results.segments) is None:
        return
    overview_blocks: list[Block] = [
        Paragraph(describe_segments(results)),
        exhibits.make_sizes_table(results, segments),
        *exhibits.make_centres_chart(results, segments, PAGE_SIZE),
    ]
    profile_blocks: list[Block] = (
        [Paragraph(_describe_profile_tests(segments)), *exhibits.make_profiles_table(results, segments)]
        if len(segments.profile_tests)
        else []
    )
    slide_names = [slide.name for slide in make_slides(results)]
    blocks = [
        *([] if slide_names else overview_blocks),
        *([] if "segment-profiles" in slide_names else profile_blocks),
        exhibits.make_centres_table(results, segments),
        exhibits.make_means_table(results, segments),
    ]
    yield Section("segment-tables", TITLE, _describe_segment_basis(results, segments), blocks)


def describe_methods(results: Results, cite: Citations) -> Iterator[Text]:
    """Yield the methods sentences on the clustering method, stability and the number of segments."""
    if results.segments:
        method = cite(METHOD_DESCRIPTIONS[results.segments.method], results.segments.method)
        yield make_message(
            "Segments were found by {method}, and their stability is {measure}.",
            method=method,
            measure=cite(make_message("the mean Jaccard similarity in resamples"), "jaccard"),
        )
        if results.settings.segments == "auto":
            yield make_message("Their number had the best BIC among those that gave well-separated segments.")


def describe_segments(results: Results) -> Text:
    """Return the number and sizes of the segments, with a caveat if they are not distinct."""
    assert results.segments is not None
    return _describe_segment_count(results.segments), _describe_overlap(results.segments)


def _describe_segment_count(segments: Segments) -> Message:
    values = {"count": len(segments.sizes), "least": segments.shares.min(), "most": segments.shares.max()}
    if segments.distinct:
        return make_message(
            "There are {count} distinct segments, from {least:.0%} to {most:.0%} of people.", **values
        )
    return make_message(
        "People were divided into {count} segments, from {least:.0%} to {most:.0%} of them.", **values
    )


def _describe_overlap(segments: Segments) -> Text:
    return (
        ""
        if segments.distinct
        else make_message("Not all are well separated, so they are not shown to be natural types.")
    )


def _describe_segment_basis(results: Results, segments: Segments) -> Text:
    basis = (
        make_message(
            "People in a segment want similar things, going by their “{preference}”.",
            preference=variable_labels.get_preference_label(results, segments.preference),
        )
        if segments.preference
        else make_message("People in a segment have similar $factor scores.")
    )
    return basis, make_message("Segments always differ on what they were found from, so that is not tested.")


def _describe_profile_tests(segments: Segments) -> Text:
    tests = segments.profile_tests.dropna(subset="p_value")
    if differing := list(tests.index[tests["differs"]]):
        return make_message("The segments differ beyond chance in {columns}.", columns=differing)
    if len(tests):
        return make_message("The segments do not clearly differ in {columns}.", columns=list(tests.index))
    return make_message("These differences are described, and not tested.")
