"""The report preview: text and tables are rendered at once, and each figure on request."""

import secrets
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import starmap
from threading import Lock
from typing import Any

from jinja2 import BytecodeCache
from jinja2.bccache import Bucket

from surveyfa.analyses.wording import item_labels
from surveyfa.analysis import Analysis
from surveyfa.core.cache import compute_fingerprint
from surveyfa.document.blocks import Cards, Chart, Document, Section
from surveyfa.reports.contents import build_report
from surveyfa.reports.manuscript import build_manuscript
from surveyfa.writers.figures.figure_renderer import FigureRenderer
from surveyfa.writers.html import make_environment

MAX_CACHED_FIGURES = 500
PLACEHOLDER_WIDTH_POINTS = 400
"""The width assumed for a figure until it is rendered."""


class _MemoryBytecodeCache(BytecodeCache):
    """An in-memory cache of compiled templates, since compiling takes longer than rendering."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_BYTECODE_CACHE = _MemoryBytecodeCache()


class FigureCache:
    """An LRU cache of lazily rendered figures, keyed by content so that unchanged ones are reused."""

    def __init__(self) -> None:
        self._keys: dict[Hashable, str] = {}
        self._renderers: dict[str, Callable[[], bytes]] = {}
        self._lock = Lock()

    def register_chart(self, document: Document, chart: Chart) -> tuple[str, float]:
        """Register a chart for lazy rendering, and return its relative URL and placeholder width."""
        style = document.voice, tuple(document.labels), document.manuscript
        drawing = chart.drawing
        content_hash = compute_fingerprint((drawing, style))
        with self._lock:
            key = self._keys[content_hash] = self._keys.pop(content_hash, secrets.token_hex(8))
            self._renderers.setdefault(key, cache(lambda: FigureRenderer(*style).render_svg(drawing)))
            if len(self._keys) > MAX_CACHED_FIGURES:
                del self._renderers[self._keys.pop(next(iter(self._keys)))]
        return f"figures/{key}.svg", PLACEHOLDER_WIDTH_POINTS

    def render_svg(self, key: str) -> bytes | None:
        """Return the SVG of the figure with `key`, or `None` if the key is unknown or was evicted."""
        return renderer() if (renderer := self._renderers.get(key)) else None


def render_template(document: Document, template: str, **values: Any) -> str:
    """Render a built-in template for `document`, ignoring any user `templates` directory."""
    environment = make_environment(replace(document, templates=None))
    environment.bytecode_cache = _BYTECODE_CACHE
    return environment.get_template(template).render(values)


def render_preview(
    analysis: Analysis, figures: FigureCache, visible_names: Collection[str], *, as_saved: bool
) -> Iterator[dict[str, Any]]:
    """Yield two payloads of HTML and metadata: the visible sections, and then all sections.

    A manuscript has no editable naming cards, so it is rendered only if `as_saved`.
    """
    is_manuscript = as_saved and analysis.settings.style == "manuscript"
    document = (build_manuscript if is_manuscript else build_report)(analysis, analysis.settings.lang)
    metadata = _build_edit_metadata(analysis, document)
    register_chart = partial(figures.register_chart, document)

    def render_sections(sections: Sequence[Section], is_complete: bool) -> dict[str, Any]:
        html = render_template(
            document, "app/results.html", image=register_chart, sections=sections, is_complete=is_complete
        )
        # The client applies these: its security policy forbids inline styles, and it loads figures lazily.
        html = html.replace(' style="', ' data-style="').replace('<img src="', '<img data-src="')
        return metadata | {"html": html}

    visible_sections = [section for section in document.sections if section.name in visible_names]
    return starmap(render_sections, [(visible_sections, False), (document.sections, True)])


def _build_edit_metadata(analysis: Analysis, document: Document) -> dict[str, Any]:
    """Return the data that the client needs to convert a click on the report into a setting."""
    items = list(analysis.correlation.matrix.index)
    cards = [
        block for section in document.sections for block in section.iter_blocks() if isinstance(block, Cards)
    ]
    item_column = item_labels.make_item_columns(analysis, items)[0]
    row_headers = [cell.render_text(document.voice) for cell in item_column.cells]
    return {
        "kind": "manuscript" if document.manuscript else "deck" if document.landscape else "paper",
        "items": list(analysis.settings.items or ()),
        "rowItems": list(zip(row_headers, items, strict=True)),
        "dropped": [] if analysis.dropped is None else list(analysis.dropped.index),
        "factors": len(analysis.naming),
        "cards": [
            {
                "factor": prompt.factor,
                "isNamed": prompt.named,
                "markers": prompt.markers,
                "high": prompt.high_label,
                "low": prompt.low_label,
            }
            for block in cards
            for prompt in block.prompts
        ],
        "scales": _convert_key_to_scales(analysis),
    }


def _convert_key_to_scales(analysis: Analysis) -> dict[str, list[str]]:
    """Return the scoring key as a value for the `scales` setting, without one-item scales."""
    scales: dict[str, list[str]] = {}
    if (scoring_key := analysis.scoring_key) is not None:
        for item, factor, sign in zip(
            scoring_key.index, scoring_key["factor"], scoring_key["key"], strict=True
        ):
            scales.setdefault(factor, []).append(f"-{item}" if sign < 0 else item)
    return {name: items for name, items in scales.items() if len(items) > 1}
