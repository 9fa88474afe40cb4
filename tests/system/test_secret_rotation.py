"""Changing the group's secret while it serves."""

import pytest

from harness import Load, NativeError, exact_clients, wait_until

OLD, NEW = "the secret that has leaked", "the secret that replaces it"


def accepts(member, secret):
    with member.native(login=False) as client:
        try:
            client.login(secret=secret)
        except NativeError:
            return False
    return True


def test_the_secret_changes_under_load_with_no_error(make_group):
    group = make_group(secret=OLD, password="sesame", request_timeout="20s")
    epoch = group.primary().status().epoch
    leaked = group["a"].native()
    group.secret = None  # The load logs in with the password alone.

    def step(text, accepted):
        group.secret_file.write_text(text)
        for member in group:
            member.reload("reloaded the secret")
            load.advance(2)
            assert [secret for secret in (OLD, NEW) if accepts(member, secret)] == accepted
        assert group.tool("--secret-file", group.secret_file, "status").returncode == 0

    with Load(exact_clients(group), first_steps=2) as load:
        step(f"{OLD}\nalso {NEW}\n", [OLD, NEW])
        renewed = group["a"].native(login=False)
        renewed.login(secret=NEW)
        step(f"{NEW}\r\nAlso {OLD}\r\n", [OLD, NEW])
        assert leaked.call("PING") == "PONG"
        step(NEW, [NEW])

    assert leaked.read_until_closed() == b""
    assert renewed.call("PING") == "PONG"
    group.secret = NEW
    group.wait_whole()
    assert group.primary().status().epoch == epoch
    assert not any("wrong secret" in member.log() for member in group)


def test_a_member_that_keeps_a_retired_secret_loses_its_links(make_group):
    group = make_group(secret=OLD)
    left_out = group.secondaries()[0]
    for text in (f"{OLD}\nalso {NEW}", f"{NEW}\nalso {OLD}", NEW):
        group.secret_file.write_text(text)
        for member in group.others(left_out):
            member.reload("reloaded the secret")
    wait_until(lambda: "wrong secret" in left_out.log(), "it is refused")
    wait_until(lambda: not left_out.status().primary, "it has lost the primary")
    with left_out.native() as client, pytest.raises(NativeError, match="UNAVAILABLE"):
        client.call("SET", "k", "v", timeout_ms=200)

    left_out.reload("reloaded the secret")
    group.secret = NEW
    group.wait_whole()


def test_a_bad_file_leaves_the_secret_as_it_was(make_group):
    password = "a password that is long enough"
    group = make_group(1, secret=OLD, password=password)
    member = group["a"]
    for text, cause in [("", "is empty"), (f"{NEW}\n{OLD}", "several lines"),
                        (f"{NEW}\nalso short", "shorter than"),
                        (f"{NEW}\nalso {password}", "same as the secret")]:
        group.secret_file.write_text(text)
        member.reload("kept the old secret")
        assert cause in member.log()
        assert accepts(member, OLD) and not accepts(member, NEW)
    assert not any(secret in member.log() for secret in (OLD, NEW, password))


@pytest.mark.parametrize("kind", ["secret_file", "password_file"])
def test_a_secret_or_password_that_anybody_can_read_gets_a_warning(make_group, kind):
    group = make_group(1, secret=OLD, password="the clients' password")
    file = getattr(group, kind)
    member, warning = group["a"], f"{file} is open to every account"
    for mode, count in (0o640, 0), (0o644, 1):
        file.chmod(mode)
        member.reload("reloaded the secret")
        assert member.log().count(warning) == count
    member.kill()
    member.start()
    wait_until(lambda: member.log().count(warning) == 2, "it warns at the start")
