/* The one way that a session ends, for whatever cause: its record, fields and lock go, its user's
 * roster forgets it, and the feed says so. Private to this folder.
 *
 * The sweep cannot undo, so each of these leaves the records in agreement even if it fails. */
#pragma once

#include "server/sessions/feed.h"
#include "server/sessions/record.h"
#include "server/sessions/roster.h"

enum hf_status hf_ending_end(struct hf_txn *txn, const struct hf_session_record *session,
                             enum hf_cause cause, struct hf_error *err);

/* For a session that is past its deadline. Its user's others that are go with it, so that their
 * roster is written once and not once for each. */
enum hf_status hf_ending_expire(struct hf_txn *txn, const struct hf_session_record *session,
                                struct hf_error *err);

/* Both remove what they end from the roster, which the caller saves. The first ends the sessions
 * that are past their deadline; the second, `count` of those that the first has left. */
enum hf_status hf_ending_prune(struct hf_txn *txn, struct hf_roster *roster, struct hf_error *err);
enum hf_status hf_ending_end_run(struct hf_txn *txn, struct hf_roster *roster, size_t first,
                                 size_t count, enum hf_cause cause, struct hf_error *err);

static inline bool hf_ending_is_due(const struct hf_txn *txn, uint64_t deadline_ms)
{
    return deadline_ms < hf_txn_now_ms(txn);
}
