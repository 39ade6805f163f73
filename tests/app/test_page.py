"""End-to-end workflows of the web app, in Chromium."""

import json
import subprocess
import sys
import tomllib
import zipfile

import docx
import pptx
import pytest
from app_driver import AppPage, start_app
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from support import ROOT, load_bfi

from surveyfa import Pipeline

HTML_PAYLOAD = '<img src=x onerror="document.title=1">'
LOADINGS_SELECTOR = "[id^=table-loadings-] ~ .scroll"


@pytest.fixture
def export_path(tmp_path):
    (tmp_path / "input").mkdir()
    frame = load_bfi().head(500).filter(regex="^[ACN][1-5]$|gender")
    path = tmp_path / "input" / "a&amp;b.csv"
    frame.rename(columns={"A2": f"A2 {HTML_PAYLOAD}"}).to_csv(path, index=False)
    return path


def download_study_file(page):
    page.click_key("step save")
    return tomllib.loads(page.download_file(".toml", "study.toml").read_text("utf-8"))


def test_an_upload_produces_a_manuscript_and_a_study_file_that_reproduces_the_results(
    page, export_path, app_url
):
    page.upload_files(export_path)
    assert HTML_PAYLOAD in page.get_inner_text("#questions")
    assert export_path.name in page.get_inner_text("#app-header")
    page.click_key("item N5")
    page.click_key("next")
    page.click_key("to loadings")
    page.click_selector('[data-item="A4"]')
    assert "A4" not in page.get_inner_text(LOADINGS_SELECTOR)
    page.click_key("factors more")
    assert len(page.find_all_elements(".card")) == 4
    page.click_key("undo")
    assert len(page.find_all_elements(".card")) == 3
    page.enter_text("[name=card-name]", "Worry")
    page.reload_page()
    page.enter_text("[name=card-high]", "Tense")
    assert "High end: Tense" in page.get_inner_text(".card")
    page.click_key("as scales")
    assert HTML_PAYLOAD in page.get_inner_text(LOADINGS_SELECTOR)
    assert not page.find_all_elements("img[onerror]")
    page.click_key("next")
    page.select_option("style", "manuscript")
    manuscript = docx.Document(page.download_file(".docx", "a&amp;b.docx"))
    assert {"Method", "Results"} <= {paragraph.text for paragraph in manuscript.paragraphs}

    app_results = json.loads(page.download_file(".json", "a&amp;b.json").read_text("utf-8"))
    study = download_study_file(page)
    assert (study["drop"], sorted(study["scales"]["Worry"])) == (["A4"], ["N1", "N2", "N3", "N4"])
    assert study["scales_from"] == "all-rows"
    study_path = (page.download_directory / "study.toml").rename(export_path.with_name("study.toml"))
    rerun_path = export_path.with_name("rerun.json")
    subprocess.run(
        [sys.executable, "-m", "surveyfa", "run", study_path, "-o", rerun_path], cwd=ROOT, check=True
    )
    cli_results = json.loads(rerun_path.read_text("utf-8"))
    assert app_results["confirmation"]
    for result_name in ("solution", "reliability", "confirmation"):
        assert app_results[result_name] == cli_results[result_name]
    token = app_url.split("/")[-2]
    with zipfile.ZipFile(page.download_directory / "a&amp;b.docx") as docx_archive:
        saved_contents = [
            *map(docx_archive.read, docx_archive.namelist()),
            study_path.read_bytes(),
            json.dumps(app_results).encode(),
        ]
    assert not any(token.encode() in content for content in saved_contents)


def test_uploaded_brand_ratings_produce_a_deck(page):
    page.upload_files(ROOT / "examples" / "positioning" / "ratings.csv")
    page.click_key("brand study summary")
    page.select_option("brand", "brand")
    page.click_selector("#set-respondent .link")
    page.select_option("preference +", "liking")
    page.select_option("focus", "Meadowbell")
    page.click_key("next")
    assert "Meadowbell" in page.get_inner_text("#results .message")
    assert page.wait_for_element("#results img[src]").get_property("naturalWidth") > 0
    assert page.find_all_elements("#results img:not([src])"), "off-screen figures must not be loaded"
    page.click_key("next")
    deck = pptx.Presentation(page.download_file(".pptx", "ratings.pptx"))
    assert any("Meadowbell" in slide.shapes.title.text for slide in deck.slides)


