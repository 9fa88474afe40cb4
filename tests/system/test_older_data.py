"""Files that earlier releases wrote, which every later one must open. Never make them again.

data/format-2.tar.xz is that of a lone member "a", written by the release whose store had format 2
and killed with its last three writes in the log alone.

Each folder data/release-* is from make_fixtures.py, and has every kind of data of its day.
"""

import json
import tarfile
from pathlib import Path

import pytest

from harness import everything
from harness.damage import check_offline

ARCHIVE = Path(__file__).parent / "data/format-2.tar.xz"
RELEASES = ["release-0.1.0"]
STRINGS = {b"kept": b"on disk", b"replaced": b"in the log", b"new": b"in the log", b"timed": b"v",
           b"k" * 600: b"long key", b"large": b"x" * 70000}
USED_BYTES = 70677  # As that release counted them.


def assert_has_the_old_data(client):
    keys = [key for key in client.call("KEYS", "*") if key != b"hash"]
    assert dict(zip(keys, client.call("MGET", *keys))) == STRINGS
    assert client.call("HF.GET", "kept") == [b"on disk", b"1.3", -1]
    assert client.call("TTL", "timed") > 0
    used_bytes = USED_BYTES + (client.call("MEMORY", "USAGE", "hash") or 0)
    assert b"used_memory:%d\r\n" % used_bytes in client.call("INFO", "memory")
    client.call("SELECT", 1)
    assert client.call("KEYS", "*") == [b"after the flush"]
    client.call("SELECT", 0)


def test_a_directory_of_format_2_opens_whole_and_takes_collections(make_group):
    group = make_group(1, start=False)
    member = group["a"]
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(member.data)
    assert check_offline(member.data).returncode == 0
    group.start()
    assert_has_the_old_data(member.resp())

    assert member.resp().call("HSET", "hash", *range(400)) == 200
    group.admin("check")  # It brings a checkpoint.
    member.stop()
    assert check_offline(member.data).returncode == 0
    group.start()
    assert_has_the_old_data(member.resp())
    assert member.resp().call("HGET", "hash", 398) == b"399"


@pytest.fixture(params=RELEASES)
def release(request):
    return ARCHIVE.parent / request.param


def test_a_directory_of_each_release_opens_whole(make_group, release):
    group = make_group(1, start=False)
    member = group["a"]
    with tarfile.open(release / "directory.tar.xz") as archive:
        archive.extractall(member.data)
    assert check_offline(member.data).returncode == 0
    group.start()
    assert member.resp().pipeline([("SELECT", 1), ("GET", "late")])[1] == b"in the log"
    everything.assert_whole(member.resp(), json.loads((release / "facts.json").read_text()))


def test_a_backup_of_each_release_is_restored_whole(lone, release):
    lone.admin("restore", release / "group.backup")
    everything.assert_whole(lone["a"].resp(), json.loads((release / "facts.json").read_text()))
