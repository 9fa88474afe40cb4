"""The `holdfast` tool's help, and its answers to wrong usage. None of this needs a member."""

import re
import subprocess

import pytest

from harness import ROOT, Port, program, run_program

COMMANDS = ["get", "set", "del", "incr", "ttl", "scan", "session", "lock", "space", "limit",
            "queue", "init", "status", "slowlog", "failover", "failover-mode", "replication",
            "member", "user", "check", "lost", "backup", "restore", "export", "import", "bench"]
FAMILIES = {
    "session": ["create", "get", "set", "del", "incr", "save", "touch", "rotate", "end", "list",
                "revoke", "end-all", "events", "lock", "extend-lock", "unlock"],
    "lock": ["acquire", "extend", "release", "check"],
    "space": ["set", "list", "remove"],
    "user": ["add", "set", "passwd", "list", "remove"],
    "limit": ["take", "peek", "reset"],
    "queue": ["put", "take", "ack", "nack", "extend", "peek", "stats", "config", "list", "redrive",
              "purge", "delete"],
    "member": ["list", "remove"],
}
ID = "0123456789abcdef" * 3


@pytest.fixture
def tool():
    """Runs the tool against a port that refuses connections."""
    port = Port()
    yield lambda *words, **options: run_program(
        "holdfast", "--server", port.address, "--timeout", "100ms", *words, **options)
    port.close()


def assert_fails(result, status, cause):
    assert (result.returncode, result.stdout) == (status, "")
    assert re.fullmatch(r"holdfast: .+\n", result.stderr) and cause in result.stderr
    assert ID[:24] not in result.stderr


def commands_in(help_text):
    listed = help_text.split("Commands:\n")[1].split("\n\n")[0]
    return re.findall(r"^  ([\w-]+)", listed, re.MULTILINE)


def test_every_command_has_help_and_the_manual_has_every_option(tool):
    overview = tool("--help")
    assert (overview.returncode, overview.stdout) == (0, tool("help").stdout)
    assert commands_in(overview.stdout) == [*COMMANDS, "help"]

    manual = (ROOT / "docs/tool.md").read_text()
    commands = list(COMMANDS)
    for family, members in FAMILIES.items():
        assert commands_in(tool(family, "--help").stdout) == members
        commands += [f"{family} {member}" for member in members]
    for command in commands:
        result = tool(*command.split(), "--help")
        assert (result.returncode, result.stdout) == (0, tool("help", *command.split()).stdout)
        assert result.stdout.startswith(f"Usage: holdfast {command} ") and f"`{command}" in manual
        for option in re.findall(r"^  (--[\w-]+)", result.stdout, re.MULTILINE):
            assert option in manual


def test_an_option_takes_a_value_in_every_command_or_in_none(tool):
    """Or it could not be told from an operand before the command is known."""
    commands = [[name] for name in COMMANDS if name not in FAMILIES]
    commands += [[family, member] for family, members in FAMILIES.items() for member in members]
    options = {(name, bool(value)) for command in commands for name, value in re.findall(
        r"^  (--[\w-]+)( \S)?", tool("help", *command).stdout, re.MULTILINE)}
    assert len(options) == len(dict(options)) > 40


def test_the_version_is_the_servers(tool):
    assert tool("--version").stdout.split() == [
        "holdfast", run_program("holdfast-server", "--version").stdout.split()[-1]]


