"""Mixes the generators' commands, sends them to both servers and compares the replies."""

import importlib
import pkgutil

from harness.resp import encode

from . import generators
from .source import KEYS, STRAY_WORDS

COMMANDS_PER_BATCH = 100

GENERATORS = [importlib.import_module(f"{generators.__name__}.{module.name}")
              for module in pkgutil.iter_modules(generators.__path__)]


def hooks(name):
    return [getattr(module, name) for module in GENERATORS if hasattr(module, name)]


def draw(source):
    """One command, now and then with a word too few or too many, after what prepares for it."""
    module, = source.random.choices(GENERATORS, [module.WEIGHT for module in GENERATORS])
    name, *arguments = module.draw(source)
    # A bare HELLO would succeed, and tell the two servers apart.
    damage = source.random.random() if name != "HELLO" else 1
    if damage < 0.04:
        arguments = arguments[:-1]
    elif damage < 0.08:
        arguments.append(source.pick(*STRAY_WORDS))
    before = module.prepare([name, *arguments]) if hasattr(module, "prepare") else []
    return [*before, [source.any_case(name), *arguments]]


def read_exactly(connection):
    """The next reply as (its first line, its contents), so that RESP's types are compared too."""
    line = connection.read_line()
    kind = line[:1]
    if kind in b"$=" and line != b"$-1":
        return line, connection.read_bytes(int(line[1:]) + 2)
    if kind in b"*%~>":
        return line, [read_exactly(connection) for _ in range(int(line[1:]) * (1 + (kind == b"%")))]
    return line, None


def exchange(connection, commands):
    connection.send_bytes(b"".join(encode(*command) for command in commands))
    return [read_exactly(connection) for _ in commands]


def agree(command, ours, theirs):
    command = [command[0].upper(), *command[1:]]
    return ours == theirs or any(hook(command, ours, theirs) for hook in hooks("agree"))


def compare(holdfast, redis, commands):
    replies = zip(commands, exchange(holdfast, commands), exchange(redis, commands))
    for command, ours, theirs in replies:
        assert agree(command, ours, theirs), f"{command}: {ours}, but Redis says {theirs}"


def compare_random_commands(holdfast, redis, source, count):
    inspection = [command for hook in hooks("inspect") for key in KEYS for command in hook(key)]
    for _ in range(count // COMMANDS_PER_BATCH):
        batch = [command for _ in range(COMMANDS_PER_BATCH) for command in draw(source)]
        compare(holdfast, redis, batch + inspection)
