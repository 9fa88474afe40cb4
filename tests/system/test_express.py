"""The main job: an unmodified web app keeps its logins while the primary dies and moves."""

import random
import time

import pytest

from harness import Load
from harness.stacks import AppFailed, at_address

pytestmark = pytest.mark.heavy

PASSWORD = "the-apps-password"


class Visitors:
    """Users who log in, come back and log out, each time at whichever app server.

    A request that the exposed app server fails is made again at the sheltered one, as a load
    balancer would. The sheltered one may fail none.
    """

    def __init__(self, seed, sheltered, exposed):
        self.logged_in = {}  # What /whoami says, by cookie.
        self.logged_out = []
        self._random = random.Random(seed)
        self._sheltered, self._exposed = sheltered, exposed
        self._shun_until = 0

    def step(self):
        user = f"user-{self._random.getrandbits(64)}"
        _, cookie = self._request("POST", f"/login/{user}")
        self.logged_in[cookie] = f"{user}:empty"

        cookie = self._random.choice(list(self.logged_in))
        assert self._request("GET", "/whoami", cookie)[0] == self.logged_in[cookie]
        if self._random.random() < 0.5:
            assert self._request("POST", "/logout", cookie)[0] == "goodbye"
            del self.logged_in[cookie]
            self.logged_out.append(cookie)

        if self.logged_out:
            cookie = self._random.choice(self.logged_out)
            assert self._request("GET", "/whoami", cookie)[0] == "nobody"
        return True

    def check_everybody_at(self, app):
        for cookie, page in self.logged_in.items():
            assert app.request("GET", "/whoami", cookie)[0] == page
        for cookie in self.logged_out:
            assert app.request("GET", "/whoami", cookie)[0] == "nobody"

    def _request(self, *request):
        if self._random.random() < 0.5 and time.monotonic() > self._shun_until:
            try:
                return self._exposed.request(*request, timeout_s=0.3)
            except AppFailed:
                self._shun_until = time.monotonic() + 0.5
        return self._sheltered.request(*request)


@pytest.fixture
def group(make_group):
    return make_group(secret="the group's own secret", password=PASSWORD)


@pytest.fixture
def apps(group, serve):
    """One app server on c, which stays up, and one on a, which does not."""
    return [serve(at_address(group[name].port, PASSWORD), "node/node-redis.js")[0] for name in "ca"]


def test_every_login_holds_and_every_logout_stays(group, apps):
    sheltered, exposed = apps
    crowds = [Visitors(seed, sheltered, exposed) for seed in range(6)]
    with Load(crowds) as load:
        for victim in (group["a"], group["b"]):
            group.switch_to(victim)
            load.advance(5)
            victim.kill()
            load.advance(5)
            group.start()
            load.advance(5)
        for member_id in "cab":
            group.switch_to(group[member_id])
            load.advance(5)

    for crowd in crowds:
        assert crowd.logged_in and crowd.logged_out
        for app in apps:
            crowd.check_everybody_at(app)
    assert sheltered.log() == ""
    assert exposed.log() != "", "its member was killed, which it must have noticed"
