/* Decides what the state of a key at the source means for the group, from what the ledger knew of
 * it before. The primary decides the rest, since apps may be writing the same key there: see
 * server/commands/import.c. Threads: the target's. */
#pragma once

#include "client/import/contents.h"
#include "client/import/tally.h"

struct mirror {
    struct target *target;
    struct ledger *ledger; /* May be NULL. */
    struct tally *tally;
    uint64_t first_pass; /* Of this process. */
    uint64_t pass;       /* It moves only while the target is settled. */

    /* Private. */
    struct words deadlines;
    struct words command;
};

struct source_key {
    struct hf_slice name;
    struct key_id id;
    bool was_reported; /* As changed, and not just come upon in a pass. */
};

struct target_events mirror_events(struct mirror *mirror);
void mirror_free(struct mirror *mirror);

/* Of the keys that were copied to a database, how many should not have expired yet. */
uint64_t mirror_count_copies(struct mirror *mirror, unsigned database);

/* The source has it, until a group time, or for good with 0. */
void mirror_put(struct mirror *mirror, const struct source_key *key, struct contents *contents,
                uint64_t deadline_ms);

/* The source does not have it. */
void mirror_remove(struct mirror *mirror, const struct source_key *key);

/* The source has it, and the group cannot. */
void mirror_skip(struct mirror *mirror, const struct source_key *key, enum skip_reason reason);
