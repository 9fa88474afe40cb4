"""The example shop through HAProxy, while its app servers and its group fail."""

import collections
import concurrent.futures
import contextlib
import functools
import http.client
import http.server
import os
import random
import threading
import time

import pytest

from harness import PATIENCE_S, wait_until
from harness.shop import PASSWORD, Shop, Shopper

SHOPPERS = 200
PRODUCTS = ("anchor", "ring", "compass", "lantern", "rope", "bell", "wheel", "mug")


class BusyShopper:
    """Logs in, and then changes its cart, checking every page on the way."""

    def __init__(self, address, number):
        self.name = f"shopper-{number}"
        self.browser = Shopper(address)
        self.cookie = None  # The one from its login.
        self.cart = collections.Counter()  # What has been acknowledged.
        self.changes = 0
        self.goal = 0  # Outside a rush, it rests once it has made so many changes.
        self.posting = False
        self.served_by = set()
        self.primary = None
        self.reloads = 0
        self._random = random.Random(number)

    def shop(self, rush, stop):
        self._change_cart(self._load(self.browser.get, "/"))
        form = self._load(self.browser.get, "/login").form("/login")
        assert self._load(self.browser.post, form, name=self.name, password=PASSWORD).status == 303
        self.cookie = self.browser.cookie
        while not stop.is_set():
            if self.changes < self.goal or rush.wait(0.2):
                self._change_cart(self.look())

    def look(self):
        page = self._load(self.browser.get, "/")
        assert (page["user"], page.cart) == (self.name, +self.cart)
        assert self.browser.cookie == self.cookie
        self.served_by.add(page["server"])
        self.primary = page["primary"]
        return page

    def _change_cart(self, page):
        product = self._random.choice(PRODUCTS)
        removing = self.cart[product] > 0 and self._random.random() < self.cart[product] / 8
        form = page.form("/cart/remove" if removing else "/cart/add", product=product)
        self.posting = True
        for _ in range(self._random.choice([1, 1, 1, 1, 2])):  # Some people click twice.
            reply = self._load(self.browser.post, form)
            assert reply.status == 303, reply
        self.posting = False
        self.cart[product] += -1 if removing else 1
        self.changes += 1

    def _load(self, request, *arguments, **typed):
        """Reloads after an error page, as its text advises."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            with contextlib.suppress(ConnectionError, http.client.IncompleteRead):
                if (page := request(*arguments, **typed)).status not in (502, 503, 504):
                    return page
            assert time.monotonic() < deadline, f"{self.name} gives up"
            self.reloads += 1
            time.sleep(0.1)


class Crowd:
    def __init__(self, address):
        self.shoppers = [BusyShopper(address, number) for number in range(SHOPPERS)]
        self._rush, self._stop = threading.Event(), threading.Event()
        self._pool = concurrent.futures.ThreadPoolExecutor(SHOPPERS)

    def __enter__(self):
        self._runs = [self._pool.submit(shopper.shop, self._rush, self._stop)
                      for shopper in self.shoppers]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for run in self._runs:
            run.result()

    def wait_until(self, condition, what):
        def holds():
            assert not any(run.done() for run in self._runs), "a shopper has failed"
            return condition()

        wait_until(holds, what, 6 * PATIENCE_S)

    @contextlib.contextmanager
    def rush(self):
        """Everybody shops flat out from before the block, and gets two changes done after it."""
        self._rush.set()
        self.wait_until(lambda: sum(each.posting for each in self.shoppers) >= 10,
                        "ten forms are in flight at once")
        yield
        for each in self.shoppers:
            each.goal = each.changes + 2
        self._rush.clear()
        self.wait_until(lambda: all(each.changes >= each.goal for each in self.shoppers),
                        "everybody has shopped on")

    def primaries_seen(self):
        return {each.primary for each in self.shoppers}

    def count_served_by(self, app):
        return sum(app in each.served_by for each in self.shoppers)


def at_low_priority(test):
    """With all that it starts, or its hundreds of threads would starve other tests' members."""
    @functools.wraps(test)
    def run(**fixtures):
        with concurrent.futures.ThreadPoolExecutor(1, initializer=os.nice, initargs=(8,)) as pool:
            pool.submit(test, **fixtures).result()

    return run


