"""`holdfast queue` against a real member."""

import base64
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PATIENCE_S, program, wait_until
from harness.tool import Tool


@pytest.fixture
def queue(lone):
    return Tool(lone, "queue")


def objects_of(output):
    return [json.loads(line) for line in output.splitlines()]


def bodies_in(queue, name):
    return [message["body"] for message in objects_of(
        queue.run("peek", name, "--count", "1000", "--json").stdout)]


def test_a_message_is_put_taken_and_acknowledged(queue):
    first, second = queue.word("put", "orders", "2 pears"), queue.json("put", "orders", "thé")["id"]
    assert queue("peek", "orders") == f"{first} 0 2 pears\n"
    assert queue.json("peek", "orders") == {"id": first, "body": "2 pears", "attempt": 0}

    receipt, *rest = queue.word("take", "orders").split(" ", 3)
    assert rest == [first, "1", "2 pears"]
    message = queue.json("take", "orders")
    assert message == {"id": second, "body": "thé", "receipt": message["receipt"], "attempt": 1}
    assert queue.fails("take", "orders") == queue.fails("take", "orders", "--json") == 1

    assert queue("ack", "orders", receipt + "\r\n") == ""
    assert queue.json("ack", "orders", message["receipt"]) == {"acked": 1, "stale": []}
    for command in ("ack", "nack", "extend"):
        assert queue.fails(command, "orders", receipt) == 1


def test_a_lapsed_lease_delivers_again_and_an_extended_one_does_not(queue):
    queue("put", "jobs", "kept", "lost")
    kept = queue.json("take", "jobs", "--lease", "1h")
    assert queue.json("extend", "jobs", kept["receipt"]) == {"extended": True}
    lost = queue.json("take", "jobs")
    queue("extend", "jobs", lost["receipt"], "--lease", "1ms")

    again = queue.json("take", "jobs", "--wait", "20s", "--lease", "1ms")
    assert (again["id"], again["attempt"]) == (lost["id"], 2)
    assert queue.json("take", "jobs", "--wait", "20s")["attempt"] == 3
    assert queue.fails("ack", "jobs", again["receipt"]) == 1
    queue("ack", "jobs", kept["receipt"])


def test_a_take_waits_for_a_put_and_for_a_delay(queue):
    assert queue.fails("take", "jobs", "--wait", "50ms") == 1
    queue("put", "jobs", "tomorrow", "--delay", "1d")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(queue.json, "take", "jobs", "--wait", "20s")
        queue("put", "jobs", "soon", "--delay", "100ms")
    assert waiting.result()["body"] == "soon"
    queue("nack", "jobs", waiting.result()["receipt"], "--delay", "1h")
    assert queue.json("stats", "jobs")["delayed"] == 2


def test_batches(queue):
    ids = queue("put", "jobs", "a", "b", "c", "d").split()
    taken = objects_of(queue("take", "jobs", "--count", "3", "--json"))
    assert [(message["id"], message["body"]) for message in taken] == list(zip(ids, "abc"))
    receipts = [message["receipt"] for message in taken]
    assert queue.json("nack", "jobs", receipts[1]) == {"nacked": True}

    result = queue.run("ack", "jobs", *receipts, "--json")
    assert (result.returncode, json.loads(result.stdout)) == (1, {"acked": 2, "stale": [1]})
    assert receipts[1] in result.stderr
    assert [line.split()[2:] for line in queue("take", "jobs", "--count", "9").splitlines()] == [
        ["2", "b"], ["1", "d"]]


@pytest.mark.parametrize("body, shown", [
    (b"\xff\x00\n", r'"\xff\x00\x0a"'), (b"", '""'), (b'"a" ', r'"\x22a\x22 "')])
def test_a_body_may_be_any_bytes(queue, body, shown):
    message_id = queue("put", "blobs", "--stdin", input=body, text=False).decode().strip()
    assert queue("peek", "blobs") == f"{message_id} 0 {shown}\n"
    message = queue.json("peek", "blobs")
    assert body == (message["body"].encode() if "body" in message
                    else base64.b64decode(message["body_base64"]))
    line, rest = queue("take", "blobs", "--raw", text=False).split(b"\n", 1)
    assert rest == body
    queue("ack", "blobs", line.split()[0])


