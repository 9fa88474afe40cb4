"""Members' HTTP ports, as a load balancer and a scraper see them."""

import contextlib
import http.client
import json
import re

from .waiting import PATIENCE_S, wait_until


class Web:
    """Gives a member --http from its next start()."""

    def __init__(self, member):
        self.port = member.reserve_port()
        self.url = f"http://{self.port.address}/"
        member.options["http"] = self.port.address

    def request(self, path, method="GET", body=None):
        """The response, with its `text`."""
        with contextlib.closing(
                http.client.HTTPConnection(self.port.address, timeout=PATIENCE_S)) as connection:
            connection.request(method, path, body)
            response = connection.getresponse()
            response.text = response.read().decode()
        return response

    def check(self, path):
        """"ok" for a 200, and otherwise the reason for a 503. None while nothing listens."""
        with contextlib.suppress(ConnectionError):
            response = self.request(path)
            assert response.status == (200 if response.text == "ok\n" else 503), response.text
            return response.text.strip()
        return None

    def wait_for(self, path, answer="ok"):
        wait_until(lambda: self.check(path) == answer, f"{path} says {answer}")

    def overview(self):
        return json.loads(self.request("/status.json").text)

    def metrics(self):
        """By their names, without the prefix and the labels that all have: 'peer_up{peer="b"}'."""
        lines = re.findall(r'^holdfast_(\w+){group="[^"]+",member="[^"]+",?(.*)} (\S+)$',
                           self.request("/metrics").text, re.MULTILINE)
        return {name + (labels and f"{{{labels}}}"): float(value) for name, labels, value in lines}


def watched(make_group, size=3, **options):
    """A group whose members each have a `web`, and are ready."""
    group = make_group(size, start=False, **options)
    for member in group:
        member.web = Web(member)
    group.start()
    for member in group:
        member.web.wait_for("/readyz")
    return group
