"""The connection and the server, and commands that do not exist."""

WEIGHT = 3


def draw_client(source):
    pick = source.pick
    return ["CLIENT", *pick(
        ["SETNAME", pick("web-1", "", "a b", "é")],
        [pick("GETNAME", "nothing")],
        ["NO-EVICT", pick("on", "OFF", "x")],
        ["LIST", *pick(["TYPE", pick("master", "replica", "x")], ["ID", pick(0, 2**40, "x")])],
        ["KILL", pick("ID", "ADDR", "LADDR", "USER", "TYPE"), pick(0, 2**40, "x")],
        ["KILL", "nowhere:1"])]


def draw_command(source):
    pick = source.pick
    return ["COMMAND", *pick(
        # Redis 7.0 refuses a bare name here, so each has a word that the frame can take away.
        ["GETKEYS", *pick(["MSET", "a", 1, "b", 2], ["set", "a", 1], ["RENAME", "a", "b", "c"],
                          ["PING", "a", "b"], ["NOTHING", "a", "b"], ["OBJECT", "ENCODING", "a"])],
        [pick("INFO", "DOCS"), "nothing", "client|nothing"],
        ["LIST", "FILTERBY", *pick(["PATTERN", "DBS*"], ["MODULE", "x"], ["x", "y"])])]


def draw(source):
    pick, some = source.pick, source.some
    return pick(
        draw_client(source), draw_client(source), draw_command(source),
        *[["SELECT", pick(0, 0, 0, 1, 15, 16, source.integer())]] * 2,
        ["PING", *some(lambda: [source.value()], 0, 2)],
        ["ECHO", source.value()],
        ["CONFIG", *pick(["RESETSTAT"], ["nothing"])],
        ["CONFIG", "GET", pick("databases", "maxmemory-p*", "time?ut", "nothing")],
        ["AUTH", *some(lambda: [pick("default", "x")], 1, 3)],
        ["ACL", pick("WHOAMI", "USERS")],
        ["HELLO", pick(1, 4, "x")],
        ["WAIT", pick(0, "x"), pick(-1, "x")],
        [pick("READONLY", "READWRITE", "ASKING")],
        ["NOTHING", *some(lambda: [pick("a", "b\r\nc", "d" * 100)], 0, 4)])
