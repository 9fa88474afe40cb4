/* Every option, and every command or family of commands. Parsing and help both come from here. */
#include "base/address.h"
#include "client/cli/bench.h"
#include "client/cli/check.h"
#include "client/cli/data.h"
#include "client/cli/group.h"
#include "client/cli/import.h"
#include "client/cli/lost.h"

const struct tool_option tool_options[OPTION_COUNT] = {
    [OPTION_SERVER] = {"--server", "HOST:PORT,...",
                       "the members, or a URL (default " HF_DEFAULT_ADDRESS ")"},
    [OPTION_SECRET_FILE] = {"--secret-file", "FILE", "the group's secret, which opens everything"},
    [OPTION_PASSWORD_FILE] = {"--password-file", "FILE",
                              "the client password, which opens the data"},
    [OPTION_TIMEOUT] = {"--timeout", "DURATION", "how long a request may take (default 5s)"},
    [OPTION_JSON] = {"--json", NULL, "print the result as JSON"},
    [OPTION_HELP] = {"--help", NULL, "show the help"},
    [OPTION_VERSION] = {"--version", NULL, "show the tool's release"},
    [OPTION_TTL] = {"--ttl", "DURATION", "expire after this long, like 90s, 30m or 12h"},
    [OPTION_KEEP_TTL] = {"--keep-ttl", NULL, "keep the deadline that the key has"},
    [OPTION_IF_ABSENT] = {"--if-absent", NULL, "only if the key does not exist"},
    [OPTION_IF_PRESENT] = {"--if-present", NULL, "only if the key exists"},
    [OPTION_IF_VERSION] = {"--if-version", "VERSION", "only at this version, from `get --json`"},
    [OPTION_STDIN] = {"--stdin", NULL, "take the value from standard input, byte for byte"},
    [OPTION_RAW] = {"--raw", NULL, "add no newline to the value"},
    [OPTION_KEY_BASE64] = {"--key-base64", NULL, "the key or prefix is given in base64"},
    [OPTION_TO] = {"--to", "ID", "the member that takes over"},
    [OPTION_FORCE] = {"--force", NULL, "go on without a majority, which can lose writes"},
    [OPTION_YES] = {"--yes", NULL, "with --force: the missing members are off, so do not ask"},
    [OPTION_USER] = {"--user", "U", "the user's name"},
    [OPTION_IDLE] = {"--idle", "DURATION", "expire when unused for this long (default 30m)"},
    [OPTION_ABSOLUTE] = {"--absolute", "DURATION",
                         "expire after this long, used or not (default 12h)"},
    [OPTION_GRACE] = {"--grace", "DURATION", "how long the old id still works (default 0)"},
    [OPTION_CAP] = {"--cap", "N", "end the user's oldest sessions, leaving at most N"},
    [OPTION_REFUSE_AT_CAP] = {"--refuse-at-cap", NULL, "with --cap: end none, and exit 1 instead"},
    [OPTION_NO_TOUCH] = {"--no-touch", NULL, "do not renew the idle timeout"},
    [OPTION_FENCE] = {"--fence", "TOKEN", "only while this token holds the session's lock"},
    [OPTION_EXCEPT] = {"--except", "ID", "spare this session"},
    [OPTION_FROM] = {"--from", "POSITION", "start after this event, or `now`"},
    [OPTION_FOLLOW] = {"--follow", NULL, "go on with what happens next, until Ctrl-C"},
    [OPTION_LEASE] = {"--lease", "DURATION", "the lock lapses after this long (default 30s)"},
    [OPTION_WAIT] = {"--wait", "DURATION", "for a lock (default 0), check (5m) or outage (30s)"},
    [OPTION_STATE] = {"--state", "FILE", "remember what was copied, for the next import"},
    [OPTION_SOURCE_PASSWORD_FILE] = {"--source-password-file", "FILE", "the source's password"},
    [OPTION_WORKLOAD] = {"--workload", "NAME", "only writes, reads, views or latency"},
    [OPTION_KEYS] = {"--keys", "N", "how many keys to use (default 10000)"},
    [OPTION_VALUE_SIZE] = {"--value-size", "SIZE", "of each value, up to 1MiB (default 512)"},
    [OPTION_CONNECTIONS] = {"--connections", "N", "how many to use at once (default 50)"},
    [OPTION_PIPELINE] = {"--pipeline", "N", "requests that are sent together (default 1)"},
    [OPTION_RATE] = {"--rate", "N", "requests a second (default: as many as it can)"},
    [OPTION_DURATION] = {"--duration", "DURATION", "of each test (default 2s)"},
    [OPTION_THROUGH] = {"--through", "HOST:PORT", "use this member instead of the primary"},
};

