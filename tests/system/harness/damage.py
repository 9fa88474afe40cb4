"""Damaging a member's files, and groups that have something to damage."""

from .load import Ledger
from .programs import run_program
from .waiting import wait_until

COLD = b"a cold value"


def flip(path, offset, bit=0):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1 << bit]))


def offsets_of(path, text):
    """Of every copy: LMDB leaves old ones about."""
    contents, offsets = path.read_bytes(), [-1]
    while (offset := contents.find(text, offsets[-1] + 1)) >= 0:
        offsets.append(offset)
    assert offsets[1:], f"{path} lacks {text}"
    return offsets[1:]


def flip_text(path, text):
    for offset in offsets_of(path, text):
        flip(path, offset)


def store_of(member):
    return member.data / "store/data.mdb"


def files_of(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*")
            if path.is_file()}


def check_offline(directory):
    return run_program("holdfast-server", "--check", directory)


def filled(make_group, size=3, **options):
    """A group whose stores hold everything, with the key "cold", which nothing reads by itself."""
    group = make_group(size, checkpoint_size="64KiB", **options)
    ledger = Ledger(group)
    group.primary().resp().call("SET", "cold", COLD)
    ledger.fill(group.primary(), 1000)
    group.admin("check")  # It brings a checkpoint.
    return group, ledger


def refills(member):
    return member.log().count("waits for a primary to refill")


def wait_refilled(group, member, times=1):
    wait_until(lambda: refills(member) >= times, f"{member} gives up its data")
    member.wait_listening()
    group.wait_whole()
