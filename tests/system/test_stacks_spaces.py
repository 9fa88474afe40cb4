"""Stock session stacks, in the spaces that docs/migration.md recommends for them."""

import contextlib
import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PATIENCE_S, ROOT, Group
from harness.stacks import AppFailed, Server, Visitors, at_address
from harness.wire import HOST

PASSWORD = "the-apps-password"
COMMANDS = {stack: command.split() for stack, command in re.findall(
    r"^\| (.+?) \| `holdfast (space set .+?)`", (ROOT / "docs/migration.md").read_text(), re.M)}
DJANGO, FLASK = "python/django_address.py", "python/flask_address.py"
LOCKED_PHP, PHP = "php/phpredis.php", "php/phpredis-unlocked.php"
STACKS = {"node/node-redis.js": "Express", "node/ioredis.js": "Express", DJANGO: "Django",
          FLASK: "Flask", LOCKED_PHP: "PHP", PHP: "PHP", "ruby/address.rb": "Rack"}
# Django looks before it saves, and a PHP request that has the lock keeps the logout waiting.
PLAIN_SAVERS = [setup for setup in STACKS if setup not in (DJANGO, LOCKED_PHP)]


class Site:
    """One member, and an app on each stack."""

    def __init__(self, group, apps):
        self.group, self.apps = group, apps

    def follow_guide(self, stack):
        self.group.admin(*COMMANDS[stack])

    def spaces(self):
        return json.loads(self.group.admin("space", "list", "--json"))["spaces"]

    def space(self, stack):
        return next(space for space in self.spaces() if space["prefix"] == COMMANDS[stack][2])

    def entries_written_by_views(self, app, cookie, count):
        before = self.group["a"].status().commit_index
        for _ in range(count):
            assert whoami(app, cookie).startswith("user-")
        return self.group["a"].status().commit_index - before


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    group = Group(directory / "group", 1, secret="the group's own secret", password=PASSWORD)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, directory)
        try:
            group.start()
            apps = {}
            for setup in [*STACKS, "php/laravel.php"]:
                server = Server(setup, at_address(group["a"].port, PASSWORD),
                                directory / f"{len(apps)}.log")
                apps[setup] = cleanup.enter_context(contextlib.closing(server))
            for app in apps.values():
                app.wait_listening()
            yield Site(group, apps)
        finally:
            assert group.close() == []


@pytest.fixture
def site(shared_site):
    """With no keys and no spaces."""
    with shared_site.group["a"].resp() as client:
        client.call("FLUSHALL")
    for space in shared_site.spaces():
        shared_site.group.admin("space", "remove", space["prefix"])
    return shared_site


@contextlib.contextmanager
def paying(app, cookie):
    """Holds a request between its reading the session and its saving it. Gives its future."""
    with ThreadPoolExecutor(1) as pool, socket.create_server((HOST, 0)) as bank:
        bank.settimeout(PATIENCE_S)
        payment = pool.submit(app.request, "POST", f"/pay/{bank.getsockname()[1]}", cookie)
        with bank.accept()[0]:
            yield payment


def save_late(app, meanwhile, seed=0):
    """Has a payment outlast a POST to `meanwhile`. Gives the cookie that the payment had."""
    cookie = Visitors(app, seed).log_in()
    with paying(app, cookie) as payment:
        app.request("POST", meanwhile, cookie)
    assert payment.result()[0] == "saved"
    return cookie


def whoami(app, cookie):
    return app.request("GET", "/whoami", cookie)[0]


def submit(app, path, cookie):
    """Gives the cookie that the browser has afterwards."""
    return app.request("POST", path, cookie)[1] or cookie


def test_the_guide_has_a_command_for_each_stack_and_no_other():
    assert set(COMMANDS) == {*STACKS.values(), "Django's cache", "Laravel's cache"}


@pytest.mark.parametrize("setup", PLAIN_SAVERS)
def test_a_late_save_undoes_a_logout_only_without_the_space(site, setup):
    app = site.apps[setup]
    assert re.fullmatch(r"user-\d+:paid", whoami(app, save_late(app, "/logout", 1)))
    site.follow_guide(STACKS[setup])
    cookie = save_late(app, "/logout", 2)
    assert site.space(STACKS[setup])["dropped"] == 1
    assert whoami(app, cookie) == "nobody"


@pytest.mark.parametrize("setup", PLAIN_SAVERS)
def test_a_browser_that_still_has_the_ended_id_can_log_in(site, setup):
    app, login = site.apps[setup], "/login/ada"
    site.follow_guide(STACKS[setup])
    cookie = save_late(app, "/logout")
    if setup == FLASK:  # As the guide warns.
        assert whoami(app, submit(app, login, cookie)) == "nobody"
        login = "/login-with-new-id/ada"
    assert whoami(app, submit(app, login, cookie)) == "ada:empty"


