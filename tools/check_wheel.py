"""Install the wheel in a new environment outside the checkout, and write every format and language.

    python tools/check_wheel.py [--git]

With --git, pip installs the last commit from its git URL instead.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

ROOT = Path(__file__).resolve().parents[1]
SUFFIXES = ("html", "pdf", "docx", "pptx", "xlsx", "json", "csv")


def run_command(*arguments, cwd):
    subprocess.run(list(map(str, arguments)), cwd=cwd, check=True, stdout=subprocess.DEVNULL)


def build_wheel(temporary_directory):
    """Build the wheel and return its path.

    The build uses a copy, so that it neither writes to the checkout nor picks up stale artefacts.
    """
    shutil.copytree(
        ROOT,
        temporary_directory / "source",
        ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "output"),
    )
    run_command(
        sys.executable,
        "-m",
        "pip",
        "wheel",
        "-q",
        "--no-deps",
        temporary_directory / "source",
        cwd=temporary_directory,
    )
    return next(temporary_directory.glob("surveyfa-*.whl"))


def check_app(program, temporary_directory):
    """Check that the installed app serves its static files and analyses the questionnaire example."""
    fetch = build_opener(ProxyHandler({})).open
    command_line = [program, "app", "--no-browser"]
    with subprocess.Popen(command_line, cwd=temporary_directory, stdout=subprocess.PIPE, text=True) as app:
        try:
            url, origin = re.search(r"((http://[^/]+)\S+)", app.stdout.readline()).groups()
            for name in (
                "",
                "ja.css",
                *(path.name for path in (ROOT / "surveyfa" / "templates" / "app").glob("*.js")),
            ):
                assert fetch(url + name).read()
            headers = {"Origin": origin, "Content-Type": "application/json"}
            study = fetch(Request(f"{url}examples/questionnaire", b"", headers)).read()
            assert b"table-loadings" in fetch(Request(f"{url}results/working", study, headers)).read()
        finally:
            app.terminate()
    print("app: page, scripts, example")


def main(temporary_directory):
    venv.create(temporary_directory / "env", with_pip=True)
    scripts_directory = temporary_directory / "env" / ("Scripts" if os.name == "nt" else "bin")
    package = f"git+{ROOT.as_uri()}" if "--git" in sys.argv else build_wheel(temporary_directory)
    run_command(scripts_directory / "python", "-m", "pip", "install", "-q", package, cwd=temporary_directory)
    assert list((temporary_directory / "env").rglob("surveyfa/py.typed"))
    check_app(scripts_directory / "surveyfa", temporary_directory)
    for example in ("personality", "positioning"):
        for lang in ("en", "ja", "zh-Hant"):
            outputs = [temporary_directory / f"{example}.{lang}.{suffix}" for suffix in SUFFIXES]
            flags = [part for output in outputs for part in ("-o", output)]
            run_command(
                scripts_directory / "surveyfa",
                "run",
                ROOT / "examples" / example / "study.toml",
                "--lang",
                lang,
                *flags,
                cwd=temporary_directory,
            )
            assert all(output.stat().st_size > 1000 for output in outputs)
            print(f"{example}, {lang}: {', '.join(SUFFIXES)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory_name:
        main(Path(directory_name))
