"""The `surveyfa` command. Its flags are generated from `Settings`."""

import gc
import io
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from surveyfa.core.errors import SurveyError
from surveyfa.core.files import check_destination, check_inside_directory, write_files_atomically
from surveyfa.core.settings import (
    SCORING_SETTINGS,
    Settings,
    format_metavar,
    get_setting_help,
    is_multivalued,
)
from surveyfa.core.version import __version__

# Lazy, so that --help loads neither pandas nor SciPy.
lazy from surveyfa.analysis import check_outputs
lazy from surveyfa.app.server import serve_app
lazy from surveyfa.cli.draft import make_study_draft
lazy from surveyfa.cli.prompts import run_with_prompts
lazy from surveyfa.core.study_file import StudyFile, load_study
lazy from surveyfa.pipeline import Pipeline
lazy from surveyfa.reading.ambiguities import merge_settings
lazy from surveyfa.scoring import read_and_score
lazy from surveyfa.writers.overwrite import check_scores_destination
lazy from surveyfa.writers.scores import (
    SCORE_SUFFIXES,
    add_identifier_columns,
    get_column_names,
    make_score_columns,
    write_scores,
)

MAPPING_FLAGS = frozendict(
    {
        "names": ("NAME=ITEM,ITEM", 'each name with its markers, such as --names "Worry=N1,N2,-N3"'),
        "scales": ("NAME=ITEM,ITEM", 'each scale with its items, such as --scales "Worry=N1:N4,-N5"'),
        "brand_names": (
            "SPELLING=NAME",
            'each spelling with its brand, such as --brand-names "Coca Cola=Coke"',
        ),
        "group_names": (
            "COLUMN=CODE=NAME,...",
            'each column with its codes and names, such as --group-names "gender=1=Men,2=Women"',
        ),
        "where": ("COLUMN=VALUES", 'each column with its values or range, such as --where "age=18..65"'),
        "best": (
            "high|low|COLUMN=low",
            'high or low alone, or each column with its end, such as --best "rank=low"',
        ),
    }
)
"""The metavar and usage hint of each flag that takes a mapping."""
PER_COLUMN_FLAGS = frozendict(
    {
        "scale": ("LOW,HIGH", "The scale of some columns alone."),
        "answers": ('"LOW < ... < HIGH"', "The answers of some columns alone."),
        "missing_values": ("CODE", "One code or label that means no answer in some columns alone."),
    }
)
"""The metavar and help of each `--…-for` flag, which adds to the plain flag and to a study file."""
RUN_SETTINGS = [name for name in Settings.model_fields if name != "check_wave"]
FILE_PATH_TYPE = click.Path(dir_okay=False, path_type=Path)


class _CommandGroup(click.Group):
    """A command group that prints a `SurveyError` or `MemoryError` as a message and exits with 1."""

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="replace")  # a legacy console cannot encode every character
        try:
            return super().invoke(ctx)
        except SurveyError as error:
            message = getattr(error, "text", str(error))  # omits the hint for Python callers
        except MemoryError:
            message = "Out of memory. Use fewer rows or `items`."
        click.echo(message, err=True)
        raise click.exceptions.Exit(1)


def _format_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _add_setting_options[Command: Callable[..., None]](names: Iterable[str]) -> Callable[[Command], Command]:
    """Return a decorator that adds the options of the named settings to a command."""

    def add_options(command: Command) -> Command:
        for name in reversed(list(names)):
            if name in PER_COLUMN_FLAGS:
                metavar, help_text = PER_COLUMN_FLAGS[name]
                flag = f"{_format_flag(name)}-for"
                command = click.option(
                    flag, nargs=2, multiple=True, metavar=f"COLUMNS {metavar}", help=help_text
                )(command)
            command = _make_setting_option(name)(command)
        return command

    return add_options


def _make_setting_option[Command: Callable[..., None]](name: str) -> Callable[[Command], Command]:
    field = Settings.model_fields[name]
    flag = _format_flag(name)
    default_text = f" [default: {field.default}]" if field.default or field.default == 0 else ""
    help_text = f"{get_setting_help(name)}{default_text}".replace("`", "")
    if field.annotation is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", default=None, help=help_text)
    metavar = MAPPING_FLAGS[name][0] if name in MAPPING_FLAGS else format_metavar(name)
    return click.option(flag, multiple=is_multivalued(name), metavar=metavar, help=help_text)


