"""Users on a real group: through every member, by both protocols, and with the tool."""

import hashlib
import itertools
import json
import os
import time

import pytest
import redis

from harness import NativeError, RespError, pb, running_group, wait_until
from harness.native import command, reply_of
from harness.programs import run_program

SECRET = "the-secret-of-the-group"
PASSWORD = "open sesame"
NAMES = (f"user{number}" for number in itertools.count())


def hash_of(password):
    salt = os.urandom(16)
    key = hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=1, dklen=32)
    return f"scrypt:14:{salt.hex()}:{key.hex()}"


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    with running_group(tmp_path_factory.mktemp("users"), 3, secret=SECRET, relayed=True,
                       request_timeout="20s") as group:
        yield group


def administer(group, *words):
    with group.primary().native() as admin:
        return admin.call(*words)


def add_user(group, roles, *prefixes):
    name = next(NAMES)
    administer(group, "USER.ADD", name, hash_of(PASSWORD), "ROLES", roles,
               *(word for prefix in prefixes for word in ("PREFIX", prefix)))
    return name


def resp(member, user, password=PASSWORD):
    client = member.resp(login=False)
    client.call("AUTH", user, password)
    return client


def native(member, user, password=PASSWORD):
    client = member.native(login=False)
    client.request(login=pb.Login(user=user.encode(), password=password.encode()))
    return client


def error_of(reply):
    """Its first word, which a native error leaves out."""
    if isinstance(reply, NativeError) and reply.code == pb.CODE_DENIED:
        return "NOAUTH" if "needs a login" in reply.message else "NOPERM"
    return reply.prefix if isinstance(reply, RespError) else reply


def refusal(client, *words):
    (reply,) = client.pipeline([words])
    return error_of(reply)


def test_a_new_user_logs_in_at_once_through_any_member(group):
    for member in group:
        user = add_user(group, "read,write", "shop:")
        replies = member.resp(login=False).pipeline(
            [("AUTH", user, PASSWORD), ("SET", "shop:k", member.id), ("ACL", "WHOAMI")])
        assert replies == ["OK", "OK", user.encode()]
        assert native(member, user).call("GET", "shop:k") == member.id.encode()

        client = member.resp(login=False)
        assert refusal(client, "HELLO", 3, "AUTH", user, "wrong") == "WRONGPASS"
        assert refusal(client, "AUTH", "nobody", PASSWORD) == "WRONGPASS"
        assert refusal(client, "AUTH", "default", PASSWORD) == "WRONGPASS"
        assert refusal(client, "GET", "shop:k") == "NOAUTH"
        assert client.call("HELLO", 3, "AUTH", user, PASSWORD)[b"proto"] == 3
        assert f" user={user} ".encode() in client.call("CLIENT", "INFO")
        client.call("RESET")
        assert refusal(client, "GET", "shop:k") == "NOAUTH"


def test_a_stock_client_finds_the_primary_and_knows_the_errors(group):
    user = add_user(group, "read", "shop:")
    sentinel = redis.Sentinel([(member.host, member.port) for member in group])
    assert sentinel.discover_master("holdfast")
    with redis.Redis(port=group["b"].port, host=group["b"].host, username=user,
                     password=PASSWORD) as store:
        assert store.get("shop:missing") is None
        with pytest.raises(redis.exceptions.NoPermissionError):
            store.set("shop:k", 1)


def data_commands(group):
    """Each read and write that the group lists, with the fewest words."""
    rows = resp(group["a"], add_user(group, "none")).call("COMMAND")
    for name, arity, flags, *_ in rows + [child for row in rows for child in row[9]]:
        words = name.decode().split("|")
        is_parent = any(row[0] == name and row[9] for row in rows)
        if {"write", "readonly"} & set(flags) and not is_parent and name not in (b"hf.now",
                                                                                 b"hf.batch"):
            yield words + ["1"] * (abs(arity) - len(words))


def test_no_read_or_write_gets_through_any_member_without_a_login_and_a_role(group):
    commands = list(data_commands(group))
    assert len(commands) > 100
    user = add_user(group, "none")
    for member in (group.primary(), group.secondaries()[0]):
        for client, error in [(member.resp(login=False), "NOAUTH"),
                              (member.native(login=False), "NOAUTH"),
                              (resp(member, user), "NOPERM"), (native(member, user), "NOPERM")]:
            for words, reply in zip(commands, client.pipeline(commands)):
                assert error_of(reply) == error, words


def test_a_write_that_is_undone_is_not_audited(group):
    user, member = add_user(group, "read,write,script"), group.primary()
    client = native(member, user)
    with pytest.raises(NativeError, match="not an integer"):
        client.call("HF.BATCH", 1, "FLUSHALL", 3, "SET", "text", "a", 2, "INCR", "text")
    assert f"audit: {user} ran" not in member.log()
    with pytest.raises(NativeError):  # What a script did before its error stands.
        client.call("EVAL", "redis.call('select', 9); redis.call('flushdb'); error('no')", 0)
    assert member.log().count(f"audit: {user} ran flushdb") == 1