@pytest.mark.parametrize("setup", [setup for setup in PLAIN_SAVERS if setup != FLASK])
def test_a_late_save_does_not_revive_the_id_that_a_login_replaced(site, setup):
    app = site.apps[setup]
    site.follow_guide(STACKS[setup])
    cookie = save_late(app, "/login/next")
    assert site.space(STACKS[setup])["dropped"] == 1
    assert whoami(app, cookie) == "nobody"


@pytest.mark.parametrize("setup", STACKS)
def test_people_log_in_and_out_as_before_and_nothing_of_theirs_is_dropped(site, setup):
    app = site.apps[setup]
    site.follow_guide(STACKS[setup])
    cookie = submit(app, "/logout", Visitors(app, 1).log_in())
    for user in ("ada", "bob"):
        cookie = submit(app, f"/login/{user}", cookie)
        assert whoami(app, cookie) == f"{user}:empty"

    crowd = Visitors(app)
    for _ in range(3):
        crowd.step()
    space = site.space(STACKS[setup])
    assert space["keys"] >= 4 and space["dropped"] == 0
    crowd.check_everybody()


@pytest.mark.parametrize("setup", PLAIN_SAVERS)
def test_page_views_are_logged_only_without_the_space(site, setup):
    app = site.apps[setup]
    cookie = Visitors(app).log_in()
    assert site.entries_written_by_views(app, cookie, 10) >= 5
    site.follow_guide(STACKS[setup])
    assert site.entries_written_by_views(app, cookie, 2) > 0
    assert site.entries_written_by_views(app, cookie, 10) == 0


def test_djangos_save_is_dropped_even_if_its_look_came_before_the_logout(site):
    app = site.apps[DJANGO]
    site.follow_guide("Django")
    cookie = Visitors(app).log_in()
    with site.group["a"].resp() as client:
        client.call("SELECT", 1)
        (key,) = client.call("KEYS", "*")
        session = client.call("GET", key)
        with paying(app, cookie) as payment:
            app.request("POST", "/logout", cookie)
        with pytest.raises(AppFailed, match="400"):
            payment.result()
        # No request can be held between that look and the save, so this stands in for one.
        assert client.call("SET", key, session, "PX", 60_000) == "OK"
    assert whoami(app, cookie) == "nobody"


def test_djangos_cache_evicts_none_of_its_sessions(site):
    site.follow_guide("Django")
    site.follow_guide("Django's cache")
    site.group.admin("space", "set", COMMANDS["Django's cache"][2], "--max-data", "10KB")
    crowd = Visitors(site.apps[DJANGO])
    crowd.step()
    with site.group["a"].resp() as client:
        client.call("SELECT", 1)
        for page in range(30):
            client.call("SET", f":1:page-{page}", "x" * 1000)
    assert site.space("Django's cache")["evicted"] >= 20
    crowd.check_everybody()


def test_phps_lock_still_makes_requests_take_turns(site):
    app = site.apps[LOCKED_PHP]
    site.follow_guide("PHP")
    cookie = Visitors(app).log_in()
    with ThreadPoolExecutor(4) as pool:
        pages = pool.map(lambda _: app.request("POST", "/visit", cookie)[0], range(16))
        assert sorted(map(int, pages)) == list(range(1, 17))

        with paying(app, cookie) as payment:
            logout = pool.submit(app.request, "POST", "/logout", cookie)
        assert (payment.result()[0], logout.result()[0]) == ("saved", "goodbye")
    assert whoami(app, cookie) == "nobody"
    assert site.space("PHP")["dropped"] == 0


@pytest.mark.parametrize("setup", [LOCKED_PHP, PHP])
def test_a_php_visitor_has_a_new_session_right_after_logging_out(site, setup):
    app = site.apps[setup]
    site.follow_guide("PHP")
    cookie = Visitors(app).log_in()
    app.request("POST", "/logout", cookie)
    for views in "123":
        page, new_cookie = app.request("POST", "/browse", cookie)
        assert page == views
        cookie = new_cookie or cookie


def test_laravels_cache_and_locks_work_in_their_space(site):
    app = site.apps["php/laravel.php"]
    site.follow_guide("Laravel's cache")
    with ThreadPoolExecutor(4) as pool:
        pages = pool.map(lambda _: app.request("POST", "/lock")[0], range(8))
        assert sorted(map(int, pages)) == list(range(1, 9))
    assert site.space("Laravel's cache")["keys"] == 1
