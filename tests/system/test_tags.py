"""Tagged native writes: however many copies arrive, one applies and all get its answer."""

import os
import time

import pytest

from harness import NativeError, pb, wait_until
from harness.native import command, reply_of


class Lane:
    def __init__(self):
        self.id = os.urandom(16)
        self.sequence = 0

    def write(self, *words, life_ms=60_000):
        self.sequence += 1
        tagged = command(*words)
        tagged.tag.CopyFrom(pb.Tag(lane=self.id, sequence=self.sequence,
                                   expires_ms=int(time.time() * 1000) + life_ms))
        return tagged


def respond(member, tagged):
    with member.native() as client:
        client.send(command=tagged)
        return client.read()


def answer(member, tagged):
    return reply_of(respond(member, tagged))


def value_of(member, key):
    with member.resp() as client:
        return client.call("GET", key)


def test_copies_get_the_first_answer_through_any_member_and_after_a_failover(group):
    increment = Lane().write("INCRBY", "n", 5)
    assert [answer(member, increment) for member in group] == [5, 5, 5]
    assert answer(group["b"], Lane().write("INCRBY", "n", 1)) == 6

    group.primary().kill()
    assert [answer(member, increment) for member in group if member.awake] == [5, 5]
    assert value_of(group.primary(), "n") == b"6"


def test_answers_outlive_a_flush_a_restart_and_a_full_copy(make_group):
    group = make_group(3, checkpoint_size="64KiB", log_retention="64KiB")
    increment = Lane().write("INCR", "n")
    assert answer(group["a"], increment) == 1
    group["c"].wipe()
    with group["a"].resp() as client:
        for _ in range(100):
            client.call("SET", "filler", "x" * 30_000)
        client.call("FLUSHALL")
    group.kill()
    group.start()
    assert "full copy" in group["c"].log()

    group.switch_to(group["c"])
    assert answer(group["c"], increment) == 1
    assert value_of(group["c"], "n") is None


def test_a_write_that_was_turned_down_does_not_apply_when_a_late_copy_comes(member):
    with member.resp() as client:
        client.call("SET", "k", "theirs")
        create = Lane().write("HF.SET", "k", "mine", "NX")
        assert answer(member, create).code == pb.CODE_CONFLICT
        client.call("DEL", "k")
    assert answer(member, create).code == pb.CODE_CONFLICT
    assert value_of(member, "k") is None


def test_a_late_copy_does_not_undo_the_next_write_in_its_lane(member):
    lane = Lane()
    delayed = lane.write("SET", "k", "old")
    assert answer(member, lane.write("SET", "k", "new")) == "OK"
    assert answer(member, delayed).code == pb.CODE_OUTCOME_UNKNOWN
    assert value_of(member, "k") == b"new"


def test_a_tag_that_has_left_the_table_gets_outcome_unknown(member):
    def forgotten():
        response = respond(member, increment)
        assert response.code != pb.CODE_OK or reply_of(response) == 1
        return response if response.code != pb.CODE_OK else None

    increment = Lane().write("INCR", "n", life_ms=1000)
    response = wait_until(forgotten, "the tag expires")
    assert response.code == pb.CODE_OUTCOME_UNKNOWN
    assert response.time_ms >= increment.tag.expires_ms
    assert value_of(member, "n") == b"1"


@pytest.mark.parametrize("error_ms", [-3_600_000, 86_400_000])
def test_a_client_whose_clock_is_wrong_is_told_the_time(member, error_ms):
    lane = Lane()
    response = respond(member, lane.write("INCR", "n", life_ms=error_ms))
    assert response.code == pb.CODE_OUTCOME_UNKNOWN
    corrected = lane.write("INCR", "n")
    corrected.tag.expires_ms = response.time_ms + 60_000
    assert answer(member, corrected) == 1


def test_an_answer_too_large_to_keep_is_never_made_again(member):
    with member.resp() as client:
        client.call("SET", "k", "x" * 100_000)
    swap = Lane().write("GETSET", "k", "y")
    assert answer(member, swap) == b"x" * 100_000
    retried = respond(member, swap)
    assert (retried.code, retried.time_ms) == (pb.CODE_OUTCOME_UNKNOWN, 0)
    assert "64 KiB" in retried.message


@pytest.mark.parametrize("tag", [{"lane": b"short", "sequence": 1}, {"lane": bytes(16)}])
def test_a_malformed_tag_is_refused(member, tag):
    with member.native() as client, pytest.raises(NativeError, match="a tag needs"):
        client.request(command=pb.Command(words=[b"INCR", b"n"], tag=pb.Tag(**tag)))
    assert value_of(member, "n") is None


def test_a_secondary_names_the_primary_in_its_answers(group):
    primary = group.primary()
    assert respond(primary, command("GET", "k")).primary_address == ""
    assert respond(group.secondaries()[0], command("GET", "k")).primary_address == primary.address
