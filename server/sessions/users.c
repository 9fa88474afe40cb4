#include "server/sessions/users.h"

#include "base/memory.h"
#include "server/sessions/ending.h"

static enum hf_status load_live(struct hf_txn *txn, struct hf_slice user, struct hf_roster *roster,
                                struct hf_error *err)
{
    enum hf_status status = hf_roster_load(txn, user, roster, err);
    return status == HF_OK ? hf_ending_prune(txn, roster, err) : status;
}

enum hf_status hf_users_list(struct hf_txn *txn, struct hf_slice user,
                             struct hf_session_record **sessions, size_t *count,
                             struct hf_error *err)
{
    struct hf_roster roster;
    enum hf_status status = load_live(txn, user, &roster, err);
    *count = roster.count;
    *sessions = hf_alloc(roster.count * sizeof(**sessions));
    for (size_t i = 0; i < roster.count && status == HF_OK; i++)
        status = hf_session_record_load(txn, &roster.at[i].digest, &(*sessions)[i], err);
    hf_roster_save_removals(txn, &roster);
    return status;
}

/* Returns roster->count if there is none. */
static size_t place_of_text(const struct hf_roster *roster, struct hf_slice handle)
{
    char text[HF_HANDLE_LENGTH + 1] = "";
    for (size_t i = 0; i < roster->count; i++) {
        hf_handle_text(&roster->at[i].handle, text);
        if (hf_slice_is_word(handle, text))
            return i;
    }
    return roster->count;
}

enum hf_status hf_users_revoke(struct hf_txn *txn, struct hf_slice user, struct hf_slice handle,
                               struct hf_error *err)
{
    struct hf_roster roster;
    enum hf_status status = load_live(txn, user, &roster, err);
    if (status != HF_OK)
        return status;
    size_t place = place_of_text(&roster, handle);
    status = place < roster.count ? hf_ending_end_run(txn, &roster, place, 1, HF_CAUSE_REVOKED, err)
                                  : HF_NOT_FOUND;
    hf_roster_save_removals(txn, &roster);
    return status;
}

enum hf_status hf_users_end_all(struct hf_txn *txn, struct hf_slice user,
                                const struct hf_handle *spared, size_t *ended, struct hf_error *err)
{
    struct hf_roster roster;
    enum hf_status status = load_live(txn, user, &roster, err);
    if (status != HF_OK)
        return status;
    const struct hf_roster_entry *entry = spared == NULL ? NULL : hf_roster_find(&roster, spared);
    size_t kept = entry != NULL;
    size_t before = entry != NULL ? (size_t)(entry - roster.at) : 0;

    *ended = roster.count - kept;
    status = hf_ending_end_run(txn, &roster, 0, before, HF_CAUSE_REVOKED, err);
    if (status == HF_OK)
        status = hf_ending_end_run(txn, &roster, kept, roster.count - kept, HF_CAUSE_REVOKED, err);
    hf_roster_save_removals(txn, &roster);
    return status;
}

static enum hf_status make_room(struct hf_txn *txn, const struct hf_sign_in *sign_in,
                                struct hf_roster *roster, struct hf_error *err)
{
    size_t most = sign_in->cap > 0 ? sign_in->cap : HF_USER_SESSION_LIMIT;
    enum hf_status status = roster->count < most ? HF_OK : hf_ending_prune(txn, roster, err);
    if (status != HF_OK || roster->count < most)
        return status;
    if (sign_in->cap == 0)
        return hf_fail(err, HF_TOO_LARGE,
                       "the user has %d sessions, which is the limit: end some, or give a cap",
                       HF_USER_SESSION_LIMIT);
    if (sign_in->refuse_at_cap)
        return hf_fail(err, HF_CONFLICT, "the user is at the cap on sessions, which is %zu", most);
    return hf_ending_end_run(txn, roster, 0, roster->count - most + 1, HF_CAUSE_CAP, err);
}

enum hf_status hf_users_admit(struct hf_txn *txn, const struct hf_sign_in *sign_in,
                              const struct hf_session_record *session, struct hf_error *err)
{
    HF_ASSERT(sign_in->cap <= HF_USER_SESSION_LIMIT);
    struct hf_roster roster;
    enum hf_status status = hf_roster_load(txn, sign_in->user, &roster, err);
    if (status != HF_OK)
        return status;
    hf_roster_remove(&roster, &session->handle);
    status = make_room(txn, sign_in, &roster, err);
    if (status != HF_OK)
        return status;
    roster.at[roster.count++] = (struct hf_roster_entry){session->handle, session->digest};
    hf_roster_save(txn, &roster);
    return HF_OK;
}

enum hf_status hf_users_follow(struct hf_txn *txn, const struct hf_session_record *session,
                               struct hf_error *err)
{
    struct hf_roster roster;
    enum hf_status status = hf_roster_load(txn, session->user, &roster, err);
    if (status != HF_OK)
        return status;
    struct hf_roster_entry *entry = hf_roster_find(&roster, &session->handle);
    if (entry == NULL)
        return hf_fail(err, HF_INCOMPATIBLE, "the record of a user lacks one of their sessions");
    entry->digest = session->digest;
    hf_roster_save(txn, &roster);
    return HF_OK;
}
