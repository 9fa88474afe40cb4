"""`holdfast space` against a real member."""

import re

import pytest

from harness import wait_until
from harness.tool import Tool


@pytest.fixture
def space(lone):
    return Tool(lone, "space")


def test_a_space_is_made_changed_and_removed(space):
    assert space.json("list") == {"spaces": []}
    assert space("set", "cache:", "--max-data", "1 GiB", "--evict", "LRU", "--ttl", "10m") == ""
    assert space.json("set", "sess:", "--final-delete", "5m", "--slack", "1.5s") == {"set": True}
    space("set", "café ", "--max-data", "1gb")
    wait_until(lambda: "+" not in space("list"), "the keys are counted")
    assert space("list") == (
        'PREFIX   KEYS  DATA  MAX-DATA  EVICT  TTL  FINAL-DELETE  SLACK    EVICTED  DROPPED\n'
        'cache:   0     0B    1GiB      lru    10m  -             -        0        0\n'
        '"café "  0     0B    1GB       none   -    -             -        0        0\n'
        'sess:    0     0B    -         none   -    5m            1s500ms  0        0\n')

    space("set", "cache:", "--ttl", "off", "--slack", "2s")
    space("set", "cache:", "--max-data", "0")
    cache = space.json("list")["spaces"][0]
    assert isinstance(cache.pop("measuring"), bool)
    assert cache == {
        "prefix": "cache:", "max_data": None, "evict": "lru", "ttl_ms": None,
        "final_delete_ms": None, "slack_ms": 2000, "keys": 0, "data_size": 0, "evicted": 0,
        "dropped": 0}

    assert space("remove", "sess:") == ""
    assert space.json("remove", "cache:") == {"removed": True}
    assert space.fails("remove", "cache:") == 1
    assert [entry["prefix"] for entry in space.json("list")["spaces"]] == ["café "]


def test_a_prefix_may_be_any_bytes(space):
    space("set", "/wAq", "--key-base64")
    assert space.json("list")["spaces"][0]["prefix_base64"] == "/wAq"
    assert space("list").splitlines()[1].startswith(r'"\xff\x00*"  ')
    space("remove", "/wAq", "--key-base64")
    assert space.fails("set", "p" * 257) == 3


def test_evictions_and_dropped_saves_are_counted(lone, space):
    space("set", "cache:", "--max-data", "5KB", "--evict", "lru")
    space("set", "sess:", "--final-delete", "1m")
    for page in range(7):
        lone.admin("set", f"cache:{page}", "x" * 1000)
    for words in (["set", "sess:1", "in"], ["del", "sess:1"], ["set", "sess:1", "late"]):
        lone.admin(*words)
    assert lone.tool("get", "sess:1").returncode == 1

    cache, sessions = space.json("list")["spaces"]
    assert (cache["keys"], cache["evicted"], sessions["dropped"]) == (4, 3, 1)
    assert re.search(r"^cache: +4\+? +4\.\dKB\+? +5KB ", space("list"), re.M)
    load = lone.status()["load"]
    assert (load["evicted_keys"], load["evicted_sessions"], load["dropped_saves"]) == (3, 0, 1)
    assert "\nevicted      3 keys and 0 anonymous sessions\n" in lone.admin("status")


def test_a_full_space_refuses_and_loses_nothing(lone, space):
    space("set", "kept:", "--max-data", "1.5KB")
    lone.admin("set", "kept:1", "x" * 1000)
    refused = lone.tool("set", "kept:2", "x" * 1000)
    assert refused.returncode == 3 and "space" in refused.stderr
    assert lone.admin("scan") == "kept:1\n"
