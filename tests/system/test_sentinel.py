"""Sentinel's discovery, on every member's own port."""

import re

import pytest
import redis.sentinel

from harness import RespError, wait_until

PASSWORD = "the password of the clients"


def sentinel(member, *words):
    """In RESP3 and with no login. Records are dicts of text, in their order."""
    def text(reply):
        if isinstance(reply, dict):
            return {text(name): text(value) for name, value in reply.items()}
        if isinstance(reply, list):
            return [text(element) for element in reply]
        return reply.decode() if isinstance(reply, bytes) else reply

    with member.resp(login=False) as client:
        client.call("HELLO", 3)
        return text(client.call("SENTINEL", *words))


def where(member):
    return member.address.split(":")


def flags_by_id(member, subcommand):
    return {record["holdfast-member"]: record["flags"]
            for record in sentinel(member, subcommand, "holdfast")}


def await_event(subscriber, channel, text):
    while subscriber.read()[-2:] != [channel.encode(), text.encode()]:
        pass


def test_every_member_describes_the_group_without_a_login(make_group):
    group = make_group(password=PASSWORD, group="Shop")
    primary = group.primary()
    run_ids = {member.id: sentinel(member, "MYID") for member in group}
    assert len(set(run_ids.values())) == 3 and all(len(text) == 40 for text in run_ids.values())

    def start_of(member, name, flags):
        return list(zip(["name", "ip", "port", "runid", "flags"],
                        [name, *where(member), run_ids[member.id], flags]))

    def starts(member, subcommand):
        return [list(record.items())[:5] for record in sentinel(member, subcommand, "Shop")]

    for member in group:
        assert sentinel(member, "get-master-addr-by-name", "shop") == where(primary)
        master, = sentinel(member, "MASTERS")
        assert list(master.items())[:5] == start_of(primary, "Shop", "master")
        assert (master["num-slaves"], master["num-other-sentinels"], master["quorum"]) == ("2",) * 3
        assert sentinel(member, "MASTER", "Shop") == master
        assert member.resp().call("SENTINEL", "MASTER", "Shop") == [
            word.encode() for pair in master.items() for word in pair]
        wait_until(lambda: starts(member, "SENTINELS") == [
            start_of(other, run_ids[other.id], "sentinel") for other in group.others(member)],
            "it sees the others")
        assert starts(member, "REPLICAS") == starts(member, "SLAVES") == [
            start_of(other, other.address, "slave") for other in group.others(primary)]
        assert sentinel(member, "CKQUORUM", "Shop").startswith("OK 3 usable Sentinels")

    assert sentinel(primary, "GET-MASTER-ADDR-BY-NAME", "other") is None
    for subcommand in "MASTER", "REPLICAS", "SENTINELS", "CKQUORUM":
        with pytest.raises(RespError, match="^ERR No such master with that name$"):
            sentinel(primary, subcommand, "other")
    with pytest.raises(RespError, match="use `holdfast failover`"):
        sentinel(primary, "FAILOVER", "Shop")
    assert any("CKQUORUM" in line for line in sentinel(primary, "HELP"))

    for opening, mode in [([["HELLO", 3], ["SENTINEL", "MASTERS"]], b"sentinel"),
                          ([["SENTINEL", "MASTERS"], ["RESET"], ["AUTH", PASSWORD]], b"standalone"),
                          ([["CLIENT", "ID"], ["SENTINEL", "MASTERS"]], b"standalone")]:
        assert b"redis_mode:" + mode in primary.resp().pipeline([*opening, ["INFO"]])[-1]


def test_a_stranger_sees_nothing_of_applications(make_group):
    member = make_group(1, password=PASSWORD)["a"]
    stranger, client = member.resp(login=False), member.resp()
    assert stranger.pipeline([["PING"], ["CLIENT", "SETINFO", "lib-name", "x"]]) == ["PONG", "OK"]
    refused = [["SUBSCRIBE", "news"], ["SUBSCRIBE", "+sdown", "news"], ["PSUBSCRIBE", "news*"],
               ["PSUBSCRIBE", "*", *range(32)], ["PUBLISH", "+sdown", "x"], ["PUBSUB", "CHANNELS"],
               ["INFO"], ["ROLE"], ["GET", "k"], ["HELLO", 3, "SETNAME", "x"],
               ["PSUBSCRIBE", "*", "p" * 65]]
    assert [reply.prefix for reply in stranger.pipeline(refused)] == ["NOAUTH"] * len(refused)

    stranger.pipeline([["HELLO", 3], ["PSUBSCRIBE", "*"]])
    client.call("CONFIG", "SET", "notify-keyspace-events", "KEA")
    for words in ["PING"], ["AUTH", PASSWORD], ["PING"]:
        assert client.pipeline([["PUBLISH", "news", "secret"], ["SET", "k", "v"]]) == [0, "OK"]
        assert stranger.call(*words) in ("PONG", "OK")
    stranger.call("PSUBSCRIBE", "*")
    assert client.call("PUBLISH", "news", "now") == 1
    assert stranger.read() == [b"pmessage", b"*", b"news", b"now"]

    for words in (["PUBLISH", "+switch-master", "x"],
                  ["EVAL", "return redis.call('PUBLISH', '+sdown', 'x')", 0]):
        with pytest.raises(RespError, match="one of Sentinel's channels"):
            client.call(*words)


