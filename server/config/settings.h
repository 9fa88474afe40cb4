/* The table of settings. Flags, variables, the config file, defaults, --help and
 * docs/settings.md all come from it. Private to this folder. Threads: any. */
#pragma once

#include "server/config/config.h"

#define HF_VARIABLE_PREFIX "HOLDFAST_"

enum {
    HF_SETTING_NAME_LIMIT = 40
};

/* Each overrules those before it. */
enum hf_source {
    HF_SOURCE_DEFAULT,
    HF_SOURCE_FILE,
    HF_SOURCE_VARIABLE,
    HF_SOURCE_FLAG
};

/* In the order of --help. */
enum hf_setting_id {
    HF_SETTING_ID,
    HF_SETTING_DATA,
    HF_SETTING_LISTEN,
    HF_SETTING_ADVERTISE,
    HF_SETTING_MEMBERS,
    HF_SETTING_JOIN,
    HF_SETTING_WITNESS,
    HF_SETTING_NON_VOTING,
    HF_SETTING_REPLICATION,
    HF_SETTING_FAILOVER,
    HF_SETTING_MIN_COPIES,
    HF_SETTING_GROUP,
    HF_SETTING_SECRET_FILE,
    HF_SETTING_CLIENT_PASSWORD_FILE,
    HF_SETTING_USERS_ONLY,
    HF_SETTING_NO_CLIENT_AUTH,
    HF_SETTING_TLS_CERT_FILE,
    HF_SETTING_TLS_KEY_FILE,
    HF_SETTING_TLS_CA_FILE,
    HF_SETTING_TLS_CLIENT_CERTS,
    HF_SETTING_MAX_LAG,
    HF_SETTING_REQUEST_TIMEOUT,
    HF_SETTING_MAX_RUN_TIME,
    HF_SETTING_MAX_SCRIPT_MEMORY,
    HF_SETTING_MAX_VALUE,
    HF_SETTING_MAX_DATA,
    HF_SETTING_MAX_CLIENTS,
    HF_SETTING_MAX_CLIENT_MEMORY,
    HF_SETTING_SHEDDING,
    HF_SETTING_SHED_TARGET,
    HF_SETTING_CHECKPOINT_SIZE,
    HF_SETTING_KEY_CACHE_SIZE,
    HF_SETTING_READ_AHEAD,
    HF_SETTING_LOG_RETENTION,
    HF_SETTING_REPAIR,
    HF_SETTING_SCRUB_RATE,
    HF_SETTING_SCRUB_INTERVAL,
    HF_SETTING_HTTP,
    HF_SETTING_SLOW_REQUEST,
    HF_SETTING_DRAIN_DELAY,
    HF_SETTING_LOG_FORMAT,

    HF_SETTING_CONFIG, /* No file can give this, and only a flag those after it. */
    HF_SETTING_CHECK_CONFIG,
    HF_SETTING_CHECK,
    HF_SETTING_INIT,
    HF_SETTING_HELP,
    HF_SETTING_VERSION,
    HF_SETTING_COUNT
};

struct hf_setting {
    const char *name;
    const char
        *argument; /* What --help calls the value. NULL for a switch. FILE and DIR are paths. */
    const char *default_text; /* NULL if there is none. */
    const char *help;
    const char *details; /* Markdown that follows the help in the reference. May be NULL. */

    /* Stores the value of `text` in `field`, which is `offset` bytes into a struct hf_config.
     * `text` does not last. NULL for a switch, which says all by being given. */
    enum hf_status (*parse)(const char *text, void *field, struct hf_error *err);
    size_t offset;

    /* Of a uint64_t field, written as a user would. Both are NULL for any other. */
    struct {
        const char *least;
        const char *most;
    } range;
};

extern const struct hf_setting hf_settings[HF_SETTING_COUNT];

struct hf_spelling {
    char text[sizeof(HF_VARIABLE_PREFIX) + HF_SETTING_NAME_LIMIT];
};

/* HOLDFAST_MAX_LAG for max-lag. */
struct hf_spelling hf_setting_variable(const struct hf_setting *setting);

/* max-lag for MAX_LAG. One that is too long for a setting stays so, but is cut. */
struct hf_spelling hf_spell_as_flag(struct hf_slice typed);

bool hf_setting_may_come_from(const struct hf_setting *setting, enum hf_source source);

/* NULL if no setting has exactly that name. */
const struct hf_setting *hf_setting_find(struct hf_slice name);

/* The setting that a wrong name was probably meant to be, or NULL if none is near. */
const struct hf_setting *hf_setting_nearest(struct hf_slice name, enum hf_source source);
