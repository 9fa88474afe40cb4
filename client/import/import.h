/* Copies the strings, hashes and sets of a Redis or Valkey into a group, and perhaps follows their
 * changes. docs/import.md has the rules.
 *
 * A *pass* reads every key of the source, and then those that the ledger knows and the pass did not
 * meet. An import that follows begins to listen before its first pass, reads each key that it hears
 * of, and makes a new pass whenever it may have missed something. Threads: one. */
#pragma once

#include <holdfast/holdfast.h>

#include "client/import/tally.h"
#include "client/import/url.h"

enum import_event {
    IMPORT_PROGRESS,
    IMPORT_CAUGHT_UP,
    IMPORT_BEHIND, /* A new pass is needed, for the cause that comes with it. */
    IMPORT_STOPPING,
};

struct import_plan {
    struct source_url url;
    const char *state_path; /* May be NULL. */
    uint64_t timeout_ms;
    uint64_t wait_ms; /* For a source or a group that was there and is out of reach. */
    bool follows;
    int stop_fd; /* If it follows: once this is readable, it catches up and ends. */
    void (*on_event)(void *context, enum import_event event, const char *cause);
    void *context;
};

/* Keeps *tally, which starts zeroed, up to date throughout. */
enum hf_status import_run(struct hf_client *client, const struct import_plan *plan,
                          struct tally *tally, struct hf_error *err);
