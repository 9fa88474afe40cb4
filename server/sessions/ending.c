#include "server/sessions/ending.h"

#include "server/sessions/locks.h"

/* Everything but the roster. If it fails it has changed nothing. It reads no session's record,
 * which in a large store is likely to be cold. */
static enum hf_status bury(struct hf_txn *txn, struct hf_roster_entry session, struct hf_slice user,
                           enum hf_cause cause, struct hf_error *err)
{
    enum hf_status status = hf_feed_append(txn, cause, &session.handle, user, err);
    if (status != HF_OK)
        return status;
    struct hf_lock_key room;
    hf_locks_drop(txn, hf_lock_key_of_session(&session.handle, &room));
    hf_session_record_erase(txn, &session.digest, &session.handle);
    return HF_OK;
}

static struct hf_roster_entry entry_of(const struct hf_session_record *session)
{
    return (struct hf_roster_entry){session->handle, session->digest};
}

static enum hf_cause cause_of_expiry(const struct hf_session_record *session)
{
    return session->deadline_ms >= session->absolute_deadline_ms ? HF_CAUSE_ABSOLUTE
                                                                 : HF_CAUSE_IDLE;
}

static enum hf_status end_one(struct hf_txn *txn, const struct hf_session_record *session,
                              enum hf_cause cause, bool prunes, struct hf_error *err)
{
    if (session->user.size == 0)
        return bury(txn, entry_of(session), session->user, cause, err);

    struct hf_roster roster;
    enum hf_status status = hf_roster_load(txn, session->user, &roster, err);
    if (status == HF_OK)
        status = bury(txn, entry_of(session), session->user, cause, err);
    if (status != HF_OK)
        return status;
    hf_roster_remove(&roster, &session->handle);
    if (prunes)
        status = hf_ending_prune(txn, &roster, err);
    hf_roster_save_removals(txn, &roster);
    return status;
}

enum hf_status hf_ending_end(struct hf_txn *txn, const struct hf_session_record *session,
                             enum hf_cause cause, struct hf_error *err)
{
    return end_one(txn, session, cause, false, err);
}

enum hf_status hf_ending_expire(struct hf_txn *txn, const struct hf_session_record *session,
                                struct hf_error *err)
{
    return end_one(txn, session, cause_of_expiry(session), true, err);
}

/* HF_NOT_FOUND if the session is gone, now or before. A live one's record is not read. */
static enum hf_status expire_if_due(struct hf_txn *txn, const struct hf_digest *digest,
                                    struct hf_error *err)
{
    struct hf_item item;
    if (hf_txn_peek(txn, HF_SHELF_SESSIONS, hf_digest_view(digest), &item) &&
        !hf_ending_is_due(txn, item.deadline_ms))
        return HF_OK;
    struct hf_session_record session;
    enum hf_status status = hf_session_record_load(txn, digest, &session, err);
    if (status == HF_OK)
        status = bury(txn, entry_of(&session), session.user, cause_of_expiry(&session), err);
    return status == HF_OK ? HF_NOT_FOUND : status;
}

enum hf_status hf_ending_prune(struct hf_txn *txn, struct hf_roster *roster, struct hf_error *err)
{
    enum hf_status failure = HF_OK;
    size_t kept = 0;
    for (size_t i = 0; i < roster->count; i++) {
        enum hf_status status = expire_if_due(txn, &roster->at[i].digest, err);
        if (status == HF_NOT_FOUND)
            continue;
        roster->at[kept++] = roster->at[i];
        if (status != HF_OK)
            failure = status;
    }
    roster->count = kept;
    return failure;
}

enum hf_status hf_ending_end_run(struct hf_txn *txn, struct hf_roster *roster, size_t first,
                                 size_t count, enum hf_cause cause, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    size_t ended = 0;
    for (; ended < count; ended++) {
        status = bury(txn, roster->at[first + ended], roster->user, cause, err);
        if (status != HF_OK)
            break;
    }
    hf_roster_cut(roster, first, ended);
    return status;
}