def test_an_ambiguity_prompts_the_user_and_labels_can_be_reordered(page, tmp_path):
    labels = dict(enumerate(["Pebble", "Stone", "Rock", "Boulder", "Hill", "Mountain"], 1))
    frame = load_bfi().head(300).filter(regex="^N[1-5]$").dropna()
    frame.map(labels.get).to_csv(path := tmp_path / "sizes.csv", index=False)
    page.upload_files(path)
    if page.find_all_elements(".choice-button"):
        page.click_selector(".choice-button")
    assert "Pebble" in page.get_inner_text(".ambiguity")
    assert "--" not in page.get_inner_text("#problem")
    page.click_selector(".ambiguity .row button:last-child")
    requested_order = ["Stone", "Pebble", "Rock", "Boulder", "Mountain", "Hill"]
    for index, label in enumerate(requested_order):
        while [cell.text for cell in page.find_all_elements(".cell")].index(label) > index:
            page.click_selector(f'[aria-label="Move {label} up"]')
    assert page.get_inner_text("#problem") == ""
    study = download_study_file(page)
    actual = Pipeline(answers=study["answers"]).run(path).responses.data
    assert (actual.to_numpy() == frame.replace({1: 2, 2: 1, 5: 6, 6: 5}).to_numpy()).all()


def test_a_long_run_shows_progress_and_is_cancelled_on_the_server(page):
    page.click_key("example questionnaire")
    page.click_key("next")
    page.click_key("more settings summary")
    page.select_option("correlation", "polychoric")
    page.enter_text('[data-key="bootstrap"]', "100000", should_wait=False)
    page.wait_until(lambda: page.wait_for_element("#status progress").get_dom_attribute("value"))
    assert page.find_all_elements("#results.stale")
    progress_url_script = (
        "return performance.getEntriesByType('resource').findLast((e) => e.name.includes('progress?')).name"
    )
    progress_url = page.browser.execute_script(progress_url_script)
    page.click_selector("#cancel")
    assert "Cancelled" in page.get_inner_text("#problem")
    fetch_progress_script = "fetch(arguments[0]).then((r) => r.json()).then((r) => arguments[1](r.progress))"
    page.wait_until(lambda: page.browser.execute_async_script(fetch_progress_script, progress_url) is None)
    page.click_key("undo")
    assert (page.get_inner_text("#problem"), page.find_all_elements("#results.stale")) == ("", [])


def test_table_position_and_input_text_are_preserved_while_results_update(page):
    page.click_key("example questionnaire")
    page.click_key("next")
    page.click_key("to loadings")
    top = page.wait_for_element(LOADINGS_SELECTOR).rect["y"]
    page.click_selector('[data-item="Q3"]')
    assert page.wait_for_element(LOADINGS_SELECTOR).rect["y"] == pytest.approx(top, abs=2)
    page.click_key("to naming")
    page.click_selector("[name=card-name]")
    ActionChains(page.browser).send_keys("Joy", Keys.TAB, "Ha").perform()
    page.wait_until_idle()
    ActionChains(page.browser).send_keys("ppy", Keys.ENTER).perform()
    page.wait_until_idle()
    assert page.get_inner_text(".card").split("\n")[:2] == ["Joy", "High end: Happy"]


def test_a_stale_response_never_replaces_a_newer_one(page):
    page.click_key("example questionnaire")
    page.click_key("next")
    delay_response_script = """const originalFetch = fetch;
        window.fetch = (url, options) => {
          if (!url.startsWith("results")) return originalFetch(url, options);
          window.fetch = originalFetch;
          return originalFetch(url, { ...options, signal: null })
            .then((response) => response.blob())
            .then((body) => new Promise((resolve) => (window.release = () => resolve(new Response(body)))));
        };"""
    page.browser.execute_script(delay_response_script)
    page.click_key("factors fewer", should_wait=False)
    page.wait_until(lambda: page.browser.execute_script("return Boolean(window.release)"))
    page.click_key("factors fewer")
    release_response_script = """const done = arguments[0], parse = JSON.parse;
        JSON.parse = (text) => (text.includes("masthead") && setTimeout(done), parse(text));
        release();"""
    page.browser.execute_async_script(release_response_script)
    assert (len(page.find_all_elements(".card")), page.find_all_elements("#results.stale")) == (1, [])


