/* The member's newest slow requests. A key may be a session's id, so of a request's words it keeps
 * only the command's name and a script's SHA-1. It owns no memory. Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"

enum {
    HF_SLOWLOG_SIZE = 128,
    HF_SLOWLOG_NAME_SIZE = 64,
};

enum hf_slowness {
    HF_SLOW_RUN,  /* It held the event loop, and with that everybody else. */
    HF_SLOW_WAIT, /* For the disks, a primary, or other requests. */
};

struct hf_slow_client {
    char address[sizeof(((struct hf_socket_ends *)NULL)->remote)]; /* Empty if it is not ours. */
    char name[HF_SLOWLOG_NAME_SIZE];
};

struct hf_slow_entry {
    uint64_t id;
    uint64_t wall_ms;
    uint64_t duration_us;
    enum hf_slowness slowness;
    const struct hf_command *command;
    char script[sizeof("0123456789012345678901234567890123456789")]; /* Or empty. */
    size_t argument_count;
    size_t size;          /* Of all its words. */
    uint64_t other_count; /* Shorter waits at the same time. */
    struct hf_slow_client client;
};

/* Zero it, and set the first three fields. */
struct hf_slowlog {
    uint64_t threshold_us;
    void (*name_client)(void *context, struct hf_caller caller, struct hf_slow_client *client);
    void *context;

    uint64_t slow_count; /* Ever, whether or not each has an entry. */

    /* Private. */
    uint64_t first_id;
    uint64_t next_id;
    uint64_t newest_ended_us;
    struct hf_slow_entry entries[HF_SLOWLOG_SIZE];
};

struct hf_slow_note {
    enum hf_slowness slowness;
    const struct hf_command *command;
    struct hf_words words;
    struct hf_caller caller;
    uint64_t duration_us; /* At least the threshold. */
    uint64_t ended_us;
};

/* Waits that overlap share an entry, which shows the longest. So the victims of one slow request
 * do not push it out of the log. */
void hf_slowlog_add(struct hf_slowlog *log, const struct hf_slow_note *request);
