"""scripts/run, used as a newcomer would."""

import contextlib
import os
import signal
import socket

import pytest

from harness import Connection, wait_until
from harness.demo import Demo, type_in


@pytest.fixture
def demo(tmp_path):
    with contextlib.closing(Demo(tmp_path)) as demo:
        yield demo


def test_what_it_suggests_works_and_ctrl_c_stops_everything(demo, monkeypatch):
    with monkeypatch.context() as shell:
        shell.setenv("HOLDFAST_SECRET_FILE", "another-group/secret")
        shell.setenv("HOLDFAST_TLS_CA_FILE", "another-group/ca.crt")
        demo.start()
    store, kill, read, switch, look = demo.suggestions()
    type_in(store)
    type_in(kill)
    assert type_in(read).strip() == "hello"
    type_in(switch)
    assert "primary" in type_in(look)

    demo.wait_for("is running again")
    wait_until(lambda: type_in(look).count("secondary") == 2, "the killed member is back")
    for port in demo.ports:
        Connection(port.number).close()
    os.killpg(demo.process.pid, signal.SIGINT)
    demo.assert_ends(0)

    # The next run has the data, and stops its members even if they get no signal themselves.
    demo.start()
    demo.wait_for("Ctrl-C")
    assert type_in(read).strip() == "hello"
    demo.process.terminate()
    demo.assert_ends(0)


def test_a_busy_port_is_named(demo):
    busy = demo.ports[1].number
    with socket.create_server(("127.0.0.1", busy)):
        demo.start()
        demo.assert_ends(1)
    (line,) = demo.output().splitlines()
    assert f"port {busy} is in use" in line and "--ports" in line


def test_a_member_that_cannot_start_stops_the_others_and_is_quoted(demo, tmp_path):
    (tmp_path / "my data/b").mkdir(parents=True)
    (tmp_path / "my data/b/thesis.txt").write_text("years of work")
    demo.start()
    demo.assert_ends(1)
    assert "member b failed" in demo.output() and "my data/b" in demo.output()
