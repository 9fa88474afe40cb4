"""The example shop behind its own HAProxy configuration, and shoppers who use its forms."""

import csv
import html
import http.client
import os
import re
import signal
import socket
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

from .programs import BUG_MARKS, ROOT, program
from .waiting import PATIENCE_S, wait_until
from .wire import Connection, Port

COOKIE = "__Host-id"
PASSWORD = "correct horse & battery"
APPS = ("app-1", "app-2", "app-3", "app-4")
WORKERS = ("worker-1", "worker-2", "worker-3")


class Service:
    """A process, and a port of its own to listen on."""

    def __init__(self, name, directory):
        self.name = name
        self.port = Port()
        self.address = self.port.address
        self.process = None
        self.log = directory / f"{name}.log"
        self.log.touch()

    def start(self, *command, **environment):
        def listens():
            assert self.process.poll() is None, self.log.read_text()
            try:
                Connection(self.port.number).close()
            except ConnectionError:
                return False
            return True

        self.launch(*command, **environment)
        wait_until(listens, f"{self.name} listens")

    def launch(self, *command, **environment):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=log, env={**os.environ, **environment})

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOWAIT)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        assert self.process.poll() is None, f"{self.name} ended by itself"
        self.process.kill()
        self.process.wait()
        self.process = None

    def close(self):
        """Stops the process, and returns what was wrong with it."""
        problems = []
        if self.process is not None:
            self.thaw()  # First: a SIGCONT can hang the leak check of a process that is exiting.
            self.process.terminate()
            try:
                if self.process.wait(PATIENCE_S) != 0:
                    problems.append(f"{self.name} ended with status {self.process.returncode}")
            except subprocess.TimeoutExpired:
                problems.append(f"{self.name} did not stop")
                self.kill()
        self.port.close()
        log = self.log.read_text()
        return problems + ([log] if any(mark in log for mark in BUG_MARKS) else [])


class Shop:
    """HAProxy, the recommender and the first `apps` app servers, until the `with` ends."""

    def __init__(self, group, apps=3, store_options=""):
        self.group = group
        self._scratch = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self._directory = Path(self._scratch.name)
        self._store_url = f"holdfast://{group.addresses}{store_options}"
        self._first_apps = APPS[:apps]
        self._services = {name: Service(name, self._directory)
                          for name in ("haproxy", *APPS, *WORKERS, "recommender")}
        self.address = self["haproxy"].address

    def __getitem__(self, name):
        return self._services[name]

    def __enter__(self):
        try:
            self.start_recommender()
            for name in self._first_apps:
                self.start_app(name)
            self._start_haproxy()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self["haproxy"].process is not None:
            self["haproxy"].kill()
        problems = [problem for service in self._services.values() for problem in service.close()]
        print(self.logs())  # Shown beside a failure.
        self._scratch.cleanup()
        assert not problems

    def start_recommender(self):
        service = self["recommender"]
        service.start(program("shop-recommender"), "--listen", service.address)

    def start_app(self, name):
        self[name].start(program("shop"), "--name", name, "--listen", self[name].address,
                         "--store", self._store_url, "--recommender", self["recommender"].address)

    def start_worker(self, name):
        def starts():
            return self[name].log.read_text().count("waiting for orders")

        before = starts()
        self[name].launch(program("shop-worker"), "--store", self._store_url)
        wait_until(lambda: starts() > before, f"{name} has started")

    def logs(self):
        return "".join(f"{name}: {line}\n" for name, service in self._services.items()
                       for line in service.log.read_text().splitlines())

    def stats(self, name):
        """HAProxy's row for an app server, or for "BACKEND"."""
        with socket.socket(socket.AF_UNIX) as stream:
            stream.settimeout(PATIENCE_S)
            stream.connect(str(self._directory / "stats"))
            stream.sendall(b"show stat\n")
            with stream.makefile() as lines:
                return next(row for row in csv.DictReader(lines) if row["svname"] == name)

    def wait_status(self, name, status):
        wait_until(lambda: self.stats(name)["status"] == status, f"HAProxy has {name} {status}")

    def shopper(self, name=None, **options):
        """A new visitor, logged in if there is a name."""
        shopper = Shopper(self.address, **options)
        if name:
            assert shopper.log_in(name).status == 303
        return shopper

    def _start_haproxy(self):
        stats = self._directory / "stats.cfg"
        stats.write_text(f"global\n    stats socket {self._directory}/stats\n")
        self["haproxy"].start(
            "haproxy", "-db", "-f", ROOT / "examples/shop/haproxy.cfg", "-f", stats,
            PATH=os.environ["PATH"] + ":/usr/sbin", SHOP_ADDRESS=self.address,
            **{f"SHOP_APP_{name[-1]}": self[name].address for name in APPS})
        wait_until((self._directory / "stats").exists, "HAProxy has its socket for statistics")
        # It takes them to be up at first, and a request could spend all its retries on them.
        for name in APPS[len(self._first_apps):]:
            self.wait_status(name, "DOWN")


