"""The connection and the server, and commands that do not exist."""

WEIGHT = 1


def draw(source):
    pick, some = source.pick, source.some
    return pick(
        ["SELECT", pick(0, 0, 15, 16, source.integer())],
        ["PING", *some(lambda: [source.value()], 0, 2)],
        ["ECHO", source.value()],
        ["CLIENT", "SETNAME", pick("web-1", "", "a b", "é")],
        [pick("CLIENT", "CONFIG"), pick("GETNAME", "nothing")],
        ["CONFIG", "GET", pick("databases", "maxmemory-p*", "time?ut", "nothing")],
        ["AUTH", *some(lambda: [pick("default", "x")], 1, 3)],
        ["HELLO", pick(1, 4, "x")],
        ["NOTHING", *some(lambda: [pick("a", "b\r\nc", "d" * 100)], 0, 4)])
