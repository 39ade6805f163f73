"""A self-contained HTML report, rendered from the Jinja templates."""

import mimetypes
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, TemplateError
from jinja2.loaders import split_template_path
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from surveyfa.core import notation
from surveyfa.core.errors import SurveyError
from surveyfa.core.files import check_template_path
from surveyfa.core.messages import Message, make_message
from surveyfa.document.blocks import Chart, Document
from surveyfa.document.text import Reference, TextFormatter, truncate_labels, truncate_text
from surveyfa.writers import fonts, table_layout
from surveyfa.writers.figures.figure_renderer import get_figure_renderer

BUILT_IN_DIRECTORY = Path(str(files("surveyfa.templates")))
RUN_MARKUP = frozendict(
    {
        "plain": Markup("{}"),
        "italic": Markup("<i>{}</i>"),
        "code": Markup("<code>{}</code>"),
        "unbroken": Markup('<span class="unbroken">{}</span>'),
    }
)


class _TemplateLoader(FileSystemLoader):
    """Loads from the user's `directory` first, and refuses a link from there to an outside file."""

    def __init__(self, directory: Path | None) -> None:
        super().__init__(
            [directory, BUILT_IN_DIRECTORY] if directory else [BUILT_IN_DIRECTORY], encoding="utf-8-sig"
        )
        self.directory = directory

    def get_source(self, environment: Environment, template: str) -> tuple[str, str, Callable[[], bool]]:
        if self.directory:
            check_template_path(self.directory.joinpath(*split_template_path(template)), self.directory)
        return super().get_source(environment, template)


def write_html(document: Document) -> bytes:
    """Return `document` as a UTF-8 HTML file."""
    return render_template(document).encode()


def render_template(document: Document, template: str = "report.html") -> str:
    """Return `template` rendered for `document`, cached. A template error becomes a SurveyError."""
    if template not in document.render_cache:
        try:
            document.render_cache[template] = make_environment(document).get_template(template).render()
        except (TemplateError, UnicodeDecodeError) as error:
            location = f" ({error.name}, line {error.lineno})" if hasattr(error, "lineno") else ""  # type: ignore[union-attr]
            raise SurveyError(
                f"A file in the `templates` directory could not be used{location}: {error}"
            ) from None
    return document.render_cache[template]


def make_environment(document: Document) -> SandboxedEnvironment:
    """Return the Jinja environment for `document`, with the filters and globals that templates use.

    It is sandboxed, because an untrusted study file can name a template directory.
    """
    formatter = document.voice
    environment = SandboxedEnvironment(
        loader=_TemplateLoader(document.templates),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=partial(_render_value, formatter),
    )
    environment.filters.update(
        words=formatter,
        shorten=truncate_text,
        shorten_all=truncate_labels,
        coefficient=notation.format_coefficient,
        kind=lambda block: type(block).__name__.lower(),
    )
    environment.globals.update(
        document=document,
        say=make_message,
        embed=partial(_embed_file, document.templates or BUILT_IN_DIRECTORY),
        font_families=Markup(fonts.format_css_families(formatter.lang, serif=document.manuscript)),
        image=partial(_render_chart_image, document),
        lay_out=lambda table, share: table_layout.lay_out_table(
            table,
            formatter,
            share * table_layout.SLIDE_WIDTH_EMS if share else table_layout.PAGE_WIDTH_EMS,
            document.landscape,
        ),
    )
    return environment


def _render_value(formatter: TextFormatter, value: Any) -> Any:
    """Render a template expression's text as styled markup. Other values are returned unchanged."""
    if isinstance(value, Message | tuple | Reference):
        return Markup().join(
            RUN_MARKUP[style].format(run_text) for style, run_text in formatter.render_runs(value)
        )
    return formatter(value) if type(value) is str else value


def _render_chart_image(document: Document, chart: Chart) -> tuple[Markup, float]:
    """Return the chart as an SVG data URI, and its width in points."""
    renderer = get_figure_renderer(document)
    width = round(renderer.get_figure(chart.drawing).get_figwidth() * 72)
    return _make_data_uri(renderer.render_svg(chart.drawing), "image/svg+xml"), width


def _embed_file(directory: Path, name: str) -> Markup:
    """Return the file `name` in `directory` as a data URI, or empty markup if it is not there."""
    path = directory / name
    if Path(name).anchor or ".." in Path(name).parts or not path.is_file():
        return Markup()
    check_template_path(path, directory)
    return _make_data_uri(path.read_bytes(), mimetypes.guess_type(name)[0] or "application/octet-stream")


def _make_data_uri(content: bytes, mime_type: str) -> Markup:
    return Markup(f"data:{mime_type};base64,{b64encode(content).decode()}")
