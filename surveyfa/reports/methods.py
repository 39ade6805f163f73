"""The report's Methods section: a paragraph for publication, references and reproduction details."""

import json
import platform
from collections.abc import Callable, Iterable
from importlib.metadata import version

from surveyfa.analyses.redaction import dump_shareable_settings
from surveyfa.analyses.results import Results
from surveyfa.core.messages import make_message
from surveyfa.core.version import __version__
from surveyfa.document.blocks import Block, Paragraph, Points, Section
from surveyfa.document.references import Citations
from surveyfa.document.text import Text
from surveyfa.reports.lavaan import make_lavaan_code

# These hold paths, or are shown in full elsewhere in the report.
UNLISTED_SETTINGS = {"codebook", "templates", "items", "names", "title", "lang"}


def make_methods_section(
    results: Results, describe_functions: Iterable[Callable[[Results, Citations], Iterable[Text]]]
) -> Section:
    """Return the Methods section, from the sentences that each of `describe_functions` yields."""
    cite = Citations()
    sentences = [sentence for describe in describe_functions for sentence in describe(results, cite)]
    blocks: list[Block] = [
        Paragraph((*sentences, describe_software(results))),
        Points(make_message("References"), sorted(cite.references), "references"),
        Points(make_message("To repeat the analysis"), _describe_provenance(results), "small"),
        *make_lavaan_code(results),
    ]
    return Section(
        "methods",
        make_message("Methods"),
        make_message("This paragraph can go into a paper as it stands."),
        blocks,
    )


def describe_software(results: Results) -> Text:
    """Return a sentence with the surveyfa version and the random seed."""
    return make_message(
        "The analysis was run in surveyfa {version} with random seed {seed:d}.",
        version=__version__,
        seed=results.settings.seed,
    )


def _describe_provenance(results: Results) -> list[Text]:
    """Return lines with the settings, the library versions and the SHA-256 digest of the data."""
    values = dump_shareable_settings(results, UNLISTED_SETTINGS)
    settings = [
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
        if value not in (None, [], {})
    ]
    libraries = [f"{name} {version(name)}" for name in ("numpy", "scipy", "pandas")]
    return [
        make_message("Settings: {settings}", settings="; ".join(settings)),
        make_message(
            "Versions: {versions}", versions=", ".join([f"Python {platform.python_version()}", *libraries])
        ),
        make_message("SHA-256 of the data: {digest}", digest=results.responses.digest),
    ]
