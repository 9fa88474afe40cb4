/* Operations on one key, as rows of the members' command table: the words to send, and how to read
 * the reply. Single calls and batches share them. No I/O. Threads: one at a time. */
#pragma once

#include "base/error.h"
#include "client/op/values.h"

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
};

struct hf_operation {
    enum hf_operation_kind kind;
    struct hf_slice key;
    struct hf_slice value;
    int64_t delta;
    struct hf_write_options options;
};

/* Points into the operation's key and value, and into itself: do not copy it. */
struct hf_operation_words {
    ProtobufCBinaryData at[7];
    size_t count;
    char delta[sizeof("-9223372036854775808")];
    char ttl[sizeof("18446744073709551615")];
    char version[HF_VERSION_TEXT_SIZE];
};

bool hf_operation_writes(enum hf_operation_kind kind);

/* Refuses what is past a limit, and options that the operation cannot honour. */
enum hf_status hf_operation_spell(const struct hf_operation *operation,
                                  struct hf_operation_words *words, struct hf_error *err);

/* Takes the operation's reply from `values`. */
struct hf_result hf_operation_result(enum hf_operation_kind kind, struct hf_values *values);
