"""Rate limits under a race, across a failover, and in a full store."""

import re
import threading

import pytest

from harness import RespError, wait_until
from harness.sessions import race
from test_tags import Lane, answer

LIMIT = 1000
TAKES = [("LIMIT.TAKE", "strict", f"{LIMIT}/d"),
         ("LIMIT.TAKE", "smooth", "1/d", "SMOOTH", "BURST", LIMIT, "AND", "wider", "1GB/d"),
         ("CL.THROTTLE", "cell", LIMIT - 1, 1, 86400)]


def is_granted(words, reply):
    return reply[0] == (words[0] == "LIMIT.TAKE")


def log_end(member):
    with member.resp() as client:
        return int(re.search(rb"_repl_offset:(\d+)", client.call("INFO", "replication"))[1])


def test_twenty_clients_racing_through_all_members_across_a_failover_get_exactly_the_limit(
        make_group):
    group = make_group(request_timeout="20s")
    old, members = group.primary(), list(group)
    granted = {words: [] for words in TAKES}
    halfway = threading.Lock()

    def take_until_denied(_, number):
        """Tagged, as libholdfast's are, so that a take whose member dies can go to another."""
        lane = Lane()
        for words in TAKES:
            while True:
                take = lane.write(*words)
                try:
                    reply = answer(members[number % 3], take)
                except ConnectionError:
                    reply = answer(group.others(old)[number % 2], take)
                if not is_granted(words, reply):
                    break
                granted[words].append(reply[2])
                if len(granted[words]) >= LIMIT / 2 and halfway.acquire(blocking=False):
                    old.kill()

    race(group, 20, take_until_denied)
    assert group.primary() is not old
    assert sorted(granted[TAKES[0]]) == list(range(LIMIT))
    assert [len(granted[words]) for words in TAKES] == [LIMIT] * 3
    assert group.primary().resp().call("LIMIT.PEEK", "wider", "1GB/d")[2] == 10**9 - LIMIT


def test_redis_clients_that_pipeline_across_a_failover_get_exactly_the_limit(make_group):
    group = make_group(request_timeout="20s", shedding="off")  # These clients make a crowd.
    old, survivors = group.primary(), group.secondaries()
    clients = [survivors[number % 2].resp() for number in range(20)]
    for turn in range(60):
        for client in clients:
            for words in TAKES:
                client.send(*words)
        if turn == 40:
            old.kill()
    replies = [(words, client.read()) for client in clients for words in TAKES * 60]
    for words in TAKES:
        assert sum(is_granted(*each) for each in replies if each[0] == words) == LIMIT


def test_a_denial_writes_nothing_to_the_log_through_any_member_or_protocol(group):
    primary = group.primary()
    takes = [("LIMIT.TAKE", "k", "1/h"), ("CL.THROTTLE", "k", 0, 1, 3600)]
    assert all(is_granted(words, primary.resp().call(*words)) for words in takes)
    settled = log_end(primary)
    for member in group:
        for words in takes:
            replies = [*member.resp().pipeline([words] * 50), member.native().call(*words),
                       answer(member, Lane().write(*words))]
            assert not any(is_granted(words, reply) for reply in replies)
    assert log_end(primary) == settled


def test_a_denial_whose_answer_died_with_the_primary_does_not_run_after_a_later_write(
        make_faulty_group):
    group = make_faulty_group(request_timeout="20s")
    old, (survivor, _) = group.primary(), group.secondaries()
    client, settled = survivor.resp(), log_end(old)
    take, throttle = ("LIMIT.TAKE", "k", "1/h"), ("CL.THROTTLE", "k", 0, 1, 3600)
    # Nothing commits, so the denials, which rest on the grants, are held.
    with old.disk.hang(files="log"):
        for words in [take, take, throttle, throttle, ("LIMIT.RESET", "k", "1/h"), ("DEL", "k")]:
            client.send(*words)
        wait_until(lambda: log_end(survivor) >= settled + 4, "the writes have reached the log")
        old.kill()
    assert [client.read()[0] for _ in range(4)] == [1, 0, 0, 1]
    assert [client.read(), client.read()] == [1, 1]
    assert client.call(*take)[0] == 1


def test_a_denial_does_not_vouch_for_the_lost_write_before_it(make_group):
    group = make_group(request_timeout="20s")
    old, voters = group.primary(), group.secondaries()
    bystander = group.add(non_voting=True)
    client = bystander.resp()
    assert client.call("LIMIT.TAKE", "k", "1/h")[0] == 1
    settled = log_end(old)
    for voter in voters:
        voter.freeze()  # Quicker than a kill, and the primary steps down soon.
    client.send("INCR", "n")
    client.send("LIMIT.TAKE", "k", "1/h")
    wait_until(lambda: log_end(bystander) > settled, "only the bystander has been sent the write")
    old.kill()
    for voter in voters:
        voter.kill()
    for voter in voters:
        voter.start()
    assert (client.read(), client.read()[0]) == (1, 0)
    assert client.call("GET", "n") == b"1"


def test_a_full_store_refuses_a_new_limit_and_still_denies(make_group):
    member = make_group(1, max_data=1000)["a"]
    client = member.resp()
    client.call("LIMIT.TAKE", "spent", "1/h")
    client.call("SET", "filler", "x" * (1000 - member.status().data_size - len("filler")))
    with pytest.raises(RespError, match="^OOM "):
        client.call("LIMIT.TAKE", "new", "1/h")
    assert client.call("LIMIT.TAKE", "spent", "1/h")[0] == 0
    client.call("DEL", "filler")
    assert client.call("LIMIT.TAKE", "new", "1/h")[0] == 1
