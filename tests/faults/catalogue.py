"""Every fault that the runner injects.

A fault is a generator: it strikes, yields for as long as the episode holds it, and then ends what
it did. It may leave a member stopped, since the runner starts them all after each episode.
"""

import contextlib
import errno
import os
import time
from dataclasses import dataclass
from typing import Callable

from harness import wait_until

HOUR_S = 3600
DRIFT = 0.08  # The lease allows for a tenth.
ELECTED = "elected primary"
ELECTION_LIMIT_S = 5
FIRST, LAST = -1, 1


@dataclass(frozen=True)
class Fault:
    name: str
    weight: int
    strike: Callable  # (stage, victim, random) -> a context manager.
    least_size: int = 1
    # No two faults of one kind share an episode. A group need survive only one lost disk at once.
    kind: str = ""
    turn: int = 0  # One that touches members besides its victim goes FIRST or LAST.
    alone: bool = False  # It has an episode to itself, and strikes the primary.


CATALOGUE = {}


def fault(name, weight, **traits):
    def register(generator):
        CATALOGUE[name] = Fault(name, weight, contextlib.contextmanager(generator), **traits)

    return register


def _restart(member):
    member.kill()
    member.start()


# Processes

@fault("kill", 10)
def _kill(stage, victim, random):
    victim.kill()
    yield


@fault("restart", 5)
def _kill_and_start(stage, victim, random):
    _restart(victim)
    yield


@fault("stop", 4)
def _stop(stage, victim, random):
    victim.stop()
    yield


@fault("pause", 10)
def _pause(stage, victim, random):
    victim.freeze()
    yield
    if victim.frozen:
        victim.thaw()


@fault("switchover", 7, least_size=2, kind="switchover")
def _switchover(stage, victim, random):
    """It races with whatever comes next, and may fail."""
    with stage.asking("failover", "--to", random.choice(stage.group.others(stage.primary)).id):
        yield


# Membership

@fault("replace", 2, least_size=3, kind="loss", turn=FIRST)
def _replace(stage, victim, random):
    """The machine is gone for good, and one at another address joins under its id."""
    stage.replace(victim, random)
    yield


@fault("join-or-leave", 6, kind="loss", turn=FIRST)
def _join_or_leave(stage, victim, random):
    """One more member, of any kind, stays through later episodes until this is drawn again."""
    if stage.guest is None:
        stage.admit_guest(random, random.choice([{}, {"witness": True}, {"non_voting": True}]))
        yield
    else:
        with stage.asking("member", "remove", stage.see_guest_off().id):
            yield


# The network

@fault("isolation", 7, least_size=2)
def _isolation(stage, victim, random):
    stage.group.isolate(victim)
    yield
    stage.group.heal()


