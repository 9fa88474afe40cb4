#include "server/sessions/sessions.h"

#include "server/sessions/ending.h"
#include "server/sessions/format.h"

#define SLACK_LIMIT_MS UINT64_C(60000)

enum {
    IDLE_PER_SLACK = 10
};

static uint64_t deadline_after(const struct hf_txn *txn, const struct hf_session_record *session,
                               uint64_t ms)
{
    return hf_min(session->absolute_deadline_ms, hf_txn_now_ms(txn) + ms);
}

static uint64_t fresh_deadline(const struct hf_txn *txn, const struct hf_session_record *session)
{
    uint64_t slack_ms = hf_min(session->idle_ms / IDLE_PER_SLACK, SLACK_LIMIT_MS);
    return deadline_after(txn, session, session->idle_ms + slack_ms);
}

void hf_sessions_renew(struct hf_txn *txn, struct hf_session_record *session)
{
    if (session->deadline_ms >= deadline_after(txn, session, session->idle_ms))
        return;
    session->deadline_ms = fresh_deadline(txn, session);
    hf_txn_set_deadline(txn, HF_SHELF_SESSIONS, hf_digest_view(&session->digest),
                        session->deadline_ms);
}

/* Replaces a former id's digest with its successor's. */
static enum hf_status follow(struct hf_txn *txn, struct hf_digest *digest, struct hf_error *err)
{
    struct hf_opened opened;
    enum hf_status status = hf_format_open(txn, HF_SHELF_FORMER_IDS, hf_digest_view(digest),
                                           "a former id", &opened, err);
    if (status != HF_OK)
        return status;
    hf_take_into(&opened.reader, digest->bytes, HF_DIGEST_SIZE);
    return hf_format_close(&opened, true, err);
}

static enum hf_status resolve(struct hf_txn *txn, struct hf_digest digest,
                              struct hf_session_record *session, struct hf_error *err)
{
    for (size_t hops = 0;; hops++) {
        enum hf_status status = hf_session_record_load(txn, &digest, session, err);
        session->by_former_id = hops > 0;
        if (status != HF_NOT_FOUND || hops == HF_FORMER_ID_HOP_LIMIT)
            return status;
        status = follow(txn, &digest, err);
        if (status != HF_OK)
            return status;
    }
}

enum hf_status hf_sessions_find(struct hf_txn *txn, struct hf_slice digest,
                                struct hf_session_record *session, struct hf_error *err)
{
    struct hf_digest sought;
    if (digest.size != sizeof(sought.bytes))
        return HF_NOT_FOUND;
    memcpy(sought.bytes, digest.data, digest.size);
    enum hf_status status = resolve(txn, sought, session, err);
    if (status != HF_OK || !hf_ending_is_due(txn, session->deadline_ms))
        return status;
    status = hf_ending_expire(txn, session, err);
    return status == HF_OK ? HF_NOT_FOUND : status;
}

void hf_session_on_due(struct hf_txn *txn, struct hf_slice digest)
{
    struct hf_session_record session;
    (void)hf_sessions_find(txn, digest, &session, NULL);
}

static enum hf_status claim(struct hf_txn *txn, struct hf_slice offered, struct hf_digest *digest,
                            struct hf_error *err)
{
    struct hf_item item;
    if (offered.size != sizeof(digest->bytes))
        return hf_fail(err, HF_INVALID, "the digest of a new id must have %d bytes",
                       HF_DIGEST_SIZE);
    if (hf_txn_peek(txn, HF_SHELF_SESSIONS, offered, &item) ||
        hf_txn_peek(txn, HF_SHELF_FORMER_IDS, offered, &item))
        return hf_fail(err, HF_CONFLICT, "the new id is in use");
    memcpy(digest->bytes, offered.data, offered.size);
    return HF_OK;
}

enum hf_status hf_sessions_edit(struct hf_txn *txn, struct hf_session_record *session, bool clears,
                                struct hf_field_edits edits, struct hf_error *err)
{
    struct hf_fields fields = {0};
    struct hf_buffer room = {0};
    enum hf_status status = clears ? HF_OK : hf_session_fields(txn, session, &fields, err);
    if (status == HF_OK)
        status = hf_fields_edit(fields, edits, &room, &fields, err);
    if (status == HF_OK) {
        session->deadline_ms = fresh_deadline(txn, session);
        hf_session_record_save_fields(txn, session, fields);
    }
    hf_buffer_free(&room);
    return status;
}

