"""The report formats, each with the function that returns a document as that kind of file."""

from collections.abc import Callable, Iterable

from surveyfa.document.blocks import Document
lazy from surveyfa.writers.excel import write_excel
lazy from surveyfa.writers.html import write_html
lazy from surveyfa.writers.pdf import write_pdf
lazy from surveyfa.writers.powerpoint import write_powerpoint
lazy from surveyfa.writers.word import write_word

# Each lambda defers the import of its writer's libraries until that format is requested.
WRITERS: frozendict[str, Callable[[Document], bytes]] = frozendict(
    {
        ".html": lambda document: write_html(document),
        ".pdf": lambda document: write_pdf(document),
        ".docx": lambda document: write_word(document),
        ".pptx": lambda document: write_powerpoint(document),
        ".xlsx": lambda document: write_excel(document),
    }
)


def render_formats(document: Document, suffixes: Iterable[str]) -> dict[str, bytes]:
    """Return the file content of `document` for each of `suffixes`, such as ".pdf"."""
    return {suffix: WRITERS[suffix](document) for suffix in suffixes}
