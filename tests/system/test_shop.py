"""The example shop's pages, forms and cookies, through HAProxy."""

import concurrent.futures
import html
import re
import subprocess

import pytest

from harness import PATIENCE_S, Port, run_program, running_group, wait_until
from harness.shop import COOKIE, PASSWORD, Shop, Shopper

FIXED_LIST = ["anchor", "rope", "mug"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Shared, so each test uses names of its own and leaves every program running."""
    with running_group(tmp_path_factory.mktemp("shop"), 3) as group, Shop(group) as shop:
        yield shop


def test_any_app_server_serves_the_cart_and_names_itself_and_the_primary(shop):
    shopper = shop.shopper()
    for product in ("rope", "mug", "rope", "bell", "rope"):
        shopper.add(product)
    shopper.submit("/", "/cart/remove", product="rope")
    shopper.submit("/", "/cart/remove", product="bell")

    servers = set()

    def all_have_served():
        page = shopper.get()
        assert (page.cart, page["total"]) == ({"rope": 2, "mug": 1}, "$58")
        servers.add(page["server"])
        return servers == {"app-1", "app-2", "app-3"}

    wait_until(all_have_served, "every app server has served the shopper")
    assert shopper.get()["primary"] == shop.group.primary().address


def test_a_form_applies_once_however_often_and_late_it_is_posted(shop):
    shopper = shop.shopper()
    page = shopper.get()
    rope, mug = (page.form("/cart/add", product=product) for product in ("rope", "mug"))
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert {reply.status for reply in pool.map(shopper.post, [rope, mug] * 4)} == {303}
    assert shopper.get().cart == {"rope": 1, "mug": 1}

    shopper.submit("/", "/cart/remove", product="rope")
    assert shopper.post(rope).status == 303
    assert shopper.get().cart == {"mug": 1}


def test_parallel_tabs_lose_no_change(shop):
    shopper = shop.shopper()
    forms = [shopper.get().form("/cart/add", product="bell") for _ in range(20)]
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        assert {reply.status for reply in pool.map(shopper.post, forms)} == {303}
    assert shopper.get().cart == {"bell": 20}


def test_a_form_older_than_its_receipt_and_a_hundredth_mug_are_refused(shop):
    shopper = shop.shopper()
    first = shopper.get().form("/cart/add", product="mug")
    shopper.post(first)
    for quantity in range(2, 100):
        shopper.post(first, seen=quantity - 1, nonce=f"{quantity:016}")
        if quantity in (64, 65):
            assert shopper.post(first).status == {64: 303, 65: 409}[quantity]
    page = shopper.get()
    assert page.cart == {"mug": 99}
    assert shopper.post(page.form("/cart/add", product="mug")).status == 409
    assert shopper.get().cart == {"mug": 99}


def test_logging_in_keeps_the_cart_under_a_new_id_and_token(shop):
    shopper = shop.shopper()
    shopper.add("anchor")
    old_id, old_form = shopper.cookie, shopper.get().form("/cart/add")
    assert shopper.log_in(" Ishmael ").headers["Location"] == "/"
    page = shopper.get()
    assert (page["user"], page.cart) == ("ishmael", {"anchor": 1})
    assert shopper.cookie != old_id
    assert shopper.post(old_form).status == 403

    holder = shop.shopper(cookie=old_id)
    assert holder.post(old_form).status == 403
    page = holder.get()
    assert (page["user"], page.cart) == (None, {})
    assert holder.cookie not in (old_id, shopper.cookie)


def test_a_page_that_races_a_login_does_not_replace_its_cookie(shop):
    shopper = shop.shopper()
    shopper.add("anchor")
    other_tab = shop.shopper(cookie=shopper.cookie)
    shopper.log_in("ishmael")
    late = other_tab.request("GET", "/")
    assert late.headers["Set-Cookie"] is None
    page = shopper.get(late.headers["Location"])
    assert (page["user"], page.cart) == ("ishmael", {"anchor": 1})


def test_an_id_that_was_never_issued_is_replaced(shop):
    real = shop.shopper()
    real.get()
    for invented in (real.cookie[::-1], "short", "x" * 500, ""):
        shopper = shop.shopper(cookie=invented)
        assert shopper.get().status == 200
        assert shopper.cookie != invented and len(shopper.cookie) == len(real.cookie)


def test_a_password_is_checked_and_stored_as_a_salted_slow_hash(shop):
    shop.shopper("ahab")
    shop.shopper("starbuck")
    visitor = shop.shopper()
    for name, password, status in [("AHAB", "not his password", 403), ("stubb", "short", 400),
                                   ("", PASSWORD, 400), ("x" * 33, PASSWORD, 400)]:
        page = visitor.log_in(name, password)
        assert page.status == status and password not in html.unescape(page.text)
        assert visitor.get()["user"] is None

    with shop.group.primary().resp() as store:
        hashes = {store.call("GET", f"shop:account:{name}") for name in ("ahab", "starbuck")}
    assert len(hashes) == 2
    assert all(stored.startswith(b"$argon2id$v=19$m=19456,t=2,p=1$") for stored in hashes)


def test_devices_are_listed_revoked_and_logged_out_everywhere(shop):
    laptop, phone, tablet = (shop.shopper("flask", agent=agent)
                             for agent in ("Laptop/1", "Phone/2", "Tablet/3"))
    stranger = shop.shopper("pip")
    page = laptop.get("/devices")
    assert re.findall("<small>(.*)</small>", page.text) == ["Laptop/1", "Phone/2", "Tablet/3"]
    assert not any(device.cookie in page.text for device in (laptop, phone, tablet))
    mine, phones, tablets = page.devices

    # A handle opens no session, and revokes none of another user's.
    assert shop.shopper(cookie=phones).get()["user"] is None
    token = stranger.get().form("/logout")[1]
    assert stranger.post(("/devices/revoke", token), handle=phones).status == 303
    assert stranger.post(("/devices/revoke", token), handle="").status == 303
    unsent = phone.get().form("/cart/add")

    laptop.submit("/devices", "/devices/revoke", handle=phones)
    assert laptop.get("/devices").devices == [mine, tablets]
    assert "session has ended" in phone.post(unsent).text
    assert phone.get("/devices").headers["Location"] == "/login"
    assert tablet.get()["user"] == "flask"

    copy = shop.shopper(cookie=laptop.cookie)
    laptop.submit("/devices", "/logout-everywhere")
    assert laptop.cookie is None
    assert [device.get()["user"] for device in (copy, tablet, stranger)] == [None, None, "pip"]


def test_logging_out_ends_this_session_alone(shop):
    shopper, other = shop.shopper("daggoo"), shop.shopper("daggoo")
    form, old_id = shopper.get().form("/logout"), shopper.cookie
    for _ in range(2):
        shopper.cookie = old_id
        assert "Max-Age=0" in shopper.post(form).headers["Set-Cookie"]
    assert shop.shopper(cookie=old_id).get()["user"] is None
    assert other.get()["user"] == "daggoo"


def test_every_form_needs_a_post_and_its_own_sessions_token(shop):
    member, guest = shop.shopper("tashtego"), shop.shopper()
    shop.shopper("tashtego")
    member.add("ring")
    foreign = shop.shopper().get("/login").form("/login")[1]["csrf"]
    forms = {form[0]: (shopper, form)
             for shopper, path in [(member, "/"), (member, "/devices"), (guest, "/login")]
             for form in shopper.get(path).forms()}
    assert set(forms) == {"/cart/add", "/cart/remove", "/login", "/logout", "/devices/revoke",
                          "/logout-everywhere", "/checkout"}

    for action, (shopper, form) in forms.items():
        typed = {"name": "tashtego", "password": PASSWORD}
        replies = [shopper.post(form, **typed, csrf=token)
                   for token in ("", foreign, form[1]["csrf"][:-1], form[1]["csrf"] + "0")]
        replies.append(shop.shopper().post(form, **typed))  # As from another site: no cookie.
        assert {(reply.status, reply.headers["Set-Cookie"]) for reply in replies} == {(403, None)}
        assert shopper.get(action).status == (200 if action == "/login" else 404)

    assert member.get().cart == {"ring": 1} and len(member.get("/devices").devices) == 2
    assert guest.get()["user"] is None


def test_cookies_and_headers(shop):
    shopper = shop.shopper()
    first, login = shopper.get(), shopper.log_in("elijah")
    for reply in (first, login):
        assert re.fullmatch(COOKIE + r"=\w+; Path=/; Secure; HttpOnly; SameSite=Lax",
                            reply.headers["Set-Cookie"])
    for reply in (first, login, shopper.get("/devices"), shopper.get("/nowhere")):
        assert reply.headers["Cache-Control"] == "no-store"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and shopper.cookie not in reply.text

    for path, status in [("/shop.css", 200), ("/goods.svg", 200), ("/home.html", 404)]:
        reply = shop.shopper().get(path)
        assert (reply.status, reply.headers["Set-Cookie"]) == (status, None)


def test_what_a_user_types_stays_text(shop):
    text = "\"'><i>&amp; {{csrf}}"
    refusal = shop.shopper().log_in(text)
    devices = shop.shopper("bildad", agent=text + "\xff").get("/devices")
    assert html.unescape(re.search('name="name" value="([^"]*)"', refusal.text)[1]) == text
    assert html.unescape(re.search("<small>([^<]*)</small>", devices.text)[1]) == text + "\ufffd"
    assert "<i>" not in refusal.text + devices.text


def test_bad_forms_are_refused_and_change_nothing(shop):
    shopper = shop.shopper()
    form = shopper.get().form("/cart/add")
    for typed, status in [({"product": "yacht"}, 400), ({"product": "rope\0"}, 400),
                          ({"nonce": ""}, 400), ({"seen": "9" * 30}, 409),
                          ({"seen": "-" + "9" * 30}, 409), ({"note": "x" * 4096}, 413),
                          ({f"f{i}": "" for i in range(20)}, 400)]:
        for address in (shop.address, shop["app-1"].address):
            assert Shopper(address, cookie=shopper.cookie).post(form, **typed).status == status
    assert shopper.request("POST", "/cart/add", "no equals sign").status == 400
    assert shopper.request("DELETE", "/").status == 501
    assert shopper.get().cart == {}


def test_curl_keeps_the_cookie(shop, tmp_path):
    def curl(path, *options):
        return subprocess.run(
            ["curl", "--disable", "--silent", "--fail", "--location", "--noproxy", "*", "--cookie",
             "jar", "--cookie-jar", "jar", *options, f"http://{shop.address}{path}"],
            cwd=tmp_path, capture_output=True, text=True, check=True, timeout=PATIENCE_S).stdout

    token = re.search(r'name="csrf" value="(\w+)"', curl("/login"))[1]
    assert 'id="user">peleg<' in curl("/login", "-d", f"csrf={token}&name=peleg&password=12345678")


@pytest.mark.parametrize("failure", ["freeze", "kill"])
def test_the_breaker_opens_on_the_fixed_list_and_closes_again(make_group, failure):
    with Shop(make_group(1), apps=1) as shop:
        shopper = Shopper(shop["app-1"].address)
        shopper.add("compass")

        def picks_once(source):
            page = wait_until(lambda: (page := shopper.get())["source"] == source and page,
                              f"the page says {source!r}")
            assert page.cart == {"compass": 1}
            return page.picks

        assert picks_once("live") == ["lantern", "rope", "bell"]
        getattr(shop["recommender"], failure)()
        assert shopper.get().picks == FIXED_LIST
        assert picks_once("breaker open") == FIXED_LIST
        assert "the breaker opened" in shop.logs()

        if failure == "freeze":
            shop["recommender"].thaw()
            assert picks_once("live") == ["lantern", "rope", "bell"]
            assert "the breaker closed" in shop.logs()


def test_a_mistake_on_the_command_line_is_named():
    port = Port()
    good = {"--name": "x", "--listen": port.address, "--store": f"holdfast://{port.address}",
            "--recommender": port.address}
    for change, status, words in [({"--listen": "8081"}, 1, "cannot listen on 8081"),
                                  ({"--store": good["--store"] + "?colour=red"}, 1, "colour"),
                                  ({"--colour": "red"}, 2, "usage:")]:
        result = run_program("shop", *(f"{flag}={text}" for flag, text in (good | change).items()))
        assert result.returncode == status and words in result.stderr
    port.close()
