"""The status page in headless Chromium. HOLDFAST_SCREENSHOT=FILE.png saves its picture."""

import os
import subprocess
import time

import pytest

from harness import program, wait_until
from harness.browser import chromium
from harness.web import watched


@pytest.fixture
def browser(monkeypatch, tmp_path_factory):
    with chromium(monkeypatch, tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


def texts(browser, selector):
    """In one step, since the page replaces its elements every second."""
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)


def wait_for(browser, selector, words):
    wait_until(lambda: any(words in text for text in texts(browser, selector)),
               f"{selector} says {words!r}")


def roles(browser):
    return dict(zip(texts(browser, ".member .id"), texts(browser, ".member .role")))


def test_the_page_follows_the_group_until_it_is_lost(make_group, browser):
    group = watched(make_group, max_data="1MB")
    old, (shown, heir) = group.primary(), group.secondaries()
    browser.get(shown.web.url)
    wait_for(browser, "#verdict.good", "The group can survive a failure")
    wait_for(browser, f"[data-member={heir.id}] .lag", "lag 0 ms")  # Only the primary knows that.
    assert roles(browser) == {old.id: "primary", shown.id: "secondary", heir.id: "secondary"}
    assert len(texts(browser, "#wires path")) == 2

    def has_traffic():
        client.pipeline([("SET", "hush-key", "hush-value"), ("GET", "hush-key")] * 10)
        figures = texts(browser, ".legend b")
        return len(figures) == 6 and not {"0", "–"} & set(figures)

    with shown.resp() as client:
        session_id = client.call("SESSION.CREATE", "USER", "hush-user").decode()
        wait_until(has_traffic, "each line of both charts has a figure")
    everything = (browser.page_source + shown.web.request("/status.json").text
                  + shown.web.request("/metrics").text)
    assert "hush" not in everything and session_id not in everything

    with shown.resp() as client:
        client.call("SET", "ballast", "b" * 910_000)
        wait_for(browser, "#verdict.warn", "The data is at 91% of --max-data")
        client.call("DEL", "ballast")

    group.switch_to(heir)
    wait_for(browser, "#elections tbody tr:first-child", f"{old.id} → {heir.id}")
    assert "operator" in texts(browser, "#elections tbody tr")[0]
    old.kill()
    wait_for(browser, "#verdict.warn", "one failure could stop the group")
    wait_for(browser, "#advice", f"Member {old.id} is down")
    assert roles(browser) == {old.id: "down", shown.id: "secondary", heir.id: "primary"}
    heir.kill()
    wait_for(browser, "#verdict.bad", "No primary")

    assert browser.get_log("browser") == []
    fetched = browser.execute_script("return performance.getEntriesByType('resource')"
                                     ".map((entry) => entry.name)")
    assert fetched and all(url.startswith(shown.web.url) for url in fetched)

    # No name or address may hold markup, so the page is handed some in place of each.
    browser.execute_script("""
        Response.prototype.json = async function () {
            return JSON.parse(await this.text(),
                (name, value) => typeof value === "string" ? `<i>${value}</i>` : value);
        };""")
    for selector in "#identity", "#survives", ".member .address", "#elections td":
        wait_for(browser, selector, "<i>")
    assert texts(browser, "i") == []

    shown.kill()
    wait_for(browser, "#verdict.bad", "This member does not answer")
    assert texts(browser, "main.stale")


@pytest.mark.skipif("HOLDFAST_SCREENSHOT" not in os.environ, reason="it only takes a picture")
def test_the_picture_for_the_readme(make_group, browser):
    group = watched(make_group, max_data="2GB")
    shown = group.secondaries()[0]
    loads = [subprocess.Popen([program("holdfast-load"), mode, "--keys=50000", f"--rate={rate}",
                               "--connections=8", "--duration=60s", shown.address],
                              stdout=subprocess.DEVNULL)
             for mode, rate in [("write", 800), ("read", 3000)]]
    try:
        browser.get(shown.web.url)
        time.sleep(9)
        old = group.primary()
        old.kill()
        group.primary()
        group.start()
        time.sleep(8)
        group.switch_to(old if group.primary() is shown else shown)
        time.sleep(8)
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 1240, "height": 804, "deviceScaleFactor": 1, "mobile": False})
        time.sleep(1)
        browser.save_screenshot(os.environ["HOLDFAST_SCREENSHOT"])
    finally:
        for load in loads:
            load.kill()
            load.wait()
