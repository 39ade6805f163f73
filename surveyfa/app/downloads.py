"""Downloads: the results in any format, and the study file and Python script that reproduce them."""

import zipfile
from io import BytesIO
from pathlib import Path
from pprint import pformat
from tempfile import TemporaryDirectory
from textwrap import indent
from typing import Any

import tomlkit

from surveyfa.analysis import Analysis
from surveyfa.app.workspace import AnalysisJob
from surveyfa.writers.formats import WRITERS
from surveyfa.writers.scores import SCORE_SUFFIXES

DOWNLOAD_FORMATS = {"reports": [*WRITERS], "numbers": [*SCORE_SUFFIXES, ".json"]}


def export_results(analysis: Analysis, suffix: str, temporary_root: Path) -> bytes:
    """Return the bytes that `analysis.save` writes for `suffix`."""
    with TemporaryDirectory(dir=temporary_root) as directory:
        path = Path(directory, f"results{suffix}")
        analysis.save(path)
        return path.read_bytes()


def make_study_file(job: AnalysisJob) -> str:
    """Return the text of a study.toml that reproduces the job."""
    heading = "# A surveyfa study. Keep it beside its data. Open it in the app, or: surveyfa run study.toml\n"
    return heading + tomlkit.dumps(
        {"data": job.data.name, "output": [_make_output_name(job)]} | _dump_portable_settings(job)
    )


def make_python_script(job: AnalysisJob) -> str:
    """Return the source of a Python script that reproduces the job."""
    keywords = "".join(
        f"{name}={pformat(value, width=90, compact=True, sort_dicts=False)},\n"
        for name, value in _dump_portable_settings(job).items()
    )
    return (
        f"from surveyfa import Pipeline\n\npipeline = Pipeline(\n{indent(keywords, '    ')})\n"
        f"analysis = pipeline.run({job.data.name!r})\nanalysis.save({_make_output_name(job)!r})\n"
    )


def make_study_archive(job: AnalysisJob) -> bytes:
    """Return a ZIP archive of the study file, the script and the files that they refer to."""
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("study.toml", make_study_file(job))
        archive.writestr("study.py", make_python_script(job))
        for path in {job.data, *_get_path_settings(job).values()}:
            if path.is_file():
                archive.write(path, path.name)
    return content.getvalue()


def _make_output_name(job: AnalysisJob) -> str:
    return job.data.stem + (".docx" if job.pipeline.style == "manuscript" else ".html")


def _get_path_settings(job: AnalysisJob) -> dict[str, Path]:
    return {name: value for name, value in job.settings.items() if isinstance(value, Path)}


def _dump_portable_settings(job: AnalysisJob) -> dict[str, Any]:
    """Return the non-default settings as JSON types, with file paths reduced to their names."""
    paths = {
        name: path.as_posix() if path.is_dir() else path.name
        for name, path in _get_path_settings(job).items()
    }
    other_settings = job.pipeline.model_dump(mode="json", exclude_defaults=True, exclude={*paths})
    return paths | other_settings
