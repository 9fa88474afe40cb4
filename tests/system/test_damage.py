"""Files that are truncated or have a flipped bit."""

from harness import Ledger, wait_until


def flip(path, offset, bit=0):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def flip_text(path, text):
    """Wherever the file has it: LMDB leaves old copies about."""
    contents, offset = path.read_bytes(), -1
    assert text in contents
    while (offset := contents.find(text, offset + 1)) >= 0:
        flip(path, offset)


def store_of(member):
    return member.data / "store/data.mdb"


def files_of(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*")
            if path.is_file()}


def filled(make_group, size=3, **options):
    """A group with data in each store, one value of which is not read again unless a test does."""
    group = make_group(size, checkpoint_size="64KiB", **options)
    ledger = Ledger(group)
    group.primary().resp().call("SET", "cold", "a cold value")
    ledger.fill(group.primary(), 1500)
    for member in group:
        wait_until(lambda: b"a cold value" in store_of(member).read_bytes(), "a checkpoint")
    return group, ledger


def wait_refilled(group, member, times=1):
    wait_until(lambda: member.log().count("are set aside in") >= times, f"{member} gives up")
    wait_until(lambda: member.log().count("waits for a primary to refill") >= times, "it restarts")
    group.wait_whole()


def test_a_primary_that_reads_damage_serves_none_of_it_and_refills(make_group):
    group, ledger = filled(make_group, request_timeout="20s")
    victim, (other, _) = group.primary(), group.secondaries()
    process = victim.process
    flip_text(store_of(victim), b"a cold value")
    assert other.resp().call("GET", "cold") == b"a cold value"
    wait_refilled(group, victim)
    assert victim.process is process
    assert "fails its checksum" in (victim.data / "set-aside/reason").read_text()
    group.switch_to(victim)
    assert victim.resp().call("GET", "cold") == b"a cold value"
    ledger.assert_nothing_lost(victim)


def test_a_group_that_is_damaged_throughout_stays_down_until_files_are_put_back(make_group):
    group, ledger = filled(make_group)
    group.stop()
    for member in group:
        flip(member.data / "identity", 14)
        member.start()
    for member in group:
        wait_until(lambda: member.log().count("the link to member") >= 4, "they meet again")
    assert group.tool("get", "cold", "--timeout", "1s").returncode == 3
    assert all(member.status().epoch == 0 for member in group)

    group.stop()
    for member in group:
        (member.data / "refilling").unlink()
        for name in ("identity", "log", "store"):
            (member.data / name).rename(group.directory / f"{member.id}-unused-{name}")
            (member.data / "set-aside" / name).rename(member.data / name)
        (member.data / "identity").write_bytes((member.data / "log/identity").read_bytes())
    group.start()
    ledger.assert_nothing_lost(group.primary())


def test_a_lone_member_refuses_damage_and_moves_nothing(make_group):
    group, _ = filled(make_group, 1)
    member = group["a"]
    member.stop()
    with store_of(member).open("r+b") as file:
        file.truncate(20_000)
    before = files_of(member.data)
    member.start(wait=False)
    assert member.wait_exit() == 1
    assert "data.mdb is damaged" in member.log()
    after = files_of(member.data)
    assert all(after[name] == before[name] for name in after if name.name != "data.mdb-lock")
    assert after.keys() == before.keys()
