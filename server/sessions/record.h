/* How one session is stored. Its record is always small, for large fields are kept apart from it:
 * only a command that asks for those pays for them.
 *
 * Outside this folder a record is only read, and only the first two functions are called.
 * Threads: the store's. Slices are borrowed until the transaction ends. */
#pragma once

#include "server/sessions/fields.h"
#include "server/sessions/handle.h"
#include "server/storage/txn.h"

/* Times are in group time. */
struct hf_session_record {
    struct hf_digest digest; /* Of its current id. */
    struct hf_handle handle;
    struct hf_slice user; /* Empty if it is anonymous. */
    uint64_t created_ms;
    uint64_t idle_ms;
    uint64_t absolute_deadline_ms;
    uint64_t deadline_ms;       /* It is over once this has passed. */
    struct hf_position version; /* Of its fields. */

    size_t field_count;
    size_t packed_size;
    struct hf_slice packed; /* Empty if the fields are kept apart. */

    bool by_former_id; /* How it was found; not stored. */
};

enum hf_status hf_session_fields(struct hf_txn *txn, const struct hf_session_record *session,
                                 struct hf_fields *fields, struct hf_error *err);

/* For a value from HF_SHELF_SESSIONS. False if it cannot be read. */
bool hf_session_is_anonymous(struct hf_slice record);

/* Reads what the record holds after its format. */
void hf_session_record_take(struct hf_reader *reader, struct hf_session_record *session);

/* Finds it even past its deadline. HF_NOT_FOUND comes with no message. */
enum hf_status hf_session_record_load(struct hf_txn *txn, const struct hf_digest *digest,
                                      struct hf_session_record *session, struct hf_error *err);

/* Both write it under its digest and with its deadline. The second gives it new fields, and so a
 * new version; after that, `session` no longer leads to its fields. */
void hf_session_record_save(struct hf_txn *txn, const struct hf_session_record *session);
void hf_session_record_save_fields(struct hf_txn *txn, struct hf_session_record *session,
                                   struct hf_fields fields);

void hf_session_record_erase(struct hf_txn *txn, const struct hf_digest *digest,
                             const struct hf_handle *handle);
