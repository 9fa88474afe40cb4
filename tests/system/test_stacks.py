"""Stock session stacks, limiters and locks, given one address, while the primary dies."""

import collections
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Load, wait_until
from harness.haproxy import start_haproxy
from harness.shop import Service
from harness.stacks import AppFailed, Visitors, at_address
from harness.web import watched

pytestmark = pytest.mark.heavy

PASSWORD = "the-apps-password"
SESSIONS = ["node/node-redis.js", "node/ioredis.js", "python/django_address.py",
            "python/flask_address.py", "php/phpredis.php", "ruby/address.rb"]
# A PHP request that fails may leave its lock held, and the next would wait out the lease.
UNLOCKED_SESSIONS = [setup.replace("phpredis", "phpredis-unlocked") for setup in SESSIONS]
LIMITERS = {"php/laravel.php": ["/throttle", "/rate-limiter"],
            "node/limiters.js": ["/rate-limit-redis", "/rate-limiter-flexible"]}


@pytest.fixture
def group(make_group):
    return make_group(secret="the group's own secret", password=PASSWORD)


def serve_on_a_secondary(group, serve, setup):
    return serve(at_address(group.secondaries()[-1].port, PASSWORD), setup)[0]


@pytest.fixture
def balancer(tmp_path):
    yield (service := Service("haproxy", tmp_path))
    if service.process:
        service.kill()
    service.port.close()


def post_across_a_kill(group, app, paths, cookie=None):
    """Posts four at a time, and kills the primary a third of the way. Gives (path, page) pairs."""
    primary, pages = group.primary(), []
    with ThreadPoolExecutor(4) as pool:
        for page, _ in pool.map(lambda path: app.request("POST", path, cookie), paths):
            pages.append(page)
            if len(pages) == len(paths) // 3:
                primary.kill()
    return list(zip(paths, pages))


@pytest.mark.parametrize("setup", SESSIONS)
def test_an_app_on_a_surviving_member_loses_nothing_and_sees_no_error(group, serve, setup):
    app = serve_on_a_secondary(group, serve, setup)
    crowds = [Visitors(app, seed) for seed in range(2)]
    with Load(crowds, first_steps=5) as load:
        group.primary().kill()
        load.advance(5)
    for crowd in crowds:
        crowd.check_everybody()


def test_apps_behind_a_balancer_lose_nothing_whichever_member_dies(make_group, serve, balancer):
    group = watched(make_group, secret="the group's own secret", password=PASSWORD)
    start_haproxy(balancer, group)
    crowds = [Visitors(app, patient=True)
              for app in serve(at_address(balancer.port.number, PASSWORD), *UNLOCKED_SESSIONS)]
    with Load(crowds, first_steps=2) as load:
        for victim in group:
            group.start()
            group.switch_to(victim)
            victim.kill()
            load.advance(2)
    for crowd in crowds:
        crowd.check_everybody()


def test_the_balancer_drops_a_member_that_is_cut_off(make_group, balancer):
    group = watched(make_group, password=PASSWORD, relayed=True)
    start_haproxy(balancer, group)
    group.isolate(group["a"])
    wait_until(lambda: "holdfast/a is DOWN" in balancer.log.read_text(), "the balancer drops a")
    group.heal()
    wait_until(lambda: "holdfast/a is UP" in balancer.log.read_text(), "the balancer takes a back")


def test_an_outage_is_an_error_page_in_every_stack_but_django(make_group, serve):
    group = make_group(password=PASSWORD)
    apps = serve(at_address(group["c"].port, PASSWORD), *UNLOCKED_SESSIONS)
    crowds = [Visitors(app) for app in apps]
    cookies = [crowd.log_in() for crowd in crowds]

    def page(app, cookie):
        try:
            return app.request("GET", "/whoami", cookie)[0]
        except AppFailed:
            return "an error"

    group.switch_to(group["a"])
    group["a"].kill()
    group["b"].kill()
    with ThreadPoolExecutor(len(apps)) as pool:
        pages = dict(zip(UNLOCKED_SESSIONS, pool.map(page, apps, cookies)))
    assert pages == {setup: "nobody" if "django" in setup else "an error" for setup in pages}

    group.start()
    for crowd in crowds:
        crowd.check_everybody()


def test_visitors_notice_a_lost_login_a_lost_change_and_an_undone_logout(make_group, serve):
    member = make_group(1, password=PASSWORD)["a"]
    crowd = Visitors(*serve(at_address(member.port, PASSWORD), "php/phpredis.php"))
    cookie = crowd.log_in()
    key = "PHPREDIS_SESSION:" + cookie.split("=")[1]
    with member.resp() as client:
        first = client.call("GETDEL", key)
        with pytest.raises(AssertionError, match="says 'nobody', not 'user-"):
            crowd.check_everybody()
        client.call("SET", key, first)

        for act, lost in ((crowd.change, r"user-\d+:item"), (crowd.log_out, "nobody")):
            act(cookie)
            crowd.check_everybody()
            client.call("SET", key, first)
            with pytest.raises(AssertionError, match=f":empty', not '{lost}"):
                crowd.check_everybody()


@pytest.mark.parametrize("setup", ["php/phpredis.php", "php/phpredis-unlocked.php"])
def test_requests_of_one_php_session_take_turns_only_if_it_is_locked(group, serve, setup):
    app = serve_on_a_secondary(group, serve, setup)
    visits = post_across_a_kill(group, app, ["/visit"] * 45, Visitors(app).log_in())
    counts = sorted(int(page) for _, page in visits)
    if "unlocked" in setup:
        assert counts[-1] < 45
    else:
        assert counts == list(range(1, 46))


@pytest.mark.parametrize("setup", LIMITERS)
def test_a_limiter_admits_exactly_its_limit(group, serve, setup):
    paths = LIMITERS[setup]
    app = serve_on_a_secondary(group, serve, setup)
    # Laravel's RateLimiter may set its counter back to 1 if first hits race, on Redis too.
    first = [(path, app.request("POST", path)[0]) for path in paths]
    assert collections.Counter(first + post_across_a_kill(group, app, paths * 119)) == {
        (path, page): count for path in paths
        for page, count in (("admitted", 100), ("refused", 20))}


@pytest.mark.parametrize("path", ["/lock", "/funnel"])
def test_laravel_admits_one_job_at_a_time(group, serve, path):
    app = serve_on_a_secondary(group, serve, "php/laravel.php")
    counts = sorted(int(page) for _, page in post_across_a_kill(group, app, [path] * 18))
    assert counts == list(range(1, 19))