def test_no_request_to_administer_gets_through_without_a_login_and_the_role(group):
    bodies = [field.name for field in pb.Request.DESCRIPTOR.oneofs_by_name["body"].fields
              if field.name not in ("login", "command")]
    assert "failover" in bodies
    member = group.primary()
    for client in member.native(login=False), native(member, add_user(group, "read,write,script")):
        for body in bodies:
            with pytest.raises(NativeError, match="^CODE_DENIED"):
                client.request(**{body: {}})

    user = add_user(group, "admin")
    admin = native(member, user)
    assert admin.request(get_status={}).status.primary == member.id
    admin.request(set_replication={"replication": pb.REPLICATION_SYNC})
    admin.call("USER.SET", user, "ROLES", "none")
    assert f"audit: {user} at {member.host}:" in member.log()
    assert "asked for set_replication sync" in member.log()
    assert f"audit: {user} ran USER.SET {user} ROLES none" in member.log()
    with pytest.raises(NativeError, match="^CODE_DENIED"):
        admin.request(get_status={})


def test_changed_rights_hold_at_once_on_open_connections(group):
    user = add_user(group, "read,write", "old:")
    clients = [connect(member, user) for member in group for connect in (resp, native)]
    queued = resp(group.secondaries()[0], user)
    assert queued.pipeline([("MULTI",), ("SET", "old:queued", 1)]) == ["OK", "QUEUED"]
    administer(group, "USER.SET", user, "PREFIX", "new:")
    for client in clients:
        assert refusal(client, "SET", "old:k", 1) == "NOPERM"
        assert client.call("SET", "new:k", 1) == "OK"
    assert [reply.prefix for reply in queued.call("EXEC")] == ["NOPERM"]
    assert administer(group, "EXISTS", "old:k", "old:queued") == 0


def test_a_subscriber_hears_only_of_their_own_and_only_while_they_may_read(group):
    administer(group, "CONFIG", "SET", "notify-keyspace-events", "KE$")
    user = add_user(group, "read", "mine:")
    listener = resp(group.secondaries()[0], user)
    listener.call("PSUBSCRIBE", "*:*")  # Not Sentinel's channels, which anybody may hear.
    for name in "theirs:k", "mine:k":
        administer(group, "SET", name, 1)
        administer(group, "PUBLISH", name, "hello")
    administer(group, "CONFIG", "SET", "notify-keyspace-events", "")
    assert [listener.read()[2:] for _ in range(3)] == [
        [b"__keyspace@0__:mine:k", b"set"], [b"__keyevent@0__:set", b"mine:k"],
        [b"mine:k", b"hello"]]
    administer(group, "USER.SET", user, "ROLES", "write")
    administer(group, "PUBLISH", "mine:k", "too late")
    assert listener.read_until_closed() == b""


def test_removing_a_user_ends_their_connections_everywhere(group):
    user, other = add_user(group, "read,write"), add_user(group, "read")
    administer(group, "LOCK.ACQUIRE", "held", 600000)
    idle = [connect(member, user) for member in group for connect in (resp, native)]
    waiting = [resp(member, user) for member in group]
    for client in waiting:
        client.send("LOCK.ACQUIRE", "held", 1000, "WAIT", 600000)
    bystander = resp(group["a"], other)
    wait_until(lambda: b"blocked_clients:1" in bystander.call("INFO"), "one waits")
    administer(group, "USER.REMOVE", user)
    for client in idle + waiting:
        assert client.read_until_closed()[:7] in (b"", b"-NOPERM")
    assert bystander.call("PING") == "PONG"
    assert refusal(group["b"].resp(login=False), "AUTH", user, PASSWORD) == "WRONGPASS"


def is_cut(client):
    try:
        client.send("PING")
    except ConnectionError:
        return True
    return False


@pytest.mark.parametrize("last", [b"PING", b"QUIT"])
def test_a_removed_user_cannot_stay_by_not_reading(make_group, last):
    # One voter, since a reply that overfills the sockets can cost a slow primary its office.
    group = make_group(1, secret=SECRET, request_timeout="20s", max_run_time="20s")
    secondary = group.add(non_voting=True)
    user = add_user(group, "read")
    administer(group, "SET", "large", bytes(1 << 20))
    with resp(secondary, user) as client:
        client.send_bytes(b"MGET" + b" large" * 12 + b"\r\n" + last + b"\r\n")
        assert client.read_line() == b"*12"
        administer(group, "USER.REMOVE", user)
        wait_until(lambda: is_cut(client), "the connection ends")


def test_only_a_user_who_may_write_has_answers_kept(group):
    def second_reply(roles):
        client = native(group.primary(), add_user(group, roles))
        tag = pb.Tag(lane=os.urandom(16), sequence=1, expires_ms=int(time.time() * 1000) + 60_000)
        for words in ("SET", "tagged", 1), ("HF.BATCH", 2, "STRLEN", "missing"):
            request = command(*words)
            request.tag.CopyFrom(tag)
            client.send(command=request)
            reply = reply_of(client.read())
        return reply

    assert second_reply("read,write") == "OK"
    assert second_reply("read,script") == [0]


