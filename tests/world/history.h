/* What the clients asked and saw, judged against docs/promises.md.
 *
 * A write appends its own number to a list, and every reply shows the whole list and its version.
 * So a reply's place in the order of all writes is the length of its list, and each check takes one
 * look at each request, with no search for an order. */
#pragma once

#include "connection.h"

#define ITEM_FORMAT "%04u,"

enum {
    ITEM_SIZE = 5,
    OPERATION_LIMIT = 10000,
    LOCK_LEASE_MS = 150
};

enum operation_kind {
    OPERATION_APPEND,
    OPERATION_READ,
    OPERATION_LOCK,
    OPERATION_UNLOCK
};

enum outcome {
    OUTCOME_PENDING,
    OUTCOME_DONE,
    OUTCOME_NOT_APPLIED,
    OUTCOME_UNKNOWN
};

struct operation {
    /* The client sets these. */
    enum operation_kind kind;
    size_t list;
    uint32_t max_age_ms;     /* Not 0 for a stale read. */
    struct operation *grant; /* What an unlock gives back. */
    /* The newest operation on the same list that its connection has had answered, unless this one
     * has been on another connection too. */
    const struct operation *predecessor;

    unsigned number;
    enum outcome outcome;
    uint64_t start_us;
    uint64_t end_us;
    struct terms terms; /* At its start. */
    bool in_one_reign;
    bool in_sync_mode;
    size_t marks_before; /* How many operations on the list were done at its start. */
    uint64_t token_before;
    bool released;

    struct hf_slice seen;
    struct hf_position version;
    uint64_t token;
};

struct history *history_create(struct world *world);
bool history_is_full(const struct history *history);

/* Copies `wanted`. The result lasts until the run ends. */
struct operation *history_begin(struct history *history, const struct operation *wanted);

/* `reply` is needed for OUTCOME_DONE alone. */
void history_end(struct history *history, struct operation *operation, enum outcome outcome,
                 const struct reply *reply);

/* Once every operation has ended. */
void history_judge(const struct history *history, const struct contents *final);
