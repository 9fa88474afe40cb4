"""What a group stores while a member is of the release before. mixed_releases.py has real ones."""

import contextlib
import socket
import struct

from harness import PATIENCE_S, Connection, wait_until
from harness.peer import introduce, welcome

# Each stores something that version 3 of the peer protocol does not have.
NEWER_WRITES = [
    ("QUEUE.PUT", "mail", "tea"),
    ("LIMIT.TAKE", "logins", "3/h"),
    ("SPACE.SET", "cache:", "EVICT", "LRU"),
    ("USER.ADD", "reader", f"scrypt:14:{'0' * 32}:{'0' * 64}", "ROLES", "read"),
]


def test_newer_data_waits_for_the_last_member_and_then_keeps_older_ones_out(make_group):
    group = make_group(max_data="1MiB", request_timeout="20s")
    primary, (absent, _) = group.primary(), group.secondaries()
    (group_id,) = struct.unpack_from("<Q", (primary.data / "members").read_bytes(), 12)
    absent.kill()
    wait_until(lambda: "is down" in primary.status().advice, "it is missed")

    def return_as(**versions):
        refusals = set()
        for member in group.others(absent):
            with Connection(member.port) as connection:
                refusals.add(introduce(connection, "", {
                    "group_name": "holdfast", "group_id": group_id, "from": absent.id,
                    "to": member.id, **versions}).refusal)
        return refusals

    assert return_as() == {""}  # The release before this one names no versions.
    client = primary.resp()
    script = "redis.call('set', 'k', 1); redis.pcall('limit.take', 'logins', '3/h')"
    for reply in *primary.native().pipeline(NEWER_WRITES), *client.pipeline([
            ("MULTI",), ("SET", "k", 1), NEWER_WRITES[0], ("EXEC",), ("EVAL", script, 0)])[-2:]:
        assert f"too old for this, so nothing changed: upgrade or remove {absent.id}" in str(reply)
    assert [client.call(name) for name in ("DBSIZE", "SPACE.LIST", "QUEUE.LIST")] == [0, [], []]
    assert "audit:" not in primary.log()
    guest = ("SESSION.CREATE", "FIELDS", "cart", "t" * 100000)
    assert client.pipeline([guest] * 11)[-1].prefix == "OOM"

    assert return_as(oldest_protocol=3, newest_protocol=4) == {""}
    client.call(*guest)  # It evicts another.
    group.wait_whole()
    (refusal,) = return_as()
    assert refusal.endswith(f"the group's data needs 4: upgrade {absent.id}")
    client.call(*NEWER_WRITES[0])

    with socket.create_server((absent.host, absent.port)) as listener:
        listener.settimeout(PATIENCE_S)

        def is_spurned():
            with contextlib.suppress(ConnectionError, struct.error):  # The dial has timed out.
                welcome(listener, "")
            return f"{absent.id} at {absent.address}: {refusal}" in primary.log()

        wait_until(is_spurned, "the primary's own dial makes no link either")
