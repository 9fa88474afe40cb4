"""Whole keys, their deadlines, and whole databases."""

import re

from ..source import KEYS

WEIGHT = 8


def draw_expire(source):
    name, form = source.pick(("EXPIRE", "EX"), ("PEXPIRE", "PX"), ("EXPIREAT", "EXAT"),
                             ("PEXPIREAT", "PXAT"))
    conditions = source.some(lambda: [source.pick("NX", "xx", "GT", "lt")], 0, 2)
    return [name, source.key(), source.time(form), *conditions]


def draw_rare(source):
    pick = source.pick
    return pick(
        [pick("FLUSHDB", "FLUSHALL"), *pick([], ["ASYNC"], ["sync"])],
        ["SCAN", pick("x", 2**64, "0x")],
        ["SCAN", 0, pick("COUNT", "nothing"), pick(0, -1, "x")])


def draw(source):
    pick, key = source.pick, source.key
    if source.random.random() < 0.03:
        return draw_rare(source)
    return pick(
        *[lambda: draw_expire(source)] * 2,
        lambda: [pick("TYPE", "PERSIST"), key()],
        lambda: [pick("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME"), key()],
        lambda: [pick("EXISTS", "TOUCH", "DEL", "UNLINK"), *source.some(lambda: [key()], 1, 3)],
        lambda: ["RENAME", key(), key()],
        lambda: ["KEYS", source.pattern()],
        lambda: [pick("DBSIZE", "RANDOMKEY")])()


def prepare(command):
    """Redis counts a key that was set with a past deadline until something looks for it."""
    return [["EXISTS", *KEYS]] if command[0] == "DBSIZE" else []


def agree(command, ours, theirs):
    name = command[0]
    if name == "KEYS" and ours[0] == theirs[0] and ours[1]:
        return sorted(ours[1]) == sorted(theirs[1])
    if name == "RANDOMKEY":
        return bool(ours[1] and theirs[1])
    are_times = all(re.match(rb":\d", reply[0]) for reply in (ours, theirs))
    if name in ("TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME") and are_times:
        minute = 60_000 if name.startswith("P") else 60
        return abs(int(ours[0][1:]) - int(theirs[0][1:])) < minute
    return False


def inspect(key):
    return [["TTL", key]]
