"""Rendering of charts by matplotlib, in the report's style and fonts, as SVG or PNG."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from surveyfa.core.messages import make_message
from surveyfa.core.warning_filters import suppress_warnings
from surveyfa.document.blocks import Document
from surveyfa.document.charts import (
    CoefficientChart,
    CurveChart,
    Drawing,
    Heatmap,
    IntervalChart,
    PathDiagram,
    QuadrantChart,
    Scorecard,
    ShareChart,
    StackedBarChart,
)
from surveyfa.document.scatter import Scatter
from surveyfa.document.text import TextFormatter
from surveyfa.writers import fonts
from surveyfa.writers.figures import curves, heatmaps, path_diagram, plane, quadrants, row_charts
from surveyfa.writers.figures.canvas import RC_PARAMS

DRAW_FUNCTIONS: frozendict[type, Callable[[Any, TextFormatter], Figure]] = frozendict(
    {
        CurveChart: curves.draw_curve_chart,
        Heatmap: heatmaps.draw_heatmap,
        Scorecard: heatmaps.draw_scorecard,
        IntervalChart: row_charts.draw_interval_chart,
        CoefficientChart: row_charts.draw_coefficient_chart,
        ShareChart: row_charts.draw_share_chart,
        StackedBarChart: row_charts.draw_stacked_bar_chart,
        Scatter: plane.draw_scatter,
        PathDiagram: path_diagram.draw_path_diagram,
        QuadrantChart: quadrants.draw_quadrant_chart,
    }
)
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp", "Zs")
_IGNORED_WARNINGS = "Glyph .* missing|Matplotlib currently does not support"
_SVG_FAMILY = re.compile(r'(<text [^>]*?font-family: )[^;"]*')


def get_figure_renderer(document: Document) -> FigureRenderer:
    """Return the renderer that all writers of `document` share."""
    cache = document.render_cache
    if "figure_renderer" not in cache:
        cache["figure_renderer"] = FigureRenderer(document.voice, document.labels, document.manuscript)
    return cache["figure_renderer"]


class FigureRenderer:
    """Draws, caches and exports the figures of one document."""

    def __init__(self, formatter: TextFormatter, labels: Iterable[str], is_monochrome: bool) -> None:
        self._formatter, self._is_monochrome = formatter, is_monochrome
        self._characters = {*"".join(labels), *formatter(make_message("Eigenvalue")), *"−…α"}
        self._figures: dict[Drawing, Figure] = {}

    def get_figure(self, drawing: Drawing) -> Figure:
        """Return the matplotlib figure of `drawing`, which is drawn on first use."""
        if drawing not in self._figures:
            with self._apply_style():
                self._figures[drawing] = DRAW_FUNCTIONS[type(drawing)](drawing, self._formatter)
            if self._is_monochrome:
                figure = self._figures[drawing]
                for artist in figure.findobj(lambda artist: isinstance(artist, Line2D | Text)):
                    artist.set(color="black")
        return self._figures[drawing]

    def render_svg(self, drawing: Drawing) -> bytes:
        """Return `drawing` as SVG. Text is kept as text, so that it uses the viewer's fonts."""
        metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        image = self._save_image(drawing, format="svg", dpi=144, metadata=metadata).decode()
        return _SVG_FAMILY.sub(rf"\g<1>{fonts.format_css_families(self._formatter.lang)}", image).encode()

    def render_png(self, drawing: Drawing) -> bytes:
        """Return `drawing` as PNG. Raise SurveyError if no installed font covers one of its characters."""
        figure_text = "".join(text.get_text() for text in self.get_figure(drawing).findobj(Text))
        if missing := self._font_coverage[1] & set(figure_text):
            font_cache_advice = (
                f" After installing it, delete matplotlib's font cache in {matplotlib.get_cachedir()}."
            )
            raise fonts.make_missing_font_error(
                missing, "the figures in Word and PowerPoint", font_cache_advice
            )
        return self._save_image(drawing, format="png", dpi=250, metadata={"Software": None})

    def _save_image(self, drawing: Drawing, **options: Any) -> bytes:
        figure, image = self.get_figure(drawing), BytesIO()
        with self._apply_style():
            figure.savefig(image, **options)
        return image.getvalue()

    @contextmanager
    def _apply_style(self) -> Iterator[None]:
        """Apply `RC_PARAMS` over matplotlib's defaults, so that a user's rcParams cannot alter a report."""
        rc_params: Any = {**RC_PARAMS, "font.family": self._font_coverage[0]}
        # `suppress_warnings` also holds a lock, which is required because rcParams are process-wide.
        with suppress_warnings(_IGNORED_WARNINGS), style.context(["default", rc_params]):
            yield

    @cached_property
    def _font_coverage(self) -> tuple[list[str], set[str]]:
        """The installed families needed to cover the text, and the characters that none of them covers."""
        selected_families: list[str] = []
        missing = {c for c in self._characters if unicodedata.category(c) not in _INVISIBLE_CATEGORIES}
        font_paths = {
            face.name: face.fname for face in font_manager.fontManager.ttflist if face.style == "normal"
        }
        for name in (*fonts.get_font_families(self._formatter.lang), *sorted(font_paths)):
            if (
                missing
                and name in font_paths
                and not name.startswith("Last Resort")
                and Path(font_paths[name]).exists()
            ):
                font = font_manager.get_font(font_paths[name])
                covered = {character for character in missing if font.get_char_index(ord(character))}
                selected_families += [name] if covered else []
                missing -= covered
        return selected_families, missing
