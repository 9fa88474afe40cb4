"""Web apps on stock session stacks, from tests/system/stacks, and people who visit them.

Every app with sessions has these pages, and answers "nobody" where it finds no login:

    POST /login/USER    "welcome"
    POST /cart/TEXT     "saved"
    POST /pay/PORT      "saved", once a bank at that port has hung up: a slow change to "paid"
    GET  /whoami        "USER:TEXT", where the cart of a new session is "empty"
    POST /logout        "goodbye"
    GET  /store         the port of the server that its Redis client is connected to
"""

import contextlib
import http.client
import json
import os
import random
import signal
import subprocess
import sys

from .programs import ROOT
from .waiting import PATIENCE_S, wait_until
from .wire import HOST, Connection, Port

STACKS = ROOT / "tests/system/stacks"


class AppFailed(Exception):
    """The app server answered with an error, or not at all."""


def at_address(port, password):
    """The environment of an app that is given one address."""
    return {"REDIS_URL": f"redis://:{password}@{HOST}:{port}", "REDIS_HOST": HOST,
            "REDIS_PORT": str(port), "REDIS_PASSWORD": password}


def by_discovery(group):
    """The environment of an app that takes the members for Sentinels."""
    sentinels = [{"host": member.host, "port": member.port} for member in group]
    return {"SENTINELS": json.dumps(sentinels),
            **({"REDIS_PASSWORD": group.password} if group.password else {})}


def _command(setup, address):
    path = STACKS / setup
    if path.suffix == ".js":
        assert (path.parent / "node_modules").exists(), f"run `npm ci` in {path.parent}"
    match setup.split("/"):
        case ["node", "limiters.js"]:
            return ["node", path]
        case ["node", _]:
            return ["node", "--no-warnings", path.with_name("app.js"), path.stem]
        case ["python", name]:
            return [sys.executable, path.with_name(name.split("_")[0] + "_app.py"), path.stem]
        case ["ruby", _]:
            return ["ruby", path.with_name("app.rb"), path.stem]
        case ["php", name]:
            return ["php", "-d", "display_errors=0", "-d", "log_errors=1", "-d",
                    "error_log=/dev/stderr", "-q", "-S", address,
                    path if name == "laravel.php" else path.with_name("app.php")]
    raise AssertionError(f"nothing runs {setup}")


class Server:
    """A program that listens on `port`. `setup` is the file in STACKS that says what it is."""

    def __init__(self, setup, environment, log_path):
        self.setup = setup
        self._reservation = Port()
        self.port = self._reservation.number
        self._log_path = log_path
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith("REDIS_")}
        with log_path.open("a") as log:
            self._process = subprocess.Popen(
                _command(setup, self._reservation.address), stdin=subprocess.DEVNULL, stdout=log,
                stderr=log, process_group=0,  # PHP forks its workers.
                env={**inherited, **environment, "PORT": str(self.port),
                     "SETUP": (STACKS / setup).stem, "PHP_CLI_SERVER_WORKERS": "4"})

    def wait_listening(self):
        def listens():
            assert self._process.poll() is None, f"{self.setup} has ended"
            with contextlib.suppress(ConnectionError), Connection(self.port):
                return True

        wait_until(listens, f"{self.setup} listens")

    def request(self, method, path, cookie=None, timeout_s=PATIENCE_S):
        """Returns the body, and the cookie that was set."""
        connection = http.client.HTTPConnection(HOST, self.port, timeout_s)
        try:
            connection.request(method, path, headers={"Cookie": cookie} if cookie else {})
            response = connection.getresponse()
            body = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise AppFailed(f"{self.setup}: {path}: {error!r}") from error
        finally:
            connection.close()
        if response.status != 200:
            raise AppFailed(f"{self.setup}: {path}: {response.status} {body}")
        return body, response.headers.get_all("Set-Cookie", [""])[-1].split(";")[0]

    def insist(self, *request):
        """As request(), and reloads the page for as long as it is an error."""
        def attempt():
            with contextlib.suppress(AppFailed):
                return self.request(*request)

        return wait_until(attempt, f"{self.setup} answers {request[1]}")

    def log(self):
        return self._log_path.read_text()

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._reservation.close()


class Visitors:
    """People who log in, fill a cart and log out, and remember what they were told.

    An error page fails the test, unless they are `patient`. A wrong page always does.
    """

    def __init__(self, app, seed=0, patient=False):
        self.pages = {}  # What /whoami must say, by cookie.
        self._setup = app.setup
        self._request = app.insist if patient else app.request
        self._random = random.Random(seed)

    def log_in(self):
        user = f"user-{self._random.getrandbits(32)}"
        cookie = self._expect("welcome", "POST", f"/login/{user}")
        assert cookie and cookie not in self.pages
        self.pages[cookie] = f"{user}:empty"
        return cookie

    def change(self, cookie):
        cart = f"item-{self._random.getrandbits(32)}"
        self._expect("saved", "POST", f"/cart/{cart}", cookie)
        self.pages[cookie] = f"{self.pages[cookie].split(':')[0]}:{cart}"

    def log_out(self, cookie):
        self._expect("goodbye", "POST", "/logout", cookie)
        self.pages[cookie] = "nobody"

    def step(self):
        """Two log in, one changes a cart and one leaves: any of those who came so far."""
        self.log_in()
        self.log_in()
        for act in (self.change, self.log_out):
            cookie = self._random.choice(
                [cookie for cookie, page in self.pages.items() if page != "nobody"])
            self.check(cookie)
            act(cookie)
        return True

    def check(self, cookie):
        self._expect(self.pages[cookie], "GET", "/whoami", cookie)

    def check_everybody(self):
        for cookie in self.pages:
            self.check(cookie)

    def _expect(self, expected, *request):
        body, cookie = self._request(*request)
        assert body == expected, f"{self._setup}: {request[1]} says {body!r}, not {expected!r}"
        return cookie
