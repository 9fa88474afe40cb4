"""Mixes the generators' commands, sends them to both servers and compares the replies."""

import importlib
import pkgutil

from harness.resp import encode
from harness.wire import to_bytes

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


def draw_some(source, most):
    return source.some(lambda: draw(source), 0, most)


def draw_transaction(source):
    """Mostly well formed. The connection's own writes are what abort it."""
    pick = source.pick
    watches = source.some(lambda: [["WATCH", *source.some(lambda: [source.key()], 1, 3)]], 0, 2)
    misplaced = [["MULTI"], ["WATCH", "a"], ["UNWATCH"], ["EXEC", "x"], ["WATCH"]]
    end = pick(*[["EXEC"]] * 9, ["DISCARD"])
    return [*watches, *draw_some(source, 3), *pick(*[[]] * 9, [["UNWATCH"]], [end]), ["MULTI"],
            *draw_some(source, 4), *pick(*[[]] * 9, [pick(*misplaced)]), *draw_some(source, 2), end]


def draw_batch(source):
    batch = []
    while len(batch) < COMMANDS_PER_BATCH:
        batch += draw_transaction(source) if source.random.random() < 0.06 else draw(source)
    return batch


def encode_inline(*words):
    quoted = [b'"%s"' % b"".join(b"%c" % byte if 40 <= byte < 127 and byte != 92
                                 else b"\\x%02x" % byte for byte in to_bytes(word))
              for word in words]
    line = b" ".join(quoted) + b"\r\n"
    return line if len(line) < 60_000 else encode(*words)


def read_exactly(connection):
    """The next reply as (its first line, its contents), so that RESP's types are compared too."""
    line = connection.read_line()
    kind = line[:1]
    if kind in b"$=" and line != b"$-1":
        return line, connection.read_bytes(int(line[1:]) + 2)
    if kind in b"*%~>":
        return line, [read_exactly(connection) for _ in range(int(line[1:]) * (1 + (kind == b"%")))]
    return line, None


def exchange(connection, commands, encoding=encode):
    connection.send_bytes(b"".join(encoding(*command) for command in commands))
    return [read_exactly(connection) for _ in commands]


def agree(command, ours, theirs):
    command = [command[0].upper(), *command[1:]]
    return ours == theirs or any(hook(command, ours, theirs) for hook in hooks("agree"))


def compare(holdfast, redis, commands, encoding=encode):
    """A transaction must end among the commands that begin it."""
    replies = zip(commands, exchange(holdfast, commands, encoding),
                  exchange(redis, commands, encoding))
    queued = []
    for at, (command, ours, theirs) in enumerate(replies):
        name = command[0].upper()
        pairs = [(command, ours, theirs)]
        if name == "EXEC" and ours[0] == theirs[0] and ours[1]:
            pairs = zip(queued, ours[1], theirs[1], strict=True)
        for pair in pairs:
            assert agree(*pair), (f"{pair[0]}: {pair[1]}, but Redis says {pair[2]}, after "
                                  f"{[str(words)[:99] for words in commands[max(at - 15, 0):at]]}")
        if theirs[0] == b"+QUEUED":
            queued.append(command)
        elif name == "MULTI" and theirs[0] == b"+OK":
            queued = []


def compare_random_commands(holdfast, redis, source, count, encoding=encode):
    inspection = [command for hook in hooks("inspect") for key in KEYS for command in hook(key)]
    for _ in range(count // COMMANDS_PER_BATCH):
        compare(holdfast, redis, draw_batch(source) + inspection, encoding)
