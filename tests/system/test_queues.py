"""Queues through real members: stock clients, waiting, failover, restarts and a full store."""

import json
import time

import pytest
import redis

from harness import RespError, run_program, wait_until
from harness.damage import check_offline
from harness.native import command, reply_of
from harness.sessions import App

MINUTE_MS = 60_000


def stats(client, name):
    flat = client.call("QUEUE.STATS", name)
    return {key.decode(): value for key, value in zip(flat[::2], flat[1::2])}


def park(member, name, *options):
    """A client whose take the primary has found that it must wait for."""
    client = member.native()
    client.send(command=command("QUEUE.TAKE", name, *options, "WAIT", MINUTE_MS))
    assert client.read().waiting
    return client


def delivered(client):
    """The body and the attempt of the one message that a parked client gets."""
    with client:
        answer = next(response for response in iter(client.read, None) if not response.waiting)
    ((_, body, _, attempt),) = reply_of(answer)
    return body, attempt


def test_a_stock_client_puts_in_a_transaction_all_or_nothing(group):
    secondary = group.secondaries()[0]
    client = redis.Redis(secondary.host, secondary.port)
    client.execute_command("QUEUE.CONFIG", "orders", "MAXLENGTH", 1)

    def check_out(cart):
        client.set("cart", cart)
        with client.pipeline() as transaction:
            transaction.delete("cart").execute_command("QUEUE.PUT", "orders", cart)
            return transaction.incr("sold").execute()

    _, put_id, _ = check_out(b"\0pears\xff")
    with pytest.raises(redis.ResponseError, match="the queue is full"):
        check_out("plums")
    assert client.mget("cart", "sold") == [b"plums", b"1"]

    ((taken_id, body, receipt, attempt),) = client.execute_command("QUEUE.TAKE", "orders")
    assert (taken_id, body, attempt) == (put_id, b"\0pears\xff", 1)
    assert client.execute_command("QUEUE.ACK", "orders", receipt) == b"OK"
    with pytest.raises(redis.ResponseError, match="^CONFLICT the receipt is stale"):
        client.execute_command("QUEUE.ACK", "orders", receipt)

    last_index = group.primary().resp().call("HF.SET", "mark", "").split(b".")[1]
    assert client.execute_command("QUEUE.TAKE", "orders") == []
    assert int(client.execute_command("HF.SET", "mark", "").split(b".")[1]) == int(last_index) + 1


def test_a_refused_put_undoes_a_transaction_from_within_a_script_or_a_batch(make_group):
    client = make_group(1)["a"].resp()
    client.call("QUEUE.CONFIG", "orders", "MAXSIZE", 1)
    put = ("QUEUE.PUT", "orders", "pears")
    script = ("EVAL", "redis.pcall(unpack(ARGV))", 0, *put)

    def check_out(step):
        client.call("SET", "cart", "pears")
        return client.pipeline([("MULTI",), ("DEL", "cart"), step, ("EXEC",), ("GET", "cart")])[3:]

    for step in (script, ("HF.BATCH", len(put), *put), ("HF.BATCH", len(script), *script)):
        refusal, cart = check_out(step)
        assert cart == b"pears" and "the queue is full" in str(refusal)
        assert refusal.prefix == "OOM"

    # Any other error takes back only its own step.
    (deleted, refusal), cart = check_out(("HF.BATCH", 3, "QUEUE.PUT", "other", "x",
                                          3, "INCRBY", "n", "x"))
    assert (deleted, refusal.prefix, cart) == (1, "ERR", None)
    assert client.call("QUEUE.LIST") == [b"orders"]


def test_a_checkout_batch_writes_no_session_id_to_any_file(group):
    app = App(group.secondaries()[0])
    session_id = app.create("FIELDS", "cart", "pears")
    version = app("SESSION.SET", session_id, "cart", "a cart to look for")
    checkout = ["HF.BATCH", 6, "SESSION.UPDATE", session_id, "IFVERSION", version, "DEL", "cart",
                3, "QUEUE.PUT", "orders", "an order to look for"]
    app(*checkout)
    assert app.attempt(*checkout) == "CONFLICT"
    assert not app.get(session_id)["fields"]
    assert stats(group.primary().resp(), "orders")["put"] == 1
    log = b"".join(path.read_bytes() for path in group.primary().data.rglob("*")
                   if path.is_file() and path.suffix != ".mdb")
    assert b"an order to look for" in log and session_id.encode() not in log


def test_waiters_are_served_in_turn_by_puts_delays_lapses_and_a_new_primary(make_group):
    group = make_group(request_timeout="20s")
    primary, (one, other) = group.primary(), group.secondaries()
    producer = one.resp()
    producer.call("QUEUE.CONFIG", "q", "MAXATTEMPTS", 2, "LEASE", MINUTE_MS)
    first, second = park(other, "q"), park(primary, "q", "LEASE", 150)
    third, undertaker = park(one, "q", "LEASE", 50), park(other, "q:dead")
    last = park(other, "q")

    producer.call("QUEUE.PUT", "q", "now")
    assert delivered(first) == (b"now", 1)
    sent_at = time.monotonic()
    producer.call("QUEUE.PUT", "q", "later", "DELAY", 100)
    assert [delivered(each) for each in (second, third, undertaker)] == [
        (b"later", 1), (b"later", 2), (b"later", 3)]
    assert 0.29 < time.monotonic() - sent_at < MINUTE_MS / 2000

    primary.kill()
    producer.call("QUEUE.PUT", "q", "after")
    assert delivered(last) == (b"after", 1)
    assert producer.call("QUEUE.TAKE", "q", "WAIT", 20) == []


