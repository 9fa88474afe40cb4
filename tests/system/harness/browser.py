"""Headless Chromium that can reach nothing but loopback."""

import contextlib

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from .wire import Port


@contextlib.contextmanager
def chromium(monkeypatch, profile, preferences=None):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")  # Selenium's way to its driver.
    with contextlib.closing(Port()) as dead_end:
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        for argument in [
            "--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
            "--hide-scrollbars", f"--user-data-dir={profile}",
            # Whatever is not for loopback goes to a port that refuses it, and no name resolves.
            f"--proxy-server={dead_end.address}", "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]:
            options.add_argument(argument)
        options.add_experimental_option("prefs", preferences or {})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
            driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": 1240, "height": 756, "deviceScaleFactor": 1, "mobile": False})
            yield driver
