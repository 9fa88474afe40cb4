#include "server/config/settings.h"

#include "server/config/values.h"

#define FIELD(name) offsetof(struct hf_config, name)

const struct hf_setting hf_settings[HF_SETTING_COUNT] = {
    [HF_SETTING_ID] =
        {
            .name = "id",
            .argument = "ID",
            .default_text = "a",
            .help = "This member's id. If left out, the id that --members has for --listen.",
            .parse = hf_value_name,
            .offset = FIELD(id),
        },
    [HF_SETTING_DATA] =
        {
            .name = "data",
            .argument = "DIR",
            .default_text = "./holdfast-data",
            .help = "This member's data directory, which is created if it is missing.",
            .details = "See [what it holds](server.md#the-data-directory).",
            .parse = hf_value_directory,
            .offset = FIELD(data_path),
        },
    [HF_SETTING_LISTEN] =
        {
            .name = "listen",
            .argument = "HOST:PORT",
            .default_text = HF_DEFAULT_ADDRESS,
            .help = "Where to take connections. If left out, this member's place in --members.",
            .details = "A name stands for its first address.",
            .parse = hf_value_address,
            .offset = FIELD(listen),
        },
    [HF_SETTING_ADVERTISE] =
        {
            .name = "advertise",
            .argument = "HOST:PORT",
            .help = "The address that clients are told; without --members, members too.",
            .details = "For NAT and containers.",
            .parse = hf_value_destination,
            .offset = FIELD(advertise),
        },
    [HF_SETTING_MEMBERS] =
        {
            .name = "members",
            .argument = "ID=HOST:PORT,...",
            .help = "Every founder of the group, this one included.",
            .details = "Up to 15, each at the address where the others reach it.",
            .parse = hf_value_members,
            .offset = FIELD(founding),
        },
    [HF_SETTING_JOIN] =
        {
            .name = "join",
            .argument = "HOST:PORT",
            .help = "Join the group of this member, or replace its member that has our --id.",
            .details = "See [changing the members](server.md#changing-the-members). Needs `--id`, "
                       "`--listen` unless that member is on loopback, and `--advertise` on a "
                       "wildcard address.",
            .parse = hf_value_destination,
            .offset = FIELD(join),
        },
    [HF_SETTING_WITNESS] =
        {
            .name = "witness",
            .help = "With --join: vote and keep a copy, but lead only until another can.",
        },
    [HF_SETTING_NON_VOTING] =
        {
            .name = "non-voting",
            .help = "With --join: keep a copy, but never vote, lead or slow a commit.",
        },
    [HF_SETTING_REPLICATION] =
        {
            .name = "replication",
            .argument = "sync|async",
            .default_text = "sync",
            .help = "A new group's mode. Afterwards, 'holdfast replication' changes it.",
            .parse = hf_value_mode,
            .offset = FIELD(founding.mode),
        },
    [HF_SETTING_FAILOVER] =
        {
            .name = "failover",
            .argument = "auto|manual",
            .default_text = "auto",
            .help = "Who changes a new group's primary. Afterwards: 'holdfast failover-mode'.",
            .details = "See [manual failover](server.md#manual-failover).",
            .parse = hf_value_failover,
            .offset = FIELD(founding.failover),
        },
    [HF_SETTING_MIN_COPIES] =
        {
            .name = "min-copies",
            .argument = "COUNT",
            .default_text = "1",
            .help = "With 2, a lone member or a degraded pair refuses writes.",
            .parse = hf_value_count,
            .offset = FIELD(min_copies),
            .range = {"1", "2"},
        },
    [HF_SETTING_GROUP] =
        {
            .name = "group",
            .argument = "NAME",
            .default_text = "holdfast",
            .help = "The group's name, the same on every member.",
            .parse = hf_value_name,
            .offset = FIELD(group_name),
        },
    [HF_SETTING_SECRET_FILE] =
        {
            .name = "secret-file",
            .argument = "FILE",
            .help = "Holds the secret of members and operators: at least 16 bytes.",
            .details = "At most 1024. See [access](server.md#access).",
            .parse = hf_value_path,
            .offset = FIELD(secret_path),
        },
    [HF_SETTING_CLIENT_PASSWORD_FILE] =
        {
            .name = "client-password-file",
            .argument = "FILE",
            .help = "Holds the password that clients log in with.",
            .details = "1 to 1024 bytes.",
            .parse = hf_value_path,
            .offset = FIELD(password_path),
        },
    [HF_SETTING_USERS_ONLY] =
        {
            .name = "users-only",
            .help = "Clients log in as users, with no shared password. Needs --secret-file.",
            .details = "See [users](users.md).",
        },
    [HF_SETTING_NO_CLIENT_AUTH] =
        {
            .name = "no-client-auth",
            .help = "Let whoever can connect read and write, with no login.",
        },
    [HF_SETTING_TLS_CERT_FILE] =
        {
            .name = "tls-cert-file",
            .argument = "FILE",
            .help = "This member's certificate. With it, the port speaks only TLS.",
            .details = "See [TLS](tls.md).",
            .parse = hf_value_path,
            .offset = FIELD(tls_cert_path),
        },
    [HF_SETTING_TLS_KEY_FILE] =
        {
            .name = "tls-key-file",
            .argument = "FILE",
            .help = "The certificate's private key.",
            .parse = hf_value_path,
            .offset = FIELD(tls_key_path),
        },
    [HF_SETTING_TLS_CA_FILE] =
        {
            .name = "tls-ca-file",
            .argument = "FILE",
            .help = "The authorities that sign members' and clients' certificates.",
            .parse = hf_value_path,
            .offset = FIELD(tls_ca_path),
        },
    [HF_SETTING_TLS_CLIENT_CERTS] =
        {
            .name = "tls-client-certs",
            .argument = "off|required",
            .default_text = "off",
            .help = "Whether whoever connects must show a certificate.",
            .parse = hf_value_is_required,
            .offset = FIELD(requires_client_certs),
        },
    [HF_SETTING_MAX_LAG] =
        {
            .name = "max-lag",
            .argument = "DURATION",
            .default_text = "1s",
            .help = "In async mode, how much of the newest writes a failover may lose.",
            .details = "In both modes, writes wait while an uncommitted one is older than this.",
            .parse = hf_value_duration,
            .offset = FIELD(max_lag_ms),
            .range = {"10ms", "1h"},
        },
    [HF_SETTING_REQUEST_TIMEOUT] =
        {
            .name = "request-timeout",
            .argument = "DURATION",
            .default_text = "2s",
            .help = "How long a request waits for a primary or a majority.",
            .details = "It then fails as *unavailable* (not applied) or *outcome unknown*.",
            .parse = hf_value_duration,
            .offset = FIELD(request_timeout_ms),
            .range = {"10ms", "1h"},
        },
    [HF_SETTING_MAX_RUN_TIME] =
        {
            .name = "max-run-time",
            .argument = "DURATION",
            .default_text = "200ms", /* Half of the shortest election timeout. */
            .help = "How long one request may run. Above 300ms it can cause an election.",
            .details = "Past the limit it is stopped, and changes nothing. Heartbeats also wait "
                       "while its changes are [applied](collections.md#limits), so a large write "
                       "can cause an election somewhat sooner.",
            .parse = hf_value_duration,
            .offset = FIELD(run_limit_ms),
            .range = {"10ms", "1m"},
        },
    [HF_SETTING_MAX_SCRIPT_MEMORY] =
        {
            .name = "max-script-memory",
            .argument = "SIZE",
            .default_text = "64MiB",
            .help = "How much memory one Lua script may take.",
            .details = "It is then [stopped](scripts.md#limits), and changes nothing.",
            .parse = hf_value_size,
            .offset = FIELD(script_memory_limit),
            .range = {"1MiB", "256MiB"}, /* cjson's sizes are ints, and it may need six times. */
        },
    [HF_SETTING_MAX_VALUE] =
        {
            .name = "max-value",
            .argument = "SIZE",
            .default_text = "16MiB",
            .help = "The largest value that a client may store.",
            .parse = hf_value_size,
            .offset = FIELD(value_limit),
            .range = {"1KiB", "16MiB"},
        },
    [HF_SETTING_MAX_DATA] =
        {
            .name = "max-data",
            .argument = "SIZE",
            .default_text = "0",
            .help = "The most that keys and values may take together; 0 for no limit.",
            .details = "See [the quota](sizing.md#the-quota).",
            .parse = hf_value_size,
            .offset = FIELD(data_limit),
            .range = {"0", "4TiB"},
        },
    [HF_SETTING_MAX_CLIENTS] =
        {
            .name = "max-clients",
            .argument = "COUNT",
            .default_text = "10000",
            .help = "How many clients may be connected to this member at once.",
            .parse = hf_value_count,
            .offset = FIELD(client_limit),
            .range = {"1", "1000000"},
        },
    [HF_SETTING_MAX_CLIENT_MEMORY] =
        {
            .name = "max-client-memory",
            .argument = "SIZE",
            .default_text = "1GiB",
            .help = "For all clients' buffers. Past it, those that hold most are closed.",
            .details = "See [memory](overload.md#memory).",
            .parse = hf_value_size,
            .offset = FIELD(client_memory_limit),
            .range = {"16MiB", "1TiB"},
        },
    [HF_SETTING_SHEDDING] =
        {
            .name = "shedding",
            .argument = "on|off",
            .default_text = "on",
            .help = "Whether an overloaded member refuses the excess, or lets it wait.",
            .details = "See [overload](overload.md).",
            .parse = hf_value_is_on,
            .offset = FIELD(sheds),
        },
    [HF_SETTING_SHED_TARGET] =
        {
            .name = "shed-target",
            .argument = "DURATION",
            .default_text = "20ms",
            .help = "How long requests may keep waiting before the excess is refused.",
            .parse = hf_value_duration,
            .offset = FIELD(shed_target_ms),
            .range = {"1ms", "10s"},
        },
    [HF_SETTING_CHECKPOINT_SIZE] =
        {
            .name = "checkpoint-size",
            .argument = "SIZE",
            .default_text = "160MiB",
            .help = "How many changes gather in memory before they move to the store.",
            .details = "They take [up to 1.5 times this](storage.md#memory). Log segments are an "
                       "eighth of it, at most 16 MiB.",
            .parse = hf_value_size,
            .offset = FIELD(checkpoint_size),
            .range = {"64KiB", "1GiB"},
        },
    [HF_SETTING_KEY_CACHE_SIZE] =
        {
            .name = "key-cache-size",
            .argument = "SIZE",
            .default_text = "280MiB",
            .help = "How large the cache of where keys lie in the store may grow.",
            .details = "The default [holds about ten million](storage.md#the-key-cache). While it "
                       "doubles, it takes half as much again.",
            .parse = hf_value_size,
            .offset = FIELD(key_cache_size),
            .range = {"64KiB", "16GiB"},
        },
    [HF_SETTING_READ_AHEAD] =
        {
            .name = "read-ahead",
            .argument = "on|off",
            .default_text = "on",
            .help = "Whether a cold read of the store also fetches the pages around it.",
            .details = "Turn it off if the store is [larger than memory](sizing.md#memory).",
            .parse = hf_value_is_on,
            .offset = FIELD(reads_ahead),
        },
    [HF_SETTING_LOG_RETENTION] =
        {
            .name = "log-retention",
            .argument = "SIZE",
            .default_text = "1GiB",
            .help = "Old log kept for a member that is down; 8 times as much if it is up.",
            .details = "A member further behind takes a full copy.",
            .parse = hf_value_size,
            .offset = FIELD(log_retention),
            .range = {"0", "1TiB"},
        },
    [HF_SETTING_REPAIR] =
        {
            .name = "repair",
            .argument = "auto|manual",
            .default_text = "auto",
            .help = "Whether a damaged member sets its files aside and refills, or stops.",
            .details = "See [repair](repair.md).",
            .parse = hf_value_is_auto,
            .offset = FIELD(repairs_itself),
        },
    [HF_SETTING_SCRUB_RATE] =
        {
            .name = "scrub-rate",
            .argument = "SIZE",
            .default_text = "4MiB",
            .help = "How much the search for damage reads in a second. 0 turns it off.",
            .details = "See [the scrub](repair.md#the-scrub).",
            .parse = hf_value_size,
            .offset = FIELD(scrub_rate),
            .range = {"0", "1GiB"},
        },
    [HF_SETTING_SCRUB_INTERVAL] =
        {
            .name = "scrub-interval",
            .argument = "DURATION",
            .default_text = "6h",
            .help = "From the start of one search for damage to that of the next.",
            .parse = hf_value_duration,
            .offset = FIELD(scrub_interval_ms),
            .range = {"10ms", "8760h"},
        },
    [HF_SETTING_DRAIN_DELAY] =
        {
            .name = "drain-delay",
            .argument = "DURATION",
            .default_text = "0",
            .help = "How long to go on serving after SIGTERM, for load balancers to notice.",
            .details = "See [stopping](server.md#stopping).",
            .parse = hf_value_duration,
            .offset = FIELD(drain_delay_ms),
            .range = {"0", "5m"},
        },
    [HF_SETTING_HTTP] =
        {
            .name = "http",
            .argument = "HOST:PORT",
            .help = "A second, read-only port for health checks, metrics and a status page.",
            .parse = hf_value_address,
            .offset = FIELD(http),
        },
    [HF_SETTING_SLOW_REQUEST] =
        {
            .name = "slow-request",
            .argument = "DURATION",
            .default_text = "20ms",
            .help = "A request that runs or waits so long goes in the slow-request log.",
            .parse = hf_value_duration,
            .offset = FIELD(slow_request_ms),
            .range = {"1ms", "1h"},
        },
    [HF_SETTING_LOG_FORMAT] =
        {
            .name = "log-format",
            .argument = "text|json",
            .default_text = "text",
            .help = "How each line of the log on standard error is written.",
            .details = "See [the log](server.md#the-log).",
            .parse = hf_value_is_json,
            .offset = FIELD(logs_json),
        },
    [HF_SETTING_CONFIG] =
        {
            .name = "config",
            .argument = "FILE",
            .help = "Take the settings that no flag or variable gives from this file.",
        },
    [HF_SETTING_CHECK_CONFIG] =
        {
            .name = "check-config",
            .help = "Check the settings, show where each comes from, and exit.",
        },
    [HF_SETTING_CHECK] =
        {
            .name = "check",
            .argument = "DIR",
            .help = "Verify a stopped member. Exits 0 if sound, 1 if damaged, 3 if unchecked.",
            .details = "See [checking](repair.md#checking-a-stopped-member).",
            .parse = hf_value_directory,
            .offset = FIELD(data_path),
        },
    [HF_SETTING_INIT] =
        {
            .name = "init",
            .help = "Prepare a new data directory, and exit.",
        },
    [HF_SETTING_HELP] =
        {
            .name = "help",
            .help = "Print this help, and exit.",
        },
    [HF_SETTING_VERSION] =
        {
            .name = "version",
            .help = "Print the version, and exit.",
        },
};
