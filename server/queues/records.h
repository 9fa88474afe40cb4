/* Numbered records under one key of a shelf. They are the elements of a spread collection, so
 * deleting that key drops them all. docs/records.md has their bytes.
 *
 * Failures are latched, as a transaction's are: a record that is missing or makes no sense reads as
 * zeros, and sets `is_malformed`. Threads: the store's. */
#pragma once

#include "server/storage/numbers.h"
#include "server/storage/txn.h"

enum {
    HF_QUEUE_FORMAT = 1
};

/* The first byte of a record's key. */
enum hf_record_kind {
    HF_RECORD_MESSAGE = 'm',
    HF_RECORD_PAGE = 'p',
    HF_RECORD_DELIVERY = 'd',
};

/* Set the first three fields, and end it with hf_records_free(). */
struct hf_records {
    struct hf_txn *txn;
    enum hf_shelf shelf;
    struct hf_slice key;

    bool is_malformed;
    bool is_changed;
    bool is_loaded;
    struct hf_root root;
    struct hf_buffer draft;
};

void hf_records_free(struct hf_records *records);

/* Has the next save store the key, even with no records. */
void hf_records_make(struct hf_records *records);

/* How many there are, and their size. */
const struct hf_root *hf_records_root(struct hf_records *records);

/* Both start *reader after the record's format. The second is for a record that must be there. */
bool hf_records_find(struct hf_records *records, enum hf_record_kind kind, uint64_t number,
                     struct hf_reader *reader);
struct hf_reader hf_records_get(struct hf_records *records, enum hf_record_kind kind,
                                uint64_t number);

/* Latches a failure unless the condition holds. Returns whether nothing has failed so far. */
bool hf_records_expect(struct hf_records *records, bool condition);

/* Starts a record, for the caller to fill and hf_records_put() to store. */
struct hf_buffer *hf_records_draft(struct hf_records *records);
void hf_records_put(struct hf_records *records, enum hf_record_kind kind, uint64_t number);

void hf_records_delete(struct hf_records *records, enum hf_record_kind kind, uint64_t number);

/* Stores the root, if anything has changed. Until then no change counts. */
void hf_records_save(struct hf_records *records);

/* The number in a record's key. */
uint64_t hf_record_number(struct hf_slice key);