@pytest.mark.parametrize("words, cause", [
    ([], "no command"),
    (["fetch"], "unknown command 'fetch'"),
    (["a\nb"], "unknown command 'a?b'"),
    (["help", "fetch"], "unknown command 'fetch'"),
    (["get"], "holdfast get KEY"),
    (["get", "a", "b"], "too many"),
    (["set", "a", "b", "c", "d", "e"], "too many"),
    (["get", "-k"], "put -- before"),
    (["get", "k", "--ttl", "1s"], "get does not take --ttl"),
    (["get", "k", "--json=yes"], "takes no value"),
    (["get", "k", "--raw", "--json"], "exclude"),
    (["get", "a=b=", "--key-base64"], "not base64"),
    (["get", "abc", "--key-base64"], "not base64"),
    (["get", "k", "--timeout", "0"], "--timeout"),
    (["get", "k", "--server", "no-port"], "HOST:PORT"),
    (["get", "k", "--secret-file", "/dev/null"], "--secret-file"),
    (["set", "k"], "--stdin"),
    (["set", "k", "v", "--stdin"], "one value"),
    (["set", "k", "v", "--ttl"], "needs a value"),
    (["set", "k", "v", "--ttl", "--json"], "needs a value"),
    (["set", "k", "v", "--ttl", "30"], "30s"),
    (["set", "k", "v", "--ttl", "0"], "at least 1ms"),
    (["set", "k", "v", "--ttl", "1s", "--keep-ttl"], "exclude"),
    (["set", "k", "v", "--if-absent", "--if-present"], "exclude"),
    (["del", "k", "--if-version", "7"], "not a version"),
    (["incr", "k", "1.5"], "integer"),
    (["incr", "k", str(2 ** 63)], "integer"),
    (["failover", "--to", ""], "--to is empty"),
    (["replication", "fast"], "sync or async"),
    (["member", "show"], "member --help"),
    (["member", "remove"], "member remove ID"),
    (["failover", "--yes"], "--force"),
    (["failover-mode", "sometimes"], "auto or manual"),
    (["session"], "holdfast session --help"),
    (["session", "fetch"], "unknown command 'session fetch'"),
    (["session", "get"], "holdfast session get ID [FIELD]"),
    (["session", "get", ID, "--raw"], "needs a field"),
    (["session", "get", ID, "--user", "u"], "session get does not take --user"),
    (["session", "set", ID], "too few"),
    (["session", "set", ID, "a=1", "b"], "field 2 has no '='"),
    (["session", "set", ID, "=1"], "field 1 has no name"),
    (["session", "set", ID, "a=1", "--if-version", "0.0"], "version 0.0"),
    (["session", "set", ID, "a=1", "--fence", "0"], "not a token"),
    (["session", "save", ID, "a=1"], "not a version"),
    (["session", "incr", ID, "n", "one"], "integer"),
    (["session", "create", "--user", ""], "--user is empty"),
    (["session", "create", "--idle", "0"], "--idle is out of range: give 1ms to 3653d"),
    (["session", "create", "--absolute", "12"], "--absolute: '12' is not a duration"),
    (["session", "create", "--cap", "1"], "--cap needs --user"),
    (["session", "create", "--user", "u", "--cap", "1025"], "1 to 1024"),
    (["session", "create", "--user", "u", "--refuse-at-cap"], "needs --cap"),
    (["session", "rotate", ID, "--grace", "61m"], "0ms to 1h"),
    (["session", "rotate", ID, "--grace", "1s", "--user", "u"], "exclude"),
    (["session", "list"], "session list needs --user"),
    (["session", "end-all", "--user", "u", "--except", " "], "--except is empty"),
    (["session", "events", "--from", ""], "--from is empty"),
    (["lock", "acquire", "n", "--lease", "25h"], "1ms to 24h"),
    (["lock", "acquire", "n", "--wait", "2h"], "--wait"),
    (["lock", "release", "n", str(2 ** 63)], "not a token"),
    (["--lease", "0", "lock", "acquire", "n"], "--lease is out of range"),
    (["user", "add", "u", "--generate"], "needs --roles ROLES: see `holdfast help user add`"),
    (["user", "add", "u", "--roles", "read"], "either --new-password-file FILE or --generate"),
    (["user", "add", "u", "--roles", "root", "--generate"], "unknown role"),
    (["user", "set", "u"], "nothing to change"),
    (["user", "set", "u", "--prefix", ""], "--prefix is empty"),
    (["user", "set", "u", "--prefix", "shop:*"], "no pattern"),
    (["user", "passwd", "u", "--drop-old", "--generate"], "give it alone"),
    (["--login", "u", "get", "k"], "has no password"),
    (["space", "set", "cache:*"], "no pattern"),
    (["space", "set", "c", "--max-data", "lots"], "--max-data: 'lots' is not a size: write it"),
    (["space", "set", "c", "--max-data", "-1"], "not a size"),
    (["space", "set", "c", "--evict", "oldest"], "lru, lfu, random or none"),
    (["space", "set", "c", "--slack", "60"], "--slack: '60' is not a duration"),
    (["limit", "take", "k"], "like --rate 10/s"),
    (["limit", "take", "k", "--rate"], "write --rate RATE"),
    (["limit", "take", "k", "--rate", "10"], "--rate: '10' is not a rate: write it like 10/s"),
    (["limit", "take", "k", "--rate", "0/s"], "10/s"),
    (["limit", "take", "k", "--rate", "1/s", "--cost", "-1"], "25MB"),
    (["limit", "take", "k", "--rate", "1/s", "--burst", "5"], "--burst needs --smooth"),
    (["limit", "take", "k", "--rate", "1/s", "--smooth", "--burst", "0"], "at least 1"),
    (["limit", "take", "k", "--rate", "1/s", "--rate", "9/m"], "--rate is given twice"),
    (["limit", "take", "a", "b", "--rate", "1/s"], "limit 1: --rate is missing"),
    (["limit", "take", "a", "--rate", "1/s", "b", "--rate", "1/x"], "limit 2: --rate: '1/x'"),
    (["queue", "put", "q"], "--stdin or --lines"),
    (["queue", "put", "q", "body", "--lines"], "from one place"),
    (["queue", "put", "q", "body", "--delay", "10"], "30s"),
    (["queue", "put", "q", "body", "--delay", "367d"], "0ms to 366d"),
    (["queue", "take", "q", "--lease", "0"], "1ms to 24h"),
    (["queue", "take", "q", "--count", "1001"], "1 to 1000"),
    (["queue", "take", "q", "--count", "2", "--raw"], "one body"),
    (["queue", "ack", "q"], "queue ack NAME RECEIPT"),
    (["queue", "extend", "q", "r", "--lease", "soon"], "not a duration"),
    (["queue", "config", "q", "--max-attempts", "many"], "like 5"),
    (["bench", "--rate"], "write --rate N"),
    # An id in the wrong place is not repeated.
    ([ID], "unknown command '***'"),
    (["session", ID, "get"], "unknown command 'session ***'"),
    (["session", "x" * 30 + ID], "unknown command"),
    (["session", "end", "--" + ID], "unknown option"),
    (["session", "rotate", "--grace", ID, ID], "not a duration"),
    (["session", "unlock", "7", ID], "not a token"),
    (["session", "end", ID, "--secret-file", ID], "--secret-file"),
])
def test_wrong_usage_is_one_line_and_status_2(tool, words, cause):
    assert_fails(tool(*words), 2, cause)


