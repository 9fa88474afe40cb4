"""The example shop in headless Chromium. HOLDFAST_SCREENSHOT=FILE.png saves its picture."""

import contextlib
import os

import pytest
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By

from harness import wait_until
from harness.browser import chromium
from harness.shop import COOKIE, PASSWORD, Shop

pytestmark = pytest.mark.heavy


@pytest.fixture
def browser(monkeypatch, tmp_path_factory):
    with chromium(monkeypatch, tmp_path_factory.mktemp("chromium"), {
        "profile.managed_default_content_settings.javascript": 2,  # The shop needs none.
        "credentials_enable_service": False, "profile.password_manager_leak_detection": False,
    }) as driver:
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
