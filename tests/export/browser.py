"""Headless Chromium, kept off the network."""
import os

import pytest

from harness import need

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1, EXCLUDE localhost",
         "--window-size=1280,1400"]


class Browser:
    def __init__(self, profile):
        webdriver = pytest.importorskip("selenium.webdriver")
        from selenium.webdriver.chrome.service import Service

        options = webdriver.ChromeOptions()
        options.binary_location = need("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in [*FLAGS, *as_root, f"--user-data-dir={profile}"]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(need("chromedriver")), options=options)
        self.actions = lambda: webdriver.ActionChains(self.driver)

    def open(self, path):
        self.driver.get(path.as_uri())

    def evaluate(self, expression, *args):
        return self.driver.execute_script("return " + expression, *args)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def one(self, selector, start=""):
        """The only such element whose text starts so."""
        [found] = [element for element, text in zip(self.all(selector), self.texts(selector))
                   if text.startswith(start)]
        return found

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.driver.quit()
