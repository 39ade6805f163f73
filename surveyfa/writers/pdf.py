"""The HTML report, paginated by WeasyPrint."""

import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from threading import Lock
from typing import Any

from surveyfa.core.errors import SurveyError
from surveyfa.document.blocks import Document
from surveyfa.writers import fonts
from surveyfa.writers.html import render_template

PANGO_INSTRUCTIONS = frozendict(
    {
        "darwin": "run: brew install pango. On Apple silicon, also: "
        "export DYLD_FALLBACK_LIBRARY_PATH=/opt/homebrew/lib",
        "win32": "install MSYS2 from msys2.org, and run in its UCRT64 shell: "
        "pacman -S mingw-w64-ucrt-x86_64-pango",
        "linux": "run, on Debian or Ubuntu: sudo apt install libpango-1.0-0 libpangoft2-1.0-0 "
        "libharfbuzz-subset0; on Fedora: sudo dnf install pango",
    }
)
_RENDER_LOCK = Lock()
"""Rendering changes process-wide state: logging, the standard streams and the garbage collector."""


def write_pdf(document: Document) -> bytes:
    """Return `document` as a tagged PDF. Raise SurveyError if Pango or a required font is missing."""
    with _RENDER_LOCK, _suppress_garbage_collection(), _collect_missing_glyphs() as missing_characters:
        weasyprint = _import_weasyprint()
        fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"})
        content: bytes = weasyprint.HTML(string=render_template(document), url_fetcher=fetcher).write_pdf(
            pdf_tags=True
        )
    if missing_characters:
        raise fonts.make_missing_font_error(missing_characters, "the PDF")
    return content


def _import_weasyprint() -> Any:
    """Return the weasyprint module, or raise SurveyError with instructions to install Pango."""
    try:
        # Without Pango, the import prints its own instructions and raises OSError, so it is not `lazy`.
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            import weasyprint
    except OSError:
        instructions = PANGO_INSTRUCTIONS.get(sys.platform, "use the system's package manager.")
        raise SurveyError(
            "PDF output requires the Pango library, which the other formats do not. To install it, "
            f"{instructions}"
        ) from None
    return weasyprint


@contextmanager
def _suppress_garbage_collection() -> Iterator[None]:
    """Disable the garbage collector within the context.

    All layout boxes are live until layout ends, and scanning them took a quarter of the run time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _collect_missing_glyphs() -> Iterator[set[str]]:
    """Yield a set that collects the characters that no font covers.

    WeasyPrint draws a placeholder box for them, and reports this only in its log.
    """
    missing_characters: set[str] = set()

    def filter_record(record: logging.LogRecord) -> bool:
        if ".notdef" in str(record.msg):
            missing_characters.update(record.getMessage().partition('"')[2][:1])
        return record.levelno >= effective_level

    logger = logging.getLogger("weasyprint")
    configured_level, effective_level = logger.level, logger.getEffectiveLevel()
    logger.addFilter(filter_record)
    logger.setLevel(logging.WARNING)
    try:
        yield missing_characters
    finally:
        logger.removeFilter(filter_record)
        logger.setLevel(configured_level)
