"""scripts/shop, used as a newcomer would; and the shop as a project of its own."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess

import pytest

from harness import ROOT, Port, wait_until
from harness.demo import Demo, type_in
from harness.installed import Installation
from harness.shop import Service, Shopper


@pytest.fixture
def web_ports():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contextlib.closing(Port())).number for _ in range(6)]


@pytest.fixture
def demo(tmp_path, web_ports):
    options = ["--web-ports", ",".join(map(str, web_ports))]
    with contextlib.closing(Demo(tmp_path, "scripts/shop", options)) as demo:
        yield demo


def test_what_it_suggests_works_and_ctrl_c_stops_everything(demo):
    def reload_until(condition, what):
        def holds():
            page = shopper.get()
            assert (page["user"], page.cart) == ("ishmael", {"wheel": 1})
            return condition(page)

        wait_until(holds, what)

    demo.start()
    kill_primary, kill_app, freeze, thaw, add_app, kill_workers = demo.suggestions()
    shopper = Shopper(re.search("http://([^/]*)/", demo.output())[1])
    shopper.log_in("ishmael")
    shopper.add("wheel")

    old = shopper.get()["primary"]
    type_in(kill_primary)
    reload_until(lambda page: page["primary"] != old, "there is another primary")
    type_in(kill_app)
    type_in(kill_workers)
    type_in(freeze)
    reload_until(lambda page: page["source"] == "breaker open", "a breaker is open")
    type_in(thaw)
    with subprocess.Popen(["bash", "-c", f"exec {add_app}"], cwd=ROOT) as fourth:
        try:
            reload_until(lambda page: (page["server"], page["source"]) == ("app-4", "live"),
                         "the fourth app server serves")
        finally:
            fourth.terminate()
    assert fourth.returncode == 0

    demo.wait_for("Server app-1 is running again")
    reload_until(lambda page: page["server"] == "app-1", "the killed app server is back")
    shopper.submit("/", "/checkout")
    wait_until(lambda: shopper.get()["order"] == "shipped", "a worker is back")
    os.killpg(demo.process.pid, signal.SIGINT)
    demo.assert_ends(0)


def test_a_busy_port_is_named(demo, web_ports):
    with socket.create_server(("127.0.0.1", web_ports[0])):
        demo.start()
        demo.assert_ends(1)
    (line,) = demo.output().splitlines()
    assert f"port {web_ports[0]} is in use" in line and "--web-ports" in line


def test_a_copy_builds_against_the_installed_library_and_serves(make_group, tmp_path):
    (tmp_path / "installation").mkdir()
    installed = Installation(tmp_path / "installation")
    source, build = shutil.copytree(ROOT / "examples/shop", tmp_path / "my shop"), tmp_path / "out"
    installed.run("cmake", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={installed.prefix}",
                  f"-DCMAKE_C_FLAGS={' '.join(installed.sanitizer_flags)}")
    installed.run("cmake", "--build", build, "--target", "shop")
    shutil.rmtree(source)  # The program holds its templates.

    app = Service("copy", tmp_path)
    with contextlib.closing(Port()) as no_recommender:
        try:
            app.start(build / "shop", "--name", "copy", "--listen", app.address, "--store",
                      make_group(1).addresses, "--recommender", no_recommender.address)
            shopper = Shopper(app.address)
            shopper.add("mug")
            assert shopper.get().cart == {"mug": 1}
        finally:
            assert not app.close()