static const struct command member_commands[] = {
    {
        .name = "member list",
        .operands = "",
        .summary = "List the members",
        .details = "Shows each member's id, address, role and lag.",
        .run = run_member_list,
    },
    {
        .name = "member remove",
        .operands = "ID",
        .fewest_operands = 1,
        .most_operands = 1,
        .summary = "Remove a member, running or not",
        .details = "The primary hands over first. A member that is running exits, and its data\n"
                   "directory cannot be started again.",
        .run = run_member_remove,
    },
    {0},
};

const struct command commands[] = {
    {
        .name = "get",
        .operands = "KEY",
        .fewest_operands = 1,
        .most_operands = 1,
        .options = TAKES(OPTION_RAW) | TAKES(OPTION_KEY_BASE64),
        .summary = "Print a key's value",
        .details = "With --json, its version and time left too. Exits 1 if there is no such key.",
        .prepare = prepare_get,
        .run = run_get,
    },
    {
        .name = "set",
        .operands = "KEY VALUE",
        .fewest_operands = 1,
        .most_operands = 2,
        .options = TAKES(OPTION_TTL) | TAKES(OPTION_KEEP_TTL) | TAKES(OPTION_IF_ABSENT) |
                   TAKES(OPTION_IF_PRESENT) | TAKES(OPTION_IF_VERSION) | TAKES(OPTION_STDIN) |
                   TAKES(OPTION_KEY_BASE64),
        .summary = "Store a value",
        .details = "Without --ttl or --keep-ttl the key does not expire. With --stdin, leave out\n"
                   "VALUE. Exits 1 if a condition is false.",
        .prepare = prepare_set,
        .run = run_set,
    },
    {
        .name = "del",
        .operands = "KEY",
        .fewest_operands = 1,
        .most_operands = 1,
        .options = TAKES(OPTION_IF_VERSION) | TAKES(OPTION_KEY_BASE64),
        .summary = "Delete a key",
        .details = "Exits 1 if there is no such key, or if it has another version.",
        .prepare = prepare_key,
        .run = run_del,
    },
    {
        .name = "incr",
        .operands = "KEY [DELTA]",
        .fewest_operands = 1,
        .most_operands = 2,
        .options = TAKES(OPTION_TTL) | TAKES(OPTION_KEY_BASE64),
        .summary = "Add to a counter and print the sum",
        .details = "DELTA is 1 unless given, and may be negative. A missing key counts as 0.\n"
                   "--ttl applies only if this creates the key.",
        .prepare = prepare_incr,
        .run = run_incr,
    },
    {
        .name = "ttl",
        .operands = "KEY",
        .fewest_operands = 1,
        .most_operands = 1,
        .options = TAKES(OPTION_KEY_BASE64),
        .summary = "Print the seconds that a key has left",
        .details = "Rounds up, and prints `none` for a key that does not expire. --json gives\n"
                   "milliseconds. Exits 1 if there is no such key.",
        .prepare = prepare_key,
        .run = run_ttl,
    },
    {
        .name = "scan",
        .operands = "[PREFIX]",
        .most_operands = 1,
        .options = TAKES(OPTION_KEY_BASE64),
        .summary = "List the keys that start with a prefix",
        .details = "Prints one key a line. A key that is not plain text is in double quotes, with\n"
                   "\\xHH for its other bytes. --timeout applies to each page of keys.",
        .prepare = prepare_key,
        .run = run_scan,
    },
    {
        .name = "session",
        .operands = "COMMAND",
        .summary = "Create, read, change, list and end sessions",
        .details = "An id that is unknown, malformed, ended or expired gives exit status 1.",
        .family = session_commands,
    },
    {
        .name = "lock",
        .operands = "COMMAND",
        .summary = "Acquire, extend and release locks",
        .details = "A lock outlives the tool: it is held until it is released or its lease ends.",
        .family = lock_commands,
    },
    {
        .name = "status",
        .operands = "",
        .summary = "Show the members, and which failures they survive",
        .details = "Shows the primary's view, or another member's if the primary does not answer.\n"
                   "Exits 3, after printing, if there is no primary.",
        .run = run_status,
    },
    {
        .name = "failover",
        .operands = "",
        .options = TAKES(OPTION_TO) | TAKES(OPTION_FORCE) | TAKES(OPTION_YES),
        .summary = "Make another member the primary",
        .details =
            "Without --to, the secondary that is furthest along takes over. Nothing is\n"
            "lost, except with --force, which is for a group that has lost its majority: it\n"
            "shows what may be lost, and asks first. Returns once the new primary serves.",
        .prepare = prepare_failover,
        .run = run_failover,
    },
    {
        .name = "failover-mode",
        .operands = "auto|manual",
        .fewest_operands = 1,
        .most_operands = 1,
        .summary = "Choose whether the group fails over by itself",
        .details = "Under manual failover the primary changes only by `holdfast failover`.",
        .prepare = prepare_failover_mode,
        .run = run_failover_mode,
    },
    {
        .name = "replication",
        .operands = "sync|async",
        .fewest_operands = 1,
        .most_operands = 1,
        .summary = "Switch the group's replication mode",
        .details = "In sync mode a failover loses no acknowledged write. In async mode writes are\n"
                   "acknowledged sooner, and a failover can lose the last --max-lag of them.",
        .prepare = prepare_replication,
        .run = run_replication,
    },
    {
        .name = "member",
        .operands = "COMMAND",
        .summary = "List and remove members",
        .details = "To add or replace one, start it with `holdfast-server --join`.",
        .family = member_commands,
    },
    {
        .name = "check",
        .operands = "",
        .options = TAKES(OPTION_WAIT),
        .summary = "Compare the members' data, while they serve",
        .details =
            "Each member digests all that it stores as of one entry of the log. Exits 1 if a\n"
            "member differs or is damaged, and 3 if one is down or did not finish.",
        .prepare = prepare_check,
        .run = run_check,
    },
    {
        .name = "lost",
        .operands = "DIR|FILE",
        .fewest_operands = 1,
        .most_operands = 1,
        .summary = "List the writes that a failover lost",
        .details = "Reads the file `lost-writes` of a member's data directory, or a copy of it,\n"
                   "and asks no member. A line for each change, oldest first: time, position,\n"
                   "`lost` or `maybe`, database, operation, key, and then the rest.",
        .run = run_lost,
    },
    {
        .name = "import",
        .operands = "URL",
        .fewest_operands = 1,
        .most_operands = 1,
        .options = TAKES(OPTION_FOLLOW) | TAKES(OPTION_STATE) | TAKES(OPTION_WAIT) |
                   TAKES(OPTION_SOURCE_PASSWORD_FILE),
        .summary = "Copy the keys of a running Redis or Valkey",
        .details =
            "URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]. Copies strings, hashes\n"
            "and sets with their deadlines, from every database unless one is named, and\n"
            "lists what it skips. With --follow it keeps up with changes; Ctrl-C or SIGTERM\n"
            "then makes it catch up and exit 0.",
        .prepare = prepare_import,
        .run = run_import,
    },
    {
        .name = "bench",
        .operands = "",
        .options = TAKES(OPTION_WORKLOAD) | TAKES(OPTION_KEYS) | TAKES(OPTION_VALUE_SIZE) |
                   TAKES(OPTION_CONNECTIONS) | TAKES(OPTION_PIPELINE) | TAKES(OPTION_RATE) |
                   TAKES(OPTION_DURATION) | TAKES(OPTION_THROUGH),
        .summary = "Measure the group's throughput and latency",
        .details =
            "Runs writes, reads, page views, and then one write and one read at a time. It\n"
            "uses keys of its own, named holdfast-bench:*, which expire, and removes them at\n"
            "the end or on Ctrl-C. Without --rate it loads the group fully, which slows other\n"
            "clients. Exits 3 if a request fails.",
        .prepare = prepare_bench,
        .run = run_bench,
    },
    {0},
};
