"""Fixtures that run the app in a subprocess and drive it with Chromium."""

import shutil

import pytest
from app_driver import CHROMEDRIVER_PATH, AppPage, launch_chromium, start_app


@pytest.fixture(scope="session")
def app_url(tmp_path_factory):
    with start_app(tmp_path_factory.mktemp("app")) as (_, url):
        yield url


@pytest.fixture(scope="session")
def browser():
    if not (CHROMEDRIVER_PATH and shutil.which("chromium")):
        pytest.skip("Chromium and its driver are not on PATH")
    with launch_chromium() as driver:
        yield driver


@pytest.fixture
def page(browser, app_url, tmp_path):
    """Yield a new tab, and assert that it logs no script error or Content Security Policy violation."""
    original_handle = browser.current_window_handle
    yield AppPage(browser, app_url, tmp_path)
    errors = [entry["message"] for entry in browser.get_log("browser") if entry["source"] != "network"]
    for handle in set(browser.window_handles) - {original_handle}:
        browser.switch_to.window(handle)
        browser.close()
    browser.switch_to.window(original_handle)
    assert errors == []