def test_a_member_that_is_cut_off_keeps_to_the_rights_that_it_knows(group):
    user = add_user(group, "read", "stale:")
    administer(group, "SET", "stale:k", "old")
    primary, member = group.primary(), group.secondaries()[0]
    client = native(member, user)

    def read(key):
        request = command("GET", key)
        request.max_age_ms = 600000
        client.send(command=request)
        return reply_of(client.read())

    group.wait_whole()
    group.isolate(member)
    try:
        assert read("stale:k") == b"old"
        assert error_of(read("theirs:k")) == "NOPERM"
        assert resp(member, user).call("PING") == "PONG"
        assert primary.native().call("USER.ADD", "newer", hash_of(PASSWORD)) == "OK"
        assert refusal(member.resp(login=False), "AUTH", "newer", PASSWORD) == "MASTERDOWN"
    finally:
        group.heal()
    group.wait_whole()
    assert resp(member, "newer").call("PING") == "PONG"


def test_guessing_is_throttled_and_holds_up_nobody_else(group):
    member = group["c"]
    user, other = add_user(group, "read"), add_user(group, "read")
    bystander = resp(member, other)
    guessers = [member.resp(login=False) for _ in range(30)]
    for number, client in enumerate(guessers):
        client.send("AUTH", user, f"guess {number}")
    assert bystander.call("GET", "missing") is None
    assert resp(member, other).call("PING") == "PONG"
    errors = [client.read().prefix for client in guessers]
    assert set(errors) <= {"WRONGPASS", "TRYAGAIN"} and "TRYAGAIN" in errors
    assert f"refusing logins as {user} from {member.host}" in member.log()


def test_the_tool_rotates_a_password_that_no_file_holds(group, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_bytes(b"\xef\xbb\xbfthe old password\r\n")

    def as_shop(file, *words):
        return run_program("holdfast", "--server", group.addresses, "--login", "shop",
                           "--password-file", file, *words).returncode

    group.admin("user", "add", "shop", "--roles", "Read, write", "--prefix", "shop:",
                "--new-password-file", old)
    new.write_text(group.admin("user", "passwd", "shop", "--keep-old", "--generate"))
    passwords = "the old password", new.read_text().strip()
    assert {"name": "shop", "roles": ["read", "write"], "prefixes": [{"prefix": "shop:"}],
            "passwords": 2} in json.loads(group.admin("user", "list", "--json"))["users"]
    assert ["shop", "read,write", "2", "shop:"] in map(str.split,
                                                       group.admin("user", "list").splitlines())
    assert [as_shop(old, "set", "shop:k", "1"), as_shop(new, "get", "shop:k"),
            as_shop(new, "get", "other"), as_shop(new, "user", "list")] == [0, 0, 3, 3]
    assert group.tool("user", "passwd", "shop", "--keep-old", "--generate").returncode == 1

    with_old, with_new = (resp(group["b"], "shop", password) for password in passwords)
    group.admin("user", "passwd", "shop", "--drop-old")
    assert with_old.read_until_closed() == b""
    assert with_new.call("GET", "shop:k") == b"1"
    assert as_shop(old, "get", "shop:k") == 3

    # Users outlast their primary, and a restart.
    group.admin("user", "set", "shop", "--all-keys")
    former = group.primary()
    former.kill()
    former.start()
    url = f"holdfast://shop:{passwords[1]}@{former.address}"
    assert run_program("holdfast", "--server", url, "set", "other", "1").returncode == 0
    assert [group.tool("user", "remove", "shop").returncode for _ in range(2)] == [0, 1]

    group.wait_whole()
    for member in group:
        files = [path.read_bytes() for path in member.data.rglob("*") if path.is_file()]
        for password in passwords + (PASSWORD,):
            assert password not in member.log()
            assert not any(password.encode() in file for file in files)
        assert "scrypt" not in member.log()


def test_an_admin_restores_a_backup_whose_users_then_replace_them(group, make_group, tmp_path):
    user = add_user(group, "read", "kept:")
    administer(group, "SET", "kept:k", "value")
    group.admin("backup", tmp_path / "backup")
    target = make_group(1, secret=SECRET, users_only=True)
    (tmp_path / "password").write_text(PASSWORD)
    restorer = add_user(target, "admin")
    result = run_program("holdfast", "--server", target.addresses, "--login", restorer,
                         "--password-file", tmp_path / "password", "restore", tmp_path / "backup")
    assert result.returncode == 0, result.stderr
    assert resp(target["a"], user).call("GET", "kept:k") == b"value"
    assert refusal(target["a"].resp(login=False), "AUTH", restorer, PASSWORD) == "WRONGPASS"
    assert f"audit: {restorer} at" in target["a"].log()