@fault("split", 3, least_size=4)
def _split(stage, victim, random):
    """The victim is on the smaller side, with company."""
    others = stage.group.others(victim)
    side = [victim, *random.sample(others, (len(others) - 1) // 2)]
    for inside in side:
        for outside in set(others) - set(side):
            stage.group.cut(inside, outside)
    yield
    stage.group.heal()


@fault("cut-link", 5, least_size=2)
def _cut_link(stage, victim, random):
    stage.group.cut(victim, random.choice(stage.group.others(victim)))
    yield
    stage.group.heal()


@fault("one-way", 7, least_size=2)
def _one_way(stage, victim, random):
    """The victim is deaf or mute, to some or all of the others."""
    others, deaf = stage.group.others(victim), random.random() < 0.5
    for other in random.sample(others, random.randint(1, len(others))):
        stage.group.cut(*((other, victim) if deaf else (victim, other)), both_ways=False)
    yield
    stage.group.heal()


# Disks

def _cut_power(stage, members, random):
    running = [member for member in members if member.process and not stage.reap(member)]
    for member in running:
        member.process.kill()
    for member in running:
        member.wait_exit()
    for member in members:
        stage.lose_power(member, random)


def _cut_power_while_syncing(stage, members, random):
    with contextlib.ExitStack() as slowness:
        for member in members:
            slowness.enter_context(member.disk.slow(0.02, calls="sync"))
        time.sleep(0.05)
        _cut_power(stage, members, random)


@fault("power-cut", 5)
def _power_cut(stage, victim, random):
    _cut_power_while_syncing(stage, [victim], random)
    yield


@fault("blackout", 5, kind="blackout", turn=LAST)
def _blackout(stage, victim, random):
    _cut_power_while_syncing(stage, list(stage.group), random)
    yield


@fault("backlog", 2, least_size=3, alone=True)
def _backlog(stage, victim, random):
    """The worst that async mode allows: nothing commits, and the others go on without it."""
    others = stage.group.others(victim)
    with contextlib.ExitStack() as hangs:
        for member in others:
            hangs.enter_context(member.disk.hang("log"))
        time.sleep(stage.settings.max_lag_ms / 1000 * 1.3)
        _cut_power(stage, list(stage.group), random)
    elections = stage.count_in_logs(ELECTED)
    for member in others:
        member.start()
    # Not for ever: if one of them finds damage in its files now, they need the victim after all.
    deadline = time.monotonic() + ELECTION_LIMIT_S
    wait_until(lambda: stage.count_in_logs(ELECTED) > elections or time.monotonic() > deadline,
               "the others have elected one of them")
    yield


@fault("wipe", 4, least_size=3, kind="loss")
def _wipe(stage, victim, random):
    stage.wipe(victim, random)
    if random.random() < 0.5:
        victim.start(wait=False)
    yield


@fault("damage", 4, least_size=3, kind="loss")
def _damage(stage, victim, random):
    """After a clean stop: damage to the last batch before a crash passes for a torn tail."""
    victim.stop()
    victim.disk.write_back()
    pattern = random.choice(["store/data.mdb"] * 3 + ["log/slot-*"] * 3 + ["log/state", "identity"])
    with random.choice(sorted(victim.data.glob(pattern))).open("r+b") as file:
        contents = file.read()
        offset = random.randrange(max(1, len(contents.rstrip(b"\0"))))
        if random.random() < 0.3 or not contents:
            file.truncate(offset)
        else:
            os.pwrite(file.fileno(), bytes([contents[offset] ^ 1 << random.randrange(8)]), offset)
    stage.note_damage(victim)
    victim.start()
    yield


def _some_files(random):
    return random.choice(["log", "log", "store", None])


def _some_calls(random):
    files = _some_files(random)
    return files, random.choice(["write", "sync"] + ["commit"] * (files != "log"))


@fault("slow-disk", 4)
def _slow_disk(stage, victim, random):
    with victim.disk.slow(random.uniform(0.005, 0.1), _some_files(random)):
        yield


@fault("short-writes", 3)
def _short_writes(stage, victim, random):
    """LMDB takes a short write for a failed one."""
    with stage.allowing_exit(victim), victim.disk.shorten(_some_files(random)):
        yield


@fault("hung-disk", 4)
def _hung_disk(stage, victim, random):
    with victim.disk.hang(*_some_calls(random)):
        yield


@fault("failing-disk", 4)
def _failing_disk(stage, victim, random):
    with stage.allowing_exit(victim), victim.disk.fail(
            *_some_calls(random), errno.EIO, once=random.random() < 0.5):
        yield


@fault("full-disk", 4)
def _full_disk(stage, victim, random):
    with stage.allowing_exit(victim), random.choice([
            victim.disk.fill,
            lambda: victim.disk.fail(None, random.choice(["write", "commit"]), errno.ENOSPC)])():
        yield


# Clocks. One member's stays wrong through later episodes, until another's goes wrong.

@fault("clock-jump", 4, least_size=3, kind="clock", turn=FIRST)
def _clock_jump(stage, victim, random):
    stage.pass_wrong_clock_to(victim)
    victim.clock.set_wall(random.choice([-1, 1]) * random.randint(1, 10 * HOUR_S))
    yield


@fault("clock-drift", 3, least_size=3, kind="clock", turn=FIRST)
def _clock_drift(stage, victim, random):
    """--max-lag goes by the primary's clock, so in async mode no clock is slow."""
    stage.pass_wrong_clock_to(victim)
    slow = random.random() < 0.5 and stage.settings.mode == "sync"
    victim.clock.set_rate(1 - DRIFT if slow else 1 + DRIFT)
    _restart(victim)
    yield
