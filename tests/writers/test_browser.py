"""The HTML report in headless Chromium, inside an iframe of mobile viewport width."""

import html
import json
import os
import re
import shutil
import subprocess
import tomllib

import pytest
from support import render_report

BROWSER_PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
INSPECTION_SCRIPT = """<script>
onload = () => {
  const page = frames[0].document, field = page.querySelector(".card input");
  field.value = 'Warm "heart"';
  field.dispatchEvent(new Event("input"));
  document.body.textContent = JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: [...page.images].filter((image) => !image.naturalWidth).length,
    field: field.offsetWidth > 0,
    names: page.querySelector(".names pre").textContent,
  });
};
</script>"""

pytestmark = pytest.mark.skipif(BROWSER_PATH is None, reason="Chromium is not on PATH")


def inspect_report(analysis, directory, sandbox):
    report_html = html.escape(render_report(analysis, [".html"], "en")[".html"].decode())
    frame_html = (
        f'<meta charset="utf-8">{INSPECTION_SCRIPT}<iframe width="360" sandbox="{sandbox}" '
        f'srcdoc="{report_html}"></iframe>'
    )
    (directory / "frame.html").write_text(frame_html, encoding="utf-8")
    command = [
        BROWSER_PATH,
        *BROWSER_FLAGS,
        f"--user-data-dir={directory / 'profile'}",
        "--dump-dom",
        (directory / "frame.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom)[1]))


def test_entered_factor_names_generate_toml_for_the_study_file(questionnaire, tmp_path):
    page_state = inspect_report(questionnaire, tmp_path, "allow-same-origin allow-scripts")
    names = tomllib.loads(page_state.pop("names"))["names"]
    assert names['Warm "heart"'] == list(questionnaire.naming["Agreeableness"].markers)
    assert len(names) == 5
    assert page_state == {"overflow": 0, "broken": 0, "field": True}


def test_without_scripts_slides_do_not_overflow_and_inputs_are_hidden(run_brand_study, tmp_path):
    page_state = inspect_report(run_brand_study(names={}), tmp_path, "allow-same-origin")
    assert page_state == {"overflow": 0, "broken": 0, "field": False, "names": ""}


HELPER_SCRIPT = """
const frame = document.querySelector("iframe");
const all = (selector) => [...frames[0].document.querySelectorAll(selector)];
const type = (field, text) => { field.value = text; field.dispatchEvent(new Event("input")); };
const reload = () => new Promise((resolve) => { frame.onload = resolve; frames[0].location.reload(); });
const getCopiedText = (button) => {  // a scripted click cannot access the clipboard, so it is mocked
  const page = frames[0].document, data = new DataTransfer();
  page.execCommand = () => (page.dispatchEvent(new ClipboardEvent("copy", {clipboardData: data})), true);
  button.click();
  return data.getData("text/plain");
};
"""


def run_script_in_report(analysis, directory, script, lang="en"):
    report_html = html.escape(render_report(analysis, [".html"], lang)[".html"].decode())
    (directory / "frame.html").write_text(
        f'<meta charset="utf-8"><iframe width="390" srcdoc="{report_html}"></iframe><output></output>'
        f"<script>{HELPER_SCRIPT}"
        f'onload = async () => document.querySelector("output").append(JSON.stringify(await (async () => '
        f"{{{script}}})()));</script>",
        encoding="utf-8",
    )
    options = f"--user-data-dir={directory / 'profile'}", "--virtual-time-budget=5000", "--dump-dom"
    command = [BROWSER_PATH, *BROWSER_FLAGS, *options, (directory / "frame.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom)[1]))


def test_naming_cards_reject_duplicate_names_and_keep_input_after_reload(run_brand_study, tmp_path):
    script = """
    all("[name=name]").forEach((field) => type(field, "Rich"));
    const visibleWarnings = all(".warning").filter((warning) => warning.offsetWidth);
    const duplicateState = [all(".names button")[0].disabled, visibleWarnings.length];
    type(all("[name=name]")[1], "Light"); type(all("[name=high]")[0], "Creamy");
    await reload();
    return {duplicateState, block: getCopiedText(all(".names button")[0]),
      line: all(".card pre")[0].textContent,
      minScale: Math.min(...all("img").map((i) => i.offsetWidth / i.style.getPropertyValue("--points"))),
      minCellWidth: Math.min(...all("td.text").map((cell) => cell.offsetWidth)),
      overflows: all("nav, html").map((part) => part.scrollWidth - part.clientWidth)};
    """
    analysis = run_brand_study(names={})
    page_state = run_script_in_report(analysis, tmp_path, script, "ja")
    first_markers, second_markers = (list(prompt.markers) for prompt in analysis.naming.values())
    assert page_state["duplicateState"] == [True, 3]
    assert tomllib.loads(page_state["block"])["names"] == {
        "Rich": {"markers": first_markers, "high": "Creamy"},
        "Light": second_markers,
    }
    assert page_state["line"] == page_state["block"].splitlines()[1]
    assert page_state["minScale"] > 1.3  # so an 8-point label has over 10 pixels
    assert page_state["minCellWidth"] > 36
    assert page_state["overflows"] == [0, 0]


def test_a_pasted_table_keeps_its_columns(run_small_study, tmp_path):
    script = """
    const table = all("table[aria-labelledby^=table-loadings]")[0], selection = frames[0].getSelection();
    selection.selectAllChildren(table);
    return {selected: selection.toString(),
      table: getCopiedText(table.closest(".table").querySelector("button")),
      methods: getCopiedText(all("#methods > button")[0])};
    """
    page_state = run_script_in_report(run_small_study(codebook={"N1": "=Angry"}), tmp_path, script)
    for text in (page_state["selected"], page_state["table"]):
        rows = [line.split("\t") for line in text.splitlines()]
        heading, variance = (
            next(row for row in rows if cell in row) for cell in ("F1", "Variance explained")
        )
        assert variance[heading.index("F1")].endswith("%")
    assert len({line.count("\t") for line in page_state["table"].splitlines()}) == 1
    assert "\t'=Angry\t" in page_state["table"]
    assert page_state["methods"].startswith("We analysed 5 items")
