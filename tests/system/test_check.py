"""`holdfast check` on running members, and `holdfast-server --check` on a stopped one."""

import ctypes
import json
import random
import struct
import subprocess

from harness import Load, exact_clients, wait_until
from harness.damage import COLD, check_offline, files_of, filled, offsets_of, store_of

BLOCK_SIZE, HEAD_SIZE = 65520, 22


def results_of(result):
    return {row["id"]: row["result"] for row in json.loads(result.stdout)["members"]}


def checksum(data, seed=0):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    function.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
    function.restype = ctypes.c_uint64
    return function(data, len(data), seed)


def alter_cold_value(member):
    """Gives the key "cold" another value, and makes its checksums good: see docs/storage.md."""
    contents, value = bytearray(store_of(member).read_bytes()), COLD.upper()
    for key_at in offsets_of(store_of(member), b"cold" + COLD):
        head_at = key_at - HEAD_SIZE
        (stored,) = struct.unpack_from("<I", contents, head_at)
        rest = bytes(contents[head_at + 4:key_at])
        address = next(address for address in range(16 * BLOCK_SIZE)
                       if address % BLOCK_SIZE % 4096 == (head_at - 16) % 4096
                       and checksum(rest, checksum(b"cold", address)) % 2**32 == stored)
        rest = struct.pack("<I", checksum(value) % 2**32) + rest[4:]
        head = struct.pack("<I", checksum(rest, checksum(b"cold", address)) % 2**32) + rest
        contents[head_at:key_at + 4 + len(value)] = head + b"cold" + value
    store_of(member).write_bytes(contents)


def test_a_value_that_was_altered_with_good_checksums_is_caught(make_group):
    group, _ = filled(make_group)
    assert "every member holds the same data" in group.admin("check")
    victim = group.secondaries()[0]
    victim.stop()
    alter_cold_value(victim)
    assert check_offline(victim.data).returncode == 0
    group.start()
    result = group.tool("check", "--json")
    assert result.returncode == 1 and f"member {victim.id} holds other data" in result.stderr
    assert results_of(result) == {member.id: "differs" if member is victim else "same"
                                  for member in group}


def test_a_member_that_is_down_or_too_slow_is_no_pass(make_faulty_group):
    group = make_faulty_group()
    victim = group.secondaries()[0]
    with victim.disk.hang(files="store"):
        result = group.tool("check", "--json", "--wait", "300ms")
    assert result.returncode == 3 and results_of(result)[victim.id] != "same"
    victim.stop()
    result = group.tool("check", "--json", "--wait", "1s")
    assert result.returncode == 3 and results_of(result)[victim.id] == "down"
    assert json.loads(result.stdout)["passed"] is False


def test_kills_under_load_skip_no_entry_and_repeat_none(make_group):
    group = make_group(checkpoint_size="64KiB", request_timeout="20s")
    dice = random.Random(4)
    survivor, *victims = group
    with Load(exact_clients([survivor])) as load:
        for _ in range(5):
            load.advance(dice.randrange(1, 30))
            dice.choice(victims).kill()
            load.advance(dice.randrange(1, 30))
            group.start()
        # Two at once, and through a secondary, while the writes go on.
        command = group.tool("check", server=group.secondaries()[0]).args
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as other:
            group.admin("check")
        assert other.returncode == 0
        load.advance()


def test_an_offline_check_tells_sound_from_could_not_check(make_group):
    group, _ = filled(make_group, 1)
    member = group["a"]
    wait_until(lambda: (member.data / "members").exists(), "it has saved its members")
    result = check_offline(member.data)
    assert result.returncode == 3 and "in use" in result.stderr
    member.kill()
    before = files_of(member.data)
    result = check_offline(member.data)
    assert result.returncode == 0 and "sound: 1001 keys" in result.stdout
    assert files_of(member.data) == before
    for path in (group.directory, group.directory / "missing"):
        assert check_offline(path).returncode == 3
    assert not (group.directory / "missing").exists()
