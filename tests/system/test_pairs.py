"""One primary with one secondary, and the witness that removes a pair's limits."""

import json

import pytest

from harness import Ledger, Load, RespError, exact_clients, wait_until


@pytest.fixture
def pair(make_group):
    return make_group(2, request_timeout="20s")


def is_degraded(member):
    return b"holdfast_degraded:1" in member.resp().call("INFO", "replication")


def test_a_pair_survives_the_crash_of_its_primary_again_and_again(pair):
    ledger = Ledger(pair)
    with ledger.load() as load:
        for _ in range(3):
            primary = pair.primary()
            assert pair.status()["survives"].startswith(f"a crash of the primary {primary.id}")
            primary.kill()
            load.advance()
            pair.start()
    ledger.assert_nothing_lost(pair.primary())


@pytest.mark.parametrize("stopped", ["a", "b"], ids=["primary", "secondary"])
def test_a_pair_survives_a_clean_stop_and_says_that_it_is_degraded(pair, stopped):
    (survivor,) = pair.others(pair[stopped])
    with Load(exact_clients([survivor])) as load:
        pair[stopped].stop()
        load.advance()
        status = pair.status()
        assert status["degraded"] and "degraded" in status["survives"]
        assert "degraded" in pair.admin("status") and "degraded" in survivor.log()
        assert is_degraded(survivor)

        pair.start()
        load.advance()
    assert not pair.status()["degraded"] and not is_degraded(survivor)


def test_a_stop_is_bounded_when_the_other_member_does_not_answer(pair):
    pair["b"].freeze()
    pair["a"].stop()


def test_with_min_copies_a_degraded_pair_refuses_writes_and_serves_reads(make_group):
    pair = make_group(2, min_copies=2)
    client = pair["a"].resp()
    client.call("SET", "key", "two copies")
    pair["b"].stop()
    with pytest.raises(RespError, match="^TRYAGAIN .*--min-copies is 2"):
        client.call("SET", "key", "one copy")
    assert "--min-copies" in pair.tool("--timeout", "1s", "set", "key", "one copy").stderr
    assert "writes are refused" in pair.status()["advice"]
    assert client.call("GET", "key") == b"two copies"

    pair.start()
    assert client.call("SET", "key", "two again") == "OK"


def test_with_min_copies_a_survivor_does_not_confirm_the_write_it_forwarded(make_faulty_group):
    pair = make_faulty_group(2, min_copies=2, request_timeout="3s")
    client, log = pair["b"].resp(), pair["b"].data / "log"
    with pair["a"].disk.hang("log"):
        client.send("SET", "key", "on one disk")
        wait_until(lambda: any(b"on one disk" in file.read_bytes() for file in log.iterdir()),
                   "b has the write")
        pair["a"].kill()
    assert client.read().prefix == "OUTCOMEUNKNOWN"
    assert client.call("GET", "key") == b"on one disk"


def test_when_the_secondary_crashes_the_error_and_status_name_the_way_out(make_group):
    pair = make_group(2, request_timeout="500ms")
    pair.admin("set", "key", "value")
    pair["b"].kill()
    wait_until(lambda: pair["a"].status().primary == "", "the primary steps down")
    with pytest.raises(RespError, match="^MASTERDOWN .*without member b.*failover --force"):
        pair["a"].resp().call("GET", "key")
    assert "failover --force" in pair.tool("--timeout", "1s", "get", "key").stderr
    result = pair.tool("status", "--json")
    assert result.returncode == 3 and "failover --force" in json.loads(result.stdout)["advice"]

    pair.start()
    assert pair.admin("get", "key") == "value\n"


def test_with_a_witness_either_may_crash_and_the_witness_does_not_stay_primary(pair):
    witness = pair.add(witness=True)
    status = pair.status()
    assert (status["members"][2]["role"], status["spare_members"]) == ("witness", 1)
    assert "witness" in pair.tool("failover", "--to", witness.id).stderr

    ledger = Ledger(pair)
    pair["b"].kill()
    ledger.fill(pair["a"], 200)
    pair["a"].kill()  # Only the witness has those writes now.
    pair["b"].start()
    ledger.assert_nothing_lost(pair.primary(among=[pair["b"]]))
