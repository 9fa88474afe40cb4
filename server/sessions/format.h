/* What the records of this layer share: each starts with the number of its format, which
 * docs/records.md describes. Private to this folder. */
#pragma once

#include "base/bytes.h"
#include "server/storage/txn.h"

enum {
    HF_SESSION_FORMAT = 1
};

/* A record that is being read. Whoever opens one takes its parts from `reader`, and closes it. */
struct hf_opened {
    const char *what; /* For messages: "a session". */
    struct hf_reader reader;
    uint64_t deadline_ms;
};

/* HF_NOT_FOUND, with no message, if there is no such key. HF_INCOMPATIBLE for another format. */
enum hf_status hf_format_open(struct hf_txn *txn, enum hf_shelf shelf, struct hf_slice key,
                              const char *what, struct hf_opened *opened, struct hf_error *err);

/* HF_INCOMPATIBLE unless the record was read exactly to its end, and made sense to the caller.
 * That is not HF_CORRUPT: storage has checked that these are the bytes that were written. */
enum hf_status hf_format_close(const struct hf_opened *opened, bool makes_sense,
                               struct hf_error *err);

/* Fills `size` bytes, with zeros if the reader has too few. */
void hf_take_into(struct hf_reader *reader, void *bytes, size_t size);

/* The start of a new record, which hf_format_put() stores and frees. */
struct hf_buffer hf_format_begin(void);
void hf_format_put(struct hf_txn *txn, enum hf_shelf shelf, struct hf_slice key,
                   struct hf_buffer *record, uint64_t deadline_ms);
