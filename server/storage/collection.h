/* Hashes and sets, whether packed or spread (shape.h). A set is a hash whose values are empty.
 *
 * A collection is opened in a transaction, and its failures are latched there. Changes reach the
 * key when it is closed; until then nothing else may change that key. One that was only read need
 * not be closed, and stays good until its key changes.
 *
 * What is read is borrowed until the transaction ends, but from a collection that has changes only
 * until the next one. Threads: the store's. */
#pragma once

#include "server/storage/txn.h"

/* A spread collection is ordered by *rank*, a hash of each name that is the same everywhere. So a
 * rank is a place that holds on any member, and a random one leads to a random element. */
#define HF_RANK_END (UINT64_C(1) << 48)

enum {
    HF_PACKED_COUNT_LIMIT = 128
};

struct hf_element {
    struct hf_slice name;
    struct hf_slice value;
};

struct hf_collection {
    enum hf_type type;
    uint64_t count;       /* 0 for a missing key. */
    uint64_t deadline_ms; /* The caller may set it for a key that it creates. */
    bool is_spread;

    /* The rest is private. */
    struct hf_txn *txn;
    unsigned database;
    struct hf_slice key;
    bool has_changed;
    struct hf_root root;
    struct hf_slice packed;
    struct hf_buffer edited; /* What `packed` points to, once it has changed. */
    struct hf_buffer spare;
};

/* A missing key opens as an empty collection. Returns false if the key has another type. `key` must
 * outlive the collection. */
bool hf_collection_open(struct hf_collection *collection, struct hf_txn *txn, unsigned database,
                        struct hf_slice key, enum hf_type type);

/* Opens an empty one that will take the place of whatever the key holds, if anything is put. */
void hf_collection_begin(struct hf_collection *collection, struct hf_txn *txn, unsigned database,
                         struct hf_slice key, enum hf_type type);

/* Stores the changes, with a new version. A collection that has become empty is deleted. */
void hf_collection_close(struct hf_collection *collection);

/* `value` may be NULL, which is cheaper. */
bool hf_collection_get(const struct hf_collection *collection, struct hf_slice name,
                       struct hf_slice *value);

/* Returns whether the name is new. It has at most HF_KEY_LIMIT bytes. */
bool hf_collection_put(struct hf_collection *collection, struct hf_element element);

/* Returns whether the name was there. */
bool hf_collection_remove(struct hf_collection *collection, struct hf_slice name);

/* Removes every element, at the cost of removing one. It must be the only change. */
void hf_collection_clear(struct hf_collection *collection);

/* The bytes that it takes besides its key, as the quota counts them. */
uint64_t hf_collection_size(const struct hf_collection *collection);

/* A walk through the elements. It takes a packed collection whole and in the order in which the
 * names were added, wherever it is asked to start or stop. */
struct hf_tour {
    uint64_t rank;       /* Where to start. Afterwards, where to go on, or HF_RANK_END. */
    uint64_t stop_at_us; /* By hf_clock_us(). It gets past one rank at least, unless a great many
                            names share that. */
    bool wants_values;
    /* Returns false to stop, which the walk does once it has finished with the present rank. It may
     * use the transaction, but not walk, scan or change this collection. */
    bool (*visit)(void *context, struct hf_element element);
    void *context;
    size_t step_count; /* Grows by each record that it looks at, those lately deleted too. */
};

void hf_collection_walk(const struct hf_collection *collection, struct hf_tour *tour);

/* The name in the key of an element's record. */
struct hf_slice hf_element_name(struct hf_slice record_key);
