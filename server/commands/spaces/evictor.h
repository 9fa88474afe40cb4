/* Evicts one key at a time from a *pool*: a cache, or the anonymous sessions.
 *
 * The pool's ranking says which. Keys that it lacks, because they are older than this primary or
 * did not fit, should go first, so a search walks the pool for them. Each eviction pays for a few
 * steps of that, and it rests once a whole lap has left none behind. Private to this folder. */
#pragma once

#include "server/commands/spaces/ledger.h"
#include "server/commands/spaces/ranking.h"

enum {
    HF_GUESTS = HF_SPACE_LIMIT /* The pool of anonymous sessions. A cache's is its slot. */
};

struct hf_search {
    bool is_needed;
    bool lap_is_stale; /* The ranking may lack keys that this lap has passed. */
    size_t credit;
    struct hf_walk_place place;
};

/* Stays in place from hf_evictor_init() on. */
struct hf_evictor {
    /* In this transaction. */
    uint64_t key_count;
    uint64_t session_count;
    size_t evictions_left;
    size_t steps_left; /* Of searches. */

    /* Private. */
    struct hf_ledger *ledger;
    bool is_busy; /* Then a read is its own, and no use. */
    uint64_t tried_caches;
    struct hf_search searches[HF_RANKING_COUNT];
    struct hf_rankings rankings;
};

/* It works in the ledger's transaction, and with its policies. */
void hf_evictor_init(struct hf_evictor *evictor, struct hf_ledger *ledger, size_t memory_limit);
void hf_evictor_free(struct hf_evictor *evictor);

/* Forgets all use of the pool. */
void hf_evictor_reset(struct hf_evictor *evictor, unsigned pool, enum hf_eviction eviction);

/* For a pool that may have gained keys without a write. */
void hf_evictor_search_again(struct hf_evictor *evictor, unsigned pool);

/* For each transaction: the first at its start, and the second once nothing more can be undone. */
void hf_evictor_begin(struct hf_evictor *evictor);
void hf_evictor_end(struct hf_evictor *evictor);

/* Call before an undo, which brings back keys that a search did not see. */
void hf_evictor_prepare_undo(struct hf_evictor *evictor);

/* As a journal's listener, whose context is the evictor. */
void hf_evictor_on_read(void *context, unsigned database, struct hf_slice key,
                        struct hf_slice value);

enum hf_attempt {
    HF_ATTEMPT_EVICTED,
    HF_ATTEMPT_EMPTY, /* Nothing is left but what this transaction wrote. */
    HF_ATTEMPT_SPENT, /* The transaction has done its share, or has failed. */
};
enum hf_attempt hf_evict(struct hf_evictor *evictor, unsigned pool);

static inline bool hf_evictor_is_spent(const struct hf_evictor *evictor)
{
    return evictor->evictions_left == 0 || evictor->steps_left == 0;
}

/* Searches ahead of need, for one step. False if it has found something, or there is nothing. */
bool hf_evictor_search_ahead(struct hf_evictor *evictor, unsigned pool);

/* Frees a slice of what was forgotten. Returns whether there is more. */
bool hf_evictor_tidy(struct hf_evictor *evictor);
