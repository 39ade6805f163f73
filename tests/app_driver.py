"""Helpers that start the app in a subprocess and drive its page with Selenium."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait
from support import ROOT

CHROMEDRIVER_PATH = shutil.which("chromedriver")
TIMEOUT_SECONDS = 90
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-background-networking --disable-component-update --lang=en"
)


@contextmanager
def start_app(temporary_directory, *arguments):
    """Run the app with TMPDIR set to `temporary_directory`, and yield its process and URL."""
    command_line = [sys.executable, "-m", "surveyfa", "app", "--no-browser", *map(str, arguments)]
    environment = os.environ | {"TMPDIR": str(temporary_directory)}
    with subprocess.Popen(
        command_line, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def launch_chromium():
    """Return a WebDriver for a new headless Chromium."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(CHROMEDRIVER_PATH))


class AppPage:
    """A page object for the app, in a new browser tab."""

    def __init__(self, browser, url, download_directory, size=(1366, 650)):
        self.browser, self.download_directory = browser, download_directory
        browser.switch_to.new_window("tab")
        self.handle = browser.current_window_handle
        device_metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", device_metrics)
        browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(download_directory)}
        )
        browser.get(url)
        self.wait_for_element("#app-header button")

    def wait_until(self, condition):
        """Poll `condition` for up to TIMEOUT_SECONDS, and return its first truthy result."""
        waiter = WebDriverWait(self.browser, TIMEOUT_SECONDS, 0.03, [StaleElementReferenceException])
        return waiter.until(lambda _: condition())

    def find_all_elements(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def wait_for_element(self, selector):
        return self.wait_until(lambda: self.find_all_elements(selector))[0]

    def get_inner_text(self, selector):
        return self.browser.execute_script(
            "return document.querySelector(arguments[0])?.innerText ?? ''", selector
        )

    def wait_until_idle(self):
        """Wait until the workspace is visible and the status line is empty."""
        self.wait_for_element("#workspace:not([hidden]) #status:empty")

    def click_key(self, key, *, should_wait=True):
        """Click the element whose `data-key` attribute is `key`."""
        self.click_selector(f'[data-key="{key}"]', should_wait=should_wait)

    def click_selector(self, selector, *, should_wait=True):
        self.wait_until(lambda: self.wait_for_element(selector).click() or True)
        if should_wait:
            self.wait_until_idle()

    def select_option(self, key, value):
        self.wait_until(lambda: self.find_all_elements(f'select[data-key="{key}"] option[value="{value}"]'))
        Select(self.wait_for_element(f'select[data-key="{key}"]')).select_by_value(value)
        self.wait_until_idle()

    def enter_text(self, selector, text, *, should_wait=True):
        """Replace the content of the input at `selector` with `text`, and press Enter."""
        field = self.wait_for_element(selector)
        self.browser.execute_script("arguments[0].focus(); arguments[0].select()", field)
        ActionChains(self.browser).send_keys(text, Keys.ENTER).perform()
        if should_wait:
            self.wait_until_idle()

    def upload_files(self, *paths, should_wait=True):
        self.wait_for_element("#start:not([hidden]) input[type=file]").send_keys("\n".join(map(str, paths)))
        if should_wait:
            self.wait_until_idle()

    def reload_page(self):
        self.browser.refresh()
        self.wait_until_idle()

    def download_file(self, suffix, name):
        """Request the output in format `suffix`, wait for the download of `name`, and return its path."""
        self.click_key(f"save {suffix}")
        path = self.download_directory / name
        self.wait_until(
            lambda: (
                path.exists()
                and path.stat().st_size
                and not any(self.download_directory.glob("*.crdownload"))
            )
        )
        return path
