"""The example shop in headless Chromium. HOLDFAST_SCREENSHOT=FILE.png saves its picture."""

import contextlib
import os

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import Port, wait_until
from harness.shop import COOKIE, PASSWORD, Shop


@pytest.fixture
def browser(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")  # Selenium's way to its driver.
    with contextlib.closing(Port()) as dead_end:
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        for argument in [
            "--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
            "--hide-scrollbars", f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
            # Whatever is not for loopback goes to a port that refuses it, and no name resolves.
            f"--proxy-server={dead_end.address}", "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]:
            options.add_argument(argument)
        options.add_experimental_option("prefs", {
            "profile.managed_default_content_settings.javascript": 2,  # The shop needs none.
            "credentials_enable_service": False, "profile.password_manager_leak_detection": False})
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
            driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": 1240, "height": 756, "deviceScaleFactor": 1, "mobile": False})
            yield driver


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def press(browser, selector):
    """Clicks, and waits for the next page."""
    def arrived():
        with contextlib.suppress(WebDriverException):  # The page is being replaced.
            return find(browser, "main") != old
        return False

    old = find(browser, "main")
    find(browser, selector).click()
    wait_until(arrived, f"{selector} has led to a new page")


def cart(browser):
    return {row.get_attribute("data-product"): int(row.find_element(By.CLASS_NAME, "quantity").text)
            for row in browser.find_elements(By.CSS_SELECTOR, "#cart li")}


def test_chromium_shops_across_a_failover(group, browser):
    with Shop(group) as shop:
        browser.get(f"http://{shop.address}/")
        press(browser, "#product-compass button")
        press(browser, "a[href='/login']")
        find(browser, "[name=name]").send_keys("Ishmael")
        find(browser, "[name=password]").send_keys(PASSWORD)
        press(browser, "main button")
        press(browser, "#product-rope button")
        cookie = browser.get_cookie(COOKIE)
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")

        old = group.primary()
        assert find(browser, "#primary").text == old.address
        old.kill()
        press(browser, "[data-product=rope] [action='/cart/add'] button")
        assert find(browser, "#primary").text == group.primary().address != old.address

        shop[find(browser, "#server").text].kill()
        press(browser, "#product-ring button")
        assert cart(browser) == {"ring": 1, "compass": 1, "rope": 2}
        assert (find(browser, "#user").text, find(browser, "#total").text) == ("ishmael", "$153")
        assert browser.get_cookie(COOKIE) == cookie
        if path := os.environ.get("HOLDFAST_SCREENSHOT"):
            assert browser.save_screenshot(path)

        press(browser, "a[href='/devices']")
        assert "Chrome" in find(browser, "[data-device]").text
        press(browser, "[action='/logout-everywhere'] button")
        assert find(browser, "nav .button").text == "Log in" and cart(browser) == {}
        # A file that is missing, or that the Content-Security-Policy blocks, would be here.
        assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []
