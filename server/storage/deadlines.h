/* How many of a database's keys have a deadline. The store keeps no such total, so this looks at
 * the first few. Threads: the store's. */
#pragma once

#include "server/storage/txn.h"

enum {
    HF_DEADLINE_SAMPLE_SIZE = 1000 /* Keys, those that were deleted a moment ago included. */
};

struct hf_deadlines {
    uint64_t count;
    uint64_t mean_left_ms;
};

/* Exact if the sample is the whole database, and otherwise in proportion to it. As in
 * hf_txn_count(), a key counts until its expiry is logged. It adds no effect. */
struct hf_deadlines hf_txn_estimate_deadlines(struct hf_txn *txn, unsigned database);
