/* Operations on one key, as rows of the members' command table: the words to send, and how to read
 * the reply. Single calls and batches share them. No I/O. Threads: one at a time. */
#pragma once

#include "client/op/op.h"

#define HF_NO_SUCH_KEY "no such key: it was never set, was deleted or has expired"

enum hf_operation_kind {
    HF_OPERATION_GET,
    HF_OPERATION_SET,
    HF_OPERATION_DELETE,
    HF_OPERATION_INCREMENT,
    HF_OPERATION_CHECK,
    HF_OPERATION_TTL,
    HF_OPERATION_EXPIRE,
    HF_OPERATION_PERSIST,
    HF_OPERATION_CHECK_LOCK,
};

struct hf_operation {
    enum hf_operation_kind kind;
    struct hf_slice key;
    struct hf_slice value;
    int64_t delta;
    uint64_t token;
    struct hf_write_options options;
};

bool hf_operation_writes(enum hf_operation_kind kind);

/* The topic of its key. */
uint64_t hf_operation_topic(const struct hf_operation *operation);

/* Adds its words to `op`, and notes what it changes. Refuses what is past a limit, and options that
 * the operation cannot honour. */
void hf_operation_spell(const struct hf_operation *operation, struct hf_op *op);

/* Takes the operation's reply from `values`. */
struct hf_result hf_operation_result(enum hf_operation_kind kind, struct hf_values *values);
