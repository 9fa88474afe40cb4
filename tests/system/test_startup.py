"""A member that cannot start or join says why, in one line, and touches nothing."""

import signal
import socket

import pytest

from harness import run_program, wait_until


def refusal(member, status=1, **changes):
    """The one line with which the member refuses to start."""
    result = run_program("holdfast-server", *member.arguments(**changes))
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    return line


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def member(make_group):
    return make_group(1, start=False, members=None, checkpoint_size="64KiB")["a"]


@pytest.mark.parametrize("changes, cause", [
    ({"colour": "teal"}, "--colour"),
    ({"replication": "sometimes"}, "sync"),
    ({"listen": "127.0.0.1:99999"}, "--listen"),
    ({"max_lag": "soon"}, "--max-lag"),
    ({"members": "b=127.0.0.1:1,c=127.0.0.1:2,d=127.0.0.1:3"}, "--members"),
])
def test_a_wrong_flag(member, changes, cause):
    assert cause in refusal(member, status=2, **changes)
    assert not member.data.exists()


def test_a_busy_port(member):
    with socket.create_server((member.host, member.port)):
        line = refusal(member)
    assert member.address in line and "in use" in line and "--listen" in line


def test_a_directory_that_is_in_use(make_group, member):
    owner = make_group(1)["a"]
    line = refusal(member, data=owner.data)
    assert str(owner.data) in line and "locked" in line and "--data" in line
    assert owner.resp().call("SET", "key", "value") == "OK"


def test_a_directory_of_another_program(member):
    member.data.mkdir()
    (member.data / "thesis.txt").write_text("years of work")
    before = contents(member.data)
    line = refusal(member)
    assert str(member.data) in line and "--data" in line
    assert contents(member.data) == before


@pytest.mark.parametrize("flag", ["id", "group"])
def test_a_directory_of_another_member_or_group(member, flag):
    member.start()
    member.resp().call("SET", "key", "value")
    member.stop()
    before = contents(member.data)
    line = refusal(member, **{flag: "another"})
    assert str(member.data) in line and f"--{flag}" in line
    assert contents(member.data) == before


def complaints(member, cause):
    return [line for line in member.log().splitlines() if cause in line]


def assert_is_kept_out(group, outsider, cause):
    """It says why, once for each peer however often it dials, and the others go on without it."""
    outsider.options["request_timeout"] = "1s"
    outsider.start()
    wait_until(lambda: complaints(outsider, cause), "the outsider names the cause")
    (reply,) = outsider.resp().pipeline([("GET", "key")])
    assert reply.prefix == "MASTERDOWN"
    assert len(complaints(outsider, cause)) <= 2 * len(group.others(outsider))

    outsider.stop()
    assert group.primary().resp().call("GET", "key") == b"value"


def test_a_member_with_another_groups_name(group):
    group.primary().resp().call("SET", "key", "value")
    group["c"].wipe()
    group["c"].options["group"] = "another"
    assert_is_kept_out(group, group["c"], "--group")


def test_a_member_with_the_disk_of_another_group_of_the_same_name(make_group):
    group, other = make_group(), make_group()
    group.primary().resp().call("SET", "key", "value")
    other.primary().resp().call("SET", "key", "the other group's")
    other.switch_to(other["c"])  # Its epoch is the higher one.
    other.stop()
    group["c"].stop()
    group["c"].options["data"] = other["c"].data
    assert_is_kept_out(group, group["c"], "another group")


def test_a_member_with_the_wrong_secret(make_group, tmp_path):
    group = make_group(secret="the group's own secret", no_client_auth=True)
    group.primary().resp().call("SET", "key", "value")
    group["c"].stop()
    (tmp_path / "wrong").write_text("some other group's secret")
    group["c"].options["secret_file"] = tmp_path / "wrong"
    assert_is_kept_out(group, group["c"], "--secret-file")

    group["c"].options["secret_file"] = group.secret_file
    group.start()
    assert group["c"].resp().call("GET", "key") == b"value"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_a_member_cleanly_with_requests_waiting(make_group, how):
    member = make_group(start=False, request_timeout="60s")["a"]
    member.start()
    client = member.resp()
    client.send("SET", "key", "value")
    member.status()
    member.stop(how)
    assert not client.read_until_closed().startswith(b"+OK")


def test_two_processes_with_one_id_are_named_in_the_log(make_group):
    group, double = make_group(), make_group(start=False)["a"]
    double.options["members"] = group["a"].options["members"]
    double.start()
    wait_until(lambda: "two processes seem to have the id a" in group["b"].log(),
               "a member notices")
    double.stop()
    group.wait_whole()


def test_more_stop_signals_do_not_cut_a_clean_stop_short(member):
    member.start()
    while member.process.poll() is None:
        member.process.terminate()
    assert member.wait_exit() == 0