class Page:
    """A response, and what a person would read in it."""

    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.text = response.read().decode(errors="replace")

    def __repr__(self):
        return f"<{self.status} {re.findall('<h1>(.*)</h1>', self.text) or self.text[:200]}>"

    def __getitem__(self, element_id):
        """The text of the element with that id, or None."""
        found = re.search(f'id="{element_id}">([^<]*)<', self.text)
        return found and html.unescape(found[1])

    @property
    def cart(self):
        assert 'id="cart"' in self.text, self
        rows = re.findall(r'data-product="(\w+)" data-quantity="(\d+)"', self.text)
        return {product: int(quantity) for product, quantity in rows}

    @property
    def picks(self):
        return re.findall(r'data-pick="(\w+)"', self.text)

    @property
    def devices(self):
        return re.findall(r'data-device="(\w+)"', self.text)

    def forms(self):
        """Each form's action and hidden fields."""
        for action, body in re.findall(r' action="([^"]*)">(.*?)</form>', self.text, re.DOTALL):
            yield action, dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', body))

    def form(self, action, **having):
        """The first such form, as Shopper.post() takes it."""
        for form in self.forms():
            if form[0] == action and having.items() <= form[1].items():
                return form
        raise AssertionError(f"{self} has no form for {action} with {having}")


class Shopper:
    """A browser that keeps its cookie, and follows only the redirect that asks for it again."""

    def __init__(self, address, agent="a test", cookie=None):
        self.address = address
        self.agent = agent
        self.cookie = cookie

    def request(self, method, path, body=None):
        headers = {"User-Agent": self.agent, "Content-Type": "application/x-www-form-urlencoded"}
        if self.cookie is not None:
            headers["Cookie"] = f"{COOKIE}={self.cookie}"
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_S)
        try:
            connection.request(method, path, body, headers)
            page = Page(connection.getresponse())
        finally:
            connection.close()
        if cookie := page.headers["Set-Cookie"]:
            self.cookie = re.match(f"{COOKIE}=([^;]*)", cookie)[1] or None
        return page

    def get(self, path="/"):
        page = self.request("GET", path)
        again = page.headers["Location"] == path + "?again"
        return self.request("GET", path + "?again") if again else page

    def post(self, form, **typed):
        action, hidden = form
        return self.request("POST", action, urllib.parse.urlencode({**hidden, **typed}))

    def submit(self, path, action, **having):
        """Opens a page, and presses the button of one of its forms."""
        page = self.post(self.get(path).form(action, **having))
        assert page.status == 303, page
        return page

    def add(self, product):
        self.submit("/", "/cart/add", product=product)

    def check_out(self, *products):
        for product in products:
            self.add(product)
        return self.post(self.get().form("/checkout"))

    def log_in(self, name, password=PASSWORD):
        return self.post(self.get("/login").form("/login"), name=name, password=password)
