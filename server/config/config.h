/* A member's settings, from its flags, its environment and its config file.
 * Threads: read-only once parsed, but for what keys.h changes. */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/secret.h"
#include "base/tls.h"
#include "replication/core/group.h"

enum hf_task {
    HF_TASK_SERVE,
    HF_TASK_INIT,
    HF_TASK_CHECK,
    HF_TASK_HELP,
    HF_TASK_VERSION,
    HF_TASK_CHECK_CONFIG
};

struct hf_config {
    enum hf_task task;
    struct hf_id id;
    struct hf_id group_name;
    char data_path[PATH_MAX];
    struct hf_address listen;
    struct sockaddr_storage listen_resolved;
    bool listen_is_default; /* Neither a flag nor the data directory gave it. */
    /* These are all zeros if they are not given. */
    struct hf_address advertise;
    struct hf_address stated; /* Where peers reach it: its place in --members, or --advertise. */

    /* The group to found: --replication, and a seat for each of --members, in order of id. Without
     * --members, one seat for this member. */
    struct hf_group founding;
    bool members_given;
    bool mode_given;
    bool failover_given;

    bool join_given;
    struct hf_address join;
    enum hf_seat_kind kind; /* What it joins as. */
    uint64_t min_copies;

    struct hf_secret secret;       /* Of size 0 if there is none. */
    struct hf_secret password;     /* Likewise. */
    struct hf_secret other_secret; /* Accepted too, while the secret changes. */
    struct hf_tls *tls; /* NULL for a plain port. It stays in place when it is renewed. */
    char secret_path[PATH_MAX];
    char password_path[PATH_MAX];
    char tls_cert_path[PATH_MAX];
    char tls_key_path[PATH_MAX];
    char tls_ca_path[PATH_MAX];
    bool requires_client_certs;
    bool open_to_clients; /* Commands need no login. */

    uint64_t max_lag_ms;
    uint64_t request_timeout_ms;
    uint64_t run_limit_ms;
    uint64_t script_memory_limit;
    uint64_t value_limit;
    uint64_t data_limit; /* 0 if there is none. */
    uint64_t client_limit;
    uint64_t client_memory_limit;
    uint64_t shed_target_ms;
    uint64_t checkpoint_size;
    uint64_t key_cache_size;
    bool reads_ahead;
    uint64_t log_retention;
    uint64_t scrub_rate; /* Bytes a second; 0 for no scrub. */
    uint64_t scrub_interval_ms;

    struct hf_address http; /* All zeros if there is none. */
    uint64_t slow_request_ms;
    uint64_t drain_delay_ms;
    bool sheds;
    bool repairs_itself;
    bool logs_json;

    /* Names of HOLDFAST_* variables. A shell may have them for the tool, and for another group. */
    char heeded_variables[256];
    char overruling_variables[256]; /* Those of them that the config file contradicts. */
    char stray_variables[256];      /* They mean nothing to it. */
};

/* Reads the settings and the files that they name, and checks that they make sense together.
 * The message of a failure names the cause and the remedy; HF_INVALID is wrong usage. For
 * HF_TASK_HELP and HF_TASK_VERSION only `task` is set, and for HF_TASK_CHECK also `data_path`.
 * Blocks while it looks up --listen, and gives HF_UNAVAILABLE if that fails. */
enum hf_status hf_config_parse(int argc, char **argv, struct hf_config *config,
                               struct hf_error *err);

/* The same. For HF_TASK_CHECK_CONFIG it also appends a line to `listing` for each setting that is
 * given, with its source. */
enum hf_status hf_config_parse_and_list(int argc, char **argv, struct hf_config *config,
                                        struct hf_buffer *listing, struct hf_error *err);

void hf_config_free(struct hf_config *config); /* After a parse, whatever its status. */

static inline struct hf_secrets hf_config_secrets(const struct hf_config *config)
{
    return (struct hf_secrets){hf_secret_view(&config->secret),
                               hf_secret_view(&config->other_secret)};
}

void hf_config_print_help(FILE *out);
void hf_config_print_reference(FILE *out); /* docs/settings.md */
