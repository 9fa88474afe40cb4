/* The `holdfast` tool: its tables of options and commands, and what a command is given. */
#pragma once

#include <stdio.h>

#include <holdfast/holdfast.h>

#include "base/buffer.h"
#include "base/error.h"
#include "client/bench/plan.h"
#include "client/import/import.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_NO = 1, /* Not found, or the condition is false. */
    EXIT_USAGE = 2,
    EXIT_FAILED = 3
};

enum option_id {
    OPTION_SERVER,
    OPTION_SECRET_FILE,
    OPTION_PASSWORD_FILE,
    OPTION_TIMEOUT,
    OPTION_JSON,
    OPTION_HELP,
    OPTION_VERSION,
    GLOBAL_OPTION_COUNT, /* Every command takes those above. */

    OPTION_TTL = GLOBAL_OPTION_COUNT,
    OPTION_KEEP_TTL,
    OPTION_IF_ABSENT,
    OPTION_IF_PRESENT,
    OPTION_IF_VERSION,
    OPTION_STDIN,
    OPTION_RAW,
    OPTION_KEY_BASE64,
    OPTION_TO,
    OPTION_FORCE,
    OPTION_YES,
    OPTION_USER,
    OPTION_IDLE,
    OPTION_ABSOLUTE,
    OPTION_GRACE,
    OPTION_CAP,
    OPTION_REFUSE_AT_CAP,
    OPTION_NO_TOUCH,
    OPTION_FENCE,
    OPTION_EXCEPT,
    OPTION_FROM,
    OPTION_FOLLOW,
    OPTION_LEASE,
    OPTION_WAIT,
    OPTION_STATE,
    OPTION_SOURCE_PASSWORD_FILE,
    OPTION_WORKLOAD,
    OPTION_KEYS,
    OPTION_VALUE_SIZE,
    OPTION_CONNECTIONS,
    OPTION_PIPELINE,
    OPTION_RATE,
    OPTION_DURATION,
    OPTION_THROUGH,
    OPTION_COUNT
};

#define TAKES(option) (UINT64_C(1) << (option))

struct tool_option {
    const char *name;     /* With its dashes. */
    const char *argument; /* What the help calls its value; NULL if it has none. */
    const char *summary;
};

/* A command line, sorted but not yet understood. The strings are argv's. */
struct invocation {
    const struct command *command; /* NULL if none is named. */
    char *const *operands;
    size_t operand_count;
    const char *options[OPTION_COUNT]; /* NULL if it is absent, and "" for a flag. */
};

/* What the command line means. Each command fills and uses only what it needs. */
struct job {
    const struct invocation *invocation;
    bool json;
    struct hf_buffer key; /* Or prefix. */
    struct hf_buffer value;
    int64_t delta;
    struct hf_write_options write;
    enum hf_replication replication;
    enum hf_failover_mode failover;

    struct hf_slice id; /* Of a session. */
    struct hf_slice position;
    struct hf_field *fields;
    size_t field_count;
    struct hf_session_options session;
    struct hf_update_options update;
    struct hf_wait_options wait;
    uint64_t lease_ms;
    uint64_t token;

    struct import_plan import;
    struct hf_load_plan bench;
};

struct command {
    const char *name;     /* In a family, with the family's name before it. */
    const char *operands; /* As the help shows them. */
    size_t fewest_operands;
    size_t most_operands;
    uint64_t options;  /* TAKES() of each, besides the global ones. */
    uint64_t required; /* Those of them that must be given. */
    const char *summary;
    const char *details;
    /* May be NULL. HF_INVALID from it is wrong usage. */
    enum hf_status (*prepare)(struct job *job, struct hf_error *err);
    enum hf_status (*run)(struct hf_client *client, const struct job *job, struct hf_error *err);
    const struct command *family; /* In place of `run`: the commands that the next word names. */
};

extern const struct tool_option tool_options[OPTION_COUNT];

/* Each ends with a row that has no name. */
extern const struct command commands[];
extern const struct command session_commands[];
extern const struct command lock_commands[];

/* `help [COMMAND]` comes out as OPTION_HELP. Every failure is wrong usage. Reorders `argv`. */
enum hf_status parse_arguments(int argc, char **argv, struct invocation *invocation,
                               struct hf_error *err);

/* With NULL, the overview. */
void print_help(const struct command *command);