def _merge_flag_settings(
    flags: dict[str, Any], study_settings: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Return `study_settings` overridden by `flags`, from which the per-column flags are removed."""
    per_column_settings: dict[str, dict[str, Any]] = {}
    for name in PER_COLUMN_FLAGS:
        for columns, text in flags.pop(f"{name}_for", ()):
            table = per_column_settings.setdefault(name, {})
            if name == "missing_values":
                table.setdefault(columns, []).append(text)
            else:
                table[columns] = text.split(" < ") if " < " in text else text
    settings = (study_settings or {}) | _parse_flags(flags)
    return settings | merge_settings(settings, per_column_settings)


def _parse_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags that the user set, with KEY=VALUE entries as mappings.

    A single value remains a string, to be split on commas later. A repeated flag gives a tuple.
    """
    explicit_flags = {name: value for name, value in flags.items() if value not in (None, ())}
    for name in MAPPING_FLAGS.keys() & explicit_flags.keys():
        entries = explicit_flags[name]
        if all("=" in entry for entry in entries):
            explicit_flags[name] = dict(entry.split("=", 1) for entry in entries)
            if name == "where" and len(explicit_flags[name]) < len(entries):
                raise SurveyError(
                    '--where repeats a column. List its values once, such as --where "region=North,South".'
                )
        elif name != "best" or len(entries) > 1:
            raise SurveyError(f"Invalid value for {_format_flag(name)}. Give {MAPPING_FLAGS[name][1]}.")
    return {
        name: value[0] if isinstance(value, tuple) and len(value) == 1 else value
        for name, value in explicit_flags.items()
    }


@click.group(
    cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="surveyfa")
def main() -> None:
    """Factor analysis and brand positioning, from a survey export to a finished report."""


def run_program() -> None:
    """Run the command as the process's entry point, with garbage collection reduced for fast imports."""
    gc.set_threshold(500_000)
    try:
        main(prog_name="surveyfa", windows_expand_args=False)  # Q* is an item pattern, not a file glob
    except OSError as error:  # file errors become SurveyError at their source, so this one is from stdout
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(f"Could not print the results: {error.strerror}.")
    finally:
        gc.freeze()


@main.command(short_help="Do the whole job in your browser.")
@click.argument("source", type=FILE_PATH_TYPE, required=False)
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The port. [default: any free one]")
def app(source: Path | None, browser: bool, port: int) -> None:
    """Open the app, with SOURCE if it is given: a data file or a study file. Nothing leaves this machine."""
    serve_app(source, port, open_browser=browser)


@main.command(short_help="Analyse a data file or a study file, and write the report.")
@click.argument("source", type=FILE_PATH_TYPE)
@click.option(
    "-o",
    "--output",
    type=FILE_PATH_TYPE,
    multiple=True,
    help="A file to write: .html, .pdf, .docx, .pptx, .xlsx, .json, or .csv or .sav for the scores. "
    "Repeat it for several. [default: HTML beside the data]",
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Replace a .csv, .sav or .xlsx file that surveyfa did not write, or a file outside the study "
    "file's directory.",
)
@_add_setting_options(RUN_SETTINGS)
def run(source: Path, output: tuple[Path, ...], overwrite: bool, **flags: Any) -> None:
    """Analyse SOURCE, a data file or a study file (.toml). Flags override the study file."""
    is_study_file = source.suffix.lower() == ".toml"
    study = load_study(source) if is_study_file else StudyFile(source, (), {})
    settings = _merge_flag_settings(flags, study.settings)
    outputs = output or study.outputs or (study.data.with_suffix(".html"),)
    check_outputs(outputs, study.data, Pipeline(**settings), overwrite=overwrite)
    if is_study_file and not output and not overwrite:
        for path in outputs:
            check_inside_directory(path, source.parent)
    analysis = run_with_prompts(lambda run_settings: Pipeline(**run_settings).run(study.data), settings)
    analysis.save(outputs, overwrite=overwrite)
    click.echo(f"{analysis}\n")
    for path in outputs:
        click.echo(f"Wrote {path}")


@main.command(short_help="Write a commented study file for a data file.")
@click.argument("data", type=FILE_PATH_TYPE)
@click.option(
    "-o",
    "--output",
    type=FILE_PATH_TYPE,
    default="study.toml",
    show_default=True,
    help="The study file to write.",
)
@_add_setting_options(RUN_SETTINGS)
def init(data: Path, output: Path, **flags: Any) -> None:
    """Write a commented study file from what DATA holds. It never overwrites one."""
    if output.exists():
        raise SurveyError(f"{output} already exists and was not modified. Choose another path with -o.")
    if output.suffix.lower() != ".toml":
        raise SurveyError(f"--output must have the extension .toml, but it is {output.name}.")
    draft = make_study_draft(data, output, Settings(**_merge_flag_settings(flags)))
    write_files_atomically({output: draft.encode()})
    click.echo(f"Wrote {output}. Read it through, then: surveyfa run {output}")


@main.command(short_help="Score a later wave on saved results.")
@click.argument("results", type=FILE_PATH_TYPE)
@click.argument("data", type=FILE_PATH_TYPE)
@click.option(
    "-o", "--output", type=FILE_PATH_TYPE, help="The .csv or .sav file to write. [default: DATA_scores.csv]"
)
@click.option("--overwrite", is_flag=True, help="Replace an existing file that is not a scores file.")
@_add_setting_options(SCORING_SETTINGS)
def score(results: Path, data: Path, output: Path | None, overwrite: bool, **flags: Any) -> None:
    """Score the rows of DATA on RESULTS, the JSON of an earlier run, with its scale, means and weights."""
    output = output or data.with_name(f"{data.stem}_scores.csv")
    if (suffix := output.suffix.lower()) not in SCORE_SUFFIXES:
        raise SurveyError(f"--output must have the extension .csv or .sav, but it is {output.name}.")
    check_destination(output, [results, data])
    responses, scores, scale_scores = read_and_score(results, data, Settings(**_merge_flag_settings(flags)))
    columns = add_identifier_columns(make_score_columns(scores, scale_scores), responses)
    if not overwrite:
        check_scores_destination(output, get_column_names(suffix, columns))
    write_files_atomically({output: write_scores(suffix, columns)})
    for finding in responses.findings:
        click.echo(f"{'!' if finding.level == 'warning' else '-'} {finding}")
    click.echo(f"Scored {scores.notna().any(axis=1).sum():,} of {len(scores):,} rows. Wrote {output}")
