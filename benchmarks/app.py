"""The app's latency after a change to the personality example, measured in Chromium.

    python benchmarks/app.py

Each interval runs from the click to the first frame after the visible sections are replaced.
No change is made twice.
"""

import statistics
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from app_driver import AppPage, launch_chromium, start_app  # noqa: E402

EXAMPLE_DIRECTORY = ROOT / "examples" / "personality"
TIMING_SCRIPT = """const [selector, done] = arguments, start = performance.now();
new MutationObserver((_, observer) => {
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
}).observe(document.getElementById("results"), { childList: true });
document.querySelector(selector).click();"""


def main(directory):
    study = directory / "study.toml"
    study.write_text(
        f"data = '{EXAMPLE_DIRECTORY / 'bfi.csv'}'\ncodebook = "
        f"'{EXAMPLE_DIRECTORY / 'bfi_codebook.csv'}'\nitems = 'A1:O5'",
        "utf-8",
    )
    durations_by_change = {"drop an item": [], "step the factors": []}
    with start_app(directory, study) as (_, url), launch_chromium() as browser:
        page = AppPage(browser, url, directory)
        page.click_key("to loadings")
        for item in ("O4", "A1", "A4", "O2", "E5", "C3", "N5", "E3"):
            durations_by_change["drop an item"].append(
                browser.execute_async_script(TIMING_SCRIPT, f'[data-item="{item}"]')
            )
            page.wait_until_idle()
            durations_by_change["step the factors"].append(
                browser.execute_async_script(TIMING_SCRIPT, '[data-key="factors fewer"]')
            )
            page.wait_until_idle()
            page.click_key("undo")
    for change, durations in durations_by_change.items():
        print(
            f"{change}: median {statistics.median(durations):.0f} ms, from {min(durations):.0f} to "
            f"{max(durations):.0f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory))
