"""The manual's code blocks run, its links resolve, and its lists are complete."""

import doctest
import inspect
import json
import re
import runpy
import shlex
import shutil
from operator import attrgetter
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from support import BFI_CSV, ROOT, run_cli

import surveyfa
from surveyfa import Analysis, Pipeline
from surveyfa.analyses.exploration.components.result import Components
from surveyfa.analyses.market.brands.result import Positioning
from surveyfa.analyses.market.drivers.result import Preference
from surveyfa.cli.commands import main

PAGES = {path.stem: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
RUNNABLE_PAGES = [
    "README",
    "questionnaire",
    "positioning",
    "drivers",
    "tracker",
    "pca-or-factor-analysis",
    "other-tools",
    "results",
    "data",
]


def read_page(page):
    return PAGES[page].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", RUNNABLE_PAGES)
def test_code_blocks_run_without_error(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("output"))
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(sh|python|toml)\n(.*?)^```", read_page(page), re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(code, {})
        elif code.startswith("# study.toml"):
            Path("study.toml").write_text(code, encoding="utf-8")
        elif language == "sh":
            for line in code.splitlines():
                result = CliRunner().invoke(
                    main, shlex.split(line, comments=True)[1:], catch_exceptions=False
                )
                assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_and_anchors_resolve(page):
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!http|\{)([^)"#]*)#?([^)"]*)', read_page(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_settings_page_is_current():
    assert (
        read_page("settings")
        == runpy.run_path(str(ROOT / "tools" / "write_settings_page.py"))["render_settings_page"]()
    )


def test_every_finding_code_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "surveyfa").rglob("*.py"))
    raised = set(re.findall(r'(?:Finding|_add_warning)\(\s*"([a-z-]+)"', source))
    listed = re.findall(r"`([a-z-]+)`", read_page("results").split("| about | codes |")[1].split("##")[0])
    assert raised == set(listed)


def test_the_documented_new_analysis_reaches_the_json_and_the_workbook(tmp_path):
    package, page = tmp_path / "surveyfa", read_page("architecture")
    shutil.copytree(ROOT / "surveyfa", package, ignore=shutil.ignore_patterns("__pycache__"))
    for name, code in re.findall(r"```python\n# (.*)\n((?s:.*?))```", page):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code, "utf-8")
    insertions = {
        "graph/exploration.py": (
            "components = ",
            "from surveyfa.analyses.exploration.smc.compute import compute_smc",
        ),
        "analyses/results.py": ("pca: ", ""),
        "pipeline.py": ("pca=", ""),
        "reports/registry.py": (
            "components.make_sections",
            "from surveyfa.analyses.exploration.smc import pages as smc",
        ),
    }
    for name, (next_line, import_line) in insertions.items():
        line = re.search(rf"\| `{name}` \| `(smc.*)` \|", page)[1]
        source = re.sub(rf"(?m)^( *)(?={next_line})", rf"\1{line}\n\1", (package / name).read_text("utf-8"))
        (package / name).write_text(f"{import_line}\n{source}", "utf-8")
    assert (
        run_cli("run", BFI_CSV, "--draws", 10, "-o", "a.json", "-o", "a.xlsx", cwd=tmp_path).returncode == 0
    )
    assert len(json.loads((tmp_path / "a.json").read_bytes())["smc"]["data"]) == 25
    sheets = pd.ExcelFile(tmp_path / "a.xlsx", "calamine").sheet_names
    assert sheets.index("smc") + 1 == sheets.index("components")


PUBLIC_CALLABLES = [
    *(getattr(surveyfa, name) for name in ("read", "plan", "correlate", "confirm", "score", "score_scales")),
    Pipeline,
    Pipeline.run,
    Analysis.save,
    Analysis.figure,
    Analysis.table,
    Components.reconstruct,
    Positioning.plane,
    Preference.what_if,
]


@pytest.mark.parametrize("target", PUBLIC_CALLABLES, ids=attrgetter("__qualname__"))
def test_a_public_docstring_describes_every_parameter(target):
    parameter_names = set(inspect.signature(target).parameters) - {"self"}
    section = inspect.getdoc(target).split("Parameters\n----------\n")[1].split("\n\n")[0]
    headings = " ".join(line.split(" : ")[0] for line in section.splitlines() if not line.startswith(" "))
    assert set(re.findall(r"\w+", headings)) == parameter_names


@pytest.mark.parametrize(
    "target", [*PUBLIC_CALLABLES, Analysis, surveyfa.clear_cache], ids=attrgetter("__qualname__")
)
def test_a_public_docstrings_example_runs(target, monkeypatch):
    monkeypatch.chdir(ROOT)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(target), {}, target.__qualname__, None, None)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted
    assert not result.failed