def test_state_is_preserved_after_invalid_input_and_isolated_between_tabs(page, app_url, tmp_path):
    page.click_key("example questionnaire")
    page.click_key("item Q13")
    page.click_key("next")
    page.enter_text('[data-key="holdout"]', "7")
    assert "cannot be 7" in page.get_inner_text("#set-holdout .error")
    assert page.find_all_elements("#results.stale .card")
    page.click_key("undo")
    (invalid_path := tmp_path / "bad.xlsx").write_bytes(b"not a workbook")
    page.click_key("open", should_wait=False)
    page.upload_files(invalid_path)
    assert "bad.xlsx" in page.get_inner_text("#problem")
    page.click_key("undo")
    second_page = AppPage(page.browser, app_url, tmp_path)
    second_page.click_key("example brands")
    assert second_page.get_inner_text("#selected-count") == "Items ticked: 8"
    page.browser.switch_to.window(page.handle)
    page.reload_page()
    assert page.get_inner_text("#selected-count") == "Items ticked: 12"
    page.click_key("question Q1")
    page.click_key("question Q1")
    assert page.get_inner_text("#selected-count") == "Items ticked: 0"


def test_a_study_file_resumes_after_its_data_is_uploaded(page, export_path):
    (study_path := export_path.with_name("s.toml")).write_text(
        f"data = '{export_path}'\nfactors = 2\nlang = 'ja'", "utf-8"
    )
    page.upload_files(study_path, should_wait=False)
    page.wait_until(lambda: export_path.name in page.get_inner_text(".drop-zone"))
    page.upload_files(export_path)
    assert len(page.find_all_elements(".card")) == 2
    assert "因子数" in page.get_inner_text("#panel")


def test_the_app_is_operable_by_keyboard_alone(page):
    def select_with_keyboard(key):
        for _ in range(60):
            if page.browser.switch_to.active_element.get_attribute("data-key") == key:
                ActionChains(page.browser).send_keys(Keys.ENTER).perform()
                return page.wait_until_idle()
            ActionChains(page.browser).send_keys(Keys.TAB).perform()
        raise AssertionError(f"Tab never reaches {key}")

    for key in ("example questionnaire", "step analysis", "to loadings", "drop 12"):
        select_with_keyboard(key)
    assert "canteen" not in page.get_inner_text(LOADINGS_SELECTOR)
    ActionChains(page.browser).key_down(Keys.CONTROL).send_keys("z").key_up(Keys.CONTROL).perform()
    page.wait_until_idle()
    assert "canteen" in page.get_inner_text(LOADINGS_SELECTOR)
    assert page.browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_server_shutdown_is_reported_and_deletes_uploads(page, export_path, tmp_path):
    (temp_directory := tmp_path / "temp").mkdir()
    with start_app(temp_directory) as (process, url):
        dedicated_page = AppPage(page.browser, url, tmp_path)
        dedicated_page.upload_files(export_path)
        assert list(temp_directory.rglob("*.csv"))
        process.terminate()
        assert process.wait(60) == 0
    assert not list(temp_directory.iterdir())
    banner_text = dedicated_page.wait_until(lambda: dedicated_page.wait_for_element("#stopped").text)
    assert banner_text.startswith("The app has stopped")


def test_group_names_can_be_set_on_the_page(page, export_path):
    page.upload_files(export_path)
    page.select_option("group", "gender")
    page.click_key("next")
    page.select_option("group_names 1a", "gender")
    page.enter_text('[data-key="group_names 1b"]', "1=Men, 2=Women")
    page.wait_until(lambda: "Women" in page.get_inner_text("[id^=table-congruence-] ~ .scroll"))
    page.reload_page()
    assert page.wait_for_element('[data-key="group_names 1b"]').get_attribute("value") == "1=Men, 2=Women"
    pipeline = Pipeline(group_names=download_study_file(page)["group_names"])
    assert pipeline.group_names["gender"]["2"] == "Women"