def test_lines_are_put_however_the_file_was_saved(queue):
    text = "\ufefffirst\r\n\r\n  \n second \nthird"
    assert len(queue("put", "jobs", "--lines", input=text.encode(), text=False).split()) == 3
    assert bodies_in(queue, "jobs") == ["first", " second ", "third"]

    for data, cause in (("a\nb\n".encode("utf-16"), b"line 1 is binary or UTF-16"),
                        (b"a\n\nb\x00\nc\n", b"put lines 1 to 2, and then stopped: line 3 ")):
        assert cause in queue.run("put", "other", "--lines", input=data, text=False).stderr
    assert bodies_in(queue, "other") == ["a"]


def test_lines_are_put_as_they_arrive(lone, queue):
    with subprocess.Popen([program("holdfast"), "--server", lone.addresses, "queue", "put", "jobs",
                           "--lines"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          bufsize=0) as producer:
        producer.stdin.write(b"one\ntw")
        wait_until(lambda: bodies_in(queue, "jobs") == ["one"], "the first line is put")
        producer.communicate(b"o\n", PATIENCE_S)
    assert (producer.returncode, bodies_in(queue, "jobs")) == (0, ["one", "two"])


def test_a_full_queue_refuses_a_whole_batch_and_loses_nothing(queue):
    queue("config", "jobs", "--max-length", "3")
    queue("put", "jobs", "a", "b")
    refused = queue.run("put", "jobs", "c", "d")
    assert (refused.returncode, refused.stdout) == (3, "") and "queue is full" in refused.stderr
    assert bodies_in(queue, "jobs") == ["a", "b"]


def test_more_dead_letters_than_one_call_takes_are_redriven_and_purged(queue):
    queue("config", "jobs", "--max-attempts", "1")
    queue("put", "jobs", "--lines", input="".join(f"{job}\n" for job in range(1200)))
    for _ in range(2):
        queue("take", "jobs", "--count", "600", "--lease", "1ms")
    wait_until(lambda: queue.json("stats", "jobs")["dead"] == 1200, "all are dead letters")
    assert queue.json("peek", "jobs:dead")["attempt"] == 1

    assert queue.json("redrive", "jobs", "--count", "50") == {"moved": 50}
    assert queue("redrive", "jobs") == "1150\n"
    assert queue("redrive", "jobs") == "0\n"
    assert queue.json("purge", "jobs", "--count", "1") == {"purged": 1}
    assert queue("purge", "jobs") == "1199\n"
    assert queue.fails("peek", "jobs") == 1


def test_settings_statistics_and_the_list(queue):
    assert queue.json("config", "mail") == {
        "max_length": 10_000_000, "max_size": None, "max_attempts": 5, "lease_ms": 30_000}
    assert queue.json("list") == {"queues": []}
    settings = "max-length     off\nmax-size       64MiB\nmax-attempts   5\nlease          1m30s\n"
    assert queue("config", "mail", "--max-length", "off", "--max-size", "64 MiB",
                 "--lease", "90s") == settings

    queue("put", "mail", "a", "b", "c")
    queue("put", "mail", "d", "--delay", "1h")
    queue("ack", "mail", queue.json("take", "mail")["receipt"])
    queue("take", "mail", "--count", "2")
    stats = queue.json("stats", "mail")
    size = stats["size"]
    assert size > 3 and stats == {
        "name": "mail", "ready": 0, "delayed": 1, "leased": 2, "dead": 0, "size": size,
        "oldest_ms": 0, "put": 4, "acked": 1, "redelivered": 0, "dead_lettered": 0,
        "max_length": None, "max_size": 64 * 2 ** 20, "max_attempts": 5, "lease_ms": 90_000}
    assert queue("stats", "mail") == (
        "ready          0\ndelayed        1\nleased         2\ndead           0\n"
        f"size           {size}B\noldest         0s\n\nput            4\nacked          1\n"
        "redelivered    0\ndead-lettered  0\n\n" + settings)

    queue("config", "big orders", "--max-attempts", "0")
    assert queue("list") == ("NAME          READY  DELAYED  LEASED  DEAD  SIZE  OLDEST\n"
                             '"big orders"  0      0        0       0     0B    0s\n'
                             f"mail          0      1        2       0     {f'{size}B':6}0s\n")
    assert queue.json("list", "ma") == {"queues": [stats]}
    assert queue.json("delete", "mail") == {"deleted": True}
    assert queue.fails("delete", "mail") == 1
