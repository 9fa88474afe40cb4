#include "server/config/settings.h"

#include <ctype.h>

#include "server/config/values.h"

#define FIELD(name) offsetof(struct hf_config, name)

enum {
    LONGEST_NAME = 40
};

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
            .parse = hf_value_directory,
            .offset = FIELD(data_path),
        },
    [HF_SETTING_LISTEN] =
        {
            .name = "listen",
            .argument = "HOST:PORT",
            .default_text = HF_DEFAULT_ADDRESS,
            .help = "Where to take connections. If left out, this member's place in --members.",
            .parse = hf_value_address,
            .offset = FIELD(listen),
        },
    [HF_SETTING_ADVERTISE] =
        {
            .name = "advertise",
            .argument = "HOST:PORT",
            .help = "The address that clients are told; without --members, members too.",
            .parse = hf_value_destination,
            .offset = FIELD(advertise),
        },
    [HF_SETTING_MEMBERS] =
        {
            .name = "members",
            .argument = "ID=HOST:PORT,...",
            .help = "Every founder of the group, this one included.",
            .parse = hf_value_members,
            .offset = FIELD(founding),
        },
    [HF_SETTING_JOIN] =
        {
            .name = "join",
            .argument = "HOST:PORT",
            .help = "Join the group of this member, or replace its member that has our --id.",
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
            .parse = hf_value_secret,
            .offset = FIELD(secret),
        },
    [HF_SETTING_CLIENT_PASSWORD_FILE] =
        {
            .name = "client-password-file",
            .argument = "FILE",
            .help = "Holds the password that clients log in with.",
            .parse = hf_value_password,
            .offset = FIELD(password),
        },
    [HF_SETTING_NO_CLIENT_AUTH] =
        {
            .name = "no-client-auth",
            .help = "Let whoever can connect read and write, with no login.",
        },
    [HF_SETTING_MAX_LAG] =
        {
            .name = "max-lag",
            .argument = "DURATION",
            .default_text = "1s",
            .help = "In async mode, how much of the newest writes a failover may lose.",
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
            .parse = hf_value_size,
            .offset = FIELD(checkpoint_size),
            .range = {"64KiB", "1GiB"},
        },
    [HF_SETTING_LOG_RETENTION] =
        {
            .name = "log-retention",
            .argument = "SIZE",
            .default_text = "1GiB",
            .help = "Old log kept for a member that is down; 8 times as much if it is up.",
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
            .parse = hf_value_is_auto,
            .offset = FIELD(repairs_itself),
        },
    [HF_SETTING_SCRUB_RATE] =
        {
            .name = "scrub-rate",
            .argument = "SIZE",
            .default_text = "4MiB",
            .help = "How much the search for damage reads in a second. 0 turns it off.",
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
    [HF_SETTING_CHECK] =
        {
            .name = "check",
            .argument = "DIR",
            .help = "Verify a stopped member. Exits 0 if sound, 1 if damaged, 3 if unchecked.",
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

const struct hf_setting *hf_setting_find(struct hf_slice name)
{
    for (size_t i = 0; i < HF_SETTING_COUNT; i++) {
        if (hf_slice_equal(name, hf_slice_of_text(hf_settings[i].name)))
            return &hf_settings[i];
    }
    return NULL;
}

/* Levenshtein's distance, blind to the letter case of `typed`. */
static size_t edit_distance(struct hf_slice typed, const char *name)
{
    size_t row[LONGEST_NAME + 1];
    HF_ASSERT(typed.size <= LONGEST_NAME);
    for (size_t i = 0; i <= typed.size; i++)
        row[i] = i;
    for (; *name != '\0'; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= typed.size; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed.data[i - 1]) != *name);
            diagonal = row[i];
            row[i] = hf_min(replaced, hf_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[typed.size];
}

/* Whether `typed` is `name` cut short, or starts at one of its words, like "password". */
static bool is_part_of(struct hf_slice typed, const char *name)
{
    for (const char *at = name; *at != '\0'; at++) {
        if ((at == name || at[-1] == '-') && strncasecmp(at, typed.data, typed.size) == 0)
            return true;
    }
    return false;
}

/* Lower is nearer, and SIZE_MAX is unrelated. */
static size_t remoteness(struct hf_slice typed, const char *name)
{
    size_t distance = edit_distance(typed, name);
    bool extends_name = hf_slice_starts_with(typed, hf_slice_of_text(name));
    bool mistyped = distance <= (strlen(name) + 2) / 3;
    return mistyped || extends_name || is_part_of(typed, name) ? distance : SIZE_MAX;
}

const struct hf_setting *hf_setting_nearest(struct hf_slice name)
{
    if (name.size == 0 || name.size > LONGEST_NAME)
        return NULL;
    const struct hf_setting *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < HF_SETTING_COUNT; i++) {
        size_t candidate = remoteness(name, hf_settings[i].name);
        if (candidate < least) {
            least = candidate;
            nearest = &hf_settings[i];
        }
    }
    return nearest;
}

static uint64_t parse_bound(const struct hf_setting *setting, const char *text)
{
    uint64_t bound = 0;
    enum hf_status status = setting->parse(text, &bound, NULL);
    HF_ASSERT(status == HF_OK);
    return bound;
}

static enum hf_status apply(const struct hf_setting *setting, const char *text,
                            struct hf_config *config, struct hf_error *err)
{
    void *field = (char *)config + setting->offset;
    enum hf_status status = setting->parse(text, field, err);
    if (status != HF_OK || setting->range.least == NULL)
        return status;
    uint64_t value = *(const uint64_t *)field;
    if (value < parse_bound(setting, setting->range.least) ||
        value > parse_bound(setting, setting->range.most))
        return hf_fail(err, HF_INVALID, "'%s' is out of range: choose from %s to %s", text,
                       setting->range.least, setting->range.most);
    return HF_OK;
}

enum hf_status hf_settings_apply(const struct hf_given *given, struct hf_config *config,
                                 struct hf_error *err)
{
    for (size_t i = 0; i < HF_SETTING_COUNT; i++) {
        const struct hf_setting *setting = &hf_settings[i];
        const char *text = given->text[i] != NULL ? given->text[i] : setting->default_text;
        if (text == NULL || setting->parse == NULL)
            continue;
        enum hf_status status = apply(setting, text, config, err);
        if (status != HF_OK) {
            hf_error_wrap(err, "--%s", setting->name);
            return status;
        }
    }
    return HF_OK;
}
