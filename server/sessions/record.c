#include "server/sessions/record.h"

#include "proto/session_limits.h"
#include "server/sessions/format.h"

/* Packed fields up to this size stay in the session's record, so that a page view is one lookup. */
#define INLINE_LIMIT (4 * HF_KIB)

static bool has_fields_apart(const struct hf_session_record *session)
{
    return session->packed.size < session->packed_size;
}

void hf_session_record_take(struct hf_reader *reader, struct hf_session_record *session)
{
    hf_take_into(reader, session->handle.bytes, HF_HANDLE_SIZE);
    session->created_ms = hf_take_u64(reader);
    session->idle_ms = hf_take_u64(reader);
    session->absolute_deadline_ms = hf_take_u64(reader);
    session->version.epoch = hf_take_u64(reader);
    session->version.index = hf_take_u64(reader);
    session->user = hf_take_sized(reader);
    session->field_count = hf_take_u32(reader);
    session->packed_size = hf_take_u32(reader);
    session->packed = hf_take(reader, reader->rest.size == 0 ? 0 : session->packed_size);
}

bool hf_session_is_anonymous(struct hf_slice record)
{
    struct hf_reader reader = {.rest = record};
    struct hf_session_record session;
    bool is_known = hf_take_u8(&reader) == HF_SESSION_FORMAT;
    hf_session_record_take(&reader, &session);
    return is_known && !reader.overrun && session.user.size == 0;
}

enum hf_status hf_session_record_load(struct hf_txn *txn, const struct hf_digest *digest,
                                      struct hf_session_record *session, struct hf_error *err)
{
    struct hf_opened opened;
    enum hf_status status =
        hf_format_open(txn, HF_SHELF_SESSIONS, hf_digest_view(digest), "a session", &opened, err);
    if (status != HF_OK)
        return status;

    session->digest = *digest;
    session->deadline_ms = opened.deadline_ms;
    session->by_former_id = false;
    hf_session_record_take(&opened.reader, session);
    return hf_format_close(&opened, session->user.size <= HF_USER_SIZE_LIMIT, err);
}

enum hf_status hf_session_fields(struct hf_txn *txn, const struct hf_session_record *session,
                                 struct hf_fields *fields, struct hf_error *err)
{
    struct hf_opened opened = {.what = "a session's fields", .reader.rest = session->packed};
    if (has_fields_apart(session)) {
        enum hf_status status = hf_format_open(
            txn, HF_SHELF_FIELDS, hf_handle_view(&session->handle), opened.what, &opened, err);
        if (status == HF_NOT_FOUND)
            return hf_format_close(&opened, false, err);
        if (status != HF_OK)
            return status;
    }
    *fields =
        (struct hf_fields){session->field_count, hf_take(&opened.reader, session->packed_size)};
    return hf_format_close(&opened, hf_fields_are_whole(*fields), err);
}

void hf_session_record_save(struct hf_txn *txn, const struct hf_session_record *session)
{
    struct hf_buffer record = hf_format_begin();
    hf_buffer_append(&record, hf_handle_view(&session->handle));
    hf_put_u64(&record, session->created_ms);
    hf_put_u64(&record, session->idle_ms);
    hf_put_u64(&record, session->absolute_deadline_ms);
    hf_put_u64(&record, session->version.epoch);
    hf_put_u64(&record, session->version.index);
    hf_put_sized(&record, session->user);
    hf_put_u32(&record, (uint32_t)session->field_count);
    hf_put_u32(&record, (uint32_t)session->packed_size);
    hf_buffer_append(&record, session->packed);
    hf_format_put(txn, HF_SHELF_SESSIONS, hf_digest_view(&session->digest), &record,
                  session->deadline_ms);
}

void hf_session_record_save_fields(struct hf_txn *txn, struct hf_session_record *session,
                                   struct hf_fields fields)
{
    struct hf_slice key = hf_handle_view(&session->handle);
    bool goes_apart = fields.packed.size > INLINE_LIMIT;
    if (goes_apart) {
        struct hf_buffer record = hf_format_begin();
        hf_buffer_append(&record, fields.packed);
        hf_format_put(txn, HF_SHELF_FIELDS, key, &record, HF_NO_DEADLINE);
    } else if (has_fields_apart(session)) {
        hf_txn_delete(txn, HF_SHELF_FIELDS, key);
    }

    session->version = hf_txn_position(txn);
    session->field_count = fields.count;
    session->packed_size = fields.packed.size;
    session->packed = goes_apart ? (struct hf_slice){0} : fields.packed;
    hf_session_record_save(txn, session);
}

void hf_session_record_erase(struct hf_txn *txn, const struct hf_digest *digest,
                             const struct hf_handle *handle)
{
    hf_txn_delete(txn, HF_SHELF_SESSIONS, hf_digest_view(digest));
    hf_txn_delete(txn, HF_SHELF_FIELDS, hf_handle_view(handle));
}
