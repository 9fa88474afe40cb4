/* The rules of a session's life, applied to a transaction. This layer knows no commands, replies
 * or ids: a session is named by its id's digest.
 *
 *   - A session is over once its deadline has passed. Whoever finds it so ends it, in their own
 *     transaction, and so "not found" always rests on an entry in the log.
 *   - A user's roster lists exactly that user's sessions, and each session has one event for its
 *     start and one for its end.
 *
 * HF_NOT_FOUND is an answer: it has no message, and the transaction's changes must be kept. After
 * any other failure the caller undoes the transaction. HF_INCOMPATIBLE is a record that cannot be
 * read. Durations and the names of users are within session_limits.h: the caller checks.
 *
 * Threads: the store's. */
#pragma once

#include "proto/session_limits.h"
#include "server/sessions/users.h"

#define HF_DEFAULT_IDLE_MS (30 * UINT64_C(60000))
#define HF_DEFAULT_ABSOLUTE_MS (12 * UINT64_C(3600000))

enum {
    HF_FORMER_ID_HOP_LIMIT = 8 /* An id that is more rotations old leads nowhere. */
};

struct hf_new_session {
    struct hf_slice digest;
    struct hf_sign_in sign_in; /* With an empty user for an anonymous session. */
    uint64_t idle_ms;
    uint64_t absolute_ms;
    struct hf_field_edits fields;
};

/* A digest of the wrong size is HF_INVALID, and one that is in use HF_CONFLICT. */
enum hf_status hf_sessions_create(struct hf_txn *txn, const struct hf_new_session *wanted,
                                  struct hf_error *err);

/* The live session that `digest`, which is any bytes, names now or within a grace period. The
 * functions below take what this found, in the same transaction. */
enum hf_status hf_sessions_find(struct hf_txn *txn, struct hf_slice digest,
                                struct hf_session_record *session, struct hf_error *err);

/* Makes it last its idle timeout from now, if its absolute one allows. That seldom changes
 * anything, because a deadline that must move is moved a little further than it must. */
void hf_sessions_renew(struct hf_txn *txn, struct hf_session_record *session);

/* Edits its fields, or none if it `clears` them first; renews it; and gives it a new version. */
enum hf_status hf_sessions_edit(struct hf_txn *txn, struct hf_session_record *session, bool clears,
                                struct hf_field_edits edits, struct hf_error *err);

struct hf_rotation {
    struct hf_slice successor; /* A digest, as for hf_sessions_create(). */
    uint64_t grace_ms;
    struct hf_sign_in sign_in; /* With an empty user to leave that as it is. */
};

/* Renews it too. HF_CONFLICT if it was found by a former id, or is another user's. */
enum hf_status hf_sessions_rotate(struct hf_txn *txn, const struct hf_session_record *session,
                                  const struct hf_rotation *rotation, struct hf_error *err);

enum hf_status hf_sessions_end(struct hf_txn *txn, const struct hf_session_record *session,
                               struct hf_error *err);

/* Ends a session that is anonymous, and that this transaction has not written. Returns false,
 * having changed nothing, for any other, and for records that cannot be read. */
bool hf_sessions_evict(struct hf_txn *txn, struct hf_slice digest);

/* Ends the session if it is past its deadline; for hf_txn_sweep(). A record that cannot be read is
 * left for a member that can. */
void hf_session_on_due(struct hf_txn *txn, struct hf_slice digest);