@pytest.mark.parametrize("words", [
    ["get", "k"], ["del", "k"], ["scan", "--json"], ["status"], ["session", "create"],
    ["session", "get", ID], ["session", "get", "malformed"], ["session", "rotate", ID],
    ["session", "end", ID], ["session", "list", "--user", "u", "--json"],
    ["session", "events", "--json"], ["lock", "acquire", "n"], ["space", "remove", "p"],
    ["limit", "take", "k", "--rate", "1/s", "--json"], ["queue", "take", "q"],
    ["queue", "ack", "q", "r", "--json"], ["queue", "list"]])
def test_an_outage_is_a_failure_and_never_not_found(tool, words):
    assert_fails(tool(*words), 3, "Connection refused")


@pytest.mark.parametrize("words, limit", [
    (["session", "create", "--user", "u" * 257], "256"),
    (["session", "create", *(f"f{i}=" for i in range(1025))], "1024"),
    (["session", "create", *(f"f{i}={'v' * 100_000}" for i in range(3))], "262144"),
    (["session", "set", ID, "f" * 1025 + "=v"], "1024"),
    (["lock", "acquire", "n" * 1025], "1024"),
])
def test_what_is_past_a_limit_is_refused_without_a_member(tool, words, limit):
    assert_fails(tool(*words), 3, f"at most {limit}")


@pytest.mark.parametrize("words", [
    ["set", "k", "--stdin"], ["queue", "put", "q", "--stdin"], ["queue", "put", "q", "--lines"]])
def test_endless_input_is_refused(tool, words):
    with open("/dev/zero", "rb") as endless:
        assert_fails(tool(*words, stdin=endless), 3, "too large")


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "wb") as full:
        result = subprocess.run([program("holdfast"), "--help"], stdout=full,
                                stderr=subprocess.PIPE, text=True)
    assert result.returncode == 3 and "No space left" in result.stderr
