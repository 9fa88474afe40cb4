/* One user's sessions. Each of these costs no more than that user has sessions, and first ends any
 * that it meets past its deadline. sessions.h has the rules for this layer.
 * A user's name has from 1 to HF_USER_SIZE_LIMIT bytes: the caller checks. */
#pragma once

#include "server/sessions/record.h"

struct hf_sign_in {
    struct hf_slice user;
    size_t cap;         /* 0 for none; at most HF_USER_SESSION_LIMIT. */
    bool refuse_at_cap; /* HF_CONFLICT, instead of ending the oldest. */
};

/* Oldest sign-in first. The caller frees *sessions, after a failure too. */
enum hf_status hf_users_list(struct hf_txn *txn, struct hf_slice user,
                             struct hf_session_record **sessions, size_t *count,
                             struct hf_error *err);

/* HF_NOT_FOUND unless that text is the handle of one of the user's sessions. */
enum hf_status hf_users_revoke(struct hf_txn *txn, struct hf_slice user, struct hf_slice handle,
                               struct hf_error *err);

/* `spared` may be NULL, or somebody else's. */
enum hf_status hf_users_end_all(struct hf_txn *txn, struct hf_slice user,
                                const struct hf_handle *spared, size_t *ended,
                                struct hf_error *err);

/* For this folder, which saves the session itself. The first makes it the user's newest, whether
 * or not it was theirs, within the cap. The second notes that it has a new digest. */
enum hf_status hf_users_admit(struct hf_txn *txn, const struct hf_sign_in *sign_in,
                              const struct hf_session_record *session, struct hf_error *err);
enum hf_status hf_users_follow(struct hf_txn *txn, const struct hf_session_record *session,
                               struct hf_error *err);
