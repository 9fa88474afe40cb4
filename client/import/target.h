/* The group that is imported into: its clock, and writes in batches, several at a time.
 *
 * Batches run as blocking calls on libuv's pool of threads, so they go on while the caller waits
 * for the source. They are tagged, and so apply once across a failover, but in no order: settle
 * before a second write of a key. Failures are latched. Threads: the one that opened it. */
#pragma once

#include <holdfast/holdfast.h>

#include "client/import/keys.h"
#include "client/import/ledger.h"
#include "client/import/words.h"

struct target;

/* What the owner wants back with a write's answer. */
struct ticket {
    struct key_id id;
    bool is_deletion;
    struct ledger_entry entry;
};

struct target_events {
    void (*on_sending)(void *context); /* Before the writes that were queued leave. */
    void (*on_answer)(void *context, const struct ticket *ticket, struct hf_slice key,
                      int64_t answer);
    void *context;
};

/* Asks the group about itself, within the client's own timeout. Later calls get `patience_ms`. */
struct target *target_open(struct hf_client *client, uint64_t patience_ms,
                           struct target_events events, struct fault *fault);
void target_close(struct target *target); /* Settles first. */

/* Sets the clock again, if it was last set `age_ms` ago or more. It fails if writes may have been
 * lost since. */
void target_check(struct target *target, uint64_t age_ms);

/* A group time that had surely come by that reading of hf_clock_us(). */
uint64_t target_time_ms(const struct target *target, uint64_t at_us);
size_t target_value_limit(const struct target *target);

/* Queues a command whose second word is a key, and whose answer is an integer. It may wait for
 * room, and report earlier answers meanwhile. */
void target_write(struct target *target, const struct words *command, struct ticket ticket);
void target_settle(struct target *target); /* Returns once every write is answered or has failed. */

/* These block. The first runs steps of words_add_step(), all or none. */
void target_run(struct target *target, unsigned database, const struct words *steps);
uint64_t target_key_count(struct target *target, unsigned database);
/* Adds a page of keys, and moves `place`, which is empty at the start and after the last. */
void target_scan(struct target *target, unsigned database, struct hf_buffer *place,
                 struct key_list *keys);
