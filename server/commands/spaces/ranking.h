/* Keys in the order in which they should be evicted, in the primary's memory alone.
 *
 * A ranking is a row of lists, each with its longest unused key first. The first list has the
 * *strays*: keys that a search found, and that nobody has used since. LRU and random use one more
 * list, and LFU one for each count of uses. All rankings share one bounded table, which forgets the
 * lowest keys of the largest when it is full. So a ranking is only a hint: it may lack keys, and
 * hold some that are gone. Private to this folder. */
#pragma once

#include "base/list.h"
#include "server/commands/spaces/policies.h"

enum {
    HF_USE_COUNT_LIMIT = 31,
    HF_RANKING_COUNT = HF_SPACE_LIMIT + 1,
};

struct hf_ranking {
    enum hf_eviction eviction;
    bool has_forgotten; /* Set when a key is dropped or passed over. The owner clears it. */

    /* Private. */
    uint32_t id;
    size_t size;
    size_t count;
    size_t era_length;
    uint8_t era;
    uint32_t found_counts[HF_USE_COUNT_LIMIT + 1]; /* How many recent strays had each count. */
    struct hf_list lists[HF_USE_COUNT_LIMIT + 1];
    struct hf_list taken;
};

/* Stays in place from hf_rankings_init() on. */
struct hf_rankings {
    struct hf_ranking at[HF_RANKING_COUNT];

    /* Private. */
    size_t size;
    size_t size_limit;
    struct hf_ranked **buckets;
    uint32_t *ghosts;
    struct hf_list discarded;
    uint32_t last_id;
    uint64_t last_used_hash;
    uint64_t prng;
    unsigned char secret[192];
};

struct hf_located_key {
    unsigned database;
    struct hf_slice key;
};

void hf_rankings_init(struct hf_rankings *rankings, size_t size_limit);
void hf_rankings_free(struct hf_rankings *rankings);

/* Empties it at once, and leaves the freeing to the next function, which does a slice of it and
 * returns whether there is more. */
void hf_ranking_reset(struct hf_rankings *rankings, struct hf_ranking *ranking,
                      enum hf_eviction eviction);
bool hf_rankings_tidy(struct hf_rankings *rankings);

/* Within one request, uses of a key that follow each other count once. */
static inline void hf_rankings_begin_request(struct hf_rankings *rankings)
{
    rankings->last_used_hash = 0;
}

void hf_ranking_use(struct hf_rankings *rankings, struct hf_ranking *ranking,
                    struct hf_located_key used);
void hf_ranking_forget(struct hf_rankings *rankings, struct hf_ranking *ranking,
                       struct hf_located_key gone);

bool hf_ranking_has(struct hf_rankings *rankings, const struct hf_ranking *ranking,
                    struct hf_located_key sought);
/* The first says whether a key that it does not have should go before those that it has. It
 * should if it is among the coldest quarter of those that the table has had to forget. */
bool hf_ranking_is_cold(struct hf_rankings *rankings, struct hf_ranking *ranking,
                        struct hf_located_key found);
void hf_ranking_add_stray(struct hf_rankings *rankings, struct hf_ranking *ranking,
                          struct hf_located_key found);

static inline bool hf_ranking_has_strays(const struct hf_ranking *ranking)
{
    return !hf_list_is_empty(&ranking->lists[0]);
}

/* Sets the next key aside, and lends it until the rankings next change. False if there is none.
 * Those that are then neither used nor forgotten go back to the front with the second function,
 * so an eviction that is undone upsets no order. */
bool hf_ranking_take(struct hf_rankings *rankings, struct hf_ranking *ranking,
                     struct hf_located_key *next);
void hf_ranking_put_back(struct hf_ranking *ranking);
