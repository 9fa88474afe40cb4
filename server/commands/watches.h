/* The keys that connections are watching, on the primary.
 *
 * A connection is in the table for as long as its EXEC may succeed. Whatever should abort that
 * removes it: a change to one of its keys, a new epoch, or the loss of its member's link. So to
 * forget is always safe, and a watch costs nothing but its room however long it lasts.
 * Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"

enum {
    HF_CONNECTION_WATCH_LIMIT = 1 << 16,
    HF_WATCH_LIMIT = 1 << 18,
};

/* A zeroed one is empty. It stays in place once it has been used. */
struct hf_watches {
    size_t count; /* Of keys, once for each connection. */

    /* Private. */
    struct hf_watch_index *index;
};

/* A connection's WATCHes between two EXECs. */
struct hf_watch_round {
    struct hf_caller caller;
    uint64_t number;
    uint64_t watch_count; /* How many it has sent so far. */
};

/* Notes one more WATCH, whose keys follow. If the table missed an earlier one, it ignores them. */
void hf_watches_continue(struct hf_watches *watches, struct hf_watch_round round);

/* `item` is NULL for a missing key. HF_TOO_LARGE past the connection's limit, and HF_REFUSED past
 * the table's. */
enum hf_status hf_watches_add(struct hf_watches *watches, struct hf_caller caller,
                              unsigned database, struct hf_slice key, const struct hf_item *item);

/* Ends the round. Returns true if the table had all of it, and no key has changed or expired. */
bool hf_watches_redeem(struct hf_watches *watches, struct hf_watch_round round, uint64_t now_ms);

/* As a transaction's listener: `key` is NULL for a flush, which changes the keys that exist. */
void hf_watches_on_change(struct hf_watches *watches, unsigned database,
                          const struct hf_slice *key);

/* A round's number of 0 means whichever it has. */
void hf_watches_release(struct hf_watches *watches, struct hf_caller caller, uint64_t round_number);
void hf_watches_release_member(struct hf_watches *watches, uint64_t boot_id);
void hf_watches_clear(struct hf_watches *watches); /* Frees all its memory. */
