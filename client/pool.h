/* A bounded set of connections for blocking calls, which take turns in the order that they came.
 * The one that was used last is used first, so a light load keeps to a few. Threads: any. */
#pragma once

#include "base/list.h"
#include "client/uplink.h"

/* A connection, which may be closed, with room for its responses. */
struct hf_berth {
    struct hf_uplink uplink;
    struct hf_arena arena;
    struct hf_berth *next_free;
    struct hf_berth *older;
};

struct hf_pool {
    pthread_mutex_t lock;
    struct hf_berth *newest; /* Of all that were made. */
    struct hf_berth *free;
    size_t room; /* How many more may be made. */
    struct hf_list queue;
};

void hf_pool_init(struct hf_pool *pool, size_t limit);
void hf_pool_destroy(struct hf_pool *pool);

/* For a forked child, in which other threads may have left anything half done: closes its copies of
 * the descriptors, and touches nothing else. */
void hf_pool_abandon(struct hf_pool *pool);

/* NULL if none came free by the deadline. If it has to wait, it moves *now_us on. */
struct hf_berth *hf_pool_take(struct hf_pool *pool, uint64_t deadline_us, uint64_t *now_us);
void hf_pool_give_back(struct hf_pool *pool, struct hf_berth *berth);
