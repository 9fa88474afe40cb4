/* Loading a copy by way of the log, so that every member gets it as it gets any write.
 *
 * Each step is one transaction, which must have been begun at time 0, so that nothing expires under
 * it. The steps keep their place in the store itself, and so go on under another primary. Between
 * any two, the store is consistent, but until the last it is *unfinished*, and must serve nobody.
 * After a step fails, the caller drops its transaction. Threads: the store's. */
#pragma once

#include "server/storage/txn.h"

struct hf_restore {
    uint64_t id;
    uint64_t epoch;  /* That the group must reach before it loads anything. */
    uint64_t offset; /* In the copy, of the frame that is wanted next. */
    uint64_t index;  /* Of the entry that has its last step. */
    bool is_done;
};

bool hf_restore_is_unfinished(struct hf_txn *txn);

/* Returns false unless that restore is unfinished, or was finished within the hour. */
bool hf_restore_find(struct hf_txn *txn, uint64_t id, struct hf_restore *restore);

struct hf_restore_plan {
    uint64_t id;
    uint64_t epoch;
    uint32_t format;
    struct hf_slice summary; /* The copy's first frame. */
    uint64_t data_limit;     /* 0 if there is none. */
};

/* Empties the store of all but the group's settings, which the last step replaces. Fails if there
 * is data other than that of an unfinished restore. */
enum hf_status hf_restore_begin(struct hf_txn *txn, const struct hf_restore_plan *plan,
                                struct hf_error *err);

/* Loads some of the frame that an unfinished restore wants; its offset moves once all is in. */
enum hf_status hf_restore_load(struct hf_txn *txn, struct hf_slice frame, uint64_t now_ms,
                               struct hf_error *err);
