/* A plain reference for the store, and random transactions that are run on both and compared.
 * Its keys are a fixed set: empty, short, and on either side of LMDB's limit. Each holds a string,
 * a hash or a set. */
#pragma once

#include "rig.h"

enum {
    MODEL_DATABASE_COUNT = 3
};

struct model {
    uint64_t random;
    size_t key_count; /* In each database. */
    bool flushes;     /* Whether transactions sometimes empty a database. */
    struct hf_slice *keys;
    struct model_value *values;
    struct hf_buffer history;       /* What each change overwrote, oldest first. */
    struct hf_buffer found_expired; /* Places in `values`, in the current transaction. */
    struct hf_buffer value_room;
    struct hf_arena key_bytes;
    struct hf_arena elements; /* Every state that a collection has had. */
};

void model_init(struct model *model, uint64_t seed, size_t key_count);
void model_free(struct model *model);

/* Runs one transaction of random calls, checking each answer, and appends its entry. */
void model_transact(struct model *model, struct rig *rig, size_t call_count);

/* Sweeps all the way round, and checks that exactly the expired keys went. */
void model_sweep(struct model *model, struct rig *rig);

/* Takes back the entries after `index`. */
void model_rewind(struct model *model, uint64_t index);

/* Compares every key, every count, the size and a scan of each database. Changes nothing. */
void model_check(struct model *model, struct rig *rig);

/* Waits until the file has the model's keys and elements and no others, and has it audited. */
void model_check_file(const struct model *model, struct rig *rig);