enum hf_status hf_sessions_create(struct hf_txn *txn, const struct hf_new_session *wanted,
                                  struct hf_error *err)
{
    struct hf_session_record session = {
        .user = wanted->sign_in.user,
        .created_ms = hf_txn_now_ms(txn),
        .idle_ms = wanted->idle_ms,
        .absolute_deadline_ms = hf_txn_now_ms(txn) + wanted->absolute_ms,
    };
    enum hf_status status = claim(txn, wanted->digest, &session.digest, err);
    if (status != HF_OK)
        return status;
    session.handle = hf_handle_derive(&session.digest, hf_txn_position(txn));

    status = hf_sessions_edit(txn, &session, true, wanted->fields, err);
    if (status == HF_OK && session.user.size > 0)
        status = hf_users_admit(txn, &wanted->sign_in, &session, err);
    if (status != HF_OK)
        return status;
    return hf_feed_append(txn, HF_CAUSE_CREATED, &session.handle, session.user, err);
}

static enum hf_status check_rotation(const struct hf_session_record *session, struct hf_slice user,
                                     struct hf_error *err)
{
    if (session->by_former_id)
        return hf_fail(err, HF_CONFLICT, "the id has been rotated already");
    if (user.size > 0 && session->user.size > 0 && !hf_slice_equal(user, session->user))
        return hf_fail(err, HF_CONFLICT,
                       "the session is another user's: end it, and create a new one");
    return HF_OK;
}

static void retire(struct hf_txn *txn, const struct hf_digest *digest,
                   const struct hf_rotation *rotation)
{
    hf_txn_delete(txn, HF_SHELF_SESSIONS, hf_digest_view(digest));
    if (rotation->grace_ms == 0)
        return;
    struct hf_buffer record = hf_format_begin();
    hf_buffer_append(&record, rotation->successor);
    hf_format_put(txn, HF_SHELF_FORMER_IDS, hf_digest_view(digest), &record,
                  hf_txn_now_ms(txn) + rotation->grace_ms);
}

enum hf_status hf_sessions_rotate(struct hf_txn *txn, const struct hf_session_record *session,
                                  const struct hf_rotation *rotation, struct hf_error *err)
{
    bool signs_in = rotation->sign_in.user.size > 0;
    HF_ASSERT(!signs_in || rotation->grace_ms == 0); /* Or the old id would be signed in too. */
    struct hf_session_record successor = *session;
    enum hf_status status = check_rotation(session, rotation->sign_in.user, err);
    if (status == HF_OK)
        status = claim(txn, rotation->successor, &successor.digest, err);
    if (status != HF_OK)
        return status;

    if (signs_in)
        successor.user = rotation->sign_in.user;
    successor.deadline_ms = fresh_deadline(txn, &successor);
    hf_session_record_save(txn, &successor);
    retire(txn, &session->digest, rotation);
    if (signs_in)
        return hf_users_admit(txn, &rotation->sign_in, &successor, err);
    return successor.user.size > 0 ? hf_users_follow(txn, &successor, err) : HF_OK;
}

enum hf_status hf_sessions_end(struct hf_txn *txn, const struct hf_session_record *session,
                               struct hf_error *err)
{
    return hf_ending_end(txn, session, HF_CAUSE_LOGOUT, err);
}

bool hf_sessions_evict(struct hf_txn *txn, struct hf_slice digest)
{
    struct hf_digest sought;
    struct hf_item item;
    struct hf_session_record session;
    HF_ASSERT(digest.size == sizeof(sought.bytes));
    memcpy(sought.bytes, digest.data, digest.size);
    if (!hf_txn_peek(txn, HF_SHELF_SESSIONS, digest, &item) ||
        hf_position_equal(item.version, hf_txn_position(txn)) ||
        hf_session_record_load(txn, &sought, &session, NULL) != HF_OK || session.user.size > 0)
        return false;
    if (hf_ending_is_due(txn, session.deadline_ms))
        return hf_ending_expire(txn, &session, NULL) == HF_OK;
    hf_txn_raise_format(txn); /* The older has no such cause. */
    return hf_ending_end(txn, &session, HF_CAUSE_EVICTED, NULL) == HF_OK;
}
