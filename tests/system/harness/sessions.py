"""The session and lock commands, as an app sends them with a stock redis-py."""

import threading
from concurrent.futures import ThreadPoolExecutor

import redis

from .waiting import PATIENCE_S


def pairs(flat):
    """A map, which RESP2 sends as a flat array."""
    return dict(zip(flat[::2], flat[1::2]))


def _session_of(reply):
    session = pairs(reply)
    return {**session, "fields": pairs(session["fields"])}


class App:
    """One connection to one member. app("SESSION.END", id) sends any command."""

    def __init__(self, member):
        self._redis = redis.Redis(member.host, member.port, socket_timeout=PATIENCE_S,
                                  decode_responses=True, single_connection_client=True)

    def __call__(self, *words):
        return self._redis.execute_command(*words)

    def attempt(self, *words):
        """The reply, or CONFLICT or NOSESSION. Any other error is raised."""
        try:
            return self(*words)
        except redis.ResponseError as error:
            prefix = str(error).split()[0]
            if prefix not in ("CONFLICT", "NOSESSION"):
                raise
            return prefix

    def create(self, *options):
        return self("SESSION.CREATE", *options)

    def get(self, session_id, *options):
        reply = self("SESSION.GET", session_id, *options)
        return reply and _session_of(reply)

    def handle(self, session_id):
        return self.get(session_id, "NOTOUCH", "FULL")["handle"]

    def list(self, user, *options):
        return [_session_of(reply) for reply in self("SESSION.LIST", user, *options)]

    def handles(self, user):
        return [session["handle"] for session in self.list(user)]

    def events(self, *options):
        page = pairs(self("SESSION.EVENTS", *options))
        return {**page, "events": [pairs(event) for event in page["events"]]}


def race(group, count, work):
    """The results of work(app, number) in `count` threads, on every member, begun together."""
    members = [member for member in group if member.awake]
    apps = [App(members[number % len(members)]) for number in range(count)]
    barrier = threading.Barrier(count)

    def run(number):
        barrier.wait(PATIENCE_S)
        return work(apps[number], number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
