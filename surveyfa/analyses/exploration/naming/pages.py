"""The naming cards."""

from collections.abc import Iterator

from surveyfa.analyses.results import Results
from surveyfa.core.messages import make_message
from surveyfa.document.blocks import Cards, Section


def make_sections(results: Results) -> Iterator[Section]:
    """Yield the section of naming cards, unless a positioning deck shows them on a slide."""
    if results.naming and not results.positioning:
        guide = make_message(
            "Name a $factor for what its two ends have in common, with the items as they were asked. Paste "
            "its line under [names] in the study file, and the name will follow those items through a "
            "re-run."
        )
        yield Section("naming", make_message("Naming"), guide, [Cards(list(results.naming.values()))])