def test_a_backlog_and_its_leases_survive_a_refill_and_a_restart(make_group):
    group = make_group(checkpoint_size="1MiB", request_timeout="20s", max_run_time="20s")
    client = group.primary().resp()
    bodies = [b"%0200d" % number for number in range(8000)]
    for start in range(0, len(bodies), 1000):
        client.call("QUEUE.PUTMANY", "q", 0, *bodies[start:start + 1000])
    held = client.call("QUEUE.TAKE", "q", "COUNT", 1000, "LEASE", 10 * MINUTE_MS)
    client.call("QUEUE.PUT", "gone", "x", "DELAY", MINUTE_MS)
    client.call("QUEUE.DELETE", "gone")
    # The checks below meet the other shelves too.
    for words in [("SPACE.SET", "s:", "FINAL-DELETE", "1h"), ("SET", "s:1", "v"), ("DEL", "s:1"),
                  ("LIMIT.TAKE", "ann", "10/h")]:
        client.call(*words)
    heir = group.secondaries()[0]
    heir.kill()
    heir.wipe()
    group.start()
    assert "every member holds the same data" in group.admin("check")
    group.kill()
    assert check_offline(heir.data).returncode == 0
    group.start()
    group.switch_to(heir)

    client = heir.resp()
    assert client.call("QUEUE.ACKMANY", "q", *[message[2] for message in held]) == [1] * 1000
    while taken := client.call("QUEUE.TAKE", "q", "COUNT", 1000):
        held += taken
    assert [message[1] for message in held] == bodies
    assert client.call("QUEUE.LIST") == [b"q"]


def test_a_full_store_refuses_puts_and_is_worked_off(make_group):
    member = make_group(1, max_data=4096)["a"]
    client = member.resp()
    client.call("QUEUE.CONFIG", "q", "MAXATTEMPTS", 1)
    replies = client.pipeline([("QUEUE.PUT", "q", "x" * 20)] * 200)
    count = sum(isinstance(reply, bytes) for reply in replies)
    assert 50 < count < 200 and {reply.prefix for reply in replies[count:]} == {"OOM"}

    taken = client.call("QUEUE.TAKE", "q", "COUNT", 200)
    assert [message[0] for message in taken] == replies[:count]
    for _, _, receipt, _ in taken:
        client.call("QUEUE.EXTEND", "q", receipt, MINUTE_MS)
        client.call("QUEUE.NACK", "q", receipt)
    assert stats(client, "q")["dead"] == client.call("QUEUE.REDRIVE", "q") == count
    with pytest.raises(RespError, match="^OOM command not allowed"):
        client.call("QUEUE.PUT", "q", "x" * 20)
    for _, _, receipt, _ in client.call("QUEUE.TAKE", "q", "COUNT", 2):
        client.call("QUEUE.ACK", "q", receipt)
    assert client.call("QUEUE.PUT", "q", "x" * 20)


def test_an_async_failover_lists_lost_puts_and_refuses_lost_receipts(make_group):
    group = make_group(relayed=True, replication="async", request_timeout="3s")
    old = group.primary()
    # A busy machine may let the lease lapse before the write. Then there is nothing to lose.
    for name in (f"q{number}" for number in range(10)):
        group.switch_to(old)
        client = old.resp()
        client.call("QUEUE.PUT", name, "kept")
        assert client.call("WAIT", 2, MINUTE_MS) == 2
        group.isolate(old)
        (reply,) = client.pipeline([("HF.BATCH", 2, "QUEUE.TAKE", name,
                                     3, "QUEUE.PUT", name, "lost")])
        new = group.primary(among=group.others(old)).resp()
        group.heal()
        if not isinstance(reply, RespError):
            break
    [(lost_id, _, lost_receipt, _)], lost_put_id = reply

    ((taken_id, _, receipt, attempt),) = new.call("QUEUE.TAKE", name, "COUNT", 2)
    assert (taken_id, attempt) == (lost_id, 1)
    assert new.call("QUEUE.ACKMANY", name, lost_receipt, receipt) == [0, 1]
    assert new.call("QUEUE.PUT", name, "another") != lost_put_id

    def last_lost():
        lines = run_program("holdfast", "lost", old.data, "--json").stdout.splitlines()
        row = json.loads(lines[-1]) if lines else {}
        return [row.get(key) for key in ("database", "operation", "key", "value")]

    wait_until(lambda: "holdfast lost" in old.log(), "lost writes are saved")
    wait_until(lambda: last_lost() == ["queue", "put", name, "lost"], "the put is among them")
