"""Stock Sentinel clients find the primary, and follow it."""

import contextlib
import json

import pytest

from harness import Load, wait_until
from harness.relay import Relay
from harness.stacks import Visitors, by_discovery

pytestmark = pytest.mark.heavy

SETUPS = ["node/node-redis-sentinel.js", "node/ioredis-sentinel.js", "python/django_sentinel.py",
          "python/flask_sentinel.py", "php/phpredis-sentinel.php", "php/predis-sentinel.php",
          "ruby/sentinel.rb"]
# These give up on a command whose connection closes. The others send it again.
NOT_RESENDING = ["python/flask_sentinel.py", "php/phpredis-sentinel.php"]


def wait_connected(apps, member):
    """A secondary would serve them too, so their working does not show where they are."""
    for app in apps:
        wait_until(lambda: app.insist("GET", "/store")[0] == str(member.port),
                   f"{app.setup} is connected to {member}")


def restart_each_member(group, apps):
    crowds = [Visitors(app, seed=1, patient=app.setup in NOT_RESENDING) for app in apps]
    with Load(crowds, first_steps=1) as load:
        for member in [*group.secondaries(), group.primary()]:
            member.stop()
            group.start()
        load.advance(1)
    return crowds


@pytest.mark.own_network
@pytest.mark.parametrize("password", [None, "the-apps-password"], ids=["open", "password"])
def test_sentinel_clients_follow_the_primary_and_lose_nothing(make_group, serve, password):
    group = make_group(secret=password and "the secret of the group", password=password)
    group.switch_to(group["a"])  # So the first Sentinel on their lists is the first to die.
    apps = serve(by_discovery(group), *SETUPS)
    wait_connected(apps, group["a"])

    crowds = [Visitors(app, patient=True) for app in apps]
    with Load(crowds, first_steps=2) as load:
        for _ in range(2):
            group.primary().kill()
            load.advance(2)
            wait_connected(apps, group.primary())
            group.start()
        group.switch_to(group.secondaries()[0])
        load.advance(2)
    if password:  # Once is enough.
        crowds += restart_each_member(group, apps)
    for crowd in crowds:
        crowd.check_everybody()


class Tripwire(Relay):
    """Kills the primary while the first record that names it is on its way to the client."""

    def __init__(self, member, primary):
        self._primary = primary
        super().__init__(member.port)

    def _pump(self, source, sink, whole):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if b"config-epoch" in data and self._primary.process:
                    self._primary.kill()
                sink.sendall(data)


def test_node_redis_gives_up_on_a_primary_that_died_just_after_it_was_named(group, serve):
    old = group.primary()
    with contextlib.closing(Tripwire(group.secondaries()[0], old)) as tripwire:
        host, port = tripwire.address.split(":")
        apps = serve({"SENTINELS": json.dumps([{"host": host, "port": int(port)}])},
                     "node/node-redis-sentinel.js")
        assert old.process is None
        wait_connected(apps, group.primary())