def test_replies_do_not_pile_up_for_a_client_that_has_logged_out(make_group):
    member = make_group(1, password=PASSWORD)["a"]
    client, holder = member.resp(), member.resp()
    holder.call("LOCK.ACQUIRE", "door", 60000)
    client.send("LOCK.ACQUIRE", "door", 60000, "WAIT", 60000)
    client.socket.sendall(b"RESET\r\n" + b"PING\r\n" * 5000)

    def command_count():
        return int(re.search(rb"total_commands_processed:(\d+)", holder.call("INFO", "stats"))[1])

    wait_until(lambda: command_count() > 1000, "it has taken what it has room for")
    assert max(command_count() for _ in range(50)) < 2000


def test_a_group_that_serves_no_redis_client_tells_them_nothing(make_group):
    member = make_group(1, secret="a secret that is long enough for a group")["a"]
    replies = member.resp(login=False).pipeline(
        [["SENTINEL", "MASTERS"], ["PING"], ["HELLO", 3], ["PSUBSCRIBE", "*"]])
    assert all("--client-password-file" in str(reply) for reply in replies)


def test_a_failover_is_announced_and_redis_py_follows_it(make_group):
    group = make_group(password=PASSWORD)
    old, survivors = group.primary(), group.secondaries()
    sentinels = redis.sentinel.Sentinel([where(member) for member in group], min_other_sentinels=2)
    master = sentinels.master_for("holdfast", password=PASSWORD)
    master.set("k", "before")
    assert sentinels.slave_for("holdfast", password=PASSWORD).get("k") == b"before"
    subscribers = [survivors[0].resp(login=False), survivors[1].resp()]
    for subscriber in subscribers:
        subscriber.call("PSUBSCRIBE", "*")

    old.kill()
    new = group.primary()
    as_slave = " ".join(["slave", old.address, *where(old), "@ holdfast", *where(new)])
    for subscriber in subscribers:
        await_event(subscriber, "+switch-master", " ".join(["holdfast", *where(old), *where(new)]))
        await_event(subscriber, "+slave", as_slave)
        await_event(subscriber, "+sdown", as_slave)
    assert master.getset("k", "after") == b"before"
    assert sentinels.discover_master("holdfast") == (where(new)[0], int(where(new)[1]))
    assert [port for _, port in sentinels.discover_slaves("holdfast")] == [
        int(where(member)[1]) for member in survivors if member is not new]
    assert flags_by_id(new, "SENTINELS")[old.id] == "s_down,sentinel,disconnected"

    old.start()
    for subscriber in subscribers:
        await_event(subscriber, "-sdown", as_slave)


def test_master_does_not_offer_a_primary_whose_end_the_member_has_yet_to_notice(group):
    old, (asked, _) = group.primary(), group.secondaries()
    old.freeze()
    record = sentinel(asked, "MASTER", "holdfast")
    assert (record["holdfast-member"], record["flags"]) != (old.id, "master")


def test_a_member_that_is_cut_off_names_no_primary(make_group):
    group = make_group(relayed=True)
    old = group.primary()
    subscriber = old.resp()
    subscriber.call("SUBSCRIBE", "+sdown")
    group.isolate(old)
    await_event(subscriber, "+sdown", " ".join(["master holdfast", *where(old)]))
    assert sentinel(old, "GET-MASTER-ADDR-BY-NAME", "holdfast") is None
    assert sentinel(old, "MASTER", "holdfast")["flags"] == "s_down,master,disconnected"
    assert old.resp().call("ROLE")[0] == b"slave"
    with pytest.raises(RespError, match="^NOQUORUM"):
        sentinel(old, "CKQUORUM", "holdfast")

    old.kill()
    old.start()
    assert sentinel(old, "MASTERS") == []
    with pytest.raises(RespError, match="^IDONTKNOW"):
        sentinel(old, "MASTER", "holdfast")


def test_advertised_addresses_witnesses_and_members_without_a_vote(make_group):
    group = make_group(2, fronted=True)
    witness, remote = group.add(witness=True), group.add(non_voting=True)
    primary = group.primary()
    secondary, = set(group) - {primary, witness, remote}
    for member in group:
        wait_until(lambda: set(flags_by_id(member, "REPLICAS")) == {secondary.id, remote.id},
                   "it knows who is what")
        assert len(flags_by_id(member, "SENTINELS")) == 3
        replicas = {record["holdfast-member"]: record
                    for record in sentinel(member, "REPLICAS", "holdfast")}
        assert {name: record["slave-priority"] for name, record in replicas.items()} == {
            secondary.id: "100", remote.id: "0"}
        assert replicas[remote.id]["name"] == group.address_of(remote) != remote.address
        assert sentinel(member, "MASTER", "holdfast")["quorum"] == "2"