@pytest.mark.timeout(600)  # It takes all of two cores, which a busy machine may not have.
@at_low_priority
def test_200_shoppers_keep_their_carts_and_logins_through_four_faults(group):
    with Shop(group) as shop:
        def retries():
            return sum(int(shop.stats("BACKEND")[column]) for column in ("wretr", "wredis"))

        with Crowd(shop.address) as crowd:
            crowd.wait_until(lambda: all(each.cookie for each in crowd.shoppers), "all are in")

            with crowd.rush():
                shop["app-1"].freeze()  # So that it is sure to die with requests in its hands.
                crowd.wait_until(lambda: int(shop.stats("app-1")["scur"]) >= 20, "they pile up")
                before = retries()
                shop["app-1"].kill()
            assert retries() > before
            shop.wait_status("app-1", "DOWN")

            with crowd.rush():
                assert crowd.count_served_by("app-4") == 0
                shop.start_app("app-4")
                crowd.wait_until(lambda: crowd.count_served_by("app-4") >= 20, "app-4 serves")

            first = group.primary()
            with crowd.rush():
                first.kill()
            assert group.primary().address in crowd.primaries_seen() - {first.address}

            (third,) = group.secondaries()
            with crowd.rush():
                group.admin("failover", "--to", third.id)
            assert third.address in crowd.primaries_seen()

        with group.primary().resp() as store:
            for shopper in crowd.shoppers:
                shopper.look()
                words = store.call("SESSION.GET", shopper.cookie, "FIELDS", "changes", *PRODUCTS)
                session = dict(zip(words[::2], words[1::2]))
                fields = session[b"fields"]
                stored = {name.decode(): int(n) for name, n in zip(fields[::2], fields[1::2])}
                assert session[b"user"].decode() == shopper.name
                assert stored == {**+shopper.cart, "changes": shopper.changes}
        print(sum(each.changes for each in crowd.shoppers), "changes,", retries(),
              "retries by HAProxy,", sum(each.reloads for each in crowd.shoppers), "reloads")


@contextlib.contextmanager
def dying_app_server(shop):
    """Stands in for app-4. It has app-1 apply each form, and then hangs up without a reply."""
    applied = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/healthz":
                self.send_response(200)
                self.end_headers()

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            browser = Shopper(shop["app-1"].address, cookie=self.headers["Cookie"].split("=")[1])
            applied.append((self.path, browser.request("POST", self.path, body).status))

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", shop["app-4"].port.number), Handler) as app:
        threading.Thread(target=app.serve_forever, args=[0.02]).start()
        try:
            shop.wait_status("app-4", "UP")
            yield applied
        finally:
            app.shutdown()


def test_a_form_that_haproxy_sends_again_after_a_lost_reply_applies_once(make_group):
    with Shop(make_group(1), apps=1) as shop, dying_app_server(shop) as applied:
        def post_through_haproxy(shopper, form, **typed):
            through = shop.shopper(cookie=shopper.cookie)
            assert through.post(form, **typed).status == 303
            shopper.cookie = through.cookie

        def both_replies_have_been_lost():
            shopper = Shopper(shop["app-1"].address)
            post_through_haproxy(shopper, shopper.get().form("/cart/add", product="bell"))
            assert shopper.get().cart == {"bell": 1}
            post_through_haproxy(shopper, shopper.get("/login").form("/login"), name="jonah",
                                 password=PASSWORD)
            page = shopper.get()
            assert (page["user"], page.cart) == ("jonah", {"bell": 1})
            shop.shopper().get("/shop.css")  # The next round starts on the other server.
            return {("/cart/add", 303), ("/login", 303)} <= set(applied)

        wait_until(both_replies_have_been_lost, "the dying server has had both forms")


def test_an_outage_is_a_503_that_keeps_the_login_and_the_cart(group):
    with Shop(group, apps=1, store_options="?timeout=1s") as shop:
        shopper = Shopper(shop["app-1"].address)
        shopper.log_in("queequeg")
        shopper.add("lantern")
        page, cookie = shopper.get(), shopper.cookie
        form = page.form("/cart/add", product="lantern")
        guest = shop.shopper()
        login = guest.get("/login").form("/login")

        for member in group.secondaries()[:1] + [group.primary()]:
            member.kill()
        shopper.address = shop.address
        with concurrent.futures.ThreadPoolExecutor(6) as pool:
            replies = [pool.submit(shopper.get), pool.submit(shopper.get, "/devices"),
                       pool.submit(shopper.post, form), pool.submit(shop.shopper().get),
                       pool.submit(shopper.post, page.form("/logout")),
                       pool.submit(guest.post, login, name="queequeg", password=PASSWORD)]
        for reply in (reply.result() for reply in replies):
            assert (reply.status, reply["server"]) == (503, "app-1")
            assert reply.headers["Retry-After"] and not reply.headers["Set-Cookie"]
            assert 'id="cart"' not in reply.text and "Log in" not in reply.text

        group.start()
        wait_until(lambda: shopper.post(form).status == 303, "reloading works")
        page = shopper.get()
        assert (page["user"], page.cart, shopper.cookie) == ("queequeg", {"lantern": 2}, cookie)

        logs = shop.logs() + "".join(member.log() for member in group)
        assert "/cart/add: " in logs
        assert not any(secret in logs for secret in (cookie, form[1]["csrf"], PASSWORD))
