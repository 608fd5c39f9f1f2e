"""Headless Chromium, kept off the network, and sampler's page as a user meets it."""
import os
import tempfile
from contextlib import contextmanager

import pytest

from harness.lab import PATIENCE_S, need

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         "--host-resolver-rules=MAP * ~NOTFOUND"]

# The graph's geometry, as in graph.js.
ROW_PX = 22
MARGIN_PX = 8


@contextmanager
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        for flag in [*FLAGS, *as_root, f"--user-data-dir={directory}"]:
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(need("chromedriver"))
        driver = webdriver.Chrome(service=service, options=options)
        try:
            driver.set_script_timeout(PATIENCE_S)
            yield driver
        finally:
            driver.quit()


class Page:
    def __init__(self, driver, path, address="", size=(1280, 720), scheme="light", scale=1):
        self.driver = driver
        driver.get("about:blank")
        self.resize(*size, scale=scale)
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        driver.get(path.resolve().as_uri() + address)
        self.settle()

    def resize(self, width, height, scale=1):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})

    def settle(self):
        """Waits until what has happened so far is painted."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """Of the visible elements."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter(e => e.getClientRects().length).map(e => e.innerText)", selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def click(self, label):
        """Clicks the button that has this text."""
        self.driver.find_element("xpath", f"//button[.='{label}']").click()

    def choose(self, menu, start):
        """Picks the entry of a menu that starts so."""
        self.driver.find_element(
            "xpath", f"//select[@id='{menu}']/option[starts-with(., '{start}')]").click()

    def press(self, *keys):
        """Each is text, or the name of a key in capitals."""
        from selenium.webdriver import ActionChains, Keys
        codes = [getattr(Keys, key, key) if key.isupper() else key for key in keys]
        ActionChains(self.driver).send_keys(*codes).perform()

    def _spot(self, row, share):
        """Where, within the canvas, a row is at this share of the width."""
        width = self.run("return document.getElementById('canvas').clientWidth")
        return MARGIN_PX + share * (width - 2 * MARGIN_PX), MARGIN_PX + row * ROW_PX + 3

    def _mouse(self, kind, row, share, **more):
        corner = self.run("return document.getElementById('canvas').getBoundingClientRect()")
        x, y = self._spot(row, share)
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {
            "type": kind, "x": corner["x"] + x, "y": corner["y"] + y, **more})

    def hover(self, row, share):
        """The lines of the tooltip there. Row 0 is the root's."""
        self._mouse("mouseMoved", row, share)
        self.settle()
        return self.texts("#tooltip div")

    def click_box(self, row, share):
        for kind in ("mousePressed", "mouseReleased"):
            self._mouse(kind, row, share, button="left", clickCount=1)
        self.settle()

    def colour(self, row, share):
        """Red, green, blue and opacity."""
        return tuple(self.run("return [...document.getElementById('canvas').getContext('2d')"
                              ".getImageData(...arguments, 1, 1).data]", *self._spot(row, share)))

    def table(self):
        return [row.split("\t") for row in self.texts("#rows tr")]

    def complaints(self):
        """Script errors and refusals by the security policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]
